# shellcheck shell=bash
# Install, uninstall and upgrade on the sandbox's API server, in another namespace. No pod runs, so
# no webhook answers: objects are written while the chart is uninstalled.

PARTS=deployments,services,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings
PARTS+=,networkpolicies,poddisruptionbudgets,mutatingwebhookconfigurations,validatingwebhookconfigurations
PARTS+=,validatingadmissionpolicies,validatingadmissionpolicybindings
OURS='cluster.x-k8s.io/provider in (infrastructure-metal3, ipam-metal3)'
POOLS=crd/ippools.ipam.metal3.io
MACHINES=crd/metal3machines.infrastructure.cluster.x-k8s.io
HOOKS=validatingwebhookconfiguration/ferrule-validating

# same WHAT EXPECTED FOUND
same() { [[ $2 == "$3" ]] || fail "$1: expected '$2', found '$3'"; }
field() { kubectl --namespace metal get "$1" --output "jsonpath={$2}"; }
short_names() { kubectl get $POOLS $MACHINES --output yaml | sed -n '/^  spec:/,/^  status:/p' | grep -cE -- '- (m3ipp|m3m)$'; }
parts() { kubectl --namespace metal get "$PARTS" --selector app.kubernetes.io/part-of=ferrule --output name; }

# Helm passes on the API server's warnings, such as of Pod Security or of an unknown field.
release() {
    helm --namespace metal "$@" >said 2>&1 || fail "helm $1: $(<said)"
    if grep -i warning said; then fail "helm $1 warned"; fi
}

records() {
    local columns=custom-columns=:metadata.name,:metadata.uid,:metadata.deletionTimestamp
    kubectl get crds --selector "$OURS" --no-headers --output "$columns"
    kubectl get ippools/kept metal3clusters/kept --no-headers --output "$columns"
}

start_cluster_without_ferrule() {
    [[ -x $FERRULE ]] || fail "$FERRULE is not built: run cargo build, or set FERRULE"
    "$FERRULE" sandbox --bare --dir "$WORK/sandbox" >sandbox.log 2>&1 &
    SANDBOX=$!
    # The first start may have to fetch the API server.
    local deadline=$((SECONDS + 300))
    until grep -qs ^ready sandbox.log; do
        if ! kill -0 "$SANDBOX" || ((SECONDS > deadline)); then fail "the sandbox: $(<sandbox.log)"; fi
        sleep 0.2
    done
    # Without its rights, the sandbox's own reconciler takes no further part.
    kubectl delete --ignore-not-found --kustomize deploy/webhooks >/dev/null
    kubectl delete clusterrolebinding/ferrule-reconciler clusterrole/ferrule-reconciler >/dev/null
    kubectl delete crds --selector "$OURS" >/dev/null
}

# The other projects' kinds, with open schemas.
add_stand_ins() {
    local kind group name
    for kind in {Issuer,Certificate}.cert-manager.io {PodMonitor,PrometheusRule}.monitoring.coreos.com; do
        name=${kind%%.*} group=${kind#*.}
        cat <<EOT
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ${name,,}s.$group}
spec:
  group: $group
  scope: Namespaced
  names: {kind: $name, plural: ${name,,}s}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
EOT
    done >stand-ins.yaml
    kubectl create --filename stand-ins.yaml >/dev/null
    kubectl wait --filename stand-ins.yaml --for condition=Established >/dev/null
}

# inject OBJECT POINTER BUNDLE: as cert-manager does.
inject() {
    kubectl patch "$1" --field-manager cainjector --type json \
        --patch "[{op: add, path: $2/clientConfig/caBundle, value: $3}]" >/dev/null
}

lifecycle() {
    start_cluster_without_ferrule
    kubectl create namespace metal >/dev/null
    kubectl label namespace metal pod-security.kubernetes.io/{enforce,warn}=restricted >/dev/null

    # An older chart, in which two CRDs lack a short name.
    cp --recursive --dereference deploy/chart older
    sed -i -E '/^    - (m3ipp|m3m)$/d' older/manifests/crds/*
    release install ferrule older "${OWN[@]}"
    local before bundle
    same "Deployments" 4 "$(parts | grep -c ^deployment)"
    same "the conversion webhook's namespace" metal "$(field $MACHINES .spec.conversion.webhook.clientConfig.service.namespace)"
    same "the reconciler may patch hosts" yes "$(kubectl auth can-i patch baremetalhosts --as system:serviceaccount:metal:ferrule-reconciler)"
    ok "installs with no cert-manager"

    helm install second "$CHART" "${OWN[@]}" >said 2>&1 && fail "a second release was installed"
    grep -q 'invalid ownership metadata' said || fail "a second release: $(<said)"
    ok "refuses a second release"

    release uninstall ferrule
    kubectl create --filename tests/chart/records.yaml >/dev/null
    before=$(records)
    add_stand_ins
    release install ferrule older
    same "the webhook's DNS name" ferrule-webhook.metal.svc "$(field certificate/ferrule-webhook '.spec.dnsNames[0]')"
    ok "installs for cert-manager, over the CRDs that it left"

    # Unlike the first install's, which Helm may have left.
    bundle=$(base64 --wrap 0 "$CERTS/webhook.crt")
    inject $MACHINES /spec/conversion/webhook "$bundle"
    inject $HOOKS /webhooks/0 "$bundle"
    same "the older CRDs' short names" 0 "$(short_names)"
    release upgrade ferrule "$CHART" --values tests/chart/every-value/values.yaml
    same "the newer CRDs' short names" 2 "$(short_names)"
    same "replicas" 3 "$(field deployment/ferrule-reconciler .spec.replicas)"
    same "a CRD's injected CA" "$bundle" "$(field $MACHINES .spec.conversion.webhook.clientConfig.caBundle)"
    same "a webhook's injected CA" "$bundle" "$(field $HOOKS '.webhooks[0].clientConfig.caBundle')"
    same "records after an upgrade" "$before" "$(records)"
    ok "upgrades the CRDs and the servers, and keeps the injected CA"

    release uninstall ferrule
    same "what an uninstall leaves" "" "$(parts)"
    same "records after an uninstall" "$before" "$(records)"
    ok "uninstalls, and keeps the CRDs and their objects"
}
