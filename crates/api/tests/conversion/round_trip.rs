//! There and back loses nothing, but for the losses that are listed here.

use ferrule_api::{names::annotation::CONVERSION_DATA, v1beta1, v1beta2};
use proptest::{prelude::*, test_runner::RngSeed};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use crate::{NEW, OLD, arbitrary, convert};

/// Calls `edit` on every JSON object in `value`, with the key that it is found under.
fn visit(key: &str, value: &mut Value, edit: &impl Fn(&str, &mut Map<String, Value>)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| visit(key, item, edit)),
        Value::Object(fields) => {
            edit(key, fields);
            fields.iter_mut().for_each(|(key, child)| visit(key, child, edit));
        }
        _ => {}
    }
}

/// What v1beta1 cannot tell apart: the order of what it keeps in maps, and two defaults.
fn as_v1beta1_keeps_it(object: &mut Value) {
    if object["kind"] == "Metal3Data" && object["spec"]["index"].is_null() {
        object["spec"]["index"] = json!(0);
    }
    visit("", object, &|key, fields| {
        if key == "failureDomains" {
            fields.retain(|name, value| name != "controlPlane" || value == true);
        }
        for (name, list) in fields.iter_mut() {
            let sorted = ["failureDomains", "parameters"].contains(&name.as_str())
                || (key, name.as_str()) == ("status", "indexes");
            if sorted && let Some(list) = list.as_array_mut() {
                list.sort_by_key(|item| (item["index"].as_i64(), item["name"].to_string()));
            }
        }
    });
}

/// What v1beta2 has no place for.
fn as_v1beta2_keeps_it(object: &mut Value) {
    let is_machine = object["kind"] == "Metal3Machine";
    visit("", object, &|key, fields| {
        fields.remove("templateReference");
        if is_machine {
            fields.remove("phase");
        }
        let is_template = fields.contains_key("spec");
        if ["dataTemplate", "renderedData", "template", "claim"].contains(&key) && !is_template {
            fields.retain(|name, _| name == "name" || name == "namespace");
        }
        let derived = fields.get("noCloudProvider").map(|disabled| disabled == false);
        if let Some(enabled) =
            fields.get("cloudProviderEnabled").and_then(Value::as_bool).or(derived)
        {
            fields.insert("cloudProviderEnabled".into(), json!(enabled));
            fields.insert("noCloudProvider".into(), json!(!enabled));
        }
    });
}

fn rewritten<K: DeserializeOwned + Serialize>(object: Value) -> Value {
    json!(serde_json::from_value::<K>(object).unwrap())
}

fn there_and_back(object: Value, there: &str, back: &str) -> Value {
    convert(convert(object, there).unwrap(), back).unwrap()
}

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

macro_rules! round_trips {
    ($($module:ident: $kind:ident,)*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn survives_v1beta1() {
                proptest!(config(), |(object in arbitrary::object(NEW, stringify!($kind)))| {
                    let mut expected = rewritten::<v1beta2::$kind>(object.clone());
                    as_v1beta1_keeps_it(&mut expected);
                    prop_assert_eq!(there_and_back(object, OLD, NEW), expected);
                });
            }

            #[test]
            fn survives_v1beta2() {
                proptest!(config(), |(mut object in arbitrary::object(OLD, stringify!($kind)))| {
                    let mut back = there_and_back(object.clone(), NEW, OLD);
                    back["metadata"].as_object_mut().unwrap().retain(|_, map| {
                        let Some(map) = map.as_object_mut() else { return true };
                        map.remove(CONVERSION_DATA);
                        !map.is_empty()
                    });
                    as_v1beta2_keeps_it(&mut object);
                    prop_assert_eq!(back, rewritten::<v1beta1::$kind>(object));
                });
            }
        }
    )*};
}

round_trips! {
    cluster: Metal3Cluster,
    cluster_template: Metal3ClusterTemplate,
    data: Metal3Data,
    data_claim: Metal3DataClaim,
    data_template: Metal3DataTemplate,
    machine: Metal3Machine,
    machine_template: Metal3MachineTemplate,
    remediation: Metal3Remediation,
    remediation_template: Metal3RemediationTemplate,
}
