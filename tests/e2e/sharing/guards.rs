//! The guards that must hold although the host is in another namespace.

use super::*;

tests! {
    an_address_is_not_freed_while_the_shared_host_runs => own().sharing(),
    a_host_that_has_lost_its_machine_keeps_its_address_and_the_endpoint => own().sharing(),
    the_deprovision_limit_counts_each_tenants_own_shared_hosts => own().sharing(),
    only_the_owner_decides_on_cleaning => own().sharing(),
}

async fn an_address_is_not_freed_while_the_shared_host_runs(t: &T) {
    let all @ Parties { owner, a, b } = &Parties::start(t, 2).await;
    owner.patch(IP_POOL, "p", ending_at(10)).await;
    owner.annotate(HOST, "h0", SIM_HOLD, "deprovisioning").await;
    a.add_machine("m", all.on("h0")).await;
    assert_eq!(a.runs_at("m").await, "192.0.2.10");
    b.add_machine("m", all.on("h1")).await;
    let still_held = async || {
        a.settled().await;
        a.holds_an_address().await;
        b.blocked("m", "WaitingForMetal3Data", "Exhausted").await;
    };
    for (kind, name) in [(IP_CLAIM, "t-0-p"), (DATA, "t-0"), (DATA_CLAIM, "m"), (IP_POOL, "p")] {
        a.delete(kind, name).await;
    }
    still_held().await;
    // Now only the data says which namespace the host is in.
    a.remove_by_force(METAL3_MACHINE, "m").await;
    owner.host_is("h0", "deprovisioning").await;
    still_held().await;
    owner.annotate(HOST, "h0", SIM_HOLD, None).await;
    assert_eq!(b.runs_at("m").await, "192.0.2.10");
    a.gone(IP_POOL, "p").await;
    a.remove(MACHINE, "m").await;

    // A host that its owner has neither cleaned nor switched off runs on after its release.
    let runs_on = json!({"disablePowerOff": true, "automatedCleaningMode": "disabled"});
    owner.patch(HOST, "h1", spec(runs_on)).await;
    b.retire("m").await;
    a.apply(pool_from("p", &t.ns)).await;
    a.add_machine("next", all.on("h0")).await;
    a.blocked("next", "WaitingForMetal3Data", "Exhausted").await;
    b.stays_quiet().await;
    assert_eq!(b.names(IP_CLAIM).await, ["t-0-p"]);
    owner
        .patch(HOST_POLICY, "teams", spec(json!({"hostClaimNamespaces": {"names": [a.ns]}})))
        .await;
    owner.patch(HOST, "h1", spec(json!({"disablePowerOff": false, "online": false}))).await;
    assert_eq!(a.runs_at("next").await, "192.0.2.10");
    all.retire_all().await;
}

async fn a_host_that_has_lost_its_machine_keeps_its_address_and_the_endpoint(t: &T) {
    let all @ Parties { owner, a, b } = &Parties::start(t, 2).await;
    a.add_machine("m", all.on("h0")).await;
    a.running("m").await;
    owner.patch(HOST, "h0", spec(json!({"consumerRef": null}))).await;
    a.settled().await;
    a.delete(MACHINE, "m").await;
    tokio::join!(a.settled(), owner.settled());
    a.holds_an_address().await;
    assert_eq!(copies(owner).await.len(), 3);

    // Without a data template, only the endpoint's claim says which namespace the host is in.
    let from_pool =
        json!({"controlPlaneEndpoint": null, "controlPlaneEndpointFromPool": {"name": "p"}});
    b.add_cluster("d", spec(from_pool)).await;
    b.add_machine_with("m", spec(json!({"clusterName": "d"})), no_template().with(all.on("h1")))
        .await;
    b.running("m").await;
    owner.annotate(HOST, "h1", SIM_HOLD, "deprovisioning").await;
    b.remove_by_force(METAL3_MACHINE, "m").await;
    b.delete(CLUSTER, "d").await;
    b.condition(METAL3_CLUSTER, "d", "Ready", "", "running host h1").await;
    assert_eq!(owner.list(IP_ADDRESS).await.len(), 2);

    owner.annotate(HOST, "h1", SIM_HOLD, None).await;
    owner.annotate(HOST, "h0", BLOCK_MOVE, None).await;
    owner
        .patch(
            HOST,
            "h0",
            spec(json!({"image": null, "userData": null, "metaData": null, "networkData": null})),
        )
        .await;
    all.retire_all().await;
}

