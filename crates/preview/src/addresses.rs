//! The addresses that the input holds, and those that the ipam service would add.

mod network;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    net::IpAddr,
};

use ferrule_api::{
    capi::IPPoolRef,
    ipam::{AllocationStrategy, IPPool},
    names::{self, annotation},
};
use ferrule_proto::ipam::v1::{
    AllocateRequest, FailureReason, Lease, LeaseRequest, allocate_result::Outcome,
};
use ferrule_service::MAX_BATCH_ITEMS;
use ferrule_wire::ipam as wire;
use jiff::Timestamp;
use kube::{ResourceExt, core::ObjectMeta};

use self::network::Network;
use crate::{
    Note,
    manifests::{Found, Namespace, Source},
    report::Report,
};

/// A claim by its pool's name and its own.
pub(crate) type Claim = (String, String);

/// Why a claim has no lease.
#[derive(Clone)]
pub(crate) enum Unserved {
    Refused(Note),
    /// Only its pool's provider could say.
    Unknown(Note),
}

impl Unserved {
    pub(crate) fn into_note(self) -> Note {
        let (Self::Refused(note) | Self::Unknown(note)) = self;
        note
    }
}

pub(crate) struct Ledger<'a> {
    namespace: &'a Namespace,
    /// Every claim there is, with its lease or failure once it has been served.
    claims: HashMap<Claim, Option<Result<Lease, Unserved>>>,
    /// Claim names that have been given to a machine or a cluster.
    owned: HashSet<String>,
    in_use: HashMap<String, Vec<IpAddr>>,
    network: Network,
    /// By pool: until when each released address rests.
    resting: HashMap<String, Vec<Timestamp>>,
    waiting: BTreeMap<String, Vec<LeaseRequest>>,
}

/// What a claim asks for, in the order in which claims are served.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// The address that its pool's status lists, which stays its own whatever other pools hold.
    Held,
    /// A preallocated or requested address, which may be a server's.
    Named,
    Any,
}

impl Need {
    fn of(pool: &IPPool, request: &LeaseRequest) -> Self {
        let claim = &request.claim_name;
        if pool.status.iter().any(|status| status.indexes.contains_key(claim)) {
            Self::Held
        } else if pool.spec.pre_allocations.contains_key(claim)
            || !request.requested_address.is_empty()
        {
            Self::Named
        } else {
            Self::Any
        }
    }
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(namespace: &'a Namespace) -> Self {
        let (claims, owned, in_use, resting, waiting) = <_>::default();
        let network = Network::new(namespace);
        let mut ledger = Self { namespace, claims, owned, in_use, network, resting, waiting };
        ledger.enter_addresses();
        ledger.enter_claims();
        ledger
    }

    fn enter_addresses(&mut self) {
        let namespace = self.namespace;
        let lease = |address: &str, prefix: i64, gateway: &Option<String>| Lease {
            address: address.to_owned(),
            prefix: prefix.try_into().unwrap_or(u32::MAX),
            gateway: gateway.clone().unwrap_or_default(),
            ..Lease::default()
        };
        for found in namespace.addresses.iter() {
            let spec = &found.spec;
            let dns_servers = spec.dns_servers.clone();
            let lease = Lease { dns_servers, ..lease(&spec.address, spec.prefix, &spec.gateway) };
            self.hold(
                &IPPoolRef::ip_pool(&spec.pool.name),
                &spec.claim.name,
                &found.metadata,
                lease,
            );
        }
        for found in namespace.capi_addresses.iter() {
            let spec = &found.spec;
            let lease = lease(&spec.address, spec.prefix.into(), &spec.gateway);
            self.hold(&spec.pool_ref, &spec.claim_ref.name, &found.metadata, lease);
        }
    }

