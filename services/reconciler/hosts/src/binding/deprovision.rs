//! Deprovisioning a host, which removes its image and may wipe its disks, and then releasing it.

use ferrule_api::{bmo::HostState, names::annotation};
use ferrule_controller::{Edit, Meta, Write};

use super::{Binding, claim::UNFIT};
use crate::{
    boot::Teardown,
    deprovision_limit::LimitUse,
    edits::{self, Reservation},
    failures,
};

/// Why a host may not be deprovisioned now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocked {
    /// It is detached from the baremetal operator.
    Detached,
    /// It is paused.
    Paused,
    /// It has the annotation `ferrule.io/protected`.
    Protected,
    /// The cluster is already deprovisioning this many hosts at once, which is its limit.
    Limit(usize),
}

impl Binding {
    /// The write that deprovisions the host, or `None` if none is needed. It can wipe disks, so
    /// every safety check is made here, where no front end can forget one.
    pub fn deprovision(
        &self,
        teardown: &Teardown,
        limit: Option<LimitUse>,
    ) -> Result<Option<Write>, Blocked> {
        let Some(host) = self.claimed() else { return Ok(None) };
        if host.has_annotation(annotation::HOST_DETACHED) {
            return Err(Blocked::Detached);
        }
        if host.has_annotation(annotation::HOST_PAUSED) {
            return Err(Blocked::Paused);
        }
        if !host.has_deployment() && *host.state() != HostState::ExternallyProvisioned {
            return Ok(None);
        }
        if host.has_annotation(annotation::PROTECTED) {
            return Err(Blocked::Protected);
        }
        match limit {
            Some(LimitUse { limit, used }) if host.has_deployment() && used >= limit => {
                Err(Blocked::Limit(limit))
            }
            _ => Ok(self.patch("deprovision the host", |host| edits::deprovision(host, teardown))),
        }
    }

    /// Like [`Self::deprovision`], for a host that will not provision. The same write marks it with
    /// its error, and as [unfit](Self::is_unfit), so that it is released once it is idle.
    pub fn give_up(
        &self,
        teardown: &Teardown,
        limit: Option<LimitUse>,
    ) -> Result<Option<Write>, Blocked> {
        let is_failing = self.paired().is_some_and(|host| failures::error(host).is_some());
        Ok(self.deprovision(teardown, limit)?.filter(|_| is_failing).and_then(|_| {
            self.patch("give up on the host", |host| {
                failures::mark(host);
                edits::deprovision(host, teardown);
                host.metadata.set_annotation(annotation::SELECTED, UNFIT);
            })
        }))
    }

    /// Releases an idle host that has nothing of the machine's, and leaves its power as it is.
    pub fn disown(&self) -> Option<Write> {
        self.claimed().filter(|host| host.is_idle())?;
        self.patch("release the host", edits::release)
    }

    /// Releases the host, if it is idle, and reserves it in the same write if asked to.
    pub fn release(&self, teardown: &Teardown, reservation: Option<Reservation>) -> Option<Write> {
        self.claimed().filter(|host| host.is_idle())?;
        self.patch("release the host", |host| {
            edits::deprovision(host, teardown);
            edits::release(host);
            if let Some(reservation) = reservation {
                edits::reserve(host, reservation);
            }
        })
    }
}
