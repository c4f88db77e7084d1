//! The OpenShift front end, with only the rights of `deploy/openshift`. OpenShift's own controllers are
//! simulated, and each test plays the health check.

pub mod commands;
pub mod deletion;
pub mod remediation;

use ferrule_harness::{
    openshift::{add_host, machine, machine_set, pod, provider, run_on, running},
    *,
};
use rustix::process::Signal;

const MACHINE: Kind = OPENSHIFT_MACHINE;
const SET: Kind = OPENSHIFT_MACHINE_SET;
const FINALIZER: &str = "machine.machine.openshift.io";
const PLACEMENT: &str = "ferrule.io/placement";

tests! {
    a_machine_set_scales_to_its_hosts_and_each_wait_has_a_reason => own().openshift(),
    a_fleet_is_taken_over_with_no_host_changed_and_only_under_the_lease => own().openshift(),
    a_machine_of_another_api_is_left_alone_even_if_deleted => own().openshift().tech_preview(),
    machines_and_hosts_are_the_only_kinds_that_it_needs =>
        own().openshift().without(SET).without(OPENSHIFT_HEALTH_CHECK).without(REMEDIATION);
    standalone: the_demo_spreads_a_machine_set_over_three_racks,
}

fn spec(spec: Value) -> Value {
    Value::from_iter([("spec", spec)])
}

async fn waits(t: &T, machine: &str, reason: &str, mentions: &str) -> Value {
    t.condition(MACHINE, machine, "Ready", reason, mentions).await;
    t.get(MACHINE, machine).await
}

async fn a_machine_set_scales_to_its_hosts_and_each_wait_has_a_reason(t: &T) {
    let worker = provider(json!({"hostSelector": {"matchLabels": {"role": "worker"}}}));
    let set = machine_set("w", 1, worker);
    t.apply(set).await;
    let waiting = waits(t, "w-0", "InsufficientResources", "no hosts").await;
    assert_eq!(waiting.text("/status/errorReason"), "InsufficientResources");
    assert_eq!(waiting.text("/status/phase"), "Provisioning");

    let bad_term = json!({"matchExpressions": [{"key": "a", "operator": "In!", "values": ["b"]}]});
    for (name, patch, reason, mentions) in [
        (
            "typo",
            provider(json!({"image": {"ulr": "u"}})),
            "InvalidConfiguration",
            "value.image.ulr",
        ),
        (
            "term",
            provider(json!({"hostSelector": bad_term})),
            "InvalidConfiguration",
            "matchExpressions[0]",
        ),
        (
            "big",
            annotated(PLACEMENT, "hardware: {minCPUs: 64}"),
            "InsufficientResources",
            "64 CPUs",
        ),
        ("named", annotated(HOST_ANNOTATION, "elsewhere/h0"), "HostConflict", "another namespace"),
    ] {
        add_host(t, 0, json!({})).await;
        t.apply(machine(name).with(patch)).await;
        waits(t, name, reason, mentions).await;
        t.remove(MACHINE, name).await;
    }
    assert!(!t.writes().iter().any(|it| it.is(HOST)));

    t.annotate(SET, "w", "metal3.io/autoscale-to-hosts", "").await;
    t.wait_eq(SET, "w", "/spec/replicas", 0).await;
    let worker = || labelled("role", "worker");
    add_host(t, 1, worker()).await;
    add_host(t, 2, worker()).await;
    add_host(t, 3, worker().with(spec(json!({"externallyProvisioned": true})))).await;
    let is_running = |it: &Value| it.text("/status/phase") == "Running";
    let machines = t.wait_all(MACHINE, |all| all.len() == 2 && all.iter().all(is_running)).await;
    let first = running(t, machines[0].name()).await;
    let host = t.get(HOST, &first.annotation(HOST_ANNOTATION).unwrap()[t.ns.len() + 1..]).await;
    let id = format!("baremetalhost:///{}/{}/{}", t.ns, host.name(), host.uid());
    assert_eq!(first.text("/spec/providerID"), id);
    assert_eq!(first.annotation("machine.openshift.io/instance-state"), Some("provisioned"));
    assert_eq!(first.at("/status/errorReason"), &Value::Null);
    let (ip, name) = (host.at("/status/hardware/nics/0/ip"), host.at("/status/hardware/hostname"));
    let addresses = [("InternalIP", ip), ("Hostname", name), ("InternalDNS", name)];
    let addresses = addresses.map(|(kind, address)| json!({"type": kind, "address": address}));
    assert_eq!(first["status"]["addresses"], json!(addresses));
    assert_eq!(
        host["spec"]["userData"],
        json!({"name": "worker-user-data-managed", "namespace": t.ns})
    );
    assert!(
        host.at("/spec/image").is_null()
            && host.text("/spec/customDeploy/method") == "install_coreos"
    );
    t.stays_quiet().await;

    // The Machine of a deleted host fails, and so is the one to go.
    t.delete(HOST, host.name()).await;
    t.gone(MACHINE, first.name()).await;
    assert_eq!(t.names(MACHINE).await, [machines[1].name()]);
    assert_eq!(t.get(SET, "w").await["spec"]["replicas"], 1);
}

