//! The sandbox's folder: which files in it are the sandbox's, and that it touches no others.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use crate::{Error, programs};

/// Locked while a sandbox runs. Afterwards it shows that the logs beside it are a sandbox's.
const MARKER: &str = ".ferrule-sandbox";

/// The first line of every kubeconfig that a sandbox writes.
pub const KUBECONFIG_HEADER: &str = "# Written by ferrule sandbox.\n";

/// Where each file goes.
#[derive(Clone)]
pub struct Layout(PathBuf);

impl Layout {
    pub fn kubeconfig(&self) -> PathBuf {
        self.0.join("kubeconfig")
    }

    pub fn audit_log(&self) -> PathBuf {
        self.log("audit")
    }

    pub fn log(&self, process: &str) -> PathBuf {
        self.0.join(format!("{process}.log"))
    }

    pub fn pid(&self, process: &str) -> PathBuf {
        self.0.join(format!("{process}.pid"))
    }

    /// Holds the address of a server's probes and metrics.
    pub fn http(&self, server: &str) -> PathBuf {
        self.0.join(format!("{server}.http"))
    }

    /// Keys and etcd's data, readable by the user alone.
    pub fn state(&self) -> PathBuf {
        self.0.join(".ferrule-state")
    }

    pub fn write_state(&self, name: &str, content: &str) -> Result<PathBuf, Error> {
        let path = self.state().join(name);
        write_private(&path, content)?;
        Ok(path)
    }

    fn processes() -> impl Iterator<Item = &'static str> {
        programs::CONTROL_PLANE.into_iter().chain(programs::SERVERS)
    }

    /// What is of no use once the sandbox has stopped. A stale pid file is worse: it names a stranger.
    fn transient(&self) -> impl Iterator<Item = PathBuf> {
        Self::processes()
            .map(|name| self.pid(name))
            .chain(programs::SERVERS.map(|name| self.http(name)))
            .chain([self.kubeconfig(), self.state()])
    }

    fn all(&self) -> impl Iterator<Item = PathBuf> {
        self.transient()
            .chain(Self::processes().map(|name| self.log(name)))
            .chain([self.audit_log()])
    }

    fn remove(&self, path: &Path) -> Result<(), Error> {
        let removed =
            if path == self.state() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        match removed {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(Error::file("remove", path)(error))
            }
            _ => Ok(()),
        }
    }

    /// People keep kubeconfigs under this very name, so the marker is not proof enough.
    fn has_foreign_kubeconfig(&self) -> bool {
        let path = self.kubeconfig();
        path.symlink_metadata().is_ok()
            && !fs::read(&path)
                .is_ok_and(|content| content.starts_with(KUBECONFIG_HEADER.as_bytes()))
    }
}

/// A folder that this sandbox holds. Dropping it removes all but the logs.
pub struct Folder {
    layout: Layout,
    _lock: File,
}

impl Folder {
    /// Takes `dir`, and clears away what an earlier sandbox left in it.
    pub fn claim(dir: &Path) -> Result<Self, Error> {
        fs::create_dir_all(dir).map_err(Error::file("create the folder", dir))?;
        let layout = Layout(std::path::absolute(dir).map_err(Error::file("resolve", dir))?);
        let marker = dir.join(MARKER);
        if layout.has_foreign_kubeconfig() {
            return Err(Error::ForeignFile(layout.kubeconfig()));
        }
        if !marker.exists()
            && let Some(path) = layout.all().find(|path| path.symlink_metadata().is_ok())
        {
            return Err(Error::ForeignFile(path));
        }
        let lock = File::options()
            .create(true)
            .append(true)
            .open(&marker)
            .map_err(Error::file("create", &marker))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::FolderInUse(dir.to_owned()),
            TryLockError::Error(error) => Error::file("lock", &marker)(error),
        })?;
        layout.all().try_for_each(|path| layout.remove(&path))?;
        DirBuilder::new()
            .mode(0o700)
            .create(layout.state())
            .map_err(Error::file("create", &layout.state()))?;
        Ok(Self { layout, _lock: lock })
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let keep = self.layout.has_foreign_kubeconfig().then(|| self.layout.kubeconfig());
        for path in self.layout.transient().filter(|path| Some(path) != keep.as_ref()) {
            if let Err(error) = self.layout.remove(&path) {
                tracing::warn!(error = &error as &dyn std::error::Error, "a file stays behind");
            }
        }
    }
}

/// Writes a file that only the user can read, so that a reader sees all of it or none.
pub fn write_private(path: &Path, content: &str) -> Result<(), Error> {
    let write = || {
        let open =
            |draft: &Path| File::options().write(true).create_new(true).mode(0o600).open(draft);
        let mut draft =
            tempfile::Builder::new().make_in(path.parent().unwrap_or(Path::new(".")), open)?;
        draft.write_all(content.as_bytes())?;
        draft.persist(path)?;
        Ok(())
    };
    write().map_err(Error::file("write", path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_to_overwrite_a_file_that_no_sandbox_wrote() {
        for name in ["kubeconfig", "audit.log", "etcd.log", "ferrule-ipam.pid"] {
            let dir = tempfile::tempdir().unwrap();
            let path = dir.path().join(name);
            fs::write(&path, "mine").unwrap();
            // A refusal must not leave the marker that would let the second attempt through.
            for _ in 0..2 {
                assert!(
                    matches!(Folder::claim(dir.path()), Err(Error::ForeignFile(found)) if found == path)
                );
            }
            assert_eq!(fs::read_to_string(&path).unwrap(), "mine");
        }
    }

    #[test]
    fn refuses_a_kubeconfig_put_there_after_an_earlier_run() {
        let dir = tempfile::tempdir().unwrap();
        let folder = Folder::claim(dir.path()).unwrap();
        fs::write(dir.path().join("kubeconfig"), "mine").unwrap();
        drop(folder);
        assert!(matches!(Folder::claim(dir.path()), Err(Error::ForeignFile(_))));
        assert_eq!(fs::read_to_string(dir.path().join("kubeconfig")).unwrap(), "mine");
    }

    #[test]
    fn serves_one_sandbox_at_a_time_and_spares_other_files() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("notes.log"), "mine").unwrap();
        let first = Folder::claim(dir.path()).unwrap();
        let (key, log) =
            (first.layout().write_state("key", "secret").unwrap(), first.layout().log("etcd"));
        fs::write(&log, "old").unwrap();

        assert!(matches!(Folder::claim(dir.path()), Err(Error::FolderInUse(_))));
        assert!(key.exists());
        drop(first);
        assert!(!key.exists() && log.exists());

        let _second = Folder::claim(dir.path()).unwrap();
        assert!(!log.exists());
        assert_eq!(fs::read_to_string(dir.path().join("notes.log")).unwrap(), "mine");
    }
}
