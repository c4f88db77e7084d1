//! Metal3Clusters: the endpoint, failure domains, and deletion.

mod kamaji;

use self::kamaji::Kamaji;
use ferrule_harness::*;

tests! {
    failure_domains_reach_the_cluster_and_old_failures_are_cleared,
    an_endpoint_is_awaited_and_taken_from_either_object,
    kamaji_comes_up_with_no_endpoint_fixed,
    kamaji_comes_up_with_the_endpoint_on_the_cluster_alone,
    a_control_plane_that_cannot_be_read_is_named_and_tried_again,
    a_cluster_waits_for_its_owner_and_obeys_pause,
    an_externally_managed_cluster_is_left_alone,
    deletion_waits_for_the_machines_and_says_so,
    an_endpoint_from_a_pool_reaches_kube_vip_and_is_held_to_the_end,
    a_mistyped_or_full_pool_is_reported_and_can_be_mended,
    a_fixed_endpoint_is_reserved_in_its_pool,
    a_cluster_made_again_under_its_name_inherits_nothing,
}

const INFRASTRUCTURE: &str = "BaremetalInfrastructureReady";
const PROVISIONED: &str = "/status/initialization/provisioned";
const ENDPOINT: &str = "/spec/controlPlaneEndpoint";

fn no_endpoint() -> Value {
    json!({"spec": {"controlPlaneEndpoint": null}})
}

fn from_pool(pool: &str) -> Value {
    json!({"spec": {"controlPlaneEndpoint": null, "controlPlaneEndpointFromPool": {"name": pool}}})
}

async fn failure_domains_reach_the_cluster_and_old_failures_are_cleared(t: &T) {
    let east = json!({"name": "east", "controlPlane": true, "attributes": {"power": "a"}});
    t.add_cluster("c", json!({"spec": {"failureDomains": [east, {"name": "west"}]}})).await;
    t.wait_eq(CLUSTER, "c", "/status/failureDomains", json!([east, {"name": "west"}])).await;
    t.patch(METAL3_CLUSTER, "c", json!({"spec": {"failureDomains": [east]}})).await;
    t.wait_eq(METAL3_CLUSTER, "c", "/status/failureDomains", json!([east])).await;

    let failure = json!({"failureReason": "InvalidConfiguration", "failureMessage": "no endpoint"});
    t.patch_status(METAL3_CLUSTER, "c", json!({"deprecated": {"v1beta1": failure}})).await;
    let old = "/status/deprecated/v1beta1";
    let cluster =
        t.wait_eq(METAL3_CLUSTER, "c", &format!("{old}/failureReason"), Value::Null).await;
    assert!(cluster.at(old)["failureMessage"].is_null());
    assert_eq!(cluster.at(old).text("/conditions/0/status"), "True");
}

async fn an_endpoint_is_awaited_and_taken_from_either_object(t: &T) {
    let endpoint = json!({"host": "api.example.com", "port": 30443});
    for (name, kind) in [("own", METAL3_CLUSTER), ("hosted", CLUSTER)] {
        t.add_cluster(name, no_endpoint()).await;
        t.condition(METAL3_CLUSTER, name, INFRASTRUCTURE, "WaitingForControlPlaneEndpoint", "")
            .await;
        let waiting = t.get(METAL3_CLUSTER, name).await;
        assert!(waiting.at(PROVISIONED).is_null());
        assert!(waiting.at("/status/deprecated/v1beta1/failureReason").is_null());

        t.patch(kind, name, json!({"spec": {"controlPlaneEndpoint": endpoint}})).await;
        assert_eq!(
            *t.wait_eq(METAL3_CLUSTER, name, PROVISIONED, true).await.at(ENDPOINT),
            endpoint
        );
    }
}

fn hosted_endpoint() -> Value {
    json!({"host": "192.0.2.200", "port": 30443})
}

async fn kamaji_comes_up_with_no_endpoint_fixed(t: &T) {
    let kamaji = Kamaji::install(t).await;
    t.apply(metal3_cluster("c").with(no_endpoint())).await;
    t.apply(Kamaji::cluster()).await;
    let waiting = "WaitingForControlPlaneEndpoint";
    t.condition(METAL3_CLUSTER, "c", INFRASTRUCTURE, waiting, "").await;
    kamaji.create().await;
    t.stays_quiet().await;

    let _workload = kamaji.run(hosted_endpoint()).await;
    for kind in [METAL3_CLUSTER, CLUSTER] {
        assert_eq!(*t.get(kind, "c").await.at(ENDPOINT), hosted_endpoint());
    }
    t.add_hosts(1).await;
    t.add_machine("m", no_template()).await;
    t.running("m").await;

    // Cluster API keeps the first endpoint, and the Nodes have joined through it.
    kamaji.publish(json!({"host": "192.0.2.201", "port": 1})).await;
    t.stays_quiet().await;
    assert_eq!(*t.get(METAL3_CLUSTER, "c").await.at(ENDPOINT), hosted_endpoint());
}

