//! Both API versions, and what discovery and `kubectl get` show, through the real API server.

use ferrule_harness::*;

tests! {
    every_kind_is_written_in_one_version_and_read_in_the_other,
    status_is_converted_both_ways,
    a_write_through_v1beta1_keeps_what_only_v1beta2_has,
    fields_keep_their_managers_through_conversions,
    a_machine_written_in_v1beta1_runs_and_shows_in_the_columns_of_both,
    kinds_have_their_short_names_and_categories,
    crds_are_labelled_for_the_contract_and_for_moves,
}

const KINDS: [(Kind, &str); 12] = [
    (METAL3_CLUSTER, "m3c"),
    (METAL3_CLUSTER_TEMPLATE, "m3ct"),
    (METAL3_MACHINE, "m3m"),
    (METAL3_MACHINE_TEMPLATE, "m3mt"),
    (DATA_TEMPLATE, "m3dt"),
    (DATA_CLAIM, "m3dc"),
    (DATA, "m3d"),
    (REMEDIATION, "m3r"),
    (REMEDIATION_TEMPLATE, "m3rt"),
    (IP_POOL, "ipp"),
    (IP_CLAIM, "ipc"),
    (IP_ADDRESS, "ipa"),
];

/// The reconciler leaves such an object's spec and existence alone.
fn paused(kind: Kind, name: &str, spec: Value) -> Value {
    with_spec(kind, name, spec).with(annotated("cluster.x-k8s.io/paused", ""))
}

/// Each Metal3 kind, with one spec as v1beta1 and as v1beta2.
pub fn specs() -> [(Kind, [Value; 2]); 9] {
    let cluster = [
        json!({"cloudProviderEnabled": true, "noCloudProvider": false, "failureDomains": {"a": {"controlPlane": true}}}),
        json!({"cloudProviderEnabled": true, "failureDomains": [{"name": "a", "controlPlane": true}]}),
    ];
    let machine = ["format", "diskFormat"]
        .map(|key| json!({"image": {"url": IMAGE_URL, "checksum": "0", key: "raw"}}));
    let remediation = [("timeout", json!("5m0s")), ("timeoutSeconds", json!(300))]
        .map(|(key, time)| json!({"strategy": {"type": "Reboot", "retryLimit": 2, key: time}}));
    let entry = json!({"key": "ip", "name": "p", "apiGroup": "ipam.metal3.io", "kind": "IPPool"});
    let data_template = ["ipAddressesFromIPPool", "ipAddressesFromPool"]
        .map(|key| json!({"metaData": {key: [entry]}}));
    let templates = |specs: &[Value; 2]| specs.clone().map(|it| json!({"template": {"spec": it}}));
    let same = |spec: Value| [spec.clone(), spec];
    [
        (METAL3_CLUSTER_TEMPLATE, templates(&cluster)),
        (
            METAL3_MACHINE_TEMPLATE,
            templates(&machine).map(|it| it.with(json!({"nodeReuse": false}))),
        ),
        (REMEDIATION_TEMPLATE, templates(&remediation)),
        (METAL3_CLUSTER, cluster),
        (METAL3_MACHINE, machine),
        (REMEDIATION, remediation),
        (DATA_TEMPLATE, data_template),
        (DATA_CLAIM, same(json!({"template": {"name": "absent"}}))),
        (DATA, same(json!({"index": 3, "metaData": {"name": "secret"}}))),
    ]
}

async fn every_kind_is_written_in_one_version_and_read_in_the_other(t: &T) {
    for (kind, [old_spec, new_spec]) in specs() {
        let (older, newer) = ((kind.v1beta1(), &old_spec), (kind, &new_spec));
        for ((writer, written), (reader, read)) in [(older, newer), (newer, older)] {
            let name = writer.version();
            t.apply(paused(writer, name, written.clone())).await;
            assert_eq!(t.get(reader, name).await["spec"], *read, "{reader:?}");

            t.label(reader, name, "updated", "yes").await;
            let back = t.get(writer, name).await;
            assert_eq!(
                (&back["spec"], back.label("updated")),
                (written, Some("yes")),
                "{writer:?}"
            );
            let stored = t.get(kind, name).await;
            assert_eq!(stored.annotation("cluster.x-k8s.io/conversion-data"), None);
        }
        assert_eq!(t.names(kind.v1beta1()).await, ["v1beta1", "v1beta2"]);
        for name in ["v1beta1", "v1beta2"] {
            t.delete(kind.v1beta1(), name).await;
        }
    }
}

async fn status_is_converted_both_ways(t: &T) {
    let (older, newer) = (METAL3_CLUSTER.v1beta1(), METAL3_CLUSTER);
    t.apply(metal3_cluster("c").with(annotated("cluster.x-k8s.io/managed-by", "the test"))).await;
    let domains = json!({"b": {}, "a": {"controlPlane": true}});
    t.patch_status(
        older,
        "c",
        json!({"ready": true, "failureMessage": "x", "failureDomains": domains}),
    )
    .await;
    let expected = json!({
        "initialization": {"provisioned": true},
        "deprecated": {"v1beta1": {"failureMessage": "x"}},
        "failureDomains": [{"name": "a", "controlPlane": true}, {"name": "b"}],
    });
    assert_eq!(t.get(newer, "c").await["status"], expected);

    let conditions = json!([{
        "type": "Ready", "status": "True", "reason": "Ready", "message": "",
        "lastTransitionTime": "2030-01-01T00:00:00Z",
    }]);
    t.patch_status(newer, "c", json!({"conditions": conditions, "deprecated": null})).await;
    let expected =
        json!({"ready": true, "failureDomains": domains, "v1beta2": {"conditions": conditions}});
    assert_eq!(t.get(older, "c").await["status"], expected);
}

