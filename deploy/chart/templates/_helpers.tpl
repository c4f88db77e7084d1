{{/*
The chart has no manifests of its own. `manifests/` links to kustomize's, and the templates do to
them what the kustomizations do; tests/chart/run holds the two results equal.

Each helper takes a list. Those that print nothing change their object in place.
*/}}

{{/* (root, path): a file's objects as a JSON array, moved to the release's namespace. */}}
{{- define "ferrule.file" -}}
  {{- $root := index . 0 -}}
  {{- $path := print "manifests/" (index . 1) -}}
  {{- $text := $root.Files.Get $path | required (print $path " is missing: the links in manifests/ need a whole checkout") -}}
  {{- $objects := list -}}
  {{- range splitList "\n---\n" $text -}}
    {{- $object := fromYaml . -}}
    {{- with $object.Error }}{{ fail (print $path ": " .) }}{{ end -}}
    {{- $objects = append $objects $object -}}
  {{- end -}}
  {{- toJson $objects | replace "ferrule-system" $root.Release.Namespace -}}
{{- end -}}

{{/* (root, folder): the objects in the files that a kustomization lists, as a JSON array. */}}
{{- define "ferrule.folder" -}}
  {{- $root := index . 0 -}}
  {{- $folder := index . 1 -}}
  {{- $kustomization := include "ferrule.file" (list $root (print $folder "/kustomization.yaml")) | fromJsonArray | first -}}
  {{- $objects := list -}}
  {{- range $kustomization.resources -}}
    {{- if hasSuffix ".yaml" . -}}
      {{- $objects = concat $objects (include "ferrule.file" (list $root (print $folder "/" .)) | fromJsonArray) -}}
    {{- end -}}
  {{- end -}}
  {{- range $objects -}}
    {{- $metadata := .metadata -}}
    {{- with $kustomization.commonAnnotations }}{{ $_ := merge $metadata (dict "annotations" (deepCopy .)) }}{{ end -}}
  {{- end -}}
  {{- toJson $objects -}}
{{- end -}}

{{/* (object): labels it, and its pods, as part of Ferrule. */}}
{{- define "ferrule.partOf" -}}
  {{- $object := first . -}}
  {{- $labelled := dict "labels" (dict "app.kubernetes.io/part-of" "ferrule") -}}
  {{- $_ := merge $object.metadata (deepCopy $labelled) -}}
  {{- if eq $object.kind "Deployment" }}{{ $_ := merge $object.spec.template.metadata $labelled }}{{ end -}}
{{- end -}}

{{/* (root, object, webhooks): tells the API server the CA of these webhooks of the object. */}}
{{- define "ferrule.trust" -}}
  {{- $root := index . 0 -}}
  {{- if eq $root.Values.certificates.source "own" -}}
    {{- range index . 2 }}{{ $_ := set .clientConfig "caBundle" (b64enc $root.Values.certificates.caBundle) }}{{ end -}}
  {{- else -}}
    {{- $patch := include "ferrule.file" (list $root "components/cert-manager/inject-ca.yaml") | fromJsonArray | first -}}
    {{- $_ := merge (index . 1).metadata (pick $patch.metadata "annotations") -}}
  {{- end -}}
{{- end -}}

{{/* (root, deployment, path): merges a patch into a Deployment that has one container. */}}
{{- define "ferrule.patch" -}}
  {{- $spec := (index . 1).spec -}}
  {{- $patch := (include "ferrule.file" (list (index . 0) (index . 2)) | fromJsonArray | first).spec -}}
  {{- range $patch.template.spec.containers }}{{ $_ := mergeOverwrite (first $spec.template.spec.containers) . }}{{ end -}}
  {{- $_ := unset $patch.template.spec "containers" -}}
  {{- $_ := mergeOverwrite $spec $patch -}}
{{- end -}}

