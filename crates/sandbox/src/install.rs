//! What a new API server is given: CRDs and the reconciler's rights.

use std::fs;
use std::path::Path;

use futures::future::try_join_all;
use kube::Client;
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use crate::kind::{self, Kind};
use crate::{Error, probe};

const RBAC: &str = include_str!("../../../deploy/rbac/reconciler.yaml");
const SHARING_RBAC: &str = include_str!("../../../deploy/components/shared-hosts/rbac.yaml");
const OPENSHIFT_RBAC: &str = include_str!("../../../deploy/openshift/rbac.yaml");
/// The Hetzner driver's account, and its rights.
pub const HETZNER_RBAC: &str = include_str!("../../../deploy/components/hetzner/rbac.yaml");

/// Where OpenShift keeps its Machines and hosts.
pub const OPENSHIFT_NAMESPACE: &str = "openshift-machine-api";

/// A column of `kubectl get`: its heading and its JSONPath.
type Column = (&'static str, &'static str);

const HOST_COLUMNS: &[Column] = &[
    ("State", ".status.provisioning.state"),
    ("Consumer", ".spec.consumerRef.name"),
    ("Error", ".status.errorType"),
];
const MACHINE_COLUMNS: &[Column] = &[
    ("Cluster", ".spec.clusterName"),
    ("Node", ".status.nodeRef.name"),
    ("ProviderID", ".spec.providerID"),
    ("Phase", ".status.phase"),
];

/// The neighbours' kinds, with their short names and columns.
const MINIMAL: &[(Kind, &[&str], &[Column])] = &[
    (kind::CLUSTER, &["cl"], &[("Phase", ".status.phase")]),
    (kind::MACHINE, &["ma"], MACHINE_COLUMNS),
    (kind::MACHINE_SET, &["ms"], &[]),
    (kind::MACHINE_DEPLOYMENT, &["md"], &[]),
    (kind::KUBEADM_CONTROL_PLANE, &["kcp"], &[]),
    (kind::KUBEADM_CONFIG, &[], &[]),
    (kind::KUBEADM_CONFIG_TEMPLATE, &[], &[]),
    (kind::CAPI_IP_CLAIM, &[], &[]),
    (kind::CAPI_IP_ADDRESS, &[], &[("Address", ".spec.address")]),
    (kind::HOST, &["bmh"], HOST_COLUMNS),
    (kind::HARDWARE_DATA, &["hd"], &[]),
    (kind::HOST_POLICY, &[], &[]),
];

/// The kinds of an OpenShift cluster on bare metal.
fn minimal_openshift() -> Vec<Value> {
    let (bmo, machine) = ([kind::HOST, kind::HARDWARE_DATA], &MACHINE_COLUMNS[1..]);
    let own = [
        (kind::OPENSHIFT_MACHINE, machine),
        (kind::OPENSHIFT_MACHINE_SET, &[("Desired", ".spec.replicas")]),
        (kind::OPENSHIFT_HEALTH_CHECK, &[]),
        (kind::REMEDIATION.v1beta1(), &[]),
    ];
    let bmo = MINIMAL.iter().filter(|it| bmo.contains(&it.0));
    let bmo = bmo.map(|&(kind, short_names, columns)| minimal(kind, short_names, columns));
    bmo.chain(own.map(|(kind, columns)| minimal(kind, &[], columns))).collect()
}

/// Like [`neighbour_crds`], for OpenShift and BMO.
pub fn openshift_crds(dir: Option<&Path>) -> Result<Vec<Value>, Error> {
    if dir.is_some() { neighbour_crds(dir) } else { Ok(minimal_openshift()) }
}

/// The CRDs of Cluster API and BMO as the sandbox installs them: those in `dir`, or else minimal ones.
pub fn neighbour_crds(dir: Option<&Path>) -> Result<Vec<Value>, Error> {
    let Some(dir) = dir else {
        return Ok(MINIMAL
            .iter()
            .map(|&(kind, short_names, columns)| minimal(kind, short_names, columns))
            .collect());
    };
    let mut crds = Vec::new();
    for entry in fs::read_dir(dir).map_err(Error::file("list", dir))? {
        let path = entry.map_err(Error::file("list", dir))?.path();
        if matches!(
            path.extension().and_then(|extension| extension.to_str()),
            Some("yaml" | "yml" | "json")
        ) {
            let text = fs::read_to_string(&path).map_err(Error::file("read", &path))?;
            let objects = parse_manifest(&path.display().to_string(), &text)?;
            crds.extend(
                objects
                    .into_iter()
                    .filter(|object| Kind::of(object) == Some(kind::CRD))
                    .map(stored_only),
            );
        }
    }
    if crds.is_empty() { Err(Error::NoCrds(dir.to_owned())) } else { Ok(crds) }
}

/// The objects in YAML or JSON `text`. `origin` names it in an error.
pub fn parse_manifest(origin: &str, text: &str) -> Result<Vec<Value>, Error> {
    serde_saphyr::from_str_multiple(text)
        .map_err(|error| Error::Manifest { origin: origin.into(), source: error.into() })
}

