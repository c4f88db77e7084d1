//! One pool's claims and addresses, and which belongs to which.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    net::IpAddr,
    sync::Arc,
};

use ferrule_api::{
    capi::{self, Cluster, IPAddressClaim},
    ipam::{self, DEFAULT_PROVIDER, IPClaim, IPPool},
    names::{self, finalizer, label},
};
use ferrule_proto::ipam::v1::AddressRange;

use super::{inventory::Inventory, servers::Registered};
use crate::{
    address::{Address, Claim, Flavor},
    args::Settings,
    cache::{ClusterState, ClusterStates, View},
    context::Context,
    engine::{ApiError, Key, Pass},
    index,
    life::{Life, is_uninstalling},
    meta::Meta,
};

pub struct Ledger {
    pub key: Key,
    pub pool: Option<Arc<IPPool>>,
    /// The Cluster that the pool names.
    pub cluster: Option<Arc<Cluster>>,
    pub is_paused: bool,
    /// Why the provider that the pool names cannot be asked: it is not registered.
    pub unknown_provider: Option<String>,
    pub providers: Vec<Registered>,
    /// What a restore or a move has yet to bring.
    pub missing: Inventory,
    /// Oldest first, which is the order in which they are served.
    pub accounts: Vec<Account>,
    /// Addresses that no claim holds: orphans, and those held back from reuse.
    pub loose: Vec<Address>,
    /// Loose addresses that are paused, and so may be halfway through a move.
    pub frozen: Vec<Address>,
    /// How many addresses carry each lease key, of those that are not to be withdrawn.
    leases: HashMap<String, usize>,
    uninstalling: Uninstalling,
}

pub struct Account {
    pub claim: Claim,
    /// One, unless a restore has left more. None is freed before the claim is.
    /// The first is the one that the claim is bound to, or will be.
    pub addresses: Vec<Address>,
    /// Those that a late create has added. Nothing has used them, and they are to be withdrawn.
    pub spares: Vec<Address>,
    /// It is neither paused nor another shard's.
    pub is_served: bool,
    /// It has no address, and an older claim has the same lease key.
    is_copy: bool,
}

/// Which CRDs are being removed, by flavor.
#[derive(Default)]
struct Uninstalling {
    pool: bool,
    claim: [bool; 2],
    address: [bool; 2],
}

/// Whether `address` is this claim's, and not an earlier one's of the same name.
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
        // A claim with a key never had an address without one. That may be in use elsewhere.
        (Some(_), None) => false,
        // As after a move: UIDs and status are gone, and the name is all there is. An unused one
        // was made for a claim with a key, whose lease may have ended.
        (None, _) => !address.is_deleting() && !address.is_unused(),
    }
}

/// Puts the address that the claim is to have first, and takes out the spares.
fn take_spares(claim: &Claim, addresses: &mut Vec<Address>) -> Vec<Address> {
    // Nearly every claim, in every pass.
    if matches!(&addresses[..], [only] if !only.is_unused()) {
        return Vec::new();
    }
    let (bound, remembered) = (claim.bound_to(), claim.remembered());
    let distance = |it: &Address| (bound != Some(it.name()), remembered != it.ip());
    addresses.sort_by_key(|it| (distance(it), it.is_unused()));
    // A claim that has had an address takes no other: a host may be running with that one.
    let is_wanted =
        addresses.first().is_some_and(|it| claim.is_new() || distance(it) != (true, true));
    addresses.extract_if(usize::from(is_wanted).., |it| it.is_unused()).collect()
}

impl Ledger {
    pub fn observe(view: View<'_>, settings: &Settings) -> Self {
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
        let mut clusters = ClusterStates::new(view);
        let accounts = claims.iter().map(|claim| {
            let named = by_claim.get_mut(&(claim.flavor(), claim.name()));
            let mut addresses: Vec<_> = named
                .map(|named| named.extract_if(.., |it| holds(claim, it)).collect())
                .unwrap_or_default();
            let spares = take_spares(claim, &mut addresses);
            let is_served = (pool.is_some() || settings.acts_on(claim))
                && !claim.is_paused()
                && clusters.of(claim.cluster_name()) != ClusterState::Paused;
            Account { claim: claim.clone(), addresses, spares, is_served, is_copy: false }
        });
        let mut accounts: Vec<_> = accounts.collect();
        accounts.sort_by_cached_key(|account| account.claim.created());
        let mut keys = HashSet::new();
        for Account { claim, addresses, is_copy, .. } in &mut accounts {
            *is_copy =
                addresses.is_empty() && claim.lease_key().is_some_and(|key| !keys.insert(key));
        }

        let mut loose: Vec<_> = by_claim.into_values().flatten().collect();
        loose.sort_by(|a, b| a.name().cmp(b.name()));
        let held = accounts.iter().flat_map(|account| &account.addresses);
        let staying = held.chain(loose.iter().filter(|it| !it.is_unused()));
        let mut leases = HashMap::with_capacity(all.len());
        for key in staying.filter_map(Address::lease_key) {
            *leases.entry(key.to_owned()).or_default() += 1;
        }
        let is_frozen = |address: &mut Address| {
            address.is_paused() || view.is_cluster_paused(address.label(label::CLUSTER_NAME))
        };
        let frozen = loose.extract_if(.., is_frozen).collect();
        let (unknown_provider, providers, missing, uninstalling) = <_>::default();
        let ledger = Self {
            key,
            pool,
            cluster,
            is_paused,
            unknown_provider,
            providers,
            missing,
            accounts,
            loose,
            frozen,
            leases,
            uninstalling,
        };
        Self { missing: Inventory::missing(view, &ledger), ..ledger }
    }

