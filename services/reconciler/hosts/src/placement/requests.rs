//! The open requests and their answers.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, OnceLock},
    time::Duration,
};

use ferrule_api::{bmo::BareMetalHost, v1beta2::Metal3Machine};
use ferrule_proto::selector::v1::{Consumer, ConsumerKind, Host};
use ferrule_wire::selector as wire;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::{Answer, Request, batch::Batch, fit::Misfits, refusals::Refusals};
use crate::{
    cache::View,
    engine::{Bus, Key, Queue},
    host, index,
    meta::Meta,
};

/// A burst of machines is placed as one batch, as an early answer could take the only host of a
/// later machine. It is over once no request has come for this long.
const LULL: Duration = Duration::from_millis(90);
/// A steady stream of requests holds none of them back for longer than this.
const MAX_GATHERING: Duration = Duration::from_secs(1);

struct Entry {
    request: Request,
    /// A host is kept as the selector saw it. The offer stands for as long as it looks the same.
    answer: Option<Answer<Host>>,
}

/// The requests of one namespace.
#[derive(Default)]
struct Board {
    entries: BTreeMap<Arc<str>, Entry>,
    /// When the first and the last request came that no batch has had yet.
    burst: Option<(Instant, Instant)>,
    refusals: Refusals,
    misfits: Misfits,
}

/// The open requests, by namespace and machine.
#[derive(Default)]
pub struct Placement {
    boards: Mutex<HashMap<Arc<str>, Board>>,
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
        let mut boards = self.boards.lock();
        let board = boards.entry(key.namespace.clone()).or_default();
        let Some(entry) = board.entries.get(&key.name).filter(|it| it.request == request) else {
            board.entries.insert(key.name.clone(), Entry { request, answer: None });
            let now = Instant::now();
            board.burst = Some((board.burst.map_or(now, |(first, _)| first), now));
            self.wake(key);
            return None;
        };
        match entry.answer.as_ref()? {
            Answer::Host(seen) => {
                let host = view.get(&seen.name).filter(|host| wire::host(host) == *seen);
                host.filter(|_| named_by(view, &seen.name).is_none()).map(Answer::Host)
            }
            Answer::Unfit(message) => Some(Answer::Unfit(message.clone())),
            Answer::Soon(message) => Some(Answer::Soon(message.clone())),
            Answer::Refused(message) => Some(Answer::Refused(message.clone())),
        }
    }

    /// Takes back a machine's request, and any host on offer to it.
    pub fn withdraw(&self, machine: &Key) {
        let mut boards = self.boards.lock();
        let Some(board) = boards.get_mut(&machine.namespace) else { return };
        if board.entries.remove(&machine.name).is_some() {
            if board.entries.is_empty() {
                boards.remove(&machine.namespace);
            }
            self.wake(machine);
        }
    }

    /// Takes word that the machine's claim of the host on offer was refused, and says whether that
    /// is news.
    pub fn pass_over(&self, machine: &Key, host: &BareMetalHost, cause: &str) -> bool {
        let mut boards = self.boards.lock();
        let Some(board) = boards.get_mut(&machine.namespace) else { return false };
        if let Some(entry) = board.entries.get_mut(&machine.name) {
            entry.answer = None;
        }
        self.wake(machine);
        board.refusals.add(host, cause, Instant::now())
    }

    /// For when a machine has no other host. Says how soon a batch may find one.
    pub(super) fn lift_refusals(&self, namespace: &Key) -> Option<Duration> {
        self.boards.lock().get_mut(&namespace.namespace)?.refusals.lift(Instant::now())
    }

    /// Keeps what a batch has learnt for the next.
    pub(super) fn remember(&self, namespace: &Key, misfits: Misfits) {
        if let Some(board) = self.boards.lock().get_mut(&namespace.namespace) {
            board.misfits = misfits;
        }
    }

    fn wake(&self, machine: &Key) {
        self.queue.get().inspect(|queue| queue.wake(machine.sibling("hosts")));
    }

    /// How much longer to wait for further requests in the namespace, if at all.
    pub(super) fn gathering(&self, namespace: &Key, now: Instant) -> Option<Duration> {
        let (first, last) = self.boards.lock().get(&namespace.namespace)?.burst?;
        let end = (last + LULL).min(first + MAX_GATHERING);
        (end > now).then(|| end - now)
    }

    /// The requests that need an answer, and the hosts with those on offer shown as claimed.
    pub(super) fn batch(&self, view: View<'_>) -> Option<Batch> {
        // Held while the hosts are read: an offer is withdrawn only once its claim is in the cache.
        let mut boards = self.boards.lock();
        let board = boards.get_mut(&view.pass.key.namespace)?;
        board.burst = None;
        let all = view.find::<BareMetalHost>(index::ALL, "");
        let holders: HashSet<_> = all.iter().filter_map(|it| host::machine(it)).collect();
        let mut hosts: BTreeMap<_, _> =
            all.iter().map(|it| (it.name().to_owned(), (wire::host(it), it.clone()))).collect();
        let mut withheld = HashMap::new();
        for (name, (shown, host)) in hosts.iter_mut().filter(|(_, it)| host::is_unclaimed(&it.1)) {
            if let Some(machine) = named_by(view, name) {
                shown.named_by_machine = true;
                withheld.insert(name.clone(), format!("Metal3Machine {}", machine.name()));
            } else if let Some(cause) = board.refusals.cause(host) {
                shown.refused_claim = true;
                withheld.insert(name.clone(), cause.to_owned());
            }
        }
        let mut requests = Vec::new();
        for (machine, entry) in &mut board.entries {
            // It has just claimed a host, and is about to withdraw.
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
        let mut misfits = std::mem::take(&mut board.misfits);
        misfits.refresh(view, |id| wanted.contains(id));
        Some(Batch { requests, hosts, withheld, misfits })
    }

    pub(super) fn answer<'a>(
        &self,
        namespace: &Key,
        answers: impl Iterator<Item = (&'a Request, Answer<Host>)>,
    ) {
        let mut boards = self.boards.lock();
        let Some(board) = boards.get_mut(&namespace.namespace) else { return };
        for (request, answer) in answers {
            let machine = namespace.sibling(&request.wanted.machine_name);
            if let Some(entry) = board.entries.get_mut(&machine.name)
                && entry.request == *request
                && entry.answer.as_ref() != Some(&answer)
            {
                entry.answer = Some(answer);
                self.answers.publish(&machine);
            }
        }
    }
}

/// A machine whose annotation names the host. It may have run on it, or be about to claim it.
fn named_by(view: View<'_>, host: &str) -> Option<Arc<Metal3Machine>> {
    view.find(index::HOST, host).into_iter().next()
}
