//! The names of the processes that a sandbox runs.

pub const ETCD: &str = "etcd";
pub const API_SERVER: &str = "kube-apiserver";
pub const CONTROLLER_MANAGER: &str = "kube-controller-manager";
pub const CONTROL_PLANE: [&str; 3] = [ETCD, API_SERVER, CONTROLLER_MANAGER];

pub const RECONCILER: &str = "ferrule-reconciler";
pub const SERVICES: [&str; 3] = ["ferrule-host-selector", "ferrule-ipam", "ferrule-data-renderer"];
pub const HETZNER_DRIVER: &str = "ferrule-hetzner-driver";
pub const SERVERS: [&str; 5] = [RECONCILER, SERVICES[0], SERVICES[1], SERVICES[2], HETZNER_DRIVER];
