//! Gathers what a Metal3Data depends on.

use std::{collections::HashMap, sync::Arc};

use ferrule_api::{
    bmo::{BareMetalHost, HardwareData},
    capi::{Cluster, Machine},
    names::{finalizer, label},
    v1beta2::{Metal3Data, Metal3DataTemplate, Metal3Machine},
};
use ferrule_proto::renderer::v1::Item;
use ferrule_wire::renderer::{Subject, item};
use futures::future::try_join_all;

use super::{
    Stop, leases,
    secrets::{self, Slot},
};
use crate::{
    address::{Claim, Flavor},
    cache::{ClusterState, View},
    context::Context,
    data_template::running_host,
    engine::{ApiError, Pass},
    host::still_running,
    life::Life,
    lineage::Lineage,
    meta::Meta,
    pairing::Hosts,
};

pub struct Observed {
    pub data: Arc<Metal3Data>,
    pub life: Life,
    cluster: ClusterState,
    pub machine_name: String,
    pub metal3_machine: Option<Arc<Metal3Machine>>,
    pub template: Option<Arc<Metal3DataTemplate>>,
    /// A host that may be running on this data.
    pub running: Option<Arc<BareMetalHost>>,
    /// The IP claims that were made for a Metal3Data of this name.
    pub claims: Vec<Claim>,
    /// By a claim's UID: a deprovisioned host whose old system still runs with its address.
    pub left_on: HashMap<String, Arc<BareMetalHost>>,
    pub secrets: Vec<Slot>,
}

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
            life: Life::of(&*data, false),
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

    /// Adds what the caches cannot tell.
    pub async fn complete(&mut self, context: &Context, pass: &Pass) -> Result<(), ApiError> {
        self.life = Life::read(context, pass, &*self.data).await?;
        // New data expects no Secret that the cache lacks. If there is one, creating it fails, and
        // the pass that retries is due.
        let is_new = self.life == Life::Live && self.running.is_none() && !self.is_ready();
        let is_failing = self.data.status.as_ref().is_some_and(|it| it.error_message.is_some());
        if is_new && !is_failing && !pass.due {
            return Ok(());
        }
        let reads = self.secrets.iter().map(|slot| context.secret(pass, &slot.reference.name));
        let found = try_join_all(reads).await?;
        for (slot, secret) in self.secrets.iter_mut().zip(found) {
            slot.existing = secret;
        }
        Ok(())
    }

    pub fn is_ready(&self) -> bool {
        self.data.status.as_ref().is_some_and(|status| status.ready)
    }

    pub fn template_name(&self) -> &str {
        self.data.spec.template.as_ref().map_or("", |template| &template.name)
    }

    /// What would keep the data's addresses and Secrets from being released.
    pub fn holder(&self) -> Option<String> {
        match &self.running {
            Some(host) => Some(format!("in use until host {} is deprovisioned", host.name())),
            None if self.data.has_finalizer(finalizer::DATA_CLAIM) => {
                Some(format!("in use until Metal3DataClaim {} lets go", self.machine_name))
            }
            None => None,
        }
    }

    /// While the Cluster is missing, a restore may be under way with nothing to pause it.
    pub fn require_cluster(&self) -> Result<(), Stop> {
        if self.cluster == ClusterState::Missing { Err(waiting_for_cluster()) } else { Ok(()) }
    }

    pub fn inputs(&self, view: View<'_>) -> Result<Inputs, Stop> {
        let name = &self.machine_name;
        let waiting = |reason, message: String| Stop::Waiting(reason, message);
        let template = self.template.as_ref().ok_or_else(|| {
            Stop::Failed(
                "TemplateNotFound",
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
            waiting("WaitingForMachine", format!("Metal3Machine {name} does not exist"))
        })?;
        let lineage = Lineage::observe(view, metal3_machine);
        let machine: &Machine = (lineage.machine.as_deref()).ok_or_else(|| {
            waiting("WaitingForMachine", format!("no Machine owns Metal3Machine {name}"))
        })?;
        let host = (Hosts::observe(view, metal3_machine).paired().cloned()).ok_or_else(|| {
            waiting("WaitingForHost", format!("Metal3Machine {name} holds no host"))
        })?;

        let held = self
            .claims
            .iter()
            .filter(|claim| claim.flavor() == Flavor::Metal3 && leases::is_ours(self, claim));
        let claimed_ip_pools: Vec<_> = held.map(|claim| claim.pool().name).collect();
        let hardware_data = view.get::<HardwareData>(host.name());
        let subject = Subject {
            machine,
            metal3_machine,
            host: &host,
            hardware_data: hardware_data.as_deref(),
            index: self.data.spec.index.unwrap_or(0),
            endpoint: lineage.endpoint(),
            claimed_ip_pools: &claimed_ip_pools,
        };
        Ok(Inputs { item: item(&template.spec, subject), host })
    }
}

fn waiting_for_cluster() -> Stop {
    Stop::Waiting(
        "WaitingForCluster",
        format!("the label {} names no Cluster", label::CLUSTER_NAME),
    )
}
