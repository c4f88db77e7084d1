use ferrule_proto::renderer::v1::{MacAddress, NetworkData, PoolSource, Route, Services};
use serde_json::json;

use crate::fixture::{
    MAC0, MAC1, by_annotation, by_name, by_ref, dynamic, edited, first_ethernet, first_route, net,
    network, network_data, on_host, pool, route,
};

#[test]
fn links_come_as_bonds_then_ethernets_then_vlans() {
    let item = edited(|i| (first_ethernet(i).name, first_ethernet(i).mtu) = ("up0".into(), 9000));
    let expected = json!([
        {"type": "bond", "id": "lag", "mtu": 1500, "ethernet_mac_address": MAC0,
         "bond_mode": "802.3ad", "bond_xmit_hash_policy": "", "bond_links": ["a", "b"]},
        {"type": "phy", "id": "a", "name": "up0", "mtu": 9000, "ethernet_mac_address": MAC0},
        {"type": "phy", "id": "b", "mtu": 1500, "ethernet_mac_address": MAC1},
        {"type": "vlan", "id": "tag", "mtu": 1500, "vlan_mac_address": MAC0,
         "vlan_id": 7, "vlan_link": "lag"},
    ]);
    assert_eq!(network_data(item)["links"], expected);
}

#[test]
fn networks_come_static_first_with_masks_as_addresses() {
    let item = edited(|i| {
        net(i).ipv6 = vec![network(by_name("v6"))];
        net(i).ipv4_dhcp = vec![dynamic(vec![])];
        net(i).ipv6_dhcp = vec![dynamic(vec![])];
        net(i).ipv6_slaac = vec![dynamic(vec![route("0::0", 0, by_name("v6"))])];
    });
    let expected = json!([
        {"type": "ipv4", "id": "n", "link": "tag", "ip_address": "192.0.2.10",
         "netmask": "255.255.255.192", "routes": [
            {"network": "0.0.0.0", "netmask": "0.0.0.0", "gateway": "192.0.2.1", "services": []}]},
        {"type": "ipv6", "id": "n", "link": "tag", "ip_address": "2001:db8::a",
         "netmask": "ffff:ffff:ffff:ff00::", "routes": []},
        {"type": "ipv4_dhcp", "id": "d", "link": "lag", "routes": []},
        {"type": "ipv6_dhcp", "id": "d", "link": "lag", "routes": []},
        {"type": "ipv6_slaac", "id": "d", "link": "lag", "routes": [
            {"network": "0::0", "netmask": "::", "gateway": "2001:DB8::01", "services": []}]},
    ]);
    assert_eq!(network_data(item)["networks"], expected);
}

#[test]
fn an_empty_section_gives_three_empty_lists() {
    let item = edited(|i| *net(i) = NetworkData::default());
    assert_eq!(network_data(item), json!({"links": [], "networks": [], "services": []}));
}

#[test]
fn listed_dns_servers_precede_the_pools_and_repeats_stay() {
    let services = Services { dns: vec!["192.0.2.3".into()], dns_from_ip_pool: "v4".into() };
    let document = network_data(edited(|i| {
        net(i).services = Some(services.clone());
        first_route(i).services = Some(services);
    }));
    let expected = ["192.0.2.3", "192.0.2.2", "192.0.2.3"];
    let expected = json!(expected.map(|address| json!({"type": "dns", "address": address})));
    assert_eq!(document["services"], expected);
    assert_eq!(document["networks"][0]["routes"][0]["services"], expected);
}

#[test]
fn the_first_mac_source_wins_and_dashes_become_colons() {
    for (literal, nic, expected) in [
        ("02-00-00-00-00-Bb", "no-such-nic", "02:00:00:00:00:Bb"),
        ("", "eth0", MAC0),
        ("", "", "02:00:00:00:00:A1"),
    ] {
        let mac = MacAddress {
            literal: literal.into(),
            from_host_interface: nic.into(),
            from_annotation: Some(on_host("mac")),
            from_nic: None,
        };
        let item = edited(|i| net(i).bonds[0].link.as_mut().unwrap().mac_address = Some(mac));
        assert_eq!(network_data(item)["links"][0]["ethernet_mac_address"], expected);
    }
}

#[test]
fn the_first_address_source_wins() {
    let reference = PoolSource { from_ip_pool: "v4".into(), ..by_ref(pool("san/a")) };
    let annotation = by_annotation("pool").from_pool_annotation;
    for (source, expected) in [
        (PoolSource { from_pool_annotation: annotation, ..reference.clone() }, "198.51.100.9"),
        (reference, "203.0.113.10"),
        (PoolSource { from_ip_pool: "v4".into(), ..by_ref(pool("")) }, "192.0.2.10"),
    ] {
        let item = edited(|i| net(i).ipv4 = vec![network(source)]);
        assert_eq!(network_data(item)["networks"][0]["ip_address"], expected);
    }
}

#[test]
fn a_literal_gateway_outranks_a_pool() {
    let literal = Route { gateway: "192.0.2.62".into(), ..route("10.0.0.0", 8, by_name("none")) };
    let document = network_data(edited(|i| *first_route(i) = literal));
    let expected = json!([
        {"network": "10.0.0.0", "netmask": "255.0.0.0", "gateway": "192.0.2.62", "services": []}]);
    assert_eq!(document["networks"][0]["routes"], expected);
}
