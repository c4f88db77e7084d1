//! Each call as reads and writes of NetBox.

mod release;

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use ferrule_proto::ipam::v1::{
    AllocateRequest, Lease, LeaseRequest, ListResponse, Pool, UsageRequest,
    allocate_result::Outcome,
};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::{
    NetBoxArgs, SettingsError,
    doubts::Doubts,
    mark::Marks,
    netbox::{Error, NetBox, Record},
    plan::{self, Refusals, Step, View},
    policy::Grant,
    restart::Restart,
    scope::{Fault, Scope},
    span::Span,
};

/// How often one call reads NetBox before it leaves the field to other writers.
const ROUNDS: usize = 16;

#[derive(Debug)]
pub struct Ledger {
    netbox: NetBox,
    grants: Vec<Grant>,
    doubts: Doubts,
    restart: Restart,
    turns: parking_lot::Mutex<HashMap<Marks, Weak<Mutex<()>>>>,
}

impl Ledger {
    pub async fn new(args: &NetBoxArgs) -> Result<Self, SettingsError> {
        Ok(Self {
            netbox: NetBox::new(args).await?,
            grants: args.allow.clone(),
            doubts: Doubts::new(args.settle),
            restart: Restart::new(args.settle),
            turns: parking_lot::Mutex::default(),
        })
    }

    /// Answers a request that is well formed. Whatever is recorded before a failure or a
    /// cancellation stays, and a repeat goes on from there.
    pub async fn allocate(
        &self,
        pool: &Pool,
        marks: &Marks,
        request: &AllocateRequest,
    ) -> Result<Vec<Outcome>, Fault> {
        // First of all, so that no later release overtakes this call.
        let _turn = self.turn(marks).await;
        let keys = || request.requests.iter().map(|claim| &claim.lease_key);
        keys().for_each(|key| self.restart.note_request(marks, key));
        let outcomes = self.lease(pool, marks, request).await;
        if !matches!(outcomes, Err(Fault::NetBox(_))) {
            keys().for_each(|key| self.restart.note_answer(marks, key));
        }
        outcomes
    }

    async fn lease(
        &self,
        pool: &Pool,
        marks: &Marks,
        request: &AllocateRequest,
    ) -> Result<Vec<Outcome>, Fault> {
        let scope = Scope::resolve(&self.netbox, &self.grants, pool).await?;
        // Those of the pool's records that an edit has left outside its scope.
        let mut strays = self.records_of(marks).await?;
        strays.retain(|record| !record.is_in(scope.vrf, &scope.networks));
        let mut view = self.view(&scope).await?;
        let mut refusals = Refusals::new();
        for _ in 0..ROUNDS {
            view.records.extend(strays.iter().cloned());
            view.records.sort_by_key(|record| record.id);
            let step = plan::next_step(request, marks, &scope, &view, &refusals);
            let mut made = Vec::new();
            match step.map_err(|_| Error::Malformed)? {
                Step::Answer(outcomes) => return Ok(outcomes),
                Step::Withdraw(records) => {
                    for record in records {
                        self.delete(record).await?;
                        strays.retain(|stray| stray.id != record.id);
                    }
                }
                Step::Record(leases) => {
                    for (claim, lease) in leases {
                        match self.record(&scope, marks, claim, &lease).await {
                            Err(Error::Refused(why)) => {
                                refusals.insert((lease.lease_key, lease.address), why);
                            }
                            outcome => made.push(outcome?),
                        }
                    }
                }
            }
            view.records = self.netbox.records_in(scope.vrf, &scope.networks).await?;
            made.retain(|new| view.records.iter().all(|record| record.id != new.id));
            if !made.is_empty() {
                // Each further round would make them again.
                for record in made {
                    self.netbox.delete(record.id).await?;
                }
                return Err(Error::Unlisted.into());
            }
        }
        Err(Error::Contended.into())
    }

