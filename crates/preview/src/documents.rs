//! Takes each machine through the renderer's two calls, with its claims served in between.

use std::collections::HashMap;

use ferrule_api::{Endpoint, capi::IPPoolRef, names, v1beta2::Metal3DataTemplate};
use ferrule_proto::renderer::v1::{
    Documents, Finding, Item, Lease, LeasedItem, PoolRef, RenderRequest, RequirementsRequest,
    render_result, requirements_result,
};
use ferrule_wire::renderer::{self as wire, Subject};
use kube::ResourceExt;

use crate::{
    Note, Options,
    addresses::{Claim, Ledger},
    endpoints,
    indexes::Indexes,
    machines::Placed,
    manifests::{Found, Namespace},
    report::{Notes, Report},
    yaml,
};

/// What one machine would get.
#[derive(Clone, Debug)]
pub struct Preview {
    /// The namespace of the machine and its host.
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

pub(crate) fn render(
    namespace: &Namespace,
    machines: &[Placed<'_>],
    options: &Options,
    report: &mut Report,
) -> Vec<Preview> {
    let mut ledger = Ledger::new(namespace);
    let endpoints = endpoints::find(namespace, &mut ledger, report);
    let indexes = Indexes::new(namespace);
    let mut run = Run { namespace, options, ledger, endpoints, indexes, report };

    let jobs: Vec<_> = machines.iter().map(|machine| run.prepare(machine)).collect();
    run.ledger.settle(run.report);
    let previews = machines.iter().zip(jobs).map(|(machine, job)| {
        let documents = job.and_then(|job| run.finish(machine, job)).unwrap_or_default();
        let mut parse = |text: Option<String>| run.report.check(parse(text?));
        Preview {
            namespace: namespace.name.clone(),
            machine: machine.name().to_owned(),
            host: machine.host.name_any(),
            meta_data: parse(documents.meta_data),
            network_data: parse(documents.network_data),
        }
    });
    previews.collect()
}

fn parse(text: String) -> Result<Document, Note> {
    let nodes = yaml::parse(&text, &mut yaml::Usage::default())
        .map_err(|error| Note::general(format_args!("a rendered document: {}", error.message)))?;
    Ok(Document { value: nodes.first().map(yaml::Node::to_json).unwrap_or_default(), yaml: text })
}

struct Run<'a, 'r> {
    namespace: &'a Namespace,
    options: &'a Options,
    ledger: Ledger<'a>,
    endpoints: HashMap<String, Endpoint>,
    indexes: Indexes,
    report: &'r mut Report,
}

/// A machine that has made its claims.
struct Job<'a> {
    template: &'a Found<Metal3DataTemplate>,
    item: Item,
    claims: Vec<(PoolRef, Claim)>,
}

impl<'a> Run<'a, '_> {
    /// Gives nothing for a machine that has no template, or whose fault has been reported.
    fn prepare(&mut self, machine: &Placed<'_>) -> Option<Job<'a>> {
        let template = self.template(machine)?;
        let index = self.indexes.take(template.name_any(), machine.name());
        let (data, host) = (names::data(&template.name_any(), index), machine.host.name_any());
        let is_by_host = self.options.enable_bmh_name_based_preallocation;
        // Without the flag, a claim named after the host can only be from when the flag was on.
        let had_data = self.indexes.is_known(&template.name_any(), machine.name());
        let owners: &[&str] = if is_by_host || had_data { &[&data, &host] } else { &[&data] };
        let pools = self.namespace.pools.iter().map(|pool| pool.name_any());
        let claimed: Vec<_> = pools.filter(|pool| self.ledger.has_ip_claim(owners, pool)).collect();
        let subject = Subject {
            machine: &machine.machine,
            metal3_machine: &machine.metal3_machine,
            host: machine.host,
            hardware_data: self.namespace.hardware_data.get(&host).map(|found| &**found),
            index,
            endpoint: machine.cluster_name().and_then(|name| self.endpoints.get(name)),
            claimed_ip_pools: &claimed,
        };
        let item = wire::item(&template.spec, subject);

        let request = RequirementsRequest { items: vec![item.clone()] };
        let response = ferrule_data_renderer::requirements(&request).map_err(Note::general);
        let pools = match self.report.check(response)?.results.pop()?.outcome? {
            requirements_result::Outcome::Needs(needs) => needs.pools,
            requirements_result::Outcome::Refusal(refusal) => {
                if item.facts.is_some_and(|facts| facts.nics.is_empty()) {
                    self.report.warnings.add_for(machine.name(), Note::general(NO_NICS));
                }
                add_all(&mut self.report.errors, machine, template, &refusal.faults);
                return None;
            }
        };
        let claims = pools.into_iter().map(|pool| {
            let reference = reference(&pool);
            let maker = if is_by_host && reference.is_ip_pool() { &host } else { &data };
            let slot = Some(pool.slot.as_str()).filter(|slot| !slot.is_empty());
            let claim = self.ledger.claim(owners, maker, &reference, slot, None);
            (pool, claim)
        });
        Some(Job { template, item, claims: claims.collect() })
    }

    fn template(&mut self, machine: &Placed<'_>) -> Option<&'a Found<Metal3DataTemplate>> {
        let spec = &machine.metal3_machine.spec;
        for (field, own) in [("metaData", &spec.meta_data), ("networkData", &spec.network_data)] {
            if let Some(secret) = own {
                let warning =
                    format_args!("the host gets Secret {} in place of this preview's", secret.name);
                self.report.warnings.add(machine.at(field, warning));
            }
        }
        let (wanted, namespace) = (spec.data_template.as_ref()?, &self.namespace.name);
        let template = match self.namespace.data_templates.get(&wanted.name) {
            _ if !wanted.is_within(namespace) => {
                Err(format!("must be in the machine's own namespace, {namespace}"))
            }
            Some(template) => Ok(template),
            None => Err(format!("is not in the input, in namespace {namespace}")),
        };
        self.report.check(template.map_err(|why| {
            machine.at("dataTemplate", format_args!("Metal3DataTemplate {} {why}", wanted.name))
        }))
    }

    fn finish(&mut self, machine: &Placed<'_>, job: Job<'_>) -> Option<Documents> {
        let Job { template, item, claims } = job;
        let lease = |(pool, claim): (PoolRef, Claim)| {
            let served =
                self.ledger.lease(&reference(&pool), &claim, |why| template.source.says(why));
            let served =
                served.map_err(|why| self.report.errors.add_for(machine.name(), why)).ok()?;
            let ferrule_proto::ipam::v1::Lease { address, prefix, gateway, dns_servers, .. } =
                served;
            Some(Lease { pool: Some(pool), address, prefix, gateway, dns_servers })
        };
        // Every claim gets its say before the first failure ends this.
        let leases: Vec<_> = claims.into_iter().map(lease).collect();
        let leases = leases.into_iter().collect::<Option<_>>()?;

        let request = RenderRequest { items: vec![LeasedItem { item: Some(item), leases }] };
        let response = ferrule_data_renderer::render(&request).map_err(Note::general);
        match self.report.check(response)?.results.pop()?.outcome? {
            render_result::Outcome::Documents(documents) => {
                add_all(&mut self.report.warnings, machine, template, &documents.warnings);
                Some(documents)
            }
            render_result::Outcome::Refusal(refusal) => {
                add_all(&mut self.report.errors, machine, template, &refusal.faults);
                None
            }
        }
    }
}

const NO_NICS: &str = "the input lists no NICs for the host; they can come from its status, a \
    HardwareData of its name, or its inspect.metal3.io/hardwaredetails annotation";

fn reference(pool: &PoolRef) -> IPPoolRef {
    IPPoolRef {
        api_group: pool.api_group.clone(),
        kind: pool.kind.clone(),
        name: pool.name.clone(),
    }
}

fn add_all(
    notes: &mut Notes,
    machine: &Placed<'_>,
    template: &Found<Metal3DataTemplate>,
    findings: &[Finding],
) {
    for Finding { path, message } in findings {
        notes.add_for(machine.name(), template.source.at(path, message));
    }
}
