//! Counts a pool's addresses.

use ferrule_proto::ipam::v1::{UsageRequest, UsageResponse};
use ferrule_service::InvalidArgument;

use crate::{address::Span, request, set::AddressSet, unusable::parse_usable};

/// Counts what is used, and what is free: exactly as many as [`allocate`](crate::allocate) would
/// still lease to claims for any address.
pub fn usage(request: &UsageRequest) -> Result<UsageResponse, InvalidArgument> {
    let pool = request::pool(request.pool.as_ref())?;
    let mut taken = request::in_use(&request.in_use)?;
    let pool = match parse_usable(pool) {
        Ok(pool) => pool,
        Err(invalid) => {
            return Ok(UsageResponse { invalid_pool: Some(invalid), ..UsageResponse::default() });
        }
    };
    taken.extend(pool.preallocations.values().copied().filter(|&ip| !pool.excluded.contains(ip)));
    let unavailable = pool.unavailable(taken.clone());

    // No address is counted twice and these not at all, so the sums cannot overflow.
    let mut counted = AddressSet::from_iter(Span::NOT_ADDRESSES);
    let (mut used, mut free) = (0, 0);
    for range in &pool.ranges {
        for part in counted.gaps(range.span) {
            used += part.size() - taken.gaps(part).map(Span::size).sum::<u128>();
            free += unavailable.gaps(part).map(|gap| range.host_addresses(gap)).sum::<u128>();
        }
        counted.insert(range.span);
    }
    Ok(UsageResponse {
        total: (used + free).to_string(),
        used: used.to_string(),
        free: free.to_string(),
        invalid_pool: None,
    })
}