async fn a_fleet_is_taken_over_with_no_host_changed_and_only_under_the_lease(t: &T) {
    const NAME: &str = "controller-leader-election-capbm";
    let lease = t.exists(LEADER_LEASE, NAME).await;
    assert_eq!(lease["spec"]["leaseDurationSeconds"], 120);
    let reconciler = t.server("ferrule-reconciler");
    reconciler.stop();
    let theirs = json!({"holderIdentity": "capbm", "leaseDurationSeconds": 3600});
    t.patch(LEADER_LEASE, NAME, spec(theirs)).await;
    let mut ours = Replica::start(t, "ours", &["--leader-elect-retry-period=200ms"]);
    ours.logs("capbm holds it").await;

    let consumer = |name: &str| {
        let (version, kind) = (MACHINE.api_version, MACHINE.name);
        let reference =
            json!({"apiVersion": version, "kind": kind, "name": name, "namespace": t.ns});
        json!({"online": true, "consumerRef": reference})
    };
    let deploy = json!({"customDeploy": {"method": "install_coreos"}, "userData": {"name": "worker-user-data-managed"}});
    add_host(t, 0, spec(consumer("master").with(deploy.clone()))).await;
    add_host(t, 1, spec(consumer("by-hand").with(json!({"externallyProvisioned": true})))).await;
    add_host(t, 2, spec(consumer("old").with(deploy))).await;
    let before = [
        t.host_is("h0", "provisioned").await,
        t.host_is("h1", "externally provisioned").await,
        t.host_is("h2", "provisioned").await,
    ];
    let old_id = format!("baremetalhost:///{}/h2", t.ns);
    t.apply(machine("master")).await;
    t.apply(machine("by-hand").with(annotated(HOST_ANNOTATION, &format!("{}/h1", t.ns)))).await;
    t.apply(
        machine("old").with(finalized_by(&[FINALIZER])).with(spec(json!({"providerID": old_id}))),
    )
    .await;
    t.exists(NODE, "n2").await;
    t.patch(NODE, "n2", finalized_by(&["metal3.io/capbm"])).await;
    t.settled().await;
    assert!(t.writes().iter().all(|it| it.is(LEADER_LEASE)));

    t.patch(LEADER_LEASE, NAME, spec(json!({"leaseDurationSeconds": 1}))).await;
    running(t, "master").await;
    t.wait_eq(MACHINE, "by-hand", "/status/phase", "Provisioned").await;
    assert_eq!(running(t, "old").await.text("/spec/providerID"), old_id);
    t.wait(NODE, "n2", |it| it.items("/metadata/finalizers").is_empty()).await;
    t.settled().await;
    assert!(!t.writes().iter().any(|it| it.is(HOST)));
    for host in before {
        assert_eq!(t.get(HOST, host.name()).await["spec"], host["spec"]);
    }

    let holder = t.get(LEADER_LEASE, NAME).await["spec"]["holderIdentity"].clone();
    ours.signal(Signal::TERM);
    assert!(ours.wait().success());
    assert!(
        holder != "capbm" && t.get(LEADER_LEASE, NAME).await["spec"]["holderIdentity"] == holder
    );
    reconciler.resume();
}

