//! Leader election: of the replicas of one shard, only the holder of its Lease writes.
//!
//! A follower takes the Lease once it has seen it unchanged for its whole duration, by its own
//! clock. The leader stops writing at the renew deadline, which is shorter and counts from before
//! its last renewal was sent. So the two never overlap, however their clocks are set.

use std::{fs, net::SocketAddr, sync::Arc, time::Duration};

use ferrule_api::{lease, names};
use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::core::ObjectMeta;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::{info, warn};

use crate::{
    args::{Settings, go},
    engine::{ApiError, Cached, Key, Tenure, Write, Writer},
};

/// The namespace of the Lease when the reconciler runs outside a pod.
const HOME: &str = "ferrule-system";

#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Leader election")]
pub struct ElectionArgs {
    /// Write only while holding the shard's Lease
    #[arg(long = "leader-elect", value_name = "BOOL", default_value = "true", num_args = 0..=1,
        default_missing_value = "true", action = clap::ArgAction::Set, value_parser = go::boolean)]
    enabled: bool,

    /// Where the Lease is kept [default: the pod's namespace, or else ferrule-system]
    #[arg(long = "leader-elect-namespace", value_name = "NAME")]
    lease_namespace: Option<String>,

    /// How long the others wait before they replace a silent leader
    #[arg(long = "leader-elect-lease-duration", value_name = "DURATION", default_value = "15s", value_parser = go::duration)]
    lease_duration: Duration,

    /// How long a leader that cannot renew goes on writing
    #[arg(long = "leader-elect-renew-deadline", value_name = "DURATION", default_value = "10s", value_parser = go::duration)]
    renew_deadline: Duration,

    /// How often the Lease is renewed, or tried for
    #[arg(long = "leader-elect-retry-period", value_name = "DURATION", default_value = "2s", value_parser = go::duration)]
    retry_period: Duration,
}

/// Why an election cannot begin, or has ended.
#[derive(Debug, thiserror::Error)]
pub enum ElectionError {
    /// The three durations would let two leaders overlap.
    #[error(
        "--leader-elect-lease-duration must be longer than the renew deadline, and that longer than the retry period"
    )]
    Durations,
    /// The process has stopped writing, and should be started again as a follower.
    #[error("lost the Lease {lease}: {cause}")]
    Lost {
        /// The Lease's namespace and name.
        lease: String,
        /// Why it was not renewed.
        cause: String,
    },
}

impl Cached for Lease {}

pub struct Election {
    args: ElectionArgs,
    key: Key,
    identity: String,
    /// Its own, so that renewals never queue behind other requests.
    writer: Writer,
    tenure: Tenure,
}

impl Election {
    /// Closes `tenure` until this process leads. `None` if elections are off.
    pub fn new(
        args: ElectionArgs,
        settings: &Settings,
        health: SocketAddr,
        writer: Writer,
        tenure: Tenure,
    ) -> Result<Option<Self>, ElectionError> {
        if !args.enabled {
            return Ok(None);
        }
        if args.lease_duration <= args.renew_deadline || args.renew_deadline <= args.retry_period {
            return Err(ElectionError::Durations);
        }
        tenure.end_at(Instant::now());
        let pod =
            || fs::read_to_string("/var/run/secrets/kubernetes.io/serviceaccount/namespace").ok();
        let namespace =
            args.lease_namespace.clone().or_else(pod).unwrap_or_else(|| HOME.to_owned());
        let key =
            Key::new(namespace.trim(), &lease_name(settings.namespace(), settings.watch_filter()));
        Ok(Some(Self { args, key, identity: identity(health), writer, tenure }))
    }

    /// Returns once this process leads.
    pub async fn win(&self) {
        let (mut seen, mut reported) = (None, None);
        loop {
            let cause = match self.bid(&mut seen).await {
                Ok(None) => break,
                Ok(Some(holder)) => format!("{holder} holds it"),
                Err(ApiError::Stale) => "another replica was first".to_owned(),
                Err(error) => error.to_string(),
            };
            if reported.as_ref() != Some(&cause) {
                info!(lease = %self.key, cause, "waiting for the Lease");
                reported = Some(cause);
            }
            sleep(self.args.retry_period).await;
        }
        info!(lease = %self.key, identity = self.identity, "leading");
    }

    /// Renews the Lease for as long as that works.
    pub async fn keep(&self) -> ElectionError {
        let mut cause = "no renewal was made in time".to_owned();
        loop {
            let left = self.tenure.left().unwrap_or_default();
            let renewal = async {
                sleep(self.args.retry_period).await;
                // Never seen before, so another holder's Lease does not count as expired.
                self.bid(&mut None).await
            };
            match timeout_at(Instant::now() + left, renewal).await {
                Ok(Ok(None)) if !left.is_zero() => continue,
                Ok(Err(error)) => {
                    cause = error.to_string();
                    continue;
                }
                Ok(Ok(Some(holder))) => cause = format!("{holder} has taken it"),
                Ok(Ok(None)) | Err(_) => {}
            }
            self.tenure.end_at(Instant::now());
            return ElectionError::Lost { lease: self.key.to_string(), cause };
        }
    }

