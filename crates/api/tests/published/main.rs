//! Holds the types against the published CRDs in `$FERRULE_REFERENCE_DIR/crds`.

#![cfg(test)]

mod narrower;

use std::{env, fs, path::Path};

use ferrule_api::{bmo, capi};
use kube::Resource;
use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Value, json};

fn read(path: &Path) -> Value {
    serde_saphyr::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

fn folder(name: &str) -> std::path::PathBuf {
    let root = env::var_os("FERRULE_REFERENCE_DIR").expect("FERRULE_REFERENCE_DIR must be set");
    Path::new(&root).join("crds").join(name)
}

fn capm3() -> Vec<Value> {
    let crds: Vec<_> =
        fs::read_dir(folder("capm3")).unwrap().map(|entry| read(&entry.unwrap().path())).collect();
    assert_eq!(crds.len(), ferrule_api::crds().len());
    crds
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[test]
fn no_schema_lacks_a_field_or_is_narrower() {
    let mut faults = Vec::new();
    for crd in capm3() {
        let [group, kind] =
            [&crd["spec"]["group"], &crd["spec"]["names"]["kind"]].map(|it| it.as_str().unwrap());
        for version in list(&crd["spec"]["versions"]) {
            let api_version = format!("{group}/{}", version["name"].as_str().unwrap());
            let ours = ferrule_api::json_schema(&api_version, kind).unwrap();
            let theirs = &version["schema"]["openAPIV3Schema"];
            narrower::compare(&format!("{api_version} {kind}"), &ours, theirs, &mut faults);
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn names_labels_and_subresources_are_the_published_ones() {
    let ours = json!(ferrule_api::crds());
    for theirs in capm3() {
        let name = &theirs["metadata"]["name"];
        let ours = list(&ours).iter().find(|crd| crd["metadata"]["name"] == *name).unwrap();
        for key in ["group", "names", "scope"] {
            assert_eq!(ours["spec"][key], theirs["spec"][key], "{name}");
        }
        for (key, value) in theirs["metadata"]["labels"].as_object().into_iter().flatten() {
            assert_eq!(&ours["metadata"]["labels"][key], value, "{name}");
        }
        let [ours, theirs] = [ours, &theirs].map(|crd| {
            let stored = list(&crd["spec"]["versions"]).iter().find(|it| it["storage"] == true);
            stored.map(|it| (it["name"].clone(), it["subresources"]["status"].is_object())).unwrap()
        });
        // Ferrule adds a status to machine templates, for the autoscaler.
        let is_added = *name == "metal3machinetemplates.infrastructure.cluster.x-k8s.io";
        assert_eq!(ours, (theirs.0, theirs.1 || is_added), "{name}");
    }
}

/// Reading is lenient, so a misspelled key in a view would silently read as unset.
#[test]
fn every_field_of_a_view_exists_in_the_real_kind() {
    fn strangers<K: Resource<DynamicType = ()> + JsonSchema>() -> Vec<String> {
        let source = if K::kind(&()) == "HostDeployPolicy" { "hostclaim" } else { "foreign" };
        let crd = read(&folder(source).join(format!("{}_{}.yaml", K::group(&()), K::plural(&()))));
        assert_eq!(crd["spec"]["names"]["kind"], *K::kind(&()));
        let version =
            list(&crd["spec"]["versions"]).iter().find(|it| it["name"] == *K::version(&()));
        let settings = SchemaSettings::openapi3().with(|it| it.inline_subschemas = true);
        let view = settings.into_generator().into_root_schema_for::<K>().to_value();
        let mut faults = Vec::new();
        walk(&K::kind(&()), &view, &version.unwrap()["schema"]["openAPIV3Schema"], &mut faults);
        faults
    }

    fn walk(path: &str, view: &Value, real: &Value, faults: &mut Vec<String>) {
        let is_untyped = view["type"].is_null() && real.is_object();
        if view["type"] != real["type"] && !is_untyped {
            return faults.push(format!("{path}: {} and {}", view["type"], real["type"]));
        }
        if view["items"].is_object() {
            walk(path, &view["items"], &real["items"], faults);
        }
        for (name, child) in view["properties"].as_object().into_iter().flatten() {
            let for_v1beta1 = name == "apiVersion" && real["properties"]["apiGroup"].is_object();
            if !for_v1beta1 {
                walk(&format!("{path}.{name}"), child, &real["properties"][name], faults);
            }
        }
    }

    let faults = [
        strangers::<bmo::BareMetalHost>(),
        strangers::<bmo::HardwareData>(),
        strangers::<bmo::HostDeployPolicy>(),
        strangers::<capi::Cluster>(),
        strangers::<capi::Machine>(),
        strangers::<capi::MachineSet>(),
        strangers::<capi::MachineDeployment>(),
        strangers::<capi::IPAddressClaim>(),
        strangers::<capi::IPAddress>(),
    ]
    .concat();
    assert!(faults.is_empty(), "{faults:#?}");
}
