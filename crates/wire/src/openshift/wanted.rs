//! What a Machine asks for, from its `providerSpec` and its placement annotation. The API server checks
//! neither, so an error here names the field.

use std::collections::BTreeMap;

use ferrule_api::{
    ObjectRef,
    bmo::HostImage,
    openshift::{BareMetalSpec, MachineSpec, Placement, names::PLACEMENT},
    v1beta2::{CustomDeploy, HostSelector, Spread, SpreadPolicy},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

const VALUE: &str = "spec.providerSpec.value";

/// What a Machine asks for.
#[derive(Debug)]
pub struct Wanted {
    /// The image to write.
    pub image: Option<HostImage>,
    /// The deploy step to run.
    pub custom_deploy: Option<CustomDeploy>,
    /// The Ignition Secret.
    pub user_data: Option<ObjectRef>,
    /// Which hosts will do.
    pub selector: HostSelector,
    /// How its MachineSet's hosts are spread.
    pub spread: Option<Spread>,
}

impl Wanted {
    /// Reads a Machine, or a MachineSet's template.
    pub fn of(
        namespace: &str,
        annotations: &BTreeMap<String, String>,
        spec: &MachineSpec,
    ) -> Result<Self, String> {
        let value = spec.provider_spec.value.as_ref().ok_or(format!("{VALUE} is required"))?;
        let BareMetalSpec { image, custom_deploy, user_data, host_selector, .. } =
            strictly(value).map_err(|fault| format!("{VALUE}{fault}"))?;
        let missing = [("url", &image.url), ("checksum", &image.checksum)];
        let missing = missing.into_iter().find(|(_, text)| text.is_empty()).map(|it| it.0);
        if let Some(field) = missing.filter(|_| custom_deploy.is_none()) {
            return Err(format!("{VALUE}.image.{field} is required without a customDeploy.method"));
        }
        let Placement { hardware, spread } =
            placement(annotations.get(PLACEMENT)).map_err(|fault| {
                format!("annotation {PLACEMENT}: {}", fault.trim_start_matches(['.', ':', ' ']))
            })?;

        let image = missing.is_none().then(|| HostImage {
            url: image.url,
            checksum: Some(image.checksum),
            ..HostImage::default()
        });
        let user_data = user_data
            .map(|it| ObjectRef::new(it.namespace.as_deref().unwrap_or(namespace), &it.name));
        Ok(Self {
            image,
            custom_deploy,
            user_data,
            selector: HostSelector {
                match_labels: host_selector.match_labels,
                match_expressions: host_selector.match_expressions,
                hardware,
                ..HostSelector::default()
            },
            spread,
        })
    }
}

fn placement(text: Option<&String>) -> Result<Placement, String> {
    let Some(text) = text.filter(|it| !it.trim().is_empty()) else { return Ok(<_>::default()) };
    let value: Value = serde_saphyr::from_str(text).map_err(|error| {
        format!("it is not YAML: {}", error.to_string().lines().next().unwrap_or_default())
    })?;
    let placement: Placement = strictly(&value)?;
    match placement.spread.as_ref().and_then(|it| it.policy.as_ref()) {
        Some(SpreadPolicy::Other(_)) => Err("spread.policy must be Preferred or Required".into()),
        _ => Ok(placement),
    }
}

/// Parses `value`, and refuses a field that would be ignored. An error begins with the field's path.
fn strictly<T: DeserializeOwned + Serialize>(value: &Value) -> Result<T, String> {
    let parsed: T = serde_path_to_error::deserialize(value).map_err(|error| {
        let path = format!(".{}", error.path());
        format!("{}: {}", path.trim_end_matches('.'), error.inner())
    })?;
    match dropped(value, &json!(parsed)) {
        Some(path) => Err(format!("{path} is not a known field")),
        None => Ok(parsed),
    }
}

/// The path of the first value in `given` that says something, and that `kept` lacks.
fn dropped(given: &Value, kept: &Value) -> Option<String> {
    match given {
        Value::Object(fields) => fields
            .iter()
            .find_map(|(key, value)| Some(format!(".{key}{}", dropped(value, &kept[key])?))),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(at, item)| Some(format!("[{at}]{}", dropped(item, &kept[at])?))),
        _ => {
            let is_default = [json!(null), json!(""), json!(0), json!(false)].contains(given);
            (kept.is_null() && !is_default).then(String::new)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(mut value: Value, patch: &Value) -> Value {
        json_patch::merge(&mut value, patch);
        value
    }

    fn wanted(value: &Value, placement: &str) -> Result<Wanted, String> {
        let spec = serde_json::from_value(json!({"providerSpec": {"value": value}})).unwrap();
        Wanted::of("ns", &[(PLACEMENT.into(), placement.into())].into(), &spec)
    }

    fn as_installed() -> Value {
        json!({
            "apiVersion": "baremetal.cluster.k8s.io/v1alpha1",
            "kind": "BareMetalMachineProviderSpec",
            "metadata": {"creationTimestamp": null},
            "customDeploy": {"method": "install_coreos"},
            "hostSelector": {},
            "image": {"url": "", "checksum": ""},
            "userData": {"name": "worker-user-data-managed"},
        })
    }

    #[test]
    fn what_the_installer_writes_is_a_custom_deploy_without_an_image() {
        let boot = wanted(&as_installed(), "").unwrap();
        assert_eq!(
            (boot.image, boot.custom_deploy.unwrap().method),
            (None, "install_coreos".into())
        );
        assert_eq!(boot.user_data, Some(ObjectRef::new("ns", "worker-user-data-managed")));
    }

    #[test]
    fn placement_is_read_as_yaml_or_json() {
        for text in [
            "hardware: {minCPUs: 8}\nspread:\n  hostLabel: rack\n",
            r#"{"hardware": {"minCPUs": 8}, "spread": {"hostLabel": "rack"}}"#,
        ] {
            let Wanted { selector, spread, .. } = wanted(&as_installed(), text).unwrap();
            assert_eq!(selector.hardware.unwrap().min_cpus, Some(8));
            assert_eq!(spread.unwrap().host_label, "rack");
        }
    }

    #[test]
    fn each_fault_names_its_field() {
        let term = json!({"key": "a", "operator": "in", "value": ["b"]});
        for (patch, placement, expected) in [
            (json!({"customDeploy": null}), "", "value.image.url is required"),
            (
                json!({"customDeploy": null, "image": {"url": "u"}}),
                "",
                "value.image.checksum is req",
            ),
            (json!({"image": {"format": "raw"}}), "", "value.image.format is not a known field"),
            (json!({"hostSelecter": {"matchLabels": {"a": "b"}}}), "", "value.hostSelecter"),
            (
                json!({"hostSelector": {"matchExpressions": [term]}}),
                "",
                "matchExpressions[0].value",
            ),
            (json!({"userData": "name"}), "", "value.userData: invalid type"),
            (json!({}), "hardware: {minCpus: 8}", "placement: hardware.minCpus is not a known"),
            (
                json!({}),
                "spread: {hostLabel: a, policy: required}",
                "placement: spread.policy must",
            ),
            (json!({}), "spread: [", "placement: it is not YAML"),
            (json!({}), "big", "placement: invalid type"),
        ] {
            let fault = wanted(&merged(as_installed(), &patch), placement).unwrap_err();
            assert!(fault.contains(expected), "{fault}");
        }
        assert_eq!(wanted(&Value::Null, "").unwrap_err(), "spec.providerSpec.value is required");
    }
}
