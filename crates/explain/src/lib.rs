//! Says where machines stand, and why: `ferrule status` and `ferrule explain`, without any I/O.
//!
//! ```text
//! Objects -> Chain ----> Blocker --+--> Status ------+--> text
//! as read    one         what it   |                 |
//!            machine's   waits for +--> Explanation -+--> JSON
//! ```
//!
//! A cause is the reconciler's own, read from the machine's conditions. Only what it cannot report
//! is worked out here: that it has not looked, or that the wait is someone else's.
//!
//! The serialized form of [`Status`] and [`Explanation`] is a stable interface. Keys and values may
//! be added. None is removed, renamed, or left out when it is null.

mod advice;
mod blocker;
mod chain;
mod explain;
mod find;
mod objects;
mod origin;
mod serialize;
mod status;
mod text;
mod warning;

pub use self::{
    advice::{Action, Remedy},
    blocker::{Blocker, StepKind},
    chain::{Chain, Query},
    explain::{Explanation, Step, StepState, Traces},
    find::{FindError, Name},
    objects::{Kind, Objects, Unseen},
    origin::Origin,
    status::{ClusterRow, HostRow, PoolRow, Status, Waiting},
    text::{Cell, Look, Table},
    warning::{Warning, WarningReason},
};
