//! Every change in the sandbox's etcd, in order. Kubernetes' own watches give no order between
//! kinds, and lose their place when the API server restarts.

use std::fs;

use futures::{Stream, StreamExt, stream};
use prost::Message;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};

use crate::harness::*;

// As much of etcd's Watch call as is needed here.
#[derive(Message)]
struct WatchRequest {
    #[prost(message, optional, tag = "1")]
    create: Option<Range>,
}

#[derive(Message)]
struct Range {
    #[prost(string, tag = "1")]
    start: String,
    #[prost(string, tag = "2")]
    end: String,
}

#[derive(Message)]
struct WatchResponse {
    #[prost(message, repeated, tag = "11")]
    events: Vec<Event>,
}

#[derive(Message)]
struct Event {
    #[prost(message, required, tag = "2")]
    change: Change,
}

#[derive(Message)]
pub struct Change {
    /// `/registry/<group>/<plural>/<namespace>/<name>`.
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(int64, tag = "3")]
    pub revision: i64,
    /// JSON for a custom resource, and empty for a deletion.
    #[prost(bytes = "vec", tag = "5")]
    pub value: Vec<u8>,
}

/// The changes from now on.
pub async fn changes(t: &T) -> impl Stream<Item = Change> + use<> {
    let file = |name| fs::read(t.sandbox.dir().join(".ferrule-state").join(name)).unwrap();
    let tls = ClientTlsConfig::new()
        .identity(Identity::from_pem(file("etcd.crt"), file("etcd.key")))
        .ca_certificate(Certificate::from_pem(file("etcd.ca.crt")));
    let url = t.sandbox.process("etcd").flag("--listen-client-urls");
    let channel = Endpoint::from_shared(url).unwrap().tls_config(tls).unwrap().connect().await;
    let mut client =
        tonic::client::Grpc::new(channel.unwrap()).max_decoding_message_size(usize::MAX);
    client.ready().await.unwrap();

    let range = Range { start: "/registry/".into(), end: "/registry0".into() };
    let requests = stream::iter([WatchRequest { create: Some(range) }]).chain(stream::pending());
    let path = "/etcdserverpb.Watch/Watch".parse().unwrap();
    let codec = tonic_prost::ProstCodec::<WatchRequest, WatchResponse>::default();
    let mut responses =
        client.streaming(tonic::Request::new(requests), path, codec).await.unwrap().into_inner();
    responses.message().await.unwrap().expect("word that the watch has begun");
    responses.flat_map(|response| stream::iter(response.unwrap().events)).map(|event| event.change)
}
