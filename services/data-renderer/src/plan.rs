//! Everything that can be decided for one machine before it has addresses.

use ferrule_proto::MAX_TEMPLATE_BYTES;
use ferrule_proto::renderer::v1::{Documents, Needs, Refusal, Template};
use prost::Message;

use crate::{
    finding::{Findings, Path},
    lease::{Given, Leases},
    machine::Subject,
    meta_data, network_data,
    pool::Pools,
    yaml::{self, MAX_DOCUMENT_BYTES, Node, TooLarge},
};

/// The drafts of a template that has shown no fault so far.
pub(crate) struct Plan<'a> {
    meta_data: Option<meta_data::Draft<'a>>,
    network_data: Option<network_data::Draft<'a>>,
    pools: Pools<'a>,
    found: Findings,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(template: &'a Template, subject: Subject<'a>) -> Result<Self, Refusal> {
        let (spec, mut found) = (Path::spec(), Findings::default());
        if template.encoded_len() > MAX_TEMPLATE_BYTES {
            let fault =
                spec.says(format_args!("is larger than the limit of {MAX_TEMPLATE_BYTES} bytes"));
            return Err(Refusal { faults: vec![fault] });
        }
        let facts = subject.facts;
        found.is_lenient = facts.is_provisioned || facts.has_own_meta_data;
        let meta_data = (template.meta_data.as_ref())
            .map(|part| meta_data::draft(&spec.field("metaData"), part, subject, &mut found));
        found.is_lenient = facts.is_provisioned || facts.has_own_network_data;
        let network_data = (template.network_data.as_ref())
            .map(|part| network_data::draft(&spec.field("networkData"), part, subject, &mut found));
        let mut pools = Pools::default();
        let mentions = meta_data.iter().flat_map(meta_data::Draft::mentions);
        for (mention, usage) in
            mentions.chain(network_data.iter().flat_map(network_data::Draft::mentions))
        {
            pools.add(mention, usage, &mut found);
        }
        Ok(Self { meta_data, network_data, pools, found: found.or_refuse()? })
    }

    pub(crate) fn needs(&self) -> Needs {
        Needs { pools: self.pools.leases() }
    }

    pub(crate) fn render(self, leases: &Leases<'a>) -> Result<Documents, Refusal> {
        let Self { meta_data, network_data, pools, mut found } = self;
        let given = Given { pools: &pools, leases };
        let meta_data = meta_data.map(|draft| Ok(draft.fill(given, &mut found)));
        let network_data = network_data.map(|draft| draft.fill(given, &mut found));
        let mut finish = |name: &str, document: Option<Result<Node<'_>, TooLarge>>| {
            found.check(document?.and_then(|document| yaml::emit(&document)).map_err(|TooLarge| {
                Path::spec().field(name).says(format_args!(
                    "renders to more than the {MAX_DOCUMENT_BYTES} bytes that a Secret holds"
                ))
            }))
        };
        let meta_data = finish("metaData", meta_data);
        let network_data = finish("networkData", network_data);
        Ok(Documents { meta_data, network_data, warnings: found.or_refuse()?.into_warnings() })
    }
}
