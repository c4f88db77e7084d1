//! Certificates that follow their files.

use std::{error::Error as StdError, fmt};

use parking_lot::Mutex;
use tracing::{info, warn};

use crate::error_chain;

/// Files from which TLS settings are made.
pub trait Source {
    /// Names them in the log.
    const NAME: &'static str;
    /// What the files hold.
    type Files: PartialEq;
    /// What is made of that.
    type Loaded: Clone;
    /// Why they are of no use.
    type Error: StdError + 'static;

    /// Reads the files.
    fn read(&self) -> Result<Self::Files, Self::Error>;
    /// Makes the settings.
    fn load(&self, files: &Self::Files) -> Result<Self::Loaded, Self::Error>;
}

/// The settings that a [`Source`] last gave.
pub struct Renewing<S: Source> {
    source: S,
    current: Mutex<Current<S>>,
}

struct Current<S: Source> {
    /// What the files last held, usable or not. `None` if they could not be read.
    seen: Option<S::Files>,
    loaded: S::Loaded,
}

impl<S: Source> Renewing<S> {
    /// Fails unless the files are usable now.
    pub fn new(source: S) -> Result<Self, S::Error> {
        let files = source.read()?;
        let current = Current { loaded: source.load(&files)?, seen: Some(files) };
        Ok(Self { source, current: Mutex::new(current) })
    }

    /// The settings for a new connection. Reading a few small files costs less than the handshake,
    /// and leaves no delay after a renewal. Files that are caught half-way keep the last good ones.
    pub fn current(&self) -> S::Loaded {
        let mut current = self.current.lock();
        let files = self.source.read();
        if files.as_ref().ok() != current.seen.as_ref() {
            current.seen = None;
            match files.and_then(|files| self.source.load(current.seen.insert(files))) {
                Ok(loaded) => {
                    info!("loaded the new {}", S::NAME);
                    current.loaded = loaded;
                }
                Err(error) => warn!(error = error_chain(&error), "keeping the last {}", S::NAME),
            }
        }
        current.loaded.clone()
    }
}

impl<S: Source> fmt::Debug for Renewing<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(S::NAME)
    }
}
