//! What happened: the audit log and the reconciler's log, as far as they concern a test.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write as _};
use std::path::PathBuf;

use super::*;

/// The user in the workload clusters' kubeconfigs, which only the reconciler reads.
const WORKLOAD_USER: &str = "workload-admin";

/// A log file from some point on.
#[derive(Clone)]
pub struct Record {
    path: PathBuf,
    start: u64,
}

impl Record {
    pub fn from_now(path: PathBuf) -> Self {
        Self { start: path.metadata().map_or(0, |it| it.len()), path }
    }

    /// The complete lines that have `text`.
    pub fn lines_with(&self, text: &str) -> Vec<String> {
        let (mut file, mut bytes) = (File::open(&self.path).unwrap(), Vec::new());
        // From one byte earlier, the first piece is an older line's end, however the start fell.
        file.seek(SeekFrom::Start(self.start.saturating_sub(1))).unwrap();
        file.read_to_end(&mut bytes).unwrap();
        let content = String::from_utf8_lossy(&bytes);
        let lines = content.split_inclusive('\n').skip(usize::from(self.start > 0));
        lines
            .filter(|line| line.contains(text))
            .filter_map(|line| line.strip_suffix('\n'))
            .map(str::to_owned)
            .collect()
    }
}

/// A request to write, whether or not it succeeded.
#[derive(Clone, Debug)]
pub struct Write {
    pub user: String,
    /// `create`, `patch`, `update` or `delete`.
    pub verb: String,
    pub group: String,
    /// Such as `baremetalhosts`.
    pub resource: String,
    /// `status`, or empty.
    pub subresource: String,
    pub name: String,
    /// The HTTP status.
    pub code: u64,
    /// The object or the patch that was sent; null for a Secret.
    pub body: Value,
    /// When the API server got it. These sort as text.
    pub received: String,
}

impl Write {
    fn parse(line: &str) -> Self {
        let event: Value = serde_json::from_str(line).unwrap();
        let text = |path| event.text(path).to_owned();
        Self {
            user: text("/user/username"),
            verb: text("/verb"),
            group: text("/objectRef/apiGroup"),
            resource: text("/objectRef/resource"),
            subresource: text("/objectRef/subresource"),
            name: text("/objectRef/name"),
            code: event.at("/responseStatus/code").as_u64().unwrap_or_default(),
            body: event["requestObject"].clone(),
            received: text("/requestReceivedTimestamp"),
        }
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.resource == kind.plural && self.group == kind.group()
    }

    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.code)
    }
}

impl T {
    /// A server's metrics page, without the label of the test's namespace.
    pub fn metrics(&self, server: &str) -> String {
        let address =
            std::fs::read_to_string(self.sandbox.dir().join(format!("{server}.http"))).unwrap();
        let (mut stream, mut page) =
            (std::net::TcpStream::connect(address.trim()).unwrap(), String::new());
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut page).unwrap();
        page.replace(&format!("namespace=\"{}\",", self.ns), "")
    }

    /// Everyone's writes to the namespace and to its kubelets' Nodes, in the order of their arrival.
    pub fn audit(&self) -> Vec<Write> {
        let lines = self.audit_log.lines_with(&format!("\"{}\"", self.ns));
        let mut writes: Vec<_> = lines.iter().map(|line| Write::parse(line)).collect();
        // Only a Node's registration names the namespace, so its other writes are found by its name.
        let nodes: Vec<_> =
            writes.extract_if(.., |write| write.is(NODE)).map(|write| write.name).collect();
        let all_nodes = self.audit_log.lines_with("\"resource\":\"nodes\"");
        let ours = all_nodes
            .iter()
            .filter(|line| line.contains(&self.ns) || nodes.iter().any(|n| line.contains(n)));
        let ours = ours.map(|line| Write::parse(line));
        writes.extend(
            ours.filter(|write| write.name.contains(&self.ns) || nodes.contains(&write.name)),
        );
        writes.sort_by(|a, b| a.received.cmp(&b.received));
        writes
    }

    /// The reconciler's writes among those, in the management and the workload cluster.
    pub fn writes(&self) -> Vec<Write> {
        let mut writes = self.audit();
        writes.retain(|write| write.user.contains("ferrule") || write.user == WORKLOAD_USER);
        writes
    }

    /// The reconciler's log lines: in the shared sandbox, those that name the namespace.
    pub fn log(&self) -> Vec<String> {
        self.reconciler_log.lines_with(if self.is_shared { &self.ns } else { "" })
    }
}
