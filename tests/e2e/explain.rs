//! Ways to be stuck, and what `ferrule explain` says of each.
//! docs/how-to/troubleshoot.md lists them.

pub mod all_clears;
pub mod commands;
pub mod viewer;

use std::time::Duration;

use self::viewer::Viewer;
use ferrule_harness::*;

tests! {
    before_it_asks_for_a_host,
    without_a_host,
    without_data_or_an_address,
    on_its_way_to_a_node,
    paused_remediated_or_deleted,
    with_a_service_or_the_reconciler_down => own().without(CAPI_IP_CLAIM),
}

/// A way to be stuck.
struct Way<'a> {
    step: &'a str,
    reason: &'a str,
    cause: &'a str,
}

fn way<'a>(step: &'a str, reason: &'a str, cause: &'a str) -> Way<'a> {
    Way { step, reason, cause }
}

impl Viewer<'_> {
    /// Waits until `explain` names this cause, in both forms, and returns the JSON.
    async fn names(&self, machine: &str, way: &Way<'_>) -> Value {
        let said = eventually(&format!("{machine} to be held up by {:?}", way.cause), async || {
            let said = self.json(&["explain", machine]).await;
            let is_it = said.text("/blocker/message").contains(way.cause)
                && said.text("/blocker/step") == way.step;
            if is_it { Ok(said) } else { Err(said) }
        })
        .await;
        assert_eq!(said.text("/blocker/reason"), way.reason, "{said}");
        let blocked = said.items("/steps").iter().filter(|step| step["state"] == "blocked");
        assert_eq!(blocked.map(|it| it.text("/step")).collect::<Vec<_>>(), [way.step], "{said}");
        let text = self.text(&["explain", machine]).await;
        assert!(text.contains(way.cause), "{text}");
        assert!(viewer::MANUAL.contains(&format!("`{}`", way.reason)), "{}", way.reason);
        said
    }

    /// For a cause that the reconciler reports: it is in the machine's condition too, and if it is
    /// a fault, in one Event.
    async fn reports(&self, machine: &str, is_fault: bool, way: Way<'_>) -> Value {
        self.t.blocked(machine, way.reason, way.cause).await;
        let said = self.names(machine, &way).await;
        let object = self.t.get(METAL3_MACHINE, machine).await;
        let cause = said.at("/blocker/message");
        assert_eq!(object.condition("Ready")["message"], *cause);
        assert_eq!(said["blocker"]["fault"], is_fault, "{said}");
        assert_eq!(said.text("/traces/provisioning"), object.uid().replace('-', ""));
        let tells =
            |it: &&Value| it["involvedObject"]["uid"] == object.uid() && it["message"] == *cause;
        let count = |events: &[Value]| events.iter().filter(tells).count();
        self.t.wait_all(EVENT, |events| count(events) == usize::from(is_fault)).await;
        said
    }

    async fn wait(&self, machine: &str, way: Way<'_>) -> Value {
        self.reports(machine, false, way).await
    }

    async fn fault(&self, machine: &str, way: Way<'_>) -> Value {
        self.reports(machine, true, way).await
    }
}

/// Requires that the second wait is dated later than the first. Times have whole seconds.
async fn is_dated_anew(first: &Value, second: impl Future<Output = Value>) -> Value {
    tokio::time::sleep(Duration::from_millis(1100)).await;
    let second = second.await;
    let [before, after] = [first, &second].map(|it| it.text("/blocker/since"));
    assert!(!before.is_empty() && before < after, "{before}, then {after}");
    second
}

async fn before_it_asks_for_a_host(t: &T) {
    let v = Viewer::in_namespace(t).await;
    t.apply(machine("lone")).await;
    let missing = "Metal3Machine lone does not exist";
    v.names("lone", &way("machine", "NoMetal3Machine", missing)).await;

    t.apply(metal3_machine("m")).await;
    let unowned = "WaitingForMetal3MachineOwnerRef";
    v.wait("m", way("machine", unowned, "waiting for a Machine")).await;

    t.add_cluster("c", json!({"spec": {"controlPlaneEndpoint": null}})).await;
    t.apply(machine("m").with(annotated(SIM_HOLD, "bootstrap"))).await;
    let unready = "WaitingForClusterInfrastructureReady";
    let cluster = way("cluster", unready, "infrastructure of Cluster c");
    let said = v.wait("m", cluster).await;
    assert_eq!(said.text("/origin/kind"), "Metal3Cluster");

    is_dated_anew(&said, async {
        t.apply(metal3_cluster("c")).await;
        let cause = "bootstrap data of Machine m";
        v.wait("m", way("bootstrap", "WaitingForBootstrapData", cause)).await
    })
    .await;
}

