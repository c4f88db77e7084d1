use ferrule_proto::renderer::v1::{
    BondParameter, EndpointEntry, EndpointPart, InterfaceEntry, Item, MacAddress, ObjectKind,
    ObjectNameEntry, PoolSource, Services, Value, value::Kind,
};

use crate::fixture::{
    Edit, by_annotation, by_name, edited, entry, facts, first_ethernet, first_route, foreign, meta,
    needs, net, network, render, route, string,
};

fn mac(item: &mut Item) -> &mut MacAddress {
    first_ethernet(item).mac_address.get_or_insert_default()
}

fn parameter(item: &mut Item, name: &str, kind: Kind) {
    let value = Some(Value { kind: Some(kind) });
    net(item).bonds[0].parameters = vec![BondParameter { name: name.into(), value }];
}

fn interface(item: &mut Item, name: &str, from_boot_mac: bool) {
    let entry = InterfaceEntry { key: "k".into(), interface: name.into(), from_boot_mac };
    meta(item).from_host_interfaces = vec![entry];
}

const WITHOUT_ADDRESSES: &[(Edit, &str)] = &[
    (
        |i| mac(i).from_host_interface = "eth9".into(),
        "spec.networkData.links.ethernets[0].macAddress.fromHostInterface: \
         NIC name not found eth9; host h has eth0, eth1",
    ),
    (|i| interface(i, "eth9", false), "fromHostInterfaces[0].interface: NIC name not found eth9"),
    (|i| interface(i, "", false), "fromHostInterfaces[0]: needs interface or fromBootMAC"),
    (|i| facts(i).nics.clear(), "bonds[0].macAddress.fromHostInterface: NICs list not populated"),
    (
        |i| {
            interface(i, "", true);
            facts(i).boot_mac_address.clear();
        },
        "fromHostInterfaces[0].fromBootMAC: host h spec.bootMACAddress is empty",
    ),
    (|i| mac(i).literal = "0200.0000.00a0".into(), "string: bad MAC address: 0200.0000.00a0"),
    (|i| mac(i).literal = "2:0:0:0:0:a0".into(), "string: bad MAC address: 2:0:0:0:0:a0"),
    (|i| *mac(i) = MacAddress::default(), "macAddress: bad MAC address: none is given"),
    (
        |i| net(i).ipv4[0].address = Some(by_annotation("blank")),
        "ipv4[0].fromPoolAnnotation: annotation blank not found or empty on baremetalhost h",
    ),
    (
        |i| {
            let mut source = by_annotation("pool");
            let named = source.from_pool_annotation.as_mut().unwrap();
            named.lookup.as_mut().unwrap().set_object(ObjectKind::Machine);
            net(i).ipv4[0].address = Some(source);
        },
        "annotation pool not found or empty on machine m; it is on baremetalhost h",
    ),
    (
        |i| net(i).ipv4[0].address = Some(by_annotation("mac")),
        "fromPoolAnnotation: \"02-00-00-00-00-A1\" cannot be the name of a pool",
    ),
    (|i| net(i).ipv4[0].address = Some(PoolSource::default()), "ipv4[0]: needs a pool"),
    (
        |i| meta(i).prefixes_from_pool = vec![entry("k", foreign("v4"))],
        "pool v4 is of kind IPPool.ipam.metal3.io here but Other.example.com at \
         spec.metaData.prefixesFromPool[0]",
    ),
    (
        |i| parameter(i, "mode", Kind::Integer(4)),
        "parameters[0]: illegal params \"mode\" into bond params blob into link id=lag",
    ),
    (|i| parameter(i, "links", Kind::Integer(4)), "illegal params \"links\""),
    (|i| parameter(i, "xmit_hash_policy", Kind::Integer(4)), "illegal params \"xmit_hash_policy\""),
    (|i| parameter(i, "x", Kind::Real(f64::NAN)), "parameters[0].value: "),
    (|i| net(i).bonds[0].links.clear(), "bonds[0].bondLinks: a bond needs at least one link"),
    (
        |i| net(i).bonds[0].links[1] = "eth1".into(),
        "bondLinks[1]: no link has the id \"eth1\"; the links are a, b, lag, tag",
    ),
    (|i| net(i).vlans[0].vlan_link = "bond0".into(), "vlanLink: no link has the id \"bond0\""),
    (|i| net(i).vlans[0].vlan_link = "tag".into(), "vlanLink: tag cannot be built on itself"),
    (|i| net(i).vlans[0].link = None, "vlans[0].id: must not be empty"),
    (|i| first_route(i).gateway_from_pool = None, "routes[0].gateway: a route needs one"),
    (|i| first_route(i).gateway = "::1".into(), "gateway.string: ::1 is not an IPv4 address"),
    (|i| first_route(i).network = "::".into(), "routes[0].network: :: is not an IPv4 address"),
    (|i| first_route(i).prefix = 33, "routes[0].prefix: 33 is not a prefix length for 0.0.0.0"),
    (
        |i| net(i).services = Some(Services { dns: vec!["a\nb".into()], ..Services::default() }),
        "services.dns[0]: \"a\\nb\" is not an IP address",
    ),
    (
        |i| meta(i).object_names = vec![ObjectNameEntry { key: "k".into(), object: 99 }],
        "objectNames[0].object: must be machine, metal3machine or baremetalhost",
    ),
    (
        |i| {
            let entry = EndpointEntry { key: "k".into(), part: EndpointPart::Host.into() };
            meta(i).from_control_plane_endpoint = vec![entry];
        },
        "fromControlPlaneEndpoint[0]: the cluster's controlPlaneEndpoint is not known yet",
    ),
];

