//! A pool's status: a view of the ledger, for people. No decision reads it.

use std::collections::BTreeMap;

use ferrule_api::{Time, ipam::IPPool};
use ferrule_proto::ipam::v1::{UsageRequest, UsageResponse};
use jiff::Timestamp;

use super::{Job, conflicts, ledger::Ledger, neighbours::Neighbours, release, switch::Hold, vet};
use crate::{
    address::Address,
    condition::{self, PAUSED, READY, Verdict, some_of},
    engine::{Next, Plan, Write},
    meta::Meta,
    services::ServiceError,
};

/// How much of `status.indexes` is shown. The whole object has to stay well under etcd's 1.5 MiB.
const MAX_INDEX_BYTES: usize = 256 << 10;

/// What a pass has learned that the ledger does not show.
#[derive(Default)]
pub struct Findings {
    pub clashes: Vec<String>,
    /// The provider has offered an address with no prefix length.
    pub lacks_prefix: bool,
    /// Why a switch of provider holds the pool.
    pub hold: Option<Hold>,
    /// Why an address without a claim could not be released.
    pub unreleased: Option<String>,
}

impl Findings {
    /// Whether a switch has begun that the pool does not show. Its passes leave no pause to wait for.
    pub fn is_urgent(&self, pool: &IPPool) -> bool {
        let ready = pool.status.as_ref().and_then(|it| condition::find(&it.conditions, READY));
        matches!(self.hold, Some(Hold::Switching(_)))
            && ready.is_none_or(|ready| ready.status == "True")
    }
}

pub async fn write(job: Job<'_>, pool: &IPPool, findings: &Findings) -> Next {
    let neighbours = Neighbours::observe(job.view(), job.ledger, pool, false);
    let request = UsageRequest {
        pool: Some(neighbours.narrow(pool)),
        in_use: neighbours.in_use(job.ledger.in_use(|_| false)),
    };
    let usage = match (&findings.hold, job.ipam()) {
        (Some(Hold::Unavailable(error)), _) => Err(error.clone()),
        (_, Ok(ipam)) => ipam.usage(request).await,
        (_, Err(error)) => Err(error),
    };
    let status = status(job.ledger, pool, &neighbours, &usage, findings, job.now);
    let next = job.effects.apply(Plan::of(status)).await;
    match usage {
        Ok(usage) if usage.invalid_pool.is_some() => next.and(job.retry_if_external(pool).await),
        Err(error) if job.ledger.unknown_provider.is_none() => {
            next.and(Next::Failed(error.to_string()))
        }
        _ => next,
    }
}

pub fn status(
    ledger: &Ledger,
    pool: &IPPool,
    neighbours: &Neighbours,
    usage: &Result<UsageResponse, ServiceError>,
    findings: &Findings,
    now: Timestamp,
) -> Option<Write> {
    let ready = ready(ledger, pool, neighbours, usage, findings);
    let exclusive = conflicts::verdict(ledger, pool, neighbours);
    let indexes = indexes(ledger);
    Write::status("update the status", pool, |pool| {
        let status = pool.status.get_or_insert_default();
        if status.indexes != indexes {
            (status.indexes, status.last_updated) = (indexes, Some(Time(now)));
        } else if status.last_updated.is_none() {
            status.last_updated.clone_from(&pool.metadata.creation_timestamp);
        }
        let mut set = |type_, verdict: Verdict| {
            verdict.set(type_, &mut status.conditions, &pool.metadata, now);
        };
        set(READY, ready);
        set(PAUSED, Verdict::paused(ledger.is_paused));
        set("AddressesClaimed", claimed(ledger, findings));
        set("AddressesExclusive", exclusive);
        set("AddressesRestored", ledger.missing.verdict(&ledger.key.name));
        if let Ok(usage) = usage {
            set(
                "AddressesAvailable",
                match &*usage.free {
                    "" => Verdict::no("InvalidConfiguration", ""),
                    "0" => {
                        let rest = ledger.resting().map(|it| format!("; {it}")).unwrap_or_default();
                        Verdict::no("PoolExhausted", format!("no address is free{rest}"))
                    }
                    _ => Verdict::yes("AddressesAvailable"),
                },
            );
            let count = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
            (status.total, status.used, status.free) =
                (count(&usage.total), count(&usage.used), count(&usage.free));
        }
    })
}

fn claimed(ledger: &Ledger, findings: &Findings) -> Verdict {
    if let Some(cause) = &findings.unreleased {
        let message = format!("cannot release an address that no claim holds: {cause}");
        return Verdict::no(release::FAILED, message);
    }
    let is_orphan = |it: &&Address| it.reusable_after().is_none() && !it.is_unused();
    let orphans: Vec<_> = ledger.loose.iter().filter(is_orphan).collect();
    if orphans.is_empty() {
        return Verdict::yes("NoOrphans");
    }
    let names = some_of(orphans.iter().map(|it| it.name()));
    let until = if orphans.iter().any(|it| it.is_deleting()) {
        "it is deleted and has no finalizer"
    } else {
        "it is deleted"
    };
    let message = format!("no claim holds IPAddress {names}; each stays reserved until {until}");
    Verdict::no("OrphanedAddresses", message)
}

fn ready(
    ledger: &Ledger,
    pool: &IPPool,
    neighbours: &Neighbours,
    usage: &Result<UsageResponse, ServiceError>,
    findings: &Findings,
) -> Verdict {
    if pool.is_deleting() {
        let names = some_of(ledger.addresses().map(Meta::name));
        return Verdict::no("Deleting", format!("waiting for IPAddress {names} to be released"));
    }
    if let (Some(name), None) = (&pool.spec.cluster_name, &ledger.cluster) {
        return Verdict::no("WaitingForCluster", format!("Cluster {name} does not exist"));
    }
    if let Some(cause) = &ledger.unknown_provider {
        return Verdict::no("UnknownProvider", cause);
    }
    if let Some(hold) = &findings.hold {
        return hold.verdict(ledger.provider());
    }
    if let Some(fault) = vet::unusable(pool, findings.lacks_prefix) {
        return Verdict::no("InvalidConfiguration", fault);
    }
    if ledger.missing.obstacle().is_some() {
        return ledger.missing.verdict(pool.name());
    }
    if let Some(obstacle) = &neighbours.obstacle {
        return obstacle.clone();
    }
    match (usage.as_ref().map(|usage| &usage.invalid_pool), findings.clashes.first()) {
        (Err(error), _) => Verdict::no("ServiceUnavailable", error),
        (Ok(Some(invalid)), _) => {
            Verdict::no("InvalidConfiguration", ferrule_wire::ipam::explain_invalid(invalid))
        }
        (Ok(None), Some(clash)) => Verdict::no("NameClash", clash),
        (Ok(None), None) => Verdict::yes("Ready"),
    }
}

/// Claim names to addresses, oldest first for as long as there is room.
fn indexes(ledger: &Ledger) -> BTreeMap<String, String> {
    const JSON_PUNCTUATION: usize = 6;
    let held = ledger.addresses().filter(|address| !address.is_released());
    let held = held.map(|address| (address.claim_name(), address.text().to_owned()));
    let lost = (ledger.accounts.iter())
        .filter_map(|it| Some((it.claim.name(), ledger.lost_address(it)?.to_string())));
    let (mut indexes, mut bytes) = (BTreeMap::new(), 0);
    for (claim, address) in lost.chain(held) {
        bytes += claim.len() + address.len() + JSON_PUNCTUATION;
        if bytes > MAX_INDEX_BYTES {
            break;
        }
        indexes.entry(claim.to_owned()).or_insert(address);
    }
    indexes
}
