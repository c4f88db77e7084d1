use ferrule_proto::renderer::v1::{
    Endpoint, EndpointEntry, EndpointPart, IndexEntry, InterfaceEntry, LookupEntry, ObjectKind,
    ObjectNameEntry,
};
use serde_json::json;

use crate::fixture::{
    Edit, MAC0, MAC1, edited, entry, facts, item, meta, meta_data, on_host, pool, render, string,
};

/// Each sets the key `k`, and outranks those before it.
const SOURCES: [(Edit, &str); 15] = [
    (|i| meta(i).from_host_interfaces = vec![interface("eth0", false)], MAC0),
    (|i| meta(i).from_host_interfaces.push(interface("", true)), MAC1),
    (|i| meta(i).ip_addresses_from_pool = vec![entry("k", pool("v6"))], "2001:db8::a"),
    (|i| meta(i).prefixes_from_pool = vec![entry("k", pool("v4"))], "26"),
    (|i| meta(i).gateways_from_pool = vec![entry("k", pool("v6"))], "2001:DB8::01"),
    (|i| meta(i).gateways_from_pool.push(entry("k", pool("rack"))), ""),
    (|i| meta(i).dns_servers_from_pool = vec![entry("k", pool("v4"))], "192.0.2.2,192.0.2.3"),
    (|i| meta(i).from_control_plane_endpoint = vec![endpoint(EndpointPart::Host)], "api.test"),
    (|i| meta(i).from_control_plane_endpoint.push(endpoint(EndpointPart::Port)), "6443"),
    (|i| meta(i).indexes = vec![index(0, 0)], "<3>"),
    (|i| meta(i).namespaces = vec!["k".into()], "ns"),
    (|i| meta(i).object_names = vec![name_of(ObjectKind::Metal3Machine)], "m3m"),
    (|i| meta(i).from_labels = vec![lookup("zone")], "east"),
    (|i| meta(i).from_annotations = vec![lookup("absent")], ""),
    (|i| meta(i).strings = vec![string("k", "text")], "text"),
];

fn interface(name: &str, from_boot_mac: bool) -> InterfaceEntry {
    InterfaceEntry { key: "k".into(), interface: name.into(), from_boot_mac }
}

fn endpoint(part: EndpointPart) -> EndpointEntry {
    EndpointEntry { key: "k".into(), part: part.into() }
}

fn index(offset: i64, step: i64) -> IndexEntry {
    IndexEntry { key: "k".into(), offset, step, prefix: "<".into(), suffix: ">".into() }
}

fn name_of(object: ObjectKind) -> ObjectNameEntry {
    ObjectNameEntry { key: "k".into(), object: object.into() }
}

fn lookup(name: &str) -> LookupEntry {
    LookupEntry { key: "k".into(), lookup: Some(on_host(name)) }
}

#[test]
fn each_source_gives_its_value_and_outranks_the_ones_before() {
    let mut item = item();
    facts(&mut item).control_plane_endpoint =
        Some(Endpoint { host: "api.test".into(), port: 6443 });
    for (add, expected) in SOURCES {
        add(&mut item);
        assert_eq!(meta_data(item.clone()), json!({"k": expected, "providerid": "ns/h/m3m"}));
    }
}

#[test]
fn the_provider_id_cannot_be_overridden() {
    let item = edited(|i| meta(i).strings = vec![string("providerid", "mine")]);
    assert_eq!(meta_data(item), json!({"providerid": "ns/h/m3m"}));
}

#[test]
fn an_index_is_offset_plus_steps_and_never_overflows() {
    for (offset, step, expected) in
        [(100, 10, "<130>"), (5, 0, "<8>"), (i64::MAX, i64::MAX, "<36893488147419103228>")]
    {
        let item = edited(|i| meta(i).indexes = vec![index(offset, step)]);
        assert_eq!(meta_data(item)["k"], expected);
    }
}

#[test]
fn each_object_has_its_own_name() {
    for (kind, expected) in [(ObjectKind::Machine, "m"), (ObjectKind::Host, "h")] {
        let item = edited(|i| meta(i).object_names = vec![name_of(kind)]);
        assert_eq!(meta_data(item)["k"], expected);
    }
}

#[test]
fn an_absent_section_gives_no_document() {
    assert_eq!(render(item()).unwrap().meta_data, None);
    let bare = render(edited(|i| i.template = Some(<_>::default()))).unwrap();
    assert_eq!((bare.meta_data, bare.network_data), (None, None));
}
