//! What else is on a pool's network: other pools' addresses, gateways, DNS servers and endpoints.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt,
    net::IpAddr,
    sync::Arc,
};

use ferrule_api::ipam::IPPool;
use ferrule_common::ConditionValue;
use ferrule_controller::{Meta, View};
use ferrule_proto::ipam::v1::{AddressRange, Pool};
use ferrule_wire::ipam as wire;

use crate::{
    address::{Address, Claim},
    index,
    inventory::{self, Inventory},
    nearby::Reach,
    state::{self, PoolState},
};

pub const ENDPOINT: &str = "a control-plane endpoint";

#[derive(Default)]
pub struct Neighbours {
    /// Addresses that no claim of the pool gets, even if it asks for them.
    taken: BTreeMap<IpAddr, Vec<Taken>>,
    /// Gateways, DNS servers and endpoints, which a claim gets only if it asks for that address.
    servers: BTreeMap<IpAddr, Server>,
    /// Set if no address can be known to be free, because an overlapping pool is still being
    /// restored.
    pub obstacle: Option<ConditionValue>,
}

pub enum Taken {
    Stored(Address),
    /// A claim was given the address, and its IPAddress is missing.
    Lost(Claim),
    Preallocated(Arc<IPPool>),
    /// The named pool held the address, and its IPAddress has yet to be restored.
    Awaited(String),
}

pub struct Server {
    pub role: &'static str,
    /// The object that has this address in its spec, for messages.
    owner: String,
    /// The tenant whose endpoint it is, unless it is anyone else's server too.
    tenant: Option<String>,
}

impl Neighbours {
    /// `is_anywhere` says that the pool's provider may pick an address outside the ranges.
    pub fn observe(view: View<'_>, state: &PoolState, pool: &IPPool, is_anywhere: bool) -> Self {
        let own = (state.addresses().filter_map(Address::ip))
            .chain(state.claims.iter().filter_map(|it| state.lost_address(it)));
        let reach = if is_anywhere { Reach::Everywhere } else { Reach::of(pool, own) };
        let mut all = Self::default();
        all.add_servers(pool);
        all.add_awaited(pool, &state.missing);
        for (ip, owner, tenant) in reach.endpoints(view, &state.linked) {
            all.add_server(ip, Server { role: ENDPOINT, owner, tenant });
        }
        for &ip in &state.missing.endpoints {
            let owner = "a missing cluster".into();
            all.servers.entry(ip).or_insert(Server { role: ENDPOINT, owner, tenant: None });
        }
        if !pool.spec.separate_network {
            all.add_stored(view, &reach, pool);
            for other in reach.neighbours(view, pool) {
                all.add_pool(view, pool, &other);
            }
        }
        all
    }

    /// Adds other pools' IPAddresses, even if their pool is missing or no longer has a range for
    /// them.
    fn add_stored(&mut self, view: View<'_>, reach: &Reach, pool: &IPPool) {
        let metal3 = reach.find(view).into_iter().map(Address::Metal3);
        let all = metal3.chain(reach.find(view).into_iter().map(Address::Capi));
        let mut shares = HashMap::new();
        for address in all.filter(|it| it.pool_name() != pool.name()) {
            let is_shared =
                *shares.entry(address.pool_name().to_owned()).or_insert_with_key(|name| {
                    view.get::<IPPool>(name)
                        .is_none_or(|it| it.spec.shares_network_with(&pool.spec))
                });
            if let Some(ip) = address.ip().filter(|_| is_shared) {
                self.add(ip, Taken::Stored(address));
            }
        }
    }

    fn add_pool(&mut self, view: View<'_>, pool: &IPPool, other: &Arc<IPPool>) {
        self.add_servers(other);
        let mut count = 0;
        for claim in Claim::find(view, index::POOL, other.name()) {
            let Some(ip) = state::given_address(&claim, Some(other)) else { continue };
            count += 1;
            if !self.taken.contains_key(&ip) {
                self.add(ip, Taken::Lost(claim));
            }
        }
        // If both pools preallocate an address, the first claim to ask gets it.
        let own: HashSet<_> = wire::preallocations(pool).map(|(_, ip)| ip).collect();
        for (_, ip) in wire::preallocations(other).filter(|(_, ip)| !own.contains(ip)) {
            self.add(ip, Taken::Preallocated(other.clone()));
        }
        // A paused pool does not update its list of awaited addresses, so count what has arrived.
        let awaited = Inventory::awaited(other);
        let stored = || Address::find(view, index::POOL, other.name()).len();
        if awaited.count.is_some_and(|all| all > count && all > stored()) {
            self.obstacle = awaited.obstacle().map(|what| inventory::waiting(other.name(), &what));
        }
        self.add_awaited(other, &awaited);
    }

    fn add_awaited(&mut self, pool: &IPPool, awaited: &Inventory) {
        for &ip in awaited.addresses.keys() {
            self.add(ip, Taken::Awaited(pool.name().into()));
        }
    }

    fn add(&mut self, ip: IpAddr, taken: Taken) {
        self.taken.entry(ip).or_default().push(taken);
    }

    fn add_servers(&mut self, pool: &IPPool) {
        for (ip, role) in wire::servers(pool) {
            let owner = format!("IPPool {}", pool.name());
            self.add_server(ip, Server { role, owner, tenant: None });
        }
    }

    fn add_server(&mut self, ip: IpAddr, server: Server) {
        let tenant = server.tenant.clone();
        self.servers.entry(ip).or_insert(server).tenant.take_if(|it| Some(&*it) != tenant.as_ref());
    }

    /// Why a tenant's claim must not have the address that it asks for: it is another party's server.
    pub fn denies(&self, tenant: &str, requested: &str) -> Option<String> {
        let ip = wire::address(requested)?;
        let server = self.server(ip).filter(|it| it.tenant.as_deref() != Some(tenant))?;
        Some(format!("{ip} is {server}"))
    }

    pub fn taken(&self, ip: IpAddr) -> &[Taken] {
        self.taken.get(&ip).map_or(&[], Vec::as_slice)
    }

    pub fn server(&self, ip: IpAddr) -> Option<&Server> {
        self.servers.get(&ip)
    }

    /// One of the addresses that are kept for a restore.
    pub fn awaited(&self) -> Option<(IpAddr, &Taken)> {
        self.taken.iter().find_map(|(ip, all)| {
            Some((*ip, all.first().filter(|it| matches!(it, Taken::Awaited(_)))?))
        })
    }

    /// The pool without its servers' addresses, as sent to the provider for claims that take any
    /// address.
    pub fn narrow(&self, pool: &IPPool) -> Pool {
        wire::pool_without(pool, self.servers.keys().copied())
    }

    /// The pool's `own` addresses, plus those that its neighbours have taken.
    pub fn in_use(&self, mut own: Vec<AddressRange>) -> Vec<AddressRange> {
        own.extend(wire::merged(self.taken.keys().copied()));
        own
    }
}

/// Worded to complete "the address is …".
impl fmt::Display for Taken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stored(it) => write!(f, "{} of IPPool {}", it.holder(), it.pool_name()),
            Self::Lost(claim) => write!(f, "held by {claim} of IPPool {}", claim.pool().name),
            Self::Preallocated(pool) => write!(f, "preallocated in IPPool {}", pool.name()),
            Self::Awaited(pool) => write!(f, "kept for the restore of IPPool {pool}"),
        }
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.role, self.owner)
    }
}
