//! Why a server or a channel cannot start, and how to print any error.

use std::{error::Error as StdError, io, iter, net::SocketAddr, path::PathBuf};

/// Why a server or a channel cannot start, or a server stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each variant and field is")]
pub enum Error {
    #[error("{flag} is missing: give --tls-cert, --tls-key and --tls-ca, or else --plaintext")]
    MissingCertificate { flag: &'static str },
    #[error("cannot read {flag} {}", path.display())]
    ReadPem { flag: &'static str, path: PathBuf, source: io::Error },
    #[error("{flag} {} holds no {expected} in PEM form", path.display())]
    InvalidPem { flag: &'static str, path: PathBuf, expected: &'static str },
    #[error("cannot use --tls-cert, --tls-key and --tls-ca")]
    Tls(#[source] Box<dyn StdError + Send + Sync>),
    #[error("cannot use the service URL {url:?}: {problem}")]
    Url { url: String, problem: &'static str },
    #[error("cannot listen on {address}")]
    Listen { address: SocketAddr, source: io::Error },
    #[error("cannot export traces as the OTEL_ variables ask")]
    Traces(#[source] Box<dyn StdError + Send + Sync>),
    #[error("cannot watch for SIGINT and SIGTERM")]
    Signals(#[source] io::Error),
    #[error("cannot set up gRPC reflection")]
    Reflection(#[source] tonic_reflection::server::Error),
    #[error("the gRPC server failed")]
    Serve(#[source] tonic::transport::Error),
}

/// An error and all its causes on one line, outermost first.
pub fn error_chain(error: &(dyn StdError + 'static)) -> String {
    let mut line = String::new();
    for message in causes(error).map(ToString::to_string) {
        // Some libraries put the source in their own message as well.
        if !line.contains(&message) {
            if !line.is_empty() {
                line.push_str(": ");
            }
            line.push_str(&message);
        }
    }
    line
}

/// The innermost cause, such as "Connection refused". The outer errors only name a client's layers.
pub fn root_cause(error: &(dyn StdError + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

/// The error itself, then each source in turn.
pub fn causes<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    iter::successors(Some(error), |&error| error.source())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, thiserror::Error)]
    #[error("{0}")]
    struct Outer(&'static str, #[source] io::Error);

    #[test]
    fn a_chain_has_each_cause_once() {
        for outer in ["cannot save", "cannot save: disk full"] {
            let error = Outer(outer, io::Error::other("disk full"));
            assert_eq!(error_chain(&error), "cannot save: disk full");
        }
    }
}
