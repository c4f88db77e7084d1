{{- if eq .Values.certificates.source "cert-manager" -}}
  {{- $objects := include "ferrule.folder" (list $ "components/cert-manager") | fromJsonArray -}}
  {{- if .Values.netbox.enabled -}}
    {{- $objects = concat $objects (include "ferrule.file" (list $ "netbox-certificate.yaml") | fromJsonArray) -}}
  {{- end -}}
  {{- range $objects -}}
    {{- if include "ferrule.isUnused" (list $ .) }}{{ continue }}{{ end -}}
    {{- include "ferrule.partOf" (list .) -}}
    {{- include "ferrule.print" (list .) -}}
  {{- end -}}
{{- end -}}
