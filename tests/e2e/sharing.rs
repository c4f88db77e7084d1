//! Hosts and pools that one namespace shares with others. Each party acts as a user who has rights in
//! its own namespace only.

pub mod commands;
pub mod guards;
pub mod isolation;
pub mod pools;

use futures::future::join_all;

use ferrule_harness::*;

tests! {
    tenants_with_the_same_names_race_run_and_leave_nothing => own().sharing(),
    three_parties_must_opt_in_and_none_can_evict => own().sharing(),
    without_the_flag_nothing_crosses => own().with_policies(),
    spread_templates_labels_and_capacity_read_the_owners_hosts => own().sharing(),
    a_reservation_is_one_tenants_and_ends => own().sharing(),
    a_shared_host_is_remediated_serviced_and_left_when_it_fails => own().sharing(),
}

fn spec(spec: Value) -> Value {
    Value::from_iter([("spec", spec)])
}

/// The copies of tenants' Secrets in the owner's namespace.
async fn copies(owner: &T) -> Vec<Value> {
    let mut all = owner.list(SECRET).await;
    all.retain(|it| it.label("ferrule.io/copy-of").is_some());
    all
}

/// Why the machine waits, with the namespace that it asks left out.
async fn refusal(tenant: &T, machine: &str, asked: &str) -> String {
    let machine = tenant.blocked(machine, NO_HOST, NOT_SHARED).await;
    machine.condition("Ready").text("/message").replacen(asked, "ASKED", 1)
}

async fn tenants_with_the_same_names_race_run_and_leave_nothing(t: &T) {
    let all @ Parties { owner, a, b } = &Parties::start(t, 3).await;
    let machines = [(a, "m0"), (b, "m0"), (a, "m1"), (b, "m1")];
    join_all(machines.map(|(tenant, name)| tenant.add_machine(name, all.any()))).await;
    let is_up = |it: &Value| it.text("/status/provisioning/state") == "provisioned";
    let hosts = owner.wait_all(HOST, |all| all.iter().all(is_up)).await;

    let (mut addresses, mut waiting) = (Vec::new(), machines.to_vec());
    for host in &hosts {
        let [namespace, name] =
            ["namespace", "name"].map(|it| host["spec"]["consumerRef"][it].text(""));
        let at = waiting.iter().position(|it| (&*it.0.ns, it.1) == (namespace, name)).unwrap();
        let (tenant, _) = waiting.remove(at);
        let (address, machine) = (tenant.runs_at(name).await, tenant.running(name).await);
        assert_eq!(
            machine.text("/spec/providerID"),
            format!("metal3://{}/{}/{name}", t.ns, host.name())
        );
        assert_eq!(machine.text("/status/userData/name"), format!("{name}-bootstrap"));
        assert!(machine.annotation(BLOCK_MOVE).is_some(), "{machine}");
        // The baremetal operator's webhook refuses a Secret of another namespace.
        for field in ["userData", "metaData", "networkData"] {
            assert_eq!(host["spec"][field]["namespace"], *t.ns, "{host}");
        }
        let given = owner.secret(host.text("/spec/networkData/name"), "networkData").await;
        assert_eq!(given.text("/networks/0/ip_address"), address);
        assert_eq!(host.label(CLUSTER_LABEL), None);
        assert_eq!(
            owner.get(SECRET, &format!("{}-bmc", host.name())).await.label(CLUSTER_LABEL),
            None
        );
        addresses.push(address);
    }
    addresses.sort();
    assert_eq!(addresses, ["192.0.2.10", "192.0.2.11", "192.0.2.12"]);
    let (loser, name) = waiting[0];
    loser.blocked(name, NO_HOST, "3 hosts: 3 claimed").await;
    let copied = copies(owner).await;
    assert!(
        copied.len() == 9 && copied.iter().all(|it| it.owners()[0].starts_with("BareMetalHost/"))
    );
    tokio::join!(owner.stays_quiet(), a.stays_quiet(), b.stays_quiet());

    // A pause is the tenant's own affair.
    a.pause(true).await;
    a.condition(METAL3_MACHINE, "m0", "Paused", "Paused", "").await;
    for host in owner.list(HOST).await {
        assert!(host.annotation(HOST_PAUSED).is_none() && host.annotation(BLOCK_MOVE).is_some());
    }
    a.pause(false).await;

    let winner = if loser.ns == a.ns { b } else { a };
    t.delete(NAMESPACE, &winner.ns).await;
    loser.running(name).await;
    t.gone(NAMESPACE, &winner.ns).await;
    loser.delete(CLUSTER, "c").await;
    loser.holds_nothing().await;
    t.nothing_is_left().await;
    for host in owner.list(HOST).await {
        assert!(!host["metadata"]["annotations"].to_string().contains("ferrule.io/"), "{host}");
    }
}

