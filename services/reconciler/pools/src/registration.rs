//! Which of a pool's addresses its provider has yet to confirm, and under which keys.

use std::{collections::HashSet, net::IpAddr};

use ferrule_api::{
    ipam::{DEFAULT_PROVIDER, IPPool},
    names::annotation,
};
use ferrule_common::Lifecycle;
use ferrule_controller::{Edit, Meta, Write};
use ferrule_providers::Provider;
use jiff::Timestamp;
use kube::core::ObjectMeta;

use crate::{
    address::{Address, Claim},
    providers_asked::ProvidersAsked,
    servers::Servers,
    state::PoolState,
    step::{self, Step, UnclaimedStep},
};

/// The annotations on an IPAddress that say which provider has confirmed it.
pub struct ProviderRecord<'a> {
    pub provider: &'a str,
    /// A digest of the provider's URL and the pool's parameters, as the same name may come to mean
    /// another server or network. `None` for a provider without records, to which neither matters.
    pub digest: Option<String>,
}

impl<'a> ProviderRecord<'a> {
    pub fn new(provider: &'a Provider, pool: &IPPool) -> Self {
        let parameters = pool.spec.provider.clone().unwrap_or_default().parameters;
        let digest = provider.has_shown_records().then(|| provider.digest(&parameters));
        Self { provider: provider.name(), digest }
    }

    /// Whether the IPAddress has this record. CAPM3's have none, and count as the built-in
    /// provider's.
    pub fn is_on(&self, address: &Address) -> bool {
        address.annotation(annotation::PROVIDER).unwrap_or(DEFAULT_PROVIDER) == self.provider
            && address.annotation(annotation::PROVIDER_DIGEST) == self.digest.as_deref()
    }

    pub fn write(&self, meta: &mut ObjectMeta) {
        meta.set_annotation(annotation::PROVIDER, self.provider);
        match &self.digest {
            Some(digest) => meta.set_annotation(annotation::PROVIDER_DIGEST, digest),
            None => meta.remove_annotation(annotation::PROVIDER_DIGEST),
        }
    }

    pub fn put_on(&self, address: &Address) -> Option<Write> {
        address.patch("record the provider", |meta| self.write(meta))
    }
}

/// An IPAddress that is staying and lacks the current [`ProviderRecord`].
pub struct Unconfirmed<'a> {
    pub address: &'a Address,
    pub ip: IpAddr,
    pub claim: Option<&'a Claim>,
    pub is_paused: bool,
    /// The lease key to register it under, or `None` if it needs a new one.
    pub key: Option<&'a str>,
}

/// The addresses to register. Those being released are left out, or their leases would come back.
pub fn unconfirmed<'a>(
    state: &'a PoolState,
    record: &ProviderRecord<'_>,
    now: Timestamp,
) -> Vec<Unconfirmed<'a>> {
    if state.addresses().all(|address| record.is_on(address)) {
        return Vec::new();
    }
    let mut staying = Vec::new();
    for claim_state in &state.claims {
        if !matches!(step::of_claim(state, claim_state), Step::Release | Step::Leave) {
            let held = claim_state.addresses.iter();
            staying.extend(held.map(|it| (it, Some(&claim_state.claim), !claim_state.is_served)));
        }
    }
    let stays = |address: &&Address| {
        matches!(
            step::of_unclaimed(state, address, now),
            UnclaimedStep::Keep | UnclaimedStep::After(_)
        ) && (!address.is_deleting() || address.has_finalizer(address.pool_finalizer()))
    };
    staying.extend(state.unclaimed.iter().filter(stays).map(|address| (address, None, false)));
    staying.extend(state.paused.iter().filter(|it| !it.is_unused()).map(|it| (it, None, true)));
    staying
        .retain(|(address, ..)| state.lifecycle_of_address(address) != Lifecycle::MoveOrUninstall);

    // A key has only one lease. If several IPAddresses share a key, the bound one keeps it.
    let mut taken = HashSet::new();
    let entries = staying.into_iter().filter_map(|(address, claim, is_paused)| {
        let key = address.lease_key().or(claim.and_then(Claim::lease_key));
        let key = key.filter(|key| taken.insert(*key));
        Some(Unconfirmed { address, ip: address.ip()?, claim, is_paused, key })
    });
    entries.filter(|entry| !record.is_on(entry.address)).collect()
}

impl Unconfirmed<'_> {
    /// Stores the finalizer, key and provider on the IPAddress before the provider is called, so
    /// that the lease is released whatever happens next. A claim without a key later takes this
    /// one.
    pub fn prepare(
        &self,
        provider: &str,
        servers: &Servers,
        new_key: impl FnOnce() -> String,
    ) -> Option<Write> {
        let address = self.address;
        let (key, asked) = match self.key {
            Some(key) => (key.to_owned(), ProvidersAsked::of(address)),
            None => (new_key(), ProvidersAsked::default()),
        };
        address.patch("prepare the address for its provider", |meta| {
            meta.add_finalizer(address.pool_finalizer());
            meta.set_annotation(annotation::LEASE, &key);
            asked.with(provider).write(meta);
            servers.write(meta);
        })
    }
}
