//! What a call can count on.

use std::time::Duration;

use ferrule_proto::selector::v1::{
    host_selector_client::HostSelectorClient, host_selector_server::SERVICE_NAME,
};
use ferrule_service::{Channel, MAX_MESSAGE_BYTES, RECONCILER_NAME};
use futures::{future::try_join_all, stream};
use tokio::net::TcpListener;
use tonic::Code;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
};
use tonic_types::StatusExt;

use crate::fixture::{Authority, Running, call, complaint, pair, request};

#[tokio::test]
async fn health_knows_the_server_and_its_service() {
    let (_server, channel) = pair(&Authority::new());
    let mut health = HealthClient::new(channel);
    for service in ["", SERVICE_NAME] {
        let answer = health.check(HealthCheckRequest { service: service.into() }).await.unwrap();
        assert_eq!(answer.get_ref().status(), ServingStatus::Serving);
    }
    let unknown = health.check(HealthCheckRequest { service: "other".into() }).await.unwrap_err();
    assert_eq!(unknown.code(), Code::NotFound);
}

#[tokio::test]
async fn reflection_lists_and_describes_what_is_served() {
    let (_server, channel) = pair(&Authority::new());
    let questions = [
        MessageRequest::ListServices(String::new()),
        MessageRequest::FileContainingSymbol(SERVICE_NAME.into()),
    ]
    .map(|question| ServerReflectionRequest {
        host: String::new(),
        message_request: Some(question),
    });
    let mut client = ServerReflectionClient::new(channel);
    let mut answers = client.server_reflection_info(stream::iter(questions)).await.unwrap();
    let mut next = async || answers.get_mut().message().await.unwrap().unwrap().message_response;

    let Some(MessageResponse::ListServicesResponse(list)) = next().await else { panic!() };
    let names: Vec<_> = list.service.iter().map(|service| &service.name).collect();
    assert_eq!(names, [SERVICE_NAME, "grpc.health.v1.Health"]);
    let Some(MessageResponse::FileDescriptorResponse(files)) = next().await else { panic!() };
    assert!(String::from_utf8_lossy(&files.file_descriptor_proto[0]).contains("SelectRequest"));
}

#[tokio::test]
async fn a_malformed_request_names_its_field_and_is_not_retried() {
    let (server, channel) = pair(&Authority::new());
    assert_eq!(
        complaint(&channel, "malformed").await,
        "refused the request: hosts[0].name: is malformed"
    );
    assert_eq!(server.calls(), 1);
    for order in ["malformed", "wordy"] {
        let status = call(&channel, order).await.unwrap_err();
        assert_eq!(status.code(), Code::InvalidArgument);
        let details = status.get_details_bad_request().unwrap();
        assert_eq!(details.field_violations[0].field, "hosts[0].name");
    }
}

#[tokio::test]
async fn a_panic_fails_one_call_only() {
    let (_server, channel) = pair(&Authority::new());
    assert_eq!(
        complaint(&channel, "panic").await,
        "failed with the gRPC code Internal: see its log"
    );
    call(&channel, "").await.unwrap();
}

#[tokio::test]
async fn an_unavailable_service_is_tried_three_times() {
    let (server, channel) = pair(&Authority::new());
    call(&channel, "flaky").await.unwrap();
    assert_eq!(server.calls(), 3);
    assert_eq!(complaint(&channel, "down").await, "is unavailable");
    assert_eq!(server.calls(), 6);
}

#[tokio::test]
async fn a_hung_call_and_a_silent_server_end_at_the_deadline() {
    let authority = Authority::new();
    let (_server, hung) = pair(&authority);
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let silent = Channel::new(&url, &authority.issue(RECONCILER_NAME)).unwrap();
    for channel in [hung, silent] {
        let channel = channel.with_deadline(Duration::from_millis(200));
        assert_eq!(complaint(&channel, "wait").await, "did not answer in time");
    }
}

#[tokio::test]
async fn a_burst_from_one_client_is_queued_and_not_refused() {
    let (_server, channel) = pair(&Authority::new());
    let answers = try_join_all((0..1000).map(|_| call(&channel, ""))).await.unwrap();
    assert_eq!(answers.len(), 1000);
}

#[tokio::test]
async fn a_message_may_exceed_tonics_limit_but_not_ours() {
    let (server, channel) = pair(&Authority::new());
    let mut client = HostSelectorClient::new(channel.clone());
    client.select(request(&"x".repeat(5 << 20))).await.unwrap();
    let refusal = complaint(&channel, &"x".repeat(MAX_MESSAGE_BYTES)).await;
    assert!(
        refusal.starts_with("refused the request") && refusal.contains("too large"),
        "{refusal}"
    );
    assert_eq!(server.calls(), 1);
}

#[tokio::test]
async fn shutdown_lets_a_call_in_flight_finish() {
    let (server, channel) = pair(&Authority::new());
    let in_flight = tokio::spawn(async move { call(&channel, "wait").await });
    server.script.entered.notified().await;
    server.shutdown.cancel();
    tokio::time::sleep(Duration::from_millis(100)).await;
    assert!(!server.task.is_finished());

    server.script.resume.notify_one();
    in_flight.await.unwrap().unwrap();
    server.task.await.unwrap().unwrap();
}

#[tokio::test]
async fn shutdown_does_not_wait_for_ever() {
    let (server, channel) = pair(&Authority::new());
    let in_flight = tokio::spawn(async move { call(&channel, "wait").await });
    server.script.entered.notified().await;
    tokio::time::pause();
    server.shutdown.cancel();
    server.task.await.unwrap().unwrap();
    assert!(!in_flight.is_finished(), "only the call's own deadline ended the wait");
}

#[tokio::test]
async fn the_first_call_after_a_restart_succeeds() {
    let authority = Authority::new();
    let (server, channel) = pair(&authority);
    call(&channel, "").await.unwrap();
    server.shutdown.cancel();
    server.task.await.unwrap().unwrap();
    for _ in 0..3 {
        assert_eq!(complaint(&channel, "").await, "is unavailable: connection refused");
    }
    let _server = Running::start_at(server.address, authority.issue("127.0.0.1"));
    call(&channel, "").await.unwrap();
}
