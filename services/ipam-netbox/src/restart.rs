//! Writes that an earlier process may have left under way.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use ferrule_proto::ipam::v1::LeaseRelease;
use parking_lot::Mutex;

use crate::mark::Marks;

/// [`Doubts`](crate::doubts::Doubts) die with their process. So until the settling time has passed
/// since this one started, a record can appear for any key.
///
/// To hold every release for that long would stall all deletions after each start. Only the likely
/// ones are held; the others are confirmed, and their keys watched for a record to delete.
#[derive(Debug)]
pub struct Restart {
    started: Instant,
    settle: Duration,
    pools: Mutex<HashMap<Marks, Keys>>,
}

#[derive(Debug, Default)]
struct Keys {
    /// This process has answered a call for these.
    answered: HashSet<String>,
    /// Any record that these have is a late one.
    released: HashSet<String>,
}

impl Restart {
    pub fn new(settle: Duration) -> Self {
        Self { started: Instant::now(), settle, pools: Mutex::default() }
    }

    pub fn is_recent(&self) -> bool {
        self.started.elapsed() < self.settle
    }

    /// Whether a release that finds no record is of a claim whose last call may have been cut off.
    pub fn may_have_cut_off(&self, marks: &Marks, release: &LeaseRelease) -> bool {
        let is_answered = |keys: &Keys| keys.answered.contains(&release.lease_key);
        self.is_recent()
            && !release.claim_name.is_empty()
            && release.address.is_empty()
            && !self.pools.lock().get(marks).is_some_and(is_answered)
    }

    /// Call this before a key gets a record: one that was released is new again.
    pub fn note_request(&self, marks: &Marks, key: &str) {
        if let Some(keys) = self.pools.lock().get_mut(marks) {
            keys.released.remove(key);
        }
    }

    pub fn note_answer(&self, marks: &Marks, key: &str) {
        self.note(marks, |keys| keys.answered.insert(key.into()));
    }

    pub fn note_release(&self, marks: &Marks, key: &str) {
        self.note_answer(marks, key);
        self.note(marks, |keys| keys.released.insert(key.into()));
    }

    fn note(&self, marks: &Marks, edit: impl FnOnce(&mut Keys) -> bool) {
        if self.is_recent() {
            edit(self.pools.lock().entry(marks.clone()).or_default());
        }
    }

    /// The pools in which a late record may have to be deleted.
    pub fn watched_pools(&self) -> Vec<Marks> {
        let pools = self.pools.lock();
        pools.iter().filter(|(_, keys)| !keys.released.is_empty()).map(|it| it.0.clone()).collect()
    }

    pub fn is_released(&self, marks: &Marks, key: &str) -> bool {
        self.pools.lock().get(marks).is_some_and(|keys| keys.released.contains(key))
    }

    pub fn forget(&self) {
        self.pools.lock().clear();
    }
}