async fn without_a_host(t: &T) {
    let v = Viewer::in_namespace(t).await;
    t.one_running().await;
    for (name, tier) in [("h1", "tin"), ("h2", "tin"), ("h3", "gold")] {
        t.add_host(name, labelled("tier", tier)).await;
        t.host_is(name, "available").await;
    }
    t.patch_status(HOST, "h3", json!({"errorMessage": "the BMC is silent"})).await;
    t.settled().await;
    let picky = json!({"spec": {"hostSelector": {"matchLabels": {"tier": "gold"}}}});
    t.add_machine("picky", picky).await;
    let counts = "4 hosts: 3 lack label tier=gold, 1 in error";
    v.fault("picky", way("host", NO_HOST, counts)).await;

    t.tolerate(Rule::BrokenPair);
    t.add_machine("lost", t.on("h9")).await;
    v.fault("lost", way("host", "HostNotFound", "host h9 does not exist")).await;
    t.add_machine("late", t.on("h0")).await;
    let taken = way("host", "HostConflict", "held by Metal3Machine m");
    v.fault("late", taken).await;
}

async fn without_data_or_an_address(t: &T) {
    const DATA: &str = "WaitingForMetal3Data";
    let v = Viewer::in_namespace(t).await;
    t.add_cluster("c", json!({})).await;
    t.add_hosts(1).await;
    t.add_machine("m", json!({})).await;
    v.fault("m", way("data", DATA, "Metal3DataTemplate t does not exist")).await;

    let mut mistaken = template("wrong");
    mistaken["spec"]["networkData"]["links"]["ethernets"][0]["macAddress"] =
        json!({"fromHostInterface": "eth7"});
    t.apply(mistaken).await;
    t.apply(template("t")).await;
    v.fault("m", way("address", DATA, "IPPool p does not exist")).await;

    t.apply(pool("p").with(json!({"spec": {"provider": {"name": "absent"}}}))).await;
    v.fault("m", way("address", DATA, "no IPAM provider named absent")).await;

    let reserved = json!({"spec": {"preAllocations": {"other": "192.0.2.10"}}});
    t.apply(pool("p").with(ending_at(10)).with(reserved)).await;
    let said = v.fault("m", way("address", DATA, "xhausted")).await;
    assert_eq!(said.text("/origin/reason"), "PoolExhausted");
    let claim = t.get(IP_CLAIM, said.text("/origin/name")).await;
    assert_eq!(said.at("/blocker/since"), claim.at("/metadata/creationTimestamp"));

    t.add_hosts(2).await;
    t.add_machine("n", json!({"spec": {"dataTemplate": {"name": "wrong"}}})).await;
    v.fault("n", way("host", DATA, "eth7")).await;
}

async fn on_its_way_to_a_node(t: &T) {
    let v = Viewer::in_namespace(t).await;
    t.apply(cluster("c").with(annotated(SIM_HOLD, "kubeconfig"))).await;
    t.apply(metal3_cluster("c")).await;
    t.add_host("h0", annotated(SIM_HOLD, "provisioning").with(annotated(SIM_KUBELET, "off"))).await;
    t.host_is("h0", "available").await;
    t.add_machine("m", no_template()).await;
    let slow = way("image", "WaitingForHostProvisioning", "it is provisioning");
    let slow = v.wait("m", slow).await;

    t.annotate(HOST, "h0", SIM_FAIL, "the image gave 404").await;
    t.annotate(HOST, "h0", SIM_HOLD, None).await;
    let failed = v.fault("m", way("image", "HostError", "the image gave 404")).await;
    assert_eq!(failed.at("/blocker/since"), slow.at("/blocker/since"));

    is_dated_anew(&failed, async {
        t.annotate(HOST, "h0", SIM_FAIL, None).await;
        let cause = "Secret c-kubeconfig: it does not exist";
        v.fault("m", way("node", "WorkloadClusterUnavailable", cause)).await
    })
    .await;

    t.annotate(CLUSTER, "c", SIM_HOLD, None).await;
    v.wait("m", way("node", "WaitingForNode", "the label metal3.io/uuid=")).await;

    // Only the faults are Events.
    t.annotate(HOST, "h0", SIM_KUBELET, None).await;
    t.running("m").await;
    assert_eq!(t.list(EVENT).await.len(), 2);
}

