//! The server, through real TLS connections on loopback, with an empty cache and an API server
//! that fails every read.

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
    path::Path,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Parser;
use ferrule_admission::DELETION_PATH;
use ferrule_api::names::webhook::CONVERT_PATH;
use http::Response;
use rustls::{
    CipherSuite, ClientConfig, RootCertStore, SupportedProtocolVersion,
    pki_types::CertificateDer,
    version::{TLS12, TLS13},
};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tokio_rustls::{TlsConnector, client::TlsStream};

use super::{
    routes::{MAX_ADMISSION_BYTES, MAX_CONVERSION_BYTES},
    *,
};

const OLDER: &str = "infrastructure.cluster.x-k8s.io/v1beta1";
const STORED: &str = "infrastructure.cluster.x-k8s.io/v1beta2";
const VALIDATE: &str = "/validate-infrastructure-cluster-x-k8s-io-v1beta2-metal3machine";

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    args: Args,
}

fn parse(folder: &Path, flags: &[&str]) -> Result<Args, clap::Error> {
    let own = ["test", "--webhook-host=127.0.0.1", "--webhook-cert-dir", folder.to_str().unwrap()];
    Flags::try_parse_from(own.iter().chain(flags)).map(|flags| flags.args)
}

/// Writes a new self-signed pair.
fn issue(folder: &Path) -> CertificateDer<'static> {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    fs::write(folder.join("tls.crt"), issued.cert.pem()).unwrap();
    fs::write(folder.join("tls.key"), issued.signing_key.serialize_pem()).unwrap();
    issued.cert.der().clone()
}

fn lookup() -> Lookup {
    let down = tower::service_fn(|_| async {
        Err::<Response<kube::client::Body>, _>(io::Error::other("etcd is away"))
    });
    Lookup { client: kube::Client::new(down, "ns"), pools: Arc::default(), watched: None }
}

struct Fixture {
    folder: TempDir,
    address: SocketAddr,
    trusted: CertificateDer<'static>,
}

impl Fixture {
    async fn new(flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let trusted = issue(folder.path());
        let server = Server::new(&parse(folder.path(), flags).unwrap(), lookup());
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(server.unwrap().accept(listener));
        Self { folder, address, trusted }
    }

    async fn connect(
        &self,
        version: &'static SupportedProtocolVersion,
    ) -> io::Result<TlsStream<TcpStream>> {
        let mut roots = RootCertStore::empty();
        roots.add(self.trusted.clone()).unwrap();
        let config = ClientConfig::builder_with_provider(tls::provider(&[]).into())
            .with_protocol_versions(&[version])
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let stream = TcpStream::connect(self.address).await?;
        TlsConnector::from(Arc::new(config)).connect(self.address.ip().into(), stream).await
    }