async fn three_parties_must_opt_in_and_none_can_evict(t: &T) {
    let all @ Parties { owner, a, b } = &Parties::start(t, 2).await;
    owner.patch(HOST_POLICY, "teams", spec(json!({"hostClaimNamespaces": null}))).await;
    owner.apply(policy("broken", json!({"nameMatches": "("}))).await;
    owner
        .apply(policy("paying", json!({"nameMatches": "-a$", "hasLabels": [{"name": "paid"}]})))
        .await;
    owner.events_for("InvalidConfiguration").await;

    let by_name = spec(json!({"hostSelector": {"names": ["h0"]}}));
    for (name, patch) in [
        ("any", all.any()),
        ("listed", all.any().with(by_name)),
        ("named", all.on("h0")),
        ("no-such-host", all.on("h9")),
    ] {
        b.add_machine(name, patch).await;
    }
    b.add_machine("absent", hosts_of("nowhere")).await;
    let words = refusal(b, "absent", "nowhere").await;
    for name in ["any", "listed", "named", "no-such-host"] {
        assert_eq!(refusal(b, name, &t.ns).await, words);
    }
    a.add_machine("unasked", owner.on("h0")).await;
    a.add_machine("local", json!({})).await;
    a.add_machine("m", all.any().with(spec(json!({"hostSelector": {"names": ["h0"]}})))).await;
    a.blocked("m", NO_HOST, NOT_SHARED).await;
    assert!(!t.writes().iter().any(|it| it.is(HOST)));

    // Neither machine that names h0 without leave keeps it from this one.
    t.label(NAMESPACE, &a.ns, "paid", "yes").await;
    a.running("m").await;
    a.blocked("unasked", "InvalidConfiguration", "inNamespace does not name").await;
    a.blocked("local", NO_HOST, "no hosts in the namespace").await;
    let moved = a.merge(&object(METAL3_MACHINE, "m").with(hosts_of("nowhere")), &[]).await;
    assert_eq!(moved.blamed(), ["spec.hostSelector.inNamespace"]);

    owner.remove(HOST_POLICY, "paying").await;
    a.add_machine("late", all.any()).await;
    a.blocked("late", NO_HOST, NOT_SHARED).await;
    a.running("m").await;
    owner.still_runs("h0", "m").await;
    owner.remove(HOST_POLICY, "broken").await;
    all.retire_all().await;
}

async fn without_the_flag_nothing_crosses(t: &T) {
    let all @ Parties { owner, a, b } = &Parties::start(t, 1).await;
    a.add_machine("any", all.any()).await;
    a.add_machine("named", all.on("h0")).await;
    a.add_machine("absent", hosts_of("nowhere")).await;
    a.apply(ip_claim("x", "p")).await;
    let words = refusal(a, "absent", "nowhere").await;
    for name in ["any", "named"] {
        assert_eq!(refusal(a, name, &t.ns).await, words);
    }
    a.wait(IP_CLAIM, "x", |it| it.text("/status/errorMessage").contains(NOT_SHARED)).await;
    assert!(!t.writes().iter().any(|it| it.is(HOST) || it.is(IP_CLAIM) || it.is(SECRET)));
    a.remove(IP_CLAIM, "x").await;

    // A host in one namespace cannot make itself the host of another's machine, nor hold that up.
    let running = json!({"online": true, "image": {"url": IMAGE_URL}});
    owner.patch(HOST, "h0", b.held_by("m").with(spec(running))).await;
    owner.host_is("h0", "provisioned").await;
    b.remove(IP_POOL, "p").await;
    b.apply(pool("p")).await;
    b.add_host("h1", json!({})).await;
    b.add_machine("m", json!({})).await;
    b.running("m").await;
    b.retire("m").await;
    owner.patch(HOST, "h0", spec(json!({"consumerRef": null, "image": null}))).await;
    all.retire_all().await;
}

