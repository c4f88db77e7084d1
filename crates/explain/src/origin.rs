//! The cause behind a blocker, on another object.

use ferrule_api::Condition;
use serde::Serialize;

use crate::objects::{Kind, words};

/// A failing condition of an object that a machine waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Origin {
    /// The object's kind.
    pub kind: String,
    /// Its name.
    pub name: String,
    /// The condition's reason.
    pub reason: String,
    /// The condition's message.
    pub message: String,
}

impl Origin {
    pub(crate) fn new(kind: Kind, name: &str, condition: &Condition) -> Self {
        let (reason, message) = (condition.reason.clone(), words(condition).to_owned());
        Self { kind: kind.name(), name: name.to_owned(), reason, message }
    }
}
