//! Asks host-selector for hosts, in one batch per namespace.
//!
//! A machine's pass posts a request and later finds the answer. The claim is its own write, so a
//! host cannot be claimed for a machine whose deletion has already run.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use ferrule_api::{bmo::BareMetalHost, v1beta2::Metal3Machine};
use ferrule_proto::selector::v1::{
    Consumer, ConsumerKind, Host, HostRequest, SelectRequest, select_result::Outcome,
};
use ferrule_wire::selector as wire;
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::{
    cache::View,
    context::Context,
    engine::{Bus, Key, Next, Pass, Queue},
    host, index,
    lineage::Lineage,
    meta::Meta,
    reuse::Group,
};

/// What a machine needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub wanted: HostRequest,
    /// When hosts are short, the longest wait is served first.
    pub since: Option<Timestamp>,
}

impl Request {
    pub fn observe(view: View<'_>, machine: &Metal3Machine, lineage: &Lineage) -> Self {
        let group = lineage.machine.as_ref().and_then(|owner| Group::of(view, owner));
        let wanted = HostRequest {
            machine_name: machine.name().to_owned(),
            selector: Some(wire::selector(machine.spec.host_selector.as_ref())),
            failure_domain: machine.spec.failure_domain.clone().unwrap_or_default(),
            reuse_group: group.as_ref().map(Group::label).unwrap_or_default(),
            cluster_name: lineage.cluster_name.clone().unwrap_or_default(),
        };
        Self { wanted, since: machine.created() }
    }
}

/// What it gets. `H` is the host.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer<H = Arc<BareMetalHost>> {
    Host(H),
    /// A host that is kept for the machine's group will soon be ready.
    Soon(String),
    /// There is no host, the selector is invalid, or the service failed.
    Refused(String),
}

struct Entry {
    request: Request,
    /// A host is kept as the selector saw it. The offer stands for as long as it looks the same.
    answer: Option<Answer<Host>>,
}

/// The open requests, by namespace and machine.
#[derive(Default)]
pub struct Placement {
    entries: Mutex<HashMap<Arc<str>, BTreeMap<Arc<str>, Entry>>>,
    answers: Bus,
    queue: OnceLock<Arc<Queue>>,
}

impl Placement {
    pub fn connect(&self, queue: Arc<Queue>) {
        self.queue.get_or_init(|| queue);
    }

    /// Posts the request of the pass's machine, and gives the answer if there is one yet.
    pub fn ask(&self, view: View<'_>, request: Request) -> Option<Answer> {
        let key = &view.pass.key;
        self.answers.subscribe(view.pass, key);
        let mut entries = self.entries.lock();
        let entries = entries.entry(key.namespace.clone()).or_default();
        let Some(entry) = entries.get(&key.name).filter(|entry| entry.request == request) else {
            entries.insert(key.name.clone(), Entry { request, answer: None });
            self.wake(key);
            return None;
        };
        match entry.answer.as_ref()? {
            Answer::Host(seen) => {
                view.get(&seen.name).filter(|host| wire::host(host) == *seen).map(Answer::Host)
            }
            Answer::Soon(message) => Some(Answer::Soon(message.clone())),
            Answer::Refused(message) => Some(Answer::Refused(message.clone())),
        }
    }

    /// Takes back a machine's request, and any host on offer to it.
    pub fn withdraw(&self, machine: &Key) {
        let mut all = self.entries.lock();
        let Some(entries) = all.get_mut(&machine.namespace) else { return };
        if entries.remove(&machine.name).is_some() {
            if entries.is_empty() {
                all.remove(&machine.namespace);
            }
            self.wake(machine);
        }
    }

    fn wake(&self, machine: &Key) {
        self.queue.get().inspect(|queue| queue.wake(machine.sibling("hosts")));
    }

    /// The requests that need an answer, and the hosts with those on offer shown as claimed.
    fn batch(&self, view: View<'_>) -> Option<(Vec<Request>, BTreeMap<String, Host>)> {
        // Held while the hosts are read: an offer is withdrawn only once its claim is in the cache.
        let mut entries = self.entries.lock();
        let entries = entries.get_mut(&view.pass.key.namespace)?;
        let hosts = view.find::<BareMetalHost>(index::ALL, "");
        let mut hosts: BTreeMap<_, _> =
            hosts.iter().map(|host| (host.name().to_owned(), wire::host(host))).collect();
        let mut requests = Vec::new();
        for (machine, entry) in entries {
            if let Some(Answer::Host(seen)) = &entry.answer {
                if let Some(host) = hosts.get_mut(&seen.name).filter(|host| *host == seen) {
                    let name = machine.to_string();
                    host.consumer = Some(Consumer { kind: ConsumerKind::Machine.into(), name });
                    continue;
                }
                entry.answer = None;
            }
            requests.push(entry.request.clone());
        }
        requests.sort_by_key(|request| request.since);
        (!requests.is_empty()).then_some((requests, hosts))
    }

