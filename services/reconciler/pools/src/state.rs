//! One pool's claims and addresses, and which belongs to which.

mod holdings;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    net::IpAddr,
    sync::Arc,
};

use ferrule_api::{
    capi::{self, Cluster, IPAddressClaim},
    ipam::{self, DEFAULT_PROVIDER, IPClaim, IPPool},
    names::{self, finalizer, label, phrase::NOT_FOUND},
};
use ferrule_common::{
    ClusterPause, ClusterState, ClusterStates, Lifecycle, Pause, WatchFilter,
    lifecycle::is_uninstalling,
};
use ferrule_controller::{ApiError, Key, Meta, View, Writer};
use ferrule_proto::ipam::v1::AddressRange;

use crate::{
    address::{Address, Claim, Flavor},
    index,
    inventory::Inventory,
    linked::Linked,
    providers::Registered,
};

pub struct PoolState {
    pub key: Key,
    pub pool: Option<Arc<IPPool>>,
    /// The Cluster that the pool names.
    pub cluster: Option<Arc<Cluster>>,
    pub is_paused: bool,
    /// Set if the pool names a provider that is not registered: the error message.
    pub unknown_provider: Option<String>,
    pub providers: Vec<Registered>,
    /// What a restore or a move has yet to bring.
    pub missing: Inventory,
    /// Oldest first, which is the order in which they are served.
    pub claims: Vec<ClaimState>,
    /// IPAddresses that no claim holds: orphans, and those in their reuse delay.
    pub unclaimed: Vec<Address>,
    /// Unclaimed IPAddresses that are paused, and so may be halfway through a move.
    pub paused: Vec<Address>,
    pub linked: Linked,
    /// How many IPAddresses carry each lease key, not counting those that will be withdrawn.
    leases: HashMap<String, usize>,
    uninstalling: Uninstalling,
}

pub struct ClaimState {
    pub claim: Claim,
    /// Normally at most one, but a restore may leave more. None is freed before the claim is
    /// deleted. The first is the one that the claim is bound to, or will be.
    pub addresses: Vec<Address>,
    /// Extra IPAddresses from create requests that arrived late. They are unused and will be
    /// deleted.
    pub extras: Vec<Address>,
    /// The claim is not paused and does not belong to another shard.
    pub is_served: bool,
    /// The claim has no address, and an older claim has the same lease key.
    is_copy: bool,
}

/// Which CRDs are being removed, by flavor.
#[derive(Default)]
struct Uninstalling {
    pool: bool,
    claim: [bool; 2],
    address: [bool; 2],
}

/// Whether `address` belongs to this claim, and not to an earlier claim of the same name.
pub fn holds(claim: &Claim, address: &Address) -> bool {
    if address.flavor() != claim.flavor()
        || address.claim_name() != claim.name()
        || address.is_released()
    {
        return false;
    }
    match (claim.lease_key(), address.lease_key()) {
        (Some(own), Some(its)) => own == its,
        _ if address.is_owned_by(claim) || claim.bound_to() == Some(address.name()) => true,
        // A claim with a key never gets an IPAddress without one, so this may be in use elsewhere.
        (Some(_), None) => false,
        // After a move, UIDs and status are gone and only the name matches. An unused IPAddress is
        // excluded: it was created for a claim with a key, whose lease may have ended.
        (None, _) => !address.is_deleting() && !address.is_unused(),
    }
}

/// Sorts the claim's preferred address first, then removes and returns the unused extras.
fn take_extras(claim: &Claim, addresses: &mut Vec<Address>) -> Vec<Address> {
    // The fast path, which nearly every claim takes in every pass.
    if matches!(&addresses[..], [only] if !only.is_unused()) {
        return Vec::new();
    }
    let (bound, remembered) = (claim.bound_to(), claim.remembered());
    let distance = |it: &Address| (bound != Some(it.name()), remembered != it.ip());
    addresses.sort_by_key(|it| (distance(it), it.is_unused()));
    // A claim that has had an address takes no other, as a host may still use the first.
    let is_wanted =
        addresses.first().is_some_and(|it| claim.is_new() || distance(it) != (true, true));
    addresses.extract_if(usize::from(is_wanted).., |it| it.is_unused()).collect()
}

