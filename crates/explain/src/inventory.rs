//! Every host, what it is, and who uses it or why nobody can.

use std::collections::{BTreeMap, HashMap};

use ferrule_api::{
    bmo::{self, BareMetalHost, HardwareData, HostState},
    capi::Machine,
    names::{annotation, label},
    openshift,
    v1beta2::{AddressType, Metal3Machine},
};
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    chain::{OpenShiftChain, Query},
    objects::{Kind, Meta, Objects},
    warning::Warning,
};

/// What `ferrule hosts` shows.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Inventory {
    /// In the order of namespace and name.
    pub hosts: Vec<HostEntry>,
    /// Reasons to doubt the rest.
    pub warnings: Vec<Warning>,
}

/// One host. What is not known is null.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HostEntry {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Its provisioning state.
    pub state: Option<String>,
    /// Its power.
    pub power: Option<Power>,
    /// Its rack.
    pub rack: Option<String>,
    /// Its failure domain.
    pub failure_domain: Option<String>,
    /// Its logical CPUs.
    pub cpus: Option<i64>,
    /// Its memory, as a quantity.
    pub memory: Option<String>,
    /// How many disks it has.
    pub disks: Option<usize>,
    /// Their size together.
    pub storage_bytes: Option<i64>,
    /// Its CPU architecture.
    pub architecture: Option<String>,
    /// Its maker.
    pub vendor: Option<String>,
    /// The URL of its BMC, without any credentials.
    pub bmc: Option<String>,
    /// The MAC address that it boots from.
    pub mac: Option<String>,
    /// Its Machine's name, or else its Metal3Machine's.
    pub machine: Option<String>,
    /// The namespace of that machine or of the reservation, unless that is the host's own.
    pub tenant: Option<String>,
    /// The cluster that uses it, or that it is reserved for.
    pub cluster: Option<String>,
    /// Its machine's IP addresses, or those that its old system still uses.
    pub addresses: Vec<String>,
    /// Whether a machine could take it.
    pub availability: Availability,
    /// Why not every machine could, unless that is because a machine has it.
    pub reason: Option<String>,
    /// The reason for its maintenance, which may be empty.
    pub maintenance: Option<String>,
    /// It is protected from being deprovisioned.
    pub protected: bool,
    /// What the baremetal operator reports.
    pub error: Option<String>,
    /// All its labels.
    pub labels: BTreeMap<String, String>,
}

/// Whether a host is switched on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "the names say it")]
pub enum Power {
    On,
    Off,
}

/// Who could take a host now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Availability {
    /// Any machine that selects it.
    Free,
    /// Only the machines of one group.
    Reserved,
    /// Nobody, as it has a consumer.
    Claimed,
    /// Nobody, although it has none.
    Unavailable,
}

/// The first thing that keeps an unclaimed host from being chosen, in host-selector's order.
pub(crate) struct Obstacle<'a> {
    /// The same for all hosts with this obstacle.
    pub cause: &'a str,
    detail: &'a str,
}

impl<'a> Obstacle<'a> {
    pub(crate) fn of(host: &'a BareMetalHost) -> Option<Self> {
        let marked = host
            .annotation(annotation::UNHEALTHY)
            .or(host.annotation(annotation::UNHEALTHY_LEGACY));
        let when = |applies: bool| applies.then_some("");
        let cleaning = if host.can_be_inspected() {
            ""
        } else {
            "it cannot be inspected, so clean it yourself, and remove its annotation ferrule.io/kept-disks"
        };
        let is_ready = matches!(host.state(), HostState::Available | HostState::Ready);
        let obstacles = [
            ("being deleted", when(host.deleted().is_some())),
            ("in maintenance", host.maintenance()),
            ("in error", host.error()),
            ("marked unhealthy", marked),
            ("paused", when(host.annotation(annotation::HOST_PAUSED).is_some())),
            ("detached", when(host.annotation(annotation::HOST_DETACHED).is_some())),
            ("with an image", when(host.has_deployment())),
            ("waiting to be cleaned", host.awaits_cleaning().then_some(cleaning)),
            ("externally provisioned", when(host.spec.externally_provisioned)),
            ("unregistered", when(host.state().as_str().is_empty())),
            (host.state().as_str(), when(!is_ready)),
        ];
        obstacles.into_iter().find_map(|(cause, detail)| Some(Self { cause, detail: detail? }))
    }
}

