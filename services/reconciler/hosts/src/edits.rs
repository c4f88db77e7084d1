//! Every change that a machine makes to a host.

use ferrule_api::{
    ObjectRef, ObjectReference,
    bmo::{BareMetalHost, HostImage, HostState},
    capi::Cluster,
    names::{self, annotation, label},
    v1beta2::{CleaningMode, Metal3Machine},
};
use serde::{Deserialize, Serialize};

use super::{cleaning, observe::Observed};
use crate::{
    host::{
        pause::{is_paused_by_us, unpause},
        still_running,
    },
    meta::{Edit, Meta},
    note,
};

/// The Secrets that a host boots with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[allow(clippy::struct_field_names, reason = "they are the host's field names")]
pub struct DataRefs {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_data: Option<ObjectRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meta_data: Option<ObjectRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network_data: Option<ObjectRef>,
}

impl DataRefs {
    /// The machine's own Secrets win over rendered ones, and bootstrap data over `spec.userData`.
    pub fn of(observed: &Observed) -> Self {
        let machine = &observed.metal3_machine;
        let local = |name: &str| ObjectRef::new(machine.namespace(), name);
        let pick = |own: &Option<ObjectRef>, rendered: Option<&ObjectRef>| {
            own.as_ref().or(rendered).map(|secret| local(&secret.name))
        };
        let bootstrap = observed.lineage.machine.as_ref().and_then(|owner| {
            let bootstrap = &owner.spec.bootstrap;
            let secret = bootstrap.data_secret_name.as_ref().filter(|name| !name.is_empty());
            secret.or(bootstrap.config_ref.as_ref().map(|config| &config.name))
        });
        let rendered = observed.data().map(|data| &data.spec);
        Self {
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

    pub fn given_to(host: &BareMetalHost) -> Self {
        let spec = host.spec.clone();
        Self {
            user_data: spec.user_data,
            meta_data: spec.meta_data,
            network_data: spec.network_data,
        }
    }

    pub fn into_array(self) -> [Option<ObjectRef>; 3] {
        [self.user_data, self.meta_data, self.network_data]
    }

    pub fn fields_of(host: &mut BareMetalHost) -> [&mut Option<ObjectRef>; 3] {
        [&mut host.spec.user_data, &mut host.spec.meta_data, &mut host.spec.network_data]
    }
}

pub fn claim(host: &mut BareMetalHost, observed: &Observed) {
    host.spec.consumer_ref = Some(ObjectReference::to(&*observed.metal3_machine));
    mark_unused(host);
    cleaning::mark_own(&mut host.metadata, host.spec.automated_cleaning_mode.as_ref());
    host.metadata.remove_annotation(note::RESERVED_AS);
    if let Some(group) = host.label(label::NODE_REUSE).map(str::to_owned) {
        host.metadata.remove_label(label::NODE_REUSE);
        host.metadata.set_annotation(note::REUSED, &group);
    }
    keep(host, observed);
}

pub fn mark_unused(host: &mut BareMetalHost) {
    let uid = host.uid().to_owned();
    host.metadata.set_annotation(note::UNUSED, &uid);
}

/// What holds for as long as the host is claimed and its cluster is not paused.
pub fn keep(host: &mut BareMetalHost, observed: &Observed) {
    if let Some(cluster) = &observed.lineage.cluster_name {
        host.metadata.set_label(label::CLUSTER_NAME, cluster);
    }
    if !host.has_annotation(annotation::BLOCK_MOVE) && !is_paused_by_us(host) {
        host.metadata.set_annotation(annotation::BLOCK_MOVE, "");
    }
    let machine = &observed.metal3_machine;
    if !machine.is_deleting() {
        follow_cleaning(host, machine.spec.automated_cleaning_mode.as_ref());
    }
}

fn follow_cleaning(host: &mut BareMetalHost, mode: Option<&CleaningMode>) {
    cleaning::follow(&mut host.metadata, &mut host.spec.automated_cleaning_mode, mode);
}

/// Gives the host its image and Secrets, and switches it on: this once, so that it can be
/// switched off for repair.
pub fn provision(host: &mut BareMetalHost, observed: &Observed) {
    let spec = &observed.metal3_machine.spec;
    host.spec.image =
        spec.image.as_ref().filter(|image| !image.url.is_empty()).map(|image| HostImage {
            url: image.url.clone(),
            checksum: image.checksum.clone().filter(|checksum| !checksum.is_empty()),
            checksum_type: image.checksum_type.clone(),
            format: image.disk_format.clone(),
        });
    host.spec.custom_deploy.clone_from(&spec.custom_deploy);
    host.spec.online = true;
    host.metadata.remove_annotation(note::UNUSED);
    host.metadata.remove_annotation(note::SELECTED);

    let mut displaced = [None, None, None];
    let fields = DataRefs::fields_of(host).into_iter().zip(DataRefs::of(observed).into_array());
    for ((field, ours), displaced) in fields.zip(&mut displaced) {
        if let Some(ours) = ours {
            *displaced = field.replace(ours.clone()).filter(|theirs| {
                theirs.name != ours.name && !observed.stale_secrets.contains(&theirs.name)
            });
        }
    }
    let [user_data, meta_data, network_data] = displaced;
    let displaced = DataRefs { user_data, meta_data, network_data };
    if displaced != DataRefs::default() && !host.has_annotation(note::DISPLACED) {
        host.metadata.set_annotation(note::DISPLACED, &serde_json::json!(displaced).to_string());
    }
    keep(host, observed);
}

/// Takes back what [`provision`] gave, and only that. This is the write that wipes a disk.
pub fn deprovision(host: &mut BareMetalHost, observed: &Observed) {
    let machine = &observed.metal3_machine;
    let status = machine.status.clone().unwrap_or_default();
    let wanted = DataRefs::of(observed);
    // The name of the bootstrap data is lost with the Machine and the status.
    if host.has_deployment() && observed.lineage.machine.is_none() && status.user_data.is_none() {
        host.spec.user_data = None;
    }
    let mut ours: Vec<String> = [status.user_data, status.meta_data, status.network_data]
        .into_iter()
        .chain(wanted.into_array())
        .filter_map(|secret| Some(secret?.name))
        .collect();
    // The status and the Metal3Data may both be gone.
    if machine.spec.data_template.is_some() {
        ours.extend([
            names::meta_data_secret(machine.name()),
            names::network_data_secret(machine.name()),
        ]);
    }
    let displaced =
        host.annotation(note::DISPLACED).and_then(|json| serde_json::from_str(json).ok());
    let displaced: DataRefs = displaced.unwrap_or_default();
    for (field, theirs) in DataRefs::fields_of(host).into_iter().zip(displaced.into_array()) {
        if field.as_ref().is_none_or(|secret| ours.contains(&secret.name)) {
            *field = theirs;
        }
    }
    host.metadata.remove_annotation(note::DISPLACED);

    // In the same write, so that a deletion cannot overtake "do not clean".
    if observed.deletion.keeps_disks && host.has_deployment() {
        follow_cleaning(host, Some(&CleaningMode::Disabled));
    }
    let owner = observed.lineage.machine.as_deref();
    let serves = owner.is_none_or(|it| it.label(label::CONTROL_PLANE).is_some());
    let endpoint = ferrule_wire::ipam::endpoint(observed.lineage.endpoint()).filter(|_| serves);
    still_running::mark(host, &observed.allocated, endpoint);
    host.spec.image = None;
    host.spec.custom_deploy = None;
    let cleans = host.spec.automated_cleaning_mode != Some(CleaningMode::Disabled);
    // Whatever runs on an externally provisioned host stops only with the power.
    let external = *host.state() == HostState::ExternallyProvisioned;
    host.spec.online = host.spec.disable_power_off || observed.fast_track && cleans && !external;
}

/// Lets go of an idle host.
pub fn release(host: &mut BareMetalHost) {
    host.spec.consumer_ref = None;
    host.metadata.remove_label(label::CLUSTER_NAME);
    host.metadata.remove_annotation(annotation::BLOCK_MOVE);
    host.metadata.remove_annotation(note::REUSED);
    host.metadata.remove_annotation(note::UNUSED);
    host.metadata.remove_annotation(note::SELECTED);
    cleaning::unmark_own(&mut host.metadata);
    unpause(host);
}

/// Takes back a [`claim`]. A host that was taken from a reservation returns to it.
pub fn undo_claim(host: &mut BareMetalHost, cluster: Option<&Cluster>) {
    let group = host.annotation(note::REUSED).map(str::to_owned);
    release(host);
    if let Some((group, cluster)) = group.zip(cluster) {
        reserve(host, &group, cluster);
    }
}

/// Keeps a released host for a group. The consumerRef hides it from other controllers.
pub fn reserve(host: &mut BareMetalHost, group: &str, cluster: &Cluster) {
    host.metadata.set_label(label::NODE_REUSE, group);
    host.spec.consumer_ref = Some(ObjectReference::to(cluster));
    renew_reservation(host);
}

pub fn renew_reservation(host: &mut BareMetalHost) {
    let uid = host.uid().to_owned();
    host.metadata.set_annotation(note::RESERVED_AS, &uid);
}

/// Removes the ownerRef that CAPM3 wrote up to v1.13. A move followed it, and now follows a label.
pub fn disown(host: &mut BareMetalHost, machine: &Metal3Machine) {
    host.metadata.remove_owner(machine.uid());
    if !machine.is_deleting() {
        host.metadata.set_label(label::MOVE_HIERARCHY, "");
    }
}
