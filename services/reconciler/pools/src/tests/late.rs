//! Tests of IPAddresses whose create request reached the API server late.

use super::*;

const CONFIRM: &str = "confirm the address";
const BIND: &str = "update the claim's status";

fn eleven() -> Value {
    json!({"metadata": {"name": "p-192-0-2-11", "uid": "11"}, "spec": {"address": "192.0.2.11"}})
}

#[test]
fn a_claim_keeps_the_address_that_may_be_in_use_and_no_unused_one_beside_it() {
    let (one, none) = (key("1"), json!({}));
    let ten = address(&[&one, &unused()]);
    let (used, new) = (address(&[&one, &eleven()]), address(&[&one, &eleven(), &unused()]));
    let (had, remembering) = (bound("p-192-0-2-11"), annotated(annotation::ADDRESS, "192.0.2.11"));
    for (on_claim, addresses, step, extras) in [
        (&none, vec![&ten], "Bind 192.0.2.10", 0),
        (&none, vec![&ten, &new], "Bind 192.0.2.10", 1),
        (&none, vec![&ten, &used], "Bind 192.0.2.11", 1),
        (&had, vec![&ten, &used], "Keep 192.0.2.11", 1),
        (&had, vec![&ten, &new], "Keep 192.0.2.11", 1),
        (&had, vec![&ten], "Recover(192.0.2.11)", 1),
        (&remembering, vec![&ten], "Recover(192.0.2.11)", 1),
        (&remembering, vec![&ten, &new], "Bind 192.0.2.11", 1),
        (&had, vec![&address(&[&one]), &used], "Keep 192.0.2.11", 0),
    ] {
        let mut objects = vec![pool(&[]), claim(&[&one, on_claim])];
        objects.extend(addresses.iter().copied().cloned());
        assert_eq!(step_of(objects.clone()), step, "{objects:?}");
        let state = state(objects);
        assert_eq!(state.claims[0].extras.len(), extras, "{step}");
        assert_eq!(state.holders().len(), addresses.len(), "a spare is no one else's yet");
    }
}

#[test]
fn extra_addresses_go_before_an_address_is_confirmed_and_that_before_it_is_bound() {
    let one = key("1");
    let ten = address(&[&one, &unused(), &finalizers(&[])]);
    let state = state([claim(&[&one]), ten, address(&[&one, &eleven(), &unused()])]);
    let claim_state = &state.claims[0];
    let plan = step::bind(claim_state, &claim_state.addresses[0], now());
    assert_eq!(purposes(&plan), [WITHDRAW[0], WITHDRAW[1], CONFIRM, BIND]);
    assert_eq!(body(&plan, CONFIRM)["metadata"]["finalizers"], json!([finalizer::IP_ADDRESS]));
}

#[test]
fn one_that_stands_in_for_a_bound_claims_lost_address_is_confirmed() {
    let state =
        state([pool(&[]), claim(&[&key("1"), &bound(TEN)]), address(&[&key("1"), &unused()])]);
    let claim_state = &state.claims[0];
    assert_eq!(purposes(&step::keep(&state, claim_state, &claim_state.addresses[0]))[0], CONFIRM);
}

#[test]
fn an_unused_address_without_a_claim_is_withdrawn_unless_it_is_being_moved() {
    let moving = merged(deleting(), &annotated(annotation::DELETE_FOR_MOVE, ""));
    for (patch, expected) in [(json!({}), UnclaimedStep::Withdraw), (moving, UnclaimedStep::Leave)]
    {
        let state = state([pool(&[]), address(&[&key("1"), &unused(), &patch])]);
        assert_eq!(step::of_unclaimed(&state, &state.unclaimed[0], now()), expected);
    }
}

#[test]
fn an_extra_address_does_not_keep_its_claims_lease_alive() {
    let one = key("1");
    let extra = address(&[&one, &eleven(), &unused()]);
    let state = state([pool(&[]), claim(&[&one, &deleting()]), address(&[&one]), extra]);
    assert_eq!(release::of_claim(&state, &state.claims[0], now()).leases.len(), 1);
}

#[test]
fn an_unused_address_that_is_held_back_is_left_to_end_its_lease() {
    let delay = json!({"spec": {"reuseDelaySeconds": 90}});
    let claim = claim(&[&key("1"), &deleting()]);
    let state = state([pool(&[&delay]), claim, address(&[&key("1"), &unused()])]);
    let plan = Plan::of(release::of_claim(&state, &state.claims[0], now()).writes);
    let annotations = &body(&plan, "hold the address back from reuse")["metadata"]["annotations"];
    assert_eq!(annotations.get(annotation::UNUSED), Some(&Value::Null));
}
