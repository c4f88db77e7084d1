//! The gRPC adapter.

use std::sync::Arc;

use ferrule_proto::ipam::v1::{
    AllocateRequest, AllocateResponse, AllocateResult, Failure, FailureReason, ListRequest,
    ListResponse, Pool, ReleaseRequest, ReleaseResponse, ReleaseResult, UsageRequest,
    UsageResponse,
    allocate_result::Outcome,
    ipam_server::{Ipam, IpamServer},
};
use ferrule_service::{InvalidArgument, MAX_MESSAGE_BYTES};
use tonic::{Request, Response, Status};

use crate::{NetBoxArgs, SettingsError, ledger::Ledger, mark::Marks, scope::Fault};

/// The `Ipam` contract over one NetBox.
#[derive(Debug)]
pub struct Service(Arc<Ledger>);

/// Checks the flags and their files, without calling NetBox.
pub async fn server(args: &NetBoxArgs) -> Result<IpamServer<Service>, SettingsError> {
    let ledger = Arc::new(Ledger::new(args).await?);
    tokio::spawn(ledger.clone().delete_late_records());
    Ok(IpamServer::new(Service(ledger)).max_decoding_message_size(MAX_MESSAGE_BYTES))
}

#[tonic::async_trait]
impl Ipam for Service {
    async fn allocate(
        &self,
        call: Request<AllocateRequest>,
    ) -> Result<Response<AllocateResponse>, Status> {
        let request = call.get_ref();
        let (pool, marks) = pool(request.pool.as_ref())?;
        // The built-in server is the judge of the request's form and of the pool's own text.
        // What only it finds unusable may not be so once NetBox has given the prefix length.
        let judged = ferrule_ipam::allocate(request)?;
        if judged.invalid_pool.is_some() && !ferrule_ipam::faults(pool).is_empty() {
            return Ok(Response::new(judged));
        }
        let (outcomes, invalid_pool) = match self.0.allocate(pool, &marks, request).await {
            Ok(outcomes) => (outcomes, None),
            Err(Fault::NetBox(error)) => return Err(error.into()),
            Err(Fault::Pool(invalid)) => {
                let failure = Failure {
                    reason: FailureReason::InvalidPool.into(),
                    message: format!("Invalid IP pool: {}: {}", invalid.field, invalid.message),
                    address: String::new(),
                };
                (vec![Outcome::Failure(failure); request.requests.len()], Some(invalid))
            }
        };
        let results = outcomes.into_iter().map(|outcome| AllocateResult { outcome: Some(outcome) });
        Ok(Response::new(AllocateResponse { results: results.collect(), invalid_pool }))
    }

    async fn release(
        &self,
        call: Request<ReleaseRequest>,
    ) -> Result<Response<ReleaseResponse>, Status> {
        let request = call.get_ref();
        let (_, marks) = pool(request.pool.as_ref())?;
        InvalidArgument::check_batch("releases", request.releases.len())?;
        if let Some(i) = request.releases.iter().position(|release| release.lease_key.is_empty()) {
            let field = format!("releases[{i}].lease_key");
            return Err(InvalidArgument::new(field, "is required").into());
        }
        let failures = self.0.release(&marks, &request.releases).await?;
        let results = failures.into_iter().map(|failure| ReleaseResult { failure }).collect();
        Ok(Response::new(ReleaseResponse { results }))
    }

    async fn list(&self, call: Request<ListRequest>) -> Result<Response<ListResponse>, Status> {
        let request = call.get_ref();
        let (_, marks) = pool(request.pool.as_ref())?;
        let foreign = |_| InvalidArgument::new("page_token", "is not from this server");
        let after = match request.page_token.as_str() {
            "" => 0,
            token => token.parse().map_err(foreign)?,
        };
        Ok(Response::new(self.0.list(&marks, after).await?))
    }

    async fn usage(&self, call: Request<UsageRequest>) -> Result<Response<UsageResponse>, Status> {
        let request = call.get_ref();
        let (pool, _) = pool(request.pool.as_ref())?;
        let judged = ferrule_ipam::usage(request)?;
        if judged.invalid_pool.is_some() && !ferrule_ipam::faults(pool).is_empty() {
            return Ok(Response::new(judged));
        }
        Ok(Response::new(match self.0.usage(pool, request).await {
            Ok(whole) => ferrule_ipam::usage(&whole)?,
            Err(Fault::NetBox(error)) => return Err(error.into()),
            Err(Fault::Pool(invalid)) => {
                UsageResponse { invalid_pool: Some(invalid), ..UsageResponse::default() }
            }
        }))
    }
}

fn pool(pool: Option<&Pool>) -> Result<(&Pool, Marks), InvalidArgument> {
    let pool = pool.ok_or_else(|| InvalidArgument::new("pool", "is required"))?;
    Ok((pool, Marks::of(pool)?))
}
