//! `ferrule plan --rollout`, for people.

use ferrule_explain::{Cell, Look, Table};
use ferrule_preview::plan::{Change, Disks, Rollout};

use crate::report;

pub fn describe(change: &Change, Rollout { group, deletions, hosts }: &Rollout) -> String {
    let what = match change.replicas {
        None => format!("A rolling update of {group}"),
        Some(replicas) => format!("Scaling {group} to {replicas}"),
    };
    let wiped = || hosts.iter().filter(|host| host.fate.disks == Disks::Wiped);
    let most = wiped().count().min(*deletions);
    let bound = if wiped().all(|host| host.certain) { "" } else { "up to " };
    let plural = |count: usize| if count == 1 { "" } else { "s" };
    let stranded = match hosts.iter().filter(|host| host.fate.disks == Disks::Stranded).count() {
        0 => String::new(),
        count => format!(" It would leave the data of {count} host{} behind.", plural(count)),
    };
    let headline = format!(
        "{what} would delete {deletions} machine{}, and wipe {bound}{most} host{}.{stranded}",
        plural(*deletions),
        plural(most)
    );
    let mut table = Table::new(["HOST", "MACHINE", "DELETED", "DISKS", "WHY"]);
    for host in hosts {
        let deleted = change.replicas.map_or("", |_| if host.certain { "yes" } else { "perhaps" });
        let why = report::harmless(&host.fate.reason);
        let row = [&*host.name, &host.machine, deleted, in_words(host.fate.disks), &why];
        table.rows.push(row.map(Cell::from));
    }
    let lines = [report::harmless(&headline)].into_iter().chain(table.lines(Look::default()));
    lines.collect::<Vec<_>>().join("\n")
}

pub fn in_words(disks: Disks) -> &'static str {
    match disks {
        Disks::Wiped => "wiped",
        Disks::Kept => "kept",
        Disks::Stranded => "left behind",
        Disks::NotCleaned => "left uncleaned",
        Disks::Protected => "untouched",
    }
}
