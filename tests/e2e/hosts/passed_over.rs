//! Free hosts that a machine cannot use, or must not.

use ferrule_harness::*;

tests! {
    a_host_that_refuses_its_claim_is_passed_over,
    no_host_is_claimed_on_which_the_template_cannot_render,
    a_host_that_no_longer_fits_is_let_go,
    a_host_that_was_asked_for_by_name_is_never_exchanged,
    a_host_that_is_applied_again_is_kept_for_its_running_machine,
}

/// Needs the NIC `eno1`, and the host's annotation `example.com/pool`.
fn choosy(name: &str) -> Value {
    let pool = json!({"object": "baremetalhost", "annotation": "example.com/pool"});
    let network = json!({"id": "lan", "link": "eno1", "fromPoolAnnotation": pool});
    template(name).with(json!({"spec": {"networkData": {"networks": {"ipv4": [network]}}}}))
}

fn using(template: &str) -> Value {
    json!({"spec": {"dataTemplate": {"name": template}}})
}

async fn set_nic(t: &T, host: &str, name: &str) {
    let nics = json!([{"name": name, "mac": "00:00:5e:00:53:aa"}]);
    t.patch_status(HOST, host, json!({"hardware": {"nics": nics}})).await;
}

async fn a_host_that_refuses_its_claim_is_passed_over(t: &T) {
    t.site(1).await;
    t.refuse_writes_to(HOST, "h0").await;
    t.add_machine("m", json!({})).await;
    t.blocked("m", NO_HOST, "closed for maintenance").await;

    // The larger host would come second.
    t.add_host("h1", annotated(UNHEALTHY, "")).await;
    t.host_is("h1", "available").await;
    for (host, memory) in [("h0", 1024), ("h1", 2048)] {
        t.patch_status(HOST, host, json!({"hardware": {"ramMebibytes": memory}})).await;
    }
    t.annotate(HOST, "h1", UNHEALTHY, None).await;
    t.running("m").await;
    assert_eq!(t.host_of("m").await, "h1");
    let events = t.events_for("HostPassedOver").await;
    assert!(matches!(&events[..], [it] if it.contains("h0") && it.contains("maintenance")));

    t.add_machine("next", json!({})).await;
    t.blocked("next", NO_HOST, "2 hosts: 1 claimed, 1 refused a claim; host h0").await;
    t.allow_writes_to(HOST, "h0").await;
    t.running("next").await;
}

async fn no_host_is_claimed_on_which_the_template_cannot_render(t: &T) {
    t.site(3).await;
    t.apply(choosy("choosy")).await;
    set_nic(t, "h0", "enp1s0").await;
    t.annotate(HOST, "h0", "example.com/pool", "p").await;
    t.add_machine("m", using("choosy")).await;
    let waiting = t.blocked("m", NO_HOST, "3 hosts: 3 do not fit the data template").await;
    assert!(waiting.condition("Ready").text("/message").contains("NIC name not found eno1"));
    t.stays_quiet().await;
    assert!(!t.writes().iter().any(|write| write.is(HOST)));

    t.annotate(HOST, "h2", "example.com/pool", "p").await;
    t.running("m").await;
    assert_eq!(t.host_of("m").await, "h2");
}

/// It has taken an address by then, from the first of two pools.
async fn a_host_that_no_longer_fits_is_let_go(t: &T) {
    t.site(1).await;
    let key = json!({"key": "storage", "name": "later"});
    t.apply(template("two").with(json!({"spec": {"metaData": {"ipAddressesFromPool": [key]}}})))
        .await;
    t.add_machine("m", using("two")).await;
    t.blocked("m", "WaitingForMetal3Data", "later").await;
    t.exists(IP_ADDRESS, "p-192-0-2-10").await;

    set_nic(t, "h0", "enp1s0").await;
    let waiting = t.blocked("m", NO_HOST, "NIC name not found eno1").await;
    assert_eq!(waiting.annotation(HOST_ANNOTATION), None);
    let host = t.get(HOST, "h0").await;
    assert_eq!(
        (host.at("/spec/consumerRef"), host.at("/metadata/annotations")),
        (&json!(null), &json!(null))
    );
    assert_eq!(t.get(SECRET, "h0-bmc").await.label(CLUSTER_LABEL), None);
    assert_eq!(t.names(IP_ADDRESS).await, [""; 0]);

    let ranges = json!([{"start": "192.0.2.200", "end": "192.0.2.209"}]);
    t.apply(pool("later").with(json!({"spec": {"pools": ranges}}))).await;
    t.add_host("h1", json!({})).await;
    t.running("m").await;
    assert_eq!(t.host_of("m").await, "h1");
}

async fn a_host_that_was_asked_for_by_name_is_never_exchanged(t: &T) {
    t.site(3).await;
    set_nic(t, "h0", "enp1s0").await;
    t.add_machine("before", t.on("h0")).await;
    t.blocked("before", NO_HOST, "NIC name not found eno1").await;
    assert!(t.writes_to(HOST, "h0").is_empty());

    t.add_machine("after", using("late").with(t.on("h1"))).await;
    t.blocked("after", "WaitingForMetal3Data", "late").await;
    set_nic(t, "h1", "enp1s0").await;
    t.apply(template("late")).await;
    t.blocked("after", "WaitingForMetal3Data", "NIC name not found eno1").await;
    t.settled().await;
    assert!(t.writes_to(HOST, "h2").is_empty());

    for (machine, host) in [("before", "h0"), ("after", "h1")] {
        set_nic(t, host, "eno1").await;
        t.running(machine).await;
        assert_eq!(t.host_of(machine).await, host);
    }
}

async fn a_host_that_is_applied_again_is_kept_for_its_running_machine(t: &T) {
    t.one_running().await;
    t.add_machine("waiting", json!({})).await;
    t.blocked("waiting", NO_HOST, "1 claimed").await;
    t.remove(HOST, "h0").await;
    t.blocked("m", "HostNotFound", "h0").await;
    let writes = t.writes_to(HOST, "h0").len();

    t.add_hosts(1).await;
    t.add_machine("by-name", t.on("h0")).await;
    t.blocked("by-name", NO_HOST, "is kept for Metal3Machine m").await;
    t.blocked("waiting", NO_HOST, "1 named by another machine; host h0").await;
    t.blocked("m", "HostConflict", "no longer names this machine").await;
    t.settled().await;
    assert_eq!(t.writes_to(HOST, "h0").len(), writes);

    t.remove(MACHINE, "by-name").await;
    t.delete(MACHINE, "m").await;
    t.running("waiting").await;
}
