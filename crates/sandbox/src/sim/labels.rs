//! What the simulated kubelets write on a Node.

pub const UUID_LABEL: &str = "metal3.io/uuid";
/// With [`HOST_ANNOTATION`], says which host a Node runs on. Unlike the UID, that survives a move.
pub const NAMESPACE_LABEL: &str = "ferrule.io/sim-namespace";
pub const HOST_ANNOTATION: &str = "ferrule.io/sim-host";
/// With [`NAMESPACE_LABEL`], says which cluster a Node has joined.
pub const CLUSTER_LABEL: &str = "ferrule.io/sim-cluster";
