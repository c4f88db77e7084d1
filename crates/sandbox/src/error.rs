//! Why a sandbox did not start.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a sandbox did not start. Each message says what to do where the user can do something.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages are the documentation")]
pub enum Error {
    #[error("cannot {action} {}", path.display())]
    File { action: &'static str, path: PathBuf, source: io::Error },
    #[error("another sandbox is running in {}; stop it, or choose another folder", .0.display())]
    FolderInUse(PathBuf),
    #[error("{} was not written by a sandbox and would be overwritten; move it, or choose another folder", .0.display())]
    ForeignFile(PathBuf),
    #[error("cannot find the path of this program")]
    OwnProgram(#[source] io::Error),
    #[error(
        "no download of {tool} is known for {platform}; put it in a folder and name that in KUBEBUILDER_ASSETS"
    )]
    UnsupportedPlatform { tool: &'static str, platform: String },
    #[error(
        "mock Hetzner servers need Debian's openssh-server, and as root also libnss-wrapper. Install those, or set FERRULE_SSHD to the folder that .ci/sshd prints"
    )]
    NoSshd,
    #[error("cannot start the mock Hetzner servers")]
    Hetzner(#[source] io::Error),
    #[error("nowhere to keep downloaded tools; set HOME or XDG_CACHE_HOME")]
    NoCache,
    #[error(
        "cannot download {url} (without a network, put etcd, kube-apiserver and kube-controller-manager \
         in a folder and name that in KUBEBUILDER_ASSETS)"
    )]
    Download { url: String, source: Cause },
    #[error("{url} has the SHA-256 checksum {found}, not {expected}")]
    Checksum { url: String, expected: String, found: String },
    #[error("cannot unpack {package}")]
    Unpack { package: String, source: Cause },
    #[error("cannot make a certificate")]
    Certificate(#[from] rcgen::Error),
    #[error("cannot set up a client")]
    Client(#[source] Cause),
    #[error("found no free port on 127.0.0.1")]
    NoPort(#[source] io::Error),
    #[error("cannot start {name}")]
    Spawn { name: &'static str, source: io::Error },
    #[error("{name} ended while starting ({status}); its log ends:\n{log}")]
    Exited { name: &'static str, status: ExitStatus, log: String },
    #[error("{name} was not ready after {} s; its log ends:\n{log}", waited.as_secs())]
    NotReady { name: &'static str, waited: Duration, log: String },
    #[error("cannot parse {origin}")]
    Manifest { origin: String, source: Cause },
    #[error("{} holds no CustomResourceDefinition in a .yaml, .yml or .json file", .0.display())]
    NoCrds(PathBuf),
    #[error("the API server does not serve {0}")]
    NotServed(String),
    #[error("the cluster already has {0}; neighbours are simulated only where there are none")]
    HasNeighbour(String),
    #[error("the API server gets no answer from the webhooks; see kube-apiserver.log")]
    NoWebhooks,
    #[error("cannot apply {object}")]
    Apply { object: String, source: Cause },
}

impl Error {
    /// For `map_err` on a file operation; `action` completes "cannot ...".
    pub(crate) fn file(
        action: &'static str,
        path: &Path,
    ) -> impl FnOnce(io::Error) -> Self + use<> {
        let path = path.to_owned();
        move |source| Self::File { action, path, source }
    }

    pub(crate) fn client(source: impl Into<Cause>) -> Self {
        Self::Client(source.into())
    }
}
