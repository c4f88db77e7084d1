//! Which servers have a lease on an address, whatever has become of their providers' URLs.
//!
//! A [trail](crate::trail) names providers, and a name can be given another URL. So an address also
//! notes a digest of each URL that has it on record. That is only ever compared with the registered
//! providers: no object can make the reconciler dial anything.

use std::collections::{BTreeMap, BTreeSet};

use ferrule_api::{
    ipam::{DEFAULT_PROVIDER, IPPool},
    names::annotation,
};
use ferrule_providers::Provider;
use kube::core::ObjectMeta;

use super::ledger::Ledger;
use crate::{
    address::Address,
    meta::{Edit, Meta},
};

/// On an IPAddress: `<provider>@<digest of its URL>` for each server, joined by commas.
pub const SERVERS: &str = "ferrule.io/servers";
/// On an IPPool, by the user: the digests of servers that need release nothing, joined by commas.
pub const GONE: &str = "ferrule.io/servers-gone";

/// A provider as the flags have it.
pub struct Registered {
    pub name: String,
    pub id: String,
    /// What it stamps on the pool's addresses.
    pub stamp: String,
}

impl Registered {
    pub fn new(provider: &Provider, pool: Option<&IPPool>) -> Self {
        let parameters =
            pool.and_then(|it| it.spec.provider.clone()).unwrap_or_default().parameters;
        Self { name: provider.name().into(), id: id(provider), stamp: provider.digest(&parameters) }
    }
}

fn id(provider: &Provider) -> String {
    provider.digest(&BTreeMap::new())
}

/// Each as its provider's name at the time, and its digest.
#[derive(Default)]
pub struct Servers(BTreeSet<(String, String)>);

impl Servers {
    pub fn of(ledger: &Ledger, address: &Address) -> Self {
        let pair = |(name, id): (&str, &str)| (name.to_owned(), id.to_owned());
        if let Some(text) = address.annotation(SERVERS) {
            return Self(text.split(',').filter_map(|it| it.split_once('@')).map(pair).collect());
        }
        // An earlier release left only the stamp, which is of the URL and the pool's parameters.
        // Those are known only for the pool's provider, and for a default that had none.
        let name = address.annotation(annotation::PROVIDER);
        let name = name.filter(|name| [ledger.provider(), DEFAULT_PROVIDER].contains(name));
        let stamp = name.zip(address.annotation(annotation::PROVIDER_DIGEST));
        let plain = |(name, id)| pair((name, find(ledger, name, id).map_or(id, |it| &it.id)));
        Self(stamp.map(plain).into_iter().collect())
    }

    /// Adds the provider's server, if it keeps records.
    pub fn with(mut self, provider: &Provider) -> Self {
        self.0.extend(provider.has_shown_records().then(|| (provider.name().into(), id(provider))));
        self
    }

    /// Whether the provider has a new URL, which may be its old server's.
    pub fn may_have_moved(&self, ledger: &Ledger, provider: &Provider) -> bool {
        let current = (provider.name().to_owned(), id(provider));
        !self.0.contains(&current) && self.unreachable(ledger).any(|it| it.0 == current.0)
    }

    /// Forgets the provider's earlier URLs that no flag has.
    pub fn moved(mut self, ledger: &Ledger, provider: &Provider) -> Self {
        self.0.retain(|(name, id)| name != provider.name() || find(ledger, name, id).is_some());
        self
    }

    /// The names under which the servers are registered now.
    pub fn providers<'a>(&'a self, ledger: &'a Ledger) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(|(name, id)| Some(find(ledger, name, id)?.name.clone()))
    }

    /// Why the address cannot be released yet.
    pub fn obstacle(&self, ledger: &Ledger) -> Option<String> {
        let gone = ledger.pool.as_ref()?.annotation(GONE).unwrap_or_default();
        let is_gone = |id: &str| gone.split(',').any(|it| it.trim() == id);
        let (name, id) = self.unreachable(ledger).find(|(_, id)| !is_gone(id))?;
        Some(format!(
            "it has a lease at an earlier URL of the provider {name}; register that URL under any \
             name with --ipam-provider, or if its server is gone for good, annotate the pool with \
             {GONE}={id}"
        ))
    }

    /// Those whose provider has another URL now. One that was removed instead is gone for good.
    fn unreachable<'a>(&'a self, ledger: &'a Ledger) -> impl Iterator<Item = &'a (String, String)> {
        self.0.iter().filter(|(name, id)| {
            find(ledger, name, id).is_none() && ledger.providers.iter().any(|it| it.name == *name)
        })
    }

    pub fn write(&self, meta: &mut ObjectMeta) {
        let each: Vec<_> = self.0.iter().map(|(name, id)| format!("{name}@{id}")).collect();
        if !each.is_empty() {
            meta.set_annotation(SERVERS, &each.join(","));
        }
    }
}

fn find<'a>(ledger: &'a Ledger, name: &str, id: &str) -> Option<&'a Registered> {
    let same = ledger.providers.iter().filter(|it| it.id == id || it.stamp == id);
    same.min_by_key(|it| it.name != name)
}
