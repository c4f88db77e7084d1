//! Shows a namespace with what others share with it, as if that were its own. So no other step of a
//! preview has to know of sharing.

use std::collections::{BTreeSet, HashMap};

use ferrule_api::{
    bmo::{self, BareMetalHost},
    ipam::{IPPool, PoolProvider},
    names::{self, annotation, label, phrase},
    v1beta2::Metal3MachineSpec,
};
use ferrule_wire::ipam as wire;
use kube::ResourceExt;

use super::{Namespace, Objects};

const FLAG: &str = "whether the reconciler has the flag --shared-hosts";

/// What earlier parts of a preview have given out, by the namespace that owns it.
#[derive(Default)]
pub(crate) struct Taken {
    pub(crate) hosts: BTreeSet<(String, String)>,
    pub(crate) addresses: HashMap<String, Vec<String>>,
}

impl Namespace {
    /// The namespaces that its machines and templates take hosts from. `None` stands for its own.
    pub(crate) fn host_sources(&self) -> BTreeSet<Option<&str>> {
        let templates = self.machine_templates.iter().map(|it| &it.spec.template.spec);
        let specs = self.metal3_machines.iter().map(|it| &it.spec).chain(templates);
        specs.map(|spec| spec.shared_namespace(&self.name)).collect()
    }

    /// The namespaces that its pools draw on.
    pub(crate) fn pool_sources(&self) -> BTreeSet<&str> {
        self.pools.iter().filter_map(|it| Some(&*it.spec.shared_from.as_ref()?.namespace)).collect()
    }

    /// Keeps the machines that take hosts from `owner`, and gives them its hosts in place of this
    /// namespace's own. `known` has the other namespaces, as far as they could be read.
    pub(crate) fn share(&mut self, owner: Option<&str>, known: &[Self], taken: &Taken) {
        let (tenant, find) =
            (self.name.clone(), |name: &str| known.iter().find(|it| it.name == name));
        let localize = |spec: &mut Metal3MachineSpec| {
            let is_ours = spec.shared_namespace(&tenant) == owner;
            if let Some(selector) = spec.host_selector.as_mut().filter(|_| owner.is_some()) {
                (selector.in_namespace, spec.automated_cleaning_mode) = (None, None);
            }
            is_ours
        };
        self.machine_templates.retain(|it| localize(&mut it.spec.template.spec));
        self.metal3_machines.retain(|it| {
            let host = bmo::named_host(&it.metadata).filter(|it| Some(it.namespace) == owner);
            if let Some(name) = host.map(|it| it.name.to_owned()) {
                it.annotations_mut().insert(annotation::HOST.into(), name);
            }
            localize(&mut it.spec)
        });
        if let Some(owner) = owner {
            let theirs = find(owner);
            if !theirs.is_some_and(|it| self.is_allowed_by(it)) {
                self.refusal = Some(phrase::hosts_not_shared(owner, &tenant));
            }
            self.unchecked.push(FLAG.into());
            self.hardware_data = theirs.map(|it| it.hardware_data.clone()).unwrap_or_default();
            self.hosts = theirs.map_or_else(Objects::default, |it| it.hosts.clone());
            self.hosts.retain(|host| {
                adopt(host, &tenant);
                true
            });
        }
        let owner = owner.unwrap_or(&tenant);
        self.hosts.retain(|it| {
            it.spec.consumer_ref.is_some() || !taken.hosts.contains(&(owner.into(), it.name_any()))
        });
        self.pools.retain(|pool| {
            let owner = pool.spec.shared_from.as_ref().map_or(&tenant, |it| &it.namespace).clone();
            if pool.spec.shared_from.is_some() {
                draw(pool, &tenant, find(&owner));
            }
            pool.spec.excluded.extend(taken.addresses.get(&owner).into_iter().flatten().cloned());
            true
        });
    }

    fn is_allowed_by(&mut self, owner: &Self) -> bool {
        let (name, labels) = (&self.name, self.labels.clone());
        if owner.policies.iter().any(|it| it.allows(name, &labels.clone().unwrap_or_default())) {
            return true;
        }
        let may_allow = owner.policies.iter().filter(|_| labels.is_none()).any(|policy| {
            let wanted = policy.spec.host_claim_namespaces.iter().flat_map(|it| &it.has_labels);
            policy.allows(name, &wanted.map(|it| (it.name.clone(), it.value.clone())).collect())
        });
        self.unchecked.extend(
            may_allow.then(|| {
                format!("whether namespace {name} has the labels that the policy asks for")
            }),
        );
        may_allow
    }
}

/// Makes what the tenant holds look local, and what anyone else holds look foreign.
fn adopt(host: &mut BareMetalHost, tenant: &str) {
    let user = host.user_namespace().to_owned();
    if let Some(group) = host.labels_mut().get_mut(label::NODE_REUSE) {
        let own = group.strip_prefix(tenant).and_then(|it| it.strip_prefix('_'));
        *group = own.map_or_else(|| names::tenant_group("", group), str::to_owned);
    }
    if let Some(consumer) = &mut host.spec.consumer_ref {
        (consumer.namespace, consumer.name) =
            (None, names::qualified(tenant, &user, &consumer.name));
    }
    if host.holds_owners_data() {
        host.labels_mut().insert(label::NODE_REUSE.into(), names::tenant_group(&user, "data"));
    }
}

/// Gives a tenant's pool the shared pool's settings, less every address that is in use there. If that
/// pool cannot be seen, only a provider could say, as for any pool that has one.
fn draw(pool: &mut IPPool, tenant: &str, owner: Option<&Namespace>) {
    let Some(source) = pool.spec.shared_from.clone() else { return };
    let shared = owner.and_then(|it| it.pools.get(&source.name));
    let (Some(owner), Some(shared)) = (owner, shared.filter(|it| it.spec.is_shared_with(tenant)))
    else {
        let name = format!("{}/{}", source.namespace, source.name);
        pool.spec.provider = Some(PoolProvider { name, ..PoolProvider::default() });
        return;
    };
    let own = std::mem::replace(&mut pool.spec, shared.spec.clone());
    let kept = std::mem::take(&mut pool.spec.pre_allocations).into_values();
    let held = owner.addresses.iter().map(|it| it.spec.address.clone());
    let held = held.chain(owner.capi_addresses.iter().map(|it| it.spec.address.clone()));
    let endpoints = owner
        .metal3_clusters
        .iter()
        .filter_map(|it| wire::endpoint(it.spec.control_plane_endpoint.as_ref()));
    pool.spec.excluded.extend(kept.chain(held).chain(endpoints.map(|ip| ip.to_string())));
    (pool.spec.name_prefix, pool.spec.cluster_name) = (own.name_prefix, own.cluster_name);
    pool.spec.shared_from = own.shared_from;
    let status = pool.status.get_or_insert_default();
    status.indexes.clear();
    status.free = shared.status.as_ref().and_then(|it| it.free.clone());
}
