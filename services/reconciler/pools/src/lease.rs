//! Describes a claim's lease to its provider.

use ferrule_api::{
    ipam::IPPool,
    names::{annotation, label},
};
use ferrule_controller::Meta;
use ferrule_proto::ipam::v1::LeaseRequest;

use crate::address::Claim;

/// The names of the machine and the host that a claim or an address is for. Empty if unknown.
pub fn user(object: &impl Meta) -> (String, String) {
    let machine = object.annotation(annotation::MACHINE).or(object.label(label::MACHINE));
    (machine.unwrap_or_default().into(), object.label(label::HOST).unwrap_or_default().into())
}

pub fn request(claim: &Claim, requested: Option<&str>) -> LeaseRequest {
    let (machine_name, host_name) = user(claim);
    LeaseRequest {
        lease_key: claim.lease_key().unwrap_or_default().to_owned(),
        claim_name: claim.name().to_owned(),
        machine_name,
        host_name,
        requested_address: requested.unwrap_or_default().to_owned(),
    }
}

/// The pool's generation, which a new IPAddress stores as the value of [`annotation::UNUSED`]. It
/// shows whether the pool was edited between allocation and binding.
pub fn generation(pool: &IPPool) -> String {
    pool.metadata.generation.unwrap_or_default().to_string()
}
