//! A template's `networkData` as a message.

use ferrule_api::v1beta2 as api;
use ferrule_proto::renderer::v1::{
    Bond, BondParameter, DynamicNetwork, Ethernet, Link, MacAddress, NetworkData, NicMatch, Null,
    PoolAnnotation, PoolRef, PoolSource, Route, Services, StaticNetwork, Value, ValueList,
    ValueMap, Vlan, value::Kind,
};
use serde_json::Value as Json;

use super::{Named, each, text};

/// Protobuf decoders limit nesting, and one value past their limit would fail a whole batch.
const MAX_PARAMETER_DEPTH: usize = 16;

/// The fields that the API repeats in each kind of link.
macro_rules! link {
    ($link:expr, $named:expr) => {
        Some(Link {
            id: $link.id.clone(),
            name: text($link.name.as_ref()),
            mtu: $link.mtu.unwrap_or(0).into(),
            mac_address: Some(mac_address(&$link.mac_address, $named)),
        })
    };
}

pub(super) fn convert<'a>(spec: &'a api::NetworkData, named: &mut Named<'a>) -> NetworkData {
    let api::NetworkData { links, networks, .. } = spec;
    NetworkData {
        bonds: each(&links.bonds, |bond| Bond {
            link: link!(bond, named),
            mode: bond.bond_mode.to_string(),
            xmit_hash_policy: bond.bond_xmit_hash_policy.clone().unwrap_or_default().into(),
            links: bond.bond_links.clone(),
            parameters: each(&bond.parameters, |parameter| BondParameter {
                name: parameter.name.clone(),
                value: Some(value(&parameter.value, 0)),
            }),
        }),
        ethernets: each(&links.ethernets, |ethernet| Ethernet {
            link: link!(ethernet, named),
            r#type: ethernet.type_.to_string(),
        }),
        vlans: each(&links.vlans, |vlan| Vlan {
            link: link!(vlan, named),
            vlan_id: vlan.vlan_id.into(),
            vlan_link: vlan.vlan_link.clone(),
        }),
        ipv4: each(&networks.ipv4, |network| static_network(network, named)),
        ipv6: each(&networks.ipv6, |network| static_network(network, named)),
        ipv4_dhcp: each(&networks.ipv4_dhcp, |network| dynamic_network(network, named)),
        ipv6_dhcp: each(&networks.ipv6_dhcp, |network| dynamic_network(network, named)),
        ipv6_slaac: each(&networks.ipv6_slaac, |network| dynamic_network(network, named)),
        services: Some(services(&spec.services)),
    }
}

fn mac_address<'a>(mac: &'a api::MacAddress, named: &mut Named<'a>) -> MacAddress {
    MacAddress {
        literal: text(mac.string.as_ref()),
        from_host_interface: text(mac.from_host_interface.as_ref()),
        from_annotation: (mac.from_annotation.as_ref())
            .map(|from| named.annotation(&from.object, &from.annotation)),
        from_nic: mac.from_nic.as_ref().map(|nic| NicMatch {
            pxe: nic.pxe,
            model: text(nic.model.as_ref()),
            min_speed_gbps: nic.min_speed_gbps.and_then(|it| it.try_into().ok()).unwrap_or(0),
            switch_name: text(nic.switch_name.as_ref()),
            switch_port: text(nic.switch_port.as_ref()),
            index: nic.index,
        }),
    }
}

/// What lies too deep is left without a kind, which the service refuses for this item alone.
fn value(json: &Json, depth: usize) -> Value {
    let inner = |json| value(json, depth + 1);
    let kind = match json {
        _ if depth == MAX_PARAMETER_DEPTH => None,
        Json::Null => Some(Kind::Null(Null {})),
        Json::Bool(boolean) => Some(Kind::Boolean(*boolean)),
        Json::Number(number) => {
            number.as_i64().map(Kind::Integer).or(number.as_f64().map(Kind::Real))
        }
        Json::String(text) => Some(Kind::Text(text.clone())),
        Json::Array(items) => Some(Kind::List(ValueList { values: each(items, inner) })),
        Json::Object(entries) => {
            let entries = entries.iter().map(|(key, json)| (key.clone(), inner(json))).collect();
            Some(Kind::Map(ValueMap { entries }))
        }
    };
    Value { kind }
}

fn static_network<'a>(network: &'a api::StaticNetwork, named: &mut Named<'a>) -> StaticNetwork {
    StaticNetwork {
        id: network.id.clone(),
        link: network.link.clone(),
        address: Some(PoolSource {
            from_pool_annotation: network
                .from_pool_annotation
                .as_ref()
                .map(|a| annotation(a, named)),
            from_pool_ref: network.from_pool_ref.as_ref().map(pool_ref),
            from_ip_pool: text(network.ip_address_from_ip_pool.as_ref()),
        }),
        routes: each(&network.routes, |entry| route(entry, named)),
    }
}

fn dynamic_network<'a>(network: &'a api::DynamicNetwork, named: &mut Named<'a>) -> DynamicNetwork {
    DynamicNetwork {
        id: network.id.clone(),
        link: network.link.clone(),
        routes: each(&network.routes, |entry| route(entry, named)),
    }
}

fn route<'a>(route: &'a api::Route, named: &mut Named<'a>) -> Route {
    let gateway = &route.gateway;
    Route {
        network: route.network.clone(),
        prefix: route.prefix.into(),
        gateway: text(gateway.string.as_ref()),
        gateway_from_pool: Some(PoolSource {
            from_pool_annotation: gateway
                .from_pool_annotation
                .as_ref()
                .map(|a| annotation(a, named)),
            from_pool_ref: gateway.from_pool_ref.as_ref().map(pool_ref),
            from_ip_pool: text(gateway.from_ip_pool.as_ref()),
        }),
        services: Some(services(&route.services)),
    }
}

fn annotation<'a>(from: &'a api::PoolAnnotation, named: &mut Named<'a>) -> PoolAnnotation {
    let lookup = Some(named.annotation(&from.object, &from.annotation));
    PoolAnnotation { lookup, slot: text(from.slot.as_ref()) }
}

fn pool_ref(pool: &api::PoolRef) -> PoolRef {
    PoolRef {
        name: pool.name.clone(),
        api_group: pool.api_group().to_owned(),
        kind: pool.kind().to_owned(),
        slot: text(pool.slot.as_ref()),
    }
}

fn services(services: &api::Services) -> Services {
    let dns_from_ip_pool = text(services.dns_from_ip_pool.as_ref());
    Services { dns: services.dns.clone(), dns_from_ip_pool }
}
