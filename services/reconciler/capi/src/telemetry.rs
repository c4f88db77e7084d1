//! Traces of machines, and metrics of machines, hosts and pools. No decision depends on them, and
//! nothing is stored: a trace's ID is derived from a UID, and its times from the objects.

mod fleet;
mod open_trace;
mod subject;

pub use self::{
    fleet::Fleet,
    open_trace::{OpenTraces, Step, TraceRoot, Track},
    subject::{of_data, of_machine, of_remediation, of_write},
};
