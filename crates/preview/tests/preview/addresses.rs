use ferrule_preview::Options;

use crate::fixture::{
    addressed, assert_refused, host, lines, machine, object, on, pool, run, run_with, template,
    values,
};

fn two_machines() -> String {
    [on("a", "h1"), on("b", "h2"), host("h1"), host("h2")].concat()
}

fn address(claim: &str, ip: &str) -> String {
    let spec = format!("spec: {{address: {ip}, pool: {{name: p}}, claim: {{name: {claim}}}}}");
    object("IPAddress", &format!("p-{claim}"), &spec)
}

fn capi_address(claim: &str, ip: &str, pool: &str) -> String {
    format!(
        "---\napiVersion: ipam.cluster.x-k8s.io/v1beta2\nkind: IPAddress\nmetadata: {{name: {claim}}}\n\
         spec: {{address: {ip}, prefix: 24, poolRef: {{name: p, {pool}}}, claimRef: {{name: {claim}}}}}\n"
    )
}

#[test]
fn a_dump_keeps_its_indexes_and_addresses_and_new_machines_fill_the_gaps() {
    let data = |index, claim| {
        let metadata =
            format!("t-{index}, uid: u, managedFields: [{{fieldsV1: {{'f:spec': {{}}}}}}]");
        let spec = format!("index: {index}, template: {{name: t}}, claim: {{name: {claim}}}");
        object(
            "Metal3Data",
            &metadata,
            &format!("spec: {{{spec}}}\nstatus: {{ready: true, novel: 1}}"),
        )
    };
    let outcome = run(&[
        addressed() + &pool("") + &two_machines(),
        data(0, "absent") + &address("t-0-p", "192.0.2.10"),
        data(5, "b") + &address("t-5-p", "192.0.2.13"),
        capi_address("other", "192.0.2.11", "apiGroup: ipam.metal3.io, kind: IPPool"),
    ]);
    assert_eq!(values(&outcome, "i"), ["1", "5"]);
    assert_eq!(values(&outcome, "k"), ["192.0.2.12", "192.0.2.13"]);
}

#[test]
fn statuses_stand_in_for_the_objects_that_a_dump_leaves_out() {
    let outcome = run(&[
        addressed() + "status: {indexes: [{name: b, index: 0}]}\n",
        pool("") + "status: {indexes: {t-0-p: 192.0.2.12, other: 192.0.2.10}}\n",
        two_machines(),
    ]);
    assert_eq!(values(&outcome, "k"), ["192.0.2.11", "192.0.2.12"]);
}

#[test]
fn claims_in_the_input_are_served_first() {
    let claim = |metadata| object("IPClaim", metadata, "spec: {pool: {name: p}}");
    let claims = claim("any") + &claim("vip, annotations: {ipAddress: 192.0.2.12}");
    let outcome = run(&[addressed(), pool(""), two_machines(), claims]);
    assert_eq!(values(&outcome, "k"), ["192.0.2.11", "192.0.2.13"]);
}

#[test]
fn the_flag_names_new_claims_after_hosts_but_keeps_old_ones() {
    let pool = pool("preAllocations: {h1-p: 192.0.2.13, h2-p: 192.0.2.12}");
    let options = Options { enable_bmh_name_based_preallocation: true, ..Options::default() };
    let outcome =
        run_with(&[addressed(), pool, two_machines(), address("t-1-p", "192.0.2.11")], &options);
    assert_eq!(values(&outcome, "k"), ["192.0.2.13", "192.0.2.11"]);
}

#[test]
fn without_the_flag_only_a_machine_that_has_data_keeps_a_host_named_address() {
    let held = address("h1-p", "192.0.2.12") + &address("h2-p", "192.0.2.13");
    let template = addressed() + "status: {indexes: [{name: b, index: 0}]}\n";
    let outcome = run(&[template, pool(""), two_machines(), held]);
    assert_eq!(values(&outcome, "k"), ["192.0.2.10", "192.0.2.13"]);
}

#[test]
fn claims_whose_names_would_clash_get_an_address_each() {
    let template =
        template("ipAddressesFromPool: [{key: k, name: p, slot: x}, {key: l, name: p-x}]");
    let other = object("IPPool", "p-x", "spec: {namePrefix: x, pools: [{subnet: 10.0.0.0/8}]}");
    let outcome = run(&[template, pool(""), other, machine("a"), host("h")]);
    assert_eq!([values(&outcome, "k"), values(&outcome, "l")], [["192.0.2.10"], ["10.0.0.1"]]);
}

