//! Builds and reads status conditions.

use std::fmt::Display;

use ferrule_api::{
    Condition, DeprecatedCondition, Time,
    names::{condition_type::READY, reason},
};
use jiff::Timestamp;
use kube::core::ObjectMeta;

/// Enough for people, and within every schema's limit on a message.
const MAX_MESSAGE_BYTES: usize = 1024;

/// The status, reason and message of a condition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConditionValue {
    /// Whether the status is `True`.
    pub holds: bool,
    /// The machine-readable reason, in CamelCase.
    pub reason: &'static str,
    /// The explanation for people. It may be empty.
    pub message: String,
}

impl ConditionValue {
    /// A `True` condition without a message.
    pub fn yes(reason: &'static str) -> Self {
        Self { holds: true, reason, message: String::new() }
    }

    /// A `False` condition.
    pub fn no(reason: &'static str, message: impl Display) -> Self {
        Self { holds: false, ..Self::yes(reason) }.saying(message)
    }

    /// The value of the `Paused` condition.
    pub fn paused(paused: bool) -> Self {
        if paused { Self::yes(reason::PAUSED) } else { Self::no(reason::NOT_PAUSED, "") }
    }

    /// Replaces the message, truncating a long one.
    #[must_use]
    pub fn saying(self, message: impl Display) -> Self {
        Self { message: shorten(message.to_string()), ..self }
    }

    /// Sets the condition in `conditions`. `lastTransitionTime` changes only if the status does.
    pub fn set(
        &self,
        type_: &str,
        conditions: &mut Vec<Condition>,
        of: &ObjectMeta,
        now: Timestamp,
    ) {
        let mut new = Condition {
            type_: type_.to_owned(),
            status: self.status().to_owned(),
            reason: self.reason.to_owned(),
            message: self.message.clone(),
            observed_generation: of.generation,
            last_transition_time: Time(now),
        };
        match conditions.iter_mut().find(|old| old.type_ == type_) {
            Some(old) => {
                if old.status == new.status {
                    new.last_transition_time = old.last_transition_time.clone();
                }
                *old = new;
            }
            None => conditions.push(new),
        }
    }

    /// Sets the condition in Cluster API's deprecated v1beta1 form, where only a `False` one has a
    /// severity, reason and message.
    pub fn set_deprecated(
        &self,
        type_: &str,
        severity: &str,
        conditions: &mut Vec<DeprecatedCondition>,
        now: Timestamp,
    ) {
        let cause = |text: &str| (!self.holds && !text.is_empty()).then(|| text.to_owned());
        let mut new = DeprecatedCondition {
            type_: type_.to_owned(),
            status: self.status().to_owned(),
            severity: cause(severity),
            reason: cause(self.reason),
            message: cause(&self.message),
            last_transition_time: Some(Time(now)),
        };
        match conditions.iter_mut().find(|old| old.type_ == type_) {
            Some(old) => {
                if old.status == new.status && old.last_transition_time.is_some() {
                    new.last_transition_time.clone_from(&old.last_transition_time);
                }
                *old = new;
            }
            None => conditions.push(new),
        }
    }

    fn status(&self) -> &'static str {
        if self.holds { "True" } else { "False" }
    }
}

/// The condition of this type.
pub fn find<'a>(conditions: &'a [Condition], type_: &str) -> Option<&'a Condition> {
    conditions.iter().find(|it| it.type_ == type_)
}

/// The `Ready` condition, if it is not `True` and has a message that says why.
pub fn unready(conditions: &[Condition]) -> Option<&Condition> {
    find(conditions, READY).filter(|ready| ready.status != "True" && !ready.message.is_empty())
}

/// Abbreviates a list of names for a message: "a, b, c and 7 more".
pub fn some_of<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 3;
    let names: Vec<_> = names.into_iter().collect();
    match names.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => {
            format!("{} and {} more", shown.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}

/// Cuts a message to the length that a condition may have.
pub fn shorten(mut message: String) -> String {
    if message.len() > MAX_MESSAGE_BYTES {
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES - '…'.len_utf8()));
        message.push('…');
    }
    message
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_transition_time_moves_only_with_the_status() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let (meta, mut conditions) = (ObjectMeta::default(), Vec::new());
        ConditionValue::no("A", "a").set(READY, &mut conditions, &meta, at(1));
        ConditionValue::no("B", "b").set(READY, &mut conditions, &meta, at(2));
        assert_eq!((&*conditions[0].reason, conditions[0].last_transition_time.0), ("B", at(1)));
        ConditionValue::yes("C").set(READY, &mut conditions, &meta, at(3));
        assert_eq!((conditions.len(), conditions[0].last_transition_time.0), (1, at(3)));
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        let message = ConditionValue::no("A", "é".repeat(20_000)).message;
        assert!(message.len() <= MAX_MESSAGE_BYTES && message.ends_with("é…"));
    }
}
