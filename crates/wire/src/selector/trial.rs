//! Asking the renderer whether a machine's data template fits a host, before that is claimed.

use std::hash::{DefaultHasher, Hasher};

use ferrule_api::{
    Endpoint,
    bmo::{BareMetalHost, HardwareData},
    capi::Machine,
    v1beta2::{Metal3DataTemplateSpec, Metal3Machine},
};
use ferrule_proto::renderer::v1::Item;
use prost::Message;

use crate::renderer::{self, Subject};

/// Stands for the machine's names, so that like machines can share an answer and its wording.
const NAME: &str = "itself";

/// A machine and its template, without a host.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    /// The data template.
    pub template: &'a Metal3DataTemplateSpec,
    /// The machine.
    pub metal3_machine: &'a Metal3Machine,
    /// Its owner.
    pub machine: &'a Machine,
    /// Its cluster's API endpoint, if known.
    pub endpoint: Option<&'a Endpoint>,
}

impl Trial<'_> {
    /// What to send to the renderer's `Requirements`.
    pub fn on(self, host: &BareMetalHost, hardware_data: Option<&HardwareData>) -> Item {
        let Self { template, metal3_machine, machine, endpoint } = self;
        let subject = Subject {
            machine,
            metal3_machine,
            host,
            hardware_data,
            index: 0,
            endpoint,
            claimed_ip_pools: &[],
        };
        let mut item = renderer::item(template, subject);
        let facts = item.facts.get_or_insert_default();
        for object in facts.machine.iter_mut().chain(&mut facts.metal3_machine) {
            object.name = NAME.into();
        }
        item
    }

    /// The same for all machines that fit the same hosts.
    pub fn id(self) -> String {
        let mut hasher = DefaultHasher::new();
        hasher.write(&self.on(&BareMetalHost::default(), None).encode_to_vec());
        format!("{:016x}", hasher.finish())
    }
}
