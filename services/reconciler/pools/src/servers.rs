//! Tracks which servers have a lease on an address, even after a provider's URL changes.
//!
//! [`ProvidersAsked`](crate::providers_asked::ProvidersAsked) holds provider names, but a name can
//! be given another URL. So an IPAddress also stores a digest of each URL that has a lease on it.
//! The digest is only compared with the registered providers, so no object can make the reconciler
//! connect to a URL of its choice.

use std::collections::BTreeSet;

use ferrule_api::{ipam::DEFAULT_PROVIDER, names::annotation};
use ferrule_controller::{Edit, Meta};
use ferrule_providers::Provider;
use kube::core::ObjectMeta;

use crate::{
    address::Address,
    providers::{Registered, server_id},
    state::PoolState,
};

/// Pairs of the provider's name at the time and the digest of its URL.
#[derive(Default)]
pub struct Servers(BTreeSet<(String, String)>);

impl Servers {
    pub fn of(state: &PoolState, address: &Address) -> Self {
        let pair = |(name, id): (&str, &str)| (name.to_owned(), id.to_owned());
        if let Some(text) = address.annotation(annotation::SERVERS) {
            return Self(text.split(',').filter_map(|it| it.split_once('@')).map(pair).collect());
        }
        // An earlier Ferrule release wrote only the `ProviderRecord`, whose digest covers the URL
        // and the pool's parameters. The parameters are known only for the pool's current provider,
        // and for the default provider, which had none.
        let name = address.annotation(annotation::PROVIDER);
        let name = name.filter(|name| [state.provider(), DEFAULT_PROVIDER].contains(name));
        let record = name.zip(address.annotation(annotation::PROVIDER_DIGEST));
        let plain = |(name, id)| pair((name, find(state, name, id).map_or(id, |it| &it.id)));
        Self(record.map(plain).into_iter().collect())
    }

    /// Adds the provider's server, if it keeps records.
    pub fn with(mut self, provider: &Provider) -> Self {
        self.0.extend(
            provider.has_shown_records().then(|| (provider.name().into(), server_id(provider))),
        );
        self
    }

    /// Whether the provider has a new URL, which may lead to the same server as the old one.
    pub fn may_have_moved(&self, state: &PoolState, provider: &Provider) -> bool {
        let current = (provider.name().to_owned(), server_id(provider));
        !self.0.contains(&current) && self.unreachable(state).any(|it| it.0 == current.0)
    }

    /// Forgets those of the provider's earlier URLs that are no longer registered under any name.
    pub fn moved(mut self, state: &PoolState, provider: &Provider) -> Self {
        self.0.retain(|(name, id)| name != provider.name() || find(state, name, id).is_some());
        self
    }

    /// The names under which the servers are registered now.
    pub fn providers<'a>(&'a self, state: &'a PoolState) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(|(name, id)| Some(find(state, name, id)?.name.clone()))
    }

    /// Why the address cannot be released yet.
    pub fn obstacle(&self, state: &PoolState) -> Option<String> {
        let gone = state.pool.as_ref()?.annotation(annotation::SERVERS_GONE).unwrap_or_default();
        let is_gone = |id: &str| gone.split(',').any(|it| it.trim() == id);
        let (name, id) = self.unreachable(state).find(|(_, id)| !is_gone(id))?;
        Some(format!(
            "it has a lease at an earlier URL of the provider {name}; register that URL under any \
             name with --ipam-provider, or if its server is gone for good, annotate the pool with \
             {}={id}",
            annotation::SERVERS_GONE
        ))
    }

    /// The servers whose provider has another URL now. A provider that was removed altogether is
    /// taken to be gone for good.
    fn unreachable<'a>(
        &'a self,
        state: &'a PoolState,
    ) -> impl Iterator<Item = &'a (String, String)> {
        self.0.iter().filter(|(name, id)| {
            find(state, name, id).is_none() && state.providers.iter().any(|it| it.name == *name)
        })
    }

    pub fn write(&self, meta: &mut ObjectMeta) {
        let each: Vec<_> = self.0.iter().map(|(name, id)| format!("{name}@{id}")).collect();
        if !each.is_empty() {
            meta.set_annotation(annotation::SERVERS, &each.join(","));
        }
    }
}

fn find<'a>(state: &'a PoolState, name: &str, id: &str) -> Option<&'a Registered> {
    let same = state.providers.iter().filter(|it| it.id == id || it.record == id);
    same.min_by_key(|it| it.name != name)
}
