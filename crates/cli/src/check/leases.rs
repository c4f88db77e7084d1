//! Asks the IPAM providers for their leases.

use std::collections::BTreeSet;

use ferrule_api::ipam::DEFAULT_PROVIDER;
use ferrule_check::{Lease, PoolRecords, Snapshot, Violation};
use ferrule_providers::{Provider, Registry, Spec};
use ferrule_service::TlsArgs;
use ferrule_wire::ipam as wire;
use futures::{StreamExt, future::join_all, stream};

/// How many pools one provider is asked about at a time.
const POOLS_AT_ONCE: usize = 4;

#[derive(clap::Args)]
#[command(next_help_heading = "Comparing leases with IPAM providers")]
#[group(id = "leases")]
pub struct Args {
    /// The default provider
    #[arg(long, value_name = "URL")]
    ipam: Option<String>,
    /// A provider, as the reconciler's flag has it: name=NAME,url=URL and so on. Repeatable
    #[arg(long = "ipam-provider", value_name = "SETTINGS")]
    ipam_providers: Vec<Spec>,
    #[command(flatten)]
    tls: TlsArgs,
}

impl Args {
    pub fn registry(&self) -> Result<Registry, ferrule_providers::Error> {
        Registry::new(self.ipam.as_deref(), &self.ipam_providers, &self.tls)
    }
}

/// Asks every provider about every pool: one that a pool has left may have a lease of it still.
/// Also returns the providers that pools use but that the registry lacks.
pub async fn check(snapshot: &Snapshot, registry: &Registry) -> (Vec<Violation>, BTreeSet<String>) {
    let pools = ferrule_check::pool_records(snapshot);
    let reports = registry.iter().map(|provider| {
        stream::iter(&pools).map(|pool| compare(provider, pool)).buffered(POOLS_AT_ONCE).concat()
    });
    let mut violations = join_all(reports).await.concat();
    violations.sort();
    // The default is most often the built-in service, which has nothing to compare.
    let used = pools.iter().flat_map(|pool| pool.providers.iter().copied());
    let unasked = used.filter(|&name| name != DEFAULT_PROVIDER && registry.get(name).is_none());
    (violations, unasked.map(str::to_owned).collect())
}

async fn compare(provider: &Provider, records: &PoolRecords<'_>) -> Vec<Violation> {
    let own = records.pool.filter(|_| records.is_served_by(provider.name()));
    let pool = own.map_or_else(|| wire::bare_pool(records.namespace, records.name), wire::pool);
    match provider.leases(&pool).await {
        Ok(None) => Vec::new(),
        Ok(Some(leases)) => {
            let leases =
                leases.into_iter().map(|it| Lease { key: it.lease_key, address: it.address });
            records.check(provider.name(), Ok(&leases.collect::<Vec<_>>()))
        }
        Err(error) => records.check(provider.name(), Err(&error.to_string())),
    }
}
