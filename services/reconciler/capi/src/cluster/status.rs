//! A Metal3Cluster's status. It is derived again on each pass, because a move does not copy status.

use ferrule_api::{
    Time,
    names::{
        condition_type::{self, PAUSED, READY},
        reason,
    },
    v1beta2::{Initialization, Metal3Cluster},
};
use ferrule_common::ConditionValue;
use ferrule_controller::{Plan, Write};
use jiff::Timestamp;

use super::{Observed, Standing};
use crate::label_sync;

pub(super) fn report(
    observed: &Observed,
    standing: Standing,
    failure: Option<&str>,
    now: Timestamp,
) -> Plan {
    let standing = match (standing, failure) {
        (Standing::Silent, None) => return Plan::default(),
        (Standing::Infrastructure(_), Some(cause)) => Standing::Infrastructure(ConditionValue::no(
            reason::CONTROL_PLANE_ENDPOINT_FAILED,
            cause,
        )),
        (_, Some(cause)) => Standing::Unready(ConditionValue::no(reason::WRITE_FAILED, cause)),
        (standing, None) => standing,
    };
    let write = Write::status("update the status", &*observed.metal3_cluster, |cluster| {
        set(cluster, PAUSED, &ConditionValue::paused(standing == Standing::Paused), now);
        match &standing {
            Standing::Paused | Standing::Silent => {}
            Standing::Unready(condition) => set(cluster, READY, condition, now),
            Standing::Infrastructure(condition) => set_infrastructure(cluster, condition, now),
        }
        set_label_sync(cluster, now);
        clear_failure(cluster);
        let status = cluster.status.get_or_insert_default();
        status.failure_domains.clone_from(&cluster.spec.failure_domains);
    });
    let wait = match &standing {
        Standing::Infrastructure(condition) => {
            Some(condition).filter(|it| it.reason == reason::WAITING_FOR_CONTROL_PLANE_ENDPOINT)
        }
        Standing::Unready(condition) => Some(condition),
        Standing::Paused | Standing::Silent => None,
    };
    Plan::of(write).reporting(wait.map(|it| &it.message))
}

fn set(cluster: &mut Metal3Cluster, type_: &str, condition: &ConditionValue, now: Timestamp) {
    let status = cluster.status.get_or_insert_default();
    condition.set(type_, &mut status.conditions, &cluster.metadata, now);
}

fn set_infrastructure(cluster: &mut Metal3Cluster, condition: &ConditionValue, now: Timestamp) {
    let summary = if condition.holds { reason::READY } else { reason::NOT_READY };
    set(cluster, condition_type::BAREMETAL_INFRASTRUCTURE_READY, condition, now);
    set(cluster, READY, &ConditionValue { reason: summary, ..condition.clone() }, now);

    let status = cluster.status.get_or_insert_default();
    let old = status.deprecated.get_or_insert_default().v1beta1.get_or_insert_default();
    let severity = if condition.reason == reason::WAITING_FOR_CONTROL_PLANE_ENDPOINT {
        "Info"
    } else {
        "Error"
    };
    for type_ in [condition_type::BAREMETAL_INFRASTRUCTURE_READY, READY] {
        condition.set_deprecated(type_, severity, &mut old.conditions, now);
    }
    let provisioned = Some(Initialization { provisioned: Some(true) });
    if condition.holds && status.initialization != provisioned {
        (status.initialization, status.last_updated) = (provisioned, Some(Time(now)));
    }
}

fn set_label_sync(cluster: &mut Metal3Cluster, now: Timestamp) {
    let condition = match label_sync::prefixes(cluster) {
        Ok(prefixes) if prefixes.is_empty() => {
            let status = cluster.status.get_or_insert_default();
            return status.conditions.retain(|it| it.type_ != condition_type::LABEL_SYNC_READY);
        }
        Ok(_) => ConditionValue::yes(reason::READY),
        Err(why) => ConditionValue::no(reason::INVALID_CONFIGURATION, why),
    };
    set(cluster, condition_type::LABEL_SYNC_READY, &condition, now);
}

/// Clears the deprecated failure fields, which CAPM3 sets and never clears.
fn clear_failure(cluster: &mut Metal3Cluster) {
    let deprecated = &mut cluster.status.get_or_insert_default().deprecated;
    if let Some(old) = deprecated.as_mut().and_then(|it| it.v1beta1.as_mut()) {
        (old.failure_reason, old.failure_message) = (None, None);
    }
    deprecated.take_if(|it| it.v1beta1.iter().all(|old| old.conditions.is_empty()));
}
