//! A user's mistakes, and a caller's.

use ferrule_proto::ipam::v1::{
    AllocateRequest, FailureReason, LeaseRelease, LeaseRequest, ListRequest, Pool, ReleaseRequest,
    UsageRequest,
};
use tonic::{Code, Status};

use crate::{
    answers,
    halt::{Step, broken, ensure},
    session::{Session, claim, claims},
};

pub async fn invalid_pool(s: &Session) -> Step {
    let pool = Pool { gateway: "not-an-address".into(), ..s.pool.clone() };
    let request = AllocateRequest { pool: Some(pool.clone()), ..s.request(claims(2)) };
    let response = s.send(&request).await?;
    let usage = s.usage(&pool).await?;
    for (method, fault) in [("Allocate", &response.invalid_pool), ("Usage", &usage.invalid_pool)] {
        let blamed = fault.as_ref().is_some_and(|fault| fault.field == "gateway");
        ensure!(blamed, "{method} did not blame the field gateway, which is not an address");
    }
    for answer in answers::read(&request, response)? {
        let typed = answer.as_ref().is_err_and(|no| no.reason() == FailureReason::InvalidPool);
        ensure!(typed, "a claim on a faulty pool got {}", answers::words(&answer));
    }
    Ok(())
}

/// Release is not tried with an empty key: a server that matches keys loosely would take that for
/// every lease that it has.
pub async fn bad_requests(s: &Session) -> Step {
    let nameless = Pool { name: String::new(), ..s.pool.clone() };
    for (flaw, pool) in [("no pool", None), ("a pool with no name", Some(nameless))] {
        let request = AllocateRequest { pool: pool.clone(), ..AllocateRequest::default() };
        refused("Allocate", flaw, s.client().allocate(request).await.err())?;
        let releases = vec![LeaseRelease { lease_key: claim().lease_key, ..Default::default() }];
        let request = ReleaseRequest { pool: pool.clone(), releases };
        refused("Release", flaw, s.client().release(request).await.err())?;
        let request = ListRequest { pool: pool.clone(), ..ListRequest::default() };
        refused("List", flaw, s.client().list(request).await.err())?;
        let request = UsageRequest { pool, ..UsageRequest::default() };
        refused("Usage", flaw, s.client().usage(request).await.err())?;
    }

    let keyless = s.request(vec![LeaseRequest { lease_key: String::new(), ..claim() }]);
    let outcome = s.client().allocate(keyless).await;
    if outcome.is_ok() {
        s.note(&s.pool.name, "");
    }
    refused("Allocate", "no lease key", outcome.err())
}

fn refused(method: &str, flaw: &str, status: Option<Status>) -> Step {
    match status.map_or(Code::Ok, |status| status.code()) {
        Code::InvalidArgument => Ok(()),
        code => Err(broken!("{method} with {flaw} ended with {code:?}")),
    }
}
