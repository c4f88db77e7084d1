mod late;
mod providers;
mod restore;

use std::time::Duration;

use ferrule_api::names::{annotation, finalizer, label};
use ferrule_common::WatchFilter;
use ferrule_controller::Plan;
use ferrule_proto::ipam::v1::{
    Failure, FailureReason, Lease, LeaseRequest, UsageResponse, allocate_result::Outcome,
};
use serde_json::{Value, json};

use crate::{
    fixture::{
        self, CAPI_IPAM, IPAM, NOW, annotated, body, deleting, finalizers, merged, now, object,
        owner, pass, purposes, with,
    },
    neighbours::Neighbours,
    release,
    state::PoolState,
    step::{self, Step, UnclaimedStep},
    summary,
    validate::{Refusal, Validator},
};

const TEN: &str = "p-192-0-2-10";
const WITHDRAW: [&str; 2] = ["let go of the address", "delete the address"];

fn owned_by(kind: &str, name: &str) -> Value {
    json!({"metadata": {"ownerReferences": [owner(IPAM, kind, name)]}})
}

fn key(key: &str) -> Value {
    annotated(annotation::LEASE, key)
}

fn bound(name: &str) -> Value {
    json!({"status": {"address": {"name": name}}})
}

fn held_back(until: &str) -> Value {
    annotated(annotation::REUSABLE_AFTER, until)
}

fn unused() -> Value {
    annotated(annotation::UNUSED, "")
}

fn pool(patches: &[&Value]) -> Value {
    let spec = json!({"spec": {"namePrefix": "p"}});
    with(with(object(IPAM, "IPPool", "p"), &[&spec, &finalizers(&[finalizer::IP_POOL])]), patches)
}

/// The IPClaim `a`.
fn claim(patches: &[&Value]) -> Value {
    let spec = json!({"spec": {"pool": {"name": "p"}}});
    with(with(object(IPAM, "IPClaim", "a"), &[&spec, &finalizers(&[finalizer::IP_CLAIM])]), patches)
}

/// 192.0.2.10, which names the IPClaim `a`.
fn address(patches: &[&Value]) -> Value {
    let spec =
        json!({"spec": {"address": "192.0.2.10", "pool": {"name": "p"}, "claim": {"name": "a"}}});
    let guarded = finalizers(&[finalizer::IP_ADDRESS]);
    with(with(object(IPAM, "IPAddress", TEN), &[&spec, &guarded]), patches)
}

fn for_claim(name: &str) -> Value {
    json!({"spec": {"claim": {"name": name}}})
}

fn state(objects: impl IntoIterator<Item = Value>) -> PoolState {
    PoolState::observe(fixture::world(objects).view(&pass("p")), &WatchFilter::default())
}

#[test]
fn a_claim_holds_its_own_address_and_not_an_earlier_namesakes() {
    let (one, two, owned) = (key("1"), key("2"), owned_by("IPClaim", "a"));
    let spec =
        json!({"spec": {"poolRef": {"apiGroup": "ipam.metal3.io", "kind": "IPPool", "name": "p"}}});
    let other_kind = merged(object(CAPI_IPAM, "IPAddressClaim", "a"), &spec);
    for (case, claim, address, holds) in [
        ("one key", claim(&[&one]), address(&[&one]), true),
        ("one key, terminating", claim(&[&one]), address(&[&one, &deleting()]), true),
        ("two keys", claim(&[&one, &bound(TEN)]), address(&[&two, &owned]), false),
        ("a copied key", claim(&[&one]), address(&[&one, &for_claim("b")]), false),
        ("a new claim, an old address", claim(&[&one]), address(&[]), false),
        ("bound", claim(&[&one, &bound(TEN)]), address(&[]), true),
        ("owned, terminating", claim(&[]), address(&[&owned, &deleting()]), true),
        ("only the name", claim(&[]), address(&[]), true),
        ("only the name, terminating", claim(&[]), address(&[&deleting()]), false),
        ("only the name, unused", claim(&[]), address(&[&one, &unused()]), false),
        ("released", claim(&[&one]), address(&[&one, &held_back(NOW)]), false),
        ("the other kind", other_kind, address(&[]), false),
    ] {
        let state = state([claim, address]);
        assert_eq!(state.claims[0].addresses.len(), usize::from(holds), "{case}");
        assert_eq!(state.unclaimed.len(), usize::from(!holds), "{case}");
    }
}

