//! Each machine's index among those that use its data template.

use std::collections::{HashMap, HashSet};

use kube::ResourceExt;

use crate::manifests::Namespace;

/// By the name of the template.
pub(crate) struct Indexes(HashMap<String, OfTemplate>);

#[derive(Default)]
struct OfTemplate {
    by_machine: HashMap<String, i32>,
    used: HashSet<i32>,
    /// No index below this is free.
    next: i32,
}

impl Indexes {
    /// The indexes in the input's Metal3Data, and in the view of them that a template's status has.
    pub(crate) fn new(namespace: &Namespace) -> Self {
        let mut all = HashMap::<_, OfTemplate>::new();
        let mut hold = |template: String, machine: &str, index| {
            let indexes = all.entry(template).or_default();
            if indexes.used.insert(index) {
                indexes.by_machine.entry(machine.to_owned()).or_insert(index);
            }
        };
        for data in namespace.data.iter() {
            if let Some(template) = &data.spec.template {
                let machine = data.spec.claim.as_ref().map_or("", |claim| &claim.name);
                hold(template.name.clone(), machine, data.spec.index.unwrap_or(0));
            }
        }
        for template in namespace.data_templates.iter() {
            for entry in template.status.iter().flat_map(|status| &status.indexes) {
                hold(template.name_any(), &entry.name, entry.index);
            }
        }
        Self(all)
    }

    /// Whether the input gives the machine an index.
    pub(crate) fn is_known(&self, template: &str, machine: &str) -> bool {
        self.0.get(template).is_some_and(|indexes| indexes.by_machine.contains_key(machine))
    }

    /// The index that the machine has, or else the lowest free one. Ask once per machine.
    pub(crate) fn take(&mut self, template: String, machine: &str) -> i32 {
        let indexes = self.0.entry(template).or_default();
        indexes.by_machine.get(machine).copied().unwrap_or_else(|| {
            while !indexes.used.insert(indexes.next) {
                indexes.next += 1;
            }
            indexes.next
        })
    }
}