/// Such as `in maintenance: new DIMM`.
pub(crate) fn detailed(cause: &str, detail: &str) -> String {
    if detail.is_empty() { cause.to_owned() } else { format!("{cause}: {detail}") }
}

impl Inventory {
    /// What to read next. Ask again once that is among `objects`, until nothing new is wanted.
    pub fn queries(
        objects: &Objects,
        namespace: Option<&str>,
        selector: Option<&str>,
    ) -> Vec<Query> {
        let hosts =
            Query { labels: selector.map(str::to_owned), ..Query::all(Kind::Host, namespace) };
        let mut queries = vec![hosts, Query::all(objects.machine_kind(), namespace)];
        queries.extend(objects.is_openshift.then(|| Query::shared_lease(namespace)));
        let tenants =
            objects.all().filter_map(BareMetalHost::tenant).filter(|_| namespace.is_some());
        queries.extend(tenants.filter_map(|it| Query::linked(objects.machine_kind(), it)));
        if !objects.all().all(ferrule_wire::selector::is_inspected) {
            queries.push(Query::all(Kind::HardwareData, namespace));
        }
        queries
    }

    /// Lists the hosts among `objects`. Without `rack_label`, any label named `rack` gives the rack.
    pub fn of(objects: &Objects, rack_label: Option<&str>, now: Timestamp) -> Self {
        let named = naming_machines(objects);
        let hosts = objects.all().map(|host| HostEntry::of(objects, host, &named, rack_label));
        Self { hosts: hosts.collect(), warnings: Warning::about(objects, now) }
    }
}

/// The machines that are not being deleted, by the namespace and name of the host that they name.
pub(crate) type Naming<'a> = HashMap<(&'a str, &'a str), &'a str>;

pub(crate) fn naming_machines(objects: &Objects) -> Naming<'_> {
    let live = objects.all::<Metal3Machine>().filter(|it| it.deleted().is_none());
    let named = live.filter_map(|it| {
        let host = bmo::named_host(&it.metadata)?;
        // Whether a tenant may claim it is not known here, unless it has run on it.
        let has_run =
            it.spec.provider_id.is_some() && it.shared_namespace() == Some(host.namespace);
        (host.namespace == it.namespace() || has_run)
            .then(|| ((host.namespace, host.name), it.name()))
    });
    let live = objects.all::<openshift::Machine>().filter(|it| it.deleted().is_none());
    let theirs =
        live.filter_map(|it| Some(((it.namespace(), bmo::local_host(&it.metadata)?), it.name())));
    named.chain(theirs).collect()
}

impl HostEntry {
    pub(crate) fn of(
        objects: &Objects,
        host: &BareMetalHost,
        named: &Naming<'_>,
        rack_label: Option<&str>,
    ) -> Self {
        let (namespace, name) = (host.namespace(), host.name());
        let text = |it: &str| (!it.is_empty()).then(|| it.to_owned());
        let consumer = objects.consumer_of(host).map(|(_, name)| name);
        let own_cluster =
            OpenShiftChain::on(objects, host).and_then(|it| it.machine.cluster_name());
        let machine = objects.machine_on(host);
        let reserver = host.reservation().and(host.spec.consumer_ref.as_ref()).map(|it| &*it.name);
        let hardware = host.hardware(objects.get::<HardwareData>(namespace, name));
        let storage = hardware.map(|it| &it.storage).filter(|all| !all.is_empty());
        let mebibytes =
            hardware.and_then(|it| u64::try_from(it.ram_mebibytes).ok()).filter(|it| *it > 0);
        let (availability, reason) =
            availability(objects, host, named.get(&(namespace, name)).copied());
        Self {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            state: text(host.state().as_str()),
            power: power(host),
            rack: rack(host, rack_label).and_then(text),
            failure_domain: host.label(label::FAILURE_DOMAIN).and_then(text),
            cpus: hardware.map(|it| it.cpu.count).filter(|count| *count > 0),
            memory: mebibytes.map(|it| ferrule_wire::selector::memory(it.saturating_mul(1 << 20))),
            disks: storage.map(Vec::len),
            storage_bytes: storage
                .map(|all| all.iter().map(|it| it.size_bytes).fold(0, i64::saturating_add)),
            architecture: hardware
                .and_then(|it| text(&it.cpu.arch))
                .or(host.spec.architecture.clone()),
            vendor: hardware.and_then(|it| text(&it.system_vendor.manufacturer)),
            bmc: host.spec.bmc.as_ref().and_then(|bmc| text(&without_credentials(&bmc.address))),
            mac: host.spec.boot_mac_address.clone(),
            machine: machine.and_then(Meta::owner::<Machine>).or(consumer).and_then(text),
            tenant: host.tenant().and_then(text),
            cluster: own_cluster.or(host.cluster_name()).or(reserver).and_then(text),
            addresses: addresses(objects, host).map(str::to_owned).collect(),
            availability,
            reason,
            maintenance: host.maintenance().map(str::to_owned),
            protected: host.annotation(annotation::PROTECTED).is_some(),
            error: host.error().map(str::to_owned),
            labels: host.metadata.labels.clone().unwrap_or_default(),
        }
    }
}

