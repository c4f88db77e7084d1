//! Lets a pass over many objects skip those that were in order last time, and have not changed.
//!
//! This only saves time: a pass that knows nothing decides the same.

use std::{collections::HashSet, hash::Hash};

use kube::core::ObjectMeta;
use parking_lot::Mutex;

use super::{Next, bus::hash};

/// Stands for all that one decision reads.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Inputs(u64);

impl Inputs {
    /// These very versions of the objects, and whatever else the decision depends on.
    pub fn new(objects: [&ObjectMeta; 2], rest: impl Hash) -> Self {
        Self(hash((objects.map(|meta| (&meta.uid, &meta.resource_version)), rest)))
    }
}

/// The inputs for which there was nothing to do. It keeps only those that the last pass met.
#[derive(Default)]
pub struct Settled {
    before: HashSet<Inputs>,
    now: Mutex<HashSet<Inputs>>,
}

impl Settled {
    pub fn has(&self, inputs: Option<Inputs>) -> bool {
        let known = inputs.filter(|inputs| self.before.contains(inputs));
        self.now.lock().extend(known);
        known.is_some()
    }

    /// Notes how the work on `inputs` has ended.
    pub fn note(&self, inputs: Option<Inputs>, next: Next) -> Next {
        self.now.lock().extend(inputs.filter(|_| next == Next::Idle));
        next
    }

    /// What the next pass starts with.
    pub(super) fn hand_over(&self) -> Self {
        Self { before: std::mem::take(&mut self.now.lock()), now: Mutex::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_idle_is_skipped_and_only_while_nothing_changes() {
        let inputs = |version: &str, rest| {
            let meta = ObjectMeta { resource_version: Some(version.into()), ..<_>::default() };
            Some(Inputs::new([&ObjectMeta::default(), &meta], rest))
        };
        let first = Settled::default();
        first.note(inputs("1", 0), Next::Idle);
        first.note(inputs("2", 0), Next::Again);
        first.note(None, Next::Idle);

        let second = first.hand_over();
        let asked = [inputs("1", 0), inputs("1", 1), inputs("2", 0), inputs("3", 0), None];
        assert_eq!(asked.map(|it| second.has(it)), [true, false, false, false, false]);
        assert!(second.hand_over().has(inputs("1", 0)));
    }
}
