//! `ferrule hosts cordon`, `uncordon` and `evacuate`, and the annotations that they write.

use ferrule_harness::*;

tests! {
    a_cordoned_host_is_not_chosen_until_it_is_uncordoned,
    a_host_that_is_cordoned_before_its_image_is_given_back,
    a_reservation_does_not_wait_for_a_host_in_maintenance,
    health_checks_and_power_cycles_wait_for_the_end_of_the_maintenance,
    evacuate_shows_the_new_host_and_has_the_machine_replaced,
    evacuate_refuses_what_would_not_come_back,
    one_free_host_is_promised_to_one_evacuation,
    only_an_evacuation_has_a_cordoned_hosts_machine_replaced,
}

const SKIP: &str = "cluster.x-k8s.io/skip-remediation";

async fn a_cordoned_host_is_not_chosen_until_it_is_uncordoned(t: &T) {
    t.site(1).await;
    let reason = async || t.get(HOST, "h0").await.annotation(MAINTENANCE).map(str::to_owned);
    let said = t.ferrule("hosts cordon h0 --reason DIMM --dry-run").await.success();
    assert_eq!(
        (said, reason().await),
        (format!("Host {}/h0 would be in maintenance.\n", t.ns), None)
    );
    for again in ["hosts cordon h0 --reason DIMM", "hosts cordon h0", "hosts uncordon h0 --dry-run"]
    {
        t.ferrule(again).await.success();
        assert_eq!(reason().await.as_deref(), Some("DIMM"));
    }
    assert!(
        t.ferrule("hosts cordon ho")
            .await
            .errors
            .ends_with(&format!("did you mean {}/h0?\n", t.ns))
    );

    t.add_machine("m", json!({})).await;
    t.blocked("m", NO_HOST, "1 host: 1 in maintenance").await;
    assert_eq!(
        t.ferrule("status -o json").await.json().at("/hosts/0/unavailableByCause"),
        &json!({"in maintenance": 1})
    );
    t.ferrule("hosts uncordon h0").await.success();
    t.running("m").await;
}

async fn a_host_that_is_cordoned_before_its_image_is_given_back(t: &T) {
    t.site(1).await;
    t.annotate(IP_POOL, "p", "cluster.x-k8s.io/paused", "").await;
    t.add_machine("m", json!({})).await;
    assert_eq!(t.host_of("m").await, "h0");
    t.ferrule("hosts cordon h0").await.success();
    t.annotate(IP_POOL, "p", "cluster.x-k8s.io/paused", None).await;
    t.blocked("m", NO_HOST, "1 in maintenance").await;
    assert!(t.writes_to(HOST, "h0").iter().all(|it| it.body.at("/spec/image").is_null()));
}

async fn a_reservation_does_not_wait_for_a_host_in_maintenance(t: &T) {
    t.site(1).await;
    t.add_deployment("c", "w", for_machines(json!({"dataTemplate": null}))).await;
    t.add_host("h1", labelled(REUSE_LABEL, "md-w").with(annotated(SIM_HOLD, "inspecting"))).await;
    t.host_is("h1", "inspecting").await;
    t.add_member("w", "m").await;
    t.blocked("m", "WaitingForReusedHost", "h1").await;
    t.ferrule("hosts cordon h1").await.success();
    assert_eq!(t.host_of("m").await, "h0");
    assert_eq!(t.get(HOST, "h1").await.label(REUSE_LABEL), Some("md-w"));
}

async fn health_checks_and_power_cycles_wait_for_the_end_of_the_maintenance(t: &T) {
    t.one_running().await;
    let is_held_off =
        |host: &Value| host.at("/metadata/annotations").to_string().contains("reboot.metal3.io");
    // A power cycle that has begun is called off.
    t.annotate(HOST, "h0", SIM_HOLD_POWER, "").await;
    t.apply(remediation(&t.get(MACHINE, "m").await)).await;
    t.wait(HOST, "h0", is_held_off).await;
    t.ferrule("hosts cordon h0").await.success();
    t.wait(MACHINE, "m", |it| it.annotation(SKIP).is_some()).await;
    t.condition(REMEDIATION, "m", "Remediating", "HostInMaintenance", "h0").await;
    assert!(!is_held_off(&t.get(HOST, "h0").await));
    t.annotate(HOST, "h0", SIM_HOLD_POWER, None).await;

    // Neither switching the host off nor the time that the work takes ends the remediation.
    for online in [false, true] {
        t.patch(HOST, "h0", json!({"spec": {"online": online}})).await;
        t.wait_eq(HOST, "h0", "/status/poweredOn", online).await;
        t.settled().await;
    }
    let status = t.get(REMEDIATION, "m").await["status"].clone();
    assert_eq!(
        json!([status["phase"], status["lastRemediated"], status["retryCount"]]),
        json!([null, null, null])
    );
    t.still_runs("h0", "m").await;

    t.ferrule("hosts uncordon h0").await.success();
    t.wait(MACHINE, "m", |it| it.annotation(SKIP).is_none()).await;
    t.condition(REMEDIATION, "m", "Remediating", "WaitingForRecovery", "").await;

    // The user's own annotation outlasts a maintenance.
    t.annotate(MACHINE, "m", SKIP, "mine").await;
    for command in ["hosts cordon h0", "hosts uncordon h0"] {
        t.ferrule(command).await.success();
        t.settled().await;
        assert_eq!(t.get(MACHINE, "m").await.annotation(SKIP), Some("mine"));
    }
}

