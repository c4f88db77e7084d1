//! Calls to a pool's IPAM provider.

use std::collections::{BTreeMap, HashSet};

use ferrule_api::{
    ipam::IPPool,
    names::phrase::{self, UNKNOWN_PROVIDER},
};
use ferrule_common::{
    ServiceError,
    service::{answer, each},
    trace::FindTrace,
};
use ferrule_controller::Cache;
use ferrule_proto::ipam::v1::{
    AllocateRequest, Failure, FailureReason, Pool, ReleaseRequest, ReleaseResult, UsageRequest,
    UsageResponse, allocate_result::Outcome,
};
use ferrule_providers::{Provider, Registry};
use ferrule_service::trace::{self, Parent};

/// The longest valid address count: 2^128 has 39 digits, and a pool may have both IP families.
const MAX_COUNT_DIGITS: usize = 40;

/// The IPAM providers that the flags register.
pub struct Providers {
    pub registry: Registry,
    pub find_trace: FindTrace,
}

/// A client of one provider. Each call goes in the traces of the machines that it serves.
#[derive(Clone, Copy)]
pub struct Ipam<'a> {
    pub provider: &'a Provider,
    cache: &'a Cache,
    find_trace: FindTrace,
}

impl Providers {
    pub fn get<'a>(&'a self, name: &str, cache: &'a Cache) -> Result<Ipam<'a>, ServiceError> {
        let unknown =
            || ServiceError(format!("{UNKNOWN_PROVIDER} {name} is registered with the reconciler"));
        Ok(Ipam {
            provider: self.registry.get(name).ok_or_else(unknown)?,
            cache,
            find_trace: self.find_trace,
        })
    }
}

impl Ipam<'_> {
    pub async fn allocate(self, request: AllocateRequest) -> Result<Vec<Outcome>, ServiceError> {
        let (service, count) = (self.provider.title(), request.requests.len());
        let traces =
            self.traces(request.pool.as_ref(), request.requests.iter().map(|it| &*it.machine_name));
        let response = answer(
            &service,
            trace::serving(traces, self.provider.client().allocate(request)).await,
        )?;
        if let Some(invalid) = &response.invalid_pool {
            // The provider uses the gRPC contract's field names; translate them to the IPPool's.
            let failure = Failure {
                reason: FailureReason::InvalidPool.into(),
                message: ferrule_wire::ipam::explain_invalid(invalid),
                address: String::new(),
            };
            return Ok(vec![Outcome::Failure(failure); count]);
        }
        each(&service, count, response.results.into_iter().map(|result| result.outcome))
    }

    pub async fn release(
        self,
        request: ReleaseRequest,
    ) -> Result<Vec<ReleaseResult>, ServiceError> {
        let (service, count) = (self.provider.title(), request.releases.len());
        let traces =
            self.traces(request.pool.as_ref(), request.releases.iter().map(|it| &*it.machine_name));
        let response = answer(
            &service,
            trace::serving(traces, self.provider.client().release(request)).await,
        )?;
        each(&service, count, response.results.into_iter().map(Some))
    }

    fn traces<'n>(
        self,
        pool: Option<&Pool>,
        machines: impl Iterator<Item = &'n str>,
    ) -> Vec<Parent> {
        ferrule_common::trace::of_machines(
            self.cache,
            self.find_trace,
            pool.map_or("", |pool| &pool.namespace),
            machines,
        )
    }

    pub async fn usage(self, request: UsageRequest) -> Result<UsageResponse, ServiceError> {
        let service = self.provider.title();
        let usage = answer(&service, self.provider.client().usage(request).await)?;
        let is_count = |text: &str| {
            text.len() <= MAX_COUNT_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit())
        };
        if is_count(&usage.total) && is_count(&usage.used) && is_count(&usage.free) {
            Ok(usage)
        } else {
            Err(ServiceError(format!(
                "{} gave a count that is not a number",
                phrase::service(&service)
            )))
        }
    }

    /// The keys for which the provider has a lease.
    pub async fn lease_keys(self, pool: &Pool) -> Result<HashSet<String>, ServiceError> {
        let leases =
            self.provider.leases(pool).await.map_err(|error| ServiceError(error.to_string()))?;
        Ok(leases.into_iter().flatten().map(|lease| lease.lease_key).collect())
    }

    pub async fn keeps_records(self, pool: &Pool) -> Result<bool, ServiceError> {
        self.provider.keeps_records(pool).await.map_err(|error| ServiceError(error.to_string()))
    }
}

/// A provider as the command-line flags register it.
pub struct Registered {
    pub name: String,
    pub id: String,
    /// The digest that its `ProviderRecord` has on this pool's addresses.
    pub record: String,
}

impl Registered {
    pub fn new(provider: &Provider, pool: Option<&IPPool>) -> Self {
        let parameters =
            pool.and_then(|it| it.spec.provider.clone()).unwrap_or_default().parameters;
        Self {
            name: provider.name().into(),
            id: server_id(provider),
            record: provider.digest(&parameters),
        }
    }
}

/// A digest of the provider's URL.
pub fn server_id(provider: &Provider) -> String {
    provider.digest(&BTreeMap::new())
}
