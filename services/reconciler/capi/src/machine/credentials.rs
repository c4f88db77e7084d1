//! The cluster label on a host's BMC Secret, which makes a move include the Secret.

use ferrule_api::names::label;
use ferrule_controller::{Edit, Meta, Plan};

use super::observed::Observed;

/// Adds the label. Hosts of several clusters may share a Secret, so an existing label stays.
pub fn label(observed: &Observed, plan: &mut Plan) {
    if let (Some(secret), Some(cluster)) = (&observed.credentials, &observed.owners.cluster_name)
        && secret.label(label::CLUSTER_NAME).is_none()
    {
        plan.patch("label the BMC Secret", &**secret, |it| {
            it.metadata.set_label(label::CLUSTER_NAME, cluster)
        });
    }
}

/// Removes the label unless another host of the cluster needs it. Returns whether that takes a
/// write.
pub fn unlabel(observed: &Observed, plan: &mut Plan) -> bool {
    let secret = observed.credentials.as_deref().filter(|secret| {
        secret.label(label::CLUSTER_NAME) == observed.owners.cluster_name.as_deref()
            && !observed.credentials_shared
    });
    secret.is_some_and(|secret| {
        plan.patch("unlabel the BMC Secret", secret, |it| {
            it.metadata.remove_label(label::CLUSTER_NAME)
        })
    })
}
