//! The replicas behind a service's name, and whose turn it is.

use std::{collections::BTreeMap, fmt, io, net::SocketAddr, ops::Deref, sync::Arc, time::Duration};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use http::Uri;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use rustls::pki_types::ServerName;
use tokio::{
    net::TcpStream,
    task::spawn_blocking,
    time::{Instant, timeout},
};
use tokio_util::either::Either;
use tonic::transport::Endpoint;
use tower::{BoxError, service_fn};

use super::Cause;
use crate::{KEEPALIVE_INTERVAL, PEER_TIMEOUT, tls::Tls};

/// How long the addresses are used before the name is looked up again. Only a call does that, so
/// an idle channel costs nothing.
const FRESH: Duration = Duration::from_secs(2);
/// How long a lookup may hold up a call that has older addresses to go by.
const LOOKUP_PATIENCE: Duration = Duration::from_millis(500);
/// How long a replica that failed is passed over, if there is another.
const SHUNNED: Duration = Duration::from_secs(10);
/// Short enough that a replica whose node has died leaves the call time for another.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);

type Resolver = dyn Fn(&str, u16) -> io::Result<Vec<SocketAddr>> + Send + Sync;

/// The service, as its URL names it.
pub(super) struct Target {
    uri: Uri,
    name: ServerName<'static>,
    pub host: Arc<str>,
    pub port: u16,
}

impl Target {
    pub fn of(uri: Uri) -> Option<Self> {
        // A certificate names an IPv6 address without the brackets of a URL.
        let host = uri.host()?.trim_matches(['[', ']']);
        let port = uri.port_u16().unwrap_or(if uri.scheme_str()? == "http" { 80 } else { 443 });
        Some(Self { name: host.to_owned().try_into().ok()?, host: host.into(), port, uri })
    }
}

pub(super) struct Replicas {
    pub target: Target,
    tls: Option<Tls>,
    resolve: Arc<Resolver>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    known: BTreeMap<SocketAddr, Arc<Replica>>,
    /// When the last lookup ended, unless a replica has failed since.
    resolved: Option<Instant>,
    /// The lookup under way, and when it began.
    lookup: Option<(Shared<BoxFuture<'static, ()>>, Instant)>,
    turns: u64,
}

pub(super) struct Replica {
    pub transport: tonic::transport::Channel,
    load: Mutex<Load>,
}

#[derive(Default)]
struct Load {
    failed: Option<Instant>,
    calls: usize,
    last_turn: u64,
}

/// One attempt's use of a replica. Unless told otherwise, as when the deadline ends the attempt,
/// it counts as failed.
pub(super) struct Turn<'a> {
    replicas: &'a Replicas,
    replica: Arc<Replica>,
    pub has_peers: bool,
    pub went_well: bool,
}

impl Replicas {
    pub fn new(target: Target, tls: Option<Tls>, resolve: Arc<Resolver>) -> Self {
        Self { target, tls, resolve, state: Mutex::default() }
    }

    /// The replica that has not failed lately, has the fewest calls, and has waited longest.
    pub async fn pick(self: &Arc<Self>) -> Result<Turn<'_>, Cause> {
        self.refresh().await;
        let mut state = self.state.lock();
        let rank = |replica: &&Arc<Replica>| {
            let load = replica.load.lock();
            (load.failed.filter(|at| at.elapsed() < SHUNNED), load.calls, load.last_turn)
        };
        let replica = state.known.values().min_by_key(rank).ok_or(Cause::UnknownName)?.clone();
        state.turns += 1;
        let mut load = replica.load.lock();
        (load.calls, load.last_turn) = (load.calls + 1, state.turns);
        drop(load);
        Ok(Turn { replicas: self, replica, has_peers: state.known.len() > 1, went_well: false })
    }

    async fn refresh(self: &Arc<Self>) {
        let ((lookup, began), has_fallback) = {
            let mut state = self.state.lock();
            let has_fallback = !state.known.is_empty();
            if has_fallback && state.resolved.is_some_and(|at| at.elapsed() < FRESH) {
                return;
            }
            let start = || {
                let task = tokio::spawn(self.clone().look_up());
                (task.map(drop).boxed().shared(), Instant::now())
            };
            (state.lookup.get_or_insert_with(start).clone(), has_fallback)
        };
        let patience = if has_fallback { LOOKUP_PATIENCE } else { PEER_TIMEOUT };
        drop(timeout(patience.saturating_sub(began.elapsed()), lookup).await);
    }

    /// A lookup that fails keeps the addresses that are known: DNS may be down because the cluster
    /// needs the very machines that these calls are for.
    async fn look_up(self: Arc<Self>) {
        let (resolve, host, port) =
            (self.resolve.clone(), self.target.host.clone(), self.target.port);
        let found = spawn_blocking(move || resolve(&host, port)).await;
        let mut state = self.state.lock();
        (state.lookup, state.resolved) = (None, Some(Instant::now()));
        if let Ok(Ok(addresses)) = found
            && !addresses.is_empty()
        {
            state.known.retain(|address, _| addresses.contains(address));
            for address in addresses {
                state.known.entry(address).or_insert_with(|| Arc::new(self.replica(address)));
            }
        }
    }

    fn replica(&self, address: SocketAddr) -> Replica {
        let (tls, name) = (self.tls.clone(), self.target.name.clone());
        let connector = service_fn(move |_| {
            let (tls, name) = (tls.clone(), name.clone());
            let connect = async move {
                let stream = TcpStream::connect(address).await?;
                stream.set_nodelay(true)?;
                Ok::<_, BoxError>(TokioIo::new(match tls {
                    Some(tls) => Either::Left(tls.current().connector.connect(name, stream).await?),
                    None => Either::Right(stream),
                }))
            };
            timeout(CONNECT_TIMEOUT, connect)
                .map(|done| done.unwrap_or(Err(Cause::TimedOut.into())))
        });
        // The connector chooses the address and does the handshake, so tonic's URL is never used.
        let transport = Endpoint::from_static("http://replica.invalid")
            .origin(self.target.uri.clone())
            .http2_keep_alive_interval(KEEPALIVE_INTERVAL)
            .keep_alive_timeout(PEER_TIMEOUT)
            .connect_with_connector_lazy(connector);
        Replica { transport, load: Mutex::default() }
    }
}

impl Deref for Turn<'_> {
    type Target = Replica;

    fn deref(&self) -> &Replica {
        &self.replica
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.replicas.state.lock();
        let mut load = self.replica.load.lock();
        load.calls -= 1;
        load.failed = (!self.went_well).then(Instant::now);
        if !self.went_well {
            state.resolved = None;
        }
    }
}

impl fmt::Debug for Replicas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.target.uri)
    }
}
