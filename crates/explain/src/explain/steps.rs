//! The chain, as far as its objects show it.

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    names::{annotation, condition_type, label, reason},
    progress::Stage,
    v1beta2::RemediationPhase,
};
use serde::Serialize;

use crate::{
    blocker::StepKind,
    chain::{Chain, IpClaim},
    objects::{Conditions, Kind, Meta, Objects, Stored},
    status::PoolRow,
};

/// A link of the chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Step {
    /// Which. There is an address step for each IP claim.
    pub step: StepKind,
    /// How far it has come.
    pub state: StepState,
    /// What it has yielded, such as the name of the host or the Node, or the address.
    pub value: Option<String>,
    /// What else is known, for people.
    pub detail: Option<String>,
    /// Its objects in the machine's namespace, as `<Kind>/<name>`.
    pub objects: Vec<String>,
}

/// How far a step has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum StepState {
    /// It is in place.
    Done,
    /// The machine waits here.
    Blocked,
    /// It is not in place: not yet, or in a deletion, no longer.
    Pending,
    /// Its objects cannot be read.
    Unknown,
}

pub(super) fn of(
    chain: &Chain,
    claims: &[IpClaim],
    blocked: Option<StepKind>,
    blocked_claim: Option<&IpClaim>,
) -> Vec<Step> {
    let mut steps = vec![cluster(chain), machine(chain), bootstrap(chain), host(chain)];
    let has_template = chain.metal3.is_some_and(|it| it.spec.data_template.is_some());
    if has_template || chain.data_claim().is_some() || blocked == Some(StepKind::Data) {
        steps.push(data(chain, blocked));
    }
    for claim in claims {
        let is_blocked = blocked_claim.is_some_and(|it| std::ptr::eq(it, claim));
        let step = address(chain, claim);
        steps
            .push(Step { state: if is_blocked { StepState::Blocked } else { step.state }, ..step });
    }
    steps.extend([image(chain), node(chain)].into_iter().chain(remediation(chain)));
    let blocked = blocked.filter(|it| *it != StepKind::Address);
    if let Some(step) = steps.iter_mut().find(|step| Some(step.step) == blocked) {
        step.state = StepState::Blocked;
    }
    steps
}

impl Step {
    pub(super) fn new(step: StepKind, is_done: bool, value: Option<&str>) -> Self {
        let state = if is_done { StepState::Done } else { StepState::Pending };
        Self { step, state, value: value.map(str::to_owned), detail: None, objects: vec![] }
    }

    /// Claims nothing of a step whose kind could not be read.
    pub(super) fn read_from(mut self, kind: Kind, objects: &Objects) -> Self {
        if self.state == StepState::Pending && objects.unseen.contains_key(&kind) {
            self.state = StepState::Unknown;
        }
        self
    }

    pub(super) fn with<K: Stored>(mut self, object: Option<&K>) -> Self {
        self.objects.extend(object.map(|it| format!("{}/{}", K::KIND.name(), it.name())));
        self
    }

    pub(super) fn noting(mut self, fact: Option<impl AsRef<str>>) -> Self {
        if let Some(fact) = fact {
            let before = self.detail.map(|it| it + ", ").unwrap_or_default();
            self.detail = Some(before + fact.as_ref());
        }
        self
    }

    pub(super) fn noting_the_state_of(self, host: Option<&BareMetalHost>) -> Self {
        let state = host.map(|it| it.state().as_str()).filter(|state| !state.is_empty());
        let domain = host.and_then(|it| it.label(label::FAILURE_DOMAIN));
        self.noting(state)
            .noting(host.filter(|it| crate::blocker::host::is_off(it)).map(|_| "powered off"))
            .noting(host.and_then(|it| it.annotation(annotation::PROTECTED)).map(|_| "protected"))
            .noting(host.and_then(|it| it.maintenance()).map(|_| "in maintenance"))
            .noting(domain.map(|name| format!("in failure domain {name}")))
    }
}

fn cluster(chain: &Chain) -> Step {
    let cluster = chain.cluster();
    let is_done = cluster.is_some_and(ferrule_api::capi::Cluster::is_infrastructure_provisioned);
    Step::new(StepKind::Cluster, is_done, chain.cluster_name())
        .read_from(Kind::Cluster, chain.objects)
        .with(cluster)
        .with(chain.metal3_cluster())
        .noting(cluster.is_some_and(|it| it.spec.paused).then_some("paused"))
        .noting(cluster.and_then(Meta::deleted).map(|_| "being deleted"))
}

fn machine(chain: &Chain) -> Step {
    let other_name = chain.metal3_name().filter(|name| Some(*name) != chain.machine_name());
    let is_paused = chain.metal3.is_some_and(|it| it.annotation(annotation::PAUSED).is_some());
    let is_done = chain.machine.is_some() && chain.metal3.is_some();
    Step::new(StepKind::Machine, is_done, chain.machine_name())
        .read_from(Kind::Machine, chain.objects)
        .with(chain.machine)
        .with(chain.metal3)
        .noting(other_name.map(|name| format!("Metal3Machine {name}")))
        .noting(is_paused.then_some("paused"))
}

