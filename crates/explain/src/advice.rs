//! What to do about each cause. tests/e2e/advice follows every [`Action`] to the letter.

mod cluster;
mod data;
mod host;
mod node;
mod on_host;
mod openshift;
mod remedy;

use ferrule_api::{
    bmo::BareMetalHost,
    names::{annotation, phrase, reason},
};
use serde_json::json;

use crate::{
    blocker::{Blocker, StepKind, inferred},
    chain::{Chain, IpClaim},
    objects::{Kind, Meta},
    origin::Origin,
};

pub(crate) use self::openshift::OpenShiftCase;
pub use self::remedy::{Action, Remedy};
use self::{on_host::OnHost, remedy::Target};

const SERVICES: [&str; 3] = [phrase::HOST_SELECTOR, phrase::IPAM, phrase::DATA_RENDERER];
/// The reasons of a request that has failed, where nothing else has them.
const FAILED_WRITES: [&str; 7] = [
    reason::ASSOCIATE_METAL3_MACHINE_META_DATA_FAILED,
    reason::BARE_METAL_HOST_PAUSE_ANNOTATION_REMOVE_FAILED,
    reason::CREATE_ERROR,
    reason::DELETION_FAILED,
    reason::DISASSOCIATE_M3_META_DATA_FAILED,
    reason::UPDATE_ERROR,
    reason::WRITE_FAILED,
];

pub(crate) struct Case<'a> {
    pub chain: &'a Chain<'a>,
    pub blocker: &'a Blocker,
    pub origin: Option<&'a Origin>,
    pub claim: Option<&'a IpClaim<'a>>,
    pub is_stopped: bool,
}

impl Case<'_> {
    /// The ways out, of which any one will do. There is at least one.
    pub fn remedies(&self) -> Vec<Remedy> {
        let mut remedies = self.by_cause();
        // Nothing proves that a reconciler still serves a machine on which none has reported.
        if !self.is_stopped
            && inferred::wait(self.chain).is_some_and(|it| it.reason == self.reason())
        {
            remedies.push(cluster::widen_scope());
        }
        // Whatever lets a deletion go on wipes the host, if that still has its system.
        let is_leaving = self.chain.machine.and_then(Meta::deleted).is_some()
            || self.chain.metal3.and_then(Meta::deleted).is_some();
        let may_run =
            self.chain.host().map_or(self.chain.has_hidden_host(), BareMetalHost::has_deployment);
        if is_leaving && may_run {
            for remedy in remedies.iter_mut().filter(|it| it.action != Action::KeepHost) {
                *remedy = remedy.clone().wiping(self.host_name());
            }
        }
        if self.chain.is_tenant() {
            let (owner, hosts) = (self.chain.host_namespace(), Kind::Host.for_kubectl() + "/");
            for remedy in
                remedies.iter_mut().filter(|it| it.commands.iter().any(|it| it.contains(&hosts)))
            {
                remedy.text = format!("Ask the owner of namespace {owner}: {}", remedy.text);
            }
        }
        remedies
    }

    fn by_cause(&self) -> Vec<Remedy> {
        let is_anothers = matches!(
            self.reason(),
            reason::MACHINE_DELETING
                | reason::HELD_BY_FINALIZER
                | reason::NO_METAL3_MACHINE
                | reason::HOST_POWERED_OFF
        );
        let service = SERVICES.iter().find(|name| self.says(&phrase::service(name)));
        if self.is_stopped && !is_anothers {
            let text =
                "Start the reconciler. Until then nothing moves, and the cause may be out of date.";
            vec![Action::StartReconciler.by(text)]
        } else if self.reason() == reason::HOST_IN_MAINTENANCE {
            vec![self.on_host().uncordon()]
        } else if self.says(phrase::NOT_SHARED) {
            let text = "Ask the owner of that namespace to share with yours, or correct the name.";
            vec![Action::AskOwner.by(text)]
        } else if self.says(phrase::NAME_TAKEN) {
            vec![Action::AskOwner.by("Ask the host's owner to rename or delete that Secret.")]
        } else if let Some(service) = service {
            let text = format!("Start ferrule-{service}, or let the reconciler reach it.");
            vec![Action::StartService.by(text)]
        } else if FAILED_WRITES.iter().any(|it| [self.reason(), self.origin_reason()].contains(it))
        {
            vec![allow_write()]
        } else {
            match self.blocker.step {
                StepKind::Cluster => vec![self.cluster()],
                StepKind::Machine => vec![self.machine()],
                StepKind::Bootstrap => self.bootstrap(),
                StepKind::Host => self.host(),
                StepKind::Data => self.data(),
                StepKind::Address => self.address(),
                StepKind::Image => self.image(),
                StepKind::Node => self.node(),
                StepKind::Remediation => vec![self.remediation()],
            }
        }
    }

    fn reason(&self) -> &str {
        &self.blocker.reason
    }

    /// Whether the message has this [`phrase`].
    fn says(&self, phrase: &str) -> bool {
        self.blocker.message.contains(phrase)
    }

    fn origin_reason(&self) -> &str {
        self.origin.map_or("", |origin| &origin.reason)
    }

    fn host_name(&self) -> &str {
        self.chain.host_name().unwrap_or("HOST")
    }

    fn metal3_name(&self) -> &str {
        self.chain.metal3_name().unwrap_or(self.chain.name)
    }

    fn on_host(&self) -> OnHost<'_> {
        OnHost {
            namespace: self.chain.host_namespace(),
            name: self.host_name(),
            host: self.chain.host(),
        }
    }

    fn target<'a>(&'a self, kind: Kind, name: &'a str) -> Target<'a> {
        let namespace =
            if kind == Kind::Host { self.chain.host_namespace() } else { self.chain.namespace };
        Target { namespace, kind, name }
    }

    fn kubectl(&self, verb: &str, kind: Kind, name: &str, more: &[&str]) -> String {
        self.target(kind, name).kubectl(verb, more)
    }

    fn patch(&self, kind: Kind, name: &str, spec: &serde_json::Value) -> String {
        self.target(kind, name).patch(spec)
    }

    fn unannotate(&self, kind: Kind, name: &str, key: &str) -> String {
        self.target(kind, name).unannotate(key)
    }

    /// Changes the Metal3Machine's spec, and its template's, which the next machine would have.
    fn correct(&self, remedy: Remedy, spec: &serde_json::Value) -> Remedy {
        let template = self.chain.metal3.and_then(|it| it.annotation(annotation::CLONED_FROM_NAME));
        let in_template = json!({"template": {"spec": spec}});
        let template = template.map(|name| self.patch(Kind::MachineTemplate, name, &in_template));
        remedy.run([self.patch(Kind::Metal3Machine, self.metal3_name(), spec)]).run(template)
    }
}

fn allow_write() -> Remedy {
    Action::AllowWrite
        .by("Mend the webhook, policy or role that holds this write up. It is being retried.")
}

fn mend_cause() -> Remedy {
    Action::MendCause.by("Mend or remove what the cause names. Ferrule then goes on by itself.")
}
