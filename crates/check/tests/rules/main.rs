//! Each rule, on states that break it and on neighbouring states that do not.

#![cfg(test)]

mod capm3;
mod clashes;
mod fleet;
mod leases;

use ferrule_api::{ObjectRef, names::annotation};
use ferrule_check::{Holds, ObjectId, Rule, Rule::*, Snapshot, check};
use fleet::{INFRA, annotate, delete, fleet, parse, unfinalize, wipe};
use serde_json::json;

const REBOOT: &str = "reboot.metal3.io/metal3-remediation-uid-r";

/// Edits a healthy fleet of two machines, and expects exactly these violations.
#[track_caller]
fn case(what: &str, expected: &[Rule], edit: impl FnOnce(&mut Snapshot)) {
    let mut snapshot = fleet(2);
    edit(&mut snapshot);
    let found = check(&snapshot);
    let rules: Vec<_> = found.iter().map(|violation| violation.rule).collect();
    assert_eq!(rules, expected, "{what}: {found:#?}");
}

#[test]
fn a_healthy_fleet_is_clean_at_any_size() {
    for machines in [0, 1, 5000] {
        assert_eq!(check(&fleet(machines)), []);
    }
}

#[test]
fn hosts_and_machines_name_each_other() {
    case("image before annotation", &[ImageWithoutPair], |s| {
        s.machines[0].metadata.annotations = None;
    });
    case("custom deploy before annotation", &[ImageWithoutPair], |s| {
        s.machines[0].metadata.annotations = None;
        s.hosts[0].spec.image = None;
        s.hosts[0].spec.custom_deploy = parse(json!({"method": "install"}));
    });
    case("claimed, not yet annotated", &[BrokenPair], |s| {
        s.machines[0].metadata.annotations = None;
        wipe(s, "available");
    });
    case("one machine provisioned two hosts", &[ImageWithoutPair, BrokenPair], |s| {
        s.hosts[1].spec.consumer_ref = s.hosts[0].spec.consumer_ref.clone();
    });
    case("host deleted", &[BrokenPair], |s| drop(s.hosts.remove(0)));
    case("host taken away", &[BrokenPair], |s| s.hosts[0].spec.consumer_ref = None);
    case("host released by a deleted machine", &[], |s| {
        s.hosts[0].spec.consumer_ref = None;
        delete(&mut s.machines[0]);
    });
    case("reference in an older version", &[], |s| {
        let consumer = s.hosts[0].spec.consumer_ref.as_mut().unwrap();
        consumer.api_version = Some("infrastructure.cluster.x-k8s.io/v1beta1".into());
    });
    case("kept for good", &[HostKept], |s| {
        s.machines.remove(0);
        s.hosts[0].metadata.annotations = parse(json!({"ferrule.io/protected": ""}));
    });
    case("machine gone", &[OrphanHost], |s| drop(s.machines.remove(0)));
    case("another group's consumer", &[], |s| {
        let consumer =
            json!({"apiVersion": "other.example/v1", "kind": "Metal3Machine", "name": "x"});
        s.hosts.push(parse(json!({"spec": {"consumerRef": consumer, "image": {"url": "/x"}}})));
    });
}

#[test]
fn a_host_keeps_nothing_of_what_has_ended() {
    let owners = |kind| json!([{"apiVersion": INFRA, "kind": kind, "name": "m0", "uid": "x"}]);
    case("owned by its machine", &[HostOwnedByMachine], |s| {
        s.hosts[0].metadata.owner_references = parse(owners("Metal3Machine"));
    });
    case("owned by something else", &[], |s| {
        s.hosts[0].metadata.owner_references = parse(owners("Rack"));
    });
    case("claimed host blocks a move", &[], |s| {
        annotate(&mut s.hosts[0], annotation::BLOCK_MOVE, "");
    });
    case("free host blocks a move", &[LeftoverOnHost], |s| {
        s.hosts.push(parse(json!({"metadata": {"annotations": {annotation::BLOCK_MOVE: ""}}})));
    });
    case("held off by a remediation that is gone", &[LeftoverOnHost], |s| {
        annotate(&mut s.hosts[0], REBOOT, "");
        s.remediations.clear();
    });
}

