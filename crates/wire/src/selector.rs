//! Requests to the host-selector service, and its answers in words.
//!
//! A call is about the hosts of one namespace. Machines, clusters and groups of any other are named
//! with their namespace, so that two tenants' names never meet.

mod call;
mod facts;
mod request;
mod trial;
mod words;

use ferrule_api::{
    ObjectReference,
    bmo::{BareMetalHost, HostState},
    capi::Cluster,
    names::{self, annotation, label},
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
    let mut labels = host.labels().clone();
    // It names the tenant, and would be offered to another as the nearest label.
    if host.tenant().is_some() {
        labels.remove(label::NODE_REUSE);
    }
    Host {
        name: host.name_any(),
        labels,
        state: state.to_string(),
        consumer: host.spec.consumer_ref.as_ref().map(|it| consumer(host, it)),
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
        holds_owners_data: host.holds_owners_data(),
        ..Host::default()
    }
}

fn consumer(host: &BareMetalHost, reference: &ObjectReference) -> Consumer {
    let kind = if reference.is::<Metal3Machine>() {
        ConsumerKind::Machine
    } else if reference.is::<Cluster>() {
        ConsumerKind::Cluster
    } else {
        ConsumerKind::Unspecified
    };
    let home = host.metadata.namespace.as_deref().unwrap_or_default();
    let name = names::qualified(home, host.user_namespace(), &reference.name);
    Consumer { kind: kind.into(), name }
}