    /// The leases whose records have an id above `after`, which is also the page token.
    pub async fn list(&self, marks: &Marks, after: u64) -> Result<ListResponse, Error> {
        let (records, next) = self.netbox.page_of_marked(marks.stem(), after).await?;
        let leases = records.iter().filter_map(|r| Some(plan::lease(marks.key(&r.mark)?, r)));
        let next_page_token = next.map(|id| id.to_string()).unwrap_or_default();
        Ok(ListResponse { leases: leases.collect(), next_page_token, stateless: false })
    }

    /// The request with NetBox's part filled in, for the built-in server to count.
    pub async fn usage(&self, pool: &Pool, request: &UsageRequest) -> Result<UsageRequest, Fault> {
        let scope = Scope::resolve(&self.netbox, &self.grants, pool).await?;
        let in_use = self.view(&scope).await?.in_use(&scope, &request.in_use);
        Ok(UsageRequest { pool: Some(scope.pool), in_use })
    }

    /// Lets one call at a time write for a pool.
    async fn turn(&self, marks: &Marks) -> OwnedMutexGuard<()> {
        let turn = {
            let mut turns = self.turns.lock();
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = turns.get(marks).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(marks.clone(), Arc::downgrade(&turn));
            turn
        };
        turn.lock_owned().await
    }

    async fn view(&self, scope: &Scope) -> Result<View, Error> {
        let prefixes = async {
            let mut blocks = Vec::new();
            for &parent in &scope.parents {
                blocks.extend(self.netbox.taken_prefixes(scope.vrf, parent).await?);
            }
            Ok(blocks)
        };
        let (records, ranges, prefixes) = tokio::try_join!(
            self.netbox.records_in(scope.vrf, &scope.networks),
            self.netbox.taken_ranges(scope.vrf),
            prefixes,
        )?;
        let own: Vec<_> = scope.pool.ranges.iter().filter_map(Span::of).collect();
        let mut blocks = [ranges, prefixes].concat();
        blocks.retain(|block| own.iter().any(|&range| block.takes_from(range)));
        Ok(View { records, blocks })
    }

    /// The pool's records, wherever they are. Call this in the pool's turn.
    async fn records_of(&self, marks: &Marks) -> Result<Vec<Record>, Error> {
        let records = self.netbox.records_marked(marks.stem()).await?;
        for record in &records {
            self.doubts.account_for(&record.mark);
        }
        Ok(records)
    }

    async fn record(
        &self,
        scope: &Scope,
        marks: &Marks,
        claim: &LeaseRequest,
        lease: &Lease,
    ) -> Result<Record, Error> {
        let mark = marks.mark(&lease.lease_key);
        let address = format!("{}/{}", lease.address, lease.prefix);
        self.doubts.raise(&mark);
        let outcome = self.netbox.create(scope.vrf, &address, &mark, &describe(claim)).await;
        if !outcome.as_ref().is_err_and(Error::leaves_doubt) {
            self.doubts.account_for(&mark);
        }
        let record = outcome?;
        if record.mark != mark {
            // Nothing would ever find it again.
            self.netbox.delete(record.id).await?;
            return Err(self.netbox.no_field());
        }
        tracing::info!(id = record.id, address, mark, "created a record");
        Ok(record)
    }

    /// Whether this request deleted it. If not, it is gone, or the token may no longer see it.
    async fn delete(&self, record: &Record) -> Result<bool, Error> {
        let is_deleted = self.netbox.delete(record.id).await?;
        if is_deleted {
            tracing::info!(id = record.id, address = %record.address, mark = record.mark, "deleted a record");
        }
        Ok(is_deleted)
    }
}

/// For people who come across the record. NetBox takes 200 characters.
fn describe(claim: &LeaseRequest) -> String {
    let names = [
        ("machine", &claim.machine_name),
        ("host", &claim.host_name),
        ("claim", &claim.claim_name),
    ];
    let known = names.iter().filter(|(_, name)| !name.is_empty());
    let parts: Vec<_> = known.map(|(kind, name)| format!("{kind} {name}")).collect();
    format!("Ferrule: {}", parts.join(", ")).chars().take(200).collect()
}
