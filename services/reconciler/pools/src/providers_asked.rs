//! Which providers may hold a lease under a claim's or an address's key.
//!
//! A provider is noted before it is first asked. So whatever becomes of the call, and whichever
//! provider the pool has by then, the release reaches it.

use std::collections::BTreeSet;

use ferrule_api::{ipam::DEFAULT_PROVIDER, names::annotation};
use kube::core::ObjectMeta;

use crate::meta::{Edit, Meta};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trail(BTreeSet<String>);

impl Trail {
    /// A key without a note stands for the default provider, which saves most claims a write.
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

    /// Notes it on an object that has a key, or gets one in the same write.
    pub fn write(self, meta: &mut ObjectMeta) {
        match &*Vec::from_iter(self.0).join(",") {
            DEFAULT_PROVIDER => meta.remove_annotation(annotation::PROVIDERS_ASKED),
            names => meta.set_annotation(annotation::PROVIDERS_ASKED, names),
        }
    }
}
