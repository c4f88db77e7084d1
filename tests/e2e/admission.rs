//! The admission webhooks, as the API server calls them. `crates/admission` has each rule's cases.

use ferrule_harness::*;

tests! {
    a_cluster_gets_its_defaults_and_needs_no_endpoint,
    a_remediation_template_gets_its_strategy_in_either_version,
    a_remediation_in_v1beta1_meets_the_limits_of_v1beta2,
    a_machine_is_told_all_its_faults_at_once,
    what_is_probably_a_mistake_is_admitted_with_a_warning,
    a_machine_that_capm3_stored_can_be_created_again,
    no_reference_leaves_its_namespace_at_admission_or_at_use,
    a_misspelled_vlan_id_is_refused_even_without_strict_validation,
    a_template_needs_its_sources_and_cannot_change,
    an_unchanged_template_applies_again_in_either_version,
    data_is_named_for_its_index_and_bound_for_good,
    the_reconcilers_shortened_names_are_admitted,
    a_pool_is_told_all_its_faults_at_once,
    a_pool_keeps_the_addresses_that_are_in_use,
    overlapping_pools_are_admitted_with_a_warning,
    claims_and_addresses_name_their_pool_for_good,
    a_stored_object_with_faults_can_be_updated_and_deleted,
    dry_runs_show_the_outcome_and_store_nothing,
    webhooks_answer_while_the_services_are_down => own().bare(),
}

fn faulty_pool() -> Value {
    pool("p").with(json!({"spec": {
        "pools": [{"start": "192.0.2.9", "end": "192.0.2.3"}, {}, {"subnet": "192.0.2.128/25"}],
        "preAllocations": {"a": "192.0.2.130", "b": "192.0.2.130", "c": "198.51.100.1"},
    }}))
}

fn machine_with_bad_selector() -> Value {
    let term = json!({"key": "rack", "operator": "DoesNotExist", "values": []});
    metal3_machine("m").with(json!({"spec": {"hostSelector": {"matchExpressions": [term]}}}))
}

async fn a_cluster_gets_its_defaults_and_needs_no_endpoint(t: &T) {
    let bare = t.post(&object(METAL3_CLUSTER, "c"), &[]).await;
    assert_eq!(bare.accepted()["spec"], json!({"cloudProviderEnabled": false}));
    let host = json!({"controlPlaneEndpoint": {"host": "192.0.2.2"}});
    let later = t.merge(&with_spec(METAL3_CLUSTER, "c", host), &[]).await;
    assert_eq!(later.accepted().at("/spec/controlPlaneEndpoint/port"), 6443);

    let older = with_spec(METAL3_CLUSTER.v1beta1(), "old", json!({"noCloudProvider": false}));
    t.apply(older).await;
    assert_eq!(t.get(METAL3_CLUSTER, "old").await["spec"], json!({"cloudProviderEnabled": true}));

    let spec = json!({"template": {"spec": {}}});
    let template = t.post(&with_spec(METAL3_CLUSTER_TEMPLATE, "t", spec.clone()), &[]).await;
    assert_eq!(template.accepted()["spec"], spec);
}

async fn a_remediation_template_gets_its_strategy_in_either_version(t: &T) {
    let kinds = [REMEDIATION_TEMPLATE, REMEDIATION_TEMPLATE.v1beta1()];
    for (kind, spec) in kinds.into_iter().zip([json!({}), json!({"strategy": {"retryLimit": -1}})])
    {
        t.apply(with_spec(kind, kind.version(), json!({"template": {"spec": spec}}))).await;
        assert_eq!(
            *t.get(REMEDIATION_TEMPLATE, kind.version()).await.at("/spec/template/spec/strategy"),
            json!({"type": "Reboot", "retryLimit": 1, "timeoutSeconds": 600})
        );
    }
}

