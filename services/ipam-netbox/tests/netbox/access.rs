//! Tokens, certificates, and who may use which addresses.

use std::{fs, sync::Arc};

use ferrule_netbox_testkit::{Fault, Method, Proxy, unique};
use ferrule_proto::ipam::v1::Pool;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::json;
use tempfile::NamedTempFile;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::{TlsAcceptor, rustls};
use tonic::Code;

use crate::fixture::{Adapter, PREFIX, Site, command, range};

#[tokio::test]
async fn either_kind_of_token_works_can_be_replaced_and_is_never_shown() {
    let site = Site::new().await;
    let (adapter, pool) = (site.adapter(&[]).await, site.pool());
    let (v1, v2, wrong) = (&site.netbox.v1_token, &site.netbox.token, "nbt_wrongkey.wrongsecret");
    fs::write(&adapter.token_file, wrong).unwrap();
    let status = adapter.call(&pool, &["a"]).await.unwrap_err();
    assert_eq!(status.code(), Code::PermissionDenied, "{status}");
    for content in [v1.clone(), format!("Token {v1}\n"), format!("Bearer {v2}\r\n"), v2.clone()] {
        fs::write(&adapter.token_file, content).unwrap();
        assert_eq!(adapter.allocate(&pool, &["a"]).await, ["192.0.2.1/24"]);
    }
    site.proxy.always(Method::GET, Fault::Answer(400, json!({"detail": v2}).to_string()));
    let status = adapter.call(&pool, &["a"]).await.unwrap_err();
    assert_eq!(status.message(), "NetBox refused a request: (the token)");

    let log = adapter.log();
    assert!(log.contains("NetBox answered") && log.contains("created a record"), "{log}");
    for secret in [v1, v2, wrong].map(|token| token.rsplit('.').next().unwrap()) {
        assert!(!log.contains(secret));
    }
}

#[tokio::test]
async fn a_record_that_the_token_may_not_delete_or_see_is_not_released() {
    let site = Site::new().await;
    let (adapter, pool, netbox) = (site.adapter(&[]).await, site.pool(), &site.netbox);
    adapter.allocate(&pool, &["a"]).await;
    let mut failures = Vec::new();
    for token in [&netbox.no_delete_token, &netbox.no_view_token] {
        fs::write(&adapter.token_file, token).unwrap();
        failures.push(adapter.release(&pool, "a").await.unwrap().unwrap_or_default());
        assert_eq!(adapter.release(&pool, "unknown").await.unwrap(), None);
    }
    assert!(failures[0].ends_with("the token may not delete it"), "{failures:?}");
    assert!(failures[1].ends_with("the token may not see"), "{failures:?}");
    assert_eq!(site.addresses().await, ["192.0.2.1/24"]);

    fs::write(&adapter.token_file, &netbox.token).unwrap();
    assert_eq!(adapter.release(&pool, "a").await.unwrap(), None);
    assert!(site.addresses().await.is_empty());
}

#[tokio::test]
async fn a_token_that_cannot_see_its_own_records_does_not_write_them_again_and_again() {
    let site = Site::with_vrf(false).await;
    let name = unique("loose_");
    let field = json!({"name": name, "type": "text", "object_types": ["ipam.ipaddress"]});
    site.netbox.create("extras/custom-fields", field).await;
    let args = ["--lease-field", &name];
    let adapter = Adapter::start(&site.proxy.url, &site.netbox.no_view_token, &args).await;
    let status = adapter.call(&site.pool(), &["a"]).await.unwrap_err();
    assert!(status.message().contains("the token may not see"), "{status}");
    assert_eq!(site.addresses().await, ["192.0.2.1/24"]);
}

#[tokio::test]
async fn it_reads_every_page_and_follows_neither_next_nor_a_redirect() {
    let site = Site::new().await;
    let (adapter, pool) = (site.adapter(&[]).await, site.pool());
    let decoy = Proxy::start(&site.netbox).await;
    let elsewhere = format!("{}/api/ipam/ip-addresses/", decoy.url);
    site.proxy.always(Method::GET, Fault::SmallPages(elsewhere.clone()));
    // NetBox's own order is by address, and these are recorded against it.
    adapter.allocate(&pool, &["a=192.0.2.4", "b=192.0.2.3", "c=192.0.2.2", "d=192.0.2.1"]).await;
    assert_eq!(adapter.allocate(&pool, &["e", "a"]).await, ["192.0.2.5/24", "192.0.2.4/24"]);
    assert_eq!(adapter.list(&pool).await, ["a", "b", "c", "d", "e"]);

    site.proxy.once(Method::GET, Fault::Redirect(elsewhere));
    let status = adapter.call(&pool, &["f"]).await.unwrap_err();
    assert!(status.message().contains("redirect"), "{status}");
    assert_eq!(decoy.count(&Method::GET), 0);
}

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, name);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// Puts TLS before a plain URL, and returns the new one.
async fn secure(url: &str, issuer: &CertifiedIssuer<'static, KeyPair>) -> String {
    let key = KeyPair::generate().unwrap();
    let params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    let chain = vec![params.signed_by(&key, issuer).unwrap().der().clone()];
    #[expect(deprecated, reason = "ring is the workspace's only provider")]
    let config = rustls::ServerConfig::builder().with_no_client_auth();
    let config = config.with_single_cert(chain, key.serialize_der().try_into().unwrap()).unwrap();
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, target) = (listener.local_addr().unwrap(), url.replace("http://", ""));
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (handshake, target) = (acceptor.accept(stream), target.clone());
            tokio::spawn(async move {
                let (mut outer, mut inner) = (handshake.await?, TcpStream::connect(target).await?);
                tokio::io::copy_bidirectional(&mut outer, &mut inner).await
            });
        }
    });
    format!("https://{address}")
}

