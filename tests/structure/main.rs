//! The rules of docs/contributing/architecture.md, checked on the workspace. Each check also runs
//! on a small example that breaks its rule.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod cycles;
mod dependencies;
mod modules;
mod workspace;

use modules::Crate;

/// Crates that must not know Cluster API.
const NEUTRAL: [&str; 4] =
    ["ferrule-controller", "ferrule-hosts", "ferrule-openshift", "ferrule-hetzner-driver"];

#[test]
fn every_manifest_keeps_the_dependency_rule() {
    assert_eq!(dependencies::violations(&workspace::packages()), [""; 0]);
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let packages = workspace::packages();
    let roots = packages.iter().flat_map(|it| it.roots.iter().map(move |root| (&it.name, root)));
    let found: Vec<_> = roots
        .flat_map(|(name, root)| {
            cycles::find(&Crate::read(root)).into_iter().map(move |it| format!("{name}: {it}"))
        })
        .collect();
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

#[test]
fn neutral_crates_name_nothing_of_cluster_api() {
    let packages = workspace::packages();
    for name in NEUTRAL {
        let package = packages.iter().find(|it| it.name == name).unwrap();
        assert_eq!(cluster_api_names(&Crate::read(&package.roots[0])), [""; 0], "{name}");
    }
}

#[test]
fn a_name_of_cluster_api_is_found_in_imports_types_and_macros() {
    let source = "use ferrule_api::{bmo, capi::Machine};
        fn f(_: v1beta2::Metal3Cluster) { assert!(host.consumer::<Metal3Machine>().is_some()); }";
    assert_eq!(
        cluster_api_names(&Crate::of(&[("lib.rs", source)])),
        ["ferrule_api::capi::Machine", "v1beta2::Metal3Cluster", "Metal3Machine"]
    );
}

fn cluster_api_names(code: &Crate) -> Vec<String> {
    let is_banned = |name: &String| ["capi", "Metal3Machine", "Metal3Cluster"].contains(&&**name);
    let paths = code.modules.values().flat_map(|module| &module.paths);
    paths.filter(|path| path.iter().any(is_banned)).map(|path| path.join("::")).collect()
}
