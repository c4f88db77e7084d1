//! The machines' pending requests for hosts, and the answers to them.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, OnceLock},
    time::Duration,
};

use ferrule_api::{bmo::BareMetalHost, names};
use ferrule_controller::{Key, Kind, Meta, Queue, Subscriptions, View};
use ferrule_proto::selector::v1::{Consumer, ConsumerKind, Host};
use ferrule_wire::selector as wire;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::{Answer, FrontEnd, Request, batch::Batch, misfits::Misfits, refusals::Refusals};
use crate::index;

/// Machines that are created together are placed as one batch, because an early answer could take
/// the only host that suits a later machine. The batch starts once no request has come for this
/// long.
const LULL: Duration = Duration::from_millis(90);
/// The longest that a batch waits, even if requests keep coming.
const MAX_GATHERING: Duration = Duration::from_secs(1);

struct Entry<T> {
    request: Request<T>,
    /// An offered host is stored as the selector saw it. The offer is valid while that is
    /// unchanged.
    answer: Option<Answer<Host>>,
}

/// The requests for the hosts of one namespace, by the machine's name as the selector gets it.
struct Namespace<T> {
    entries: BTreeMap<Arc<str>, Entry<T>>,
    /// When the first and the last request arrived since the previous batch.
    burst: Option<(Instant, Instant)>,
    refusals: Refusals,
    misfits: Misfits,
}

/// The pending requests for hosts, by namespace and machine.
pub struct Requests<F: FrontEnd> {
    namespaces: Mutex<HashMap<Arc<str>, Namespace<F::Template>>>,
    /// For each machine that has asked another namespace: that namespace, and its entry there.
    elsewhere: Mutex<HashMap<Key, Key>>,
    answers: Subscriptions,
    queue: OnceLock<Arc<Queue>>,
}

impl<T> Default for Namespace<T> {
    fn default() -> Self {
        let (entries, burst, refusals, misfits) = <_>::default();
        Self { entries, burst, refusals, misfits }
    }
}

impl<F: FrontEnd> Default for Requests<F> {
    fn default() -> Self {
        let (namespaces, elsewhere, answers, queue) = <_>::default();
        Self { namespaces, elsewhere, answers, queue }
    }
}

impl<F: FrontEnd> Requests<F> {
    pub(super) fn connect(&self, queue: Arc<Queue>) {
        self.queue.get_or_init(|| queue);
    }

    /// Submits the request of the pass's machine, and returns the answer if there is one yet. A new
    /// answer triggers another pass.
    pub fn ask(&self, view: View<'_>, request: Request<F::Template>) -> Option<Answer> {
        let (machine, key) =
            (&view.pass.key, &Key::new(&request.namespace, &request.wanted.machine_name));
        if self.entry_of(machine) != *key {
            self.withdraw(machine);
            if key != machine {
                self.elsewhere.lock().insert(machine.clone(), key.clone());
            }
        }
        let view = view.within(&key.namespace);
        self.answers.subscribe(view.pass, key);
        let mut namespaces = self.namespaces.lock();
        let open = namespaces.entry(key.namespace.clone()).or_default();
        let Some(entry) = open.entries.get_mut(&key.name).filter(|it| it.request == request) else {
            open.entries.insert(key.name.clone(), Entry { request, answer: None });
            let now = Instant::now();
            open.burst = Some((open.burst.map_or(now, |(first, _)| first), now));
            self.wake(key);
            return None;
        };
        match entry.answer.as_ref()? {
            Answer::Host(seen) => {
                let host =
                    view.get::<BareMetalHost>(&seen.name).filter(|host| wire::host(host) == *seen);
                let host = host.filter(|host| index::naming::<F::Consumer>(view, host).is_empty());
                if host.is_none() {
                    entry.answer = None;
                    self.wake(key);
                }
                host.map(Answer::Host)
            }
            Answer::Unfit(message) => Some(Answer::Unfit(message.clone())),
            Answer::Soon(message) => Some(Answer::Soon(message.clone())),
            Answer::Invalid(message) => Some(Answer::Invalid(message.clone())),
            Answer::Refused(message) => Some(Answer::Refused(message.clone())),
        }
    }

    fn entry_of(&self, machine: &Key) -> Key {
        self.elsewhere.lock().get(machine).unwrap_or(machine).clone()
    }

    /// Removes a machine's request, which frees any host that was offered to it.
    pub fn withdraw(&self, machine: &Key) {
        let elsewhere = self.elsewhere.lock().remove(machine);
        let machine = elsewhere.as_ref().unwrap_or(machine);
        let mut namespaces = self.namespaces.lock();
        let Some(open) = namespaces.get_mut(&machine.namespace) else { return };
        if open.entries.remove(&machine.name).is_some() {
            if open.entries.is_empty() {
                namespaces.remove(&machine.namespace);
            }
            self.wake(machine);
        }
    }

