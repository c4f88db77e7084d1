//! Holding a host: the pair, and the label on its BMC Secret.

use ferrule_api::{
    bmo::BareMetalHost,
    names::{annotation, label},
};

use super::{claim, host_edits, observe::Observed, stage::Wait};
use crate::{
    engine::Plan,
    host,
    meta::{Edit, Meta},
    pairing::Pairing,
};

/// The host that is paired with the machine, or `None` if one has yet to be chosen. Completes a
/// pair that is half made.
pub fn pair<'a>(
    observed: &'a Observed,
    plan: &mut Plan,
) -> Result<Option<&'a BareMetalHost>, Wait> {
    match &observed.hosts.pairing {
        Pairing::Paired(host) => Ok(Some(host)),
        Pairing::None => Ok(None),
        Pairing::Claimed(host) => {
            plan.patch("record the host", &*observed.metal3_machine, |machine| {
                machine.metadata.set_annotation(annotation::HOST, &host.key().to_string())
            });
            Err(Wait::Claiming)
        }
        Pairing::Unclaimed(host) => Err(claim::named(observed, host, plan)),
        Pairing::Taken(host) => {
            let consumer = host.spec.consumer_ref.clone().unwrap_or_default();
            Err(Wait::HostConflict(format!(
                "host {} is held by {} {}, so this machine leaves it alone",
                host.name(),
                consumer.kind.unwrap_or_default(),
                consumer.name
            )))
        }
        Pairing::Missing(name) => Err(Wait::HostMissing(name.clone())),
        Pairing::Foreign(text) => Err(Wait::Invalid(format!(
            "annotation {}: {text} is in another namespace",
            annotation::HOST
        ))),
    }
}

/// Frees the further hosts that name the machine, and says why if one may be running.
pub fn free_spare_hosts(observed: &Observed, plan: &mut Plan) -> Result<(), String> {
    let mut outcome = Ok(());
    for host in &observed.hosts.spare {
        if host::is_idle(host) {
            plan.patch("free a second host", &**host, host_edits::release);
        } else {
            outcome = Err(format!(
                "host {} also names this machine, and may be running; clear its image or its consumerRef",
                host.name()
            ));
        }
    }
    outcome
}

/// Ends the pause that this machine's Cluster began. Without the Cluster, the host may have been
/// moved and be another's by now, so it stays paused.
pub fn unpause(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) -> Result<(), Wait> {
    let cluster = observed.lineage.cluster.as_ref();
    let ours =
        cluster.is_some_and(|cluster| host.label(label::CLUSTER_NAME) == Some(cluster.name()));
    if ours && host::pause::is_paused_by_us(host) {
        plan.patch("unpause the host", host, |host| {
            host::pause::unpause(host);
            host_edits::keep(host, observed);
        });
        return Err(Wait::Unpausing);
    }
    Ok(())
}

/// Hosts of several clusters may share a Secret, so the first label stays.
pub fn label_credentials(observed: &Observed, plan: &mut Plan) {
    if let (Some(secret), Some(cluster)) = (&observed.credentials, &observed.lineage.cluster_name)
        && secret.label(label::CLUSTER_NAME).is_none()
    {
        plan.patch("label the BMC Secret", &**secret, |it| {
            it.metadata.set_label(label::CLUSTER_NAME, cluster)
        });
    }
}

/// Says whether there is a label to remove.
pub fn unlabel_credentials(observed: &Observed, plan: &mut Plan) -> bool {
    let secret = observed.credentials.as_deref().filter(|secret| {
        secret.label(label::CLUSTER_NAME) == observed.lineage.cluster_name.as_deref()
            && !observed.credentials_shared
    });
    secret.is_some_and(|secret| {
        plan.patch("unlabel the BMC Secret", secret, |it| {
            it.metadata.remove_label(label::CLUSTER_NAME)
        })
    })
}
