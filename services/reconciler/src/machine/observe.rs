//! Gathers everything on which a machine's next step depends.

use std::{net::IpAddr, sync::Arc};

use ferrule_api::{
    bmo::{BareMetalHost, Hardware, HardwareData, HostState},
    capi::{CONTROL_PLANE_GROUP, Cluster, Machine, MachineDeployment, MachineSet},
    names::{annotation, finalizer, label},
    v1beta2::{Metal3Data, Metal3DataClaim, Metal3Machine},
};
use kube::core::{ApiResource, GroupVersionKind};

use super::node::Nodes;
use crate::{
    address::Claim,
    args::Settings,
    cache::View,
    context::Context,
    data_template,
    engine::{ApiError, Key, Kind, Pass},
    host, index,
    life::{self, Life},
    lineage::Lineage,
    meta::{self, Meta},
    pairing::{Hosts, Pairing},
    reuse::{self, Group},
    secret::SecretMeta,
    workload::Workload,
};

pub struct Observed {
    pub metal3_machine: Arc<Metal3Machine>,
    pub life: Life,
    pub fast_track: bool,
    pub lineage: Lineage,

    pub hosts: Hosts,
    /// Hosts with an ownerRef to the machine.
    pub owned: Vec<Arc<BareMetalHost>>,
    pub hardware_data: Option<Arc<HardwareData>>,
    /// The host's BMC Secret.
    pub credentials: Option<Arc<SecretMeta>>,
    /// When the host is about to be paused: its status, for the other side of a move.
    pub host_status: Option<String>,

    pub claim: Option<Arc<Metal3DataClaim>>,
    /// Every Metal3Data made for a claim of the machine's name.
    pub all_data: Vec<Arc<Metal3Data>>,
    pub allocated: Vec<IpAddr>,
    /// Another host that still runs as this machine, or on its data.
    pub lost_host: Option<Arc<BareMetalHost>>,

    /// Asked for only once the host is provisioned.
    pub workload: Option<Workload>,
    pub nodes: Option<Nodes>,

    pub deletion: Deletion,
}

/// What only a deletion needs to know.
#[derive(Default)]
pub struct Deletion {
    /// A kind above the machine whose CRD is being removed, which is why the machine is deleted.
    pub uninstalling: Option<String>,
    /// How many of the cluster's hosts are being deprovisioned.
    pub deprovisions: usize,
    /// Another host of the cluster has the same BMC Secret.
    pub credentials_shared: bool,
    /// The group for which to keep the host.
    pub reserve_for: Option<Group>,
}

impl Observed {
    pub fn from_cache(view: View<'_>, machine: Arc<Metal3Machine>, settings: &Settings) -> Self {
        let lineage = Lineage::observe(view, &machine);
        let hosts = Hosts::observe(view, &machine);
        // A claim that only happens to have the machine's name is not the machine's.
        let claim = view.get::<Metal3DataClaim>(machine.name()).filter(|claim| {
            machine.spec.data_template.is_some()
                || claim.has_finalizer(finalizer::MACHINE)
                || claim.owner::<Metal3Machine>().is_some()
        });
        let mut observed = Self {
            life: Life::of(&*machine, false),
            fast_track: settings.fast_track,
            owned: view.find(index::OWNER, machine.uid()),
            hardware_data: hosts.held().and_then(|host| view.get(host.name())),
            credentials: None,
            host_status: None,
            claim,
            all_data: view.find(index::MACHINE, machine.name()),
            allocated: Vec::new(),
            lost_host: None,
            workload: None,
            nodes: None,
            deletion: Deletion::default(),
            metal3_machine: machine,
            lineage,
            hosts,
        };
        observed.credentials = observed.credentials_name().and_then(|name| view.get(name));
        let claims = observed.data().map(|data| Claim::find(view, index::DATA, data.name()));
        observed.allocated =
            claims.iter().flatten().filter_map(|claim| claim.address(view)?.ip()).collect();
        // Neither matters while the machine's own host runs.
        if observed.hosts.held().is_none_or(|host| host::is_idle(host)) {
            let name = observed.metal3_machine.name();
            observed.lost_host = data_template::running_host(view, name, &observed.all_data);
            observed.deletion.credentials_shared =
                observed.life == Life::Deleting && observed.shares_credentials(view);
        }
        observed
    }

    fn shares_credentials(&self, view: View<'_>) -> bool {
        let Some(secret) = self.credentials_name() else { return false };
        view.find::<BareMetalHost>(index::CREDENTIALS, secret).iter().any(|host| {
            host::machine(host) != Some(self.metal3_machine.name())
                && host.label(label::CLUSTER_NAME) == self.lineage.cluster_name.as_deref()
        })
    }

    pub fn count_deprovisions(&mut self, view: View<'_>) {
        if let Some(cluster) = self.braking_cluster() {
            self.deletion.deprovisions =
                view.find::<BareMetalHost>(index::DEPROVISIONING, &cluster.name).len();
        }
    }