impl PoolState {
    pub fn observe(view: View<'_>, filter: &WatchFilter) -> Self {
        let key = view.pass.key.clone();
        let pool = view.subject::<IPPool>();
        let cluster =
            pool.as_ref().and_then(|pool| view.get::<Cluster>(pool.spec.cluster_name.as_ref()?));
        let is_paused =
            pool.iter().any(|pool| pool.is_paused()) || cluster.iter().any(|it| it.spec.paused);

        let all = Address::find(view, index::POOL, &key.name);
        let mut by_claim: HashMap<(Flavor, &str), Vec<Address>> = HashMap::with_capacity(all.len());
        for address in &all {
            by_claim
                .entry((address.flavor(), address.claim_name()))
                .or_default()
                .push(address.clone());
        }
        let claims = Claim::find(view, index::POOL, &key.name);
        let linked = Linked::observe(view, pool.as_deref(), &claims);
        let mut clusters = ClusterStates::new(view);
        let claims = claims.iter().map(|claim| {
            let named = by_claim.get_mut(&(claim.flavor(), claim.name()));
            let mut addresses: Vec<_> = named
                .map(|named| named.extract_if(.., |it| holds(claim, it)).collect())
                .unwrap_or_default();
            let extras = take_extras(claim, &mut addresses);
            let is_served = (pool.is_some() || filter.acts_on(claim))
                && !claim.is_paused()
                && clusters.of(claim.cluster_name()) != ClusterState::Paused;
            ClaimState { claim: claim.clone(), addresses, extras, is_served, is_copy: false }
        });
        let mut claims: Vec<_> = claims.collect();
        claims.sort_by_cached_key(|claim_state| claim_state.claim.created());
        let mut keys = HashSet::new();
        for ClaimState { claim, addresses, is_copy, .. } in &mut claims {
            *is_copy =
                addresses.is_empty() && claim.lease_key().is_some_and(|key| !keys.insert(key));
        }

        let mut unclaimed: Vec<_> = by_claim.into_values().flatten().collect();
        unclaimed.sort_by(|a, b| a.name().cmp(b.name()));
        let held = claims.iter().flat_map(|claim_state| &claim_state.addresses);
        let staying = held.chain(unclaimed.iter().filter(|it| !it.is_unused()));
        let mut leases = HashMap::with_capacity(all.len());
        for key in staying.filter_map(Address::lease_key) {
            *leases.entry(key.to_owned()).or_default() += 1;
        }
        let is_address_paused = |address: &mut Address| {
            address.is_paused() || view.is_cluster_paused(address.label(label::CLUSTER_NAME))
        };
        let paused = unclaimed.extract_if(.., is_address_paused).collect();
        let (unknown_provider, providers, missing, uninstalling) = <_>::default();
        let state = Self {
            key,
            pool,
            cluster,
            is_paused,
            unknown_provider,
            providers,
            missing,
            claims,
            unclaimed,
            paused,
            linked,
            leases,
            uninstalling,
        };
        Self { missing: state.find_missing(view), ..state }
    }

    pub async fn check_uninstalling(
        &mut self,
        view: View<'_>,
        writer: &Writer,
    ) -> Result<(), ApiError> {
        let claims = |flavor| {
            self.claims.iter().any(|it| it.claim.flavor() == flavor && it.claim.is_deleting())
        };
        let addresses =
            |flavor| self.addresses().any(|it| it.flavor() == flavor && it.is_deleting());
        self.uninstalling = Uninstalling {
            pool: self.pool.iter().any(|it| it.is_deleting())
                && is_uninstalling::<IPPool>(view, writer).await?,
            claim: [
                claims(Flavor::Metal3) && is_uninstalling::<IPClaim>(view, writer).await?,
                claims(Flavor::Capi) && is_uninstalling::<IPAddressClaim>(view, writer).await?,
            ],
            address: [
                addresses(Flavor::Metal3)
                    && is_uninstalling::<ipam::IPAddress>(view, writer).await?,
                addresses(Flavor::Capi) && is_uninstalling::<capi::IPAddress>(view, writer).await?,
            ],
        };
        Ok(())
    }

    pub fn lifecycle_of_pool(&self) -> Option<Lifecycle> {
        Some(Lifecycle::of(self.pool.as_deref()?, self.uninstalling.pool))
    }

    pub fn lifecycle_of_claim(&self, claim: &Claim) -> Lifecycle {
        Lifecycle::of(claim, self.uninstalling.claim[claim.flavor() as usize])
    }

