//! Templates that can be written down, but would leave a server without what they say. Real
//! cloud-init judges many more in the CLI's `render_cloud_init` tests.

use ferrule_proto::renderer::v1::{BondParameter, Item, Link, Services, Value, Vlan, value::Kind};

use crate::fixture::{
    Edit, MAC0, MAC1, by_name, edited, facts, first_ethernet, first_route, item, meta, meta_data,
    needs, net, network, network_data, render, route, string, warnings,
};

fn literal_mac(link: &mut Link, mac: &str) {
    *link.mac_address.as_mut().unwrap() = <_>::default();
    link.mac_address.as_mut().unwrap().literal = mac.into();
}

fn parameter(item: &mut Item, name: &str, text: &str) {
    let value = Some(Value { kind: Some(Kind::Text(text.into())) });
    net(item).bonds[0].parameters.push(BondParameter { name: name.into(), value });
}

/// Adds VLANs `0`, `1` and so on, each on the one before.
fn stack_vlans(item: &mut Item, count: usize) {
    for number in 0..count {
        let below = net(item).vlans.last().unwrap().clone();
        let link = below.link.unwrap();
        let (vlan_link, link) = (link.id.clone(), Link { id: number.to_string(), ..link });
        net(item).vlans.push(Vlan { link: Some(link), vlan_link, ..below });
    }
}

const WITHOUT_ADDRESSES: &[(Edit, &str)] = &[
    (
        |i| net(i).ipv4[0].link = "tga".into(),
        "ipv4[0].link: no link has the id \"tga\"; the links are a, b, lag, tag",
    ),
    (|i| net(i).ipv4[0].link = "a".into(), "ipv4[0].link: a is a member of bond lag"),
    (|i| first_route(i).network = "10.0.0.0".into(), "prefix: 10.0.0.0/0 would be a default route"),
    (
        |i| literal_mac(first_ethernet(i), "02:00:00:00:00:ff"),
        "ethernets[0].macAddress: no inspected NIC of host h has 02:00:00:00:00:ff",
    ),
    (
        |i| literal_mac(first_ethernet(i), "02-00-00-00-00-A1"),
        "ethernets[1].macAddress: ethernet a has 02:00:00:00:00:a1 too",
    ),
    (
        |i| net(i).vlans[0].link.as_mut().unwrap().id = "b".into(),
        "vlans[0].id: spec.networkData.links.ethernets[1] has the id b too",
    ),
    (|i| net(i).bonds[0].links.push("tag".into()), "is on a link that is built on itself"),
    (|i| stack_vlans(i, 5), "would be the device bond0.7.7.7.7.7.7, and Linux allows 15"),
    (|i| stack_vlans(i, 6), "vlans[6]: Linux stacks at most 8 links"),
    (|i| net(i).vlans[0].link.as_mut().unwrap().mtu = 67, "vlans[0].mtu: 67 is no MTU"),
    (
        |i| {
            net(i).vlans[0].link.as_mut().unwrap().mtu = 1279;
            net(i).ipv6 = vec![network(by_name("v6"))];
        },
        "ipv6[0].link: IPv6 needs an MTU of 1280",
    ),
    (|i| net(i).bonds[0].mode = "lacp".into(), "bondMode: must be one of balance-rr, "),
    (|i| parameter(i, "bond_miimon", "100"), "no option bond_miimon; did you mean miimon?"),
    (|i| parameter(i, "arp_ip_target", "::1"), "value: ::1 is not an IPv4 address"),
    (|i| meta(i).strings = vec![string("files", "")], "strings[0].key: cloud-init reads files as"),
    (|i| meta(i).namespaces = vec!["meta".into()], "cloud-init reads meta as a map"),
    (|i| meta(i).strings = vec![string("network_config", "x")], "reads network_config as a map"),
    (|i| meta(i).strings = vec![string("random_seed", "x")], "reads random_seed as base64"),
];