const WITH_ADDRESSES: &[(Edit, &str)] = &[
    (
        |i| net(i).ipv4 = vec![network(by_name("v6"))],
        "ipv4[0].ipAddressFromIPPool: pool v6: 2001:db8::a is not an IPv4 address",
    ),
    (|i| net(i).ipv6 = vec![network(by_name("v4"))], "192.0.2.10 is not an IPv6 address"),
    (
        |i| *first_route(i) = route("0.0.0.0", 0, by_name("rack")),
        "gateway.fromIPPool: pool rack: no gateway is set for 198.51.100.9",
    ),
    (
        |i| *first_route(i) = route("0.0.0.0", 0, by_name("v6")),
        "pool v6: gateway 2001:DB8::01 is not an IPv4 address",
    ),
    (|i| net(i).ipv4 = vec![network(by_name("junk"))], "\"192.0.2.10/24\" is not an IP address"),
    (|i| net(i).ipv4 = vec![network(by_name("wide"))], "64 is not a prefix length for 192.0.2.10"),
    (|i| net(i).ipv4 = vec![network(by_name("other"))], "pool other: no lease was given"),
    (
        |i| net(i).services = Some(Services { dns: vec![], dns_from_ip_pool: "junk".into() }),
        "dnsFromIPPool: pool junk: DNS server \"resolver\" is not an IP address",
    ),
    (
        |i| meta(i).strings = vec![string("k", &"\n".repeat(600_000))],
        "spec.metaData: renders to more than the 1048576 bytes that a Secret holds",
    ),
];

#[test]
fn faults_that_need_no_address_show_before_any_is_claimed() {
    for (edit, expected) in WITHOUT_ADDRESSES {
        let faults = needs(edited(edit)).expect_err(expected);
        assert!(faults[0].contains(expected), "{expected} is not in {faults:?}");
        assert_eq!(render(edited(edit)).unwrap_err(), faults);
    }
}

#[test]
fn leases_that_would_break_cloud_init_are_refused() {
    for (edit, expected) in WITH_ADDRESSES {
        let faults = render(edited(edit)).expect_err(expected);
        assert!(matches!(&faults[..], [only] if only.contains(expected)), "{expected}: {faults:?}");
    }
}

#[test]
fn faults_come_all_at_once_up_to_a_limit() {
    let item = edited(|i| net(i).bonds[0].links = (0..40).map(|n| n.to_string()).collect());
    let faults = needs(item).unwrap_err();
    assert!(faults[31].contains("bondLinks[31]"));
    assert_eq!(faults[32..], ["spec: and 8 more"]);
}
