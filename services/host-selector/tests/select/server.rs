//! The program itself.

use std::process::Stdio;

use ferrule_proto::selector::v1::{
    SelectRequest, host_selector_client::HostSelectorClient, select_result::Outcome,
};
use ferrule_service::{Channel, TlsArgs};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};
use tonic::Code;

use crate::fixture::{With, host, machine};

#[tokio::test]
async fn the_server_places_a_thousand_machines_on_ten_thousand_hosts() {
    let mut server = Command::new(env!("CARGO_BIN_EXE_ferrule-host-selector"))
        .args(["--plaintext", "--listen", "127.0.0.1:0"])
        .env("RUST_LOG", "info")
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut log = BufReader::new(server.stderr.take().unwrap()).lines();
    let line = log.next_line().await.unwrap().unwrap();
    let address = line.split(' ').find_map(|word| word.strip_prefix("address=")).unwrap();
    let tls = TlsArgs { plaintext: true, ..TlsArgs::default() };
    let mut client =
        HostSelectorClient::new(Channel::new(&format!("http://{address}"), &tls).unwrap());

    // The padding takes the request past tonic's default limit.
    let padding = "x".repeat(500);
    let tier = |i: usize| (i % 10).to_string();
    let hosts =
        (0..10_000).map(|i| host(&format!("h{i}")).label("tier", &tier(i)).label("p", &padding));
    let machines = (0..1000).map(|i| machine(&format!("m{i}")).label("tier", &tier(i)));
    let request = SelectRequest {
        requests: machines.collect(),
        hosts: hosts.collect(),
        ..SelectRequest::default()
    };
    let results = client.select(request).await.unwrap().into_inner().results;
    assert_eq!(results.len(), 1000);
    for (i, result) in results.into_iter().enumerate() {
        let Some(Outcome::Placement(placed)) = result.outcome else { panic!("{result:?}") };
        assert!(placed.host_name.ends_with(&tier(i)));
    }

    let nameless =
        SelectRequest { requests: vec![], hosts: vec![host("")], ..SelectRequest::default() };
    let status = client.select(nameless).await.unwrap_err();
    assert_eq!(
        (status.code(), status.message()),
        (Code::InvalidArgument, "hosts[0].name: is required")
    );
    let flood = SelectRequest { requests: vec![machine("m"); 50_001], ..<_>::default() };
    let status = client.select(flood).await.unwrap_err();
    assert_eq!(status.message(), "requests: has 50001 items, and the limit is 50000");
    server.kill().await.unwrap();
}
