//! Holds `check --capm3` against the published CRDs in `$FERRULE_REFERENCE_DIR/crds`.

#![cfg(test)]

use std::{env, fs, path::Path};

use ferrule_check::{Snapshot, capm3};
use serde_json::{Map, Value, json};

/// A value in which every field of `ours` is set. Adds to `own` the paths that `theirs` lacks.
fn fill(path: &str, ours: &Value, theirs: &Value, own: &mut Vec<String>) -> Value {
    if let Some(fields) = ours["properties"].as_object() {
        let filled = fields.iter().map(|(name, schema)| {
            let (path, published) = (format!("{path}.{name}"), &theirs["properties"][name]);
            if theirs.is_object() && published.is_null() {
                own.push(path.clone());
            }
            (name.clone(), fill(&path, schema, published, own))
        });
        return filled.collect::<Map<_, _>>().into();
    }
    match ours["type"].as_str() {
        Some("array") => {
            json!([fill(&format!("{path}[0]"), &ours["items"], &theirs["items"], own)])
        }
        // A user's key may be the name of a field.
        Some("object") => {
            let [ours, theirs] = [ours, theirs].map(|it| &it["additionalProperties"]);
            json!({"slot": fill(&format!("{path}.slot"), ours, theirs, own)})
        }
        Some("boolean") => json!(true),
        Some("integer") => json!(1),
        _ => json!("text"),
    }
}

#[test]
fn exactly_the_fields_that_capm3_lacks_are_listed_in_every_kind_and_version() {
    let root = env::var_os("FERRULE_REFERENCE_DIR").expect("FERRULE_REFERENCE_DIR must be set");
    let mut found = 0;
    for crd in ferrule_api::crds() {
        let (group, names) = (&crd.spec.group, &crd.spec.names);
        let file = Path::new(&root).join(format!("crds/capm3/{group}_{}.yaml", names.plural));
        let published: Value = serde_saphyr::from_str(&fs::read_to_string(file).unwrap()).unwrap();
        for version in &crd.spec.versions {
            let mut theirs = published["spec"]["versions"].as_array().unwrap().iter();
            let theirs = theirs.find(|it| it["name"] == version.name).unwrap();
            let [ours, theirs] = [json!(version), theirs.clone()]
                .map(|it| it["schema"]["openAPIV3Schema"]["properties"]["spec"].clone());
            let (api_version, mut own) = (format!("{group}/{}", version.name), Vec::new());
            let spec = fill("spec", &ours, &theirs, &mut own);
            let object = json!({"apiVersion": api_version, "kind": names.kind, "metadata": {}, "spec": spec});

            let losses =
                capm3::check(&Snapshot::default(), &[serde_json::from_value(object).unwrap()]);
            let listed: Vec<_> = losses.into_iter().filter_map(|loss| loss.field).collect();
            own.sort();
            assert_eq!(listed, own, "{api_version} {}", names.kind);
            found += own.len();
        }
    }
    assert!(found > 0);
}
