//! Traces of machines, and metrics of machines, hosts and pools. No decision depends on them.

mod fleet;
mod roots;
mod subject;

pub use ferrule_common::trace::{OpenTraces, Step, Track};

pub use self::{
    fleet::Fleet,
    roots::{machine_root, remediation_root},
    subject::{of_data, of_machine, of_remediation, of_write},
};