fn step_of(objects: Vec<Value>) -> String {
    let state = state(objects);
    match step::of_claim(&state, &state.claims[0]) {
        Step::Bind(address) => format!("Bind {}", address.text()),
        Step::Keep(address) => format!("Keep {}", address.text()),
        Step::Refuse(condition) => condition.message,
        step => format!("{step:?}"),
    }
}

#[test]
fn each_state_of_a_claim_has_its_step() {
    let (one, gone) = (key("1"), deleting());
    let used = finalizers(&[finalizer::IP_CLAIM, "example.com/user"]);
    let foreground = finalizers(&[finalizer::IP_CLAIM, finalizer::FOREGROUND_DELETION]);
    let moving = annotated(annotation::DELETE_FOR_MOVE, "");
    let requesting = annotated(annotation::REQUESTED_ADDRESS, "192.0.2.7");
    let remembering = annotated(annotation::ADDRESS, "192.0.2.11");
    let second = json!({"metadata": {"name": "p-192-0-2-11"}, "spec": {"address": "192.0.2.11"}});
    let (first, second) = (address(&[&one]), address(&[&one, &second]));
    let wanting = |pool: Value| json!({"spec": {"pool": pool}});
    for (patches, addresses, expected) in [
        (vec![], vec![], "Guard"),
        (vec![&one, &finalizers(&[])], vec![], "Guard"),
        (vec![], vec![first.clone()], "Guard"),
        (vec![&one], vec![address(&[&one, &for_claim("b")])], "Guard"),
        (vec![&one], vec![], "Allocate(None)"),
        (vec![&one, &requesting], vec![], "Allocate(Some(\"192.0.2.7\"))"),
        (vec![&one], vec![first.clone()], "Bind 192.0.2.10"),
        (vec![&one, &remembering], vec![first.clone(), second.clone()], "Bind 192.0.2.11"),
        (vec![&one, &bound("p-192-0-2-11")], vec![first.clone(), second], "Keep 192.0.2.11"),
        (vec![&bound(TEN)], vec![address(&[])], "Keep 192.0.2.10"),
        (vec![&one, &requesting, &bound(TEN)], vec![], "Recover(192.0.2.10)"),
        (vec![&one, &bound("p-2001-db8")], vec![], "Recover(2001:db8::)"),
        (vec![&one, &bound("p-2001-db8--a")], vec![], "Recover(2001:db8::a)"),
        (vec![&one, &remembering], vec![], "Recover(192.0.2.11)"),
        (vec![&one, &remembering, &bound("shortened")], vec![], "Recover(192.0.2.11)"),
        (vec![&one, &bound("shortened")], vec![], "IPAddress shortened is gone"),
        (vec![&one, &gone, &foreground], vec![first.clone()], "Release"),
        (vec![&one, &gone, &used, &bound(TEN)], vec![first.clone()], "Keep 192.0.2.10"),
        (vec![&one, &gone, &used], vec![], "held by the finalizers example.com/user"),
        (vec![&one, &gone, &moving], vec![first], "Leave"),
        (vec![&wanting(json!({"namespace": "other"}))], vec![], "spec.pool.namespace must be"),
        (vec![&wanting(json!({"kind": "Other"}))], vec![], "spec.pool must be an IPPool"),
    ] {
        let step = step_of([vec![pool(&[]), claim(&patches)], addresses].concat());
        assert!(step.starts_with(expected), "{patches:?}: {step}, not {expected}");
    }
}

#[test]
fn only_a_live_guarded_pool_with_its_cluster_allocates() {
    for (pool, expected) in [
        (None, "does not exist"),
        (Some(pool(&[&deleting()])), "is being deleted"),
        (Some(pool(&[&finalizers(&[])])), "has no finalizer yet"),
        (Some(pool(&[&json!({"spec": {"clusterName": "c"}})])), "is waiting for Cluster c"),
    ] {
        let objects = pool.into_iter().chain([claim(&[&key("1")])]).collect();
        assert_eq!(step_of(objects), format!("IPPool p {expected}"));
    }
}

