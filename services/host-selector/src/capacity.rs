//! What any host of a selector is sure to have.

use ferrule_proto::selector::v1::{
    Capacity, Host, MeasureRequest, MeasureResponse, MeasureResult, measure_result::Outcome,
};

use crate::selector::{self, Selector};

/// The least CPUs and memory, and the shared architecture, of the hosts that each selector matches.
///
/// Claimed hosts count too, so that the answer does not change as machines come and go.
pub fn measure(request: &MeasureRequest) -> MeasureResponse {
    let results = request.selectors.iter().map(|selector| {
        let outcome = match Selector::parse(Some(selector)) {
            Ok(selector) => Outcome::Capacity(least(&selector, &request.hosts)),
            Err(invalid) => Outcome::InvalidSelector(invalid),
        };
        MeasureResult { outcome: Some(outcome) }
    });
    MeasureResponse { results: results.collect() }
}

fn least(selector: &Selector<'_>, hosts: &[Host]) -> Capacity {
    let matching = hosts.iter().filter(|host| !host.deleting && selector.matches(host));
    let host_count = matching.clone().count().try_into().ok();
    let all: Vec<_> = matching.filter_map(|host| host.hardware.as_ref()).collect();
    let mut architectures =
        all.iter().map(|it| selector::architecture(&it.architecture)).filter(|it| !it.is_empty());
    let shared = architectures.next().filter(|first| architectures.all(|it| it == *first));
    Capacity {
        cpus: all.iter().map(|it| it.cpus).filter(|&n| n > 0).min().unwrap_or(0),
        memory_bytes: all.iter().map(|it| it.memory_bytes).filter(|&n| n > 0).min().unwrap_or(0),
        architecture: shared.unwrap_or_default().to_owned(),
        host_count,
    }
}
