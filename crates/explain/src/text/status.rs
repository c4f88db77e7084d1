//! `ferrule status`, for people.

use std::{cmp::Reverse, collections::BTreeMap};

use ferrule_api::{names::reason, progress::Stage};
use jiff::Timestamp;

use super::{BAD, Cell, DIM, GOOD, Look, PLAIN, SLOW, Table, age, paragraphs};
use crate::{
    blocker::StepKind,
    status::{ClusterRow, HostRow, PoolRow, Status, Waiting},
};

/// How many causes, or protected hosts, are shown at most.
const CAUSES: usize = 10;
const BAR: usize = 20;
/// From here on a pool is nearly full, as for the alert.
const NEARLY_FULL: u8 = 90;

impl Status {
    /// The report, without a final line break.
    pub fn text(&self, look: Look, now: Timestamp) -> String {
        let groups = groups(&self.waiting);
        let with = |limit: usize| {
            let tables = [
                section(
                    ["CLUSTER", ">READY", "NOT READY", "NOTE"],
                    (&self.clusters, limit, look),
                    |it| it.message.is_none() && it.machines.values().sum::<usize>() == it.ready(),
                    cluster,
                ),
                section(
                    ["HOSTS IN", ">FREE", ">CLAIMED", ">UNAVAILABLE", "NOTE"],
                    (&self.hosts, limit, look),
                    |it| it.free > 0,
                    hosts,
                ),
                section(
                    ["POOL", "USAGE", ">", ">USED", ">FREE", "NOTE"],
                    (&self.pools, limit, look),
                    |it| it.message.is_none() && it.percent_used < Some(NEARLY_FULL),
                    pool,
                ),
                waiting(&groups, limit.min(CAUSES), look, now),
            ];
            let is_empty = tables.iter().all(Vec::is_empty);
            let nothing = is_empty.then(|| vec!["No clusters, machines, hosts or pools.".into()]);
            paragraphs(tables.into_iter().chain(nothing).chain([look.warnings(&self.warnings)]))
        };
        let Some(height) = look.height else { return with(usize::MAX) };
        let fitting = (2..=height).rev().map(with).find(|text| text.lines().count() <= height);
        fitting.unwrap_or_else(|| with(1).lines().take(height).collect::<Vec<_>>().join("\n"))
    }
}

/// A table of at most `limit` items. If some have to be left out, those that are well go first.
fn section<T, const N: usize>(
    head: [&str; N],
    (items, limit, look): (&[T], usize, Look),
    is_well: fn(&T) -> bool,
    row: fn(&T) -> [Cell; N],
) -> Vec<String> {
    let mut shown: Vec<_> = items.iter().collect();
    if items.len() > limit {
        shown.sort_by_key(|it| is_well(it));
        shown.truncate(limit);
    }
    let mut lines =
        Table { rows: shown.into_iter().map(row).collect(), ..Table::new(head) }.lines(look);
    if items.len() > limit {
        lines.push(look.paint(DIM, &format!("and {} more", items.len() - limit)));
    }
    lines
}

fn name(namespace: &str, name: &str) -> Cell {
    Cell::new(DIM, format!("{namespace}/")).and("", PLAIN, name)
}

impl ClusterRow {
    fn ready(&self) -> usize {
        self.machines.get(&Stage::Ready).copied().unwrap_or_default()
    }
}

fn cluster(row: &ClusterRow) -> [Cell; 4] {
    let total: usize = row.machines.values().sum();
    let others =
        row.machines.iter().filter(|(stage, count)| **stage != Stage::Ready && **count > 0);
    let others: Vec<_> =
        others.map(|(stage, count)| format!("{}: {count}", stage.as_str())).collect();
    [
        name(&row.namespace, row.name.as_deref().unwrap_or("(none)")),
        Cell::new(
            if row.ready() == total { GOOD } else { SLOW },
            format!("{}/{total}", row.ready()),
        ),
        others.join(", ").into(),
        Cell::new(SLOW, row.message.as_deref().unwrap_or_default()),
    ]
}

fn hosts(row: &HostRow) -> [Cell; 5] {
    let causes = row.unavailable_by_cause.iter().map(|(cause, count)| format!("{count} {cause}"));
    let reserved = (row.reserved > 0).then(|| format!("{} free but reserved", row.reserved));
    [
        (&row.namespace).into(),
        Cell::new(if row.free == 0 { SLOW } else { GOOD }, row.free.to_string()),
        row.claimed.to_string().into(),
        row.unavailable.to_string().into(),
        causes
            .chain(reserved)
            .chain(protected(&row.protected))
            .collect::<Vec<_>>()
            .join(", ")
            .into(),
    ]
}

