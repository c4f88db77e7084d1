//! A pool's status: a summary of its IPAddresses for people to read. No allocation depends on it.

use std::collections::BTreeMap;

use ferrule_api::{
    Time,
    ipam::IPPool,
    names::{
        condition_type::{self, PAUSED, READY},
        reason,
    },
};
use ferrule_common::{ConditionValue, ServiceError, some_of};
use ferrule_controller::{Meta, Plan, Requeue, Write};
use ferrule_proto::ipam::v1::{UsageRequest, UsageResponse};
use jiff::Timestamp;

use crate::{
    address::Address,
    conflicts,
    findings::{Findings, Hold},
    job::Job,
    neighbours::Neighbours,
    state::PoolState,
    validate::bounds,
};

/// The size limit of `status.indexes`. The whole object must stay well under etcd's 1.5 MiB.
const MAX_INDEX_BYTES: usize = 256 << 10;

pub async fn write(job: Job<'_>, pool: &IPPool, findings: &Findings) -> Requeue {
    let neighbours = Neighbours::observe(job.view, job.state, pool, false);
    let request = UsageRequest {
        pool: Some(neighbours.narrow(pool)),
        in_use: neighbours.in_use(job.state.in_use(|_| false)),
    };
    let usage = match (&findings.hold, job.ipam()) {
        (Some(Hold::Unavailable(error)), _) => Err(error.clone()),
        (_, Ok(ipam)) => ipam.usage(request).await,
        (_, Err(error)) => Err(error),
    };
    let status = status(job.state, pool, &neighbours, &usage, findings, job.now);
    let next = job.executor.apply(Plan::of(status)).await;
    match usage {
        Ok(usage) if usage.invalid_pool.is_some() => next.and(job.retry_if_external(pool).await),
        Err(error) if job.state.unknown_provider.is_none() => {
            next.and(Requeue::Failed(error.to_string()))
        }
        _ => next,
    }
}

pub fn status(
    state: &PoolState,
    pool: &IPPool,
    neighbours: &Neighbours,
    usage: &Result<UsageResponse, ServiceError>,
    findings: &Findings,
    now: Timestamp,
) -> Option<Write> {
    let ready = ready(state, pool, neighbours, usage, findings);
    let exclusive = conflicts::condition(state, pool, neighbours);
    let indexes = indexes(state);
    Write::status("update the status", pool, |pool| {
        let status = pool.status.get_or_insert_default();
        if status.indexes != indexes {
            (status.indexes, status.last_updated) = (indexes, Some(Time(now)));
        } else if status.last_updated.is_none() {
            status.last_updated.clone_from(&pool.metadata.creation_timestamp);
        }
        let mut set = |type_, condition: ConditionValue| {
            condition.set(type_, &mut status.conditions, &pool.metadata, now);
        };
        set(READY, ready);
        set(PAUSED, ConditionValue::paused(state.is_paused));
        set(condition_type::ADDRESSES_CLAIMED, claimed(state, findings));
        set(condition_type::ADDRESSES_EXCLUSIVE, exclusive);
        set(condition_type::ADDRESSES_RESTORED, state.missing.condition(&state.key.name));
        if let Ok(usage) = usage {
            set(
                condition_type::ADDRESSES_AVAILABLE,
                match &*usage.free {
                    "" => ConditionValue::no(reason::INVALID_CONFIGURATION, ""),
                    "0" => {
                        let rest = state.resting().map(|it| format!("; {it}")).unwrap_or_default();
                        ConditionValue::no(
                            reason::POOL_EXHAUSTED,
                            format!("no address is free{rest}"),
                        )
                    }
                    _ => ConditionValue::yes(reason::ADDRESSES_AVAILABLE),
                },
            );
            let count = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
            (status.total, status.used, status.free) =
                (count(&usage.total), count(&usage.used), count(&usage.free));
        }
    })
}

fn claimed(state: &PoolState, findings: &Findings) -> ConditionValue {
    if let Some(cause) = &findings.unreleased {
        let message = format!("cannot release an address that no claim holds: {cause}");
        return ConditionValue::no(reason::RELEASE_FAILED, message);
    }
    let is_orphan = |it: &&Address| it.reusable_after().is_none() && !it.is_unused();
    let orphans: Vec<_> = state.unclaimed.iter().filter(is_orphan).collect();
    if orphans.is_empty() {
        return ConditionValue::yes(reason::NO_ORPHANS);
    }
    let names = some_of(orphans.iter().map(|it| it.name()));
    let until = if orphans.iter().any(|it| it.is_deleting()) {
        "it is deleted and has no finalizer"
    } else {
        "it is deleted"
    };
    let message = format!("no claim holds IPAddress {names}; each stays reserved until {until}");
    ConditionValue::no(reason::ORPHANED_ADDRESSES, message)
}

fn ready(
    state: &PoolState,
    pool: &IPPool,
    neighbours: &Neighbours,
    usage: &Result<UsageResponse, ServiceError>,
    findings: &Findings,
) -> ConditionValue {
    if pool.is_deleting() {
        let names = some_of(state.addresses().map(Meta::name));
        return ConditionValue::no(
            reason::DELETING,
            format!("waiting for IPAddress {names} to be released"),
        );
    }
    if let (Some(name), None) = (&pool.spec.cluster_name, &state.cluster) {
        return ConditionValue::no(
            reason::WAITING_FOR_CLUSTER,
            format!("Cluster {name} does not exist"),
        );
    }
    if let Some(cause) = &state.unknown_provider {
        return ConditionValue::no(reason::UNKNOWN_PROVIDER, cause);
    }
    if let Some(hold) = &findings.hold {
        return hold.condition(state.provider());
    }
    if let Some(fault) = bounds::unusable(pool, findings.lacks_prefix) {
        return ConditionValue::no(reason::INVALID_CONFIGURATION, fault);
    }
    if state.missing.obstacle().is_some() {
        return state.missing.condition(pool.name());
    }
    if let Some(obstacle) = &neighbours.obstacle {
        return obstacle.clone();
    }
    match (usage.as_ref().map(|usage| &usage.invalid_pool), findings.clashes.first()) {
        (Err(error), _) => ConditionValue::no(reason::SERVICE_UNAVAILABLE, error),
        (Ok(Some(invalid)), _) => ConditionValue::no(
            reason::INVALID_CONFIGURATION,
            ferrule_wire::ipam::explain_invalid(invalid),
        ),
        (Ok(None), Some(clash)) => ConditionValue::no(reason::NAME_CLASH, clash),
        (Ok(None), None) => ConditionValue::yes(reason::READY),
    }
}

/// Maps claim names to addresses, oldest claim first, up to `MAX_INDEX_BYTES`.
pub fn indexes(state: &PoolState) -> BTreeMap<String, String> {
    const JSON_PUNCTUATION: usize = 6;
    let held = state.addresses().filter(|address| !address.is_released());
    let held = held.map(|address| (address.claim_name(), address.text().to_owned()));
    let lost = (state.claims.iter())
        .filter_map(|it| Some((it.claim.name(), state.lost_address(it)?.to_string())));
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
