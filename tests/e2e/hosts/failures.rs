//! Hosts that will not provision, and images that no host will take.

use futures::future::join_all;

use ferrule_harness::*;

tests! {
    a_machine_leaves_a_host_that_will_not_provision,
    a_bad_image_marks_one_host_however_many_machines_have_it,
    several_bad_hosts_are_marked_once_the_image_has_worked,
    attempts_are_counted_for_an_operator_that_keeps_no_count,
    a_host_that_may_not_be_left_is_kept,
}

async fn marked(t: &T) -> Vec<String> {
    let hosts = t.list(HOST).await;
    hosts
        .iter()
        .filter(|it| it.annotation(UNHEALTHY).is_some())
        .map(|it| it.name().to_owned())
        .collect()
}

async fn a_machine_leaves_a_host_that_will_not_provision(t: &T) {
    t.site(1).await;
    t.annotate(HOST, "h0", SIM_BROKEN, "no disk").await;
    t.annotate(HOST, "h0", SIM_HOLD, "available").await;
    t.add_machine("m", json!({"spec": {"rootDeviceHints": {"hctl": "1:0:0:0"}}})).await;
    t.wait_eq(HOST, "h0", "/spec/image/url", IMAGE_URL).await;
    t.add_host("h1", json!({})).await;
    t.annotate(HOST, "h0", SIM_HOLD, None).await;

    t.running("m").await;
    assert_eq!(t.host_of("m").await, "h1");
    let left = t.wait(HOST, "h0", |it| it.annotation("ferrule.io/failed-image").is_none()).await;
    assert_eq!(left.annotation(UNHEALTHY), Some("provisioning failed: no disk"));
    for field in ["consumerRef", "image", "userData", "networkData", "rootDeviceHints"] {
        assert_eq!(left["spec"][field], Value::Null, "{field}");
    }
    // The data is the new host's.
    let data = t.secret("m-networkdata", "networkData").await;
    assert_eq!(data.text("/links/0/ethernet_mac_address"), "00:00:5e:00:53:01");
    assert_eq!(t.names(IP_ADDRESS).await.len(), 1);
    let events = t.events_for("HostPassedOver").await;
    assert!(events.len() == 1 && events[0].ends_with(" times: no disk"), "{events:?}");
}

async fn a_bad_image_marks_one_host_however_many_machines_have_it(t: &T) {
    t.site(8).await;
    let machines = ["a", "b", "c", "d"];
    let image = |url| json!({"spec": {"image": {"url": url}}});
    // Their disk layouts differ, as when only some hosts have hints of their own.
    let hints = |name| json!({"spec": {"rootDeviceHints": {"model": name}}});
    join_all(machines.map(|it| t.add_machine(it, image(BROKEN_IMAGE_URL).with(hints(it))))).await;
    for name in machines {
        t.blocked(name, "ImageSuspected", "the image's URL gave 404").await;
    }
    t.settled().await;
    let blamed = marked(t).await;
    assert_eq!(blamed.len(), 1);

    // A correction reaches the hosts, whose failures so far do not count against it.
    let hosts = join_all(machines.map(|name| t.host_of(name))).await;
    join_all(machines.map(|name| t.patch(METAL3_MACHINE, name, image(IMAGE_URL)))).await;
    join_all(machines.map(|name| t.running(name))).await;
    assert_eq!(
        (join_all(machines.map(|name| t.host_of(name))).await, marked(t).await),
        (hosts, blamed)
    );
}

async fn several_bad_hosts_are_marked_once_the_image_has_worked(t: &T) {
    t.site(2).await;
    for (host, machine) in [("h0", "a"), ("h1", "b")] {
        t.annotate(HOST, host, SIM_BROKEN, "").await;
        t.add_machine(machine, json!({"spec": {"hostSelector": {"names": [host, "h2", "h3"]}}}))
            .await;
    }
    t.wait_all(METAL3_MACHINE, |all| {
        all.iter().any(|it| it.to_string().contains("ImageSuspected"))
    })
    .await;
    t.add_host("h2", json!({})).await;
    t.add_host("h3", json!({})).await;
    join_all(["a", "b"].map(|name| t.running(name))).await;
    assert_eq!(marked(t).await, ["h0", "h1"]);
}

async fn attempts_are_counted_for_an_operator_that_keeps_no_count(t: &T) {
    t.site(1).await;
    t.annotate(HOST, "h0", SIM_FAIL, "no disk").await;
    t.add_machine("m", json!({})).await;
    t.blocked("m", "HostError", "no disk").await;
    for (minute, is_marked) in [(2, false), (3, true)] {
        let start = format!("2031-04-05T12:0{minute}:00Z");
        t.patch_status(HOST, "h0", json!({"operationHistory": {"provision": {"start": start}}}))
            .await;
        t.settled().await;
        assert_eq!(!marked(t).await.is_empty(), is_marked, "after attempt {minute}");
    }
    t.blocked("m", NO_HOST, "1 marked unhealthy").await;
}

async fn a_host_that_may_not_be_left_is_kept(t: &T) {
    t.site(5).await;
    let only = |host: &str| json!({"spec": {"hostSelector": {"names": [host]}}});
    // One that has had a Node, and whose image someone changes on the host.
    t.add_machine("ran", only("h3")).await;
    t.running("ran").await;
    t.patch(HOST, "h3", json!({"spec": {"image": {"url": BROKEN_IMAGE_URL}}})).await;
    t.annotate(HOST, "h2", "ferrule.io/protected", "").await;
    for (host, name, patch) in [
        ("h0", "patient", only("h0").with(json!({"spec": {"provisioningAttempts": 0}}))),
        ("h1", "asked", t.on("h1")),
        ("h2", "protected", only("h2")),
    ] {
        t.annotate(HOST, host, SIM_BROKEN, "").await;
        t.add_machine(name, patch).await;
    }
    for (host, name) in [("h0", "patient"), ("h1", "asked"), ("h2", "protected"), ("h3", "ran")] {
        t.wait_eq(HOST, host, "/status/provisioningFailCount", 5).await;
        t.blocked(name, "HostError", host).await;
    }
    t.settled().await;
    assert_eq!(marked(t).await, [""; 0]);

    // The cluster's limit on deprovisioning holds too.
    t.patch(METAL3_CLUSTER, "c", json!({"spec": {"maxConcurrentDeprovisions": 0}})).await;
    t.settled().await;
    t.annotate(HOST, "h2", "ferrule.io/protected", None).await;
    t.settled().await;
    assert_eq!(marked(t).await, [""; 0]);
    t.patch(METAL3_CLUSTER, "c", json!({"spec": {"maxConcurrentDeprovisions": null}})).await;
    t.blocked("protected", NO_HOST, "1 marked unhealthy").await;
}