async fn a_remediation_in_v1beta1_meets_the_limits_of_v1beta2(t: &T) {
    let remediation = |it| with_spec(REMEDIATION.v1beta1(), "r", json!({"strategy": it}));
    let strategy = json!({"type": "Reimage", "timeout": "99s", "retryLimit": -1});
    assert_eq!(
        t.post(&remediation(strategy), &[]).await.blamed(),
        ["spec.strategy.type", "spec.strategy.timeout", "spec.strategy.retryLimit"]
    );
    let strategy = json!({"type": "Reboot", "timeout": "soon"});
    assert_eq!(t.post(&remediation(strategy), &[]).await.blamed(), ["spec.strategy.timeout"]);
}

async fn a_machine_is_told_all_its_faults_at_once(t: &T) {
    let image =
        json!({"url": "OCI://images.example.com/node", "checksum": "0", "checksumType": "md5"});
    let spec = json!({"image": image, "userData": {"name": "u", "namespace": "other"}});
    let fields = ["image.checksum", "image.checksumType", "userData.namespace"];
    for kind in [METAL3_MACHINE, METAL3_MACHINE.v1beta1()] {
        let reply = t.post(&with_spec(kind, "m", spec.clone()), &[]).await;
        assert_eq!(reply.blamed(), fields.map(|field| format!("spec.{field}")));
        assert!(fields.iter().all(|field| reply.message().contains(field)), "{reply:?}");
    }
    let template = with_spec(METAL3_MACHINE_TEMPLATE, "m", json!({"template": {"spec": {}}}));
    assert_eq!(t.post(&template, &[]).await.blamed(), ["spec.template.spec.image.url"]);
}

async fn what_is_probably_a_mistake_is_admitted_with_a_warning(t: &T) {
    let both = metal3_machine("both").with(json!({"spec": {"customDeploy": {"method": "x"}}}));
    for (object, warning) in [
        (machine_with_bad_selector(), "spec.hostSelector.matchExpressions[0].operator"),
        (both, "beside customDeploy"),
        (template("t").with(json!({"spec": {"clusterName": "c"}})), "clusterName is deprecated"),
        (object(METAL3_CLUSTER.v1beta1(), "c"), "v1beta1 Metal3Cluster is deprecated"),
    ] {
        let reply = t.post(&object, &[]).await;
        reply.accepted();
        assert!(reply.warns(warning), "{reply:?}");
    }
    let plain = t.post(&metal3_machine("plain"), &[]).await;
    assert_eq!((plain.code, plain.warnings), (201, vec![]));
}

async fn a_machine_that_capm3_stored_can_be_created_again(t: &T) {
    let spec = json!({"customDeploy": {"method": "install_coreos"}, "image": {"checksum": ""}});
    let template = json!({"template": {"spec": spec}});
    for (kind, spec) in [(METAL3_MACHINE, spec), (METAL3_MACHINE_TEMPLATE, template)] {
        let reply = t.post(&with_spec(kind, "m", spec), &[STRICT]).await;
        assert_eq!((reply.code, &reply.warnings), (201, &vec![]), "{reply:?}");
    }
    let husk = with_spec(METAL3_MACHINE, "husk", json!({"image": {"checksum": ""}}));
    assert_eq!(t.post(&husk, &[]).await.blamed(), ["spec.image.url"]);
}

async fn no_reference_leaves_its_namespace_at_admission_or_at_use(t: &T) {
    let away = json!({"name": "t", "namespace": "other"});
    let machine = metal3_machine("m").with(json!({"spec": {"dataTemplate": away}}));
    let cloned = json!({"template": {"spec": machine["spec"]}});
    let address = json!({"address": "192.0.2.1", "pool": {"name": "p"}, "claim": away});
    for (object, field) in [
        (machine.clone(), "dataTemplate"),
        (with_spec(METAL3_MACHINE_TEMPLATE, "m", cloned), "template.spec.dataTemplate"),
        (with_spec(DATA_CLAIM, "m", json!({"template": away})), "template"),
        (with_spec(DATA, "t-0", json!({"metaData": away})), "metaData"),
        (with_spec(IP_CLAIM, "m", json!({"pool": away})), "pool"),
        (with_spec(IP_ADDRESS, "a", address), "claim"),
    ] {
        assert_eq!(t.post(&object, &[]).await.blamed(), [format!("spec.{field}.namespace")]);
    }

    let refusal = t.post(&machine, &[]).await;
    t.skip_admission().await;
    t.site(1).await;
    t.add_machine("m", machine).await;
    t.condition(METAL3_MACHINE, "m", "Ready", "", refusal.body.text("/details/causes/0/message"))
        .await;
    assert!(t.get(HOST, "h0").await.at("/spec/consumerRef").is_null());
    t.delete(MACHINE, "m").await;
    t.gone(METAL3_MACHINE, "m").await;
}

