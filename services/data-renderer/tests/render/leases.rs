use ferrule_proto::renderer::v1::{PoolRef, Services};

use crate::fixture::{
    Edit, by_annotation, by_name, by_ref, dynamic, edited, entry, facts, first_route, foreign,
    meta, meta_data, needs, net, network, network_data, pool, route, string,
};

fn ip_pool(text: &str) -> PoolRef {
    PoolRef { api_group: "ipam.metal3.io".into(), kind: "IPPool".into(), ..pool(text) }
}

fn dns_from(pool: &str) -> Services {
    Services { dns: vec![], dns_from_ip_pool: pool.into() }
}

const TWO_SLOTS: Edit = |i| {
    net(i).ipv4 = vec![network(by_ref(pool("san/b"))), network(by_ref(pool("san/a")))];
};

#[test]
fn exactly_the_pools_used_are_needed_once_each_in_order() {
    let cases: [(&str, Edit, &[&str]); 9] = [
        ("repeats", |i| meta(i).ip_addresses_from_pool = vec![entry("k", ip_pool("v4"))], &["v4"]),
        ("DNS alone", |i| net(i).services = Some(dns_from("a")), &["a", "v4"]),
        (
            "an annotation's gateway on a dynamic network",
            |i| net(i).ipv4_dhcp = vec![dynamic(vec![route("0.0.0.0", 0, by_annotation("pool"))])],
            &["rack", "v4"],
        ),
        (
            "an outranked address",
            |i| net(i).ipv4[0].address.as_mut().unwrap().from_pool_ref = Some(pool("z")),
            &["v4", "z"],
        ),
        (
            "an outranked gateway",
            |i| {
                *first_route(i) = route("0.0.0.0", 0, by_name("unused"));
                first_route(i).gateway = "192.0.2.1".into();
            },
            &["v4"],
        ),
        (
            "an overwritten key",
            |i| {
                meta(i).ip_addresses_from_pool = vec![entry("k", pool("unused"))];
                meta(i).strings = vec![string("k", "")];
            },
            &["v4"],
        ),
        ("slots", TWO_SLOTS, &["san/a", "san/b"]),
        (
            "an address with no slot beside slots",
            |i| {
                TWO_SLOTS(i);
                meta(i).ip_addresses_from_pool = vec![entry("k", pool("san"))];
            },
            &["san", "san/a", "san/b"],
        ),
        (
            "a slot named only for its gateway",
            |i| meta(i).gateways_from_pool = vec![entry("k", pool("v4/x"))],
            &["v4", "v4/x"],
        ),
    ];
    for (name, edit, expected) in cases {
        let expected: Vec<_> = expected.iter().copied().map(ip_pool).collect();
        assert_eq!(needs(edited(edit)).unwrap(), expected, "{name}");
    }
}

#[test]
fn each_slot_renders_its_own_address() {
    let networks = &network_data(edited(TWO_SLOTS))["networks"];
    assert_eq!(networks[0]["ip_address"], "203.0.113.140");
    assert_eq!(networks[1]["ip_address"], "203.0.113.10");
}

#[test]
fn a_reference_that_wants_no_address_borrows_a_slots_lease() {
    let item = edited(|i| {
        TWO_SLOTS(i);
        net(i).ipv4[0].routes = vec![route("0.0.0.0", 0, by_name("san"))];
        net(i).services = Some(dns_from("san"));
        meta(i).gateways_from_pool = vec![entry("k", pool("san"))];
    });
    assert_eq!(needs(item.clone()).unwrap(), [ip_pool("san/a"), ip_pool("san/b")]);
    assert_eq!(meta_data(item.clone())["k"], "203.0.113.1", "the first slot's");
    let document = network_data(item);
    assert_eq!(document["services"][0]["address"], "203.0.113.2", "the first slot's");
    assert_eq!(document["networks"][0]["routes"][0]["gateway"], "203.0.113.129", "its network's");
}

#[test]
fn a_meta_data_entry_keeps_its_kind_unless_an_ip_claim_exists() {
    let mut item = edited(|i| meta(i).ip_addresses_from_pool = vec![entry("k", foreign("ext"))]);
    assert_eq!(needs(item.clone()).unwrap(), [foreign("ext"), ip_pool("v4")]);
    facts(&mut item).claimed_ip_pools = vec!["ext".into()];
    assert_eq!(needs(item).unwrap(), [ip_pool("ext"), ip_pool("v4")]);
}
