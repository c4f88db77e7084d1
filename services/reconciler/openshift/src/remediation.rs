//! Power-cycles an unhealthy Machine's host. A health check asks for that with an annotation on the
//! Machine, or with a Metal3Remediation.
//!
//! Either way the Node is deleted only while the host is seen to be off, as that frees its workloads
//! and volumes for other Nodes.

pub mod by_annotation;
mod by_template;
mod fence;

pub use by_template::RemediationController;
