//! The spans that outlast a pass: a trace's root, and the waits under it.

use std::{collections::HashMap, sync::LazyLock, time::SystemTime};

use ferrule_api::{
    names::label,
    progress::{Stage, TraceId},
    v1beta2::{Metal3Machine, Metal3Remediation},
};
use ferrule_service::{
    metrics::{self, Histograms},
    trace::{Parent, Span},
};
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus_client::metrics::histogram::Histogram;

use crate::{engine::Key, meta::Meta};

const DELETE: &str = "delete machine";

static STAGES: LazyLock<Histograms<[(&str, &str); 1]>> = LazyLock::new(|| {
    const BUCKETS: [f64; 14] =
        [0.1, 0.25, 1., 2.5, 10., 30., 60., 120., 300., 600., 1200., 1800., 3600., 14400.];
    let family = Histograms::new_with_constructor(|| Histogram::new(BUCKETS));
    metrics::register(
        "machine_stage_duration_seconds",
        "Time that machines spent in a stage",
        family,
    )
});

/// The controller that reports, since objects of two kinds may have one name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Track {
    Machine,
    /// Adds the wait for an address to the machine's trace, and has no root of its own.
    Data,
    Remediation,
}

/// A trace that is under way, as its object shows it.
pub struct Route {
    name: &'static str,
    pub(super) trace: TraceId,
    began: Option<Timestamp>,
    attributes: Vec<(&'static str, String)>,
    /// The wait that the status reports, and since when. It bridges a restart.
    pub reported: Option<(Step, Timestamp)>,
}

/// What is waited for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Stage(Stage),
    /// A part of a stage.
    Named(&'static str),
    /// The reason of a remediation's condition.
    Reason(&'static str),
}

impl Route {
    pub(super) fn trace_of(machine: &Metal3Machine) -> Option<TraceId> {
        match Stage::of(machine) {
            Stage::Deleting => Some(TraceId::of_deletion(machine.uid())),
            Stage::Ready => None,
            // A fault of a machine that has run does not start its provisioning again.
            stage if stage != Stage::Node && machine.is_provisioned() => None,
            _ => Some(TraceId::of(machine.uid())),
        }
    }

    pub fn of_machine(machine: &Metal3Machine) -> Option<Self> {
        let (trace, stage) = (Self::trace_of(machine)?, Stage::of(machine));
        let (name, began, reported) = if let Some(time) = &machine.metadata.deletion_timestamp {
            (DELETE, Some(time.0), None)
        } else {
            let reported = Stage::since(machine).map(|since| (Step::Stage(stage), since));
            ("provision machine", machine.created(), reported)
        };
        Some(Self { name, trace, began, attributes: attributes(machine), reported })
    }

    pub fn of_remediation(remediation: &Metal3Remediation) -> Self {
        Self {
            name: "remediate machine",
            trace: TraceId::of(remediation.uid()),
            began: remediation.created(),
            attributes: attributes(remediation),
            reported: None,
        }
    }

    fn span(&self, mut span: Span) -> Span {
        self.attributes.iter().for_each(|(key, value)| span.set(key, value.clone()));
        span
    }
}

fn attributes(object: &impl Meta) -> Vec<(&'static str, String)> {
    let cluster = object.label(label::CLUSTER_NAME).map(|name| ("ferrule.cluster", name));
    let all = [("k8s.namespace.name", object.namespace()), ("ferrule.machine", object.name())];
    all.into_iter().chain(cluster).map(|(key, value)| (key, value.to_owned())).collect()
}

/// The traces under way. Settled objects have no entry.
pub struct Journeys(Mutex<HashMap<(Track, Key), Journey>>);

struct Journey {
    route: Route,
    wait: Option<Wait>,
}

struct Wait {
    step: Step,
    since: SystemTime,
    /// The last fault that was met, with its reason.
    fault: Option<(&'static str, String)>,
}

impl Journeys {
    pub fn new() -> Self {
        // Prometheus sees an increase only in a series that was there before.
        for stage in Stage::ALL.into_iter().filter(|stage| *stage != Stage::Ready) {
            drop(STAGES.get_or_create(&[("stage", stage.as_str())]));
        }
        Self(Mutex::default())
    }

    /// Notes which trace the object is in now, if any. The one that it was in ends, and has failed
    /// if there is an `interruption`.
    pub fn follow(
        &self,
        track: Track,
        key: &Key,
        route: Option<Route>,
        interruption: Option<&'static str>,
    ) {
        let (mut all, key) = (self.0.lock(), (track, key.clone()));
        let trace = route.as_ref().map(|route| route.trace);
        if all.get(&key).is_some_and(|journey| Some(journey.route.trace) != trace)
            && let Some(journey) = all.remove(&key)
        {
            journey.end(track, interruption);
        }
        if let Some(route) = route {
            let wait =
                route.reported.map(|(step, since)| Wait { step, since: since.into(), fault: None });
            let journey = all
                .entry(key)
                .or_insert(Journey { route: Route { attributes: Vec::new(), ..route }, wait });
            // The cluster's label comes a moment after the object.
            journey.route.attributes = route.attributes;
        }
    }

    /// Notes what the object waits for now, and the fault that holds it up, with its reason.
    pub fn wait(
        &self,
        track: Track,
        key: &Key,
        step: Option<Step>,
        fault: Option<(&'static str, String)>,
    ) {
        let mut all = self.0.lock();
        let Some(journey) = all.get_mut(&(track, key.clone())) else { return };
        if journey.wait.as_ref().map(|wait| wait.step) != step {
            journey.end_wait();
            journey.wait = step.map(|step| Wait { step, since: SystemTime::now(), fault: None });
        }
        let (Some(wait), Some((reason, message))) = (&mut journey.wait, fault) else { return };
        // A wait is sent when it ends, so a machine that is stuck needs a span that is sent now.
        if wait.fault.as_ref().is_none_or(|(known, _)| *known != reason) {
            let root = Parent::root(journey.route.trace.0);
            let mut span = journey.route.span(Span::since("blocked", root, SystemTime::now()));
            span.set("ferrule.stage", wait.step.name());
            span.set("error.type", reason);
            span.fail(message.clone());
        }
        wait.fault = Some((reason, message));
    }
}

impl Journey {
    fn end_wait(&mut self) {
        let Some(Wait { step, since, fault }) = self.wait.take() else { return };
        let name = match step {
            Step::Reason(reason) => reason.to_owned(),
            _ => format!("wait for {}", step.name()),
        };
        let root = Parent::root(self.route.trace.0);
        let mut span = self.route.span(Span::since(name, root, since));
        span.set("ferrule.stage", step.name());
        if let Some((reason, message)) = fault {
            span.set("error.type", reason);
            span.fail(message);
        }
        if let Step::Stage(stage) = step {
            observe(stage, since);
        }
    }

    fn end(mut self, track: Track, interruption: Option<&'static str>) {
        self.end_wait();
        let route = &self.route;
        let began = route.began.map_or_else(SystemTime::now, SystemTime::from);
        if track == Track::Data {
            return;
        }
        let mut root = route.span(Span::root(route.name, &Parent::root(route.trace.0), began));
        if route.name == DELETE {
            observe(Stage::Deleting, began);
        } else if let Some(cause) = interruption {
            root.fail(cause);
        }
    }
}

impl Step {
    fn name(self) -> &'static str {
        match self {
            Self::Stage(stage) => stage.as_str(),
            Self::Named(name) | Self::Reason(name) => name,
        }
    }
}

fn observe(stage: Stage, since: SystemTime) {
    let seconds = since.elapsed().unwrap_or_default().as_secs_f64();
    STAGES.get_or_create(&[("stage", stage.as_str())]).observe(seconds);
}
