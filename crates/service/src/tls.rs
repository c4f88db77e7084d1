//! Mutual TLS: the flags, the files, and who may call.

use std::{fs, path::PathBuf, sync::Arc};

use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    client::verify_server_name,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
    server::{ParsedCertificate, WebPkiClientVerifier},
};
use tokio_rustls::{TlsAcceptor, TlsConnector};
use tower::BoxError;

use crate::{Error, Renewing, Source};

/// The DNS name that a client's certificate must have. The services share a CA, so the CA alone
/// would let one of them call another.
pub const RECONCILER_NAME: &str = "ferrule-reconciler";

/// The TLS flags of either end of a gRPC connection.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct TlsArgs {
    /// This program's certificate chain for gRPC, as a PEM file
    #[arg(long, value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's private key, as a PEM file
    #[arg(long, value_name = "FILE")]
    pub tls_key: Option<PathBuf>,
    /// The authorities that may sign a peer's certificate, as a PEM file
    #[arg(long, value_name = "FILE")]
    pub tls_ca: Option<PathBuf>,
    /// Use gRPC with no encryption and no authentication, for development
    #[arg(long, conflicts_with_all = ["tls_cert", "tls_key", "tls_ca"])]
    pub plaintext: bool,
}

/// What the flags point at, kept up to date.
pub(crate) type Tls = Arc<Renewing<Paths>>;

pub(crate) struct Paths {
    cert: PemFile,
    key: PemFile,
    ca: PemFile,
}

#[derive(Clone)]
pub(crate) struct Credentials {
    pub acceptor: TlsAcceptor,
    pub connector: TlsConnector,
}

impl TlsArgs {
    /// Reads the files. `None` means that plaintext was asked for.
    pub(crate) fn load(&self) -> Result<Option<Tls>, Error> {
        if self.plaintext {
            return Ok(None);
        }
        let file = |flag, path: &Option<PathBuf>| {
            Ok(PemFile { flag, path: path.clone().ok_or(Error::MissingCertificate { flag })? })
        };
        let paths = Paths {
            cert: file("--tls-cert", &self.tls_cert)?,
            key: file("--tls-key", &self.tls_key)?,
            ca: file("--tls-ca", &self.tls_ca)?,
        };
        Ok(Some(Arc::new(Renewing::new(paths)?)))
    }
}

impl Source for Paths {
    const NAME: &'static str = "certificates for gRPC";
    type Files = [Vec<u8>; 3];
    type Loaded = Credentials;
    type Error = Error;

    fn read(&self) -> Result<Self::Files, Error> {
        Ok([self.cert.read()?, self.key.read()?, self.ca.read()?])
    }

    fn load(&self, [cert, key, ca]: &Self::Files) -> Result<Credentials, Error> {
        let chain = self.cert.certificates(cert)?;
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| self.key.lacks("private key"))?;
        credentials(chain, key, self.ca.certificates(ca)?).map_err(Error::Tls)
    }
}

fn credentials(
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
    authorities: Vec<CertificateDer<'static>>,
) -> Result<Credentials, BoxError> {
    let mut roots = RootCertStore::empty();
    authorities.into_iter().try_for_each(|authority| roots.add(authority))?;
    let roots = Arc::new(roots);
    let provider = Arc::new(crypto());
    let verifier = WebPkiClientVerifier::builder_with_provider(roots.clone(), provider.clone());
    let mut server = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(verifier.build()?)
        .with_single_cert(chain.clone(), key.clone_key())?;
    // A resumed session would skip the check of a client certificate that has since expired.
    server.session_storage = Arc::new(rustls::server::NoServerSessionStorage {});
    let mut client = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_client_auth_cert(chain, key)?;
    (server.alpn_protocols, client.alpn_protocols) = (vec![b"h2".into()], vec![b"h2".into()]);
    Ok(Credentials { acceptor: Arc::new(server).into(), connector: Arc::new(client).into() })
}

/// A file with its flag, so that a mix-up fails at start and names it.
struct PemFile {
    flag: &'static str,
    path: PathBuf,
}

impl PemFile {
    fn read(&self) -> Result<Vec<u8>, Error> {
        let failed = |source| Error::ReadPem { flag: self.flag, path: self.path.clone(), source };
        fs::read(&self.path).map_err(failed)
    }

    fn certificates(&self, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, Error> {
        let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
        all.ok().filter(|all| !all.is_empty()).ok_or_else(|| self.lacks("certificate"))
    }

    fn lacks(&self, expected: &'static str) -> Error {
        Error::InvalidPem { flag: self.flag, path: self.path.clone(), expected }
    }
}

/// The provider of cryptography.
#[expect(deprecated, reason = "ring is the workspace's only provider")]
pub fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Makes [`crypto`] the process's default, which `reqwest` needs to have been chosen.
pub fn install_crypto() {
    // This fails only if there is one already.
    drop(crypto().install_default());
}

/// Whether a certificate, which the handshake has already verified, is the reconciler's.
pub(crate) fn names_reconciler(certificate: &CertificateDer<'_>) -> bool {
    match (ParsedCertificate::try_from(certificate), ServerName::try_from(RECONCILER_NAME)) {
        (Ok(certificate), Ok(name)) => verify_server_name(&certificate, &name).is_ok(),
        _ => false,
    }
}
