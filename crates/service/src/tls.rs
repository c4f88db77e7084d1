//! Mutual TLS: the flags, the files, and who may call.

use std::{
    fs,
    path::{Path, PathBuf},
};

use rustls::{
    client::verify_server_name,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
    server::ParsedCertificate,
};
use tonic::transport::{Certificate, Identity};

use crate::Error;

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

/// What the flags point at.
pub(crate) struct Credentials {
    pub identity: Identity,
    pub ca: Certificate,
}

impl TlsArgs {
    /// Reads the files. `None` means that plaintext was asked for.
    pub(crate) fn load(&self) -> Result<Option<Credentials>, Error> {
        if self.plaintext {
            return Ok(None);
        }
        let cert = read::<CertificateDer>("--tls-cert", self.tls_cert.as_deref(), "certificate")?;
        let key = read::<PrivateKeyDer>("--tls-key", self.tls_key.as_deref(), "private key")?;
        let ca = read::<CertificateDer>("--tls-ca", self.tls_ca.as_deref(), "certificate")?;
        Ok(Some(Credentials {
            identity: Identity::from_pem(cert, key),
            ca: Certificate::from_pem(ca),
        }))
    }
}

/// Reads a file that must hold a `T`, so that a mix-up fails at start and names its flag.
fn read<T: PemObject>(
    flag: &'static str,
    path: Option<&Path>,
    expected: &'static str,
) -> Result<Vec<u8>, Error> {
    let path = path.ok_or(Error::MissingCertificate { flag })?;
    let pem =
        fs::read(path).map_err(|source| Error::ReadPem { flag, path: path.into(), source })?;
    match T::from_pem_slice(&pem) {
        Ok(_) => Ok(pem),
        Err(_) => Err(Error::InvalidPem { flag, path: path.into(), expected }),
    }
}

/// Whether a certificate, which the handshake has already verified, is the reconciler's.
pub(crate) fn names_reconciler(certificate: &CertificateDer<'_>) -> bool {
    match (ParsedCertificate::try_from(certificate), ServerName::try_from(RECONCILER_NAME)) {
        (Ok(certificate), Ok(name)) => verify_server_name(&certificate, &name).is_ok(),
        _ => false,
    }
}
