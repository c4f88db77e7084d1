//! Translates a Metal3Machine for its host: what to boot with, and what to remove at deletion.

use ferrule_api::{
    ObjectRef,
    bmo::HostImage,
    names::{self, label},
    v1beta2::CleaningMode,
};
use ferrule_controller::Meta;
use ferrule_hosts::{BootSpec, SecretRefs, Teardown};

use super::observed::Observed;
use crate::reuse::Group;

pub fn spec(observed: &Observed) -> BootSpec {
    let spec = &observed.metal3_machine.spec;
    let image = spec.image.as_ref().filter(|image| !image.url.is_empty()).map(|image| HostImage {
        url: image.url.clone(),
        checksum: image.checksum.clone().filter(|checksum| !checksum.is_empty()),
        checksum_type: image.checksum_type.clone(),
        format: image.disk_format.clone(),
    });
    let keeps_disks_within_group = spec.keeps_disks_within_group();
    // A `disabled` that an earlier machine left on the host would pass this group's data on.
    let implied = keeps_disks_within_group.then_some(CleaningMode::Metadata);
    BootSpec {
        image,
        custom_deploy: spec.custom_deploy.clone(),
        secrets: secrets(observed),
        cleaning: spec.automated_cleaning_mode.clone().or(implied),
        layout: spec.into(),
        group: observed.group.as_ref().map(Group::label),
        keeps_disks_within_group,
    }
}

/// The machine's own Secrets win over rendered ones, and bootstrap data over `spec.userData`.
pub fn secrets(observed: &Observed) -> SecretRefs {
    let machine = &observed.metal3_machine;
    let local = |name: &str| ObjectRef::new(machine.namespace(), name);
    let pick = |own: &Option<ObjectRef>, rendered: Option<&ObjectRef>| {
        own.as_ref().or(rendered).map(|secret| local(&secret.name))
    };
    let bootstrap = observed.owners.machine.as_ref().and_then(|owner| {
        let bootstrap = &owner.spec.bootstrap;
        let secret = bootstrap.data_secret_name.as_ref().filter(|name| !name.is_empty());
        secret.or(bootstrap.config_ref.as_ref().map(|config| &config.name))
    });
    let rendered = observed.data().map(|data| &data.spec);
    SecretRefs {
        user_data: bootstrap
            .map(|name| local(name))
            .or_else(|| pick(&machine.spec.user_data, None)),
        meta_data: pick(&machine.spec.meta_data, rendered.and_then(|it| it.meta_data.as_ref())),
        network_data: pick(
            &machine.spec.network_data,
            rendered.and_then(|it| it.network_data.as_ref()),
        ),
    }
}

pub fn teardown(observed: &Observed) -> Teardown {
    let (machine, owner) = (&observed.metal3_machine, observed.owners.machine.as_deref());
    let status = machine.status.clone().unwrap_or_default();
    // Only the Machine and the status name the bootstrap Secret, and both may be gone.
    let has_forgotten_user_data = owner.is_none() && status.user_data.is_none();
    let given = [status.user_data, status.meta_data, status.network_data]
        .into_iter()
        .chain(secrets(observed).into_array());
    let mut secrets: Vec<_> = given.flatten().map(|secret| secret.name).collect();
    // The status and the Metal3Data may both be gone, so add the rendered Secrets' default names.
    if machine.spec.data_template.is_some() {
        secrets.extend([
            names::meta_data_secret(machine.name()),
            names::network_data_secret(machine.name()),
        ]);
    }
    let may_serve = owner.is_none_or(|it| it.label(label::CONTROL_PLANE).is_some());
    Teardown {
        has_no_pools: false,
        secrets,
        has_forgotten_user_data,
        disables_cleaning: observed.deletion.disks.is_cleaning_disabled,
        keep_disks_for: observed.deletion.disks.kept_for.as_ref().map(Group::label),
        fast_track: observed.fast_track,
        addresses: observed.allocated.clone(),
        endpoint: ferrule_wire::ipam::endpoint(observed.owners.endpoint()).filter(|_| may_serve),
    }
}
