//! Choosing, claiming and keeping a host.

pub mod conflicts;
pub mod failures;
pub mod passed_over;
pub mod spec;

use futures::future::join_all;

use ferrule_harness::*;

tests! {
    only_an_eligible_host_is_chosen,
    every_selector_operator_picks_its_host,
    a_failure_domain_is_preferred_and_a_fallback_is_reported,
    the_fifth_machine_on_four_hosts_says_why_and_takes_the_next,
    each_object_above_a_machine_wakes_it_and_no_other,
    a_machine_on_its_way_out_takes_no_host,
    the_bmc_secret_is_labelled_only_once_the_claim_is_stored,
    a_host_is_written_twice_and_can_then_be_switched_off,
    a_hosts_error_reaches_the_machine_and_one_event,
    no_reference_leaves_the_namespace,
    fifty_cycles_on_two_hosts_end_clean,
    a_rolling_change_leaves_the_old_machine_as_it_is,
}

const DOMAIN: &str = "infrastructure.cluster.x-k8s.io/failure-domain";

async fn only_an_eligible_host_is_chosen(t: &T) {
    t.site(0).await;
    t.add_host("h0", annotated(SIM_HOLD, "inspecting")).await;
    t.host_is("h0", "inspecting").await;
    let foreign = json!({"apiVersion": "example.com/v1", "kind": "Metal3Machine", "name": "m"});
    let barred = [
        ("h1", annotated(HOST_PAUSED, "")),
        ("h2", annotated(HOST_DETACHED, "")),
        ("h3", annotated(UNHEALTHY, "")),
        ("h4", annotated("capi.metal3.io/unhealthy", "")),
        ("h5", json!({"spec": {"consumerRef": foreign}})),
        ("h6", json!({"spec": {"image": {"url": IMAGE_URL}}})),
        ("h7", with_metadata("finalizers", &[json!("example.com/hold")])),
        ("h8", json!({})),
    ];
    join_all(barred.map(async |(name, patch)| {
        t.add_host(name, json!({})).await;
        t.host_is(name, "available").await;
        t.patch(HOST, name, patch).await;
    }))
    .await;
    t.delete(HOST, "h7").await;
    t.patch_status(HOST, "h8", json!({"errorMessage": "the BMC does not answer"})).await;
    // The reconciler has seen all of that once it has seen this later change.
    t.add_host("h9", annotated(SIM_HOLD, "registering")).await;
    let selector = json!({"spec": {"hostSelector": {"matchLabels": {"no": "host"}}}});
    t.add_machine("probe", selector).await;
    t.blocked("probe", NO_HOST, "10 hosts").await;

    t.add_machine("m", json!({})).await;
    let machine = t.blocked("m", NO_HOST, "10 hosts").await;
    for cause in
        ["1 inspecting", "1 paused", "1 detached", "2 marked unhealthy", "1 claimed", "1 in error"]
    {
        assert!(machine.condition("Ready").text("/message").contains(cause), "{cause}: {machine}");
    }
    // Asking for a host by name is no way round.
    for (name, host, why) in
        [("a", "h2", "detached"), ("b", "h3", "unhealthy"), ("d", "h8", "does not answer")]
    {
        t.add_machine(name, t.on(host)).await;
        t.blocked(name, NO_HOST, why).await;
        t.delete(MACHINE, name).await;
    }
    assert!(!t.writes().iter().any(|write| write.is(HOST)));

    t.annotate(HOST, "h0", SIM_HOLD, None).await;
    assert_eq!(t.host_of("m").await, "h0");
}

