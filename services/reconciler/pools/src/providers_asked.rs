//! Which providers may hold a lease under a claim's or an address's key.
//!
//! A call may succeed without an answer, and the pool may change provider afterwards. So a provider
//! is recorded before it is first called, and the release goes to every recorded provider.

use std::collections::BTreeSet;

use ferrule_api::{ipam::DEFAULT_PROVIDER, names::annotation};
use ferrule_controller::{Edit, Meta};
use kube::core::ObjectMeta;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProvidersAsked(BTreeSet<String>);

impl ProvidersAsked {
    /// A lease key without the annotation means the default provider, which saves most claims a
    /// write.
    pub fn of(object: &impl Meta) -> Self {
        if object.annotation(annotation::LEASE).is_none_or(str::is_empty) {
            return Self::default();
        }
        let names = object.annotation(annotation::PROVIDERS_ASKED).unwrap_or(DEFAULT_PROVIDER);
        Self(names.split(',').filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }

    pub fn with(mut self, provider: &str) -> Self {
        self.0.insert(provider.to_owned());
        self
    }

    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn has(&self, provider: &str) -> bool {
        self.0.contains(provider)
    }

    pub fn names(self) -> impl Iterator<Item = String> {
        self.0.into_iter()
    }

    /// Writes the annotation. The object must have a lease key, or get one in the same write.
    pub fn write(self, meta: &mut ObjectMeta) {
        match &*Vec::from_iter(self.0).join(",") {
            DEFAULT_PROVIDER => meta.remove_annotation(annotation::PROVIDERS_ASKED),
            names => meta.set_annotation(annotation::PROVIDERS_ASKED, names),
        }
    }
}
