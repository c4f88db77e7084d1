//! How hosts and their consumers are looked up, so that no pass has to scan.

use ferrule_api::{
    bmo::{self, BareMetalHost, HardwareData},
    names::{annotation, label},
};
pub use ferrule_common::index::ALL;
use ferrule_controller::{Cache, Cached, Index, Meta};

use crate::{power_cycle, still_running};

/// Hosts by the name of the machine in their consumerRef.
pub const CONSUMER: Index = Index("consumer");
/// Hosts that are not idle, by their metaData and networkData Secrets.
pub const SECRET: Index = Index("secret");
/// Hosts that a machine has claimed, by their BMC Secret.
pub const CREDENTIALS: Index = Index("credentials");
/// Hosts that are being deprovisioned, by cluster.
pub const DEPROVISIONING: Index = Index("deprovisioning");
/// Hosts by the UID of each remediation that is power-cycling them.
pub const POWER_CYCLE: Index = Index("power cycle");
/// Hosts by each address that their old system may still use.
pub const STILL_RUNNING: Index = Index("still running");
/// Hosts that are marked because they would not provision, by the digest of that image.
pub const FAILED_IMAGE: Index = Index("failed image");
/// Machines that are not being deleted, by the host that they name.
pub const HOST: Index = Index("host");
/// Machines that name no host, under the empty value.
pub const HOSTLESS: Index = Index("hostless");

/// The part of a [`FAILED_IMAGE`] digest that is the same whatever a host's own disk layout.
pub(crate) fn image_of(digest: &str) -> &str {
    digest.split_once('/').map_or(digest, |(image, _)| image)
}

/// Registers the kinds and indexes that this crate reads. `C` is the front end's kind of machine.
///
/// # Panics
///
/// If called twice. Hosts are indexed for one kind of machine, so a second kind would take the hosts
/// of the first kind's machines of the same name for its own.
pub fn register<C: Cached>(cache: &mut Cache) {
    assert!(!cache.register::<BareMetalHost>().has(CONSUMER), "a reconciler has one front end");
    cache.register::<HardwareData>();
    cache
        .register::<BareMetalHost>()
        .index(ALL, ferrule_common::index::all)
        .index(CONSUMER, BareMetalHost::consumer::<C>)
        .index(CREDENTIALS, |host| {
            host.consumer::<C>().and(host.spec.bmc.as_ref()).map(|bmc| &*bmc.credentials_name)
        })
        .index(DEPROVISIONING, |host| {
            let is_deprovisioning =
                host.consumer::<C>().is_some() && !host.has_deployment() && !host.is_idle();
            host.label(label::CLUSTER_NAME).filter(|_| is_deprovisioning)
        })
        .index(FAILED_IMAGE, |host| {
            let failed = host.annotation(annotation::FAILED_IMAGE).filter(|_| host.is_unhealthy());
            failed.map(image_of)
        })
        .index_each(SECRET, |host| {
            let secrets = [&host.spec.meta_data, &host.spec.network_data].into_iter().flatten();
            secrets.filter(|_| !host.is_idle()).map(|secret| secret.name.clone()).collect()
        })
        .index_each(POWER_CYCLE, |host| power_cycle::requesters(host).map(str::to_owned).collect())
        .index_each(STILL_RUNNING, |host| {
            still_running::addresses(host).map(|ip| ip.to_string()).collect()
        });
    cache
        .register::<C>()
        .index(HOST, |machine| bmo::local_host(machine.meta()).filter(|_| !machine.is_deleting()))
        .index(HOSTLESS, |machine| bmo::named_host(machine.meta()).is_none().then_some(""));
}

#[cfg(test)]
mod tests {
    use ferrule_api::{capi::Machine, v1beta2::Metal3Machine};

    use super::*;

    #[test]
    #[should_panic = "one front end"]
    fn a_second_kind_of_machine_is_refused() {
        let mut cache = Cache::default();
        register::<Metal3Machine>(&mut cache);
        register::<Machine>(&mut cache);
    }
}