fn bootstrap(chain: &Chain) -> Step {
    let bootstrap = chain.machine.map(|it| &it.spec.bootstrap);
    let wanted = chain.bootstrap_secret();
    let [given, ..] = chain.given_secrets();
    let secret = given.map(|it| it.name.as_str()).or(wanted);
    let lacking = chain.metal3.and_then(|it| it.failing(condition_type::SECRETS_FOUND));
    let is_missing = lacking.is_some_and(|it| it.reason == reason::BOOTSTRAP_SECRET_NOT_FOUND);
    let config = bootstrap.and_then(|it| it.config_ref.as_ref());
    let mut step = Step::new(StepKind::Bootstrap, secret.is_some() && !is_missing, secret)
        .read_from(Kind::Machine, chain.objects)
        .noting(is_missing.then_some("the Secret does not exist"))
        .noting(config.map(|it| match secret {
            Some(name) if name == it.name => format!("from its {}", it.kind),
            _ => format!("from {} {}", it.kind, it.name),
        }))
        .noting(wanted.filter(|_| wanted != secret).map(|name| format!("{name} is not applied")));
    step.objects.extend(config.map(|it| format!("{}/{}", it.kind, it.name)));
    step.objects.extend(secret.map(|name| format!("Secret/{name}")));
    step
}

fn host(chain: &Chain) -> Step {
    let host = chain.host();
    // A tenant has only the reconciler's word for it.
    let said = chain.metal3.and_then(|it| it.condition(condition_type::ASSOCIATE_BARE_METAL_HOST));
    let is_said = chain.has_hidden_host() && said.is_some_and(|it| it.status == "True");
    Step::new(StepKind::Host, host.is_some() || is_said, chain.host_name())
        .read_from(Kind::Host, chain.objects)
        .with(host.filter(|_| !chain.is_tenant()))
        .noting(chain.is_tenant().then(|| format!("from namespace {}", chain.host_namespace())))
        .noting_the_state_of(host)
}

fn data(chain: &Chain, blocked: Option<StepKind>) -> Step {
    let data = chain.data();
    // While an address is awaited, the data has done its part.
    let is_done = blocked == Some(StepKind::Address)
        || data.and_then(|it| it.status.as_ref()).is_some_and(|status| status.ready);
    let wanted = chain.metal3.and_then(|it| Some(&*it.spec.data_template.as_ref()?.name));
    let template = chain.rendered_template().or(wanted);
    Step::new(StepKind::Data, is_done, data.map(Meta::name))
        .read_from(Kind::Data, chain.objects)
        .with(chain.data_claim())
        .with(data)
        .noting(template.map(|name| format!("from template {name}")))
        .noting(wanted.filter(|_| wanted != template).map(|name| format!("{name} is not applied")))
}

fn address(chain: &Chain, claim: &IpClaim) -> Step {
    let usage = chain.pool(claim).map(PoolRow::of).filter(|_| claim.bound_to.is_none());
    let usage = usage.and_then(|it| Some(format!("{} used, {} free", it.used?, it.free?)));
    let mut step = Step::new(StepKind::Address, claim.bound_to.is_some(), claim.address.as_deref())
        .noting(Some(format!("claim {} on {} {}", claim.name, claim.pool.kind, claim.pool.name)))
        .noting(usage);
    step.objects.push(format!("{}/{}", claim.kind.name(), claim.name));
    step.objects.extend(claim.bound_to.map(|name| format!("IPAddress/{name}")));
    step.objects.push(format!("{}/{}", claim.pool.kind, claim.pool.name));
    step
}

fn image(chain: &Chain) -> Step {
    let mut step = image_of(chain.host());
    if chain.has_hidden_host() && matches!(chain.stage(), Stage::Node | Stage::Ready) {
        step.state = StepState::Done;
    }
    step.read_from(Kind::Host, chain.objects)
}

/// Names what the host was given, by its file alone: a URL may hold credentials.
pub(super) fn image_of(host: Option<&BareMetalHost>) -> Step {
    let host = host.filter(|it| it.has_deployment());
    let url = host.and_then(|it| it.spec.image.as_ref()).map(|image| &*image.url);
    let path = url
        .and_then(|url| Some(url.split(['?', '#']).next()?.split_once("//")?.1.split_once('/')?.1));
    let file = path.and_then(|path| path.rsplit('/').next());
    let method = host.and_then(|it| it.spec.custom_deploy.as_ref());
    let is_done = host.is_some_and(|it| *it.state() == HostState::Provisioned);
    Step::new(StepKind::Image, is_done, file.filter(|it| !it.is_empty()))
        .noting(method.map(|it| format!("custom deploy {}", it.method)))
}

/// The Node is in the workload cluster, behind a Secret, so this is what the Machine says of it.
fn node(chain: &Chain) -> Step {
    let name = chain.machine.and_then(|it| it.node_name());
    let is_sick = name.is_some()
        && chain.machine.and_then(|it| it.failing(condition_type::NODE_READY)).is_some();
    let has_joined = name.is_some() || chain.stage() == Stage::Ready;
    Step::new(StepKind::Node, has_joined && !is_sick, name)
        .noting(is_sick.then_some("not ready"))
        .noting(chain.metal3.and_then(|it| it.spec.provider_id.as_ref()))
}

fn remediation(chain: &Chain) -> Option<Step> {
    let remediation = chain.remediation()?;
    let status = remediation.status.as_ref();
    let phase = status.and_then(|it| it.phase.as_ref()).map(RemediationPhase::as_str);
    let attempt = status.zip(remediation.spec.strategy.as_ref()).map(|(status, strategy)| {
        let [this, last] = [status.retry_count, strategy.retry_limit()].map(|it| i64::from(it) + 1);
        format!("attempt {} of {last}", this.min(last))
    });
    Some(Step::new(StepKind::Remediation, false, phase).with(Some(remediation)).noting(attempt))
}
