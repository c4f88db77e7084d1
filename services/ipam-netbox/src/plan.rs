//! From what NetBox holds to the next writes, or to the answer.

use std::{
    collections::{HashMap, HashSet},
    net::IpAddr,
};

use ferrule_proto::ipam::v1::{
    AddressRange, AllocateRequest, Failure, FailureReason, Lease, LeaseRequest, Pool,
    allocate_result::Outcome,
};
use ferrule_service::InvalidArgument;

use crate::{
    mark::Marks,
    netbox::{Block, Record},
    scope::Scope,
    span::Span,
};

/// One reading of NetBox.
#[derive(Debug)]
pub struct View {
    /// The pool's records and all others in its scope, oldest first.
    pub records: Vec<Record>,
    /// What is taken from the pool's ranges without records.
    pub blocks: Vec<Block>,
}

/// NetBox's reasons for refusing to record an address for a key.
pub type Refusals = HashMap<(String, String), String>;

#[derive(Debug)]
pub enum Step<'a> {
    /// Delete these records of the pool's, which lost a race, and read again.
    Withdraw(Vec<&'a Record>),
    /// Record these leases, and read again.
    Record(Vec<(&'a LeaseRequest, Lease)>),
    Answer(Vec<Outcome>),
}

impl View {
    /// What the caller holds, and what NetBox does.
    pub fn in_use(&self, scope: &Scope, callers: &[AddressRange]) -> Vec<AddressRange> {
        let records = self.records.iter().filter(|record| record.vrf == scope.vrf);
        let spans = records.map(|record| Span::from(record.address.addr()));
        let spans = spans.chain(self.blocks.iter().map(|block| block.span)).map(AddressRange::from);
        spans.chain(callers.iter().cloned()).collect()
    }

    /// The part that NetBox's blocks have in a failure.
    fn blame(&self, failure: &Failure) -> Option<String> {
        let address = failure.address.parse::<IpAddr>().ok();
        let block = match failure.reason() {
            FailureReason::InUse => self
                .blocks
                .iter()
                .find(|block| address.is_some_and(|it| block.span.covers(it.into()))),
            FailureReason::Exhausted => self.blocks.first(),
            _ => None,
        };
        block.map(Block::to_string)
    }
}

/// A lease is only ever answered from a record that was read back, and is the oldest both of its
/// address and of its key. NetBox creates records one at a time, so everyone agrees on which that
/// is, even in a VRF that allows duplicates.
pub fn next_step<'a>(
    request: &'a AllocateRequest,
    marks: &Marks,
    scope: &Scope,
    view: &'a View,
    refusals: &Refusals,
) -> Result<Step<'a>, InvalidArgument> {
    let keys: HashSet<_> = request.requests.iter().map(|claim| claim.lease_key.as_str()).collect();
    let (mut oldest, mut held, mut losers) = (HashMap::new(), HashMap::new(), Vec::new());
    for record in &view.records {
        let first = *oldest.entry((record.vrf, record.address.addr())).or_insert(record.id);
        match marks.key(&record.mark).filter(|key| keys.contains(key)) {
            Some(key) if first != record.id || held.contains_key(key) => losers.push(record),
            Some(key) => drop(held.insert(key, record)),
            None => {}
        }
    }
    if !losers.is_empty() {
        return Ok(Step::Withdraw(losers));
    }

    let known = |claim: &&LeaseRequest| held.contains_key(claim.lease_key.as_str());
    let (old, new): (Vec<_>, Vec<_>) = request.requests.iter().partition(known);
    let in_use = view.in_use(scope, &request.in_use);
    let mut picks = decide(scope.pool.clone(), in_use, new.into_iter().cloned().collect())?;
    let mut recorded = recorded_leases(&scope.pool, &old, &held)?.into_iter();

    let (mut writes, mut outcomes) = (Vec::new(), Vec::new());
    for claim in &request.requests {
        if known(&claim) {
            outcomes.extend(recorded.next());
            continue;
        }
        match picks.next() {
            Some(Outcome::Lease(lease)) => {
                // Had the refusal been a lost race, this reading would have led to another pick.
                match refusals.get(&(lease.lease_key.clone(), lease.address.clone())) {
                    Some(why) => outcomes.push(refused(&lease, why)),
                    None => writes.push((claim, lease)),
                }
            }
            Some(Outcome::Failure(mut failure)) => {
                let address = failure.address.parse::<IpAddr>().ok();
                let holder = address.and_then(|address| oldest.get(&(scope.vrf, address)));
                if let (FailureReason::InUse, Some(id)) = (failure.reason(), holder) {
                    failure.message = format!("{}: NetBox has it as record {id}", failure.message);
                } else if let Some(cause) = view.blame(&failure) {
                    failure.message = format!("{}: {cause}", failure.message);
                }
                outcomes.push(Outcome::Failure(failure));
            }
            None => {}
        }
    }
    Ok(if writes.is_empty() { Step::Answer(outcomes) } else { Step::Record(writes) })
}

/// The recorded addresses, each with the settings of the range that it is in.
fn recorded_leases(
    pool: &Pool,
    claims: &[&LeaseRequest],
    held: &HashMap<&str, &Record>,
) -> Result<Vec<Outcome>, InvalidArgument> {
    let records = claims.iter().filter_map(|claim| held.get_key_value(claim.lease_key.as_str()));
    let bare: Vec<_> = records.map(|(key, record)| lease(key, record)).collect();
    let requests = bare.iter().map(|lease| LeaseRequest {
        lease_key: lease.lease_key.clone(),
        requested_address: lease.address.clone(),
        ..LeaseRequest::default()
    });
    let open = Pool { excluded: Vec::new(), preallocations: [].into(), ..pool.clone() };
    let outcomes = decide(open, Vec::new(), requests.collect())?.zip(bare);
    let outcomes = outcomes.map(|(outcome, bare)| match outcome {
        // The pool has changed since. The lease stands, but the pool's gateway may not suit it.
        Outcome::Failure(failure) if failure.reason() != FailureReason::DuplicateLeaseKey => {
            Outcome::Lease(Lease { dns_servers: pool.dns_servers.clone(), ..bare })
        }
        outcome => outcome,
    });
    Ok(outcomes.collect())
}

/// What a record alone says of a lease.
pub fn lease(key: &str, record: &Record) -> Lease {
    Lease {
        lease_key: key.into(),
        address: record.address.addr().to_string(),
        prefix: record.address.prefix_len().into(),
        ..Lease::default()
    }
}

fn decide(
    pool: Pool,
    in_use: Vec<AddressRange>,
    requests: Vec<LeaseRequest>,
) -> Result<impl Iterator<Item = Outcome>, InvalidArgument> {
    let request = AllocateRequest { pool: Some(pool), in_use, requests };
    Ok(ferrule_ipam::allocate(&request)?.results.into_iter().filter_map(|result| result.outcome))
}

fn refused(lease: &Lease, why: &str) -> Outcome {
    let message = format!("NetBox refused to record {}: {why}", lease.address);
    Outcome::Failure(Failure { message, ..Failure::default() })
}
