//! A machine's Node: its providerID, its addresses and its labels.

pub mod workload;

use ferrule_harness::*;

tests! {
    a_node_that_never_comes_is_described_and_dated,
    without_a_bootstrap_provider_the_node_is_found_by_hostname,
    a_cloud_provider_sets_the_id_and_nodes_are_never_written,
    a_legacy_id_is_kept_whichever_side_has_it,
    only_nodes_that_could_be_this_machines_can_block_it,
    addresses_start_with_the_allocated_and_follow_the_node,
    addresses_are_deduplicated_and_capped,
    chosen_host_labels_reach_the_machine_and_the_node,
    label_sync_removes_only_what_it_set,
    label_sync_carries_on_from_an_earlier_controller,
    label_sync_stops_for_a_pause_or_a_bad_prefix,
}

const UUID: &str = "metal3.io/uuid";

/// Machine `m` on host `h0`, whose kubelet does not register. Returns the host.
async fn without_node(t: &T, host: Value, patch: Value) -> Value {
    t.site(0).await;
    t.add_host("h0", annotated(SIM_KUBELET, "off").with(host)).await;
    t.add_machine("m", patch).await;
    t.blocked("m", "WaitingForNode", "").await;
    t.get(HOST, "h0").await
}

/// Registers a Node, and returns its name.
async fn add_node(t: &T, name: &str, patch: Value) -> String {
    let name = format!("{name}.{}", t.ns);
    t.apply(object(NODE, &name).with(labelled("ferrule.io/sim-namespace", &t.ns)).with(patch))
        .await;
    name
}

fn with_id(id: &str) -> Value {
    json!({"spec": {"providerID": id}})
}

/// Label sync, too, is silent while there is no Node.
async fn a_node_that_never_comes_is_described_and_dated(t: &T) {
    let host = without_node(t, labelled("site.example/rack", "r1"), json!({})).await;
    t.annotate(METAL3_CLUSTER, "c", SYNC_PREFIXES, "site.example").await;
    t.wait(MACHINE, "m", |machine| machine.label("site.example/rack").is_some()).await;
    let message =
        async || t.blocked("m", "WaitingForNode", "").await.condition("Ready")["message"].clone();
    let first = message().await;
    for part in
        [format!("{UUID}={}", host.uid()), format!("hostname h0.{}", t.ns), ", since 2".into()]
    {
        assert!(first.text("").contains(&part), "{part}: {first}");
    }
    t.stays_quiet().await;
    t.annotate(HOST, "h0", "example.com/wake", "up").await;
    t.settled().await;
    assert_eq!(message().await, first);

    t.annotate(HOST, "h0", SIM_KUBELET, None).await;
    t.running("m").await;
}

async fn without_a_bootstrap_provider_the_node_is_found_by_hostname(t: &T) {
    t.site(0).await;
    t.apply(secret("ready-made", "value", "#cloud-config")).await;
    t.add_host("h0", annotated(SIM_KUBELET, "off")).await;
    t.add_host("h1", annotated(SIM_KUBELET, "no-uuid-label")).await;
    let bootstrap =
        json!({"spec": {"bootstrap": {"configRef": null, "dataSecretName": "ready-made"}}});
    t.add_machine_with("m", bootstrap, no_template().with(t.on("h0"))).await;
    t.add_machine("labelled-only", no_template().with(t.on("h1"))).await;

    // The machine is marked before its Node is there.
    let id = format!("metal3://{}/h0/m", t.ns);
    let machine = t.wait_eq(METAL3_MACHINE, "m", "/status/initialization/provisioned", true).await;
    assert_eq!(machine.text("/spec/providerID"), id);
    t.blocked("m", "WaitingForNode", " or the hostname").await;
    t.annotate(HOST, "h0", SIM_KUBELET, "no-uuid-label").await;
    assert_eq!(t.running("m").await.condition("Metal3DataReady")["reason"], "SecretsSetExternally");
    assert_eq!(t.node_of("m").await.text("/spec/providerID"), id);

    // With a bootstrap provider, a hostname is not enough.
    let node = t.exists(NODE, &format!("h1.{}", t.ns)).await;
    t.settled().await;
    t.blocked("labelled-only", "WaitingForNode", UUID).await;
    assert!(t.writes_to(NODE, node.name()).is_empty());
}

async fn a_cloud_provider_sets_the_id_and_nodes_are_never_written(t: &T) {
    t.add_cluster("c", json!({"spec": {"cloudProviderEnabled": true}})).await;
    t.add_hosts(1).await;
    t.add_machine("m", no_template()).await;
    let (id, node) = (format!("metal3://{}/h0/m", t.ns), format!("h0.{}", t.ns));
    t.exists(NODE, &node).await;
    t.blocked("m", "WaitingForNode", &format!("{id} from the cloud provider")).await;
    t.settled().await;

    t.patch(NODE, &node, with_id(&id)).await;
    assert_eq!(t.running("m").await.text("/spec/providerID"), id);
    assert!(t.writes_to(NODE, &node).is_empty());
}

