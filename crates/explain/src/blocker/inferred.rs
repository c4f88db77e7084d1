//! The wait of a machine that has no status yet, as in a burst, worked out from its objects.

use ferrule_api::{
    bmo::HostState,
    names::{finalizer, reason},
    progress::Stage,
};

use crate::{
    chain::Chain,
    objects::{Conditions, Kind, Meta},
};

/// What the reconciler would report.
pub(crate) struct Inferred {
    pub stage: Stage,
    pub reason: &'static str,
    pub awaited: String,
}

/// The machine's stage, by its status or else by its objects.
pub(crate) fn stage(chain: &Chain) -> Stage {
    wait(chain).map_or_else(|| chain.stage(), |it| it.stage)
}

/// `None` if the machine has a status, if no reconciler has taken it on, if its objects show no
/// wait, or if the user may not read them.
pub(crate) fn wait(chain: &Chain) -> Option<Inferred> {
    let (metal3, machine) = (chain.metal3?, chain.machine?);
    let is_taken_on =
        metal3.metadata.finalizers.iter().flatten().any(|it| it == finalizer::MACHINE);
    if !metal3.conditions().is_empty() || metal3.deleted().is_some() || !is_taken_on {
        return None;
    }
    let wait = |stage, reason, awaited| Some(Inferred { stage, reason, awaited });
    let (cluster, host) = (chain.cluster()?, chain.host());
    let deployed = host.filter(|it| it.has_deployment());
    if metal3.spec.provider_id.is_some() {
        None
    } else if let Some(host) = deployed.filter(|it| *it.state() == HostState::Provisioned) {
        wait(Stage::Node, reason::WAITING_FOR_NODE, format!("the Node of host {}", host.name()))
    } else if let Some(host) = deployed {
        let awaited = format!("host {} to be provisioned", host.name());
        wait(Stage::Provisioning, reason::WAITING_FOR_HOST_PROVISIONING, awaited)
    } else if !cluster.is_infrastructure_provisioned() {
        let awaited = format!("the infrastructure of Cluster {}", cluster.name());
        wait(Stage::Cluster, reason::WAITING_FOR_CLUSTER_INFRASTRUCTURE_READY, awaited)
    } else if chain.bootstrap_secret().is_none() {
        let awaited = format!("the bootstrap data of Machine {}", machine.name());
        wait(Stage::Bootstrap, reason::WAITING_FOR_BOOTSTRAP_DATA, awaited)
    } else if let Some(host) = host {
        let is_rendered = chain.data().and_then(|it| it.status.as_ref()).is_some_and(|it| it.ready);
        if metal3.spec.data_template.is_some() && !is_rendered {
            // True even if the data is rendered: `ferrule status` does not read it.
            let awaited = format!("its data and addresses to reach host {}", host.name());
            wait(Stage::Data, reason::WAITING_FOR_METAL3_DATA, awaited)
        } else {
            let awaited = format!("host {} to get its image", host.name());
            wait(Stage::Provisioning, reason::WAITING_FOR_HOST_PROVISIONING, awaited)
        }
    } else {
        let is_seen = |name| chain.objects.would_see(Kind::Host, chain.host_namespace(), name);
        wait(Stage::Host, reason::WAITING_FOR_HOST, "a host".into())
            .filter(|_| chain.host_name().is_none_or(is_seen))
    }
}
