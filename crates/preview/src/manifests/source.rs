//! An object as it was written, for pointing at its fields.

use std::{fmt::Display, rc::Rc};

use ferrule_api::{ConversionError, v1beta1, v1beta2};
use kube::Resource;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Note, yaml::Node};

#[derive(Clone, Debug)]
pub(crate) struct Source {
    api_version: String,
    kind: String,
    name: String,
    /// Its file and its text, unless it comes from a cluster.
    written: Option<(Rc<str>, Node)>,
}

impl Source {
    pub(super) fn in_file(file: &Rc<str>, api_version: &str, kind: &str, node: &Node) -> Self {
        let name = metadata(node, "name").unwrap_or("without a name");
        let written = Some((file.clone(), node.clone()));
        Self { api_version: api_version.into(), kind: kind.into(), name: name.into(), written }
    }

    pub(crate) fn in_cluster(object: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (api_version, kind) = (text(&object["apiVersion"]), text(&object["kind"]));
        Self { api_version, kind, name: text(&object["metadata"]["name"]), written: None }
    }

    pub(crate) fn is_in_file(&self) -> bool {
        self.written.is_some()
    }

    pub(super) fn is<K: Resource<DynamicType = ()>>(&self) -> bool {
        self.kind == K::kind(&()) && self.group() == K::group(&())
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn namespace(&self) -> Option<&str> {
        metadata(&self.written.as_ref()?.1, "namespace")
    }

    pub(super) fn to_json(&self) -> Value {
        self.written.as_ref().map(|(_, node)| node.to_json()).unwrap_or_default()
    }

    /// The object, in the version that is stored.
    pub(super) fn read<K>(&self, mut json: Value, namespace: &str) -> Result<K, Note>
    where
        K: Resource<DynamicType = ()> + DeserializeOwned,
    {
        json["apiVersion"] = self.api_version.as_str().into();
        json["kind"] = self.kind.as_str().into();
        json["metadata"]["namespace"] = namespace.into();
        json["metadata"]["managedFields"] = Value::Null;
        if self.group() == v1beta2::GROUP {
            json =
                ferrule_api::convert(json, &K::api_version(&())).map_err(|error| match error {
                    ConversionError::Field { path, problem } => self.at(&path, problem),
                    other => self.says(other),
                })?;
        }
        serde_path_to_error::deserialize(json)
            .map_err(|error| self.at(&error.path().to_string(), error.inner()))
    }

    /// A note on the whole object.
    pub(crate) fn says(&self, message: impl Display) -> Note {
        self.on_line(self.line_of(""), message)
    }

    /// A note on a field, whose path may be given as in the stored version.
    pub(crate) fn at(&self, path: &str, message: impl Display) -> Note {
        let is_older = self.api_version.ends_with(v1beta1::VERSION);
        let path = if is_older { path.replace("FromPool[", "FromIPPool[") } else { path.into() };
        self.on_line(self.line_of(&path), format_args!("{path}: {message}"))
    }

    /// A note whose text is `<path>: <problem>`.
    pub(crate) fn explained(&self, text: &str) -> Note {
        text.split_once(": ").map_or_else(|| self.says(text), |(path, rest)| self.at(path, rest))
    }

    pub(super) fn on_line(&self, line: usize, message: impl Display) -> Note {
        let message = format_args!("{} {}: {message}", self.kind, self.name);
        match &self.written {
            Some((file, _)) => Note::at(file, line, message),
            None => Note::general(message),
        }
    }

    pub(super) fn place(&self) -> String {
        self.written
            .as_ref()
            .map(|(file, node)| format!("{file}:{}", node.line))
            .unwrap_or_default()
    }

    fn line_of(&self, path: &str) -> usize {
        self.written.as_ref().map_or(0, |(_, node)| node.line_of(path))
    }

    fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }
}

fn metadata<'a>(node: &'a Node, field: &str) -> Option<&'a str> {
    node.get("metadata")?.get(field)?.text().filter(|text| !text.is_empty())
}
