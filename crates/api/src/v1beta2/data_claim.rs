use super::{GROUP, VERSION};
use crate::{
    Condition, ObjectRef,
    macros::{kind, objects},
    schema,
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
        nonempty template: Option<ObjectRef>,
    }

    /// The observed state of a Metal3DataClaim.
    pub struct Metal3DataClaimStatus {
        /// The current conditions.
        #[schemars(schema_with = "schema::conditions")]
        optional conditions: Vec<Condition>,
        /// The Metal3Data that answers the claim.
        nonempty rendered_data: Option<ObjectRef>,
        /// Why the claim is not answered.
        nonempty error_message: Option<String>,
    }
}

impl Metal3DataClaim {
    /// The name of the Metal3Data in its status.
    pub fn bound_to(&self) -> Option<&str> {
        Some(&self.status.as_ref()?.rendered_data.as_ref()?.name)
    }
}
