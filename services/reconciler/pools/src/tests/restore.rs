//! Tests of what a pool remembers across a backup and restore.

use super::*;

fn addresses(count: usize, name_length: usize) -> Vec<Value> {
    let one = |number: usize| {
        let claim = json!({"name": format!("{number:0name_length$}")});
        let spec = json!({"address": format!("2001:db8::{number:x}"), "claim": claim});
        address(&[&json!({"metadata": {"name": format!("a{number}")}, "spec": spec})])
    };
    (0..count).map(one).collect()
}

/// The pool after it has recorded `others` in its inventory, or `None` if that needs no write.
fn listed(pool: &Value, others: &[Value]) -> Option<Value> {
    let (world, pass) = (fixture::world(others.iter().chain([pool]).cloned()), pass("p"));
    let state = PoolState::observe(world.view(&pass), &WatchFilter::default());
    let live = state.live_pool().unwrap();
    let write = state.inventory(world.view(&pass), live).write(&state.missing, live, now())?;
    let purpose = write.purpose;
    Some(merged(pool.clone(), body(&Plan::of([write]), purpose)))
}

fn restored(pool: Value) -> Value {
    merged(pool, &json!({"metadata": {"uid": "new"}}))
}

fn step_beside(pool: &Value, others: &[Value]) -> String {
    step_of([&[pool.clone(), claim(&[&key("1")])], others].concat())
}

#[test]
fn a_pool_with_too_much_to_list_serves_nothing_until_all_is_back() {
    for all in [addresses(2000, 1), addresses(100, 250)] {
        let original = listed(&pool(&[]), &all).unwrap();
        assert!(original["metadata"]["annotations"].to_string().len() < 200);
        assert_eq!(listed(&original, &all), None, "a settled pool is not written");
        assert_eq!(step_beside(&original, &[]), "Allocate(None)");

        let first = restored(original);
        let second = listed(&first, &all[..9]).unwrap();
        // A backup that was taken in the middle of a restore.
        let third = merged(second.clone(), &json!({"metadata": {"uid": "newer"}}));
        for pool in [first, second, third] {
            let count = format!("all of its {} addresses", all.len());
            assert!(step_beside(&pool, &all[1..]).contains(&count));
            assert_eq!(step_beside(&pool, &all), "Allocate(None)");
            let done = listed(&pool, &all).unwrap();
            assert!(done["metadata"]["annotations"][annotation::AWAITED].is_null());
        }
    }
}

#[test]
fn only_the_pool_that_was_backed_up_awaits_its_addresses() {
    let backup = restored(listed(&pool(&[]), &[address(&[])]).unwrap());
    assert!(step_beside(&backup, &[]).contains("the IPAddress of 192.0.2.10"));

    let note = backup["metadata"]["annotations"][annotation::HELD].as_str().unwrap();
    for text in [&note.replace(r#""pool":"p""#, r#""pool":"original""#), "{", ""] {
        let copy = merged(backup.clone(), &annotated(annotation::HELD, text));
        assert_eq!(step_beside(&copy, &[]), "Allocate(None)", "{text}");
    }
}
