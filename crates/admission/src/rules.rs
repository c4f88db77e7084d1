//! The rules of each kind.

mod address;
mod data;
mod data_template;
mod disks;
mod machine;
mod pool;
mod remediation;

use std::sync::Arc;

pub(crate) use address::parse;
pub use disks::is_device_name;
use ferrule_api::{
    ObjectRef, ObjectReference,
    ipam::IPPool,
    v1beta2::{Metal3Cluster, Metal3ClusterTemplate},
};
use kube::core::ObjectMeta;
pub use machine::machine_faults;
pub(crate) use pool::extent;
use serde::de::DeserializeOwned;

use crate::Fault;

pub(crate) trait Rules: DeserializeOwned {
    /// What is wrong with the object, whatever came before it.
    fn faults(&self) -> Vec<Fault> {
        Vec::new()
    }

    /// What is allowed, but probably not meant.
    fn warnings(&self, _pools: &[Arc<IPPool>]) -> Vec<String> {
        Vec::new()
    }

    /// Faults that an earlier release let in. Unlike others, they do not stop a move or a restore.
    fn introduced_faults(&self, _old: Option<&Self>) -> Vec<Fault> {
        Vec::new()
    }

    /// What may not differ from `old`, and does.
    fn forbidden_changes(&self, _old: &Self) -> Vec<Fault> {
        Vec::new()
    }
}

// Their schemas say it all. The endpoint may come later, from a control plane, a pool or a patch.
impl Rules for Metal3Cluster {}
impl Rules for Metal3ClusterTemplate {}

/// What a reference points at. One without a namespace points into its holder's.
#[derive(PartialEq)]
struct Target<'a> {
    namespace: &'a str,
    name: &'a str,
    home: &'a str,
}

impl<'a> Target<'a> {
    fn of(holder: &'a ObjectMeta, reference: Option<&'a ObjectRef>) -> Self {
        let name = reference.map_or("", |it| &it.name);
        Self::new(holder, reference.and_then(|it| it.namespace.as_deref()), name)
    }

    fn of_core(holder: &'a ObjectMeta, reference: &'a ObjectReference) -> Self {
        Self::new(holder, reference.namespace.as_deref(), &reference.name)
    }

    fn new(holder: &'a ObjectMeta, namespace: Option<&'a str>, name: &'a str) -> Self {
        let home = holder.namespace.as_deref().unwrap_or_default();
        Self { namespace: namespace.unwrap_or(home), name, home }
    }

    /// The one rule for references: it names an object, in its holder's namespace.
    fn faults(&self, field: &str) -> Vec<Fault> {
        let unnamed = self
            .name
            .is_empty()
            .then(|| Fault::required(format!("{field}.name"), "cannot be empty"));
        let foreign = (self.namespace != self.home).then(|| {
            let detail = format!("must be empty or the object's own namespace, {:?}", self.home);
            Fault::invalid(format!("{field}.namespace"), self.namespace, &detail)
        });
        unnamed.into_iter().chain(foreign).collect()
    }
}

/// The faults of those references that are set, each under `<spec>.<its name>`.
fn optional_references<const N: usize>(
    holder: &ObjectMeta,
    spec: &str,
    references: [(&str, &Option<ObjectRef>); N],
) -> Vec<Fault> {
    let set = references.into_iter().filter(|(_, reference)| reference.is_some());
    set.flat_map(|(name, it)| Target::of(holder, it.as_ref()).faults(&format!("{spec}.{name}")))
        .collect()
}

/// A fault for each field that has changed.
fn immutable<const N: usize>(fields: [(&str, bool); N]) -> Vec<Fault> {
    let changed = fields.into_iter().filter(|(_, has_changed)| *has_changed);
    changed.map(|(field, _)| Fault::forbidden(field, "cannot be modified after creation")).collect()
}
