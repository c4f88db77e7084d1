//! Objects as unparsed JSON, the way the API server sent them.

use std::borrow::Cow;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{
    Api, Client, Resource,
    core::{ApiResource, DynamicResourceScope, ObjectMeta},
};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error as _},
};
use serde_json::value::RawValue;

use crate::key::Kind;

/// An object's JSON text, and just enough parsed metadata to track its version and deletion.
///
/// Any object can be read as this, however deeply it nests, so a malformed one cannot stop a watch.
/// With `PARTIAL`, the API server is asked for metadata only. `Debug` omits the text, which may be
/// a Secret's.
#[derive(Clone)]
pub struct Raw<const PARTIAL: bool = false> {
    metadata: ObjectMeta,
    json: String,
}

#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow, default)]
    metadata: Metadata<'a>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    name: Option<String>,
    namespace: Option<String>,
    uid: Option<String>,
    resource_version: Option<String>,
    deletion_timestamp: Option<Time>,
    finalizers: Option<Vec<String>>,
    #[serde(borrow)]
    managed_fields: Option<&'a RawValue>,
}

impl<const PARTIAL: bool> Raw<PARTIAL> {
    /// An [`Api`] for the objects of a kind, in one namespace or in all.
    pub fn api(client: &Client, namespace: Option<&str>, kind: &Kind) -> Api<Self> {
        match namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, &kind.0),
            None => Api::all_with(client.clone(), &kind.0),
        }
    }

    /// Parses the metadata of an object's JSON, and keeps the text without its `managedFields`.
    pub fn new(text: &str) -> serde_json::Result<Self> {
        let Outline { metadata: it } = serde_json::from_str(text)?;
        // `managedFields` make up half of most objects, and no controller reads them from here.
        let json = match it.managed_fields.map(RawValue::get) {
            Some(fields) => {
                let start = fields.as_ptr().addr() - text.as_ptr().addr();
                [&text[..start], "null", &text[start + fields.len()..]].concat()
            }
            None => text.to_owned(),
        };
        let metadata = ObjectMeta {
            name: it.name,
            namespace: it.namespace,
            uid: it.uid,
            resource_version: it.resource_version,
            deletion_timestamp: it.deletion_timestamp,
            finalizers: it.finalizers,
            ..ObjectMeta::default()
        };
        Ok(Self { metadata, json })
    }

    pub(crate) fn parse<K: DeserializeOwned>(&self) -> serde_json::Result<K> {
        serde_json::from_str(&self.json)
    }

    /// The object's JSON, with `managedFields` set to null.
    pub fn json(&self) -> &str {
        &self.json
    }
}

impl<'de, const PARTIAL: bool> Deserialize<'de> for Raw<PARTIAL> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(Box::<RawValue>::deserialize(deserializer)?.get()).map_err(D::Error::custom)
    }
}

impl<const PARTIAL: bool> std::fmt::Debug for Raw<PARTIAL> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.metadata.fmt(f)
    }
}

impl<const PARTIAL: bool> Resource for Raw<PARTIAL> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(kind: &ApiResource) -> Cow<'_, str> {
        Cow::from(&kind.kind)
    }

    fn group(kind: &ApiResource) -> Cow<'_, str> {
        Cow::from(&kind.group)
    }

    fn version(kind: &ApiResource) -> Cow<'_, str> {
        Cow::from(&kind.version)
    }

    fn plural(kind: &ApiResource) -> Cow<'_, str> {
        Cow::from(&kind.plural)
    }

    fn metadata_api() -> bool {
        PARTIAL
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

#[cfg(test)]
mod tests {
    use ferrule_api::bmo::BareMetalHost;
    use kube::core::{ObjectList, WatchEvent};

    use super::*;

    const HOST: &str = r#"{"metadata": {"annotations": {"managedFields": "é"}, "name": "h",
        "managedFields": [{"manager": "m"}], "uid": "u"}, "spec": {"online": true, "x": X}}"#;

    #[test]
    fn only_the_managed_fields_are_dropped() {
        let host: BareMetalHost = <Raw>::new(&HOST.replace('X', "0")).unwrap().parse().unwrap();
        assert_eq!(host.metadata.managed_fields, None);
        assert_eq!(host.metadata.annotations.unwrap()["managedFields"], "é");
        assert_eq!((host.metadata.uid.as_deref(), host.spec.online), (Some("u"), true));
    }

    #[test]
    fn no_content_fails_a_list_or_an_event() {
        for odd in ["[".repeat(5000) + &"]".repeat(5000), "1e999".into(), r#""\ud800""#.into()] {
            let object = HOST.replace('X', &odd);
            let list = format!(r#"{{"metadata": {{}}, "items": [{object}]}}"#);
            let list: ObjectList<Raw> = serde_json::from_str(&list).unwrap();
            assert_eq!(list.items[0].meta().name.as_deref(), Some("h"));
            let event = format!(r#"{{"type": "ADDED", "object": {object}}}"#);
            let event = serde_json::from_str::<WatchEvent<Raw>>(&event).unwrap();
            assert!(matches!(event, WatchEvent::Added(_)));
        }
    }
}
