//! Finalizers, labels, annotations, and the names of the objects that Ferrule creates.
//!
//! A name that is valid as CAPM3 joins it stays that way. Any other is cleaned, shortened and
//! ended with a hash of its parts. Stored objects are found by these names, so none may change.

pub mod annotation;
pub mod finalizer;
pub mod label;

use std::net::IpAddr;

use sha2::{Digest, Sha256};

/// The type of the rendered Secrets.
pub const SECRET_TYPE: &str = "infrastructure.cluster.x-k8s.io/secret";
/// The key in a rendered metaData Secret.
pub const META_DATA_KEY: &str = "metaData";
/// The key in a rendered networkData Secret.
pub const NETWORK_DATA_KEY: &str = "networkData";
/// The value of [`label::PROVIDER`] on infrastructure objects.
pub const INFRASTRUCTURE_PROVIDER: &str = "infrastructure-metal3";
/// The value of [`label::PROVIDER`] on IPAM objects.
pub const IPAM_PROVIDER: &str = "ipam-metal3";
/// The taint that frees the workloads and volumes of a Node that is powered off.
pub const OUT_OF_SERVICE_TAINT: &str = "node.kubernetes.io/out-of-service";

const MAX_NAME: usize = 253;
const MAX_LABEL_VALUE: usize = 63;

/// The Metal3Data with this index: `<template>-<index>`.
pub fn data(template: &str, index: i32) -> String {
    join(&[template, &index.to_string()])
}

/// An owner's claim on a pool: `<owner>-<pool>[-<slot>]`.
pub fn ip_claim(owner: &str, pool: &str, slot: Option<&str>) -> String {
    join(&claim_parts(owner, pool, slot))
}

/// A claim's name for when [`ip_claim`] is taken by other parts that join to the same text.
pub fn ip_claim_unambiguous(owner: &str, pool: &str, slot: Option<&str>) -> String {
    hashed(&claim_parts(owner, pool, slot), MAX_NAME)
}

/// The IPAddress for `address` in a pool with this `namePrefix`, such as `p-192-0-2-7`.
pub fn ip_address(prefix: &str, address: IpAddr) -> String {
    let address = address.to_canonical().to_string().replace(['.', ':'], "-");
    let plain = format!("{prefix}-{address}");
    let plain = plain.trim_end_matches('-');
    if is_name(plain) { plain.to_owned() } else { hashed(&[prefix, &address], MAX_NAME) }
}

/// The Secret with a Metal3Machine's rendered metaData.
pub fn meta_data_secret(metal3_machine: &str) -> String {
    join(&[metal3_machine, "metadata"])
}

/// The Secret with a Metal3Machine's rendered networkData.
pub fn network_data_secret(metal3_machine: &str) -> String {
    join(&[metal3_machine, "networkdata"])
}

/// The providerID of a Metal3Machine on a host.
pub fn provider_id(namespace: &str, host: &str, metal3_machine: &str) -> String {
    format!("metal3://{namespace}/{host}/{metal3_machine}")
}

/// `text` if it is a valid label value, and otherwise a valid one that stands for it.
pub fn label_value(text: &str) -> String {
    let valid = text.len() <= MAX_LABEL_VALUE
        && text.trim_matches(['-', '_', '.']) == text
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if valid { text.to_owned() } else { hashed(&[text], MAX_LABEL_VALUE) }
}

fn claim_parts<'a>(owner: &'a str, pool: &'a str, slot: Option<&'a str>) -> Vec<&'a str> {
    [owner, pool].into_iter().chain(slot).collect()
}

fn join(parts: &[&str]) -> String {
    let plain = parts.join("-");
    if is_name(&plain) { plain } else { hashed(parts, MAX_NAME) }
}

/// Whether `text` is a DNS subdomain, as the API server demands of a name.
fn is_name(text: &str) -> bool {
    text.len() <= MAX_NAME
        && text.split('.').all(|label| {
            !label.is_empty()
                && label.trim_matches('-') == label
                && label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        })
}

/// As much of the parts as fits in `limit`, then 64 bits of a hash that keeps them apart.
fn hashed(parts: &[&str], limit: usize) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    let hash = hasher.finalize().iter().take(8).fold(0, |hash, &byte| hash << 8 | u64::from(byte));
    let hash = format!("{hash:016x}");
    let stem: String = parts
        .join("-")
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' })
        .take(limit - hash.len() - 1)
        .collect();
    match stem.trim_matches('-') {
        "" => hash,
        stem => format!("{stem}-{hash}"),
    }
}
