{{- $netbox := .Values.netbox -}}
{{- if $netbox.enabled -}}
  {{- $data := dict "NETBOX_URL" $netbox.url -}}
  {{- if $netbox.privateCA }}{{ $_ := set $data "NETBOX_CA" "/etc/ferrule/netbox/ca.crt" }}{{ end -}}
  {{- with $netbox.allow }}{{ $_ := set $data "NETBOX_ALLOW" (join "," .) }}{{ end -}}
  {{- $settings := include "ferrule.hashed" (list "ferrule-netbox" $data) -}}
  {{- range include "ferrule.folder" (list $ "components/netbox") | fromJsonArray -}}
    {{- if eq .kind "Deployment" -}}
      {{- range (first .spec.template.spec.containers).envFrom }}{{ $_ := set .configMapRef "name" $settings }}{{ end -}}
      {{- include "ferrule.server" (list $ . $netbox) -}}
    {{- end -}}
    {{- include "ferrule.print" (list .) -}}
  {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $settings }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/part-of: ferrule
data: {{ toJson $data }}
{{- end }}
