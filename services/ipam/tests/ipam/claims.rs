//! What each claim gets.

use ferrule_proto::ipam::v1::{AllocateRequest, LeaseRequest, Pool, allocate_result::Outcome};

use crate::fixture::{addresses, claim, claims, in_use, outcomes, pool, usage};

const LAN: &str = "gateway=10.0.0.1 excluded=10.0.0.5 pre:vip=10.0.0.2 pre:busy=10.0.0.4 \
                   pre:barred=10.0.0.5 pre:far=10.9.9.9 | start=10.0.0.0 subnet=10.0.0.0/29";

fn serve(text: &str, used: &str, wishes: &str) -> Vec<String> {
    addresses(&pool(text), &in_use(used), &wishes.split(' ').map(claim).collect::<Vec<_>>())
}

#[test]
fn a_named_address_is_granted_even_if_it_would_be_skipped() {
    assert_eq!(
        serve(LAN, "", "vip=10.0.0.2 a=10.0.0.0 b=10.0.0.1 c=10.0.0.7 busy"),
        ["10.0.0.2", "10.0.0.0", "10.0.0.1", "10.0.0.7", "10.0.0.4"]
    );
}

#[test]
fn a_refusal_has_a_reason_and_fails_its_claim_alone() {
    for (wish, expected) in [
        ("busy", "InUse 10.0.0.4: Pre-allocated IP not available"),
        ("barred", "Excluded 10.0.0.5: Pre-allocated IP is excluded"),
        ("far", "OutOfRange 10.9.9.9: Pre-allocated IP out of bounds"),
        ("c=10.0.0.4", "InUse 10.0.0.4: Requested IP not available"),
        ("c=10.0.0.2", "Reserved 10.0.0.2: Requested IP not available"),
        ("c=10.0.0.5", "Excluded 10.0.0.5: Requested IP is excluded"),
        ("c=2001:DB8::01", "OutOfRange 2001:db8::1: Requested IP out of bounds"),
        ("c=ten", "InvalidAddress : Invalid ipAddress annotation \"ten\": not a valid IP address"),
        (
            "vip=10.0.0.3",
            "PreallocationConflict 10.0.0.2: PreAllocation and requested ip address are conflicting",
        ),
    ] {
        let results = outcomes(&pool(LAN), &in_use("10.0.0.4"), &[claim(wish), claim("next")]);
        let [Outcome::Failure(failure), Outcome::Lease(next)] = &results[..] else {
            panic!("{wish}")
        };
        assert_eq!(
            format!("{:?} {}: {}", failure.reason(), failure.address, failure.message),
            expected
        );
        assert_eq!(next.address, "10.0.0.3");
    }
}

#[test]
fn a_full_pool_still_serves_a_preallocation_and_then_a_freed_address() {
    let results = outcomes(&pool(LAN), &in_use("10.0.0.3-10.0.0.6"), &[claim("c"), claim("vip")]);
    let [Outcome::Failure(failure), Outcome::Lease(_)] = &results[..] else { panic!() };
    assert_eq!(failure.message, "Exhausted IP Pools");
    assert_eq!(serve(LAN, "10.0.0.3-10.0.0.5", "c"), ["10.0.0.6"]);
}

#[test]
fn an_earlier_claim_does_not_take_what_a_later_one_requests() {
    assert_eq!(serve(LAN, "", "any picky=10.0.0.3"), ["10.0.0.6", "10.0.0.3"]);
}

#[test]
fn no_address_goes_to_two_claims_of_a_batch() {
    assert_eq!(serve(LAN, "", "a=10.0.0.3 b=10.0.0.3"), ["10.0.0.3", "InUse"]);
    let twice = "pre:a=10.0.0.9 pre:b=10.0.0.9 | subnet=10.0.0.0/24";
    assert_eq!(serve(twice, "", "b a"), ["10.0.0.9", "InUse"]);

    // An IPClaim and an IPAddressClaim can share a name, and a copied claim its key.
    let namesake = LeaseRequest { lease_key: "other".into(), ..claim("vip") };
    let copy = LeaseRequest { claim_name: "copy".into(), ..claim("vip") };
    assert_eq!(
        addresses(&pool(LAN), &[], &[claim("vip"), namesake, copy]),
        ["10.0.0.2", "InUse", "DuplicateLeaseKey"]
    );
}

#[test]
fn addresses_are_compared_by_value() {
    let text = "pre:vip=2001:DB8::01 | subnet=2001:db8::/64";
    assert_eq!(
        serve(text, "2001:0db8:0:0:0:0:0:2", "a vip=2001:db8:0::1 b=2001:DB8::2"),
        ["2001:db8::3", "2001:db8::1", "InUse"]
    );
}

#[test]
fn a_random_address_follows_from_the_lease_key_alone_in_every_build() {
    let text = "strategy=random | subnet=10.0.0.0/16";
    assert_eq!(serve(text, "", "a b"), ["10.0.235.15", "10.0.33.48"]);
    assert_eq!(serve(text, "", "b a"), ["10.0.33.48", "10.0.235.15"]);
    assert_eq!(serve(text, "10.0.235.15", "a"), ["10.0.235.16"]);
    assert_eq!(serve(text, "10.0.235.15-10.0.255.254", "a"), ["10.0.0.1"]);
}

#[test]
fn random_addresses_spread_over_the_range() {
    let leased = addresses(&pool("strategy=random | subnet=2001:db8::/32"), &[], &claims(400));
    let mut quarters = [0; 4];
    for address in leased {
        quarters
            [usize::from(address.parse::<std::net::Ipv6Addr>().unwrap().segments()[2] >> 14)] += 1;
    }
    assert!(quarters.iter().all(|count| (70..130).contains(count)), "{quarters:?}");
}

#[test]
fn usage_counts_what_is_held_or_preallocated_within_the_ranges() {
    assert_eq!(usage(&pool(LAN), &[]), [4, 2, 2]);
    assert_eq!(usage(&pool(LAN), &in_use("10.0.0.2-10.0.0.3 10.0.0.3 10.5.5.5")), [4, 3, 1]);
    assert_eq!(usage(&pool(LAN), &in_use("10.0.0.1 10.0.0.5")), [6, 4, 2]);
}

#[test]
fn the_manuals_first_pool_is_as_it_says() {
    let text = "gateway=192.0.2.1 excluded=192.0.2.2-192.0.2.9 excluded=192.0.2.53 \
                excluded=192.0.2.240/28 | subnet=192.0.2.0/24";
    assert_eq!(usage(&pool(text), &[]), [229, 0, 229]);
    assert_eq!(serve(text, "", "first"), ["192.0.2.10"]);
}

#[test]
fn a_malformed_request_fails_the_call() {
    let good = || AllocateRequest { pool: Some(pool(LAN)), in_use: vec![], requests: claims(1) };
    let used = |text| AllocateRequest { in_use: in_use(text), ..good() };
    for (request, field) in [
        (AllocateRequest { pool: None, ..good() }, "pool"),
        (AllocateRequest { pool: Some(Pool::default()), ..good() }, "pool.name"),
        (
            AllocateRequest { requests: vec![LeaseRequest::default()], ..good() },
            "requests[0].lease_key",
        ),
        (used("10.0.0.1 x"), "in_use[1].first"),
        (used("10.0.0.1-"), "in_use[0].last"),
        (used("10.0.0.2-10.0.0.1"), "in_use[0].last"),
        (used("10.0.0.2-2001:db8::1"), "in_use[0].last"),
    ] {
        assert_eq!(ferrule_ipam::allocate(&request).unwrap_err().field, field);
    }
}
