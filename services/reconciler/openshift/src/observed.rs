//! A Machine with its host and its Node.

use std::sync::Arc;

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    names::annotation,
    openshift::{Machine, ProviderId},
};
use ferrule_controller::{Key, Meta, View};
use ferrule_hosts::{Binding, BindingState, Consumer};
use k8s_openapi::api::core::v1::Node;

pub const HOST_IS_NEW: &str = "has another UID than spec.providerID, as after a restore; if it is the same server, correct that";

pub struct Observed {
    pub machine: Arc<Machine>,
    pub binding: Binding,
    pub instance: Instance,
    /// The Node that its `nodeRef` names, unless that is on another host, or another Machine's.
    pub node: Option<Arc<Node>>,
}

/// Whether a Machine has a host that runs for it.
#[derive(Debug, PartialEq)]
pub enum Instance {
    Exists(Arc<BareMetalHost>),
    NotCreated,
    /// It had one, and has lost it for this cause. That fails it for good.
    Missing(String),
    /// This leaves it open, and the Machine waits: a health check deletes one that has failed.
    Unknown(String),
}

impl Observed {
    pub fn from_cache(view: View<'_>, machine: Arc<Machine>) -> Self {
        let host_of = |id: &Option<String>| {
            ProviderId::parse(id.as_deref()?).map(|it| Key::new(it.namespace, it.name))
        };
        let own = host_of(&machine.spec.provider_id);
        let consumer = Consumer::new(&*machine, None);
        let consumer =
            Consumer { host: own.clone().or(consumer.host), is_movable: false, ..consumer };
        let binding = Binding::observe(view, consumer);
        let node = machine.node_name().and_then(|name| view.within("").get::<Node>(name));
        let node = node.filter(|node| {
            let theirs = node.spec.as_ref().map(|it| &it.provider_id).filter(|it| it.is_some());
            // A host's next Machine gets a Node of the same name and providerID.
            !matches!(binding.state, BindingState::Taken(_))
                && theirs.is_none_or(|it| own.is_some() && host_of(it) == own)
        });
        Self { instance: instance(&machine, &binding), machine, binding, node }
    }

    /// Whether another Machine would take its place, on another host, if it were deleted.
    pub fn is_replaceable(&self, host: &BareMetalHost) -> bool {
        self.machine.owners().iter().any(|it| it.controller == Some(true))
            && self.machine.role() != Some("master")
            && !host.spec.externally_provisioned
    }
}

fn instance(machine: &Machine, binding: &Binding) -> Instance {
    let running = binding.claimed().filter(|host| runs(host)).cloned();
    let Some(text) = &machine.spec.provider_id else {
        return running.map_or(Instance::NotCreated, Instance::Exists);
    };
    let Some(ProviderId { name, .. }) = ProviderId::parse(text) else {
        let scheme = ProviderId::SCHEME;
        return Instance::Unknown(format!("spec.providerID is not {scheme}NAMESPACE/HOST/UID"));
    };
    let about = |fact: &str| format!("host {name} {fact}");
    let lost = match (&binding.state, running) {
        (BindingState::Paired(host), _) if machine.is_host_new(host) => {
            return Instance::Unknown(about(HOST_IS_NEW));
        }
        (_, Some(host)) => return Instance::Exists(host),
        (BindingState::Paired(host), _) if host.state().as_str().is_empty() => {
            return Instance::Unknown(about("has no state yet"));
        }
        (BindingState::Foreign(_), _) => {
            return Instance::Unknown(about("is in another namespace"));
        }
        (BindingState::Paired(host), _) => about(&format!("is {}", host.state_in_words())),
        (BindingState::Missing(_), _) => about("is gone"),
        _ => about("no longer names this Machine"),
    };
    // A restore drops the phase, and may bring the Machine before its host.
    if machine.phase().is_some() { Instance::Missing(lost) } else { Instance::Unknown(lost) }
}

fn runs(host: &BareMetalHost) -> bool {
    use HostState::{ExternallyProvisioned, Other, Provisioned, Registering, Unmanaged};
    match host.state() {
        Provisioned | ExternallyProvisioned => true,
        _ if host.has_annotation(annotation::UNUSED) => false,
        Unmanaged | Registering => true,
        Other(state) => ["registration error", "power management error"].contains(&&**state),
        _ => false,
    }
}
