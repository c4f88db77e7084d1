//! Remembers the hosts whose claim the API server rejected, so that placement skips them. The
//! baremetal operator's webhook rejects a claim if it finds the host's spec invalid.

use std::{collections::HashMap, time::Duration};

use ferrule_api::bmo::BareMetalHost;
use ferrule_controller::Meta;
use tokio::time::Instant;

/// A refusal can end without any change to the host. So a machine that has no other host tries
/// again after this long.
const PAUSE: Duration = Duration::from_secs(8);
/// With many refused hosts, the pause grows to this much per host, which limits the rate of
/// retries.
const PAUSE_PER_HOST: Duration = Duration::from_secs(1);

struct Refusal {
    /// The resourceVersion that was refused; any other is worth a try. `None` once the refusal is
    /// lifted.
    version: Option<String>,
    cause: String,
    at: Instant,
}

/// The latest refusal of each host, by host name.
#[derive(Default)]
pub struct Refusals(HashMap<String, Refusal>);

impl Refusals {
    /// Records a refusal. Returns whether its cause is new for this host.
    pub fn add(&mut self, host: &BareMetalHost, cause: &str, now: Instant) -> bool {
        let version = host.metadata.resource_version.clone();
        let refusal = Refusal { version, cause: cause.to_owned(), at: now };
        self.0.insert(host.name().to_owned(), refusal).is_none_or(|old| old.cause != cause)
    }

    /// Why the host must be skipped, if this version of it was refused.
    pub fn cause(&self, host: &BareMetalHost) -> Option<&str> {
        let refusal = self.0.get(host.name())?;
        (refusal.version == host.metadata.resource_version).then_some(&refusal.cause)
    }

    /// Lifts the refusals that are old enough. Returns how soon to try placement again.
    pub fn lift(&mut self, now: Instant) -> Option<Duration> {
        let pause = PAUSE.max(PAUSE_PER_HOST * self.0.len().try_into().unwrap_or(u32::MAX));
        let standing = self.0.values_mut().filter(|refusal| refusal.version.is_some());
        let waits = standing.map(|refusal| {
            let left = (refusal.at + pause).saturating_duration_since(now);
            refusal.version.take_if(|_| left.is_zero());
            left
        });
        waits.min()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixture::{self, parsed};

    #[test]
    fn a_refusal_stands_until_the_host_changes_or_it_is_lifted() {
        let version = |it: &str| -> BareMetalHost {
            parsed(fixture::host("h"), &json!({"metadata": {"resourceVersion": it}}))
        };
        let (mut refusals, start) = (Refusals::default(), Instant::now());
        assert!(refusals.add(&version("1"), "no", start));
        assert_eq!(
            [refusals.cause(&version("1")), refusals.cause(&version("2"))],
            [Some("no"), None]
        );

        assert_eq!(refusals.lift(start + PAUSE / 4), Some(PAUSE * 3 / 4));
        assert_eq!(refusals.cause(&version("1")), Some("no"));
        assert_eq!(refusals.lift(start + PAUSE), Some(Duration::ZERO));
        assert_eq!(refusals.lift(start + PAUSE), None);
        assert_eq!(refusals.cause(&version("1")), None);
        assert!(!refusals.add(&version("1"), "no", start + PAUSE), "the same again is no news");
    }
}
