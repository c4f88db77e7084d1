//! Stands in for the API servers of many workload clusters, by showing each only its own Nodes.
//!
//! A cluster's server is `https://127.0.0.1:<port>/<namespace>/<name>`. Lists and watches get a
//! label selector, and go on to the sandbox's API server, as does whatever names one Node.

use std::{convert::Infallible, net::Ipv4Addr, sync::Arc};

use http::{Request, Response, StatusCode, Uri, header};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use kube::{Client, client::Body};
use rustls::server::WebPkiClientVerifier;
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_rustls::TlsAcceptor;

use super::{
    capi::CLUSTER_PLACEHOLDER,
    labels::{CLUSTER_LABEL, NAMESPACE_LABEL},
};
use crate::{
    Error, control_plane,
    pki::{ADMINS, Authority, Identity, LOOPBACK},
};

const NODES: &str = "api/v1/nodes";

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Returns the clusters' kubeconfig, with [`CLUSTER_PLACEHOLDER`] in its URL.
pub async fn start(tasks: &mut JoinSet<()>, upstream: Client) -> Result<String, Error> {
    // With an authority of its own, it lends its rights to no user of the API server.
    let authority = Authority::new("workload clusters")?;
    let tls = acceptor(&authority.program("node-proxy", LOOPBACK)?)?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(Error::NoPort)?;
    let address = listener.local_addr().map_err(Error::NoPort)?;
    tasks.spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                accepted = listener.accept() => if let Ok((stream, _)) = accepted {
                    connections.spawn(serve(stream, tls.clone(), upstream.clone()));
                },
                Some(_) = connections.join_next() => {}
            }
        }
    });
    let server = format!("https://{address}/{CLUSTER_PLACEHOLDER}");
    Ok(control_plane::kubeconfig_for(&server, &authority.user("workload-admin", ADMINS)?))
}

fn acceptor(identity: &Identity) -> Result<TlsAcceptor, Error> {
    let (certificate, key, roots) = identity.parse()?;
    let crypto = Arc::new(ferrule_service::crypto());
    let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), crypto.clone());
    let config = rustls::ServerConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()
        .map_err(Error::client)?
        .with_client_cert_verifier(clients.build().map_err(Error::client)?)
        .with_single_cert(vec![certificate], key)
        .map_err(Error::client)?;
    Ok(Arc::new(config).into())
}

async fn serve(stream: TcpStream, tls: TlsAcceptor, upstream: Client) -> Result<(), Failure> {
    stream.set_nodelay(true)?;
    let stream = TokioIo::new(tls.accept(stream).await?);
    let service = service_fn(|request| async {
        let answer = forward(request, &upstream).await;
        Ok::<_, Infallible>(answer.unwrap_or_else(|_| refusal(StatusCode::BAD_GATEWAY)))
    });
    Ok(http1::Builder::new().serve_connection(stream, service).await?)
}

async fn forward(request: Request<Incoming>, upstream: &Client) -> Result<Response<Body>, Failure> {
    let (mut head, body) = request.into_parts();
    let Some(target) = target(&head.uri) else { return Ok(refusal(StatusCode::NOT_FOUND)) };
    head.uri = target.parse()?;
    head.headers.remove(header::HOST);
    let body = Body::from(body.collect().await?.to_bytes());
    Ok(upstream.send(Request::from_parts(head, body)).await?)
}

/// The path and query at the sandbox's API server.
fn target(uri: &Uri) -> Option<String> {
    let (namespace, rest) = uri.path().strip_prefix('/')?.split_once('/')?;
    let (cluster, path) = rest.split_once('/')?;
    let query = uri.query().unwrap_or_default();
    Some(if path == NODES {
        // The server heeds only the first selector, so that has the caller's own too.
        let own = query.split('&').find_map(|it| it.strip_prefix("labelSelector="));
        let own = own.filter(|it| !it.is_empty()).map(|it| format!(",{it}")).unwrap_or_default();
        format!(
            "/{path}?labelSelector={NAMESPACE_LABEL}%3D{namespace},{CLUSTER_LABEL}%3D{cluster}{own}&{query}"
        )
    } else {
        format!("/{path}?{query}")
    })
}

fn refusal(status: StatusCode) -> Response<Body> {
    let mut response = Response::new(Body::empty());
    *response.status_mut() = status;
    response
}

#[test]
fn a_callers_selector_narrows_the_clusters_nodes() {
    let target = target(&Uri::from_static("/ns/c/api/v1/nodes?limit=5&labelSelector=a%3Db"));
    let first = format!("/{NODES}?labelSelector={NAMESPACE_LABEL}%3Dns,{CLUSTER_LABEL}%3Dc,a%3Db&");
    assert_eq!(target, Some(first + "limit=5&labelSelector=a%3Db"));
}
