//! What a burst of writes means for a bystander.

use futures::future::join_all;

use ferrule_harness::*;

tests! {
    a_wait_is_reported_once_the_burst_is_over => own(),
}

/// Also tests [`T::settled`], to which a report that stands back must not look like silence.
async fn a_wait_is_reported_once_the_burst_is_over(t: &T) {
    let bystander = T::new(t.sandbox.clone(), true, "bystander".into()).await;
    bystander.apply(metal3_machine("m")).await;
    bystander.blocked("m", "WaitingForMetal3MachineOwnerRef", "").await;

    let spec = json!({"prefix": 64, "gateway": null, "pools": [{"subnet": "2001:db8::/64"}]});
    t.apply(pool("p").with(json!({"spec": spec})).with(annotated(PAUSED, ""))).await;
    join_all((0..500).map(|number| t.apply(ip_claim(&format!("c{number}"), "p")))).await;
    t.annotate(IP_POOL, "p", PAUSED, None).await;
    t.wait_all(IP_ADDRESS, |all| !all.is_empty()).await;

    bystander.patch_status(METAL3_MACHINE, "m", json!({"conditions": null})).await;
    bystander.settled().await;
    let machine = bystander.get(METAL3_MACHINE, "m").await;
    assert_eq!(machine.condition("Ready")["status"], "False", "{}", machine["status"]);
}
