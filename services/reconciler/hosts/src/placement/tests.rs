use std::time::Duration;

use ferrule_proto::selector::v1::{Placement as Placed, Spread, select_result::Outcome};
use serde_json::{Value, json};
use tokio::time::advance;

use super::*;
use crate::fixture::{self, CAPI, World, merged};

fn request(name: &str) -> Request {
    let spread = Spread { group: "c/other".into(), host_label: "rack".into(), required: true };
    let wanted = HostRequest {
        machine_name: name.into(),
        cluster_name: "c".into(),
        spread: Some(spread),
        ..HostRequest::default()
    };
    Request { wanted, template: None, since: None }
}

fn ask(placement: &Placement, world: &World, name: &str) -> Option<Answer> {
    placement.ask(world.view(&fixture::pass(name)), request(name))
}

fn offer(name: &str) -> Outcome {
    Outcome::Placement(Placed { host_name: name.into(), ..Placed::default() })
}

fn machine(name: &str) -> Value {
    let reference =
        json!({"apiGroup": ferrule_api::v1beta2::GROUP, "kind": "Metal3Machine", "name": name});
    let spec = json!({"spec": {"clusterName": "c", "infrastructureRef": reference}});
    merged(fixture::object(CAPI, "Machine", name), &spec)
}

#[test]
fn an_offer_of_a_host_that_is_unknown_claimed_or_given_twice_is_refused() {
    let world = World::new([fixture::host("free"), fixture::claimed_host("claimed", "other")]);
    let (placement, pass) = (Placement::default(), fixture::pass("hosts"));
    for name in ["a", "b", "c", "d"] {
        ask(&placement, &world, name);
    }
    let batch = placement.batch(world.view(&pass)).unwrap();

    let (answers, next) = batch.vet(["free", "free", "claimed", "unknown"].map(offer).to_vec());

    let accepted: Vec<_> = answers.iter().map(|it| matches!(it, Answer::Host(_))).collect();
    assert_eq!(accepted, [true, false, false, false]);
    assert!(matches!(next, Next::Failed(_)));
}

#[test]
fn hosts_on_offer_or_just_claimed_count_towards_spread_and_their_machines_ask_no_more() {
    let hosts = [fixture::host("h1"), fixture::claimed_host("h2", "claimed"), fixture::host("h3")];
    let world = World::new(hosts.into_iter().chain(["offered", "claimed", "new"].map(machine)));
    let (placement, pass) = (Placement::default(), fixture::pass("hosts"));
    ask(&placement, &world, "offered");
    let first = placement.batch(world.view(&pass)).unwrap();
    placement.answer(&pass.key, first.requests.iter().zip(first.vet(vec![offer("h1")]).0));
    ask(&placement, &world, "claimed");
    ask(&placement, &world, "new");

    let second = placement.batch(world.view(&pass)).unwrap();
    let call = second.call(world.view(&pass));

    assert_eq!(call.requests, [request("new").wanted]);
    assert_eq!(call.groups[0].host_names, ["h2", "h1"]);
    assert!(matches!(second.vet(vec![offer("h1")]).0[0], Answer::Refused(_)));
    assert!(matches!(ask(&placement, &world, "offered"), Some(Answer::Host(_))));
}

#[test]
fn machines_past_the_limit_of_a_call_are_told_why_they_wait() {
    let (world, placement, pass) = (World::new([]), Placement::default(), fixture::pass("hosts"));
    let name = |number| format!("m{number:06}");
    for number in 0..=MAX_BATCH_ITEMS {
        ask(&placement, &world, &name(number));
    }
    let mut batch = placement.batch(world.view(&pass)).unwrap();

    turn_away_excess(&placement, &pass.key, &mut batch.requests);

    let refusal = "more than 50000 machines of this namespace wait for a host";
    assert_eq!(batch.requests.len(), 50_000);
    assert_eq!(ask(&placement, &world, &name(49_999)), None);
    assert_eq!(ask(&placement, &world, &name(50_000)), Some(Answer::Refused(refusal.into())));
}

#[tokio::test(start_paused = true)]
async fn a_lone_machine_waits_under_100_ms_and_a_stream_of_them_a_second() {
    let (world, ms) = (World::new([]), Duration::from_millis);
    let (placement, pass) = (Placement::default(), fixture::pass("hosts"));
    let rest = || placement.gathering(&pass.key, Instant::now());

    ask(&placement, &world, "lone");
    assert_eq!(rest(), Some(ms(90)));
    advance(ms(90)).await;
    assert_eq!(rest(), None);
    placement.batch(world.view(&pass));
    ask(&placement, &world, "lone");
    assert_eq!(rest(), None, "the same request again is no news");

    for number in 0..20 {
        ask(&placement, &world, &format!("m{number}"));
        assert!(rest().is_some());
        advance(ms(50)).await;
    }
    assert_eq!(rest(), None);
    assert_eq!(placement.batch(world.view(&pass)).unwrap().requests.len(), 21);
}

#[test]
fn only_a_machine_that_is_neither_new_nor_one_of_several_skips_the_gathering() {
    const CREATED: &str = "2030-01-01T00:00:00Z";
    let machine = |name, host: Option<&str>| {
        let annotations = host.map(|host| json!({ferrule_api::names::annotation::HOST: host}));
        let metadata = json!({"creationTimestamp": CREATED, "annotations": annotations});
        let kind = "infrastructure.cluster.x-k8s.io/v1beta2";
        merged(
            fixture::object(kind, "Metal3Machine", name),
            &json!({"metadata": metadata, "spec": {}}),
        )
    };
    for (others_host, age, expected) in
        [(Some("h"), 3, true), (Some("h"), 1, false), (None, 3, false)]
    {
        let world = World::new([machine("m", None), machine("other", others_host)]);
        let now = CREATED.parse::<Timestamp>().unwrap() + SignedDuration::from_secs(age);
        assert_eq!(is_alone(world.view(&fixture::pass("hosts")), now), expected);
    }
}