async fn spread_templates_labels_and_capacity_read_the_owners_hosts(t: &T) {
    let all @ Parties { owner, a, b } = &Parties::start(t, 0).await;
    for (name, rack) in [("h0", "r1"), ("h1", "r1"), ("h2", "r2"), ("h3", "r2")] {
        let nics = json!([{"name": "eno1", "mac": host(name).at("/spec/bootMACAddress")}]);
        let found = json!({"cpu": {"count": 8}, "ramMebibytes": 4096, "nics": nics}).to_string();
        let patch = labelled("site.example/rack", rack)
            .with(annotated("inspect.metal3.io/hardwaredetails", &found))
            .with(annotated("site.example/row", "7"))
            .with(annotated("kubectl.kubernetes.io/last-applied-configuration", "{}"));
        owner.add_host(name, patch).await;
        owner.host_is(name, "available").await;
    }
    let read =
        |key: &str, name: &str| json!({"key": key, "object": "baremetalhost", "annotation": name});
    let annotations = [
        read("row", "site.example/row"),
        read("spec", "kubectl.kubernetes.io/last-applied-configuration"),
    ];
    let meta_data =
        json!({"fromAnnotations": annotations, "namespaces": [{"key": "metal3-namespace"}]});
    let spread = json!({"spread": {"hostLabel": "site.example/rack", "policy": "Required"}});
    let patch = all.any().with(spec(json!({"placement": spread, "dataTemplate": {"name": "u"}})));
    for tenant in [a, b] {
        tenant.apply(template("u").with(spec(json!({"metaData": meta_data})))).await;
        tenant.annotate(METAL3_CLUSTER, "c", SYNC_PREFIXES, "site.example").await;
        let mut racks = Vec::new();
        for name in ["m0", "m1"] {
            tenant.add_machine(name, patch.clone()).await;
            tenant.running(name).await;
            let machine =
                tenant.wait(MACHINE, name, |it| it.label("site.example/rack").is_some()).await;
            racks.extend(machine.label("site.example/rack").map(str::to_owned));
        }
        racks.sort();
        assert_eq!(racks, ["r1", "r2"]);
    }
    let data = a.secret("m0-metadata", "metaData").await;
    let id = format!("{}/{}/m0", t.ns, a.host_of("m0").await);
    assert_eq!(
        json!([data["row"], data["spec"], data["metal3-namespace"], data["providerid"]]),
        json!(["7", "", t.ns, id])
    );

    a.apply(machine_template("w", for_machines(all.any()["spec"].take()))).await;
    a.wait_eq(
        METAL3_MACHINE_TEMPLATE,
        "w",
        "/status/capacity",
        json!({"cpu": "8", "memory": "4Gi"}),
    )
    .await;
    owner.remove(HOST_POLICY, "teams").await;
    a.wait_eq(METAL3_MACHINE_TEMPLATE, "w", "/status/capacity", Value::Null).await;
}

