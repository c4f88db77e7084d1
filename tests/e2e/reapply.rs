//! A manifest that is applied again changes nothing, and reads as it was written.

use std::fs;

use futures::future::join_all;

use ferrule_harness::*;

tests! {
    kubectl_finds_empty_values_unchanged,
    kubectl_finds_the_examples_unchanged,
    any_manifest_is_a_no_op_the_second_time,
    a_spelling_outlasts_the_reconcilers_writes_but_not_an_edit,
}

const CASES: usize = 12;

async fn kubectl_finds_empty_values_unchanged(t: &T) {
    let route = json!({"network": "0.0.0.0", "prefix": 0, "gateway": {"string": "192.0.2.1"}});
    let mut data = template("t").with(json!({"apiVersion": DATA_TEMPLATE.v1beta1().api_version}));
    data["spec"]["networkData"]["networks"]["ipv4"][0]["routes"] = json!([route]);
    data["spec"]["metaData"]["indexes"] = json!([{"key": "i", "offset": 0}]);
    let anywhere = json!({"image": {"url": "oci://example.com/os"}, "hostSelector": {}});
    let machines = json!({"template": {"spec": anywhere}});
    let machines = with_spec(METAL3_MACHINE_TEMPLATE.v1beta1(), "w", machines);
    let mut objects = vec![data, machines];
    // Admission replaces these with defaults.
    let endpoint = json!({"controlPlaneEndpoint": {"host": "192.0.2.2", "port": 0}});
    let strategy = json!({"template": {"spec": {"strategy": {"retryLimit": 0}}}});
    objects.push(with_spec(METAL3_CLUSTER.v1beta1(), "c", endpoint));
    objects.push(with_spec(REMEDIATION_TEMPLATE.v1beta1(), "r", strategy));
    t.applies_once(&objects).await;
}

async fn kubectl_finds_the_examples_unchanged(t: &T) {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|file| file.extension() == Some("yaml".as_ref())).collect();
    assert!(files.len() >= 3, "{files:?}");
    for (number, file) in files.iter().enumerate() {
        let objects = ferrule_sandbox::parse_manifest("", &fs::read_to_string(file).unwrap());
        let local = |object: Value| object.with(json!({"metadata": {"namespace": null}}));
        let objects: Vec<_> = objects.unwrap().into_iter().map(local).collect();
        let t = t.in_namespace(&format!("{}-{number}", t.ns)).await;
        t.applies_once(&objects).await;
        t.finish().await;
    }
}

/// A full spec of each kind, in v1beta1's spelling and in v1beta2's.
fn seeds() -> Vec<(Kind, Value)> {
    let mut seeds = vec![(IP_POOL, pool("p")["spec"].take())];
    for (kind, [older, newer]) in crate::versions::specs() {
        seeds.extend([(kind.v1beta1(), older), (kind, newer)]);
    }
    let bonded =
        ferrule_sandbox::parse_manifest("bonded", include_str!("../../examples/bonded.yaml"));
    let bonded = bonded.unwrap().into_iter().find(|it| it["kind"] == DATA_TEMPLATE.name).unwrap();
    let reference =
        json!({"name": "t", "kind": DATA_TEMPLATE.name, "apiVersion": DATA_TEMPLATE.api_version});
    seeds.extend([
        (DATA_TEMPLATE, bonded["spec"].clone()),
        (
            DATA_TEMPLATE.v1beta1(),
            template("t")["spec"].take().with(json!({"templateReference": "x"})),
        ),
        (DATA_CLAIM.v1beta1(), json!({"template": reference})),
        (METAL3_CLUSTER.v1beta1(), json!({"noCloudProvider": true})),
        (REMEDIATION.v1beta1(), json!({"strategy": {"type": "Reboot", "timeout": "300s"}})),
    ]);
    seeds
}

