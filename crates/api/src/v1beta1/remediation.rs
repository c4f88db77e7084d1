use super::{GROUP, VERSION, duration};
use crate::{
    Condition, ConversionError, Time,
    macros::{kind, objects},
    schema, v1beta2,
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
        /// The method. Only `Reboot` has an effect.
        #[serde(rename = "type")]
        nonempty type_: Option<String>,
        /// How many power cycles may follow the first.
        nonempty retry_limit: Option<i32>,
        /// How long each attempt may take to make the machine healthy, such as `10m`.
        nonempty timeout: Option<String>,
    }

    /// The observed state of a Metal3Remediation.
    pub struct Metal3RemediationStatus {
        /// The current conditions.
        #[schemars(schema_with = "schema::conditions")]
        optional conditions: Vec<Condition>,
        /// `Running`, `Waiting`, `Deleting machine` or `Failed`.
        nonempty phase: Option<String>,
        /// How many power cycles have followed the first.
        optional retry_count: i32,
        /// When the current attempt began.
        optional last_remediated: Option<Time>,
    }
}

impl TryFrom<Metal3Remediation> for v1beta2::Metal3Remediation {
    type Error = ConversionError;

    fn try_from(remediation: Metal3Remediation) -> Result<Self, Self::Error> {
        let Metal3Remediation { metadata, spec, status } = remediation;
        Ok(Self { metadata, spec: spec.up("spec")?, status: status.map(Into::into) })
    }
}

impl From<v1beta2::Metal3Remediation> for Metal3Remediation {
    fn from(remediation: v1beta2::Metal3Remediation) -> Self {
        let v1beta2::Metal3Remediation { metadata, spec, status } = remediation;
        Self { metadata, spec: spec.into(), status: status.map(Into::into) }
    }
}

impl Metal3RemediationSpec {
    /// `path` is where the spec sits in its object, for errors.
    pub(super) fn up(self, path: &str) -> Result<v1beta2::Metal3RemediationSpec, ConversionError> {
        let Some(RemediationStrategy { type_, retry_limit, timeout }) = self.strategy else {
            return Ok(v1beta2::Metal3RemediationSpec { strategy: None });
        };
        let seconds = |text: String| {
            duration::parse_seconds(&text).ok_or_else(|| ConversionError::Field {
                path: format!("{path}.strategy.timeout"),
                problem: format!("{text:?} is not a duration such as 300s or 1h30m"),
            })
        };
        let strategy = v1beta2::RemediationStrategy {
            type_: type_.map(Into::into),
            retry_limit,
            timeout_seconds: timeout.map(seconds).transpose()?,
        };
        Ok(v1beta2::Metal3RemediationSpec { strategy: Some(strategy) })
    }
}

impl From<v1beta2::Metal3RemediationSpec> for Metal3RemediationSpec {
    fn from(spec: v1beta2::Metal3RemediationSpec) -> Self {
        let strategy = spec.strategy.map(|strategy| RemediationStrategy {
            type_: strategy.type_.map(Into::into),
            retry_limit: strategy.retry_limit,
            timeout: strategy.timeout_seconds.map(duration::format_seconds),
        });
        Self { strategy }
    }
}

impl From<Metal3RemediationStatus> for v1beta2::Metal3RemediationStatus {
    fn from(status: Metal3RemediationStatus) -> Self {
        Self {
            conditions: status.conditions,
            phase: status.phase.map(Into::into),
            retry_count: status.retry_count,
            last_remediated: status.last_remediated,
        }
    }
}

impl From<v1beta2::Metal3RemediationStatus> for Metal3RemediationStatus {
    fn from(status: v1beta2::Metal3RemediationStatus) -> Self {
        Self {
            conditions: status.conditions,
            phase: status.phase.map(Into::into),
            retry_count: status.retry_count,
            last_remediated: status.last_remediated,
        }
    }
}
