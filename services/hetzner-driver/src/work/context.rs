//! What one step has to work with, and how it ends early.

use std::{sync::Arc, time::Duration};

use ferrule_api::names::annotation;
use ferrule_controller::{ApiError, Edit, Executor, Meta, Requeue, View, Write};
use ferrule_service::trace::{Parent, Span};
use jiff::Timestamp;
use tracing::info;

use crate::{
    args::Settings,
    host::Host,
    record::{Record, State},
    robot::{self, Robot},
    ssh::Session,
    status::Fault,
};

/// How much of the leader's term must be left for a request to arrive within it.
const MARGIN: Duration = Duration::from_secs(2);

/// Why a step goes no further now.
pub enum Stop {
    /// It has stored something, from which the next pass goes on.
    Stored,
    /// All is well, and takes time.
    Wait,
    /// Likewise, but each look costs a request to Robot.
    WaitForBoot,
    Fault(Fault),
    /// A fault that is worth looking at only seldom.
    Stuck(Fault),
    Unauthorized,
    /// The management cluster is in the way.
    Requeue(Requeue),
}

impl Stop {
    pub fn fault(cause: impl Into<String>) -> Self {
        Self::Fault(Fault::Other(cause.into()))
    }

    pub fn provisioning(cause: String) -> Self {
        Self::Fault(Fault::Provisioning(cause))
    }
}

impl From<robot::Error> for Stop {
    fn from(error: robot::Error) -> Self {
        match error {
            robot::Error::Unauthorized => Self::Unauthorized,
            error => Self::fault(error.to_string()),
        }
    }
}

impl From<ApiError> for Stop {
    fn from(error: ApiError) -> Self {
        Self::Requeue(match error {
            ApiError::Stale => Requeue::Retry,
            error => Requeue::Failed(error.to_string()),
        })
    }
}

pub struct Work<'a> {
    pub robot: &'a Robot,
    pub settings: &'a Settings,
    pub executor: Executor<'a>,
    pub view: View<'a>,
    /// As the step's decisions have seen it.
    pub host: Arc<Host>,
    pub record: Record,
}

impl Work<'_> {
    pub async fn store(&mut self, record: Record) -> Result<(), Stop> {
        self.store_with(record, |_| {}).await
    }

    /// Stores the record and an edit in one write, which fails if the host has changed.
    pub async fn store_with(
        &mut self,
        record: Record,
        edit: impl FnOnce(&mut Host),
    ) -> Result<(), Stop> {
        let write = Write::patch("record the host's progress", &*self.host, |host| {
            record.store(host);
            edit(host);
        });
        if let Some(write) = write {
            self.executor.attempt(&write).await?;
            self.host = self.view.subject().ok_or(Stop::Requeue(Requeue::Idle))?;
        }
        self.record = record;
        Ok(())
    }

    pub async fn enter(&mut self, state: State) -> Result<(), Stop> {
        self.enter_with(self.record.clone(), state, |_| {}).await
    }

    pub async fn enter_with(
        &mut self,
        record: Record,
        state: State,
        edit: impl FnOnce(&mut Host),
    ) -> Result<(), Stop> {
        self.store_with(record.enter(state, Timestamp::now()), |host| {
            if state == State::Inspecting
                && host.annotation(annotation::INSPECT) != Some("disabled")
            {
                host.metadata.remove_annotation(annotation::INSPECT);
            }
            edit(host);
        })
        .await?;
        info!(server = record.server, ?state, "the host is in a new state");
        if let Some((name, id)) = record.trace() {
            let mut root = Span::root(name, &Parent::root(id.0), record.since.into());
            root.set("k8s.namespace.name", self.host.namespace().to_owned());
            root.set("ferrule.host", self.host.name().to_owned());
        }
        Ok(())
    }

    /// Fails unless this process may still act. A frozen one may have a successor.
    pub fn as_leader(&self) -> Result<(), Stop> {
        let left = self.executor.management.write_deadline.left();
        if left.is_some_and(|it| it < MARGIN) { Err(ApiError::NotLeader.into()) } else { Ok(()) }
    }

    /// Fails if the host has changed since the step's decisions, as by a pause. For what destroys data.
    pub async fn confirm(&self) -> Result<(), Stop> {
        let now = self.executor.management.read::<Host>(&self.host.key()).await?;
        let is_same = now
            .is_some_and(|it| it.metadata.resource_version == self.host.metadata.resource_version);
        if is_same { Ok(()) } else { Err(ApiError::Stale.into()) }
    }

    /// Runs a command that has to succeed, and returns its output.
    pub async fn ssh(
        &self,
        session: &Session,
        purpose: &'static str,
        command: &'static str,
        input: &str,
    ) -> Result<String, Stop> {
        self.as_leader()?;
        let failed =
            |cause: &str| Stop::fault(format!("cannot {purpose} in the rescue system: {cause}"));
        match session.run(purpose, command, input.as_bytes()).await {
            Ok(output) if output.is_success => Ok(output.text),
            Ok(output) => Err(failed(output.errors.trim())),
            Err(error) => Err(failed(&error.to_string())),
        }
    }
}
