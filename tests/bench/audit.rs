//! The audit log, read as it grows. The harness's own reader starts over each time.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::sleep;

use ferrule_harness::*;

/// Longer than a busy pool takes to write its summary.
pub const QUIET: Duration = Duration::from_secs(4);

/// A request to write, whether or not it succeeded.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub verb: String,
    #[serde(rename = "requestURI")]
    pub uri: String,
    user: User,
    pub object_ref: Target,
    response_status: Status,
    request_object: Option<Box<RawValue>>,
    pub request_received_timestamp: String,
    stage_timestamp: String,
}

#[derive(Deserialize)]
struct User {
    username: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Target {
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
}

#[derive(Deserialize)]
struct Status {
    code: u16,
}

impl Entry {
    pub fn is(&self, kind: Kind) -> bool {
        self.object_ref.resource == kind.plural
    }

    /// Whether the provider made it, in the management or a workload cluster. Nobody else in a
    /// sandbox has a service account.
    pub fn is_the_providers(&self) -> bool {
        let user = &self.user.username;
        user.starts_with("system:serviceaccount:") || user == "workload-admin"
    }

    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.response_status.code)
    }

    pub fn lost_a_race(&self) -> bool {
        self.response_status.code == 409
    }

    /// The object or the patch that was sent; null for a Secret.
    pub fn body(&self) -> Value {
        self.request_object
            .as_ref()
            .map_or(Value::Null, |it| serde_json::from_str(it.get()).unwrap())
    }

    /// Seconds from when the API server got `cause` until it had answered this.
    pub fn seconds_after(&self, cause: &Self) -> f64 {
        let [began, ended] = [&cause.request_received_timestamp, &self.stage_timestamp]
            .map(|text| text.parse::<Timestamp>().unwrap());
        ended.duration_since(began).as_secs_f64()
    }

    fn sort(&self) -> String {
        let what = format!("{}/{}", self.object_ref.resource, self.object_ref.subresource);
        format!("{} {} {}", what.trim_end_matches('/'), self.verb, self.response_status.code)
    }
}

/// Every write but those of Leases, in the order in which they were answered.
pub struct Audit {
    file: BufReader<File>,
    line: String,
    entries: Vec<Entry>,
}

impl Audit {
    /// Begins where the log ends now.
    pub fn open(sandbox: &Sandbox) -> Self {
        let file = BufReader::new(File::open(sandbox.dir().join("audit.log")).unwrap());
        let mut audit = Self { file, line: String::new(), entries: Vec::new() };
        audit.mark();
        audit.entries.clear();
        audit
    }

    /// Reads on, and returns the position of the next entry.
    pub fn mark(&mut self) -> usize {
        while self.file.read_line(&mut self.line).unwrap() > 0 && self.line.ends_with('\n') {
            let entry: Entry = serde_json::from_str(&self.line).unwrap();
            if entry.object_ref.resource != "leases" {
                self.entries.push(entry);
            }
            self.line.clear();
        }
        self.entries.len()
    }

    /// Waits until nobody has written for a while, and returns that position.
    pub async fn settled(&mut self) -> usize {
        eventually("everyone to stop writing", async || {
            let before = self.mark();
            sleep(QUIET).await;
            let after = self.mark();
            if after == before { Ok(after) } else { Err(summary(&self.entries[before..], 1)) }
        })
        .await
    }

    /// Waits for a successful write from `start` on that `is_it`, and returns its position.
    pub async fn find(&mut self, start: usize, is_it: impl Fn(&Entry) -> bool) -> usize {
        eventually("a write", async || {
            self.mark();
            let found = self.entries[start..].iter().position(|it| it.succeeded() && is_it(it));
            found.map(|at| start + at).ok_or_else(|| summary(&self.entries[start..], 1))
        })
        .await
    }

    /// What has been read so far.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }
}

/// When each write was in the API server, in milliseconds from the arrival of the first.
pub fn timeline(entries: &[Entry]) -> String {
    let each = entries.iter().map(|entry| {
        let [end, length] = [&entries[0], entry].map(|it| 1000.0 * entry.seconds_after(it));
        format!("{:.0}-{end:.0} {}", end - length, entry.sort())
    });
    each.collect::<Vec<_>>().join(", ")
}

/// How many writes there are of each sort, divided by `per`.
pub fn summary<'a>(entries: impl IntoIterator<Item = &'a Entry>, per: usize) -> String {
    let mut counts = BTreeMap::new();
    for entry in entries {
        *counts.entry(entry.sort()).or_insert(0.0) += 1.0 / per as f64;
    }
    let each = counts.iter().map(|(sort, count)| format!("{sort}: {count:.2}"));
    each.collect::<Vec<_>>().join(", ")
}