async fn every_selector_operator_picks_its_host(t: &T) {
    t.add_cluster("c", json!({})).await;
    // The operator and its values, then the `size` of a host that matches and of one that does not.
    let cases: [(&str, &[&str], _, _); 9] = [
        ("=", &["1"], Some("1"), Some("2")),
        ("==", &["1"], Some("1"), None),
        ("!=", &["1"], None, Some("1")),
        ("In", &["1", "2"], Some("2"), Some("3")),
        ("notin", &["1", "2"], Some("3"), Some("2")),
        ("exists", &[], Some("1"), None),
        ("!", &[], None, Some("1")),
        ("gt", &["9"], Some("10"), Some("9")),
        ("lt", &["10"], Some("9"), Some("10")),
    ];
    let cases = cases.into_iter().enumerate();
    join_all(cases.map(async |(number, (operator, values, good, bad))| {
        let (name, host) = (format!("m{number}"), format!("h{number}"));
        t.add_host(&host, labelled("for", &name)).await;
        t.label(HOST, &host, "size", bad).await;
        t.host_is(&host, "available").await;
        let expression = json!({"key": "size", "operator": operator, "values": values});
        let selector = json!({"matchLabels": {"for": name}, "matchExpressions": [expression]});
        t.add_machine(&name, no_template().with(json!({"spec": {"hostSelector": selector}}))).await;
        t.blocked(&name, NO_HOST, "size").await;
        t.label(HOST, &host, "size", good).await;
        assert_eq!(t.host_of(&name).await, host, "{operator}");
    }))
    .await;

    let expression = json!({"key": "size", "operator": "DoesNotExist", "values": []});
    t.add_machine("bad", json!({"spec": {"hostSelector": {"matchExpressions": [expression]}}}))
        .await;
    t.blocked("bad", NO_HOST, "spec.hostSelector.matchExpressions").await;
}

async fn a_failure_domain_is_preferred_and_a_fallback_is_reported(t: &T) {
    t.site(4).await;
    for (host, domain) in [("h0", "east"), ("h1", "east"), ("h3", "east"), ("h2", "west")] {
        t.label(HOST, host, DOMAIN, domain).await;
    }
    let in_west = json!({"spec": {"failureDomain": "west"}});
    t.add_machine_with("inside", in_west.clone(), no_template()).await;
    let inside = t.running("inside").await;
    assert_eq!(t.host_of("inside").await, "h2");
    assert_eq!(
        [inside.text("/spec/failureDomain"), inside.text("/status/failureDomain")],
        ["west"; 2]
    );
    assert_eq!(inside.condition("AssociateBareMetalHost").text("/message"), "");

    t.add_machine_with("outside", in_west, no_template()).await;
    let outside = t.running("outside").await;
    assert_eq!(outside.text("/status/failureDomain"), "east");
    let remark = outside.condition("AssociateBareMetalHost").text("/message");
    assert!(remark.contains("outside the failure domain west"), "{remark}");
}

/// Nothing polls: the machine is silent while it waits, and the freed host wakes it.
async fn the_fifth_machine_on_four_hosts_says_why_and_takes_the_next(t: &T) {
    t.site(4).await;
    join_all(["m0", "m1", "m2", "m3"].map(async |name| {
        t.add_machine(name, no_template()).await;
        t.running(name).await;
    }))
    .await;
    t.add_machine("m4", no_template()).await;
    t.blocked("m4", NO_HOST, "4 hosts: 4 claimed").await;
    assert!(t.events_for(NO_HOST).await.iter().any(|event| event.contains("4 claimed")));
    t.stays_quiet().await;

    let freed = t.host_of("m2").await;
    t.delete(MACHINE, "m2").await;
    t.running("m4").await;
    assert_eq!(t.host_of("m4").await, freed);
}

