//! Requests to the host-selector service, and its answers in words.

use ferrule_api::{
    ObjectReference,
    bmo::{BareMetalHost, HostState},
    capi::Cluster,
    names::{annotation, label},
    v1beta2::{HostSelector, Metal3Machine},
};
use ferrule_proto::selector::v1::{
    Consumer, ConsumerKind, Host, InvalidSelector, LabelRequirement, NoHost, Rejection,
    RejectionReason, Selector,
};
use kube::ResourceExt;

/// What selection needs to know of a host.
pub fn host(host: &BareMetalHost) -> Host {
    let annotated = |key| host.annotations().contains_key(key);
    let label = |key| host.labels().get(key).cloned().unwrap_or_default();
    // The spec says first that something else runs on the host; the state follows later.
    let state = if host.spec.externally_provisioned {
        &HostState::ExternallyProvisioned
    } else {
        host.state()
    };
    Host {
        name: host.name_any(),
        labels: host.labels().clone(),
        state: state.to_string(),
        consumer: host.spec.consumer_ref.as_ref().map(consumer),
        failure_domain: label(label::FAILURE_DOMAIN),
        reuse_group: label(label::NODE_REUSE),
        deleting: host.metadata.deletion_timestamp.is_some(),
        in_error: host.status.as_ref().is_some_and(|status| status.error_message.is_some()),
        paused: annotated(annotation::HOST_PAUSED),
        unhealthy: annotated(annotation::UNHEALTHY) || annotated(annotation::UNHEALTHY_LEGACY),
        detached: annotated(annotation::HOST_DETACHED),
        has_image: host.has_deployment(),
    }
}

fn consumer(reference: &ObjectReference) -> Consumer {
    let kind = if reference.is::<Metal3Machine>() {
        ConsumerKind::Machine
    } else if reference.is::<Cluster>() {
        ConsumerKind::Cluster
    } else {
        ConsumerKind::Unspecified
    };
    Consumer { kind: kind.into(), name: reference.name.clone() }
}

/// A machine's `spec.hostSelector`, as the user wrote it. None matches every host.
pub fn selector(selector: Option<&HostSelector>) -> Selector {
    let Some(selector) = selector else { return Selector::default() };
    let expressions = selector.match_expressions.iter().map(|expression| LabelRequirement {
        key: expression.key.clone(),
        operator: expression.operator.clone(),
        values: expression.values.clone(),
    });
    Selector {
        match_labels: selector.match_labels.clone(),
        match_expressions: expressions.collect(),
    }
}

/// Why a machine has no host, such as "40 hosts: 31 claimed, 6 lack label tier=gold, 3 in error".
pub fn explain(no_host: &NoHost) -> String {
    if let Some(host) = &no_host.awaited_host {
        return format!("waiting for reuse host {}, still {}", host.name, state(&host.state));
    }
    let counts: Vec<_> = no_host.rejections.iter().map(count).collect();
    match no_host.total_hosts {
        0 => "there are no hosts in the namespace".to_owned(),
        1 => format!("1 host: {}", counts.join(", ")),
        total => format!("{total} hosts: {}", counts.join(", ")),
    }
}

fn count(rejection: &Rejection) -> String {
    let Rejection { count, detail, .. } = rejection;
    let verb = |one, several| if *count == 1 { one } else { several };
    let words = match rejection.reason() {
        RejectionReason::Claimed => "claimed",
        // "Lack label !spare" would say the opposite of what is wrong.
        RejectionReason::LabelMismatch if detail.contains('!') || detail.contains(" notin ") => {
            return format!("{count} {} not match {detail}", verb("does", "do"));
        }
        RejectionReason::LabelMismatch => {
            return format!("{count} {} label {detail}", verb("lacks", "lack"));
        }
        RejectionReason::Deleting => "being deleted",
        RejectionReason::InError => "in error",
        RejectionReason::Unhealthy => "marked unhealthy",
        RejectionReason::Paused => "paused",
        RejectionReason::Detached => "detached",
        RejectionReason::HasImage => "with an image already set",
        RejectionReason::NotReady => state(detail),
        RejectionReason::Reserved => "reserved for another group",
        RejectionReason::Unspecified => "not eligible",
    };
    format!("{count} {words}")
}

fn state(state: &str) -> &str {
    if state.is_empty() { "unregistered" } else { state }
}

/// What is wrong with a selector, with the field's path in the Metal3Machine.
pub fn explain_invalid(invalid: &InvalidSelector) -> String {
    let field =
        invalid.field.replacen("_labels", "Labels", 1).replacen("_expressions", "Expressions", 1);
    format!("spec.hostSelector.{field}: {}", invalid.message)
}
