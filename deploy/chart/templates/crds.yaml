{{- /* A template, since Helm never upgrades what is in a chart's crds/. */ -}}
{{- range include "ferrule.folder" (list $ "crds") | fromJsonArray -}}
  {{- if eq $.Values.frontEnd "openshift" }}{{ break }}{{ end -}}
  {{- /* Deleting a CRD deletes the records of running machines. */ -}}
  {{- $_ := set .metadata.annotations "helm.sh/resource-policy" "keep" -}}
  {{- if (.spec.conversion).webhook -}}
    {{- include "ferrule.trust" (list $ . (list .spec.conversion.webhook)) -}}
  {{- end -}}
  {{- include "ferrule.print" (list .) -}}
{{- end -}}
