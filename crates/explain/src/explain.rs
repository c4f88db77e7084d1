//! One machine: its chain, the step that blocks, and what to do.

mod openshift;
mod remarks;
mod steps;

use ferrule_api::{
    names::{condition_type, reason},
    progress::{Stage, TraceId},
};
use jiff::Timestamp;
use kube::core::ObjectMeta;
use serde::Serialize;

use crate::{
    advice::{Case, Remedy},
    blocker::{Blocker, StepKind, inferred},
    chain::{Chain, IpClaim},
    objects::{Conditions, Meta, Stored},
    origin::Origin,
    serialize::stage_name,
    warning::{Warning, WarningReason},
};

pub use self::steps::{Step, StepState};
/// What `ferrule explain` shows.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Explanation {
    /// The machine's namespace.
    pub namespace: String,
    /// Its Machine's name, or else its Metal3Machine's.
    pub name: String,
    /// Its cluster.
    pub cluster: Option<String>,
    /// Its stage.
    #[serde(serialize_with = "stage_name")]
    pub stage: Stage,
    /// What it waits for, if anything.
    pub blocker: Option<Blocker>,
    /// What the object that it waits for says of itself.
    pub origin: Option<Origin>,
    /// What to do about the blocker: the texts of `remedies` in one.
    pub advice: Option<String>,
    /// The ways out, of which any one will do.
    pub remedies: Vec<Remedy>,
    /// The chain, in order. If there is a blocker, exactly one step is blocked.
    pub steps: Vec<Step>,
    /// Where to read its story.
    pub traces: Traces,
    /// Reasons to doubt the rest, and what is amiss without blocking.
    pub warnings: Vec<Warning>,
}

/// Trace ids, of 32 hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Traces {
    /// From the creation of the machine until it is ready.
    pub provisioning: Option<String>,
    /// Of its Metal3Remediation, while there is one.
    pub remediation: Option<String>,
    /// Of its deletion, once that has begun.
    pub deletion: Option<String>,
}

impl Explanation {
    /// Explains a machine whose objects have been read.
    pub fn of(chain: &Chain, now: Timestamp) -> Self {
        let claims = chain.ip_claims();
        let mut blocker = Blocker::of(chain, now);
        let claim = blocker.as_mut().and_then(|blocker| narrow(chain, blocker, &claims));
        let origin = blocker.as_ref().and_then(|blocker| origin(chain, blocker.step, claim));
        let mut warnings = Warning::about(chain.objects, now);
        let is_stopped = warnings.iter().any(|it| it.reason == WarningReason::ReconcilerStopped);
        warnings.extend(remarks::of(chain, blocker.as_ref()));
        let origin_ref = origin.as_ref();
        let case = |blocker| Case { chain, blocker, origin: origin_ref, claim, is_stopped };
        let remedies = blocker.as_ref().map(|it| case(it).remedies()).unwrap_or_default();
        let (metal3, remediation) = (chain.metal3, chain.remediation());
        Self {
            namespace: chain.namespace.to_owned(),
            name: chain.name.to_owned(),
            cluster: chain.cluster_name().map(str::to_owned),
            stage: inferred::stage(chain),
            steps: steps::of(chain, &claims, blocker.as_ref().map(|it| it.step), claim),
            traces: Traces::of(metal3.map(|it| &it.metadata), remediation.map(|it| &it.metadata)),
            blocker,
            origin,
            advice: in_one_text(&remedies),
            remedies,
            warnings,
        }
    }

    /// Has the remedies' commands reach the cluster that was read, whichever is kubectl's own.
    pub fn add_kubectl_flags(&mut self, flags: &[String]) {
        self.remedies.iter_mut().for_each(|remedy| remedy.add_flags(flags));
    }
}

/// The machine knows only that it waits for its data. Finds the claim that the data waits for, and
/// dates the wait by the objects.
fn narrow<'a>(
    chain: &Chain,
    blocker: &mut Blocker,
    claims: &'a [IpClaim<'a>],
) -> Option<&'a IpClaim<'a>> {
    if blocker.step != StepKind::Data {
        return None;
    }
    let is_deleting = chain.stage() == Stage::Deleting;
    let open = claims
        .iter()
        .filter(|it| if is_deleting { it.deleted.is_some() } else { it.bound_to.is_none() });
    let is_named =
        |claim: &IpClaim| blocker.message.split([' ', ',', ')', ';']).any(|it| it == claim.name);
    let said = chain.data().and_then(|data| data.failing(condition_type::READY));
    let is_about_addresses = is_deleting
        || said.is_none_or(|it| {
            matches!(&*it.reason, reason::ALLOCATION_FAILED | reason::WAITING_FOR_ADDRESS)
        });
    let claim = open.min_by_key(|it| !is_named(it)).filter(|_| is_about_addresses);
    if let Some(claim) = claim {
        blocker.step = StepKind::Address;
        blocker.since = claim.deleted.or(claim.created).or(blocker.since);
    } else if is_deleting {
        blocker.since = chain.data_claim().and_then(Meta::deleted).or(blocker.since);
    }
    claim
}

fn origin(chain: &Chain, step: StepKind, claim: Option<&IpClaim>) -> Option<Origin> {
    fn of<K: Stored + Conditions>(object: Option<&K>, type_: &str) -> Option<Origin> {
        Some(Origin::new(K::KIND, object?.name(), object?.failing(type_)?))
    }
    match step {
        StepKind::Cluster => of(chain.metal3_cluster(), condition_type::READY),
        StepKind::Bootstrap => of(chain.machine, condition_type::BOOTSTRAP_CONFIG_READY),
        StepKind::Data => of(chain.data(), condition_type::READY)
            .or_else(|| of(chain.data_claim(), condition_type::READY)),
        StepKind::Address => {
            let claim = claim?;
            let own = claim.failing.map(|it| Origin::new(claim.kind, claim.name, it));
            own.or_else(|| of(chain.pool(claim), condition_type::READY))
        }
        _ => None,
    }
}

fn in_one_text(remedies: &[Remedy]) -> Option<String> {
    let texts: Vec<_> = remedies.iter().map(|it| it.text.as_str()).collect();
    (!texts.is_empty()).then(|| texts.join(" Or: "))
}

impl Traces {
    fn of(machine: Option<&ObjectMeta>, remediation: Option<&ObjectMeta>) -> Self {
        let id = |object: Option<&ObjectMeta>, of: fn(&str) -> TraceId| {
            Some(of(object?.uid.as_ref()?).to_string())
        };
        Self {
            provisioning: id(machine, TraceId::of),
            remediation: id(remediation, TraceId::of),
            deletion: id(
                machine.filter(|it| it.deletion_timestamp.is_some()),
                TraceId::of_deletion,
            ),
        }
    }
}
