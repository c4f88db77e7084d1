use super::*;

/// Each case is a patch of the stored spec, and the fields to blame.
fn check(stored: &Value, cases: &[(&str, &str)]) {
    for (patch, fields) in cases {
        let updated = with(stored, &format!("spec: {{{patch}}}"));
        assert_eq!(blamed(&updated, Some(stored)), *fields, "{} {patch}", stored["kind"]);
    }
}

#[test]
fn only_a_fault_that_the_update_brings_counts() {
    check(
        &object("Metal3Machine", "userData: {name: u, namespace: a}"),
        &[
            ("", ""),
            ("providerID: 'metal3://ns/h/x'", ""),
            ("userData: {namespace: b}", "userData.namespace"),
            ("image: {url: /i}", "image.checksum"),
        ],
    );
    check(
        &object("IPPool", "pools: [{}]"),
        &[("prefix: 24", ""), ("pools: [{}, {}]", "pools[1].start")],
    );
    check(&object("Metal3Machine", "image: 7"), &[("", ""), ("image: {url: /i, checksum: a}", "")]);
}

#[test]
fn a_warning_is_given_once() {
    let stored =
        object("Metal3Machine", "customDeploy: {method: m}, image: {url: /i, checksum: a}");
    assert_eq!(judge(&stored, None).warnings.len(), 1);
    assert_eq!(judge(&with(&stored, "spec: {providerID: p}"), Some(&stored)), Verdict::default());
}

#[test]
fn a_deleted_object_can_always_lose_a_finalizer_but_not_otherwise_change() {
    let live = object("IPAddress", "address: 192.0.2.1, pool: {name: p}, claim: {name: c}");
    let live = with(&live, "metadata: {finalizers: [a, b]}");
    let deleted = with(&live, "metadata: {deletionTimestamp: '2030-01-01T00:00:00Z'}");
    let blame = |stored, patch| {
        blamed(&with(&with(stored, "spec: {address: 192.0.2.2}"), patch), Some(stored))
    };
    assert_eq!(blame(&deleted, "metadata: {finalizers: [b]}"), "");
    assert_eq!(blame(&deleted, "metadata: {finalizers: null}"), "");
    assert_eq!(blame(&deleted, ""), "address");
    assert_eq!(blame(&live, "metadata: {finalizers: null}"), "address");
}

#[test]
fn what_binds_data_and_addresses_cannot_change_but_can_be_spelled_out() {
    check(
        &object("Metal3DataClaim", "template: {name: t}"),
        &[("template: {namespace: ns}", ""), ("template: {name: u}", "template")],
    );
    let data = object("Metal3Data", "template: {name: t}, claim: {name: c}");
    check(
        &with(&data, "metadata: {name: t-0}"),
        &[
            ("index: 0, metaData: {name: s}", ""),
            ("index: 1, claim: {name: d}", "metadata.name index claim"),
            ("template: null", "template"),
        ],
    );
    check(
        &object("IPClaim", "pool: {name: p}"),
        &[("pool: {namespace: ns, kind: IPPool}", ""), ("pool: {kind: Other}", "pool")],
    );
}

#[test]
fn a_claim_cannot_come_to_ask_for_what_is_no_address() {
    let stored = object("IPClaim", "pool: {name: p}");
    let asking =
        |text| with(&stored, &format!("metadata: {{annotations: {{ipAddress: '{text}'}}}}"));
    assert_eq!(blamed(&asking("192.0.2.256"), Some(&stored)), "metadata.annotations[ipAddress]");
    assert_eq!(blamed(&asking("2001:db8::1"), Some(&stored)), "");
}

#[test]
fn a_pool_keeps_its_prefix_and_its_strategy() {
    check(
        &object("IPPool", "namePrefix: p, pools: [{subnet: 192.0.2.0/24}]"),
        &[
            ("allocationStrategy: sequential", ""),
            ("namePrefix: q, allocationStrategy: random", "namePrefix allocationStrategy"),
            ("pools: [], provider: {name: a}, preAllocations: {b: 192.0.2.7}", ""),
        ],
    );
}

#[test]
fn a_template_is_compared_after_defaulting_and_conversion() {
    let spec = "metaData: {indexes: [{key: i}], ipAddressesFromPool: [{key: a, name: p}]}, \
                networkData: {links: {bonds: [{id: b, parameters: [{name: z, value: 1}, {name: a, value: 2}]}]}}";
    let bond = |fields| format!("networkData: {{links: {{bonds: [{{id: b, {fields}}}]}}}}");
    let sorted = "parameters: [{name: a, value: 2}, {name: z, value: 1}]";
    check(
        &object("Metal3DataTemplate", spec),
        &[
            ("clusterName: c", ""),
            ("metaData: {indexes: [{key: i, step: 1, offset: 0, prefix: ''}], strings: []}", ""),
            (
                "metaData: {ipAddressesFromPool: [{key: a, name: p, apiGroup: ipam.metal3.io, kind: IPPool}]}",
                "",
            ),
            (&bond(format!("mtu: 1500, {sorted}")), ""),
            (&bond(format!("mtu: 9000, {sorted}")), "networkData"),
            ("metaData: {indexes: [{key: i, step: 2}]}, networkData: null", "metaData networkData"),
        ],
    );
    // An empty section renders a Secret, and an absent one does not.
    check(&object("Metal3DataTemplate", ""), &[("metaData: {}", "metaData")]);
}

#[test]
fn only_a_cluster_class_dry_run_may_change_what_is_immutable() {
    let stored = object("Metal3DataTemplate", "");
    let changed = with(&stored, "spec: {metaData: {}}");
    let marked = with(&changed, "metadata: {annotations: {topology.cluster.x-k8s.io/dry-run: ''}}");
    for (object, dry_run, faults) in [(&marked, true, 0), (&marked, false, 1), (&changed, true, 1)]
    {
        let verdict = validate(&Request { object, old: Some(&stored), dry_run, pools: &[] });
        assert_eq!(verdict.faults.len(), faults);
    }
}
