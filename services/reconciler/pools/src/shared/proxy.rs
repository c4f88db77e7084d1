//! The IPClaim that stands, beside a shared pool, for a tenant's claim.

use ferrule_api::{
    capi::IPPoolRef,
    ipam::IPPool,
    names::{self, annotation, finalizer},
};
use ferrule_controller::{Edit, Meta, Write};
use kube::core::ObjectMeta;

use crate::address::{Address, Claim, Flavor};

pub struct Proxy {
    pub claim: Claim,
    /// The lease key of the tenant's claim. The proxy has another, as a tenant can choose its own.
    pub key: String,
    pub address: Option<Address>,
}

/// The claim that a proxy is for: the value of [`annotation::CLAIMED_FOR`].
#[derive(Clone, Copy)]
pub struct Borrower<'a> {
    pub namespace: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
    pub key: &'a str,
}

impl<'a> Borrower<'a> {
    pub fn of(proxy: &'a impl Meta) -> Option<Self> {
        let mut parts = proxy.annotation(annotation::CLAIMED_FOR)?.splitn(4, '/');
        Some(Self {
            namespace: parts.next()?,
            kind: parts.next()?,
            name: parts.next()?,
            key: parts.next()?,
        })
    }

    pub fn flavor(self) -> Flavor {
        if self.kind == Flavor::Capi.claim_kind() { Flavor::Capi } else { Flavor::Metal3 }
    }

    /// Whether this claim of its name is the one, and not a later one.
    pub fn is(self, claim: Option<Claim>) -> bool {
        claim.is_some_and(|it| it.lease_key() == Some(self.key))
    }
}

/// Creates the proxy of `claim`, whose lease key is `key`. It is unused until the claim confirms it,
/// so one that is created late can be withdrawn.
pub fn create(
    claim: &Claim,
    key: &str,
    pool: &IPPool,
    requested: Option<&str>,
    own_key: &str,
) -> Write {
    let (tenant, kind, name) = (claim.namespace(), claim.flavor().claim_kind(), claim.name());
    let mut metadata = ObjectMeta {
        name: Some(names::shared_claim(tenant, kind, name, key)),
        namespace: Some(pool.namespace().to_owned()),
        ..ObjectMeta::default()
    };
    metadata.add_finalizer(finalizer::SHARED_ADDRESS);
    metadata.set_annotation(annotation::CLAIMED_FOR, &format!("{tenant}/{kind}/{name}/{key}"));
    metadata.set_annotation(annotation::UNUSED, "");
    if let Some(machine) = claim.annotation(annotation::MACHINE) {
        metadata.set_annotation(annotation::MACHINE, &format!("{tenant}/{machine}"));
    }
    if let Some(address) = requested {
        metadata.set_annotation(annotation::REQUESTED_ADDRESS, address);
    }
    // Without a lease key, it takes back an IPAddress that a restore brings.
    let own_key = claim.is_new().then_some(own_key);
    Claim::create(metadata, &IPPoolRef::ip_pool(pool.name()), Some(pool), own_key)
}
