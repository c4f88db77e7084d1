//! Reads everything on which a machine's next step depends.

use std::sync::Arc;

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    names::{annotation, finalizer, label},
    progress::Stage,
    v1beta2::{Metal3DataClaim, Metal3Machine},
};
use ferrule_common::{Lifecycle, secret};
use ferrule_controller::{ApiError, Meta, Pass, View, Writer};
use ferrule_hosts::{
    BindingState, DeprovisionLocks, cleaning,
    copies::{self, Copies},
    failures,
    index::naming,
    pause,
    placement::Hardware,
    sharing,
};
use ferrule_pools::Claim;

use super::{
    boot, crd_removal, disks,
    observed::{Deletion, Fit, Nodes, Observed},
    secrets,
};
use crate::{
    control_planes::ControlPlanes,
    data_template, fit, index,
    owners::{self, Owners},
    renderer::Renderer,
    reuse, still_running,
    workload::{Workload, Workloads},
};

/// What a machine's pass consults beyond the management cluster's caches.
pub struct Remote {
    pub renderer: Renderer,
    pub workloads: Workloads,
    pub control_planes: Arc<ControlPlanes>,
}

impl Observed {
    pub fn from_cache(view: View<'_>, machine: Arc<Metal3Machine>, fast_track: bool) -> Self {
        let owners = Owners::observe(view, &machine);
        let binding = owners::binding(view, &machine, owners.cluster_name.as_deref());
        let wanted = machine.shared_namespace().filter(|_| binding.claimed().is_none());
        // A claim that only happens to have the machine's name is not the machine's.
        let claim = view.get::<Metal3DataClaim>(machine.name()).filter(|claim| {
            machine.spec.data_template.is_some()
                || claim.has_finalizer(finalizer::MACHINE)
                || claim.owner::<Metal3Machine>().is_some()
        });
        let mut observed = Self {
            lifecycle: Lifecycle::of(&*machine, false),
            fast_track,
            owned: view.find(index::OWNER, machine.uid()),
            may_claim: wanted.is_none_or(|owner| sharing::allows(view, owner, machine.namespace())),
            copies: Copies::Unknown,
            leftover_copies: Vec::new(),
            hardware_data: binding
                .claimed()
                .and_then(|it| view.within(it.namespace()).get(it.name())),
            credentials: None,
            credentials_shared: false,
            earlier_user: None,
            fit: Fit::Yes,
            host_status: None,
            group: None,
            failed_with_image: Vec::new(),
            claim,
            all_data: view.find(index::CLAIM, machine.name()),
            allocated: Vec::new(),
            missing_secrets: Vec::new(),
            stale_secrets: Vec::new(),
            lost_host: None,
            workload: None,
            nodes: None,
            deletion: Deletion::default(),
            metal3_machine: machine,
            owners,
            binding,
        };
        observed.credentials = observed.credentials_name().and_then(|name| view.get(name));
        // A deletion must find every address, even where a move has left the claim unbound.
        let data = match observed.lifecycle {
            Lifecycle::Deleting => &observed.all_data[..],
            _ => observed.data().map_or(&[][..], std::slice::from_ref),
        };
        let claims = data.iter().flat_map(|data| Claim::find(view, index::DATA, data.name()));
        observed.allocated = claims.filter_map(|it| still_running::address_of(view, &it)).collect();
        // Neither a lost host nor a shared BMC Secret matters while the machine's own host is
        // running.
        if observed.binding.claimed().is_none_or(|host| host.is_idle()) {
            let name = observed.metal3_machine.name();
            observed.lost_host = data_template::running_host(view, name, &observed.all_data);
            let is_letting_go =
                observed.lifecycle == Lifecycle::Deleting || observed.binding.is_unfit();
            observed.credentials_shared = is_letting_go && observed.shares_credentials(view);
        }
        let has_kept_disks = match &observed.binding.state {
            BindingState::Unclaimed(host) => host.kept_disks().is_some(),
            _ => observed.binding.claimed().is_some_and(|host| host.kept_disks().is_some()),
        };
        let is_placed = observed.binding.claimed().is_some();
        let wants_group = !is_placed && observed.metal3_machine.spec.keeps_disks_within_group();
        // The group whose data is on a shared host is its owner's, whatever its name.
        if (has_kept_disks || wants_group) && observed.metal3_machine.shared_namespace().is_none() {
            observed.group = disks::group(view, &observed);
        }
        if let BindingState::Unclaimed(host) = &observed.binding.state {
            let naming = naming::<Metal3Machine>(view, host);
            let has_run = naming.iter().find(|it| it.spec.provider_id.is_some());
            observed.earlier_user = has_run.map(|it| it.key());
        }
        if let Some(host) = observed.binding.shared().filter(|it| it.is_idle())
            && observed.lifecycle == Lifecycle::Deleting
        {
            observed.leftover_copies = copies::stored(view, host);
        }
        observed
    }

    fn shares_credentials(&self, view: View<'_>) -> bool {
        let Some(secret) = self.credentials_name() else { return false };
        view.find::<BareMetalHost>(index::CREDENTIALS, secret).iter().any(|host| {
            host.consumer::<Metal3Machine>() != Some(self.metal3_machine.name())
                && host.label(label::CLUSTER_NAME) == self.owners.cluster_name.as_deref()
        })
    }

    pub fn count_deprovisions(&mut self, view: View<'_>) {
        if let Some(cluster) = self.limited_cluster() {
            self.deletion.deprovisions =
                DeprovisionLocks::count::<Metal3Machine>(view, &cluster.name);
        }
    }

