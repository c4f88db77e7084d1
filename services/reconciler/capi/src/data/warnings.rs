//! What the renderer said of a Metal3Data's Secrets. They are rendered once, and a move drops
//! status, so an annotation keeps it for the machine's condition.

use ferrule_api::v1beta2::Metal3Data;
use ferrule_proto::renderer::v1::Finding;
use ferrule_wire::renderer::explain;

use super::observe::Observed;
use crate::{
    condition::Verdict,
    engine::Write,
    meta::{Edit, Meta},
};

const ANNOTATION: &str = "ferrule.io/render-warnings";

/// The write that records the warnings, unless they are on record or there are none.
pub(super) fn record(observed: &Observed, warnings: &[Finding]) -> Option<Write> {
    let text = format!("Metal3DataTemplate {}: {}", observed.template_name(), explain(warnings));
    // No longer than the condition that is to show it.
    let text = Verdict::yes("").saying(text).message;
    Write::patch("record the renderer's warnings", &*observed.data, |data| {
        if warnings.is_empty() {
            data.metadata.remove_annotation(ANNOTATION);
        } else {
            data.metadata.set_annotation(ANNOTATION, &text);
        }
    })
}

/// The warnings on record.
pub fn of(data: &Metal3Data) -> Option<&str> {
    data.annotation(ANNOTATION)
}