#[tokio::test]
async fn it_trusts_the_private_authority_that_its_file_holds_now() {
    let (site, right, ca) = (Site::new().await, authority("right"), NamedTempFile::new().unwrap());
    let url = secure(&site.proxy.url, &right).await;
    fs::write(&ca, authority("wrong").pem()).unwrap();
    let args = ["--netbox-ca", ca.path().to_str().unwrap()];
    let adapter = Adapter::start(&url, &site.netbox.token, &args).await;
    let status = adapter.call(&site.pool(), &["a"]).await.unwrap_err();
    assert!(status.message().contains("invalid peer certificate"), "{status}");
    assert_eq!(site.proxy.count(&Method::GET), 0);

    fs::write(&ca, right.pem()).unwrap();
    assert_eq!(adapter.allocate(&site.pool(), &["a"]).await, ["192.0.2.1/24"]);
}

#[tokio::test]
async fn a_namespace_gets_only_what_it_is_allowed_and_can_always_release() {
    let site = Site::new().await;
    site.adapter(&[]).await.allocate(&site.pool(), &["old=192.0.2.200"]).await;
    let (ns, vrf) = (&site.namespace, &site.vrf.name);
    let grants = format!("--allow={ns}=192.0.2.0/25@{vrf},*=192.0.2.128/28@{vrf},{ns}={PREFIX}");
    let adapter = site.adapter(&[&grants]).await;
    let from = |start, end| Pool { ranges: vec![range(start, end)], ..site.pool_with(&[]) };
    let stranger = |pool| Pool { namespace: format!("{ns}-2"), ..pool };

    let asked = site.proxy.count(&Method::GET);
    let whole = format!("namespace {ns} may not use 192.0.2.0-192.0.2.255 in VRF {vrf}");
    assert_eq!(
        adapter.fault(&site.pool()).await,
        format!("provider_parameters[\"prefix\"]: {whole}")
    );
    for pool in [
        from("192.0.2.100", "192.0.2.150"),
        stranger(from("192.0.2.1", "192.0.2.9")),
        site.pool_with(&[("prefix", "192.0.2.0/25"), ("vrf", "another")]),
    ] {
        assert!(adapter.fault(&pool).await.contains("may not use"));
    }
    assert_eq!(site.proxy.count(&Method::GET), asked);
    assert!(
        adapter.fault(&from("192.0.2.1", "")).await.contains("may not use 192.0.2.1-192.0.2.255")
    );

    let got = adapter.allocate(&from("192.0.2.1", "192.0.2.9"), &["a", "b=192.0.2.201"]).await;
    assert_eq!(got, ["192.0.2.1/24", "Requested IP out of bounds"]);
    let shared = stranger(from("192.0.2.130", "192.0.2.139"));
    assert_eq!(adapter.allocate(&shared, &["a"]).await, ["192.0.2.130/24"]);
    assert_eq!(adapter.release(&site.pool(), "old").await.unwrap(), None);
    assert_eq!(site.addresses().await, ["192.0.2.1/24", "192.0.2.130/24"]);

    // Or it would have the marks of the pool `p`, with keys that start with `x/`.
    let nested = Pool { name: "p/x".into(), ..site.pool() };
    assert_eq!(adapter.release(&nested, "a").await.unwrap_err().code(), Code::InvalidArgument);
}

#[tokio::test]
async fn it_refuses_to_start_with_settings_that_cannot_work_or_would_leak_the_token() {
    let file = NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    let ca = format!("--netbox-ca={path}");
    for (url, token, flag, words) in [
        ("http://netbox.invalid", "secret", None, "--netbox-allow-http"),
        ("https://me:secret@127.0.0.1", "secret", None, "no credentials"),
        ("127.0.0.1", "secret", None, "not a URL"),
        ("http://127.0.0.1", "", None, "must hold a token"),
        ("http://127.0.0.1", "secret secret", None, "must hold a token"),
        ("http://127.0.0.1", "secret", Some(&*ca), "must start with https://"),
        ("https://127.0.0.1", "secret", Some(&*ca), "holds no certificate"),
        ("http://127.0.0.1", "secret", Some("--lease-field=a&b"), "--lease-field must be"),
        ("http://127.0.0.1", "secret", Some("--allow=a=192.0.2.1/24"), "must be a network"),
        ("http://127.0.0.1", "secret", Some("--allow="), "must be NAMESPACE=CIDR"),
    ] {
        fs::write(path, token).unwrap();
        let args = ["--netbox-url", url, "--netbox-token-file", path];
        let output = command().args(args).args(flag).output().await.unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && error.contains(words) && !error.contains("secret"),
            "{error}"
        );
    }
}
