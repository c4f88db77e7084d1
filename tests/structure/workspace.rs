//! The workspace's packages, as Cargo reports them.

use std::{path::PathBuf, process::Command};

use serde_json::Value;

pub struct Package {
    pub name: String,
    /// Without those of its tests and its build script.
    pub dependencies: Vec<String>,
    /// The root files of its library and its programs.
    pub roots: Vec<PathBuf>,
}

pub fn packages() -> Vec<Package> {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let package = |package: &Value| {
        let dependencies = items(&package["dependencies"]).filter(|it| it["kind"].is_null());
        let targets = items(&package["targets"])
            .filter(|it| it["kind"][0] == "lib" || it["kind"][0] == "bin");
        Package {
            name: text(&package["name"]),
            dependencies: dependencies.map(|it| text(&it["name"])).collect(),
            roots: targets.map(|it| text(&it["src_path"]).into()).collect(),
        }
    };
    items(&metadata["packages"]).map(package).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}
