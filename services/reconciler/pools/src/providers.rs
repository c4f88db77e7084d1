//! Calls to a pool's IPAM provider.

use std::collections::HashSet;

use ferrule_proto::ipam::v1::{
    AllocateRequest, Failure, FailureReason, Pool, ReleaseRequest, ReleaseResult, UsageRequest,
    UsageResponse, allocate_result::Outcome,
};
use ferrule_providers::Provider;
use ferrule_service::trace::{self, Parent};

use super::{ServiceError, Services, answer, each};
use crate::{cache::Cache, telemetry};

/// 2^128 has 39 digits, and a pool may have both families.
const MAX_COUNT_DIGITS: usize = 40;

#[derive(Clone, Copy)]
pub struct Ipam<'a>(pub &'a Provider, &'a Cache);

impl Services {
    pub fn providers(&self) -> impl Iterator<Item = &Provider> {
        self.providers.iter()
    }

    pub fn ipam(&self, name: &str) -> Result<Ipam<'_>, ServiceError> {
        self.providers.get(name).map(|provider| Ipam(provider, &self.cache)).ok_or_else(|| {
            ServiceError(format!("no IPAM provider named {name} is registered with the reconciler"))
        })
    }
}

impl Ipam<'_> {
    pub async fn allocate(self, request: AllocateRequest) -> Result<Vec<Outcome>, ServiceError> {
        let (service, count) = (self.0.title(), request.requests.len());
        let traces =
            self.traces(request.pool.as_ref(), request.requests.iter().map(|it| &*it.machine_name));
        let response =
            answer(&service, trace::serving(traces, self.0.client().allocate(request)).await)?;
        if let Some(invalid) = &response.invalid_pool {
            // The service names the field as its contract does; users know it as the IPPool does.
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
        let (service, count) = (self.0.title(), request.releases.len());
        let traces =
            self.traces(request.pool.as_ref(), request.releases.iter().map(|it| &*it.machine_name));
        let response =
            answer(&service, trace::serving(traces, self.0.client().release(request)).await)?;
        each(&service, count, response.results.into_iter().map(Some))
    }

    fn traces<'n>(
        self,
        pool: Option<&Pool>,
        machines: impl Iterator<Item = &'n str>,
    ) -> Vec<Parent> {
        telemetry::of_machines(self.1, pool.map_or("", |pool| &pool.namespace), machines)
    }

    pub async fn usage(self, request: UsageRequest) -> Result<UsageResponse, ServiceError> {
        let service = self.0.title();
        let usage = answer(&service, self.0.client().usage(request).await)?;
        let is_count = |text: &str| {
            text.len() <= MAX_COUNT_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit())
        };
        if is_count(&usage.total) && is_count(&usage.used) && is_count(&usage.free) {
            Ok(usage)
        } else {
            Err(ServiceError(format!("the {service} service gave a count that is not a number")))
        }
    }

    /// The keys that have a lease on record.
    pub async fn lease_keys(self, pool: &Pool) -> Result<HashSet<String>, ServiceError> {
        let leases = self.0.leases(pool).await.map_err(|error| ServiceError(error.to_string()))?;
        Ok(leases.into_iter().flatten().map(|lease| lease.lease_key).collect())
    }

    pub async fn keeps_records(self, pool: &Pool) -> Result<bool, ServiceError> {
        self.0.keeps_records(pool).await.map_err(|error| ServiceError(error.to_string()))
    }
}
