# shellcheck shell=bash
# The chart renders what kustomize does, but for three things. It has no Namespace and no Secrets,
# and tells Helm to keep the CRDs.

# objects FOLDER: builds its kustomization into a file for each object, with sorted keys.
objects() {
    mkdir "$1/objects"
    kubectl kustomize "$1" --output "$1/objects"
}

# differences CRDS SERVERS CHART HELM-ARG...: prints them, and fails if there are any.
differences() {
    rm -rf kustomize chart
    mkdir kustomize chart
    : >kustomize/crds.yaml
    [[ $1 == none ]] || kubectl kustomize "$1" >kustomize/crds.yaml || fail "kustomize cannot build $1"
    cat >kustomize/kustomization.yaml <<EOT
resources: [crds.yaml, ../$2]
patches:
  - target: {kind: Namespace|Secret}
    patch: '{kind: Any, metadata: {name: any}, \$patch: delete}'
  - target: {kind: CustomResourceDefinition}
    patch: '{kind: Any, metadata: {name: any, annotations: {helm.sh/resource-policy: keep}}}'
EOT
    objects kustomize || fail "kustomize cannot build $2"
    helm template ferrule --namespace ferrule-system "${@:3}" >chart/all.yaml 2>chart/log || fail "$(<chart/log)"
    echo 'resources: [all.yaml]' >chart/kustomization.yaml
    objects chart || fail "kustomize cannot read what the chart renders"
    # kustomize folds a Secret's base64 into lines, and copies it so.
    sed -i -z -E ':join; s/(caBundle: )\|\n +/\1/; s/(caBundle: \S+)\n +([A-Za-z0-9+\/=]+\n)/\1\2/; t join' kustomize/objects/*
    diff --unified --recursive kustomize/objects chart/objects
}

equal() {
    differences "$@" || fail "the chart differs from $2"
    local files=(chart/objects/*)
    ok "equal to $2: ${#files[@]} objects"
}

equality() {
    local version server twice=()
    version=$(deploy/scripts/version)
    grep -qx "version: ${version#v}" deploy/chart/Chart.yaml || fail "Chart.yaml is not of $version"
    for server in reconciler hostSelector ipam dataRenderer; do twice+=(--set "$server.replicas=2"); done

    # From the checkout, through its links. The others are from the package.
    equal deploy/crds deploy deploy/chart
    equal deploy/crds deploy/overlays/high-availability "$CHART" "${twice[@]}"
    equal deploy/crds deploy/overlays/netbox "$CHART" --set netbox.enabled=true,netbox.url=https://netbox.example.com
    equal deploy/crds deploy/overlays/monitoring "$CHART" --set monitoring.enabled=true,monitoring.prometheusOperator.enabled=true
    equal deploy/crds deploy/overlays/hetzner "$CHART" --set hetzner.enabled=true
    equal deploy/crds deploy/overlays/shared-hosts "$CHART" --set sharedHosts=true
    equal deploy/crds-own-certificates deploy/overlays/own-certificates "$CHART" "${OWN[@]}"
    equal none deploy/openshift "$CHART" --set frontEnd=openshift,certificates.source=own,hostSelector.replicas=2
    equal deploy/crds tests/chart/rights-and-traces "$CHART" --set ownerReferences=true,monitoring.enabled=true
    equal deploy/crds tests/chart/every-value "$CHART" --values tests/chart/every-value/values.yaml

    differences deploy/crds deploy "$CHART" --set ipam.resources.requests.cpu=11m >said && fail "a changed field went unseen"
    grep -q '^+ *cpu: 11m' said || fail "the changed field is not shown: $(<said)"
    differences deploy/crds deploy "$CHART" --set ownerReferences=true >said && fail "a further object went unseen"
    grep -q '^Only in chart.*ferrule-owner-references' said || fail "the further object is not shown: $(<said)"
    ok "a changed field and a further object are each a difference"

    # Nothing but the namespace differs, not even where YAML would read its name as a number.
    local values=(--values tests/chart/every-value/values.yaml)
    helm template ferrule "$CHART" "${values[@]}" --namespace ferrule-system >home.yaml
    helm template ferrule "$CHART" "${values[@]}" --namespace 42 >away.yaml
    sed -E 's/: ferrule-system$/: "42"/; s/ferrule-system/42/' home.yaml | diff - away.yaml || fail "another namespace"
    ok "equal in another namespace"

    helm template ferrule "$CHART" --set frontEnd=openshift,monitoring.enabled=true,monitoring.prometheusOperator.enabled=true >openshift.yaml
    ! grep -E 'runAsUser|fsGroup|absent.*ferrule-ipam|ferrule-(ipam|data-renderer|webhook)-tls' openshift.yaml || fail "OpenShift has no use for that"
    [[ $(grep -c '^kind: Certificate$' openshift.yaml) == 3 ]] || fail "OpenShift needs the CA's and two servers' certificates"
    ok "on OpenShift, cert-manager and monitoring bring nothing that it refuses"

    helm template ferrule "$(deploy/scripts/chart released images.example.com:5000/metal)" >released.yaml
    grep -q "image: images.example.com:5000/metal/ferrule-ipam:$version$" released.yaml || fail "a release's registry"
    ok "a released chart names its registry"
}