fn availability(
    objects: &Objects,
    host: &BareMetalHost,
    named_by: Option<&str>,
) -> (Availability, Option<String>) {
    if let Some(consumer) = host.spec.consumer_ref.as_ref().filter(|_| !host.is_unclaimed()) {
        let kind = consumer.kind.as_deref().unwrap_or("the consumer");
        let is_foreign = objects.consumer_of(host).is_none();
        return (
            Availability::Claimed,
            is_foreign.then(|| format!("held by {kind} {}", consumer.name)),
        );
    }
    let obstacle = Obstacle::of(host).map(|it| detailed(it.cause, it.detail));
    match (
        obstacle.or(named_by.map(|it| format!("named by {} {it}", objects.machine_kind().name()))),
        host.reservation(),
    ) {
        (Some(why), _) => (Availability::Unavailable, Some(why)),
        (None, Some(group)) => {
            let data = if host.kept_disks().is_some() { ", with its data" } else { "" };
            (Availability::Reserved, Some(format!("reserved for {group}{data}")))
        }
        (None, None) => (Availability::Free, None),
    }
}

/// Until a host is registered, and while it is paused or detached, nobody asks its BMC.
fn power(host: &BareMetalHost) -> Option<Power> {
    let is_new = matches!(host.state().as_str(), "" | "unmanaged" | "registering");
    let status = host.status.as_ref().filter(|_| !is_new && !host.is_unattended())?;
    Some(if status.powered_on { Power::On } else { Power::Off })
}

fn rack<'a>(host: &'a BareMetalHost, key: Option<&str>) -> Option<&'a str> {
    let mut labels = host.metadata.labels.iter().flatten();
    let any = || Some(&**labels.find(|(key, _)| key.rsplit('/').next() == Some("rack"))?.1);
    key.map_or_else(|| host.label(label::RACK).or_else(any), |key| host.label(key))
}

fn without_credentials(url: &str) -> String {
    match (url.split_once("://"), url.rsplit_once('@')) {
        (_, None) => url.to_owned(),
        (Some((scheme, _)), Some((_, rest))) if !scheme.contains(['@', ':']) => {
            format!("{scheme}://{rest}")
        }
        (_, Some((_, rest))) => rest.to_owned(),
    }
}

pub(crate) fn addresses<'a>(
    objects: &'a Objects,
    host: &'a BareMetalHost,
) -> impl Iterator<Item = &'a str> {
    let metal3 = objects.machine_on(host).and_then(|it| Some(&it.status.as_ref()?.addresses));
    let openshift = || Some(&OpenShiftChain::on(objects, host)?.machine.status.as_ref()?.addresses);
    let own = metal3.or_else(openshift).map_or(&[][..], Vec::as_slice);
    let ips = own
        .iter()
        .filter(|it| matches!(it.type_, AddressType::InternalIp | AddressType::ExternalIp));
    let old = host.annotation(annotation::STILL_RUNNING).filter(|_| own.is_empty());
    ips.map(|it| &*it.address).chain(old.unwrap_or_default().split(',').filter(|it| !it.is_empty()))
}
