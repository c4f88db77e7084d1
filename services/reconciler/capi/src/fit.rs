//! Which hosts a machine's data template can be rendered on. Only the renderer knows.

use std::sync::Arc;

use ferrule_api::{
    Endpoint,
    capi::Machine,
    v1beta2::{Metal3DataTemplate, Metal3Machine},
};
use ferrule_common::ServiceError;
use ferrule_controller::View;
use ferrule_hosts::placement::Hardware;
use ferrule_proto::renderer::v1::{Item, requirements_result::Outcome};
use ferrule_service::MAX_MESSAGE_BYTES;
use ferrule_wire::{renderer::explain, selector::Trial};
use prost::Message;

use crate::{owners::Owners, renderer::Renderer};

/// Each item has its own copy of the template, so calls are split at this size.
const CALL_BYTES: usize = MAX_MESSAGE_BYTES / 64;

/// A data template with the machine's inputs to it. Two are equal if they fit the same hosts.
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
    pub fn observe(view: View<'_>, own: &Arc<Metal3Machine>, owners: &Owners) -> Option<Self> {
        let unnamed = Self {
            id: String::new(),
            source: view.get(&own.spec.data_template.as_ref()?.name)?,
            metal3_machine: own.clone(),
            machine: owners.machine.clone()?,
            endpoint: owners.endpoint().cloned(),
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

/// For each pair, why the template cannot be rendered on the host, if it cannot.
pub async fn faults(
    renderer: &Renderer,
    pairs: &[(&Template, Hardware)],
) -> Result<Vec<Option<String>>, ServiceError> {
    let mut faults = Vec::new();
    while faults.len() < pairs.len() {
        let items = next_call(&pairs[faults.len()..]);
        faults.extend(renderer.requirements_of(items).await?.into_iter().map(|it| match it {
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