async fn a_reservation_is_one_tenants_and_ends(t: &T) {
    const UNTIL: &str = "ferrule.io/reserved-until";
    let all @ Parties { owner, a, b } = &Parties::start(t, 1).await;
    let reusing = for_machines(all.any()["spec"].take()).with(json!({"nodeReuse": true}));
    for tenant in [a, b] {
        tenant.add_deployment("c", "workers", reusing.clone()).await;
    }
    // A machine that never ran reserves nothing.
    owner.patch(IP_POOL, "p", spec(json!({"sharedWith": [b.ns]}))).await;
    a.condition(IP_POOL, "p", "Ready", "InvalidConfiguration", NOT_SHARED).await;
    a.add_member("workers", "brief").await;
    a.blocked("brief", "WaitingForMetal3Data", NOT_SHARED).await;
    a.retire("brief").await;
    assert_eq!(owner.get(HOST, "h0").await.label(REUSE_LABEL), None);
    owner.patch(IP_POOL, "p", spec(json!({"sharedWith": t.tenant_names()}))).await;

    a.run_member("workers", "m0").await;
    a.retire("m0").await;
    let host = owner.wait(HOST, "h0", |it| it.annotation(UNTIL).is_some()).await;
    assert_eq!(host.label(REUSE_LABEL), Some(&*format!("{}_md-workers", a.ns)));
    assert_eq!(copies(owner).await, [Value::Null; 0]);

    b.add_machine("named", all.on("h0")).await;
    b.blocked("named", NO_HOST, "is kept for another namespace").await;
    b.retire("named").await;
    b.add_member("workers", "m0").await;
    b.blocked("m0", NO_HOST, "1 reserved for another group").await;
    a.run_member("workers", "m1").await;
    a.condition(
        METAL3_MACHINE,
        "m1",
        "AssociateBareMetalHost",
        "AssociateBareMetalHostViaNodeReuseSuccess",
        "",
    )
    .await;

    // However long the group stays, and even while its cluster is paused.
    a.retire("m1").await;
    a.pause(true).await;
    owner.wait(HOST, "h0", |it| it.annotation(UNTIL).is_some()).await;
    owner.annotate(HOST, "h0", UNTIL, "2001-01-01T00:00:00Z").await;
    b.running("m0").await;

    b.retire("m0").await;
    owner.wait(HOST, "h0", |it| it.annotation(UNTIL).is_some()).await;
    b.delete(MACHINE_DEPLOYMENT, "workers").await;
    all.retire_all().await;
}

async fn a_shared_host_is_remediated_serviced_and_left_when_it_fails(t: &T) {
    let all @ Parties { owner, a, b } = &Parties::start(t, 2).await;
    owner.annotate(HOST, "h0", SIM_BROKEN, "no disk").await;
    owner.annotate(HOST, "h1", MAINTENANCE, "").await;
    a.add_machine("m", all.any().with(spec(json!({"provisioningAttempts": 1})))).await;
    owner.wait(HOST, "h0", |it| it.annotation(UNHEALTHY).is_some()).await;
    owner.annotate(HOST, "h1", MAINTENANCE, None).await;
    a.running("m").await;
    assert_eq!(a.host_of("m").await, "h1");
    eventually("h0's copies to go", async || {
        let left = copies(owner).await.len();
        if left == 3 { Ok(()) } else { Err(left) }
    })
    .await;

    // The other tenant's remediation of a machine of the same name reaches no host.
    b.add_machine("m", all.on("h1")).await;
    b.blocked("m", "HostConflict", "held from another namespace").await;
    b.apply(remediation(&b.get(MACHINE, "m").await)).await;
    b.condition(REMEDIATION, "m", "Remediating", "", "holds no host").await;
    b.retire("m").await;
    let cycles =
        || t.writes_to(HOST, "h1").iter().filter(|it| it.body.to_string().contains("hard")).count();
    assert_eq!(cycles(), 0);
    a.apply(remediation(&a.get(MACHINE, "m").await)).await;
    a.wait_eq(REMEDIATION, "m", "/status/phase", "Waiting").await;
    a.remove(REMEDIATION, "m").await;
    owner.wait_eq(HOST, "h1", "/status/poweredOn", true).await;
    assert_eq!(cycles(), 1);

    let said = owner.ferrule("hosts cordon h1 --reason DIMM").await.success();
    assert!(said.contains(&format!("Metal3Machine {}/m stays", a.ns)), "{said}");
    a.wait(MACHINE, "m", |it| it.annotation("cluster.x-k8s.io/skip-remediation").is_some()).await;
    owner.annotate(HOST, "h1", "ferrule.io/protected", "").await;
    a.try_delete(MACHINE, "m", &[]).await.forbidden(&["host h1 is protected"]);
    owner.annotate(HOST, "h1", "ferrule.io/protected", None).await;
    all.retire_all().await;
}
