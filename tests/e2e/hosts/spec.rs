//! What a machine writes to its host, and what it takes back.

use futures::future::join_all;

use ferrule_harness::*;

tests! {
    every_form_of_image_reaches_the_host,
    a_machine_that_has_nothing_to_deploy_claims_no_host,
    a_machines_own_secrets_win_over_rendered_ones,
    bootstrap_data_wins_over_user_data_and_an_event_says_so,
    what_the_user_set_on_a_host_survives_its_machine,
    a_reference_that_capm3_left_dangling_is_not_put_back,
    the_cleaning_mode_follows_the_template_down_to_the_host,
    a_released_host_is_switched_off_unless_it_cannot_be,
    fast_track_leaves_a_host_on_if_it_is_cleaned => own().env("CAPM3_FAST_TRACK", "true"),
    hardware_data_stands_in_for_a_status_without_hardware,
}

/// An unset `diskFormat` or checksum is left out, not written empty.
async fn every_form_of_image_reaches_the_host(t: &T) {
    t.site(4).await;
    let plain = json!({"url": IMAGE_URL, "checksum": "d41d8cd98f00b204e9800998ecf8427e"});
    let oci = json!({"url": "oci://registry.example.com/node:v1"});
    let iso = "https://images.example.com/live.iso";
    let custom = json!({"customDeploy": {"method": "install_coreos"}});
    let forms = [
        ("plain", json!({"image": plain}), json!({"image": plain})),
        ("oci", json!({"image": oci}), json!({"image": oci})),
        (
            "iso",
            json!({"image": {"url": iso, "checksum": "", "diskFormat": "live-iso"}}),
            json!({"image": {"url": iso, "format": "live-iso"}}),
        ),
        ("custom", custom.clone(), custom),
    ];
    join_all(forms.map(async |(name, spec, expected)| {
        t.apply(object(METAL3_MACHINE, name).with(json!({"spec": spec}))).await;
        t.apply(machine(name)).await;
        t.running(name).await;
        let host = t.get(HOST, &t.host_of(name).await).await;
        for field in ["image", "customDeploy"] {
            assert_eq!(host["spec"][field], expected[field], "{name}");
        }
    }))
    .await;

    t.delete(CLUSTER, "c").await;
    t.nothing_is_left().await;
    assert!(t.list(HOST).await.iter().all(|host| host.at("/spec/customDeploy").is_null()));
}

async fn a_machine_that_has_nothing_to_deploy_claims_no_host(t: &T) {
    t.site(1).await;
    t.skip_admission().await;
    t.add_machine("m", json!({"spec": {"image": {"checksum": ""}}})).await;
    t.blocked("m", "InvalidConfiguration", "spec.image.checksum: Required").await;
    assert!(t.writes_to(HOST, "h0").is_empty());

    t.patch(METAL3_MACHINE, "m", json!({"spec": metal3_machine("m")["spec"]})).await;
    t.running("m").await;
}

fn data_of(host: &Value) -> [&str; 3] {
    ["userData", "metaData", "networkData"].map(|field| host["spec"][field].text("/name"))
}

/// Deletion takes back the rendered references as well as the machine's own.
async fn a_machines_own_secrets_win_over_rendered_ones(t: &T) {
    t.site(2).await;
    t.apply(secret("own-meta", "metaData", "role: db")).await;
    t.apply(secret("own-net", "networkData", "links: []")).await;
    let meta_data = json!({"spec": {"metaData": {"name": "own-meta"}}});
    let both = meta_data.clone().with(json!({"spec": {"networkData": {"name": "own-net"}}}));
    t.add_machine("both", no_template().with(both)).await;
    t.add_machine("mixed", meta_data).await;

    for (name, network_data, reason) in [
        ("both", "own-net", "SecretsSetExternally"),
        ("mixed", "mixed-networkdata", "Metal3DataSecretsReady"),
    ] {
        let machine = t.running(name).await;
        let host = t.get(HOST, &t.host_of(name).await).await;
        assert_eq!(data_of(&host), [&format!("{name}-bootstrap"), "own-meta", network_data]);
        assert_eq!(machine.text("/status/networkData/name"), network_data);
        assert_eq!(machine.condition("Metal3DataReady")["reason"], reason);
    }
    t.delete(CLUSTER, "c").await;
    t.nothing_is_left().await;
    assert!(t.get(SECRET, "own-meta").await.is_object());
}

async fn bootstrap_data_wins_over_user_data_and_an_event_says_so(t: &T) {
    t.site(1).await;
    t.add_machine("m", json!({"spec": {"userData": {"name": "ssh-keys"}}})).await;
    assert_eq!(t.running("m").await.text("/status/userData/name"), "m-bootstrap");
    assert_eq!(data_of(&t.get(HOST, "h0").await)[0], "m-bootstrap");
    let events = t.events_for("UserDataOverridden").await;
    assert!(matches!(&events[..], [it] if it.contains("m-bootstrap") && it.contains("ssh-keys")));
}

async fn a_reference_that_capm3_left_dangling_is_not_put_back(t: &T) {
    t.site(0).await;
    t.apply(secret("own-networkdata", "value", "{}")).await;
    let named =
        json!({"metaData": {"name": "old-metadata"}, "networkData": {"name": "own-networkdata"}});
    t.add_host("h0", json!({"spec": named})).await;
    t.add_machine("m", json!({})).await;
    t.running("m").await;
    t.delete(MACHINE, "m").await;
    t.gone(MACHINE, "m").await;
    assert_eq!(data_of(&t.get(HOST, "h0").await), ["", "", "own-networkdata"]);
}

