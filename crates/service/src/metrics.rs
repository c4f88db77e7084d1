//! The process's Prometheus metrics. Every name gets the prefix `ferrule_`.
//!
//! No label may grow with the number of machines, hosts or addresses.

use std::{hash::Hash, sync::LazyLock};

use parking_lot::RwLock;
use prometheus_client::{
    collector::Collector,
    encoding::{EncodeLabelSet, text},
    metrics::{family::Family, gauge::Gauge, histogram::Histogram},
    registry::{Metric, Registry},
};

static REGISTRY: LazyLock<RwLock<Registry>> =
    LazyLock::new(|| RwLock::new(Registry::with_prefix("ferrule")));

/// Label names with their values.
pub type Labels<const N: usize> = [(&'static str, String); N];

/// Histograms, one for each set of labels.
pub type Histograms<L> = Family<L, Histogram, fn() -> Histogram>;

/// Adds a metric, and hands it back. A counter's name gets `_total` by itself.
pub fn register<M: Metric + Clone>(name: &str, help: &str, metric: M) -> M {
    REGISTRY.write().register(name, help, metric.clone());
    metric
}

/// Adds metrics that are worked out at each scrape.
pub fn collect(collector: impl Collector) {
    REGISTRY.write().register_collector(Box::new(collector));
}

/// Adds histograms of how many seconds a request or a pass takes.
pub fn latencies<L>(name: &str, help: &str) -> Histograms<L>
where
    L: Clone + Hash + Eq + EncodeLabelSet + std::fmt::Debug + Send + Sync + 'static,
{
    const BUCKETS: [f64; 12] =
        [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0, 15.0];
    register(name, help, Histograms::new_with_constructor(|| Histogram::new(BUCKETS)))
}

pub(crate) fn describe_build() {
    let info = Family::<[(&str, &str); 1], Gauge>::default();
    info.get_or_create(&[("version", env!("CARGO_PKG_VERSION"))]).set(1);
    register("build_info", "The program's version", info);
}

/// Every metric, in the OpenMetrics text format.
pub fn encode() -> String {
    let mut page = String::new();
    // Writing to a string cannot fail.
    let _ = text::encode(&mut page, &REGISTRY.read());
    page
}
