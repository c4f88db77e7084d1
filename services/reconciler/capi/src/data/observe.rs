//! Reads what a Metal3Data depends on.

use std::sync::Arc;

use ferrule_api::{
    bmo::{BareMetalHost, HardwareData},
    capi::{Cluster, Machine},
    names::{label, reason},
    v1beta2::{Metal3Data, Metal3DataTemplate, Metal3Machine},
};
use ferrule_common::{ClusterState, Lifecycle, secret};
use ferrule_controller::{ApiError, Meta, View, Writer};
use ferrule_pools::{Claim, Flavor};
use ferrule_proto::renderer::v1::Item;
use ferrule_wire::renderer::{Subject, item};
use futures::future::try_join_all;

use super::{
    Stop, ip_claims,
    observed::{Observed, waiting_for_cluster},
    secrets,
};
use crate::{
    data_template::running_host,
    owners::{self, Owners},
    still_running,
};

/// What the renderer needs.
pub struct Inputs {
    pub item: Item,
    pub host: Arc<BareMetalHost>,
}

impl Observed {
    pub fn from_cache(
        view: View<'_>,
        data: Arc<Metal3Data>,
        cluster: ClusterState,
        claims: Vec<Claim>,
    ) -> Self {
        let machine_name = (data.owner::<Metal3Machine>().map(|owner| &owner.name))
            .or(data.spec.claim.as_ref().map(|claim| &claim.name))
            .cloned()
            .unwrap_or_default();
        let template = data.spec.template.as_ref().filter(|it| it.is_within(data.namespace()));
        let template = template.and_then(|it| view.get::<Metal3DataTemplate>(&it.name));
        let left_on = claims
            .iter()
            .filter(|_| data.is_deleting())
            .filter_map(|claim| Some((claim.uid().to_owned(), still_running::user(view, claim)?)));
        Self {
            left_on: left_on.collect(),
            lifecycle: Lifecycle::of(&*data, false),
            metal3_machine: view.get(&machine_name),
            running: running_host(view, &machine_name, std::slice::from_ref(&data)),
            secrets: secrets::slots(view, &data, template.as_deref(), &machine_name),
            data,
            cluster,
            machine_name,
            template,
            claims,
        }
    }

    /// Adds what the caches do not have.
    pub async fn complete(&mut self, view: View<'_>, writer: &Writer) -> Result<(), ApiError> {
        self.lifecycle = Lifecycle::read(view, writer, &*self.data).await?;
        // New data normally has no Secret that the cache lacks, so skip the reads. If there is one,
        // creating it fails, and the retry has `pass.due` set and reads it.
        let is_new =
            self.lifecycle == Lifecycle::Live && self.running.is_none() && !self.is_ready();
        let is_failing = self.data.status.as_ref().is_some_and(|it| it.error_message.is_some());
        if is_new && !is_failing && !view.pass.due || self.awaits_deleted_claims() {
            return Ok(());
        }
        let reads =
            self.secrets.iter().map(|slot| secret::read(view, writer, &slot.reference.name));
        let found = try_join_all(reads).await?;
        for (slot, secret) in self.secrets.iter_mut().zip(found) {
            slot.existing = secret;
        }
        Ok(())
    }

    /// Whether the data's deletion is waiting for IP claims to go. Its Secrets are looked for past the
    /// cache when it deletes those, and again before it ends, but not in the passes between.
    pub fn awaits_deleted_claims(&self) -> bool {
        let is_awaited =
            |claim: &Claim| claim.is_deleting() && !ip_claims::is_anothers(self, claim);
        self.lifecycle == Lifecycle::Deleting
            && self.holder().is_none()
            && self.left_on.is_empty()
            && !self.claims.is_empty()
            && self.claims.iter().all(is_awaited)
    }

    pub fn inputs(&self, view: View<'_>) -> Result<Inputs, Stop> {
        let name = &self.machine_name;
        let waiting = |reason, message: String| Stop::Waiting(reason, message);
        let template = self.template.as_ref().ok_or_else(|| {
            Stop::Failed(
                reason::TEMPLATE_NOT_FOUND,
                format!(
                    "Metal3DataTemplate {} does not exist in this namespace",
                    self.template_name()
                ),
            )
        })?;
        self.require_cluster()?;
        let cluster =
            self.data.label(label::CLUSTER_NAME).and_then(|name| view.get::<Cluster>(name));
        cluster.ok_or_else(waiting_for_cluster)?;
        let metal3_machine = (self.metal3_machine.as_deref()).ok_or_else(|| {
            waiting(reason::WAITING_FOR_MACHINE, format!("Metal3Machine {name} does not exist"))
        })?;
        let owners = Owners::observe(view, metal3_machine);
        let machine: &Machine = (owners.machine.as_deref()).ok_or_else(|| {
            waiting(reason::WAITING_FOR_MACHINE, format!("no Machine owns Metal3Machine {name}"))
        })?;
        let host = (owners::paired_host(view, metal3_machine)).ok_or_else(|| {
            waiting(reason::WAITING_FOR_HOST, format!("Metal3Machine {name} holds no host"))
        })?;

        let held = self
            .claims
            .iter()
            .filter(|claim| claim.flavor() == Flavor::Metal3 && ip_claims::is_ours(self, claim));
        let claimed_ip_pools: Vec<_> = held.map(|claim| claim.pool().name).collect();
        let hardware_data = view.within(host.namespace()).get::<HardwareData>(host.name());
        let subject = Subject {
            machine,
            metal3_machine,
            host: &host,
            hardware_data: hardware_data.as_deref(),
            index: self.data.spec.index.unwrap_or(0),
            endpoint: owners.endpoint(),
            claimed_ip_pools: &claimed_ip_pools,
        };
        Ok(Inputs { item: item(&template.spec, subject), host })
    }
}