    /// Adds what no cache of the management cluster can tell.
    pub async fn complete(&mut self, context: &Context, pass: &Pass) -> Result<(), ApiError> {
        let writer = &context.writer;
        if self.lineage.is_paused() {
            if let Some(host) =
                self.hosts.held().filter(|it| !it.has_annotation(annotation::HOST_PAUSED))
            {
                let json = writer.fetch(&Kind::of::<BareMetalHost>(), &host.key()).await?;
                self.host_status = json.and_then(|mut json| {
                    let status = json.get_mut("status")?.as_object_mut()?;
                    status.remove("hardware");
                    serde_json::to_string(status).ok()
                });
            }
            return Ok(());
        }
        if let Some(name) = self.credentials_name() {
            self.credentials = context.secret(pass, name).await?;
        }
        self.life = Life::read(context, pass, &*self.metal3_machine).await?;
        match self.life {
            Life::Live => self.observe_nodes(context, pass),
            Life::Deleting => self.complete_deletion(context, pass).await?,
            Life::Leaving => {}
        }
        Ok(())
    }

    fn observe_nodes(&mut self, context: &Context, pass: &Pass) {
        let host = self.hosts.paired().filter(|host| *host.state() == HostState::Provisioned);
        let (Some(host), Some(cluster)) = (host, &self.lineage.cluster) else { return };
        let workload = context.workloads.get(pass, &**cluster);
        if let Workload::Ready(connection) = &workload {
            self.nodes = Some(Nodes::observe(self, host, |index, value| {
                connection.nodes(pass, index, value)
            }));
        }
        self.workload = Some(workload);
    }

    async fn complete_deletion(&mut self, context: &Context, pass: &Pass) -> Result<(), ApiError> {
        let writer = &context.writer;
        // Addresses are freed on the strength of this, so the cache's word is not enough.
        if let Pairing::Missing(name) = &self.hosts.pairing
            && writer.read::<BareMetalHost>(&pass.key.sibling(name)).await?.is_some()
        {
            return Err(ApiError::Stale);
        }
        let Some(host) = self.hosts.held() else { return Ok(()) };
        if host.has_deployment() {
            self.deletion.uninstalling = self.uninstalling(context, pass).await?;
        } else if let (Some(machine), Some(cluster)) =
            (&self.lineage.machine, &self.lineage.cluster)
            && host::is_idle(host)
            && !cluster.is_deleting()
        {
            self.deletion.reserve_for = reuse::wanted(context, pass, machine).await?;
        }
        Ok(())
    }

    /// A kind whose objects take this machine along, and whose CRD is being removed.
    async fn uninstalling(
        &self,
        context: &Context,
        pass: &Pass,
    ) -> Result<Option<String>, ApiError> {
        let machine = self.lineage.machine.as_deref();
        let owners = machine.iter().flat_map(|machine| machine.owners());
        for owner in owners.filter(|owner| meta::group(owner) == CONTROL_PLANE_GROUP) {
            // Cluster API's contract derives the CRD's name from the kind. One that does not follow
            // it is not found, and must not be taken for one that has been removed.
            let kind = Kind(ApiResource::from_gvk(&GroupVersionKind::gvk(
                CONTROL_PLANE_GROUP,
                "",
                &owner.kind,
            )));
            if life::is_crd_deleting(context, pass, &kind).await? == Some(true) {
                return Ok(Some(owner.kind.clone()));
            }
        }
        let in_set = machine.is_some_and(|it| it.owner::<MachineSet>().is_some());
        let in_deployment = machine.is_some_and(|it| it.label(label::DEPLOYMENT_NAME).is_some());
        let kind = if life::is_uninstalling::<Machine>(context, pass).await? {
            Some("Machine")
        } else if life::is_uninstalling::<Cluster>(context, pass).await? {
            Some("Cluster")
        } else if in_set && life::is_uninstalling::<MachineSet>(context, pass).await? {
            Some("MachineSet")
        } else if in_deployment && life::is_uninstalling::<MachineDeployment>(context, pass).await?
        {
            Some("MachineDeployment")
        } else {
            None
        };
        Ok(kind.map(str::to_owned))
    }

    /// The cluster whose limit on deprovisioning this pass may have to respect.
    pub fn braking_cluster(&self) -> Option<Key> {
        self.deprovision_limit()?;
        let host = self
            .hosts
            .held()
            .filter(|host| host.has_deployment() && self.life == Life::Deleting)?;
        Some(host.key().sibling(self.lineage.cluster_name.as_deref()?))
    }

    pub fn deprovision_limit(&self) -> Option<usize> {
        let limit = self.lineage.metal3_cluster.as_ref()?.spec.max_concurrent_deprovisions?;
        Some(usize::try_from(limit).unwrap_or(0))
    }

    fn credentials_name(&self) -> Option<&str> {
        let host = match &self.hosts.pairing {
            // Just released, perhaps with the Secret's label still to be removed.
            Pairing::Unclaimed(host) if self.metal3_machine.is_deleting() => host,
            _ => self.hosts.held()?,
        };
        Some(&host.spec.bmc.as_ref()?.credentials_name)
    }

    /// The Metal3Data to which the claim is bound.
    pub fn data(&self) -> Option<&Arc<Metal3Data>> {
        let bound = self.claim.as_ref()?.bound_to()?;
        self.all_data.iter().find(|data| data.name() == bound)
    }

    /// What inspection found. A move leaves it only in the HardwareData.
    pub fn hardware(&self) -> Option<&Hardware> {
        let in_status =
            self.hosts.held()?.status.as_ref().and_then(|status| status.hardware.as_ref());
        in_status.or_else(|| self.hardware_data.as_ref()?.spec.hardware.as_ref())
    }
}
