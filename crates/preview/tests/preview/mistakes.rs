use crate::fixture::{assert_refused, errors, host, lines, machine, object, run, template};

fn vlan(fields: &str) -> String {
    let vlan = format!("{{id: v, vlanLink: e, macAddress: {{}}, {fields}}}");
    object(
        "Metal3DataTemplate",
        "t",
        &format!("spec: {{networkData: {{links: {{vlans: [{vlan}]}}}}}}"),
    )
}

fn older(document: &str) -> String {
    document.replace(
        "infrastructure.cluster.x-k8s.io/v1beta2",
        "infrastructure.cluster.x-k8s.io/v1beta1",
    )
}

#[test]
fn each_mistake_is_named_with_its_remedy() {
    let image = |field| {
        object(
            "Metal3Machine",
            "m",
            &format!("spec: {{image: {{url: u, checksum: c, {field}: raw}}}}"),
        )
    };
    let bare = |rest| object("BareMetalHost", "h", rest);
    let pool = |spec| object("IPPool", "p", &format!("spec: {{namePrefix: p, {spec}}}"));
    for (input, expected) in [
        (vlan("vlanId: 3"), "vlans[0].vlanId: unknown field; did you mean vlanID?"),
        (vlan("vlanID: 3, mut: 1500"), "mut: unknown field; did you mean mtu?"),
        (vlan("vlanID: 3, fromHostInterface: e"), "unknown field; it belongs under macAddress"),
        (vlan("vlanID: 3, colour: red"), "unknown field; the fields here are id, macAddress, mtu,"),
        (image("format"), "spec.image.format: unknown field; in v1beta2 it is diskFormat"),
        (older(&image("diskFormat")), "diskFormat: unknown field; in v1beta1 it is format"),
        (template("prefixesFromIPPool: []"), "in v1beta2 it is prefixesFromPool"),
        (
            object("Metal3Cluster", "c", "spec: {noCloudProvider: true}"),
            "it is cloudProviderEnabled, which means the opposite",
        ),
        (host("h, lables: {}"), "metadata.lables: unknown field; did you mean labels?"),
        (
            bare("spec: {consumerref: {name: x}}"),
            "spec.consumerref: unknown field; did you mean consumerRef?",
        ),
        (bare("spec: {bootMacAddress: x}"), "did you mean bootMACAddress?"),
        (bare("spec: {rootDeviceHint: {}}"), "did you mean rootDeviceHints?"),
        (bare("Spec: {}"), "h: Spec: unknown field; did you mean spec?"),
        (bare("consumerRef: {name: x}"), "consumerRef: unknown field; it belongs under spec"),
        (bare("spec: {bmc: {consumerRef: {}}}"), "it belongs one level up"),
        (bare("spec: {image: {URL: u}}"), "spec.image.URL: unknown field; did you mean url?"),
        (
            bare("status: {hardware: {nics: [{Name: e}]}}"),
            "nics[0].Name: unknown field; did you mean name?",
        ),
        (object("Machine", "m", "spec: {failuredomain: a}"), "did you mean failureDomain?"),
        (vlan(""), "vlans[0].vlanID: is required"),
        (vlan("vlanID: '3'"), "vlanID: expected an integer, found the string \"3\""),
        (vlan("vlanID: 5000"), "vlanID: 5000 is more than 4096"),
        (vlan("vlanID: 3, vlanID: 4"), "vlanID: is already set on line 5"),
        (vlan("vlanID: 3, name: 0a"), "name: \"0a\" does not match ^"),
        (template("strings: [{key: k, value: no}]"), "found the boolean false; put it in quotes"),
        (template("strings: {key: k}"), "strings: expected a list, found a mapping"),
        (template("namespaces: [{key: k}, {key: k}]"), "[1]: \"k\" is already listed on line 5"),
        (template("objectNames: [{key: k, object: host}]"), "\"host\" is not one of machine, "),
        (host("h, labels: {rack: 07}"), "labels.rack: expected a string, found the number 7"),
        (
            object("BareMetalHost", "h", "spec:\n  online: 'x'"),
            "f:6: BareMetalHost h: spec.online: ",
        ),
        (pool("gateway: 192.0.2.256"), "gateway: \"192.0.2.256\" is not an IP address"),
        (pool("pools: [{subnet: 192.0.2.0}]"), "is not an address with a prefix length"),
        (host("Rack_1"), "metadata.name: \"Rack_1\" is not a name"),
        (host("null"), "metadata.name: is required"),
        (
            host("h") + &host("h, labels: {a: b}"),
            "f:7: BareMetalHost h: is also defined, differently, at f:2",
        ),
        (host("h") + &host("i").replace("---", ""), "f:8: a second kind in one document"),
        (
            object("Metal3Datatemplate", "t", ""),
            "f:3: kind: unknown kind Metal3Datatemplate; did you mean",
        ),
        (template("").replace("v1beta2", "v1alpha5"), "f:2: apiVersion: Metal3DataTemplate needs "),
        (
            pool("").replace("ipam.metal3.io", "ipam.metal.io"),
            "IPPool needs ipam.metal3.io/v1alpha1",
        ),
        (machine("a") + &host("h"), "spec.dataTemplate: Metal3DataTemplate t is not in the input"),
    ] {
        assert_refused(&[input], expected);
    }
}

#[test]
fn all_mistakes_come_at_once_in_the_order_of_their_lines() {
    let first = object("IPPool", "p", "spec:\n  namePrefix: p\n  prefx: 24\n  gatway: 192.0.2.1");
    assert_eq!(
        errors(&[first, template("strigns: []")]),
        [
            "f:7: IPPool p: spec.prefx: unknown field; did you mean prefix?",
            "f:8: IPPool p: spec.gatway: unknown field; did you mean gateway?",
            "f:13: Metal3DataTemplate t: spec.metaData.strigns: unknown field; did you mean strings?",
        ]
    );
}

#[test]
fn a_renderers_fault_points_at_the_field_as_it_was_written() {
    let spec = "spec:\n  clusterName: c\n  metaData:\n    gatewaysFromIPPool:\n    \
                - {key: k, name: No_Name, apiGroup: '', kind: ''}";
    assert_eq!(
        errors(&[older(&object("Metal3DataTemplate", "t", spec)), machine("a"), host("h")]),
        ["f:9: Metal3DataTemplate t: spec.metaData.gatewaysFromIPPool[0]: \
          \"No_Name\" cannot be the name of a pool (machine a)"]
    );
}

#[test]
fn a_hosts_field_that_is_like_none_may_be_a_later_releases() {
    let outcome =
        run(&[template(""), machine("a"), object("BareMetalHost", "h", "spec: {zone: 1}")]);
    assert!(lines(&outcome.warnings)[0].contains("spec.zone: unknown field; the fields here are"));
}
