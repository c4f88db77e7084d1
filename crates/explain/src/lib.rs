//! Says where machines stand, and why: `ferrule status`, `explain` and `hosts`, without any I/O.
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
//! The serialized form of [`Status`], [`Report`] and [`Inventory`] is a stable interface. Keys and
//! values may be added. None is removed, renamed, or left out when it is null.

mod address;
mod advice;
mod blocker;
mod chain;
mod explain;
mod find;
mod inventory;
mod objects;
mod origin;
mod serialize;
mod status;
mod subject;
mod text;
mod warning;

pub use self::{
    address::AddressUse,
    advice::{Action, Remedy},
    blocker::{Blocker, StepKind},
    chain::{Chain, Query},
    explain::{Explanation, Step, StepState, Traces},
    find::{FindError, Name},
    inventory::{Availability, HostEntry, Inventory, Power},
    objects::{Kind, Objects, Unseen},
    origin::Origin,
    status::{ClusterRow, HostRow, PoolRow, Status, Waiting},
    subject::{Lookup, Report, Subject},
    text::{Cell, Look, Table},
    warning::{Warning, WarningReason},
};
