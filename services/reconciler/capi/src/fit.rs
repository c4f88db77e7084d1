//! Which hosts a machine's data template can be rendered on. Only the renderer knows.

use std::{collections::HashMap, sync::Arc};

use ferrule_api::{
    Endpoint,
    bmo::{BareMetalHost, HardwareData},
    capi::Machine,
    v1beta2::{Metal3DataTemplate, Metal3Machine},
};
use ferrule_proto::renderer::v1::{Item, requirements_result::Outcome};
use ferrule_service::MAX_MESSAGE_BYTES;
use ferrule_wire::{renderer::explain, selector::Trial};
use prost::Message;

use crate::{
    cache::View,
    lineage::Lineage,
    meta::Meta,
    services::{ServiceError, Services},
};

/// Each item has a copy of its template, so a call is cut off at this size.
const CALL_BYTES: usize = MAX_MESSAGE_BYTES / 64;

/// A machine's side of what is rendered. Two are equal if they fit the same hosts.
#[derive(Clone, Debug)]
pub struct Template {
    pub id: String,
    source: Arc<Metal3DataTemplate>,
    metal3_machine: Arc<Metal3Machine>,
    machine: Arc<Machine>,
    endpoint: Option<Endpoint>,
}

impl PartialEq for Template {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Template {
    /// `None` if the machine has no data template, or that does not exist.
    pub fn observe(view: View<'_>, own: &Arc<Metal3Machine>, lineage: &Lineage) -> Option<Self> {
        let unnamed = Self {
            id: String::new(),
            source: view.get(&own.spec.data_template.as_ref()?.name)?,
            metal3_machine: own.clone(),
            machine: lineage.machine.clone()?,
            endpoint: lineage.endpoint().cloned(),
        };
        Some(Self { id: unnamed.trial().id(), ..unnamed })
    }

    pub fn trial(&self) -> Trial<'_> {
        Trial {
            template: &self.source.spec,
            metal3_machine: &self.metal3_machine,
            machine: &self.machine,
            endpoint: self.endpoint.as_ref(),
        }
    }
}

/// A host's side of what is rendered.
#[derive(Clone, PartialEq)]
pub struct Hardware {
    host: Arc<BareMetalHost>,
    data: Option<Arc<HardwareData>>,
}

impl Hardware {
    pub fn observe(view: View<'_>, host: &Arc<BareMetalHost>) -> Self {
        Self { host: host.clone(), data: super::hardware_data(view, host) }
    }
}

/// For each pair, why the template cannot be rendered on the host, if it cannot.
pub async fn faults(
    services: &Services,
    pairs: &[(&Template, Hardware)],
) -> Result<Vec<Option<String>>, ServiceError> {
    let mut faults = Vec::new();
    while faults.len() < pairs.len() {
        let items = next_call(&pairs[faults.len()..]);
        faults.extend(services.requirements_of(items).await?.into_iter().map(|it| match it {
            Outcome::Needs(_) => None,
            Outcome::Refusal(refusal) => Some(explain(&refusal.faults)),
        }));
    }
    Ok(faults)
}

fn next_call(pairs: &[(&Template, Hardware)]) -> Vec<Item> {
    let mut bytes = 0;
    let items =
        pairs.iter().map(|(template, it)| template.trial().on(&it.host, it.data.as_deref()));
    let fitting = items.take_while(|item| {
        let has_room = bytes < CALL_BYTES;
        bytes += item.encoded_len();
        has_room
    });
    fitting.collect()
}

/// The hosts that were found not to fit, by template and host. A finding stands while the host does.
#[derive(Default)]
pub struct Misfits(HashMap<String, HashMap<String, (Hardware, String)>>);

impl Misfits {
    pub fn add(&mut self, template: &Template, hardware: Hardware, fault: String) {
        let hosts = self.0.entry(template.id.clone()).or_default();
        hosts.insert(hardware.host.name().to_owned(), (hardware, fault));
    }

    pub fn fault(&self, template: &Template, host: &str) -> Option<&str> {
        Some(&self.0.get(&template.id)?.get(host)?.1)
    }

    pub fn hosts(&self) -> impl Iterator<Item = (&String, Vec<String>)> {
        self.0.iter().map(|(id, hosts)| (id, hosts.keys().cloned().collect()))
    }

    /// Forgets the templates that nothing waits with, and the hosts that have changed.
    pub fn refresh(&mut self, view: View<'_>, is_wanted: impl Fn(&str) -> bool) {
        self.0.retain(|id, _| is_wanted(id));
        for hosts in self.0.values_mut() {
            hosts.retain(|name, (tried, _)| {
                view.get(name).is_some_and(|host| Hardware::observe(view, &host) == *tried)
            });
        }
    }
}
