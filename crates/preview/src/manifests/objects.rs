//! The objects of one namespace.

use std::{collections::HashMap, ops::Deref};

use ferrule_api::{
    bmo::{BareMetalHost, BareMetalHostStatus, Hardware, HardwareData, HostState},
    capi::{self, Cluster, IPAddressClaim, Machine, MachineDeployment},
    ipam::{IPAddress, IPClaim, IPPool},
    names::annotation,
    v1beta2::{
        Metal3Cluster, Metal3Data, Metal3DataTemplate, Metal3Machine, Metal3MachineTemplate,
    },
};
use kube::{Resource, ResourceExt};
use serde::de::DeserializeOwned;

use super::Source;
use crate::Note;

/// On a host: hardware details as JSON, which the baremetal operator takes in place of inspecting.
const HARDWARE_DETAILS: &str = "inspect.metal3.io/hardwaredetails";

/// An object and where it came from.
#[derive(Debug)]
pub(crate) struct Found<K> {
    object: K,
    pub(crate) source: Source,
}

impl<K> Deref for Found<K> {
    type Target = K;

    fn deref(&self) -> &K {
        &self.object
    }
}

/// The objects of one kind, in the order of the input.
#[derive(Debug, Default)]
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

    pub(crate) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The object, if there is exactly one.
    pub(crate) fn only(&self) -> Option<&Found<K>> {
        self.all.first().filter(|_| self.all.len() == 1)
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

#[derive(Debug, Default)]
pub(crate) struct Namespace {
    pub(crate) name: String,
    pub(crate) clusters: Objects<Cluster>,
    pub(crate) metal3_clusters: Objects<Metal3Cluster>,
    pub(crate) machines: Objects<Machine>,
    pub(crate) deployments: Objects<MachineDeployment>,
    pub(crate) metal3_machines: Objects<Metal3Machine>,
    pub(crate) machine_templates: Objects<Metal3MachineTemplate>,
    pub(crate) hosts: Objects<BareMetalHost>,
    pub(crate) hardware_data: Objects<HardwareData>,
    pub(crate) data_templates: Objects<Metal3DataTemplate>,
    pub(crate) data: Objects<Metal3Data>,
    pub(crate) pools: Objects<IPPool>,
    pub(crate) claims: Objects<IPClaim>,
    pub(crate) addresses: Objects<IPAddress>,
    pub(crate) capi_claims: Objects<IPAddressClaim>,
    pub(crate) capi_addresses: Objects<capi::IPAddress>,
}

impl Namespace {
    pub(super) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Files the object under its kind. Kinds that have no bearing on a preview are dropped.
    pub(super) fn add(&mut self, source: &Source) -> Result<(), Note> {
        fn offer<K>(objects: &mut Objects<K>, source: &Source, namespace: &str) -> Result<(), Note>
        where
            K: Resource<DynamicType = ()> + DeserializeOwned + PartialEq,
        {
            if source.is::<K>() { objects.add(source.read(namespace)?, source) } else { Ok(()) }
        }

        let name = &self.name;
        if source.is::<BareMetalHost>() {
            return self.hosts.add(registered(source.read(name)?, source)?, source);
        }
        offer(&mut self.clusters, source, name)?;
        offer(&mut self.metal3_clusters, source, name)?;
        offer(&mut self.machines, source, name)?;
        offer(&mut self.deployments, source, name)?;
        offer(&mut self.metal3_machines, source, name)?;
        offer(&mut self.machine_templates, source, name)?;
        offer(&mut self.hardware_data, source, name)?;
        offer(&mut self.data_templates, source, name)?;
        offer(&mut self.data, source, name)?;
        offer(&mut self.pools, source, name)?;
        offer(&mut self.claims, source, name)?;
        offer(&mut self.addresses, source, name)?;
        offer(&mut self.capi_claims, source, name)?;
        offer(&mut self.capi_addresses, source, name)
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
