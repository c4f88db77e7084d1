//! What holds up a machine that has a host: its data, its pools and its cluster.

use std::collections::{BTreeSet, HashMap};

use ferrule_api::{
    capi::IPPoolRef,
    ipam::IPPool,
    names::{self, annotation},
};
use kube::ResourceExt;

use crate::{
    applicant::{Applicant, Placed},
    documents::Rendered,
    manifests::Namespace,
};

const BY_HOST: &str = "--enable-bmh-name-based-preallocation";

pub(super) struct Supply<'a> {
    namespace: &'a Namespace,
    is_by_host: bool,
    /// How many addresses have been asked of each pool that has a provider.
    asked: HashMap<String, u128>,
    unchecked: BTreeSet<String>,
}

impl<'a> Supply<'a> {
    pub(super) fn new(namespace: &'a Namespace, is_by_host: bool) -> Self {
        Self { namespace, is_by_host, asked: HashMap::new(), unchecked: BTreeSet::new() }
    }

    /// Why the machine would wait. Ask in the order in which the machines are served.
    pub(super) fn obstacle(&mut self, placed: &Placed<'_>, data: &Rendered) -> Option<String> {
        if let Some(why) = self.against_the_machine(&placed.applicant) {
            return Some(why);
        }
        data.pools.iter().find_map(|pool| self.draw(pool)).or_else(|| {
            let error = data.errors.first()?.message();
            Some(if !self.is_by_host && self.has_preallocation(placed, data) {
                format!("{error}; addresses are kept for hosts, which takes {BY_HOST}")
            } else {
                error.to_owned()
            })
        })
    }

    fn against_the_machine(&mut self, machine: &Applicant<'_>) -> Option<String> {
        let (all, own) = (self.namespace, &machine.metal3_machine);
        for secret in [&own.spec.meta_data, &own.spec.network_data].into_iter().flatten() {
            self.unchecked.insert(format!("whether Secret {} exists", secret.name));
        }
        if own.spec.image.is_none() && own.spec.custom_deploy.is_none() {
            // As in a base that an overlay completes.
            self.unchecked.insert("the image, which the template lacks".into());
        } else if let Some(fault) = ferrule_admission::machine_faults(own).first() {
            return Some(fault.to_string());
        }
        let template = machine.data_template(all);
        if let Some(paused) =
            template.filter(|it| it.annotations().contains_key(annotation::PAUSED))
        {
            return Some(format!("Metal3DataTemplate {} is paused", paused.name()));
        }
        let name = machine.cluster_name()?;
        match all.clusters.get(name) {
            Some(it) if it.spec.paused => Some(format!("Cluster {name} is paused")),
            Some(it) if it.metadata.deletion_timestamp.is_some() => {
                Some(format!("Cluster {name} is being deleted"))
            }
            // Files may leave out the clusters altogether.
            None if !machine.source.is_in_file() || all.clusters.iter().len() > 0 => {
                Some(format!("Cluster {name} {}", all.lacks(machine.source, name, &all.clusters)))
            }
            _ => None,
        }
    }

    pub(super) fn unchecked(self) -> Vec<String> {
        self.namespace.unchecked.iter().cloned().chain(self.unchecked).collect()
    }

    fn pool(&self, pool: &IPPoolRef) -> Option<&'a IPPool> {
        self.namespace.pools.get(&pool.name).filter(|_| pool.is_ip_pool()).map(|it| &**it)
    }

    fn has_preallocation(&self, placed: &Placed<'_>, data: &Rendered) -> bool {
        data.pools.iter().filter_map(|pool| self.pool(pool)).any(|pool| {
            let claim = names::ip_claim(placed.host.name(), &pool.name_any(), None);
            pool.spec.pre_allocations.contains_key(&claim)
        })
    }

    /// Takes an address from a pool. Of one with a provider, only its status tells how many are left.
    fn draw(&mut self, reference: &IPPoolRef) -> Option<String> {
        let IPPoolRef { kind, name, .. } = reference;
        let pool = self.pool(reference);
        let status = pool.and_then(|it| it.status.as_ref());
        let conditions = status.map_or(&[][..], |it| &it.conditions);
        let says =
            |type_, holds| conditions.iter().find(|it| it.type_ == type_ && it.status == holds);
        if pool.is_some_and(|it| it.annotations().contains_key(annotation::PAUSED))
            || says("Paused", "True").is_some()
        {
            return Some(format!("{kind} {name} is paused"));
        }
        if pool.is_some_and(|it| it.metadata.deletion_timestamp.is_some()) {
            return Some(format!("{kind} {name} is being deleted"));
        }
        if let Some(ready) = says("Ready", "False") {
            return Some(format!("{kind} {name}: {}", ready.message));
        }
        if pool.is_some_and(|it| it.spec.provider.is_none() && !it.spec.leaves_ranges_to_provider())
        {
            return None;
        }
        let Some(free) = status.and_then(|it| it.free.as_ref()?.parse::<u128>().ok()) else {
            let what = format!("whether the provider of {kind} {name} has enough addresses");
            self.unchecked.insert(what);
            return None;
        };
        let asked = self.asked.entry(name.clone()).or_default();
        *asked += 1;
        (*asked > free).then(|| format!("{kind} {name}: its provider has {free} free addresses"))
    }
}
