//! Conversion between v1beta1 and v1beta2.

#![cfg(test)]

mod arbitrary;
mod examples;
mod round_trip;

const OLD: &str = "infrastructure.cluster.x-k8s.io/v1beta1";
const NEW: &str = "infrastructure.cluster.x-k8s.io/v1beta2";