#[test]
fn the_endpoint_takes_its_address_before_any_machine() {
    let sources = "ipAddressesFromPool: [{key: k, name: p}], \
                   fromControlPlaneEndpoint: [{key: vip, part: host}, {key: port, part: port}]";
    let member = machine("a, labels: {cluster.x-k8s.io/cluster-name: c}");
    let base = [template(sources), pool(""), member, host("h")].concat();
    let cluster = object("Metal3Cluster", "c", "spec: {controlPlaneEndpointFromPool: {name: p}}");
    let outcome = run(&[base.clone(), cluster]);
    let got = ["vip", "port", "k"].map(|key| values(&outcome, key).remove(0));
    assert_eq!(got, ["192.0.2.10", "6443", "192.0.2.11"]);

    let hosted =
        object("Cluster", "c", "spec: {controlPlaneEndpoint: {host: api.test, port: 443}}");
    assert_eq!(values(&run(&[base, hosted]), "port"), ["443"]);
}

#[test]
fn another_providers_addresses_are_previewed_only_from_the_input() {
    let kind = "apiGroup: example.com, kind: Other";
    let base = template(&format!("ipAddressesFromPool: [{{key: k, name: p, {kind}}}]"));
    let base = [base, pool(""), machine("a"), host("h")].concat();
    let expected = "(Other.example.com) belongs to another IPAM provider, so its addresses cannot be previewed";
    assert_refused(std::slice::from_ref(&base), expected);
    let outcome = run(&[base, capi_address("t-0-p", "198.51.100.7", kind)]);
    assert_eq!(values(&outcome, "k"), ["198.51.100.7"]);
}

#[test]
fn a_pool_that_cannot_serve_is_named() {
    let backwards = "spec:\n  namePrefix: p\n  pools:\n  - start: 10.0.0.9\n    end: 10.0.0.1";
    for (pool, expected) in [
        (
            String::new(),
            "IPPool p is not in the input, in namespace default (machine a and 1 more)",
        ),
        (pool("excluded: [192.0.2.11-192.0.2.13]"), "f:2: IPPool p: Exhausted IP Pools"),
        (object("IPPool", "p", backwards), "f:9: IPPool p: spec.pools[0].end: "),
    ] {
        assert_refused(&[pool, addressed(), two_machines()], expected);
    }
}

#[test]
fn a_random_pool_warns_that_a_cluster_will_differ() {
    let outcome = run(&[addressed(), pool("allocationStrategy: random"), two_machines()]);
    assert!(lines(&outcome.warnings)[0].contains("a cluster will pick other addresses"));
}

#[test]
fn a_pool_with_a_provider_is_previewed_only_from_its_ranges() {
    let outcome = run(&[addressed(), pool("provider: {name: netbox}"), two_machines()]);
    assert!(lines(&outcome.warnings)[0].contains("the provider may pick other addresses"));
    let bare = object("IPPool", "p", "spec: {namePrefix: p, provider: {name: netbox}}");
    assert_refused(&[addressed(), bare, two_machines()], "come from the provider netbox");
}

#[test]
fn dns_servers_and_endpoints_are_skipped() {
    let endpoint = "spec: {controlPlaneEndpoint: {host: 192.0.2.11}}";
    let cluster = object("Metal3Cluster", "other", endpoint);
    let outcome = run(&[addressed(), pool("dnsServers: [192.0.2.10]"), cluster, two_machines()]);
    assert_eq!(values(&outcome, "k"), ["192.0.2.12", "192.0.2.13"]);
}

#[test]
fn what_another_pool_uses_is_skipped_unless_it_is_a_separate_network() {
    for (more, expected) in [("", "192.0.2.13"), ("separateNetwork: true", "192.0.2.10")] {
        let spec = format!(
            "spec: {{namePrefix: q, gateway: 192.0.2.10, preAllocations: {{z: 192.0.2.11}}, \
             pools: [{{subnet: 192.0.2.0/24}}], {more}}}\nstatus: {{indexes: {{y: 192.0.2.12}}}}"
        );
        let other = object("IPPool", "q", &spec);
        let outcome = run(&[addressed(), pool(""), other, on("a", "h1"), host("h1")]);
        assert_eq!(values(&outcome, "k"), [expected]);
    }
}

#[test]
fn a_pool_without_a_prefix_length_is_refused() {
    let pool = object("IPPool", "p", "spec: {namePrefix: p, pools: [{start: 192.0.2.10}]}");
    assert_refused(&[addressed(), pool, on("a", "h1"), host("h1")], "spec.pools[0].prefix");
}
