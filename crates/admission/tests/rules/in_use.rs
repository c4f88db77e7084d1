use std::sync::Arc;

use ferrule_admission::{AddressEdit, Claimant, Holder};

use super::*;

/// What stands for the fields to blame if nothing has to be read.
const UNREAD: &str = "unread";

fn pool(name: &str, spec: &str) -> Value {
    with(&object("IPPool", spec), &format!("metadata: {{name: {name}}}"))
}

/// The fields at fault, among pool `x` and its neighbours on the same and on a separate network.
fn blamed(object: &Value, old: Option<&Value>) -> String {
    let pools = [
        pool("x", "pools: [{subnet: 192.0.2.0/24}]"),
        pool("near", "pools: [{subnet: 198.51.100.0/24}]"),
        pool("apart", "separateNetwork: true, pools: [{subnet: 192.0.2.0/24}]"),
    ];
    let pools = pools.map(|it| Arc::new(serde_json::from_value(it).unwrap()));
    let asked = Claimant::Other { requested: "192.0.2.30".parse().ok() };
    let holders = [
        ("192.0.2.200", "x", "machine", Claimant::Ferrule),
        ("192.0.2.20", "x", "plain", Claimant::Other { requested: None }),
        ("192.0.2.30", "x", "asked", asked),
        ("192.0.2.40", "x", "x-endpoint-x", Claimant::Ferrule),
        ("192.0.2.50", "apart", "far", Claimant::Ferrule),
        ("198.51.100.1", "near", "neighbour", Claimant::Ferrule),
        ("203.0.113.1", "x", "already-outside", Claimant::Ferrule),
    ];
    let holders = holders.map(|(address, pool, claim, claimant)| Holder {
        address: address.parse().unwrap(),
        pool: pool.into(),
        kind: "IPClaim",
        claim: claim.into(),
        cluster: Some("c".into()),
        claimant,
    });
    let edit = AddressEdit::of(&Request { object, old, dry_run: false, pools: &[] });
    let Some(edit) = edit.filter(|edit| edit.reaches(&pools)) else { return UNREAD.into() };
    let faults = edit.faults(&pools, &holders);
    faults.iter().map(|it| it.field.trim_start_matches("spec.")).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_pool_is_checked_only_in_what_can_hurt_a_holder() {
    let stored = pool("x", "pools: [{subnet: 192.0.2.0/24}], dnsServers: [192.0.2.40]");
    assert_eq!(blamed(&stored, None), UNREAD);
    for (patch, fields) in [
        ("", UNREAD),
        ("excluded: [192.0.2.200], reuseDelaySeconds: 5", UNREAD),
        ("pools: [{subnet: 203.0.113.0/24}, {subnet: 192.0.2.0/23}]", UNREAD),
        ("dnsServers: ['2001:db8::53', 192.0.2.40]", UNREAD),
        ("pools: [], provider: {name: a}", UNREAD),
        ("pools: [{start: 192.0.2.20, end: 192.0.2.200}]", ""),
        ("pools: [{subnet: 192.0.2.0/25}]", "pools"),
        ("pools: [{subnet: 192.0.2.0/25}], provider: {name: a}", "pools"),
        ("pools: []", "pools pools pools pools"),
        ("gateway: 192.0.2.1", ""),
        ("gateway: '::ffff:192.0.2.200'", "gateway"),
        ("gateway: 192.0.2.40", "gateway"),
        ("gateway: 192.0.2.200, preAllocations: {machine: 192.0.2.200}", "gateway"),
        ("gateway: 192.0.2.20", "gateway"),
        ("gateway: 192.0.2.20, preAllocations: {plain: 192.0.2.20}", ""),
        ("gateway: 192.0.2.30", ""),
        ("preAllocations: {other: 192.0.2.30}", r#"preAllocations["other"]"#),
        ("gateway: 192.0.2.50", ""),
        ("gateway: 198.51.100.1", "gateway"),
        ("gateway: 198.51.100.1, separateNetwork: true", UNREAD),
    ] {
        let edited = with(&stored, &format!("spec: {{{patch}}}"));
        assert_eq!(blamed(&edited, Some(&stored)), fields, "{patch}");
    }
}

#[test]
fn an_endpoint_is_checked_when_it_is_new_and_in_a_pool() {
    const HOST: &str = "controlPlaneEndpoint.host";
    let at = |host| object("Metal3Cluster", &format!("controlPlaneEndpoint: {{host: {host}}}"));
    let stored = at("192.0.2.20");
    for (host, fields) in [
        ("api.example.com", UNREAD),
        ("203.0.113.7", UNREAD),
        ("192.0.2.200", HOST),
        ("192.0.2.30", ""),
        ("192.0.2.40", ""),
        ("192.0.2.50", ""),
    ] {
        assert_eq!(blamed(&at(host), None), fields, "{host}");
        assert_eq!(blamed(&older(&at(host)), Some(&older(&stored))), fields, "{host}");
    }
    let other_port = with(&stored, "spec: {controlPlaneEndpoint: {port: 443}}");
    assert_eq!(blamed(&other_port, Some(&stored)), UNREAD);

    let of_c = with(&at("192.0.2.200"), "metadata: {name: c}");
    assert_eq!((&*blamed(&of_c, None), &*blamed(&of_c, Some(&stored))), ("", HOST));
}
