//! How much of a tenant's input applies on a shared host.

use std::borrow::Cow;

use ferrule_api::{ObjectRef, bmo::BareMetalHost, v1beta2::CleaningMode};

use crate::{
    boot::{BootSpec, SecretRefs, Teardown},
    consumer::Consumer,
    copies,
};

impl BootSpec {
    /// What of it applies on this host. A shared one boots with copies of the Secrets, and is cleaned
    /// as its owner says: `metadata` never replaces the host's own `disabled`.
    pub(crate) fn on(&self, host: &BareMetalHost, consumer: &Consumer) -> Cow<'_, Self> {
        if !consumer.is_tenant_of(host) {
            return Cow::Borrowed(self);
        }
        let [user, meta, network] =
            copies::names(consumer.namespace(), &consumer.reference.name, host);
        let copy = |original: &Option<ObjectRef>, copy| original.as_ref().and(Some(copy));
        Cow::Owned(Self {
            secrets: SecretRefs {
                user_data: copy(&self.secrets.user_data, user),
                meta_data: copy(&self.secrets.meta_data, meta),
                network_data: copy(&self.secrets.network_data, network),
            },
            cleaning: Some(CleaningMode::Metadata),
            group: None,
            keeps_disks_within_group: false,
            ..self.clone()
        })
    }
}

impl Teardown {
    /// What of it applies on this host. A tenant has no say in a shared host's cleaning, and its
    /// Secrets' names mean nothing in the host's namespace.
    pub(crate) fn on(&self, host: &BareMetalHost) -> Cow<'_, Self> {
        if host.tenant().is_none() {
            return Cow::Borrowed(self);
        }
        Cow::Owned(Self {
            secrets: copies::in_use(host),
            has_forgotten_user_data: false,
            disables_cleaning: false,
            keep_disks_for: None,
            ..self.clone()
        })
    }
}
