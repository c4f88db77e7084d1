//! The objects of one machine, each found from the one before it.

mod openshift;

use ferrule_api::{
    Condition, ObjectRef,
    bmo::{self, BareMetalHost},
    capi::{self, Cluster, IPPoolRef, Machine},
    ipam::{self, IPPool},
    names::{self, condition_type, label},
    progress::Stage,
    v1beta2::{Metal3Cluster, Metal3Data, Metal3DataClaim, Metal3Machine, Metal3Remediation},
};
use jiff::Timestamp;

pub(crate) use self::openshift::OpenShiftChain;
use crate::objects::{Conditions, Kind, Meta, Objects, Stored};

/// A Machine and its Metal3Machine, of which one may be missing.
#[derive(Clone, Copy, Debug)]
pub struct Chain<'a> {
    pub(crate) objects: &'a Objects,
    pub(crate) namespace: &'a str,
    /// The Machine's, if there is one.
    pub(crate) name: &'a str,
    pub(crate) machine: Option<&'a Machine>,
    pub(crate) metal3: Option<&'a Metal3Machine>,
}

/// Some objects of one kind, to be listed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Query {
    /// Their kind.
    pub kind: Kind,
    /// Their namespace, or any.
    pub namespace: Option<String>,
    /// A field selector.
    pub fields: Option<String>,
    /// A label selector.
    pub labels: Option<String>,
    /// They are in a namespace that only shares with the one asked about, so may well be closed.
    pub is_linked: bool,
}

/// An IPClaim or an IPAddressClaim.
pub(crate) struct IpClaim<'a> {
    pub kind: Kind,
    pub name: &'a str,
    pub pool: IPPoolRef,
    /// The name of its IPAddress.
    pub bound_to: Option<&'a str>,
    /// As `192.0.2.10/24`.
    pub address: Option<String>,
    pub failing: Option<&'a Condition>,
    pub created: Option<Timestamp>,
    pub deleted: Option<Timestamp>,
}

impl Query {
    /// All of a kind. Leases are looked for where the reconciler runs, which may be anywhere.
    pub fn all(kind: Kind, namespace: Option<&str>) -> Self {
        let is_lease = kind == Kind::Lease;
        Self {
            kind,
            namespace: namespace.filter(|_| !is_lease).map(str::to_owned),
            fields: is_lease.then(|| "metadata.namespace!=kube-node-lease".to_owned()),
            labels: None,
            is_linked: false,
        }
    }

    /// All of a kind in a linked namespace, if that can be a namespace's name.
    pub(crate) fn linked(kind: Kind, namespace: &str) -> Option<Self> {
        is_name(namespace).then(|| Self { is_linked: true, ..Self::all(kind, Some(namespace)) })
    }

    /// The one of this name in `namespace`, as seen from the namespace `home`.
    pub(crate) fn from(home: &str, kind: Kind, namespace: &str, name: &str) -> Option<Self> {
        let query = Self::named(kind, Some(namespace), name).filter(|_| is_name(namespace))?;
        Some(Self { is_linked: namespace != home, ..query })
    }

    /// Those of one name, if that can be an object's name.
    pub(crate) fn named(kind: Kind, namespace: Option<&str>, name: &str) -> Option<Self> {
        let fields = Some(format!("metadata.name={name}"));
        is_name(name).then(|| Self { fields, ..Self::all(kind, namespace) })
    }
}

/// Whether the text is safe in a path or a selector, as every object's name is.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
}

impl<'a> Chain<'a> {
    pub(crate) fn of_metal3(objects: &'a Objects, metal3: &'a Metal3Machine) -> Self {
        let namespace = metal3.namespace();
        // Until Cluster API has set the owner, a Machine of the same name is the likely one.
        let machine = match metal3.owner::<Machine>() {
            Some(owner) => objects.get::<Machine>(namespace, owner),
            None => (objects.get::<Machine>(namespace, metal3.name()))
                .filter(|it| infrastructure(it) == Some(metal3.name())),
        };
        let name = machine.map_or(metal3.name(), Meta::name);
        Self { objects, namespace, name, machine, metal3: Some(metal3) }
    }

    /// Gives nothing for another provider's Machine.
    pub(crate) fn of_machine(objects: &'a Objects, machine: &'a Machine) -> Option<Self> {
        let (namespace, name) = (machine.namespace(), machine.name());
        let metal3 = objects.get(namespace, infrastructure(machine)?);
        Some(Self { objects, namespace, name, machine: Some(machine), metal3 })
    }

    /// Every Metal3Machine, and every Machine that lacks its own.
    pub(crate) fn all(objects: &'a Objects) -> impl Iterator<Item = Self> {
        let machines = objects.all().filter_map(|machine| Self::of_machine(objects, machine));
        let lacking = machines.filter(|it| it.metal3.is_none() && it.would_see_metal3());
        objects.all().map(|metal3| Self::of_metal3(objects, metal3)).chain(lacking)
    }

