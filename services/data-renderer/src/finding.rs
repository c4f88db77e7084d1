//! Faults and warnings, each tied to a field of the template.

use std::fmt::Display;

use ferrule_proto::renderer::v1::{Finding, Refusal};

/// Findings end up in conditions and Events, which have little room.
const MAX_FINDINGS: usize = 32;
const MAX_QUOTED_CHARS: usize = 256;

/// A field of a Metal3DataTemplate, spelled as in its manifest.
#[derive(Clone, Debug)]
pub(crate) struct Path(String);

impl Path {
    pub(crate) fn spec() -> Self {
        Self("spec".to_owned())
    }

    pub(crate) fn field(&self, name: &str) -> Self {
        Self(format!("{}.{name}", self.0))
    }

    /// Pairs each entry of the list `name` with its path.
    pub(crate) fn each<'a, T>(
        &self,
        name: &str,
        entries: &'a [T],
    ) -> impl Iterator<Item = (Self, &'a T)> + use<'a, T> {
        let Self(list) = self.field(name);
        entries.iter().enumerate().map(move |(i, entry)| (Self(format!("{list}[{i}]")), entry))
    }

    pub(crate) fn says(&self, message: impl Display) -> Finding {
        Finding { path: self.0.clone(), message: message.to_string() }
    }
}

impl Display for Path {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// Gathers findings, so that a user sees all that is wrong at once.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    faults: Capped,
    warnings: Capped,
    /// No host is going to boot from the document at hand, so what cannot work is only warned of.
    pub(crate) is_lenient: bool,
}

impl Findings {
    pub(crate) fn fault(&mut self, fault: Finding) {
        self.faults.push(fault);
    }

    /// Notes what can be written down, but would leave a server without what the template says.
    pub(crate) fn unworkable(&mut self, finding: Finding) {
        if self.is_lenient { self.warn(finding) } else { self.fault(finding) }
    }

    pub(crate) fn warn(&mut self, warning: Finding) {
        self.warnings.push(warning);
    }

    /// Gives the value, or notes the fault.
    pub(crate) fn check<T>(&mut self, result: Result<T, Finding>) -> Option<T> {
        result.map_err(|fault| self.fault(fault)).ok()
    }

    /// Passes only if no fault has been noted.
    pub(crate) fn or_refuse(self) -> Result<Self, Refusal> {
        if self.faults.kept.is_empty() {
            Ok(self)
        } else {
            Err(Refusal { faults: self.faults.finish() })
        }
    }

    pub(crate) fn into_warnings(self) -> Vec<Finding> {
        self.warnings.finish()
    }
}

#[derive(Debug, Default)]
struct Capped {
    kept: Vec<Finding>,
    dropped: usize,
}

impl Capped {
    fn push(&mut self, finding: Finding) {
        if self.kept.contains(&finding) {
            return;
        }
        if self.kept.len() < MAX_FINDINGS {
            self.kept.push(finding);
        } else {
            self.dropped += 1;
        }
    }

    fn finish(mut self) -> Vec<Finding> {
        if self.dropped > 0 {
            self.kept.push(Path::spec().says(format_args!("and {} more", self.dropped)));
        }
        self.kept
    }
}

/// Outside text, cut short and made safe to show on one line.
pub(crate) fn shown(text: &str) -> String {
    let mut chars = text.chars();
    let head: String = chars.by_ref().take(MAX_QUOTED_CHARS).collect();
    format!("{}{}", head.escape_debug(), if chars.next().is_some() { "..." } else { "" })
}

/// Lists what was there instead of the thing sought.
pub(crate) fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let mut head: Vec<_> = names.by_ref().take(MAX_FINDINGS).map(shown).collect();
    if names.next().is_some() {
        head.push("...".to_owned());
    }
    if head.is_empty() { "none".to_owned() } else { head.join(", ") }
}