async fn kamaji_comes_up_with_the_endpoint_on_the_cluster_alone(t: &T) {
    let kamaji = Kamaji::install(t).await;
    kamaji.create().await;
    t.apply(metal3_cluster("c").with(no_endpoint())).await;
    t.apply(Kamaji::cluster().with(json!({"spec": {"controlPlaneEndpoint": hosted_endpoint()}})))
        .await;
    kamaji.run(hosted_endpoint()).await;
}

async fn a_control_plane_that_cannot_be_read_is_named_and_tried_again(t: &T) {
    const GROUP: &str = "hosted.example.com";
    const HOSTED: Kind = Kind {
        name: "Hosted",
        api_version: "hosted.example.com/v1",
        plural: "hosteds",
        namespaced: true,
    };
    t.apply(metal3_cluster("c").with(no_endpoint())).await;
    t.apply(cluster("c").with(json!({"spec": {"controlPlaneRef": reference(HOSTED, "cp")}}))).await;
    let says =
        async |reason, words| t.condition(METAL3_CLUSTER, "c", INFRASTRUCTURE, reason, words).await;
    says("WaitingForControlPlaneEndpoint", "Hosted cp").await;
    kamaji::define(t, HOSTED).await;
    says("ControlPlaneEndpointFailed", "forbidden").await;

    let spec = json!({"spec": {"controlPlaneEndpoint": {"host": "api.example.com"}}});
    kamaji::create(t, HOSTED, object(HOSTED, "cp").with(spec)).await;
    let rule = json!({"apiGroups": [GROUP], "resources": ["*"], "verbs": ["get", "list", "watch"]});
    t.apply(object(CLUSTER_ROLE, GROUP).with(json!({"rules": [rule]}))).await;
    let rbac = CLUSTER_ROLE.group();
    t.apply(object(CLUSTER_ROLE_BINDING, GROUP).with(json!({
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": GROUP},
        "subjects": [{"apiGroup": rbac, "kind": "Group", "name": "system:authenticated"}],
    })))
    .await;
    let provisioned = t.wait_eq(METAL3_CLUSTER, "c", PROVISIONED, true).await;
    assert_eq!(*provisioned.at(ENDPOINT), json!({"host": "api.example.com", "port": 6443}));
}

async fn a_cluster_waits_for_its_owner_and_obeys_pause(t: &T) {
    t.apply(metal3_cluster("c")).await;
    t.condition(METAL3_CLUSTER, "c", "Ready", "WaitingForOwnerCluster", "").await;
    // A second owner keeps the garbage collector away.
    t.apply(object(CONFIG_MAP, "anchor")).await;
    let anchor = t.get(CONFIG_MAP, "anchor").await.as_owner().with(json!({"controller": false}));
    let absent = json!({"apiVersion": "cluster.x-k8s.io/v1alpha1", "kind": "Cluster", "name": "c", "uid": "none"});
    t.patch(METAL3_CLUSTER, "c", with_metadata("ownerReferences", &[anchor, absent])).await;
    t.condition(METAL3_CLUSTER, "c", "Ready", "FailedToGetOwnerCluster", "Cluster c").await;

    t.apply(cluster("c").with(json!({"spec": {"paused": true}}))).await;
    t.condition(METAL3_CLUSTER, "c", "Paused", "Paused", "").await;
    let paused = t.get(METAL3_CLUSTER, "c").await;
    assert!(paused.finalizers().is_empty() && paused.at(PROVISIONED).is_null());
    t.pause(false).await;
    let ready = t.wait_eq(METAL3_CLUSTER, "c", PROVISIONED, true).await;
    assert_eq!(ready.condition("Paused")["reason"], "NotPaused");
}

async fn an_externally_managed_cluster_is_left_alone(t: &T) {
    let external = annotated("cluster.x-k8s.io/managed-by", "someone");
    t.add_cluster("c", external.clone()).await;
    t.add_hosts(1).await;
    t.add_machine("m", no_template()).await;
    t.blocked("m", "WaitingForClusterInfrastructureReady", "").await;
    t.patch_status(METAL3_CLUSTER, "c", json!({"initialization": {"provisioned": true}})).await;
    t.running("m").await;
    assert!(t.writes_to(METAL3_CLUSTER, "c").is_empty());

    // One that is handed over later does not stay behind on Ferrule's finalizer.
    t.add_cluster("later", json!({})).await;
    t.wait_eq(METAL3_CLUSTER, "later", PROVISIONED, true).await;
    t.patch(METAL3_CLUSTER, "later", external).await;
    t.delete(CLUSTER, "later").await;
    t.gone(METAL3_CLUSTER, "later").await;
}

async fn deletion_waits_for_the_machines_and_says_so(t: &T) {
    t.one_running().await;
    t.delete(METAL3_CLUSTER, "c").await;
    t.condition(METAL3_CLUSTER, "c", "Ready", "Deleting", "Machine m").await;
    t.still_runs("h0", "m").await;

    t.delete(MACHINE, "m").await;
    t.gone(METAL3_CLUSTER, "c").await;
}