#[test]
fn a_claim_takes_its_addresss_key_and_a_copy_gets_its_own() {
    let (one, remembering) = (key("1"), annotated(annotation::ADDRESS, "192.0.2.10"));
    for (claim, address, expected) in [
        (claim(&[]), address(&[&one]), json!({annotation::LEASE: "1"})),
        (claim(&[]), address(&[&for_claim("b")]), json!({annotation::LEASE: "new"})),
        (
            claim(&[&one, &remembering]),
            address(&[&one, &for_claim("b")]),
            json!({annotation::LEASE: "new", annotation::ADDRESS: null}),
        ),
    ] {
        let state = state([claim, address]);
        let plan = Plan::of(step::guard(&state, &state.claims[0], || "new".into()));
        assert_eq!(body(&plan, "guard the claim")["metadata"]["annotations"], expected);
    }
}

#[test]
fn an_address_without_a_claim_lapses_only_by_its_delay_or_by_a_persons_deletion() {
    let (live, going) = (Some(pool(&[])), Some(pool(&[&deleting()])));
    let restored = Some(pool(&[&json!({"metadata": {"uid": "new"}})]));
    let (gone, owned) = (deleting(), owned_by("IPPool", "p"));
    let (soon, minute) = (held_back("2031-04-05T12:01:00Z"), Duration::from_mins(1));
    let moving = annotated(annotation::DELETE_FOR_MOVE, "");
    for (pool, patches, expected) in [
        (&live, vec![], UnclaimedStep::Keep),
        (&going, vec![], UnclaimedStep::Keep),
        (&live, vec![&gone, &owned], UnclaimedStep::Release),
        (&None, vec![&gone], UnclaimedStep::Release),
        (&live, vec![&gone, &finalizers(&["example.com/other"])], UnclaimedStep::Keep),
        (&live, vec![&gone, &moving], UnclaimedStep::Leave),
        (&None, vec![&gone, &owned], UnclaimedStep::Leave),
        (&restored, vec![&gone, &owned], UnclaimedStep::Keep),
        (&live, vec![&soon], UnclaimedStep::After(minute)),
        (&None, vec![&soon], UnclaimedStep::After(minute)),
        (&going, vec![&soon], UnclaimedStep::Release),
        (&live, vec![&soon, &gone], UnclaimedStep::Release),
        (&live, vec![&held_back(NOW)], UnclaimedStep::Release),
        (&live, vec![&held_back("no time")], UnclaimedStep::Keep),
    ] {
        let state = state(pool.iter().cloned().chain([address(&patches)]));
        assert_eq!(
            step::of_unclaimed(&state, &state.unclaimed[0], now()),
            expected,
            "{pool:?} {patches:?}"
        );
    }
    let paused = annotated(annotation::PAUSED, "");
    let state = state([pool(&[]), address(&[&held_back(NOW), &paused])]);
    assert_eq!((state.unclaimed.len(), state.holders().len()), (0, 1));
}

#[test]
fn a_release_ends_the_lease_unless_the_address_is_held_back_or_anothers() {
    const FREE: &[&str] = &["let go of the address", "delete the address", "remove the finalizer"];
    const HOLD: &[&str] = &["hold the address back from reuse", "remove the finalizer"];
    let delay = json!({"spec": {"reuseDelaySeconds": 90}});
    let pinned = json!({"spec": {"preAllocations": {"a": "192.0.2.10"}}});
    let host_named = json!({"metadata": {"labels": {label::POOL_NAME: "p"}}});
    let none = json!({});
    for (case, pool, on_claim, on_address, writes, ends_lease) in [
        ("plain", pool(&[]), &none, &none, FREE, true),
        ("delay", pool(&[&delay]), &none, &none, HOLD, false),
        ("delay, pool going", pool(&[&delay, &deleting()]), &none, &none, FREE, true),
        ("pinned to a number", pool(&[&delay, &pinned]), &none, &none, HOLD, false),
        ("pinned to a host", pool(&[&delay, &pinned]), &host_named, &none, FREE, true),
        ("host-named only", pool(&[&delay]), &host_named, &none, HOLD, false),
        ("after a crash", pool(&[&delay]), &none, &held_back(NOW), &HOLD[1..], false),
        ("a copy", pool(&[]), &none, &for_claim("b"), &HOLD[1..], false),
    ] {
        let claim = claim(&[&key("1"), &deleting(), on_claim]);
        let state = state([pool, claim, address(&[&key("1"), on_address])]);
        let release = release::of_claim(&state, &state.claims[0], now());
        assert_eq!(!release.leases.is_empty(), ends_lease, "{case}");
        let plan = Plan::of(release.writes);
        assert_eq!(purposes(&plan), writes, "{case}");
        if writes == HOLD {
            let annotations = &body(&plan, HOLD[0])["metadata"]["annotations"];
            assert_eq!(annotations[annotation::REUSABLE_AFTER], "2031-04-05T12:01:30.000Z");
        }
    }
}

