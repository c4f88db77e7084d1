# shellcheck shell=bash
# The test. Each step starts from what the one before it left.

OVERLAY=$WORK/deploy/overlays/own-certificates
CERTS=$OVERLAY/certs
machines=0

# install_ferrule COMPONENT...: applies the overlay with these components, as a site's kustomization would.
install_ferrule() {
    local components=("${@/#/../deploy/components/}")
    mkdir -p "$WORK/site"
    jq --null-input '{resources: ["../deploy/overlays/own-certificates"], components: $ARGS.positional}' \
        --args "${components[@]}" >"$WORK/site/kustomization.yaml"
    kubectl apply --warnings-as-errors --kustomize "$WORK/deploy/crds-own-certificates" >/dev/null
    kubectl apply --warnings-as-errors --kustomize "$WORK/site" >/dev/null
}

add_machine() {
    machines=$((machines + 1))
    sed "s/NUMBER/$machines/; s/OCTET/$(printf %02x $((machines + 16)))/" tests/pods/machine.yaml |
        kubectl create --filename - >/dev/null
}

install_with_own_certificates() {
    tar --create --exclude certs deploy | tar --extract --directory "$WORK"
    "$OVERLAY/issue"
    install_ferrule owner-references
    await "four pods" has_pods 4
    await "the webhooks" try_webhooks
}

pods_are_confined() {
    local server id pid token
    for server in reconciler "${SERVICES[@]}"; do
        id=$(pods '.status.containerStatuses[0].containerID | ltrimstr("containerd://")' "$server")
        pid=$(ctr --namespace k8s.io tasks list | awk -v id="$id" '$1 == id { print $2 }')
        same "the confinement of $server" "65532 65532 0000000000000000 1 2" \
            "$(awk '/^(Uid|Gid|CapBnd|NoNewPrivs|Seccomp):/ { print $2 }' "/proc/$pid/status" | xargs)"
        same "the root of $server" ro "$(awk '$2 == "/" { print substr($4, 1, 2) }' "/proc/$pid/mounts")"
        same "the programs of $server" "ferrule-$server" \
            "$(find "/proc/$pid/root/" -xdev -type f -perm /111 ! -name '*.so.*' -printf '%f\n')"
        same "the version of $server" "ferrule-$server $(deploy/scripts/version | tr -d v)" \
            "$(system exec "deployment/ferrule-$server" -- "/ferrule-$server" --version)"
        token=$(find "/proc/$pid/root/var" -name token -type f | wc -l)
        same "the tokens of $server" "$([[ $server == reconciler ]] && echo 1 || echo 0)" "$token"
    done
}

machines_are_provisioned() {
    # With a Cluster as its owner, the pool needs the component owner-references.
    sed 's/^  namePrefix: .*/&\n  clusterName: demo/; s/192.0.2.199/192.0.2.250/' examples/demo.yaml |
        kubectl apply --filename - >/dev/null
    await "the demo's machines" all_run
    kubectl get machines
}

services_serve_only_the_reconciler() {
    local service ip stranger=$WORK/stranger/certs sibling=$WORK/sibling
    mkdir "$WORK/stranger"
    cp "$OVERLAY/issue" "$WORK/stranger"
    "$WORK/stranger/issue"
    # From the right CA, and unlike the shipped ones also good for a client.
    openssl req -config /dev/null -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
        -keyout "$sibling.key" -out "$sibling.crt" -subj /CN=ferrule-ipam \
        -CA "$CERTS/ca.crt" -CAkey "$CERTS/ca.key" -addext subjectAltName=DNS:ferrule-ipam 2>/dev/null
    for service in "${SERVICES[@]}"; do
        ip=$(pods .status.podIP "$service")
        as() { call "$service" "$ip" --cert "$1.crt" --key "$1.key"; }
        same "$service, to the reconciler" "$LET_IN" "$(as "$CERTS/reconciler")"
        same "$service, without a certificate" refused "$(call "$service" "$ip")"
        same "$service, to another CA's reconciler" refused "$(as "$stranger/reconciler")"
        same "$service, to a sibling" refused "$(as "$CERTS/data-renderer")"
        same "$service, to a sibling that may be a client" 7 "$(as "$sibling")"
    done
}

lone_replicas_can_be_drained() {
    budgets_allow_one() {
        same budgets "1 1 1 1" "$(system get pdb --output 'jsonpath={.items[*].status.disruptionsAllowed}')"
    }
    await "the budgets" budgets_allow_one
    same evictions 4 "$(kubectl drain node --dry-run=server --timeout=20s | grep -c '^evicting pod')"
}

