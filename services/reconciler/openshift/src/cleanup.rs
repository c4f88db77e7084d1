//! Tells the hosts' cleanup what still holds a host. There are no clusters or reuse groups here.

use ferrule_api::{bmo::BareMetalHost, openshift::Machine, v1beta1::Metal3Remediation};
use ferrule_controller::{ApiError, Meta, View, Writer};
use ferrule_hosts::cleanup::{ClusterFacts, FrontEnd};

use crate::stores;

pub struct HostHolders;

impl FrontEnd for HostHolders {
    type Consumer = Machine;

    fn shared_namespace(_: &Machine) -> Option<&str> {
        None
    }

    fn cluster(&self, _: View<'_>, _: &str) -> Option<ClusterFacts> {
        None
    }

    fn is_any_cluster_paused(&self, _: View<'_>) -> Option<bool> {
        None
    }

    /// A remediation by annotation goes by its Machine's UID.
    fn is_power_cycle_orphaned(&self, view: View<'_>, host: &BareMetalHost, uid: &str) -> bool {
        host.consumer::<Machine>().map_or(host.spec.consumer_ref.is_none(), |name| {
            view.get::<Machine>(name).is_none_or(|it| it.uid() != uid && !it.is_paused())
                && view.find::<Metal3Remediation>(stores::UID, uid).is_empty()
        })
    }

    async fn group_exists(
        &self,
        _: View<'_>,
        _: &Writer,
        _: &BareMetalHost,
        _: &str,
    ) -> Result<Option<bool>, ApiError> {
        Ok(None)
    }
}
