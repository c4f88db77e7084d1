//! Which addresses a pool has, and which settings they get.

use ferrule_proto::ipam::v1::{AllocateRequest, UsageRequest, allocate_result::Outcome};

use crate::fixture::{addresses, claim, claims, outcomes, pool, usage};

/// Checks all that each pool ever leases, in order, and that its usage says as much.
fn assert_leases(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let mut expected: Vec<_> = expected.split_whitespace().collect();
        assert_eq!(usage(&pool(text), &[])[2], expected.len() as u128, "{text}");
        expected.push("Exhausted");
        assert_eq!(addresses(&pool(text), &[], &claims(expected.len())), expected, "{text}");
    }
}

#[test]
fn every_form_of_range_has_the_right_addresses() {
    assert_leases(&[
        ("", ""),
        ("prefix=8 | start=10.0.0.5 end=10.0.0.7", "10.0.0.5 10.0.0.6 10.0.0.7"),
        ("prefix=8 | start=10.0.0.5 end=10.0.0.5", "10.0.0.5"),
        ("| start=10.0.0.5 end=10.0.0.99 subnet=10.0.0.0/29", "10.0.0.5 10.0.0.6"),
        ("| start=10.0.0.1 end=10.0.0.10 subnet=10.0.0.8/29", "10.0.0.9 10.0.0.10"),
        ("| start=10.0.0.5 subnet=10.0.0.0/29", "10.0.0.5 10.0.0.6"),
        ("| start=10.0.0.5 subnet=10.0.0.8/29", ""),
        ("| start=10.0.0.50 subnet=10.0.0.8/29", ""),
        ("prefix=8 | start=255.255.255.253", "255.255.255.253 255.255.255.254"),
        ("| subnet=10.0.0.0/30", "10.0.0.1 10.0.0.2"),
        ("| subnet=10.0.0.4/29", "10.0.0.5 10.0.0.6"),
        ("| subnet=10.0.0.0/24 end=10.0.0.2", "10.0.0.1 10.0.0.2"),
        ("| subnet=10.0.0.0/32", ""),
        ("| subnet=255.255.255.255/8", ""),
        ("| end=10.0.0.9", ""),
        ("| subnet=2001:DB8:0::/126", "2001:db8::1 2001:db8::2 2001:db8::3"),
        ("prefix=8 | start=2001:db8::ffff end=2001:db8::1:0", "2001:db8::ffff 2001:db8::1:0"),
    ]);
}

#[test]
fn servers_and_network_and_broadcast_addresses_are_skipped() {
    assert_leases(&[
        (
            "dns=10.0.0.1 | subnet=10.0.0.0/29 dns=10.0.0.3 dns=10.0.0.4",
            "10.0.0.2 10.0.0.5 10.0.0.6",
        ),
        ("gateway=10.0.0.1 | start=10.0.0.0 subnet=10.0.0.0/30", "10.0.0.2"),
        ("prefix=24 | start=10.0.0.254 end=10.0.1.1", "10.0.0.254 10.0.1.1"),
        ("prefix=23 | start=10.0.0.255 end=10.0.1.0", "10.0.0.255 10.0.1.0"),
        ("prefix=24 | subnet=10.0.0.4/30", "10.0.0.5 10.0.0.6 10.0.0.7"),
        ("| start=10.0.0.0 subnet=10.0.0.0/31", "10.0.0.0 10.0.0.1"),
        ("| start=10.0.0.255 subnet=10.0.0.255/32", "10.0.0.255"),
        (
            "gateway=2001:DB8::01 | start=2001:db8:: subnet=2001:db8::/126",
            "2001:db8::2 2001:db8::3",
        ),
        ("| start=2001:db8:: subnet=2001:db8::/127", "2001:db8:: 2001:db8::1"),
        (
            "prefix=8 | start=10.0.0.1 end=10.0.0.2 | start=10.0.0.9 end=10.0.0.9 gateway=10.0.0.1",
            "10.0.0.2 10.0.0.9",
        ),
    ]);
}

#[test]
fn what_a_host_can_use_is_not_refused() {
    assert_leases(&[
        ("prefix=24 gateway=10.0.0.1 | start=10.0.0.253", "10.0.0.253 10.0.0.254"),
        ("prefix=24 gateway=10.0.0.1 | start=10.0.0.254 end=10.0.1.0", "10.0.0.254"),
        (
            "prefix=24 gateway=10.0.0.1 excluded=10.0.1.0/24 | start=10.0.0.254 end=10.0.1.9",
            "10.0.0.254",
        ),
        ("prefix=32 gateway=10.0.0.1 | start=10.0.0.1 end=10.0.0.2", "10.0.0.2"),
        ("prefix=31 gateway=10.0.0.1 | start=10.0.0.0 end=10.0.0.1", "10.0.0.0"),
        ("prefix=128 gateway=2001:db8::1 | subnet=2001:db8:1::/127", "2001:db8:1::1"),
        (
            "prefix=127 gateway=fe80::1 | subnet=2001:db8::/126",
            "2001:db8::1 2001:db8::2 2001:db8::3",
        ),
        ("gateway=2001:db8:0:ff::ff | subnet=2001:db8::/127", "2001:db8::1"),
        ("prefix=24 | subnet=0.0.0.0/0 end=0.0.0.1", "0.0.0.1"),
    ]);
}