    /// Records that the API server refused the machine's claim of `host`, and asks for another
    /// host. Returns whether the cause is new for that host.
    pub fn pass_over(&self, machine: &Key, host: &BareMetalHost, cause: &str) -> bool {
        let machine = &self.entry_of(machine);
        let mut namespaces = self.namespaces.lock();
        let Some(open) = namespaces.get_mut(&machine.namespace) else { return false };
        if let Some(entry) = open.entries.get_mut(&machine.name) {
            entry.answer = None;
        }
        self.wake(machine);
        open.refusals.add(host, cause, Instant::now())
    }

    /// Lifts old refusals, for when a machine found no other host. Returns how soon to try again.
    pub(super) fn lift_refusals(&self, namespace: &Key) -> Option<Duration> {
        self.namespaces.lock().get_mut(&namespace.namespace)?.refusals.lift(Instant::now())
    }

    /// Keeps the unfit hosts that a batch has found, for the next batch.
    pub(super) fn remember(&self, namespace: &Key, misfits: Misfits) {
        if let Some(open) = self.namespaces.lock().get_mut(&namespace.namespace) {
            open.misfits = misfits;
        }
    }

    fn wake(&self, machine: &Key) {
        self.queue.get().inspect(|queue| queue.wake(machine.sibling("hosts")));
    }

    /// How much longer to wait for further requests in the namespace, if at all.
    pub(super) fn gathering(&self, namespace: &Key, now: Instant) -> Option<Duration> {
        let (first, last) = self.namespaces.lock().get(&namespace.namespace)?.burst?;
        let end = (last + LULL).min(first + MAX_GATHERING);
        (end > now).then(|| end - now)
    }

    /// The next batch: the requests that need an answer, and the namespace's hosts. A host that is
    /// offered to a machine is shown as claimed.
    pub(super) fn batch(&self, view: View<'_>) -> Option<Batch<F>> {
        // Hold the lock while reading hosts. An offer is withdrawn only once its claim is cached,
        // so the batch sees either the offer or the claim.
        let mut namespaces = self.namespaces.lock();
        let open = namespaces.get_mut(&view.pass.key.namespace)?;
        open.burst = None;
        // So it is for most of a burst. A machine that finds its offer outdated asks again.
        if open.entries.values().all(|entry| matches!(entry.answer, Some(Answer::Host(_)))) {
            return None;
        }
        let all = view.find::<BareMetalHost>(index::ALL, "");
        let holders = all.iter().filter_map(|it| it.consumer_anywhere::<F::Consumer>());
        let holders: HashSet<_> = holders
            .map(|(namespace, name)| names::qualified(view.namespace(), namespace, name))
            .collect();
        let mut hosts: BTreeMap<_, _> =
            all.iter().map(|it| (it.name().to_owned(), (wire::host(it), it.clone()))).collect();
        let mut withheld = HashMap::new();
        for (name, (shown, host)) in hosts.iter_mut().filter(|(_, it)| it.1.is_unclaimed()) {
            // That machine may have run on the host, or be about to claim it.
            if let Some(machine) = index::naming::<F::Consumer>(view, host).first() {
                shown.named_by_machine = true;
                let machine =
                    names::qualified(view.namespace(), machine.namespace(), machine.name());
                withheld.insert(name.clone(), format!("{} {machine}", Kind::of::<F::Consumer>()));
            } else if let Some(cause) = open.refusals.cause(host) {
                shown.refused_claim = true;
                withheld.insert(name.clone(), cause.to_owned());
            }
        }
        let mut requests = Vec::new();
        for (machine, entry) in &mut open.entries {
            // The machine has just claimed a host, and is about to withdraw its request.
            if holders.contains(&**machine) {
                continue;
            }
            if let Some(Answer::Host(seen)) = &entry.answer {
                if let Some((host, _)) = hosts.get_mut(&seen.name).filter(|it| it.0 == *seen) {
                    let name = machine.to_string();
                    host.consumer = Some(Consumer { kind: ConsumerKind::Machine.into(), name });
                    continue;
                }
                entry.answer = None;
            }
            requests.push(entry.request.clone());
        }
        if requests.is_empty() {
            return None;
        }
        requests.sort_by_key(|request| request.since);
        let wanted: HashSet<_> = requests.iter().map(|it| &*it.wanted.unfit_hosts).collect();
        let mut misfits = std::mem::take(&mut open.misfits);
        misfits.refresh(view, |id| wanted.contains(id));
        Some(Batch { requests, hosts, withheld, misfits })
    }

    pub(super) fn answer<'a>(
        &self,
        namespace: &Key,
        answers: impl Iterator<Item = (&'a Request<F::Template>, Answer<Host>)>,
    ) {
        let mut namespaces = self.namespaces.lock();
        let Some(open) = namespaces.get_mut(&namespace.namespace) else { return };
        for (request, answer) in answers {
            let machine = namespace.sibling(&request.wanted.machine_name);
            if let Some(entry) = open.entries.get_mut(&machine.name)
                && entry.request == *request
                && entry.answer.as_ref() != Some(&answer)
            {
                entry.answer = Some(answer);
                self.answers.publish(&machine);
            }
        }
    }
}
