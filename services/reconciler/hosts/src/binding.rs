//! Which host is a machine's. They are a pair once each names the other.

use std::sync::Arc;

use ferrule_api::{bmo::BareMetalHost, names::annotation, v1beta2::Metal3Machine};

use crate::{cache::View, host, index, meta::Meta};

pub enum Pairing {
    /// Neither side names the other.
    None,
    /// The host names the machine, which has yet to record that.
    Claimed(Arc<BareMetalHost>),
    Paired(Arc<BareMetalHost>),
    /// The machine names a host that nothing holds.
    Unclaimed(Arc<BareMetalHost>),
    /// The machine names a host that another holds.
    Taken(Arc<BareMetalHost>),
    /// The machine names a host that does not exist.
    Missing(String),
    /// The machine's annotation, which leads out of its namespace.
    Foreign(String),
}

pub struct Hosts {
    pub pairing: Pairing,
    /// Further hosts that name the machine, as after a claim whose reply was lost.
    pub spare: Vec<Arc<BareMetalHost>>,
}

impl Hosts {
    pub fn observe(view: View<'_>, machine: &Metal3Machine) -> Self {
        let mut spare: Vec<Arc<BareMetalHost>> = view.find(index::MACHINE, machine.name());
        let pairing = match annotated(machine) {
            Some(Err(text)) => Pairing::Foreign(text.to_owned()),
            Some(Ok(name)) => {
                spare.retain(|host| host.name() != name);
                match view.get::<BareMetalHost>(name) {
                    None => Pairing::Missing(name.to_owned()),
                    Some(host) if host::machine(&host) == Some(machine.name()) => {
                        Pairing::Paired(host)
                    }
                    Some(host) if host::is_unclaimed(&host) => Pairing::Unclaimed(host),
                    Some(host) => Pairing::Taken(host),
                }
            }
            None if spare.is_empty() => Pairing::None,
            None => {
                let running = spare.iter().position(|host| !host::is_idle(host));
                Pairing::Claimed(spare.remove(running.unwrap_or(0)))
            }
        };
        Self { pairing, spare }
    }

    pub fn paired(&self) -> Option<&Arc<BareMetalHost>> {
        match &self.pairing {
            Pairing::Paired(host) => Some(host),
            _ => None,
        }
    }

    /// The machine's host, even if only the host says so.
    pub fn held(&self) -> Option<&Arc<BareMetalHost>> {
        match &self.pairing {
            Pairing::Paired(host) | Pairing::Claimed(host) => Some(host),
            _ => None,
        }
    }
}

/// The host of its own namespace that the machine names.
pub fn named_host(machine: &Metal3Machine) -> Option<&str> {
    annotated(machine)?.ok()
}

/// The name of the host in the machine's annotation, or the whole text if it is not in the
/// machine's namespace.
fn annotated(machine: &Metal3Machine) -> Option<Result<&str, &str>> {
    let text = machine.annotation(annotation::HOST).filter(|text| !text.is_empty())?;
    Some(match text.split_once('/') {
        None => Ok(text),
        Some((namespace, name)) if namespace == machine.namespace() => Ok(name),
        Some(_) => Err(text),
    })
}
