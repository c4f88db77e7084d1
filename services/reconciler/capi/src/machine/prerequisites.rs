//! What must hold before a host is claimed or given an image.

use ferrule_api::{
    capi::{Cluster, Machine},
    names::{
        label,
        phrase::{BEING_DELETED, NOT_FOUND},
    },
    v1beta2::{Metal3Cluster, Metal3Machine},
};
use ferrule_controller::Meta;

use super::{observed::Observed, stage::Wait};

pub fn check(observed: &Observed) -> Result<(), Wait> {
    let (machine, cluster, metal3_cluster) = ancestors(observed)?;
    // An image written now would only have to be wiped again.
    if machine.is_deleting() {
        return Err(Wait::Owner(format!("Machine {} {BEING_DELETED}", machine.name())));
    }
    let name = cluster.name();
    if cluster.is_deleting() {
        return Err(Wait::Cluster(format!("Cluster {name} {BEING_DELETED}")));
    }
    if !cluster.is_infrastructure_provisioned() {
        return Err(Wait::Cluster(format!("waiting for the infrastructure of Cluster {name}")));
    }
    if metal3_cluster.is_deleting() {
        let name = metal3_cluster.name();
        return Err(Wait::Metal3Cluster(format!("Metal3Cluster {name} {BEING_DELETED}")));
    }
    check_spec(&observed.metal3_machine).map_err(Wait::Invalid)?;
    if machine.spec.bootstrap.data_secret_name.is_none() {
        return Err(Wait::Bootstrap(machine.name().to_owned()));
    }
    Ok(())
}

/// The Machine, Cluster and Metal3Cluster, or a wait for the first that is missing.
pub fn ancestors(observed: &Observed) -> Result<(&Machine, &Cluster, &Metal3Cluster), Wait> {
    let owners = &observed.owners;
    let Some(machine) = &owners.machine else {
        return Err(Wait::Owner(match observed.metal3_machine.owner::<Machine>() {
            Some(owner) => format!("Machine {}, the owner, {NOT_FOUND}", owner.name),
            None => "waiting for a Machine to own this Metal3Machine".into(),
        }));
    };
    let Some(cluster) = &owners.cluster else {
        return Err(Wait::Cluster(match &owners.cluster_name {
            Some(name) => format!("Cluster {name} {NOT_FOUND}"),
            None => format!(
                "Machine {} has neither spec.clusterName nor the label {}",
                machine.name(),
                label::CLUSTER_NAME
            ),
        }));
    };
    let Some(metal3_cluster) = &owners.metal3_cluster else {
        let reference = cluster.spec.infrastructure_ref.as_ref();
        return Err(Wait::Metal3Cluster(match reference.filter(|it| it.is::<Metal3Cluster>()) {
            Some(reference) => format!("Metal3Cluster {} {NOT_FOUND}", reference.name),
            None => format!(
                "the infrastructureRef of Cluster {} names no Metal3Cluster",
                cluster.name()
            ),
        }));
    };
    Ok((machine, cluster, metal3_cluster))
}

/// Repeats the admission webhook's checks, in case the machine was stored without them.
fn check_spec(machine: &Metal3Machine) -> Result<(), String> {
    let faults: Vec<_> =
        ferrule_admission::machine_faults(machine).iter().map(ToString::to_string).collect();
    if faults.is_empty() { Ok(()) } else { Err(faults.join("; ")) }
}
