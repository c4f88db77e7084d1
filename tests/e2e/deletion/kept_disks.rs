//! `keepDisks: WithinGroup`, and what `ferrule plan --rollout` says beforehand.

use ferrule_harness::*;

tests! {
    disks_are_kept_in_a_roll_if_only_the_new_template_says_so,
    a_host_is_cleaned_before_another_group_runs_on_it,
    disks_are_kept_without_the_machine_or_the_template,
    a_group_moves_over_from_disabled_cleaning_without_a_wipe,
    a_host_that_cannot_be_inspected_is_withheld,
    a_bad_image_does_not_move_a_machine_off_its_data,
    an_idle_host_with_kept_disks_stays_off,
    plan_shows_what_a_roll_or_a_scale_down_would_wipe,
}

const KEPT: &str = "ferrule.io/kept-disks";
const MODE: &str = "/spec/automatedCleaningMode";

fn keeping() -> Value {
    for_machines(json!({"keepDisks": "WithinGroup"}))
}

/// Gives `h0` to a machine, and returns its cleaning mode while the image is being written.
async fn mode_under(t: &T, deployment: &str, machine: &str) -> String {
    t.annotate(HOST, "h0", SIM_HOLD, "provisioning").await;
    t.add_member(deployment, machine).await;
    t.host_is("h0", "provisioning").await;
    t.settled().await;
    let mode = t.get(HOST, "h0").await.text(MODE).to_owned();
    t.annotate(HOST, "h0", SIM_HOLD, None).await;
    t.running(machine).await;
    mode
}

/// Lets `delete` deprovision `h0`, and returns its cleaning mode at the moment that it lost its image.
async fn mode_at(t: &T, machine: &str, delete: impl Future<Output = ()>) -> String {
    let before = t.get(HOST, "h0").await.text(MODE).to_owned();
    delete.await;
    t.gone(METAL3_MACHINE, machine).await;
    let writes = t.writes_to(HOST, "h0");
    let removal =
        writes.iter().rfind(|it| it.body["spec"].get("image") == Some(&Value::Null)).unwrap();
    removal.body.at(MODE).as_str().map_or(before, str::to_owned)
}

async fn disks_are_kept_in_a_roll_if_only_the_new_template_says_so(t: &T) {
    t.site(1).await;
    t.add_deployment("c", "ceph", json!({})).await;
    t.run_member("ceph", "old").await;
    t.add_host("h1", json!({})).await;
    t.host_is("h1", "available").await;

    t.retemplate("ceph", "v2", keeping()).await;
    assert_eq!(mode_at(t, "old", t.retire("old")).await, "disabled");
    let host = t.get(HOST, "h0").await;
    assert_eq!(
        (host.annotation(KEPT), host.label(REUSE_LABEL)),
        (Some("md-ceph"), Some("md-ceph"))
    );
    assert_eq!(mode_under(t, "ceph", "new").await, "disabled");
    t.wait(HOST, "h0", |it| it.text(MODE) == "metadata" && it.annotation(KEPT).is_none()).await;

    // There is nobody to keep them for once the cluster goes.
    assert_eq!(mode_at(t, "new", t.delete(CLUSTER, "c")).await, "metadata");
    t.nothing_is_left().await;
}

