//! How stages and times are written in JSON.

use ferrule_api::progress::Stage;
use jiff::Timestamp;
use serde::Serializer;

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde's signature")]
pub(crate) fn stage_name<S: Serializer>(stage: &Stage, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(stage.as_str())
}

/// A time in RFC 3339 and whole seconds, or null.
#[expect(clippy::ref_option, reason = "serde's signature")]
pub(crate) fn optional<S: Serializer>(time: &Option<Timestamp>, to: S) -> Result<S::Ok, S::Error> {
    match time {
        Some(time) => to.collect_str(&format_args!("{time:.0}")),
        None => to.serialize_none(),
    }
}
