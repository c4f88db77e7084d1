//! One pool's claims and addresses, and which belongs to which.

use std::{
    collections::{BTreeMap, HashMap},
    net::IpAddr,
    sync::Arc,
};

use ferrule_api::{
    capi::{self, Cluster, IPAddressClaim},
    ipam::{self, IPClaim, IPPool},
    names::{self, label},
};
use ferrule_proto::ipam::v1::AddressRange;

use crate::{
    address::{Address, Claim, Flavor},
    args::Settings,
    cache::View,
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
    /// Oldest first, which is the order in which they are served.
    pub accounts: Vec<Account>,
    /// Addresses that no claim holds: orphans, and those held back from reuse.
    pub loose: Vec<Address>,
    /// Loose addresses that are paused, and so may be halfway through a move.
    frozen: Vec<Address>,
    /// How many addresses carry each lease key.
    leases: HashMap<String, usize>,
    uninstalling: Uninstalling,
}

pub struct Account {
    pub claim: Claim,
    /// One, unless a restore or a lost reply has left more. None is freed before the claim is.
    pub addresses: Vec<Address>,
    /// It is neither paused nor another shard's.
    pub is_served: bool,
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
        // As after a move: UIDs and status are gone, and the name is all there is.
        (None, _) => !address.is_deleting(),
    }
}

impl Ledger {
    pub fn observe(view: View<'_>, settings: &Settings) -> Self {
        let key = view.pass.key.clone();
        let pool = view.subject::<IPPool>();
        let cluster =
            pool.as_ref().and_then(|pool| view.get::<Cluster>(pool.spec.cluster_name.as_ref()?));
        let is_paused =
            pool.iter().any(|pool| pool.is_paused()) || cluster.iter().any(|it| it.spec.paused);

        let mut by_claim: HashMap<(Flavor, String), Vec<Address>> = HashMap::new();
        let mut leases = HashMap::new();
        for address in Address::find(view, index::POOL, &key.name) {
            if let Some(key) = address.lease_key() {
                *leases.entry(key.to_owned()).or_default() += 1;
            }
            by_claim
                .entry((address.flavor(), address.claim_name().to_owned()))
                .or_default()
                .push(address);
        }
        let accounts = Claim::find(view, index::POOL, &key.name).into_iter().map(|claim| {
            let named = by_claim.get_mut(&(claim.flavor(), claim.name().to_owned()));
            let addresses =
                named.map(|named| named.extract_if(.., |it| holds(&claim, it)).collect());
            let is_served = (pool.is_some() || settings.acts_on(&claim))
                && !claim.is_paused()
                && !view.is_cluster_paused(claim.cluster_name());
            Account { claim, addresses: addresses.unwrap_or_default(), is_served }
        });
        let mut accounts: Vec<_> = accounts.collect();
        accounts.sort_by_key(|account| account.claim.created());

        let mut loose: Vec<_> = by_claim.into_values().flatten().collect();
        loose.sort_by(|a, b| a.name().cmp(b.name()));
        let is_frozen = |address: &mut Address| {
            address.is_paused() || view.is_cluster_paused(address.label(label::CLUSTER_NAME))
        };
        let frozen = loose.extract_if(.., is_frozen).collect();
        let uninstalling = Uninstalling::default();
        Self { key, pool, cluster, is_paused, accounts, loose, frozen, leases, uninstalling }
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

    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.accounts
            .iter()
            .flat_map(|account| &account.addresses)
            .chain(&self.loose)
            .chain(&self.frozen)
    }

    /// Every address that has an object, whatever its state.
    pub fn holders(&self) -> BTreeMap<IpAddr, &Address> {
        self.addresses().filter_map(|address| Some((address.ip()?, address))).collect()
    }

    /// Whether the claim's lease key is on an address that the claim does not hold: one that is
    /// held back, or that of a claim from which this one was copied.
    pub fn is_key_elsewhere(&self, account: &Account) -> bool {
        let Some(key) = account.claim.lease_key() else { return false };
        let own = account.addresses.iter().filter(|it| it.lease_key() == Some(key)).count();
        self.leases.get(key).is_some_and(|&all| all > own)
    }

    /// What must not be leased. A lost address is left out only if its claim `is_asking` for it.
    pub fn in_use(&self, is_asking: impl Fn(&Claim) -> bool) -> Vec<AddressRange> {
        let silent = self.accounts.iter().filter(|account| !is_asking(&account.claim));
        let lost = silent.filter_map(|account| self.lost_address(account));
        ferrule_wire::ipam::merged(self.addresses().filter_map(Address::ip).chain(lost))
    }

    /// The address that a claim was given, if its object was removed by force or has yet to be
    /// restored. A host may well be running with it.
    pub fn lost_address(&self, account: &Account) -> Option<IpAddr> {
        let claim = Some(&account.claim).filter(|_| account.addresses.is_empty())?;
        let Some(name) = claim.bound_to() else { return claim.remembered() };
        let prefix = &self.pool.as_ref()?.spec.name_prefix;
        let text = name.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('-'));
        let spellings = text.into_iter().flat_map(|text| {
            let colons = text.replace('-', ":");
            [text.replace('-', "."), format!("{colons}::"), colons]
        });
        let mut spelled = spellings.filter_map(|text| text.parse().ok());
        spelled.find(|&ip| names::ip_address(prefix, ip) == name).or(claim.remembered())
    }
}