    pub fn find_failed_hosts(&mut self, view: View<'_>) {
        // The status lags by a pass. A host that was provisioned earlier says nothing of the image now.
        let is_new = !self.has_run() && Stage::of(&self.metal3_machine) < Stage::Node;
        let provisioned =
            self.binding.paired().filter(|it| is_new && *it.state() == HostState::Provisioned);
        if let Some(host) = provisioned.map(|it| &**it).or(self.hopeless_host()) {
            self.failed_with_image = failures::marked_for_image_of(view, host);
        }
    }

    /// Adds what the management cluster's caches do not have.
    pub async fn complete(
        &mut self,
        view: View<'_>,
        writer: &Writer,
        remote: &Remote,
    ) -> Result<(), ApiError> {
        if self.owners.is_paused() {
            let host = self.binding.claimed().filter(|_| self.binding.shared().is_none());
            if let Some(host) = host.filter(|it| !pause::is_ready_to_move(it)) {
                self.host_status = pause::status_to_save(writer, host).await?;
            }
            return Ok(());
        }
        // A deletion only removes the Secret's label, and the cache has every Secret with one.
        if let Some(name) = self.credentials_name().filter(|_| self.lifecycle == Lifecycle::Live) {
            self.credentials = secret::read(view, writer, name).await?;
        }
        self.lifecycle = Lifecycle::read(view, writer, &*self.metal3_machine).await?;
        match self.lifecycle {
            Lifecycle::Live => {
                self.observe_nodes(view.pass, &remote.workloads);
                self.observe_fit(view, &remote.renderer).await;
                self.missing_secrets = secrets::find_missing(self, view, writer).await?;
                self.stale_secrets = secrets::find_stale(self, view, writer).await?;
                if let Some(host) = self.binding.shared().filter(|it| self.is_to_boot(it)) {
                    self.copies = Copies::read(view, writer, host, boot::secrets(self)).await?;
                }
            }
            Lifecycle::Deleting => {
                self.complete_deletion(view, writer, &remote.control_planes).await?
            }
            Lifecycle::MoveOrUninstall => {}
        }
        Ok(())
    }

    /// Whether the host has yet to read its Secrets, and all of them are known.
    fn is_to_boot(&self, host: &BareMetalHost) -> bool {
        let is_rendered = self.data().and_then(|it| it.status.as_ref()).is_some_and(|it| it.ready);
        self.binding.paired().is_some()
            && !self.binding.is_unfit()
            && *host.state() != HostState::Provisioned
            && (is_rendered || self.metal3_machine.spec.data_template.is_none())
    }

    fn observe_nodes(&mut self, pass: &Pass, workloads: &Workloads) {
        let host = self.binding.paired().filter(|host| *host.state() == HostState::Provisioned);
        let (Some(host), Some(cluster)) = (host, &self.owners.cluster) else { return };
        let workload = workloads.get(pass, &**cluster);
        if let Workload::Ready(connection) = &workload {
            self.nodes = Some(Nodes::observe(self, host, |index, value| {
                connection.nodes(pass, index, value)
            }));
        }
        self.workload = Some(workload);
    }

    async fn observe_fit(&mut self, view: View<'_>, renderer: &Renderer) {
        let status = self.data().and_then(|data| data.status.as_ref());
        let has_failed = status.is_some_and(|status| status.error_message.is_some());
        let host = match &self.binding.state {
            BindingState::Unclaimed(host) if host.is_claimable() => host,
            BindingState::Paired(host) if has_failed && self.binding.exchangeable().is_some() => {
                host
            }
            _ => return,
        };
        let template = fit::Template::observe(view, &self.metal3_machine, &self.owners);
        let Some(template) = template else { return };
        let pair = [(&template, Hardware::observe(view, host))];
        self.fit = match fit::faults(renderer, &pair).await {
            Ok(mut faults) => faults.pop().flatten().map_or(Fit::Yes, Fit::No),
            Err(error) => Fit::Unknown(error.to_string()),
        };
    }

    async fn complete_deletion(
        &mut self,
        view: View<'_>,
        writer: &Writer,
        control_planes: &ControlPlanes,
    ) -> Result<(), ApiError> {
        // Addresses are freed if the host is gone, so confirm that with the API server.
        if let BindingState::Missing(host) = &self.binding.state
            && writer.read::<BareMetalHost>(host).await?.is_some()
        {
            return Err(ApiError::Stale);
        }
        let Some(host) = self.binding.claimed() else { return Ok(()) };
        if host.has_deployment() {
            let (own, machine) = (&self.metal3_machine, self.owners.machine.as_deref());
            self.deletion.removed_crd = crd_removal::find(view, writer, own, machine).await?;
            self.deletion.disks = disks::read(self, view, writer, control_planes).await?;
        } else if host.is_idle() && self.owners.cluster.as_ref().is_some_and(|it| !it.is_deleting())
        {
            // A tenant reserves only a host that it has used, and may still claim. Else it could
            // reserve the whole pool in moments.
            if host.tenant().is_some()
                && (host.has_annotation(annotation::UNUSED)
                    || !sharing::allows(view, host.namespace(), view.namespace()))
            {
                return Ok(());
            }
            let is_uncleaned = cleaning::is_disabled(host.spec.automated_cleaning_mode.as_ref());
            // `keepDisks` reserves the host without `nodeReuse`.
            let kept_for = match host.kept_disks() {
                _ if host.tenant().is_some() => None,
                Some(kept) => self.group.clone().filter(|group| group.label() == kept),
                None if is_uncleaned => {
                    disks::read(self, view, writer, control_planes).await?.kept_for
                }
                None => None,
            };
            self.deletion.reserve_for = match (kept_for, &self.owners.machine) {
                (None, Some(machine)) => reuse::wanted(view, control_planes, machine).await?,
                (kept_for, _) => kept_for,
            };
        }
        Ok(())
    }
}
