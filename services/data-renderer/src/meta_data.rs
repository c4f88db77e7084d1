//! Drafts the metaData document: a flat map of strings.

use std::{borrow::Cow, collections::BTreeMap};

use base64::{Engine, prelude::BASE64_STANDARD};
use ferrule_proto::renderer::v1::{
    EndpointEntry, EndpointPart, Finding, IndexEntry, InterfaceEntry, Lease, Lookup, LookupEntry,
    MetaData, Object, ObjectKind, PoolEntry,
};

use crate::{
    address::parse_ip,
    finding::{Findings, Path},
    lease::{self, Given},
    machine::Subject,
    pool::{Mention, Usage},
    yaml::Node,
};

/// The document, with gaps where leases go.
pub(crate) struct Draft<'a>(BTreeMap<&'a str, Entry<'a>>);

enum Entry<'a> {
    Text(Cow<'a, str>),
    Gap(Mention<'a>, Part),
}

/// What a gap takes from its lease.
#[derive(Clone, Copy)]
enum Part {
    Address,
    Prefix,
    /// "" if there is none.
    Gateway,
    /// Joined by commas.
    DnsServers,
}

impl<'a> Entry<'a> {
    fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }
}

impl Part {
    fn of(self, lease: &Lease) -> Result<Node<'_>, String> {
        Ok(match self {
            Self::Address => parse_ip(&lease.address).map(|_| Node::text(&lease.address))?,
            Self::Prefix => Node::text(lease::subnet(lease)?.prefix_len().to_string()),
            Self::Gateway => Node::text(&lease.gateway),
            Self::DnsServers => Node::text(lease.dns_servers.join(",")),
        })
    }
}

impl<'a> Draft<'a> {
    pub(crate) fn mentions(&self) -> impl Iterator<Item = (&Mention<'a>, Usage)> {
        self.0.values().filter_map(|entry| match entry {
            Entry::Text(_) => None,
            Entry::Gap(pool, Part::Address) => Some((pool, Usage::Address)),
            Entry::Gap(pool, _) => Some((pool, Usage::Settings)),
        })
    }

    /// Fills every gap. One that cannot be filled is noted as a fault and left out.
    pub(crate) fn fill(self, given: Given<'a, '_>, found: &mut Findings) -> Node<'a> {
        let entries = self.0.into_iter().filter_map(|(key, entry)| match entry {
            Entry::Text(text) => Some((key.into(), Node::Text(text))),
            Entry::Gap(pool, part) => {
                Some((key.into(), found.check(given.read(&pool, |lease| part.of(lease)))?))
            }
        });
        Node::Map(entries.collect())
    }
}

type Value<'a> = Result<Entry<'a>, Finding>;

/// What cloud-init expects under a key that it reserves, if the entry is not that.
fn expected_instead(key: &str, entry: &Entry<'_>) -> Option<&'static str> {
    match (key, entry) {
        ("files", _) => Some("a list of files"),
        ("meta" | "network_config", _) => Some("a map"),
        ("random_seed", Entry::Text(text)) if BASE64_STANDARD.decode(&**text).is_ok() => None,
        ("random_seed", _) => Some("base64"),
        _ => None,
    }
}

pub(crate) fn draft<'a>(
    at: &Path,
    template: &'a MetaData,
    subject: Subject<'a>,
    found: &mut Findings,
) -> Draft<'a> {
    let mut map = BTreeMap::new();
    // A later call replaces an earlier one, so the order below is the sources' rank.
    let mut set = |at: &Path, key: &'a str, value: Value<'a>| {
        let Some(entry) = found.check(value) else { return };
        if let Some(expected) = expected_instead(key, &entry) {
            let why = format_args!("cloud-init reads {key} as {expected}; choose another key");
            found.unworkable(at.field("key").says(why));
        } else if key == "providerid" {
            let why = "providerid is always <namespace>/<host>/<metal3machine>, not this value";
            found.warn(at.field("key").says(why));
        }
        map.insert(key, entry);
    };

    for (at, entry) in at.each("fromHostInterfaces", &template.from_host_interfaces) {
        set(&at, &entry.key, mac(&at, entry, subject));
    }
    for (list, entries, part) in [
        ("ipAddressesFromPool", &template.ip_addresses_from_pool, Part::Address),
        ("prefixesFromPool", &template.prefixes_from_pool, Part::Prefix),
        ("gatewaysFromPool", &template.gateways_from_pool, Part::Gateway),
        ("dnsServersFromPool", &template.dns_servers_from_pool, Part::DnsServers),
    ] {
        for (at, entry) in at.each(list, entries) {
            set(&at, &entry.key, pool(&at, entry, subject).map(|pool| Entry::Gap(pool, part)));
        }
    }
    for (at, entry) in at.each("fromControlPlaneEndpoint", &template.from_control_plane_endpoint) {
        set(&at, &entry.key, endpoint(&at, entry, subject));
    }
    for (at, entry) in at.each("indexes", &template.indexes) {
        set(&at, &entry.key, Ok(numbered(entry, subject.facts.index)));
    }
    for (at, key) in at.each("namespaces", &template.namespaces) {
        set(&at, key, Ok(Entry::text(&subject.facts.namespace)));
    }
    for (at, entry) in at.each("objectNames", &template.object_names) {
        let object = subject.object(&at, entry.object());
        set(&at, &entry.key, object.map(|(object, _)| Entry::text(&object.name)));
    }
    for (at, entry) in at.each("fromLabels", &template.from_labels) {
        set(&at, &entry.key, look_up(&at, entry, subject, |object| &object.labels));
    }
    for (at, entry) in at.each("fromAnnotations", &template.from_annotations) {
        set(&at, &entry.key, look_up(&at, entry, subject, |object| &object.annotations));
    }
    for (at, entry) in at.each("strings", &template.strings) {
        set(&at, &entry.key, Ok(Entry::text(&entry.value)));
    }

    let Subject { facts, host, metal3_machine, .. } = subject;
    let provider_id = format!("{}/{}/{}", facts.namespace, host.name, metal3_machine.name);
    map.insert("providerid", Entry::text(provider_id));
    Draft(map)
}

fn mac<'a>(at: &Path, entry: &InterfaceEntry, subject: Subject<'a>) -> Value<'a> {
    let mac = if entry.from_boot_mac {
        subject.boot_mac(&at.field("fromBootMAC"))
    } else if entry.interface.is_empty() {
        Err(at.says("needs interface or fromBootMAC"))
    } else {
        subject.nic_mac(&at.field("interface"), &entry.interface)
    };
    mac.map(Entry::text)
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
        (EndpointPart::Host, Some(known)) => Ok(Entry::text(&known.host)),
        (EndpointPart::Port, Some(known)) if known.port != 0 => {
            Ok(Entry::text(known.port.to_string()))
        }
        _ => Err(at.says("the cluster's controlPlaneEndpoint is not known yet")),
    }
}

fn numbered<'a>(entry: &IndexEntry, index: u32) -> Entry<'a> {
    let step = if entry.step == 0 { 1 } else { entry.step };
    let number = i128::from(entry.offset) + i128::from(index) * i128::from(step);
    Entry::text(format!("{}{number}{}", entry.prefix, entry.suffix))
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
    Ok(Entry::text(value.map_or("", String::as_str)))
}
