//! Gauges of machines, hosts and pool addresses, counted from the caches at each scrape.

use std::{collections::BTreeMap, fmt, sync::Arc};

use ferrule_api::{bmo::BareMetalHost, ipam::IPPool, progress::Stage, v1beta2::Metal3Machine};
use ferrule_common::WatchFilter;
use ferrule_controller::{Cache, Meta};
use jiff::Timestamp;
use prometheus_client::{collector::Collector, encoding::DescriptorEncoder, metrics::MetricType};

const FREE: &str = "free";
const CLAIMED: &str = "claimed";
const UNAVAILABLE: &str = "unavailable";

type Series<'a> = BTreeMap<Vec<(&'static str, &'a str)>, f64>;

/// The Prometheus collector of those gauges. A shard counts the machines and pools that it acts on,
/// and every host that it sees.
pub struct Fleet {
    /// The caches to count from.
    pub cache: Arc<Cache>,
    /// Which machines and pools are this shard's.
    pub filter: WatchFilter,
}

impl Collector for Fleet {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let Self { cache, filter } = self;
        let mut gauge = |name, help, series: &Series<'_>| {
            let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            series
                .iter()
                .try_for_each(|(labels, value)| family.encode_family(labels)?.encode_gauge(value))
        };
        let (machines, hosts, pools) = (
            cache.store::<Metal3Machine>().peek_all(),
            cache.store::<BareMetalHost>().peek_all(),
            cache.store::<IPPool>().peek_all(),
        );

        let (mut stages, mut waits, now) = (Series::new(), Series::new(), Timestamp::now());
        for machine in machines.iter().filter(|it| filter.acts_on(&***it)) {
            let stage = Stage::of(machine);
            let labels = vec![("namespace", machine.namespace()), ("stage", stage.as_str())];
            if let Some(since) = Stage::since(machine).filter(|_| stage != Stage::Ready) {
                let longest = waits.entry(labels.clone()).or_default();
                *longest = longest.max(now.duration_since(since).as_secs_f64());
            }
            *stages.entry(labels).or_default() += 1.0;
        }
        gauge("machines", "Metal3Machines by stage", &stages)?;
        gauge(
            "machine_longest_wait_seconds",
            "How long a machine has been in a stage, at most",
            &waits,
        )?;

        let mut states = Series::new();
        for host in &hosts {
            // Export every state, even at zero, so that an alert can match "no free host".
            for state in [FREE, CLAIMED, UNAVAILABLE] {
                let labels = vec![("namespace", host.namespace()), ("state", state)];
                *states.entry(labels).or_default() += f64::from(state == state_of(host));
            }
        }
        gauge("hosts", "BareMetalHosts by whether a machine could have them", &states)?;

        let mut usage = Series::new();
        for pool in pools.iter().filter(|it| filter.acts_on(&***it)) {
            let Some(status) = &pool.status else { continue };
            for (state, count) in [("used", &status.used), (FREE, &status.free)] {
                let labels =
                    vec![("namespace", pool.namespace()), ("pool", pool.name()), ("state", state)];
                usage.extend(count.as_ref().and_then(|count| Some((labels, count.parse().ok()?))));
            }
        }
        gauge("pool_addresses", "The addresses of each IPPool", &usage)
    }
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

impl fmt::Debug for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Fleet")
    }
}
