//! An operator's week, with the reconciler killed after every write that these tasks bring about.
//!
//! The test makes each Machine that a MachineSet would. `tests/interop` has the real one.

use std::collections::BTreeSet;

use futures::future::join_all;

use crate::api_proxy::Fault;
use crate::rig::Rig;
use crate::size;
use ferrule_harness::*;

tests! {
    a_fleet_lives_through_a_week,
}

const RACK: &str = "ferrule.io/rack";
const CEPH: [&str; 4] = ["ceph-0", "ceph-1", "ceph-2", "ceph-3"];

async fn a_fleet_lives_through_a_week(t: &T) {
    let rig = Rig::start(t).await;
    import_forty_hosts(t).await;
    build_two_clusters(t).await;
    crashing(&rig, survive_a_bad_host(t)).await;
    crashing(&rig, survive_a_bad_image(t)).await;
    crashing(&rig, service_a_host(t)).await;
    crashing(&rig, evacuate_a_host(t)).await;
    upgrade_keeping_disks(&rig).await;
    retire_a_cluster(&rig).await;

    assert_eq!(t.ferrule("check").await.code, Some(0));
    eprintln!("crashed {} times", rig.restarts.get());
    // That ends the bad host's reservation too.
    t.delete(CLUSTER, "d").await;
    t.gone(CLUSTER, "d").await;
    rig.finish().await;
}

/// Every write is the reconciler's last, and every other reply is lost. The short run spares the
/// writes for data and addresses, at which `crashes` kills it.
async fn crashing(rig: &Rig<'_>, work: impl Future<Output = ()>) {
    let (before, mut is_answered) = (rig.restarts.get(), false);
    rig.api.script().is_concerned = size::<fn(&str) -> bool>(
        |path| {
            ["/baremetalhosts/", "/machines/", "/metal3remediations/"]
                .iter()
                .any(|it| path.contains(it))
        },
        |_| true,
    );
    rig.api.script().on_write = Box::new(move || {
        is_answered = !is_answered;
        Some(Fault::Crash { is_answered })
    });
    rig.crashing(Box::pin(async {
        work.await;
        rig.heal();
        eventually("the last restart", async || {
            (!rig.api.script().is_cut_off).then_some(()).ok_or("")
        })
        .await;
    }))
    .await;
    assert!(rig.restarts.get() > before);
}

async fn inventory(t: &T, selector: &str) -> Vec<Value> {
    t.ferrule(&format!("hosts -o json -l {selector}")).await.json().items("/hosts").to_vec()
}

async fn marked(t: &T) -> Vec<String> {
    let hosts = inventory(t, RACK).await;
    let marked = hosts.iter().filter(|it| it.text("/reason").starts_with("marked unhealthy"));
    marked.map(|it| it.text("/name").to_owned()).collect()
}

/// From a sheet as a German Excel saves it.
async fn import_forty_hosts(t: &T) {
    let rows = (0..40).map(|number| {
        let (rack, role) = (number / 10 + 1, if number % 10 < 3 { "ceph" } else { "web" });
        format!("S{number};198.51.100.{number};00-00-5E-00-53-{number:02X};root;example;Rack {rack};{role}\r\n")
    });
    let head =
        "\u{feff}Hall 2;;;;;;\r\nName;BMC;MAC;Username;Password;Rack;label:role\r\n".to_owned();
    let file = t.sandbox.dir().join(format!("{}.csv", t.ns));
    std::fs::write(&file, [head].into_iter().chain(rows).collect::<String>()).unwrap();
    let mut import = ferrule();
    import.args(["hosts", "import", "-f"]).arg(&file);
    t.kubectl("create -f -", &Exit::of(import.into(), "").await.success()).await.success();

    t.wait_all(HOST, |all| {
        all.iter().all(|it| it.text("/status/provisioning/state") == "available")
    })
    .await;
    let hosts = inventory(t, RACK).await;
    assert_eq!(hosts.iter().filter(|it| it["availability"] == "free").count(), 40);
    assert_eq!(inventory(t, &format!("{RACK}=Rack-4")).await.len(), 10);
}

async fn build_two_clusters(t: &T) {
    t.add_cluster("c", json!({})).await;
    t.add_cluster("d", json!({"spec": {"controlPlaneEndpoint": {"host": "192.0.2.3"}}})).await;
    t.apply(pool("p")).await;
    let uplink = json!({"type": "phy", "id": "eno1", "macAddress": {"fromNIC": {"pxe": true}}});
    t.apply(
        template("t").with(json!({"spec": {"networkData": {"links": {"ethernets": [uplink]}}}})),
    )
    .await;
    let role = |role| json!({"hostSelector": {"matchLabels": {"role": role}}});
    let ceph = role("ceph").with(json!({
        "keepDisks": "WithinGroup",
        "placement": {"spread": {"hostLabel": RACK, "policy": "Required"}},
        "rootDeviceHints": {"hctl": "0:0:0:0"},
        "raid": {"softwareRAIDVolumes": [{"level": "1"}]},
    }));
    t.add_deployment("c", "ceph", for_machines(ceph)).await;
    t.add_deployment("d", "web", for_machines(role("web"))).await;
    join_all(CEPH.map(|name| t.run_member("ceph", name))).await;
    join_all(["web-0", "web-1"].map(|name| t.run_member("web", name))).await;

    let hosts = inventory(t, "role=ceph").await;
    let racks: BTreeSet<_> =
        hosts.iter().filter(|it| it["cluster"] == "c").map(|it| it.text("/rack")).collect();
    assert_eq!(racks.len(), 4);
}