    pub async fn check_uninstalling(
        &mut self,
        context: &Context,
        pass: &Pass,
    ) -> Result<(), ApiError> {
        let claims = |flavor| {
            self.accounts.iter().any(|it| it.claim.flavor() == flavor && it.claim.is_deleting())
        };
        let addresses =
            |flavor| self.addresses().any(|it| it.flavor() == flavor && it.is_deleting());
        self.uninstalling = Uninstalling {
            pool: self.pool.iter().any(|it| it.is_deleting())
                && is_uninstalling::<IPPool>(context, pass).await?,
            claim: [
                claims(Flavor::Metal3) && is_uninstalling::<IPClaim>(context, pass).await?,
                claims(Flavor::Capi) && is_uninstalling::<IPAddressClaim>(context, pass).await?,
            ],
            address: [
                addresses(Flavor::Metal3)
                    && is_uninstalling::<ipam::IPAddress>(context, pass).await?,
                addresses(Flavor::Capi)
                    && is_uninstalling::<capi::IPAddress>(context, pass).await?,
            ],
        };
        Ok(())
    }

    pub fn life_of_pool(&self) -> Option<Life> {
        Some(Life::of(self.pool.as_deref()?, self.uninstalling.pool))
    }

    pub fn life_of_claim(&self, claim: &Claim) -> Life {
        Life::of(claim, self.uninstalling.claim[claim.flavor() as usize])
    }

    pub fn life_of_address(&self, address: &Address) -> Life {
        Life::of(address, self.uninstalling.address[address.flavor() as usize])
    }

    pub fn is_empty(&self) -> bool {
        self.accounts.is_empty() && self.addresses().next().is_none()
    }

    /// The pool, unless it is missing or being deleted.
    pub fn live_pool(&self) -> Option<&IPPool> {
        self.pool.as_deref().filter(|pool| !pool.is_deleting())
    }

    /// The pool if it may ask its provider for addresses, or else why not.
    pub fn serving_pool(&self) -> Result<&IPPool, String> {
        let why = match (self.pool.as_deref(), &self.unknown_provider) {
            (None, _) => "does not exist".into(),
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

    /// When the first released address is free again, in words.
    pub fn resting(&self) -> Option<String> {
        ferrule_wire::ipam::resting(self.loose.iter().filter_map(Address::reusable_after))
    }

    /// The name of the pool's provider.
    pub fn provider(&self) -> &str {
        self.pool.as_ref().map_or(DEFAULT_PROVIDER, |pool| pool.spec.provider_name())
    }

    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.accounts
            .iter()
            .flat_map(|account| account.addresses.iter().chain(&account.spares))
            .chain(&self.loose)
            .chain(&self.frozen)
    }

    /// Every address that has an object, whatever its state.
    pub fn holders(&self) -> BTreeMap<IpAddr, &Address> {
        self.addresses().filter_map(|address| Some((address.ip()?, address))).collect()
    }

    /// Whether the claim's lease key is on an address that the claim does not hold: one that is
    /// held back, or that of a claim from which this one was copied. Or that claim has none yet.
    pub fn is_key_elsewhere(&self, account: &Account) -> bool {
        let Some(key) = account.claim.lease_key() else { return false };
        let own = account.addresses.iter().filter(|it| it.lease_key() == Some(key)).count();
        account.is_copy || self.carriers(key) > own
    }

    /// How many addresses carry a lease key.
    pub fn carriers(&self, key: &str) -> usize {
        self.leases.get(key).copied().unwrap_or_default()
    }

    /// What must not be leased. `is_asking` picks, by UID, the addresses and the claims with a lost
    /// address that are left out, as the call asks for those very addresses.
    pub fn in_use(&self, is_asking: impl Fn(&str) -> bool) -> Vec<AddressRange> {
        let stored = self.addresses().filter(|it| !is_asking(it.uid())).filter_map(Address::ip);
        let silent = self.accounts.iter().filter(|account| !is_asking(account.claim.uid()));
        ferrule_wire::ipam::merged(stored.chain(silent.filter_map(|it| self.lost_address(it))))
    }

    /// The address that a claim was given, if its object was removed by force or has yet to be
    /// restored. A host may well be running with it.
    pub fn lost_address(&self, account: &Account) -> Option<IpAddr> {
        let claim = Some(&account.claim).filter(|_| account.addresses.is_empty())?;
        given_address(claim, self.pool.as_deref())
    }
}

/// The address that a claim on `pool` has had, by what the claim itself says.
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
