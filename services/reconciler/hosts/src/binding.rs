//! Finds which host belongs to a machine. The two are paired once the host's consumerRef names the
//! machine, and the machine's annotation names the host.

mod claim;
mod deprovision;
mod provision;

use std::sync::Arc;

use ferrule_api::bmo::BareMetalHost;
use ferrule_controller::{Key, Meta, View, Write};

use crate::{consumer::Consumer, index, sharing};

pub use self::{claim::ChosenBy, deprovision::Blocked};

/// How a machine's host annotation and the hosts' consumerRefs relate.
pub enum BindingState {
    /// Neither side names the other.
    None,
    /// The host names the machine, but the machine does not have the annotation yet.
    Claimed(Arc<BareMetalHost>),
    /// Each names the other.
    Paired(Arc<BareMetalHost>),
    /// The machine names a host that is not claimed.
    Unclaimed(Arc<BareMetalHost>),
    /// The machine names a host that another consumer has claimed.
    Taken(Arc<BareMetalHost>),
    /// The machine names a host that does not exist.
    Missing(Key),
    /// The machine names a host of a namespace that it has not asked for, or that is closed to it.
    /// Nothing is said of that host, not even whether it exists.
    Foreign(Key),
}

/// A machine and its host. The methods return the writes that claim, provision and release the
/// host.
pub struct Binding {
    consumer: Consumer,
    /// Which of the two names the other.
    pub state: BindingState,
    /// Other hosts whose consumerRef names the machine, as can happen when a claim's reply is lost.
    pub duplicates: Vec<Arc<BareMetalHost>>,
}

impl Binding {
    /// Finds the machine's host by its annotation, and by the hosts' consumerRefs.
    pub fn observe(view: View<'_>, consumer: Consumer) -> Self {
        let mut duplicates: Vec<Arc<BareMetalHost>> =
            view.find(index::CONSUMER, &consumer.reference.name);
        duplicates.retain(|host| consumer.accepts(host.namespace()));
        let state = match &consumer.host {
            Some(key) if !consumer.accepts(&key.namespace) => BindingState::Foreign(key.clone()),
            Some(key) => {
                duplicates.retain(|host| host.key() != *key);
                match view.within(&key.namespace).get::<BareMetalHost>(&key.name) {
                    Some(host) if consumer.is_named_by(&host) => BindingState::Paired(host),
                    _ if !sharing::allows(view, &key.namespace, consumer.namespace()) => {
                        BindingState::Foreign(key.clone())
                    }
                    None => BindingState::Missing(key.clone()),
                    Some(host) if host.is_unclaimed() => BindingState::Unclaimed(host),
                    Some(host) => BindingState::Taken(host),
                }
            }
            None if duplicates.is_empty() => BindingState::None,
            None => {
                let running = duplicates.iter().position(|host| !host.is_idle());
                BindingState::Claimed(duplicates.remove(running.unwrap_or(0)))
            }
        };
        Self { consumer, state, duplicates }
    }

    /// The machine's host, if each names the other.
    pub fn paired(&self) -> Option<&Arc<BareMetalHost>> {
        match &self.state {
            BindingState::Paired(host) => Some(host),
            _ => None,
        }
    }

    /// The host that the machine has claimed, even if its annotation does not name the host yet.
    pub fn claimed(&self) -> Option<&Arc<BareMetalHost>> {
        match &self.state {
            BindingState::Paired(host) | BindingState::Claimed(host) => Some(host),
            _ => None,
        }
    }

    /// The host that the machine has claimed, if that is in another namespace.
    pub fn shared(&self) -> Option<&Arc<BareMetalHost>> {
        self.claimed().filter(|host| self.consumer.is_tenant_of(host))
    }

    /// For a host whose machine is gone: as if that were being deleted.
    pub(crate) fn of_abandoned(host: &Arc<BareMetalHost>) -> Self {
        let reference = host.spec.consumer_ref.clone().unwrap_or_default();
        let consumer = Consumer {
            reference,
            host: None,
            cluster: None,
            is_deleting: true,
            is_movable: true,
            tenancy: None,
        };
        Self { consumer, state: BindingState::Claimed(host.clone()), duplicates: Vec::new() }
    }

    fn patch(&self, purpose: &'static str, edit: impl FnOnce(&mut BareMetalHost)) -> Option<Write> {
        Write::patch(purpose, &**self.claimed()?, edit)
    }
}
