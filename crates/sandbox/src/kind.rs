//! The kinds that the simulators, the demo and the tests handle as plain JSON.
//!
//! They are spelled out here, apart from Ferrule's own types, so that a mistake in those types shows.

use kube::api::{Api, ApiResource, DynamicObject};

/// A kind, in one version. The constants have the stored one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    /// Such as `BareMetalHost`.
    pub name: &'static str,
    /// Such as `metal3.io/v1alpha1`.
    pub api_version: &'static str,
    /// Such as `baremetalhosts`.
    pub plural: &'static str,
    /// Whether its objects live in a namespace.
    pub namespaced: bool,
}

impl Kind {
    /// The kind that `object` declares.
    pub fn of(object: &serde_json::Value) -> Option<Self> {
        ALL.iter()
            .flat_map(|&kind| [kind, kind.v1beta1()])
            .find(|kind| object["kind"] == kind.name && object["apiVersion"] == kind.api_version)
    }

    /// A Metal3 kind in its older version. Any other kind stays as it is.
    #[must_use]
    pub fn v1beta1(self) -> Self {
        if self.api_version == INFRA { Self { api_version: OLDER_INFRA, ..self } } else { self }
    }

    /// The API group, empty for the core group.
    pub fn group(self) -> &'static str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// The version alone.
    pub fn version(self) -> &'static str {
        self.api_version.split_once('/').map_or(self.api_version, |(_, version)| version)
    }

    /// Its objects in `namespace`, or all of them if that is empty or the kind has no namespaces.
    pub fn api(self, client: &kube::Client, namespace: &str) -> Api<DynamicObject> {
        let resource = ApiResource {
            group: self.group().into(),
            version: self.version().into(),
            api_version: self.api_version.into(),
            kind: self.name.into(),
            plural: self.plural.into(),
        };
        if self.namespaced && !namespace.is_empty() {
            Api::namespaced_with(client.clone(), namespace, &resource)
        } else {
            Api::all_with(client.clone(), &resource)
        }
    }
}

macro_rules! kinds {
    ($($constant:ident = $api_version:expr, $name:literal, $plural:literal, $namespaced:expr;)*) => {
        $(
            #[doc = concat!("The kind `", $name, "`.")]
            pub const $constant: Kind =
                Kind { name: $name, api_version: $api_version, plural: $plural, namespaced: $namespaced };
        )*
        /// Every kind in this module.
        pub const ALL: &[Kind] = &[$($constant),*];
    };
}

const INFRA: &str = "infrastructure.cluster.x-k8s.io/v1beta2";
const OLDER_INFRA: &str = "infrastructure.cluster.x-k8s.io/v1beta1";
const IPAM: &str = "ipam.metal3.io/v1alpha1";
const CAPI: &str = "cluster.x-k8s.io/v1beta2";
const CAPI_BOOTSTRAP: &str = "bootstrap.cluster.x-k8s.io/v1beta2";
const CAPI_CONTROL_PLANE: &str = "controlplane.cluster.x-k8s.io/v1beta2";
const CAPI_IPAM: &str = "ipam.cluster.x-k8s.io/v1beta2";
const OPENSHIFT: &str = "machine.openshift.io/v1beta1";
const BMO: &str = "metal3.io/v1alpha1";
const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";
const NAMESPACED: bool = true;
const GLOBAL: bool = false;

