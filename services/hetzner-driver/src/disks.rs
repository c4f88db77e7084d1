//! Which disks an install goes to. There is no default among several: a wrong guess destroys data.

use ferrule_api::{
    bmo::BareMetalHostSpec,
    v1beta2::{Raid, RootDeviceHints},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::hardware::{Device, Disk};

/// The partition types from which firmware boots: EFI's, and GRUB's on GPT.
const BOOT_PARTITIONS: [&str; 2] =
    ["c12a7328-f81f-11d2-ba4b-00a0c93ec93b", "21686148-6449-6e6f-744e-656564454649"];

#[derive(Debug, PartialEq, Serialize)]
pub struct Target {
    pub wwns: Vec<String>,
    /// As installimage spells it.
    pub raid_level: Option<&'static str>,
}

/// Chooses among the disks as they were inspected.
pub fn choose(spec: &BareMetalHostSpec, disks: &[Disk]) -> Result<Target, String> {
    let all = || disks.iter().map(describe).collect::<Vec<_>>().join("; ");
    let only = |hints: &RootDeviceHints, field: &str| {
        let matching: Vec<_> = disks.iter().filter(|it| matches(hints, it)).collect();
        match matching[..] {
            [disk]
                if disk.wwn.is_empty()
                    || disks.iter().filter(|it| it.wwn == disk.wwn).count() > 1 =>
            {
                Err(format!("{} has no WWN of its own, so it cannot be found again", disk.name))
            }
            [disk] => Ok(disk.wwn.clone()),
            _ => Err(format!(
                "{field} must match one disk, not {}. The disks: {}",
                matching.len(),
                all()
            )),
        }
    };
    let raid: Raid = parse(spec.raid.as_ref(), "spec.raid")?;
    if raid.hardware_raid_volumes.is_some_and(|it| !it.is_empty()) {
        return Err("spec.raid.hardwareRAIDVolumes is not supported".into());
    }
    let volume =
        match raid.software_raid_volumes.as_deref().unwrap_or_default() {
            [] => {
                let hints = parse(spec.root_device_hints.as_ref(), "spec.rootDeviceHints")?;
                return Ok(Target {
                    wwns: vec![only(&hints, "spec.rootDeviceHints")?],
                    raid_level: None,
                });
            }
            [volume] => json!(volume),
            _ => return Err(
                "spec.raid.softwareRAIDVolumes may have only one volume; divide it with a layout"
                    .into(),
            ),
        };
    let field = "spec.raid.softwareRAIDVolumes[0].physicalDisks";
    let (level, fewest) = match volume["level"].as_str() {
        Some("0") => ("0", 2),
        Some("1") => ("1", 2),
        Some("1+0") => ("10", 4),
        _ => return Err("spec.raid.softwareRAIDVolumes[0].level must be 0, 1 or 1+0".into()),
    };
    let mut members: Vec<RootDeviceHints> = parse(volume.get("physicalDisks"), field)?;
    // As for the baremetal operator, no list means all disks. That is a guess unless it takes them all.
    if members.is_empty() && disks.len() == fewest {
        members = disks
            .iter()
            .map(|it| RootDeviceHints { device_name: Some(it.name.clone()), ..<_>::default() })
            .collect();
    }
    let wwns = members.iter().enumerate().map(|(at, it)| only(it, &format!("{field}[{at}]")));
    let wwns: Vec<_> = wwns.collect::<Result<_, _>>()?;
    if wwns.len() < fewest || (1..wwns.len()).any(|at| wwns[..at].contains(&wwns[at])) {
        return Err(format!(
            "{field} must name at least {fewest} disks, each once. The disks: {}",
            all()
        ));
    }
    Ok(Target { wwns, raid_level: Some(level) })
}

fn parse<'a, T: Deserialize<'a> + Default>(
    value: Option<&'a Value>,
    field: &str,
) -> Result<T, String> {
    value.map_or(Ok(T::default()), |it| {
        T::deserialize(it).map_err(|error| format!("{field}: {error}"))
    })
}

fn matches(hints: &RootDeviceHints, disk: &Disk) -> bool {
    let is = |hint: &Option<String>, own: &str| {
        hint.as_ref().is_none_or(|it| it.trim().eq_ignore_ascii_case(own))
    };
    let has =
        |hint: &Option<String>, own: &str| hint.as_ref().is_none_or(|it| own.contains(it.trim()));
    is(&hints.device_name, &disk.name)
        && is(&hints.hctl, &disk.hctl)
        && is(&hints.serial_number, &disk.serial_number)
        && is(&hints.wwn, &disk.wwn)
        && is(&hints.wwn_with_extension, &disk.wwn)
        && hints
            .wwn_vendor_extension
            .as_ref()
            .is_none_or(|it| disk.wwn.ends_with(it.trim_start_matches("0x")))
        && has(&hints.model, &disk.model)
        && has(&hints.vendor, &disk.vendor)
        && hints.rotational.is_none_or(|it| it == disk.rotational)
        && hints
            .min_size_gigabytes
            .is_none_or(|it| i128::from(it) <= i128::from(disk.size_bytes >> 30))
}

fn describe(disk: &Disk) -> String {
    let Disk { name, model, wwn, serial_number, .. } = disk;
    format!(
        "{name}, {} GB, {model}, wwn {wwn}, serialNumber {serial_number}",
        disk.size_bytes / 1_000_000_000
    )
}

/// Fails unless the disks, as they are now, are fit for the install.
pub fn confirm(target: &Target, now: &[Device]) -> Result<(), String> {
    let (own, others): (Vec<_>, Vec<_>) =
        now.iter().partition(|it| it.wwn.as_ref().is_some_and(|it| target.wwns.contains(it)));
    if let Some(wwn) =
        target.wwns.iter().find(|&wwn| own.iter().all(|it| it.wwn.as_ref() != Some(wwn)))
    {
        return Err(format!(
            "the disk with wwn {wwn} is gone. Release the host, and annotate it inspect.metal3.io"
        ));
    }
    let arrays = |disk: &Device| -> Vec<String> {
        let members =
            disk.children.iter().filter(|it| it.fstype.as_deref() == Some("linux_raid_member"));
        members.filter_map(|it| it.uuid.clone()).collect()
    };
    let shared: Vec<_> = own.into_iter().flat_map(arrays).collect();
    // A DOS table, whose types are like 0x83, has its boot loader outside any partition.
    let boots = |it: &Device| {
        it.parttype
            .as_deref()
            .is_some_and(|it| BOOT_PARTITIONS.contains(&it) || it.starts_with("0x"))
    };
    let rival = others.into_iter().find(|it| {
        it.children.iter().any(boots) || arrays(it).iter().any(|it| shared.contains(it))
    });
    rival.map_or(Ok(()), |it| {
        Err(format!(
            "another disk may have an old system, which might boot instead: {}. Make it part of spec.raid, or wipe it in the rescue system",
            describe(&it.disk())
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hardware::devices;

    fn listed(children: [Value; 3]) -> Vec<Device> {
        let disks = [("nvme0n1", "eui.a", 512), ("nvme1n1", "eui.b", 512), ("sda", "0x5c", 8000)];
        let all = disks.into_iter().zip(children).map(|((name, wwn, size), children)| {
            json!({"name": format!("/dev/{name}"), "type": "disk", "wwn": wwn, "size": size * 1_000_000_000_u64, "rota": name == "sda", "children": children})
        });
        devices(&json!({"blockdevices": all.collect::<Vec<_>>()}).to_string()).unwrap()
    }

    #[test]
    fn a_choice_is_certain_or_refused() {
        let disks: Vec<_> = listed([0; 3].map(|_| json!([]))).iter().map(Device::disk).collect();
        let mirror = |members: Value| json!({"raid": {"softwareRAIDVolumes": [{"level": "1", "physicalDisks": members}]}});
        let hint = |hint: Value| json!({"rootDeviceHints": hint});
        for (spec, count, expected) in [
            (json!({}), 1, Ok("eui.a")),
            (json!({}), 3, Err("not 3. The disks: /dev/nvme0n1, 512 GB")),
            (hint(json!({"wwn": "EUI.B"})), 3, Ok("eui.b")),
            (hint(json!({"deviceName": "/dev/sda"})), 3, Ok("0x5c")),
            (hint(json!({"minSizeGigabytes": 1000})), 3, Ok("0x5c")),
            (hint(json!({"rotational": false})), 3, Err("one disk, not 2")),
            (hint(json!({"wwn": "eui.z"})), 1, Err("one disk, not 0")),
            (mirror(json!([])), 2, Ok("eui.a eui.b")),
            (mirror(json!([])), 3, Err("at least 2 disks")),
            (mirror(json!([{"wwn": "eui.b"}, {"wwn": "0x5c"}])), 3, Ok("eui.b 0x5c")),
            (
                mirror(json!([{"wwn": "eui.a"}, {"deviceName": "/dev/nvme0n1"}])),
                3,
                Err("each once"),
            ),
        ] {
            let found = choose(&serde_json::from_value(spec.clone()).unwrap(), &disks[..count]);
            match (found, expected) {
                (Ok(target), Ok(wwns)) => assert_eq!(target.wwns.join(" "), wwns),
                (Err(fault), Err(words)) => assert!(fault.contains(words), "{fault}"),
                (found, _) => panic!("{spec}: {found:?}"),
            }
        }
    }

    #[test]
    fn an_old_system_on_another_disk_is_refused_and_mere_data_is_not() {
        let target = Target { wwns: vec!["eui.a".into()], raid_level: None };
        let member = |uuid: &str| json!([{"fstype": "linux_raid_member", "uuid": uuid}]);
        let (efi, data) = (json!([{"parttype": BOOT_PARTITIONS[0]}]), json!([{"fstype": "xfs"}]));
        assert_eq!(confirm(&target, &listed([efi.clone(), member("2"), data.clone()])), Ok(()));
        for rival in [efi, member("1"), json!([{"parttype": "0x83"}])] {
            let fault = confirm(&target, &listed([member("1"), rival, data.clone()])).unwrap_err();
            assert!(fault.contains("old system") && fault.contains("eui.b"), "{fault}");
        }
        assert!(confirm(&target, &[]).unwrap_err().contains("eui.a is gone"));
    }
}