async fn a_misspelled_vlan_id_is_refused_even_without_strict_validation(t: &T) {
    let mac = json!({"fromHostInterface": "eno1"});
    let vlan = json!({"id": "v", "vlanId": 7, "vlanLink": "eno1", "macAddress": mac});
    for kind in [DATA_TEMPLATE, DATA_TEMPLATE.v1beta1()] {
        let template = with_spec(kind, "t", json!({"networkData": {"links": {"vlans": [vlan]}}}));
        let reply = t.post(&template, &["fieldValidation=Ignore"]).await;
        assert_eq!(reply.blamed(), ["spec.networkData.links.vlans[0].vlanID"]);
    }
}

async fn a_template_needs_its_sources_and_cannot_change(t: &T) {
    let sourceless = template("t").with(json!({"spec": {
        "metaData": {"fromHostInterfaces": [{"key": "mac"}]},
        "networkData": {"networks": {"ipv6": [{"id": "v6", "link": "eno1"}]}},
    }}));
    assert_eq!(
        t.post(&sourceless, &[]).await.blamed(),
        ["spec.metaData.fromHostInterfaces[0].interface", "spec.networkData.networks.ipv6[0]"]
    );

    t.apply(template("t")).await;
    let changed =
        template("t").with(json!({"spec": {"metaData": {"namespaces": [{"key": "ns"}]}}}));
    let of_a_class = changed.clone().with(annotated("topology.cluster.x-k8s.io/dry-run", ""));
    assert_eq!(t.server_apply(&changed, &[DRY_RUN]).await.blamed(), ["spec.metaData"]);
    assert_eq!(t.server_apply(&of_a_class, &[]).await.blamed(), ["spec.metaData"]);
    t.server_apply(&of_a_class, &[DRY_RUN]).await.accepted();
}

async fn an_unchanged_template_applies_again_in_either_version(t: &T) {
    let template = |kind, name, pools: &str, parameters: Value| {
        let mac = json!({"fromHostInterface": "eno1"});
        let bond =
            json!({"id": "b", "bondMode": "802.3ad", "macAddress": mac, "parameters": parameters});
        let route = json!({"network": "0.0.0.0", "prefix": 0, "gateway": {"fromIPPool": "p"}});
        let network =
            json!({"id": "n", "link": "b", "fromPoolRef": {"name": "p"}, "routes": [route]});
        with_spec(
            kind,
            name,
            json!({
                "metaData": {pools: [{"key": "ip", "name": "p"}], "indexes": [{"key": "i", "offset": 0}]},
                "networkData": {"links": {"bonds": [bond]}, "networks": {"ipv4": [network]}, "services": {}},
            }),
        )
    };
    let list = json!([{"name": "updelay", "value": "200"}, {"name": "miimon", "value": 100}]);
    let map = json!({"updelay": "200", "miimon": 100});
    let newer = |name| template(DATA_TEMPLATE, name, "ipAddressesFromPool", list.clone());
    let older =
        |name| template(DATA_TEMPLATE.v1beta1(), name, "ipAddressesFromIPPool", map.clone());
    for versions in [[newer("a"), older("a")], [older("b"), newer("b")]] {
        for template in versions.iter().chain(&versions) {
            t.server_apply(template, &[STRICT, "force=true"]).await.accepted();
            t.merge(template, &[STRICT]).await.accepted();
        }
    }
}

