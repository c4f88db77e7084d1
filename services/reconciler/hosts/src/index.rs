//! How hosts and their consumers are looked up, so that no pass has to scan.
//!
//! A shared host is found under [`CONSUMER`], [`DEPROVISIONING`], [`CLUSTER`] and [`POWER_CYCLE`] in
//! its tenant's namespace. Anyone can write such a host, so a reader needs the tenant's word too.

use std::sync::Arc;

use ferrule_api::{
    bmo::{self, BareMetalHost, HardwareData},
    names::{annotation, label},
};
pub use ferrule_common::index::ALL;
use ferrule_common::{SecretMeta, secret};
use ferrule_controller::{Cache, Cached, Index, Key, Meta, View};

use crate::{power_cycle, sharing, still_running};

/// Hosts by the name of the machine in their consumerRef.
pub const CONSUMER: Index = Index("consumer");
/// Hosts that are not idle, by their metaData and networkData Secrets.
pub const SECRET: Index = Index("secret");
/// Hosts that a machine has claimed, by their BMC Secret.
pub const CREDENTIALS: Index = Index("credentials");
/// Hosts that are being deprovisioned, by cluster.
pub const DEPROVISIONING: Index = Index("deprovisioning");
/// Hosts that are not idle, by cluster.
pub const CLUSTER: Index = Index("running in cluster");
/// Copies of tenants' Secrets, by their host's name as a label value.
pub const COPIES: Index = Index("copies");
/// Hosts by the UID of each remediation that is power-cycling them.
pub const POWER_CYCLE: Index = Index("power cycle");
/// Hosts by each address that their old system may still use.
pub const STILL_RUNNING: Index = Index("still running");
/// Hosts that are marked because they would not provision, by the digest of that image.
pub const FAILED_IMAGE: Index = Index("failed image");
/// Machines that are not being deleted, by the host that they name, in that host's namespace.
pub const HOST: Index = Index("host");
/// Machines that name no host, under the empty value, in the namespace that they want one from.
pub const HOSTLESS: Index = Index("hostless");

/// The part of a [`FAILED_IMAGE`] digest that is the same whatever a host's own disk layout.
pub(crate) fn image_of(digest: &str) -> &str {
    digest.split_once('/').map_or(digest, |(image, _)| image)
}

/// Registers the kinds and indexes that this crate reads. `C` is the front end's kind of machine, and
/// `shared` gives the other namespace that one takes its host from, if any.
///
/// # Panics
///
/// If called twice. Hosts are indexed for one kind of machine, so a second kind would take the hosts
/// of the first kind's machines of the same name for its own.
pub fn register<C: Cached>(cache: &mut Cache, shared: fn(&C) -> Option<&str>) {
    assert!(!cache.register::<BareMetalHost>().has(CONSUMER), "a reconciler has one front end");
    cache
        .register::<BareMetalHost>()
        .index(ALL, ferrule_common::index::all)
        .index_within(CONSUMER, |host| of_user(host, host.consumer_anywhere::<C>().map(|it| it.1)))
        .index_within(CLUSTER, |host| {
            // A restore into another namespace leaves the old one in the consumerRef.
            let own = host.label(label::CLUSTER_NAME).map(|it| Key::new(host.namespace(), it));
            let theirs = of_user(host, host.tenant().and(host.cluster_name()));
            theirs.into_iter().chain(own).filter(|_| !host.is_idle()).collect()
        })
        .index(CREDENTIALS, |host| {
            host.consumer::<C>().and(host.spec.bmc.as_ref()).map(|bmc| &*bmc.credentials_name)
        })
        .index_within(DEPROVISIONING, |host| {
            let is_deprovisioning = host.consumer_anywhere::<C>().is_some()
                && !host.has_deployment()
                && !host.is_idle();
            of_user(host, host.cluster_name().filter(|_| is_deprovisioning))
        })
        .index(FAILED_IMAGE, |host| {
            let failed = host.annotation(annotation::FAILED_IMAGE).filter(|_| host.is_unhealthy());
            failed.map(image_of)
        })
        .index_each(SECRET, |host| {
            let secrets = [&host.spec.meta_data, &host.spec.network_data].into_iter().flatten();
            secrets.filter(|_| !host.is_idle()).map(|secret| secret.name.clone()).collect()
        })
        .index_within(POWER_CYCLE, |host| of_user(host, power_cycle::requesters(host)))
        .index_each(STILL_RUNNING, |host| {
            still_running::addresses(host).map(|ip| ip.to_string()).collect()
        });
    cache
        .register::<C>()
        .index_within(HOST, move |machine| {
            let is_chosen = |it| it == machine.namespace() || Some(it) == shared(machine);
            let host = bmo::named_host(machine.meta()).filter(|it| is_chosen(it.namespace));
            Vec::from_iter(
                host.filter(|_| !machine.is_deleting()).map(|it| Key::new(it.namespace, it.name)),
            )
        })
        .index_within(HOSTLESS, move |machine| {
            let namespace = shared(machine).unwrap_or(machine.namespace());
            Vec::from_iter(
                bmo::named_host(machine.meta()).is_none().then(|| Key::new(namespace, "")),
            )
        });
}

/// Also registers HardwareData, and the copies of tenants' Secrets. A front end that has no right to
/// read them leaves this out.
pub fn register_optional(cache: &mut Cache) {
    cache.register::<HardwareData>();
    secret::register(cache);
    cache
        .register::<SecretMeta>()
        .index(COPIES, |it| it.label(label::COPY_OF).and(it.label(label::HOST)));
}

fn of_user<'a>(host: &BareMetalHost, values: impl IntoIterator<Item = &'a str>) -> Vec<Key> {
    values.into_iter().map(|value| Key::new(host.user_namespace(), value)).collect()
}

/// The machines whose annotation names the host, of those that may claim it.
pub fn naming<C: Cached>(view: View<'_>, host: &BareMetalHost) -> Vec<Arc<C>> {
    let mut machines = view.within(host.namespace()).find::<C>(HOST, host.name());
    machines.retain(|it| sharing::allows(view, host.namespace(), it.namespace()));
    machines
}

#[cfg(test)]
mod tests {
    use ferrule_api::{capi::Machine, v1beta2::Metal3Machine};

    use super::*;

    #[test]
    #[should_panic = "one front end"]
    fn a_second_kind_of_machine_is_refused() {
        let mut cache = Cache::default();
        register::<Metal3Machine>(&mut cache, |_| None);
        register::<Machine>(&mut cache, |_| None);
    }
}
