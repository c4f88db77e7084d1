//! The parts of a request that only a faulty caller gets wrong, which fail the whole call.

use ferrule_proto::ipam::v1::{AddressRange, Pool};
use ferrule_service::InvalidArgument;

use crate::{
    address::{Address, Span},
    set::AddressSet,
};

pub fn pool(pool: Option<&Pool>) -> Result<&Pool, InvalidArgument> {
    match pool {
        None => Err(InvalidArgument::new("pool", "is required")),
        Some(pool) if pool.name.is_empty() => Err(InvalidArgument::new("pool.name", "is required")),
        Some(pool) => Ok(pool),
    }
}

pub fn lease_keys<'a>(
    list: &str,
    mut keys: impl ExactSizeIterator<Item = &'a String>,
) -> Result<(), InvalidArgument> {
    InvalidArgument::check_batch(list, keys.len())?;
    match keys.position(String::is_empty) {
        Some(i) => Err(InvalidArgument::new(format!("{list}[{i}].lease_key"), "is required")),
        None => Ok(()),
    }
}

/// Skipping an entry that cannot be read could lease its addresses a second time.
pub fn in_use(ranges: &[AddressRange]) -> Result<AddressSet, InvalidArgument> {
    let spans = ranges.iter().enumerate().map(|(index, range)| {
        let blame = |field| {
            move |problem| InvalidArgument::new(format!("in_use[{index}].{field}"), problem)
        };
        let first = Address::parse(&range.first).map_err(blame("first"))?;
        let last = Address::parse(&range.last).map_err(blame("last"))?;
        Span::checked(first, last).map_err(blame("last"))
    });
    spans.collect()
}
