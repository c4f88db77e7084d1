//! Before a machine asks for a host: its cluster, its Machine and its bootstrap data.

use ferrule_api::{
    names::{annotation, phrase, reason},
    v1beta2,
};
use serde_json::json;

use super::{Action, Case, Remedy, mend_cause};
use crate::objects::{Kind, Meta};

impl Case<'_> {
    pub(super) fn cluster(&self) -> Remedy {
        let name = self.chain.cluster_name().unwrap_or("CLUSTER");
        let metal3 = self.chain.metal3_cluster();
        match (self.reason(), metal3) {
            (reason::PAUSED, _) => self.unpause_cluster(name),
            _ if self.says(phrase::BEING_DELETED) => {
                Action::Wait.by("Wait: the machine goes with its cluster.")
            }
            _ if self.says(phrase::NOT_FOUND) => Action::CreateCluster.by("Create it."),
            (reason::WAITING_FOR_METAL3_CLUSTER, _) => {
                let kind = Kind::Metal3Cluster.name();
                let reference = json!({"apiGroup": v1beta2::GROUP, "kind": kind, "name": "NAME"});
                Action::PointAtMetal3Cluster.by("Point the Cluster at its Metal3Cluster.").run([
                    self.patch(Kind::Cluster, name, &json!({"infrastructureRef": reference})),
                ])
            }
            (_, Some(metal3)) if self.origin.is_some() => {
                let spec = &metal3.spec;
                let has_host = spec.control_plane_endpoint.iter().any(|it| it.host.is_some());
                if has_host || spec.control_plane_endpoint_from_pool.is_some() {
                    return mend_cause();
                }
                let endpoint = json!({"controlPlaneEndpoint": {"host": "ADDRESS"}});
                Action::SetEndpoint
                    .by("Give the Metal3Cluster an endpoint, unless its control plane brings one.")
                    .run([self.patch(Kind::Metal3Cluster, metal3.name(), &endpoint)])
            }
            _ => start_cluster_api(),
        }
    }

    pub(super) fn unpause_cluster(&self, name: &str) -> Remedy {
        Action::Unpause
            .by(format!("Unpause Cluster {name}, unless a move is under way."))
            .run([self.patch(Kind::Cluster, name, &json!({"paused": false}))])
    }

    pub(super) fn unpause(&self, kind: Kind, name: &str) -> Remedy {
        Action::Unpause.by(format!("Unpause {} {name}.", kind.name())).run([self.unannotate(
            kind,
            name,
            annotation::PAUSED,
        )])
    }

    pub(super) fn machine(&self) -> Remedy {
        let name = self.metal3_name();
        match self.reason() {
            reason::PAUSED if self.chain.metal3.is_some_and(|it| it.annotation(annotation::PAUSED).is_some()) => {
                self.unpause(Kind::Metal3Machine, name)
            }
            reason::PAUSED => self.unpause(Kind::Machine, self.chain.name),
            reason::NOT_RECONCILED => widen_scope(),
            reason::NO_METAL3_MACHINE => Action::CreateMetal3Machine.by(format!(
                "Create Metal3Machine {name}. If a host still runs for it, that is adopted as it is."
            )),
            reason::INVALID_CONFIGURATION => correct_field(),
            reason::HELD_BY_FINALIZER => Action::ClearFinalizer
                .by("Ferrule has finished. Have the controller that set the finalizer remove it."),
            reason::MACHINE_DELETING => Action::FinishDrain.by(
                "Cluster API first drains the Node and waits for deletion hooks. Release the Pod or the hook that holds it.",
            ),
            reason::WAITING_FOR_METAL3_MACHINE_OWNER_REF if self.says(phrase::NOT_FOUND) => Action::RestoreMachine
                .by("Restore the Machine. To delete the Metal3Machine instead would wipe its host."),
            reason::WAITING_FOR_METAL3_MACHINE_OWNER_REF if self.chain.machine.is_some() => start_cluster_api(),
            reason::WAITING_FOR_METAL3_MACHINE_OWNER_REF => Action::CreateMachine.by(format!(
                "Create a Machine whose infrastructureRef names {name}. If there is one, start Cluster API's controller."
            )),
            _ => mend_cause(),
        }
    }

    pub(super) fn bootstrap(&self) -> Vec<Remedy> {
        if self.reason() == reason::BOOTSTRAP_SECRET_NOT_FOUND {
            let secret = json!({"bootstrap": {"dataSecretName": "NAME"}});
            let patch = self.patch(Kind::Machine, self.chain.name, &secret);
            let correct = Action::CorrectSecretName.by("Name the right Secret.").run([patch]);
            return vec![correct, create_secret()];
        }
        let config = self.chain.machine.and_then(|it| it.spec.bootstrap.config_ref.as_ref());
        let config =
            config.map_or("its bootstrap config".into(), |it| format!("{} {}", it.kind, it.name));
        vec![Action::MendBootstrap.by(format!(
            "Mend what the conditions of {config} name. A worker gets its data only once the control plane is up."
        ))]
    }
}

pub(super) fn widen_scope() -> Remedy {
    Action::WidenScope.by(
        "Run a reconciler whose --namespace and --watch-filter take in this machine. Among hundreds of new machines, it may only be busy.",
    )
}

fn start_cluster_api() -> Remedy {
    Action::StartClusterApi
        .by("Start Cluster API's controller, and see that no annotation pauses the Cluster.")
}

pub(super) fn correct_field() -> Remedy {
    Action::CorrectField.by("Correct that field, in the Metal3MachineTemplate too.")
}

pub(super) fn create_secret() -> Remedy {
    Action::CreateSecret.by("Create that Secret.")
}
