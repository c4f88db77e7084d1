//! The gRPC adapter.

use ferrule_proto::renderer::v1::{
    RenderRequest, RenderResponse, RequirementsRequest, RequirementsResponse,
    data_renderer_server::{DataRenderer, DataRendererServer},
};
use ferrule_service::{Error, LogArgs, MAX_MESSAGE_BYTES, ServerArgs, decide};
use tonic::{Request, Response, Status};

/// Renders cloud-init metaData and networkData for Ferrule's reconciler
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "ferrule-data-renderer", version)]
pub struct Args {
    /// Where and how to listen.
    #[command(flatten)]
    pub server: ServerArgs,
    /// What to log, and how.
    #[command(flatten)]
    pub log: LogArgs,
}

/// Serves the `DataRenderer` contract until SIGINT or SIGTERM.
pub async fn run(args: Args) -> Result<(), Error> {
    let service = DataRendererServer::new(Adapter).max_decoding_message_size(MAX_MESSAGE_BYTES);
    ferrule_service::serve(&args.server, service).await
}

struct Adapter;

#[tonic::async_trait]
impl DataRenderer for Adapter {
    async fn requirements(
        &self,
        request: Request<RequirementsRequest>,
    ) -> Result<Response<RequirementsResponse>, Status> {
        decide(request, crate::requirements).await
    }

    async fn render(
        &self,
        request: Request<RenderRequest>,
    ) -> Result<Response<RenderResponse>, Status> {
        decide(request, crate::render).await
    }
}
