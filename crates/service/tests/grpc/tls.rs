//! Who may talk to whom.

use std::fs;

use ferrule_proto::selector::v1::host_selector_client::HostSelectorClient;
use ferrule_service::{Channel, RECONCILER_NAME, Server, ServerArgs, TlsArgs, error_chain};
use rcgen::{CertificateParams, date_time_ymd};
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint};

use crate::fixture::{Authority, Running, call, complaint, pair, request};

const CLOSED: &str = "is unavailable: it closed the connection: it is stopping, \
                      or the two ends' TLS settings disagree";

fn plaintext() -> TlsArgs {
    TlsArgs { plaintext: true, ..TlsArgs::default() }
}

#[tokio::test]
async fn the_reconciler_is_served() {
    let (server, channel) = pair(&Authority::new());
    call(&channel, "").await.unwrap();
    assert_eq!(server.calls(), 1);
}

#[tokio::test]
async fn a_client_without_a_certificate_is_refused() {
    let authority = Authority::new();
    let (server, _) = pair(&authority);
    let ca = Certificate::from_pem(fs::read(authority.issue("any").tls_ca.unwrap()).unwrap());
    let endpoint = Endpoint::from_shared(server.url()).unwrap();
    let channel =
        endpoint.tls_config(ClientTlsConfig::new().ca_certificate(ca)).unwrap().connect_lazy();
    HostSelectorClient::new(channel).select(request("")).await.unwrap_err();

    let channel = Channel::new(&format!("http://{}", server.address), &plaintext()).unwrap();
    assert_eq!(complaint(&channel, "").await, CLOSED);
    assert_eq!(server.calls(), 0);
}

#[tokio::test]
async fn another_authoritys_reconciler_is_refused_in_the_same_words_each_time() {
    let (ours, theirs) = (Authority::new(), Authority::new());
    let (server, _) = pair(&ours);
    let tls = TlsArgs { tls_ca: ours.issue("any").tls_ca, ..theirs.issue(RECONCILER_NAME) };
    let channel = server.channel(&tls);
    for _ in 0..10 {
        assert_eq!(complaint(&channel, "").await, CLOSED);
    }
    assert_eq!(server.calls(), 0);
}

#[tokio::test]
async fn a_sibling_service_is_refused() {
    let authority = Authority::new();
    let (server, _) = pair(&authority);
    let with_reconciler_in_chain = authority.issue("ferrule-ipam");
    let chain = [&with_reconciler_in_chain, &authority.issue(RECONCILER_NAME)]
        .map(|tls| fs::read(tls.tls_cert.as_ref().unwrap()).unwrap());
    fs::write(with_reconciler_in_chain.tls_cert.as_ref().unwrap(), chain.concat()).unwrap();

    for tls in [
        authority.issue("ferrule-ipam"),
        authority.issue("ferrule-reconciler.example.com"),
        with_reconciler_in_chain,
    ] {
        assert_eq!(
            complaint(&server.channel(&tls), "").await,
            "denied access: the client certificate lacks the DNS name ferrule-reconciler"
        );
    }
    assert_eq!(server.calls(), 0);
}

#[tokio::test]
async fn the_client_names_what_is_wrong_with_a_servers_certificate() {
    let (ours, theirs) = (Authority::new(), Authority::new());
    let mut expired = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    expired.not_after = date_time_ymd(2001, 1, 1);
    for (tls, fault) in [
        (ours.issue("elsewhere"), "does not name the host in its URL"),
        (ours.sign(&expired), "has expired or is not valid yet"),
        (theirs.issue("127.0.0.1"), "is not signed by a trusted authority"),
    ] {
        let server = Running::start(tls);
        let channel = server.channel(&ours.issue(RECONCILER_NAME));
        assert_eq!(
            complaint(&channel, "").await,
            format!("is unavailable: its certificate {fault}")
        );
        assert_eq!(server.calls(), 0);
    }
}

#[tokio::test]
async fn plaintext_must_be_asked_for_at_both_ends() {
    let server = Running::start(plaintext());
    let http = format!("http://{}", server.address);
    call(&Channel::new(&http, &plaintext()).unwrap(), "").await.unwrap();

    let authority = Authority::new();
    let tls = authority.issue(RECONCILER_NAME);
    assert_eq!(complaint(&server.channel(&tls), "").await, CLOSED);
    for (url, tls, problem) in [
        (http.as_str(), &tls, "must start with https://"),
        (&server.address.to_string(), &tls, "must start with https://"),
        (&server.url(), &plaintext(), "must start with http://"),
        ("not a URL", &tls, "it is not a URL"),
    ] {
        let error = Channel::new(url, tls).unwrap_err().to_string();
        assert!(error.ends_with(problem), "{error}");
    }
}

#[tokio::test]
async fn a_server_does_not_start_with_unusable_certificates() {
    let authority = Authority::new();
    let good = || authority.issue("127.0.0.1");
    let missing = good().tls_key.map(|path| path.with_extension("missing"));
    for (tls, start) in [
        (TlsArgs::default(), "--tls-cert is missing"),
        (TlsArgs { tls_ca: None, ..good() }, "--tls-ca is missing"),
        (TlsArgs { tls_key: missing, ..good() }, "cannot read --tls-key"),
        (TlsArgs { tls_ca: good().tls_key, ..good() }, "--tls-ca /"),
        (TlsArgs { tls_key: good().tls_key, ..good() }, "cannot use --tls-cert, --tls-key"),
    ] {
        let args = ServerArgs { listen: ([127, 0, 0, 1], 0).into(), tls };
        let error = error_chain(&Server::bind(&args).unwrap_err());
        assert!(error.starts_with(start), "{error}");
    }
}
