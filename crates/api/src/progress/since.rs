//! When a machine's wait began.

use k8s_openapi::jiff::Timestamp;

use super::Stage;
use crate::{names::condition_type, v1beta2::Metal3Machine};

impl Stage {
    /// The type of the condition that reports this stage. The reconciler gives it a new transition
    /// time when the stage begins, even if its status stays the same.
    pub fn condition(self) -> &'static str {
        match self {
            Self::Cluster | Self::Bootstrap | Self::Host => {
                condition_type::ASSOCIATE_BARE_METAL_HOST
            }
            Self::Data => condition_type::METAL3_DATA_READY,
            Self::Provisioning | Self::Node | Self::Deleting => {
                condition_type::ASSOCIATE_METAL3_MACHINE_META_DATA
            }
            Self::Ready => condition_type::READY,
            Self::Paused => condition_type::PAUSED,
        }
    }

    /// When the machine entered the stage that it is in.
    pub fn since(machine: &Metal3Machine) -> Option<Timestamp> {
        let meta = &machine.metadata;
        let conditions = machine.status.iter().flat_map(|status| &status.conditions);
        let type_ = Self::of(machine).condition();
        let reported = conditions.filter(|it| it.type_ == type_).map(|it| &it.last_transition_time);
        let mut times = meta.deletion_timestamp.iter().chain(reported);
        times.next().or(meta.creation_timestamp.as_ref()).map(|time| time.0)
    }
}
