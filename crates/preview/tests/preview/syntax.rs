use serde_json::{Value, json};

use crate::fixture::{assert_refused, host, machine, object, pairs, run, template, values};

fn json_objects() -> [Value; 2] {
    let api_version = "infrastructure.cluster.x-k8s.io/v1beta1";
    [
        json!({"apiVersion": "metal3.io/v1alpha1", "kind": "BareMetalHost", "metadata": {"name": "h"}}),
        json!({"apiVersion": api_version, "kind": "Metal3Machine", "metadata": {"name": "a"}, "spec": {}}),
    ]
}

#[test]
fn manifests_are_read_however_people_keep_them() {
    let plain = template("") + &machine("a") + &host("h");
    let [json_host, json_machine] = json_objects();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": json_objects()});
    let typed_list = "---\napiVersion: metal3.io/v1alpha1\nkind: BareMetalHostList\n\
                      items: [{metadata: {name: h}}]\n";
    let anchors = "---\nkind: List\nitems:\n\
        - &host {apiVersion: metal3.io/v1alpha1, kind: BareMetalHost, \
           metadata: {name: i, deletionTimestamp: 2030-01-01T00:00:00Z}}\n\
        - {<<: *host, metadata: {name: h}}\n";
    let unrelated = "---\nreplicas: 3\n---\nplain text\n---\n\
        {apiVersion: crd.projectcalico.org/v1, kind: IPPool, spec: {cidr: x}}\n---\n\
        {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerMachine}\n";
    for input in [
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        format!("%YAML 1.1\n---\n# nothing\n---\n{plain}...\n---\n"),
        format!("{plain}{unrelated}"),
        format!("{plain}{plain}"),
        plain.replace("---\n", "---\r\n\u{feff}"),
        plain.replace("---\n", "\u{feff}---\n"),
        format!("\u{feff}{json_host:#}\r\n\u{feff}{json_machine}"),
        template("") + &machine("a") + typed_list,
        template("") + &machine("a") + anchors,
        format!("{list:#}").replace("  ", "\t"),
        json!(json_objects()).to_string(),
        format!("{json_host:#}\n{json_machine}"),
    ] {
        assert_eq!(pairs(&run(std::slice::from_ref(&input))), ["a@h"], "{input}");
    }
}

#[test]
fn json_may_hold_what_yaml_may_not() {
    let [mut host, mut machine] = json_objects();
    let odd = "a\u{7f}\u{85}\u{9f}\u{2028}\u{ffff}z";
    host["metadata"]["annotations"] = json!({"odd": odd, "k".repeat(2000): ""});
    machine["spec"]["dataTemplate"] = json!({"name": "t"});
    let entry = json!({"key": "k", "object": "baremetalhost", "annotation": "odd"});
    let mut template = json!({"kind": "Metal3DataTemplate", "metadata": {"name": "t"}});
    template["apiVersion"] = machine["apiVersion"].clone();
    template["spec"] = json!({"metaData": {"fromAnnotations": [entry]}});
    assert_eq!(values(&run(&[format!("{:#}", json!([host, machine, template]))]), "k"), [odd]);
}

#[test]
fn lines_are_counted_across_json_values() {
    let [host, mut machine] = json_objects();
    machine["spec"]["imag"] = json!({});
    assert_refused(&[format!("{host:#}\n{machine}")], "f:8: Metal3Machine a: spec.imag: ");
}

#[test]
fn broken_or_boundless_input_is_refused() {
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(9));
    let laughs = "l0: &l0 ha\n".to_owned() + &(1..30).map(level).collect::<String>();
    let wrap = |n: usize| format!("l{n}: &l{n} [*l{}]\n", n - 1);
    let tower = "l0: &l0 a\n".to_owned() + &(1..200).map(wrap).collect::<String>();
    for (input, expected) in [
        (object("Machine", "m", "spec: [a"), "not valid YAML or JSON"),
        ("a: 1\nb: *nowhere".to_owned(), "f:2: not valid YAML or JSON"),
        ("a:\u{a0}1\nb: 2".to_owned(), "a no-break space (U+00A0)"),
        ("```yaml\na: 1".to_owned(), "remove the Markdown fence"),
        ("a: &a [*a]".to_owned(), "f:1: an alias is inside its own anchor"),
        ("a: {<<: 1}".to_owned(), "<< needs a mapping"),
        ("a: 1\n\0".to_owned(), "f:2: this is not UTF-8 text"),
        (laughs, "f:7: aliases expand past the alias limit of 16 MiB"),
        (tower, "past the depth limit of 100"),
        ("[".repeat(200) + &"]".repeat(200), "past the depth limit of 100"),
    ] {
        assert_refused(&[input], expected);
    }
}
