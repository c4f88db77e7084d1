//! Which crate may depend on which.

use crate::workspace::Package;

/// Each crate may use the listed ones, and whatever those may use. Names are without `ferrule-`.
const MAY_USE: [(&str, &[&str]); 8] = [
    ("controller", &["service"]),
    ("common", &["controller", "api", "proto", "wire", "providers", "admission", "ipam"]),
    ("hosts", &["common"]),
    ("pools", &["common"]),
    ("capi", &["hosts", "pools"]),
    ("openshift", &["hosts"]),
    ("hetzner-driver", &["controller", "api"]),
    ("reconciler", &["capi", "openshift"]),
];

/// These decide from the request alone, so nothing that they use may know Kubernetes.
const SERVICES: [&str; 4] = ["host-selector", "ipam", "data-renderer", "ipam-netbox"];
const KUBERNETES: [&str; 2] = ["kube", "k8s-openapi"];

pub fn violations(packages: &[Package]) -> Vec<String> {
    let mut found = Vec::new();
    for package in packages {
        let name = short(&package.name);
        if MAY_USE.iter().any(|(ruled, _)| *ruled == name) {
            let ours = package.dependencies.iter().filter_map(|it| it.strip_prefix("ferrule-"));
            let refused = ours.filter(|used| !may_use(name, used));
            found.extend(refused.map(|used| format!("{name} may not use {used}")));
        }
        if SERVICES.contains(&name) && uses_kubernetes(packages, &package.name) {
            found.push(format!("{name} may not use Kubernetes' libraries"));
        }
    }
    found
}

fn short(name: &str) -> &str {
    name.strip_prefix("ferrule-").unwrap_or(name)
}

fn may_use(name: &str, used: &str) -> bool {
    let mut listed = MAY_USE.iter().filter(|(ruled, _)| *ruled == name).flat_map(|row| row.1);
    listed.any(|it| *it == used || may_use(it, used))
}

fn uses_kubernetes(packages: &[Package], name: &str) -> bool {
    let mut used = packages.iter().filter(|it| it.name == name).flat_map(|it| &it.dependencies);
    KUBERNETES.contains(&name) || used.any(|it| uses_kubernetes(packages, it))
}

#[test]
fn a_manifest_that_breaks_the_rule_is_found() {
    let package = |name: &str, dependencies: &[&str]| Package {
        name: format!("ferrule-{name}"),
        dependencies: dependencies.iter().map(ToString::to_string).collect(),
        roots: Vec::new(),
    };
    let packages = [
        package("capi", &["ferrule-hosts", "ferrule-service", "kube"]),
        package("hosts", &["ferrule-pools"]),
        package("controller", &["ferrule-api"]),
        package("ipam", &["ferrule-wire"]),
        package("wire", &["kube"]),
    ];
    let expected = [
        "hosts may not use pools",
        "controller may not use api",
        "ipam may not use Kubernetes' libraries",
    ];
    assert_eq!(violations(&packages), expected);
}