#[test]
fn a_range_that_no_host_could_use_names_its_field_and_is_no_fault_of_the_text() {
    let lan = |ranges: &str| format!("prefix=24 gateway=192.0.2.1 | {ranges}");
    for (text, field, message) in [
        ("| start=10.0.0.9 end=10.0.0.9".into(), "ranges[0].prefix", "prefix length 0"),
        ("| subnet=10.0.0.0/8 | start=2001:db8::5".into(), "ranges[1].prefix", "prefix length 0"),
        ("| subnet=0.0.0.0/0".into(), "ranges[0].subnet", "prefix length 0"),
        (lan("start=192.0.2.254 end=192.0.3.40"), "ranges[0].end", "runs past 192.0.2.0/24"),
        (lan("start=192.0.1.200 end=192.0.2.40"), "ranges[0].start", "runs past 192.0.2.0/24"),
        (lan("subnet=192.0.2.0/23"), "ranges[0].subnet", "runs past 192.0.2.0/24"),
        (lan("subnet=192.0.2.0/24 | subnet=192.0.3.0/24"), "ranges[1].gateway", "is required"),
        (lan("subnet=192.0.2.0/24 gateway=192.0.2.255"), "ranges[0].gateway", "broadcast"),
        (lan("subnet=224.0.0.0/24"), "ranges[0].subnet", "multicast"),
        ("gateway=127.0.0.1 | subnet=10.0.0.0/8".into(), "gateway", "loopback"),
        ("prefix=64 gateway=2001:db8::1 | subnet=2001:db8::/48".into(), "ranges[0].subnet", "past"),
    ] {
        let pool = pool(&text);
        let [found] = &ferrule_ipam::unusable(&pool)[..] else { panic!("{text}") };
        assert!(found.fault.field == field && found.fault.message.contains(message), "{found:?}");
        assert_eq!(found.lacks_prefix, message == "prefix length 0");
        assert_eq!(ferrule_ipam::faults(&pool), []);
        assert_eq!(addresses(&pool, &[], &claims(1)), ["InvalidPool"], "{text}");
        let usage = ferrule_ipam::usage(&UsageRequest { pool: Some(pool), in_use: vec![] });
        assert_eq!(usage.unwrap().invalid_pool.as_ref(), Some(&found.fault));
    }
}

#[test]
fn exclusions_take_every_form() {
    assert_leases(&[
        ("excluded=10.0.0.1 excluded=10.0.0.3-10.0.0.5 | subnet=10.0.0.0/29", "10.0.0.2 10.0.0.6"),
        ("excluded=10.0.0.2/30 | subnet=10.0.0.0/29", "10.0.0.4 10.0.0.5 10.0.0.6"),
        ("excluded=2001:DB8::02/127 | subnet=2001:db8::/126", "2001:db8::1"),
        ("excluded=::/0 | subnet=2001:db8::/32 | subnet=10.0.0.0/30", "10.0.0.1 10.0.0.2"),
        ("excluded=0.0.0.0/0 | subnet=10.0.0.0/8 | subnet=2001:db8::/127", "2001:db8::1"),
    ]);
}

#[test]
fn ranges_are_used_in_order_and_an_overlap_belongs_to_the_first() {
    assert_leases(&[
        (
            "prefix=8 | start=10.0.0.5 end=10.0.0.6 | start=10.0.0.4 end=10.0.0.7",
            "10.0.0.5 10.0.0.6 10.0.0.4 10.0.0.7",
        ),
        (
            "| subnet=10.0.0.0/30 | start=10.0.0.1 end=10.0.0.4 prefix=24",
            "10.0.0.1 10.0.0.2 10.0.0.4",
        ),
    ]);
}

#[test]
fn an_ipv4_address_spelled_as_ipv6_is_the_same_address() {
    assert_leases(&[
        ("excluded=::ffff:a00:1 | subnet=10.0.0.0/30", "10.0.0.2"),
        ("| subnet=::ffff:a00:0/126 | subnet=10.0.0.0/30", "10.0.0.1 10.0.0.2"),
        ("prefix=8 | start=::fffe:ffff:ffff end=::1:0:0:0", "::fffe:ffff:ffff ::1:0:0:0"),
    ]);
}

