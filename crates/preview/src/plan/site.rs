//! The objects that a plan is made from.

use std::collections::BTreeMap;

use ferrule_api::{
    bmo::{BareMetalHost, HardwareData},
    capi::{self, Cluster, IPAddressClaim, Machine, MachineDeployment},
    ipam::{IPAddress, IPClaim, IPPool},
    openshift,
    v1beta2::{
        Metal3Cluster, Metal3Data, Metal3DataTemplate, Metal3Machine, Metal3MachineTemplate,
    },
};
use kube::{Resource, core::ApiResource};
use serde_json::Value;

use super::Error;
use crate::{
    Input, Note, Refusal,
    manifests::{self, Found, Namespace, Objects, Source, Taken},
    report::Report,
    schema::did_you_mean,
};

/// The objects of one namespace, from a cluster or from files.
#[derive(Debug)]
pub struct Site {
    pub(super) objects: Namespace,
    /// The other namespaces, which may share hosts or pools with it.
    others: Vec<Namespace>,
    /// What looks like a mistake in the files, or could not be parsed in the cluster.
    pub warnings: Vec<Note>,
}

impl Site {
    /// The objects in `inputs` that are in `namespace`, which is also where those go that name
    /// none. It can be left out if the files have only one.
    pub fn read(inputs: &[Input], namespace: Option<&str>) -> Result<Self, Refusal> {
        let mut report = Report::default();
        let mut found = manifests::parse(inputs, namespace, &mut report);
        let warnings = report.or_refuse()?.finish().warnings;
        let shares = |it: &Namespace| {
            it.host_sources().into_iter().flatten().map(str::to_owned).collect::<Vec<_>>()
        };
        let owners: Vec<_> = found.iter().flat_map(shares).collect();
        let is_other = |it: &mut Namespace| {
            namespace.map_or_else(
                || owners.contains(&it.name) && it.host_sources().is_empty(),
                |name| it.name != name,
            )
        };
        let others = found.extract_if(.., is_other).collect();
        if found.len() > 1 {
            return Err(
                Note::general("the input has several namespaces; choose one with -n").into()
            );
        }
        let objects = found.pop().unwrap_or_else(|| Namespace::new(namespace.unwrap_or("default")));
        Ok(Self { objects, others, warnings })
    }

    /// An empty namespace, for [`Site::add`] to fill.
    pub fn new(namespace: &str) -> Self {
        Self { objects: Namespace::new(namespace), others: Vec::new(), warnings: Vec::new() }
    }

    /// The kinds to read from a cluster, and whether each has to be served. Hosts come after
    /// machines, so that one which is served meanwhile is not counted as waiting.
    pub fn kinds(is_openshift: bool) -> Vec<(ApiResource, bool)> {
        fn of<K: Resource<DynamicType = ()>>(is_required: bool) -> (ApiResource, bool) {
            (ApiResource::erase::<K>(&()), is_required)
        }
        if is_openshift {
            let machines = [of::<openshift::MachineSet>(true), of::<openshift::Machine>(true)];
            return machines.into_iter().chain([of::<BareMetalHost>(true)]).collect();
        }
        vec![
            of::<Metal3MachineTemplate>(true),
            of::<Metal3DataTemplate>(true),
            of::<Cluster>(true),
            of::<Metal3Cluster>(true),
            of::<MachineDeployment>(false),
            of::<Machine>(true),
            of::<Metal3Machine>(true),
            of::<BareMetalHost>(true),
            of::<HardwareData>(false),
            of::<Metal3Data>(true),
            of::<IPPool>(false),
            of::<IPClaim>(false),
            of::<IPAddress>(false),
            of::<IPAddressClaim>(false),
            of::<capi::IPAddress>(false),
        ]
    }

    /// Whether all that it has to plan for are OpenShift's MachineSets.
    pub fn is_openshift(&self) -> bool {
        self.objects.machine_templates.iter().len() == 0
            && self.objects.machine_sets.iter().len() > 0
    }

    /// Its namespace.
    pub fn name(&self) -> &str {
        &self.objects.name
    }

    /// The other namespaces that its pools draw on.
    pub fn pool_sources(&self) -> Vec<String> {
        self.objects.pool_sources().into_iter().map(str::to_owned).collect()
    }

    /// Adds a namespace that may share hosts or pools with this one.
    pub fn add_other(&mut self, other: Self) {
        self.warnings.extend(other.warnings);
        self.others.push(other.objects);
    }

    /// Gives the namespace's own labels, which a HostDeployPolicy may test.
    pub fn set_labels(&mut self, labels: BTreeMap<String, String>) {
        self.objects.labels = Some(labels);
    }

    /// Narrows the site to the machines that take hosts from `owner`, or from their own namespace. Call
    /// it once, before any question.
    pub fn share(&mut self, owner: Option<&str>) {
        self.objects.share(owner, &self.others, &Taken::default());
    }

    /// Adds an object from a cluster. Like the reconciler, it skips one that it cannot parse.
    pub fn add(&mut self, object: Value) {
        let added = self.objects.add(&Source::in_cluster(&object), object);
        self.warnings.extend(added.err().map(|note| note.and("; it is skipped")));
    }

    pub(super) fn find<'a, K: Resource<DynamicType = ()> + PartialEq>(
        &self,
        objects: &'a Objects<K>,
        name: &str,
    ) -> Result<&'a Found<K>, Error> {
        objects.get(name).ok_or_else(|| Error::Missing {
            kind: K::kind(&()).into_owned(),
            name: name.to_owned(),
            namespace: self.objects.name.clone(),
            hint: did_you_mean(name, objects.names()),
        })
    }

    /// Each Metal3Machine that a Machine names, with that Machine.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (&Found<Metal3Machine>, &Machine)> {
        self.objects.machines.iter().filter_map(|machine| {
            let reference = &machine.spec.infrastructure_ref;
            let own = self.objects.metal3_machines.get(&reference.name)?;
            reference.is::<Metal3Machine>().then_some((own, &**machine))
        })
    }
}
