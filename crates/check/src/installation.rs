//! Reads what is installed around the objects: controllers, webhooks and CRD labels.

use ferrule_api::pages::{self, Part};
use jiff::Timestamp;
use kube::{
    Client, Resource,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams},
};

/// The Deployments of CAPM3 and of Metal3's IPAM.
const DEPLOYMENTS: [&str; 2] = ["capm3-controller-manager", "ipam-controller-manager"];

/// The parts of a cluster that bear on a takeover or a move.
#[derive(Clone, Debug, Default)]
pub struct Installation {
    /// Deployments that have the name of an upstream controller's.
    pub deployments: Vec<DynamicObject>,
    /// Every Lease outside `kube-node-lease`.
    pub leases: Vec<DynamicObject>,
    /// Mutating and validating webhook configurations.
    pub webhooks: Vec<DynamicObject>,
    /// The IPPool CRD, if there is one.
    pub pool_crds: Vec<DynamicObject>,
    /// When it was read, which says whether a Lease is current.
    pub read_at: Timestamp,
    /// What could not be read, and why. A user may have rights in one namespace only.
    pub unseen: Vec<String>,
}

impl Installation {
    /// Reads the whole cluster, and notes what it may not.
    pub async fn read(client: &Client) -> Self {
        let mut unseen = Vec::new();
        let mut list = async |group: &str, kind: &str, fields: &str| {
            let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
            let (path, params) = (DynamicObject::url_path(&resource, None), ListParams::default());
            let mut objects: Vec<DynamicObject> = Vec::new();
            let add = |object| objects.push(object);
            match pages::list(client, &path, params.fields(fields), Part::Whole, add).await {
                Ok(_) => {}
                Err(kube::Error::Api(status)) => {
                    unseen.push(format!("{}: {}", resource.plural, status.reason));
                }
                Err(error) => unseen.push(format!("{}: {error}", resource.plural)),
            }
            // The items of a built-in kind's list do not say their kind.
            for object in &mut objects {
                object.types = DynamicObject::new("", &resource).types;
            }
            objects
        };
        let (mut deployments, mut webhooks) = (Vec::new(), Vec::new());
        for name in DEPLOYMENTS {
            deployments.extend(list("apps", "Deployment", &format!("metadata.name={name}")).await);
        }
        for kind in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] {
            webhooks.extend(list("admissionregistration.k8s.io", kind, "").await);
        }
        let leases =
            list("coordination.k8s.io", "Lease", "metadata.namespace!=kube-node-lease").await;
        let pool_crds = list(
            "apiextensions.k8s.io",
            "CustomResourceDefinition",
            "metadata.name=ippools.ipam.metal3.io",
        )
        .await;
        unseen.dedup();
        Self { deployments, leases, webhooks, pool_crds, read_at: Timestamp::now(), unseen }
    }
}
