# shellcheck shell=bash
# Values that cannot work are refused, with their name or the remedy.

# refused TEXT HELM-ARG...
refused() {
    helm template ferrule "$CHART" "${@:2}" >/dev/null 2>said && fail "accepted: ${*:2}"
    # Helm's versions write a value's path with dots or with slashes, so TEXT is a pattern.
    grep -q -- "$1" said || fail "refused ${*:2} without '$1': $(<said)"
    ok "refuses ${*:2}"
}

refusals() {
    refused replicaCount --set replicaCount=2
    refused 'ipam.*replica' --set ipam.replica=2
    refused reconciler.replicas --set reconciler.replicas=0
    refused hostSelector.replicas --set hostSelector.replicas=two
    refused 'netbox.*replicas' --set netbox.replicas=2
    refused dataRenderer.resources.limits.memory --set dataRenderer.resources.limits.memory=1GB
    refused 'ipam.resources.*request' --set ipam.resources.request.cpu=1
    refused reconciler.extraArgs --set 'reconciler.extraArgs={fast-track}'
    refused image.registry --set image.registry=https://images.example.com
    refused image.tag --set image.tag=1
    refused image.pullPolicy --set image.pullPolicy=always
    refused certificates.source --set certificates.source=none
    refused 'needs your CA' --set certificates.source=own
    refused 'needs your CA' --set certificates.source=own,certificates.caBundle=ca.crt
    refused 'has a private key' --set certificates.source=own --set-file "certificates.caBundle=$CERTS/ca.key"
    refused 'needs certificates.source=own' --set-file "certificates.caBundle=$CERTS/ca.crt"
    refused 'needs netbox.url' --set netbox.enabled=true
    refused netbox.url --set netbox.enabled=true,netbox.url=netbox.example.com
    refused unencrypted --set netbox.enabled=true,netbox.url=http://netbox.example.com
    refused netbox.allow --set 'netbox.allow={192.0.2.0/24}'
    refused 'needs monitoring.enabled' --set monitoring.prometheusOperator.enabled=true
    refused monitoring.collector.tracesEndpoint --set monitoring.collector.tracesEndpoint=tempo
    refused frontEnd --set frontEnd=OpenShift
    refused 'sharedHosts is only for' --set frontEnd=openshift,sharedHosts=true
    refused kubeVersion --kube-version 1.29.9
}