async fn the_deprovision_limit_counts_each_tenants_own_shared_hosts(t: &T) {
    let all @ Parties { owner, a, b } = &Parties::start(t, 5).await;
    let machines = [(a, "h0"), (a, "h1"), (a, "h2"), (b, "h3"), (b, "h4")];
    join_all(machines.map(async |(tenant, name)| {
        owner.annotate(HOST, name, SIM_HOLD, "deprovisioning").await;
        tenant.add_machine(name, no_template().with(all.on(name))).await;
        tenant.running(name).await;
    }))
    .await;
    for tenant in [a, b] {
        tenant.patch(METAL3_CLUSTER, "c", spec(json!({"maxConcurrentDeprovisions": 1}))).await;
        tenant.settled().await;
        tenant.delete(CLUSTER, "c").await;
    }
    let wiped = |all: &[Value], tenant: &T| {
        let theirs = all.iter().filter(|it| it.text("/spec/consumerRef/namespace") == tenant.ns);
        theirs.filter(|it| it.at("/spec/image").is_null()).count()
    };
    owner.wait_all(HOST, |all| wiped(all, a) > 0 && wiped(all, b) > 0).await;
    owner.settled().await;
    let hosts = owner.list(HOST).await;
    assert_eq!((wiped(&hosts, a), wiped(&hosts, b)), (1, 1));
    for (_, name) in machines {
        owner.annotate(HOST, name, SIM_HOLD, None).await;
    }
    all.retire_all().await;
}

async fn only_the_owner_decides_on_cleaning(t: &T) {
    const MODE: &str = "/spec/automatedCleaningMode";
    let all @ Parties { owner, a, b } = &Parties::start(t, 2).await;
    let mode = |mode: &str| spec(json!({"automatedCleaningMode": mode}));
    let keeping =
        metal3_machine("k").with(all.any()).with(spec(json!({"keepDisks": "WithinGroup"})));
    assert_eq!(a.post(&keeping, &[DRY_RUN]).await.blamed(), ["spec.keepDisks"]);
    let sparing = all.on("h0").with(mode("disabled"));
    assert!(
        a.post(&metal3_machine("m").with(sparing.clone()), &[DRY_RUN]).await.warns("is ignored")
    );

    // As one of the owner's own machines leaves a host.
    owner
        .patch(
            HOST,
            "h0",
            mode("disabled").with(annotated("ferrule.io/cleaning-disabled", "inherited")),
        )
        .await;
    owner.patch(HOST, "h1", mode("disabled")).await;
    a.apply(machine_template("w", for_machines(mode("disabled")["spec"].take()))).await;
    a.add_machine("m", sparing.with(cloned_from("w"))).await;
    a.add_machine("n", all.on("h1").with(mode("metadata"))).await;
    a.running("n").await;
    a.blocked("m", NO_HOST, "holds the owner's data").await;
    let by_name = spec(json!({"hostSelector": {"names": ["h0"]}}));
    b.add_machine("any", all.any().with(by_name)).await;
    b.blocked("any", NO_HOST, "1 holds the owner's data").await;
    b.retire("any").await;
    owner.patch(HOST, "h0", mode("metadata")).await;
    a.running("m").await;
    a.condition(METAL3_MACHINE, "m", "AssociateBareMetalHost", "", "cleaned all the same").await;
    // Nor does a field that got past admission.
    t.in_namespace(&a.ns).await.skip_admission().await;
    a.patch(METAL3_MACHINE, "m", spec(json!({"keepDisks": "WithinGroup"}))).await;
    all.retire_all().await;

    assert!(t.writes_to(HOST, "h0").iter().all(|it| it.body.text(MODE) != "disabled"));
    assert_eq!(owner.get(HOST, "h0").await.text(MODE), "metadata");
    assert_eq!(owner.get(HOST, "h1").await.text(MODE), "disabled");
}
