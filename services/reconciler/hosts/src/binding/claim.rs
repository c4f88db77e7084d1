//! Claiming a host, and undoing the claim if the host has never had the machine's image.

use std::sync::Arc;

use ferrule_api::{ObjectReference, bmo::BareMetalHost, names::annotation};
use ferrule_controller::{Edit, Meta, Plan, Write};

use super::Binding;
use crate::{boot::BootSpec, edits};

/// The value of [`annotation::SELECTED`] on a host that is being given back.
pub(super) const UNFIT: &str = "unfit";

/// Who chose a host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChosenBy {
    /// host-selector did, so another host may replace it until it has an image.
    Selector,
    /// A user named it in the machine's annotation.
    User,
}

impl Binding {
    /// Sets `host`'s consumerRef to the machine. The write fails if the host has changed since it
    /// was read.
    pub fn claim(&self, host: &BareMetalHost, boot: &BootSpec, by: ChosenBy) -> Option<Write> {
        Write::patch("claim the host", host, |host| {
            edits::claim(host, &self.consumer, boot);
            match by {
                ChosenBy::Selector => host.metadata.set_annotation(annotation::SELECTED, ""),
                ChosenBy::User => host.metadata.set_annotation(annotation::REQUESTED, ""),
            }
        })
    }

    /// The machine's host, if the selector chose it and it has had no image since.
    pub fn exchangeable(&self) -> Option<&Arc<BareMetalHost>> {
        self.claimed().filter(|host| host.has_annotation(annotation::SELECTED) && host.is_idle())
    }

    /// Marks the host as one to release. Storing the decision first makes it survive a crash.
    pub fn mark_unfit(&self) -> Option<Write> {
        self.patch("mark the host as unfit", |host| {
            host.metadata.set_annotation(annotation::SELECTED, UNFIT)
        })
    }

    /// Whether [`Self::mark_unfit`] has been stored.
    pub fn is_unfit(&self) -> bool {
        self.claimed().is_some_and(|host| host.annotation(annotation::SELECTED) == Some(UNFIT))
    }

    /// Releases an [exchangeable](Self::exchangeable) host. If it was reserved for node reuse
    /// before the claim, it is reserved again, with `holder` as its consumerRef.
    pub fn undo_claim(&self, holder: Option<ObjectReference>) -> Option<Write> {
        self.exchangeable()?;
        self.patch("release the host", |host| edits::undo_claim(host, holder))
    }

    /// Releases the duplicates that are idle. Returns one that is not idle, which a person must
    /// resolve.
    pub fn free_duplicates(&self, plan: &mut Plan) -> Option<&BareMetalHost> {
        let mut running = None;
        for host in &self.duplicates {
            if host.is_idle() {
                plan.patch("free a second host", &**host, edits::release);
            } else {
                running = Some(&**host);
            }
        }
        running
    }
}
