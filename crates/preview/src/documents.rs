//! Takes each machine through the renderer's two calls, with its claims served in between.

use ferrule_api::{capi::IPPoolRef, names, v1beta2::Metal3DataTemplate};
use ferrule_proto::renderer::v1::{
    Documents, Finding, Item, Lease, LeasedItem, PoolRef, RenderRequest, RequirementsRequest,
    render_result, requirements_result,
};
use ferrule_wire::{renderer as wire, renderer::Subject};
use kube::ResourceExt;

use crate::{
    Note,
    addresses::{Claim, Ledger, Unserved},
    applicant::Placed,
    endpoints::{self, Endpoints},
    indexes::Indexes,
    manifests::{Found, Namespace},
    report::Report,
    yaml,
};

/// What one machine would get.
#[derive(Clone, Debug)]
pub struct Preview {
    /// The namespace of the machine.
    pub namespace: String,
    /// The name of the Metal3Machine.
    pub machine: String,
    /// The name of the BareMetalHost.
    pub host: String,
    /// The metaData Secret's content, if one is rendered.
    pub meta_data: Option<Document>,
    /// The networkData Secret's content, if one is rendered.
    pub network_data: Option<Document>,
}

/// The content of a rendered Secret.
#[derive(Clone, Debug)]
pub struct Document {
    /// The very bytes.
    pub yaml: String,
    /// What they parse to.
    pub value: serde_json::Value,
}

/// What has become of one machine.
#[derive(Default)]
pub(crate) struct Rendered {
    documents: Documents,
    pub(crate) errors: Vec<Note>,
    /// Addresses that only another provider could give.
    pub(crate) unknown: Vec<Note>,
    warnings: Vec<Note>,
    /// The pool of each of its claims.
    pub(crate) pools: Vec<IPPoolRef>,
    /// Each of its addresses, after its pool's name.
    pub(crate) addresses: Vec<(String, String)>,
}

impl Rendered {
    pub(crate) fn into_preview(
        mut self,
        namespace: &Namespace,
        placed: &Placed<'_>,
        report: &mut Report,
    ) -> Option<Preview> {
        let Documents { meta_data, network_data, .. } = std::mem::take(&mut self.documents);
        let is_whole = self.errors.is_empty() && self.unknown.is_empty();
        self.tell(placed, report);
        let mut parse = |text: Option<String>| report.check(text.map(parse).transpose());
        is_whole.then_some(Preview {
            namespace: namespace.name.clone(),
            machine: placed.applicant.name().to_owned(),
            host: placed.host.name_any(),
            meta_data: parse(meta_data)?,
            network_data: parse(network_data)?,
        })
    }

    pub(crate) fn tell(self, placed: &Placed<'_>, report: &mut Report) {
        let name = placed.applicant.name();
        self.warnings.into_iter().for_each(|note| report.warnings.add_for(name, note));
        let errors = self.errors.into_iter().chain(self.unknown);
        errors.for_each(|note| report.errors.add_for(name, note));
    }

    /// The same where a cluster would simply take another host.
    pub(crate) fn passed_over(mut self) -> Self {
        let errors = self.errors.drain(..);
        self.warnings.extend(errors.map(|note| note.and("; so the host is passed over")));
        self
    }
}

/// A machine whose data template has these faults on its host.
pub(crate) fn misfit(namespace: &Namespace, placed: &Placed<'_>, faults: &[Finding]) -> Rendered {
    let template = placed.applicant.data_template(namespace);
    let is_inspected = ferrule_wire::selector::is_inspected(placed.host)
        || namespace.hardware_data.get(placed.host.name()).is_some();
    Rendered {
        errors: template.map(|it| notes(it, faults)).unwrap_or_default(),
        warnings: Vec::from_iter((!is_inspected).then(|| Note::general(NO_NICS))),
        ..Rendered::default()
    }
}