#[test]
fn each_kind_of_invalid_answer_is_refused() {
    let lost = json!({"metadata": {"name": "lost", "uid": "lost"}});
    let other_pools =
        json!({"metadata": {"name": "p-192-0-2-13"}, "spec": {"pool": {"name": "q"}}});
    let world = fixture::world([
        pool(&[&json!({"spec": {"preAllocations": {"z": "192.0.2.12"}}})]),
        claim(&[]),
        claim(&[&lost, &bound("p-192-0-2-11")]),
        address(&[&for_claim("b")]),
        address(&[&other_pools]),
        pool(&[&json!({"metadata": {"name": "q"}, "spec": {"separateNetwork": true}})]),
        pool(&[&json!({"metadata": {"name": "r"}, "spec": {"gateway": "192.0.2.14"}})]),
        address(&[
            &json!({"metadata": {"name": "s"}, "spec": {"address": "192.0.2.15", "pool": {"name": "s"}}}),
        ]),
    ]);
    let pass = pass("p");
    let state = PoolState::observe(world.view(&pass), &WatchFilter::default());
    let (view, pool) = (world.view(&pass), state.live_pool().unwrap());
    let neighbours = Neighbours::observe(view, &state, pool, true);
    let mut validator = Validator::new(view, &state, pool, &neighbours);
    let mut validator = |requested: &str, outcome| {
        let (lease_key, requested_address) = ("1".into(), requested.into());
        let request = LeaseRequest { lease_key, requested_address, ..LeaseRequest::default() };
        match validator.validate(&state.claims[0].claim, &request, outcome) {
            Ok((ip, _)) => format!("granted {ip}"),
            Err(Refusal::Plain(condition)) => {
                format!("{}: {}", condition.reason, condition.message)
            }
            Err(Refusal::Clash(message)) => message,
            Err(Refusal::Overtaken) => "overtaken".into(),
            Err(Refusal::Invalid { why, .. }) => why.into(),
        }
    };
    for (requested, key, address, prefix, expected) in [
        ("", "1", "nowhere", 24, "not an address"),
        ("", "2", "192.0.2.20", 24, "another claim's lease key"),
        ("192.0.2.21", "1", "192.0.2.20", 24, "not the preallocated or requested address"),
        ("", "1", "192.0.2.20", 33, "prefix longer"),
        ("", "1", "::ffff:192.0.2.10", 24, "in use"),
        ("", "1", "192.0.2.11", 24, "in use"),
        ("", "1", "192.0.2.12", 24, "preallocated to another"),
        ("", "1", "192.0.2.13", 24, "held by IPClaim a on pool q"),
        ("", "1", "192.0.2.14", 24, "a gateway"),
        ("192.0.2.14", "1", "192.0.2.14", 24, "granted"),
        ("192.0.2.15", "1", "192.0.2.15", 24, "in use"),
        ("", "1", "192.0.2.20", 0, "prefix length 0"),
        ("", "1", "192.0.2.20", 30, "network address"),
        ("", "1", "192.0.2.255", 24, "broadcast address"),
        ("", "1", "192.0.2.20", 24, "granted 192.0.2.20"),
        ("", "1", "192.0.2.20", 24, "in use"),
    ] {
        let lease =
            Lease { lease_key: key.into(), address: address.into(), prefix, ..Lease::default() };
        let condition = validator(requested, Outcome::Lease(lease));
        assert!(condition.contains(expected), "{address}: {condition}");
    }
    for (reason, address, expected) in [
        (FailureReason::Exhausted, "", "PoolExhausted: no"),
        (FailureReason::InUse, "192.0.2.10", "AllocationFailed: no; it is held by IPClaim b"),
    ] {
        let failure =
            Failure { reason: reason.into(), message: "no".into(), address: address.into() };
        assert_eq!(validator("", Outcome::Failure(failure)), expected);
    }
}

