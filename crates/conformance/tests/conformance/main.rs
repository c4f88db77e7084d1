//! The rules, against servers that keep them and servers that each break one.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod server;

use ferrule_conformance::{Error, Report, Verdict, rule_names, run};
use ferrule_proto::ipam::v1::{Lease, Pool, PoolRange, ipam_server::IpamServer};
use ferrule_service::{CancellationToken, Channel, ServerArgs, TlsArgs};
use futures::future::join_all;
use server::{Flaw, Record, Server};

const FLAWS: &[(Flaw, &str)] = &[
    (Flaw::AnswersInReverse, "allocate"),
    (Flaw::AddsTheMask, "allocate"),
    (Flaw::ForgetsItsLeases, "unique"),
    (Flaw::LeasesAgain, "idempotence"),
    (Flaw::PutsInUseBeforeItsRecords, "known-key"),
    (Flaw::ServesACopiedKey, "duplicate-key"),
    (Flaw::PicksBeforeItLocks, "concurrency"),
    (Flaw::LooksUpBeforeItLocks, "concurrent-repeat"),
    (Flaw::ListsOnePage, "list"),
    (Flaw::ListsEveryPool, "list"),
    (Flaw::CountsNoLeases, "usage"),
    (Flaw::NeverReleases, "release"),
    (Flaw::FailsAnUnknownRelease, "release-repeat"),
    (Flaw::ReleasesByAddress, "release-by-key"),
    (Flaw::ReleasesByKeyPrefix, "release-by-key"),
    (Flaw::ReleasesInEveryPool, "pool-scope"),
    (Flaw::NeedsRangesToRelease, "bare-pool"),
    (Flaw::IgnoresRequests, "requested"),
    (Flaw::GivesNoReason, "refusals"),
    (Flaw::IgnoresInUse, "in-use"),
    (Flaw::IgnoresExclusions, "excluded"),
    (Flaw::IgnoresPreallocations, "preallocation"),
    (Flaw::FailsTheCallWhenFull, "exhaustion"),
    (Flaw::FailsTheCallForABadPool, "invalid-pool"),
    (Flaw::ListsWithoutAPool, "bad-requests"),
];

/// Someone else's lease, on the first address of [`SUBNET`].
fn bystander() -> Record {
    let lease =
        Lease { lease_key: "theirs".into(), address: "192.0.2.1".into(), ..Lease::default() };
    Record { pool: "theirs".into(), lease }
}

const SUBNET: &str = "192.0.2.0/26";

/// The report, and the server's records afterwards.
async fn test(server: Server, subnet: &str) -> (Report, Vec<Record>) {
    server.records.lock().push(bystander());
    let (records, stop) = (server.records.clone(), server.interrupt.clone().unwrap_or_default());
    let tls = TlsArgs { plaintext: true, ..TlsArgs::default() };
    let args = ServerArgs::new(([127, 0, 0, 1], 0).into(), tls.clone());
    let listener = ferrule_service::Server::bind(&args).unwrap();
    let channel = Channel::new(&format!("http://{}", listener.local_addr()), &tls).unwrap();
    tokio::spawn(listener.serve(IpamServer::new(server), CancellationToken::new()));
    let ranges = vec![PoolRange { subnet: subnet.into(), ..PoolRange::default() }];
    let report = run(channel, &Pool { ranges, ..Pool::default() }, &stop, |_| {}).await;
    let records = records.lock().clone();
    (report, records)
}

#[tokio::test]
async fn a_sound_server_passes_every_rule_and_is_left_as_it_was() {
    for subnet in [SUBNET, "2001:db8::/123"] {
        let (report, records) = test(Server::default(), subnet).await;
        let passed = report.findings.iter().filter(|finding| finding.verdict == Verdict::Passed);
        assert!(report.conforms() && passed.map(|f| f.rule).eq(rule_names()), "{report:#?}");
        assert_eq!(records, [bystander()]);
    }
}

#[tokio::test]
async fn a_server_with_one_flaw_fails_exactly_that_rule_and_is_cleaned_up() {
    join_all(FLAWS.iter().map(async |&(flaw, rule)| {
        let (report, records) =
            test(Server { flaw: Some(flaw), ..Server::default() }, SUBNET).await;
        assert_eq!(report.failed(), [rule], "{flaw:?}: {report:#?}");
        assert!(!report.conforms() && report.cut_short.is_none(), "{flaw:?}: {report:#?}");
        assert_eq!(records[0], bystander(), "{flaw:?}");
        if flaw == Flaw::NeverReleases {
            let reported = |r: &Record| report.leftovers.iter().any(|l| l.key == r.lease.lease_key);
            assert!(records.len() > 1 && records[1..].iter().all(reported));
        } else {
            assert_eq!(records.len(), 1, "{flaw:?}");
        }
    }))
    .await;
}

#[test]
fn every_rule_has_a_server_that_breaks_it_and_is_documented() {
    let manual = include_str!("../../../../docs/reference/ipam-contract.md");
    for rule in rule_names() {
        assert!(FLAWS.iter().any(|&(_, broken)| broken == rule), "{rule}");
        assert!(manual.contains(&format!("| `{rule}` |")), "{rule}");
    }
}

#[tokio::test]
async fn an_interrupt_waits_for_the_call_in_flight_and_cleans_up() {
    let server = Server { interrupt: Some(CancellationToken::new()), ..Server::default() };
    let (report, records) = test(server, SUBNET).await;
    assert!(matches!(report.cut_short, Some(Error::Interrupted)), "{report:#?}");
    assert_eq!(report.findings.len(), 1);
    assert_eq!(records, [bystander()]);
}

#[tokio::test]
async fn leases_whose_replies_were_lost_are_cleaned_up() {
    let (report, records) = test(Server { loses_replies: true, ..Server::default() }, SUBNET).await;
    let why = report.cut_short.unwrap().to_string();
    assert_eq!(why, "the ipam service is unavailable: the reply is lost");
    assert_eq!(records, [bystander()]);
}

#[tokio::test]
async fn a_pool_that_does_not_suit_is_named_and_a_large_one_is_not_filled() {
    let (report, _) = test(Server::default(), "192.0.2.0/29").await;
    assert!(matches!(report.cut_short, Some(Error::TooSmall(5))), "{report:#?}");
    let (report, _) = test(Server::default(), "nonsense").await;
    assert!(matches!(report.cut_short, Some(Error::Pool(f)) if f.field == "ranges[0].subnet"));

    let (report, _) = test(Server::default(), "2001:db8::/64").await;
    let skipped = report.findings.iter().filter(|f| matches!(f.verdict, Verdict::Skipped(_)));
    assert!(report.conforms() && skipped.map(|f| f.rule).eq(["exhaustion"]), "{report:#?}");
}
