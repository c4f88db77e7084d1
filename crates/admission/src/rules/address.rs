//! IPClaims and IPAddresses.

use std::net::IpAddr;

use ferrule_api::{
    ObjectReference,
    ipam::{IPAddress, IPClaim},
    names::annotation,
};
use kube::{ResourceExt, core::ObjectMeta};

use super::{Rules, Target, immutable};
use crate::Fault;

const NOT_AN_ADDRESS: &str = "is not a valid IP address";

impl Rules for IPClaim {
    fn faults(&self) -> Vec<Fault> {
        let mut faults = Target::of_core(&self.metadata, &self.spec.pool).faults("spec.pool");
        let requested = self.annotations().get(annotation::REQUESTED_ADDRESS);
        if let Some(text) = requested.filter(|text| !text.is_empty() && parse(text).is_none()) {
            let field = format!("metadata.annotations[{}]", annotation::REQUESTED_ADDRESS);
            faults.push(Fault::invalid(field, text, NOT_AN_ADDRESS));
        }
        faults
    }

    fn forbidden_changes(&self, old: &Self) -> Vec<Fault> {
        immutable([(
            "spec.pool",
            differ(&self.metadata, &self.spec.pool, &old.spec.pool, "IPPool"),
        )])
    }
}

impl Rules for IPAddress {
    fn faults(&self) -> Vec<Fault> {
        let spec = &self.spec;
        let mut faults = Target::of_core(&self.metadata, &spec.pool).faults("spec.pool");
        faults.extend(Target::of_core(&self.metadata, &spec.claim).faults("spec.claim"));
        if parse(&spec.address).is_none() {
            faults.push(Fault::invalid("spec.address", &spec.address, NOT_AN_ADDRESS));
        }
        faults
    }

    fn forbidden_changes(&self, old: &Self) -> Vec<Fault> {
        let (spec, old) = (&self.spec, &old.spec);
        immutable([
            ("spec.address", spec.address != old.address),
            ("spec.pool", differ(&self.metadata, &spec.pool, &old.pool, "IPPool")),
            ("spec.claim", differ(&self.metadata, &spec.claim, &old.claim, "IPClaim")),
        ])
    }
}

pub(crate) fn parse(text: &str) -> Option<IpAddr> {
    text.parse().ok().as_ref().map(IpAddr::to_canonical)
}

/// Whether two references point at different objects. One without a kind means `kind`.
fn differ(holder: &ObjectMeta, new: &ObjectReference, old: &ObjectReference, kind: &str) -> bool {
    Target::of_core(holder, new) != Target::of_core(holder, old)
        || new.kind.as_deref().unwrap_or(kind) != old.kind.as_deref().unwrap_or(kind)
}
