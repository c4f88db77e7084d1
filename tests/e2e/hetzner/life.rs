//! A host's life, with the reconciler.

use std::{env, fs, process::Command};

use ferrule_harness::{
    collector::{Collector, Socket},
    *,
};

use crate::site::*;

tests! {
    a_server_goes_from_its_import_to_a_node_and_back,
    a_running_server_is_never_rebooted_by_adoption_a_pause_or_a_move,
    a_host_in_doubt_is_not_touched,
    the_cloud_controllers_provider_id_is_taken;
    standalone: the_demo_takes_three_servers_there_and_back,
}

static TRACES: Socket = Socket::new();
const USER_DATA: &str = "#cloud-config\nruncmd: ['echo $(token-of-the-user)']\n#\nEOF\n'\"`\n";

/// What each cloud-init makes of the seed on this disk.
fn seen_by_cloud_init(disk: &std::path::Path) -> Vec<Value> {
    let script = "import json, sys\n\
        from cloudinit.sources.helpers import openstack\n\
        seed = openstack.ConfigDriveReader(sys.argv[1]).read_v2()\n\
        network = openstack.convert_net_json(seed['networkdata'], known_macs={'00:00:5e:00:53:65': 'enp1s0'})\n\
        print(json.dumps({'meta': seed['metadata'], 'user': seed['userdata'].decode(), 'network': network}))";
    let folders =
        env::var_os("FERRULE_CLOUD_INIT").expect("set FERRULE_CLOUD_INIT: see .ci/cloud-init");
    let read = |folder| {
        let mut python = Command::new("python3");
        python
            .args(["-c", script])
            .arg(disk.join("var/lib/cloud/seed/config_drive"))
            .env("PYTHONPATH", folder);
        let output = python.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    };
    env::split_paths(&folders).map(read).collect()
}

async fn add_machine(site: &Site<'_>, patch: Value) {
    let (t, mut template) = (site.t, template("t"));
    template["spec"]["networkData"]["links"]["ethernets"][0]["macAddress"]["fromHostInterface"] =
        json!("eth0");
    template["spec"]["metaData"] =
        json!({"objectNames": [{"key": "local-hostname", "object": "machine"}]});
    for object in [template, pool("p"), secret("join", "value", USER_DATA)] {
        t.apply(object).await;
    }
    let bootstrap = spec(json!({"bootstrap": {"configRef": null, "dataSecretName": "join"}}));
    t.add_machine_with("m", bootstrap, spec(json!({"image": site.image()})).with(patch)).await;
}

