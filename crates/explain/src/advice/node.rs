//! The Node, and its remediation.

use ferrule_api::names::{annotation, phrase, reason};
use serde_json::json;

use super::{Action, Case, Remedy};
use crate::objects::{Kind, Meta};

impl Case<'_> {
    pub(super) fn node(&self) -> Vec<Remedy> {
        let (cluster, host) = (self.chain.cluster_name().unwrap_or("CLUSTER"), self.host_name());
        let kubelet = Action::CheckKubelet.by(format!(
            "On {host}, have cloud-init finish, and the kubelet join as the cause says."
        ));
        match self.reason() {
            reason::WORKLOAD_CLUSTER_UNAVAILABLE => vec![Action::MendKubeconfig.by(format!(
                "Mend the Secret {cluster}-kubeconfig, or let the reconciler reach the API server that it names."
            ))],
            reason::NODE_CONFLICT => {
                vec![Action::DeleteNode.by("Delete the Node that is left over, in the workload cluster.")]
            }
            _ if self.says(phrase::CLOUD_PROVIDER) => {
                let name = self.chain.metal3_cluster().map_or("NAME", Meta::name);
                let unset = self.patch(Kind::Metal3Cluster, name, &json!({"cloudProviderEnabled": false}));
                let text = "If no cloud provider is to run in the cluster, have Ferrule set the ID.";
                vec![Action::Wait.by("Wait for the cloud provider."), Action::DropCloudProvider.by(text).run([unset])]
            }
            _ => vec![kubelet],
        }
    }

    pub(super) fn remediation(&self) -> Remedy {
        let name = self.chain.name;
        let delete = [self.kubectl("delete", Kind::Remediation, name, &[])];
        match self.reason() {
            reason::WAITING_FOR_POWER_OFF | reason::WAITING_FOR_POWER_ON => {
                Action::Wait.by("Wait. If the power does not change, check the host's BMC.")
            }
            reason::RETRIES_EXHAUSTED => Action::Wait
                .by(format!(
                    "Wait for the Machine to be replaced. Once the server is mended, remove its annotation {}.",
                    annotation::UNHEALTHY
                ))
                .wiping(self.host_name()),
            reason::HOST_OFFLINE => self.on_host().switch_on().run(delete),
            reason::NO_STRATEGY => Action::SetStrategy
                .by("Set the strategy, in the Metal3RemediationTemplate too. This reboots the host.")
                .run([self.patch(Kind::Remediation, name, &json!({"strategy": {"type": "Reboot"}}))]),
            reason::PAUSED => match self.chain.cluster().filter(|it| it.spec.paused) {
                Some(cluster) => self.unpause_cluster(cluster.name()),
                None => self.unpause(Kind::Remediation, name),
            },
            _ if self.blocker.fault => Action::EndRemediation.by("End the remediation.").run(delete),
            _ => Action::Wait.by("Wait: each attempt ends by itself, after timeoutSeconds at most."),
        }
    }
}
