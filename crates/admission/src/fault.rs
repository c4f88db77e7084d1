//! What validation finds.

use std::fmt;

use kube::core::{
    Status,
    response::{StatusCause, StatusDetails},
};

/// Enough to mend a manifest by, and few enough for one message.
const MAX_CAUSES: usize = 100;

/// What is wrong with one field. It prints as the API server's own field errors do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    /// The field's path, such as `spec.image.url`.
    pub field: String,
    /// One of the API's cause types.
    reason: &'static str,
    message: String,
}

impl Fault {
    pub(crate) fn required(field: impl Into<String>, detail: &str) -> Self {
        let message = format!("Required value: {detail}");
        Self { field: field.into(), reason: "FieldValueRequired", message }
    }

    pub(crate) fn invalid(field: impl Into<String>, value: impl fmt::Debug, detail: &str) -> Self {
        Self::unreadable(field, format_args!("{value:?}: {detail}"))
    }

    /// An invalid value that `detail` names by itself.
    pub(crate) fn unreadable(field: impl Into<String>, detail: impl fmt::Display) -> Self {
        let message = format!("Invalid value: {detail}");
        Self { field: field.into(), reason: "FieldValueInvalid", message }
    }

    pub(crate) fn forbidden(field: impl Into<String>, detail: &str) -> Self {
        let message = format!("Forbidden: {detail}");
        Self { field: field.into(), reason: "FieldValueForbidden", message }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.message)
    }
}

/// Everything that validation found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// Why the request is refused. With none, it is admitted.
    pub faults: Vec<Fault>,
    /// What the client is told either way.
    pub warnings: Vec<String>,
}

impl Verdict {
    /// The `Invalid` status that refuses the object, if it has faults.
    pub fn refusal(&self, group: &str, kind: &str, name: &str) -> Option<Status> {
        let faults = &self.faults[..self.faults.len().min(MAX_CAUSES)];
        let listed = match faults {
            [] => return None,
            [only] => only.to_string(),
            _ => {
                format!("[{}]", faults.iter().map(Fault::to_string).collect::<Vec<_>>().join(", "))
            }
        };
        let causes = faults.iter().map(|fault| StatusCause {
            reason: fault.reason.into(),
            message: fault.message.clone(),
            field: fault.field.clone(),
        });
        let details = StatusDetails {
            name: name.into(),
            group: group.into(),
            kind: kind.into(),
            uid: String::new(),
            causes: causes.collect(),
            retry_after_seconds: 0,
        };
        let message = format!("{kind}.{group} {name:?} is invalid: {listed}");
        Some(Status::failure(&message, "Invalid").with_code(422).with_details(details))
    }
}
