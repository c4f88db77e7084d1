//! One rule's calls, and the clean-up after them.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    time::Duration,
};

use ferrule_proto::ipam::v1::{
    AddressRange, AllocateRequest, AllocateResponse, Lease, LeaseRelease, LeaseRequest,
    ListRequest, ListResponse, Pool, ReleaseRequest, UsageRequest, UsageResponse,
    ipam_client::IpamClient,
};
use ferrule_service::{CancellationToken, Channel, MAX_MESSAGE_BYTES, describe};
use parking_lot::Mutex;
use tonic::{Code, Response, Status};
use uuid::Uuid;

use crate::{
    Error, Leftover,
    answers::{self, Answer, words},
    halt::{Halt, Step, broken, ensure},
};

/// How often a call is made while the server is unavailable or slow, and a clean-up while it fails.
const ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(200);
/// The most leases in one call.
pub const BATCH: usize = 16;
/// No rule has more leases than would fill these pages one by one.
const MOST_PAGES: usize = 1000;

/// A claim for any address, with a key that nobody else has.
pub fn claim() -> LeaseRequest {
    let lease_key = Uuid::new_v4().to_string();
    let claim_name = format!("conformance-{lease_key}");
    LeaseRequest { lease_key, claim_name, ..LeaseRequest::default() }
}

pub fn claims(count: usize) -> Vec<LeaseRequest> {
    (0..count).map(|_| claim()).collect()
}

pub fn claim_for(address: &str) -> LeaseRequest {
    LeaseRequest { requested_address: address.into(), ..claim() }
}

pub fn only(address: &str) -> AddressRange {
    AddressRange { first: address.into(), last: address.into() }
}

pub struct Session {
    client: IpamClient<Channel>,
    stop: CancellationToken,
    pub pool: Pool,
    pub stateless: bool,
    /// The address of each key, as the reconciler would know it.
    held: Mutex<BTreeMap<String, String>>,
    /// By the pool's name, every key that may hold a lease. It is noted before it is sent.
    sent: Mutex<BTreeMap<String, BTreeSet<String>>>,
}

