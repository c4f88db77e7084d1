//! Gauges of machines, hosts and pool addresses, counted from the caches at each scrape.

use std::{fmt, sync::Arc};

use ferrule_api::{bmo::BareMetalHost, ipam::IPPool, progress::Stage, v1beta2::Metal3Machine};
use ferrule_common::{
    WatchFilter,
    fleet::{self, Series},
};
use ferrule_controller::{Cache, Meta};
use prometheus_client::{collector::Collector, encoding::DescriptorEncoder};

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
        let (machines, hosts, pools) = (
            cache.store::<Metal3Machine>().peek_all(),
            cache.store::<BareMetalHost>().peek_all(),
            cache.store::<IPPool>().peek_all(),
        );

        let own = machines.iter().filter(|it| filter.acts_on(&***it));
        fleet::machines(
            &mut encoder,
            own.map(|it| (it.namespace(), Stage::of(it), Stage::since(it))),
        )?;
        fleet::hosts(&mut encoder, &hosts)?;

        let mut usage = Series::new();
        for pool in pools.iter().filter(|it| filter.acts_on(&***it)) {
            let Some(status) = &pool.status else { continue };
            for (state, count) in [("used", &status.used), ("free", &status.free)] {
                let labels =
                    vec![("namespace", pool.namespace()), ("pool", pool.name()), ("state", state)];
                usage.extend(count.as_ref().and_then(|count| Some((labels, count.parse().ok()?))));
            }
        }
        fleet::gauge(&mut encoder, "pool_addresses", "The addresses of each IPPool", &usage)
    }
}

impl fmt::Debug for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Fleet")
    }
}
