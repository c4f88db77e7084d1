//! Copies a machine's `rootDeviceHints` and `raid` to its host, and takes them back. A host's own win.

use ferrule_api::{
    bmo::{BareMetalHost, DiskLayout},
    names::annotation,
    v1beta2::Raid,
};
use ferrule_controller::Edit;
use serde::Serialize;
use serde_json::{Value, json};

use crate::cleaning;

/// Replaces what was copied before with `wanted`.
pub fn copy(host: &mut BareMetalHost, wanted: &DiskLayout) {
    let old = host.copied_layout();
    let copied = DiskLayout {
        root_device_hints: set(
            &mut host.spec.root_device_hints,
            old.root_device_hints.is_some(),
            wanted.root_device_hints.as_ref(),
        ),
        raid: set(&mut host.spec.raid, old.raid.is_some(), wanted.raid.as_ref()),
    };
    if copied == DiskLayout::default() {
        host.metadata.remove_annotation(annotation::COPIED_LAYOUT);
    } else {
        host.metadata.set_annotation(annotation::COPIED_LAYOUT, &json!(copied).to_string());
    }
}

/// Sets a field unless it is the host's own, and returns what was copied to it.
fn set<T: Clone + Serialize>(
    field: &mut Option<Value>,
    is_copy: bool,
    wanted: Option<&T>,
) -> Option<T> {
    if field.is_some() && !is_copy {
        return None;
    }
    *field = wanted.map(|it| json!(it));
    wanted.cloned()
}

/// Removes the copies. Software RAID stays on a host that was not cleaned, as removing it would
/// destroy the data that was to be kept.
pub fn take_back(host: &mut BareMetalHost) {
    let has_data = cleaning::is_disabled(host.spec.automated_cleaning_mode.as_ref());
    let raid = host.copied_layout().raid.filter(|it| has_data && Raid::is_software(it));
    copy(host, &DiskLayout { root_device_hints: None, raid });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::{self, parsed};

    fn disks(host: &BareMetalHost) -> Value {
        json!([host.spec.root_device_hints, host.spec.raid])
    }

    #[test]
    fn only_what_was_copied_is_taken_back() {
        let (hints, own) = (json!({"hctl": "1:0:0:0"}), json!({"wwn": "0x5"}));
        let software = json!({"softwareRAIDVolumes": [{"level": "1"}]});
        let hardware = json!({"hardwareRAIDVolumes": [{"level": "1"}]});
        let uncleaned = json!({"automatedCleaningMode": "disabled"});
        for (spec, raid, running, released) in [
            (json!({}), &software, json!([hints, software]), json!([null, null])),
            (
                json!({"rootDeviceHints": own}),
                &software,
                json!([own, software]),
                json!([own, null]),
            ),
            (json!({"raid": {}}), &hardware, json!([hints, {}]), json!([null, {}])),
            (uncleaned.clone(), &hardware, json!([hints, hardware]), json!([null, null])),
            (uncleaned, &software, json!([hints, software]), json!([null, software])),
        ] {
            let mut host: BareMetalHost = parsed(fixture::host("h"), &json!({"spec": spec}));
            copy(&mut host, &parsed(json!({"rootDeviceHints": hints}), &json!({"raid": raid})));
            assert_eq!(disks(&host), running, "{spec}");
            take_back(&mut host);
            assert_eq!(disks(&host), released, "{spec}");

            // Whatever is left of a copy gives way to the next machine's layout.
            copy(&mut host, &DiskLayout::default());
            assert_eq!(disks(&host), json!([spec["rootDeviceHints"], spec["raid"]]), "{spec}");
            assert_eq!(host.metadata.annotations.unwrap_or_default(), [].into());
        }
    }
}
