//! The spans that last longer than one pass: a trace's root span, and the waits under it.

use std::{collections::HashMap, sync::LazyLock, time::SystemTime};

use ferrule_api::progress::{Stage, TraceId};
use ferrule_controller::{Key, Meta};
use ferrule_service::{
    metrics::{self, Histograms},
    trace::{Parent, Span},
};
use jiff::Timestamp;
use kube::Resource;
use parking_lot::Mutex;
use prometheus_client::metrics::histogram::Histogram;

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

/// The controller that reports a trace. It is part of the key, as objects of two kinds may share a
/// name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Track {
    /// A machine's provisioning or deletion.
    Machine,
    /// Adds the wait for an address to the machine's trace, and has no root of its own.
    Data,
    /// A Metal3Remediation.
    Remediation,
}

/// The root span of a trace in progress, derived from its object.
pub struct TraceRoot {
    name: &'static str,
    trace: TraceId,
    began: Option<Timestamp>,
    attributes: Vec<(&'static str, String)>,
    /// The wait that the status reports, and its start, so that the span survives a restart.
    pub reported: Option<(Step, Timestamp)>,
}

/// What an object is waiting for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// A whole stage.
    Stage(Stage),
    /// A part of a stage.
    Named(&'static str),
    /// The reason of a remediation's condition.
    Reason(&'static str),
}

impl TraceRoot {
    /// The trace of a machine's deletion, or else of its provisioning. `reported` is the stage in its
    /// status, and when that began.
    pub fn of_machine(
        machine: &impl Resource,
        cluster: Option<&str>,
        reported: Option<(Stage, Timestamp)>,
    ) -> Self {
        let (uid, attributes) = (machine.uid(), attributes(machine, cluster));
        if let Some(time) = &machine.meta().deletion_timestamp {
            let (trace, began) = (TraceId::of_deletion(uid), Some(time.0));
            return Self { name: DELETE, trace, began, attributes, reported: None };
        }
        let reported = reported.map(|(stage, since)| (Step::Stage(stage), since));
        let (trace, began) = (TraceId::of(uid), machine.created());
        Self { name: "provision machine", trace, began, attributes, reported }
    }

    /// The trace of a Metal3Remediation.
    pub fn of_remediation(remediation: &impl Meta, cluster: Option<&str>) -> Self {
        Self {
            name: "remediate machine",
            trace: TraceId::of(remediation.uid()),
            began: remediation.created(),
            attributes: attributes(remediation, cluster),
            reported: None,
        }
    }

    /// What the trace's other spans go under.
    pub fn parent(&self) -> Parent {
        Parent::root(self.trace.0)
    }

    fn span(&self, mut span: Span) -> Span {
        self.attributes.iter().for_each(|(key, value)| span.set(key, value.clone()));
        span
    }
}

fn attributes(object: &impl Meta, cluster: Option<&str>) -> Vec<(&'static str, String)> {
    let cluster = cluster.map(|name| ("ferrule.cluster", name));
    let all = [("k8s.namespace.name", object.namespace()), ("ferrule.machine", object.name())];
    all.into_iter().chain(cluster).map(|(key, value)| (key, value.to_owned())).collect()
}

/// The traces in progress. An object without one has no entry.
pub struct OpenTraces(Mutex<HashMap<(Track, Key), OpenTrace>>);

struct OpenTrace {
    trace_root: TraceRoot,
    wait: Option<Wait>,
}

struct Wait {
    step: Step,
    since: SystemTime,
    /// The reason and message of the last error during this wait.
    fault: Option<(&'static str, String)>,
}

impl Default for OpenTraces {
    fn default() -> Self {
        // Create every series now: Prometheus sees an increase only in a series that already
        // exists.
        for stage in Stage::ALL.into_iter().filter(|stage| *stage != Stage::Ready) {
            drop(STAGES.get_or_create(&[("stage", stage.as_str())]));
        }
        Self(Mutex::default())
    }
}

impl OpenTraces {
    /// Records which trace the object is in now, if any. If that is a change, the previous trace
    /// ends, and is marked as failed if there is an `interruption`.
    pub fn follow(
        &self,
        track: Track,
        key: &Key,
        trace_root: Option<TraceRoot>,
        interruption: Option<&'static str>,
    ) {
        let (mut all, key) = (self.0.lock(), (track, key.clone()));
        let trace = trace_root.as_ref().map(|trace_root| trace_root.trace);
        if all.get(&key).is_some_and(|open_trace| Some(open_trace.trace_root.trace) != trace)
            && let Some(open_trace) = all.remove(&key)
        {
            open_trace.end(track, interruption);
        }
        if let Some(trace_root) = trace_root {
            let wait = trace_root.reported.map(|(step, since)| Wait {
                step,
                since: since.into(),
                fault: None,
            });
            let open_trace = all.entry(key).or_insert(OpenTrace {
                trace_root: TraceRoot { attributes: Vec::new(), ..trace_root },
                wait,
            });
            // Refresh the attributes, as the cluster label is added shortly after the object is
            // created.
            open_trace.trace_root.attributes = trace_root.attributes;
        }
    }

    /// Records what the object is waiting for now, and the reason and message of any blocking
    /// error.
    pub fn wait(
        &self,
        track: Track,
        key: &Key,
        step: Option<Step>,
        fault: Option<(&'static str, String)>,
    ) {
        let mut all = self.0.lock();
        let Some(open_trace) = all.get_mut(&(track, key.clone())) else { return };
        if open_trace.wait.as_ref().map(|wait| wait.step) != step {
            open_trace.end_wait();
            open_trace.wait = step.map(|step| Wait { step, since: SystemTime::now(), fault: None });
        }
        let (Some(wait), Some((reason, message))) = (&mut open_trace.wait, fault) else { return };
        // A wait's span is exported only when it ends, so export one now to show a stuck machine.
        if wait.fault.as_ref().is_none_or(|(known, _)| *known != reason) {
            let root = open_trace.trace_root.parent();
            let mut span =
                open_trace.trace_root.span(Span::since("blocked", root, SystemTime::now()));
            span.set("ferrule.stage", wait.step.name());
            span.set("error.type", reason);
            span.fail(message.clone());
        }
        wait.fault = Some((reason, message));
    }
}

impl OpenTrace {
    fn end_wait(&mut self) {
        let Some(Wait { step, since, fault }) = self.wait.take() else { return };
        let name = match step {
            Step::Reason(reason) => reason.to_owned(),
            _ => format!("wait for {}", step.name()),
        };
        let root = self.trace_root.parent();
        let mut span = self.trace_root.span(Span::since(name, root, since));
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
        let trace_root = &self.trace_root;
        let began = trace_root.began.map_or_else(SystemTime::now, SystemTime::from);
        if track == Track::Data {
            return;
        }
        let mut root = trace_root.span(Span::root(trace_root.name, &trace_root.parent(), began));
        if trace_root.name == DELETE {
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
