//! The cache indexes, so that no pass has to scan. The `stores` module defines their values.

use ferrule_controller::Index;

pub use ferrule_hosts::index::{
    ALL, CLUSTER as RUNNING, CONSUMER, CREDENTIALS, POWER_CYCLE, SECRET, STILL_RUNNING,
};

/// Metal3Data by their claim, which has the name of its machine.
pub const CLAIM: Index = Index("claim");
/// Remediations by their UID.
pub const UID: Index = Index("UID");
/// By the name of the Cluster.
pub const CLUSTER: Index = Index("cluster");
/// Hosts by the UID of a Metal3Machine that owns them, as CAPM3 had it up to v1.13.
pub const OWNER: Index = Index("owner");
/// Data and data claims by their data template; machines by the template they were cloned from.
pub const TEMPLATE: Index = Index("template");
/// Hosts that still run their old system, and the IP claims that they took over, by host name.
pub const KEPT: Index = Index("kept");
/// IP claims by the Metal3Data that they are for.
pub const DATA: Index = Index("data");
/// IP claims by the Metal3Cluster whose endpoint they are for.
pub const ENDPOINT: Index = Index("endpoint");
/// MachineDeployments by their reuse label, and Clusters by their control plane's.
pub const REUSE_GROUP: Index = Index("reuse group");
/// Nodes by their providerID.
pub const PROVIDER_ID: Index = Index("providerID");
/// Nodes by the label that holds their host's UID.
pub const HOST_UID: Index = Index("host UID");
/// Nodes by their hostname label.
pub const HOSTNAME: Index = Index("hostname");
