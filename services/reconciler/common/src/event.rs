//! Kubernetes Events.

use std::hash::{DefaultHasher, Hash, Hasher};

use ferrule_api::{Time, names};
use ferrule_controller::{Meta, Write};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, EventSource};
use kube::{Resource, core::ObjectMeta};

use crate::condition::shorten;

/// Creates a Warning Event for `object`. Its name includes a hash of its text, so a repeated
/// warning is stored only once.
pub fn warning<K: Resource<DynamicType = ()>>(
    object: &K,
    reason: &str,
    message: &str,
    now: Timestamp,
) -> Write {
    event(object, "Warning", reason, message, now)
}

/// Like [`warning`], for a Normal Event.
pub fn normal<K: Resource<DynamicType = ()>>(
    object: &K,
    reason: &str,
    message: &str,
    now: Timestamp,
) -> Write {
    event(object, "Normal", reason, message, now)
}

fn event<K: Resource<DynamicType = ()>>(
    object: &K,
    type_: &str,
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
        type_: Some(type_.into()),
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
