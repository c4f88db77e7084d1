//! What a run found.

use std::fmt;

use crate::Error;

/// What a run found.
#[derive(Debug, Default)]
pub struct Report {
    /// The server says that it keeps no records.
    pub stateless: bool,
    /// One for each rule that was reached.
    pub findings: Vec<Finding>,
    /// The leases that the run made and could not end.
    pub leftovers: Vec<Leftover>,
    /// Why not every rule was reached.
    pub cut_short: Option<Error>,
}

impl Report {
    /// The names of the rules that the server breaks.
    pub fn failed(&self) -> Vec<&'static str> {
        let failed =
            self.findings.iter().filter(|found| matches!(found.verdict, Verdict::Failed(_)));
        failed.map(|found| found.rule).collect()
    }

    /// Every rule was reached, none failed, and nothing is left.
    pub fn conforms(&self) -> bool {
        self.cut_short.is_none() && self.failed().is_empty() && self.leftovers.is_empty()
    }

    pub(crate) fn holds(&self, rule: &str) -> bool {
        self.findings.iter().any(|found| found.rule == rule && found.verdict == Verdict::Passed)
    }
}

/// The outcome of one rule. It prints as one line.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The rule's name.
    pub rule: &'static str,
    /// What the rule demands.
    pub says: &'static str,
    /// Whether it holds.
    pub verdict: Verdict,
}

/// Whether a rule holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It does.
    Passed,
    /// What the server did instead.
    Failed(String),
    /// Why it was not tested.
    Skipped(String),
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (word, text) = match &self.verdict {
            Verdict::Passed => ("ok", self.says),
            Verdict::Failed(how) => ("FAIL", how.as_str()),
            Verdict::Skipped(why) => ("skip", why.as_str()),
        };
        // The text may quote the server.
        write!(f, "{word:<5} {:<17} {}", self.rule, text.replace(char::is_control, " "))
    }
}

/// A lease that the server may still hold.
#[derive(Clone, Debug)]
pub struct Leftover {
    /// The pool, as `namespace/name`.
    pub pool: String,
    /// The lease key.
    pub key: String,
}

impl fmt::Display for Leftover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "lease {:?} of pool {}", self.key, self.pool)
    }
}