    /// Lets another replica take over at once. Call this only after the last write.
    pub async fn resign(&self) {
        self.tenure.end_at(Instant::now());
        let resignation = async {
            let lease = self.writer.read::<Lease>(&self.key).await?;
            let ours = lease.filter(|lease| holder(lease) == Some(&self.identity));
            let write = ours.and_then(|lease| {
                Write::patch("give up the Lease", &*lease, |it| {
                    it.spec.get_or_insert_default().holder_identity = None
                })
            });
            match write {
                Some(write) => self.writer.write(&write).await,
                None => Ok(()),
            }
        };
        if !matches!(timeout(self.args.retry_period, resignation).await, Ok(Ok(()))) {
            warn!(lease = %self.key, "could not give up the Lease; it will expire");
        }
    }

    /// Takes or renews the Lease, or says who holds it.
    async fn bid(
        &self,
        seen: &mut Option<(Arc<Lease>, Instant)>,
    ) -> Result<Option<String>, ApiError> {
        let began = Instant::now();
        let lease = self.writer.read::<Lease>(&self.key).await?;
        if let Some(lease) = &lease {
            seen.take_if(|(before, _)| before != lease);
            let (_, since) = seen.get_or_insert_with(|| (lease.clone(), Instant::now()));
            if let Some(other) =
                blocker(lease, &self.identity, began.saturating_duration_since(*since), &self.args)
            {
                return Ok(Some(other.to_owned()));
            }
        }
        let take = |lease: &mut Lease| {
            take(lease, &self.identity, self.args.lease_duration, Timestamp::now())
        };
        let write = if let Some(lease) = lease {
            Write::patch("hold the Lease", &*lease, take)
        } else {
            let (namespace, name) =
                (Some(self.key.namespace.to_string()), Some(self.key.name.to_string()));
            let mut lease = Lease {
                metadata: ObjectMeta { name, namespace, ..ObjectMeta::default() },
                spec: None,
            };
            take(&mut lease);
            Some(Write::create("hold the Lease", &lease))
        };
        self.writer.write_quietly(&write.ok_or(ApiError::NoEffect)?).await?;
        self.tenure.end_at(began + self.args.renew_deadline);
        Ok(None)
    }
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

/// Another holder, whose Lease has not been seen `unchanged` for long enough to take it.
fn blocker<'a>(
    lease: &'a Lease,
    identity: &str,
    unchanged: Duration,
    args: &ElectionArgs,
) -> Option<&'a str> {
    let promised =
        lease.spec.as_ref().and_then(|spec| u64::try_from(spec.lease_duration_seconds?).ok());
    let duration = promised.map_or(args.lease_duration, Duration::from_secs);
    holder(lease).filter(|holder| *holder != identity && unchanged < duration)
}

fn take(lease: &mut Lease, identity: &str, duration: Duration, now: Timestamp) {
    let is_new = holder(lease) != Some(identity);
    let is_first = lease.spec.is_none();
    let spec: &mut LeaseSpec = lease.spec.get_or_insert_default();
    if is_new {
        spec.holder_identity = Some(identity.to_owned());
        spec.acquire_time = Some(MicroTime(now));
        spec.lease_transitions =
            Some(spec.lease_transitions.unwrap_or(0).saturating_add((!is_first).into()));
    }
    spec.renew_time = Some(MicroTime(now));
    // Rounded up: a follower that waits too long does no harm.
    spec.lease_duration_seconds =
        Some(duration.as_millis().div_ceil(1000).try_into().unwrap_or(i32::MAX));
}

/// Each shard has its own Lease.
fn lease_name(namespace: Option<&str>, filter: Option<&str>) -> String {
    if namespace.is_none() && filter.is_none() {
        return lease::NAME.to_owned();
    }
    // Ends in a hash of the parts, so that no two shards' names run together.
    names::ip_claim_unambiguous(lease::NAME, namespace.unwrap_or_default(), filter)
}

/// Who this process is.
///
/// Only one process at a time can listen on an address in one network namespace of one running
/// kernel. So a restarted reconciler can safely have its predecessor's identity, and lead again
/// without waiting for the Lease to expire.
fn identity(health: SocketAddr) -> String {
    let read = |path| fs::read_to_string(path).ok().map(|text| text.trim().to_owned());
    let socket = || {
        let network = fs::read_link("/proc/self/ns/net").ok()?;
        Some(format!("{}_{}_{health}", read("/proc/sys/kernel/random/boot_id")?, network.display()))
    };
    let host = read("/proc/sys/kernel/hostname").unwrap_or_else(|| "ferrule".to_owned());
    format!("{host}_{}", socket().unwrap_or_else(|| uuid::Uuid::new_v4().to_string()))
}

#[cfg(test)]
mod tests;
