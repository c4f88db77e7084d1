use ferrule_admission::defaults;

use super::*;

/// The spec after the patch. A second round must find nothing to add.
fn defaulted(object: &Value) -> Value {
    let patch: json_patch::Patch = serde_json::from_value(json!(defaults(object))).unwrap();
    let mut object = object.clone();
    json_patch::patch(&mut object, &patch).unwrap();
    assert_eq!(defaults(&object), []);
    object["spec"].take()
}

#[test]
fn a_cluster_gets_a_port_for_its_host_and_no_cloud_provider() {
    for (spec, added) in [
        ("unknown: [1]", "cloudProviderEnabled: false"),
        ("cloudProviderEnabled: true, controlPlaneEndpoint: {host: ''}", ""),
        ("noCloudProvider: false, controlPlaneEndpoint: {host: h, port: 443}", ""),
        (
            "controlPlaneEndpoint: {host: h, port: 0, unknown: 1}",
            "cloudProviderEnabled: false, controlPlaneEndpoint: {port: 6443}",
        ),
    ] {
        assert_eq!(defaulted(&object("Metal3Cluster", spec)), with(&yaml(spec), added), "{spec}");
    }
    let bare = with(&object("Metal3Cluster", ""), "spec: null");
    assert_eq!(defaulted(&bare), yaml("cloudProviderEnabled: false"));
}

#[test]
fn a_remediation_template_gets_what_its_strategy_lacks() {
    let strategy = |text: &str| format!("template: {{spec: {{strategy: {{{text}}}}}}}");
    let template = |spec: &str| object("Metal3RemediationTemplate", spec);
    for (object, expected) in [
        (template(""), "type: Reboot, retryLimit: 1, timeoutSeconds: 600"),
        (
            older(&template(&strategy("retryLimit: 0"))),
            "type: Reboot, retryLimit: 1, timeout: 600s",
        ),
        (
            template(&strategy("retryLimit: 3, timeoutSeconds: 100")),
            "type: Reboot, retryLimit: 3, timeoutSeconds: 100",
        ),
    ] {
        assert_eq!(defaulted(&object), yaml(&strategy(expected)));
    }
}

#[test]
fn a_deleted_or_malformed_object_is_left_as_it_is() {
    let cluster = object("Metal3Cluster", "");
    for object in [
        with(&cluster, "metadata: {deletionTimestamp: '2030-01-01T00:00:00Z'}"),
        with(&cluster, "spec: [1]"),
        object("Metal3RemediationTemplate", "template: text"),
        json!(7),
    ] {
        assert_eq!(defaults(&object), [], "{object}");
    }
}
