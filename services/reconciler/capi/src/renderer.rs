//! Calls to the three services.

mod ipam;

use std::sync::Arc;

use ferrule_proto::{
    renderer::v1::{self as renderer, data_renderer_client::DataRendererClient},
    selector::v1::{self as selector, host_selector_client::HostSelectorClient},
};
use ferrule_providers::Registry;
use ferrule_service::{Channel, MAX_MESSAGE_BYTES};
use tonic::{Response, Status};

pub use self::ipam::Ipam;
use crate::{Args, Error, cache::Cache};

const SELECTOR: &str = "host-selector";
const RENDERER: &str = "data-renderer";

/// A call that gave no usable answer. The text stays the same while the cause does.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ServiceError(String);

impl ServiceError {
    /// The service answered, but against its contract.
    fn nonsense(service: &str) -> Self {
        Self(format!("the {service} service did not give one result for each item"))
    }
}

pub struct Services {
    /// For the traces of the machines that a call serves.
    cache: Arc<Cache>,
    selector: HostSelectorClient<Channel>,
    providers: Registry,
    renderer: DataRendererClient<Channel>,
}

impl Services {
    /// Connects to nothing yet: a service that is down is a condition, not a failure to start.
    pub fn new(args: &Args, cache: Arc<Cache>) -> Result<Self, Error> {
        let channel = |service, url| {
            Channel::new(url, &args.tls).map_err(|source| Error::Service { service, source })
        };
        Ok(Self {
            cache,
            selector: HostSelectorClient::new(channel(SELECTOR, &args.host_selector)?)
                .max_decoding_message_size(MAX_MESSAGE_BYTES),
            providers: Registry::new(Some(&args.ipam), &args.ipam_providers, &args.tls)
                .map_err(Error::Providers)?,
            renderer: DataRendererClient::new(channel(RENDERER, &args.data_renderer)?)
                .max_decoding_message_size(MAX_MESSAGE_BYTES),
        })
    }

    pub async fn select(
        &self,
        request: selector::SelectRequest,
    ) -> Result<Vec<selector::select_result::Outcome>, ServiceError> {
        let count = request.requests.len();
        let response = answer(SELECTOR, self.selector.clone().select(request).await)?;
        each(SELECTOR, count, response.results.into_iter().map(|result| result.outcome))
    }

    pub async fn measure(
        &self,
        request: selector::MeasureRequest,
    ) -> Result<Vec<selector::measure_result::Outcome>, ServiceError> {
        let count = request.selectors.len();
        let response = answer(SELECTOR, self.selector.clone().measure(request).await)?;
        each(SELECTOR, count, response.results.into_iter().map(|result| result.outcome))
    }

    pub async fn requirements(
        &self,
        item: renderer::Item,
    ) -> Result<renderer::requirements_result::Outcome, ServiceError> {
        self.requirements_of(vec![item])
            .await?
            .pop()
            .ok_or_else(|| ServiceError::nonsense(RENDERER))
    }

    pub async fn requirements_of(
        &self,
        items: Vec<renderer::Item>,
    ) -> Result<Vec<renderer::requirements_result::Outcome>, ServiceError> {
        let (count, request) = (items.len(), renderer::RequirementsRequest { items });
        let response = answer(RENDERER, self.renderer.clone().requirements(request).await)?;
        each(RENDERER, count, response.results.into_iter().map(|result| result.outcome))
    }

    pub async fn render(
        &self,
        item: renderer::LeasedItem,
    ) -> Result<renderer::render_result::Outcome, ServiceError> {
        let request = renderer::RenderRequest { items: vec![item] };
        let mut response = answer(RENDERER, self.renderer.clone().render(request).await)?;
        response
            .results
            .pop()
            .and_then(|it| it.outcome)
            .ok_or_else(|| ServiceError::nonsense(RENDERER))
    }
}

fn answer<T>(service: &str, reply: Result<Response<T>, Status>) -> Result<T, ServiceError> {
    reply
        .map(Response::into_inner)
        .map_err(|status| ServiceError(ferrule_service::describe(service, &status)))
}

fn each<T>(
    service: &str,
    count: usize,
    results: impl Iterator<Item = Option<T>>,
) -> Result<Vec<T>, ServiceError> {
    let results: Option<Vec<T>> = results.collect();
    results.filter(|results| results.len() == count).ok_or_else(|| ServiceError::nonsense(service))
}
