//! Each change to a host's spec, as an edit of a copy. [`Binding`](crate::Binding) decides when.

use ferrule_api::{
    ObjectReference,
    bmo::{BareMetalHost, HostState},
    names::{self, annotation, label},
    v1beta2::CleaningMode,
};
use ferrule_controller::{Edit, Meta};

use crate::{
    boot::{BootSpec, SecretRefs, Teardown},
    cleaning,
    consumer::{Consumer, Tenancy},
    kept_disks, layout,
    pause::{is_paused_by_us, unpause},
    still_running,
};

/// Reserves a released host for the next machine of the same group (node reuse).
pub struct Reservation {
    /// The value of the host's reuse label. A tenant's gets its namespace added.
    pub group: String,
    /// The host's consumerRef while it is reserved, which keeps other controllers from claiming it.
    pub holder: ObjectReference,
}

pub fn claim(host: &mut BareMetalHost, consumer: &Consumer, boot: &BootSpec) {
    let boot = &*boot.on(host, consumer);
    host.spec.consumer_ref = Some(consumer.reference.clone());
    mark_unused(host);
    cleaning::mark_own(&mut host.metadata, host.spec.automated_cleaning_mode.as_ref());
    host.metadata.remove_annotation(annotation::RESERVED_AS);
    host.metadata.remove_annotation(annotation::RESERVED_UNTIL);
    if let Some(group) = host.label(label::NODE_REUSE).map(str::to_owned) {
        host.metadata.remove_label(label::NODE_REUSE);
        host.metadata.set_annotation(annotation::REUSED, &group);
        // A machine with cleaning disabled has left the group's data here.
        let is_uncleaned = cleaning::is_disabled(host.spec.automated_cleaning_mode.as_ref());
        if let Some(group) = boot.group.as_ref().filter(|_| boot.keeps_disks_within_group)
            && is_uncleaned
            && !kept_disks::pins_cleaning(host)
        {
            kept_disks::keep_for(host, group);
        }
    }
    host.metadata.remove_annotation(annotation::FAILED_IMAGE);
    keep(host, consumer, boot);
}

pub fn mark_unused(host: &mut BareMetalHost) {
    let uid = host.uid().to_owned();
    host.metadata.set_annotation(annotation::UNUSED, &uid);
}

/// Sets what a claimed host has while its cluster is not paused: the cluster label, the block-move
/// annotation and the cleaning mode.
pub fn keep(host: &mut BareMetalHost, consumer: &Consumer, boot: &BootSpec) {
    let boot = &*boot.on(host, consumer);
    let tenancy = consumer.tenancy.as_ref().filter(|_| consumer.is_tenant_of(host));
    if let Some(Tenancy { crd_uid, machine_uid, .. }) = tenancy {
        let uids = format!("{}/{crd_uid}/{machine_uid}", host.uid());
        host.metadata.set_annotation(annotation::CLAIMED_AS, &uids);
    }
    match (&consumer.cluster, tenancy) {
        (Some(cluster), None) => host.metadata.set_label(label::CLUSTER_NAME, cluster),
        (Some(cluster), Some(_)) => {
            host.metadata.set_annotation(annotation::TENANT_CLUSTER, cluster)
        }
        (None, _) => {}
    }
    let can_move = consumer.is_movable && !is_paused_by_us(host);
    if can_move && !host.has_annotation(annotation::BLOCK_MOVE) {
        host.metadata.set_annotation(annotation::BLOCK_MOVE, "");
    }
    if *host.state() == HostState::Provisioned {
        host.metadata.remove_annotation(annotation::FAILED_ATTEMPTS);
    }
    if !consumer.is_deleting {
        kept_disks::settle(host);
        if !kept_disks::pins_cleaning(host) {
            cleaning::inherit(host, boot.cleaning.as_ref());
        }
    }
}

/// Sets the host's image and Secrets, and powers it on. `online` is set only this once, so that an
/// operator can power the host off for repair.
pub fn provision(
    host: &mut BareMetalHost,
    consumer: &Consumer,
    boot: &BootSpec,
    stale_secrets: &[String],
) {
    host.spec.image.clone_from(&boot.image);
    host.spec.custom_deploy.clone_from(&boot.custom_deploy);
    layout::copy(host, &boot.layout);
    host.spec.online = true;
    host.metadata.remove_annotation(annotation::UNUSED);
    host.metadata.remove_annotation(annotation::SELECTED);

    // A tenant would read whichever of the owner's Secrets its host booted with.
    let is_shared = consumer.is_tenant_of(host);
    let mut displaced = [None, None, None];
    let fields = SecretRefs::fields_of(host).into_iter().zip(boot.secrets.clone().into_array());
    for ((field, ours), displaced) in fields.zip(&mut displaced) {
        if ours.is_some() || is_shared {
            *displaced = std::mem::replace(field, ours.clone()).filter(|theirs| {
                ours.is_none_or(|it| it.name != theirs.name)
                    && !stale_secrets.contains(&theirs.name)
            });
        }
    }
    let [user_data, meta_data, network_data] = displaced;
    let displaced = SecretRefs { user_data, meta_data, network_data };
    if displaced != SecretRefs::default() && !host.has_annotation(annotation::DISPLACED) {
        host.metadata
            .set_annotation(annotation::DISPLACED, &serde_json::json!(displaced).to_string());
    }
    keep(host, consumer, boot);
}

