//! The two calls: checks a request's shape, then answers each item alone.

use ferrule_proto::renderer::v1::{
    Item, Lease, Object, RenderRequest, RenderResponse, RenderResult, RequirementsRequest,
    RequirementsResponse, RequirementsResult, Template, render_result, requirements_result,
};
use ferrule_service::InvalidArgument;

use crate::{lease::Leases, machine::Subject, plan::Plan};

/// Says which leases each item needs, or every fault that shows without them.
pub fn requirements(
    request: &RequirementsRequest,
) -> Result<RequirementsResponse, InvalidArgument> {
    use requirements_result::Outcome;
    InvalidArgument::check_batch("items", request.items.len())?;
    let results = request.items.iter().enumerate().map(|(i, item)| {
        let (template, subject) = parse_item(&format!("items[{i}]"), item)?;
        let needs = Plan::new(template, subject).map(|plan| plan.needs());
        Ok(RequirementsResult {
            outcome: Some(needs.map_or_else(Outcome::Refusal, Outcome::Needs)),
        })
    });
    Ok(RequirementsResponse { results: results.collect::<Result<_, _>>()? })
}

/// Renders each item's documents, or says which fields are at fault.
pub fn render(request: &RenderRequest) -> Result<RenderResponse, InvalidArgument> {
    use render_result::Outcome;
    InvalidArgument::check_batch("items", request.items.len())?;
    let results = request.items.iter().enumerate().map(|(i, leased)| {
        let at = format!("items[{i}]");
        let item = required(&at, "item", leased.item.as_ref())?;
        let (template, subject) = parse_item(&format!("{at}.item"), item)?;
        let leases = parse_leases(&at, &leased.leases)?;
        let rendered = Plan::new(template, subject).and_then(|plan| plan.render(&leases));
        Ok(RenderResult {
            outcome: Some(rendered.map_or_else(Outcome::Refusal, Outcome::Documents)),
        })
    });
    Ok(RenderResponse { results: results.collect::<Result<_, _>>()? })
}

fn parse_item<'a>(
    at: &str,
    item: &'a Item,
) -> Result<(&'a Template, Subject<'a>), InvalidArgument> {
    let template = required(at, "template", item.template.as_ref())?;
    let facts = required(at, "facts", item.facts.as_ref())?;
    required(at, "facts.namespace", Some(&facts.namespace).filter(|ns| !ns.is_empty()))?;
    let named = |field, object: Option<&'a Object>| {
        required(at, field, object.filter(|object| !object.name.is_empty()))
    };
    let subject = Subject {
        facts,
        machine: named("facts.machine.name", facts.machine.as_ref())?,
        metal3_machine: named("facts.metal3_machine.name", facts.metal3_machine.as_ref())?,
        host: named("facts.host.name", facts.host.as_ref())?,
    };
    Ok((template, subject))
}

fn parse_leases<'a>(at: &str, given: &'a [Lease]) -> Result<Leases<'a>, InvalidArgument> {
    let mut leases = Leases::new();
    for (i, lease) in given.iter().enumerate() {
        let field = format!("leases[{i}].pool");
        let pool = required(at, &field, lease.pool.as_ref())?;
        if leases.insert((&pool.name, &pool.slot), lease).is_some() {
            let problem = "an earlier lease has the same name and slot";
            return Err(InvalidArgument::new(format!("{at}.{field}"), problem));
        }
    }
    Ok(leases)
}

fn required<T>(at: &str, field: &str, value: Option<T>) -> Result<T, InvalidArgument> {
    value.ok_or_else(|| InvalidArgument::new(format!("{at}.{field}"), "is required"))
}