fn protected(names: &[String]) -> Option<String> {
    let (shown, rest) = names.split_at(names.len().min(CAUSES));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    (!names.is_empty()).then(|| format!("protected: {}{more}", shown.join(" ")))
}

fn pool(row: &PoolRow) -> [Cell; 6] {
    let style = match row.percent_used {
        Some(100) => BAD,
        Some(NEARLY_FULL..) => SLOW,
        _ => GOOD,
    };
    // Only an unused pool has an empty bar, and only a full one a full bar.
    let least = usize::from(row.used.as_deref() != Some("0"));
    let filled = row.percent_used.map(|percent| (usize::from(percent) * BAR / 100).max(least));
    let bar = |full| Cell::new(style, "█".repeat(full)).and("", DIM, "░".repeat(BAR - full));
    [
        name(&row.namespace, &row.name),
        filled.map(bar).unwrap_or_default(),
        row.percent_used.map(|percent| Cell::new(style, format!("{percent}%"))).unwrap_or_default(),
        count(row.used.as_deref()).into(),
        count(row.free.as_deref()).into(),
        Cell::new(SLOW, row.message.as_deref().unwrap_or_default()),
    ]
}

/// The counts of an IPv6 pool are shown as `1.8e19`.
fn count(text: Option<&str>) -> String {
    match text.map(|text| (text, text.parse::<u128>())) {
        Some((_, Ok(count @ 1_000_000_000..))) => format!("{count:.1e}"),
        Some((text, _)) => text.to_owned(),
        None => "?".to_owned(),
    }
}

/// The machines that wait for the same thing, oldest first. Faults come before plain waits.
fn groups(waiting: &[Waiting]) -> Vec<Vec<&Waiting>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for it in waiting {
        // A plain wait names the machine's own host or claim, but is the same news for each.
        // So is a pool's fault, which ends in the claim's name.
        let message = it.blocker.message.split(" (IP").next().filter(|_| it.blocker.fault);
        let key = (&it.namespace, &it.cluster, it.stage, &it.blocker.reason, message, it.stale);
        groups.entry(key).or_default().push(it);
    }
    let order =
        |it: &Waiting| (Reverse(it.blocker.fault), it.blocker.since.unwrap_or(Timestamp::MAX));
    let mut groups: Vec<_> = groups.into_values().collect();
    for group in &mut groups {
        group.sort_by_key(|it| order(it));
    }
    groups.sort_by_key(|group| group.first().map(|it| order(it)));
    groups
}

fn waiting(groups: &[Vec<&Waiting>], limit: usize, look: Look, now: Timestamp) -> Vec<String> {
    let (shown, rest) = groups.split_at(limit.min(groups.len()));
    let mut table = Table::new(["WAITING", "STAGE", ">FOR", "CAUSE"]);
    for (oldest, others) in shown.iter().filter_map(|group| group.split_first()) {
        let Waiting { blocker, stage, .. } = oldest;
        let others = if others.is_empty() { String::new() } else { format!("+{}", others.len()) };
        let stage = match (stage, blocker.step) {
            (_, StepKind::Remediation) => "remediation",
            (Stage::Ready, _) if blocker.reason == reason::MACHINE_DELETING => "draining",
            (Stage::Ready, _) => "running",
            _ => stage.as_str(),
        };
        let (mark, style) = if blocker.fault { ("✗", BAD) } else { ("●", SLOW) };
        let is_doubtful = oldest.stale && blocker.reason != reason::NOT_RECONCILED;
        table.rows.push([
            name(&oldest.namespace, &oldest.name).and(" ", DIM, others),
            Cell::new(style, format!("{mark} {stage}")),
            blocker.since.map_or("?".into(), |since| age(since, now)).into(),
            Cell::new(DIM, if is_doubtful { "(stale)" } else { "" }).and(
                " ",
                PLAIN,
                &blocker.message,
            ),
        ]);
    }
    let mut lines = table.lines(look);
    if !rest.is_empty() {
        let count: usize = rest.iter().map(Vec::len).sum();
        lines.push(look.paint(DIM, &format!("and {count} more, which -o json lists")));
    }
    lines
}
