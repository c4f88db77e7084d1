//! Reads leases on a template's behalf. Any IPAM provider may have written one, so what is read
//! from it is checked.

use std::collections::BTreeMap;

use ferrule_proto::renderer::v1::{Finding, Lease};
use ipnet::IpNet;

use crate::{
    address::{parse_ip, with_prefix},
    pool::{Mention, Pools},
};

/// Leases by pool name and slot.
pub(crate) type Leases<'a> = BTreeMap<(&'a str, &'a str), &'a Lease>;

/// The leases that were given for a template's pools.
#[derive(Clone, Copy)]
pub(crate) struct Given<'a, 'g> {
    pub(crate) pools: &'g Pools<'a>,
    pub(crate) leases: &'g Leases<'a>,
}

impl<'a> Given<'a, '_> {
    /// Takes a part of the lease that answers `mention`.
    pub(crate) fn read<T>(
        self,
        mention: &Mention<'a>,
        part: impl FnOnce(&'a Lease) -> Result<T, String>,
    ) -> Result<T, Finding> {
        let lease = self.leases.get(&(mention.name, self.pools.slot_for(mention))).copied();
        let part = lease.ok_or_else(|| "no lease was given".to_owned()).and_then(part);
        part.map_err(|why| mention.says(&why))
    }
}

/// The lease's address with its prefix length.
pub(crate) fn subnet(lease: &Lease) -> Result<IpNet, String> {
    with_prefix(parse_ip(&lease.address)?, lease.prefix.into())
}
