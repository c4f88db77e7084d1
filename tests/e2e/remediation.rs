//! Remediation. A timeout is brought about by backdating `status.lastRemediated`.

use ferrule_harness::*;

tests! {
    a_node_is_fenced_only_while_its_host_is_seen_off,
    a_host_that_is_never_seen_off_is_never_fenced,
    exhausted_retries_hand_the_machine_to_its_owner,
    a_lowered_retry_limit_ends_the_retries,
    a_host_that_is_switched_off_fails_the_remediation,
    deletion_at_any_phase_undoes_everything,
    a_remediation_outlives_neither_its_host_nor_its_machine,
    power_is_cycled_without_a_node,
    power_is_cycled_without_the_workload_cluster_and_fencing_follows,
    a_node_that_cannot_be_restored_keeps_its_backups,
    a_host_that_cannot_power_off_is_rebooted_once_per_attempt,
    a_remediation_obeys_pause_and_takes_over_after_a_move,
    nothing_is_remediated_without_a_strategy,
}

const HOLD_OFF: &str = "reboot.metal3.io/metal3-remediation-";
const TAINT: &str = "node.kubernetes.io/out-of-service";

/// A running machine `m` on `h0`. Returns its Node's name.
async fn start(t: &T) -> String {
    t.add_cluster("c", json!({})).await;
    t.add_hosts(1).await;
    t.add_machine("m", no_template()).await;
    t.node_of("m").await.name().to_owned()
}

async fn remediate(t: &T, patch: Value) {
    t.apply(remediation(&t.get(MACHINE, "m").await).with(patch)).await;
}

/// Waits for this reason, and returns the remediation.
async fn reaches(t: &T, reason: &str, mentions: &str) -> Value {
    t.condition(REMEDIATION, "m", "Remediating", reason, mentions).await;
    t.get(REMEDIATION, "m").await
}

/// Ends the attempt, and waits until it is counted.
async fn time_out(t: &T) {
    const LONG_AGO: &str = "2001-01-01T00:00:00Z";
    t.patch_status(REMEDIATION, "m", json!({"lastRemediated": LONG_AGO})).await;
    t.wait(REMEDIATION, "m", |it| {
        it.at("/status/lastRemediated") != LONG_AGO || it.at("/status/phase") == "Deleting machine"
    })
    .await;
}

async fn hold_power(t: &T, held: bool) {
    t.annotate(HOST, "h0", SIM_HOLD_POWER, held.then_some("")).await;
}

/// Attaches a volume to the Node, which keeps a remediation fencing. It has the namespace's name.
async fn attach_volume(t: &T, node: &str) {
    let spec = json!({"attacher": "csi.example.com", "nodeName": node, "source": {"persistentVolumeName": "v"}});
    t.apply(object(VOLUME_ATTACHMENT, &t.ns).with(json!({"spec": spec}))).await;
}

fn taint(node: &Value) -> Option<&Value> {
    node.items("/spec/taints").iter().find(|taint| taint["key"] == TAINT)
}

fn holds_off(host: &Value) -> Vec<&str> {
    let keys = host.at("/metadata/annotations").as_object().into_iter().flatten();
    keys.filter_map(|(key, _)| key.strip_prefix(HOLD_OFF)).collect()
}

fn times_tainted(t: &T, node: &str) -> usize {
    t.writes_to(NODE, node).iter().filter(|write| taint(&write.body).is_some()).count()
}

fn power_cycles(t: &T) -> usize {
    let is_off = |it: &Write| {
        it.body.at("/metadata/annotations").as_object().is_some_and(|all| {
            all.iter().any(|(key, value)| key.starts_with("reboot.metal3.io") && value.is_string())
        })
    };
    t.writes_to(HOST, "h0").into_iter().filter(is_off).count()
}

/// Waits until neither the host nor the Node bears a trace of the remediation.
async fn is_undone(t: &T, node: &str) {
    t.wait(HOST, "h0", |host| holds_off(host).is_empty()).await;
    t.wait(NODE, node, |node| taint(node).is_none()).await;
}

