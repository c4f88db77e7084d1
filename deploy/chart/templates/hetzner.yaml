{{- if .Values.hetzner.enabled -}}
  {{- range include "ferrule.folder" (list $ "components/hetzner") | fromJsonArray -}}
    {{- if eq .kind "Deployment" }}{{ include "ferrule.server" (list $ . $.Values.hetzner) }}{{ end -}}
    {{- include "ferrule.print" (list .) -}}
  {{- end -}}
{{- end -}}
