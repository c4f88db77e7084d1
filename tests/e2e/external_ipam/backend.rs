//! An IPAM server with records of its own, in the test's process, that misbehaves on request.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard};

use ferrule_proto::ipam::v1::{
    allocate_result::Outcome,
    ipam_server::{Ipam, IpamServer},
    *,
};
use tokio::task::JoinSet;
use tonic::transport::{Server, server::TcpIncoming};
use tonic::{Request, Response, Status};

use ferrule_harness::{RUNTIME, eventually};

/// What becomes of calls.
#[derive(Clone, Copy, Default)]
pub enum Fault {
    #[default]
    None,
    /// Allocate does its work, and then fails.
    LostReply,
    /// Allocate does its work, and never answers.
    Silent,
    /// No call is ever answered.
    Hang,
    /// Every call fails.
    Down,
    /// Each release is refused.
    Keep,
    /// Allocate's answers are edited.
    Lie(fn(&mut AllocateResponse)),
}

#[derive(Default)]
pub struct State {
    /// Addresses by pool and lease key. The tests' pools share a namespace and 192.0.2.0/24.
    pub leases: BTreeMap<(String, String), String>,
    pub allocations: Vec<AllocateRequest>,
    pub releases: Vec<ReleaseRequest>,
    /// It says that it keeps no records.
    pub is_stateless: bool,
    faults: BTreeMap<String, Fault>,
}

/// Leases from 192.0.2.100 on, and any address on request. Dropping it stops it.
pub struct Backend {
    pub url: String,
    service: Service,
    _server: JoinSet<()>,
}

impl Backend {
    pub fn start() -> Self {
        let _runtime = RUNTIME.enter();
        let incoming = TcpIncoming::bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let url = format!("http://{}", incoming.local_addr().unwrap());
        let (service, mut server) = (Service::default(), JoinSet::new());
        let serving = Server::builder().serve_with_incoming(
            IpamServer::new(service.clone()),
            incoming.with_nodelay(Some(true)),
        );
        server.spawn(async { serving.await.unwrap() });
        Self { url, service, _server: server }
    }

    /// The flag that registers it.
    pub fn flag(&self, name: &str, settings: &str) -> String {
        format!("--ipam-provider=name={name},url={},plaintext=true{settings}", self.url)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.service.0.lock().unwrap()
    }

    pub fn fail(&self, pool: &str, fault: Fault) {
        self.state().faults.insert(pool.into(), fault);
    }

    /// Records a lease that is not the reconciler's.
    pub fn add(&self, pool: &str, key: &str, address: &str) {
        self.state().leases.insert((pool.into(), key.into()), address.into());
    }

    pub fn remove(&self, pool: &str, key: &str) {
        self.state().leases.remove(&(pool.into(), key.into())).unwrap();
    }

    /// The last numbers of a pool's addresses, in order.
    pub fn held(&self, pool: &str) -> Vec<u8> {
        let last = |lease: Lease| lease.address.parse::<Ipv4Addr>().unwrap().octets()[3];
        let mut held: Vec<_> = self.state().of(pool).map(last).collect();
        held.sort_unstable();
        held
    }

    pub async fn holds(&self, pool: &str, expected: &[u8]) {
        eventually(&format!("the leases of {pool} to be {expected:?}"), async || {
            let held = self.held(pool);
            if held == expected { Ok(()) } else { Err(format!("{held:?}")) }
        })
        .await;
    }

    /// The requests that Allocate has had for a pool, in order.
    pub fn requests(&self, pool: &str) -> Vec<LeaseRequest> {
        let state = self.state();
        let calls = state.allocations.iter().filter(|call| name(call.pool.as_ref()) == pool);
        calls.flat_map(|call| call.requests.clone()).collect()
    }
}

impl State {
    fn of(&self, pool: &str) -> impl Iterator<Item = Lease> {
        let own = self.leases.iter().filter(move |((name, _), _)| name == pool);
        own.map(|((_, key), address)| lease(key, address))
    }

