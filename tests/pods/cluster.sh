# shellcheck shell=bash
# The images, and a one-node cluster with DNS and the simulated neighbours.

kubectl() { command kubectl --kubeconfig "$WORK/kubeconfig" "$@"; }

# daemon PROGRAM ARG...: runs until the namespaces end.
daemon() { "$@" >"$WORK/logs/${1##*/}.log" 2>&1 & }

build_images() {
    local service image
    # build NAME ARG...
    build() {
        buildah --storage-driver vfs build --isolation chroot --pull-never --tag "$1" "${@:2}"
        buildah --storage-driver vfs push "$1" "docker-archive:$WORK/images/${1//[:\/]/-}.tar:$1"
    }
    mkdir "$WORK"/{images,pause}
    cp "$(command -v busybox)" "$WORK/pause/sleep"
    printf 'FROM scratch\nCOPY sleep /\nENTRYPOINT ["/sleep", "2147483647"]\n' >"$WORK/pause/Containerfile"
    {
        build localhost/pause "$WORK/pause"
        for service in services/*; do
            image=localhost/ferrule-${service##*/}:$(deploy/scripts/version)
            build "$image" --file deploy/Containerfile --target "${service##*/}" \
                --build-context "staged=$WORK/staged" "$WORK/pause"
        done
    } >"$WORK/logs/buildah.log" 2>&1
    buildah --storage-driver vfs images --format '        {{.Name}} {{.Size}}' | grep ferrule
}

start_cluster() {
    make_credentials
    start_control_plane
    start_node
    # As kubeadm configures it: an answer may be 30 s old.
    cat >"$WORK/Corefile" <<EOF
.:53 {
    bind $NODE_IP
    errors
    kubernetes cluster.local {
        kubeconfig $WORK/kubeconfig
        ttl 30
    }
    cache 30
}
EOF
    daemon coredns -conf "$WORK/Corefile"
    daemon "$BUILT/ferrule" simulate --kubeconfig "$WORK/kubeconfig"
    await "the neighbours" grep -qx ready "$WORK/logs/ferrule.log"
    await "the node" kubectl wait node/node --for=condition=Ready --timeout=0
}

# One certificate serves the API, and is the administrator that every other program acts as.
make_credentials() {
    openssl req -config /dev/null -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
        -keyout "$WORK/ca.key" -out "$WORK/ca.crt" -subj /CN=ca \
        -addext basicConstraints=critical,CA:TRUE 2>/dev/null
    openssl req -config /dev/null -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
        -keyout "$WORK/admin.key" -out "$WORK/admin.crt" -subj /O=system:masters/CN=admin \
        -CA "$WORK/ca.crt" -CAkey "$WORK/ca.key" \
        -addext "subjectAltName=IP:$NODE_IP,IP:${SERVICE_CIDR%0/*}1" 2>/dev/null
    openssl ecparam -name prime256v1 -genkey -noout -out "$WORK/tokens.key"
    {
        kubectl config set-cluster pods --server "https://$NODE_IP:6443" \
            --certificate-authority "$WORK/ca.crt" --embed-certs
        kubectl config set-credentials admin --client-certificate "$WORK/admin.crt" \
            --client-key "$WORK/admin.key" --embed-certs
        kubectl config set-context pods --cluster pods --user admin
        kubectl config use-context pods
    } >/dev/null
}

start_control_plane() {
    daemon etcd --data-dir "$WORK/etcd" --unsafe-no-fsync
    # Nothing here lifts a new Node's taint: that controller would also mark simulated Nodes as lost.
    daemon kube-apiserver --etcd-servers http://127.0.0.1:2379 \
        --advertise-address "$NODE_IP" --service-cluster-ip-range "$SERVICE_CIDR" \
        --tls-cert-file "$WORK/admin.crt" --tls-private-key-file "$WORK/admin.key" \
        --client-ca-file "$WORK/ca.crt" --authorization-mode RBAC \
        --service-account-issuer https://kubernetes.default.svc \
        --service-account-key-file "$WORK/tokens.key" \
        --service-account-signing-key-file "$WORK/tokens.key" \
        --kubelet-client-certificate "$WORK/admin.crt" --kubelet-client-key "$WORK/admin.key" \
        --kubelet-preferred-address-types InternalIP \
        --enable-admission-plugins OwnerReferencesPermissionEnforcement \
        --disable-admission-plugins TaintNodesByCondition
    await "the API server" kubectl get --raw /readyz
    local client=(--kubeconfig "$WORK/kubeconfig" --leader-elect=false --secure-port 0)
    daemon kube-controller-manager "${client[@]}" --controllers '*,-node-lifecycle-controller' \
        --root-ca-file "$WORK/ca.crt" --service-account-private-key-file "$WORK/tokens.key" \
        --flex-volume-plugin-dir /var/lib/volume-plugins
    daemon kube-scheduler "${client[@]}"
}

start_node() {
    local image
    mkdir "$WORK/cni"
    cat >"$WORK/cni/pods.conflist" <<EOF
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
    "type": "bridge", "bridge": "pods", "isGateway": true, "hairpinMode": true,
    "ipam": {"type": "host-local", "subnet": "$POD_CIDR", "routes": [{"dst": "0.0.0.0/0"}]}
}]}
EOF
    cat >"$WORK/containerd.toml" <<EOF
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:latest"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {bin_dir = "$CNI_PATH", conf_dir = "$WORK/cni"}
EOF
    daemon containerd --config "$WORK/containerd.toml"
    await containerd ctr version
    for image in "$WORK"/images/*; do
        ctr --namespace k8s.io images import "$image" >/dev/null
    done

    cat >"$WORK/kubelet.yaml" <<EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true}
authentication: {x509: {clientCAFile: $WORK/ca.crt}}
registerWithTaints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]
clusterDomain: cluster.local
clusterDNS: [$NODE_IP]
resolvConf: ""
cgroupDriver: cgroupfs
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: $(ulimit -Hn)
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
volumePluginDir: /var/lib/volume-plugins
syncFrequency: 5s
EOF
    daemon kubelet --config "$WORK/kubelet.yaml" --kubeconfig "$WORK/kubeconfig" --node-ip "$NODE_IP"

    cat >"$WORK/kube-proxy.yaml" <<EOF
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: {kubeconfig: $WORK/kubeconfig}
mode: iptables
clusterCIDR: $POD_CIDR
oomScoreAdj: 0
conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
EOF
    await "the node" kubectl get node node
    daemon kube-proxy --config "$WORK/kube-proxy.yaml"
}

describe_cluster() {
    kubectl --namespace ferrule-system get pods --output wide >&2 || true
    kubectl get events --all-namespaces >"$WORK/logs/events.log" || true
    kubectl get metal3machines,baremetalhosts --output yaml >"$WORK/logs/objects.yaml" || true
}