async fn an_endpoint_from_a_pool_reaches_kube_vip_and_is_held_to_the_end(t: &T) {
    t.apply_yaml(include_str!("../../examples/kube-vip.yaml")).await;
    // What the control plane's controller would make of the example.
    let spec =
        t.get(METAL3_MACHINE_TEMPLATE, "edge-control-plane").await["spec"]["template"].clone();
    t.add_hosts(1).await;
    t.add_machine_with("m", json!({"spec": {"clusterName": "edge"}}), spec).await;
    let machine = t.running("m").await;

    let endpoint = json!({"host": "192.0.2.10", "port": 6443});
    assert_eq!(*t.get(CLUSTER, "edge").await.at(ENDPOINT), endpoint);
    assert_eq!(machine.text("/status/addresses/0/address"), "192.0.2.11");
    let meta_data = t.secret("m-metadata", "metaData").await;
    assert_eq!([&meta_data["vip_address"], &meta_data["vip_port"]], ["192.0.2.10", "6443"]);
    // Every key that the example's cloud-init templates read is there.
    let config = t.get(KUBEADM_CONTROL_PLANE, "edge").await["spec"].to_string();
    let keys: Vec<_> =
        config.split("ds.meta_data.").skip(1).filter_map(|it| it.split(' ').next()).collect();
    assert!(
        keys.contains(&"vip_address")
            && keys.iter().all(|key| *key == "uuid" || meta_data[key].is_string()),
        "{keys:?}"
    );

    t.annotate(HOST, "h0", SIM_HOLD, "deprovisioning").await;
    t.delete(IP_CLAIM, "edge-endpoint-edge").await;
    t.delete_with(CLUSTER, "edge", Foreground).await;
    // The garbage collector may or may not get to a dependent that does not block its owner.
    t.delete(METAL3_CLUSTER, "edge").await;
    t.condition(METAL3_CLUSTER, "edge", "Ready", "Deleting", "").await;
    t.host_is("h0", "deprovisioning").await;
    t.settled().await;
    assert_eq!(t.names(IP_ADDRESS).await, ["edge-192-0-2-10", "edge-192-0-2-11"]);
    t.annotate(HOST, "h0", SIM_HOLD, None).await;
    t.gone(METAL3_CLUSTER, "edge").await;
    t.nothing_is_left().await;
}

async fn a_mistyped_or_full_pool_is_reported_and_can_be_mended(t: &T) {
    let up_to = |end: &str| json!({"spec": {"pools": [{"start": "192.0.2.10", "end": end}]}});
    t.apply(pool("p").with(up_to("192.0.2.10"))).await;
    t.add_cluster("first", from_pool("p")).await;
    t.wait_eq(METAL3_CLUSTER, "first", PROVISIONED, true).await;

    t.add_cluster("c", from_pool("typo")).await;
    let fails_on = async |claim| {
        t.condition(METAL3_CLUSTER, "c", INFRASTRUCTURE, "ControlPlaneEndpointFailed", claim).await
    };
    fails_on("c-endpoint-typo").await;
    t.patch(METAL3_CLUSTER, "c", from_pool("p")).await;
    fails_on("c-endpoint-p").await;
    t.gone(IP_CLAIM, "c-endpoint-typo").await;
    t.patch(IP_POOL, "p", up_to("192.0.2.11")).await;
    let cluster = t.wait_eq(METAL3_CLUSTER, "c", PROVISIONED, true).await;
    assert_eq!(cluster.at(ENDPOINT)["host"], "192.0.2.11");
}

async fn a_fixed_endpoint_is_reserved_in_its_pool(t: &T) {
    t.apply(pool("p")).await;
    let fixed = json!({"host": "192.0.2.50", "port": 8443});
    t.add_cluster("c", from_pool("p").with(json!({"spec": {"controlPlaneEndpoint": fixed}}))).await;
    assert_eq!(*t.wait_eq(METAL3_CLUSTER, "c", PROVISIONED, true).await.at(ENDPOINT), fixed);
    assert_eq!(t.names(IP_ADDRESS).await, ["p-192-0-2-50"]);
}

async fn a_cluster_made_again_under_its_name_inherits_nothing(t: &T) {
    // The first cluster's API server is gone for good once that cluster is.
    let mut gate = t.gate("c").await;
    t.one_running().await;
    let mut before = Vec::new();
    for (kind, name) in
        [(DATA_CLAIM, "m"), (DATA, "t-0"), (IP_CLAIM, "t-0-p"), (SECRET, "m-networkdata")]
    {
        before.push((kind, t.get(kind, name).await));
    }
    t.delete(CLUSTER, "c").await;
    t.gone(CLUSTER, "c").await;
    gate.hang().await;
    t.delete(SECRET, "c-kubeconfig").await;

    t.add_cluster("c", json!({})).await;
    let bootstrap = json!({"spec": {"bootstrap": {"configRef": {"name": "again"}}}});
    t.add_machine_with("m", bootstrap, json!({})).await;
    t.running("m").await;
    assert_eq!(t.get(HOST, "h0").await.text("/spec/userData/name"), "again");
    for (kind, old) in before {
        assert_ne!(t.exists(kind, old.name()).await.uid(), old.uid(), "{}", kind.name);
    }
}