async fn a_machine_of_another_api_is_left_alone_even_if_deleted(t: &T) {
    let meant_for = |api: &str| spec(json!({"authoritativeAPI": api}));
    let hand_to =
        async |api: &str| t.patch_status(MACHINE, "h0", json!({"authoritativeAPI": api})).await;
    let ours = run_on(t, 0, meant_for("MachineAPI")).await;
    assert_eq!(ours.text("/status/authoritativeAPI"), "MachineAPI");
    let paused = ours.condition("Paused");
    assert_eq!([&paused["status"], &paused["severity"]], ["False", "Info"]);

    add_host(t, 1, json!({})).await;
    t.apply(machine("theirs").with(meant_for("ClusterAPI"))).await;
    t.condition(MACHINE, "theirs", "Paused", "AuthoritativeAPINotMachineAPI", "ClusterAPI").await;
    let set = machine_set("w", 0, json!({})).with(annotated("metal3.io/autoscale-to-hosts", ""));
    t.apply(set.with(meant_for("ClusterAPI"))).await;
    hand_to("Migrating").await;
    t.condition(MACHINE, "h0", "Paused", "AuthoritativeAPINotMachineAPI", "Migrating").await;
    let before = t.writes().len();
    t.annotate(MACHINE, "h0", "host.metal3.io/external-remediation", "").await;
    t.delete(MACHINE, "h0").await;
    t.host_is("h1", "available").await;
    t.settled().await;
    assert!(t.writes()[before..].iter().all(|it| it.is(LEADER_LEASE)));
    assert_eq!(t.get(SET, "w").await["spec"]["replicas"], 0);
    assert!(t.ferrule("explain theirs").await.success().contains("is paused"));

    hand_to("MachineAPI").await;
    t.gone(MACHINE, "h0").await;
    t.host_is("h0", "available").await;
}

async fn machines_and_hosts_are_the_only_kinds_that_it_needs(t: &T) {
    add_host(t, 0, json!({})).await;
    let old = labelled("sigs.k8s.io/cluster-api-cluster", "c");
    let new = json!({"metadata": {"labels": {"machine.openshift.io/cluster-api-cluster": null}}});
    t.apply(machine("m").with(old).with(new)).await;
    t.host_is("h0", "provisioned").await;
    let warnings = t.events_for("FailedValidate").await;
    assert!(warnings.len() == 1 && warnings[0].contains("sigs.k8s.io/cluster-api-cluster"));
    let log = std::fs::read_to_string(t.sandbox.dir().join("ferrule-reconciler.log")).unwrap();
    assert_eq!(log.matches("the CRD machinesets.machine.openshift.io is not installed").count(), 1);
    assert!(!log.contains("forbidden"), "{log}");

    let crd = Sandbox::openshift_crd(SET);
    t.apply(crd.clone()).await;
    t.condition(CRD, crd.name(), "Established", "", "").await;
    t.apply(machine_set("w", 7, json!({})).with(annotated("metal3.io/autoscale-to-hosts", "")))
        .await;
    t.wait_eq(SET, "w", "/spec/replicas", 0).await;
    t.remove(MACHINE, "m").await;
}

async fn the_demo_spreads_a_machine_set_over_three_racks() {
    let mut command = ferrule();
    command.args(["demo", "--front-end", "openshift"]);
    let output = Exit::of(command.into(), "").await.success();
    let running = output.lines().filter(|line| line.contains(": Running"));
    let mut racks: Vec<_> = running.filter_map(|line| line.split(' ').next_back()).collect();
    racks.sort_unstable();
    assert_eq!(racks, ["a", "b", "c"], "{output}");
    assert!(output.contains("Nothing is left"), "{output}");
}
