//! How `automatedCleaningMode` is inherited: from a template by its machines, and from a machine by
//! its host.
//!
//! A person sets `disabled` to keep a disk, so a parent must not override that. `disabled` is
//! always inherited, but any other mode replaces only a `disabled` that was itself inherited. An
//! annotation records which of the two it is.

use ferrule_api::{bmo::BareMetalHost, names::annotation, v1beta2::CleaningMode};
use ferrule_controller::Edit;
use kube::core::ObjectMeta;

const INHERITED: &str = "inherited";
const OWN: &str = "own";

fn origin(meta: &ObjectMeta) -> Option<&str> {
    Some(meta.annotations.as_ref()?.get(annotation::CLEANING_DISABLED)?)
}

/// Whether the mode is `disabled`. An unset mode is not.
pub fn is_disabled(mode: Option<&CleaningMode>) -> bool {
    mode == Some(&CleaningMode::Disabled)
}

/// Updates an object's `own` mode from that of its parent, `above`. `meta` is the object's
/// metadata.
pub fn follow(meta: &mut ObjectMeta, own: &mut Option<CleaningMode>, above: Option<&CleaningMode>) {
    let was_disabled = is_disabled(own.as_ref());
    if is_disabled(above) {
        if !was_disabled || origin(meta).is_none() {
            meta.set_annotation(annotation::CLEANING_DISABLED, INHERITED);
        }
    } else if was_disabled && (origin(meta) != Some(INHERITED) || above.is_none()) {
        return mark_own(meta, own.as_ref());
    } else {
        meta.remove_annotation(annotation::CLEANING_DISABLED);
    }
    *own = above.cloned().or(own.take());
}

/// [`follow`], for a host.
pub(crate) fn inherit(host: &mut BareMetalHost, above: Option<&CleaningMode>) {
    follow(&mut host.metadata, &mut host.spec.automated_cleaning_mode, above);
}

/// Whether the annotation is left over from a `disabled` that a person has since changed. It would
/// be mistaken for the origin of the next `disabled` that they set.
pub fn is_stale(meta: &ObjectMeta, own: Option<&CleaningMode>) -> bool {
    origin(meta).is_some() && !is_disabled(own)
}

/// Records that `disabled` was set on the object itself. Once its parent is `disabled` too, that
/// could no longer be told.
pub fn mark_own(meta: &mut ObjectMeta, own: Option<&CleaningMode>) {
    if is_disabled(own) && origin(meta).is_none() {
        meta.set_annotation(annotation::CLEANING_DISABLED, OWN);
    }
}

/// Undoes [`mark_own`]. An inherited `disabled` stays annotated, so that the host's next machine
/// can replace it.
pub fn unmark_own(meta: &mut ObjectMeta) {
    if origin(meta) == Some(OWN) {
        meta.remove_annotation(annotation::CLEANING_DISABLED);
    }
}

#[cfg(test)]
mod tests {
    use CleaningMode::{Disabled, Metadata};

    use super::*;

    #[test]
    fn only_an_inherited_disabled_is_undone() {
        for (own, marked, above, expected) in [
            (Some(Metadata), None, Some(Disabled), (Some(Disabled), Some(INHERITED))),
            (Some(Metadata), Some(OWN), Some(Disabled), (Some(Disabled), Some(INHERITED))),
            (Some(Disabled), None, Some(Disabled), (Some(Disabled), Some(INHERITED))),
            (Some(Disabled), Some(OWN), Some(Disabled), (Some(Disabled), Some(OWN))),
            (Some(Disabled), Some(INHERITED), Some(Metadata), (Some(Metadata), None)),
            (Some(Disabled), Some(INHERITED), None, (Some(Disabled), Some(INHERITED))),
            (Some(Disabled), Some(OWN), Some(Metadata), (Some(Disabled), Some(OWN))),
            (Some(Disabled), None, Some(Metadata), (Some(Disabled), Some(OWN))),
            (Some(Disabled), None, None, (Some(Disabled), Some(OWN))),
            (Some(Metadata), Some(INHERITED), None, (Some(Metadata), None)),
            (None, None, Some(Metadata), (Some(Metadata), None)),
        ] {
            let (mut meta, mut mode) = (ObjectMeta::default(), own.clone());
            marked.inspect(|it| meta.set_annotation(annotation::CLEANING_DISABLED, it));
            follow(&mut meta, &mut mode, above.as_ref());
            assert_eq!((mode, origin(&meta)), expected, "{own:?} {marked:?} {above:?}");
        }
    }
}
