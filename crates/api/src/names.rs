//! Finalizers, labels, annotations, and the names of the objects that Ferrule creates.
//!
//! A name that is valid as CAPM3 joins it stays that way. Any other is cleaned, shortened and
//! ended with a hash of its parts. Stored objects are found by these names, so none may change.

/// Declares a constant for each word, and a list of them all.
macro_rules! words {
    ($(#[$about:meta])* $list:ident: $($name:ident = $word:literal,)*) => {
        $(#[doc = concat!("`", $word, "`")] pub const $name: &str = $word;)*
        $(#[$about])* pub const $list: &[&str] = &[$($name),*];
    };
}

pub mod annotation;
pub mod condition_type;
pub mod finalizer;
pub mod label;
pub mod phrase;
pub mod reason;
pub mod webhook;

/// The value of [`label::DRIVER`] on a host of the Hetzner driver's.
pub const HETZNER: &str = "hetzner";
/// The `customDeploy.method` that stands for Hetzner's installer. It goes with an `image`.
pub const INSTALLIMAGE: &str = "installimage";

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

/// What follows a Metal3Cluster's name, and comes before the pool's, in the name of the claim for
/// its control-plane endpoint.
pub const ENDPOINT_SUFFIX: &str = "-endpoint";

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
    if is_dns_subdomain(plain) { plain.to_owned() } else { hashed(&[prefix, &address], MAX_NAME) }
}

/// The Secret with a Metal3Machine's rendered metaData.
pub fn meta_data_secret(metal3_machine: &str) -> String {
    join(&[metal3_machine, "metadata"])
}

/// The Secret with a Metal3Machine's rendered networkData.
pub fn network_data_secret(metal3_machine: &str) -> String {
    join(&[metal3_machine, "networkdata"])
}

/// Whether a Secret is named as [`meta_data_secret`] or [`network_data_secret`] would name it.
pub fn is_rendered_secret(name: &str) -> bool {
    name.ends_with("-metadata") || name.ends_with("-networkdata")
}

/// The providerID of a Metal3Machine on a host.
pub fn provider_id(namespace: &str, host: &str, metal3_machine: &str) -> String {
    format!("metal3://{namespace}/{host}/{metal3_machine}")
}

/// How the namespace `home` refers to an object: `<name>`, or `<namespace>/<name>` if it is in another.
pub fn qualified(home: &str, namespace: &str, name: &str) -> String {
    if namespace == home { name.to_owned() } else { format!("{namespace}/{name}") }
}

/// The reuse label on a host that is reserved for a `group` of another namespace. No name has a `_`,
/// so it is never the label of a group beside the host.
pub fn tenant_group(tenant: &str, group: &str) -> String {
    let value = label_value(&format!("{tenant}_{group}"));
    if is_tenant_group(&value) { value } else { value.replacen('-', "_", 1) }
}

/// Whether [`tenant_group`] made this value. No object's name has an underscore.
pub fn is_tenant_group(value: &str) -> bool {
    value.contains('_')
}

/// The copy, beside a shared host, of the Secret that a tenant's machine has under `field`.
pub fn secret_copy(tenant: &str, machine: &str, host: &str, field: &str) -> String {
    // So that a label is enough to find the copy.
    hashed(&["shared", field, tenant, machine, &label_value(host)], MAX_LABEL_VALUE)
}

/// The IPClaim, beside a shared pool, that holds an address for a tenant's claim.
pub fn shared_claim(tenant: &str, kind: &str, claim: &str, lease_key: &str) -> String {
    hashed(&[tenant, claim, kind, lease_key], MAX_LABEL_VALUE)
}

/// A short digest of `parts`.
pub fn digest(parts: &[&str]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    let hash = hasher.finalize().iter().take(8).fold(0, |hash, &byte| hash << 8 | u64::from(byte));
    format!("{hash:016x}")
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
    if is_dns_subdomain(&plain) { plain } else { hashed(parts, MAX_NAME) }
}

/// Whether `text` is a DNS subdomain, as the API server demands of a name.
pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= MAX_NAME
        && text.split('.').all(|label| {
            !label.is_empty()
                && label.trim_matches('-') == label
                && label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        })
}

/// As much of the parts as fits in `limit`, then 64 bits of a hash that keeps them apart.
fn hashed(parts: &[&str], limit: usize) -> String {
    let hash = digest(parts);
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use regex::Regex;

    use super::*;

    #[test]
    fn a_tenants_group_is_told_from_a_local_one_however_long_it_is() {
        for group in ["md-a".to_owned(), format!("md-{}", "a".repeat(200))] {
            let value = tenant_group("team", &group);
            assert!(is_tenant_group(&value) && label_value(&value) == value, "{value}");
            assert!(!is_tenant_group(&label_value(&group)));
        }
    }

    #[test]
    fn names_that_work_are_capm3s() {
        assert_eq!(data("workers", 0), "workers-0");
        assert_eq!(ip_claim("workers-0", "net.a", None), "workers-0-net.a");
        assert_eq!(ip_claim("workers-0", "iscsi", Some("b")), "workers-0-iscsi-b");
        assert_eq!(meta_data_secret("m"), "m-metadata");
        assert_eq!(network_data_secret("m"), "m-networkdata");
        assert_eq!(provider_id("ns", "h", "m"), "metal3://ns/h/m");
        assert_eq!(label_value("Node_1.a"), "Node_1.a");
        assert_eq!(label_value(""), "");
    }

    #[test]
    fn an_address_is_named_by_its_canonical_form() {
        for (address, name) in [
            ("192.0.2.7", "p-192-0-2-7"),
            ("::ffff:192.0.2.7", "p-192-0-2-7"),
            ("2001:DB8:0::0A", "p-2001-db8--a"),
            ("2001:db8::", "p-2001-db8"),
            ("::1", "p---1"),
        ] {
            assert_eq!(ip_address("p", address.parse().unwrap()), name);
        }
    }

    #[test]
    fn only_a_name_past_the_limit_is_shortened() {
        let template = "t".repeat(251);
        assert_eq!(data(&template, 9), format!("{template}-9"));
        assert_eq!(data(&template, 10).len(), 253);
        assert_ne!(data(&template, 10), data(&template, 11));
        assert_eq!(label_value(&template[..63]), template[..63]);
        assert_eq!(label_value(&template[..64]).len(), 63);
    }

    #[test]
    fn parts_that_join_alike_get_distinct_unambiguous_names() {
        let parts = [("a-0", "1-b", None), ("a-0-1", "b", None), ("a-0", "1", Some("b"))];
        assert_eq!(parts.map(|(owner, pool, slot)| ip_claim(owner, pool, slot)), ["a-0-1-b"; 3]);
        // Stored objects carry these names, so the hash must never change.
        assert_eq!(
            parts.map(|(owner, pool, slot)| ip_claim_unambiguous(owner, pool, slot)),
            ["a-0-1-b-1052ecacd498408f", "a-0-1-b-9c75ddbb8ca47818", "a-0-1-b-94d01f958a4eecb4"]
        );
    }

    #[test]
    fn any_text_gives_valid_and_distinct_names() {
        let name = Regex::new(crate::schema::DNS_SUBDOMAIN).unwrap();
        let label = Regex::new("^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$").unwrap();
        let text = "[-a-cA_./\u{e9}]{0,6}|[a.-]{55,70}|a{235,260}[.-]{0,2}";
        proptest!(|(a in text, b in text, x: u128, y: u32)| {
            let ips: [IpAddr; 2] = [x.to_be_bytes().into(), y.to_be_bytes().into()];
            for made in [
                data(&a, 1),
                ip_claim(&a, &b, None),
                ip_claim_unambiguous(&a, &b, Some("s")),
                ip_address(&a, ips[0]),
                ip_address(&a, ips[1]),
            ] {
                prop_assert!(made.len() <= 253 && name.is_match(&made), "{made}");
            }
            let value = label_value(&a);
            prop_assert!(value.len() <= 63 && label.is_match(&value), "{value}");
            prop_assert_eq!(a == b, value == label_value(&b));
            prop_assert_eq!(a == b, meta_data_secret(&a) == meta_data_secret(&b));
            prop_assert_ne!(ip_address(&a, ips[0]), ip_address(&a, (x ^ 1).to_be_bytes().into()));
        });
    }
}
