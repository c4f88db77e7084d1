//! The renderer's warnings about a Metal3Data's Secrets. Secrets are rendered only once and a move
//! does not copy status, so an annotation keeps the warnings for the machine's condition.

use ferrule_api::{names::annotation, v1beta2::Metal3Data};
use ferrule_common::ConditionValue;
use ferrule_controller::{Edit, Meta, Write};
use ferrule_proto::renderer::v1::Finding;
use ferrule_wire::renderer::explain;

use super::observed::Observed;

/// The write that stores or clears the warnings, unless the annotation is already correct.
pub(super) fn record(observed: &Observed, warnings: &[Finding]) -> Option<Write> {
    let text = format!("Metal3DataTemplate {}: {}", observed.template_name(), explain(warnings));
    // Truncate the text as the condition that shows it will.
    let text = ConditionValue::yes("").saying(text).message;
    Write::patch("record the renderer's warnings", &*observed.data, |data| {
        if warnings.is_empty() {
            data.metadata.remove_annotation(annotation::RENDER_WARNINGS);
        } else {
            data.metadata.set_annotation(annotation::RENDER_WARNINGS, &text);
        }
    })
}

/// The stored warnings.
pub fn of(data: &Metal3Data) -> Option<&str> {
    data.annotation(annotation::RENDER_WARNINGS)
}
