//! The program itself.

use std::process::Stdio;

use ferrule_proto::ipam::v1::{
    AllocateRequest, LeaseRelease, ListRequest, ReleaseRequest, ReleaseResult, UsageRequest,
    ipam_client::IpamClient,
};
use ferrule_service::{Channel, MAX_MESSAGE_BYTES, TlsArgs};
use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};
use tonic::Code;

use crate::fixture::{claims, in_use, pool};

fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferrule-ipam"));
    command.args(["--listen", "127.0.0.1:0"]).env("RUST_LOG", "info");
    command.stderr(Stdio::piped()).kill_on_drop(true);
    command
}

async fn start() -> (Child, IpamClient<Channel>) {
    let mut server = command().args(["--plaintext", "--log-format", "json"]).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(server.stderr.as_mut().unwrap()).read_line(&mut line).await.unwrap();
    let serving: serde_json::Value = serde_json::from_str(&line).unwrap();
    let url = format!("http://{}", serving["address"].as_str().unwrap());
    let channel = Channel::new(&url, &TlsArgs { plaintext: true, ..TlsArgs::default() }).unwrap();
    (server, IpamClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES))
}

#[tokio::test]
async fn it_refuses_to_start_without_certificates() {
    let output = command().output().await.unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(
        String::from_utf8_lossy(&output.stderr),
        "error: --tls-cert is missing: give --tls-cert, --tls-key and --tls-ca, or else --plaintext\n"
    );
}

#[tokio::test]
async fn it_stops_cleanly_on_either_signal() {
    for signal in [Signal::INT, Signal::TERM] {
        let (mut server, _) = start().await;
        let pid = Pid::from_raw(server.id().unwrap().cast_signed()).unwrap();
        kill_process(pid, signal).unwrap();
        assert_eq!(server.wait().await.unwrap().code(), Some(0));
    }
}

#[tokio::test]
async fn it_answers_every_call_and_keeps_nothing() {
    let (mut server, mut client) = start().await;
    let pool = || Some(pool("| subnet=10.0.0.0/24"));

    let request = AllocateRequest { pool: pool(), in_use: in_use("10.0.0.1"), requests: claims(3) };
    let answer = client.allocate(request.clone()).await.unwrap().into_inner();
    assert_eq!(answer, ferrule_ipam::allocate(&request).unwrap());

    let usage = client.usage(UsageRequest { pool: pool(), in_use: vec![] }).await.unwrap();
    assert_eq!(usage.get_ref().free, "254");
    let list = client.list(ListRequest { pool: pool(), page_token: String::new() }).await.unwrap();
    assert!(list.get_ref().stateless && list.get_ref().leases.is_empty());

    let releases = vec![LeaseRelease { lease_key: "unknown".into(), ..LeaseRelease::default() }];
    let broken = Some(crate::fixture::pool("| subnet=broken"));
    let answer = client.release(ReleaseRequest { pool: broken, releases }).await.unwrap();
    assert_eq!(answer.get_ref().results, [ReleaseResult { failure: None }]);
    server.kill().await.unwrap();
}

#[tokio::test]
async fn every_call_refuses_a_malformed_request_by_field() {
    let (mut server, mut client) = start().await;
    let pool = || Some(pool(""));
    let keyless = ReleaseRequest { pool: pool(), releases: vec![LeaseRelease::default()] };
    let releases = vec![LeaseRelease::default(); 50_001];
    let many_releases = ReleaseRequest { pool: pool(), releases };
    let requests = crate::fixture::claims(50_001);
    let many_claims = AllocateRequest { pool: pool(), requests, in_use: vec![] };
    let paged = ListRequest { pool: pool(), page_token: "2".into() };
    for (status, field) in [
        (client.allocate(AllocateRequest::default()).await.unwrap_err(), "pool"),
        (client.usage(UsageRequest::default()).await.unwrap_err(), "pool"),
        (client.list(ListRequest::default()).await.unwrap_err(), "pool"),
        (client.list(paged).await.unwrap_err(), "page_token"),
        (client.release(ReleaseRequest::default()).await.unwrap_err(), "pool"),
        (client.release(keyless).await.unwrap_err(), "releases[0].lease_key"),
        (client.release(many_releases).await.unwrap_err(), "releases"),
        (client.allocate(many_claims).await.unwrap_err(), "requests"),
    ] {
        assert_eq!(status.code(), Code::InvalidArgument);
        assert!(status.message().starts_with(&format!("{field}: ")), "{status}");
    }
    server.kill().await.unwrap();
}
