//! A Metal3Cluster's status, derived afresh on each pass: a move drops it.

use ferrule_api::{
    Time,
    v1beta2::{Initialization, Metal3Cluster},
};
use jiff::Timestamp;

use super::{Observed, Standing, endpoint};
use crate::{
    condition::{PAUSED, READY, Verdict},
    engine::{Plan, Write},
    label_sync,
};

const INFRASTRUCTURE: &str = "BaremetalInfrastructureReady";
const LABEL_SYNC: &str = "LabelSyncReady";

pub(super) fn report(
    observed: &Observed,
    standing: Standing,
    failure: Option<&str>,
    now: Timestamp,
) -> Plan {
    let standing = match (standing, failure) {
        (Standing::Silent, None) => return Plan::default(),
        (Standing::Infrastructure(_), Some(cause)) => {
            Standing::Infrastructure(Verdict::no(endpoint::FAILED, cause))
        }
        (_, Some(cause)) => Standing::Unready(Verdict::no("WriteFailed", cause)),
        (standing, None) => standing,
    };
    let write = Write::status("update the status", &*observed.metal3_cluster, |cluster| {
        set(cluster, PAUSED, &Verdict::paused(standing == Standing::Paused), now);
        match &standing {
            Standing::Paused | Standing::Silent => {}
            Standing::Unready(verdict) => set(cluster, READY, verdict, now),
            Standing::Infrastructure(verdict) => set_infrastructure(cluster, verdict, now),
        }
        set_label_sync(cluster, now);
        clear_failure(cluster);
        let status = cluster.status.get_or_insert_default();
        status.failure_domains.clone_from(&cluster.spec.failure_domains);
    });
    let mut plan = Plan::of(write);
    plan.can_linger = match &standing {
        Standing::Infrastructure(verdict) => verdict.reason == endpoint::WAITING,
        Standing::Unready(_) => true,
        Standing::Paused | Standing::Silent => false,
    };
    plan
}

fn set(cluster: &mut Metal3Cluster, type_: &str, verdict: &Verdict, now: Timestamp) {
    let status = cluster.status.get_or_insert_default();
    verdict.set(type_, &mut status.conditions, &cluster.metadata, now);
}

fn set_infrastructure(cluster: &mut Metal3Cluster, verdict: &Verdict, now: Timestamp) {
    let summary = if verdict.holds { "Ready" } else { "NotReady" };
    set(cluster, INFRASTRUCTURE, verdict, now);
    set(cluster, READY, &Verdict { reason: summary, ..verdict.clone() }, now);

    let status = cluster.status.get_or_insert_default();
    let old = status.deprecated.get_or_insert_default().v1beta1.get_or_insert_default();
    let severity = if verdict.reason == endpoint::WAITING { "Info" } else { "Error" };
    for type_ in [INFRASTRUCTURE, READY] {
        verdict.set_deprecated(type_, severity, &mut old.conditions, now);
    }
    let provisioned = Some(Initialization { provisioned: Some(true) });
    if verdict.holds && status.initialization != provisioned {
        (status.initialization, status.last_updated) = (provisioned, Some(Time(now)));
    }
}

fn set_label_sync(cluster: &mut Metal3Cluster, now: Timestamp) {
    let verdict = match label_sync::prefixes(cluster) {
        Ok(prefixes) if prefixes.is_empty() => {
            let status = cluster.status.get_or_insert_default();
            return status.conditions.retain(|it| it.type_ != LABEL_SYNC);
        }
        Ok(_) => Verdict::yes("Ready"),
        Err(why) => Verdict::no("InvalidConfiguration", why),
    };
    set(cluster, LABEL_SYNC, &verdict, now);
}

/// CAPM3 never takes these back.
fn clear_failure(cluster: &mut Metal3Cluster) {
    let deprecated = &mut cluster.status.get_or_insert_default().deprecated;
    if let Some(old) = deprecated.as_mut().and_then(|it| it.v1beta1.as_mut()) {
        (old.failure_reason, old.failure_message) = (None, None);
    }
    deprecated.take_if(|it| it.v1beta1.iter().all(|old| old.conditions.is_empty()));
}
