{{- $servers := dict
  "ferrule-reconciler" .Values.reconciler
  "ferrule-host-selector" .Values.hostSelector
  "ferrule-ipam" .Values.ipam
  "ferrule-data-renderer" .Values.dataRenderer
-}}
{{- range include "ferrule.folder" (list $ "base") | fromJsonArray -}}
  {{- if include "ferrule.isUnused" (list $ .) }}{{ continue }}{{ end -}}
  {{- if eq .kind "Deployment" -}}
    {{- $own := get $servers .metadata.name -}}
    {{- include "ferrule.patch" (list $ . "base/every-pod.yaml") -}}
    {{- $replicas := int $own.replicas -}}
    {{- if and (eq $.Values.frontEnd "openshift") (eq .metadata.name "ferrule-reconciler") -}}
      {{- include "ferrule.openshift" (list $ .) -}}
      {{- $replicas = max 2 $replicas | int -}}
    {{- end -}}
    {{- if gt $replicas 1 -}}
      {{- include "ferrule.patch" (list $ . "components/high-availability/replicas.yaml") -}}
    {{- end -}}
    {{- $_ := set .spec "replicas" $replicas -}}
    {{- if and $.Values.netbox.enabled (eq .metadata.name "ferrule-reconciler") -}}
      {{- $container := first .spec.template.spec.containers -}}
      {{- $_ := set $container "args" (append $container.args "--ipam-provider=name=netbox,url=https://ferrule-ipam-netbox:50051") -}}
    {{- end -}}
    {{- if and $.Values.sharedHosts (eq .metadata.name "ferrule-reconciler") -}}
      {{- $container := first .spec.template.spec.containers -}}
      {{- $_ := set $container "args" (append $container.args "--shared-hosts") -}}
    {{- end -}}
    {{- include "ferrule.server" (list $ . $own) -}}
  {{- end -}}
  {{- include "ferrule.partOf" (list .) -}}
  {{- include "ferrule.print" (list .) -}}
{{- end -}}