kinds! {
    METAL3_CLUSTER = INFRA, "Metal3Cluster", "metal3clusters", NAMESPACED;
    METAL3_CLUSTER_TEMPLATE = INFRA, "Metal3ClusterTemplate", "metal3clustertemplates", NAMESPACED;
    METAL3_MACHINE = INFRA, "Metal3Machine", "metal3machines", NAMESPACED;
    METAL3_MACHINE_TEMPLATE = INFRA, "Metal3MachineTemplate", "metal3machinetemplates", NAMESPACED;
    DATA_TEMPLATE = INFRA, "Metal3DataTemplate", "metal3datatemplates", NAMESPACED;
    DATA_CLAIM = INFRA, "Metal3DataClaim", "metal3dataclaims", NAMESPACED;
    DATA = INFRA, "Metal3Data", "metal3datas", NAMESPACED;
    REMEDIATION = INFRA, "Metal3Remediation", "metal3remediations", NAMESPACED;
    REMEDIATION_TEMPLATE = INFRA, "Metal3RemediationTemplate", "metal3remediationtemplates", NAMESPACED;
    IP_POOL = IPAM, "IPPool", "ippools", NAMESPACED;
    IP_CLAIM = IPAM, "IPClaim", "ipclaims", NAMESPACED;
    IP_ADDRESS = IPAM, "IPAddress", "ipaddresses", NAMESPACED;

    CLUSTER = CAPI, "Cluster", "clusters", NAMESPACED;
    MACHINE = CAPI, "Machine", "machines", NAMESPACED;
    MACHINE_SET = CAPI, "MachineSet", "machinesets", NAMESPACED;
    MACHINE_DEPLOYMENT = CAPI, "MachineDeployment", "machinedeployments", NAMESPACED;
    KUBEADM_CONFIG = CAPI_BOOTSTRAP, "KubeadmConfig", "kubeadmconfigs", NAMESPACED;
    KUBEADM_CONFIG_TEMPLATE = CAPI_BOOTSTRAP, "KubeadmConfigTemplate", "kubeadmconfigtemplates", NAMESPACED;
    KUBEADM_CONTROL_PLANE = CAPI_CONTROL_PLANE, "KubeadmControlPlane", "kubeadmcontrolplanes", NAMESPACED;
    CAPI_IP_CLAIM = CAPI_IPAM, "IPAddressClaim", "ipaddressclaims", NAMESPACED;
    CAPI_IP_ADDRESS = CAPI_IPAM, "IPAddress", "ipaddresses", NAMESPACED;
    HOST = BMO, "BareMetalHost", "baremetalhosts", NAMESPACED;
    HARDWARE_DATA = BMO, "HardwareData", "hardwaredata", NAMESPACED;
    HOST_POLICY = BMO, "HostDeployPolicy", "hostdeploypolicies", NAMESPACED;
    OPENSHIFT_MACHINE = OPENSHIFT, "Machine", "machines", NAMESPACED;
    OPENSHIFT_MACHINE_SET = OPENSHIFT, "MachineSet", "machinesets", NAMESPACED;
    OPENSHIFT_HEALTH_CHECK = OPENSHIFT, "MachineHealthCheck", "machinehealthchecks", NAMESPACED;

    CONFIG_MAP = "v1", "ConfigMap", "configmaps", NAMESPACED;
    EVENT = "v1", "Event", "events", NAMESPACED;
    LEADER_LEASE = "coordination.k8s.io/v1", "Lease", "leases", NAMESPACED;
    NAMESPACE = "v1", "Namespace", "namespaces", GLOBAL;
    NODE = "v1", "Node", "nodes", GLOBAL;
    POD = "v1", "Pod", "pods", NAMESPACED;
    POD_DISRUPTION_BUDGET = "policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", NAMESPACED;
    RESOURCE_QUOTA = "v1", "ResourceQuota", "resourcequotas", NAMESPACED;
    SECRET = "v1", "Secret", "secrets", NAMESPACED;
    SERVICE_ACCOUNT = "v1", "ServiceAccount", "serviceaccounts", NAMESPACED;
    VOLUME_ATTACHMENT = "storage.k8s.io/v1", "VolumeAttachment", "volumeattachments", GLOBAL;
    CRD = "apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", GLOBAL;
    MUTATING_WEBHOOKS = ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", GLOBAL;
    VALIDATING_WEBHOOKS = ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", GLOBAL;
    ADMISSION_POLICY = ADMISSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies", GLOBAL;
    ADMISSION_POLICY_BINDING = ADMISSION, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", GLOBAL;
    CLUSTER_ROLE = RBAC, "ClusterRole", "clusterroles", GLOBAL;
    CLUSTER_ROLE_BINDING = RBAC, "ClusterRoleBinding", "clusterrolebindings", GLOBAL;
    ROLE = RBAC, "Role", "roles", NAMESPACED;
    ROLE_BINDING = RBAC, "RoleBinding", "rolebindings", NAMESPACED;
}
