//! Compares what IPAM providers have on record with the pools' objects.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    net::IpAddr,
};

use ferrule_api::{
    ipam::{DEFAULT_PROVIDER, IPPool},
    names::annotation,
};
use kube::core::ObjectMeta;

use crate::{
    ObjectId, Rule, Snapshot, Violation,
    index::{Address, Index},
    metadata::{Key, annotation_of, key},
};

/// A lease that a provider has on record.
#[derive(Clone, Debug)]
pub struct Lease {
    /// Its lease key.
    pub key: String,
    /// Its address, in any spelling.
    pub address: String,
}

/// A pool, or the name of one that is gone but that claims or addresses still have.
pub struct PoolRecords<'a> {
    /// Its namespace.
    pub namespace: &'a str,
    /// Its name.
    pub name: &'a str,
    /// The object, if it exists.
    pub pool: Option<&'a IPPool>,
    /// Its provider, and those that its objects say may still have leases.
    pub providers: BTreeSet<&'a str>,
    /// The lease keys of its claims and addresses.
    keys: HashSet<&'a str>,
    addresses: Vec<Address<'a>>,
}

/// Every pool of `snapshot`, in order.
pub fn pool_records(snapshot: &Snapshot) -> Vec<PoolRecords<'_>> {
    let Index { pools, claims, addresses, .. } = Index::new(snapshot);
    let blank = |name| PoolRecords::new(name, pools.get(&name).copied());
    let mut all: BTreeMap<_, _> = pools.keys().map(|&name| (name, blank(name))).collect();
    for claim in claims.values().filter(|claim| claim.pool.is_ip_pool()) {
        let name = (key(claim.meta).0, claim.pool.name);
        all.entry(name).or_insert_with(|| blank(name)).note(claim.meta);
    }
    for address in addresses.into_values().filter(|address| address.pool.is_ip_pool()) {
        let name = (key(address.meta).0, address.pool.name);
        let records = all.entry(name).or_insert_with(|| blank(name));
        records.note(address.meta);
        records.addresses.push(address);
    }
    all.into_values().filter(|records| !records.name.is_empty()).collect()
}

impl<'a> PoolRecords<'a> {
    fn new((namespace, name): Key<'a>, pool: Option<&'a IPPool>) -> Self {
        let providers = pool.iter().map(|pool| pool.spec.provider_name()).collect();
        Self { namespace, name, pool, providers, keys: HashSet::new(), addresses: Vec::new() }
    }

    fn note(&mut self, meta: &'a ObjectMeta) {
        let Some(key) = annotation_of(meta, annotation::LEASE) else { return };
        self.keys.insert(key);
        let asked = annotation_of(meta, annotation::PROVIDERS_ASKED).unwrap_or(DEFAULT_PROVIDER);
        self.providers.extend(asked.split(',').filter(|name| !name.is_empty()));
    }

    /// Whether the pool draws on this provider now.
    pub fn is_served_by(&self, provider: &str) -> bool {
        self.pool.is_some_and(|pool| pool.spec.provider_name() == provider)
    }

    /// The providers that keep records of the pool's leases, as far as its objects tell.
    pub(crate) fn record_keepers(&self) -> impl Iterator<Item = &'a str> {
        // The default one is the built-in server, unless it has been replaced.
        let is_default_replaced = self.addresses.iter().any(|address| {
            let note = |key| annotation_of(address.meta, key);
            let mut servers = note("ferrule.io/servers").unwrap_or_default().split(',');
            servers.any(|server| server.split('@').next() == Some(DEFAULT_PROVIDER))
                || note(annotation::PROVIDER) == Some(DEFAULT_PROVIDER)
                    && note(annotation::PROVIDER_DIGEST).is_some()
        });
        self.providers
            .iter()
            .copied()
            .filter(move |&it| it != DEFAULT_PROVIDER || is_default_replaced)
    }

    /// Judges all the leases that `provider` has for the pool, or its failure to list them.
    pub fn check(&self, provider: &str, listed: Result<&[Lease], &str>) -> Vec<Violation> {
        let of_pool = |rule, message| {
            let objects = vec![ObjectId::new::<IPPool>(self.namespace, self.name)];
            Violation::new(rule, objects, message)
        };
        let leases = match listed {
            Ok(leases) => leases,
            Err(cause) if self.providers.contains(provider) => {
                return vec![of_pool(Rule::LeasesUnread, cause.into())];
            }
            // It need not know of a pool that has nothing to do with it.
            Err(_) => return Vec::new(),
        };
        let leaked = leases.iter().filter(|lease| !self.keys.contains(&*lease.key));
        let leaked = leaked.map(|Lease { key, address }| {
            let message = format!(
                "the provider {provider} leases {address:?} under the key {key:?}, which no claim \
                 or IPAddress has"
            );
            of_pool(Rule::LeaseWithoutClaim, message)
        });
        let mut violations: Vec<_> = leaked.collect();
        if self.is_served_by(provider) {
            violations.extend(self.unleased(provider, leases));
        }
        violations
    }

    fn unleased(&self, provider: &str, leases: &[Lease]) -> Vec<Violation> {
        let mut keys = HashMap::<_, Vec<&str>>::new();
        for lease in leases {
            if let Ok(ip) = lease.address.parse::<IpAddr>() {
                keys.entry(ip.to_canonical().to_string()).or_default().push(&lease.key);
            }
        }
        let violation = |address: &Address| {
            let own = annotation_of(address.meta, annotation::LEASE);
            let problem = match keys.get(&address.text) {
                None => "has no lease on",
                Some(keys) if keys.iter().any(|&key| Some(key) != own) => {
                    "has another key's lease on"
                }
                Some(_) => return None,
            };
            let message = format!("the provider {provider} {problem} {}", address.text);
            Some(Violation::new(Rule::AddressWithoutLease, [address.id.clone()], message))
        };
        self.addresses.iter().filter_map(violation).collect()
    }
}
