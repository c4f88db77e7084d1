//! Pools and addresses on their way to ipam, and its answers in words.
#![cfg(test)]

use ferrule_proto::ipam::v1::{InvalidPool, Pool, PoolRange, Strategy};
use ferrule_wire::ipam::{explain_invalid, merged, pool};
use serde_json::{from_value, json};

#[test]
fn a_pool_goes_as_written() {
    let object = json!({
        "metadata": {"namespace": "metal", "name": "lan"},
        "spec": {
            "allocationStrategy": "random", "prefix": 48, "gateway": "2001:DB8::1",
            "dnsServers": ["192.0.2.53"], "excluded": ["2001:db8::/120"],
            "preAllocations": {"vip": "2001:DB8::05"},
            "pools": [{"start": "a", "end": "b", "subnet": "c", "prefix": 64, "gateway": "d",
                       "dnsServers": ["e"]}],
        },
    });
    let expected = Pool {
        namespace: "metal".into(),
        name: "lan".into(),
        ranges: vec![PoolRange {
            start: "a".into(),
            end: "b".into(),
            subnet: "c".into(),
            prefix: 64,
            gateway: "d".into(),
            dns_servers: vec!["e".into()],
        }],
        prefix: 48,
        gateway: "2001:DB8::1".into(),
        dns_servers: vec!["192.0.2.53".into()],
        strategy: Strategy::Random.into(),
        excluded: vec!["2001:db8::/120".into()],
        preallocations: [("vip".into(), "2001:DB8::05".into())].into(),
        ..Pool::default()
    };
    assert_eq!(pool(&from_value(object).unwrap()), expected);
}

#[test]
fn a_value_that_the_contract_cannot_hold_stays_invalid() {
    let spec = json!({"spec": {"allocationStrategy": "newest", "prefix": 24 - (1_i64 << 32)}});
    let sent = pool(&from_value(spec).unwrap());
    assert!(Strategy::try_from(sent.strategy).is_err());
    assert!(sent.prefix > 128);
}

#[test]
fn neighbours_merge_within_a_family() {
    let addresses = "::1 10.0.1.0 10.0.0.255 10.0.1.2 10.0.1.0 ::ffff:10.0.1.3 255.255.255.255 ::";
    let ranges = merged(addresses.split(' ').map(|text| text.parse().unwrap()));
    let ranges: Vec<_> = ranges.iter().map(|r| format!("{}-{}", r.first, r.last)).collect();
    assert_eq!(
        ranges,
        ["10.0.0.255-10.0.1.0", "10.0.1.2-10.0.1.3", "255.255.255.255-255.255.255.255", "::-::1"]
    );
    assert_eq!(merged([]), []);
}

#[test]
fn a_fault_names_the_field_as_the_user_spells_it() {
    for (field, path) in [
        ("ranges[1].dns_servers[0]", "pools[1].dnsServers[0]"),
        ("dns_servers[2]", "dnsServers[2]"),
        ("strategy", "allocationStrategy"),
        ("preallocations[\"ranges\"]", "preAllocations[\"ranges\"]"),
        ("excluded[0]", "excluded[0]"),
    ] {
        let invalid = InvalidPool { field: field.into(), message: "bad".into() };
        assert_eq!(explain_invalid(&invalid), format!("spec.{path}: bad"));
    }
}
