use super::{Deprecated, IPAM_GROUP, NameRef, VERSION};
use crate::{
    Condition,
    macros::{kind, objects},
};

kind! {
    /// A request for one address from a pool of any IPAM provider.
    IPAddressClaim(IPAM_GROUP, VERSION, "ipaddressclaims") {
        spec: IPAddressClaimSpec,
        status: IPAddressClaimStatus,
    }
}

kind! {
    /// The address that answers an IPAddressClaim.
    IPAddress(IPAM_GROUP, VERSION, "ipaddresses") { spec: IPAddressSpec }
}

objects! {
    /// The desired state of an IPAddressClaim.
    pub struct IPAddressClaimSpec {
        /// The Cluster that the claim belongs to.
        nonempty cluster_name: Option<String>,
        /// The pool to draw on.
        required pool_ref: IPPoolRef,
    }

    /// The observed state of an IPAddressClaim. The API server refuses an empty one.
    pub struct IPAddressClaimStatus {
        /// The current conditions.
        optional conditions: Vec<Condition>,
        /// The IPAddress that answers the claim.
        nonempty address_ref: Option<NameRef>,
        /// Status that is kept for older clients.
        nonempty deprecated: Option<Deprecated>,
    }

    /// An address with its holder.
    pub struct IPAddressSpec {
        /// The address.
        required address: String,
        /// The prefix length of its network.
        required prefix: i32,
        /// The gateway of its network.
        nonempty gateway: Option<String>,
        /// The pool that it belongs to.
        required pool_ref: IPPoolRef,
        /// The IPAddressClaim that holds it.
        required claim_ref: NameRef,
    }

    /// Names a pool of any IPAM provider.
    pub struct IPPoolRef {
        /// The pool's group.
        required api_group: String,
        /// The pool's kind.
        required kind: String,
        /// The pool's name.
        required name: String,
    }
}

impl IPPoolRef {
    /// A reference to the Metal3 IPPool of this name.
    pub fn ip_pool(name: &str) -> Self {
        Self { api_group: crate::ipam::GROUP.into(), kind: "IPPool".into(), name: name.into() }
    }

    /// Whether the pool is a Metal3 IPPool rather than another provider's.
    pub fn is_ip_pool(&self) -> bool {
        self.api_group == crate::ipam::GROUP && self.kind == "IPPool"
    }
}
