//! The kinds that this front end watches, and how each is indexed.

use ferrule_api::{
    bmo::BareMetalHost,
    capi::{Cluster, IPAddressClaim, Machine, MachineDeployment, MachineSet},
    ipam::IPClaim,
    names::{ENDPOINT_SUFFIX, annotation, finalizer, label},
    v1beta2::{
        Metal3Cluster, Metal3Data, Metal3DataClaim, Metal3DataTemplate, Metal3Machine,
        Metal3MachineTemplate, Metal3Remediation,
    },
};
use ferrule_common::{index::all, secret};
use ferrule_controller::{Cache, Meta};

use crate::{index, machine_template, owners, reuse::Group, still_running};

/// Registers the kinds and indexes that this crate reads.
pub fn register(cache: &mut Cache) {
    ferrule_pools::register(cache);
    ferrule_hosts::register(cache, Metal3Machine::shared_namespace);
    ferrule_hosts::register_optional(cache);
    secret::register(cache);
    cache
        .register::<BareMetalHost>()
        .index(index::OWNER, |host| Some(&host.owner::<Metal3Machine>()?.uid))
        .index(index::KEPT, |host| host.annotation(annotation::STILL_RUNNING).map(|_| host.name()));

    cache.register::<Cluster>().index(index::ALL, all).index_each(index::REUSE_GROUP, |cluster| {
        let control_plane = cluster.spec.control_plane_ref.iter();
        control_plane.map(|it| Group::ControlPlane(it.name.clone()).label()).collect()
    });
    cache.register::<MachineDeployment>().index_each(index::REUSE_GROUP, |deployment| {
        vec![Group::Deployment(deployment.name().to_owned()).label()]
    });
    cache.register::<MachineSet>();
    cache.register::<Machine>().index(index::CLUSTER, owners::cluster_of_machine);

    cache.register::<Metal3Cluster>().index(index::CLUSTER, owners::cluster_of);
    cache
        .register::<Metal3Machine>()
        .index(index::CLUSTER, |machine| machine.label(label::CLUSTER_NAME))
        .index(index::TEMPLATE, machine_template::of);
    cache.register::<Metal3MachineTemplate>().index(index::ALL, all);
    cache.register::<Metal3Remediation>().index(index::UID, |remediation| Some(remediation.uid()));

    cache.register::<Metal3DataTemplate>().is_same_but_for_summary =
        |old, new| old.metadata == new.metadata && old.spec == new.spec;
    cache.register::<Metal3DataClaim>().index(index::TEMPLATE, |claim| {
        Some(claim.spec.template.as_ref().map_or("", |it| &it.name))
    });
    cache
        .register::<Metal3Data>()
        .index(index::TEMPLATE, |data| Some(data.spec.template.as_ref().map_or("", |it| &it.name)))
        .index(index::CLAIM, |data| Some(&data.spec.claim.as_ref()?.name));

    cache
        .register::<IPClaim>()
        .index(index::DATA, |claim| data_of(claim, &claim.spec.pool.name))
        .index(index::ENDPOINT, |claim| cluster_of(claim, &claim.spec.pool.name))
        .index(index::KEPT, still_running::keeper);
    cache
        .register::<IPAddressClaim>()
        .index(index::DATA, |claim| data_of(claim, &claim.spec.pool_ref.name))
        .index(index::ENDPOINT, |claim| cluster_of(claim, &claim.spec.pool_ref.name))
        .index(index::KEPT, still_running::keeper);
}

/// The Metal3Data that an IP claim was made for.
fn data_of<'a>(claim: &'a impl Meta, pool: &str) -> Option<&'a str> {
    (claim.owner::<Metal3Data>().map(|owner| &*owner.name))
        .or_else(|| claim.annotation(annotation::DATA))
        .or_else(|| claim.label(label::DATA_NAME))
        .or_else(|| maker_by_name(claim, pool, finalizer::DATA))
}

/// The Metal3Cluster whose endpoint an IP claim was made for.
fn cluster_of<'a>(claim: &'a impl Meta, pool: &str) -> Option<&'a str> {
    (claim.owner::<Metal3Cluster>().map(|owner| &*owner.name))
        .or_else(|| maker_by_name(claim, pool, finalizer::CLUSTER)?.strip_suffix(ENDPOINT_SUFFIX))
}

/// The name of the object that created a claim, parsed from the claim's name, `<maker>-<pool>`.
/// This is the last resort when a restore has stripped the ownerRefs.
fn maker_by_name<'a>(claim: &'a impl Meta, pool: &str, finalizer: &str) -> Option<&'a str> {
    claim.name().strip_suffix(pool)?.strip_suffix('-').filter(|_| claim.has_finalizer(finalizer))
}