    pub fn lifecycle_of_address(&self, address: &Address) -> Lifecycle {
        Lifecycle::of(address, self.uninstalling.address[address.flavor() as usize])
    }

    pub fn is_empty(&self) -> bool {
        self.claims.is_empty() && self.addresses().next().is_none()
    }

    /// The pool, unless it is missing or being deleted.
    pub fn live_pool(&self) -> Option<&IPPool> {
        self.pool.as_deref().filter(|pool| !pool.is_deleting())
    }

    /// The pool if it may ask its provider for addresses, or else the reason why it may not.
    pub fn serving_pool(&self) -> Result<&IPPool, String> {
        let why = match (self.pool.as_deref(), &self.unknown_provider) {
            (None, _) => NOT_FOUND.into(),
            (Some(pool), _) if pool.is_deleting() => "is being deleted".into(),
            (Some(pool), _) if !pool.has_finalizer(finalizer::IP_POOL) => {
                "has no finalizer yet".into()
            }
            (Some(_), Some(cause)) => format!("has no provider: {cause}"),
            (Some(pool), None) => match &pool.spec.cluster_name {
                Some(name) if self.cluster.is_none() => format!("is waiting for Cluster {name}"),
                _ => return Ok(pool),
            },
        };
        Err(format!("IPPool {} {why}", self.key.name))
    }

    /// A message that says when the first reuse delay ends.
    pub fn resting(&self) -> Option<String> {
        ferrule_wire::ipam::resting(self.unclaimed.iter().filter_map(Address::reusable_after))
    }

    /// The name of the pool's provider.
    pub fn provider(&self) -> &str {
        self.pool.as_ref().map_or(DEFAULT_PROVIDER, |pool| pool.spec.provider_name())
    }

    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.claims
            .iter()
            .flat_map(|claim_state| claim_state.addresses.iter().chain(&claim_state.extras))
            .chain(&self.unclaimed)
            .chain(&self.paused)
    }

    /// Every address that has an IPAddress object, whatever its state.
    pub fn holders(&self) -> BTreeMap<IpAddr, &Address> {
        self.addresses().filter_map(|address| Some((address.ip()?, address))).collect()
    }

    /// Whether something else has the claim's lease key: an IPAddress in its reuse delay, or the
    /// claim from which this one was copied, whether or not that has an IPAddress yet.
    pub fn is_key_elsewhere(&self, claim_state: &ClaimState) -> bool {
        let Some(key) = claim_state.claim.lease_key() else { return false };
        let own = claim_state.addresses.iter().filter(|it| it.lease_key() == Some(key)).count();
        claim_state.is_copy || self.carriers(key) > own
    }

    /// How many addresses carry a lease key.
    pub fn carriers(&self, key: &str) -> usize {
        self.leases.get(key).copied().unwrap_or_default()
    }

    /// The addresses that the provider must not lease. A call that asks for held addresses must
    /// leave them out: `is_asking` picks them by the UID of the IPAddress, or of the claim if that
    /// is missing.
    pub fn in_use(&self, is_asking: impl Fn(&str) -> bool) -> Vec<AddressRange> {
        let stored = self.addresses().filter(|it| !is_asking(it.uid())).filter_map(Address::ip);
        let silent = self.claims.iter().filter(|claim_state| !is_asking(claim_state.claim.uid()));
        ferrule_wire::ipam::merged(stored.chain(silent.filter_map(|it| self.lost_address(it))))
    }

    /// The address that a claim was given, if its IPAddress was removed by force or has yet to be
    /// restored. A host may still be using it.
    pub fn lost_address(&self, claim_state: &ClaimState) -> Option<IpAddr> {
        let claim = Some(&claim_state.claim).filter(|_| claim_state.addresses.is_empty())?;
        given_address(claim, self.pool.as_deref())
    }
}

/// The address that a claim on `pool` was given, according to its own status or annotation.
pub fn given_address(claim: &Claim, pool: Option<&IPPool>) -> Option<IpAddr> {
    let Some(name) = claim.bound_to() else { return claim.remembered() };
    let prefix = &pool?.spec.name_prefix;
    let text = name.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('-'));
    let spellings = text.into_iter().flat_map(|text| {
        let colons = text.replace('-', ":");
        [text.replace('-', "."), format!("{colons}::"), colons]
    });
    let mut spelled = spellings.filter_map(|text| text.parse().ok());
    spelled.find(|&ip| names::ip_address(prefix, ip) == name).or(claim.remembered())
}