# restart_while_provisioning PODS: adds machines, and writes through the webhooks, from before the
# first pod is replaced until after the last has gone.
restart_while_provisioning() {
    local before old deadline=$((SECONDS + 180)) first=$machines writer
    before=$(fleet)
    old=$(containers)
    rm -f "$WORK/restarted"
    until [[ -e $WORK/restarted ]]; do
        TRIES=50 try_webhooks --rate 25/s --write-out '\nanswer %{http_code}\n' || true
    done >"$WORK/logs/webhooks.log" 2>&1 &
    writer=$!

    add_machine
    system rollout restart deployment >/dev/null
    until has_pods "$1" 2>/dev/null && ! containers | grep -qFx "$old"; do
        ((SECONDS < deadline)) || fail "the restart does not end"
        add_machine
        sleep 1
    done
    add_machine
    touch "$WORK/restarted"
    wait "$writer"

    await "the machines" all_run
    same "what changed of the earlier fleet" "" "$(grep -vFxf <(fleet) <<<"$before" || true)"
    same "the webhooks' answers" "answer 201" "$(grep ^answer "$WORK/logs/webhooks.log" | sort -u)"
    has_no_restarts
    echo "        $((machines - first)) machines, $(grep -c ^answer "$WORK/logs/webhooks.log") writes, none refused"
}

lone_replicas_restart_while_provisioning() { restart_while_provisioning 4; }

two_replicas_restart_while_provisioning() { restart_while_provisioning 8; }

two_replicas_share_the_calls() {
    local service ip deadline=$((SECONDS + 180))
    install_ferrule owner-references high-availability
    await "eight pods" has_pods 8
    for service in "${SERVICES[@]}"; do
        for ip in $(pods .status.podIP "$service"); do
            until (($(calls_served "$ip") > 0)); do
                ((SECONDS < deadline)) || fail "the $service at $ip gets no calls"
                add_machine
                sleep 2
            done
        done
    done
    await "the machines" all_run
}

# With a new CA too, so that nothing can go on working with an old certificate.
certificates_are_replaced_without_a_restart() {
    local before service ip
    before=$(containers)
    rm -r "$CERTS"
    "$OVERLAY/issue"
    install_ferrule owner-references high-availability
    for ip in $(pods .status.podIP reconciler); do
        await "the webhook's new certificate" presents "$ip:9443" webhook
    done
    for service in "${SERVICES[@]}"; do
        for ip in $(pods .status.podIP "$service"); do
            await "the new certificate of $service" presents "$ip:50051" "$service"
            same "$service, to the reconciler's new certificate" "$LET_IN" \
                "$(call "$service" "$ip" --cert "$CERTS/reconciler.crt" --key "$CERTS/reconciler.key")"
        done
    done
    await "the webhooks" try_webhooks
    same containers "$before" "$(containers)"

    # New pods at new addresses, with no warning, make the reconciler show its own new certificate.
    before=$(pods '.status.containerStatuses[0].containerID' reconciler)
    system delete pods --selector app.kubernetes.io/component=service --now >/dev/null
    await "eight pods" has_pods 8
    add_machine
    await "the machines" all_run
    same "the reconciler's containers" "$before" "$(pods '.status.containerStatuses[0].containerID' reconciler)"
}

an_uninstall_keeps_the_fleet() {
    local before commands
    before=$(fleet)
    commands=$(sed -n '/^Without the kustomization/,/^```$/p' docs/how-to/install.md | grep '^kubectl ')
    eval "$commands" >/dev/null
    same "what is left" "" "$(kubectl get --output name --selector app.kubernetes.io/part-of=ferrule \
        namespaces,clusterroles,clusterrolebindings,mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicies)"
    same "the fleet without Ferrule" "$before" "$(fleet)"

    install_ferrule owner-references
    await "four pods" has_pods 4
    await "the webhooks" try_webhooks
    add_machine
    await "the machines" all_run
    same "what changed of the earlier fleet" "" "$(grep -vFxf <(fleet) <<<"$before" || true)"

    kubectl delete cluster demo --timeout=180s >/dev/null
    same "the hosts' states" available \
        "$(kubectl get baremetalhosts --output json | jq -r '.items[].status.provisioning.state' | sort -u)"
}