/// Applies `object` on the server side, refusing unknown fields. `namespace` is for one that names none.
pub async fn apply(client: &Client, namespace: &str, object: &Value) -> Result<(), Error> {
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    let failed =
        |source| Error::Apply { object: format!("{} {name}", text(&object["kind"])), source };
    let kind = Kind::of(object)
        .ok_or_else(|| failed("the sandbox does not know this kind and version".into()))?;
    let api = kind.api(client, object["metadata"]["namespace"].as_str().unwrap_or(namespace));
    let params = PatchParams::apply("sandbox").force().validation_strict();
    api.patch_metadata(name, &params, &Patch::Apply(object))
        .await
        .map(drop)
        .map_err(|error| failed(error.into()))
}

/// Installs Ferrule's `own` CRDs and the `foreign` ones, and waits until all are served.
pub(crate) async fn crds(
    client: &Client,
    own: Vec<Value>,
    foreign: Vec<Value>,
) -> Result<(), Error> {
    let mut crds = own;
    for crd in foreign {
        let name = &crd["metadata"]["name"];
        if crds.iter().any(|known| known["metadata"]["name"] == *name) {
            tracing::warn!("ignoring a second definition of {name}");
        } else {
            crds.push(crd);
        }
    }
    try_join_all(crds.iter().map(|crd| apply(client, "", crd))).await?;
    for crd in &crds {
        if !probe::until(|| is_served(client, crd)).await {
            return Err(Error::NotServed(text(&crd["metadata"]["name"]).into()));
        }
    }
    Ok(())
}

pub(crate) async fn rbac(client: &Client, is_sharing: bool) -> Result<(), Error> {
    manifest(client, RBAC).await?;
    if is_sharing { manifest(client, SHARING_RBAC).await } else { Ok(()) }
}

pub(crate) async fn manifest(client: &Client, text: &str) -> Result<(), Error> {
    for object in parse_manifest("a built-in manifest", text)? {
        apply(client, "", &object).await?;
    }
    Ok(())
}

/// Installs a CRD for `kind` that takes any content, and waits until it is served.
pub async fn define(client: &Client, kind: Kind) -> Result<(), Error> {
    crds(client, Vec::new(), vec![minimal(kind, &[], &[])]).await
}

pub(crate) async fn openshift_rbac(client: &Client) -> Result<(), Error> {
    let metadata = json!({"name": OPENSHIFT_NAMESPACE});
    apply(client, "", &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
        .await?;
    manifest(client, OPENSHIFT_RBAC).await
}

/// Asks discovery, as the garbage collector will.
async fn is_served(client: &Client, crd: &Value) -> bool {
    let spec = &crd["spec"];
    let stored = spec["versions"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|version| version["storage"] == true);
    let version = stored.map_or("", |version| text(&version["name"]));
    let listed =
        client.list_api_group_resources(&format!("{}/{version}", text(&spec["group"]))).await;
    listed.is_ok_and(|list| {
        list.resources.iter().any(|resource| spec["names"]["plural"] == resource.name)
    })
}

/// Keeps the stored version alone: any other needs its project's conversion webhook, and none runs here.
fn stored_only(mut crd: Value) -> Value {
    if let Some(spec) = crd["spec"].as_object_mut() {
        spec.remove("conversion");
        if let Some(Value::Array(versions)) = spec.get_mut("versions") {
            versions.retain(|version| version["storage"] == true);
        }
    }
    crd
}

fn minimal(kind: Kind, short_names: &[&str], columns: &[Column]) -> Value {
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let columns = columns
        .iter()
        .map(|(name, path)| json!({"name": name, "jsonPath": path, "type": "string"}));
    json!({
        "apiVersion": kind::CRD.api_version,
        "kind": kind::CRD.name,
        "metadata": {"name": format!("{}.{}", kind.plural, kind.group())},
        "spec": {
            "group": kind.group(),
            "scope": "Namespaced",
            "names": {"kind": kind.name, "plural": kind.plural, "shortNames": short_names},
            "versions": [{
                "name": kind.version(),
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": columns.collect::<Vec<_>>(),
                "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": open, "status": open}}},
            }],
        },
    })
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn serves_only_the_stored_version_of_a_published_crd() {
        let dir = tempfile::tempdir().unwrap();
        let manifest = "
kind: Namespace
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  conversion: {strategy: Webhook}
  versions: [{name: v1, storage: false}, {name: v2, storage: true}]
";
        fs::write(dir.path().join("all.yaml"), manifest).unwrap();
        fs::write(dir.path().join("README.md"), "not: [yaml").unwrap();
        let crds = neighbour_crds(Some(dir.path())).unwrap();
        let specs: Vec<_> = crds.iter().map(|crd| &crd["spec"]).collect();
        assert_eq!(specs, [&json!({"versions": [{"name": "v2", "storage": true}]})]);
    }

    #[test]
    fn names_a_folder_without_crds_and_a_broken_file() {
        let dir = tempfile::tempdir().unwrap();
        assert!(matches!(neighbour_crds(Some(dir.path())), Err(Error::NoCrds(_))));
        fs::write(dir.path().join("broken.yaml"), "not: [yaml").unwrap();
        assert!(neighbour_crds(Some(dir.path())).unwrap_err().to_string().contains("broken.yaml"));
    }
}
