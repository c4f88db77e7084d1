//! Look-ups over a snapshot, so that every rule takes linear time.

use std::{collections::HashMap, net::IpAddr};

use ferrule_api::{
    bmo::BareMetalHost,
    capi, ipam,
    names::annotation,
    v1beta2::{Metal3Cluster, Metal3Data, Metal3DataClaim, Metal3DataTemplate, Metal3Machine},
};
use kube::{Resource, core::ObjectMeta};

use crate::{
    ObjectId, Snapshot,
    metadata::{Key, annotation_of, key},
};

pub(crate) struct Index<'a> {
    pub all: &'a Snapshot,
    pub hosts: HashMap<Key<'a>, &'a BareMetalHost>,
    pub clusters: HashMap<Key<'a>, &'a Metal3Cluster>,
    pub machines: HashMap<Key<'a>, &'a Metal3Machine>,
    pub templates: HashMap<Key<'a>, &'a Metal3DataTemplate>,
    pub data_claims: HashMap<Key<'a>, &'a Metal3DataClaim>,
    pub data: HashMap<Key<'a>, &'a Metal3Data>,
    pub pools: HashMap<Key<'a>, &'a ipam::IPPool>,
    pub claims: HashMap<(Api, Key<'a>), Claim<'a>>,
    pub addresses: HashMap<(Api, Key<'a>), Address<'a>>,
}

/// Which of the two IPAM APIs a claim or an address belongs to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Api {
    Metal3,
    ClusterApi,
}

/// A pool of any provider, within a namespace.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Pool<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
}

/// An IPClaim or an IPAddressClaim.
pub(crate) struct Claim<'a> {
    pub api: Api,
    pub id: ObjectId,
    pub meta: &'a ObjectMeta,
    pub pool: Pool<'a>,
    /// The name of the IPAddress in its status.
    pub bound_to: Option<&'a str>,
}

/// An IPAddress of either API.
pub(crate) struct Address<'a> {
    pub api: Api,
    pub id: ObjectId,
    pub meta: &'a ObjectMeta,
    pub pool: Pool<'a>,
    /// The address in one spelling, however it was written.
    pub text: String,
    claim: &'a str,
}

impl<'a> Index<'a> {
    pub fn new(all: &'a Snapshot) -> Self {
        Self {
            all,
            hosts: by_key(&all.hosts),
            clusters: by_key(&all.clusters),
            machines: by_key(&all.machines),
            templates: by_key(&all.data_templates),
            data_claims: by_key(&all.data_claims),
            data: by_key(&all.data),
            pools: by_key(&all.pools),
            claims: claims(all).map(|claim| ((claim.api, key(claim.meta)), claim)).collect(),
            addresses: addresses(all).map(|ip| ((ip.api, key(ip.meta)), ip)).collect(),
        }
    }

    /// Whether an object of this namespace that is not here is known not to exist.
    pub fn has_read(&self, namespace: &str) -> bool {
        self.all.namespace.as_deref().is_none_or(|it| it == namespace)
    }

    /// The IPAddress that the claim's status names, whoever that says its holder is.
    pub fn address_of(&self, claim: &Claim<'a>) -> Option<&Address<'a>> {
        self.addresses.get(&(claim.api, (key(claim.meta).0, claim.bound_to?)))
    }

    /// Each claim that is bound, with its address.
    pub fn bindings(&self) -> impl Iterator<Item = (&Claim<'a>, &Address<'a>)> {
        self.claims.values().filter_map(|claim| {
            let ip = self.address_of(claim)?;
            // A deleted claim's status outlasts its release, when the address may be another's.
            let released = claim.meta.deletion_timestamp.is_some()
                && self.holder_of(ip).is_none_or(|holder| holder.id != claim.id);
            (!released).then_some((claim, ip))
        })
    }

    /// The claim that the address's spec names.
    pub fn holder_of(&self, address: &Address<'a>) -> Option<&Claim<'a>> {
        let claim = self.claims.get(&(address.api, (key(address.meta).0, address.claim)))?;
        (claim.pool == address.pool && !address.is_hold_down()).then_some(claim)
    }
}

impl<'a> Pool<'a> {
    pub fn ip_pool(name: &'a str) -> Self {
        Self { group: ipam::GROUP, kind: "IPPool", name }
    }

    pub fn is_ip_pool(self) -> bool {
        self == Self::ip_pool(self.name)
    }
}

impl<'a> From<&'a capi::IPPoolRef> for Pool<'a> {
    fn from(pool: &'a capi::IPPoolRef) -> Self {
        Self { group: &pool.api_group, kind: &pool.kind, name: &pool.name }
    }
}

impl Address<'_> {
    pub fn is_hold_down(&self) -> bool {
        annotation_of(self.meta, annotation::REUSABLE_AFTER).is_some()
    }