const WITH_ADDRESSES: &[(Edit, &str)] = &[
    (
        |i| net(i).ipv4 = vec![network(by_name("flat"))],
        "ipv4[0].ipAddressFromIPPool: pool flat: the prefix length is 0",
    ),
    (|i| net(i).ipv4 = vec![network(by_name("edge"))], "192.0.2.63/26 cannot be a server's"),
    (|i| *first_route(i) = route("0.0.0.0", 0, by_name("edge")), "224.0.0.1 cannot be a gateway"),
    (
        |i| first_route(i).gateway = "198.51.100.1".into(),
        "routes[0].gateway: 198.51.100.1 is outside 192.0.2.0/26 and every other subnet",
    ),
];

fn assert_says(findings: &[String], expected: &str) {
    assert!(findings.iter().any(|it| it.contains(expected)), "{expected} is not in {findings:?}");
}

#[test]
fn a_new_machine_is_refused_as_early_as_can_be() {
    assert_eq!(warnings(item()), [""; 0]);
    for (edit, expected) in WITHOUT_ADDRESSES {
        assert_says(&needs(edited(edit)).expect_err(expected), expected);
    }
    for (edit, expected) in WITH_ADDRESSES {
        assert_says(&render(edited(edit)).expect_err(expected), expected);
    }
}

#[test]
fn a_running_machine_gets_its_documents_and_a_warning() {
    for (edit, expected) in WITHOUT_ADDRESSES.iter().chain(WITH_ADDRESSES) {
        let mut item = edited(edit);
        facts(&mut item).is_provisioned = true;
        assert_says(&warnings(item), expected);
    }
}

#[test]
fn a_document_that_the_machine_replaces_holds_nothing_up() {
    for (own_meta_data, own_network_data) in [(true, false), (false, true), (true, true)] {
        let item = edited(|i| {
            meta(i).namespaces = vec!["meta".into()];
            net(i).ipv4[0].link = "tga".into();
            facts(i).has_own_meta_data = own_meta_data;
            facts(i).has_own_network_data = own_network_data;
        });
        assert_eq!(render(item).is_ok(), own_meta_data && own_network_data);
    }
}

#[test]
fn without_inspection_data_macs_and_device_names_are_taken_on_trust() {
    let uninspected = |primary| {
        edited(|i| {
            facts(i).nics.clear();
            let net = net(i);
            let links = net.ethernets.iter_mut().map(|it| &mut it.link);
            let links = links.chain([&mut net.bonds[0].link, &mut net.vlans[0].link]);
            for (link, mac) in links.zip([MAC0, MAC1, MAC0, MAC0]) {
                literal_mac(link.as_mut().unwrap(), mac);
            }
            net.bonds[0].mode = "active-backup".into();
            parameter(i, "primary", primary);
        })
    };
    assert_eq!(network_data(uninspected("eno2"))["links"][0]["bond_primary"], "eno2");
    assert_says(&warnings(uninspected("eno2")), "eno2 works only if the system has that name");
    let links = &network_data(uninspected("b"))["links"];
    assert_eq!([&links[0]["bond_primary"], &links[2]["name"]], ["b", "b"]);
}

#[test]
fn a_seed_in_base64_is_what_cloud_init_expects() {
    let item = edited(|i| meta(i).strings = vec![string("random_seed", "c2VlZA==")]);
    assert_eq!(meta_data(item)["random_seed"], "c2VlZA==");
}

#[test]
fn a_huge_template_is_answered_without_blowing_up() {
    assert!(needs(edited(|i| stack_vlans(i, 20_000))).is_err());
    let item = edited(|i| {
        let servers = (0..20_000).map(|n| format!("::{n:x}"));
        net(i).services = Some(Services { dns: servers.collect(), ..Services::default() });
        first_route(i).services = Some(Services { dns: vec!["::1".into()], ..<_>::default() });
        let (vlan, network) = (net(i).vlans[0].clone(), net(i).ipv4[0].clone());
        for tag in 8..4000 {
            let link = Link { id: tag.to_string(), ..vlan.link.clone().unwrap() };
            net(i).vlans.push(Vlan { link: Some(link), vlan_id: tag, ..vlan.clone() });
            net(i).ipv4.push(network.clone());
            net(i).ipv4.last_mut().unwrap().link = tag.to_string();
        }
    });
    assert_says(&render(item).unwrap_err(), "renders to more than");
}
