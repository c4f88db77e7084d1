//! How each kind is indexed, so that no pass has to scan.

use ferrule_api::{
    bmo::{BareMetalHost, HardwareData},
    capi::{self, Cluster, IPAddressClaim, Machine, MachineDeployment, MachineSet},
    ipam::{self, IPClaim, IPPool},
    names::{ENDPOINT_SUFFIX, annotation, finalizer, label},
    v1beta2::{
        Metal3Cluster, Metal3Data, Metal3DataClaim, Metal3DataTemplate, Metal3Machine,
        Metal3MachineTemplate, Metal3Remediation,
    },
};
use k8s_openapi::api::core::v1::{Node, NodeStatus};

use crate::{
    engine::{Cached, Index},
    host::{self, still_running},
    lineage, machine_template,
    meta::Meta,
    note, pairing,
    pool::nearby,
    remediation,
    reuse::Group,
};

/// Every host, Cluster, pool or machine template of the namespace, under the empty value.
pub const ALL: Index = Index("all");
/// By the name of the Cluster.
pub const CLUSTER: Index = Index("cluster");
/// Hosts by the Metal3Machine that they name, and data by the claim that has its name.
pub const MACHINE: Index = Index("machine");
/// Hosts by the UID of a Metal3Machine that owns them, as CAPM3 had it up to v1.13.
pub const OWNER: Index = Index("owner");
/// Hosts that are not idle, by their metaData and networkData Secrets.
pub const SECRET: Index = Index("secret");
/// Hosts that name a Metal3Machine, by their BMC Secret.
pub const CREDENTIALS: Index = Index("credentials");
/// Hosts that are being deprovisioned, by cluster.
pub const DEPROVISIONING: Index = Index("deprovisioning");
/// Remediations, and the hosts that they have annotated, by the remediation's UID.
pub const REMEDIATION: Index = Index("remediation");
/// Data and data claims by their data template; machines by the template they were cloned from.
pub const TEMPLATE: Index = Index("template");
/// Metal3Machines that name no host, under the empty value.
pub const HOSTLESS: Index = Index("hostless");
/// Metal3Machines that are not being deleted, by the host that they name.
pub const HOST: Index = Index("host");
/// Hosts by each address that their old system may still use.
pub const STILL_RUNNING: Index = Index("still running");
/// Hosts that still run by their own name, and IP claims by the host that they have passed to.
pub const KEPT: Index = Index("kept");
/// IP claims and addresses by their IPPool.
pub const POOL: Index = Index("pool");
/// IP claims by the Metal3Data that they are for.
pub const DATA: Index = Index("data");
/// IP claims by the Metal3Cluster whose endpoint they are for.
pub const ENDPOINT: Index = Index("endpoint");
/// MachineDeployments by their reuse label, and Clusters by their control plane's.
pub const REUSE_GROUP: Index = Index("reuse group");
/// Nodes by their providerID.
pub const PROVIDER_ID: Index = Index("providerID");
/// Nodes by the label that holds their host's UID.
pub const HOST_UID: Index = Index("host UID");
/// Nodes by their hostname label.
pub const HOSTNAME: Index = Index("hostname");

fn entries<'a>(all: impl IntoIterator<Item = (Index, Option<&'a str>)>) -> Vec<(Index, String)> {
    all.into_iter().filter_map(|(index, value)| Some((index, value?.to_owned()))).collect()
}

impl Cached for BareMetalHost {
    fn indexes(&self) -> Vec<(Index, String)> {
        let spec = &self.spec;
        let deprovisioning =
            self.label(label::CLUSTER_NAME).filter(|_| host::is_deprovisioning(self));
        let mut all = vec![
            (ALL, Some("")),
            (MACHINE, host::machine(self)),
            (OWNER, self.owner::<Metal3Machine>().map(|owner| &*owner.uid)),
            (DEPROVISIONING, deprovisioning),
            (KEPT, self.has_annotation(annotation::STILL_RUNNING).then(|| self.name())),
            (
                CREDENTIALS,
                host::machine(self).and(spec.bmc.as_ref()).map(|it| &*it.credentials_name),
            ),
        ];
        if !host::is_idle(self) {
            let data = [&spec.meta_data, &spec.network_data];
            all.extend(data.map(|secret| (SECRET, secret.as_ref().map(|secret| &*secret.name))));
        }
        all.extend(remediation::marks_on(self).map(|uid| (REMEDIATION, Some(uid))));
        let in_use = still_running::addresses(self).map(|it| (STILL_RUNNING, it.to_string()));
        let endpoint = nearby::of_ip(still_running::endpoint(self));
        entries(all).into_iter().chain(in_use).chain(endpoint).collect()
    }
}

impl Cached for Cluster {
    fn indexes(&self) -> Vec<(Index, String)> {
        let control_plane = self.spec.control_plane_ref.as_ref();
        let group = control_plane.map(|it| Group::ControlPlane(it.name.clone()).label());
        let endpoint = nearby::of_endpoint(self.spec.control_plane_endpoint.as_ref());
        [entries([(ALL, Some("")), (REUSE_GROUP, group.as_deref())]), endpoint].concat()
    }
}

impl Cached for MachineDeployment {
    fn indexes(&self) -> Vec<(Index, String)> {
        vec![(REUSE_GROUP, Group::Deployment(self.name().to_owned()).label())]
    }
}