#[test]
fn a_lease_has_its_ranges_settings_or_else_the_pools() {
    let own = "prefix=24 gateway=10.0.0.1 dns=10.0.0.53 pre:p=10.0.1.7 | start=10.0.0.9 end=10.0.0.9 \
               | subnet=10.0.1.0/26 prefix=26 gateway=10.0.1.62 dns=10.0.1.53 dns=2001:DB8::35";
    let v4_first = "prefix=24 gateway=10.0.0.1 | subnet=10.0.0.0/25 | subnet=2001:db8::/64";
    let v6_first = "prefix=56 gateway=FE80::1 | subnet=2001:db8::/64 | subnet=10.0.0.0/16";
    for (text, wish, expected) in [
        (own, "c", "10.0.0.9/24 10.0.0.1 10.0.0.53"),
        (own, "p", "10.0.1.7/26 10.0.1.62 10.0.1.53 2001:DB8::35"),
        (own, "c=10.0.1.8", "10.0.1.8/26 10.0.1.62 10.0.1.53 2001:DB8::35"),
        ("| subnet=10.0.0.0/22", "c", "10.0.0.1/22"),
        ("gateway=fe80::1 | subnet=10.0.0.0/24", "c", "10.0.0.1/24 fe80::1"),
        (v4_first, "c", "10.0.0.2/24 10.0.0.1"),
        (v4_first, "c=2001:db8::5", "2001:db8::5/64"),
        (v6_first, "c", "2001:db8::1/56 FE80::1"),
        (v6_first, "c=10.0.0.5", "10.0.0.5/16"),
    ] {
        let claim = claim(wish);
        let key = claim.lease_key.clone();
        let Outcome::Lease(lease) = outcomes(&pool(text), &[], &[claim]).remove(0) else {
            panic!()
        };
        let dns = lease.dns_servers.join(" ");
        let got = format!("{}/{} {} {dns}", lease.address, lease.prefix, lease.gateway);
        assert_eq!((got.trim_end(), lease.lease_key), (expected, key), "{text}");
    }
}

#[test]
fn an_invalid_pool_names_its_field_and_leases_nothing() {
    for (text, field, message) in [
        ("| subnet=10.0.0.0/24 |", "ranges[1].start", "must specify at least one of"),
        ("| start=10.0.0", "ranges[0].start", "\"10.0.0\" is not a valid IP address"),
        ("| start=10.0.0.010", "ranges[0].start", "not a valid IP address"),
        ("| start=10.0.0.9 end=10.0.0.1", "ranges[0].end", "10.0.0.1 is before start IP 10.0.0.9"),
        ("| start=10.0.0.9 end=2001:db8::1", "ranges[0].end", "is IPv6 but"),
        ("| start=10.0.0.9 subnet=2001:db8::/64", "ranges[0].subnet", "is IPv6 but"),
        ("| subnet=10.0.0.0", "ranges[0].subnet", "not a valid CIDR"),
        ("| subnet=010.0.0.0/8", "ranges[0].subnet", "not a valid CIDR"),
        ("| subnet=10.0.0.0/33", "ranges[0].subnet", "not a valid CIDR"),
        ("| subnet=10.0.0.0/24 prefix=33", "ranges[0].prefix", "too long for IPv4"),
        ("| subnet=10.0.0.0/24 gateway=router", "ranges[0].gateway", "not a valid IP address"),
        ("| subnet=10.0.0.0/24 dns=::1 dns=x", "ranges[0].dns_servers[1]", "not a valid IP"),
        ("prefix=24 | subnet=10.0.0.0/24 | start=2001:db8::5", "ranges[1].prefix", "is required"),
        ("strategy=random | start=10.0.0.9", "ranges[0].end", "\"random\""),
        ("strategy=7", "strategy", "not known"),
        ("prefix=64 | subnet=10.0.0.0/24", "prefix", "too long for IPv4"),
        ("prefix=-1", "prefix", "between 0 and 128"),
        ("gateway=10.0.0.1/24", "gateway", "not a valid IP address"),
        ("dns=x", "dns_servers[0]", "not a valid IP address"),
        ("excluded=10.0.0.1 excluded=10.0.0.9-10.0.0.2", "excluded[1]", "is before"),
        ("excluded=10.0.0.2-9", "excluded[0]", "not a valid IP address"),
        ("pre:vip=x", "preallocations[\"vip\"]", "not a valid IP address"),
    ] {
        assert_eq!(addresses(&pool(text), &[], &claims(2)), ["InvalidPool"; 2], "{text}");
        let request = AllocateRequest { pool: Some(pool(text)), ..AllocateRequest::default() };
        let invalid = ferrule_ipam::allocate(&request).unwrap().invalid_pool.unwrap();
        assert_eq!(invalid.field, field, "{text}");
        assert!(invalid.message.contains(message), "{text}: {invalid:?}");

        let usage =
            ferrule_ipam::usage(&UsageRequest { pool: request.pool, in_use: vec![] }).unwrap();
        assert_eq!((usage.invalid_pool, usage.total), (Some(invalid), String::new()));
    }
}
