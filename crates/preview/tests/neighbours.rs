//! No field of the neighbours' published CRDs is taken for a misspelling.
#![cfg(test)]

use std::{env, fs, path::Path};

use ferrule_preview::{Input, plan::Site};
use serde_json::{Value, json};

/// An object with every field. Values are left out, since the names are what is judged.
fn every_field(schema: &Value) -> Value {
    match (schema["properties"].as_object(), schema["items"]["properties"].is_object()) {
        (Some(fields), _) => fields.iter().map(|(name, it)| (name, every_field(it))).collect(),
        (None, true) => json!([every_field(&schema["items"])]),
        (None, false) => Value::Null,
    }
}

#[test]
fn every_published_field_is_accepted() {
    let reference = env::var_os("FERRULE_REFERENCE_DIR").expect("set FERRULE_REFERENCE_DIR");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(reference);
    let mut tried = 0;
    for file in fs::read_dir(folder.join("crds/foreign")).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        let crd = &serde_saphyr::from_str::<Value>(&text).unwrap()["spec"];
        for version in crd["versions"].as_array().unwrap() {
            let [group, name, kind] = [&crd["group"], &version["name"], &crd["names"]["kind"]]
                .map(|it| it.as_str().unwrap());
            let api_version = format!("{group}/{name}");
            if ferrule_api::view_schema(&api_version, kind).is_none() {
                continue;
            }
            let mut object = every_field(&version["schema"]["openAPIV3Schema"]);
            (object["apiVersion"], object["kind"]) = (json!(api_version), json!(kind));
            object["metadata"] = json!({"name": "x"});
            let notes =
                match Site::read(&[Input { name: "f".into(), text: object.to_string() }], None) {
                    Ok(site) => site.warnings,
                    Err(refusal) => refusal.errors,
                };
            let unknown =
                notes.iter().map(ToString::to_string).filter(|it| it.contains("unknown field"));
            assert_eq!(unknown.collect::<Vec<_>>(), [""; 0], "{api_version}");
            tried += 1;
        }
    }
    assert!(tried >= 7, "{tried}");
}
