//! Calls to data-renderer.

use ferrule_api::names::phrase;
use ferrule_common::{
    ServiceError,
    service::{answer, each},
};
use ferrule_proto::renderer::{v1 as renderer, v1::data_renderer_client::DataRendererClient};
use ferrule_service::{Channel, MAX_MESSAGE_BYTES};

#[derive(Clone)]
pub struct Renderer(DataRendererClient<Channel>);

impl Renderer {
    pub fn new(channel: Channel) -> Self {
        Self(DataRendererClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES))
    }

    pub async fn requirements(
        &self,
        item: renderer::Item,
    ) -> Result<renderer::requirements_result::Outcome, ServiceError> {
        self.requirements_of(vec![item])
            .await?
            .pop()
            .ok_or_else(|| ServiceError::miscounted(phrase::DATA_RENDERER))
    }

    pub async fn requirements_of(
        &self,
        items: Vec<renderer::Item>,
    ) -> Result<Vec<renderer::requirements_result::Outcome>, ServiceError> {
        let (count, request) = (items.len(), renderer::RequirementsRequest { items });
        let response = answer(phrase::DATA_RENDERER, self.0.clone().requirements(request).await)?;
        each(
            phrase::DATA_RENDERER,
            count,
            response.results.into_iter().map(|result| result.outcome),
        )
    }

    pub async fn render(
        &self,
        item: renderer::LeasedItem,
    ) -> Result<renderer::render_result::Outcome, ServiceError> {
        let request = renderer::RenderRequest { items: vec![item] };
        let mut response = answer(phrase::DATA_RENDERER, self.0.clone().render(request).await)?;
        response
            .results
            .pop()
            .and_then(|it| it.outcome)
            .ok_or_else(|| ServiceError::miscounted(phrase::DATA_RENDERER))
    }
}
