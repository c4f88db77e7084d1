//! The objects of one of OpenShift's Machines.

use ferrule_api::{
    bmo::BareMetalHost,
    openshift::{Machine, names},
    v1beta1::Metal3Remediation,
};
use k8s_openapi::api::core::v1::Node;

use super::Query;
use crate::objects::{Kind, Meta, Objects};

/// One of OpenShift's Machines, and where to find the rest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OpenShiftChain<'a> {
    pub objects: &'a Objects,
    pub machine: &'a Machine,
}

impl Query {
    /// The Lease that Ferrule shares with OpenShift's own provider.
    pub(crate) fn shared_lease(namespace: Option<&str>) -> Self {
        let fields = Some(format!("metadata.name={}", names::LEASE));
        Self { namespace: namespace.map(str::to_owned), fields, ..Self::all(Kind::Lease, None) }
    }
}

impl<'a> OpenShiftChain<'a> {
    pub fn all(objects: &'a Objects) -> impl Iterator<Item = Self> {
        objects.all().map(move |machine| Self { objects, machine })
    }

    /// The Machine that a host names.
    pub fn on(objects: &'a Objects, host: &BareMetalHost) -> Option<Self> {
        Some(Self { objects, machine: objects.get(host.namespace(), host.consumer::<Machine>()?)? })
    }

    /// What to read for it.
    pub fn queries(&self) -> Vec<Query> {
        let namespace = Some(self.machine.namespace());
        let host = self.host_name().and_then(|name| Query::named(Kind::Host, namespace, name));
        let node = self.machine.node_name().and_then(|name| Query::named(Kind::Node, None, name));
        // A remediation is found by its owner, whatever its name.
        let always =
            [Query::all(Kind::OpenShiftRemediation, namespace), Query::shared_lease(namespace)];
        always.into_iter().chain(host).chain(node).collect()
    }

    /// The host that the Machine names, unless that is in another namespace.
    pub fn host_name(&self) -> Option<&'a str> {
        let named = self.machine.named_host().filter(|it| it.0 == self.machine.namespace());
        named.map(|(_, name)| name)
    }

    /// That host, whoever has it.
    pub fn named_host(&self) -> Option<&'a BareMetalHost> {
        self.objects.get(self.machine.namespace(), self.host_name()?)
    }

    /// That host, if it names the Machine too.
    pub fn host(&self) -> Option<&'a BareMetalHost> {
        self.named_host().filter(|it| it.consumer::<Machine>() == Some(self.machine.name()))
    }

    pub fn node(&self) -> Option<&'a Node> {
        self.objects.get("", self.machine.node_name()?)
    }

    pub fn is_node_ready(&self) -> bool {
        let conditions = self.node().and_then(|it| it.status.as_ref()?.conditions.as_ref());
        conditions.into_iter().flatten().any(|it| it.type_ == "Ready" && it.status == "True")
    }

    pub fn remediation(&self) -> Option<&'a Metal3Remediation> {
        self.objects.all::<Metal3Remediation>().find(|it| {
            it.namespace() == self.machine.namespace()
                && it.owner::<Machine>() == Some(self.machine.name())
        })
    }
}