/// The simulated Cluster API sets no deprecated condition, so none can be what is waited for. And
/// `Ready` is false, saying what is awaited, until the machine is provisioned.
async fn each_object_above_a_machine_wakes_it_and_no_other(t: &T) {
    t.apply(metal3_machine("bystander")).await;
    t.apply(metal3_machine("m").with(no_template())).await;
    for name in ["bystander", "m"] {
        t.blocked(name, "WaitingForMetal3MachineOwnerRef", "waiting for a Machine").await;
    }
    t.apply(machine("m").with(annotated(SIM_HOLD, "bootstrap"))).await;
    let owner = t.get(MACHINE, "m").await.as_owner();
    t.patch(METAL3_MACHINE, "m", with_metadata("ownerReferences", &[owner])).await;
    t.blocked("m", "WaitingForClusterInfrastructureReady", "Cluster c does not exist").await;
    t.apply(cluster("c")).await;
    t.blocked("m", "WaitingforMetal3Cluster", "Metal3Cluster c does not exist").await;
    t.apply(metal3_cluster("c").with(annotated("cluster.x-k8s.io/paused", ""))).await;
    t.blocked("m", "WaitingForClusterInfrastructureReady", "infrastructure of Cluster c").await;
    t.annotate(METAL3_CLUSTER, "c", "cluster.x-k8s.io/paused", None).await;
    let waiting = t.blocked("m", "WaitingForBootstrapData", "Machine m").await;
    let old = waiting.items("/status/deprecated/v1beta1/conditions");
    let old = old.iter().find(|it| it["type"] == "AssociateBMH").unwrap();
    assert_eq!([old.text("/reason"), old.text("/severity")], ["WaitingForBootstrapReady", "Info"]);
    t.annotate(MACHINE, "m", SIM_HOLD, None).await;
    t.blocked("m", NO_HOST, "no hosts").await;
    t.add_host("h0", annotated(SIM_HOLD, "provisioning")).await;
    let waiting = t.blocked("m", "WaitingForHostProvisioning", "h0").await;
    assert!(waiting.at("/status/initialization").is_null());
    t.annotate(HOST, "h0", SIM_HOLD, None).await;

    let ready = t.running("m").await;
    assert_eq!(ready.condition("Metal3DataReady")["reason"], "SecretsSetExternally");
    assert_eq!(t.writes_to(METAL3_MACHINE, "bystander").len(), 1);
}

async fn a_machine_on_its_way_out_takes_no_host(t: &T) {
    t.site(0).await;
    t.add_machine("m", json!({})).await;
    t.blocked("m", NO_HOST, "no hosts").await;
    // Cluster API has yet to pass the deletion on, as while a hook holds it.
    t.annotate(MACHINE, "m", "cluster.x-k8s.io/paused", "").await;
    t.delete(MACHINE, "m").await;
    t.blocked("m", "WaitingForMetal3MachineOwnerRef", "is being deleted").await;
    t.add_hosts(1).await;
    t.settled().await;
    assert!(t.writes_to(HOST, "h0").is_empty());
}

async fn the_bmc_secret_is_labelled_only_once_the_claim_is_stored(t: &T) {
    t.site(1).await;
    t.refuse_writes_to(HOST, "h0").await;
    t.add_machine("m", json!({})).await;
    let machine = t.blocked("m", NO_HOST, "closed for maintenance").await;
    assert_eq!(machine.annotation(HOST_ANNOTATION), None);
    assert_eq!(t.get(SECRET, "h0-bmc").await.label(CLUSTER_LABEL), None);
    assert!(t.list(DATA_CLAIM).await.is_empty());

    t.allow_writes_to(HOST, "h0").await;
    t.running("m").await;
    assert_eq!(t.get(SECRET, "h0-bmc").await.label(CLUSTER_LABEL), Some("c"));
}

/// Once for the claim, and once for the image, which is the only time that `online` is set.
async fn a_host_is_written_twice_and_can_then_be_switched_off(t: &T) {
    t.site(1).await;
    t.annotate(HOST, "h0", SIM_HOLD, "provisioning").await;
    t.add_machine("m", json!({})).await;
    t.blocked("m", "WaitingForHostProvisioning", "it is provisioning").await;
    t.stays_quiet().await;
    t.annotate(HOST, "h0", SIM_HOLD, None).await;
    t.running("m").await;

    t.patch(HOST, "h0", json!({"spec": {"online": false}})).await;
    t.wait_eq(HOST, "h0", "/status/poweredOn", false).await;
    t.settled().await;
    let online: Vec<_> =
        t.writes_to(HOST, "h0").iter().map(|it| it.body.at("/spec/online").clone()).collect();
    assert_eq!(online, [Value::Null, json!(true)]);
}