    fn hold(&mut self, pool: &IPPoolRef, claim: &str, metadata: &ObjectMeta, lease: Lease) {
        if let Some(pool) = self.namespace.pools.get(&key(pool)) {
            self.network.hold(pool, &lease.address);
        }
        let pool = key(pool);
        self.in_use.entry(pool.clone()).or_default().extend(lease.address.parse::<IpAddr>());
        match metadata.annotations.as_ref().and_then(|all| all.get(annotation::REUSABLE_AFTER)) {
            Some(time) => self.resting.entry(pool).or_default().extend(time.parse::<Timestamp>()),
            None => _ = self.claims.entry((pool, claim.to_owned())).or_insert(Some(Ok(lease))),
        }
    }

    /// Claims that have no address object in the input: first those that a pool's status lists,
    /// then those that have yet to be served.
    fn enter_claims(&mut self) {
        let namespace = self.namespace;
        for pool in namespace.pools.iter() {
            for (claim, address) in pool.status.iter().flat_map(|status| &status.indexes) {
                self.ask(&IPPoolRef::ip_pool(&pool.name_any()), claim, Some(address));
            }
        }
        let own = (namespace.claims.iter())
            .map(|claim| (IPPoolRef::ip_pool(&claim.spec.pool.name), &claim.metadata));
        let capi = namespace.capi_claims.iter().map(|it| (it.spec.pool_ref.clone(), &it.metadata));
        for (pool, metadata) in own.chain(capi) {
            let requested = metadata
                .annotations
                .as_ref()
                .and_then(|all| all.get(annotation::REQUESTED_ADDRESS));
            self.ask(&pool, metadata.name.as_deref().unwrap_or_default(), requested);
        }
    }

    /// Whether an IPClaim on the IPPool `pool` is named after one of `owners`.
    pub(crate) fn has_ip_claim(&self, owners: &[&str], pool: &str) -> bool {
        let claim = |owner| (pool.to_owned(), names::ip_claim(owner, pool, None));
        owners.iter().any(|owner| self.claims.contains_key(&claim(owner)))
    }

    /// The claim that is named after one of `owners`, or else a new one named after `maker`.
    pub(crate) fn claim(
        &mut self,
        owners: &[&str],
        maker: &str,
        pool: &IPPoolRef,
        slot: Option<&str>,
        requested: Option<&String>,
    ) -> Claim {
        // Different parts can join to one name; the second claim then takes the longer form.
        let free_names = |owner: &str| {
            let both = [names::ip_claim, names::ip_claim_unambiguous];
            let both = both.map(|name| name(owner, &pool.name, slot));
            both.into_iter().filter(|name| !self.owned.contains(name))
        };
        let exists = |name: &String| self.claims.contains_key(&(key(pool), name.clone()));
        let existing = owners.iter().flat_map(|owner| free_names(owner)).find(exists);
        let name = existing.or_else(|| free_names(maker).next()).unwrap_or_default();
        self.ask(pool, &name, requested);
        self.owned.insert(name.clone());
        (key(pool), name)
    }

    fn ask(&mut self, pool: &IPPoolRef, name: &str, requested: Option<&String>) {
        let claim = (key(pool), name.to_owned());
        if self.claims.contains_key(&claim) {
            return;
        }
        self.claims.insert(claim, None);
        self.waiting.entry(key(pool)).or_default().push(LeaseRequest {
            lease_key: format!("preview/{name}"),
            claim_name: name.to_owned(),
            requested_address: requested.cloned().unwrap_or_default(),
            ..LeaseRequest::default()
        });
    }

    /// Serves the claims made so far. No pool gives away what a later one is known to need.
    pub(crate) fn settle(&mut self, report: &mut Report) {
        let mut calls = BTreeMap::<_, Vec<_>>::new();
        for (name, requests) in std::mem::take(&mut self.waiting) {
            let Some(pool) = self.namespace.pools.get(&name) else { continue };
            for request in requests {
                calls.entry((Need::of(pool, &request), name.clone())).or_default().push(request);
            }
        }
        for ((need, name), requests) in calls {
            if let Some(pool) = self.namespace.pools.get(&name) {
                for batch in requests.chunks(MAX_BATCH_ITEMS) {
                    self.serve(pool, need, batch.to_vec(), report);
                }
            }
        }
    }

