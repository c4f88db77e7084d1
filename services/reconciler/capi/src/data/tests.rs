use ferrule_api::{
    names::{self, annotation, finalizer, label},
    v1beta2::Metal3Data,
};
use ferrule_common::ClusterPause;
use ferrule_controller::{Meta, Plan, View};
use ferrule_pools::Claim;
use ferrule_proto::renderer::v1::PoolRef;
use serde_json::{Value, json};

use super::{
    Need, Stop, decide,
    fixture::{
        data, ip_claim, made_for, metal3_machine, owned_by, owned_by_earlier, ownerless, running,
        template,
    },
    ip_claims::Wants,
    observed::Observed,
    release_abandoned,
};
use crate::{
    fixture::{
        self, CAPI_IPAM, IPAM, annotated, body, deleting, finalizers, host, object, parsed, pass,
        purposes, with,
    },
    index,
};

const CLAIM: &str = "claim an address";
const RELEASE: &str = "release the IP claim";

/// Observes `t-0` among the objects and the template.
fn observing<R>(objects: Vec<Value>, then: impl FnOnce(View<'_>, &Observed) -> R) -> R {
    let (world, pass) = (fixture::world(objects.into_iter().chain([template()])), pass("t-0"));
    let view = world.view(&pass);
    let claims = Claim::find(view, index::DATA, "t-0");
    let data = view.subject::<Metal3Data>().unwrap();
    let cluster = view.cluster_state(data.label(label::CLUSTER_NAME));
    then(view, &Observed::from_cache(view, data, cluster, claims))
}

fn secret(patches: &[&Value]) -> Value {
    with(object("v1", "Secret", "m-networkdata"), patches)
}

fn summary(outcome: Result<String, Stop>) -> String {
    match outcome {
        Ok(text) | Err(Stop::Waiting(_, text) | Stop::Failed(_, text)) => text,
        Err(stop) => format!("{stop:?}"),
    }
}

fn decided(objects: Vec<Value>) -> (String, Vec<&'static str>) {
    observing(objects, |_, observed| {
        let mut plan = Plan::default();
        let outcome = decide(observed, &mut plan).map(|need: Need| format!("{need:?}"));
        (summary(outcome), purposes(&plan))
    })
}

#[test]
fn a_secret_is_kept_adopted_replaced_or_waited_out_by_whose_it_is() {
    const ADOPT: &[&str] = &["adopt the Secret"];
    let (ours, earlier) = (owned_by("Metal3Data", "t-0"), owned_by_earlier("Metal3Data", "t-0"));
    let (new, rendered) = (metal3_machine(&[]), made_for("m"));
    let supplying = metal3_machine(&[&json!({"spec": {"networkData": {"name": "m-networkdata"}}})]);
    let restored = metal3_machine(&[&json!({"spec": {"providerID": "metal3://ns/h/m"}})]);
    for (secret, other, expected, writes) in [
        (secret(&[&ours]), running("m"), "Nothing", &[][..]),
        // A new machine has to hold its addresses, whatever Secret there is.
        (secret(&[&ours]), new.clone(), "Rendering", &[]),
        (secret(&[]), new.clone(), "Rendering", ADOPT),
        (secret(&[&rendered]), running("m"), "Nothing", ADOPT),
        (secret(&[&rendered]), restored, "Rendering", ADOPT),
        (secret(&[&rendered]), new.clone(), "Silent", &["delete an earlier machine's data"]),
        (secret(&[&earlier]), running("m"), "Nothing", ADOPT),
        (secret(&[&earlier]), new.clone(), "belongs to another object", &[]),
        (secret(&[&ours, &deleting()]), new, "is being deleted", &[]),
        (secret(&[]), supplying, "Rendering", &[]),
    ] {
        let case = format!("{secret} {other}");
        let (outcome, made) = decided(vec![data(&[]), secret, other]);
        assert!(outcome.contains(expected), "{case}: {outcome}");
        assert_eq!(made, writes, "{case}");
    }
}

#[test]
fn deleted_data_lets_go_only_after_its_claim_and_its_host() {
    let held = data(&[&deleting()]);
    let let_go = data(&[&deleting(), &finalizers(&[finalizer::DATA])]);
    let moving = with(let_go.clone(), &[&annotated(annotation::DELETE_FOR_MOVE, "")]);
    let (secret, claim) = (secret(&[&owned_by("Metal3Data", "t-0")]), ip_claim(&[]));
    // The machine has lost this host, which still has its Secret.
    let using = json!({"spec": {"consumerRef": null, "networkData": {"name": "m-networkdata"}}});
    for (objects, writes) in [
        (vec![held, secret.clone(), claim.clone()], &[][..]),
        (vec![let_go.clone(), secret.clone(), claim.clone(), running("m")], &[]),
        (vec![let_go.clone(), secret.clone(), claim.clone(), with(running("m"), &[&using])], &[]),
        (
            vec![let_go.clone(), secret.clone(), claim.clone()],
            &["delete the rendered data", RELEASE],
        ),
        (vec![let_go.clone(), ip_claim(&[&made_for("other")])], &["remove the finalizer"]),
        (vec![let_go], &["remove the finalizer"]),
        (vec![moving, secret, claim], &["remove the finalizer"]),
    ] {
        assert_eq!(decided(objects.clone()).1, writes, "{objects:?}");
    }
}

/// The outcome and writes when the data needs an address from pool `p` on host `h`.
fn gathered(mut objects: Vec<Value>, kind: &str, slot: &str, host_named: bool) -> (String, Plan) {
    objects.push(data(&[]));
    observing(objects, |view, observed| {
        let (host, mut plan) = (parsed(host("h"), &json!({})), Plan::default());
        let (name, api_group) = ("p".into(), "ipam.metal3.io".into());
        let pool = PoolRef { name, api_group, kind: kind.into(), slot: slot.into() };
        let wants = Wants { observed, host: &host, host_named };
        let leases = wants.gather(view, &[pool], || "new".into(), &mut plan);
        (summary(leases.map(|leases| leases[0].address.clone())), plan)
    })
}

#[test]
fn a_new_claim_is_named_labelled_and_keyed() {
    let unambiguous = names::ip_claim_unambiguous("t-0", "p", None);
    let other_pools = ip_claim(&[&json!({"spec": {"pool": {"name": "0-p"}}}), &ownerless()]);
    for (objects, kind, slot, host_named, name, key) in [
        (vec![], "IPPool", "", false, "t-0-p", Some("new")),
        (vec![], "IPPool", "a", false, "t-0-p-a", Some("new")),
        (vec![], "IPPool", "a", true, "h-p-a", Some("new")),
        (vec![], "Other", "", true, "t-0-p", None),
        (vec![other_pools], "IPPool", "", false, &unambiguous, Some("new")),
        // Without a lease key, the claim takes back the address that the running host uses.
        (vec![running("m")], "IPPool", "", false, "t-0-p", None),
    ] {
        let (_, plan) = gathered(objects, kind, slot, host_named);
        let metadata = &body(&plan, CLAIM)["metadata"];
        assert_eq!(metadata["name"], name);
        assert_eq!(metadata["annotations"][annotation::LEASE].as_str(), key, "{name}");
        assert_eq!(
            [&metadata["labels"][label::MACHINE], &metadata["labels"][label::HOST]],
            ["m", "h"]
        );
    }
}

#[test]
fn no_secret_is_taken_for_a_leftover_while_the_cluster_is_missing() {
    let data = data(&[&json!({"metadata": {"labels": {label::CLUSTER_NAME: "absent"}}})]);
    let (outcome, made) = decided(vec![data, secret(&[&made_for("m")]), metal3_machine(&[])]);
    assert!(outcome.contains("names no Cluster"), "{outcome}");
    assert_eq!(made, [""; 0]);
}

#[test]
fn an_existing_claim_is_used_only_if_it_is_the_datas_own() {
    const EARLIER: &str = "of an earlier machine";
    let spec = json!({"spec": {"address": "192.0.2.10", "pool": {"name": "p"}, "claim": {"name": "t-0-p"}}});
    let address = with(object(IPAM, "IPAddress", "ten"), &[&spec]);
    let bound = json!({"status": {"address": {"name": "ten"}}});
    let failed = json!({"status": {"errorMessage": "full"}});
    let (earlier, gone) = (owned_by_earlier("Metal3Data", "t-0"), deleting());
    for (patches, is_running, expected, writes) in [
        (vec![&bound], false, "192.0.2.10", &[][..]),
        (vec![], false, "IPClaim t-0-p is waiting for an address from IPPool p", &[]),
        (vec![&failed], false, "IP Allocation for p failed : full", &[]),
        (vec![&gone], false, "waiting for IPClaim t-0-p", &[RELEASE]),
        (vec![&bound, &ownerless()], false, "Silent", &["adopt the IP claim"]),
        (vec![&bound, &earlier], true, "Silent", &["adopt the IP claim"]),
        (vec![&bound, &earlier], false, EARLIER, &[]),
        (vec![&bound, &earlier, &gone], false, EARLIER, &[RELEASE]),
        (vec![&bound, &earlier, &gone, &made_for("other")], false, EARLIER, &[]),
        (vec![&bound, &ownerless(), &made_for("other")], true, EARLIER, &[]),
    ] {
        let objects = [ip_claim(&patches), address.clone()].into_iter();
        let objects = objects.chain(is_running.then(|| running("m"))).collect();
        // The claim that is named after the data is found under either naming.
        let host_named = expected != EARLIER;
        let (outcome, plan) = gathered(objects, "IPPool", "", host_named);
        assert!(outcome.contains(expected), "{patches:?}: {outcome}");
        assert_eq!(purposes(&plan), writes, "{patches:?}");
    }
}

#[test]
fn a_failure_that_a_provider_reports_in_the_older_form_is_shown() {
    let ready = json!({"type": "Ready", "status": "False", "reason": "Full"});
    let fields = json!({
        "spec": {"poolRef": {"apiGroup": "ipam.metal3.io", "kind": "Other", "name": "p"}},
        "status": {"deprecated": {"v1beta1": {"conditions": [ready]}}},
    });
    let ours = [&fields, &owned_by("Metal3Data", "t-0"), &finalizers(&[finalizer::DATA])];
    let claim = with(object(CAPI_IPAM, "IPAddressClaim", "t-0-p"), &ours);
    let (outcome, _) = gathered(vec![claim], "Other", "", false);
    assert_eq!(outcome, "IP Allocation for p failed : Full (IPAddressClaim t-0-p)");
}

#[test]
fn a_claim_that_outlives_its_data_is_released_only_once_its_machines_host_is_idle() {
    // Too long for a label.
    let machine = "m".repeat(100);
    let (named, gone) = (annotated(annotation::MACHINE, &machine), deleting());
    for (objects, is_released) in [
        (vec![ip_claim(&[&named, &gone])], true),
        (vec![ip_claim(&[&named, &gone]), running(&machine)], false),
        (vec![ip_claim(&[&named])], false),
        (vec![ip_claim(&[&gone])], false),
    ] {
        let (world, pass) = (fixture::world(objects.clone()), pass("t-0"));
        let view = world.view(&pass);
        let plan = release_abandoned(view, Claim::find(view, index::DATA, "t-0").iter());
        assert_eq!(!plan.is_empty(), is_released, "{objects:?}");
    }
}

#[test]
fn a_deletion_looks_for_its_secrets_before_it_deletes_the_claims_and_before_it_ends() {
    let let_go = data(&[&deleting(), &finalizers(&[finalizer::DATA])]);
    let (live, deleted) = (ip_claim(&[]), ip_claim(&[&deleting()]));
    for (objects, is_skipped) in [
        (vec![let_go.clone(), live], false),
        (vec![let_go.clone(), deleted.clone()], true),
        (vec![let_go.clone(), ip_claim(&[&deleting(), &made_for("other")])], false),
        (vec![let_go.clone(), deleted.clone(), running("m")], false),
        (vec![data(&[]), deleted], false),
        (vec![let_go], false),
    ] {
        assert_eq!(observing(objects, |_, observed| observed.awaits_deleted_claims()), is_skipped);
    }
}
