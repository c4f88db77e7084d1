//! The traces of machines, and the metrics of the fleet. Nothing here bears on a decision, and
//! nothing is stored: a trace's id follows from a UID, and its times from the objects.

mod fleet;
mod journey;
mod subject;

pub use self::{
    fleet::Fleet,
    journey::{Journeys, Route, Step, Track},
    subject::{of_data, of_machine, of_machines, of_remediation, of_write},
};
