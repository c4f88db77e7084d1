//! `ferrule explain`, for people.

use ferrule_api::{names::reason, progress::Stage};
use jiff::Timestamp;

use super::{BAD, BOLD, DIM, GOOD, Look, PLAIN, SLOW, age, paragraphs, tame};
use crate::{
    blocker::{Blocker, StepKind},
    explain::{Explanation, Step, StepState},
};

impl Explanation {
    /// The report, without a final line break.
    pub fn text(&self, look: Look, now: Timestamp) -> String {
        let label = |step: &Step| format!("{:?}", step.step);
        let width = self.steps.iter().map(|step| label(step).len()).max().unwrap_or_default();
        let tone = if self.blocker.as_ref().is_some_and(|it| it.fault) { BAD } else { SLOW };
        let mut chain = Vec::new();
        for step in &self.steps {
            let (mark, marked, labelled) = match step.state {
                StepState::Done => ("✓", GOOD, PLAIN),
                StepState::Blocked => (if tone == BAD { "✗" } else { "●" }, tone, tone.bold()),
                StepState::Pending => ("·", DIM, DIM),
                StepState::Unknown => ("?", SLOW, DIM),
            };
            let facts = [(PLAIN, &step.value), (DIM, &step.detail)].into_iter();
            let facts =
                facts.filter_map(|(style, it)| Some(look.paint(style, &tame(it.as_ref()?))));
            let line = format!(
                "{} {}{}  {}",
                look.paint(marked, mark),
                look.paint(labelled, &label(step)),
                " ".repeat(width - label(step).len()),
                facts.collect::<Vec<_>>().join("  ")
            );
            chain.push(line.trim_end().to_owned());
            if let (StepState::Blocked, Some(blocker)) = (step.state, &self.blocker) {
                let mut add = |title: &str, lines: Vec<String>| {
                    let titles = [title].into_iter().chain(std::iter::repeat(""));
                    for (title, line) in titles.zip(lines) {
                        let title = look.paint(DIM, &format!("{title:width$}"));
                        chain.push(format!("{} {title}  {line}", look.paint(tone, "│")));
                    }
                };
                for (title, text) in self.account(blocker, now) {
                    add(title, look.wrap(&text, width + 4));
                }
                for (number, remedy) in self.remedies.iter().enumerate() {
                    add(
                        if number == 0 { "To do" } else { "Or" },
                        look.wrap(&remedy.text, width + 4),
                    );
                    // Never wrapped, so that each can be copied.
                    add("", remedy.commands.iter().map(|it| format!("  {it}")).collect());
                }
            }
        }
        paragraphs([
            vec![self.headline(look)],
            chain,
            self.trace_lines(look),
            look.warnings(&self.warnings),
        ])
    }

    fn headline(&self, look: Look) -> String {
        let (style, verdict) = match &self.blocker {
            None => (GOOD, "ready"),
            Some(it) if it.reason == reason::HOST_POWERED_OFF => {
                (if it.fault { BAD } else { SLOW }, "down")
            }
            Some(it) if it.reason == reason::HOST_IN_MAINTENANCE => {
                (SLOW, "on a host in maintenance")
            }
            Some(it) if it.reason == reason::HOST_ERROR && self.stage == Stage::Ready => {
                (BAD, "on a host in error")
            }
            Some(it) if it.fault && self.stage == Stage::Deleting => (BAD, "stuck in its deletion"),
            Some(it) if it.fault => (BAD, "stuck"),
            Some(it) if self.stage == Stage::Deleting || it.reason == reason::MACHINE_DELETING => {
                (SLOW, "being deleted")
            }
            Some(it) if it.step == StepKind::Remediation => (SLOW, "being remediated"),
            Some(it) if it.reason == reason::PAUSED => (SLOW, "paused"),
            Some(_) => (SLOW, "waiting"),
        };
        let name = look.paint(BOLD, &tame(&format!("{}/{}", self.namespace, self.name)));
        format!("{name} is {}", look.paint(style.bold(), verdict))
    }

    fn account(&self, blocker: &Blocker, now: Timestamp) -> Vec<(&'static str, String)> {
        let origin = self.origin.as_ref().filter(|it| !blocker.message.contains(&it.message));
        let lines = [
            ("Cause", Some(blocker.message.clone())),
            ("", origin.map(|it| format!("{} {}: {}", it.kind, it.name, it.message))),
            ("For", blocker.since.map(|since| format!("{}, since {since:.0}", age(since, now)))),
        ];
        lines.into_iter().filter_map(|(title, text)| Some((title, text?))).collect()
    }

    fn trace_lines(&self, look: Look) -> Vec<String> {
        let traces = [
            (&self.traces.provisioning, "provisioning"),
            (&self.traces.remediation, "remediation"),
            (&self.traces.deletion, "deletion"),
        ];
        let line = |id, of| format!("{} {id}  {}", look.paint(DIM, "Trace"), look.paint(DIM, of));
        traces.into_iter().filter_map(|(id, of)| Some(line(id.as_ref()?, of))).collect()
    }
}
