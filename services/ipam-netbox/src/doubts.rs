//! Writes that NetBox may yet carry out.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

/// The marks for which a record was sent and no answer came.
///
/// Such a record can appear after a release has looked for it, and would then stay for ever. So a
/// release is not confirmed while its mark is in doubt.
#[derive(Debug)]
pub struct Doubts {
    settle: Duration,
    marks: Mutex<HashMap<String, Doubt>>,
}

#[derive(Debug)]
struct Doubt {
    last_sent: Instant,
    /// More than one write was sent, so neither an answer nor a record accounts for all.
    repeated: bool,
}

impl Doubts {
    /// A write is taken to be lost after `settle`.
    pub fn new(settle: Duration) -> Self {
        Self { settle, marks: Mutex::default() }
    }

    /// Call this before the write, so that it holds even if the call is cancelled.
    pub fn raise(&self, mark: &str) {
        let mut marks = self.marks.lock();
        marks.retain(|_, doubt| doubt.last_sent.elapsed() < self.settle);
        let repeated = marks.contains_key(mark);
        marks.insert(mark.into(), Doubt { last_sent: Instant::now(), repeated });
    }

    /// One write has been answered, or its record seen.
    pub fn account_for(&self, mark: &str) {
        let mut marks = self.marks.lock();
        if marks.get(mark).is_some_and(|doubt| !doubt.repeated) {
            marks.remove(mark);
        }
    }

    pub fn remain(&self, mark: &str) -> bool {
        self.marks.lock().get(mark).is_some_and(|doubt| doubt.last_sent.elapsed() < self.settle)
    }
}
