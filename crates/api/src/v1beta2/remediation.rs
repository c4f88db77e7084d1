use super::{GROUP, VERSION};
use crate::{
    Condition, Time,
    macros::{kind, objects, text_enums},
    schema,
};

kind! {
    /// A request to mend the unhealthy Machine of the same name by power-cycling its host.
    Metal3Remediation(GROUP, VERSION, "metal3remediations") {
        spec: Metal3RemediationSpec,
        status: Metal3RemediationStatus,
    }
}

objects! {
    /// The desired state of a Metal3Remediation.
    pub struct Metal3RemediationSpec {
        /// How to remediate. Unset means that nothing is done.
        optional strategy: Option<RemediationStrategy>,
    }

    /// How a machine is remediated.
    pub struct RemediationStrategy {
        /// The method.
        #[serde(rename = "type")]
        nonempty type_: Option<RemediationType>,
        /// How many power cycles may follow the first.
        #[schemars(range(min = 1), extend("default" = 1))]
        nonempty retry_limit: Option<i32>,
        /// How long each attempt may take to make the machine healthy.
        #[schemars(range(min = 100), extend("default" = 600))]
        optional timeout_seconds: Option<i32>,
    }

    /// The observed state of a Metal3Remediation.
    pub struct Metal3RemediationStatus {
        /// The current conditions.
        #[schemars(schema_with = "schema::conditions")]
        optional conditions: Vec<Condition>,
        /// How far the remediation has come.
        nonempty phase: Option<RemediationPhase>,
        /// How many power cycles have followed the first.
        #[schemars(range(min = 0))]
        optional retry_count: i32,
        /// When the current attempt began.
        optional last_remediated: Option<Time>,
    }
}

text_enums! {
    /// A method of remediation.
    pub enum RemediationType {
        Reboot = "Reboot",
    }

    /// A phase of remediation.
    pub enum RemediationPhase {
        Running = "Running",
        Waiting = "Waiting",
        DeletingMachine = "Deleting machine",
        Failed = "Failed",
    }
}

impl RemediationStrategy {
    /// The retry limit, 1 unless set.
    pub fn retry_limit(&self) -> i32 {
        self.retry_limit.unwrap_or(1)
    }

    /// The timeout, 600 seconds unless set.
    pub fn timeout_seconds(&self) -> i32 {
        self.timeout_seconds.unwrap_or(600)
    }
}