async fn a_host_is_cleaned_before_another_group_runs_on_it(t: &T) {
    t.site(1).await;
    t.add_deployment("c", "ceph", keeping()).await;
    t.add_deployment("c", "web", for_machines(json!({"automatedCleaningMode": "disabled"}))).await;
    t.run_member("ceph", "old").await;
    t.retire("old").await;
    t.add_machine("stranger", t.on("h0")).await;
    t.blocked("stranger", NO_HOST, "holds the data of md-ceph").await;
    t.retire("stranger").await;

    t.annotate(HOST, "h0", SIM_HOLD, "available").await;
    t.delete(MACHINE_DEPLOYMENT, "ceph").await;
    t.add_member("web", "hasty").await;
    t.blocked("hasty", NO_HOST, "1 waiting to be cleaned").await;
    t.annotate(HOST, "h0", SIM_HOLD, "provisioning").await;
    t.host_is("h0", "provisioning").await;
    // Neither a machine that disables cleaning nor its deletion stops what is due.
    assert_eq!(
        mode_at(t, "hasty", async {
            t.delete(MACHINE, "hasty").await;
            t.wait_eq(HOST, "h0", "/spec/image", Value::Null).await;
            t.annotate(HOST, "h0", SIM_HOLD, None).await;
        })
        .await,
        "metadata"
    );
    assert_eq!(mode_under(t, "web", "next").await, "metadata");
    t.wait_eq(HOST, "h0", MODE, "disabled").await;
    assert!(
        t.writes_to(HOST, "h0")
            .iter()
            .any(|it| it.body.annotation("inspect.metal3.io") == Some(""))
    );
}

async fn disks_are_kept_without_the_machine_or_the_template(t: &T) {
    t.site(1).await;
    t.add_deployment("c", "ceph", json!({})).await;
    t.run_member("ceph", "old").await;
    t.patch(METAL3_MACHINE_TEMPLATE, "ceph", json!({"spec": keeping()})).await;
    t.wait_eq(METAL3_MACHINE, "old", "/spec/keepDisks", "WithinGroup").await;
    t.delete(METAL3_MACHINE_TEMPLATE, "ceph").await;
    // As when a drain is stuck, and someone removes the Machine's finalizer.
    t.annotate(MACHINE, "old", "cluster.x-k8s.io/paused", "").await;
    assert_eq!(mode_at(t, "old", t.remove_by_force(MACHINE, "old")).await, "disabled");
    assert_eq!(t.get(HOST, "h0").await.label(REUSE_LABEL), Some("md-ceph"));
}

async fn a_group_moves_over_from_disabled_cleaning_without_a_wipe(t: &T) {
    t.site(1).await;
    t.add_deployment("c", "ceph", for_machines(json!({"automatedCleaningMode": "disabled"}))).await;
    t.run_member("ceph", "old").await;
    t.retemplate(
        "ceph",
        "v2",
        for_machines(json!({"keepDisks": "WithinGroup", "automatedCleaningMode": null})),
    )
    .await;
    assert_eq!(mode_at(t, "old", t.retire("old")).await, "disabled");
    assert_eq!(mode_under(t, "ceph", "new").await, "disabled");
    t.wait_eq(HOST, "h0", MODE, "metadata").await;
}

async fn a_host_that_cannot_be_inspected_is_withheld(t: &T) {
    t.site(1).await;
    t.annotate(HOST, "h0", "inspect.metal3.io", "disabled").await;
    t.add_deployment("c", "ceph", keeping()).await;
    t.run_member("ceph", "old").await;
    t.retire("old").await;
    t.delete(MACHINE_DEPLOYMENT, "ceph").await;
    t.add_machine("next", json!({})).await;
    t.blocked("next", NO_HOST, "1 waiting to be cleaned").await;
    let listed = t.ferrule("hosts").await.success();
    assert!(
        listed.contains(&format!("clean it yourself, and remove its annotation {KEPT}")),
        "{listed}"
    );
    t.annotate(HOST, "h0", KEPT, None).await;
    t.running("next").await;
}

async fn a_bad_image_does_not_move_a_machine_off_its_data(t: &T) {
    t.site(1).await;
    t.add_deployment("c", "ceph", keeping()).await;
    t.run_member("ceph", "old").await;
    t.add_host("h1", json!({})).await;
    t.retemplate("ceph", "v2", for_machines(json!({"image": {"url": BROKEN_IMAGE_URL}}))).await;
    t.retire("old").await;
    t.add_member("ceph", "new").await;
    t.wait_eq(HOST, "h0", "/status/provisioningFailCount", 5).await;
    t.blocked("new", "HostError", "h0").await;
    let said = t.ferrule("explain new").await.success();
    assert!(said.contains("If the image is wrong") && !said.contains("This wipes"), "{said}");
    t.patch(METAL3_MACHINE, "new", json!({"spec": {"image": {"url": IMAGE_URL}}})).await;
    t.running("new").await;
    assert_eq!(t.host_of("new").await, "h0");
}

