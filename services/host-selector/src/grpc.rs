//! The gRPC adapter.

use ferrule_proto::selector::v1::{
    MeasureRequest, MeasureResponse, SelectRequest, SelectResponse,
    host_selector_server::{HostSelector, HostSelectorServer},
};
use ferrule_service::{InvalidArgument, MAX_MESSAGE_BYTES, decide};
use tonic::{Request, Response, Status};

pub struct Service;

pub fn server() -> HostSelectorServer<Service> {
    HostSelectorServer::new(Service).max_decoding_message_size(MAX_MESSAGE_BYTES)
}

#[tonic::async_trait]
impl HostSelector for Service {
    async fn select(
        &self,
        request: Request<SelectRequest>,
    ) -> Result<Response<SelectResponse>, Status> {
        InvalidArgument::check_batch("requests", request.get_ref().requests.len())?;
        decide(request, crate::select).await
    }

    async fn measure(
        &self,
        request: Request<MeasureRequest>,
    ) -> Result<Response<MeasureResponse>, Status> {
        InvalidArgument::check_batch("selectors", request.get_ref().selectors.len())?;
        decide(request, |request| Ok::<_, Status>(crate::measure(request))).await
    }
}