async fn evacuate_shows_the_new_host_and_has_the_machine_replaced(t: &T) {
    t.site(1).await;
    // The replacement needs the very address that the old machine frees.
    t.patch(
        IP_POOL,
        "p",
        json!({"spec": {"pools": [{"start": "192.0.2.10", "end": "192.0.2.10"}]}}),
    )
    .await;
    t.add_deployment("c", "w", json!({"nodeReuse": true})).await;
    t.run_member("w", "old").await;
    let refused = t.ferrule("hosts evacuate h0").await;
    assert!(
        refused.errors.contains("Machine old has nowhere to go: 1 host: 1 claimed"),
        "{refused:?}"
    );

    t.add_host("h1", json!({})).await;
    t.host_is("h1", "available").await;
    let said = t.ferrule("hosts evacuate h0 --dry-run").await.success();
    assert!(said.starts_with("The replacement of Machine old would go to host h1,"), "{said}");
    assert!(said.contains("The disks of h0 would be wiped"), "{said}");
    t.settled().await;
    assert_eq!(t.get(HOST, "h0").await.annotation(MAINTENANCE), None);
    t.still_runs("h0", "old").await;

    t.ferrule("hosts evacuate h0 --reason PSU").await.success();
    t.gone(MACHINE, "old").await;
    assert_eq!(t.run_member("w", "new").await, "h1");
    assert_eq!(t.host_is("h0", "available").await.annotation(MAINTENANCE), Some("PSU"));
}

async fn evacuate_refuses_what_would_not_come_back(t: &T) {
    t.site(4).await;
    let owned = t.add_deployment("c", "w", json!({})).await;
    t.add_machine("alone", t.on("h0")).await;
    let control_plane = owned.clone().with(labelled("cluster.x-k8s.io/control-plane", ""));
    t.add_machine_with("only", control_plane, cloned_from("w").with(t.on("h1"))).await;
    t.add_machine_with("kept", owned, cloned_from("w").with(t.on("h2"))).await;
    for machine in ["alone", "only", "kept"] {
        t.running(machine).await;
    }
    t.annotate(HOST, "h2", "ferrule.io/protected", "").await;
    for (host, why) in [
        ("h0", "has no MachineSet or control plane that would replace it"),
        ("h1", "is its control plane's only machine"),
        ("h2", "ferrule.io/protected"),
        ("h3", "no Machine is on it"),
    ] {
        let refused = t.ferrule(&format!("hosts evacuate {host}")).await;
        assert!(refused.code == Some(1) && refused.errors.contains(why), "{refused:?}");
        assert_eq!(t.get(HOST, host).await.annotation(MAINTENANCE), None);
    }
    t.annotate(HOST, "h2", "ferrule.io/protected", None).await;
}

async fn one_free_host_is_promised_to_one_evacuation(t: &T) {
    t.site(3).await;
    t.add_deployment("c", "w", json!({})).await;
    let (first, second) = (t.run_member("w", "a").await, t.run_member("w", "b").await);
    t.annotate(HOST, &first, SIM_HOLD, "deprovisioning").await;
    t.ferrule(&format!("hosts evacuate {first}")).await.success();
    let refused = t.ferrule(&format!("hosts evacuate {second}")).await;
    assert!(refused.errors.contains("Machine b has nowhere to go"), "{refused:?}");

    t.host_is(&first, "deprovisioning").await;
    let again = format!("hosts evacuate {second} --dry-run");
    assert_eq!(t.ferrule(&again).await.code, Some(1));
    t.add_host("h3", json!({})).await;
    t.host_is("h3", "available").await;
    t.ferrule(&again).await.success();
    t.annotate(HOST, &first, SIM_HOLD, None).await;
    t.gone(MACHINE, "a").await;
}

async fn only_an_evacuation_has_a_cordoned_hosts_machine_replaced(t: &T) {
    const REMEDIATE: &str = "cluster.x-k8s.io/remediate-machine";
    t.site(1).await;
    t.add_deployment("c", "w", json!({})).await;
    t.run_member("w", "m").await;
    t.annotate(MACHINE, "m", REMEDIATE, "").await;
    t.ferrule("hosts cordon h0").await.success();
    t.wait(MACHINE, "m", |it| it.annotation(SKIP).is_some()).await;
    t.settled().await;
    t.still_runs("h0", "m").await;

    // An evacuation that its owner has not carried out ends with the maintenance.
    t.patch(MACHINE, "m", json!({"metadata": {"ownerReferences": null}})).await;
    t.annotate(MACHINE, "m", REMEDIATE, MAINTENANCE).await;
    t.condition(MACHINE, "m", "HealthCheckSucceeded", "Evacuating", "h0").await;
    t.ferrule("hosts uncordon h0").await.success();
    t.wait(MACHINE, "m", |it| it.annotation(REMEDIATE).or(it.annotation(SKIP)).is_none()).await;
}
