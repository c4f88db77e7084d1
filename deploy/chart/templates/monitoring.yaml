{{- $monitoring := .Values.monitoring -}}
{{- if $monitoring.enabled -}}
  {{- $data := dict "config.yaml" (.Files.Get "manifests/components/monitoring/collector-config.yaml") -}}
  {{- $config := include "ferrule.hashed" (list "ferrule-collector" $data) -}}
  {{- range include "ferrule.folder" (list $ "components/monitoring") | fromJsonArray -}}
    {{- if eq .kind "Deployment" -}}
      {{- range .spec.template.spec.volumes -}}
        {{- with .configMap }}{{ $_ := set . "name" $config }}{{ end -}}
      {{- end -}}
      {{- range (first .spec.template.spec.containers).env -}}
        {{- if eq .name "TRACES_ENDPOINT" }}{{ $_ := set . "value" $monitoring.collector.tracesEndpoint }}{{ end -}}
      {{- end -}}
      {{- include "ferrule.pod" (list $ . $monitoring.collector) -}}
    {{- else if eq .metadata.name "ferrule-metrics" -}}
      {{- $peer := first (first .spec.ingress).from -}}
      {{- $_ := set $peer.namespaceSelector.matchLabels "kubernetes.io/metadata.name" $monitoring.prometheusNamespace -}}
    {{- end -}}
    {{- include "ferrule.print" (list .) -}}
  {{- end -}}
  {{- if $monitoring.prometheusOperator.enabled -}}
    {{- range $object := include "ferrule.folder" (list $ "components/prometheus-operator") | fromJsonArray -}}
      {{- with $monitoring.prometheusOperator.labels }}{{ $_ := merge $object.metadata (dict "labels" .) }}{{ end -}}
      {{- $text := include "ferrule.print" (list $object) -}}
      {{- if eq $.Values.frontEnd "openshift" -}}
        {{- $text = regexReplaceAll `\s+or absent\(up\{job="ferrule-(ipam|data-renderer)"\}\)` $text "" -}}
      {{- end -}}
      {{- $text -}}
    {{- end -}}
  {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $config }}
  namespace: {{ quote .Release.Namespace }}
data: {{ toJson $data }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ferrule-dashboards
  namespace: {{ quote .Release.Namespace }}
  labels:
    grafana_dashboard: "1"
data:
  {{- range $path, $content := .Files.Glob "manifests/components/monitoring/dashboards/*.json" }}
  ferrule-{{ base $path }}: {{ toString $content | toJson }}
  {{- end }}
{{- end }}
