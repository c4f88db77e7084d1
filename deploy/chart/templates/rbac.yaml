{{- $objects := include "ferrule.folder" (list $ "rbac") | fromJsonArray -}}
{{- if .Values.ownerReferences -}}
  {{- $objects = concat $objects (include "ferrule.folder" (list $ "components/owner-references") | fromJsonArray) -}}
{{- end -}}
{{- if .Values.sharedHosts -}}
  {{- $objects = concat $objects (include "ferrule.folder" (list $ "components/shared-hosts") | fromJsonArray) -}}
{{- end -}}
{{- if eq .Values.frontEnd "openshift" -}}
  {{- $objects = concat $objects (include "ferrule.file" (list $ "openshift/rbac.yaml") | fromJsonArray) -}}
{{- end -}}
{{- range $objects -}}
  {{- if include "ferrule.isUnused" (list $ .) }}{{ continue }}{{ end -}}
  {{- /* Helm stores the release in the namespace, so it has to be there first. */ -}}
  {{- if ne .kind "Namespace" -}}
    {{- include "ferrule.partOf" (list .) -}}
    {{- include "ferrule.print" (list .) -}}
  {{- end -}}
{{- end -}}