#[test]
fn the_next_call_of_a_pass_lists_what_the_last_one_leased_as_in_use() {
    let (world, pass) = (fixture::world([pool(&[]), claim(&[])]), pass("p"));
    let (view, neighbours) = (world.view(&pass), Neighbours::default());
    let state = PoolState::observe(view, &WatchFilter::default());
    let mut validator = Validator::new(view, &state, state.live_pool().unwrap(), &neighbours);
    assert_eq!(validator.in_use(|_| true), []);
    let lease = Lease { address: "192.0.2.10".into(), prefix: 24, ..Lease::default() };
    let (claim, request) = (&state.claims[0].claim, LeaseRequest::default());
    let (ip, _) = validator.validate(claim, &request, Outcome::Lease(lease)).unwrap();
    assert_eq!(validator.in_use(|_| true), ferrule_wire::ipam::merged([ip]));
}

/// As in a move, which may bring a claim's IPAddress while the provider is being asked.
#[test]
fn an_address_that_the_pool_gets_during_a_pass_is_no_clash() {
    let of_pool = |name| json!({"spec": {"pool": {"name": name}}});
    let of_kind = |kind| {
        let pool = json!({"apiGroup": "ipam.metal3.io", "kind": kind, "name": "p"});
        let spec = json!({"address": "192.0.2.10", "poolRef": pool, "claimRef": {"name": "a"}});
        merged(object(CAPI_IPAM, "IPAddress", TEN), &json!({"spec": spec}))
    };
    for (arrival, is_overtaken) in [
        (address(&[&of_pool("p")]), true),
        (address(&[&of_pool("q")]), false),
        (of_kind("IPPool"), true),
        (of_kind("InClusterIPPool"), false),
    ] {
        let (state, neighbours) = (state([pool(&[]), claim(&[])]), Neighbours::default());
        let (later, pass) = (fixture::world([arrival]), pass("p"));
        let mut validator =
            Validator::new(later.view(&pass), &state, state.live_pool().unwrap(), &neighbours);
        let lease = Lease { address: "192.0.2.10".into(), prefix: 24, ..Lease::default() };
        let (claim, request) = (&state.claims[0].claim, LeaseRequest::default());
        match validator.validate(claim, &request, Outcome::Lease(lease)) {
            Err(Refusal::Overtaken) => assert!(is_overtaken),
            Err(Refusal::Clash(_)) => assert!(!is_overtaken),
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn the_summary_is_capped_and_the_allocations_are_not() {
    const COUNT: u16 = 2000;
    let addresses = (0..COUNT).map(|number| {
        let spec = json!({"address": format!("2001:db8::{number:x}"), "claim": {"name": format!("{number:0250}")}});
        address(&[&json!({"metadata": {"name": format!("a{number}")}, "spec": spec})])
    });
    let state = state(addresses.chain([pool(&[])]));
    let usage = Ok(UsageResponse::default());
    let plan = Plan::of(summary::status(
        &state,
        state.live_pool().unwrap(),
        &Neighbours::default(),
        &usage,
        &<_>::default(),
        now(),
    ));
    let status = &body(&plan, "update the status")["status"];
    assert!((200 << 10..260 << 10).contains(&status.to_string().len()));
    assert_eq!(state.holders().len(), usize::from(COUNT));
    let in_use = state.in_use(|_| false);
    assert_eq!((in_use.len(), &*in_use[0].last), (1, "2001:db8::7cf"));
}
