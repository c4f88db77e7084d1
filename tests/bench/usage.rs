//! Processes' CPU time and memory, as Linux counts them.

use std::fmt;
use std::fs;

use ferrule_harness::*;

pub const SERVERS: [&str; 4] =
    ["ferrule-reconciler", "ferrule-host-selector", "ferrule-ipam", "ferrule-data-renderer"];
pub const STORE: [&str; 2] = ["kube-apiserver", "etcd"];

/// `/proc` counts in hundredths of a second, whatever the kernel's own tick.
const TICKS_PER_SECOND: f64 = 100.0;

/// An amount for each of some processes.
pub struct Usage(Vec<(&'static str, f64)>);

impl Usage {
    /// Seconds of CPU so far, in user and kernel mode.
    pub fn cpu(sandbox: &Sandbox, names: &[&'static str]) -> Self {
        Self::read(sandbox, names, "stat", |stat| {
            let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
            let ticks = fields.skip(11).take(2).map(|it| it.parse::<f64>().unwrap());
            ticks.sum::<f64>() / TICKS_PER_SECOND
        })
    }

    /// The most MiB that each of some programs has had resident.
    pub fn peak_memory_of(sandbox: &Sandbox, names: &[&'static str]) -> Self {
        Self::read(sandbox, names, "status", |status| mebibytes(status, "VmHWM:"))
    }

    /// The most MiB that the four servers have had resident.
    pub fn peak_memory(sandbox: &Sandbox) -> Self {
        let own = |status: &str| mebibytes(status, "VmHWM:") - mebibytes(status, "RssFile:");
        Self::read(sandbox, &SERVERS, "status", own).and_program(sandbox)
    }

    /// The same, now.
    pub fn memory(sandbox: &Sandbox) -> Self {
        let own = |status: &str| mebibytes(status, "RssAnon:");
        Self::read(sandbox, &SERVERS, "status", own).and_program(sandbox)
    }

    /// In a sandbox the four run from one file, whose pages are in memory once.
    fn and_program(mut self, sandbox: &Sandbox) -> Self {
        let mapped = Self::read(sandbox, &SERVERS, "status", |it| mebibytes(it, "RssFile:"));
        self.0.push(("their program", mapped.0.iter().map(|it| it.1).fold(0.0, f64::max)));
        self
    }

    fn read(
        sandbox: &Sandbox,
        names: &[&'static str],
        file: &str,
        amount: fn(&str) -> f64,
    ) -> Self {
        let of = |name| {
            let pid = sandbox.process(name).pid().as_raw_nonzero();
            amount(&fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap())
        };
        Self(names.iter().map(|&name| (name, of(name))).collect())
    }

    pub fn since(self, before: &Self) -> Self {
        Self(self.0.iter().zip(&before.0).map(|(now, then)| (now.0, now.1 - then.1)).collect())
    }

    pub fn of(&self, name: &str) -> f64 {
        self.0.iter().find(|it| it.0 == name).unwrap().1
    }

    pub fn total(&self) -> f64 {
        self.0.iter().map(|(_, amount)| amount).sum()
    }
}

/// The machine's, in MiB.
pub fn installed_memory() -> f64 {
    mebibytes(&fs::read_to_string("/proc/meminfo").unwrap(), "MemTotal:")
}

fn mebibytes(status: &str, field: &str) -> f64 {
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = self.0.iter().map(|(name, amount)| format!("{name} {amount:.1}"));
        f.write_str(&each.collect::<Vec<_>>().join(", "))
    }
}