async fn paused_remediated_or_deleted(t: &T) {
    let v = Viewer::in_namespace(t).await;
    t.one_running().await;
    t.add_machine("idle", annotated(PAUSED, "")).await;
    v.names("idle", &way("machine", "Paused", "Metal3Machine idle is paused")).await;

    t.annotate(HOST, "h0", SIM_HOLD_POWER, "").await;
    t.apply(remediation(&t.get(MACHINE, "m").await)).await;
    let said = v.names("m", &way("remediation", "WaitingForPowerOff", "h0")).await;
    let uid = t.get(REMEDIATION, "m").await.uid().replace('-', "");
    assert_eq!((said.text("/stage"), said.text("/traces/remediation")), ("ready", &*uid));
    t.remove(REMEDIATION, "m").await;
    t.annotate(HOST, "h0", SIM_HOLD_POWER, None).await;

    t.annotate(HOST, "h0", "ferrule.io/protected", "").await;
    t.annotate(HOST, "h0", SIM_HOLD, "deprovisioning").await;
    let ours = "metal3machine.infrastructure.cluster.x-k8s.io";
    t.patch(METAL3_MACHINE, "m", finalized_by(&[ours, "example.com/backup"])).await;
    t.delete(METAL3_MACHINE, "m").await;
    let protected = way("host", "HostProtected", "ferrule.io/protected");
    let said = v.fault("m", protected).await;
    assert_eq!(said.text("/traces/deletion").len(), 32);

    is_dated_anew(&said, async {
        t.annotate(HOST, "h0", "ferrule.io/protected", None).await;
        v.wait("m", way("host", "Deleting", "it is deprovisioning")).await
    })
    .await;
    t.annotate(HOST, "h0", SIM_HOLD, None).await;
    v.names("m", &way("machine", "HeldByFinalizer", "example.com/backup")).await;
}

async fn with_a_service_or_the_reconciler_down(t: &T) {
    let v = Viewer::everywhere(t).await;
    t.skip_admission().await;
    t.add_cluster("c", json!({})).await;
    t.server("ferrule-host-selector")
        .down_during(async {
            t.add_machine("m", json!({})).await;
            let cause = "the host-selector service is unavailable: connection refused";
            v.fault("m", way("host", NO_HOST, cause)).await;
        })
        .await;
    // Another cause under the same reason is another Event.
    let said = v.fault("m", way("host", NO_HOST, "no hosts")).await;
    assert_eq!(said["warnings"], json!([]));

    t.server("ferrule-reconciler")
        .down_during(async {
            t.add_machine("new", json!({})).await;
            v.names("new", &way("machine", "NotReconciled", "has not reported")).await;

            // As if it had been down for long.
            let api_version = "coordination.k8s.io/v1";
            let lease = Kind { name: "Lease", api_version, plural: "leases", namespaced: true };
            let lapsed = json!({"spec": {"renewTime": "2001-01-01T00:00:00.000000Z"}});
            t.in_namespace("ferrule-system").await.patch(lease, "ferrule", lapsed).await;
            t.patch(METAL3_MACHINE, "m", json!({"spec": {"automatedCleaningMode": "disabled"}}))
                .await;
            let said = v.names("m", &way("host", NO_HOST, "no hosts")).await;
            assert_eq!(said["remedies"][0]["action"], "StartReconciler");
            let warnings: Vec<_> = said.items("/warnings").iter().map(|it| &it["reason"]).collect();
            assert_eq!(warnings, ["ReconcilerStopped", "StaleStatus"]);
            let status = v.text(&["status"]).await;
            assert!(status.contains("! the reconciler is not running"), "{status}");
            assert!(status.contains("(stale) no host is available"), "{status}");
            commands::without_crds(t, &v).await;
        })
        .await;
}
