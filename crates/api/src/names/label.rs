//! Label keys.

/// The Cluster that an object belongs to.
pub const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";
/// Marks a control-plane Machine.
pub const CONTROL_PLANE: &str = "cluster.x-k8s.io/control-plane";
/// The control plane that a Machine belongs to.
pub const CONTROL_PLANE_NAME: &str = "cluster.x-k8s.io/control-plane-name";
/// The MachineDeployment that a Machine belongs to.
pub const DEPLOYMENT_NAME: &str = "cluster.x-k8s.io/deployment-name";
/// The provider that an object belongs to.
pub const PROVIDER: &str = "cluster.x-k8s.io/provider";
/// What `--watch-filter` is matched against.
pub const WATCH_FILTER: &str = "cluster.x-k8s.io/watch-filter";
/// On a CRD: its versions that meet Cluster API's v1beta1 contract.
pub const CONTRACT_V1BETA1: &str = "cluster.x-k8s.io/v1beta1";
/// On a CRD: its versions that meet Cluster API's v1beta2 contract.
pub const CONTRACT_V1BETA2: &str = "cluster.x-k8s.io/v1beta2";
/// Makes a CRD known to clusterctl.
pub const CLUSTERCTL: &str = "clusterctl.cluster.x-k8s.io";
/// Makes a move take an object, or all of a CRD's objects.
pub const MOVE: &str = "clusterctl.cluster.x-k8s.io/move";
/// Like [`MOVE`], with everything that the objects own.
pub const MOVE_HIERARCHY: &str = "clusterctl.cluster.x-k8s.io/move-hierarchy";
/// Reserves a host for `cp-<control plane>` or `md-<MachineDeployment>`.
pub const NODE_REUSE: &str = "infrastructure.cluster.x-k8s.io/node-reuse";
/// A host's failure domain.
pub const FAILURE_DOMAIN: &str = "infrastructure.cluster.x-k8s.io/failure-domain";
/// A host's rack, as `ferrule hosts import` labels it by default.
pub const RACK: &str = "ferrule.io/rack";
/// On an IPClaim named after a host: its Metal3Data.
pub const DATA_NAME: &str = "infrastructure.cluster.x-k8s.io/data-name";
/// On an IPClaim named after a host: its pool.
pub const POOL_NAME: &str = "infrastructure.cluster.x-k8s.io/pool-name";
/// On a Node: its host's UID.
pub const HOST_UID: &str = "metal3.io/uuid";
/// On a Node: its host name.
pub const HOSTNAME: &str = "kubernetes.io/hostname";
/// The Metal3Machine that an object serves, as a [`label_value`](super::label_value).
pub const MACHINE: &str = "ferrule.io/machine";
/// On a rendered Secret: its Metal3Data, as a [`label_value`](super::label_value).
pub const DATA: &str = "ferrule.io/data";
/// The host that an object serves, as a [`label_value`](super::label_value).
pub const HOST: &str = "ferrule.io/host";
/// Beside [`HOST`]: that host's namespace, if it is not the object's own.
pub const HOST_NAMESPACE: &str = "ferrule.io/host-namespace";
/// On the copy of a tenant's Secret: a digest of the version of the original that it has.
pub const COPY_OF: &str = "ferrule.io/copy-of";
/// On a host: the driver that plays the baremetal operator for it.
pub const DRIVER: &str = "ferrule.io/driver";
/// On a Hetzner host: its data centre.
pub const HETZNER_DC: &str = "ferrule.io/hetzner-dc";
/// On a Hetzner host: its model.
pub const HETZNER_PRODUCT: &str = "ferrule.io/hetzner-product";
