# shellcheck shell=bash
# Reading the cluster, and calling its pods.

SERVICES=(host-selector ipam data-renderer)

system() { kubectl --namespace ferrule-system "$@"; }

# pods FILTER [SERVER]: a jq filter's output for each pod.
pods() { system get pods ${2:+--selector "app.kubernetes.io/name=ferrule-$2"} --output json | jq -r ".items[] | $1"; }

# has_pods N: there are so many, all ready, and none is on its way out.
has_pods() {
    local ready='.metadata.deletionTimestamp == null and .status.containerStatuses[0].ready'
    same "ready pods" "$1 true" "$(pods "$ready" | sort | uniq -c | xargs)"
}

containers() { pods '.status.containerStatuses[0].containerID'; }

has_no_restarts() { same restarts 0 "$(pods '.status.containerStatuses[0].restartCount' | sort -u)"; }

# A v1beta1 write passes the conversion and both admission webhooks.
try_webhooks() {
    curl --silent --show-error --fail-with-body --max-time 30 --cacert "$WORK/ca.crt" \
        --cert "$WORK/admin.crt" --key "$WORK/admin.key" --header 'content-type: application/json' \
        --data '{"apiVersion": "infrastructure.cluster.x-k8s.io/v1beta1", "kind": "Metal3Cluster", "metadata": {"name": "probe"}, "spec": {}}' \
        "$@" --url "https://$NODE_IP:6443/apis/infrastructure.cluster.x-k8s.io/v1beta1/namespaces/default/metal3clusters?dryRun=All&n=[1-${TRIES:-1}]"
}

# What a method says of a call without a message, once the caller has been let in.
LET_IN=13

# call SERVICE IP CURL-ARG...: the gRPC status of such a call, or `refused` if there is none.
call() {
    local method
    case $1 in
    host-selector) method=selector.v1.HostSelector/Select ;;
    ipam) method=ipam.v1.Ipam/Usage ;;
    data-renderer) method=renderer.v1.DataRenderer/Render ;;
    esac
    curl --silent --http2 --max-time 10 --output /dev/null --dump-header - \
        --cacert "$CERTS/ca.crt" --resolve "ferrule-$1:50051:$2" "${@:3}" --request POST \
        --header 'content-type: application/grpc' "https://ferrule-$1:50051/ferrule.$method" |
        grep -oP '^grpc-status: \K\d+' || echo refused
}

# presents IP:PORT NAME: that server's certificate is the one in $CERTS/NAME.crt.
presents() {
    local shown
    shown=$(openssl s_client -connect "$1" -alpn h2,http/1.1 </dev/null 2>/dev/null || true)
    same "the certificate of $1" "$(cat "$CERTS/$2.crt")" "$(openssl x509 <<<"$shown")"
}

# calls_served IP: how many calls to Ferrule's own methods a pod has answered with OK.
calls_served() {
    curl --silent --fail "http://$1:9440/metrics" |
        awk '/^ferrule_grpc_server_duration_seconds_count.*"ferrule\..*"OK"/ { n += $2 } END { print n + 0 }'
}

# What no restart or uninstall may change: each host's spec and state, and each address's holder.
fleet() {
    kubectl get baremetalhosts,ipaddresses.ipam.metal3.io --output json |
        jq -c '.items[] | [.metadata | .uid, .generation, .deletionTimestamp] + [.spec, .status.provisioning.state]'
}

# Every Machine runs, on a host and an address of its own, and no more are taken.
all_run() {
    local count
    count=$(kubectl get machines --output name | wc -l)
    same "running Machines, provisioned hosts and addresses" "$count $count $count" "$(
        kubectl get machines,baremetalhosts,ipaddresses.ipam.metal3.io --output json | jq -r '.items | [
            map(select(.status.phase == "Running")),
            map(select(.status.provisioning.state == "provisioned")),
            (map(.spec.address // empty) | unique)
        ] | map(length) | join(" ")'
    )" && "$BUILT/ferrule" check --kubeconfig "$WORK/kubeconfig"
}