    fn lease(&mut self, call: &AllocateRequest, request: &LeaseRequest) -> Outcome {
        let id = (name(call.pool.as_ref()).to_owned(), request.lease_key.clone());
        if let Some(address) = self.leases.get(&id) {
            return Outcome::Lease(lease(&id.1, address));
        }
        let ip = |text: &str| text.parse::<Ipv4Addr>().unwrap();
        let is_free = |address: &String| {
            self.of(&id.0).all(|lease| lease.address != *address)
                && !call
                    .in_use
                    .iter()
                    .any(|it| (ip(&it.first)..=ip(&it.last)).contains(&ip(address)))
        };
        let excluded = &call.pool.as_ref().unwrap().excluded;
        let is_free = |address: &String| is_free(address) && !excluded.contains(address);
        let preallocated = call.pool.as_ref().unwrap().preallocations.get(&request.claim_name);
        let found = match preallocated.unwrap_or(&request.requested_address) {
            any if any.is_empty() => (100..200).map(|last| format!("192.0.2.{last}")).find(is_free),
            wanted => Some(wanted.clone()).filter(is_free),
        };
        let Some(address) = found else { return Outcome::Failure(failure("it is taken")) };
        self.leases.insert(id, address.clone());
        Outcome::Lease(lease(&request.lease_key, &address))
    }
}

fn name(pool: Option<&Pool>) -> &str {
    &pool.unwrap().name
}

fn lease(key: &str, address: &str) -> Lease {
    let (lease_key, address, gateway) = (key.into(), address.into(), "192.0.2.1".into());
    Lease { lease_key, address, prefix: 24, gateway, dns_servers: Vec::new() }
}

fn failure(message: &str) -> Failure {
    Failure { reason: FailureReason::InUse.into(), message: message.into(), address: String::new() }
}

#[derive(Clone, Default)]
struct Service(Arc<Mutex<State>>);

impl Service {
    async fn admit(&self, pool: Option<&Pool>) -> Result<Fault, Status> {
        let fault = self.0.lock().unwrap().faults.get(name(pool)).copied().unwrap_or_default();
        match fault {
            Fault::Hang => std::future::pending().await,
            Fault::Down => Err(Status::unavailable("down")),
            fault => Ok(fault),
        }
    }
}

type Reply<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl Ipam for Service {
    async fn allocate(&self, call: Request<AllocateRequest>) -> Reply<AllocateResponse> {
        let call = call.into_inner();
        let fault = self.admit(call.pool.as_ref()).await?;
        let mut response = AllocateResponse::default();
        {
            let mut state = self.0.lock().unwrap();
            for request in &call.requests {
                response
                    .results
                    .push(AllocateResult { outcome: Some(state.lease(&call, request)) });
            }
            state.allocations.push(call);
        }
        match fault {
            Fault::LostReply => return Err(Status::unavailable("lost")),
            Fault::Silent => std::future::pending().await,
            Fault::Lie(edit) => edit(&mut response),
            _ => {}
        }
        Ok(Response::new(response))
    }

    async fn release(&self, call: Request<ReleaseRequest>) -> Reply<ReleaseResponse> {
        let call = call.into_inner();
        let refuses = matches!(self.admit(call.pool.as_ref()).await?, Fault::Keep);
        let mut state = self.0.lock().unwrap();
        for release in call.releases.iter().filter(|_| !refuses) {
            state.leases.remove(&(name(call.pool.as_ref()).into(), release.lease_key.clone()));
        }
        let result = ReleaseResult { failure: refuses.then(|| failure("the record is locked")) };
        let results = vec![result; call.releases.len()];
        state.releases.push(call);
        Ok(Response::new(ReleaseResponse { results }))
    }

    /// One lease a page.
    async fn list(&self, call: Request<ListRequest>) -> Reply<ListResponse> {
        let ListRequest { pool, page_token } = call.into_inner();
        self.admit(pool.as_ref()).await?;
        let state = self.0.lock().unwrap();
        let next = state.of(name(pool.as_ref())).find(|lease| lease.lease_key > page_token);
        let next_page_token = next.as_ref().map(|it| it.lease_key.clone()).unwrap_or_default();
        let (leases, stateless) = (Vec::from_iter(next), state.is_stateless);
        Ok(Response::new(ListResponse { leases, next_page_token, stateless }))
    }

    async fn usage(&self, call: Request<UsageRequest>) -> Reply<UsageResponse> {
        let pool = call.into_inner().pool;
        self.admit(pool.as_ref()).await?;
        let used = self.0.lock().unwrap().of(name(pool.as_ref())).count();
        let [total, used, free] = [100, used, 100 - used].map(|count| count.to_string());
        Ok(Response::new(UsageResponse { total, used, free, invalid_pool: None }))
    }
}