impl Session {
    pub fn new(channel: Channel, like: &Pool, stateless: bool, stop: CancellationToken) -> Self {
        Self {
            client: IpamClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES),
            stop,
            pool: Pool { name: format!("conformance-{}", Uuid::new_v4().simple()), ..like.clone() },
            stateless,
            held: Mutex::default(),
            sent: Mutex::default(),
        }
    }

    /// For calls that are meant to fail.
    pub fn client(&self) -> IpamClient<Channel> {
        self.client.clone()
    }

    /// Has the clean-up release a key.
    pub fn note(&self, pool: &str, key: &str) {
        self.sent.lock().entry(pool.into()).or_default().insert(key.into());
    }

    /// A request as the reconciler would make it. But a server with records is not told of its own
    /// leases, as the reconciler does not know those whose replies were lost.
    pub fn request(&self, requests: Vec<LeaseRequest>) -> AllocateRequest {
        let mut in_use = Vec::new();
        if self.stateless {
            let held = self.held.lock();
            let others =
                held.iter().filter(|(key, _)| requests.iter().all(|r| r.lease_key != **key));
            in_use.extend(others.map(|(_, address)| only(address)));
        }
        AllocateRequest { pool: Some(self.pool.clone()), in_use, requests }
    }

    /// Allocates, without judging the response.
    pub async fn send(&self, request: &AllocateRequest) -> Step<AllocateResponse> {
        // A call in flight is never dropped: the clean-up could overtake it.
        if self.stop.is_cancelled() {
            return Err(Halt::Abort(Error::Interrupted));
        }
        for (pool, claim) in request.pool.iter().cycle().zip(&request.requests) {
            self.note(&pool.name, &claim.lease_key);
        }
        call("Allocate", || async { self.client().allocate(request.clone()).await }).await
    }

    pub async fn allocate(&self, request: &AllocateRequest) -> Step<Vec<Answer>> {
        let answers = answers::read(request, self.send(request).await?)?;
        let leases = answers.iter().flatten();
        self.held.lock().extend(leases.map(|l| (l.lease_key.clone(), l.address.clone())));
        Ok(answers)
    }

    /// Allocates, and every claim must get a lease.
    pub async fn leases(&self, request: &AllocateRequest) -> Step<Vec<Lease>> {
        let answers = self.allocate(request).await?.into_iter();
        let refused =
            |failure| broken!("a claim that could be served got {}", words(&Err(failure)));
        answers.map(|answer| answer.map_err(refused)).collect()
    }

    pub async fn lease<const N: usize>(&self, claims: [LeaseRequest; N]) -> Step<[Lease; N]> {
        let leases = self.leases(&self.request(claims.into())).await?;
        leases.try_into().map_err(|_| broken!("a result is missing"))
    }

    /// Addresses that the pool has, and that nobody holds.
    pub async fn free_addresses<const N: usize>(&self) -> Step<[String; N]> {
        let leases = self.lease(std::array::from_fn(|_| claim())).await?;
        self.release(&self.pool, leases.iter().map(ending).collect()).await?;
        Ok(leases.map(|lease| lease.address))
    }

    /// Releases, and every release must succeed.
    pub async fn release(&self, pool: &Pool, releases: Vec<LeaseRelease>) -> Step {
        let request = ReleaseRequest { pool: Some(pool.clone()), releases };
        let send = || async { self.client().release(request.clone()).await };
        let results = call("Release", send).await?.results;
        let (asked, given) = (request.releases.len(), results.len());
        ensure!(asked == given, "{asked} releases got {given} results");
        if let Some(failure) = results.into_iter().find_map(|result| result.failure) {
            return Err(broken!("a release got {}", words(&Err(failure))));
        }
        self.held.lock().retain(|key, _| request.releases.iter().all(|r| r.lease_key != *key));
        Ok(())
    }

    pub async fn first_page(&self, pool: &Pool) -> Step<ListResponse> {
        self.page(pool, "").await
    }

    /// Every page, as sorted keys and addresses.
    pub async fn list(&self, pool: &Pool) -> Step<Vec<(String, String)>> {
        let (mut leases, mut token, mut seen) = (Vec::new(), String::new(), HashSet::new());
        loop {
            let page = self.page(pool, &token).await?;
            leases.extend(page.leases);
            token = page.next_page_token;
            if token.is_empty() {
                return Ok(pairs(&leases));
            }
            ensure!(
                seen.insert(token.clone()) && seen.len() < MOST_PAGES,
                "List's pages never end"
            );
        }
    }

    async fn page(&self, pool: &Pool, token: &str) -> Step<ListResponse> {
        let request = ListRequest { pool: Some(pool.clone()), page_token: token.into() };
        call("List", || async { self.client().list(request.clone()).await }).await
    }

    pub async fn usage(&self, pool: &Pool) -> Step<UsageResponse> {
        let in_use = self.request(Vec::new()).in_use;
        let request = UsageRequest { pool: Some(pool.clone()), in_use };
        call("Usage", || async { self.client().usage(request.clone()).await }).await
    }

    /// Releases every key that was sent, and returns those that may still hold a lease.
    pub async fn clean_up(self) -> Vec<Leftover> {
        let sent = std::mem::take(&mut *self.sent.lock());
        let mut leftovers = Vec::new();
        for (name, keys) in sent {
            let pool = Pool { name, ..self.pool.clone() };
            let mut keys = Vec::from_iter(keys);
            for attempt in 0..ATTEMPTS {
                if !keys.is_empty() {
                    tokio::time::sleep(PAUSE * attempt).await;
                    keys = self.sweep(&pool, &keys).await;
                }
            }
            let pool = format!("{}/{}", pool.namespace, pool.name);
            leftovers.extend(keys.into_iter().map(|key| Leftover { pool: pool.clone(), key }));
        }
        leftovers
    }

    /// The keys whose release failed, or that are listed all the same.
    async fn sweep(&self, pool: &Pool, keys: &[String]) -> Vec<String> {
        let mut left = BTreeSet::new();
        // A server that matches keys loosely would take an empty one for every lease.
        let safe: Vec<_> = keys.iter().filter(|key| !key.is_empty()).cloned().collect();
        for batch in safe.chunks(BATCH) {
            let by_key =
                |key: &String| LeaseRelease { lease_key: key.clone(), ..Default::default() };
            match self.release(pool, batch.iter().map(by_key).collect()).await {
                Ok(()) => {}
                Err(Halt::Abort(_)) => return keys.to_vec(),
                Err(_) => left.extend(batch.iter().cloned()),
            }
        }
        let listed = self.list(pool).await.unwrap_or_default().into_iter().map(|(key, _)| key);
        left.extend(listed.filter(|key| keys.contains(key)));
        left.into_iter().collect()
    }
}

pub fn ending(lease: &Lease) -> LeaseRelease {
    let (lease_key, address) = (lease.lease_key.clone(), lease.address.clone());
    LeaseRelease { lease_key, address, ..LeaseRelease::default() }
}

/// Keys and addresses, sorted.
pub fn pairs(leases: &[Lease]) -> Vec<(String, String)> {
    let mut pairs: Vec<_> =
        leases.iter().map(|l| (l.lease_key.clone(), l.address.clone())).collect();
    pairs.sort();
    pairs
}

/// Repeats a call that got no answer, as the reconciler would.
async fn call<T, F>(method: &str, send: impl Fn() -> F) -> Step<T>
where
    F: Future<Output = Result<Response<T>, Status>>,
{
    let mut attempt = 1;
    loop {
        let status = match send().await {
            Ok(response) => return Ok(response.into_inner()),
            Err(status) => status,
        };
        let (code, message) = (status.code(), status.message());
        if !matches!(code, Code::Unavailable | Code::DeadlineExceeded | Code::Cancelled) {
            return Err(broken!("{method} failed with {code:?}: {message}"));
        }
        if attempt == ATTEMPTS {
            let mut why = describe("the ipam service", &status);
            if !why.contains(message) {
                why = format!("{why}: {message}");
            }
            return Err(Halt::Abort(Error::Server(why)));
        }
        tokio::time::sleep(PAUSE * attempt).await;
        attempt += 1;
    }
}