    /// What to read for this machine. More may be wanted once that is read.
    pub(crate) fn queries(&self) -> Vec<Query> {
        let namespace = Some(self.namespace);
        let mut names = vec![
            (Kind::Machine, self.machine_name().or(Some(self.name))),
            (Kind::Metal3Machine, self.metal3_name()),
            (Kind::Cluster, self.cluster_name()),
            (Kind::Metal3Cluster, self.metal3_cluster_name()),
            (Kind::DataClaim, self.metal3_name()),
            (Kind::Data, self.data_name()),
            (Kind::Remediation, Some(self.name)),
        ];
        let claims = self.ip_claims();
        for claim in &claims {
            let kind =
                if claim.kind == Kind::IpClaim { Kind::IpAddress } else { Kind::CapiAddress };
            names.push((kind, claim.bound_to));
            names.push((Kind::Pool, claim.pool.is_ip_pool().then_some(&claim.pool.name)));
        }
        let mut queries: Vec<_> =
            names.iter().filter_map(|&(kind, name)| Query::named(kind, namespace, name?)).collect();
        let host = self.host_name();
        queries.extend(
            host.and_then(|it| Query::from(self.namespace, Kind::Host, self.host_namespace(), it)),
        );
        queries.push(Query::all(Kind::Lease, None));
        if let (Some(data), Some(name)) = (self.data(), self.metal3_name()) {
            // What CAPM3 made has no such label, and is found only by its owner.
            let labels = (data.label(label::MACHINE))
                .map(|_| format!("{}={}", label::MACHINE, names::label_value(name)));
            for kind in [Kind::IpClaim, Kind::CapiClaim] {
                queries.push(Query { labels: labels.clone(), ..Query::all(kind, namespace) });
            }
        }
        queries
    }

