//! Counts a host's failed attempts at provisioning, and tells a bad host from a bad image.
//!
//! After each failure the baremetal operator deprovisions the host, which resets its `errorCount`,
//! and tries again. Only recent operators keep a count across attempts, so Ferrule keeps one too.

use std::sync::Arc;

use ferrule_api::{
    Time,
    bmo::{BareMetalHost, DiskLayout, HostState},
    names::annotation,
};
use ferrule_controller::{Edit, Meta, View, Write};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{
    boot::BootSpec,
    index::{self, image_of},
    layout,
};

/// How much of the operator's message a host is marked with.
const MAX_ERROR_BYTES: usize = 512;

/// The value of [`annotation::FAILED_ATTEMPTS`].
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Attempts {
    /// The digest of what the host fails with.
    image: String,
    /// The digest of what the machine last asked for. An edit of the host alone leaves it as it is.
    wanted: String,
    /// How many attempts were seen to fail.
    count: u32,
    /// When the last of them began.
    last_start: Option<Time>,
    /// How much of the operator's own count is from an earlier image.
    baseline: u32,
}

impl Attempts {
    /// The record, brought up to date with the host's status.
    fn of(host: &BareMetalHost) -> Option<Self> {
        let stored = host.annotation(annotation::FAILED_ATTEMPTS);
        let stored: Option<Self> = stored.and_then(|json| serde_json::from_str(json).ok());
        let is_failing = error(host).is_some();
        let status = host.status.as_ref().filter(|_| is_failing || stored.is_some())?;
        let (image, last_start) = (digest(host), status.operation_history.provision.start.clone());
        Some(match stored {
            None => Self { wanted: image.clone(), image, count: 1, last_start, baseline: 0 },
            // The status still describes the earlier image.
            Some(old) if old.image != image => {
                Self { image, count: 0, last_start, baseline: reported(host), ..old }
            }
            Some(old) => {
                let old = Self { baseline: old.baseline.min(reported(host)), ..old };
                if is_failing && last_start != old.last_start {
                    Self { count: old.count.saturating_add(1), last_start, ..old }
                } else {
                    old
                }
            }
        })
    }

    fn store(&self, host: &mut BareMetalHost) {
        host.metadata.set_annotation(annotation::FAILED_ATTEMPTS, &json!(self).to_string());
    }
}

fn reported(host: &BareMetalHost) -> u32 {
    host.status.as_ref().map_or(0, |it| it.error_count.max(it.provisioning_fail_count))
}

/// What the host is to be given, as far as that can be to blame for a failure: `<image>`, or
/// `<image>/<disk layout>` if a layout was copied from the machine.
fn digest(host: &BareMetalHost) -> String {
    let image = hash(&json!([host.spec.image, host.spec.custom_deploy]));
    match host.copied_layout() {
        layout if layout == DiskLayout::default() => image,
        layout => format!("{image}/{}", hash(&json!(layout))),
    }
}

fn hash(given: &Value) -> String {
    let hash = Sha256::digest(given.to_string());
    format!("{:016x}", hash.iter().take(8).fold(0, |all, byte| all << 8 | u64::from(*byte)))
}

/// The error of a host that has just failed to build its RAID or to take its image.
pub fn error(host: &BareMetalHost) -> Option<&str> {
    let kind = host.status.as_ref()?.error_type.as_deref()?;
    let is_failing = matches!(kind, "provisioning error" | "preparation error")
        && host.has_deployment()
        && *host.state() != HostState::Provisioned;
    host.error().filter(|_| is_failing)
}

/// How often the host has failed with its current image. Zero unless it reports a failure now.
pub fn count(host: &BareMetalHost) -> u32 {
    let attempts = error(host).and_then(|_| Attempts::of(host));
    attempts.map_or(0, |it| it.count.max(reported(host).saturating_sub(it.baseline)))
}

/// Records a new failure, and passes on an image or disk layout that was corrected on the machine.
/// Only for the host of a machine that has never run.
pub fn update(host: &BareMetalHost, boot: &BootSpec) -> Option<Write> {
    let attempts = Attempts::of(host)?;
    let mut corrected = host.clone();
    corrected.spec.image.clone_from(&boot.image);
    corrected.spec.custom_deploy.clone_from(&boot.custom_deploy);
    layout::copy(&mut corrected, &boot.layout);
    let wanted = digest(&corrected);
    let may_change = error(host).is_some()
        && corrected.has_deployment()
        && !host.is_unattended()
        && !host.has_annotation(annotation::PROTECTED)
        && host.maintenance().is_none();
    if wanted == attempts.wanted || !may_change {
        return Write::patch("count the failed attempts", host, |host| attempts.store(host));
    }
    Attempts { wanted, ..attempts }.store(&mut corrected);
    Write::patch("correct the host's image", host, |host| *host = corrected)
}

