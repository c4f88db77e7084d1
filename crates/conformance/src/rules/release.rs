//! What a release ends, and what it must not.

use ferrule_proto::ipam::v1::{
    AllocateRequest, FailureReason, Lease, LeaseRelease, LeaseRequest, Pool,
};

use super::allocation::distinct;
use crate::{
    halt::{Step, ensure},
    session::{Session, claim, claim_for, ending, pairs},
};

pub async fn release(s: &Session) -> Step {
    let first = claim();
    let [lease] = s.lease([first.clone()]).await?;
    // The caller may never have learned the address.
    let by_key = LeaseRelease { address: String::new(), ..ending(&lease) };
    s.release(&s.pool, vec![by_key]).await?;
    is_free(s, &lease).await?;
    s.lease([first]).await.map(drop)
}

pub async fn repeat(s: &Session) -> Step {
    let [lease] = s.lease([claim()]).await?;
    s.release(&s.pool, vec![ending(&lease)]).await?;
    let unknown = LeaseRelease { lease_key: claim().lease_key, ..LeaseRelease::default() };
    s.release(&s.pool, vec![ending(&lease), unknown]).await
}

/// The late release of a claim whose successor has its name and its address.
pub async fn by_key(s: &Session) -> Step {
    let stem = claim();
    let successor = LeaseRequest { lease_key: format!("{}0", stem.lease_key), ..stem.clone() };
    let leases = s.lease([successor]).await?;
    let late = LeaseRelease {
        lease_key: stem.lease_key,
        claim_name: stem.claim_name,
        ..ending(&leases[0])
    };
    // Whether that succeeds is for another rule.
    let _ = s.release(&s.pool, vec![late]).await;
    ensure!(s.list(&s.pool).await? == pairs(&leases), "the release of another key ended a lease");
    Ok(())
}

/// A claim that is copied to another pool, key and all.
pub async fn pool_scope(s: &Session) -> Step {
    let original = claim();
    let leases = s.lease([original.clone()]).await?;
    let other = Pool { name: format!("{}-copy", s.pool.name), ..s.pool.clone() };
    let mut request = AllocateRequest { pool: Some(other.clone()), ..s.request(vec![original]) };
    // A server may give each pool addresses of its own.
    request.in_use.push(crate::session::only(&leases[0].address));
    let copies = s.leases(&request).await?;
    distinct(&[leases.as_slice(), &copies].concat())?;
    s.release(&other, copies.iter().map(ending).collect()).await?;
    ensure!(s.list(&s.pool).await? == pairs(&leases), "a release in another pool ended a lease");
    Ok(())
}

/// The pool may be gone by then, or belong to another provider.
pub async fn bare_pool(s: &Session) -> Step {
    let [lease] = s.lease([claim()]).await?;
    let Pool { namespace, name, .. } = s.pool.clone();
    let bare = Pool { namespace, name, ..Pool::default() };
    let whole = s.list(&s.pool).await?;
    ensure!(s.list(&bare).await? == whole, "List gave other leases for the bare pool");
    s.release(&bare, vec![ending(&lease)]).await?;
    is_free(s, &lease).await
}

async fn is_free(s: &Session, lease: &Lease) -> Step {
    let address = &lease.address;
    let listed = s.list(&s.pool).await?.into_iter().any(|(key, _)| key == lease.lease_key);
    ensure!(!listed, "{address} is still listed after its release");
    let answers = s.allocate(&s.request(vec![claim_for(address)])).await?;
    let taken = matches!(answers.as_slice(), [Err(no)] if no.reason() == FailureReason::InUse);
    ensure!(!taken, "{address} is still in use after its release");
    Ok(())
}
