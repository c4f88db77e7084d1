//! Templates whose network cannot work, or works only under some of cloud-init's renderers.

use ferrule_harness::*;

tests! {
    a_machine_whose_network_cannot_work_waits_and_says_why,
    a_setting_that_netplan_drops_is_named_on_the_machine_even_after_a_move,
    a_running_machine_outlives_the_refusal_of_its_template,
}

fn with_networks(name: &str, networks: &Value) -> Value {
    template(name).with(json!({"spec": {"networkData": {"networks": networks}}}))
}

fn lan(link: &str, gateway: &str) -> Value {
    let routes = json!([{"network": "0.0.0.0", "gateway": {"string": gateway}}]);
    json!({"ipv4": [{"id": "lan", "link": link, "fromPoolRef": {"name": "p"}, "routes": routes}]})
}

fn says(machine: &Value, condition: &str, text: &str) -> bool {
    machine.condition(condition).text("/message").contains(text)
}

async fn a_machine_whose_network_cannot_work_waits_and_says_why(t: &T) {
    t.site(2).await;
    for (name, networks, field, claims) in [
        ("link", lan("eno9", "192.0.2.1"), "ipv4[0].link", 0),
        // Only the address shows that the gateway is out of reach.
        ("gateway", lan("eno1", "198.51.100.1"), "ipv4[0].routes[0].gateway", 1),
    ] {
        t.apply(with_networks(name, &networks)).await;
        t.add_machine(name, json!({"spec": {"dataTemplate": {"name": name}}})).await;
        t.wait(METAL3_MACHINE, name, |machine| says(machine, "Ready", field)).await;
        assert_eq!(t.names(IP_CLAIM).await.len(), claims);
    }
    t.stays_quiet().await;
    assert!(t.list(HOST).await.iter().all(|host| host.at("/spec/image").is_null()));
}

/// Moves machine `m`'s data, and drops the machine's own status as a move does.
async fn move_data(t: &T, edit: impl Fn(Value) -> Value) {
    t.pause(true).await;
    t.condition(METAL3_MACHINE, "m", "Paused", "Paused", "").await;
    let chain = [(DATA_TEMPLATE, "t"), (DATA_CLAIM, "m"), (DATA, "t-0"), (SECRET, "m-metadata")];
    let rest = [(SECRET, "m-networkdata"), (IP_POOL, "p"), (IP_CLAIM, "t-0-p")];
    let all = [&chain[..], &rest, &[(IP_ADDRESS, "p-192-0-2-10")]].concat();
    let moved = t.move_out(&all).await;
    t.move_in(moved.into_iter().map(edit).collect()).await;
    t.patch_status(METAL3_MACHINE, "m", json!({"conditions": null})).await;
    t.pause(false).await;
    t.wait_eq(DATA, "t-0", "/status/ready", true).await;
}

async fn a_setting_that_netplan_drops_is_named_on_the_machine_even_after_a_move(t: &T) {
    const FIELD: &str = "ipv6SLAAC[0].routes[0]";
    t.add_cluster("c", json!({})).await;
    t.add_hosts(1).await;
    t.apply(pool("p").with(json!({"spec": {"clusterName": "c"}}))).await;
    let routes = json!([{"network": "2001:db8::", "prefix": 32, "gateway": {"string": "fe80::1"}}]);
    let networks = json!({"ipv6SLAAC": [{"id": "auto", "link": "eno1", "routes": routes}]});
    t.apply(with_networks("t", &networks)).await;
    t.add_machine("m", json!({})).await;

    let is_said = |machine: &Value| {
        says(machine, "Metal3DataReady", FIELD)
            && ["Metal3DataReady", "Ready"]
                .iter()
                .all(|it| machine.condition(it)["status"] == "True")
    };
    t.wait(METAL3_MACHINE, "m", is_said).await;
    let rendered = t.secret("m-networkdata", "networkData").await;
    assert_eq!(rendered.text("/networks/1/routes/0/gateway"), "fe80::1");
    t.wait_all(EVENT, |events| events.iter().any(|it| it["reason"] == "RenderWarning")).await;

    move_data(t, |object| object).await;
    t.wait(METAL3_MACHINE, "m", is_said).await;
    t.stays_quiet().await;
}

async fn a_running_machine_outlives_the_refusal_of_its_template(t: &T) {
    t.site(1).await;
    t.patch(IP_POOL, "p", json!({"spec": {"clusterName": "c"}})).await;
    t.add_machine("m", json!({})).await;
    t.running("m").await;
    let booted_from = t.secret_text("m-networkdata", "networkData").await;

    // A template cannot be edited, so the move brings the one that an earlier release accepted.
    let stray = json!({"ipv4DHCP": [{"id": "stray", "link": "eno9"}]});
    let refused = json!({"spec": {"networkData": {"networks": stray}}});
    move_data(t, |it| if it["kind"] == DATA_TEMPLATE.name { it.with(refused.clone()) } else { it })
        .await;
    t.condition(METAL3_MACHINE, "m", "Ready", "Ready", "").await;
    assert_eq!(t.secret_text("m-networkdata", "networkData").await, booted_from);

    t.delete(SECRET, "m-networkdata").await;
    let is_said = |machine: &Value| says(machine, "Metal3DataReady", "ipv4DHCP[0].link");
    let machine = t.wait(METAL3_MACHINE, "m", is_said).await;
    assert_eq!(machine.condition("Ready")["status"], "True");
    let rendered = t.secret("m-networkdata", "networkData").await;
    assert_eq!(rendered.text("/networks/0/ip_address"), "192.0.2.10");
    t.wait_eq(DATA, "t-0", "/status/ready", true).await;
    t.still_runs("h0", "m").await;
    t.stays_quiet().await;
}
