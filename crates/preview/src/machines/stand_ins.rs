//! Machines made up from machine templates, one for each host that a template could get.

use std::collections::{BTreeSet, HashSet};

use ferrule_api::{capi::Machine, v1beta2::Metal3MachineTemplate};
use ferrule_proto::selector::v1::select_result::Outcome;

use super::refusal;
use crate::{
    Options,
    applicant::{Applicant, Placed},
    documents,
    endpoints::Endpoints,
    manifests::{Found, Namespace},
    placement::Batch,
    report::Report,
};

pub(super) fn make<'a>(
    namespace: &'a Namespace,
    endpoints: &Endpoints,
    options: &Options,
    taken: &HashSet<&str>,
    report: &mut Report,
) -> Vec<Placed<'a>> {
    let mut hosts: Vec<_> = namespace.hosts.iter().collect();
    hosts.retain(|host| options.host.as_deref().is_none_or(|name| name == host.name()));
    // Those that are merely promised to a waiting machine would look free.
    hosts.retain(|host| host.spec.consumer_ref.is_some() || !taken.contains(host.name()));
    hosts.sort_by_key(|host| host.name());
    if options.host.is_some() && hosts.is_empty() {
        return Vec::new();
    }
    let (templates, firsts): (Vec<_>, Vec<_>) = (namespace.machine_templates.iter())
        .map(|it| (it, Applicant::cloned(namespace, it, Machine::default(), it.name())))
        .filter(|(_, first)| options.template.as_ref().is_none_or(|name| first.uses(name)))
        .unzip();
    let batch = Batch::new((namespace, endpoints), &firsts, hosts, &[], |_| None);
    let Some(mut batch) = report.check(batch) else { return Vec::new() };
    // Each template stands for a group of its own, which the hosts of another do not spread.
    batch.call.requests.iter_mut().for_each(|request| request.spread = None);
    let outcomes = report.check(batch.place()).unwrap_or_default();
    let mut deal = Deal::new(namespace, &templates, batch, &outcomes);
    deal.take_turns(report);

    // A template without hosts stops nothing, as long as another has some.
    let is_fatal = deal.shares.iter().all(Vec::is_empty);
    for (template, outcome) in outcomes.iter().enumerate() {
        if let Some(host) = deal.only_misfit(template) {
            let is_meant = options.host.is_some() && !is_fatal;
            if !is_meant {
                let (placed, rendered) = deal.misfit(template, host);
                rendered.tell(&placed, report);
            }
        } else if deal.batch.choices_of(template).is_empty() {
            let is_error = is_fatal || matches!(outcome, Outcome::InvalidSelector(_));
            let Some(why) = refusal(&firsts[template], outcome) else { continue };
            if is_error {
                report.errors.add(why);
            } else if options.host.is_none() {
                report.warnings.add(why);
            }
        } else if deal.has_lost_a_host(template) {
            let (source, name) = (&templates[template].source, templates[template].name());
            report.warnings.add(source.says(format_args!(
                "previewed on {} of its {} hosts; other templates match them too, so name it with --template {name}",
                deal.shares[template].len(),
                deal.batch.choices_of(template).len()
            )));
        }
    }
    let shares = deal.shares.iter().enumerate();
    let pairs = shares.flat_map(|(template, hosts)| hosts.iter().map(move |&it| (template, it)));
    let mut pairs: Vec<_> = pairs.collect();
    pairs.sort_unstable();
    pairs.into_iter().map(|(template, host)| deal.stand_in(template, host)).collect()
}

/// Which template has which hosts, all by their positions in the batch.
struct Deal<'a, 'b> {
    namespace: &'a Namespace,
    templates: &'b [&'a Found<Metal3MachineTemplate>],
    batch: Batch<'a, 'b>,
    /// By template.
    shares: Vec<Vec<usize>>,
    /// By host.
    takers: Vec<Option<usize>>,
}

impl<'a, 'b> Deal<'a, 'b> {
    /// Starts from the selector's answers, which give as many templates as can be a first host.
    fn new(
        namespace: &'a Namespace,
        templates: &'b [&'a Found<Metal3MachineTemplate>],
        batch: Batch<'a, 'b>,
        outcomes: &[Outcome],
    ) -> Self {
        let (shares, takers) = (vec![Vec::new(); templates.len()], vec![None; batch.hosts.len()]);
        let mut deal = Self { namespace, templates, batch, shares, takers };
        for (template, outcome) in outcomes.iter().enumerate() {
            if let Outcome::Placement(placement) = outcome
                && let Some(host) = deal.batch.find(&placement.host_name)
            {
                deal.give(template, host);
            }
        }
        deal
    }

    fn give(&mut self, template: usize, host: usize) {
        self.shares[template].push(host);
        self.takers[host] = Some(template);
    }

    /// Gives each further host to the template that has the fewest, of those that it fits.
    fn take_turns(&mut self, report: &mut Report) {
        let choices = &self.batch.choices;
        // Templates that select the same hosts wait in one queue, as (hosts, choices, template).
        let mut queues = vec![BTreeSet::new(); choices.lists.len()];
        for (template, list) in choices.list_of.iter().enumerate() {
            if let Some(list) = *list {
                let turn = (self.shares[template].len(), choices.lists[list].len(), template);
                queues[list].insert(turn);
            }
        }
        let mut queues_of = vec![Vec::new(); self.takers.len()];
        for (list, hosts) in choices.lists.iter().enumerate() {
            for &host in hosts.iter().filter(|&&host| self.takers[host].is_none()) {
                queues_of[host].push(list);
            }
        }
        for (host, lists) in queues_of.into_iter().enumerate() {
            let fitting = lists.iter().filter_map(|&list| {
                Some((*queues[list].iter().find(|turn| self.batch.fits(turn.2, host))?, list))
            });
            if let Some((turn @ (count, choices, template), list)) = fitting.min() {
                queues[list].remove(&turn);
                queues[list].insert((count + 1, choices, template));
                self.give(template, host);
            } else if let Some(&(.., template)) =
                lists.iter().flat_map(|&list| &queues[list]).find(|turn| turn.0 > 0)
            {
                let (placed, rendered) = self.misfit(template, host);
                rendered.passed_over().tell(&placed, report);
            }
        }
    }

    /// The first of a template's hosts, if it fits none of them.
    fn only_misfit(&mut self, template: usize) -> Option<usize> {
        let count = self.batch.choices_of(template).len();
        let fits_one = !self.shares[template].is_empty()
            || (0..count).any(|i| self.batch.fits(template, self.batch.choices_of(template)[i]));
        if fits_one { None } else { self.batch.choices_of(template).iter().copied().min() }
    }

    fn has_lost_a_host(&mut self, template: usize) -> bool {
        (0..self.batch.choices_of(template).len()).any(|i| {
            let host = self.batch.choices_of(template)[i];
            self.takers[host] != Some(template) && self.batch.fits(template, host)
        })
    }

    fn misfit(&mut self, template: usize, host: usize) -> (Placed<'a>, documents::Rendered) {
        let placed = self.stand_in(template, host);
        let rendered =
            documents::misfit(self.namespace, &placed, self.batch.faults(template, host));
        (placed, rendered)
    }

    fn stand_in(&self, template: usize, host: usize) -> Placed<'a> {
        let (template, host) = (self.templates[template], self.batch.hosts[host]);
        let name = format!("{}-{}", template.name(), host.name());
        let applicant = Applicant::cloned(self.namespace, template, Machine::default(), &name);
        Placed { applicant, host }
    }
}