async fn data_is_named_for_its_index_and_bound_for_good(t: &T) {
    assert_eq!(t.post(&object(DATA_CLAIM, "m"), &[]).await.blamed(), ["spec.template.name"]);
    let stray = with_spec(DATA, "t-1", json!({"index": 2, "template": {"name": "t"}}));
    assert_eq!(t.post(&stray, &[]).await.blamed(), ["metadata.name"]);

    t.site(1).await;
    t.add_machine("m", json!({})).await;
    t.running("m").await;
    let rebound = with_spec(DATA, "t-0", json!({"claim": {"name": "n"}}));
    assert_eq!(t.merge(&rebound, &[]).await.blamed(), ["spec.claim"]);
    let rebound = with_spec(DATA_CLAIM, "m", json!({"template": {"name": "u"}}));
    assert_eq!(t.merge(&rebound, &[]).await.blamed(), ["spec.template"]);
}

async fn the_reconcilers_shortened_names_are_admitted(t: &T) {
    let long = "t".repeat(253);
    t.site(1).await;
    t.apply(template(&long)).await;
    t.add_machine("m", json!({"spec": {"dataTemplate": {"name": long}}})).await;
    t.running("m").await;
    assert_eq!(t.names(DATA).await[0].len(), 253);
    t.delete(MACHINE, "m").await;
    t.nothing_is_left().await;
    assert!(t.writes().iter().all(|write| write.code != 422), "{:#?}", t.writes());
}

async fn a_pool_is_told_all_its_faults_at_once(t: &T) {
    assert_eq!(
        t.post(&faulty_pool(), &[]).await.blamed(),
        [
            "spec.pools[0].end",
            "spec.pools[1].start",
            r#"spec.preAllocations["b"]"#,
            r#"spec.preAllocations["c"]"#
        ]
    );
}

async fn a_pool_keeps_the_addresses_that_are_in_use(t: &T) {
    t.apply(pool("p")).await;
    t.apply(with_spec(IP_CLAIM, "vip", json!({"pool": {"name": "p"}}))).await;
    let stored = t.wait_eq(IP_POOL, "p", "/status/indexes/vip", "192.0.2.10").await;
    assert_eq!(stored.at("/spec/allocationStrategy"), "sequential");

    let spanning = |start, end| json!({"pools": [{"start": start, "end": end}]});
    let changed = spanning("192.0.2.11", "192.0.2.99")
        .with(json!({"namePrefix": "q", "allocationStrategy": "random"}));
    assert_eq!(
        t.merge(&with_spec(IP_POOL, "p", changed), &[]).await.blamed(),
        ["spec.namePrefix", "spec.allocationStrategy", "spec.pools"]
    );
    t.merge(&with_spec(IP_POOL, "p", spanning("192.0.2.10", "192.0.2.10")), &[]).await.accepted();
}

async fn overlapping_pools_are_admitted_with_a_warning(t: &T) {
    t.apply(pool("p")).await;
    // The reconciler has seen the pool.
    t.condition(IP_POOL, "p", "Ready", "", "").await;
    let apart = json!([{"start": "192.0.2.100", "end": "192.0.2.110"}]);
    for (spec, warning) in [
        (json!({}), "overlaps IPPool p from 192.0.2.10"),
        (json!({"namePrefix": "p"}), "with the same namePrefix"),
        (json!({"namePrefix": "p", "pools": apart}), "namePrefix is also that of IPPool p"),
    ] {
        let reply = t.post(&pool("q").with(json!({"spec": spec})), &[DRY_RUN]).await;
        assert!(reply.code == 201 && reply.warns(warning), "{reply:?}");
    }
    let elsewhere = t.neighbour().await.post(&pool("q"), &[DRY_RUN]).await;
    assert_eq!((elsewhere.code, elsewhere.warnings), (201, vec![]));
}

