//! What a Machine's fields mean. The reconciler and the commands both ask here, so they agree.

use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::{
    Machine, MachineSet, ProviderId,
    names::{self, condition, phase, reason},
};
use crate::{
    DeprecatedCondition,
    bmo::{self, BareMetalHost},
    progress::Stage,
};

impl Machine {
    /// Its phase, if it has one.
    pub fn phase(&self) -> Option<&str> {
        self.status.as_ref()?.phase.as_deref()
    }

    /// The name of its Node.
    pub fn node_name(&self) -> Option<&str> {
        Some(&self.status.as_ref()?.node_ref.as_ref()?.name)
    }

    /// Its condition of this type.
    pub fn condition(&self, type_: &str) -> Option<&DeprecatedCondition> {
        self.status.as_ref()?.conditions.iter().find(|it| it.type_ == type_)
    }

    /// Its `Ready` condition, if that says what it waits for.
    pub fn wait(&self) -> Option<&DeprecatedCondition> {
        self.condition(condition::READY).filter(|it| it.status != "True")
    }

    /// Which API acts on it, where the cluster has that field.
    pub fn authoritative_api(&self) -> Option<&str> {
        let now = self.status.as_ref().and_then(|it| it.authoritative_api.as_deref());
        now.or(self.spec.authoritative_api.as_deref())
    }

    /// Whether it is another API's, so that nothing may be done for it.
    pub fn is_paused(&self) -> bool {
        self.authoritative_api().is_some_and(|it| it != names::MACHINE_API)
    }

    /// Its role, under today's label or the installer's old one.
    pub fn role(&self) -> Option<&str> {
        self.either_label(names::ROLE_LABEL, names::OLD_ROLE_LABEL)
    }

    /// Likewise, the name of its cluster.
    pub fn cluster_name(&self) -> Option<&str> {
        self.either_label(names::CLUSTER_LABEL, names::OLD_CLUSTER_LABEL)
    }

    fn either_label(&self, new: &str, old: &str) -> Option<&str> {
        self.labels().get(new).or(self.labels().get(old)).map(String::as_str)
    }

    /// The name of the MachineSet that owns it.
    pub fn set_name(&self) -> Option<&str> {
        let owner = self.owner_references().iter().find(|it| {
            it.kind == "MachineSet" && it.api_version.split('/').next() == Some(super::GROUP)
        });
        Some(&owner?.name)
    }

    /// Its providerID, if it has one of the right form.
    pub fn provider_id(&self) -> Option<ProviderId<'_>> {
        ProviderId::parse(self.spec.provider_id.as_deref()?)
    }

    /// The namespace and name of the host in its providerID, or else in its annotation.
    pub fn named_host(&self) -> Option<(&str, &str)> {
        let annotated = || bmo::named_host(&self.metadata).map(|it| (it.namespace, it.name));
        self.provider_id().map(|it| (it.namespace, it.name)).or_else(annotated)
    }

    /// Whether its host has been created again since it got its providerID, as by a restore.
    pub fn is_host_new(&self, host: &BareMetalHost) -> bool {
        let uid = self.provider_id().and_then(|it| it.uid);
        uid.is_some() && uid != host.metadata.uid.as_deref()
    }

    /// The stage that its status reports. One that has lost its host is at the stage `Host`.
    pub fn stage(&self) -> Stage {
        let why = self.wait().and_then(|it| it.reason.as_deref());
        match (self.phase(), why) {
            _ if self.metadata.deletion_timestamp.is_some() => Stage::Deleting,
            _ if self.is_paused() => Stage::Paused,
            (Some(phase::RUNNING), None | Some(reason::REMEDIATING | reason::REQUEST_FAILED)) => {
                Stage::Ready
            }
            (_, Some(reason::HOST_CONFLICT | reason::ERROR_CHECKING_PROVIDER)) => Stage::Host,
            (Some(phase::PROVISIONED | phase::RUNNING), _) => Stage::Node,
            (Some(phase::PROVISIONING), Some(reason::WAITING_FOR_HOST)) => Stage::Provisioning,
            _ => Stage::Host,
        }
    }

    /// When it entered that stage.
    pub fn stage_since(&self) -> Option<Timestamp> {
        let meta = &self.metadata;
        let ready =
            self.condition(condition::READY).and_then(|it| it.last_transition_time.as_ref());
        let updated = self.status.as_ref().and_then(|it| it.last_updated.as_ref());
        let changes = [ready, updated, meta.creation_timestamp.as_ref()].into_iter().flatten();
        meta.deletion_timestamp.as_ref().map(|it| it.0).or(changes.map(|it| it.0).max())
    }
}

impl MachineSet {
    /// As for a Machine.
    pub fn is_paused(&self) -> bool {
        let now = self.status.as_ref().and_then(|it| it.authoritative_api.as_deref());
        now.or(self.spec.authoritative_api.as_deref()).is_some_and(|it| it != names::MACHINE_API)
    }
}
