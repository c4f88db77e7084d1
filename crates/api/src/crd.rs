//! CustomResourceDefinitions and schemas, generated from the types.

mod catalog;
mod structural;

use std::collections::BTreeMap;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, CustomResourceDefinitionNames, CustomResourceDefinitionSpec,
    CustomResourceDefinitionVersion, CustomResourceSubresourceStatus, CustomResourceSubresources,
    CustomResourceValidation,
};
use kube::core::ObjectMeta;
use serde_json::{Value, json};

use self::catalog::{Definition, catalog};
use crate::{
    names::{self, annotation, label},
    v1beta1, v1beta2,
};

/// The CRDs of the nine Metal3 kinds and the three IPAM kinds. Each serves its stored version
/// only: serving v1beta1 takes a conversion webhook.
pub fn crds() -> Vec<CustomResourceDefinition> {
    catalog().iter().map(crd).collect()
}

/// The OpenAPI v3 schema of one of Ferrule's kinds in one version, served or not.
///
/// It is structural: there is no `$ref`, and every field is reached through `properties`, `items`
/// and `additionalProperties`. The top-level `metadata` is an object with no listed fields.
pub fn json_schema(api_version: &str, kind: &str) -> Option<Value> {
    catalog()
        .into_iter()
        .flat_map(|definition| [Some(definition.stored), definition.older])
        .flatten()
        .find(|version| {
            version.resource.api_version == api_version && version.resource.kind == kind
        })
        .map(|version| (version.schema)())
}

fn crd(definition: &Definition) -> CustomResourceDefinition {
    let resource = &definition.stored.resource;
    let schema = (definition.stored.schema)();
    let subresources = schema.pointer("/properties/status").map(|_| CustomResourceSubresources {
        status: Some(CustomResourceSubresourceStatus(json!({}))),
        scale: None,
    });
    #[expect(clippy::expect_used, reason = "the schema comes from the types alone, and is tested")]
    let schema = serde_json::from_value(schema).expect("a generated schema is a JSONSchemaProps");
    CustomResourceDefinition {
        metadata: metadata(definition),
        spec: CustomResourceDefinitionSpec {
            group: resource.group.clone(),
            scope: "Namespaced".into(),
            names: CustomResourceDefinitionNames {
                kind: resource.kind.clone(),
                list_kind: Some(format!("{}List", resource.kind)),
                plural: resource.plural.clone(),
                singular: Some(resource.kind.to_lowercase()),
                short_names: Some(definition.short_names.split(' ').map(Into::into).collect()),
                categories: Some(vec![definition.category.into()]),
            },
            versions: vec![CustomResourceDefinitionVersion {
                name: resource.version.clone(),
                served: true,
                storage: true,
                schema: Some(CustomResourceValidation { open_api_v3_schema: Some(schema) }),
                subresources,
                additional_printer_columns: Some(definition.columns.clone()),
                ..Default::default()
            }],
            ..Default::default()
        },
        status: None,
    }
}

/// The name, and what Cluster API's contract and clusterctl look for.
fn metadata(definition: &Definition) -> ObjectMeta {
    let resource = &definition.stored.resource;
    let mut labels = if resource.group == v1beta2::GROUP {
        vec![
            (label::PROVIDER, names::INFRASTRUCTURE_PROVIDER),
            (label::CONTRACT_V1BETA1, v1beta1::VERSION),
            (label::CONTRACT_V1BETA2, v1beta2::VERSION),
        ]
    } else {
        vec![(label::PROVIDER, names::IPAM_PROVIDER)]
    };
    // No Cluster owns a data template, so a move would not find it otherwise.
    if resource.kind == "Metal3DataTemplate" {
        labels.push((label::MOVE, ""));
    }
    ObjectMeta {
        name: Some(format!("{}.{}", resource.plural, resource.group)),
        labels: Some(labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect()),
        annotations: (resource.kind == "Metal3Data")
            .then(|| BTreeMap::from([(annotation::SKIP_CRD_NAME_CHECK.into(), String::new())])),
        ..ObjectMeta::default()
    }
}