{{/* (root, deployment, values): applies what any pod may be given. */}}
{{- define "ferrule.pod" -}}
  {{- $all := (index . 0).Values -}}
  {{- $pod := (index . 1).spec.template.spec -}}
  {{- $own := index . 2 -}}
  {{- $container := first $pod.containers -}}
  {{- with $own.image }}{{ $_ := set $container "image" . }}{{ end -}}
  {{- with $own.resources }}{{ $_ := mergeOverwrite $container.resources . }}{{ end -}}
  {{- with $own.extraArgs }}{{ $_ := set $container "args" (concat $container.args .) }}{{ end -}}
  {{- with $all.image.pullPolicy }}{{ $_ := set $container "imagePullPolicy" . }}{{ end -}}
  {{- range $all.image.pullSecrets }}{{ $_ := set $pod "imagePullSecrets" (append ($pod.imagePullSecrets | default list) (dict "name" .)) }}{{ end -}}
  {{- with $all.nodeSelector }}{{ $_ := mergeOverwrite $pod.nodeSelector . }}{{ end -}}
  {{- if eq $all.frontEnd "openshift" -}}
    {{- /* OpenShift's restricted security context chooses these itself, and refuses any other. */ -}}
    {{- $_ := set $pod "securityContext" (omit $pod.securityContext "runAsUser" "runAsGroup" "fsGroup") -}}
  {{- end -}}
  {{- with $all.tolerations }}{{ $_ := set $pod "tolerations" (concat $pod.tolerations .) }}{{ end -}}
{{- end -}}

{{/* (root, deployment, values): the same for one of Ferrule's own servers. */}}
{{- define "ferrule.server" -}}
  {{- $root := index . 0 -}}
  {{- $deployment := index . 1 -}}
  {{- $image := printf "%s/%s:%s" $root.Values.image.registry $deployment.metadata.name ($root.Values.image.tag | default $root.Chart.AppVersion) -}}
  {{- $_ := set (first $deployment.spec.template.spec.containers) "image" $image -}}
  {{- if $root.Values.monitoring.enabled -}}
    {{- include "ferrule.patch" (list $root $deployment "components/monitoring/send-traces.yaml") -}}
  {{- end -}}
  {{- include "ferrule.pod" . -}}
{{- end -}}

{{/* (root, object): prints something if the chosen front end has no use for the object. */}}
{{- define "ferrule.isUnused" -}}
  {{- $object := index . 1 -}}
  {{- $name := $object.metadata.name -}}
  {{- $isOthers := regexMatch "^ferrule-(ipam|data-renderer|webhook)" $name -}}
  {{- $isRights := and (contains "Role" $object.kind) (regexMatch "^ferrule-(reconciler|leader-election)$" $name) -}}
  {{- if and (eq (index . 0).Values.frontEnd "openshift") (or $isOthers $isRights $object.webhooks) }}unused{{ end -}}
{{- end -}}

{{/* (root, deployment): makes a reconciler serve OpenShift's Machines, and no webhook. */}}
{{- define "ferrule.openshift" -}}
  {{- $patch := include "ferrule.file" (list (index . 0) "openshift/reconciler.yaml") | fromJsonArray | first -}}
  {{- $pod := (index . 1).spec.template.spec -}}
  {{- $container := first $pod.containers -}}
  {{- $_ := set $container "args" (first $patch.spec.template.spec.containers).args -}}
  {{- range list (list $container "ports") (list $container "volumeMounts") (list $pod "volumes") -}}
    {{- $kept := list -}}
    {{- range get (first .) (last .) }}{{ if not (hasPrefix "webhook" .name) }}{{ $kept = append $kept . }}{{ end }}{{ end -}}
    {{- $_ := set (first .) (last .) $kept -}}
  {{- end -}}
{{- end -}}

{{/* (name, data): the name with kustomize's hash, by which a change of the data restarts its pods. */}}
{{- define "ferrule.hashed" -}}
  {{- $hash := dict "kind" "ConfigMap" "name" "" "data" (index . 1) | toJson | sha256sum | trunc 10 -}}
  {{- index . 0 }}-{{ $hash | replace "0" "g" | replace "1" "h" | replace "3" "k" | replace "a" "m" | replace "e" "t" -}}
{{- end -}}

{{/* (object): prints it as a document. */}}
{{- define "ferrule.print" -}}
  {{- printf "\n---\n%s\n" (toYaml (first .)) -}}
{{- end -}}
