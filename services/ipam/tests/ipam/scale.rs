//! Huge pools and batches. Stepping through addresses would make these tests hang.

use std::collections::BTreeSet;

use crate::fixture::{addresses, claim, claims, in_use, pool, usage};

const TOP: &str = "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff";

#[test]
fn far_addresses_in_a_huge_pool_are_found_at_once() {
    let pool = pool("pre:far=2001:db8:0:ffff::9 excluded=2001:db8::/49 | subnet=2001:db8::/48");
    let used = in_use("2001:db8:0:8000::-2001:db8:0:fffe::5");
    assert_eq!(
        addresses(&pool, &used, &["far", "any", "out=2001:db8:1::"].map(claim)),
        ["2001:db8:0:ffff::9", "2001:db8:0:fffe::6", "OutOfRange"]
    );
}

#[test]
fn counts_are_exact_for_any_size() {
    let all_v6 = u128::MAX - (1 << 32);
    for (text, free) in [
        ("| subnet=10.0.0.0/8", (1 << 24) - 2),
        ("prefix=24 | subnet=10.0.0.0/8", 254 << 16),
        ("prefix=1 | subnet=0.0.0.0/0", (1 << 32) - 4),
        ("| subnet=2001:db8::/48", (1 << 80) - 1),
        ("prefix=64 | subnet=2001:db8::/48", (1 << 80) - (1 << 16)),
        ("prefix=1 | subnet=::/0 | start=::", all_v6 - 1),
        ("| start=:: prefix=128 | start=0.0.0.0 prefix=32", u128::MAX - 1),
    ] {
        assert_eq!(usage(&pool(text), &[]), [free, 0, free], "{text}");
    }
    let everything = pool("| start=:: prefix=1 | start=0.0.0.0 prefix=1");
    let used = in_use(&format!("::-{TOP} 0.0.0.0-255.255.255.255"));
    assert_eq!(usage(&everything, &used), [u128::MAX - 1, u128::MAX - 1, 0]);
    assert_eq!(addresses(&everything, &used, &claims(1)), ["Exhausted"]);
}

#[test]
fn the_top_of_the_address_space_is_leased_once() {
    let used = in_use("::-ffff:ffff:ffff:ffff:ffff:ffff:ffff:fffe");
    for strategy in ["1", "random"] {
        let pool = pool(&format!("strategy={strategy} prefix=1 | start=:: end={TOP}"));
        assert_eq!(addresses(&pool, &used, &claims(2)), [TOP, "Exhausted"]);
    }
}

#[test]
fn fifty_thousand_claims_fill_the_gaps_of_a_fragmented_pool() {
    let every_other: Vec<_> =
        (0..20_000).map(|i| format!("10.0.{}.{}", i / 128, i % 128 * 2)).collect();
    let used = in_use(&every_other.join(" "));
    for strategy in ["1", "random"] {
        let pool = pool(&format!("strategy={strategy} | subnet=10.0.0.0/16"));
        let results = addresses(&pool, &used, &claims(50_000));
        let (leased, refused) = results.split_at(65_534 - 19_999);
        let distinct: BTreeSet<_> = leased.iter().chain(&every_other).collect();
        assert_eq!(distinct.len(), leased.len() + every_other.len());
        assert!(leased.iter().all(|address| address.starts_with("10.0.")));
        assert!(refused.iter().all(|reason| reason == "Exhausted"));
    }
}