/// Removes what [`provision`] set, and nothing else. This is the write that wipes a disk.
pub fn deprovision(host: &mut BareMetalHost, teardown: &Teardown) {
    let teardown = &*teardown.on(host);
    if host.has_deployment() && teardown.has_forgotten_user_data {
        host.spec.user_data = None;
    }
    let displaced =
        host.annotation(annotation::DISPLACED).and_then(|json| serde_json::from_str(json).ok());
    let displaced: SecretRefs = displaced.unwrap_or_default();
    for (field, theirs) in SecretRefs::fields_of(host).into_iter().zip(displaced.into_array()) {
        if field.as_ref().is_none_or(|secret| teardown.secrets.contains(&secret.name)) {
            *field = theirs;
        }
    }
    host.metadata.remove_annotation(annotation::DISPLACED);

    // Disable cleaning in the same write, or the wipe could start before the mode arrives.
    if host.has_deployment() {
        spare_the_disks(host, teardown);
    }
    host.metadata.remove_annotation(annotation::FAILED_ATTEMPTS);
    if !teardown.has_no_pools {
        still_running::mark(host, &teardown.addresses, teardown.endpoint);
    }
    host.spec.image = None;
    host.spec.custom_deploy = None;
    let cleans = host.spec.automated_cleaning_mode != Some(CleaningMode::Disabled);
    // An externally provisioned host has no image to remove, so only powering off stops it.
    let external = *host.state() == HostState::ExternallyProvisioned;
    host.spec.online = host.spec.disable_power_off || teardown.fast_track && cleans && !external;
}

fn spare_the_disks(host: &mut BareMetalHost, teardown: &Teardown) {
    kept_disks::settle(host);
    // The machine has never run, and what is on the disks is another group's.
    if host.has_annotation(annotation::CLEANING_DUE) {
        return;
    }
    let is_cleaned = !cleaning::is_disabled(host.spec.automated_cleaning_mode.as_ref());
    match &teardown.keep_disks_for {
        _ if teardown.disables_cleaning => cleaning::inherit(host, Some(&CleaningMode::Disabled)),
        Some(group) if is_cleaned => kept_disks::keep_for(host, group),
        _ => {}
    }
}

/// Releases an idle host: removes its consumerRef, and what the claim added to its metadata.
pub fn release(host: &mut BareMetalHost) {
    if host.tenant().is_none() {
        host.metadata.remove_label(label::CLUSTER_NAME);
    }
    host.spec.consumer_ref = None;
    host.metadata.remove_annotation(annotation::TENANT_CLUSTER);
    host.metadata.remove_annotation(annotation::CLAIMED_AS);
    host.metadata.remove_annotation(annotation::BLOCK_MOVE);
    host.metadata.remove_annotation(annotation::REUSED);
    host.metadata.remove_annotation(annotation::UNUSED);
    host.metadata.remove_annotation(annotation::SELECTED);
    host.metadata.remove_annotation(annotation::REQUESTED);
    layout::take_back(host);
    cleaning::unmark_own(&mut host.metadata);
    unpause(host);
}

/// Undoes a [`claim`]. A host that was reserved before the claim is reserved again.
pub fn undo_claim(host: &mut BareMetalHost, holder: Option<ObjectReference>) {
    let group = host.annotation(annotation::REUSED).map(str::to_owned);
    release(host);
    if let Some((group, holder)) = group.zip(holder) {
        hold(host, &group, holder);
    }
}

pub fn reserve(host: &mut BareMetalHost, Reservation { group, holder }: Reservation) {
    match holder.namespace.as_deref().filter(|it| *it != host.namespace()) {
        Some(tenant) => hold(host, &names::tenant_group(tenant, &group), holder),
        None => hold(host, &group, holder),
    }
}

fn hold(host: &mut BareMetalHost, group: &str, holder: ObjectReference) {
    host.metadata.set_label(label::NODE_REUSE, group);
    host.spec.consumer_ref = Some(holder);
    renew_reservation(host);
}

pub fn drop_reservation(host: &mut BareMetalHost) {
    host.spec.consumer_ref = None;
    host.metadata.remove_label(label::NODE_REUSE);
    host.metadata.remove_annotation(annotation::RESERVED_AS);
    host.metadata.remove_annotation(annotation::RESERVED_UNTIL);
}

pub fn renew_reservation(host: &mut BareMetalHost) {
    let uid = host.uid().to_owned();
    host.metadata.set_annotation(annotation::RESERVED_AS, &uid);
}