/// Sets some fields that are absent to the empty value of their type, at any depth.
fn pad(value: &mut Value, schema: &Value, random: &mut fastrand::Rng) {
    for item in value.as_array_mut().into_iter().flatten() {
        pad(item, &schema["items"], random);
    }
    let Some(fields) = value.as_object_mut() else { return };
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let is_free = ["enum", "pattern", "minLength", "minItems", "required", "minProperties"]
            .iter()
            .all(|rule| field[rule].is_null());
        let empty = match field.text("/type") {
            // The two would contradict each other.
            _ if name.ends_with("CloudProvider") || name == "cloudProviderEnabled" => None,
            _ if !is_free || random.u8(..3) > 0 => None,
            "object" => Some(json!({})),
            "array" => Some(json!([])),
            "string" => Some(json!("")),
            "boolean" => Some(json!(false)),
            _ => field["minimum"].as_i64().is_none_or(|it| it <= 0).then(|| json!(0)),
        };
        if let Some(empty) = empty {
            fields.entry(name).or_insert(empty);
        }
        fields.get_mut(name).into_iter().for_each(|child| pad(child, field, random));
    }
}

async fn any_manifest_is_a_no_op_the_second_time(t: &T) {
    // No more than the schemas may refuse, or too few would be left.
    t.skip_admission().await;
    let mut random = fastrand::Rng::with_seed(17);
    for (number, (kind, seed)) in seeds().into_iter().enumerate() {
        let schema = ferrule_api::json_schema(kind.api_version, kind.name).unwrap();
        let objects = (0..CASES).map(|case| {
            let mut spec = seed.clone();
            pad(&mut spec, &schema["properties"]["spec"], &mut random);
            let paused =
                with_spec(kind, &format!("o{number}-{case}"), spec).with(annotated(PAUSED, ""));
            (paused, case % 2 == 0)
        });
        let objects: Vec<_> = objects.collect();
        let tried = objects.iter().map(|(object, is_server)| applies_twice(t, object, *is_server));
        let accepted = join_all(tried).await.into_iter().filter(|it| *it).count();
        assert!(accepted >= CASES / 2, "{accepted} of {kind:?} were accepted");
    }
    t.tolerate(Rule::DanglingData);
}

/// Says whether the object was accepted at all.
async fn applies_twice(t: &T, object: &Value, is_server_side: bool) -> bool {
    let first = if is_server_side {
        t.server_apply(object, &[STRICT]).await
    } else {
        t.post(object, &[STRICT]).await
    };
    if first.code >= 300 {
        return false;
    }
    let second = if is_server_side {
        t.server_apply(object, &[STRICT]).await
    } else {
        t.merge(object, &[STRICT]).await
    };
    let stored = second.accepted();
    assert_eq!(
        (stored.at("/metadata/generation"), &stored["spec"]),
        (&json!(1), &first.body["spec"]),
        "{object}"
    );
    assert!(contains(&stored["spec"], &object["spec"]), "{object} reads as {stored}");
    true
}

/// As a GitOps tool compares: whatever the manifest says is so.
fn contains(stored: &Value, written: &Value) -> bool {
    match (stored, written) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(name, value)| contains(&stored[name], value))
        }
        (Value::Array(all), Value::Array(items)) => {
            all.len() == items.len() && all.iter().zip(items).all(|(a, b)| contains(a, b))
        }
        _ => stored == written,
    }
}

async fn a_spelling_outlasts_the_reconcilers_writes_but_not_an_edit(t: &T) {
    let older = METAL3_MACHINE.v1beta1();
    t.site(1).await;
    let spec = json!({"image": {"diskFormat": null}, "hostSelector": {}});
    t.add_machine("m", json!({"apiVersion": older.api_version, "spec": spec})).await;
    assert!(t.running("m").await.at("/spec/hostSelector").is_null());
    assert_eq!(t.get(older, "m").await["spec"]["hostSelector"], json!({}));

    let selector = json!({"names": ["h0"]});
    t.patch(METAL3_MACHINE, "m", json!({"spec": {"hostSelector": selector}})).await;
    assert_eq!(t.get(older, "m").await["spec"]["hostSelector"], selector);
}
