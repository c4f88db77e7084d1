//! Robot's limits.

use std::time::Duration;

use ferrule_harness::*;
use ferrule_sandbox::hetzner::PASSWORD;

use crate::site::*;

tests! {
    a_wrong_password_costs_one_request_for_all_hosts_and_restarts,
    one_refusal_at_the_limit_holds_every_host_until_it_ends,
    a_reset_whose_reply_is_lost_is_not_sent_again,
    a_server_whose_resets_are_declined_does_not_use_up_the_accounts,
}

const HOSTS: [&str; 3] = [FIRST, "hetzner-102", "hetzner-103"];

async fn a_wrong_password_costs_one_request_for_all_hosts_and_restarts(t: &T) {
    let site = Site::start(t, 3, &[]).await;
    t.apply(site.mock.secret().with(json!({"stringData": {"password": "wrong"}}))).await;
    for host in HOSTS {
        t.annotate(HOST, host, ENROLL, "true").await;
    }
    for host in HOSTS {
        site.reports(host, "refused the username or password in Secret hetzner").await;
    }
    site.restart();
    site.linger().await;
    let refusals = || site.requests("").iter().filter(|it| it.ends_with(" 401")).count();
    assert_eq!(refusals(), 1);

    let said = site.import("also-wrong").await;
    assert!(
        said.code == Some(1) && said.output.is_empty() && !said.errors.contains("also-wrong"),
        "{said:?}"
    );
    assert_eq!(refusals(), 2);
    // As `kubectl create secret --from-file` leaves it.
    t.apply(site.mock.secret().with(json!({"stringData": {"password": format!("{PASSWORD}\n")}})))
        .await;
    for host in HOSTS {
        t.host_is(host, "available").await;
    }
}

async fn one_refusal_at_the_limit_holds_every_host_until_it_ends(t: &T) {
    let site = Site::start(t, 3, &[]).await;
    site.enroll(FIRST).await;
    site.mock.robot().interval = Duration::from_secs(8);
    site.mock.robot().reset_limit = 0;
    for host in &HOSTS[1..] {
        t.annotate(HOST, host, ENROLL, "true").await;
        site.reports(host, "used up Robot's limit").await;
    }
    site.mock.robot().reset_limit = 50;
    for host in HOSTS {
        t.host_is(host, "available").await;
    }
    let mut answers: Vec<_> =
        site.resets().iter().map(|it| it[it.len() - 3..].to_owned()).collect();
    answers.sort();
    assert_eq!(answers, ["200", "200", "200", "403"]);
}

async fn a_reset_whose_reply_is_lost_is_not_sent_again(t: &T) {
    let site = Site::start(t, 1, &[]).await;
    site.mock.robot().hook = Box::new(|event| !event.starts_with("after POST /reset"));
    site.enroll(FIRST).await;
    site.deploy(json!({})).await;
    t.host_is(FIRST, "provisioned").await;
    t.annotate(HOST, FIRST, REBOOT, "").await;
    t.wait(HOST, FIRST, |it| it.annotation(REBOOT).is_none()).await;
    site.linger().await;
    assert_eq!(site.resets(), ["101 type=sw 200", "101 type=hw 200"]);
}

async fn a_server_whose_resets_are_declined_does_not_use_up_the_accounts(t: &T) {
    let site = Site::start(t, 1, &["--boot-timeout=8s"]).await;
    site.mock.robot().servers[0].has_technician = true;
    t.annotate(HOST, FIRST, ENROLL, "true").await;
    site.reports(FIRST, "409 RESET_MANUAL_ACTIVE").await;
    let asked = site.requests("").len();
    site.linger().await;
    assert_eq!(site.requests("").len(), asked);
    site.mock.robot().servers[0].has_technician = false;
    t.host_is(FIRST, "available").await;
    assert_eq!(site.resets(), ["101 type=sw 409", "101 type=sw 200"]);
}
