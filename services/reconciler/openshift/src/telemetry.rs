//! Traces of Machines, and gauges of Machines and hosts. No decision depends on them.

use std::{fmt, sync::Arc};

use ferrule_api::{
    bmo::BareMetalHost,
    openshift::{Machine, names::phase},
};
use ferrule_common::{
    fleet,
    trace::{OpenTraces, TraceRoot, Track},
};
use ferrule_controller::{Cache, Key, Meta};
use ferrule_service::trace::Parent;
use prometheus_client::{collector::Collector, encoding::DescriptorEncoder};

/// A Machine's first trace ends for good when it runs or fails.
fn root(machine: &Machine) -> Option<TraceRoot> {
    let has_ended = matches!(machine.phase(), Some(phase::RUNNING | phase::FAILED));
    (machine.is_deleting() || !has_ended).then(|| {
        let reported = machine.stage_since().map(|since| (machine.stage(), since));
        TraceRoot::of_machine(machine, machine.cluster_name(), reported)
    })
}

/// The trace in progress for a Machine, if any.
pub fn of_machine(cache: &Cache, key: &Key) -> Option<Parent> {
    Some(root(&*cache.store::<Machine>().peek(key)?)?.parent())
}

/// Opens or ends the Machine's trace.
pub fn follow(traces: &OpenTraces, key: &Key, machine: Option<&Machine>) {
    let interruption = match machine.filter(|it| !it.is_deleting()).map(Machine::phase) {
        None => Some("it was deleted before it was ready"),
        Some(Some(phase::FAILED)) => Some("it lost its host before it was ready"),
        Some(_) => None,
    };
    traces.follow(Track::Machine, key, machine.and_then(root), interruption);
}

/// The Prometheus collector of the gauges.
pub struct Fleet(pub Arc<Cache>);

impl Collector for Fleet {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let machines = self.0.store::<Machine>().peek_all();
        let machines = machines.iter().map(|it| (it.namespace(), it.stage(), it.stage_since()));
        fleet::machines(&mut encoder, machines)?;
        fleet::hosts(&mut encoder, &self.0.store::<BareMetalHost>().peek_all())
    }
}

impl fmt::Debug for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Fleet")
    }
}
