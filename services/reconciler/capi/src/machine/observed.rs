//! Gathers everything on which a machine's next step depends.

use std::{net::IpAddr, sync::Arc};

use ferrule_api::{
    bmo::{BareMetalHost, Hardware, HardwareData, HostState},
    names::{finalizer, label},
    v1beta2::{Metal3Data, Metal3DataClaim, Metal3Machine, Metal3MachineTemplate},
};

use super::{claim, cleaning, crd_removal, node::Nodes, secrets};
use crate::{
    address::Claim,
    args::Settings,
    cache::View,
    context::Context,
    data_template,
    engine::{ApiError, Key, Pass},
    host::{self, still_running},
    index,
    life::Life,
    lineage::Lineage,
    machine_template,
    meta::Meta,
    pairing::{Hosts, Pairing},
    placement::fit,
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
    /// Another host of the cluster has the same BMC Secret.
    pub credentials_shared: bool,
    /// Another machine that has run on the unclaimed host that this one names.
    pub earlier_user: Option<String>,
    /// Asked only about a host that is to be claimed by name, or whose data has failed.
    pub fit: Fit,
    /// When the host is about to be paused: its status, for the other side of a move.
    pub host_status: Option<String>,

    pub claim: Option<Arc<Metal3DataClaim>>,
    /// Every Metal3Data made for a claim of the machine's name.
    pub all_data: Vec<Arc<Metal3Data>>,
    pub allocated: Vec<IpAddr>,
    pub missing_secrets: Vec<secrets::Missing>,
    /// Rendered Secrets of an earlier machine that the host still names, and that are gone.
    pub stale_secrets: Vec<String>,
    /// Another host that still runs as this machine, or on its data.
    pub lost_host: Option<Arc<BareMetalHost>>,

    /// Asked for only once the host is provisioned.
    pub workload: Option<Workload>,
    pub nodes: Option<Nodes>,

    pub deletion: Deletion,
}

/// Whether the data template can be rendered on the host.
pub enum Fit {
    Yes,
    No(String),
    /// The renderer does not answer, for this cause.
    Unknown(String),
}

/// What only a deletion needs to know.
#[derive(Default)]
pub struct Deletion {
    /// A kind above the machine whose CRD's removal may be why the machine is deleted.
    pub removed_crd: Option<String>,
    /// How many of the cluster's hosts are being deprovisioned.
    pub deprovisions: usize,
    /// The machine or its template has cleaning disabled.
    pub keeps_disks: bool,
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
            credentials_shared: false,
            earlier_user: None,
            fit: Fit::Yes,
            host_status: None,
            claim,
            all_data: view.find(index::MACHINE, machine.name()),
            allocated: Vec::new(),
            missing_secrets: Vec::new(),
            stale_secrets: Vec::new(),
            lost_host: None,
            workload: None,
            nodes: None,
            deletion: Deletion::default(),
            metal3_machine: machine,
            lineage,
            hosts,
        };
        observed.credentials = observed.credentials_name().and_then(|name| view.get(name));
        // A deletion must find every address, even where a move has left the claim unbound.
        let data = match observed.life {
            Life::Deleting => &observed.all_data[..],
            _ => observed.data().map_or(&[][..], std::slice::from_ref),
        };
        let claims = data.iter().flat_map(|data| Claim::find(view, index::DATA, data.name()));
        observed.allocated = claims.filter_map(|it| still_running::address_of(view, &it)).collect();
        // Neither matters while the machine's own host runs.
        if observed.hosts.held().is_none_or(|host| host::is_idle(host)) {
            let name = observed.metal3_machine.name();
            observed.lost_host = data_template::running_host(view, name, &observed.all_data);
            let is_letting_go = observed.life == Life::Deleting
                || observed.hosts.held().is_some_and(|host| claim::is_unfit(host));
            observed.credentials_shared = is_letting_go && observed.shares_credentials(view);
        }
        if let Pairing::Unclaimed(host) = &observed.hosts.pairing {
            let naming = view.find::<Metal3Machine>(index::HOST, host.name());
            let has_run = naming.iter().find(|it| it.spec.provider_id.is_some());
            observed.earlier_user = has_run.map(|it| it.name().to_owned());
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
            if let Some(host) = self.hosts.held().filter(|it| !host::pause::is_ready_to_move(it)) {
                self.host_status = host::pause::status_to_save(writer, host).await?;
            }
            return Ok(());
        }
        if let Some(name) = self.credentials_name() {
            self.credentials = context.secret(pass, name).await?;
        }
        self.life = Life::read(context, pass, &*self.metal3_machine).await?;
        match self.life {
            Life::Live => {
                self.observe_nodes(context, pass);
                self.observe_fit(context, pass).await;
                self.missing_secrets = secrets::find_missing(self, context, pass).await?;
                self.stale_secrets = secrets::find_stale(self, context, pass).await?;
            }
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

    async fn observe_fit(&mut self, context: &Context, pass: &Pass) {
        let status = self.data().and_then(|data| data.status.as_ref());
        let has_failed = status.is_some_and(|status| status.error_message.is_some());
        let host = match &self.hosts.pairing {
            Pairing::Unclaimed(host) if host::is_claimable(host) => host,
            Pairing::Paired(host) if has_failed && claim::is_exchangeable(host) => host,
            _ => return,
        };
        let view = context.view(pass);
        let template = fit::Template::observe(view, &self.metal3_machine, &self.lineage);
        let Some(template) = template else { return };
        let pair = [(&template, fit::Hardware::observe(view, host))];
        self.fit = match fit::faults(&context.services, &pair).await {
            Ok(mut faults) => faults.pop().flatten().map_or(Fit::Yes, Fit::No),
            Err(error) => Fit::Unknown(error.to_string()),
        };
    }

    /// Read past the cache: an edit that came before the deletion may be on another watch.
    async fn keeps_disks(&self, context: &Context, pass: &Pass) -> Result<bool, ApiError> {
        let (writer, machine) = (&context.writer, &self.metal3_machine);
        let fresh = writer.read::<Metal3Machine>(&pass.key).await?;
        let template = match machine_template::of(machine) {
            Some(name) => writer.read::<Metal3MachineTemplate>(&pass.key.sibling(name)).await?,
            None => None,
        };
        let specs = fresh.iter().map(|it| &it.spec).chain([&machine.spec]);
        let mut specs = specs.chain(template.iter().map(|it| &it.spec.template.spec));
        Ok(specs.any(|spec| cleaning::is_disabled(spec.automated_cleaning_mode.as_ref())))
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
            let (own, machine) = (&self.metal3_machine, self.lineage.machine.as_deref());
            self.deletion.removed_crd = crd_removal::find(context, pass, own, machine).await?;
            self.deletion.keeps_disks = self.keeps_disks(context, pass).await?;
        } else if let (Some(machine), Some(cluster)) =
            (&self.lineage.machine, &self.lineage.cluster)
            && host::is_idle(host)
            && !cluster.is_deleting()
        {
            self.deletion.reserve_for = reuse::wanted(context, pass, machine).await?;
        }
        Ok(())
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
