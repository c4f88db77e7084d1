//! Leader election: among the replicas of one shard, only the holder of the Lease writes.
//!
//! Two leaders must never overlap, even if their clocks disagree. A follower takes the Lease only
//! after seeing it unchanged for the whole lease duration, by its own clock. The leader stops
//! writing at the renew deadline, which is shorter and counts from before its last renewal was
//! sent.

use std::{fs, net::SocketAddr, sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::core::ObjectMeta;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::{info, warn};

use crate::{
    error::ApiError, key::Key, plan::Write, write_deadline::WriteDeadline, writer::Writer,
};

/// Which Lease to hold, and how. Each duration must be longer than the next.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The Lease's namespace and name.
    pub lease: Key,
    /// How long followers wait before they replace a leader that has stopped renewing.
    pub lease_duration: Duration,
    /// How long a leader that cannot renew goes on writing.
    pub renew_deadline: Duration,
    /// How often the leader renews the Lease, and a follower tries to acquire it.
    pub retry_period: Duration,
}

/// The leader lost its Lease and has stopped writing. The process should restart as a follower.
#[derive(Debug, thiserror::Error)]
#[error("lost the Lease {lease}: {cause}")]
pub struct LeaseLost {
    lease: Key,
    cause: String,
}

/// One process's part in an election.
pub struct Election {
    settings: Settings,
    identity: String,
    /// A separate client, so that renewals never queue behind other requests.
    writer: Writer,
    write_deadline: WriteDeadline,
}

impl Election {
    /// Blocks all writes that check `write_deadline` until this process is the leader. `health`
    /// becomes part of its identity, so the process must listen on that address until it exits.
    pub fn new(
        settings: Settings,
        health: SocketAddr,
        writer: Writer,
        write_deadline: WriteDeadline,
    ) -> Self {
        write_deadline.end_at(Instant::now());
        Self { settings, identity: identity(health), writer, write_deadline }
    }

    /// Waits until this process has acquired the Lease.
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
                info!(lease = %self.settings.lease, cause, "waiting for the Lease");
                reported = Some(cause);
            }
            sleep(self.settings.retry_period).await;
        }
        info!(lease = %self.settings.lease, identity = self.identity, "leading");
    }

    /// Starts `work` once elected, or at once without an election. Returns only when the Lease is lost.
    pub async fn lead(election: Option<&Self>, work: impl Future<Output = ()>) -> LeaseLost {
        let Some(election) = election else {
            work.await;
            return std::future::pending().await;
        };
        election.win().await;
        let work = async {
            work.await;
            std::future::pending().await
        };
        tokio::select! {
            lost = election.keep() => lost,
            never = work => never,
        }
    }

    /// Keeps renewing the Lease. Returns only when it is lost.
    pub async fn keep(&self) -> LeaseLost {
        let mut cause = "no renewal was made in time".to_owned();
        loop {
            let left = self.write_deadline.left().unwrap_or_default();
            let renewal = async {
                sleep(self.settings.retry_period).await;
                // With no earlier observation, another holder's Lease never counts as expired.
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
            self.write_deadline.end_at(Instant::now());
            return LeaseLost { lease: self.settings.lease.clone(), cause };
        }
    }

    /// Releases the Lease, so that another replica can take over at once. Call this only after the
    /// last write.
    pub async fn resign(&self) {
        self.write_deadline.end_at(Instant::now());
        let resignation = async {
            let lease = self.writer.read::<Lease>(&self.settings.lease).await?;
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
        if !matches!(timeout(self.settings.retry_period, resignation).await, Ok(Ok(()))) {
            warn!(lease = %self.settings.lease, "could not give up the Lease; it will expire");
        }
    }

    /// Acquires or renews the Lease, or else returns its holder. `seen` is the last version of the
    /// Lease that was observed, and when it was first observed.
    async fn bid(
        &self,
        seen: &mut Option<(Arc<Lease>, Instant)>,
    ) -> Result<Option<String>, ApiError> {
        let began = Instant::now();
        let lease = self.writer.read::<Lease>(&self.settings.lease).await?;
        if let Some(lease) = &lease {
            seen.take_if(|(before, _)| before != lease);
            let (_, since) = seen.get_or_insert_with(|| (lease.clone(), Instant::now()));
            if let Some(other) = blocker(
                lease,
                &self.identity,
                began.saturating_duration_since(*since),
                &self.settings,
            ) {
                return Ok(Some(other.to_owned()));
            }
        }
        let take = |lease: &mut Lease| {
            take(lease, &self.identity, self.settings.lease_duration, Timestamp::now())
        };
        let write = if let Some(lease) = lease {
            Write::patch("hold the Lease", &*lease, take)
        } else {
            let (namespace, name) = (
                Some(self.settings.lease.namespace.to_string()),
                Some(self.settings.lease.name.to_string()),
            );
            let mut lease = Lease {
                metadata: ObjectMeta { name, namespace, ..ObjectMeta::default() },
                spec: None,
            };
            take(&mut lease);
            Some(Write::create("hold the Lease", &lease))
        };
        self.writer.write_quietly(&write.ok_or(ApiError::NoEffect)?).await?;
        self.write_deadline.end_at(began + self.settings.renew_deadline);
        Ok(None)
    }
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

/// The Lease's holder, if that is another replica and the Lease has not yet been `unchanged` for
/// its whole duration.
fn blocker<'a>(
    lease: &'a Lease,
    identity: &str,
    unchanged: Duration,
    settings: &Settings,
) -> Option<&'a str> {
    let promised =
        lease.spec.as_ref().and_then(|spec| u64::try_from(spec.lease_duration_seconds?).ok());
    let duration = promised.map_or(settings.lease_duration, Duration::from_secs);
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

/// This process's `holderIdentity`.
///
/// It is built from the boot ID, the network namespace and the health address, which no two running
/// processes can share. So a restarted reconciler can safely reuse its predecessor's identity, and
/// lead again without waiting for the Lease to expire.
fn identity(health: SocketAddr) -> String {
    let read = |path| fs::read_to_string(path).ok().map(|text| text.trim().to_owned());
    let socket = || {
        let network = fs::read_link("/proc/self/ns/net").ok()?;
        Some(format!("{}_{}_{health}", read("/proc/sys/kernel/random/boot_id")?, network.display()))
    };
    let host = read("/proc/sys/kernel/hostname").unwrap_or_default();
    // By this the commands tell it from another program that holds the same Lease.
    let host = if host.starts_with("ferrule") { host } else { format!("ferrule-{host}") };
    format!("{host}_{}", socket().unwrap_or_else(|| uuid::Uuid::new_v4().to_string()))
}

#[cfg(test)]
mod tests;