async fn a_hosts_error_reaches_the_machine_and_one_event(t: &T) {
    t.site(1).await;
    t.annotate(HOST, "h0", SIM_FAIL, "the image URL gave 404").await;
    t.add_machine("m", json!({})).await;
    // The second time, its Event exists already.
    for error in ["the image URL gave 404", "the disk is too small", "the image URL gave 404"] {
        t.annotate(HOST, "h0", SIM_FAIL, error).await;
        t.blocked("m", "HostError", error).await;
    }
    t.annotate(HOST, "h0", SIM_FAIL, None).await;
    t.running("m").await;

    // New credentials send a running host back to registration.
    let stuck = json!({"provisioning": {"state": "registering"}, "errorMessage": "wrong password"});
    t.patch_status(HOST, "h0", stuck).await;
    t.blocked("m", "HostError", "wrong password").await;
    t.settled().await;
    let mut events = t.events_for("HostError").await;
    events.sort();
    let errors = ["the disk is too small", "the image URL gave 404", "wrong password"];
    assert_eq!(events, errors.map(|error| format!("host h0 reports an error: {error}")));
    assert!(!t.log().iter().any(|line| line.contains("cannot record")), "{:#?}", t.log());
}

async fn no_reference_leaves_the_namespace(t: &T) {
    let other = t.neighbour().await;
    other.add_hosts(1).await;
    t.site(1).await;
    let foreign = json!({"spec": {"userData": {"name": "t", "namespace": other.ns}}});
    let refusal = t.try_apply(metal3_machine("refused").with(foreign)).await.unwrap_err();
    assert!(refusal.contains("spec.userData.namespace"), "{refusal}");
    t.skip_admission().await;
    for field in ["dataTemplate", "userData", "metaData", "networkData"] {
        let name = field.to_lowercase();
        t.add_machine(&name, json!({"spec": {field: {"name": "t", "namespace": other.ns}}})).await;
        t.blocked(&name, "InvalidConfiguration", &format!("spec.{field}.namespace")).await;
    }
    t.add_machine("host", other.on("h0")).await;
    t.blocked("host", "InvalidConfiguration", "another namespace").await;

    t.delete(CLUSTER, "c").await;
    t.nothing_is_left().await;
    assert!(t.writes_to(HOST, "h0").is_empty() && other.writes_to(HOST, "h0").is_empty());
}

/// Each machine has the name of the one before it.
async fn fifty_cycles_on_two_hosts_end_clean(t: &T) {
    t.site(2).await;
    join_all(["a", "b"].map(async |name| {
        for cycle in 0..25 {
            let config = json!({"configRef": {"name": format!("{name}-{cycle}")}});
            t.add_machine_with(name, json!({"spec": {"bootstrap": config}}), json!({})).await;
            t.running(name).await;
            t.delete(MACHINE, name).await;
            t.gone(MACHINE, name).await;
        }
    }))
    .await;
    t.nothing_is_left().await;
    let gave_image =
        |it: &Write| it.is(HOST) && it.succeeded() && it.body.at("/spec/image").is_object();
    assert_eq!(t.writes().into_iter().filter(gave_image).count(), 50);
}

async fn a_rolling_change_leaves_the_old_machine_as_it_is(t: &T) {
    let old = t.one_running().await;
    let parts = [
        (HOST, "h0"),
        (SECRET, "m-networkdata"),
        (SECRET, "m-metadata"),
        (IP_ADDRESS, "p-192-0-2-10"),
    ];
    let versions = async || {
        join_all(parts.map(async |(kind, name)| {
            t.get(kind, name).await.at("/metadata/resourceVersion").clone()
        }))
        .await
    };
    let before = versions().await;

    let image = json!({"image": {"url": "https://images.example.com/next.qcow2"}});
    t.apply(template("next")).await;
    t.add_host("h1", json!({})).await;
    t.add_machine(
        "next",
        json!({"spec": image.clone().with(json!({"dataTemplate": {"name": "next"}}))}),
    )
    .await;
    // Nor does an edit of the old machine itself reach its host.
    t.patch(METAL3_MACHINE, old.name(), json!({"spec": image})).await;
    let next = t.running("next").await;
    t.settled().await;
    assert_eq!(versions().await, before);
    assert_eq!(next.text("/status/addresses/0/address"), "192.0.2.11");

    t.delete(MACHINE, "m").await;
    t.gone(MACHINE, "m").await;
    assert_eq!(t.names(IP_ADDRESS).await, ["p-192-0-2-11"]);
    assert_eq!(t.get(HOST, "h1").await.text("/status/provisioning/state"), "provisioned");
}
