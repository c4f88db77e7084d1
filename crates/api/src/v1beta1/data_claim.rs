use super::{
    GROUP, VERSION,
    shared::{reference_down, reference_up},
};
use crate::{
    Condition, ObjectReference,
    macros::{kind, objects},
    schema, v1beta2,
};

kind! {
    /// A Metal3Machine's request for an instance of a Metal3DataTemplate.
    Metal3DataClaim(GROUP, VERSION, "metal3dataclaims") {
        spec: Metal3DataClaimSpec,
        status: Metal3DataClaimStatus,
    }
}

objects! {
    /// The desired state of a Metal3DataClaim.
    pub struct Metal3DataClaimSpec {
        /// The Metal3DataTemplate to draw on.
        nonempty template: Option<ObjectReference>,
    }

    /// The observed state of a Metal3DataClaim.
    pub struct Metal3DataClaimStatus {
        /// The current conditions.
        #[schemars(schema_with = "schema::conditions")]
        optional conditions: Vec<Condition>,
        /// The Metal3Data that answers the claim.
        nonempty rendered_data: Option<ObjectReference>,
        /// Why the claim is not answered.
        nonempty error_message: Option<String>,
    }
}

impl From<Metal3DataClaim> for v1beta2::Metal3DataClaim {
    fn from(claim: Metal3DataClaim) -> Self {
        Self {
            metadata: claim.metadata,
            spec: v1beta2::Metal3DataClaimSpec { template: reference_up(claim.spec.template) },
            status: claim.status.map(|status| v1beta2::Metal3DataClaimStatus {
                conditions: status.conditions,
                rendered_data: reference_up(status.rendered_data),
                error_message: status.error_message,
            }),
        }
    }
}

impl From<v1beta2::Metal3DataClaim> for Metal3DataClaim {
    fn from(claim: v1beta2::Metal3DataClaim) -> Self {
        Self {
            metadata: claim.metadata,
            spec: Metal3DataClaimSpec { template: reference_down(claim.spec.template) },
            status: claim.status.map(|status| Metal3DataClaimStatus {
                conditions: status.conditions,
                rendered_data: reference_down(status.rendered_data),
                error_message: status.error_message,
            }),
        }
    }
}
