//! The flags of leader election.

use std::{fs, time::Duration};

use ferrule_api::{lease, names};
use ferrule_controller::{Key, leader::Settings};

use super::go;
use crate::Error;

/// The namespace of the Lease when the reconciler runs outside a pod.
const HOME: &str = "ferrule-system";

#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Leader election")]
pub struct ElectionArgs {
    /// Write only while holding the shard's Lease
    #[arg(long = "leader-elect", value_name = "BOOL", default_value = "true", num_args = 0..=1,
        default_missing_value = "true", action = clap::ArgAction::Set, value_parser = go::boolean)]
    enabled: bool,

    /// Where the Lease is kept [default: the pod's namespace, or else ferrule-system]
    #[arg(long = "leader-elect-namespace", value_name = "NAME")]
    lease_namespace: Option<String>,

    /// How long the others wait before they replace a silent leader
    #[arg(long = "leader-elect-lease-duration", value_name = "DURATION", default_value = "15s",
        default_value_if("front_end", "openshift", "120s"), value_parser = go::duration)]
    lease_duration: Duration,

    /// How long a leader that cannot renew goes on writing
    #[arg(long = "leader-elect-renew-deadline", value_name = "DURATION", default_value = "10s",
        default_value_if("front_end", "openshift", "100s"), value_parser = go::duration)]
    renew_deadline: Duration,

    /// How often the Lease is renewed, or tried for
    #[arg(long = "leader-elect-retry-period", value_name = "DURATION", default_value = "2s", value_parser = go::duration)]
    retry_period: Duration,
}

impl ElectionArgs {
    /// The election settings of the shard with this namespace and watch filter. `None` if leader
    /// election is off.
    pub fn settings(
        &self,
        namespace: Option<&str>,
        filter: Option<&str>,
    ) -> Result<Option<Settings>, Error> {
        let pod =
            || fs::read_to_string("/var/run/secrets/kubernetes.io/serviceaccount/namespace").ok();
        self.settings_for(&pod().unwrap_or_else(|| HOME.to_owned()), &lease_name(namespace, filter))
    }

    /// The settings for the Lease of this name, which is in `home` unless a flag says otherwise.
    pub fn settings_for(&self, home: &str, name: &str) -> Result<Option<Settings>, Error> {
        let &Self { enabled, lease_duration, renew_deadline, retry_period, .. } = self;
        if !enabled {
            return Ok(None);
        }
        // Any other order would let two leaders overlap.
        if lease_duration <= renew_deadline || renew_deadline <= retry_period {
            return Err(Error::ElectionDurations);
        }
        let lease = Key::new(self.lease_namespace.as_deref().unwrap_or(home).trim(), name);
        Ok(Some(Settings { lease, lease_duration, renew_deadline, retry_period }))
    }
}

/// Each shard has its own Lease.
fn lease_name(namespace: Option<&str>, filter: Option<&str>) -> String {
    if namespace.is_none() && filter.is_none() {
        return lease::NAME.to_owned();
    }
    // The name ends in a hash of the parts, so that ("a-b", "c") and ("a", "b-c") differ.
    names::ip_claim_unambiguous(lease::NAME, namespace.unwrap_or_default(), filter)
}

#[test]
fn no_two_shards_share_a_lease() {
    let shards = [
        (None, None),
        (Some("a"), None),
        (None, Some("a")),
        (Some("a-b"), Some("c")),
        (Some("a"), Some("b-c")),
    ];
    let names: std::collections::HashSet<_> =
        shards.iter().map(|&(namespace, filter)| lease_name(namespace, filter)).collect();
    assert_eq!(names.len(), shards.len());
}
