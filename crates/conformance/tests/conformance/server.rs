//! A server with records in memory, which can be given one flaw.

use std::{collections::HashSet, sync::Arc, time::Duration};

use ferrule_proto::ipam::v1::{
    AddressRange, AllocateRequest, AllocateResponse, AllocateResult, Failure, FailureReason, Lease,
    ListRequest, ListResponse, Pool, ReleaseRequest, ReleaseResponse, ReleaseResult, UsageRequest,
    UsageResponse, allocate_result::Outcome, ipam_server::Ipam,
};
use ferrule_service::CancellationToken;
use parking_lot::Mutex;
use tonic::{Request, Response, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    AnswersInReverse,
    AddsTheMask,
    ForgetsItsLeases,
    LeasesAgain,
    PutsInUseBeforeItsRecords,
    ServesACopiedKey,
    PicksBeforeItLocks,
    LooksUpBeforeItLocks,
    ListsOnePage,
    ListsEveryPool,
    CountsNoLeases,
    NeverReleases,
    FailsAnUnknownRelease,
    ReleasesByAddress,
    ReleasesByKeyPrefix,
    ReleasesInEveryPool,
    NeedsRangesToRelease,
    IgnoresRequests,
    GivesNoReason,
    IgnoresInUse,
    IgnoresExclusions,
    IgnoresPreallocations,
    FailsTheCallWhenFull,
    FailsTheCallForABadPool,
    ListsWithoutAPool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub pool: String,
    pub lease: Lease,
}

#[derive(Clone, Default)]
pub struct Server {
    pub flaw: Option<Flaw>,
    pub records: Arc<Mutex<Vec<Record>>>,
    /// Cancelled in the midst of the first Allocate, which then takes a while.
    pub interrupt: Option<CancellationToken>,
    /// Every Allocate is recorded, and then fails.
    pub loses_replies: bool,
}

const PAGE: usize = 2;

