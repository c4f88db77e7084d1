//! Drafts the metaData document: a flat map of strings.

use std::collections::BTreeMap;

use ferrule_proto::renderer::v1::{
    EndpointEntry, EndpointPart, Finding, IndexEntry, InterfaceEntry, Lookup, LookupEntry,
    MetaData, Object, ObjectKind, PoolEntry,
};

use crate::{
    draft::{Draft, Fields, Part},
    finding::{Findings, Path},
    machine::Subject,
    pool::Mention,
};

/// Keys from which cloud-init expects something other than free text.
const RESERVED_KEYS: [&str; 4] = ["files", "meta", "network_config", "random_seed"];

type Value<'a> = Result<Draft<'a>, Finding>;

pub(crate) fn draft<'a>(
    at: &Path,
    template: &'a MetaData,
    subject: Subject<'a>,
    found: &mut Findings,
) -> Draft<'a> {
    let mut map = Fields::new();
    // A later call replaces an earlier one, so the order below is the sources' rank.
    let mut set = |at: &Path, key: &'a str, value: Value<'a>| {
        if RESERVED_KEYS.contains(&key) {
            found
                .warn(at.field("key").says(format_args!("cloud-init gives {key} its own meaning")));
        }
        map.extend(found.check(value).map(|value| (key.into(), value)));
    };

    for (at, entry) in at.each("fromHostInterfaces", &template.from_host_interfaces) {
        set(&at, &entry.key, mac(&at, entry, subject));
    }
    for (list, entries, part) in [
        ("ipAddressesFromPool", &template.ip_addresses_from_pool, Part::Address(None)),
        ("prefixesFromPool", &template.prefixes_from_pool, Part::Prefix),
        ("gatewaysFromPool", &template.gateways_from_pool, Part::Gateway),
        ("dnsServersFromPool", &template.dns_servers_from_pool, Part::DnsText),
    ] {
        for (at, entry) in at.each(list, entries) {
            set(&at, &entry.key, pool(&at, entry, subject).map(|pool| Draft::Gap(pool, part)));
        }
    }
    for (at, entry) in at.each("fromControlPlaneEndpoint", &template.from_control_plane_endpoint) {
        set(&at, &entry.key, endpoint(&at, entry, subject));
    }
    for (at, entry) in at.each("indexes", &template.indexes) {
        set(&at, &entry.key, Ok(numbered(entry, subject.facts.index)));
    }
    for (at, key) in at.each("namespaces", &template.namespaces) {
        set(&at, key, Ok(Draft::text(&subject.facts.namespace)));
    }
    for (at, entry) in at.each("objectNames", &template.object_names) {
        let object = subject.object(&at, entry.object());
        set(&at, &entry.key, object.map(|(object, _)| Draft::text(&object.name)));
    }
    for (at, entry) in at.each("fromLabels", &template.from_labels) {
        set(&at, &entry.key, look_up(&at, entry, subject, |object| &object.labels));
    }
    for (at, entry) in at.each("fromAnnotations", &template.from_annotations) {
        set(&at, &entry.key, look_up(&at, entry, subject, |object| &object.annotations));
    }
    for (at, entry) in at.each("strings", &template.strings) {
        set(&at, &entry.key, Ok(Draft::text(&entry.value)));
    }

    let Subject { facts, host, metal3_machine, .. } = subject;
    let provider_id = format!("{}/{}/{}", facts.namespace, host.name, metal3_machine.name);
    map.insert("providerid".into(), Draft::text(provider_id));
    Draft::Map(map)
}

fn mac<'a>(at: &Path, entry: &InterfaceEntry, subject: Subject<'a>) -> Value<'a> {
    let mac = if entry.from_boot_mac {
        subject.boot_mac(&at.field("fromBootMAC"))
    } else if entry.interface.is_empty() {
        Err(at.says("needs interface or fromBootMAC"))
    } else {
        subject.nic_mac(&at.field("interface"), &entry.interface)
    };
    mac.map(Draft::text)
}

fn pool<'a>(at: &Path, entry: &'a PoolEntry, subject: Subject<'a>) -> Result<Mention<'a>, Finding> {
    match &entry.pool {
        None => Err(at.says("names no pool")),
        // CAPM3 ignored group and kind here. A machine that it addressed must keep its address.
        Some(pool) if subject.facts.claimed_ip_pools.contains(&pool.name) => {
            Mention::ip_pool(at.clone(), &pool.name, &pool.slot)
        }
        Some(pool) => Mention::reference(at.clone(), pool),
    }
}

fn endpoint<'a>(at: &Path, entry: &EndpointEntry, subject: Subject<'a>) -> Value<'a> {
    let endpoint = subject.facts.control_plane_endpoint.as_ref().filter(|e| !e.host.is_empty());
    match (entry.part(), endpoint) {
        (EndpointPart::Unspecified, _) => Err(at.field("part").says("must be host or port")),
        (EndpointPart::Host, Some(known)) => Ok(Draft::text(&known.host)),
        (EndpointPart::Port, Some(known)) if known.port != 0 => {
            Ok(Draft::text(known.port.to_string()))
        }
        _ => Err(at.says("the cluster's controlPlaneEndpoint is not known yet")),
    }
}

fn numbered<'a>(entry: &IndexEntry, index: u32) -> Draft<'a> {
    let step = if entry.step == 0 { 1 } else { entry.step };
    let number = i128::from(entry.offset) + i128::from(index) * i128::from(step);
    Draft::text(format!("{}{number}{}", entry.prefix, entry.suffix))
}

fn look_up<'a>(
    at: &Path,
    entry: &LookupEntry,
    subject: Subject<'a>,
    table: fn(&Object) -> &BTreeMap<String, String>,
) -> Value<'a> {
    let lookup = entry.lookup.as_ref();
    let (object, _) = subject.object(at, lookup.map_or(ObjectKind::Unspecified, Lookup::object))?;
    let value = lookup.and_then(|lookup| table(object).get(&lookup.name));
    Ok(Draft::text(value.map_or("", String::as_str)))
}