    fn answer(&self, namespace: &Key, request: &Request, answer: Answer<Host>) {
        let machine = namespace.sibling(&request.wanted.machine_name);
        let mut entries = self.entries.lock();
        let entry = entries.get_mut(&machine.namespace).and_then(|all| all.get_mut(&machine.name));
        if let Some(entry) = entry
            && entry.request == *request
            && entry.answer.as_ref() != Some(&answer)
        {
            entry.answer = Some(answer);
            self.answers.publish(&machine);
        }
    }
}

pub async fn reconcile(context: &Context, pass: &Pass) -> Next {
    let (placement, view) = (&context.placement, context.view(pass));
    let Some((requests, hosts)) = placement.batch(view) else { return Next::Idle };
    let call = SelectRequest {
        requests: requests.iter().map(|request| request.wanted.clone()).collect(),
        hosts: hosts.values().cloned().collect(),
    };
    let (answers, next) = match context.services.select(call).await {
        Ok(outcomes) => vet(view, outcomes, &hosts),
        Err(error) => {
            let cause = error.to_string();
            (vec![Answer::Refused(cause.clone()); requests.len()], Next::Failed(cause))
        }
    };
    for (request, answer) in requests.iter().zip(answers) {
        placement.answer(&pass.key, request, answer);
    }
    next
}

/// Turns outcomes into answers, trusting none that could hand out a host in use.
fn vet(
    view: View<'_>,
    outcomes: Vec<Outcome>,
    sent: &BTreeMap<String, Host>,
) -> (Vec<Answer<Host>>, Next) {
    let (mut given, mut next) = (HashSet::new(), Next::Idle);
    let answers = outcomes.into_iter().map(|outcome| match outcome {
        Outcome::Placement(placement) => {
            let name = placement.host_name;
            // A host that has changed since is no fault of the selector's: `ask` holds it back.
            let current = view.cache.hosts.peek(&view.pass.key.sibling(&name));
            let is_fit = |seen: &&Host| {
                let on_offer =
                    seen.consumer.as_ref().is_some_and(|it| it.kind() == ConsumerKind::Machine);
                !on_offer
                    && current
                        .is_none_or(|now| host::is_claimable(&now) || wire::host(&now) != **seen)
            };
            match sent.get(&name).filter(is_fit) {
                Some(seen) if given.insert(name.clone()) => Answer::Host(seen.clone()),
                _ => {
                    let cause = format!(
                        "the host-selector service offered {name:?}, which is not a free host"
                    );
                    next = Next::Failed(cause.clone());
                    Answer::Refused(cause)
                }
            }
        }
        Outcome::NoHost(none) if none.awaited_host.is_some() => Answer::Soon(wire::explain(&none)),
        Outcome::NoHost(none) => {
            Answer::Refused(format!("no host is available: {}", wire::explain(&none)))
        }
        Outcome::InvalidSelector(invalid) => Answer::Refused(wire::explain_invalid(&invalid)),
    });
    (answers.collect(), next)
}

#[cfg(test)]
mod tests {
    use ferrule_proto::selector::v1::Placement as Placed;

    use super::*;
    use crate::fixture::{self, World};

    #[test]
    fn an_offer_of_a_host_that_is_unknown_claimed_or_given_twice_is_refused() {
        let world = World::new([fixture::host("free"), fixture::claimed_host("claimed", "other")]);
        let pass = fixture::pass("hosts");
        let hosts = world.view(&pass).find::<BareMetalHost>(index::ALL, "");
        let sent = hosts.iter().map(|host| (host.name().to_owned(), wire::host(host))).collect();
        let offer =
            |name: &str| Outcome::Placement(Placed { host_name: name.into(), ..Placed::default() });

        let offers = ["free", "free", "claimed", "unknown"].map(offer).to_vec();
        let (answers, next) = vet(world.view(&pass), offers, &sent);

        let accepted: Vec<_> =
            answers.iter().map(|answer| matches!(answer, Answer::Host(_))).collect();
        assert_eq!(accepted, [true, false, false, false]);
        assert!(matches!(next, Next::Failed(_)));
    }
}
