use super::{GROUP, VERSION};
use crate::{
    Condition, ObjectReference,
    macros::{kind, objects},
    schema,
};

kind! {
    /// A request for one address from an IPPool.
    IPClaim(GROUP, VERSION, "ipclaims") { spec: IPClaimSpec, status: IPClaimStatus }
}

objects! {
    /// The desired state of an IPClaim.
    pub struct IPClaimSpec {
        /// The IPPool to draw on.
        required pool: ObjectReference,
    }

    /// The observed state of an IPClaim.
    pub struct IPClaimStatus {
        /// The current conditions.
        #[schemars(schema_with = "schema::conditions")]
        optional conditions: Vec<Condition>,
        /// The IPAddress that answers the claim.
        nonempty address: Option<ObjectReference>,
        /// Why the claim has no address.
        nonempty error_message: Option<String>,
    }
}
