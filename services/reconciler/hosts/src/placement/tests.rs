use std::time::Duration;

use ferrule_common::ServiceError;
use ferrule_controller::Cache;
use ferrule_proto::selector::v1::{
    HostRequest, Placement as Placed, SelectRequest, select_result::Outcome,
};
use ferrule_wire::selector::Candidate;
use serde_json::json;
use tokio::time::advance;

use super::*;
use crate::fixture::{self, World, merged};

fn request(name: &str) -> Request<()> {
    let wanted = HostRequest { machine_name: name.into(), ..HostRequest::default() };
    Request { namespace: "ns".into(), wanted, template: None, since: None }
}

fn ask(requests: &Requests<Plain>, world: &World, name: &str) -> Option<Answer> {
    requests.ask(world.view(&fixture::pass(name)), request(name))
}

fn offer(name: &str) -> Outcome {
    Outcome::Placement(Placed { host_name: name.into(), ..Placed::default() })
}

/// A front end without groups or templates.
struct Plain;

impl FrontEnd for Plain {
    type Consumer = fixture::Machine;
    type Template = ();

    fn trace(_: &Cache, _: &Key) -> Option<trace::Parent> {
        None
    }

    fn call(
        &self,
        _: View<'_>,
        requests: Vec<HostRequest>,
        hosts: Vec<Candidate<'_>>,
    ) -> SelectRequest {
        let hosts = hosts.into_iter().map(|host| host.view).collect();
        SelectRequest { requests, hosts, ..SelectRequest::default() }
    }

    async fn faults(&self, pairs: &[(&(), Hardware)]) -> Result<Vec<Option<String>>, ServiceError> {
        Ok(vec![None; pairs.len()])
    }
}

#[test]
fn an_offer_of_a_host_that_is_unknown_claimed_or_given_twice_is_refused() {
    let world = fixture::world([fixture::host("free"), fixture::host_of("claimed", "other")]);
    let (requests, pass) = (Requests::<Plain>::default(), fixture::pass("hosts"));
    for name in ["a", "b", "c", "d"] {
        ask(&requests, &world, name);
    }
    let batch = requests.batch(world.view(&pass)).unwrap();

    let (answers, next) =
        batch.validate(["free", "free", "claimed", "unknown"].map(offer).to_vec());

    let accepted: Vec<_> = answers.iter().map(|it| matches!(it, Answer::Host(_))).collect();
    assert_eq!(accepted, [true, false, false, false]);
    assert!(matches!(next, Requeue::Failed(_)));
}

#[test]
fn hosts_on_offer_or_just_claimed_show_as_held_and_their_machines_ask_no_more() {
    let hosts = [fixture::host("h1"), fixture::host_of("h2", "claimed"), fixture::host("h3")];
    let world = fixture::world(hosts);
    let (requests, pass) = (Requests::<Plain>::default(), fixture::pass("hosts"));
    ask(&requests, &world, "offered");
    let first = requests.batch(world.view(&pass)).unwrap();
    requests.answer(&pass.key, first.requests.iter().zip(first.validate(vec![offer("h1")]).0));
    ask(&requests, &world, "claimed");
    ask(&requests, &world, "new");

    let second = requests.batch(world.view(&pass)).unwrap();
    let call = second.call(&Plain, world.view(&pass));

    assert_eq!(call.requests, [request("new").wanted]);
    let holders = call.hosts.iter().map(|host| Some(&*host.consumer.as_ref()?.name));
    assert_eq!(holders.collect::<Vec<_>>(), [Some("offered"), Some("claimed"), None]);
    assert!(matches!(second.validate(vec![offer("h1")]).0[0], Answer::Refused(_)));
    assert!(matches!(ask(&requests, &world, "offered"), Some(Answer::Host(_))));
}

#[test]
fn machines_past_the_limit_of_a_call_are_told_why_they_wait() {
    let (world, requests, pass) =
        (fixture::world([]), Requests::<Plain>::default(), fixture::pass("hosts"));
    let name = |number| format!("m{number:06}");
    for number in 0..=MAX_BATCH_ITEMS {
        ask(&requests, &world, &name(number));
    }
    let mut batch = requests.batch(world.view(&pass)).unwrap();

    turn_away_excess(&requests, &pass.key, &mut batch.requests);

    let refusal = "more than 50000 machines wait for a host of this namespace";
    assert_eq!(batch.requests.len(), 50_000);
    assert_eq!(ask(&requests, &world, &name(49_999)), None);
    assert_eq!(ask(&requests, &world, &name(50_000)), Some(Answer::Refused(refusal.into())));
}

#[tokio::test(start_paused = true)]
async fn a_lone_machine_waits_under_100_ms_and_a_stream_of_them_a_second() {
    let (world, ms) = (fixture::world([]), Duration::from_millis);
    let (requests, pass) = (Requests::<Plain>::default(), fixture::pass("hosts"));
    let rest = || requests.gathering(&pass.key, Instant::now());

    ask(&requests, &world, "lone");
    assert_eq!(rest(), Some(ms(90)));
    advance(ms(90)).await;
    assert_eq!(rest(), None);
    requests.batch(world.view(&pass));
    ask(&requests, &world, "lone");
    assert_eq!(rest(), None, "the same request again is no news");

    for number in 0..20 {
        ask(&requests, &world, &format!("m{number}"));
        assert!(rest().is_some());
        advance(ms(50)).await;
    }
    assert_eq!(rest(), None);
    assert_eq!(requests.batch(world.view(&pass)).unwrap().requests.len(), 21);
}

#[test]
fn only_a_machine_that_is_neither_new_nor_one_of_several_skips_the_gathering() {
    const CREATED: &str = "2030-01-01T00:00:00Z";
    let machine = |name, host: Option<&str>| {
        let annotations = host.map(|host| json!({ferrule_api::names::annotation::HOST: host}));
        let metadata = json!({"creationTimestamp": CREATED, "annotations": annotations});
        merged(fixture::machine(name), &json!({"metadata": metadata}))
    };
    for (others_host, age, expected) in
        [(Some("h"), 3, true), (Some("h"), 1, false), (None, 3, false)]
    {
        let world = fixture::world([machine("m", None), machine("other", others_host)]);
        let now = CREATED.parse::<Timestamp>().unwrap() + SignedDuration::from_secs(age);
        assert_eq!(
            is_alone::<fixture::Machine>(world.view(&fixture::pass("hosts")), now),
            expected
        );
    }
}
