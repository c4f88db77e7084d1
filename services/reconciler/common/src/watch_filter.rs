//! `--watch-filter`, which divides objects among several reconcilers.

use ferrule_api::names::label;
use ferrule_controller::Meta;

/// The watch-filter label value of the objects that this process reconciles. `None` means all.
#[derive(Clone, Debug, Default)]
pub struct WatchFilter(pub Option<String>);

impl WatchFilter {
    /// Whether this process acts on `object`. The caches hold every object regardless.
    pub fn acts_on(&self, object: &impl Meta) -> bool {
        self.0.is_none() || object.label(label::WATCH_FILTER) == self.0.as_deref()
    }
}
