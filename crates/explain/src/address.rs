//! Everything that has an IP address.

use std::net::IpAddr;

use ferrule_api::{
    bmo::BareMetalHost,
    capi,
    ipam::{self, IPPool},
    names::annotation,
    v1beta2::{Metal3Cluster, Metal3Data},
};
use ferrule_wire::ipam::{address, endpoint, preallocations, servers};
use serde::Serialize;

use crate::{
    chain::Query,
    inventory,
    objects::{Kind, Meta, Objects, Stored},
};

/// One object that has the address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct AddressUse {
    /// Its kind.
    pub kind: String,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// What the address is to it.
    pub message: String,
    /// The Metal3Machine that this leads to, if any.
    #[serde(skip)]
    pub(crate) machine: Option<String>,
    /// The host that this leads to, if any.
    #[serde(skip)]
    pub(crate) host: Option<String>,
}

impl AddressUse {
    fn of<K: Stored>(object: &K, message: impl Into<String>) -> Self {
        let (namespace, name) = (object.namespace().to_owned(), object.name().to_owned());
        Self {
            kind: K::KIND.name(),
            namespace,
            name,
            message: message.into(),
            machine: None,
            host: None,
        }
    }
}

/// No selector finds an object by its address, so these kinds are read whole. The claims and data
/// that the addresses found lead to are read by name.
pub(crate) fn queries(objects: &Objects, ip: IpAddr, namespace: Option<&str>) -> Vec<Query> {
    if objects.is_openshift {
        return [Kind::OpenShiftMachine, Kind::Host].map(|kind| Query::all(kind, namespace)).into();
    }
    let whole = [
        Kind::IpAddress,
        Kind::CapiAddress,
        Kind::Pool,
        Kind::Metal3Cluster,
        Kind::Metal3Machine,
        Kind::Host,
    ];
    let mut queries = whole.map(|kind| Query::all(kind, namespace)).to_vec();
    for held in allocations(objects, ip) {
        let named = |kind, name| Query::named(kind, Some(&held.entry.namespace), name);
        queries.extend(named(held.claim_kind, held.claim));
        queries.extend(held.data.and_then(|name| named(Kind::Data, name)));
    }
    queries
}

/// An IPAddress of either kind, and what its claim says.
struct Allocation<'a> {
    entry: AddressUse,
    claim_kind: Kind,
    claim: &'a str,
    data: Option<&'a str>,
}

fn allocations(objects: &Objects, ip: IpAddr) -> impl Iterator<Item = Allocation<'_>> {
    let own =
        objects.all::<ipam::IPAddress>().filter(move |it| address(&it.spec.address) == Some(ip));
    let capi =
        objects.all::<capi::IPAddress>().filter(move |it| address(&it.spec.address) == Some(ip));
    let own = own.map(|it| {
        allocation::<ipam::IPClaim>(objects, it, &it.spec.pool.name, &it.spec.claim.name)
    });
    own.chain(capi.map(|it| {
        allocation::<capi::IPAddressClaim>(
            objects,
            it,
            &it.spec.pool_ref.name,
            &it.spec.claim_ref.name,
        )
    }))
}

fn allocation<'a, C: Stored>(
    objects: &'a Objects,
    object: &impl Stored,
    pool: &str,
    name: &'a str,
) -> Allocation<'a> {
    let (namespace, kind) = (object.namespace(), C::KIND.name());
    let claim = objects.get::<C>(namespace, name);
    let data = claim.and_then(|it| it.owner::<Metal3Data>().or(it.annotation(annotation::DATA)));
    let host = claim.and_then(|it| it.annotation(annotation::KEPT_FOR_HOST));
    let machine =
        data.and_then(|name| objects.get::<Metal3Data>(namespace, name)?.spec.claim.as_ref());
    let holder = match (object.annotation(annotation::REUSABLE_AFTER), claim, host) {
        (Some(time), ..) => format!("released, and not given out again before {time}"),
        (_, None, _) if objects.would_see(C::KIND, namespace, name) => {
            format!("held for {kind} {name}, which does not exist")
        }
        (.., Some(host)) => format!("held by {kind} {name}, as host {host} may still use it"),
        _ => match claim.and_then(|it| it.annotation(annotation::CLAIMED_FOR)?.split('/').next()) {
            Some(tenant) => format!("held by {kind} {name}, for namespace {tenant}"),
            None => format!("held by {kind} {name}"),
        },
    };
    let entry = AddressUse {
        machine: machine.filter(|_| host.is_none()).map(|it| it.name.clone()),
        host: host.map(str::to_owned),
        ..AddressUse::of(object, format!("from pool {pool}, {holder}"))
    };
    Allocation { entry, claim_kind: C::KIND, claim: name, data }
}

pub(crate) fn uses(objects: &Objects, ip: IpAddr) -> Vec<AddressUse> {
    let mut uses: Vec<_> = allocations(objects, ip).map(|it| it.entry).collect();
    for pool in objects.all::<IPPool>() {
        let roles = servers(pool).filter(|it| it.0 == ip).map(|(_, role)| role.to_owned());
        let kept = preallocations(pool)
            .filter(|it| it.1 == ip)
            .map(|(claim, _)| format!("preallocated to the claim {claim}"));
        uses.extend(roles.chain(kept).map(|message| AddressUse::of(pool, message)));
    }
    let clusters = objects.all::<Metal3Cluster>();
    let served =
        clusters.filter(|it| endpoint(it.spec.control_plane_endpoint.as_ref()) == Some(ip));
    uses.extend(served.map(|it| AddressUse::of(it, "its control-plane endpoint")));
    for host in objects.all::<BareMetalHost>() {
        let nics = host.hardware(None).map_or(&[][..], |it| &it.nics);
        let role = if inventory::addresses(objects, host).any(|it| address(it) == Some(ip)) {
            "runs with it"
        } else if host.spec.bmc.as_ref().and_then(|bmc| bmc_address(&bmc.address)) == Some(ip) {
            "its BMC"
        } else if nics.iter().any(|nic| nic.ip.as_deref().and_then(address) == Some(ip)) {
            "had it when it was inspected"
        } else {
            continue;
        };
        uses.push(AddressUse { host: Some(host.name().to_owned()), ..AddressUse::of(host, role) });
    }
    uses.dedup();
    uses
}

/// The scheme and the port are optional in a BMC's URL.
fn bmc_address(url: &str) -> Option<IpAddr> {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let authority = rest.split('/').next()?.rsplit('@').next()?;
    let socket = authority.parse::<std::net::SocketAddr>().ok().map(|it| it.ip());
    socket.or_else(|| address(authority.trim_matches(['[', ']'])))
}
