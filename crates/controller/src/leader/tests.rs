use serde_json::json;

use super::*;

fn settings() -> Settings {
    let seconds = Duration::from_secs;
    Settings {
        lease: Key::new("ns", "lease"),
        lease_duration: seconds(15),
        renew_deadline: seconds(10),
        retry_period: seconds(2),
    }
}

#[test]
fn anothers_lease_is_taken_only_after_the_duration_that_it_states() {
    for (spec, unchanged, blocked) in [
        (json!({"holderIdentity": "other", "leaseDurationSeconds": 60}), 59, true),
        (json!({"holderIdentity": "other", "leaseDurationSeconds": 60}), 60, false),
        // An old `renewTime` means nothing, because the holder's clock may differ from ours.
        (json!({"holderIdentity": "other", "renewTime": "2001-01-01T00:00:00.000000Z"}), 14, true),
        (json!({"holderIdentity": "me"}), 0, false),
        (json!({"holderIdentity": ""}), 0, false),
    ] {
        let lease: Lease = serde_json::from_value(json!({"spec": spec})).unwrap();
        let blocker = blocker(&lease, "me", Duration::from_secs(unchanged), &settings());
        assert_eq!(blocker.is_some(), blocked, "{spec} after {unchanged} s");
    }
}

#[test]
fn only_a_change_of_holder_counts_as_a_transition() {
    let mut lease = Lease::default();
    let transitions = ["a", "a", "b"].map(|identity| {
        take(&mut lease, identity, Duration::from_millis(1500), Timestamp::UNIX_EPOCH);
        lease.spec.as_ref().unwrap().lease_transitions.unwrap()
    });
    assert_eq!(transitions, [0, 0, 1]);
    assert_eq!(lease.spec.unwrap().lease_duration_seconds, Some(2));
}
