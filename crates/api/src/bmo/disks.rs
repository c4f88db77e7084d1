//! What a host's disks hold, and which parts of their layout came from a machine.

use kube::ResourceExt;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::BareMetalHost;
use crate::{
    names::annotation,
    v1beta2::{CleaningMode, Metal3MachineSpec, Raid, RootDeviceHints},
};

/// The root disk and the RAID volumes that a machine asks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct DiskLayout {
    /// For the host's `spec.rootDeviceHints`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root_device_hints: Option<RootDeviceHints>,
    /// For the host's `spec.raid`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raid: Option<Raid>,
}

impl From<&Metal3MachineSpec> for DiskLayout {
    fn from(spec: &Metal3MachineSpec) -> Self {
        Self { root_device_hints: spec.root_device_hints.clone(), raid: spec.raid.clone() }
    }
}

impl BareMetalHost {
    /// The parts of the spec that were copied from a machine. One that a person has edited since is
    /// the host's own.
    pub fn copied_layout(&self) -> DiskLayout {
        // Parsing drops the API server's defaults.
        fn parsed<T: DeserializeOwned>(now: Option<&Value>) -> Option<T> {
            T::deserialize(now?).ok()
        }
        // A patch leaves out an empty list.
        let volumes = |it: &Raid| {
            let Raid { hardware_raid_volumes: hardware, software_raid_volumes: software } =
                it.clone();
            (hardware.unwrap_or_default(), software.unwrap_or_default())
        };
        let record = self.annotations().get(annotation::COPIED_LAYOUT);
        let copied: DiskLayout =
            record.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let (hints, raid) = (self.spec.root_device_hints.as_ref(), self.spec.raid.as_ref());
        DiskLayout {
            root_device_hints: (copied.root_device_hints)
                .filter(|copy| parsed::<RootDeviceHints>(hints).as_ref() == Some(copy)),
            raid: copied
                .raid
                .filter(|copy| parsed(raid).is_some_and(|it| volumes(&it) == volumes(copy))),
        }
    }

    /// Whether a machine that asks for `wanted` would have RAID volumes built or taken apart, which
    /// destroys their data whatever the cleaning mode.
    pub fn would_change_raid(&self, wanted: Option<&Raid>) -> bool {
        match (self.copied_layout().raid, wanted) {
            (None, wanted) => self.spec.raid.is_none() && wanted.is_some(),
            (Some(built), Some(wanted)) => built != *wanted,
            (Some(built), None) => built.is_software(),
        }
    }

    /// Whether a machine that asks for `wanted` could have its image written to another disk.
    pub fn would_change_root_disk(&self, wanted: Option<&RootDeviceHints>) -> bool {
        let copied = self.copied_layout().root_device_hints;
        let has_own = self.spec.root_device_hints.is_some() && copied.is_none();
        !has_own && copied.as_ref() != wanted
    }

    /// The group whose data is on the disks, between two of its machines.
    pub fn kept_disks(&self) -> Option<&str> {
        self.annotations().get(annotation::KEPT_DISKS).map(String::as_str)
    }

    /// Whether a machine of the host's own namespace has switched its cleaning off. No tenant gets such
    /// a host: it could read that machine's data, and would wipe it.
    pub fn holds_owners_data(&self) -> bool {
        let origin = self.annotations().get(annotation::CLEANING_DISABLED);
        self.spec.automated_cleaning_mode == Some(CleaningMode::Disabled)
            && origin.is_some_and(|it| it == "inherited")
    }

    /// Whether an unclaimed host must not be given out until its cleaning has been arranged.
    pub fn awaits_cleaning(&self) -> bool {
        let is_abandoned = self.kept_disks().is_some_and(|group| self.reservation() != Some(group));
        let is_requested = self.annotations().contains_key(annotation::CLEANING_DUE)
            && self.annotations().contains_key(annotation::INSPECT);
        self.is_unclaimed() && (is_abandoned || is_requested)
    }

    /// Whether the baremetal operator would inspect the host again on request.
    pub fn can_be_inspected(&self) -> bool {
        let modes =
            [self.spec.inspection_mode.as_ref(), self.annotations().get(annotation::INSPECT)];
        !modes.into_iter().flatten().any(|mode| mode == "disabled")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::names::label;

    #[test]
    fn a_copy_stays_one_through_the_api_servers_defaults_but_not_through_an_edit() {
        let raid = json!({"softwareRAIDVolumes": [{"level": "1"}]});
        let record = json!({"raid": raid, "rootDeviceHints": {"hctl": "1:0:0:0"}}).to_string();
        let host: BareMetalHost = from_value(json!({
            "metadata": {"annotations": {annotation::COPIED_LAYOUT: record}},
            "spec": {
                "raid": {"softwareRAIDVolumes": [{"level": "1", "rootVolume": false}]},
                "rootDeviceHints": {"hctl": "2:0:0:0"},
            },
        }))
        .unwrap();
        assert_eq!(json!(host.copied_layout()), json!({"raid": raid}));
    }

    #[test]
    fn raid_changes_unless_it_is_the_same_or_the_hosts_own() {
        let software = json!({"softwareRAIDVolumes": [{"level": "1"}]});
        let hardware = json!({"hardwareRAIDVolumes": [{"level": "1"}]});
        for (built, is_copy, wanted, expected) in [
            (&Value::Null, false, &Value::Null, false),
            (&Value::Null, false, &hardware, true),
            (&json!({}), false, &hardware, false),
            (&hardware, true, &hardware, false),
            (&hardware, true, &software, true),
            (&hardware, true, &Value::Null, false),
            (&software, true, &Value::Null, true),
        ] {
            let record = json!({"raid": is_copy.then_some(built)}).to_string();
            let metadata = json!({"annotations": {annotation::COPIED_LAYOUT: record}});
            let host: BareMetalHost =
                from_value(json!({"metadata": metadata, "spec": {"raid": built}})).unwrap();
            let raid: Option<Raid> = from_value(wanted.clone()).unwrap();
            assert_eq!(host.would_change_raid(raid.as_ref()), expected, "{built} {wanted}");
        }
    }

    #[test]
    fn kept_disks_go_only_to_the_group_that_they_are_kept_for() {
        for (reserved, expected) in [(Some("md-a"), false), (Some("md-b"), true), (None, true)] {
            let host: BareMetalHost = from_value(json!({"metadata": {
                "annotations": {annotation::KEPT_DISKS: "md-a"},
                "labels": reserved.map(|group| json!({label::NODE_REUSE: group})),
            }}))
            .unwrap();
            assert_eq!(host.awaits_cleaning(), expected, "{reserved:?}");
        }
    }
}