const NO_NICS: &str = "the input lists no NICs for the host; they can come from its status, a \
    HardwareData of its name, or its inspect.metal3.io/hardwaredetails annotation";

fn notes(template: &Found<Metal3DataTemplate>, findings: &[Finding]) -> Vec<Note> {
    findings.iter().map(|it| template.source.at(&it.path, &it.message)).collect()
}

fn parse(text: String) -> Result<Document, Note> {
    let nodes = yaml::parse(&text, &mut yaml::Usage::default())
        .map_err(|error| Note::general(format_args!("a rendered document: {}", error.message)))?;
    Ok(Document { value: nodes.first().map(yaml::Node::to_json).unwrap_or_default(), yaml: text })
}

pub(crate) struct Renderer<'a> {
    namespace: &'a Namespace,
    /// Claims are named after hosts.
    is_by_host: bool,
    ledger: Ledger<'a>,
    endpoints: Endpoints,
    indexes: Indexes,
}

/// A machine that has made its claims.
struct Job<'a> {
    template: &'a Found<Metal3DataTemplate>,
    item: Item,
    claims: Vec<(PoolRef, Claim)>,
}

impl<'a> Renderer<'a> {
    pub(crate) fn new(namespace: &'a Namespace, is_by_host: bool, report: &mut Report) -> Self {
        let mut ledger = Ledger::new(namespace);
        let endpoints = endpoints::find(namespace, &mut ledger, report);
        Self { namespace, is_by_host, ledger, endpoints, indexes: Indexes::new(namespace) }
    }

    pub(crate) fn endpoints(&self) -> &Endpoints {
        &self.endpoints
    }

