//! Why NetBox cannot be used. No message holds the token.

use std::{io, path::PathBuf};

use ferrule_service::error_chain;
use tonic::{Code, Status};

/// A fault in the flags, or in the files that they name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each variant and field is")]
pub enum SettingsError {
    /// The URL is left out, as it may hold a password.
    #[error("cannot use --netbox-url: {0}")]
    Url(&'static str),
    #[error("--lease-field must be letters, digits and single underscores")]
    Field,
    #[error("cannot read {flag} {}", path.display())]
    Read { flag: &'static str, path: PathBuf, source: io::Error },
    #[error("--netbox-token-file {} must hold a token and nothing else", .0.display())]
    Token(PathBuf),
    #[error("--netbox-ca holds no certificate in PEM form")]
    Authorities,
    #[error("cannot set up TLS for NetBox")]
    Client(#[source] reqwest::Error),
}

/// A failed request. The messages end up in conditions, so they stay the same while the cause does.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error("cannot connect to NetBox")]
    Connect(#[source] reqwest::Error),
    #[error("NetBox did not answer")]
    NoAnswer(#[source] reqwest::Error),
    #[error("NetBox refused the token: it is wrong, has expired, or lacks a permission")]
    Denied,
    #[error("NetBox answered with a redirect, which is never followed: check --netbox-url")]
    Redirect,
    #[error("NetBox's API is not at --netbox-url")]
    NotFound { by_netbox: bool },
    /// NetBox understood, and changed nothing.
    #[error("NetBox refused a request: {0}")]
    Refused(String),
    #[error("NetBox answered with HTTP status {0}")]
    Failed(u16),
    #[error("the answer is not what NetBox's API gives: check --netbox-url")]
    Malformed,
    #[error("NetBox's IP addresses have no custom text field {0}")]
    NoField(String),
    #[error("NetBox does not list a record that it has just made: the token may not see it")]
    Unlisted,
    #[error("others keep taking the addresses that were picked")]
    Contended,
}

impl Error {
    /// Whether a write that ended so may have been carried out, or may still be.
    pub fn leaves_doubt(&self) -> bool {
        // A status from 500 up may be a proxy's, which has given up on a NetBox that has not.
        matches!(self, Self::NoAnswer(_) | Self::Malformed | Self::Failed(500..))
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Denied => Code::PermissionDenied,
            Error::Connect(_) | Error::NoAnswer(_) | Error::Failed(_) | Error::Contended => {
                Code::Unavailable
            }
            Error::Settings(_)
            | Error::Redirect
            | Error::NotFound { .. }
            | Error::Refused(_)
            | Error::Malformed
            | Error::Unlisted
            | Error::NoField(_) => Code::FailedPrecondition,
        };
        Self::new(code, error_chain(&error))
    }
}