async fn a_server_goes_from_its_import_to_a_node_and_back(t: &T) {
    let (site, collector) = (Site::start(t, 2, &[]).await, Collector::start(&TRACES));
    site.environment.replace(vec![
        ("OTEL_EXPORTER_OTLP_ENDPOINT", TRACES.url()),
        ("OTEL_BSP_SCHEDULE_DELAY", "100".into()),
    ]);
    site.restart();
    site.reports(FIRST, "it is not enrolled").await;
    assert!(t.ferrule("hosts").await.success().contains(ENROLL));
    assert_eq!(site.requests(""), ["GET /server 200"]);

    let host = site.enroll(FIRST).await;
    assert_eq!(host.label("ferrule.io/hetzner-dc"), Some("FSN1-DC1"));
    let hardware = host.at("/status/hardware");
    assert_eq!([&hardware["cpu"]["count"], &hardware["ramMebibytes"]], [12, 65536]);
    assert_eq!((hardware.items("/storage").len(), hardware.text("/nics/0/ip")), (2, "127.0.0.101"));

    t.add_cluster("c", json!({})).await;
    add_machine(&site, json!({})).await;
    let wwn = site.mock.robot().servers[0].wwn(1);
    t.blocked("m", "HostError", &format!("wwn {wwn}")).await;
    assert_eq!((site.disks(), site.installs()), (["old", "old"], 0));
    // Someone reboots it. The next rescue system then has the disks under each other's names.
    (0..2).for_each(|_| site.mock.robot().servers[0].boot().unwrap());
    t.patch(HOST, FIRST, site.on_disk(1)).await;
    t.running("m").await;
    assert_eq!((site.disks(), site.installs()), (["old", "config"], 1));

    let disk = site.mock.robot().servers[0].disk(1);
    for seen in seen_by_cloud_init(&disk) {
        assert_eq!((seen.text("/user"), seen.text("/meta/local-hostname")), (USER_DATA, "m"));
        assert_eq!(seen.text("/meta/instance-id"), host.uid());
        assert_eq!(seen.text("/network/config/0/subnets/0/address"), "192.0.2.10", "{seen}");
    }
    let config = fs::read_to_string(disk.join("config")).unwrap();
    assert!(config.contains("HOSTNAME m\n") && config.contains("PUBLIC_KEYS no\n"), "{config}");
    assert_eq!(fs::read_to_string(disk.join("etc/shadow")).unwrap(), "root:*:1::::::\n");
    assert_eq!(site.mock.robot().servers[0].name, "m");
    let commands = site.read("commands");
    assert!(
        ["token-of-the-user", "127.0.0.1", &wwn].iter().all(|it| !commands.contains(it)),
        "{commands}"
    );
    eventually("the new system", async || {
        (!site.mock.robot().servers[0].is_in_rescue).then_some(()).ok_or("rescue")
    })
    .await;

    let before = site.resets().len();
    t.apply(remediation(&t.get(MACHINE, "m").await)).await;
    // The host's own annotations come and go too quickly to wait for.
    t.wait_eq(REMEDIATION, "m", "/status/phase", "Waiting").await;
    t.wait(HOST, FIRST, |it| it.annotation(REBOOT).is_none()).await;
    let writes = t.writes_to(HOST, FIRST);
    assert!(writes.iter().any(|it| it.body.annotation("ferrule.io/rebooted-for").is_some()));
    assert_eq!(site.resets()[before..], ["101 type=hw 200"]);
    t.remove(REMEDIATION, "m").await;
    let asked = (site.requests("").len(), site.read("commands"));
    site.linger().await;
    assert_eq!((site.requests("").len(), site.read("commands")), asked);

    t.remove(MACHINE, "m").await;
    t.host_is(FIRST, "available").await;
    assert_eq!(site.disks(), ["nothing", "nothing"]);
    assert!(site.mock.robot().servers[0].is_in_rescue);
    assert!(site.requests("").iter().all(|it| !it.contains("/102")));
    let spans = eventually("the last trace", async || {
        let spans = collector.spans();
        spans
            .iter()
            .find(|it| it.name == "deprovision host")
            .map(|it| it.trace.clone())
            .ok_or("none")
    });
    collector
        .trace(
            &spans.await,
            &["POST /reset/{}", "ssh login", "ssh: wipe the disks", "patch BareMetalHost"],
        )
        .await;
    assert!(!collector.text().contains("password-of-the-mock"));
}

