//! A machine's root disk and RAID. The baremetal operator's webhook would refuse the same faults,
//! but only when a host is about to get its image.

use ferrule_api::v1beta2::{Metal3MachineSpec, Raid, RootDeviceHints, SoftwareRaidLevel};

use crate::Fault;

pub(super) fn faults(spec: &Metal3MachineSpec, at: &str) -> Vec<Fault> {
    let hints = spec.root_device_hints.as_ref();
    let hints = hints.and_then(|it| device_name(it, &format!("{at}.rootDeviceHints")));
    let raid = spec.raid.iter().flat_map(|it| raid(it, &format!("{at}.raid")));
    hints.into_iter().chain(raid).collect()
}

/// Whether the baremetal operator takes this as a `deviceName`.
pub fn is_device_name(name: &str) -> bool {
    let within = name.strip_prefix("/dev/disk/by-path/").or(name.strip_prefix("/dev/"));
    within.is_some_and(|rest| !rest.is_empty() && !rest.contains('/'))
}

fn device_name(hints: &RootDeviceHints, at: &str) -> Option<Fault> {
    hints.device_name.as_ref().filter(|name| !is_device_name(name)).map(|_| {
        let detail = "must be a device in /dev/ or /dev/disk/by-path/; for another link, use wwn or serialNumber";
        Fault::forbidden(format!("{at}.deviceName"), detail)
    })
}

fn raid(raid: &Raid, at: &str) -> Vec<Fault> {
    let hardware = raid.hardware_raid_volumes.as_deref().unwrap_or_default();
    let software = raid.software_raid_volumes.as_deref().unwrap_or_default();
    let mut faults = Vec::new();
    let mut forbid = |applies: bool, field: String, detail: &str| {
        faults.extend(applies.then(|| Fault::forbidden(format!("{at}.{field}"), detail)));
    };
    let has_both = !hardware.is_empty() && !software.is_empty();
    forbid(has_both, "softwareRAIDVolumes".into(), "set it or hardwareRAIDVolumes, not both");
    for (index, volume) in hardware.iter().enumerate() {
        let (field, named) =
            (format!("hardwareRAIDVolumes[{index}].physicalDisks"), volume.physical_disks.len());
        let count = volume.number_of_physical_disks.map(usize::try_from);
        forbid(named > 0 && volume.controller.is_none(), field.clone(), "needs controller too");
        let differs = named > 0 && count.is_some_and(|count| count != Ok(named));
        forbid(differs, field, "must have numberOfPhysicalDisks entries");
    }
    for (index, volume) in software.iter().enumerate() {
        let field = |name| format!("softwareRAIDVolumes[{index}].{name}");
        let cannot_boot = index == 0 && volume.level != SoftwareRaidLevel::Raid1;
        forbid(cannot_boot, field("level"), "must be 1 for the first volume");
        forbid(volume.physical_disks.len() == 1, field("physicalDisks"), "needs two disks or more");
    }
    faults
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn what_the_baremetal_operator_would_refuse_is_refused() {
        let named = |name| json!({"rootDeviceHints": {"deviceName": name}});
        let hardware = |volume| json!({"raid": {"hardwareRAIDVolumes": [volume]}});
        let software = |volume| json!({"raid": {"softwareRAIDVolumes": [volume]}});
        let mirror = json!([{"level": "1"}]);
        for (spec, expected) in [
            (named("/dev/nvme0n1"), ""),
            (named("/dev/disk/by-path/pci-0000:01:00.0-scsi-0:2:0:0"), ""),
            (named("/dev/disk/by-id/wwn-0x5000"), "spec.rootDeviceHints.deviceName"),
            (named("sda"), "spec.rootDeviceHints.deviceName"),
            (json!({"raid": {"hardwareRAIDVolumes": [], "softwareRAIDVolumes": mirror}}), ""),
            (
                json!({"raid": {"hardwareRAIDVolumes": mirror, "softwareRAIDVolumes": mirror}}),
                "not both",
            ),
            (hardware(json!({"level": "1", "physicalDisks": ["a", "b"]})), "needs controller"),
            (
                hardware(
                    json!({"level": "1", "controller": "c", "physicalDisks": ["a"], "numberOfPhysicalDisks": 2}),
                ),
                "numberOfPhysicalDisks entries",
            ),
            (software(json!({"level": "0"})), "softwareRAIDVolumes[0].level"),
            (software(json!({"level": "1", "physicalDisks": [{"hctl": "0"}]})), "two disks"),
        ] {
            let found = faults(&from_value(spec.clone()).unwrap(), "spec");
            assert_eq!(found.len(), usize::from(!expected.is_empty()), "{spec}");
            assert!(found.iter().all(|it| it.to_string().contains(expected)), "{spec}");
        }
    }
}
