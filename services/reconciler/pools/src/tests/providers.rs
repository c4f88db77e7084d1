//! Tests of the decisions that keep a pool's objects consistent with its providers' records.

use super::*;
use crate::{
    providers::Registered,
    registration::{self, ProviderRecord},
    validate::bounds::Bounds,
};

fn on(provider: &str) -> Value {
    pool(&[&json!({"spec": {"provider": {"name": provider}}})])
}

fn asked(providers: &str) -> Value {
    annotated(annotation::PROVIDERS_ASKED, providers)
}

fn recorded(provider: &str, digest: &str) -> Value {
    with(
        annotated(annotation::PROVIDER, provider),
        &[&annotated(annotation::PROVIDER_DIGEST, digest)],
    )
}

fn second() -> Value {
    json!({"metadata": {"name": "p-192-0-2-11"}, "spec": {"address": "192.0.2.11"}})
}

fn ended(release: &release::Release<'_>) -> Vec<String> {
    release.leases.keys().map(|(provider, key)| format!("{provider}/{key}")).collect()
}

#[test]
fn a_provider_is_recorded_before_it_is_asked() {
    let one = key("1");
    for (pool, patches, expected) in [
        (on("b"), vec![], json!({annotation::LEASE: "new", annotation::PROVIDERS_ASKED: "b"})),
        (on("b"), vec![&one], json!({annotation::PROVIDERS_ASKED: "b,default"})),
        (on("b"), vec![&one, &asked("a")], json!({annotation::PROVIDERS_ASKED: "a,b"})),
        (on("b"), vec![&one, &asked("")], json!({annotation::PROVIDERS_ASKED: "b"})),
        (pool(&[]), vec![&one, &asked("")], json!({annotation::PROVIDERS_ASKED: null})),
    ] {
        let state = state([pool, claim(&patches)]);
        assert!(matches!(step::of_claim(&state, &state.claims[0]), Step::Guard));
        let plan = Plan::of(step::guard(&state, &state.claims[0], || "new".into()));
        assert_eq!(body(&plan, "guard the claim")["metadata"]["annotations"], expected);
    }
    assert_eq!(step_of(vec![on("b"), claim(&[&one, &asked("a,b")])]), "Allocate(None)");
}

#[test]
fn a_release_reaches_every_provider_that_was_asked() {
    let (one, gone) = (key("1"), deleting());
    for (case, on_claim, addresses, expected) in [
        ("never answered", vec![&one, &asked("a,b")], vec![], vec!["a/1", "b/1"]),
        ("never asked", vec![&one, &asked("")], vec![], vec![]),
        ("CAPM3's", vec![], vec![address(&[])], vec![]),
        ("in a switch", vec![&one], vec![address(&[&one, &asked("b")])], vec!["b/1", "default/1"]),
        ("CAPM3's, in a switch", vec![], vec![address(&[&one, &asked("b")])], vec!["b/1"]),
    ] {
        let claim = with(claim(&on_claim), &[&gone]);
        let state = state([vec![on("b"), claim], addresses].concat());
        let release = release::of_claim(&state, &state.claims[0], now());
        assert_eq!(ended(&release), expected, "{case}");
    }
}

#[test]
fn a_provider_record_of_an_earlier_release_finds_its_server_under_any_name() {
    let given_up = annotated(annotation::SERVERS_GONE, "other, old");
    for (registered, on_pool, expected) in [
        (&[("default", "old")][..], json!({}), Some(vec!["default/1"])),
        (&[("default", "new"), ("b", "old")], json!({}), Some(vec!["b/1", "default/1"])),
        (&[("default", "new")], given_up, Some(vec!["default/1"])),
        (&[("default", "new")], json!({}), None),
    ] {
        let (claim, record) = (claim(&[&key("1"), &deleting()]), recorded("default", "old"));
        let mut state = state([pool(&[&on_pool]), claim, address(&[&key("1"), &record])]);
        for &(name, id) in registered {
            state.providers.push(Registered {
                name: name.into(),
                id: id.into(),
                record: id.into(),
            });
        }
        let release = release::of_claim(&state, &state.claims[0], now());
        assert_eq!(ended(&release), expected.clone().unwrap_or_default());
        let is_kept = release.writes[0].purpose == "hold the address back from reuse";
        assert_eq!(is_kept, expected.is_none());
    }
}

#[test]
fn a_copy_of_a_key_ends_no_lease() {
    let (one, copy) = (key("1"), json!({"metadata": {"name": "b", "creationTimestamp": NOW}}));
    let claims = state([pool(&[]), claim(&[&one]), claim(&[&one, &copy, &deleting()])]);
    assert!(release::of_claim(&claims, &claims.claims[1], now()).leases.is_empty());

    let orphans = state([pool(&[]), address(&[&one]), address(&[&one, &second()])]);
    let both: Vec<_> = orphans.unclaimed.iter().collect();
    assert!(release::of_unclaimed(&orphans, &both[..1])[0].leases.is_empty());
    assert_eq!(ended(&release::of_unclaimed(&orphans, &both)[0]), ["default/1"]);
}

