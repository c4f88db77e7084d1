//! Provisioning a host, and keeping it up to date while it runs.

use ferrule_api::{ObjectRef, names::annotation};
use ferrule_controller::{Meta, Write};

use super::Binding;
use crate::{
    boot::{BootSpec, SecretRefs},
    copies::Copies,
    edits, pause,
};

impl Binding {
    /// The next write that provisions the host. `None` unless the host is paired and idle, is not in
    /// maintenance, and holds no other group's data.
    ///
    /// Secret references that were already on the host are saved, and restored at deprovisioning.
    /// Those in `stale_secrets` are left over from an earlier machine, and are not saved. A shared
    /// host gets no image until its `copies` are stored.
    pub fn provision(
        &self,
        boot: &BootSpec,
        stale_secrets: &[String],
        copies: &Copies,
    ) -> Option<Write> {
        let host = self.paired().filter(|host| host.is_idle() && !host.is_deleting())?;
        if self.shared().is_some() && !matches!(copies, Copies::Stored) {
            return None;
        }
        let boot = &*boot.on(host, &self.consumer);
        if host.maintenance().is_some() || boot.foreign_data(host).is_some() {
            return None;
        }
        // A host that another controller claimed lacks this annotation, which guards against an
        // image write that arrives late.
        if !host.has_annotation(annotation::UNUSED) {
            return self.patch("mark the host as unused", edits::mark_unused);
        }
        self.patch("give the host its image", |host| {
            edits::provision(host, &self.consumer, boot, stale_secrets)
        })
    }

    /// Keeps the host's cluster label, move annotation and cleaning mode current.
    pub fn update(&self, boot: &BootSpec) -> Option<Write> {
        self.patch("update the host", |host| edits::keep(host, &self.consumer, boot))
    }

    /// Replaces the host's Secret references. Only for a host that cannot have booted with the
    /// current ones. A shared host's never change, as they name its [copies](crate::copies).
    pub fn correct_secrets(&self, mut secrets: [Option<ObjectRef>; 3]) -> Option<Write> {
        self.claimed().filter(|_| self.shared().is_none())?;
        self.patch("correct the name of a Secret", |host| {
            for (field, secret) in SecretRefs::fields_of(host).into_iter().zip(&mut secrets) {
                *field = secret.take();
            }
        })
    }

    /// Unpauses the host, if it was Ferrule that paused it.
    pub fn unpause(&self, boot: &BootSpec) -> Option<Write> {
        self.claimed().filter(|host| pause::is_paused_by_us(host))?;
        self.patch("unpause the host", |host| {
            pause::unpause(host);
            edits::keep(host, &self.consumer, boot);
        })
    }
}