async fn claims_and_addresses_name_their_pool_for_good(t: &T) {
    let claim =
        with_spec(IP_CLAIM, "vip", json!({"pool": {}})).with(annotated("ipAddress", "here"));
    assert_eq!(
        t.post(&claim, &[]).await.blamed(),
        ["spec.pool.name", "metadata.annotations[ipAddress]"]
    );

    t.apply(pool("p")).await;
    t.apply(with_spec(IP_CLAIM, "vip", json!({"pool": {"name": "p"}}))).await;
    t.exists(IP_ADDRESS, "p-192-0-2-10").await;
    let moved = json!({"pool": {"name": "q"}});
    assert_eq!(
        t.merge(&with_spec(IP_CLAIM, "vip", moved.clone()), &[]).await.blamed(),
        ["spec.pool"]
    );
    let moved = moved.with(json!({"address": "192.0.2.11", "claim": {"name": "other"}}));
    assert_eq!(
        t.merge(&with_spec(IP_ADDRESS, "p-192-0-2-10", moved), &[]).await.blamed(),
        ["spec.address", "spec.pool", "spec.claim"]
    );
}

async fn a_stored_object_with_faults_can_be_updated_and_deleted(t: &T) {
    let held = json!({"metadata": {"finalizers": ["example.com/hold"]}});
    let machine = with_spec(METAL3_MACHINE, "m", json!({"image": {"url": IMAGE_URL}}));
    t.skip_admission().await;
    t.apply(machine.with(held.clone())).await;
    t.apply(faulty_pool().with(held)).await;
    t.label(NAMESPACE, &t.ns, ferrule_sandbox::SKIP_ADMISSION, None).await;
    let worse = with_spec(METAL3_MACHINE, "m", json!({"userData": {"namespace": "other"}}));
    let refusal = eventually("admission to apply again", async || {
        Some(t.merge(&worse, &[DRY_RUN]).await).filter(|it| it.code != 200).ok_or("no refusal")
    });
    assert_eq!(refusal.await.blamed(), ["spec.userData.name", "spec.userData.namespace"]);

    t.patch(METAL3_MACHINE, "m", json!({"spec": {"automatedCleaningMode": "disabled"}})).await;
    t.patch(IP_POOL, "p", json!({"spec": {"gateway": "192.0.2.254"}})).await;
    for (kind, name) in [(METAL3_MACHINE.v1beta1(), "m"), (IP_POOL, "p")] {
        t.label(kind, name, "rack", "r1").await;
        t.delete(kind, name).await;
        t.patch(kind, name, json!({"metadata": {"finalizers": null}})).await;
        t.gone(kind, name).await;
    }
}

async fn dry_runs_show_the_outcome_and_store_nothing(t: &T) {
    for kind in [METAL3_CLUSTER, METAL3_CLUSTER.v1beta1()] {
        let at =
            |host| with_spec(kind, kind.version(), json!({"controlPlaneEndpoint": {"host": host}}));
        for created in
            [t.post(&at("a"), &[DRY_RUN]).await, t.server_apply(&at("a"), &[DRY_RUN]).await]
        {
            assert_eq!(created.accepted().at("/spec/controlPlaneEndpoint/port"), 6443);
        }
        assert!(t.get(kind, kind.version()).await.is_null());

        // What `kubectl diff` compares, without and with `--server-side`.
        t.apply(at("a")).await;
        let live = t.get(kind, kind.version()).await;
        for host in ["a", "b"] {
            let wanted = live["spec"].clone().with(at(host)["spec"].take());
            assert_eq!(t.merge(&at(host), &[DRY_RUN]).await.accepted()["spec"], wanted);
            assert_eq!(t.server_apply(&at(host), &[DRY_RUN]).await.accepted()["spec"], wanted);
        }
        assert_eq!(t.get(kind, kind.version()).await["spec"], live["spec"]);
    }
}

async fn webhooks_answer_while_the_services_are_down(t: &T) {
    let services =
        ["host-selector", "ipam", "data-renderer"].map(|it| t.server(&format!("ferrule-{it}")));
    services.iter().for_each(Process::stop);
    assert_eq!(t.post(&faulty_pool(), &[]).await.blamed().len(), 4);
    assert!(t.post(&machine_with_bad_selector(), &[]).await.warns("no host will be chosen"));
    t.apply(object(METAL3_CLUSTER.v1beta1(), "c")).await;
    assert_eq!(t.get(METAL3_CLUSTER, "c").await.at("/spec/cloudProviderEnabled"), false);
    services.iter().for_each(Process::resume);
}