#[test]
fn every_address_that_stays_is_registered_under_a_key_of_its_own() {
    let (one, gone) = (key("1"), deleting());
    let used = finalizers(&[finalizer::IP_CLAIM, "example.com/user"]);
    let (paused, soon) = (annotated(annotation::PAUSED, ""), held_back("2031-04-05T12:01:00Z"));
    let held = || address(&[&one]);
    for (case, objects, expected) in [
        ("confirmed", vec![address(&[&one, &recorded("b", "d")])], vec![]),
        ("another name", vec![address(&[&one, &recorded("a", "d")])], vec!["10 1"]),
        ("another URL", vec![address(&[&one, &recorded("b", "e")])], vec!["10 1"]),
        ("CAPM3's", vec![claim(&[]), address(&[])], vec!["10 new"]),
        ("its claim's key", vec![claim(&[&one, &bound(TEN)]), address(&[])], vec!["10 1"]),
        ("resting", vec![address(&[&one, &soon])], vec!["10 1"]),
        ("rested", vec![address(&[&one, &held_back(NOW)])], vec![]),
        ("being released", vec![claim(&[&one, &gone]), held()], vec![]),
        ("deleted, in use", vec![claim(&[&one, &gone, &used]), held()], vec!["10 1"]),
        ("paused", vec![claim(&[&one, &paused]), held()], vec!["10 1 paused"]),
        ("a paused orphan", vec![address(&[&one, &paused])], vec!["10 1 paused"]),
        (
            "two with one key",
            vec![claim(&[&one, &bound("p-192-0-2-11")]), held(), address(&[&one, &second()])],
            vec!["11 1", "10 new"],
        ),
    ] {
        let state = state([vec![on("b")], objects].concat());
        let record = ProviderRecord { provider: "b", digest: Some("d".into()) };
        let found = registration::unconfirmed(&state, &record, now()).into_iter().map(|it| {
            let paused = if it.is_paused { " paused" } else { "" };
            format!("{} {}{paused}", &it.address.text()[8..], it.key.unwrap_or("new"))
        });
        assert_eq!(found.collect::<Vec<_>>(), expected, "{case}");
    }
}

#[test]
fn capm3s_addresses_are_left_alone_only_by_a_default_without_records() {
    let state = state([pool(&[]), claim(&[]), address(&[])]);
    for (digest, expected) in [(None, 0), (Some("d".into()), 1)] {
        let record = ProviderRecord { provider: "default", digest };
        assert_eq!(registration::unconfirmed(&state, &record, now()).len(), expected);
    }
}

#[test]
fn a_lease_that_no_host_could_use_is_refused() {
    let (ranged, gated) =
        (json!({"pools": [{"subnet": "192.0.2.0/24"}]}), json!({"gateway": "::1"}));
    let odd = merged(ranged.clone(), &json!({"gateway": "fe80::1"}));
    for (spec, address, gateway, dns, expected) in [
        (&json!({}), "2001:db8::5", "fe80::1", "192.0.2.53", ""),
        (&ranged, "198.51.100.5", "", "::1", ""),
        (&odd, "192.0.2.5", "fe80::1", "::1", ""),
        (&ranged, "2001:db8::5", "", "::1", "which is of the wrong family"),
        (&gated, "192.0.2.5", "", "::1", "which is of the wrong family"),
        (&ranged, "0.0.0.0", "", "::1", "which no host can have"),
        (&json!({}), "ff02::1", "", "::1", "which no host can have"),
        (&ranged, "192.0.2.5", "192.0.2.1/24", "::1", "with a gateway that is not an address"),
        (&ranged, "192.0.2.5", "fe80::1", "::1", "with a gateway of the wrong family"),
        (&ranged, "192.0.2.5", "", "ns1", "with a DNS server that is not an address"),
    ] {
        let state = state([pool(&[&json!({"spec": spec})])]);
        let lease = Lease {
            prefix: 24,
            gateway: gateway.into(),
            dns_servers: vec![dns.into()],
            ..<_>::default()
        };
        let fault = Bounds::of(state.live_pool().unwrap()).fault(address.parse().unwrap(), &lease);
        assert_eq!(fault.unwrap_or_default(), expected, "{spec} {address}");
    }
}

#[test]
fn a_bad_answer_gives_up_no_lease_that_a_host_may_be_running_with() {
    let excluding = pool(&[&json!({"spec": {"excluded": ["192.0.2.0/28"]}})]);
    let (world, pass) = (fixture::world([excluding, claim(&[&key("1"), &bound(TEN)])]), pass("p"));
    let state = PoolState::observe(world.view(&pass), &WatchFilter::default());
    for (requested, key, address, prefix, expected) in [
        ("192.0.2.10", "1", "192.0.2.10", 24, None),
        ("192.0.2.10", "1", "192.0.2.10", 99, Some(false)),
        ("192.0.2.10", "1", "nowhere", 24, Some(false)),
        ("192.0.2.10", "2", "192.0.2.20", 24, Some(false)),
        ("192.0.2.10", "1", "192.0.2.20", 24, Some(true)),
        ("", "1", "192.0.2.11", 24, Some(true)),
    ] {
        let (lease_key, requested_address) = ("1".into(), requested.into());
        let request = LeaseRequest { lease_key, requested_address, ..LeaseRequest::default() };
        let lease =
            Lease { lease_key: key.into(), address: address.into(), prefix, ..<_>::default() };
        let (pool, none) = (state.live_pool().unwrap(), Neighbours::default());
        let mut validator = Validator::new(world.view(&pass), &state, pool, &none);
        let refusal =
            validator.validate(&state.claims[0].claim, &request, Outcome::Lease(lease)).err();
        let is_unwanted =
            refusal.map(|it| matches!(it, Refusal::Invalid { is_unwanted: true, .. }));
        assert_eq!(is_unwanted, expected, "{key} {address}/{prefix}");
    }
}