    /// Serves the machines in their order. `report` gets what concerns a pool as a whole.
    pub(crate) fn render(mut self, machines: &[Placed<'_>], report: &mut Report) -> Vec<Rendered> {
        let mut all: Vec<_> = machines.iter().map(|_| Rendered::default()).collect();
        let jobs = machines.iter().zip(&mut all).map(|(it, rendered)| self.prepare(it, rendered));
        let jobs: Vec<_> = jobs.collect();
        self.ledger.settle(report);
        for (job, rendered) in jobs.into_iter().zip(&mut all) {
            let documents = job.and_then(|job| self.finish(job, rendered));
            rendered.documents = documents.unwrap_or_default();
        }
        all
    }

    /// Gives nothing for a machine that has no template, or has a fault.
    fn prepare(&mut self, placed: &Placed<'_>, rendered: &mut Rendered) -> Option<Job<'a>> {
        let machine = &placed.applicant;
        let template = self.template(placed, rendered)?;
        let index = self.indexes.take(template.name_any(), machine.name());
        let (data, host) = (names::data(template.name(), index), placed.host.name_any());
        // Without the flag, a claim named after the host can only be from when the flag was on.
        let had_data = self.indexes.is_known(template.name(), machine.name());
        let owners: &[&str] = if self.is_by_host || had_data { &[&data, &host] } else { &[&data] };
        let entries = template.spec.meta_data.iter().flat_map(|it| {
            (it.ip_addresses_from_pool.iter().chain(&it.prefixes_from_pool))
                .chain(it.gateways_from_pool.iter().chain(&it.dns_servers_from_pool))
        });
        let pools = entries.map(|entry| entry.name.clone());
        let claimed: Vec<_> = pools.filter(|pool| self.ledger.has_ip_claim(owners, pool)).collect();
        let subject = Subject {
            machine: &machine.machine,
            metal3_machine: &machine.metal3_machine,
            host: placed.host,
            hardware_data: self.namespace.hardware_data.get(&host).map(|found| &**found),
            index,
            endpoint: machine.cluster_name().and_then(|name| self.endpoints.get(name)),
            claimed_ip_pools: &claimed,
        };
        let item = wire::item(&template.spec, subject);

        let request = RequirementsRequest { items: vec![item.clone()] };
        let response = ferrule_data_renderer::requirements(&request);
        let response = response.map_err(|error| rendered.errors.push(Note::general(error)));
        let pools = match response.ok()?.results.pop()?.outcome? {
            requirements_result::Outcome::Needs(needs) => needs.pools,
            requirements_result::Outcome::Refusal(refusal) => {
                let Rendered { errors, warnings, .. } =
                    misfit(self.namespace, placed, &refusal.faults);
                rendered.errors.extend(errors);
                rendered.warnings.extend(warnings);
                return None;
            }
        };
        rendered.pools = pools.iter().map(reference).collect();
        let claims = pools.into_iter().map(|pool| {
            let reference = reference(&pool);
            let maker = if self.is_by_host && reference.is_ip_pool() { &host } else { &data };
            let slot = Some(pool.slot.as_str()).filter(|slot| !slot.is_empty());
            let claim = self.ledger.claim(owners, maker, &reference, slot, None);
            (pool, claim)
        });
        Some(Job { template, item, claims: claims.collect() })
    }

    fn template(
        &self,
        Placed { applicant: machine, .. }: &Placed<'_>,
        rendered: &mut Rendered,
    ) -> Option<&'a Found<Metal3DataTemplate>> {
        let spec = &machine.metal3_machine.spec;
        for (field, own) in [("metaData", &spec.meta_data), ("networkData", &spec.network_data)] {
            if let Some(secret) = own {
                let warning =
                    format_args!("the host gets Secret {} in place of this preview's", secret.name);
                rendered.warnings.push(machine.at(field, warning));
            }
        }
        let (wanted, namespace) = (spec.data_template.as_ref()?, self.namespace);
        let template = machine.data_template(namespace);
        if template.is_none() {
            let why = if wanted.is_within(&namespace.name) {
                namespace.lacks(machine.source, &wanted.name, &namespace.data_templates)
            } else {
                format!("must be in the machine's own namespace, {}", namespace.name)
            };
            let fault = format_args!("Metal3DataTemplate {} {why}", wanted.name);
            rendered.errors.push(machine.at("dataTemplate", fault));
        }
        template
    }

    fn finish(&self, job: Job<'_>, rendered: &mut Rendered) -> Option<Documents> {
        let Job { template, item, claims } = job;
        let lease = |(pool, claim): (PoolRef, Claim)| {
            let served = self.ledger.lease(&reference(&pool), &claim, &template.source, "");
            let served = served.map_err(|why| match why {
                Unserved::Refused(note) => rendered.errors.push(note),
                Unserved::Unknown(note) => rendered.unknown.push(note),
            });
            let ferrule_proto::ipam::v1::Lease { address, prefix, gateway, dns_servers, .. } =
                served.ok()?;
            rendered.addresses.push((pool.name.clone(), address.clone()));
            Some(Lease { pool: Some(pool), address, prefix, gateway, dns_servers })
        };
        // Every claim gets its say before the first failure ends this.
        let leases: Vec<_> = claims.into_iter().map(lease).collect();
        let leases = leases.into_iter().collect::<Option<_>>()?;

        let request = RenderRequest { items: vec![LeasedItem { item: Some(item), leases }] };
        let response = ferrule_data_renderer::render(&request);
        let response = response.map_err(|error| rendered.errors.push(Note::general(error)));
        match response.ok()?.results.pop()?.outcome? {
            render_result::Outcome::Documents(documents) => {
                rendered.warnings.extend(notes(template, &documents.warnings));
                Some(documents)
            }
            render_result::Outcome::Refusal(refusal) => {
                rendered.errors.extend(notes(template, &refusal.faults));
                None
            }
        }
    }
}

fn reference(pool: &PoolRef) -> IPPoolRef {
    IPPoolRef {
        api_group: pool.api_group.clone(),
        kind: pool.kind.clone(),
        name: pool.name.clone(),
    }
}
