//! Which trace a Metal3Machine or a Metal3Remediation is in.

use ferrule_api::{
    names::label,
    progress::{Stage, TraceId},
    v1beta2::{Metal3Machine, Metal3Remediation},
};
use ferrule_common::trace::TraceRoot;
use ferrule_controller::Meta;

pub(super) fn trace_of(machine: &Metal3Machine) -> Option<TraceId> {
    match Stage::of(machine) {
        Stage::Deleting => Some(TraceId::of_deletion(machine.uid())),
        Stage::Ready => None,
        // An error on a machine that has been provisioned does not reopen its provisioning trace.
        stage if stage != Stage::Node && machine.is_provisioned() => None,
        _ => Some(TraceId::of(machine.uid())),
    }
}

pub fn machine_root(machine: &Metal3Machine) -> Option<TraceRoot> {
    trace_of(machine)?;
    let reported = Stage::since(machine).map(|since| (Stage::of(machine), since));
    Some(TraceRoot::of_machine(machine, machine.label(label::CLUSTER_NAME), reported))
}

pub fn remediation_root(remediation: &Metal3Remediation) -> TraceRoot {
    TraceRoot::of_remediation(remediation, remediation.label(label::CLUSTER_NAME))
}
