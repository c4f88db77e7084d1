{{- /* Rules that span several values. In the schema, their messages would not say what to do. */ -}}
{{- with .Values.certificates -}}
  {{- $bundle := .caBundle | default "" -}}
  {{- if contains "PRIVATE KEY" $bundle -}}
    {{- fail "certificates.caBundle has a private key: give it only certificates" -}}
  {{- else if and (eq .source "own") (ne $.Values.frontEnd "openshift") (not (contains "-----BEGIN CERTIFICATE-----" $bundle)) -}}
    {{- fail "certificates.source=own needs your CA as PEM: add --set-file certificates.caBundle=ca.crt" -}}
  {{- else if and (ne .source "own") $bundle -}}
    {{- fail "certificates.caBundle needs certificates.source=own" -}}
  {{- end -}}
{{- end -}}
{{- with .Values.netbox -}}
  {{- if and .enabled (not .url) -}}
    {{- fail "netbox.enabled needs netbox.url" -}}
  {{- else if and .enabled (hasPrefix "http://" .url) (not (has "--netbox-allow-http" (.extraArgs | default list))) -}}
    {{- fail "netbox.url would send the token unencrypted: use https, or add --netbox-allow-http to netbox.extraArgs" -}}
  {{- end -}}
{{- end -}}
{{- with .Values.monitoring -}}
  {{- if and .prometheusOperator.enabled (not .enabled) -}}
    {{- fail "monitoring.prometheusOperator.enabled needs monitoring.enabled, which lets the scrapes in" -}}
  {{- end -}}
{{- end -}}
{{- if eq .Values.frontEnd "openshift" -}}
  {{- range $name, $isSet := dict "hetzner.enabled" .Values.hetzner.enabled "netbox.enabled" .Values.netbox.enabled "sharedHosts" .Values.sharedHosts "ownerReferences" .Values.ownerReferences -}}
    {{- if $isSet }}{{ fail (print $name " is only for frontEnd=cluster-api") }}{{ end -}}
  {{- end -}}
{{- end -}}
