//! What one machine waits for. Both commands ask here, so that they agree.

pub(crate) mod host;
pub(crate) mod inferred;
mod openshift;

use ferrule_api::{
    capi::Machine,
    names::{annotation, condition_type, finalizer, phrase, reason},
    progress::Stage,
    v1beta2::{Metal3Machine, Metal3Remediation},
};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::{
    chain::Chain,
    objects::{Conditions, Kind, Meta, words},
    serialize::optional,
};

/// How long a controller may take to notice an object before that counts as a fault.
const PATIENCE: SignedDuration = SignedDuration::from_secs(60);

/// A link of the chain from a cluster to a Node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum StepKind {
    /// The Cluster and its Metal3Cluster.
    Cluster,
    /// The Machine and its Metal3Machine.
    Machine,
    /// The bootstrap data.
    Bootstrap,
    /// The BareMetalHost: getting it, and in a deletion, deprovisioning it.
    Host,
    /// The Metal3DataClaim and its Metal3Data.
    Data,
    /// One IP claim and its address.
    Address,
    /// Writing the image to the host.
    Image,
    /// The Node in the workload cluster.
    Node,
    /// A Metal3Remediation.
    Remediation,
}

/// What keeps a machine from being ready, or from being gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Blocker {
    /// Where it is held up.
    pub step: StepKind,
    /// The cause, as one word.
    pub reason: String,
    /// The cause, for people.
    pub message: String,
    /// It is unlikely to end unless someone acts.
    pub fault: bool,
    /// When the wait at this step began.
    #[serde(serialize_with = "optional")]
    pub since: Option<Timestamp>,
}

impl Blocker {
    pub(crate) fn of(chain: &Chain, now: Timestamp) -> Option<Self> {
        let leaving = chain.machine.and_then(Self::leaving);
        let Some(metal3) = chain.metal3 else {
            let message = format!("Metal3Machine {} does not exist", chain.metal3_name()?);
            let since = chain.machine.and_then(Meta::created);
            return leaving.or(Some(Self::overdue(reason::NO_METAL3_MACHINE, message, since, now)));
        };
        let stage = Stage::of(metal3);
        let remediation = || chain.remediation().map(Self::remediation);
        if stage == Stage::Deleting {
            let held = Self::held(metal3).or_else(|| Self::paused(chain, metal3));
            let reported = || Self::reported(metal3).filter(|_| !is_stale(metal3));
            let unreported = || Self::unreported("its deletion", metal3.deleted(), now);
            Some(held.or_else(reported).unwrap_or_else(unreported))
        } else if stage == Stage::Ready {
            leaving.or_else(remediation).or_else(|| host::trouble(chain.host()?))
        } else {
            let unreported = || Self::unreported("this machine", metal3.created(), now);
            let own =
                Self::paused(chain, metal3).or(leaving).or_else(|| Self::unowned(chain, metal3));
            let own = own.or_else(|| Self::reported(metal3)).or_else(|| Self::inferred(chain, now));
            Some(own.unwrap_or_else(unreported))
        }
    }

    fn new(step: StepKind, reason: &str, message: String, since: Option<Timestamp>) -> Self {
        Self { step, reason: reason.to_owned(), message, fault: false, since }
    }

    /// Something that takes a moment, unless it is never going to happen.
    fn overdue(reason: &str, message: String, since: Option<Timestamp>, now: Timestamp) -> Self {
        let fault = since.is_some_and(|since| now.duration_since(since) > PATIENCE);
        Self { fault, ..Self::new(StepKind::Machine, reason, message, since) }
    }

    fn unreported(what: &str, since: Option<Timestamp>, now: Timestamp) -> Self {
        let message = format!("the reconciler has not reported on {what}");
        Self::overdue(reason::NOT_RECONCILED, message, since, now)
    }

    fn inferred(chain: &Chain, now: Timestamp) -> Option<Self> {
        let (wait, since) = (inferred::wait(chain)?, chain.metal3?.created());
        let message =
            format!("waiting for {}; the reconciler has not reported on it yet", wait.awaited);
        let step = step(wait.stage, wait.reason, &message);
        Some(Self { step, ..Self::overdue(wait.reason, message, since, now) })
    }

    /// The wait that the reconciler has written into the conditions.
    fn reported(metal3: &Metal3Machine) -> Option<Self> {
        let stage = Stage::of(metal3);
        let ready = metal3.failing(condition_type::READY)?;
        // `Ready` repeats the message. Of the conditions that have it, the last has the best reason.
        let types = [Stage::Node, Stage::Data, Stage::Host].map(Stage::condition);
        let failing = types.into_iter().filter_map(|type_| metal3.failing(type_));
        let cause = (failing.clone().find(|it| it.message == ready.message))
            .or_else(|| metal3.failing(stage.condition()))
            .unwrap_or(ready);
        let since = match stage {
            Stage::Deleting => Some(cause.last_transition_time.0).max(metal3.deleted()),
            _ => Stage::since(metal3),
        };
        let step = step(stage, &cause.reason, &cause.message);
        let blocker = Self::new(step, &cause.reason, words(cause).to_owned(), since);
        Some(Self { fault: is_fault(metal3), ..blocker })
    }

