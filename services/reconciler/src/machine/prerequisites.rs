//! What must hold before a host is claimed or given an image.

use ferrule_api::{
    capi::{Cluster, Machine},
    names::label,
    v1beta2::{DiskFormat, Metal3Cluster, Metal3Machine, Metal3MachineSpec},
};

use super::{observe::Observed, stage::Wait};
use crate::meta::Meta;

pub fn check(observed: &Observed) -> Result<(), Wait> {
    let (machine, cluster, metal3_cluster) = ancestors(observed)?;
    // An image written now would only have to be wiped again.
    if machine.is_deleting() {
        return Err(Wait::Owner(format!("Machine {} is being deleted", machine.name())));
    }
    let name = cluster.name();
    if cluster.is_deleting() {
        return Err(Wait::Cluster(format!("Cluster {name} is being deleted")));
    }
    if !cluster.is_infrastructure_provisioned() {
        return Err(Wait::Cluster(format!("waiting for the infrastructure of Cluster {name}")));
    }
    if metal3_cluster.is_deleting() {
        let name = metal3_cluster.name();
        return Err(Wait::Metal3Cluster(format!("Metal3Cluster {name} is being deleted")));
    }
    check_references(&observed.metal3_machine).map_err(Wait::Invalid)?;
    check_image(&observed.metal3_machine.spec).map_err(|why| Wait::Invalid(why.into()))?;
    if machine.spec.bootstrap.data_secret_name.is_none() {
        return Err(Wait::Bootstrap(machine.name().to_owned()));
    }
    Ok(())
}

/// The Machine, Cluster and Metal3Cluster, or the first that is missing.
pub fn ancestors(observed: &Observed) -> Result<(&Machine, &Cluster, &Metal3Cluster), Wait> {
    let lineage = &observed.lineage;
    let Some(machine) = &lineage.machine else {
        return Err(Wait::Owner(match observed.metal3_machine.owner::<Machine>() {
            Some(owner) => format!("Machine {}, the owner, does not exist", owner.name),
            None => "waiting for a Machine to own this Metal3Machine".into(),
        }));
    };
    let Some(cluster) = &lineage.cluster else {
        return Err(Wait::Cluster(match &lineage.cluster_name {
            Some(name) => format!("Cluster {name} does not exist"),
            None => format!(
                "Machine {} has neither spec.clusterName nor the label {}",
                machine.name(),
                label::CLUSTER_NAME
            ),
        }));
    };
    let Some(metal3_cluster) = &lineage.metal3_cluster else {
        let reference = cluster.spec.infrastructure_ref.as_ref();
        return Err(Wait::Metal3Cluster(match reference.filter(|it| it.is::<Metal3Cluster>()) {
            Some(reference) => format!("Metal3Cluster {} does not exist", reference.name),
            None => format!(
                "the infrastructureRef of Cluster {} names no Metal3Cluster",
                cluster.name()
            ),
        }));
    };
    Ok((machine, cluster, metal3_cluster))
}

fn check_references(machine: &Metal3Machine) -> Result<(), String> {
    let spec = &machine.spec;
    for (field, reference) in [
        ("dataTemplate", &spec.data_template),
        ("userData", &spec.user_data),
        ("metaData", &spec.meta_data),
        ("networkData", &spec.network_data),
    ] {
        match reference {
            Some(it) if !it.is_within(machine.namespace()) => {
                return Err(format!("spec.{field}.namespace must be the machine's own namespace"));
            }
            Some(it) if it.name.is_empty() => return Err(format!("spec.{field}.name is required")),
            _ => {}
        }
    }
    Ok(())
}

fn check_image(spec: &Metal3MachineSpec) -> Result<(), &'static str> {
    if spec.custom_deploy.is_some() {
        return Ok(());
    }
    let Some(image) = spec.image.as_ref().filter(|image| !image.url.is_empty()) else {
        return Err("spec.image.url or spec.customDeploy.method is required");
    };
    let is_oci = image.url.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("oci://"));
    let has_checksum = image.checksum.as_ref().is_some_and(|checksum| !checksum.is_empty());
    if is_oci && (has_checksum || image.checksum_type.is_some()) {
        Err("spec.image.checksum and checksumType must be empty for an OCI image")
    } else if !is_oci && !has_checksum && image.disk_format != Some(DiskFormat::LiveIso) {
        Err("spec.image.checksum is required, unless the image is an OCI image or a live ISO")
    } else {
        Ok(())
    }
}