/// It would boot its old system, whose addresses are free.
async fn an_idle_host_with_kept_disks_stays_off(t: &T) {
    t.site(1).await;
    t.add_deployment("c", "ceph", keeping()).await;
    t.run_member("ceph", "old").await;
    t.retire("old").await;
    t.patch(HOST, "h0", json!({"spec": {"online": true}})).await;
    t.wait_eq(HOST, "h0", "/spec/online", false).await;
    t.run_member("ceph", "new").await;
}

async fn plan_shows_what_a_roll_or_a_scale_down_would_wipe(t: &T) {
    t.site(3).await;
    t.add_deployment("c", "w", json!({})).await;
    let mut hosts = Vec::new();
    for machine in ["plain", "spared", "protected"] {
        hosts.push(t.run_member("w", machine).await);
    }
    t.patch(HOST, &hosts[1], json!({"spec": {"automatedCleaningMode": "disabled"}})).await;
    t.annotate(HOST, &hosts[2], "ferrule.io/protected", "").await;
    t.apply(machine_template("keeping", keeping())).await;
    for (name, spec) in [
        ("raid", json!({"raid": {"hardwareRAIDVolumes": [{"level": "1"}]}})),
        ("hints", json!({"rootDeviceHints": {"deviceName": "/dev/sdb"}})),
        ("picky", json!({"hostSelector": {"matchLabels": {"tier": "gold"}}})),
    ] {
        t.apply(machine_template(name, keeping().with(for_machines(spec)))).await;
    }

    let planned = async |arguments: &str| {
        let plan = t.ferrule(&format!("plan --rollout {arguments} -o json")).await.json();
        let line = |it: &Value| {
            format!(
                "{}{} {}",
                it.text("/machine"),
                if it["certain"] == true { "" } else { "?" },
                it.text("/disks")
            )
        };
        let mut lines: Vec<_> = plan.items("/hosts").iter().map(line).collect();
        lines.sort();
        lines.join(", ")
    };
    for (arguments, expected) in [
        ("w", "plain wiped, protected protected, spared notCleaned"),
        ("--deployment w", "plain wiped, protected protected, spared notCleaned"),
        ("keeping --deployment w", "plain kept, protected protected, spared notCleaned"),
        ("hints --deployment w", "plain wiped, protected protected, spared wiped"),
        ("picky --deployment w", "plain stranded, protected protected, spared notCleaned"),
        // The deployment does not have that template yet.
        (
            "keeping --deployment w --replicas 0",
            "plain wiped, protected protected, spared notCleaned",
        ),
        ("raid --deployment w", "plain wiped, protected protected, spared wiped"),
        ("w --replicas 2", "plain? wiped, protected? protected, spared? notCleaned"),
        ("w --replicas 3", ""),
    ] {
        assert_eq!(planned(arguments).await, expected, "{arguments}");
    }
    let said = t.ferrule("plan w --rollout --replicas 1").await.success();
    assert!(
        said.starts_with(
            "Scaling MachineDeployment w to 1 would delete 2 machines, and wipe up to 1 host.\n"
        ),
        "{said}"
    );
    t.annotate(MACHINE, "plain", "cluster.x-k8s.io/delete-machine", "").await;
    assert_eq!(planned("w --replicas 2").await, "plain wiped");
    for (arguments, error) in [
        ("keeping", "no group uses the template yet"),
        ("--deployment x", "there is no MachineDeployment x"),
    ] {
        assert!(t.ferrule(&format!("plan --rollout {arguments}")).await.errors.contains(error));
    }
    t.annotate(HOST, &hosts[2], "ferrule.io/protected", None).await;
}