/// The sandbox's Kubernetes is new enough for the taint. Nothing polls once the host is back.
async fn a_node_is_fenced_only_while_its_host_is_seen_off(t: &T) {
    let node = start(t).await;
    let own_taints = t.get(NODE, &node).await.at("/spec/taints").clone();
    attach_volume(t, &node).await;
    t.apply(object(SERVICE_ACCOUNT, "default")).await;
    let pod = json!({"nodeName": node, "terminationGracePeriodSeconds": 0, "containers": [{"name": "c", "image": "i"}]});
    let held = with_metadata("finalizers", &[json!("example.com/hold")]);
    t.apply(object(POD, "database").with(json!({"spec": pod})).with(held)).await;
    t.delete(POD, "database").await;
    hold_power(t, true).await;

    remediate(t, json!({})).await;
    let running = reaches(t, "WaitingForPowerOff", "h0").await;
    assert_eq!(running.text("/status/phase"), "Running");
    assert!(running.at("/status/retryCount").is_null());
    assert_eq!(running.finalizers(), ["metal3remediation.infrastructure.cluster.x-k8s.io"]);
    let key = format!("{HOLD_OFF}{}", running.uid());
    assert_eq!(t.get(HOST, "h0").await.annotation(&key), Some(r#"{"mode":"hard","force":false}"#));
    assert_eq!(times_tainted(t, &node), 0);

    hold_power(t, false).await;
    reaches(t, "Fencing", "Pod database").await;
    let fenced = t.get(NODE, &node).await;
    let fence = taint(&fenced).unwrap();
    assert_eq!([fence.text("/value"), fence.text("/effect")], ["nodeshutdown", "NoExecute"]);
    assert!(fence["timeAdded"].is_string());
    t.remove_by_force(POD, "database").await;
    reaches(t, "Fencing", "VolumeAttachment").await;
    assert_eq!(t.get(HOST, "h0").await.at("/status/poweredOn"), false);

    hold_power(t, true).await;
    t.delete(VOLUME_ATTACHMENT, &t.ns).await;
    assert_eq!(reaches(t, "WaitingForPowerOn", "").await.text("/status/phase"), "Waiting");
    assert!(taint(&t.get(NODE, &node).await).is_some());
    hold_power(t, false).await;
    assert!(reaches(t, "WaitingForRecovery", "").await.finalizers().is_empty());
    assert_eq!(*t.get(NODE, &node).await.at("/spec/taints"), own_taints);
    t.stays_quiet().await;
}

/// Each wait has a deadline, and a status that the BMC has not confirmed counts for nothing.
async fn a_host_that_is_never_seen_off_is_never_fenced(t: &T) {
    let node = start(t).await;
    t.patch(HOST, "h0", annotated(SIM_HOLD_POWER, "").with(annotated(SIM_HOLD, "registering")))
        .await;
    remediate(t, json!({})).await;
    reaches(t, "WaitingForPowerOff", "").await;
    time_out(t).await;
    t.patch_status(
        HOST,
        "h0",
        json!({"poweredOn": false, "provisioning": {"state": "registering"}}),
    )
    .await;
    t.settled().await;
    assert_eq!(reaches(t, "WaitingForPowerOff", "").await.at("/status/retryCount"), 1);
    time_out(t).await;

    assert!(reaches(t, "RetriesExhausted", "").await.finalizers().is_empty());
    assert!(holds_off(&t.get(HOST, "h0").await).is_empty());
    assert_eq!(times_tainted(t, &node), 0);
}

/// Waits until this many power cycles have ended with the Node restored.
async fn has_cycled(t: &T, count: usize) {
    eventually("the power cycle", async || {
        (power_cycles(t) == count).then_some(()).ok_or(power_cycles(t))
    })
    .await;
    t.wait(REMEDIATION, "m", |it| {
        it.at("/status/phase") == "Waiting" && it.finalizers().is_empty()
    })
    .await;
}

async fn exhausted_retries_hand_the_machine_to_its_owner(t: &T) {
    let node = start(t).await;
    let unhealthy = json!({
        "type": "HealthCheckSucceeded", "status": "False", "reason": "UnhealthyNode", "message": "",
        "lastTransitionTime": "2001-01-01T00:00:00Z",
    });
    t.patch_status(MACHINE, "m", json!({"conditions": [unhealthy]})).await;
    remediate(t, json!({"spec": {"strategy": {"retryLimit": 2}}})).await;
    for cycle in 1..=3 {
        has_cycled(t, cycle).await;
        assert_eq!(t.get(HOST, "h0").await.annotation(UNHEALTHY), None);
        time_out(t).await;
    }
    let over = reaches(t, "RetriesExhausted", "").await;
    assert_eq!(
        (over.text("/status/phase"), over.at("/status/retryCount")),
        ("Deleting machine", &json!(2))
    );
    assert_eq!((power_cycles(t), times_tainted(t, &node)), (3, 3));

    let machine = t.get(MACHINE, "m").await;
    assert_eq!(*machine.condition("HealthCheckSucceeded"), unhealthy);
    let old = machine.at("/status/deprecated/v1beta1/conditions/0");
    for condition in [machine.condition("OwnerRemediated"), old] {
        let said = ["/type", "/status", "/reason"].map(|field| condition.text(field));
        assert_eq!(said, ["OwnerRemediated", "False", "WaitingForRemediation"]);
    }
    assert_eq!(old["severity"], "Warning");

    // The replacement does not land on the same host.
    t.delete(MACHINE, "m").await;
    t.gone(REMEDIATION, "m").await;
    assert_eq!(t.get(HOST, "h0").await.annotation(UNHEALTHY), Some("capm3/UnhealthyNode"));
    t.add_machine("next", no_template()).await;
    t.blocked("next", NO_HOST, "marked unhealthy").await;
}

async fn a_lowered_retry_limit_ends_the_retries(t: &T) {
    start(t).await;
    remediate(t, json!({"spec": {"strategy": {"retryLimit": 5}}})).await;
    has_cycled(t, 1).await;
    t.patch_status(REMEDIATION, "m", json!({"retryCount": 3})).await;
    t.patch(REMEDIATION, "m", json!({"spec": {"strategy": {"retryLimit": 2}}})).await;
    time_out(t).await;
    reaches(t, "RetriesExhausted", "").await;
    assert_eq!(power_cycles(t), 1);
}

async fn a_host_that_is_switched_off_fails_the_remediation(t: &T) {
    let node = start(t).await;
    attach_volume(t, &node).await;
    remediate(t, json!({})).await;
    reaches(t, "Fencing", "VolumeAttachment").await;
    t.patch(HOST, "h0", json!({"spec": {"online": false}})).await;
    let failed = reaches(t, "HostOffline", "").await;
    assert!(failed.at("/status/phase") == "Failed" && failed.finalizers().is_empty(), "{failed}");
    is_undone(t, &node).await;

    // The phase is final.
    t.patch(HOST, "h0", json!({"spec": {"online": true}})).await;
    t.wait_eq(HOST, "h0", "/status/poweredOn", true).await;
    t.settled().await;
    assert_eq!(power_cycles(t), 1);
    t.delete(REMEDIATION, "m").await;
    t.gone(REMEDIATION, "m").await;
}

async fn deletion_at_any_phase_undoes_everything(t: &T) {
    let node = start(t).await;
    let delete = async || {
        t.delete(REMEDIATION, "m").await;
        t.gone(REMEDIATION, "m").await;
        assert!(holds_off(&t.get(HOST, "h0").await).is_empty());
        assert!(taint(&t.get(NODE, &node).await).is_none());
        hold_power(t, false).await;
        t.wait_eq(HOST, "h0", "/status/poweredOn", true).await;
    };
    hold_power(t, true).await;
    remediate(t, json!({})).await;
    reaches(t, "WaitingForPowerOff", "").await;
    delete().await;

    attach_volume(t, &node).await;
    remediate(t, json!({})).await;
    reaches(t, "Fencing", "VolumeAttachment").await;
    delete().await;

    remediate(t, json!({})).await;
    reaches(t, "Fencing", "VolumeAttachment").await;
    hold_power(t, true).await;
    t.delete(VOLUME_ATTACHMENT, &t.ns).await;
    reaches(t, "WaitingForPowerOn", "").await;
    delete().await;

    remediate(t, json!({})).await;
    reaches(t, "WaitingForRecovery", "").await;
    delete().await;

    // A drain that never ends uses up the attempts.
    attach_volume(t, &node).await;
    remediate(t, json!({})).await;
    reaches(t, "Fencing", "VolumeAttachment").await;
    time_out(t).await;
    time_out(t).await;
    delete().await;
    assert_eq!(power_cycles(t), 5);
}

async fn a_remediation_outlives_neither_its_host_nor_its_machine(t: &T) {
    let node = start(t).await;
    attach_volume(t, &node).await;
    remediate(t, json!({})).await;
    reaches(t, "Fencing", "VolumeAttachment").await;
    t.annotate(METAL3_MACHINE, "m", "cluster.x-k8s.io/paused", "").await;
    t.remove_by_force(METAL3_MACHINE, "m").await;
    assert!(reaches(t, "HostNotFound", "no Metal3Machine").await.finalizers().is_empty());
    is_undone(t, &node).await;

    t.apply(metal3_machine("m").with(no_template())).await;
    t.wait(NODE, &node, |node| taint(node).is_some()).await;
    t.delete(HOST, "h0").await;
    t.delete(MACHINE, "m").await;
    t.gone(REMEDIATION, "m").await;
}

async fn power_is_cycled_without_a_node(t: &T) {
    t.add_cluster("c", json!({})).await;
    t.add_host("h0", annotated(SIM_KUBELET, "off")).await;
    t.add_machine("m", no_template()).await;
    t.blocked("m", "WaitingForNode", "").await;
    remediate(t, json!({})).await;
    reaches(t, "WaitingForRecovery", "").await;
    assert_eq!(power_cycles(t), 1);
}

async fn power_is_cycled_without_the_workload_cluster_and_fencing_follows(t: &T) {
    let mut gate = t.gate("c").await;
    let node = start(t).await;
    gate.refuse().await;
    remediate(t, json!({})).await;
    has_cycled(t, 1).await;
    assert_eq!(times_tainted(t, &node), 0);

    gate.pass().await;
    attach_volume(t, &node).await;
    time_out(t).await;
    reaches(t, "Fencing", "VolumeAttachment").await;
    // The host comes back on without the cluster, but the Node is still owed its restoration.
    gate.refuse().await;
    assert!(!reaches(t, "Unfencing", "cannot reach").await.finalizers().is_empty());
    assert_eq!(t.get(HOST, "h0").await.at("/status/poweredOn"), true);
    gate.pass().await;
    is_undone(t, &node).await;
}

/// Both kinds of fencing are undone: the backups are as CAPM3 leaves them after deleting a Node.
async fn a_node_that_cannot_be_restored_keeps_its_backups(t: &T) {
    const BACKUP: &str = "remediation.metal3.io/node-labels-backup";
    let node = start(t).await;
    t.label(NODE, &node, "zone", "now").await;
    attach_volume(t, &node).await;
    remediate(t, annotated(BACKUP, r#"{"rack":"r1","zone":"then"}"#)).await;
    reaches(t, "Fencing", "VolumeAttachment").await;
    t.refuse_writes_to(NODE, &node).await;
    t.delete(VOLUME_ATTACHMENT, &t.ns).await;
    let stuck = reaches(t, "WriteFailed", "cannot restore the Node").await;
    assert!(stuck.annotation(BACKUP).is_some() && !stuck.finalizers().is_empty());

    t.allow_writes_to(NODE, &node).await;
    assert_eq!(reaches(t, "WaitingForRecovery", "").await.annotation(BACKUP), None);
    let node = t.get(NODE, &node).await;
    assert_eq!(
        (node.label("rack"), node.label("zone"), taint(&node)),
        (Some("r1"), Some("now"), None)
    );
}

async fn a_host_that_cannot_power_off_is_rebooted_once_per_attempt(t: &T) {
    let node = start(t).await;
    t.patch(HOST, "h0", json!({"spec": {"disablePowerOff": true}})).await;
    t.settled().await;
    remediate(t, json!({})).await;
    has_cycled(t, 1).await;
    time_out(t).await;
    has_cycled(t, 2).await;
    t.settled().await;
    assert_eq!((power_cycles(t), times_tainted(t, &node)), (2, 0));
    assert!(t.writes_to(HOST, "h0").iter().all(|write| holds_off(&write.body).is_empty()));
}

async fn a_remediation_obeys_pause_and_takes_over_after_a_move(t: &T) {
    let node = start(t).await;
    attach_volume(t, &node).await;
    remediate(t, json!({})).await;
    let old = reaches(t, "Fencing", "VolumeAttachment").await;
    t.pause(true).await;
    reaches(t, "Paused", "").await;
    t.annotate(REMEDIATION, "m", "clusterctl.cluster.x-k8s.io/delete-for-move", "").await;
    t.remove_by_force(REMEDIATION, "m").await;
    remediate(t, json!({})).await;
    let new = reaches(t, "Paused", "").await;
    t.settled().await;
    assert_eq!(holds_off(&t.get(HOST, "h0").await), [old.uid()]);

    // The fenced host stays off while the new remediation takes the old one's place.
    t.pause(false).await;
    t.wait(HOST, "h0", |host| holds_off(host) == [new.uid()]).await;
    let powered_on =
        |it: &Write| it.is(HOST) && it.succeeded() && it.body.at("/status/poweredOn") == true;
    assert_eq!(t.audit().into_iter().filter(powered_on).count(), 1);
    t.delete(VOLUME_ATTACHMENT, &t.ns).await;
    is_undone(t, &node).await;
}

async fn nothing_is_remediated_without_a_strategy(t: &T) {
    start(t).await;
    remediate(t, json!({"spec": {"strategy": null}})).await;
    assert!(reaches(t, "NoStrategy", "").await.at("/status/phase").is_null());
    assert_eq!(power_cycles(t), 0);
}
