//! The webhooks' TLS settings, and a certificate that is reloaded when its files change.

use std::{error::Error as StdError, fs, path::PathBuf, sync::Arc};

use ferrule_service::{Renewing, Source};
use rustls::{
    ServerConfig, SupportedCipherSuite, SupportedProtocolVersion,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    version::TLS13,
};
use tokio_rustls::TlsAcceptor;
use tracing::warn;

use super::{Args, Error, args::TlsVersion};

static ONLY_TLS13: [&SupportedProtocolVersion; 1] = [&TLS13];

pub type Tls = Renewing<Settings>;

pub struct Settings {
    folder: PathBuf,
    provider: Arc<CryptoProvider>,
    versions: &'static [&'static SupportedProtocolVersion],
}

pub fn load(args: &Args) -> Result<Tls, Error> {
    Renewing::new(Settings {
        folder: args.webhook_cert_dir.clone(),
        provider: Arc::new(provider(&args.tls_cipher_suites)),
        versions: match args.tls_min_version {
            TlsVersion::Tls12 => rustls::ALL_VERSIONS,
            TlsVersion::Tls13 => &ONLY_TLS13,
        },
    })
}

impl Source for Settings {
    const NAME: &'static str = "certificate for the webhooks";
    type Files = [Vec<u8>; 2];
    type Loaded = TlsAcceptor;
    type Error = Error;

    fn read(&self) -> Result<Self::Files, Error> {
        let read = |path: PathBuf| fs::read(&path).map_err(|source| Error::Read { path, source });
        Ok([read(self.folder.join("tls.crt"))?, read(self.folder.join("tls.key"))?])
    }

    fn load(&self, [chain, key]: &Self::Files) -> Result<TlsAcceptor, Error> {
        let config = || -> Result<_, Box<dyn StdError + Send + Sync>> {
            let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>()?;
            Ok(ServerConfig::builder_with_provider(self.provider.clone())
                .with_protocol_versions(self.versions)?
                .with_no_client_auth()
                .with_single_cert(chain, PrivateKeyDer::from_pem_slice(key)?)?)
        };
        let config = config()
            .map_err(|source| Error::Certificate { folder: self.folder.clone(), source })?;
        Ok(Arc::new(config).into())
    }
}

/// The ring provider, with its TLS 1.2 suites limited to `wanted` unless that is empty. As in Go,
/// all TLS 1.3 suites stay enabled.
pub fn provider(wanted: &[String]) -> CryptoProvider {
    let mut provider = ferrule_service::crypto();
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