    /// The status code and the body.
    async fn ask(&self, request: &str, length: usize, body: &str) -> (u16, String) {
        let mut stream = self.connect(&TLS13).await.unwrap();
        let headers = format!("host: test\r\nconnection: close\r\ncontent-length: {length}");
        let request = format!("{request} HTTP/1.1\r\n{headers}\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).await.unwrap();
        stream.flush().await.unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await.unwrap();
        (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    async fn post(&self, path: &str, review: &Value) -> Value {
        let body = review.to_string();
        let (code, reply) = self.ask(&format!("POST {path}?timeout=10s"), body.len(), &body).await;
        assert_eq!(code, 200, "{reply}");
        serde_json::from_str(&reply).unwrap()
    }
}

fn admission(version: &str, operation: &str, object: &Value) -> Value {
    let request = json!({"uid": "1", "operation": operation, "namespace": "ns", "object": object});
    let version = format!("admission.k8s.io/{version}");
    json!({"apiVersion": version, "kind": "AdmissionReview", "request": request})
}

#[tokio::test]
async fn a_review_is_answered_in_its_own_version() {
    let server = Fixture::new(&[]).await;
    let spec = json!({"userData": {"name": "u", "namespace": "ns"}});
    let machine =
        json!({"apiVersion": STORED, "kind": "Metal3Machine", "metadata": {}, "spec": spec});
    for version in ["v1", "v1beta1"] {
        let review = admission(version, "CREATE", &machine);
        let answer = server.post(VALIDATE, &review).await;
        assert_eq!(answer["apiVersion"], review["apiVersion"]);
        let response = &answer["response"];
        assert_eq!((&response["uid"], &response["allowed"]), (&json!("1"), &json!(false)));
        let causes = response["status"]["details"]["causes"].as_array().unwrap();
        assert_eq!(causes.iter().map(|it| &it["field"]).collect::<Vec<_>>(), ["spec.image.url"]);
    }
    let deletion = server.post(VALIDATE, &admission("v1", "DELETE", &Value::Null)).await;
    assert_eq!(deletion["response"]["allowed"], true);
}

#[tokio::test]
async fn when_nothing_can_be_read_a_deletion_passes_and_only_a_risky_edit_is_refused() {
    let server = Fixture::new(&[]).await;
    let ask = async |operation, object: Value, old: &Value| {
        let mut review = admission("v1", operation, &object);
        review["request"]["oldObject"] = old.clone();
        server.post(DELETION_PATH, &review).await["response"].take()
    };
    let spec = json!({"infrastructureRef": {"name": "m"}});
    let machine = json!({"kind": "Machine", "metadata": {"name": "m"}, "spec": spec});
    let answer = ask("DELETE", Value::Null, &machine).await;
    assert!(answer["allowed"] == true && answer["warnings"][0].is_string(), "{answer}");

    let pool = |subnet| {
        let spec = json!({"pools": [{"subnet": subnet}]});
        json!({"apiVersion": "ipam.metal3.io/v1alpha1", "kind": "IPPool", "metadata": {}, "spec": spec})
    };
    let stored = pool("192.0.2.0/25");
    assert_eq!(ask("UPDATE", pool("192.0.2.0/24"), &stored).await["allowed"], true);
    let status = ask("UPDATE", pool("192.0.2.0/26"), &stored).await["status"].take();
    assert_eq!(status["code"], 503);
    assert!(status["message"].as_str().unwrap().contains("etcd is away"), "{status}");
}

#[tokio::test]
async fn a_configuration_that_capm3_v1_12_left_behind_is_answered() {
    let server = Fixture::new(&[]).await;
    let mutate = async |kind: &str| {
        let path =
            format!("/mutate-infrastructure-cluster-x-k8s-io-v1beta1-{}", kind.to_lowercase());
        let object = json!({"apiVersion": OLDER, "kind": kind, "spec": {}});
        server.post(&path, &admission("v1", "CREATE", &object)).await["response"].take()
    };
    assert_eq!(mutate("Metal3DataTemplate").await, json!({"uid": "1", "allowed": true}));
    let patch = BASE64_STANDARD.decode(mutate("Metal3Cluster").await["patch"].as_str().unwrap());
    assert_eq!(
        serde_json::from_slice::<Value>(&patch.unwrap()).unwrap(),
        json!([{"op": "add", "path": "/spec/cloudProviderEnabled", "value": false}])
    );
}

#[tokio::test]
async fn a_conversion_keeps_the_order_or_names_the_object_at_fault() {
    let server = Fixture::new(&[]).await;
    let convert = async |timeouts: [&str; 2]| {
        let objects = timeouts.map(|timeout| {
            let (metadata, spec) = (json!({"name": timeout}), json!({"strategy": {"timeout": timeout}}));
            json!({"apiVersion": OLDER, "kind": "Metal3Remediation", "metadata": metadata, "spec": spec})
        });
        let request = json!({"uid": "1", "desiredAPIVersion": STORED, "objects": objects});
        let review = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "request": request});
        server.post(CONVERT_PATH, &review).await["response"].take()
    };
    let converted = convert(["5m", "2m"]).await;
    let seconds =
        [0, 1].map(|at| &converted["convertedObjects"][at]["spec"]["strategy"]["timeoutSeconds"]);
    assert_eq!(seconds, [300, 120]);
    let result = convert(["5m", "soon"]).await["result"].take();
    assert_eq!(result["status"], "Failure");
    assert!(result["message"].as_str().unwrap().starts_with(r#""soon": spec.strategy.timeout"#));
}

#[tokio::test]
async fn what_is_no_review_gets_an_http_error() {
    let server = Fixture::new(&[]).await;
    let (validate, nested) = (format!("POST {VALIDATE}"), "[".repeat(10_000));
    for (request, length, body, code) in [
        ("POST /validate", 0, "", 404),
        ("GET /convert", 0, "", 405),
        ("POST /convert", 2, "{}", 400),
        ("POST /convert", MAX_CONVERSION_BYTES + 1, "", 413),
        (&validate, 0, "", 400),
        (&validate, nested.len(), &nested, 400),
        (&validate, MAX_ADMISSION_BYTES + 1, "", 413),
    ] {
        assert_eq!(server.ask(request, length, body).await.0, code, "{request} of {length} bytes");
    }
    for object in [json!(null), json!(7), json!({"metadata": []})] {
        let answer = server.post(VALIDATE, &admission("v1", "UPDATE", &object)).await;
        assert_eq!(answer["response"]["allowed"], false);
    }
}

#[tokio::test]
async fn a_renewed_certificate_is_served_and_half_of_one_is_not() {
    let mut server = Fixture::new(&[]).await;
    let (folder, next) = (server.folder.path().to_owned(), tempfile::tempdir().unwrap());
    let renewed = issue(next.path());
    fs::rename(next.path().join("tls.crt"), folder.join("tls.crt")).unwrap();
    server.connect(&TLS13).await.unwrap();
    fs::remove_file(folder.join("tls.key")).unwrap();
    server.connect(&TLS13).await.unwrap();

    fs::rename(next.path().join("tls.key"), folder.join("tls.key")).unwrap();
    server.connect(&TLS13).await.unwrap_err();
    server.trusted = renewed;
    server.connect(&TLS13).await.unwrap();
}

#[tokio::test]
async fn the_tls_flags_limit_what_a_client_can_agree_on() {
    let modern = Fixture::new(&["--tls-min-version=VersionTLS13"]).await;
    modern.connect(&TLS12).await.unwrap_err();
    modern.connect(&TLS13).await.unwrap();

    let suites =
        "--tls-cipher-suites=TLS_RSA_WITH_AES_128_CBC_SHA,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305";
    let picky = Fixture::new(&[suites]).await;
    let agreed = picky.connect(&TLS12).await.unwrap().get_ref().1.negotiated_cipher_suite();
    assert_eq!(agreed.unwrap().suite(), CipherSuite::TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256);
    picky.connect(&TLS13).await.unwrap();

    Fixture::new(&["--tls-cipher-suites="]).await.connect(&TLS12).await.unwrap();
    for flag in ["--tls-cipher-suites=strong", "--tls-min-version=1.3"] {
        assert!(parse(picky.folder.path(), &[flag]).is_err(), "{flag}");
    }
}

#[tokio::test]
async fn a_start_fails_without_a_certificate_or_a_port_unless_it_is_turned_off() {
    let (taken, empty) = (Fixture::new(&[]).await, tempfile::tempdir().unwrap());
    let start = |folder: &TempDir, port: u16| {
        let args = parse(folder.path(), &[&format!("--webhook-port={port}")]).unwrap();
        start(&args, lookup())
    };
    start(&empty, 0).unwrap();
    let port = taken.address.port();
    assert!(matches!(start(&empty, port), Err(Error::Read { .. })));
    assert!(matches!(start(&taken.folder, port), Err(Error::Listen(_))));
}
