//! Which of a pool's addresses its provider has yet to confirm, and under which keys.

use std::{collections::HashSet, net::IpAddr};

use ferrule_api::{
    ipam::{DEFAULT_PROVIDER, IPPool},
    names::annotation,
};
use ferrule_providers::Provider;
use jiff::Timestamp;
use kube::core::ObjectMeta;

use super::{
    ledger::Ledger,
    servers::Servers,
    step::{self, Lapse, Step},
};
use crate::{
    address::{Address, Claim},
    engine::Write,
    life::Life,
    meta::{Edit, Meta},
    trail::Trail,
};

/// What an address records of the provider that has confirmed it.
pub struct Stamp<'a> {
    pub provider: &'a str,
    /// The name alone would miss that it now stands for another server, or another network.
    /// A provider that keeps no records has none: to it, neither makes a difference.
    pub digest: Option<String>,
}

impl<'a> Stamp<'a> {
    pub fn new(provider: &'a Provider, pool: &IPPool) -> Self {
        let parameters = pool.spec.provider.clone().unwrap_or_default().parameters;
        let digest = provider.has_shown_records().then(|| provider.digest(&parameters));
        Self { provider: provider.name(), digest }
    }

    /// CAPM3's addresses, which have no stamp, count as the built-in service's.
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

/// An address that is to stay, and lacks the stamp.
pub struct Unconfirmed<'a> {
    pub address: &'a Address,
    pub ip: IpAddr,
    pub claim: Option<&'a Claim>,
    pub is_paused: bool,
    /// The key to register it under, or `None` if it needs a new one.
    pub key: Option<&'a str>,
}

/// Leaves out those that are being released, whose leases must not come back.
pub fn unconfirmed<'a>(
    ledger: &'a Ledger,
    stamp: &Stamp<'_>,
    now: Timestamp,
) -> Vec<Unconfirmed<'a>> {
    if ledger.addresses().all(|address| stamp.is_on(address)) {
        return Vec::new();
    }
    let mut staying = Vec::new();
    for account in &ledger.accounts {
        if !matches!(step::of_claim(ledger, account), Step::Release | Step::Leave) {
            let held = account.addresses.iter();
            staying.extend(held.map(|it| (it, Some(&account.claim), !account.is_served)));
        }
    }
    let stays = |address: &&Address| {
        matches!(step::of_loose(ledger, address, now), Lapse::Keep | Lapse::After(_))
            && (!address.is_deleting() || address.has_finalizer(address.pool_finalizer()))
    };
    staying.extend(ledger.loose.iter().filter(stays).map(|address| (address, None, false)));
    staying.extend(ledger.frozen.iter().filter(|it| !it.is_unused()).map(|it| (it, None, true)));
    staying.retain(|(address, ..)| ledger.life_of_address(address) != Life::Leaving);

    // A key has one lease. Of several addresses with one key, the one that is bound keeps it.
    let mut taken = HashSet::new();
    let entries = staying.into_iter().filter_map(|(address, claim, is_paused)| {
        let key = address.lease_key().or(claim.and_then(Claim::lease_key));
        let key = key.filter(|key| taken.insert(*key));
        Some(Unconfirmed { address, ip: address.ip()?, claim, is_paused, key })
    });
    entries.filter(|entry| !stamp.is_on(entry.address)).collect()
}

impl Unconfirmed<'_> {
    /// What has to be stored before the provider hears of the address, so that its lease is released
    /// whatever happens next. A claim without a key then takes the address's.
    pub fn prepare(
        &self,
        provider: &str,
        servers: &Servers,
        new_key: impl FnOnce() -> String,
    ) -> Option<Write> {
        let address = self.address;
        let (key, trail) = match self.key {
            Some(key) => (key.to_owned(), Trail::of(address)),
            None => (new_key(), Trail::default()),
        };
        address.patch("prepare the address for its provider", |meta| {
            meta.add_finalizer(address.pool_finalizer());
            meta.set_annotation(annotation::LEASE, &key);
            trail.with(provider).write(meta);
            servers.write(meta);
        })
    }
}
