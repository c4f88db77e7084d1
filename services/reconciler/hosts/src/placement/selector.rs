//! Calls to host-selector.

use ferrule_api::names::phrase;
use ferrule_common::{
    ServiceError,
    service::{answer, each},
};
use ferrule_proto::selector::{v1 as selector, v1::host_selector_client::HostSelectorClient};
use ferrule_service::{Channel, MAX_MESSAGE_BYTES};

/// A client of host-selector.
#[derive(Clone)]
pub struct Selector(HostSelectorClient<Channel>);

impl Selector {
    /// Does not connect yet: a service that is down shows in conditions, and does not stop
    /// start-up.
    pub fn new(channel: Channel) -> Self {
        Self(HostSelectorClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES))
    }

    pub(super) async fn select(
        &self,
        request: selector::SelectRequest,
    ) -> Result<Vec<selector::select_result::Outcome>, ServiceError> {
        let count = request.requests.len();
        let response = answer(phrase::HOST_SELECTOR, self.0.clone().select(request).await)?;
        each(
            phrase::HOST_SELECTOR,
            count,
            response.results.into_iter().map(|result| result.outcome),
        )
    }

    /// For each host selector, the capacity that every matching host is sure to have.
    pub async fn measure(
        &self,
        request: selector::MeasureRequest,
    ) -> Result<Vec<selector::measure_result::Outcome>, ServiceError> {
        let count = request.selectors.len();
        let response = answer(phrase::HOST_SELECTOR, self.0.clone().measure(request).await)?;
        each(
            phrase::HOST_SELECTOR,
            count,
            response.results.into_iter().map(|result| result.outcome),
        )
    }
}