#[test]
fn an_address_has_one_holder() {
    case("both kinds, spelled differently", &[AddressHeldTwice, DuplicateAddress], |s| {
        s.capi_addresses[0].spec.address = "2001:DB8::0A:0".into();
    });
    case("second one not bound yet", &[DuplicateAddress], |s| {
        s.capi_addresses[0].spec.address = "2001:db8::a:0".into();
        s.capi_claims[0].status = None;
    });
    case("same address in another provider's pool of the same name", &[], |s| {
        s.capi_addresses[0].spec.address = "2001:db8::a:0".into();
        s.capi_addresses[0].spec.pool_ref.kind = "OtherPool".into();
        s.capi_claims[0].spec.pool_ref.kind = "OtherPool".into();
    });
    case("two claims on one object", &[AddressHeldTwice, OrphanAddress], |s| {
        s.ip_claims[0].status = s.ip_claims[1].status.clone();
    });
    case("handed on while the old claim terminates", &[], |s| {
        wipe(s, "available");
        s.ip_addresses.remove(0);
        s.ip_claims[0].status = s.ip_claims[1].status.clone();
        delete(&mut s.ip_claims[0]);
    });
    case("claim gone", &[OrphanAddress], |s| s.capi_claims.clear());
    case("hold-down", &[], |s| {
        s.capi_claims.clear();
        annotate(&mut s.capi_addresses[0], annotation::REUSABLE_AFTER, "2030-01-01T00:00:00Z");
    });
    case("another provider's orphan", &[], |s| {
        s.capi_claims.clear();
        s.capi_addresses[0].spec.pool_ref.api_group = "other.example".into();
    });
}

#[test]
fn a_running_host_keeps_its_addresses() {
    let release = |s: &mut Snapshot| drop((s.ip_claims.remove(0), s.ip_addresses.remove(0)));
    case("address gone", &[ReleasedWhileRunning], |s| drop(s.ip_addresses.remove(0)));
    case("address and claim gone", &[ReleasedWhileRunning], release);
    case("address resting", &[ReleasedWhileRunning], |s| {
        annotate(&mut s.ip_addresses[0], annotation::REUSABLE_AFTER, "2030-01-01T00:00:00Z");
    });
    case("data gone too", &[ReleasedWhileRunning], |s| {
        release(s);
        s.data.remove(0);
    });
    case("second slot missing on both hosts", &[ReleasedWhileRunning, ReleasedWhileRunning], |s| {
        let key = json!({"key": "k", "name": "p", "slot": "b"});
        s.data_templates[0].spec.meta_data = parse(json!({"ipAddressesFromPool": [key]}));
    });
    case("ordered, but not begun", &[ReleasedWhileRunning], |s| {
        release(s);
        s.hosts[0].status = None;
    });
    case("still deprovisioning", &[ReleasedWhileRunning], |s| {
        release(s);
        wipe(s, "deprovisioning");
    });
    case("deprovisioned", &[], |s| {
        release(s);
        wipe(s, "available");
    });
    case("in the middle of a move", &[], |s| {
        release(s);
        annotate(&mut s.hosts[0], annotation::HOST_PAUSED, annotation::HOST_PAUSED_VALUE);
    });
    case("restored without status or owner", &[], |s| {
        (s.ip_claims[0].status, s.ip_claims[0].metadata.owner_references) = (None, None);
    });
    case("claim named after the host", &[], |s| {
        s.ip_claims[0].metadata.name = Some("h0-p".into());
        s.ip_addresses[0].spec.claim.name = "h0-p".into();
    });
    case("no template, no data", &[], |s| {
        release(s);
        drop((s.data.remove(0), s.data_claims.remove(0)));
        s.machines[0].spec.data_template = None;
    });
}

#[test]
fn side_effects_are_guarded_by_finalizers() {
    case("machine", &[MissingFinalizer], |s| unfinalize(&mut s.machines[0]));
    case("cluster", &[MissingFinalizer], |s| unfinalize(&mut s.clusters[0]));
    case("data claim", &[MissingFinalizer], |s| unfinalize(&mut s.data_claims[0]));
    case("data", &[MissingFinalizer], |s| unfinalize(&mut s.data[0]));
    case("pool", &[MissingFinalizer], |s| unfinalize(&mut s.pools[0]));
    case("IPClaim", &[MissingFinalizer], |s| unfinalize(&mut s.ip_claims[0]));
    case("IPAddress", &[MissingFinalizer], |s| unfinalize(&mut s.ip_addresses[0]));
    case("IPAddressClaim", &[MissingFinalizer], |s| unfinalize(&mut s.capi_claims[0]));
    case("its IPAddress", &[MissingFinalizer], |s| unfinalize(&mut s.capi_addresses[0]));
    case("remediation", &[MissingFinalizer], |s| annotate(&mut s.hosts[0], REBOOT, ""));
    case("machine without a host", &[], |s| s.machines.push(parse(json!({}))));
    case("machine that has moved", &[], |s| {
        unfinalize(&mut s.machines[0]);
        annotate(&mut s.machines[0], annotation::DELETE_FOR_MOVE, "");
    });
    case("address being released", &[], |s| {
        delete(&mut s.capi_claims[0]);
        unfinalize(&mut s.capi_addresses[0]);
    });
}