/// Keeps the host from being chosen again. Call it while the host still has the image.
pub(crate) fn mark(host: &mut BareMetalHost) {
    let (error, image) = (host.error().unwrap_or_default(), digest(host));
    let why =
        format!("provisioning failed: {}", &error[..error.floor_char_boundary(MAX_ERROR_BYTES)]);
    host.metadata.set_annotation(annotation::UNHEALTHY, &why);
    host.metadata.set_annotation(annotation::FAILED_IMAGE, &image);
}

/// The hosts that are marked for having failed with the same image as this one has.
pub fn marked_for_image_of(view: View<'_>, host: &BareMetalHost) -> Vec<Arc<BareMetalHost>> {
    view.within(host.namespace()).find(index::FAILED_IMAGE, image_of(&digest(host)))
}

/// For a marked host whose image has since worked on `provisioned`: its failure was its own, unless
/// it had another disk layout, which could be the cause.
pub fn clear_image(marked: &BareMetalHost, provisioned: &BareMetalHost) -> Option<Write> {
    let (failed, works) = (marked.annotation(annotation::FAILED_IMAGE)?, digest(provisioned));
    let marked = Some(marked).filter(|_| failed == works || failed == image_of(&works))?;
    Write::patch("stop suspecting the image", marked, |host| {
        host.metadata.remove_annotation(annotation::FAILED_IMAGE)
    })
}

#[cfg(test)]
mod tests {
    use ferrule_controller::Op;

    use super::*;
    use crate::fixture::{self, merged, parsed};

    fn image(url: &str) -> Value {
        json!({"spec": {"image": {"url": url}}})
    }

    /// The status during the attempt that began at this minute, with the operator's two counts.
    fn attempt(minute: u8, error_count: u8, fail_count: u8) -> Value {
        let failed = |text| (error_count > 0).then_some(text);
        json!({"status": {
            "provisioning": {"state": "provisioning"},
            "operationHistory": {"provision": {"start": format!("2031-04-05T12:{minute:02}:00Z")}},
            "errorType": failed("provisioning error"), "errorMessage": failed("404"),
            "errorCount": error_count, "provisioningFailCount": fail_count,
        }})
    }

    /// Applies each change to a host, and then Ferrule's writes for a machine that wants that URL.
    /// Gives the count after each, and the host's last URL.
    fn follow(changes: &[(Value, &str)]) -> (Vec<u32>, String) {
        let mut host = merged(fixture::host("h"), &image("a"));
        let mut counts = Vec::new();
        for (change, url) in changes {
            host = merged(host, change);
            let boot =
                BootSpec { image: Some(parsed(json!({}), &json!({"url": url}))), ..<_>::default() };
            while let Some(Write { op: Op::Patch(patch), .. }) =
                update(&parsed(host.clone(), &json!({})), &boot)
            {
                host = merged(host, &patch);
            }
            counts.push(count(&parsed(host.clone(), &json!({}))));
        }
        (counts, host["spec"]["image"]["url"].as_str().unwrap().into())
    }

    #[test]
    fn each_attempt_counts_once_whether_or_not_the_operator_counts_them() {
        let older = [attempt(1, 1, 0), attempt(2, 0, 0), attempt(2, 1, 0), attempt(3, 1, 0)];
        assert_eq!(follow(&older.map(|it| (it, "a"))).0, [1, 0, 2, 3]);
        let newer = [attempt(1, 1, 0), attempt(1, 1, 1), attempt(2, 1, 1), attempt(2, 1, 2)];
        assert_eq!(follow(&newer.map(|it| (it, "a"))).0, [1, 1, 2, 2]);
        assert_eq!(follow(&[(attempt(9, 1, 4), "a")]).0, [4], "while Ferrule was down");
    }

    #[test]
    fn a_corrected_image_starts_from_zero() {
        let on_the_machine = [
            (attempt(1, 1, 3), "a"),
            (json!({}), "b"),
            (attempt(1, 1, 0), "b"),
            (attempt(2, 1, 1), "b"),
        ];
        assert_eq!(follow(&on_the_machine), (vec![3, 0, 0, 1], "b".into()));
        let on_the_host = [(attempt(1, 1, 3), "a"), (image("b"), "a"), (attempt(2, 1, 1), "a")];
        assert_eq!(follow(&on_the_host), (vec![3, 0, 1], "b".into()));
    }

    #[test]
    fn nothing_counts_or_changes_on_a_host_that_runs_or_has_another_error() {
        let running = json!({"status": {"provisioning": {"state": "provisioned"}}});
        for patch in [running, json!({"status": {"errorType": "power management error"}})] {
            assert_eq!(follow(&[(merged(attempt(1, 5, 5), &patch), "b")]), (vec![0], "a".into()));
        }
    }
}
