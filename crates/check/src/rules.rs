//! The rules, grouped by what they look at.

mod addresses;
mod clashes;
mod data;
mod finalizers;
mod hosts;
mod namespaces;
mod openshift;
mod running;
mod sharing;
mod takeover;

use std::{collections::HashMap, hash::Hash};

use crate::{Installation, ObjectId, Rule, Snapshot, Violation, index::Index};

pub(crate) use self::sharing::unread_namespaces;

pub(crate) fn run(index: &Index) -> Vec<Violation> {
    let mut report = Report(Vec::new());
    for item in &index.all.unreadable {
        report.add(Rule::Unreadable, [item.object.clone()], &item.problem);
    }
    if let Some(machines) = &index.all.openshift_machines {
        openshift::check(index, machines, &mut report);
        return report.0;
    }
    hosts::check(index, &mut report);
    addresses::check(index, &mut report);
    clashes::check(index, &mut report);
    running::check(index, &mut report);
    data::check(index, &mut report);
    finalizers::check(index, &mut report);
    namespaces::check(index, &mut report);
    sharing::check(index, &mut report);
    report.0
}

pub(crate) fn run_takeover(snapshot: &Snapshot, installation: &Installation) -> Vec<Violation> {
    let mut report = Report(Vec::new());
    takeover::check(snapshot, installation, &mut report);
    report.0
}

struct Report(Vec<Violation>);

impl Report {
    fn add(&mut self, rule: Rule, objects: impl Into<Vec<ObjectId>>, message: impl Into<String>) {
        self.0.push(Violation::new(rule, objects, message));
    }
}

fn group<K: Eq + Hash, V>(pairs: impl IntoIterator<Item = (K, V)>) -> HashMap<K, Vec<V>> {
    let mut groups = HashMap::<K, Vec<V>>::new();
    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }
    groups
}

/// The keys that more than one object has, each with those objects in order.
fn shared<K: Eq + Hash>(
    pairs: impl IntoIterator<Item = (K, ObjectId)>,
) -> impl Iterator<Item = (K, Vec<ObjectId>)> {
    group(pairs).into_iter().filter(|(_, objects)| objects.len() > 1).map(|(key, mut objects)| {
        objects.sort();
        (key, objects)
    })
}
