//! What cannot work yet says why in a condition, and goes on by itself once the cause is gone.

use ferrule_harness::*;

tests! {
    a_machine_without_a_host_says_why_and_takes_the_next,
    a_missing_pool_is_named_and_awaited,
    an_unknown_nic_is_named_and_awaited,
    each_service_that_is_down_is_named_and_awaited => own(),
}

/// Waits until machine `name` is not ready for a reason that mentions `cause`, with no image on any host for it.
async fn blocked_by(t: &T, name: &str, cause: &str) {
    let machine = t.wait(METAL3_MACHINE, name, |machine| {
        let ready = machine.condition("Ready");
        ready["status"] == "False" && ready.text("/message").contains(cause)
    });
    let machine = machine.await;
    assert!(machine.at("/status/deprecated/v1beta1/failureReason").is_null(), "{machine}");
    for host in t.list(HOST).await {
        assert!(
            host.text("/spec/consumerRef/name") != name || host.at("/spec/image").is_null(),
            "{host}"
        );
    }
}

async fn a_machine_without_a_host_says_why_and_takes_the_next(t: &T) {
    t.site(1).await;
    t.add_machine("m", json!({"spec": {"hostSelector": {"matchLabels": {"disk": "fast"}}}})).await;
    t.condition(
        METAL3_MACHINE,
        "m",
        "AssociateBareMetalHost",
        "AssociateBareMetalHostFailed",
        "disk=fast",
    )
    .await;
    assert!(t.get(HOST, "h0").await.at("/spec/consumerRef").is_null());

    t.add_host("h1", labelled("disk", "fast")).await;
    t.running("m").await;
    assert_eq!(t.host_of("m").await, "h1");
}

async fn a_missing_pool_is_named_and_awaited(t: &T) {
    t.site(1).await;
    let meta_data = json!({"ipAddressesFromPool": [{"key": "ip", "name": "storage-net"}]});
    t.apply(template("late").with(json!({"spec": {"metaData": meta_data}}))).await;
    t.add_machine("m", json!({"spec": {"dataTemplate": {"name": "late"}}})).await;
    t.condition(METAL3_MACHINE, "m", "Metal3DataReady", "WaitingForMetal3Data", "storage-net")
        .await;
    blocked_by(t, "m", "storage-net").await;

    let ranges = json!([{"start": "203.0.113.5", "end": "203.0.113.6"}]);
    t.apply(pool("storage-net").with(json!({"spec": {"gateway": null, "pools": ranges}}))).await;
    t.running("m").await;
    assert_eq!(t.secret("m-metadata", "metaData").await["ip"], "203.0.113.5");
}

async fn an_unknown_nic_is_named_and_awaited(t: &T) {
    t.site(1).await;
    let meta_data = json!({"fromHostInterfaces": [{"key": "mac", "interface": "enp9s0"}]});
    t.apply(template("odd").with(json!({"spec": {"metaData": meta_data}}))).await;
    t.add_machine("m", json!({"spec": {"dataTemplate": {"name": "odd"}}})).await;
    let condition = t.condition(METAL3_MACHINE, "m", "Metal3DataReady", "", "enp9s0").await;
    assert!(
        condition.text("/message").contains("eno2"),
        "the host's NICs are not listed: {condition}"
    );
    blocked_by(t, "m", "enp9s0").await;

    let nics = json!([{"name": "eno1", "mac": "00:00:5e:00:53:00"}, {"name": "enp9s0", "mac": "00:00:5e:00:53:99"}]);
    t.patch_status(HOST, "h0", json!({"hardware": {"nics": nics}})).await;
    t.running("m").await;
    assert_eq!(t.secret("m-metadata", "metaData").await["mac"], "00:00:5e:00:53:99");
}

async fn each_service_that_is_down_is_named_and_awaited(t: &T) {
    t.site(3).await;
    for (name, service) in [("m0", "host-selector"), ("m1", "ipam"), ("m2", "data-renderer")] {
        let blocked = async {
            t.add_machine(name, json!({})).await;
            blocked_by(t, name, service).await;
        };
        t.server(&format!("ferrule-{service}")).down_during(blocked).await;
        t.running(name).await;
    }
}