/// Fields that Ferrule does not know, the status, and the user's own Secrets, used or displaced.
async fn what_the_user_set_on_a_host_survives_its_machine(t: &T) {
    t.site(0).await;
    for name in ["site-meta", "site-net"] {
        t.apply(secret(name, "value", "{}")).await;
    }
    let spec = json!({
        "metaData": {"name": "site-meta"},
        "networkData": {"name": "site-net"},
        "preprovisioningNetworkDataName": "site-net",
        "rootDeviceHints": {"deviceName": "/dev/sdb"},
        "bootMode": "legacy",
        "bmc": {"disableCertificateVerification": true},
    });
    t.add_host(
        "h0",
        json!({"spec": spec}).with(labelled("rack", "7")).with(annotated("note", "x")),
    )
    .await;
    let before = t.host_is("h0", "available").await;
    t.apply(template("net").with(json!({"spec": {"metaData": null}}))).await;
    t.add_machine("m", json!({"spec": {"dataTemplate": {"name": "net"}}})).await;
    t.running("m").await;
    let during = t.get(HOST, "h0").await;
    assert_eq!(data_of(&during), ["m-bootstrap", "site-meta", "m-networkdata"]);
    assert_eq!(during.text("/spec/rootDeviceHints/deviceName"), "/dev/sdb");

    t.delete(MACHINE, "m").await;
    t.gone(MACHINE, "m").await;
    let after = t.get(HOST, "h0").await;
    for part in ["/metadata/labels", "/metadata/annotations", "/status/hardware"] {
        assert_eq!(after.at(part), before.at(part), "{part}");
    }
    assert_eq!(after["spec"], before["spec"]);
}

async fn the_cleaning_mode_follows_the_template_down_to_the_host(t: &T) {
    const MODE: &str = "/spec/automatedCleaningMode";
    let mode = |mode: &str| json!({"spec": {"automatedCleaningMode": mode}});
    t.site(2).await;
    t.apply(machine_template("workers", json!({"template": mode("metadata")}))).await;
    t.add_machine("m", cloned_from("workers").with(t.on("h0"))).await;
    t.add_machine("other", cloned_from("others").with(mode("metadata")).with(t.on("h1"))).await;
    t.running("m").await;
    t.wait_eq(HOST, "h0", MODE, "metadata").await;

    let disable = json!({"spec": {"template": mode("disabled")}});
    let pause = annotated("cluster.x-k8s.io/paused", "");
    t.patch(METAL3_MACHINE_TEMPLATE, "workers", disable.with(pause)).await;
    t.settled().await;
    assert_eq!(t.get(METAL3_MACHINE, "m").await.at(MODE), "metadata");
    t.annotate(METAL3_MACHINE_TEMPLATE, "workers", "cluster.x-k8s.io/paused", None).await;
    t.wait_eq(HOST, "h0", MODE, "disabled").await;
    assert_eq!(t.get(HOST, "h1").await.at(MODE), "metadata");
}

/// Whether a host with `host_spec` is left on by a machine with `machine_spec`.
async fn is_left_on(t: &T, name: &str, host_spec: Value, machine_spec: Value) -> bool {
    t.add_host(name, json!({"spec": host_spec})).await;
    t.add_machine(name, no_template().with(t.on(name)).with(json!({"spec": machine_spec}))).await;
    t.running(name).await;
    t.delete(MACHINE, name).await;
    t.gone(MACHINE, name).await;
    t.get(HOST, name).await.at("/spec/online") == true
}

fn always_on() -> Value {
    json!({"online": true, "disablePowerOff": true})
}

async fn a_released_host_is_switched_off_unless_it_cannot_be(t: &T) {
    t.add_cluster("c", json!({})).await;
    assert!(!is_left_on(t, "h0", json!({}), json!({})).await);
    assert!(is_left_on(t, "h1", always_on(), json!({})).await);
}

async fn fast_track_leaves_a_host_on_if_it_is_cleaned(t: &T) {
    t.add_cluster("c", json!({})).await;
    let uncleaned = json!({"automatedCleaningMode": "disabled"});
    assert!(is_left_on(t, "h0", json!({}), json!({})).await);
    assert!(!is_left_on(t, "h1", json!({}), uncleaned.clone()).await);
    assert!(is_left_on(t, "h2", always_on(), uncleaned).await);
}

async fn hardware_data_stands_in_for_a_status_without_hardware(t: &T) {
    t.site(1).await;
    t.patch_status(HOST, "h0", json!({"hardware": null})).await;
    t.annotate(HOST, "h0", SIM_KUBELET, "off").await;
    t.add_machine("m", json!({})).await;

    let machine = t.blocked("m", "WaitingForNode", "").await;
    let hostname = json!({"type": "Hostname", "address": format!("h0.{}", t.ns)});
    assert!(machine.items("/status/addresses").contains(&hostname), "{machine}");
    let rendered = t.secret("m-networkdata", "networkData").await;
    assert_eq!(rendered.text("/links/0/ethernet_mac_address"), "00:00:5e:00:53:00");
    assert!(t.get(HOST, "h0").await.at("/status/hardware").is_null());
}
