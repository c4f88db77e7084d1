//! An object as it was written, for pointing at its fields.

use std::{fmt::Display, rc::Rc};

use ferrule_api::{ConversionError, v1beta1, v1beta2};
use kube::Resource;
use serde::de::DeserializeOwned;

use crate::{Note, yaml::Node};

#[derive(Clone, Debug)]
pub(crate) struct Source {
    file: Rc<str>,
    api_version: String,
    kind: String,
    node: Node,
}

impl Source {
    pub(super) fn new(file: &Rc<str>, api_version: &str, kind: &str, node: &Node) -> Self {
        let (file, node) = (file.clone(), node.clone());
        Self { file, api_version: api_version.to_owned(), kind: kind.to_owned(), node }
    }

    pub(super) fn is<K: Resource<DynamicType = ()>>(&self) -> bool {
        self.kind == K::kind(&()) && self.group() == K::group(&())
    }

    pub(super) fn name(&self) -> &str {
        self.metadata("name").unwrap_or("without a name")
    }

    pub(super) fn namespace(&self) -> Option<&str> {
        self.metadata("namespace")
    }

    /// The object, in the version that is stored.
    pub(super) fn read<K>(&self, namespace: &str) -> Result<K, Note>
    where
        K: Resource<DynamicType = ()> + DeserializeOwned,
    {
        let mut json = self.node.to_json();
        json["apiVersion"] = self.api_version.as_str().into();
        json["kind"] = self.kind.as_str().into();
        json["metadata"]["namespace"] = namespace.into();
        json["metadata"]["managedFields"] = serde_json::Value::Null;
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
        self.on_line(self.node.line, message)
    }

    /// A note on a field, whose path may be given as in the stored version.
    pub(crate) fn at(&self, path: &str, message: impl Display) -> Note {
        let is_older = self.api_version.ends_with(v1beta1::VERSION);
        let path = if is_older { path.replace("FromPool[", "FromIPPool[") } else { path.into() };
        self.on_line(self.node.line_of(&path), format_args!("{path}: {message}"))
    }

    /// A note whose text is `<path>: <problem>`.
    pub(crate) fn explained(&self, text: &str) -> Note {
        text.split_once(": ").map_or_else(|| self.says(text), |(path, rest)| self.at(path, rest))
    }

    pub(super) fn on_line(&self, line: usize, message: impl Display) -> Note {
        Note::at(&self.file, line, format_args!("{} {}: {message}", self.kind, self.name()))
    }

    pub(super) fn place(&self) -> String {
        format!("{}:{}", self.file, self.node.line)
    }

    fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    fn metadata(&self, field: &str) -> Option<&str> {
        self.node.get("metadata")?.get(field)?.text().filter(|text| !text.is_empty())
    }
}
