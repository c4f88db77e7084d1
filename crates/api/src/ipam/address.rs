use super::{GROUP, VERSION};
use crate::{
    ObjectReference,
    macros::{kind, objects},
    schema,
};

kind! {
    /// One address of an IPPool, taken for as long as this object exists.
    IPAddress(GROUP, VERSION, "ipaddresses") { spec: IPAddressSpec }
}

objects! {
    /// An address with its holder, and the pool's settings at the time of allocation.
    pub struct IPAddressSpec {
        /// The address.
        #[schemars(transform = schema::ip)]
        required address: String,
        /// The IPPool that it belongs to.
        required pool: ObjectReference,
        /// The IPClaim that holds it.
        required claim: ObjectReference,
        /// The prefix length of its network.
        #[schemars(range(max = 128))]
        optional prefix: i64,
        /// The gateway of its network.
        #[schemars(transform = schema::ip)]
        nonempty gateway: Option<String>,
        /// The DNS servers of its network.
        #[schemars(transform = schema::ip)]
        optional dns_servers: Vec<String>,
    }
}
