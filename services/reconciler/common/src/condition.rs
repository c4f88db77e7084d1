//! Conditions and Events: how an object says what it waits for.

use std::{
    fmt::Display,
    hash::{DefaultHasher, Hash, Hasher},
};

use ferrule_api::{Condition, DeprecatedCondition, Time, names};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, EventSource};
use kube::{Resource, core::ObjectMeta};

use crate::{engine::Write, meta::Meta};

pub const READY: &str = "Ready";
pub const PAUSED: &str = "Paused";

/// Enough for people, and within every schema's limit on a message.
const MAX_MESSAGE_BYTES: usize = 1024;

/// What one condition says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub holds: bool,
    pub reason: &'static str,
    pub message: String,
}

impl Verdict {
    pub fn yes(reason: &'static str) -> Self {
        Self { holds: true, reason, message: String::new() }
    }

    pub fn no(reason: &'static str, message: impl Display) -> Self {
        Self { holds: false, ..Self::yes(reason) }.saying(message)
    }

    pub fn paused(paused: bool) -> Self {
        if paused { Self::yes("Paused") } else { Self::no("NotPaused", "") }
    }

    pub fn saying(self, message: impl Display) -> Self {
        Self { message: shorten(message.to_string()), ..self }
    }

    /// Writes the condition, with a new transition time only if its status changes.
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

    /// Writes the condition in the older form, where only a false one gives its cause.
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

pub fn find<'a>(conditions: &'a [Condition], type_: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == type_)
}

/// Why the object is not ready, if it has said.
pub fn unready(conditions: &[Condition]) -> Option<&Condition> {
    find(conditions, READY).filter(|ready| ready.status != "True" && !ready.message.is_empty())
}

/// "a, b, c and 7 more".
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

/// A warning about `object`. Its name follows from its text, so the same one is stored only once.
pub fn warning<K: Resource<DynamicType = ()>>(
    object: &K,
    reason: &str,
    message: &str,
    now: Timestamp,
) -> Write {
    let mut hasher = DefaultHasher::new();
    (Meta::uid(object), reason, message).hash(&mut hasher);
    let stem = names::label_value(Meta::name(object));
    let event = Event {
        metadata: ObjectMeta {
            name: Some(format!("{stem}.{:016x}", hasher.finish())),
            namespace: object.meta().namespace.clone(),
            ..ObjectMeta::default()
        },
        involved_object: object.object_ref(&()),
        type_: Some("Warning".into()),
        reason: Some(reason.to_owned()),
        message: Some(shorten(message.to_owned())),
        count: Some(1),
        first_timestamp: Some(Time(now)),
        last_timestamp: Some(Time(now)),
        source: Some(EventSource { component: Some("ferrule".into()), host: None }),
        ..Event::default()
    };
    Write::create("record an Event", &event)
}

fn shorten(mut message: String) -> String {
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
        Verdict::no("A", "a").set(READY, &mut conditions, &meta, at(1));
        Verdict::no("B", "b").set(READY, &mut conditions, &meta, at(2));
        assert_eq!((&*conditions[0].reason, conditions[0].last_transition_time.0), ("B", at(1)));
        Verdict::yes("C").set(READY, &mut conditions, &meta, at(3));
        assert_eq!((conditions.len(), conditions[0].last_transition_time.0), (1, at(3)));
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        let message = Verdict::no("A", "é".repeat(20_000)).message;
        assert!(message.len() <= MAX_MESSAGE_BYTES && message.ends_with("é…"));
    }
}
