//! Lets a pass over many objects skip those that needed nothing last time and have not changed.
//!
//! This only saves time: a pass that skips nothing makes the same decisions.

use std::{collections::HashSet, hash::Hash};

use kube::core::ObjectMeta;
use parking_lot::Mutex;

use crate::{key::hash, requeue::Requeue};

/// A hash of everything that one decision reads.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Inputs(u64);

impl Inputs {
    /// Hashes the objects' UIDs and resourceVersions, and anything else that the decision reads.
    pub fn new(objects: [&ObjectMeta; 2], rest: impl Hash) -> Self {
        Self(hash((objects.map(|meta| (&meta.uid, &meta.resource_version)), rest)))
    }
}

/// The inputs for which there was nothing to do. Those that a pass does not see again are dropped.
#[derive(Default)]
pub struct UnchangedInputs {
    before: HashSet<Inputs>,
    now: Mutex<HashSet<Inputs>>,
}

impl UnchangedInputs {
    /// Whether the previous pass had nothing to do for `inputs`. If so, the next pass may skip them
    /// too.
    pub fn has(&self, inputs: Option<Inputs>) -> bool {
        let known = inputs.filter(|inputs| self.before.contains(inputs));
        self.now.lock().extend(known);
        known.is_some()
    }

    /// Records `inputs` as needing nothing if `next` is [`Requeue::Idle`]. Returns `next`.
    pub fn record(&self, inputs: Option<Inputs>, next: Requeue) -> Requeue {
        self.now.lock().extend(inputs.filter(|_| next == Requeue::Idle));
        next
    }

    /// Moves what this pass has recorded into the value that the next pass starts with.
    pub(crate) fn hand_over(&self) -> Self {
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
        let first = UnchangedInputs::default();
        first.record(inputs("1", 0), Requeue::Idle);
        first.record(inputs("2", 0), Requeue::Again);
        first.record(None, Requeue::Idle);

        let second = first.hand_over();
        let asked = [inputs("1", 0), inputs("1", 1), inputs("2", 0), inputs("3", 0), None];
        assert_eq!(asked.map(|it| second.has(it)), [true, false, false, false, false]);
        assert!(second.hand_over().has(inputs("1", 0)));
    }
}
