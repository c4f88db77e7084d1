//! Tests a server against the `Ipam` contract.
//!
//! Each rule gets a `session`: a pool with a random name, and random lease keys. Only those keys
//! are ever released, and all of them are when the rule ends, however it ends.
//!
//! A rule that builds on another is skipped when that one fails, so one fault is one failure.

mod answers;
mod halt;
mod report;
mod rules;
mod session;

use ferrule_proto::ipam::v1::{InvalidPool, Pool};
use ferrule_service::{CancellationToken, Channel};
use halt::Halt;
pub use report::{Finding, Leftover, Report, Verdict};
use session::Session;

/// The fewest free addresses that the rules need.
pub const FEWEST_FREE: u128 = 8;
/// The most free addresses that a pool may have for the rule `exhaustion` to fill it.
pub const MOST_FREE: u128 = 256;

/// Why the rules cannot be run, or not all of them.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say what each variant is")]
pub enum Error {
    #[error("{0}")]
    Server(String),
    #[error("the server refuses the pool: {}: {}", .0.field, .0.message)]
    Pool(InvalidPool),
    #[error("the pool has {0} free addresses, and the rules need {FEWEST_FREE}")]
    TooSmall(u128),
    #[error("interrupted")]
    Interrupted,
}

/// The names of the rules, in the order in which they run.
pub fn rule_names() -> impl Iterator<Item = &'static str> {
    rules::ALL.iter().map(|rule| rule.name)
}

/// Runs every rule on pools that are like `pool` but for their names, and shows each finding as it
/// is made.
///
/// To stop early, cancel `stop` and go on waiting: dropping the future skips the clean-up.
pub async fn run(
    channel: Channel,
    pool: &Pool,
    stop: &CancellationToken,
    mut show: impl FnMut(&Finding),
) -> Report {
    let mut report = Report::default();
    let session = |stateless| Session::new(channel.clone(), pool, stateless, stop.clone());
    match probe(&session(false)).await {
        Ok(stateless) => report.stateless = stateless,
        Err(error) => return Report { cut_short: Some(error), ..report },
    }
    for rule in rules::ALL {
        let verdict = if rule.needs_records && report.stateless {
            Verdict::Skipped("the server keeps no records".into())
        } else if let Some(need) = rule.needs.iter().find(|need| !report.holds(need)) {
            Verdict::Skipped(format!("it builds on {need}"))
        } else {
            let session = session(report.stateless);
            let outcome = (rule.test)(&session).await;
            report.leftovers.extend(session.clean_up().await);
            match outcome {
                Ok(()) => Verdict::Passed,
                Err(Halt::Broken(how)) => Verdict::Failed(how),
                Err(Halt::Skip(why)) => Verdict::Skipped(why),
                Err(Halt::Abort(error)) => return Report { cut_short: Some(error), ..report },
            }
        };
        let finding = Finding { rule: rule.name, says: rule.says, verdict };
        show(&finding);
        report.findings.push(finding);
    }
    report
}

/// Whether the server is stateless. It leases nothing.
async fn probe(session: &Session) -> Result<bool, Error> {
    let stateless = match session.first_page(&session.pool).await {
        Ok(page) => page.stateless,
        Err(Halt::Abort(error)) => return Err(error),
        Err(Halt::Broken(how) | Halt::Skip(how)) => return Err(Error::Server(how)),
    };
    // Any other fault in this answer is for the rule `usage` to report.
    if let Ok(usage) = session.usage(&session.pool).await {
        if let Some(invalid) = usage.invalid_pool {
            return Err(Error::Pool(invalid));
        }
        if let Ok(free @ ..FEWEST_FREE) = usage.free.parse() {
            return Err(Error::TooSmall(free));
        }
    }
    Ok(stateless)
}
