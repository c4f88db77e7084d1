//! A host that is neither cleaned nor switched off boots its old system again, with its addresses.

use ferrule_harness::*;

tests! {
    its_address_goes_to_no_other_host_until_it_is_off,
    its_address_is_freed_once_it_has_another_image,
    its_next_machine_takes_its_address_over,
    its_clusters_endpoint_goes_to_no_other_until_it_is_off,
    a_claim_that_is_named_after_it_passes_to_its_next_machine
        => own().arg("--enable-bmh-name-based-preallocation"),
}

const FIRST: &str = "192.0.2.10";

async fn site(t: &T, addresses: u8) {
    t.site(2).await;
    t.patch(IP_POOL, "p", ending_at(9 + addresses)).await;
    let spec =
        json!({"online": true, "disablePowerOff": true, "automatedCleaningMode": "disabled"});
    t.patch(HOST, "h0", json!({"spec": spec})).await;
}

/// Runs a machine, and returns its address.
async fn run(t: &T, name: &str, patch: Value) -> String {
    let config = json!({"configRef": {"name": format!("{name}-{}", fastrand::u32(..))}});
    t.add_machine_with(name, json!({"spec": {"bootstrap": config}}), patch).await;
    t.running(name).await;
    let data = t.secret(&format!("{name}-networkdata"), "networkData").await;
    data.text("/networks/0/ip_address").to_owned()
}

async fn switch_off(t: &T) {
    t.patch(HOST, "h0", json!({"spec": {"disablePowerOff": false, "online": false}})).await;
}

/// The next machine even has the name of the last.
async fn its_address_goes_to_no_other_host_until_it_is_off(t: &T) {
    site(t, 2).await;
    assert_eq!(run(t, "m", t.on("h0")).await, FIRST);
    t.remove(MACHINE, "m").await;
    assert_eq!(run(t, "m", t.on("h1")).await, "192.0.2.11");
    t.stays_quiet().await;
    assert_eq!(t.violations().await, []);
    t.try_delete(HOST, "h0", &[]).await.forbidden(&["may still run its old system"]);

    switch_off(t).await;
    t.gone(IP_ADDRESS, "p-192-0-2-10").await;
    t.delete(MACHINE, "m").await;
    t.nothing_is_left().await;
    assert_eq!(t.get(HOST, "h0").await.annotation("ferrule.io/still-running"), None);
}

async fn its_address_is_freed_once_it_has_another_image(t: &T) {
    site(t, 1).await;
    run(t, "m", t.on("h0")).await;
    t.delete_with(MACHINE, "m", Foreground).await;
    t.gone(MACHINE, "m").await;
    t.annotate(HOST, "h0", SIM_HOLD, "provisioning").await;
    t.add_machine("next", no_template().with(t.on("h0"))).await;
    t.host_is("h0", "provisioning").await;
    t.settled().await;
    t.holds_an_address().await;

    t.annotate(HOST, "h0", SIM_HOLD, None).await;
    t.wait_all(IP_ADDRESS, <[_]>::is_empty).await;
}

/// So a rolling update needs no spare address. A machine that never boots changes nothing.
async fn its_next_machine_takes_its_address_over(t: &T) {
    site(t, 1).await;
    for (name, policy) in [("first", Background), ("second", Foreground)] {
        assert_eq!(run(t, name, t.on("h0")).await, FIRST);
        t.delete_with(MACHINE, name, policy).await;
        t.gone(MACHINE, name).await;
    }
    t.annotate(HOST, "h0", SIM_HOLD, "available").await;
    t.add_machine("third", t.on("h0")).await;
    t.blocked("third", "WaitingForHostProvisioning", "").await;
    t.remove(MACHINE, "third").await;
    t.add_machine("elsewhere", t.on("h1")).await;
    t.blocked("elsewhere", "WaitingForMetal3Data", "Exhausted").await;

    switch_off(t).await;
    t.running("elsewhere").await;
}

async fn its_clusters_endpoint_goes_to_no_other_until_it_is_off(t: &T) {
    site(t, 3).await;
    t.patch(METAL3_CLUSTER, "c", json!({"spec": {"controlPlaneEndpoint": {"host": FIRST}}})).await;
    t.add_machine_with("m", labelled("cluster.x-k8s.io/control-plane", ""), t.on("h0")).await;
    t.running("m").await;
    t.remove(CLUSTER, "c").await;
    assert_eq!(t.lease(ip_claim("early", "p")).await, "192.0.2.12");
    switch_off(t).await;
    t.gone(IP_ADDRESS, "p-192-0-2-11").await;
    assert_eq!(t.lease(ip_claim("late", "p")).await, FIRST);
}

async fn a_claim_that_is_named_after_it_passes_to_its_next_machine(t: &T) {
    site(t, 2).await;
    run(t, "m", t.on("h0")).await;
    let claim = t.get(IP_CLAIM, "h0-p").await;
    t.remove(MACHINE, "m").await;
    t.apply(template("other")).await;
    let other = json!({"spec": {"dataTemplate": {"name": "other"}}});
    assert_eq!(run(t, "next", t.on("h0").with(other)).await, FIRST);
    assert_eq!(t.get(IP_CLAIM, "h0-p").await.uid(), claim.uid());

    switch_off(t).await;
    t.delete(MACHINE, "next").await;
    t.nothing_is_left().await;
}
