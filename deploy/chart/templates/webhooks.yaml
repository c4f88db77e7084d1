{{- range include "ferrule.folder" (list $ "webhooks") | fromJsonArray -}}
  {{- if include "ferrule.isUnused" (list $ .) }}{{ continue }}{{ end -}}
  {{- if .webhooks }}{{ include "ferrule.trust" (list $ . .webhooks) }}{{ end -}}
  {{- include "ferrule.partOf" (list .) -}}
  {{- include "ferrule.print" (list .) -}}
{{- end -}}
