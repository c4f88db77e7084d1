//! Drafts the networkData document, in OpenStack's `network_data.json` layout.

mod links;
mod networks;
mod parameters;

use ferrule_proto::renderer::v1::NetworkData;

use crate::{
    draft::{Draft, fields},
    finding::{Findings, Path},
    machine::Subject,
};

/// What drafting a link or a network needs besides its own entry.
struct Drafter<'a, 'f> {
    subject: Subject<'a>,
    link_ids: links::Ids<'a>,
    found: &'f mut Findings,
}

pub(crate) fn draft<'a>(
    at: &Path,
    template: &'a NetworkData,
    subject: Subject<'a>,
    found: &mut Findings,
) -> Draft<'a> {
    let links_at = at.field("links");
    let link_ids = links::Ids::of(&links_at, template, found);
    let mut drafter = Drafter { subject, link_ids, found };
    Draft::Map(fields([
        ("links", Some(drafter.links(&links_at, template))),
        ("networks", Some(drafter.networks(&at.field("networks"), template))),
        ("services", drafter.services(&at.field("services"), template.services.as_ref(), None)),
    ]))
}
