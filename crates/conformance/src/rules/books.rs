//! Listing, counting, and running out.

use ferrule_proto::ipam::v1::{FailureReason, Pool};

use super::allocation::distinct;
use crate::{
    MOST_FREE,
    answers::words,
    halt::{Halt, Step, broken, ensure},
    session::{BATCH, Session, claim, claims, ending, pairs},
};

pub async fn list(s: &Session) -> Step {
    let leases = s.leases(&s.request(claims(5))).await?;
    let expected = if s.stateless { Vec::new() } else { pairs(&leases) };
    let listed = s.list(&s.pool).await?;
    let right = listed.iter().filter(|lease| expected.contains(lease)).count();
    ensure!(
        listed == expected,
        "List gave {} leases, with {right} of the {} that it should",
        listed.len(),
        expected.len()
    );
    // A server that matches names loosely takes this for the same pool.
    let name = s.pool.name[..s.pool.name.len() - 1].to_owned();
    let others = s.list(&Pool { name, ..s.pool.clone() }).await?;
    ensure!(others.is_empty(), "List gave {} leases for a pool that has none", others.len());
    Ok(())
}

pub async fn usage(s: &Session) -> Step {
    let (used, free) = counts(s).await?;
    s.lease([claim(), claim()]).await?;
    let (used_now, free_now) = counts(s).await?;
    ensure!(
        used_now.checked_sub(used) == Some(2) && free.checked_sub(free_now) == Some(2),
        "two leases took used from {used} to {used_now}, and free from {free} to {free_now}"
    );
    Ok(())
}

/// Used and free.
async fn counts(s: &Session) -> Step<(u128, u128)> {
    let usage = s.usage(&s.pool).await?;
    let number = |text: &str| text.parse::<u128>().map_err(|_| broken!("{text:?} is not a count"));
    let (total, used, free) = (number(&usage.total)?, number(&usage.used)?, number(&usage.free)?);
    ensure!(used.checked_add(free) == Some(total), "{used} used and {free} free are not {total}");
    Ok((used, free))
}

pub async fn exhaustion(s: &Session) -> Step {
    let too_large = || Halt::Skip(format!("the pool has more than {MOST_FREE} free addresses"));
    if counts(s).await.is_ok_and(|(_, free)| free > MOST_FREE) {
        return Err(too_large());
    }
    let (mut leases, mut full) = (Vec::new(), false);
    while !full {
        for answer in s.allocate(&s.request(claims(BATCH))).await? {
            match answer {
                Ok(lease) => leases.push(lease),
                Err(failure) if failure.reason() == FailureReason::Exhausted => full = true,
                other => return Err(broken!("a claim on a full pool got {}", words(&other))),
            }
        }
        distinct(&leases)?;
        if leases.len() as u128 > MOST_FREE {
            return Err(too_large());
        }
    }
    let freed = leases.first().ok_or_else(|| broken!("the pool is full though it is unused"))?;
    s.release(&s.pool, vec![ending(freed)]).await?;
    s.lease([claim()]).await.map(drop)
}
