//! How far a machine has come, and which traces tell its story. Metrics, traces and the CLI all
//! use these, so that they agree.

mod since;

use sha2::{Digest, Sha256};

use crate::{
    Condition,
    names::{condition_type, reason},
    v1beta2::Metal3Machine,
};

/// What a machine waits for. The first seven come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Stage {
    /// Its Machine, Cluster or Metal3Cluster, or its first status.
    Cluster,
    /// Its bootstrap data.
    Bootstrap,
    /// A host.
    Host,
    /// Its addresses, metaData and networkData.
    Data,
    /// The baremetal operator, to write the image.
    Provisioning,
    /// Its Node.
    Node,
    /// Nothing.
    Ready,
    /// The end of a pause that came before it was ready.
    Paused,
    /// The end of its deletion.
    Deleting,
}

impl Stage {
    /// Every stage, in order.
    pub const ALL: [Self; 9] = [
        Self::Cluster,
        Self::Bootstrap,
        Self::Host,
        Self::Data,
        Self::Provisioning,
        Self::Node,
        Self::Ready,
        Self::Paused,
        Self::Deleting,
    ];

    /// The stage that the machine's status reports.
    pub fn of(machine: &Metal3Machine) -> Self {
        if machine.metadata.deletion_timestamp.is_some() {
            return Self::Deleting;
        }
        let conditions = machine.status.as_ref().map_or(&[][..], |status| &status.conditions);
        let find = |type_: &str| conditions.iter().find(|it| it.type_ == type_);
        let holds = |type_| find(type_).is_some_and(|it| it.status == "True");
        let failing = |type_| find(type_).filter(|it: &&Condition| it.status != "True");
        if holds(condition_type::READY) {
            Self::Ready
        } else if holds(condition_type::PAUSED) {
            Self::Paused
        } else if let Some(host) = failing(condition_type::ASSOCIATE_BARE_METAL_HOST) {
            match &*host.reason {
                reason::WAITING_FOR_METAL3_MACHINE_OWNER_REF
                | reason::WAITING_FOR_CLUSTER_INFRASTRUCTURE_READY
                | reason::WAITING_FOR_METAL3_CLUSTER => Self::Cluster,
                reason::WAITING_FOR_BOOTSTRAP_DATA => Self::Bootstrap,
                _ => Self::Host,
            }
        } else if failing(condition_type::METAL3_DATA_READY).is_some() {
            Self::Data
        } else if let Some(boot) = failing(condition_type::ASSOCIATE_METAL3_MACHINE_META_DATA) {
            match &*boot.reason {
                reason::WORKLOAD_CLUSTER_UNAVAILABLE
                | reason::WAITING_FOR_NODE
                | reason::NODE_CONFLICT
                | reason::UPDATE_ERROR => Self::Node,
                _ => Self::Provisioning,
            }
        } else {
            Self::Cluster
        }
    }

    /// Its name in metric labels, spans and JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Cluster => "cluster",
            Self::Bootstrap => "bootstrap",
            Self::Host => "host",
            Self::Data => "data",
            Self::Provisioning => "provisioning",
            Self::Node => "node",
            Self::Ready => "ready",
            Self::Paused => "paused",
            Self::Deleting => "deleting",
        }
    }
}

/// The id of a trace. It follows from a UID, so it is stored nowhere and outlasts any process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TraceId(pub u128);

impl TraceId {
    /// The trace of a machine's provisioning, or of a Metal3Remediation: the UID without its
    /// dashes.
    pub fn of(uid: &str) -> Self {
        let digits = u128::from_str_radix(&uid.replace('-', ""), 16);
        digits.ok().filter(|id| *id != 0).map_or_else(|| Self::hashed(uid), Self)
    }

    /// The trace of a machine's deletion.
    pub fn of_deletion(uid: &str) -> Self {
        Self::hashed(&format!("deletion/{uid}"))
    }

    fn hashed(text: &str) -> Self {
        Self(Sha256::digest(text).iter().take(16).fold(0, |id, byte| id << 8 | u128::from(*byte)))
    }
}

impl std::fmt::Display for TraceId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn the_first_condition_that_fails_gives_the_stage() {
        let (host, data, boot) =
            ("AssociateBareMetalHost", "Metal3DataReady", "AssociateMetal3MachineMetaData");
        for (conditions, stage) in [
            (vec![], Stage::Cluster),
            (vec![(host, "False", "WaitingforMetal3Cluster"), (data, "False", "")], Stage::Cluster),
            (vec![(host, "False", "WaitingForBootstrapData")], Stage::Bootstrap),
            (vec![(host, "False", "AssociateBareMetalHostFailed")], Stage::Host),
            (vec![(host, "True", ""), (data, "False", ""), (boot, "False", "")], Stage::Data),
            (vec![(data, "True", ""), (boot, "False", "HostError")], Stage::Provisioning),
            (vec![(boot, "False", "WaitingForNode")], Stage::Node),
            (vec![(boot, "False", "WaitingForNode"), ("Paused", "True", "")], Stage::Paused),
            (vec![("Ready", "True", ""), ("Paused", "True", "")], Stage::Ready),
        ] {
            let conditions: Vec<_> = (conditions.iter())
                .map(|(type_, status, reason)| {
                    json!({"type": type_, "status": status, "reason": reason, "message": "",
                        "lastTransitionTime": "2031-04-05T12:00:00Z"})
                })
                .collect();
            let machine = from_value(json!({"status": {"conditions": conditions}})).unwrap();
            assert_eq!(Stage::of(&machine), stage, "{conditions:?}");
        }
    }

    #[test]
    fn a_trace_id_follows_from_the_uid() {
        let uid = "0f0c3b1e-8a52-4c7d-9e61-0b7d2a4c9f13";
        assert_eq!(TraceId::of(uid).to_string(), "0f0c3b1e8a524c7d9e610b7d2a4c9f13");
        assert_eq!(TraceId::of_deletion(uid).to_string(), "ee2000ee591397b7102001f5cdb25f22");
        assert_ne!(TraceId::of("0"), TraceId(0));
    }
}
