//! Exit 0 and a tick mean that it is so.

use super::viewer::Viewer;
use ferrule_harness::*;

tests! {
    an_edit_that_is_not_applied_is_not_ticked,
    status_shows_hosts_that_are_off_in_error_or_protected,
    plan_counts_the_machines_that_then_come_up,
    a_namespace_that_does_not_exist_is_an_error,
}

async fn an_edit_that_is_not_applied_is_not_ticked(t: &T) {
    t.one_running().await;
    t.apply(template("t2")).await;
    let edit = json!({"dataTemplate": {"name": "t2"}, "image": {"url": "https://example.com/new"}});
    t.patch(METAL3_MACHINE, "m", json!({"spec": edit})).await;
    t.settled().await;
    let said = Viewer::in_namespace(t).await.text(&["explain", "m"]).await;
    assert!(said.contains("t-0  from template t, t2 is not applied"), "{said}");
    assert!(said.contains("already has its image: spec.dataTemplate, spec.image."), "{said}");
}

async fn status_shows_hosts_that_are_off_in_error_or_protected(t: &T) {
    t.site(3).await;
    for (machine, host) in [("off", "h0"), ("sick", "h1"), ("well", "h2")] {
        t.add_machine(machine, t.on(host)).await;
        t.running(machine).await;
    }
    t.patch(HOST, "h0", json!({"spec": {"online": false}})).await;
    t.wait_eq(HOST, "h0", "/status/poweredOn", false).await;
    t.patch_status(HOST, "h1", json!({"errorMessage": "the BMC is silent"})).await;
    t.annotate(HOST, "h2", "ferrule.io/protected", "").await;

    let viewer = Viewer::in_namespace(t).await;
    let text = viewer.text(&["status"]).await;
    for fact in ["host h0 is powered off", "h1 reports an error: the BMC is", "protected: h2"] {
        assert!(text.contains(fact), "{text}");
    }
    let status = viewer.json(&["status"]).await;
    let reasons = status.items("/waiting").iter().map(|it| it.text("/blocker/reason"));
    assert_eq!(reasons.collect::<Vec<_>>(), ["HostPoweredOff", "HostError"]);
    assert_eq!(status["hosts"][0]["protected"], json!(["h2"]));
    assert!(viewer.text(&["explain", "off"]).await.contains("/off is down"));
    t.annotate(HOST, "h2", "ferrule.io/protected", None).await;
}

/// Each answer is the same from files, and the last is what then happens.
async fn plan_counts_the_machines_that_then_come_up(t: &T) {
    let plans = async |count: usize, why: &str| {
        let live = t.ferrule("plan w --count 7 -o json").await;
        let plan = live.json();
        assert_eq!((live.code, plan.items("/hosts").len()), (Some(1), count), "{plan}");
        assert!(plan["waiting"].to_string().contains(why), "{plan}");
        let kinds = "bmh,ippools,ipclaims,ipaddresses.ipam.metal3.io,m3mt,m3dt";
        let dump = t.kubectl(&format!("get {kinds} -o json"), "").await.success();
        let mut offline = tokio::process::Command::from(ferrule());
        offline.args(["plan", "w", "--count", "7", "-o", "json", "-f", "-"]);
        assert_eq!(Exit::of(offline, &dump).await.json()["hosts"], plan["hosts"]);
    };
    t.site(7).await;
    let using = |name: &str| json!({"spec": {"dataTemplate": {"name": name}}});
    t.apply(machine_template("w", json!({"template": using("tt")}))).await;
    plans(0, "Metal3DataTemplate tt does not exist").await;

    t.apply(machine_template("w", json!({}))).await;
    assert!(t.ferrule("plan w --count 7").await.success().starts_with("7 of 7 would come up"));
    for host in ["h0", "h1"] {
        let nics = json!([{"name": "eth0", "mac": "00:00:5e:00:53:aa"}]);
        t.patch_status(HOST, host, json!({"hardware": {"nics": nics}})).await;
    }
    plans(5, "2 do not fit the data template; host h0 does not fit").await;

    t.patch(IP_POOL, "p", ending_at(13)).await;
    t.lease(ip_claim("other", "p")).await;
    plans(3, "Exhausted").await;

    for number in 0..7 {
        t.add_machine(&format!("m{number}"), json!({})).await;
    }
    let is_ready = |it: &&Value| it.condition("Ready")["status"] == "True";
    t.wait_all(METAL3_MACHINE, |all| all.iter().filter(is_ready).count() == 3).await;
    t.settled().await;
    assert_eq!(t.list(METAL3_MACHINE).await.iter().filter(is_ready).count(), 3);
}

async fn a_namespace_that_does_not_exist_is_an_error(t: &T) {
    for command in ["check", "check -o json", "status", "status --watch", "explain m", "plan w"] {
        let line = format!("{command} -n prdo");
        let exit = tokio::time::timeout(std::time::Duration::from_secs(30), t.ferrule(&line));
        let Exit { code, output, errors } = exit.await.unwrap();
        assert_eq!(
            (code, &*output, &*errors),
            (Some(1), "", "error: there is no namespace prdo\n")
        );
    }
    // One that is merely empty is not, even to someone who may see no other.
    assert!(t.ferrule("check").await.success().contains("Every invariant holds"));
    Viewer::in_namespace(t).await.text(&["status"]).await;
}