async fn survive_a_bad_host(t: &T) {
    // It is the one that the next machine takes, as it is kept for the group.
    let hosts = inventory(t, "role=web").await;
    let bad = hosts.iter().find(|it| it["availability"] == "free").unwrap().text("/name");
    t.patch(HOST, bad, annotated(SIM_BROKEN, "no disk").with(labelled(REUSE_LABEL, "md-web")))
        .await;
    t.wait(HOST, bad, |it| it.annotation("ferrule.io/reserved-as").is_some()).await;
    t.add_member("web", "web-2").await;
    t.wait(HOST, bad, |it| it.annotation(UNHEALTHY).is_some()).await;
    t.wait(HOST, bad, |it| it.text("/spec/consumerRef/name") != "web-2").await;
    t.running("web-2").await;
    assert_eq!(marked(t).await, [bad]);
}

async fn survive_a_bad_image(t: &T) {
    let image = |url| for_machines(json!({"image": {"url": url}}));
    t.retemplate("web", "web-typo", image(BROKEN_IMAGE_URL)).await;
    let machines = ["web-3", "web-4"];
    join_all(machines.map(|name| t.add_member("web", name))).await;
    t.wait_all(HOST, |all| all.iter().filter(|it| it.annotation(UNHEALTHY).is_some()).count() > 1)
        .await;
    for name in machines {
        t.blocked(name, "ImageSuspected", "404").await;
    }
    t.retemplate("web", "web-mended", image(IMAGE_URL)).await;
    for name in machines {
        t.patch(METAL3_MACHINE, name, json!({"spec": {"image": {"url": IMAGE_URL}}})).await;
        t.running(name).await;
    }
    assert_eq!(marked(t).await.len(), 2, "the bad host, and one for the bad image");
}

async fn service_a_host(t: &T) {
    const SKIP: &str = "cluster.x-k8s.io/skip-remediation";
    let host = t.host_of(CEPH[0]).await;
    t.ferrule(&format!("hosts cordon {host} --reason DIMM")).await.success();
    let machine = t.wait(MACHINE, CEPH[0], |it| it.annotation(SKIP).is_some()).await;
    t.patch(HOST, &host, json!({"spec": {"online": false}})).await;
    // As if a health check had been just ahead of the annotation.
    t.apply(remediation(&machine)).await;
    t.condition(REMEDIATION, CEPH[0], "Remediating", "HostInMaintenance", &host).await;
    t.patch(HOST, &host, json!({"spec": {"online": true}})).await;
    t.remove(REMEDIATION, CEPH[0]).await;
    t.ferrule(&format!("hosts uncordon {host}")).await.success();
    t.wait(MACHINE, CEPH[0], |it| it.annotation(SKIP).is_none()).await;
    t.still_runs(&host, CEPH[0]).await;
    assert!(
        !t.writes_to(HOST, &host).iter().any(|it| it.body.to_string().contains("reboot.metal3.io"))
    );
}

async fn evacuate_a_host(t: &T) {
    let host = t.host_of("web-0").await;
    t.ferrule(&format!("hosts evacuate {host}")).await.success();
    t.gone(MACHINE, "web-0").await;
    assert_ne!(t.run_member("web", "web-5").await, host);
}

async fn upgrade_keeping_disks(rig: &Rig<'_>) {
    const NEXT: &str = "https://images.example.com/next.qcow2";
    let t = rig.t;
    t.retemplate("ceph", "ceph-v2", for_machines(json!({"image": {"url": NEXT}}))).await;
    let said = t.ferrule("plan ceph-v2 --rollout").await.success();
    assert!(said.contains("would delete 4 machines, and wipe 0 hosts"), "{said}");
    for (number, old) in CEPH.into_iter().enumerate() {
        let (host, new) = (t.host_of(old).await, format!("{old}-v2"));
        let replace = async {
            t.retire(old).await;
            // Without it, the baremetal operator would take the software RAID apart.
            assert!(t.get(HOST, &host).await.at("/spec/raid").is_object());
            assert_eq!(t.run_member("ceph", &new).await, host);
            t.wait_eq(HOST, &host, "/spec/automatedCleaningMode", "metadata").await;
        };
        if number < size(1, CEPH.len()) {
            crashing(rig, replace).await
        } else {
            replace.await
        }
        assert_eq!(t.get(HOST, &host).await.text("/status/provisioning/image/url"), NEXT);
        assert_eq!(rig.watcher.data_on(t, &host).await, [old, &new]);
    }
}

async fn retire_a_cluster(rig: &Rig<'_>) {
    let t = rig.t;
    let (spare, running) = (t.host_of("ceph-3-v2").await, t.host_of("ceph-0-v2").await);
    t.retire("ceph-3-v2").await;
    assert_eq!(rig.watcher.data_on(t, &spare).await, ["ceph-3", "ceph-3-v2"]);
    // Another cluster takes the host that was scaled away, and asks for no cleaning.
    let taker = json!({"automatedCleaningMode": "disabled", "hostSelector": {"names": [spare]}});
    t.add_deployment("d", "cache", for_machines(taker)).await;
    crashing(rig, async {
        t.delete(CLUSTER, "c").await;
        t.wait(HOST, &spare, |it| it.annotation("ferrule.io/cleaning-due").is_some()).await;
        t.gone(CLUSTER, "c").await;
        t.run_member("cache", "cache-0").await;
    })
    .await;
    assert_eq!(rig.watcher.data_on(t, &running).await, [""; 0]);
    assert_eq!(rig.watcher.data_on(t, &spare).await, ["cache-0"]);
    for host in inventory(t, "role=ceph").await {
        let spec = &t.get(HOST, host.text("/name")).await["spec"];
        assert_eq!(json!([spec["raid"], spec["rootDeviceHints"]]), json!([null, null]));
    }
}
