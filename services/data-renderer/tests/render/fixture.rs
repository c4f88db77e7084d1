//! One machine, short ways to write its template, and the two calls for a single item.

use ferrule_proto::renderer::v1::{
    Bond, Documents, DynamicNetwork, Ethernet, Facts, Finding, Item, Lease, LeasedItem, Link,
    Lookup, MacAddress, MetaData, NetworkData, Nic, Object, ObjectKind, PoolAnnotation, PoolEntry,
    PoolRef, PoolSource, RenderRequest, RequirementsRequest, Route, StaticNetwork, StringEntry,
    Template, Vlan, render_result, requirements_result,
};
use serde_json::Value;

pub const MAC0: &str = "02:00:00:00:00:a0";
pub const MAC1: &str = "02:00:00:00:00:a1";

/// Machine `m` and Metal3Machine `m3m` on host `h` in namespace `ns`, at index 3. Its template has
/// a bond of two NICs, a VLAN on the bond, and an address and a default route from pool `v4`.
pub fn item() -> Item {
    let object = |name: &str| Object { name: name.into(), ..Object::default() };
    let nic = |name: &str, mac: &str| Nic {
        name: name.into(),
        mac_address: mac.into(),
        ..Nic::default()
    };
    let annotations = [("pool", "rack"), ("mac", "02-00-00-00-00-A1"), ("blank", "")];
    let facts = Facts {
        namespace: "ns".into(),
        index: 3,
        machine: Some(object("m")),
        metal3_machine: Some(object("m3m")),
        host: Some(Object {
            labels: [("zone".into(), "east".into())].into(),
            annotations: annotations.map(|(key, value)| (key.into(), value.into())).into(),
            ..object("h")
        }),
        boot_mac_address: MAC1.into(),
        nics: vec![nic("eth0", MAC0), nic("eth1", MAC1), nic("eth1", MAC1)],
        ..Facts::default()
    };
    let network_data = NetworkData {
        bonds: vec![Bond {
            link: Some(link("lag", "eth0")),
            mode: "802.3ad".into(),
            links: vec!["a".into(), "b".into()],
            ..Bond::default()
        }],
        ethernets: [("a", "eth0"), ("b", "eth1")]
            .map(|(id, nic)| Ethernet { link: Some(link(id, nic)), r#type: "phy".into() })
            .into(),
        vlans: vec![Vlan { link: Some(link("tag", "eth0")), vlan_id: 7, vlan_link: "lag".into() }],
        ipv4: vec![StaticNetwork {
            routes: vec![route("0.0.0.0", 0, by_name("v4"))],
            ..network(by_name("v4"))
        }],
        ..NetworkData::default()
    };
    let template = Template { meta_data: None, network_data: Some(network_data) };
    Item { template: Some(template), facts: Some(facts) }
}

/// A change to [`item`].
pub type Edit = fn(&mut Item);

pub fn edited(edit: impl FnOnce(&mut Item)) -> Item {
    let mut item = item();
    edit(&mut item);
    item
}

pub fn facts(item: &mut Item) -> &mut Facts {
    item.facts.get_or_insert_default()
}

pub fn meta(item: &mut Item) -> &mut MetaData {
    item.template.get_or_insert_default().meta_data.get_or_insert_default()
}

pub fn net(item: &mut Item) -> &mut NetworkData {
    item.template.get_or_insert_default().network_data.get_or_insert_default()
}

pub fn first_ethernet(item: &mut Item) -> &mut Link {
    net(item).ethernets[0].link.get_or_insert_default()
}

pub fn first_route(item: &mut Item) -> &mut Route {
    &mut net(item).ipv4[0].routes[0]
}

fn link(id: &str, nic: &str) -> Link {
    let mac = MacAddress { from_host_interface: nic.into(), ..MacAddress::default() };
    Link { id: id.into(), mac_address: Some(mac), ..Link::default() }
}

pub fn network(address: PoolSource) -> StaticNetwork {
    StaticNetwork { id: "n".into(), link: "tag".into(), address: Some(address), routes: vec![] }
}

pub fn dynamic(routes: Vec<Route>) -> DynamicNetwork {
    DynamicNetwork { id: "d".into(), link: "lag".into(), routes }
}

pub fn route(network: &str, prefix: i64, gateway: PoolSource) -> Route {
    Route { network: network.into(), prefix, gateway_from_pool: Some(gateway), ..Route::default() }
}

/// `name` or `name/slot`.
pub fn pool(text: &str) -> PoolRef {
    let (name, slot) = text.split_once('/').unwrap_or((text, ""));
    PoolRef { name: name.into(), slot: slot.into(), ..PoolRef::default() }
}

pub fn foreign(name: &str) -> PoolRef {
    PoolRef { api_group: "example.com".into(), kind: "Other".into(), ..pool(name) }
}

pub fn by_name(name: &str) -> PoolSource {
    PoolSource { from_ip_pool: name.into(), ..PoolSource::default() }
}

pub fn by_ref(pool: PoolRef) -> PoolSource {
    PoolSource { from_pool_ref: Some(pool), ..PoolSource::default() }
}

pub fn by_annotation(name: &str) -> PoolSource {
    let named = PoolAnnotation { lookup: Some(on_host(name)), slot: String::new() };
    PoolSource { from_pool_annotation: Some(named), ..PoolSource::default() }
}

pub fn on_host(name: &str) -> Lookup {
    Lookup { object: ObjectKind::Host.into(), name: name.into() }
}

pub fn entry(key: &str, pool: PoolRef) -> PoolEntry {
    PoolEntry { key: key.into(), pool: Some(pool) }
}

pub fn string(key: &str, value: &str) -> StringEntry {
    StringEntry { key: key.into(), value: value.into() }
}

pub fn leases() -> Vec<Lease> {
    let lease = |name, address: &str, prefix, gateway: &str, dns: &[&str]| Lease {
        pool: Some(pool(name)),
        address: address.into(),
        prefix,
        gateway: gateway.into(),
        dns_servers: dns.iter().map(ToString::to_string).collect(),
    };
    vec![
        lease("v4", "192.0.2.10", 26, "192.0.2.1", &["192.0.2.2", "192.0.2.3"]),
        lease("v6", "2001:db8::a", 56, "2001:DB8::01", &[]),
        lease("rack", "198.51.100.9", 29, "", &[]),
        lease("san/a", "203.0.113.10", 25, "203.0.113.1", &["203.0.113.2"]),
        lease("san/b", "203.0.113.140", 25, "203.0.113.129", &[]),
        lease("flat", "192.0.2.99", 0, "", &[]),
        lease("edge", "192.0.2.63", 26, "224.0.0.1", &[]),
        lease("junk", "192.0.2.10/24", 24, "router", &["resolver"]),
        lease("wide", "192.0.2.10", 64, "", &[]),
    ]
}

fn lines(findings: &[Finding]) -> Vec<String> {
    findings.iter().map(|finding| format!("{}: {}", finding.path, finding.message)).collect()
}

pub fn needs(item: Item) -> Result<Vec<PoolRef>, Vec<String>> {
    let response = ferrule_data_renderer::requirements(&RequirementsRequest { items: vec![item] });
    match response.unwrap().results.remove(0).outcome.unwrap() {
        requirements_result::Outcome::Needs(needs) => Ok(needs.pools),
        requirements_result::Outcome::Refusal(refusal) => Err(lines(&refusal.faults)),
    }
}

pub fn render(item: Item) -> Result<Documents, Vec<String>> {
    let items = vec![LeasedItem { item: Some(item), leases: leases() }];
    let response = ferrule_data_renderer::render(&RenderRequest { items });
    match response.unwrap().results.remove(0).outcome.unwrap() {
        render_result::Outcome::Documents(documents) => Ok(documents),
        render_result::Outcome::Refusal(refusal) => Err(lines(&refusal.faults)),
    }
}

pub fn warnings(item: Item) -> Vec<String> {
    lines(&render(item).unwrap().warnings)
}

pub fn meta_data(item: Item) -> Value {
    serde_saphyr::from_str(&render(item).unwrap().meta_data.unwrap()).unwrap()
}

pub fn network_data(item: Item) -> Value {
    serde_saphyr::from_str(&render(item).unwrap().network_data.unwrap()).unwrap()
}
