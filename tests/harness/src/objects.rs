//! Reading and writing objects as JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::api::{DeleteParams, ListParams, Patch, PatchParams, PropagationPolicy};

use super::*;

/// Terse access to an object. Paths are JSON pointers, such as `/spec/image/url`.
pub trait Json {
    /// The value at `path`, or null.
    fn at(&self, path: &str) -> &Value;

    /// The object with a JSON merge patch applied: null removes a field.
    fn with(self, patch: Value) -> Value;

    /// The string at `path`, or an empty one.
    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    /// The list at `path`, or an empty one.
    fn items(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    fn uid(&self) -> &str {
        self.text("/metadata/uid")
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.at("/metadata/labels")[key].as_str()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.at("/metadata/annotations")[key].as_str()
    }

    fn is_deleting(&self) -> bool {
        !self.at("/metadata/deletionTimestamp").is_null()
    }

    /// In alphabetical order.
    fn finalizers(&self) -> Vec<&str> {
        let mut finalizers: Vec<_> =
            self.items("/metadata/finalizers").iter().map(|item| item.text("")).collect();
        finalizers.sort_unstable();
        finalizers
    }

    /// Each ownerRef as `Kind/name`, with `*` after the controller.
    fn owners(&self) -> Vec<String> {
        let owners = self.items("/metadata/ownerReferences").iter();
        let mark = |owner: &Value| if owner["controller"] == true { "*" } else { "" };
        owners
            .map(|owner| format!("{}/{}{}", owner.text("/kind"), owner.text("/name"), mark(owner)))
            .collect()
    }

    /// An ownerRef to this object, as its controller would have.
    fn as_owner(&self) -> Value {
        let (version, kind) = (self.text("/apiVersion"), self.text("/kind"));
        json!({"apiVersion": version, "kind": kind, "name": self.name(), "uid": self.uid(), "controller": true})
    }

    /// The condition of this type, or null.
    fn condition(&self, kind: &str) -> &Value {
        self.items("/status/conditions")
            .iter()
            .find(|condition| condition["type"] == kind)
            .unwrap_or(&Value::Null)
    }
}

impl Json for Value {
    fn at(&self, path: &str) -> &Value {
        assert!(path.is_empty() || path.starts_with('/'), "{path:?} is not a JSON pointer");
        self.pointer(path).unwrap_or(&Value::Null)
    }

    fn with(mut self, patch: Value) -> Value {
        json_patch::merge(&mut self, &patch);
        self
    }
}

impl T {
    /// Creates or updates an object by server-side apply. An unknown field is an error.
    pub async fn apply(&self, object: Value) {
        self.try_apply(object).await.unwrap_or_else(|error| panic!("{error}"));
    }

    pub async fn try_apply(&self, object: Value) -> Result<(), String> {
        let applied = ferrule_sandbox::apply(&self.client, &self.ns, &object).await;
        applied.map_err(|error| ferrule_service::error_chain(&error))
    }

    /// Applies each document in `yaml`, in the test's namespace whichever it names.
    pub async fn apply_yaml(&self, yaml: &str) {
        for object in ferrule_sandbox::parse_manifest("the manifest", yaml).unwrap() {
            self.apply(object.with(json!({"metadata": {"namespace": null}}))).await;
        }
    }

    /// The object, or null.
    pub async fn get(&self, kind: Kind, name: &str) -> Value {
        json!(kind.api(&self.client, &self.ns).get_opt(name).await.unwrap())
    }

    /// The namespace's objects by name. For Nodes, those that its hosts' kubelets registered.
    pub async fn list(&self, kind: Kind) -> Vec<Value> {
        self.try_list(kind).await.unwrap()
    }

    pub(super) async fn try_list(&self, kind: Kind) -> kube::Result<Vec<Value>> {
        let label_selector =
            (kind == NODE).then(|| format!("ferrule.io/sim-namespace={}", self.ns));
        let list = kind
            .api(&self.client, &self.ns)
            .list(&ListParams { label_selector, ..Default::default() })
            .await?;
        let typed = json!({"apiVersion": kind.api_version, "kind": kind.name});
        Ok(list.into_iter().map(|object| json!(object).with(typed.clone())).collect())
    }

    pub async fn names(&self, kind: Kind) -> Vec<String> {
        self.list(kind).await.iter().map(|object| object.name().to_owned()).collect()
    }

    /// Applies a JSON merge patch. An unknown field is an error.
    pub async fn patch(&self, kind: Kind, name: &str, patch: Value) {
        let (api, params) =
            (kind.api(&self.client, &self.ns), PatchParams::default().validation_strict());
        api.patch(name, &params, &Patch::Merge(patch)).await.unwrap();
    }

    /// Applies a JSON merge patch to what is under `status`.
    pub async fn patch_status(&self, kind: Kind, name: &str, status: Value) {
        let (api, params) =
            (kind.api(&self.client, &self.ns), PatchParams::default().validation_strict());
        api.patch_status(name, &params, &Patch::Merge(json!({"status": status}))).await.unwrap();
    }

    /// Sets an annotation, or removes it given `None`.
    pub async fn annotate(
        &self,
        kind: Kind,
        name: &str,
        key: &str,
        value: impl Into<Option<&str>>,
    ) {
        self.patch(kind, name, json!({"metadata": {"annotations": {key: value.into()}}})).await;
    }

    /// Sets a label, or removes it given `None`.
    pub async fn label(&self, kind: Kind, name: &str, key: &str, value: impl Into<Option<&str>>) {
        self.patch(kind, name, json!({"metadata": {"labels": {key: value.into()}}})).await;
    }

    /// Asks for deletion, without waiting: see [`T::gone`].
    pub async fn delete(&self, kind: Kind, name: &str) {
        self.delete_with(kind, name, Background).await;
    }

    pub async fn delete_with(&self, kind: Kind, name: &str, policy: PropagationPolicy) {
        let params = DeleteParams { propagation_policy: Some(policy), ..Default::default() };
        kind.api(&self.client, &self.ns).delete(name, &params).await.unwrap();
    }

    /// The text under `key` in a Secret, once that exists.
    pub async fn secret_text(&self, name: &str, key: &str) -> String {
        let secret = self.wait(SECRET, name, |secret| secret["data"][key].is_string()).await;
        String::from_utf8(BASE64_STANDARD.decode(secret["data"][key].text("")).unwrap()).unwrap()
    }

    /// The YAML under `key` in a Secret, once that exists.
    pub async fn secret(&self, name: &str, key: &str) -> Value {
        serde_saphyr::from_str(&self.secret_text(name, key).await).unwrap()
    }
}