#[test]
fn references_stay_in_their_namespace() {
    let away = |name| Some(ObjectRef::new("other", name));
    let crosses = &[CrossNamespaceReference];
    case("machine's template", crosses, |s| s.machines[0].spec.data_template = away("t"));
    case("machine's status", crosses, |s| {
        s.machines[0].status = parse(json!({"userData": away("secret")}));
    });
    case("machine's host", &[CrossNamespaceReference, BrokenPair], |s| {
        s.hosts.remove(0);
        annotate(&mut s.machines[0], annotation::HOST, "other/h0");
    });
    case("host's Secret", crosses, |s| s.hosts[0].spec.user_data = away("secret"));
    case("data claim", crosses, |s| s.data_claims[0].spec.template = away("t"));
    case("data", crosses, |s| s.data[0].spec.meta_data = away("secret"));
    case("IPClaim", crosses, |s| s.ip_claims[0].spec.pool.namespace = Some("other".into()));
    case("IPAddress", crosses, |s| s.ip_addresses[0].spec.claim.namespace = Some("other".into()));
    case("a host that is not ours", &[], |s| {
        s.hosts.push(parse(json!({"spec": {"userData": away("secret")}})));
    });
}

#[test]
fn namesakes_in_another_namespace_are_strangers() {
    case("an address", &[OrphanAddress], |s| {
        let mut twin = s.ip_addresses[0].clone();
        twin.metadata.namespace = Some("other".into());
        s.ip_addresses.push(twin);
    });
}

#[test]
fn data_does_not_outlive_its_purpose() {
    case("data without claim", &[DanglingData], |s| drop(s.data_claims.remove(0)));
    case("IP claim without cluster", &[DanglingData], |s| s.clusters.clear());
    case("IP claim without data", &[DanglingData], |s| {
        wipe(s, "available");
        s.data.remove(0);
    });
    case("a predecessor's data beside the machine's own", &[DanglingData], |s| {
        let mut old = s.data[0].clone();
        old.metadata.name = Some("t-9".into());
        delete(&mut old);
        s.data.push(old);
    });
    case("a spare beside the data that the claim has chosen", &[DanglingData], |s| {
        let mut spare = s.data[0].clone();
        spare.metadata.name = Some("t-9".into());
        s.data.push(spare);
    });
    case("a spare beside the data of a claim that has lost its status", &[DanglingData], |s| {
        let mut spare = s.data[0].clone();
        spare.metadata.name = Some("t-9".into());
        s.data.push(spare);
        s.data_claims[0].status = None;
    });
    case("a user's own data claim", &[], |s| s.data_claims.push(parse(json!({}))));
}

#[test]
fn an_unreadable_object_is_never_a_clean_result() {
    case("unreadable", &[Unreadable], |s| {
        let [group, kind, namespace, name] = ["g", "K", "ns", "x"].map(String::from);
        let object = ObjectId { group, kind, namespace, name };
        s.unreadable.push(ferrule_check::Unreadable { object, problem: "bad".into() });
    });
}

#[test]
fn a_violation_says_what_is_wrong_and_when_it_matters() {
    let mut snapshot = fleet(1);
    snapshot.ip_addresses.clear();
    snapshot.capi_claims.clear();
    let [released, orphan] = &check(&snapshot)[..] else { panic!("expected two") };
    assert_eq!(released.rule.holds(), Holds::Always);
    assert_eq!(
        released.to_string(),
        "ReleasedWhileRunning: BareMetalHost ns/h0, Metal3Data ns/t-0: \
         the host is not deprovisioned, but its address in pool p is not held"
    );
    assert_eq!(
        json!(orphan),
        json!({
            "rule": "OrphanAddress",
            "advice": OrphanAddress.remedy(),
            "severity": "Error",
            "holds": "OnceSettled",
            "objects": [
                {"group": "ipam.cluster.x-k8s.io", "kind": "IPAddress", "namespace": "ns", "name": "p-vip"},
            ],
            "message": "2001:db8::1 stays reserved, but pool p has no claim vip",
        })
    );
}
