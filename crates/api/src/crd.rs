//! CustomResourceDefinitions and schemas, generated from the types.

mod catalog;
mod structural;

use std::collections::BTreeMap;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceConversion, CustomResourceDefinition, CustomResourceDefinitionNames,
    CustomResourceDefinitionSpec, CustomResourceDefinitionVersion, CustomResourceSubresourceStatus,
    CustomResourceSubresources, CustomResourceValidation, ServiceReference, WebhookClientConfig,
    WebhookConversion,
};
use kube::core::ObjectMeta;
use serde_json::{Value, json};

use self::catalog::{Definition, Version, catalog};
use crate::{
    bmo, capi,
    names::{self, annotation, label, webhook},
    openshift, v1beta1, v1beta2,
};

/// The CRDs of the nine Metal3 kinds and the three IPAM kinds. The former also serve v1beta1,
/// through the conversion webhook at [`webhook::SERVICE`]; an installation adds its `caBundle`.
pub fn crds() -> Vec<CustomResourceDefinition> {
    catalog().iter().map(crd).collect()
}

/// The OpenAPI v3 schema of one of Ferrule's kinds in one version.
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

/// Like [`json_schema`], for the fields that Ferrule reads of another project's kind in any version.
pub fn view_schema(api_version: &str, kind: &str) -> Option<Value> {
    Some(match (api_version.split_once('/')?.0, kind) {
        (bmo::GROUP, "BareMetalHost") => structural::of::<bmo::BareMetalHost>(),
        (bmo::GROUP, "HardwareData") => structural::of::<bmo::HardwareData>(),
        (bmo::GROUP, "HostDeployPolicy") => structural::of::<bmo::HostDeployPolicy>(),
        (capi::GROUP, "Cluster") => structural::of::<capi::Cluster>(),
        (capi::GROUP, "Machine") => structural::of::<capi::Machine>(),
        (capi::GROUP, "MachineDeployment") => structural::of::<capi::MachineDeployment>(),
        (capi::IPAM_GROUP, "IPAddress") => structural::of::<capi::IPAddress>(),
        (capi::IPAM_GROUP, "IPAddressClaim") => structural::of::<capi::IPAddressClaim>(),
        (openshift::GROUP, "Machine") => structural::of::<openshift::Machine>(),
        (openshift::GROUP, "MachineSet") => structural::of::<openshift::MachineSet>(),
        _ => return None,
    })
}

fn crd(definition: &Definition) -> CustomResourceDefinition {
    let resource = &definition.stored.resource;
    let stored = CustomResourceDefinitionVersion { storage: true, ..served(&definition.stored) };
    let older = definition
        .older
        .as_ref()
        .map(|older| CustomResourceDefinitionVersion { deprecated: Some(true), ..served(older) });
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
            conversion: older.is_some().then(conversion),
            versions: older.into_iter().chain([stored]).collect(),
            ..Default::default()
        },
        status: None,
    }
}

fn served(version: &Version) -> CustomResourceDefinitionVersion {
    let schema = (version.schema)();
    let subresources = schema.pointer("/properties/status").map(|_| CustomResourceSubresources {
        status: Some(CustomResourceSubresourceStatus(json!({}))),
        scale: None,
    });
    #[expect(clippy::expect_used, reason = "the schema comes from the types alone, and is tested")]
    let schema = serde_json::from_value(schema).expect("a generated schema is a JSONSchemaProps");
    CustomResourceDefinitionVersion {
        name: version.resource.version.clone(),
        served: true,
        schema: Some(CustomResourceValidation { open_api_v3_schema: Some(schema) }),
        subresources,
        additional_printer_columns: Some(version.columns.clone()),
        ..Default::default()
    }
}

fn conversion() -> CustomResourceConversion {
    let service = ServiceReference {
        namespace: webhook::NAMESPACE.into(),
        name: webhook::SERVICE.into(),
        path: Some(webhook::CONVERT_PATH.into()),
        port: None,
    };
    let client = WebhookClientConfig { service: Some(service), ..Default::default() };
    CustomResourceConversion {
        strategy: "Webhook".into(),
        webhook: Some(WebhookConversion {
            client_config: Some(client),
            conversion_review_versions: vec!["v1".into(), "v1beta1".into()],
        }),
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
    // A move sees only CRDs with this label, and nothing but `clusterctl init` would add it.
    labels.push((label::CLUSTERCTL, ""));
    // A move finds these though no Cluster owns them: nothing owns a remediation template, nor any
    // other that is not in use yet. It leaves an address behind unless both its pool and its claim go.
    match resource.kind.as_str() {
        kind if kind.ends_with("Template") || kind == "IPClaim" => labels.push((label::MOVE, "")),
        "IPPool" => labels.push((label::MOVE_HIERARCHY, "")),
        _ => {}
    }
    ObjectMeta {
        name: Some(format!("{}.{}", resource.plural, resource.group)),
        labels: Some(labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect()),
        annotations: (resource.kind == "Metal3Data")
            .then(|| BTreeMap::from([(annotation::SKIP_CRD_NAME_CHECK.into(), String::new())])),
        ..ObjectMeta::default()
    }
}
