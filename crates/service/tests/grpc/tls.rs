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
        let args = ServerArgs::new(([127, 0, 0, 1], 0).into(), tls);
        let error = error_chain(&Server::bind(&args).unwrap_err());
        assert!(error.starts_with(start), "{error}");
    }
}

/// Puts the files of `new` in the place of those of `old`.
fn renew(old: &TlsArgs, new: &TlsArgs) {
    for (old, new) in
        [(&old.tls_cert, &new.tls_cert), (&old.tls_key, &new.tls_key), (&old.tls_ca, &new.tls_ca)]
    {
        fs::copy(new.as_ref().unwrap(), old.as_ref().unwrap()).unwrap();
    }
}

#[tokio::test]
async fn both_ends_take_up_a_new_authority_without_a_restart() {
    let (old, new) = (Authority::new(), Authority::new());
    let (servers, clients) = (old.issue("127.0.0.1"), old.issue(RECONCILER_NAME));
    let server = Running::start(servers.clone());
    let (connected, channel) = (server.channel(&clients), server.channel(&clients));
    call(&connected, "").await.unwrap();

    renew(&servers, &new.issue("127.0.0.1"));
    assert!(complaint(&channel, "").await.ends_with("not signed by a trusted authority"));
    renew(&clients, &new.issue(RECONCILER_NAME));
    call(&channel, "").await.unwrap();
    call(&connected, "").await.unwrap();

    let former = TlsArgs { tls_ca: new.issue("any").tls_ca, ..old.issue(RECONCILER_NAME) };
    assert_eq!(complaint(&server.channel(&former), "").await, CLOSED);
}

#[tokio::test]
async fn a_renewal_that_is_half_done_keeps_the_last_good_certificate() {
    let authority = Authority::new();
    let tls = authority.issue("127.0.0.1");
    let server = Running::start(tls.clone());
    let connect = async || call(&server.channel(&authority.issue(RECONCILER_NAME)), "").await;

    fs::copy(authority.issue("elsewhere").tls_cert.unwrap(), tls.tls_cert.unwrap()).unwrap();
    connect().await.unwrap();
    fs::remove_file(tls.tls_key.unwrap()).unwrap();
    connect().await.unwrap();
}

#[tokio::test]
async fn a_connection_that_has_aged_is_replaced_and_meets_the_new_certificate() {
    let authority = Authority::new();
    let tls = authority.issue("127.0.0.1");
    let server = Running::start(tls.clone());
    let channel = server.channel(&authority.issue(RECONCILER_NAME));
    call(&channel, "").await.unwrap();
    renew(&tls, &authority.issue("elsewhere"));

    // In steps, between which the two ends answer each other's pings.
    for _ in 0..62 {
        tokio::time::pause();
        tokio::time::advance(std::time::Duration::from_secs(5)).await;
        tokio::time::resume();
        tokio::time::sleep(std::time::Duration::from_millis(2)).await;
    }
    assert!(complaint(&channel, "").await.ends_with("does not name the host in its URL"));
}
