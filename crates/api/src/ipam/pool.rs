use std::collections::BTreeMap;

use super::{DEFAULT_PROVIDER, GROUP, VERSION};
use crate::{
    Condition, Time,
    macros::{kind, objects, text_enums},
    schema,
};

kind! {
    /// Ranges of addresses that IPClaims and IPAddressClaims in its namespace draw on.
    IPPool(GROUP, VERSION, "ippools") { spec: IPPoolSpec, status: IPPoolStatus }
}

objects! {
    /// The desired state of an IPPool.
    pub struct IPPoolSpec {
        /// How the names of the pool's IPAddress objects begin.
        #[schemars(length(min = 1))]
        required name_prefix: String,
        /// The Cluster that owns the pool. The pool is paused, moved and deleted with it.
        nonempty cluster_name: Option<String>,
        /// The IPAM server that leases the addresses. If unset, the default one.
        nonempty provider: Option<PoolProvider>,
        /// The ranges, used up in this order. A provider with ranges of its own needs none.
        optional pools: Vec<PoolRange>,
        /// What is never handed out: addresses, `first-last` ranges and CIDRs.
        #[schemars(inner(pattern(schema::ADDRESS_SPAN)))]
        optional excluded: Vec<String>,
        /// Whether the pool is a network of its own, whose addresses other pools may hand out too.
        optional separate_network: bool,
        /// The namespaces whose pools may draw on this one. To remove one takes no address back.
        #[schemars(length(max = 1000), inner(length(max = 63), pattern(schema::DNS_LABEL)))]
        optional shared_with: Vec<String>,
        /// A pool of another namespace, which gives this one all its addresses. It cannot change, and
        /// goes with no other field but `namePrefix` and `clusterName`.
        optional shared_from: Option<SharedPool>,
        /// Addresses that are reserved for claims, by the claim's name.
        #[schemars(transform = schema::ip)]
        optional pre_allocations: BTreeMap<String, String>,
        /// Whether a claim gets the lowest free address of a range, or a random one.
        #[schemars(extend("default" = "sequential"))]
        nonempty allocation_strategy: Option<AllocationStrategy>,
        /// How long a released address rests before it is handed out again.
        #[schemars(range(min = 0))]
        optional reuse_delay_seconds: i32,
        /// The prefix length, for ranges that set none.
        #[schemars(range(max = 128))]
        nonempty prefix: Option<i64>,
        /// The gateway, for ranges that set none.
        #[schemars(transform = schema::ip)]
        nonempty gateway: Option<String>,
        /// The DNS servers, for ranges that set none.
        #[schemars(transform = schema::ip)]
        optional dns_servers: Vec<String>,
    }

    /// One of the IPAM servers that are registered with the reconciler.
    pub struct PoolProvider {
        /// The name under which it is registered.
        #[schemars(length(min = 1, max = 63), pattern(schema::DNS_LABEL))]
        required name: String,
        /// Settings that it alone gives meaning, such as a prefix. They are not secret.
        optional parameters: BTreeMap<String, String>,
    }

    /// An IPPool of another namespace.
    pub struct SharedPool {
        /// Its namespace.
        #[schemars(length(min = 1, max = 63), pattern(schema::DNS_LABEL))]
        required namespace: String,
        /// Its name.
        #[schemars(length(min = 1, max = 253), pattern(schema::DNS_SUBDOMAIN))]
        required name: String,
    }

    /// A range of addresses. It needs a `start` or a `subnet`.
    pub struct PoolRange {
        /// The first address.
        #[schemars(transform = schema::ip)]
        nonempty start: Option<String>,
        /// The last address.
        #[schemars(transform = schema::ip)]
        nonempty end: Option<String>,
        /// A CIDR that the range stays inside.
        #[schemars(transform = schema::cidr)]
        nonempty subnet: Option<String>,
        /// The prefix length of these addresses.
        #[schemars(range(max = 128))]
        nonempty prefix: Option<i64>,
        /// The gateway of these addresses.
        #[schemars(transform = schema::ip)]
        nonempty gateway: Option<String>,
        /// The DNS servers of these addresses.
        #[schemars(transform = schema::ip)]
        optional dns_servers: Vec<String>,
    }

    /// The observed state of an IPPool. Counts are decimal text: IPv6 ranges overflow 64 bits.
    pub struct IPPoolStatus {
        /// The current conditions.
        #[schemars(schema_with = "schema::conditions")]
        optional conditions: Vec<Condition>,
        /// How many addresses the pool has.
        nonempty total: Option<String>,
        /// How many addresses are taken.
        nonempty used: Option<String>,
        /// How many addresses are left.
        nonempty free: Option<String>,
        /// Each claim's address. A view of the IPAddress objects; it may be cut short.
        optional indexes: BTreeMap<String, String>,
        /// When the allocations last changed.
        optional last_updated: Option<Time>,
    }
}

impl IPPoolSpec {
    /// Whether the pools of this namespace may draw on it.
    pub fn is_shared_with(&self, namespace: &str) -> bool {
        self.shared_from.is_none() && self.shared_with.iter().any(|it| it == namespace)
    }

    /// The name of the pool's provider.
    pub fn provider_name(&self) -> &str {
        self.provider.as_ref().map_or(DEFAULT_PROVIDER, |provider| &provider.name)
    }

    /// Whether an address of this pool and the same one of `other` would clash.
    pub fn shares_network_with(&self, other: &Self) -> bool {
        !self.separate_network && !other.separate_network
    }

    /// Whether only the provider knows which addresses the pool has.
    pub fn leaves_ranges_to_provider(&self) -> bool {
        self.provider.is_some() && self.pools.is_empty()
    }
}

text_enums! {
    /// How a free address is chosen.
    pub enum AllocationStrategy {
        Sequential = "sequential",
        Random = "random",
    }
}