async fn a_write_through_v1beta1_keeps_what_only_v1beta2_has(t: &T) {
    let image = json!({"url": IMAGE_URL, "diskFormat": "live-iso"});
    let template = json!({"metadata": {"labels": {"tier": "gold"}}, "spec": {"image": image}});
    t.apply(with_spec(METAL3_MACHINE_TEMPLATE, "t", json!({"template": template}))).await;
    let stored = async || t.get(METAL3_MACHINE_TEMPLATE, "t").await["spec"]["template"].take();

    t.patch(METAL3_MACHINE_TEMPLATE.v1beta1(), "t", json!({"spec": {"nodeReuse": true}})).await;
    assert_eq!(stored().await, template);
    let added = json!({"spec": {"image": {"checksum": "0"}}});
    t.patch(METAL3_MACHINE_TEMPLATE.v1beta1(), "t", json!({"spec": {"template": added}})).await;
    assert_eq!(stored().await, template.with(added));
}

/// The webhook sends no `managedFields` back.
async fn fields_keep_their_managers_through_conversions(t: &T) {
    let (older, newer) = (REMEDIATION.v1beta1(), REMEDIATION);
    t.apply(paused(older, "r", json!({"strategy": {"type": "Reboot", "retryLimit": 2}}))).await;
    t.label(older, "r", "updated", "yes").await;
    for kind in [older, newer] {
        let managers = t.get(kind, "r").await["metadata"]["managedFields"].to_string();
        assert!(managers.contains("f:retryLimit") && managers.contains("f:updated"), "{managers}");
    }
}

async fn a_machine_written_in_v1beta1_runs_and_shows_in_the_columns_of_both(t: &T) {
    t.site(1).await;
    let image = json!({"diskFormat": null, "format": "raw"});
    let older =
        json!({"apiVersion": METAL3_MACHINE.v1beta1().api_version, "spec": {"image": image}});
    t.add_machine("m", older).await;
    t.running("m").await;
    assert_eq!(t.get(HOST, "h0").await.at("/spec/image/format"), "raw");
    t.wait_eq(IP_POOL, "p", "/status/used", "1").await;

    let machine = json!({
        "Cluster": "c", "Host": format!("{}/h0", t.ns), "Provisioned": "true", "Ready": "True",
        "ProviderID": format!("metal3://{}/h0/m", t.ns), "Address": "192.0.2.10",
    });
    let cluster =
        json!({"Provisioned": "true", "Endpoint": "192.0.2.2", "Port": "6443", "Reason": "Ready"});
    for (kind, name, cells) in [
        (METAL3_MACHINE, "m", machine),
        (METAL3_CLUSTER, "c", cluster),
        (DATA_CLAIM, "m", json!({"Template": "t", "Data": "t-0"})),
        (DATA, "t-0", json!({"Claim": "m", "Ready": "true"})),
        (IP_POOL, "p", json!({"Total": "90", "Used": "1", "Free": "89"})),
        (IP_CLAIM, "t-0-p", json!({"Pool": "p", "Address": "p-192-0-2-10", "Machine": "m"})),
        (IP_ADDRESS, "p-192-0-2-10", json!({"Address": "192.0.2.10", "Claim": "t-0-p"})),
    ] {
        for kind in [kind, kind.v1beta1()] {
            let row = t.row(kind, name).await;
            assert_eq!(row.clone().with(cells.clone()), row, "{kind:?}");
        }
    }
}

async fn kinds_have_their_short_names_and_categories(t: &T) {
    for (kind, short_name) in KINDS {
        for kind in [kind, kind.v1beta1()] {
            let listed = t.client.list_api_group_resources(kind.api_version).await.unwrap();
            let found = json!(listed.resources.iter().find(|it| it.name == kind.plural));
            let category = if kind == IP_ADDRESS { "metal3" } else { "cluster-api" };
            assert!(found.items("/shortNames").contains(&json!(short_name)), "{found}");
            assert_eq!(found["categories"], json!([category]));
        }
    }
}

async fn crds_are_labelled_for_the_contract_and_for_moves(t: &T) {
    for (kind, _) in KINDS {
        let crd = t.get(CRD, &format!("{}.{}", kind.plural, kind.group())).await;
        assert_eq!(crd["status"]["storedVersions"], json!([kind.version()]));
        let moves = ["", "/move", "/move-hierarchy"]
            .map(|label| crd.label(&format!("clusterctl.cluster.x-k8s.io{label}")).is_some());
        let has_no_owner = kind.name.ends_with("Template") || kind == IP_CLAIM;
        assert_eq!(moves, [true, has_no_owner, kind == IP_POOL]);
        if kind == kind.v1beta1() {
            assert_eq!(crd.label("cluster.x-k8s.io/provider"), Some("ipam-metal3"));
            continue;
        }
        assert_eq!(crd.label("cluster.x-k8s.io/provider"), Some("infrastructure-metal3"));
        for (version, name) in crd.items("/spec/versions").iter().zip(["v1beta1", "v1beta2"]) {
            assert_eq!(crd.label(&format!("cluster.x-k8s.io/{name}")), version["name"].as_str());
            assert_eq!(version["deprecated"] == true, name == "v1beta1");
        }
        let skips = crd.annotation("clusterctl.cluster.x-k8s.io/skip-crd-name-preflight-check");
        assert_eq!(skips.is_some(), kind == DATA);
    }
}
