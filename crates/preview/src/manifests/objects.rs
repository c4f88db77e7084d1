//! The objects of one namespace.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Deref,
};

use ferrule_api::{
    bmo::{
        BareMetalHost, BareMetalHostStatus, Hardware, HardwareData, HostDeployPolicy, HostState,
    },
    capi::{self, Cluster, IPAddressClaim, Machine, MachineDeployment},
    ipam::{IPAddress, IPClaim, IPPool},
    names::annotation,
    openshift,
    v1beta2::{
        Metal3Cluster, Metal3Data, Metal3DataTemplate, Metal3Machine, Metal3MachineTemplate,
    },
};
use kube::{Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Source;
use crate::{Note, schema::did_you_mean};

/// On a host: hardware details as JSON, which the baremetal operator takes in place of inspecting.
const HARDWARE_DETAILS: &str = "inspect.metal3.io/hardwaredetails";

/// An object and where it came from.
#[derive(Clone, Debug)]
pub(crate) struct Found<K> {
    object: K,
    pub(crate) source: Source,
}

impl<K> Found<K> {
    pub(crate) fn name(&self) -> &str {
        self.source.name()
    }
}

impl<K> Deref for Found<K> {
    type Target = K;

    fn deref(&self) -> &K {
        &self.object
    }
}

/// The objects of one kind, in the order of the input.
#[derive(Clone, Debug, Default)]
pub(crate) struct Objects<K> {
    all: Vec<Found<K>>,
    positions: HashMap<String, usize>,
}

impl<K: PartialEq> Objects<K> {
    pub(crate) fn get(&self, name: &str) -> Option<&Found<K>> {
        self.all.get(*self.positions.get(name)?)
    }

    pub(crate) fn iter(&self) -> std::slice::Iter<'_, Found<K>> {
        self.all.iter()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(Found::name)
    }

    /// The object, if there is exactly one.
    pub(crate) fn only(&self) -> Option<&Found<K>> {
        self.all.first().filter(|_| self.all.len() == 1)
    }

    /// Keeps the objects for which `keep`, which may edit them, says so.
    pub(crate) fn retain(&mut self, mut keep: impl FnMut(&mut K) -> bool) {
        self.all.retain_mut(|found| keep(&mut found.object));
        self.positions = self.names().map(str::to_owned).zip(0..).collect();
    }

    fn add(&mut self, object: K, source: &Source) -> Result<(), Note> {
        match self.get(source.name()) {
            Some(earlier) if earlier.object == object => {}
            Some(earlier) => {
                let place = earlier.source.place();
                return Err(source.says(format_args!("is also defined, differently, at {place}")));
            }
            None => {
                self.positions.insert(source.name().to_owned(), self.all.len());
                self.all.push(Found { object, source: source.clone() });
            }
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Namespace {
    pub(crate) name: String,
    /// Its labels, unless they cannot be known.
    pub(crate) labels: Option<BTreeMap<String, String>>,
    /// Why none of its machines gets a host, if they ask a namespace that is closed to it.
    pub(crate) refusal: Option<String>,
    /// What sharing depends on, and cannot be known.
    pub(crate) unchecked: Vec<String>,
    pub(crate) clusters: Objects<Cluster>,
    pub(crate) metal3_clusters: Objects<Metal3Cluster>,
    pub(crate) machines: Objects<Machine>,
    pub(crate) deployments: Objects<MachineDeployment>,
    pub(crate) metal3_machines: Objects<Metal3Machine>,
    pub(crate) machine_templates: Objects<Metal3MachineTemplate>,
    pub(crate) hosts: Objects<BareMetalHost>,
    pub(crate) policies: Objects<HostDeployPolicy>,
    pub(crate) hardware_data: Objects<HardwareData>,
    pub(crate) data_templates: Objects<Metal3DataTemplate>,
    pub(crate) data: Objects<Metal3Data>,
    pub(crate) pools: Objects<IPPool>,
    pub(crate) claims: Objects<IPClaim>,
    pub(crate) addresses: Objects<IPAddress>,
    pub(crate) capi_claims: Objects<IPAddressClaim>,
    pub(crate) capi_addresses: Objects<capi::IPAddress>,
    pub(crate) openshift_machines: Objects<openshift::Machine>,
    pub(crate) machine_sets: Objects<openshift::MachineSet>,
}

impl Namespace {
    pub(crate) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Says of `name`, which `referrer` has, that it is none of `objects`.
    pub(crate) fn lacks<K: PartialEq>(
        &self,
        referrer: &Source,
        name: &str,
        objects: &Objects<K>,
    ) -> String {
        let absence = if referrer.is_in_file() { "is not in the input," } else { "does not exist" };
        // Each of thousands of machines may ask.
        let hint = did_you_mean(name, objects.names().take(100));
        format!("{absence} in namespace {}{hint}", self.name)
    }

    /// Files the object under its kind. Kinds that have no bearing on a preview are dropped.
    pub(crate) fn add(&mut self, source: &Source, json: Value) -> Result<(), Note> {
        let mut entry = Entry { source, json, namespace: &self.name };
        if source.is::<BareMetalHost>() && source.is_in_file() {
            let host = source.read(entry.json, entry.namespace)?;
            return self.hosts.add(registered(host, source)?, source);
        }
        entry.offer(&mut self.hosts)?;
        entry.offer(&mut self.clusters)?;
        entry.offer(&mut self.metal3_clusters)?;
        entry.offer(&mut self.machines)?;
        entry.offer(&mut self.deployments)?;
        entry.offer(&mut self.metal3_machines)?;
        entry.offer(&mut self.machine_templates)?;
        entry.offer(&mut self.policies)?;
        entry.offer(&mut self.hardware_data)?;
        entry.offer(&mut self.data_templates)?;
        entry.offer(&mut self.data)?;
        entry.offer(&mut self.pools)?;
        entry.offer(&mut self.claims)?;
        entry.offer(&mut self.addresses)?;
        entry.offer(&mut self.openshift_machines)?;
        entry.offer(&mut self.machine_sets)?;
        entry.offer(&mut self.capi_claims)?;
        entry.offer(&mut self.capi_addresses)
    }
}

/// An object on its way to those of its kind.
struct Entry<'a> {
    source: &'a Source,
    json: Value,
    namespace: &'a str,
}

impl Entry<'_> {
    fn offer<K>(&mut self, objects: &mut Objects<K>) -> Result<(), Note>
    where
        K: Resource<DynamicType = ()> + DeserializeOwned + PartialEq,
    {
        if !self.source.is::<K>() {
            return Ok(());
        }
        objects.add(self.source.read(self.json.take(), self.namespace)?, self.source)
    }
}

/// The host as the baremetal operator would leave it. One kept in git has no status yet, and
/// perhaps an annotation from which the operator would fill it in.
fn registered(mut host: BareMetalHost, source: &Source) -> Result<BareMetalHost, Note> {
    let mut status: BareMetalHostStatus = match host.status.take() {
        Some(status) => status,
        None => json_annotation(&host, annotation::HOST_STATUS, source)?.unwrap_or_default(),
    };
    if status.hardware.as_ref().is_none_or(|hardware| hardware.nics.is_empty()) {
        let annotated = json_annotation::<Hardware>(&host, HARDWARE_DETAILS, source)?;
        status.hardware = annotated.or(status.hardware);
    }
    if status.provisioning.state.as_str().is_empty() {
        status.provisioning.state = HostState::Available;
    }
    host.status = Some(status);
    Ok(host)
}

fn json_annotation<T: DeserializeOwned>(
    host: &BareMetalHost,
    key: &str,
    source: &Source,
) -> Result<Option<T>, Note> {
    let parsed = host.annotations().get(key).map(|text| serde_json::from_str(text)).transpose();
    parsed.map_err(|error| {
        source.at(
            &format!("metadata.annotations.{key}"),
            format_args!("cannot read its JSON: {error}"),
        )
    })
}
