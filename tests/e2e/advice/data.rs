//! Data templates and pools.

use super::*;

tests! {
    a_template_that_is_missing_or_does_not_fit,
    a_wrong_pool_name_is_corrected_for_the_next_machine_too,
    a_pool_that_was_deleted_while_in_use,
    a_pool_that_cannot_serve,
    a_pool_whose_addresses_only_rest,
    a_pool_of_another_provider,
}

async fn a_template_that_is_missing_or_does_not_fit(t: &T) {
    t.site(1).await;
    t.add_machine("m", using("late")).await;
    let create = t.apply(template_for("late", "eth7", "p"));
    t.heed("m", "late does not exist", Action::CreateTemplate, create).await;
    let nics = json!({"nics": [{"name": "eth7", "mac": "00:00:5e:00:53:aa"}]}).to_string();
    let add = t.add_host("h1", annotated("inspect.metal3.io/hardwaredetails", &nics));
    t.heed("m", "NIC name not found eth7", Action::FitHost, add).await;
    t.running("m").await;
}

async fn a_wrong_pool_name_is_corrected_for_the_next_machine_too(t: &T) {
    t.site(1).await;
    t.apply(template_for("typo", "eno1", "pp")).await;
    t.apply(machine_template("w", json!({"template": using("typo")}))).await;
    t.add_machine("m", using("typo").with(cloned_from("w"))).await;
    t.follow("m", "IPPool pp does not exist", Action::UseOtherTemplate, &[("NAME", "t")]).await;
    t.running("m").await;
    let template = t.get(METAL3_MACHINE_TEMPLATE, "w").await;
    assert_eq!(template.text("/spec/template/spec/dataTemplate/name"), "t");
    assert_eq!(t.names(IP_CLAIM).await, ["t-0-p"]);
}

async fn a_pool_that_was_deleted_while_in_use(t: &T) {
    t.one_running().await;
    t.delete(IP_POOL, "p").await;
    t.add_host("h1", json!({})).await;
    t.add_machine("n", json!({})).await;
    t.told("n", "IPPool p is being deleted", Action::ReplacePool).await;
    t.apply(pool("copy")).await;
    t.apply(template_for("t2", "eno1", "copy")).await;
    t.follow("n", "IPPool p is being deleted", Action::ReplacePool, &[("NAME", "t2")]).await;
    t.running("n").await;
    assert_eq!(t.names(IP_ADDRESS).await, ["copy-192-0-2-11", "p-192-0-2-10"]);
}

async fn a_pool_that_cannot_serve(t: &T) {
    t.site(1).await;
    let faulty = spec(json!({"provider": {"name": "absent"}, "prefix": null}));
    t.patch(IP_POOL, "p", faulty).await;
    t.annotate(IP_POOL, "p", PAUSED, "").await;
    t.add_machine("m", json!({})).await;
    t.follow("m", "which is paused", Action::Unpause, &[]).await;
    let correct = t.patch(IP_POOL, "p", spec(json!({"provider": null})));
    t.heed("m", "no IPAM provider named absent", Action::RegisterProvider, correct).await;
    let mend = t.patch(IP_POOL, "p", spec(json!({"prefix": 24})));
    t.heed("m", "prefix", Action::MendCause, mend).await;
    t.running("m").await;
}

async fn a_pool_whose_addresses_only_rest(t: &T) {
    t.site(1).await;
    t.patch(IP_POOL, "p", ending_at(10).with(spec(json!({"reuseDelaySeconds": 3600})))).await;
    t.lease(ip_claim("earlier", "p")).await;
    t.remove(IP_CLAIM, "earlier").await;
    let resting = t.get(IP_ADDRESS, "p-192-0-2-10").await;
    let until: jiff::Timestamp = resting.annotation(REUSABLE_AFTER).unwrap().parse().unwrap();
    let cause = format!("a released address rests until {until:.0}");
    t.condition(IP_POOL, "p", "AddressesAvailable", "PoolExhausted", &cause).await;
    t.apply(machine_template("w", json!({}))).await;
    assert!(t.ferrule("plan w").await.output.contains(&cause));

    t.add_machine("m", json!({})).await;
    let time_passes =
        t.annotate(IP_ADDRESS, resting.name(), REUSABLE_AFTER, "2001-01-01T00:00:00Z");
    t.heed("m", &cause, Action::Wait, time_passes).await;
    t.running("m").await;
    t.patch(IP_POOL, "p", spec(json!({"reuseDelaySeconds": null}))).await;
}

async fn a_pool_of_another_provider(t: &T) {
    let pool = json!({"name": "theirs", "apiGroup": "ipam.example.com", "kind": "ExamplePool"});
    let mut foreign = template("foreign");
    foreign["spec"]["networkData"]["networks"]["ipv4"][0]["fromPoolRef"] = pool.clone();
    t.site(1).await;
    t.apply(foreign).await;
    t.apply(machine_template("w", json!({"template": using("foreign")}))).await;
    let plan = t.ferrule("plan w").await.success();
    assert!(plan.contains("Not checked: whether the provider of ExamplePool theirs"), "{plan}");

    t.add_machine("m", using("foreign")).await;
    let provider = async {
        let claim = t.names(CAPI_IP_CLAIM).await.remove(0);
        let lease = json!({"address": "192.0.2.7", "prefix": 24, "claimRef": {"name": claim}, "poolRef": pool});
        t.apply(with_spec(CAPI_IP_ADDRESS, "given", lease)).await;
        t.patch_status(CAPI_IP_CLAIM, &claim, json!({"addressRef": {"name": "given"}})).await;
    };
    t.heed("m", "theirs", Action::StartProvider, provider).await;
    t.running("m").await;
}
