//! What going back to CAPM3 would lose. `../published.rs` covers each field.

use ferrule_api::names::annotation;
use ferrule_check::{Snapshot, capm3};
use serde_json::json;

use crate::fleet::{INFRA, annotate, fleet, parse};

fn lost(snapshot: &Snapshot) -> Vec<String> {
    let losses = capm3::check(snapshot, &[]).into_iter();
    losses.map(|loss| format!("{} {}", loss.objects[0].name, loss.field.unwrap())).collect()
}

#[test]
fn an_annotation_is_listed_only_if_it_has_an_effect() {
    let mut s = fleet(1);
    annotate(&mut s.ip_claims[0], annotation::LEASE, "key");
    annotate(&mut s.ip_addresses[0], annotation::PROVIDER, "default");
    assert_eq!(lost(&s), [""; 0]);
    annotate(&mut s.hosts[0], annotation::PROTECTED, "");
    annotate(&mut s.capi_addresses[0], annotation::REUSABLE_AFTER, "2030-01-01T00:00:00Z");
    let expected = [
        "p-vip metadata.annotations[ferrule.io/reusable-after]",
        "h0 metadata.annotations[ferrule.io/protected]",
    ];
    assert_eq!(lost(&s), expected);
}

#[test]
fn a_pool_is_listed_while_a_former_provider_or_a_replaced_default_has_its_leases() {
    for annotations in [
        [(annotation::LEASE, "key"), (annotation::PROVIDERS_ASKED, "default,netbox")],
        [(annotation::PROVIDER, "default"), (annotation::PROVIDER_DIGEST, "0a")],
        [(annotation::PROVIDER, "default"), ("ferrule.io/servers", "default@0a")],
    ] {
        let mut s = fleet(1);
        for (key, value) in annotations {
            annotate(&mut s.ip_addresses[0], key, value);
        }
        assert_eq!(lost(&s), ["p spec.provider"]);
    }
}

#[test]
fn a_field_that_says_nothing_is_no_loss() {
    let spec = json!({"hostSelector": {"names": [], "hardware": {"cpu": {}}}, "placement": null});
    let machine =
        json!({"apiVersion": INFRA, "kind": "Metal3Machine", "metadata": {}, "spec": spec});
    assert_eq!(capm3::check(&Snapshot::default(), &[parse(machine)]), []);
}

#[test]
fn a_disabled_cleaning_mode_is_listed_if_the_one_above_would_replace_it() {
    for (host, machine, template, expected) in [
        ("disabled", "metadata", "metadata", Some("h0")),
        ("disabled", "disabled", "metadata", Some("m0")),
        ("disabled", "disabled", "disabled", None),
        ("metadata", "metadata", "metadata", None),
    ] {
        let mut s = fleet(1);
        s.hosts[0].spec.automated_cleaning_mode = parse(json!(host));
        s.machines[0].spec.automated_cleaning_mode = parse(json!(machine));
        annotate(&mut s.machines[0], annotation::CLONED_FROM_NAME, "workers");
        let template = parse(json!({
            "apiVersion": INFRA, "kind": "Metal3MachineTemplate",
            "metadata": {"namespace": "ns", "name": "workers"},
            "spec": {"template": {"spec": {"automatedCleaningMode": template}}},
        }));
        let losses = capm3::check(&s, &[template]);
        let names: Vec<_> = losses.iter().map(|loss| &*loss.objects[0].name).collect();
        assert_eq!(names, expected.as_slice());
    }
}