async fn a_legacy_id_is_kept_whichever_side_has_it(t: &T) {
    let host = without_node(t, json!({}), no_template()).await;
    let legacy = format!("metal3://{}", host.uid());
    let node = add_node(t, "own", labelled(UUID, host.uid()).with(with_id(&legacy))).await;
    assert_eq!(t.running("m").await.text("/spec/providerID"), legacy);

    // A Node that registers anew gets the stored ID again.
    t.delete(NODE, &node).await;
    add_node(t, "own", labelled(UUID, host.uid())).await;
    t.wait_eq(NODE, &node, "/spec/providerID", legacy).await;
}

async fn only_nodes_that_could_be_this_machines_can_block_it(t: &T) {
    let host = without_node(t, json!({}), no_template()).await;
    for name in ["twin-a", "twin-b"] {
        add_node(t, name, with_id(&format!("metal3://{}/h9/other", t.ns))).await;
    }
    let earlier = with_id(&format!("metal3://{}/h0/earlier", t.ns));
    let stale = add_node(t, "stale", labelled(UUID, host.uid()).with(earlier)).await;
    t.blocked("m", "NodeConflict", "h0/earlier").await;
    let own = add_node(t, "own", labelled(UUID, host.uid())).await;
    t.blocked("m", "NodeConflict", "several Nodes").await;

    t.delete(NODE, &stale).await;
    t.running("m").await;
    assert_eq!(t.node_of("m").await.name(), own);
}

fn inspected(t: &T, ips: impl Iterator<Item = String>) -> Value {
    let nic = |(number, ip)| json!({"name": format!("eno{}", number + 1), "mac": "00:00:5e:00:53:00", "ip": ip});
    let nics: Vec<_> = ips.enumerate().map(nic).collect();
    let hardware = json!({"hostname": t.ns, "nics": nics});
    annotated("inspect.metal3.io/hardwaredetails", &hardware.to_string())
}

fn addresses(machine: &Value) -> Vec<String> {
    let all = machine.items("/status/addresses").iter();
    all.map(|it| format!("{} {}", it.text("/type"), it.text("/address"))).collect()
}

async fn addresses_start_with_the_allocated_and_follow_the_node(t: &T) {
    without_node(t, inspected(t, ["203.0.113.7".into()].into_iter()), json!({})).await;
    let (allocated, dns) = ("InternalIP 192.0.2.10", format!("InternalDNS {}", t.ns));
    let at_inspection = [allocated, "InternalIP 203.0.113.7", &format!("Hostname {}", t.ns), &dns];
    assert_eq!(addresses(&t.get(METAL3_MACHINE, "m").await), at_inspection);

    t.annotate(HOST, "h0", SIM_KUBELET, None).await;
    let reported = json!([{"type": "InternalIP", "address": "198.51.100.9"}, {"type": "Hostname", "address": "renamed"}]);
    t.patch_status(NODE, t.node_of("m").await.name(), json!({"addresses": reported})).await;
    let expected = [allocated, "InternalIP 198.51.100.9", "Hostname renamed", &dns];
    t.wait(METAL3_MACHINE, "m", |machine| addresses(machine) == expected).await;
}

async fn addresses_are_deduplicated_and_capped(t: &T) {
    let ips = (0..80).map(|number| format!("203.0.113.{}", number / 2));
    without_node(t, inspected(t, ips), no_template()).await;
    let expected: Vec<_> = (0..32).map(|last| format!("InternalIP 203.0.113.{last}")).collect();
    assert_eq!(addresses(&t.get(METAL3_MACHINE, "m").await), expected);
}

/// Each change is one patch, and nothing is written without one.
async fn chosen_host_labels_reach_the_machine_and_the_node(t: &T) {
    const RACK: &str = "site.example/rack";
    t.one_running().await;
    let node = t.node_of("m").await;
    t.patch(
        NODE,
        node.name(),
        labelled("site.example/own", "x").with(labelled("own.example/a", "x")),
    )
    .await;
    t.patch(HOST, "h0", labelled(RACK, "r1").with(labelled("private.example/b", "x"))).await;
    t.settled().await;
    let before = t.writes_to(NODE, node.name()).len();
    t.annotate(METAL3_CLUSTER, "c", SYNC_PREFIXES, " site.example, ,other.example").await;

    for rack in [Some("r1"), Some("r2"), None] {
        t.label(HOST, "h0", RACK, rack).await;
        for (kind, name) in [(MACHINE, "m"), (NODE, node.name())] {
            let synced = t.wait(kind, name, |it| it.label(RACK) == rack).await;
            assert_eq!(synced.label("private.example/b"), None);
            assert_eq!(synced.label("site.example/own").is_some(), kind == NODE);
        }
    }
    assert_eq!(t.get(NODE, node.name()).await.label("own.example/a"), Some("x"));
    t.stays_quiet().await;
    assert_eq!(t.writes_to(NODE, node.name()).len(), before + 3);
}

const CONTROL_PLANE_ROLE: &str = "node-role.kubernetes.io/control-plane";

