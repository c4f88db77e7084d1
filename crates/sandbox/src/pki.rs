//! Throw-away certificate authorities. Their keys never leave memory.

use std::path::PathBuf;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use rustls::RootCertStore;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::Error;
use crate::folder::Layout;

/// The group that the API server lets do anything.
pub const ADMINS: &str = "system:masters";

/// The names on a server's certificate.
pub const LOOPBACK: &[&str] = &["127.0.0.1", "localhost"];

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate, its key and its authority's certificate: as PEM text, or as files.
pub struct Identity<T = String> {
    pub cert: T,
    pub key: T,
    pub ca: T,
}

impl Authority {
    pub fn new(name: &str) -> Result<Self, Error> {
        let mut params = CertificateParams::default();
        params.distinguished_name = subject(&format!("sandbox {name} authority"));
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        Ok(Self(CertifiedIssuer::self_signed(params, new_key()?)?))
    }

    /// An identity for a program known by `names`, which may both serve and call.
    pub fn program(&self, program: &str, names: &[&str]) -> Result<Identity, Error> {
        let mut params =
            CertificateParams::new(names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>())?;
        params.distinguished_name = subject(program);
        params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
        self.sign(params)
    }

    /// An identity for a user of the API server.
    pub fn user(&self, user: &str, group: &str) -> Result<Identity, Error> {
        let mut params = CertificateParams::default();
        params.distinguished_name = subject(user);
        params.distinguished_name.push(DnType::OrganizationName, group);
        self.sign(params)
    }

    fn sign(&self, mut params: CertificateParams) -> Result<Identity, Error> {
        params.extended_key_usages.push(ExtendedKeyUsagePurpose::ClientAuth);
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        // Python's and OpenSSL's strict modes insist on it.
        params.use_authority_key_identifier_extension = true;
        let key = new_key()?;
        Ok(Identity {
            cert: params.signed_by(&key, &self.0)?.pem(),
            key: key.serialize_pem(),
            ca: self.0.pem(),
        })
    }
}

impl Identity {
    /// The certificate, its key, and whom to trust.
    pub fn parse(
        &self,
    ) -> Result<(CertificateDer<'static>, PrivateKeyDer<'static>, RootCertStore), Error> {
        let certificate =
            |pem: &str| CertificateDer::from_pem_slice(pem.as_bytes()).map_err(Error::client);
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes()).map_err(Error::client)?;
        let mut roots = RootCertStore::empty();
        roots.add(certificate(&self.ca)?).map_err(Error::client)?;
        Ok((certificate(&self.cert)?, key, roots))
    }

    pub fn write(&self, layout: &Layout, name: &str) -> Result<Identity<PathBuf>, Error> {
        Ok(Identity {
            cert: layout.write_state(&format!("{name}.crt"), &self.cert)?,
            key: layout.write_state(&format!("{name}.key"), &self.key)?,
            ca: layout.write_state(&format!("{name}.ca.crt"), &self.ca)?,
        })
    }
}

/// P-256, as in `deploy`. With rcgen's default, P-384, a handshake costs several times as much.
pub fn new_key() -> Result<KeyPair, Error> {
    Ok(KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?)
}

fn subject(common_name: &str) -> DistinguishedName {
    let mut name = DistinguishedName::new();
    name.push(DnType::CommonName, common_name);
    name
}
