use ferrule_api::ipam::{IPClaim, IPPool};
use futures::FutureExt;
use serde_json::json;
use tokio::sync::Notify;

use super::*;

const POOL: Index = Index("pool");

fn json(uid: &str, version: u64, pool: &str) -> Raw {
    let json = json!({
        "metadata": {"namespace": "ns", "name": "c", "uid": uid, "resourceVersion": version.to_string()},
        "spec": {"pool": {"name": pool}},
    });
    Raw::new(&json.to_string()).unwrap()
}

fn claim(uid: &str, version: u64, pool: &str) -> IPClaim {
    json(uid, version, pool).parse().unwrap()
}

fn key() -> Key {
    Key::new("ns", "c")
}

fn held(store: &Store<IPClaim>) -> Option<String> {
    store.peek(&key()).map(|claim| claim.spec.pool.name.clone())
}

#[test]
fn a_late_watch_event_does_not_hide_a_write() {
    let store = Store::default();
    store.replied(&json("u", 7, "written"));
    store.watched(claim("u", 6, "older"));
    assert_eq!(held(&store).unwrap(), "written");
    store.watched(claim("u", 8, "newer"));
    assert_eq!(held(&store).unwrap(), "newer");
}

#[test]
fn a_late_reply_does_not_bring_back_a_deleted_object() {
    let store = Store::default();
    store.watched(claim("u", 7, "p"));
    store.watched_deletion(&claim("u", 8, "p").metadata);
    store.replied(&json("u", 7, "p"));
    assert_eq!(held(&store), None);
}

#[test]
fn late_watch_events_neither_bring_back_an_object_nor_remove_its_successor() {
    let store = Store::default();
    store.watched(claim("old", 5, "p"));
    store.replied_gone(&key(), "old");
    store.watched(claim("old", 6, "p"));
    assert_eq!(held(&store), None);

    store.replied(&json("new", 9, "successor"));
    store.watched_deletion(&claim("old", 7, "p").metadata);
    assert_eq!(held(&store).unwrap(), "successor");
    assert!(store.state.read().gone.is_empty());
}

#[test]
fn a_list_drops_what_it_lacks_unless_that_was_written_meanwhile_or_is_unreadable() {
    let store = Store::default();
    store.list_began();
    store.replied(&json("u", 5, "p"));
    store.list_ended(vec![], &[]);
    assert_eq!(held(&store).unwrap(), "p");

    store.list_began();
    store.list_ended(vec![], &[key()]);
    assert_eq!(held(&store).unwrap(), "p");

    store.list_began();
    store.list_ended(vec![], &[]);
    assert_eq!(held(&store), None);
}

#[test]
fn a_reader_of_an_index_is_woken_by_real_changes_only() {
    let (mut store, waker) = (Store::<IPClaim>::default(), Arc::new(Notify::new()));
    store.options_mut().index(POOL, |claim| Some(&claim.spec.pool.name));
    let woken = || waker.notified().now_or_never().is_some();
    let pass = Pass::new(key(), false, waker.clone());
    let found = |store: &Store<IPClaim>| store.find(&pass, "ns", POOL, "p").len();
    assert_eq!(found(&store), 0);

    store.watched(claim("u", 1, "p"));
    assert_eq!((woken(), found(&store)), (true, 1));

    store.watched(claim("u", 2, "p"));
    assert!(!woken());
    assert_eq!(version(&store.peek(&key()).unwrap().metadata), 2);

    store.watched(claim("u", 3, "other"));
    assert_eq!((woken(), found(&store)), (true, 0));
}

#[test]
fn a_summary_wakes_its_controller_but_none_of_its_many_readers() {
    let pool = |version: u64, prefix: &str, used: &str| -> IPPool {
        let metadata =
            json!({"namespace": "ns", "name": "c", "resourceVersion": version.to_string()});
        let (spec, status) = (json!({"namePrefix": prefix}), json!({"used": used}));
        serde_json::from_value(json!({"metadata": metadata, "spec": spec, "status": status}))
            .unwrap()
    };
    let (mut store, [reader, controller]) =
        (Store::<IPPool>::default(), [(); 2].map(|()| Arc::new(Notify::new())));
    store.options_mut().is_same_but_for_summary = |old, new| old.spec == new.spec;
    let woken = || [&reader, &controller].map(|it| it.notified().now_or_never().is_some());
    let (pass, listener) = (Pass::new(key(), false, reader.clone()), controller.clone());
    store.watched(pool(1, "a", "0"));
    store.listen(move |_| listener.notify_one());
    store.get(&pass, &key());
    woken();

    store.watched(pool(2, "a", "1"));
    assert_eq!(woken(), [false, true]);
    store.watched(pool(3, "b", "1"));
    assert_eq!(woken(), [true, true]);
}

#[test]
#[should_panic(expected = "IPClaim has no Index")]
fn an_index_that_was_never_added_does_not_pass_for_an_empty_one() {
    Store::<IPClaim>::default().find(&Pass::new(key(), false, Arc::default()), "ns", POOL, "p");
}