async fn a_running_server_is_never_rebooted_by_adoption_a_pause_or_a_move(t: &T) {
    let (site, second) = (Site::start(t, 2, &[]).await, "hetzner-102");
    t.patch(HOST, second, spec(json!({"externallyProvisioned": true}))).await;
    t.host_is(second, "externally provisioned").await;
    assert_eq!(site.requests("")[1..], ["GET /server/102 200"]);
    site.enroll(FIRST).await;
    site.deploy(json!({})).await;
    let host = t.host_is(FIRST, "provisioned").await;
    let asked = site.requests("").len();

    for key in ["baremetalhost.metal3.io/paused", "baremetalhost.metal3.io/detached"] {
        t.patch(
            HOST,
            FIRST,
            spec(json!({"image": null})).with(annotated(key, "")).with(annotated(REBOOT, "")),
        )
        .await;
        site.linger().await;
        let lifted = json!({"metadata": {"annotations": {key: null, REBOOT: null}}});
        t.patch(HOST, FIRST, lifted.with(spec(json!({"image": site.image()})))).await;
    }

    // A move keeps the annotations, and a manifest that is applied anew may have only the saved status.
    let saved = annotated(
        "baremetalhost.metal3.io/status",
        &host["status"].clone().with(json!({"hardware": null})).to_string(),
    );
    let without_record = json!({"metadata": {"annotations": {"ferrule.io/hetzner-state": null}}});
    let copy = host.clone().with(json!({"status": null, "metadata": {"uid": null, "resourceVersion": null, "managedFields": null}}));
    let bare = copy.clone().with(without_record);
    t.remove(HOST, FIRST).await;
    t.apply(copy).await;
    assert_eq!(t.host_is(FIRST, "provisioned").await["status"], host["status"]);
    t.remove(HOST, FIRST).await;
    t.apply(bare.clone()).await;
    site.reports(FIRST, "was not provisioned by this driver").await;
    t.remove(HOST, FIRST).await;
    t.apply(bare.with(saved)).await;
    t.host_is(FIRST, "provisioned").await;
    assert_eq!((site.requests("").len(), site.disks()), (asked, ["config", "old"]));

    site.release().await;
    assert_eq!(site.disks(), ["nothing", "nothing"]);
    assert_eq!(t.get(HOST, FIRST).await.items("/status/hardware/storage").len(), 2);
}

async fn a_host_in_doubt_is_not_touched(t: &T) {
    let (site, second) = (Site::start(t, 2, &[]).await, "hetzner-102");
    let numbered = |number| annotated("ferrule.io/hetzner-server", number);
    t.patch(HOST, second, numbered("101")).await;
    site.reports(FIRST, "has the same server number").await;
    for host in [FIRST, second] {
        t.annotate(HOST, host, ENROLL, "true").await;
        site.reports(host, "has the same server number").await;
    }
    t.patch(HOST, FIRST, finalized_by(&["baremetalhost.metal3.io"])).await;
    t.patch(HOST, second, numbered("one")).await;
    site.reports(second, "must be the server's number").await;
    assert!(t.events_for("BaremetalOperatorActive").await[0].contains("WATCH_NAMESPACE"));
    t.patch(HOST, second, numbered("102").with(spec(json!({"disablePowerOff": false})))).await;
    site.reports(second, "set spec.disablePowerOff").await;
    assert_eq!(site.requests("").len(), 1);

    t.patch(HOST, second, numbered("7").with(spec(json!({"disablePowerOff": true})))).await;
    site.reports(second, "server 7 is not in this Robot account").await;
    t.patch(HOST, FIRST, finalized_by(&[])).await;
    t.host_is(FIRST, "available").await;
    site.deploy(numbered("102")).await;
    site.reports(FIRST, "it is enrolled as server 101, not 102").await;
    assert_eq!((site.resets().len(), site.installs()), (1, 0));
}

async fn the_cloud_controllers_provider_id_is_taken(t: &T) {
    let site = Site::start(t, 1, &[]).await;
    site.enroll(FIRST).await;
    t.add_cluster("c", spec(json!({"cloudProviderEnabled": true}))).await;
    add_machine(&site, site.on_disk(0)).await;
    t.blocked("m", "WaitingForNode", "hrobot://101").await;
    let uid = t.get(HOST, FIRST).await.uid().to_owned();
    let is_its = |node: &&Value| node.label("metal3.io/uuid") == Some(&uid);
    let nodes = t.wait_all(NODE, |all| all.iter().any(|it| is_its(&it))).await;
    t.patch(
        NODE,
        nodes.iter().find(is_its).unwrap().name(),
        spec(json!({"providerID": "hrobot://101"})),
    )
    .await;
    t.wait_eq(METAL3_MACHINE, "m", "/spec/providerID", "hrobot://101").await;
    t.running("m").await;
}

async fn the_demo_takes_three_servers_there_and_back() {
    let mut command = ferrule();
    command.args(["demo", "--hetzner"]);
    let output = Exit::of(command.into(), "").await.success();
    assert_eq!(output.matches(": running").count(), 3, "{output}");
    assert!(output.contains("after 0 resets") && output.contains("That took 6 resets"), "{output}");
}
