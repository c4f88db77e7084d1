//! What was written in v1beta1 reads back as it was written.

use ferrule_api::{
    convert_as_written,
    names::annotation::{CONVERSION_DATA, V1BETA1_SPELLING},
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::{NEW, OLD, arbitrary, convert};

fn through_the_webhook(object: &Value, api_version: &str) -> Value {
    serde_json::from_str(&convert_as_written(&object.to_string(), api_version).unwrap()).unwrap()
}

/// Empties the values that the bits of `choice` pick.
fn hollow(name: &str, value: &mut Value, choice: &mut u64) {
    *choice = choice.rotate_left(5);
    match value {
        _ if name == "timeout" => {}
        Value::String(text) if choice.is_multiple_of(3) => text.clear(),
        Value::Number(_) if choice.is_multiple_of(2) => *value = json!(0),
        Value::Array(items) if choice.is_multiple_of(7) => items.clear(),
        Value::Array(items) => items.iter_mut().for_each(|item| hollow(name, item, choice)),
        Value::Object(fields) if choice.is_multiple_of(11) => fields.clear(),
        Value::Object(fields) => {
            if let Some(enabled) = fields.get("cloudProviderEnabled") {
                fields.insert("noCloudProvider".into(), json!(enabled == false));
            }
            fields.iter_mut().for_each(|(name, child)| hollow(name, child, choice));
        }
        _ => {}
    }
}

#[test]
fn any_spec_reads_back_as_it_was_written_and_is_stored_as_it_means() {
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 100,
        ..Default::default()
    };
    for kind in [
        "Metal3Cluster",
        "Metal3ClusterTemplate",
        "Metal3Data",
        "Metal3DataClaim",
        "Metal3DataTemplate",
        "Metal3Machine",
        "Metal3MachineTemplate",
        "Metal3Remediation",
        "Metal3RemediationTemplate",
    ] {
        proptest!(config.clone(), |(mut object in arbitrary::object(OLD, kind), mut choice: u64)| {
            prop_assume!(object["spec"].is_object());
            hollow("", &mut object["spec"], &mut choice);
            let stored = through_the_webhook(&object, NEW);
            prop_assert_eq!(&stored["spec"], &convert(object.clone(), NEW).unwrap()["spec"]);
            let read = through_the_webhook(&stored, OLD);
            prop_assert_eq!(&read["spec"], &object["spec"]);
            prop_assert_eq!(through_the_webhook(&read, NEW), stored);
        });
    }
}

#[test]
fn an_annotation_that_would_change_the_meaning_is_ignored() {
    let spec = json!({"failureDomain": "a"});
    for patch in [
        json!([{"op": "replace", "path": "/failureDomain", "value": "b"}]).to_string(),
        json!([{"op": "replace", "path": "", "value": 7}]).to_string(),
        json!([{"op": "copy", "from": "", "path": "/again"}]).to_string(),
        "{".to_owned(),
    ] {
        let metadata = json!({"annotations": {V1BETA1_SPELLING: patch}});
        let stored =
            json!({"apiVersion": NEW, "kind": "Metal3Machine", "metadata": metadata, "spec": spec});
        let read = through_the_webhook(&stored, OLD);
        let annotations: Vec<_> =
            read["metadata"]["annotations"].as_object().unwrap().keys().collect();
        assert_eq!((&read["spec"], annotations), (&spec, vec![&CONVERSION_DATA.to_owned()]));
    }
}