fn with_labels(labels: &Value) -> Value {
    json!({"metadata": {"labels": labels}})
}

async fn label_sync_removes_only_what_it_set(t: &T) {
    const ROLE: &str = "node-role.kubernetes.io/storage";
    const RACK: &str = "site.example/rack";
    const ROW: &str = "site.example/row";
    t.one_running().await;
    let node = t.node_of("m").await;
    let own = json!({CONTROL_PLANE_ROLE: "", RACK: "own", ROW: "1"});
    t.patch(NODE, node.name(), with_labels(&own)).await;
    t.patch(HOST, "h0", with_labels(&json!({ROLE: "", RACK: "r1", ROW: "1"}))).await;
    t.annotate(METAL3_CLUSTER, "c", SYNC_PREFIXES, "node-role.kubernetes.io,site.example").await;
    let synced = t.wait(NODE, node.name(), |it| it.label(ROLE).is_some()).await;
    assert_eq!([CONTROL_PLANE_ROLE, RACK].map(|key| synced.label(key)), [Some(""), Some("r1")]);

    // Someone takes over one of the Machine's.
    t.wait(MACHINE, "m", |it| it.label(RACK).is_some()).await;
    t.label(MACHINE, "m", RACK, "theirs").await;
    t.patch(HOST, "h0", with_labels(&json!({ROLE: null, RACK: null, ROW: null}))).await;
    let left = t.wait(NODE, node.name(), |it| it.label(ROLE).is_none()).await;
    let expected = [Some(""), Some("own"), Some("1")];
    assert_eq!([CONTROL_PLANE_ROLE, RACK, ROW].map(|key| left.label(key)), expected);
    let machine = t.wait(MACHINE, "m", |it| it.label(ROLE).is_none()).await;
    assert_eq!([RACK, ROW].map(|key| machine.label(key)), [Some("theirs"), None]);
    t.stays_quiet().await;
}

async fn label_sync_carries_on_from_an_earlier_controller(t: &T) {
    const RACK: &str = "site.example/rack";
    const ROW: &str = "site.example/row";
    t.one_running().await;
    let node = t.node_of("m").await;
    t.pause(true).await;
    t.condition(METAL3_MACHINE, "m", "Paused", "Paused", "").await;
    // CAPM3 copied the row, and noted nothing. Ferrule copied the others, and noted their keys on
    // the Machine.
    let noted = with_labels(&json!({CONTROL_PLANE_ROLE: "", RACK: "r1"}));
    let keys = annotated("ferrule.io/synced-labels", &format!("{CONTROL_PLANE_ROLE},{RACK}"));
    t.patch(MACHINE, "m", noted.clone().with(keys)).await;
    for (kind, name) in [(HOST, "h0"), (NODE, node.name())] {
        t.patch(kind, name, noted.clone().with(labelled(ROW, "1"))).await;
    }
    t.annotate(METAL3_CLUSTER, "c", SYNC_PREFIXES, "node-role.kubernetes.io,site.example").await;
    t.settled().await;
    t.pause(false).await;
    t.wait(MACHINE, "m", |it| it.label(ROW).is_some()).await;
    t.settled().await;

    t.label(HOST, "h0", ROW, "2").await;
    t.wait(NODE, node.name(), |it| it.label(ROW) == Some("2")).await;
    t.patch(HOST, "h0", with_labels(&json!({CONTROL_PLANE_ROLE: null, RACK: null, ROW: null})))
        .await;
    for (kind, name, role) in [(NODE, node.name(), Some("")), (MACHINE, "m", None)] {
        let left = t.wait(kind, name, |it| it.label(RACK).is_none()).await;
        assert_eq!([CONTROL_PLANE_ROLE, ROW].map(|key| left.label(key)), [role, None]);
    }
}

async fn label_sync_stops_for_a_pause_or_a_bad_prefix(t: &T) {
    const RACK: &str = "site.example/rack";
    t.one_running().await;
    let node = t.node_of("m").await;
    t.annotate(METAL3_CLUSTER, "c", SYNC_PREFIXES, "site.example,Not_DNS").await;
    t.condition(METAL3_CLUSTER, "c", "LabelSyncReady", "InvalidConfiguration", "Not_DNS").await;
    t.label(HOST, "h0", RACK, "r1").await;
    let stays_unsynced = async || {
        t.settled().await;
        assert_eq!(t.get(NODE, node.name()).await.label(RACK), None);
    };
    stays_unsynced().await;

    t.annotate(HOST, "h0", HOST_PAUSED, "mine").await;
    stays_unsynced().await;
    t.annotate(METAL3_CLUSTER, "c", SYNC_PREFIXES, "site.example").await;
    t.condition(METAL3_CLUSTER, "c", "LabelSyncReady", "Ready", "").await;
    stays_unsynced().await;
    t.annotate(HOST, "h0", HOST_PAUSED, None).await;
    t.wait(NODE, node.name(), |node| node.label(RACK) == Some("r1")).await;
}
