//! docs/how-to/ignition-and-talos.md. The bootstrap providers and the systems are not real here.

use ferrule_harness::*;

tests! {
    bootstrap_data_of_any_format_reaches_the_host_untouched,
    the_manuals_template_gives_talos_the_keys_that_it_reads,
}

const MANUAL: &str = include_str!("../../docs/how-to/ignition-and-talos.md");

async fn bootstrap_data_of_any_format_reaches_the_host_untouched(t: &T) {
    t.site(2).await;
    for (name, format, value) in [
        (
            "flatcar",
            "ignition",
            "{\"ignition\":{\"version\":\"3.4.0\"},\"x\":\"{{ ds.meta_data.uuid }}\"}",
        ),
        ("talos", "", "version: v1alpha1\nmachine: {type: worker}\n---\nkind: HostnameConfig\n"),
    ] {
        t.apply(secret(name, "value", value).with(secret(name, "format", format))).await;
        let before = t.get(SECRET, name).await;
        // As a bootstrap provider leaves a Machine.
        let bootstrap = json!({"spec": {"bootstrap": {"dataSecretName": name}}});
        t.add_machine_with(name, bootstrap, no_template()).await;
        t.running(name).await;
        let host = t.get(HOST, &t.host_of(name).await).await;
        assert_eq!(
            (host.text("/spec/userData/name"), host.at("/spec/networkData")),
            (name, &Value::Null)
        );
        assert_eq!(t.get(SECRET, name).await, before);
    }
}

async fn the_manuals_template_gives_talos_the_keys_that_it_reads(t: &T) {
    t.site(1).await;
    t.apply(
        pool("nodes")
            .with(json!({"spec": {"pools": [{"start": "192.0.2.100", "end": "192.0.2.109"}]}})),
    )
    .await;
    let template = MANUAL.rsplit_once("```yaml\n").unwrap().1;
    t.apply_yaml(template.split("```").next().unwrap()).await;
    // Talos cannot give its Node the label with the host's UID.
    t.annotate(HOST, "h0", SIM_KUBELET, "no-uuid-label").await;
    t.patch(METAL3_CLUSTER, "c", json!({"spec": {"cloudProviderEnabled": false}})).await;
    t.add_machine("talos-0", json!({"spec": {"dataTemplate": {"name": "talos"}}})).await;
    t.blocked("talos-0", "WaitingForNode", "metal3.io/uuid").await;
    assert_eq!(t.secret("talos-0-metadata", "metaData").await["hostname"], "talos-0");
    let network = t.secret("talos-0-networkdata", "networkData").await;
    let read = [
        "/links/0/type",
        "/links/0/ethernet_mac_address",
        "/networks/0/ip_address",
        "/networks/0/netmask",
        "/networks/0/routes/0/gateway",
    ];
    assert_eq!(
        read.map(|path| network.text(path)),
        ["phy", "00:00:5e:00:53:00", "192.0.2.100", "255.255.255.0", "192.0.2.1"]
    );

    let node = t.exists(NODE, &format!("h0.{}", t.ns)).await;
    t.label(NODE, node.name(), "metal3.io/uuid", t.get(HOST, "h0").await.uid()).await;
    t.running("talos-0").await;
}