impl Server {
    fn has(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    /// Serves a request, with `before` as the records at the start of the call.
    fn serve(&self, request: &AllocateRequest, before: &[Record]) -> Result<Vec<Outcome>, Status> {
        let mut records = self.records.lock();
        let mut request = request.clone();
        let pool = request.pool.get_or_insert_default();
        let name = pool.name.clone();
        match self.flaw {
            Some(Flaw::IgnoresExclusions) => pool.excluded.clear(),
            Some(Flaw::IgnoresPreallocations) => pool.preallocations.clear(),
            Some(Flaw::IgnoresInUse) => request.in_use.clear(),
            Some(Flaw::IgnoresRequests) => {
                request.requests.iter_mut().for_each(|claim| claim.requested_address.clear());
            }
            _ => {}
        }
        let looked_up = if self.has(Flaw::LooksUpBeforeItLocks) { before } else { &records };
        let known = |key: &str| {
            let record = looked_up.iter().find(|r| r.pool == name && r.lease.lease_key == key)?;
            let held = request.in_use.iter().any(|range| range.first == record.lease.address);
            let overruled = held && self.has(Flaw::PutsInUseBeforeItsRecords);
            (!overruled && !self.has(Flaw::LeasesAgain)).then(|| record.lease.clone())
        };
        let old: Vec<_> = request.requests.iter().map(|claim| known(&claim.lease_key)).collect();
        let mut is_old = old.iter().map(Option::is_some);
        request.requests.retain(|_| is_old.next() == Some(false));
        match self.flaw {
            Some(Flaw::ForgetsItsLeases) => {}
            Some(Flaw::PicksBeforeItLocks) => request.in_use.extend(in_use(before)),
            _ => request.in_use.extend(in_use(&records)),
        }
        let mut new =
            ferrule_ipam::allocate(&request)?.results.into_iter().filter_map(|r| r.outcome);
        let outcomes = old.into_iter().filter_map(|old| {
            old.map(Outcome::Lease).or_else(|| {
                new.next().inspect(|outcome| {
                    if let Outcome::Lease(lease) = outcome {
                        records.push(Record { pool: name.clone(), lease: lease.clone() });
                    }
                })
            })
        });
        Ok(outcomes.collect())
    }

    fn distort(&self, outcomes: &mut [Outcome]) -> Result<(), Status> {
        if self.has(Flaw::AnswersInReverse) {
            outcomes.reverse();
        }
        let first = outcomes.first().cloned();
        for outcome in outcomes {
            match (self.flaw, &mut *outcome) {
                (Some(Flaw::AddsTheMask), Outcome::Lease(lease)) => lease.address += "/24",
                (Some(flaw), Outcome::Failure(failure)) => match (flaw, failure.reason()) {
                    (Flaw::GivesNoReason, FailureReason::InUse) => failure.reason = 0,
                    (Flaw::FailsTheCallWhenFull, FailureReason::Exhausted) => {
                        return Err(Status::resource_exhausted("full"));
                    }
                    (Flaw::ServesACopiedKey, FailureReason::DuplicateLeaseKey) => {
                        *outcome = first.clone().unwrap();
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        Ok(())
    }
}

fn in_use(records: &[Record]) -> impl Iterator<Item = AddressRange> {
    let addresses: HashSet<_> = records.iter().map(|record| record.lease.address.clone()).collect();
    addresses.into_iter().map(|address| AddressRange { first: address.clone(), last: address })
}

fn named(pool: Option<Pool>) -> Result<Pool, Status> {
    pool.filter(|pool| !pool.name.is_empty()).ok_or_else(|| Status::invalid_argument("no pool"))
}

#[tonic::async_trait]
impl Ipam for Server {
    async fn allocate(
        &self,
        call: Request<AllocateRequest>,
    ) -> Result<Response<AllocateResponse>, Status> {
        let judged = ferrule_ipam::allocate(call.get_ref())?;
        if judged.invalid_pool.is_some() {
            if self.has(Flaw::FailsTheCallForABadPool) {
                return Err(Status::invalid_argument("bad pool"));
            }
            return Ok(Response::new(judged));
        }
        let before = self.records.lock().clone();
        self.interrupt.iter().for_each(CancellationToken::cancel);
        let racy = self.has(Flaw::PicksBeforeItLocks) || self.has(Flaw::LooksUpBeforeItLocks);
        if racy || self.interrupt.is_some() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        let mut outcomes = self.serve(call.get_ref(), &before)?;
        if self.loses_replies {
            return Err(Status::unavailable("the reply is lost"));
        }
        self.distort(&mut outcomes)?;
        let results = outcomes.into_iter().map(|outcome| AllocateResult { outcome: Some(outcome) });
        Ok(Response::new(AllocateResponse { results: results.collect(), invalid_pool: None }))
    }

    async fn release(
        &self,
        call: Request<ReleaseRequest>,
    ) -> Result<Response<ReleaseResponse>, Status> {
        let ReleaseRequest { pool, releases } = call.into_inner();
        let pool = named(pool)?;
        let mut records = self.records.lock();
        let results = releases.iter().map(|release| {
            let count = records.len();
            records.retain(|Record { pool: name, lease }| {
                let (here, same) = (*name == pool.name, lease.lease_key == release.lease_key);
                !match self.flaw {
                    Some(Flaw::NeverReleases) => false,
                    Some(Flaw::ReleasesByAddress) => {
                        here && (same || lease.address == release.address)
                    }
                    Some(Flaw::ReleasesByKeyPrefix) => {
                        here && lease.lease_key.starts_with(&release.lease_key)
                    }
                    Some(Flaw::ReleasesInEveryPool) => same,
                    Some(Flaw::NeedsRangesToRelease) => here && same && !pool.ranges.is_empty(),
                    _ => here && same,
                }
            });
            let fails = records.len() == count && self.has(Flaw::FailsAnUnknownRelease);
            ReleaseResult { failure: fails.then(Failure::default) }
        });
        Ok(Response::new(ReleaseResponse { results: results.collect() }))
    }

    async fn list(&self, call: Request<ListRequest>) -> Result<Response<ListResponse>, Status> {
        let ListRequest { pool, page_token } = call.into_inner();
        let pool =
            if self.has(Flaw::ListsWithoutAPool) { pool.unwrap_or_default() } else { named(pool)? };
        let records = self.records.lock();
        let own = records.iter().filter(|r| r.pool == pool.name || self.has(Flaw::ListsEveryPool));
        let skip = page_token.parse().unwrap_or(0);
        let leases: Vec<_> = own.skip(skip).take(PAGE).map(|r| r.lease.clone()).collect();
        let more = leases.len() == PAGE && !self.has(Flaw::ListsOnePage);
        let next_page_token = if more { (skip + PAGE).to_string() } else { String::new() };
        Ok(Response::new(ListResponse { leases, next_page_token, stateless: false }))
    }

    async fn usage(&self, call: Request<UsageRequest>) -> Result<Response<UsageResponse>, Status> {
        let mut request = call.into_inner();
        if !self.has(Flaw::CountsNoLeases) {
            request.in_use.extend(in_use(&self.records.lock()));
        }
        Ok(Response::new(ferrule_ipam::usage(&request)?))
    }
}
