//! A provider's leases against a pool's objects.

use ferrule_api::names::annotation;
use ferrule_check::{Lease, Rule::*, pool_records};
use serde_json::json;

use crate::fleet::{annotate, fleet, parse};

#[test]
fn leases_and_addresses_match_by_key_and_by_value() {
    let mut snapshot = fleet(1);
    snapshot.pools[0].spec.provider = parse(json!({"name": "new"}));
    annotate(&mut snapshot.capi_addresses[0], annotation::LEASE, "vip");
    annotate(&mut snapshot.capi_addresses[0], annotation::PROVIDERS_ASKED, "new,old");
    annotate(&mut snapshot.ip_addresses[0], annotation::LEASE, "node");
    annotate(&mut snapshot.ip_claims[0], annotation::LEASE, "asking");
    let pools = pool_records(&snapshot);
    let (vip, node) = (("vip", "2001:DB8::01"), ("node", "2001:db8::a:0"));
    for (case, provider, leases, expected) in [
        ("all there", "new", vec![vip, node], vec![]),
        ("a claim's", "new", vec![vip, node, ("asking", "2001:db8::9")], vec![]),
        ("a leak", "new", vec![vip, node, ("x", "2001:db8::9")], vec![LeaseWithoutClaim]),
        ("forgotten", "new", vec![vip], vec![AddressWithoutLease]),
        ("renumbered", "new", vec![vip, ("node", "2001:db8::9")], vec![AddressWithoutLease]),
        ("leased twice", "new", vec![vip, node, ("asking", node.1)], vec![AddressWithoutLease]),
        ("a former provider", "old", vec![vip], vec![]),
        ("a leak there", "old", vec![("x", node.1)], vec![LeaseWithoutClaim]),
    ] {
        let lease =
            |(key, address): (&str, &str)| Lease { key: key.into(), address: address.into() };
        let found =
            pools[0].check(provider, Ok(&leases.into_iter().map(lease).collect::<Vec<_>>()));
        assert_eq!(
            found.iter().map(|it| it.rule).collect::<Vec<_>>(),
            expected,
            "{case}: {found:?}"
        );
    }
    for (provider, expected) in [("new", 1), ("old", 1), ("default", 1), ("unrelated", 0)] {
        assert_eq!(pools[0].check(provider, Err("down")).len(), expected, "{provider}");
    }
}
