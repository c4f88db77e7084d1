//! Servers that do not get into the rescue system, or cannot be trusted to be in it.

use std::time::Duration;

use ferrule_harness::*;
use ferrule_sandbox::hetzner::Network;

use crate::site::*;

tests! {
    a_blocked_port_is_named_costs_one_reset_and_heals,
    a_server_that_ignores_the_network_is_reset_three_times,
    a_rescue_system_that_has_expired_is_not_taken_for_booted,
    nothing_is_sent_to_a_server_with_another_host_key,
}

async fn a_blocked_port_is_named_costs_one_reset_and_heals(t: &T) {
    let site = Site::start(t, 1, &["--ssh-timeout=2s", "--boot-timeout=1s"]).await;
    site.mock.robot().servers[0].network = Network::Silent;
    t.annotate(HOST, FIRST, ENROLL, "true").await;
    site.reports(FIRST, "does not answer from this Pod").await;
    let port = site
        .mock
        .driver_flags()
        .iter()
        .find_map(|it| Some(it.strip_prefix("--ssh-port=")?.to_owned()));
    let said = t.ferrule(&format!("explain {FIRST}")).await.success();
    assert!(
        said.contains(&format!("127.0.0.101:{}", port.unwrap())) && said.contains("firewall"),
        "{said}"
    );

    let asked = site.requests("").len();
    site.restart();
    tokio::time::sleep(Duration::from_secs(5)).await;
    assert_eq!(site.requests("").len(), asked);
    site.mock.robot().servers[0].network = Network::Open;
    assert_eq!(t.host_is(FIRST, "available").await.text("/status/errorMessage"), "");
    assert_eq!(site.resets(), ["101 type=sw 200"]);
}

async fn a_server_that_ignores_the_network_is_reset_three_times(t: &T) {
    let site = Site::start(t, 2, &["--boot-timeout=500ms"]).await;
    site.mock.robot().servers[0].boots_from_network = false;
    t.annotate(HOST, FIRST, ENROLL, "true").await;
    site.reports(FIRST, "has not booted from the network after 3 resets").await;
    site.linger().await;
    assert_eq!(site.resets(), ["101 type=sw 200", "101 type=hw 200", "101 type=hw 200"]);

    // Whoever changes their mind must not find it in the rescue system after its next reboot.
    t.annotate(HOST, FIRST, ENROLL, None).await;
    t.host_is(FIRST, "unmanaged").await;
    assert!(site.mock.robot().servers[0].armed.is_none());
    t.annotate(HOST, FIRST, ENROLL, "true").await;
    site.reports(FIRST, "has not booted from the network").await;
    site.mock.robot().servers[0].boots_from_network = true;
    t.annotate(HOST, FIRST, REBOOT, "").await;
    t.host_is(FIRST, "available").await;

    site.mock.robot().servers[1].is_off = Some(true);
    site.enroll("hetzner-102").await;
    assert_eq!(site.requests("POST /reset/102"), ["POST /reset/102 type=power 200"]);
}

async fn a_rescue_system_that_has_expired_is_not_taken_for_booted(t: &T) {
    let site = Site::start(t, 1, &["--boot-timeout=4s", "--rescue-validity=4s"]).await;
    site.mock.robot().rescue_validity = Duration::from_secs(4);
    site.mock.robot().servers[0].boots_from_network = false;
    t.annotate(HOST, FIRST, ENROLL, "true").await;
    eventually("a reset", async || site.resets().pop().ok_or("none")).await;
    site.stop();
    eventually("its end", async || {
        site.mock.robot().servers[0].armed.is_none().then_some(()).ok_or("armed")
    })
    .await;
    site.mock.robot().servers[0].boots_from_network = true;
    site.restart();
    t.host_is(FIRST, "available").await;
    assert_eq!(site.resets().len(), 2);
}

async fn nothing_is_sent_to_a_server_with_another_host_key(t: &T) {
    let site = Site::start(t, 1, &["--ssh-timeout=2s"]).await;
    site.mock.robot().gives_host_keys = true;
    site.mock.robot().servers[0].network = Network::Silent;
    t.annotate(HOST, FIRST, ENROLL, "true").await;
    site.reports(FIRST, "does not answer").await;
    site.mock.robot().servers[0].change_host_key().unwrap();
    site.mock.robot().servers[0].network = Network::Open;
    site.reports(FIRST, "is another system").await;
    assert_eq!(site.read("commands"), "");
    t.annotate(HOST, FIRST, REBOOT, "").await;
    t.host_is(FIRST, "available").await;

    // The key that it had then is pinned. Only a new boot gets another one trusted.
    site.mock.robot().servers[0].change_host_key().unwrap();
    site.mock.robot().reset_limit = 2;
    let commands = site.read("commands");
    site.deploy(json!({})).await;
    site.reports(FIRST, "limit for POST /reset").await;
    assert_eq!(site.read("commands"), commands);
}
