//! Requests to the host-selector service, and its answers in words.

mod call;
mod facts;
mod request;
mod trial;
mod words;

use ferrule_api::{
    ObjectReference,
    bmo::{BareMetalHost, HostState},
    capi::Cluster,
    names::{annotation, label},
    v1beta2::Metal3Machine,
};
use ferrule_proto::selector::v1::{Consumer, ConsumerKind, Host};
use kube::ResourceExt;

pub use self::{
    call::{Member, measure, select},
    facts::{Candidate, is_inspected},
    request::{Subject, request, selector},
    trial::Trial,
    words::{explain, explain_invalid, memory},
};

/// What selection needs to know of a host, but for its hardware: that depends on who asks.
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
        unhealthy: host.is_unhealthy(),
        detached: annotated(annotation::HOST_DETACHED),
        has_image: host.has_deployment(),
        in_maintenance: host.maintenance().is_some(),
        awaits_cleaning: host.awaits_cleaning(),
        ..Host::default()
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