impl Cached for Machine {
    fn indexes(&self) -> Vec<(Index, String)> {
        entries([(CLUSTER, lineage::cluster_of_machine(self))])
    }
}

impl Cached for Metal3Cluster {
    fn indexes(&self) -> Vec<(Index, String)> {
        let endpoint = nearby::of_endpoint(self.spec.control_plane_endpoint.as_ref());
        [entries([(CLUSTER, lineage::cluster_of(self))]), endpoint].concat()
    }
}

impl Cached for Metal3Machine {
    fn indexes(&self) -> Vec<(Index, String)> {
        let hostless = (!self.has_annotation(annotation::HOST)).then_some("");
        entries([
            (CLUSTER, self.label(label::CLUSTER_NAME)),
            (TEMPLATE, machine_template::of(self)),
            (HOST, pairing::named_host(self).filter(|_| !self.is_deleting())),
            (HOSTLESS, hostless),
        ])
    }
}

impl Cached for Metal3DataClaim {
    fn indexes(&self) -> Vec<(Index, String)> {
        entries([(TEMPLATE, Some(self.spec.template.as_ref().map_or("", |it| &it.name)))])
    }
}

impl Cached for Metal3Data {
    fn indexes(&self) -> Vec<(Index, String)> {
        entries([
            (TEMPLATE, Some(self.spec.template.as_ref().map_or("", |it| &it.name))),
            (MACHINE, self.spec.claim.as_ref().map(|claim| &*claim.name)),
        ])
    }
}

impl Cached for Metal3Remediation {
    fn indexes(&self) -> Vec<(Index, String)> {
        entries([(REMEDIATION, Some(self.uid()))])
    }
}

/// The entries by which an IP claim's maker finds it. They do not depend on ownerRefs alone, which
/// a restore may strip: the last resort is the claim's name, `<maker>-<pool>`.
fn maker_entries<'a>(claim: &'a impl Meta, pool: &str) -> [(Index, Option<&'a str>); 3] {
    let stem = claim.name().strip_suffix(pool).and_then(|stem| stem.strip_suffix('-'));
    let stem_if = |finalizer| stem.filter(|_| claim.has_finalizer(finalizer));
    let data = (claim.owner::<Metal3Data>().map(|owner| &*owner.name))
        .or_else(|| claim.annotation(note::DATA))
        .or_else(|| claim.label(label::DATA_NAME))
        .or_else(|| stem_if(finalizer::DATA));
    let cluster = (claim.owner::<Metal3Cluster>().map(|owner| &*owner.name))
        .or_else(|| stem_if(finalizer::CLUSTER)?.strip_suffix(ENDPOINT_SUFFIX));
    [(DATA, data), (ENDPOINT, cluster), (KEPT, still_running::keeper(claim))]
}

impl Cached for IPClaim {
    fn indexes(&self) -> Vec<(Index, String)> {
        let pool = &*self.spec.pool.name;
        entries(maker_entries(self, pool).into_iter().chain([(POOL, Some(pool))]))
    }
}

impl Cached for IPAddressClaim {
    fn indexes(&self) -> Vec<(Index, String)> {
        let pool = &self.spec.pool_ref;
        let ours = (POOL, pool.is_ip_pool().then_some(&*pool.name));
        entries(maker_entries(self, &pool.name).into_iter().chain([ours]))
    }
}

impl Cached for ipam::IPAddress {
    fn indexes(&self) -> Vec<(Index, String)> {
        nearby::of_address(&self.spec.pool.name, &self.spec.address)
    }
}

impl Cached for capi::IPAddress {
    fn indexes(&self) -> Vec<(Index, String)> {
        let pool = &self.spec.pool_ref;
        if pool.is_ip_pool() { nearby::of_address(&pool.name, &self.spec.address) } else { vec![] }
    }
}

impl Cached for Node {
    // They would wake this process for every idle cluster, whose kubelets keep the watch current.
    const BOOKMARKS: bool = false;

    fn indexes(&self) -> Vec<(Index, String)> {
        entries([
            (PROVIDER_ID, self.spec.as_ref().and_then(|spec| spec.provider_id.as_deref())),
            (HOST_UID, self.label(label::HOST_UID)),
            (HOSTNAME, self.label(label::HOSTNAME)),
        ])
    }

    fn trim(&mut self) {
        let addresses = self.status.take().and_then(|status| status.addresses);
        self.status = Some(NodeStatus { addresses, ..NodeStatus::default() });
    }
}

impl Cached for Metal3MachineTemplate {
    fn indexes(&self) -> Vec<(Index, String)> {
        entries([(ALL, Some(""))])
    }
}

impl Cached for IPPool {
    fn indexes(&self) -> Vec<(Index, String)> {
        [entries([(ALL, Some(""))]), nearby::of_pool(self)].concat()
    }

    fn is_same_but_for_summary(&self, other: &Self) -> bool {
        self.metadata == other.metadata && self.spec == other.spec
    }
}

impl Cached for Metal3DataTemplate {
    fn is_same_but_for_summary(&self, other: &Self) -> bool {
        self.metadata == other.metadata && self.spec == other.spec
    }
}

impl Cached for HardwareData {}
impl Cached for MachineSet {}
