//! A template's `metaData` as a message.

use ferrule_api::v1beta2 as api;
use ferrule_proto::renderer::v1::{
    EndpointEntry, EndpointPart, IndexEntry, InterfaceEntry, LookupEntry, MetaData,
    ObjectNameEntry, PoolEntry, PoolRef, StringEntry,
};

use super::{Named, each, object_kind, text};

pub(super) fn convert<'a>(spec: &'a api::MetaData, named: &mut Named<'a>) -> MetaData {
    MetaData {
        from_host_interfaces: each(&spec.from_host_interfaces, |entry| InterfaceEntry {
            key: entry.key.clone(),
            interface: text(entry.interface.as_ref()),
            from_boot_mac: entry.from_boot_mac,
        }),
        ip_addresses_from_pool: each(&spec.ip_addresses_from_pool, pool),
        prefixes_from_pool: each(&spec.prefixes_from_pool, pool),
        gateways_from_pool: each(&spec.gateways_from_pool, pool),
        dns_servers_from_pool: each(&spec.dns_servers_from_pool, pool),
        from_control_plane_endpoint: each(&spec.from_control_plane_endpoint, endpoint),
        indexes: each(&spec.indexes, |entry| IndexEntry {
            key: entry.key.clone(),
            offset: entry.offset.into(),
            step: entry.step().into(),
            prefix: entry.prefix.clone(),
            suffix: entry.suffix.clone(),
        }),
        namespaces: each(&spec.namespaces, |entry| entry.key.clone()),
        object_names: each(&spec.object_names, |entry| ObjectNameEntry {
            key: entry.key.clone(),
            object: object_kind(&entry.object).into(),
        }),
        from_labels: each(&spec.from_labels, |entry| LookupEntry {
            key: entry.key.clone(),
            lookup: Some(named.label(&entry.object, &entry.label)),
        }),
        from_annotations: each(&spec.from_annotations, |entry| LookupEntry {
            key: entry.key.clone(),
            lookup: Some(named.annotation(&entry.object, &entry.annotation)),
        }),
        strings: each(&spec.strings, |entry| StringEntry {
            key: entry.key.clone(),
            value: entry.value.clone(),
        }),
    }
}

fn pool(entry: &api::MetaDataFromPool) -> PoolEntry {
    let pool = PoolRef {
        name: entry.name.clone(),
        api_group: entry.api_group().to_owned(),
        kind: entry.kind().to_owned(),
        slot: text(entry.slot.as_ref()),
    };
    PoolEntry { key: entry.key.clone(), pool: Some(pool) }
}

fn endpoint(entry: &api::MetaDataFromEndpoint) -> EndpointEntry {
    let part = match entry.part() {
        api::EndpointPart::Host => EndpointPart::Host,
        api::EndpointPart::Port => EndpointPart::Port,
        api::EndpointPart::Other(_) => EndpointPart::Unspecified,
    };
    EndpointEntry { key: entry.key.clone(), part: part.into() }
}
