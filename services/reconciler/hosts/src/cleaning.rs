//! How `automatedCleaningMode` passes from a template to its machines, and on to their hosts.
//!
//! `disabled` always passes. Any other mode undoes only a `disabled` that was passed down itself:
//! one that a person set is how they keep a disk.

use ferrule_api::v1beta2::CleaningMode;
use kube::core::ObjectMeta;

use crate::{meta::Edit, note};

const INHERITED: &str = "inherited";
const OWN: &str = "own";

fn origin(meta: &ObjectMeta) -> Option<&str> {
    Some(meta.annotations.as_ref()?.get(note::CLEANING_DISABLED)?)
}

pub fn is_disabled(mode: Option<&CleaningMode>) -> bool {
    mode == Some(&CleaningMode::Disabled)
}

/// Brings an object's `own` mode in line with the one `above` it. `meta` is that object's.
pub fn follow(meta: &mut ObjectMeta, own: &mut Option<CleaningMode>, above: Option<&CleaningMode>) {
    let was_disabled = is_disabled(own.as_ref());
    if is_disabled(above) {
        if !was_disabled || origin(meta).is_none() {
            meta.set_annotation(note::CLEANING_DISABLED, INHERITED);
        }
    } else if was_disabled && (origin(meta) != Some(INHERITED) || above.is_none()) {
        return mark_own(meta, own.as_ref());
    } else {
        meta.remove_annotation(note::CLEANING_DISABLED);
    }
    *own = above.cloned().or(own.take());
}

/// Whether the mark is left from a `disabled` that a person has since changed. It would pass for
/// that of their next one.
pub fn is_stale(meta: &ObjectMeta, own: Option<&CleaningMode>) -> bool {
    origin(meta).is_some() && !is_disabled(own)
}

/// Records that a `disabled` is the object's own, before a like one from above can hide that.
pub fn mark_own(meta: &mut ObjectMeta, own: Option<&CleaningMode>) {
    if is_disabled(own) && origin(meta).is_none() {
        meta.set_annotation(note::CLEANING_DISABLED, OWN);
    }
}

/// Takes back [`mark_own`]. An inherited mode stays marked, for the next machine to undo.
pub fn unmark_own(meta: &mut ObjectMeta) {
    if origin(meta) == Some(OWN) {
        meta.remove_annotation(note::CLEANING_DISABLED);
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
            marked.inspect(|it| meta.set_annotation(note::CLEANING_DISABLED, it));
            follow(&mut meta, &mut mode, above.as_ref());
            assert_eq!((mode, origin(&meta)), expected, "{own:?} {marked:?} {above:?}");
        }
    }
}