    pub fn claim_name(&self) -> &str {
        self.claim
    }
}

fn claims(all: &Snapshot) -> impl Iterator<Item = Claim<'_>> {
    let metal3 = all.ip_claims.iter().map(|claim| Claim {
        api: Api::Metal3,
        id: ObjectId::of(claim),
        meta: &claim.metadata,
        pool: Pool::ip_pool(&claim.spec.pool.name),
        bound_to: claim.status.as_ref().and_then(|status| Some(&*status.address.as_ref()?.name)),
    });
    metal3.chain(all.capi_claims.iter().map(|claim| Claim {
        api: Api::ClusterApi,
        id: ObjectId::of(claim),
        meta: &claim.metadata,
        pool: (&claim.spec.pool_ref).into(),
        bound_to:
            claim.status.as_ref().and_then(|status| Some(&*status.address_ref.as_ref()?.name)),
    }))
}

fn addresses(all: &Snapshot) -> impl Iterator<Item = Address<'_>> {
    let metal3 = all.ip_addresses.iter().map(|ip| Address {
        api: Api::Metal3,
        id: ObjectId::of(ip),
        meta: &ip.metadata,
        pool: Pool::ip_pool(&ip.spec.pool.name),
        text: canonical(&ip.spec.address),
        claim: &ip.spec.claim.name,
    });
    metal3.chain(all.capi_addresses.iter().map(|ip| Address {
        api: Api::ClusterApi,
        id: ObjectId::of(ip),
        meta: &ip.metadata,
        pool: (&ip.spec.pool_ref).into(),
        text: canonical(&ip.spec.address),
        claim: &ip.spec.claim_ref.name,
    }))
}

/// An address in one spelling. Other text stays as it is.
pub(crate) fn canonical(text: &str) -> String {
    text.parse().map_or_else(|_| text.to_owned(), |ip: IpAddr| ip.to_canonical().to_string())
}

fn by_key<K: Resource>(objects: &[K]) -> HashMap<Key<'_>, &K> {
    objects.iter().map(|object| (key(object.meta()), object)).collect()
}

/// The other namespace whose machine has claimed the host through Ferrule.
pub(crate) fn tenant_of(host: &BareMetalHost) -> Option<&str> {
    annotation_of(&host.metadata, annotation::CLAIMED_AS)?;
    let theirs = host.spec.consumer_ref.as_ref()?.namespace.as_deref();
    theirs.filter(|it| *it != key(&host.metadata).0)
}

/// The other namespace that a machine asks for a host of.
pub(crate) fn owner_of(machine: &Metal3Machine) -> Option<&str> {
    let asked = machine.spec.host_selector.as_ref()?.in_namespace.as_deref();
    asked.filter(|it| *it != key(&machine.metadata).0)
}

/// The machine that a host names, if it is in the host's namespace or its tenant's.
pub(crate) fn machine_of(host: &BareMetalHost) -> Option<Key<'_>> {
    let namespace = tenant_of(host).unwrap_or(key(&host.metadata).0);
    let consumer = host.spec.consumer_ref.as_ref()?;
    (consumer.is::<Metal3Machine>() && consumer.is_within(namespace))
        .then_some((namespace, &consumer.name))
}

/// The host that a machine names, in whatever namespace.
pub(crate) fn host_of(machine: &Metal3Machine) -> Option<Key<'_>> {
    let text = annotation_of(&machine.metadata, annotation::HOST)?;
    Some(text.split_once('/').unwrap_or((key(&machine.metadata).0, text)))
}
