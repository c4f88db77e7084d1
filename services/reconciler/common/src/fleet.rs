//! Gauges of machines and hosts, which a front end counts from its caches at each scrape.

use std::{collections::BTreeMap, fmt, sync::Arc};

use ferrule_api::{bmo::BareMetalHost, progress::Stage};
use ferrule_controller::Meta;
use jiff::Timestamp;
use prometheus_client::{encoding::DescriptorEncoder, metrics::MetricType};

const FREE: &str = "free";
const CLAIMED: &str = "claimed";
const UNAVAILABLE: &str = "unavailable";

/// A gauge's values, by their labels.
pub type Series<'a> = BTreeMap<Vec<(&'static str, &'a str)>, f64>;

/// Writes one gauge.
pub fn gauge(
    encoder: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    series: &Series<'_>,
) -> fmt::Result {
    let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
    series.iter().try_for_each(|(labels, value)| family.encode_family(labels)?.encode_gauge(value))
}

/// Counts machines, each given as its namespace, its stage, and when it entered that.
pub fn machines<'a>(
    encoder: &mut DescriptorEncoder<'_>,
    all: impl Iterator<Item = (&'a str, Stage, Option<Timestamp>)>,
) -> fmt::Result {
    let (mut stages, mut waits, now) = (Series::new(), Series::new(), Timestamp::now());
    for (namespace, stage, since) in all {
        let labels = vec![("namespace", namespace), ("stage", stage.as_str())];
        if let Some(since) = since.filter(|_| stage != Stage::Ready) {
            let longest = waits.entry(labels.clone()).or_default();
            *longest = longest.max(now.duration_since(since).as_secs_f64());
        }
        *stages.entry(labels).or_default() += 1.0;
    }
    gauge(encoder, "machines", "Machines by stage", &stages)?;
    let help = "How long a machine has been in a stage, at most";
    gauge(encoder, "machine_longest_wait_seconds", help, &waits)
}

/// Counts hosts.
pub fn hosts(encoder: &mut DescriptorEncoder<'_>, all: &[Arc<BareMetalHost>]) -> fmt::Result {
    let mut states = Series::new();
    for host in all {
        // Export every state, even at zero, so that an alert can match "no free host".
        for state in [FREE, CLAIMED, UNAVAILABLE] {
            let labels = vec![("namespace", host.namespace()), ("state", state)];
            *states.entry(labels).or_default() += f64::from(state == state_of(host));
        }
    }
    gauge(encoder, "hosts", "BareMetalHosts by whether a machine could have them", &states)
}

fn state_of(host: &BareMetalHost) -> &'static str {
    if !host.is_unclaimed() {
        CLAIMED
    } else if host.is_claimable() && host.error().is_none() && !host.is_unhealthy() {
        FREE
    } else {
        UNAVAILABLE
    }
}