    fn serve(
        &mut self,
        pool: &Found<IPPool>,
        need: Need,
        requests: Vec<LeaseRequest>,
        report: &mut Report,
    ) {
        let name = pool.name_any();
        let lacks_prefix =
            ferrule_ipam::unusable(&wire::pool(pool)).iter().any(|it| it.lacks_prefix);
        if pool.spec.leaves_ranges_to_provider() || pool.spec.provider.is_some() && lacks_prefix {
            let unknown = pool.source.says(format!(
                "its addresses come from the provider {}, so they cannot be previewed until the \
                 input has the IPAddress of each claim",
                pool.spec.provider_name()
            ));
            let unknown = Some(Err(Unserved::Unknown(unknown)));
            for request in requests {
                self.claims.insert((name.clone(), request.claim_name), unknown.clone());
            }
            return;
        }
        if pool.spec.provider.is_some() {
            let warning = "the provider may pick other addresses than these";
            report.warnings.add(pool.source.at("spec.provider", warning));
        } else if pool.spec.allocation_strategy == Some(AllocationStrategy::Random) {
            let warning = "a cluster will pick other addresses than these";
            report.warnings.add(pool.source.at("spec.allocationStrategy", warning));
        }
        let servers = if need == Need::Any { self.network.servers(pool) } else { Vec::new() };
        let others = if need == Need::Held { Vec::new() } else { self.network.taken(pool) };
        let used = self.in_use.entry(name.clone()).or_default();
        let in_use = wire::merged(used.iter().copied().chain(others));
        let text = Some(wire::pool_without(pool, servers));
        let request = AllocateRequest { pool: text, in_use, requests };
        let response = ferrule_ipam::allocate(&request).map_err(|error| pool.source.says(error));
        let response = report.check(response).unwrap_or_default();
        let invalid = response.invalid_pool.as_ref().map(wire::explain_invalid);
        let rest = wire::resting(self.resting.get(&name).into_iter().flatten().copied());
        for (request, result) in request.requests.into_iter().zip(response.results) {
            let served = result.outcome.map(|outcome| match (outcome, &invalid) {
                (Outcome::Lease(lease), _) => {
                    used.extend(lease.address.parse::<IpAddr>());
                    self.network.hold(pool, &lease.address);
                    Ok(lease)
                }
                (Outcome::Failure(_), Some(invalid)) => Err(pool.source.explained(invalid)),
                (Outcome::Failure(failure), None) => {
                    let is_full = failure.reason() == FailureReason::Exhausted;
                    let rest = rest.as_ref().filter(|_| is_full).map(|it| format!("; {it}"));
                    Err(pool.source.says(failure.message + &rest.unwrap_or_default()))
                }
            });
            let served = served.map(|it| it.map_err(Unserved::Refused));
            self.claims.insert((name.clone(), request.claim_name), served);
        }
    }

    /// The lease of a claim on `pool`, once settled. `referrer` names the pool, in `field` if given.
    pub(crate) fn lease(
        &self,
        pool: &IPPoolRef,
        claim: &Claim,
        referrer: &Source,
        field: &str,
    ) -> Result<Lease, Unserved> {
        if let Some(Some(served)) = self.claims.get(claim) {
            return served.clone();
        }
        let IPPoolRef { api_group, kind, name } = pool;
        let blame =
            |why| if field.is_empty() { referrer.says(why) } else { referrer.at(field, why) };
        Err(if pool.is_ip_pool() {
            let why = self.namespace.lacks(referrer, name, &self.namespace.pools);
            Unserved::Refused(blame(format!("IPPool {name} {why}")))
        } else {
            Unserved::Unknown(blame(format!(
                "pool {name} ({kind}.{api_group}) belongs to another IPAM provider, so its \
                 addresses cannot be previewed until the input has the IPAddress of each claim"
            )))
        })
    }
}

/// An IPPool's name, and for another provider's pool a text that no IPPool has for a name.
fn key(pool: &IPPoolRef) -> String {
    let IPPoolRef { api_group, kind, name } = pool;
    if pool.is_ip_pool() { name.clone() } else { format!("{kind}.{api_group}/{name}") }
}
