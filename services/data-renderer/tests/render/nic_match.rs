use ferrule_proto::renderer::v1::{Item, MacAddress, Nic, NicMatch};

use crate::fixture::*;

const ONBOARD: &str = "02:00:00:00:00:0F";
const FAST: [&str; 2] = ["02:00:00:00:00:0a", "02:00:00:00:00:0B"];

/// A host with a slow NIC to boot from and two fast ones, listed out of order and one of them twice.
/// The bond's address is that of the NIC that `wanted` describes.
fn choosing(wanted: NicMatch) -> Item {
    let nic = |name: &str, mac: &str| Nic {
        name: name.into(),
        mac_address: mac.into(),
        ..<_>::default()
    };
    let fast = |name, mac, switch: &str| Nic {
        model: "0x15b3 0x101D".into(),
        speed_gbps: 25,
        switch_name: switch.into(),
        switch_port: "Ethernet7".into(),
        ..nic(name, mac)
    };
    edited(|item| {
        facts(item).nics = vec![
            Nic { pxe: true, speed_gbps: 1, ..nic("eth0", ONBOARD) },
            nic("eth1.100", FAST[1]),
            fast("eth1", FAST[1], "tor-b"),
            fast("eth2", FAST[0], "tor-a"),
        ];
        net(item).bonds[0].link.as_mut().unwrap().mac_address =
            Some(MacAddress { from_nic: Some(wanted), ..MacAddress::default() });
    })
}

fn chosen(item: Item) -> String {
    network_data(item)["links"][0]["ethernet_mac_address"].as_str().unwrap().to_lowercase()
}

#[test]
fn a_nic_is_chosen_by_what_it_is() {
    let any = NicMatch::default;
    for (wanted, expected) in [
        (NicMatch { pxe: Some(true), ..any() }, ONBOARD),
        (NicMatch { pxe: Some(false), index: Some(1), ..any() }, FAST[1]),
        (NicMatch { min_speed_gbps: 25, index: Some(0), ..any() }, FAST[0]),
        (NicMatch { model: "0x101d".into(), index: Some(1), ..any() }, FAST[1]),
        (NicMatch { switch_name: "tor-b".into(), ..any() }, FAST[1]),
        (NicMatch { switch_port: "Ethernet7".into(), index: Some(0), ..any() }, FAST[0]),
        (NicMatch { index: Some(2), ..any() }, ONBOARD),
    ] {
        assert_eq!(chosen(choosing(wanted.clone())), expected.to_lowercase(), "{wanted:?}");
    }
}

#[test]
fn the_boot_address_stands_in_where_no_nic_is_marked_pxe() {
    let mut item = choosing(NicMatch { pxe: Some(true), ..NicMatch::default() });
    facts(&mut item).boot_mac_address = FAST[0].to_uppercase();
    assert_eq!(chosen(item.clone()), ONBOARD.to_lowercase());
    facts(&mut item).nics[0].pxe = false;
    assert_eq!(chosen(item), FAST[0]);
}

#[test]
fn none_or_several_is_an_error_that_lists_the_candidates() {
    let fast = |index| NicMatch { min_speed_gbps: 10, index, ..NicMatch::default() };
    let both = "eth2 (02:00:00:00:00:0a, model 0x15b3 0x101D, 25 Gbps, switch tor-a, port Ethernet7), \
                eth1 (02:00:00:00:00:0B, model 0x15b3 0x101D, 25 Gbps, switch tor-b, port Ethernet7)";
    let no_index = |index| {
        format!("no match has the index {index}, counted from 0; on host h they are {both}")
    };
    for (wanted, expected) in [
        (
            fast(None),
            format!("2 NICs of host h match: {both}; add a term, or choose one with index"),
        ),
        (fast(Some(2)), no_index(2)),
        (fast(Some(-1)), no_index(-1)),
        (
            NicMatch { min_speed_gbps: 100, ..fast(None) },
            format!("no NIC of host h matches; it has {both}, eth0 ({ONBOARD}, pxe, 1 Gbps)"),
        ),
    ] {
        let expected = format!("spec.networkData.links.bonds[0].macAddress.fromNIC: {expected}");
        assert_eq!(needs(choosing(wanted)).unwrap_err(), [expected]);
    }
}
