//! The webhooks' TLS settings, and a certificate that follows its files.

use std::{error::Error as StdError, path::PathBuf, sync::Arc};

use ferrule_service::error_chain;
use rustls::{
    ServerConfig, SupportedCipherSuite, SupportedProtocolVersion,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    version::TLS13,
};
use tokio::{fs, sync::Mutex};
use tokio_rustls::TlsAcceptor;
use tracing::{info, warn};

use super::{Args, Error, args::TlsVersion};

static ONLY_TLS13: [&SupportedProtocolVersion; 1] = [&TLS13];

pub struct Tls {
    settings: Settings,
    current: Mutex<Current>,
}

struct Settings {
    folder: PathBuf,
    provider: Arc<CryptoProvider>,
    versions: &'static [&'static SupportedProtocolVersion],
}

struct Current {
    /// What the files last held, usable or not. `None` if they could not be read.
    seen: Option<Files>,
    acceptor: TlsAcceptor,
}

#[derive(Clone, PartialEq)]
struct Files {
    chain: Vec<u8>,
    key: Vec<u8>,
}

impl Tls {
    pub async fn load(args: &Args) -> Result<Self, Error> {
        let settings = Settings {
            folder: args.webhook_cert_dir.clone(),
            provider: Arc::new(provider(&args.tls_cipher_suites)),
            versions: match args.tls_min_version {
                TlsVersion::Tls12 => rustls::ALL_VERSIONS,
                TlsVersion::Tls13 => &ONLY_TLS13,
            },
        };
        let files = settings.read().await?;
        let current = Current { acceptor: settings.acceptor(&files)?, seen: Some(files) };
        Ok(Self { settings, current: Mutex::new(current) })
    }

    /// The acceptor for a new connection. Reading two small files costs less than the handshake,
    /// and leaves no delay after a renewal. Files that are caught half-way keep the last good pair.
    pub async fn acceptor(&self) -> TlsAcceptor {
        let mut current = self.current.lock().await;
        let files = self.settings.read().await;
        if files.as_ref().ok() != current.seen.as_ref() {
            current.seen = files.as_ref().ok().cloned();
            match files.and_then(|files| self.settings.acceptor(&files)) {
                Ok(acceptor) => {
                    info!("loaded the webhooks' new certificate");
                    current.acceptor = acceptor;
                }
                Err(error) => {
                    warn!(error = error_chain(&error), "keeping the webhooks' last certificate");
                }
            }
        }
        current.acceptor.clone()
    }
}

impl Settings {
    async fn read(&self) -> Result<Files, Error> {
        let read = async |path: PathBuf| {
            fs::read(&path).await.map_err(|source| Error::Read { path, source })
        };
        let chain = read(self.folder.join("tls.crt")).await?;
        Ok(Files { chain, key: read(self.folder.join("tls.key")).await? })
    }

    fn acceptor(&self, files: &Files) -> Result<TlsAcceptor, Error> {
        let config = || -> Result<_, Box<dyn StdError + Send + Sync>> {
            let chain = CertificateDer::pem_slice_iter(&files.chain).collect::<Result<_, _>>()?;
            Ok(ServerConfig::builder_with_provider(self.provider.clone())
                .with_protocol_versions(self.versions)?
                .with_no_client_auth()
                .with_single_cert(chain, PrivateKeyDer::from_pem_slice(&files.key)?)?)
        };
        let config = config()
            .map_err(|source| Error::Certificate { folder: self.folder.clone(), source })?;
        Ok(Arc::new(config).into())
    }
}

/// ring, with its TLS 1.2 suites cut down to `wanted`, if any. As in Go, those of TLS 1.3 all stay.
pub fn provider(wanted: &[String]) -> CryptoProvider {
    #[expect(deprecated, reason = "ring is the workspace's only provider")]
    let mut provider = rustls::crypto::ring::default_provider();
    let name = |suite: &SupportedCipherSuite| {
        suite.suite().as_str().unwrap_or_default().replacen("TLS13_", "TLS_", 1)
    };
    let wanted: Vec<_> = wanted.iter().filter(|name| !name.is_empty()).collect();
    for wanted in &wanted {
        if !provider.cipher_suites.iter().any(|suite| name(suite) == **wanted) {
            warn!(suite = wanted, "ignoring a cipher suite that is not implemented");
        }
    }
    provider.cipher_suites.retain(|suite| {
        wanted.is_empty() || suite.tls13().is_some() || wanted.contains(&&name(suite))
    });
    provider
}