    fn get<K: Stored>(&self, name: Option<&str>) -> Option<&'a K> {
        self.objects.get(self.namespace, name?)
    }

    pub(crate) fn would_see_metal3(&self) -> bool {
        let name = self.metal3_name().unwrap_or_default();
        self.objects.would_see(Kind::Metal3Machine, self.namespace, name)
    }

    pub(crate) fn stage(&self) -> Stage {
        match self.metal3 {
            Some(metal3) => Stage::of(metal3),
            None if self.machine.and_then(Meta::deleted).is_some() => Stage::Deleting,
            None => Stage::Cluster,
        }
    }

    pub(crate) fn machine_name(&self) -> Option<&'a str> {
        self.machine.map(Meta::name).or_else(|| self.metal3?.owner::<Machine>())
    }

    pub(crate) fn metal3_name(&self) -> Option<&'a str> {
        self.metal3.map(Meta::name).or_else(|| infrastructure(self.machine?))
    }

    pub(crate) fn cluster_name(&self) -> Option<&'a str> {
        let of_machine =
            self.machine.map(|it| it.label(label::CLUSTER_NAME).unwrap_or(&it.spec.cluster_name));
        of_machine
            .filter(|name| !name.is_empty())
            .or_else(|| self.metal3?.label(label::CLUSTER_NAME))
    }

    pub(crate) fn cluster(&self) -> Option<&'a Cluster> {
        self.get(self.cluster_name())
    }

    fn metal3_cluster_name(&self) -> Option<&'a str> {
        metal3_cluster_of(self.cluster()?)
    }

    pub(crate) fn metal3_cluster(&self) -> Option<&'a Metal3Cluster> {
        self.get(self.metal3_cluster_name())
    }

    /// The namespace of the machine's host, or the one that it wants a host from.
    pub(crate) fn host_namespace(&self) -> &'a str {
        let shared = self.metal3.filter(|it| bmo::local_host(&it.metadata).is_none());
        shared.and_then(Metal3Machine::shared_namespace).unwrap_or(self.namespace)
    }

    pub(crate) fn is_tenant(&self) -> bool {
        self.host_namespace() != self.namespace
    }

    /// The host that the machine names, unless that is in a namespace that it has not asked for.
    pub(crate) fn host_name(&self) -> Option<&'a str> {
        let named = bmo::named_host(&self.metal3?.metadata)?;
        Some(named.name).filter(|name| !name.is_empty() && named.namespace == self.host_namespace())
    }

    /// That host, if it names the machine too.
    pub(crate) fn host(&self) -> Option<&'a BareMetalHost> {
        let host: &BareMetalHost = self.objects.get(self.host_namespace(), self.host_name()?)?;
        let own = (self.namespace, self.metal3_name()?);
        Some(host).filter(|host| host.consumer_anywhere::<Metal3Machine>() == Some(own))
    }

    /// Whether the machine names a host that the user may not read.
    pub(crate) fn has_hidden_host(&self) -> bool {
        self.host_name().is_some() && self.objects.closed.contains(self.host_namespace())
    }

    /// The userData, metaData and networkData that the host boots with. A shared one has copies of these.
    pub(crate) fn given_secrets(&self) -> [Option<&'a ObjectRef>; 3] {
        let host = self.host().filter(|it| it.has_deployment());
        let given = match (host, self.metal3.and_then(|it| it.status.as_ref())) {
            (Some(_), Some(own)) if self.is_tenant() => {
                [&own.user_data, &own.meta_data, &own.network_data]
            }
            (Some(BareMetalHost { spec, .. }), _) if !self.is_tenant() => {
                [&spec.user_data, &spec.meta_data, &spec.network_data]
            }
            _ => [&None; 3],
        };
        given.map(Option::as_ref)
    }

    pub(crate) fn data_claim(&self) -> Option<&'a Metal3DataClaim> {
        self.get(self.metal3_name())
    }

    pub(crate) fn would_see_data_claim(&self) -> bool {
        let name = self.metal3_name().unwrap_or_default();
        self.objects.would_see(Kind::DataClaim, self.namespace, name)
    }

    /// The template that its data is from, whichever the machine names by now.
    pub(crate) fn rendered_template(&self) -> Option<&'a str> {
        let of_data = self.data().and_then(|it| it.spec.template.as_ref());
        Some(&of_data.or(self.data_claim().and_then(|it| it.spec.template.as_ref()))?.name)
    }

    pub(crate) fn bootstrap_secret(&self) -> Option<&'a str> {
        self.machine?.spec.bootstrap.data_secret_name.as_deref().filter(|it| !it.is_empty())
    }

    fn data_name(&self) -> Option<&'a str> {
        let of_machine = || Some(&*self.metal3?.status.as_ref()?.rendered_data.as_ref()?.name);
        self.data_claim().and_then(Metal3DataClaim::bound_to).or_else(of_machine)
    }

    /// The name may have gone to another machine since this one let go of it.
    pub(crate) fn data(&self) -> Option<&'a Metal3Data> {
        self.get(self.data_name()).filter(|data: &&Metal3Data| {
            data.spec.claim.as_ref().map(|claim| &*claim.name) == self.metal3_name()
        })
    }

    pub(crate) fn ip_claims(&self) -> Vec<IpClaim<'a>> {
        let (Some(data), Some(machine)) = (self.data(), self.metal3_name()) else { return vec![] };
        let machine = names::label_value(machine);
        let is_ours = |namespace: &str, owner: Option<&str>, label: Option<&str>| {
            namespace == self.namespace
                && owner.map_or(label == Some(&machine), |owner| owner == data.name())
        };
        let metal3 = self.objects.all::<ipam::IPClaim>();
        let metal3 = metal3
            .filter(|it| {
                is_ours(it.namespace(), it.owner::<Metal3Data>(), it.label(label::MACHINE))
            })
            .map(|it| {
                let bound_to = it.status.as_ref().and_then(|it| Some(&*it.address.as_ref()?.name));
                let address = (self.get::<ipam::IPAddress>(bound_to))
                    .map(|it| with_prefix(&it.spec.address, it.spec.prefix));
                IpClaim::new(it, IPPoolRef::ip_pool(&it.spec.pool.name), bound_to, address)
            });
        let capi = self.objects.all::<capi::IPAddressClaim>();
        let capi = capi
            .filter(|it| {
                is_ours(it.namespace(), it.owner::<Metal3Data>(), it.label(label::MACHINE))
            })
            .map(|it| {
                let bound_to =
                    it.status.as_ref().and_then(|it| Some(&*it.address_ref.as_ref()?.name));
                let address = (self.get::<capi::IPAddress>(bound_to))
                    .map(|it| with_prefix(&it.spec.address, it.spec.prefix.into()));
                IpClaim::new(it, it.spec.pool_ref.clone(), bound_to, address)
            });
        metal3.chain(capi).collect()
    }

    pub(crate) fn pool(&self, claim: &IpClaim) -> Option<&'a IPPool> {
        self.get(claim.pool.is_ip_pool().then_some(&claim.pool.name))
    }

    pub(crate) fn remediation(&self) -> Option<&'a Metal3Remediation> {
        self.get(Some(self.name))
    }
}

impl<'a> IpClaim<'a> {
    fn new<K: Stored + Conditions>(
        claim: &'a K,
        pool: IPPoolRef,
        bound_to: Option<&'a str>,
        address: Option<String>,
    ) -> Self {
        let (name, failing) = (claim.name(), claim.failing(condition_type::READY));
        let (created, deleted) = (claim.created(), claim.deleted());
        Self { kind: K::KIND, name, pool, bound_to, address, failing, created, deleted }
    }
}

fn with_prefix(address: &str, prefix: i64) -> String {
    if prefix == 0 { address.to_owned() } else { format!("{address}/{prefix}") }
}

/// The name of the Machine's Metal3Machine.
fn infrastructure(machine: &Machine) -> Option<&str> {
    let reference = &machine.spec.infrastructure_ref;
    reference.is::<Metal3Machine>().then_some(&reference.name)
}

pub(crate) fn metal3_cluster_of(cluster: &Cluster) -> Option<&str> {
    let reference = cluster.spec.infrastructure_ref.as_ref()?;
    reference.is::<Metal3Cluster>().then_some(&reference.name)
}
