//! Every change in the sandbox's etcd, in order. Kubernetes' own watches give no order between
//! kinds, and lose their place when the API server restarts.

use std::fs;

use futures::{Stream, StreamExt, stream};
use prost::Message;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};

use ferrule_harness::*;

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

#[derive(Message)]
struct PutRequest {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

/// Makes an object years old, which the API server would not.
pub async fn age(t: &T, kind: Kind, name: &str) {
    let metadata = json!({"creationTimestamp": "2020-01-01T00:00:00Z", "resourceVersion": null});
    let put = PutRequest {
        key: format!("/registry/{}/{}/{}/{name}", kind.group(), kind.plural, t.ns),
        value: t.get(kind, name).await.with(json!({"metadata": metadata})).to_string(),
    };
    let path = "/etcdserverpb.KV/Put".parse().unwrap();
    let codec = tonic_prost::ProstCodec::<PutRequest, ()>::default();
    connect(t).await.unary(tonic::Request::new(put), path, codec).await.unwrap();
    t.wait_eq(kind, name, "/metadata/creationTimestamp", "2020-01-01T00:00:00Z").await;
}

async fn connect(t: &T) -> tonic::client::Grpc<Channel> {
    let file = |name| fs::read(t.sandbox.dir().join(".ferrule-state").join(name)).unwrap();
    let tls = ClientTlsConfig::new()
        .identity(Identity::from_pem(file("etcd.crt"), file("etcd.key")))
        .ca_certificate(Certificate::from_pem(file("etcd.ca.crt")));
    let url = t.sandbox.process("etcd").flag("--listen-client-urls");
    let channel = Endpoint::from_shared(url).unwrap().tls_config(tls).unwrap().connect().await;
    let mut client =
        tonic::client::Grpc::new(channel.unwrap()).max_decoding_message_size(usize::MAX);
    client.ready().await.unwrap();
    client
}

/// The changes from now on.
pub async fn changes(t: &T) -> impl Stream<Item = Change> + use<> {
    let mut client = connect(t).await;
    let range = Range { start: "/registry/".into(), end: "/registry0".into() };
    let requests = stream::iter([WatchRequest { create: Some(range) }]).chain(stream::pending());
    let path = "/etcdserverpb.Watch/Watch".parse().unwrap();
    let codec = tonic_prost::ProstCodec::<WatchRequest, WatchResponse>::default();
    let mut responses =
        client.streaming(tonic::Request::new(requests), path, codec).await.unwrap().into_inner();
    responses.message().await.unwrap().expect("word that the watch has begun");
    responses.flat_map(|response| stream::iter(response.unwrap().events)).map(|event| event.change)
}