    fn paused(chain: &Chain, metal3: &Metal3Machine) -> Option<Self> {
        let said = metal3.condition(condition_type::PAUSED).filter(|it| it.status == "True");
        let (step, message) = match (chain.cluster(), chain.cluster_name()) {
            (Some(cluster), _) if cluster.spec.paused => {
                (StepKind::Cluster, format!("Cluster {} is paused", cluster.name()))
            }
            _ if metal3.annotation(annotation::PAUSED).is_some() => {
                (StepKind::Machine, format!("Metal3Machine {} is paused", metal3.name()))
            }
            (None, Some(name)) if said.is_some() => {
                (StepKind::Cluster, format!("Cluster {name} is paused"))
            }
            _ => return None,
        };
        let since = said.map(|it| it.last_transition_time.0).max(metal3.deleted());
        Some(Self::new(step, reason::PAUSED, message, since))
    }

    /// Why Cluster API has not made a Machine the owner. The reconciler cannot see that Machine.
    fn unowned(chain: &Chain, metal3: &Metal3Machine) -> Option<Self> {
        let machine = chain.machine.filter(|_| metal3.owner::<Machine>().is_none())?;
        let (name, since) = (chain.cluster_name()?, machine.created());
        if machine.annotation(annotation::PAUSED).is_some() {
            let message = format!("Machine {} is paused", machine.name());
            return Some(Self::new(StepKind::Machine, reason::PAUSED, message, since));
        }
        let is_missing = chain.cluster().is_none()
            && chain.objects.would_see(Kind::Cluster, chain.namespace, name);
        let (reason, message) = (
            reason::WAITING_FOR_CLUSTER_INFRASTRUCTURE_READY,
            format!("Cluster {name} does not exist"),
        );
        is_missing.then(|| Self::new(StepKind::Cluster, reason, message, since))
    }

    /// Ferrule has let go of it, and someone else has not.
    fn held(metal3: &Metal3Machine) -> Option<Self> {
        let finalizers = metal3.metadata.finalizers.as_ref().filter(|all| !all.is_empty())?;
        finalizers.iter().all(|it| it != finalizer::MACHINE).then(|| {
            let message = format!("held by the finalizer {}", finalizers.join(", "));
            Self::new(StepKind::Machine, reason::HELD_BY_FINALIZER, message, metal3.deleted())
        })
    }

    /// Cluster API drains a Node and runs its hooks before it deletes the Metal3Machine.
    fn leaving(machine: &Machine) -> Option<Self> {
        let since = machine.deleted()?;
        let said = machine.condition(condition_type::DELETING).filter(|it| it.status == "True");
        let detail = said.map(|it| format!(": {}", words(it))).unwrap_or_default();
        let message = format!("Machine {} is being deleted{detail}", machine.name());
        Some(Self::new(StepKind::Machine, reason::MACHINE_DELETING, message, Some(since)))
    }

    fn remediation(remediation: &Metal3Remediation) -> Self {
        let since = remediation.created();
        let Some(said) = remediation.condition(condition_type::REMEDIATING) else {
            let message = "the remediation has not begun".to_owned();
            return Self::new(StepKind::Remediation, reason::NOT_RECONCILED, message, since);
        };
        let is_meant = matches!(
            &*said.reason,
            reason::PAUSED
                | reason::DELETING
                | reason::MACHINE_DELETING
                | reason::HOST_IN_MAINTENANCE
        );
        let blocker = Self::new(StepKind::Remediation, &said.reason, words(said).to_owned(), since);
        Self { fault: said.status != "True" && !is_meant, ..blocker }
    }
}

fn step(stage: Stage, reason: &str, message: &str) -> StepKind {
    match (stage, reason) {
        (_, reason::WAITING_FOR_METAL3_MACHINE_OWNER_REF | reason::INVALID_CONFIGURATION) => {
            StepKind::Machine
        }
        (_, reason::BOOTSTRAP_SECRET_NOT_FOUND) => StepKind::Bootstrap,
        (_, reason::HOST_OFFLINE) => StepKind::Host,
        (Stage::Deleting, reason::DISASSOCIATE_M3_META_DATA_FAILED) | (Stage::Data, _) => {
            StepKind::Data
        }
        (Stage::Deleting, _) if message.starts_with(phrase::DATA_RELEASE) => StepKind::Data,
        (Stage::Cluster | Stage::Paused, _) => StepKind::Cluster,
        (Stage::Bootstrap, _) => StepKind::Bootstrap,
        (Stage::Host | Stage::Deleting, _) => StepKind::Host,
        (Stage::Provisioning, _) => StepKind::Image,
        (Stage::Node | Stage::Ready, _) => StepKind::Node,
    }
}

/// The reconciler's own judgement, which only the older form of a condition has room for.
fn is_fault(metal3: &Metal3Machine) -> bool {
    let older = metal3.status.as_ref().and_then(|it| it.deprecated.as_ref()?.v1beta1.as_ref());
    let ready = older
        .and_then(|older| older.conditions.iter().find(|it| it.type_ == condition_type::READY));
    matches!(ready.and_then(|it| it.severity.as_deref()), Some("Warning" | "Error"))
}

/// Whether the machine has changed since its conditions were written. A deletion is a change.
pub(crate) fn is_stale(metal3: &Metal3Machine) -> bool {
    let observed = metal3.conditions().iter().filter_map(|it| it.observed_generation).max();
    observed.zip(metal3.metadata.generation).is_some_and(|(observed, actual)| observed < actual)
}
