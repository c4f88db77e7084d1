//! The gRPC adapter.

use ferrule_proto::ipam::v1::{
    AllocateRequest, AllocateResponse, ListRequest, ListResponse, ReleaseRequest, ReleaseResponse,
    ReleaseResult, UsageRequest, UsageResponse,
    ipam_server::{Ipam, IpamServer},
};
use ferrule_service::{InvalidArgument, MAX_MESSAGE_BYTES, decide};
use tonic::{Request, Response, Status};

use crate::request;

pub struct Service;

pub fn server() -> IpamServer<Service> {
    IpamServer::new(Service).max_decoding_message_size(MAX_MESSAGE_BYTES)
}

#[tonic::async_trait]
impl Ipam for Service {
    async fn allocate(
        &self,
        call: Request<AllocateRequest>,
    ) -> Result<Response<AllocateResponse>, Status> {
        decide(call, crate::allocate).await
    }

    /// There is no record to remove: an address is free once it no longer comes as in use.
    async fn release(
        &self,
        call: Request<ReleaseRequest>,
    ) -> Result<Response<ReleaseResponse>, Status> {
        let ReleaseRequest { pool, releases } = call.get_ref();
        request::pool(pool.as_ref())?;
        request::lease_keys("releases", releases.iter().map(|release| &release.lease_key))?;
        let results = vec![ReleaseResult { failure: None }; releases.len()];
        Ok(Response::new(ReleaseResponse { results }))
    }

    async fn list(&self, call: Request<ListRequest>) -> Result<Response<ListResponse>, Status> {
        let ListRequest { pool, page_token } = call.get_ref();
        request::pool(pool.as_ref())?;
        if !page_token.is_empty() {
            return Err(InvalidArgument::new("page_token", "is not from this server").into());
        }
        Ok(Response::new(ListResponse { stateless: true, ..ListResponse::default() }))
    }

    async fn usage(&self, call: Request<UsageRequest>) -> Result<Response<UsageResponse>, Status> {
        decide(call, crate::usage).await
    }
}
