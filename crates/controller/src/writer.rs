//! The one place that sends writes, and uncached reads, to an API server.

use std::{collections::HashMap, error::Error as StdError, sync::Arc, time::Duration};

use ferrule_service::trace::{self, Parent};
use kube::{
    Client, Config, Resource,
    api::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions},
    core::Request,
};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use tracing::{debug, info};

use crate::{
    error::{ApiError, WRITE_TIMEOUT, root_cause},
    fair::{FairSemaphore, Lanes},
    key::{Key, Kind},
    measure,
    plan::{Op, Write},
    raw::Raw,
    requeue::Backoff,
    scope::Scope,
    shared_reads::SharedReads,
    status_delay::StatusDelay,
    store::{Cached, Sink, Store},
    subscriptions::Pass,
    write_deadline::WriteDeadline,
};

/// The timeout of a read from an API server.
pub const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// How many requests one API server gets at a time.
const IN_FLIGHT: u32 = 32;
/// How many writes, and how many reads, one controller may have for one cluster. With fewer a burst
/// takes longer, and with more a busy API server answers everyone else more slowly.
const IN_FLIGHT_PER_CALLER: usize = 8;
/// How many reads to try, to learn whether a write whose reply was lost took effect.
const LOST_REPLY_READS: usize = 3;
const PAGE: u32 = 500;
const FIELD_MANAGER: &str = "ferrule";

/// A controller and a scope. Requests take turns by these.
type Lane = (&'static str, Scope);

/// The pass that makes a request.
#[derive(Clone)]
pub(crate) struct Caller {
    pub lane: Lane,
    pub pass: Arc<Pass>,
}

tokio::task_local! {
    pub(crate) static CALLER: Caller;
}

type Attribute = dyn Fn(&Write) -> Option<Parent> + Send + Sync;

/// A client of one API server. Every reply goes into the cache before the caller sees it, so the
/// next pass sees the write however far the watch lags.
pub struct Writer {
    client: Client,
    /// The server's address, for messages.
    server: String,
    sinks: HashMap<Kind, Arc<dyn Sink>>,
    metadata_reads: SharedReads<(Option<Lane>, Kind, Key), Option<Raw>>,
    callers: Lanes,
    permits: FairSemaphore,
    /// Counts the pending writes, so that status updates can be postponed under load.
    pub(crate) status_delay: Arc<StatusDelay>,
    /// Whether the server is a workload cluster's. A pass that waits for one gives up its slot.
    pub is_for_workload: bool,
    /// When writing must stop. A workload cluster's writer shares the management cluster's
    /// deadline.
    pub write_deadline: WriteDeadline,
    /// Finds the trace that a write belongs to, when its pass is not part of any trace.
    pub attribute: Box<Attribute>,
}

impl Writer {
    /// A writer for the API server in `config`. `connect` builds the client.
    pub fn new<E>(mut config: Config, connect: fn(Config) -> Result<Client, E>) -> Result<Self, E> {
        // kube would keep retrying for minutes, and no condition would show the error.
        config.default_retry = false;
        let url = &config.cluster_url;
        // Leaves out any user name and password.
        let server = url.authority().and_then(|it| it.as_str().rsplit('@').next()).unwrap_or("");
        Ok(Self {
            server: server.to_owned(),
            client: connect(config)?,
            sinks: HashMap::new(),
            metadata_reads: SharedReads::default(),
            callers: Lanes::new(IN_FLIGHT_PER_CALLER),
            permits: FairSemaphore::new(IN_FLIGHT as usize),
            status_delay: Arc::default(),
            is_for_workload: false,
            write_deadline: WriteDeadline::default(),
            attribute: Box::new(|_| None),
        })
    }

    /// Makes replies about `K` update `store`.
    pub fn feed<K: Cached>(&mut self, store: &Arc<Store<K>>) {
        self.sinks.insert(Kind::of::<K>(), store.clone());
    }

    /// The client, for watches and discovery.
    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// The error for a connection to this server that failed with `cause`.
    pub fn unreachable(&self, cause: &(dyn StdError + 'static)) -> ApiError {
        ApiError::Unreachable { server: self.server.clone(), cause: root_cause(cause) }
    }

    /// The error for a request that this server did not answer within [`READ_TIMEOUT`].
    pub fn timed_out(&self) -> ApiError {
        let cause = format!("no answer within {} s", READ_TIMEOUT.as_secs());
        ApiError::Unreachable { server: self.server.clone(), cause }
    }

    /// Waits for the requests in flight, and lets no other start.
    pub async fn close(&self) {
        self.permits.withdraw(IN_FLIGHT).await;
    }

    /// Makes one write, and logs it. Controllers go through [`Executor`](crate::Executor).
    pub async fn write(&self, write: &Write) -> Result<(), ApiError> {
        let mut parents = trace::parents();
        if parents.is_empty() {
            parents.extend((self.attribute)(write));
        }
        let trace_id = parents.first().map(Parent::trace_id);
        trace::serving(parents, self.write_quietly(write)).await?;
        let Write { purpose, kind, key, op, .. } = write;
        if let Op::PatchStatus(_) = op {
            debug!(%kind, name = &*key.name, trace_id, "{purpose}");
        } else {
            info!(%kind, name = &*key.name, trace_id, "{purpose}");
        }
        Ok(())
    }

    /// Like [`Self::write`], but does not log or look for a trace. For routine writes, such as
    /// Lease renewals.
    pub async fn write_quietly(&self, write: &Write) -> Result<(), ApiError> {
        let Write { kind, key, op, .. } = write;
        let mut span = measure::begin(write);
        let reply = self.send(request(write)).await;
        measure::end(write, reply.as_ref().err(), &mut span);
        drop(span);
        let reply = match reply {
            Ok(reply) => reply,
            Err(error) => return Err(self.recover(write, error).await),
        };
        let meta = reply.meta();
        let unguarded = meta.finalizers.as_ref().is_none_or(Vec::is_empty);
        let gone = match op {
            Op::Delete { uid } if unguarded => Some(uid.as_str()),
            _ if unguarded && meta.deletion_timestamp.is_some() => meta.uid.as_deref(),
            Op::Patch(patch) | Op::PatchStatus(patch)
                if patch["metadata"]["resourceVersion"] == json!(meta.resource_version)
                    && *patch
                        != json!({"metadata": {"resourceVersion": meta.resource_version}}) =>
            {
                return Err(ApiError::NoEffect);
            }
            _ => None,
        };
        match (self.sinks.get(kind), gone) {
            (Some(sink), Some(uid)) => sink.replied_gone(key, uid),
            (Some(sink), None) => sink.replied(&reply),
            (None, _) => {}
        }
        Ok(())
    }

    /// Refreshes the cache after a failed write, so that the next pass sees the object's real
    /// state.
    async fn recover(&self, write: &Write, error: ApiError) -> ApiError {
        let creating = matches!(write.op, Op::Create(_));
        match error.code() {
            Some(code) if code == 409 || code == 404 && !creating => {
                self.refresh(&write.kind, &write.key).await.err().unwrap_or(ApiError::Stale)
            }
            Some(..500) => error,
            None if matches!(error, ApiError::NotLeader) => error,
            // After a 5xx or a lost reply, the write may still have taken effect.
            _ => {
                let mut backoff = Backoff::default();
                for _ in 0..LOST_REPLY_READS {
                    let read = self.refresh(&write.kind, &write.key);
                    if timeout(READ_TIMEOUT / 10, read).await.is_ok_and(|read| read.is_ok()) {
                        return error;
                    }
                    sleep(backoff.next_pause()).await;
                }
                // Hung writes may hold all the permits, so the probe takes none.
                let probe = timeout(READ_TIMEOUT / 10, self.client.apiserver_version());
                let is_stalled = matches!(error, ApiError::Stalled(_));
                if is_stalled && Box::pin(probe).await.is_err() { self.timed_out() } else { error }
            }
        }
    }

    /// Reads an object from the API server, and updates the cache with it.
    pub async fn read<K: Cached>(&self, key: &Key) -> Result<Option<Arc<K>>, ApiError> {
        let kind = Kind::of::<K>();
        let unreadable = |error| ApiError::Unreadable(format!("{kind} {key}: {error}"));
        let object = self.refresh(&kind, key).await?;
        object.map(|object| object.parse().map(Arc::new).map_err(unreadable)).transpose()
    }

    /// Like [`Self::read`], but returns JSON, with every field except `managedFields`.
    pub async fn fetch(&self, kind: &Kind, key: &Key) -> Result<Option<Value>, ApiError> {
        self.refresh(kind, key).await?.map(|it| self.value(&it)).transpose()
    }

    async fn refresh(&self, kind: &Kind, key: &Key) -> Result<Option<Raw>, ApiError> {
        let sink = self.sinks.get(kind);
        let held = sink.and_then(|sink| sink.uid(key));
        let Some(request) = get(kind, key, Request::get) else { return Ok(None) };
        let json = found(self.send(request).await)?;
        match (sink, &json, held) {
            (Some(sink), Some(json), _) => sink.replied(json),
            (Some(sink), None, Some(uid)) => sink.replied_gone(key, &uid),
            _ => {}
        }
        Ok(json)
    }

    /// Reads only the metadata of an object that is not cached.
    pub async fn fetch_metadata(&self, kind: &Kind, key: &Key) -> Result<Option<Value>, ApiError> {
        let Some(request) = get(kind, key, Request::get_metadata) else { return Ok(None) };
        let (lane, _request) = self.caller();
        let read = async { found(self.exchange(request).await) };
        let shared = self.metadata_reads.read(
            (lane, kind.clone(), key.clone()),
            self.turn(lane, false),
            read,
        );
        Box::pin(shared).await?.map(|it| self.value(&it)).transpose()
    }

    /// Lists a kind that is not cached, in all namespaces.
    pub async fn list(&self, kind: &Kind, params: &ListParams) -> Result<Vec<Value>, ApiError> {
        self.pages(&Request::new(kind.url("")), params, Request::list).await
    }

    /// Brings the cache up to date for `own`, and for every other `K` that exists in its namespace.
    /// It lists metadata, and reads in full only the objects whose cached version differs.
    pub async fn catch_up<K: Cached>(&self, store: &Store<K>, own: &Key) -> Result<(), ApiError> {
        let kind = Kind::of::<K>();
        let url = Request::new(kind.url(&own.namespace));
        let mut versions = HashMap::from([(own.clone(), None)]);
        for object in self.pages(&url, &ListParams::default(), Request::list_metadata).await? {
            let text = |field| object["metadata"][field].as_str();
            let key = own.sibling(text("name").unwrap_or_default());
            versions.insert(key, text("resourceVersion").map(str::to_owned));
        }
        for (key, version) in versions {
            if store.peek(&key).is_none_or(|held| held.meta().resource_version != version) {
                self.refresh(&kind, &key).await?;
            }
        }
        Ok(())
    }

    async fn pages(
        &self,
        url: &Request,
        params: &ListParams,
        build: fn(&Request, &ListParams) -> Built,
    ) -> Result<Vec<Value>, ApiError> {
        let (mut params, mut objects) = (params.clone().limit(PAGE), Vec::new());
        loop {
            let mut page = self.value(&self.send(build(url, &params)).await?)?;
            if let Some(items) = page.get_mut("items").and_then(Value::as_array_mut) {
                objects.append(items);
            }
            match page["metadata"]["continue"].as_str() {
                None | Some("") => return Ok(objects),
                Some(token) => params = params.continue_token(token),
            }
        }
    }

    /// Reads a path such as `/version`.
    pub async fn fetch_path(&self, path: &str) -> Result<Option<Value>, ApiError> {
        let request = http::Request::get(path).body(Vec::new());
        let reply = self.send(request.map_err(kube::core::request::Error::BuildRequest)).await;
        found(reply)?.map(|it| self.value(&it)).transpose()
    }

    fn value(&self, reply: &Raw) -> Result<Value, ApiError> {
        serde_json::from_str(reply.json()).map_err(|_| self.unreadable())
    }

    fn unreadable(&self) -> ApiError {
        ApiError::Unreadable(format!("the reply from {}", self.server))
    }

    async fn send(&self, request: Built) -> Result<Raw, ApiError> {
        let (lane, _request) = self.caller();
        let _turn = self.turn(lane, request.as_ref().is_ok_and(is_write)).await;
        self.exchange(request).await
    }

    /// The running pass's lane, and what keeps its slot while it waits for this server.
    fn caller(&self) -> (Option<Lane>, Option<Arc<()>>) {
        let caller = CALLER.try_get().ok();
        let lane = caller.as_ref().map(|it| it.lane);
        (lane, caller.filter(|_| !self.is_for_workload).map(|it| it.pass.begin_request()))
    }

    /// Reads are limited apart from writes, so that they get through while those hang.
    async fn turn(&self, lane: Option<Lane>, is_write: bool) -> impl Sized {
        (self.callers.enter((lane, is_write)).await, self.permits.acquire(lane).await)
    }

    async fn exchange(&self, request: Built) -> Result<Raw, ApiError> {
        let request =
            request.map_err(|error| ApiError::Unreadable(format!("a request: {error}")))?;
        let is_write = is_write(&request);
        // Read as text, because kube logs a body that it cannot parse, and this may be a Secret.
        let reply = tokio::select! {
            biased;
            error = self.expiry(is_write) => return Err(error),
            reply = self.client.request_text(request) => reply,
        };
        match reply {
            Ok(text) => Raw::new(&text).map_err(|_| self.unreadable()),
            Err(kube::Error::Api(status)) => Err(ApiError::Refused(status)),
            Err(error) => Err(self.unreachable(&error)),
        }
    }

    /// Resolves when a request must be abandoned: on its timeout or, for a write, when the
    /// [`WriteDeadline`] passes. A write does not even start after that.
    async fn expiry(&self, is_write: bool) -> ApiError {
        if !is_write {
            sleep(READ_TIMEOUT).await;
            return self.timed_out();
        }
        if self.write_deadline.left() == Some(Duration::ZERO) {
            return ApiError::NotLeader;
        }
        match timeout(WRITE_TIMEOUT, self.write_deadline.end()).await {
            Ok(()) => self.timed_out(),
            Err(_) => ApiError::Stalled(self.server.clone()),
        }
    }
}

type Built = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

fn is_write(request: &http::Request<Vec<u8>>) -> bool {
    request.method() != http::Method::GET
}

/// `None` for a name that no object can have.
fn get(kind: &Kind, key: &Key, build: fn(&Request, &str, &GetParams) -> Built) -> Option<Built> {
    let url = Request::new(kind.url(&key.namespace));
    key.is_addressable().then(|| build(&url, &key.name, &GetParams::default()))
}

fn request(Write { kind, key, op, .. }: &Write) -> Built {
    let url = Request::new(kind.url(&key.namespace));
    let field_manager = Some(FIELD_MANAGER.to_owned());
    let params = PatchParams { field_manager: field_manager.clone(), ..PatchParams::default() };
    match op {
        Op::Create(object) => url
            .create(&PostParams { dry_run: false, field_manager }, object.to_string().into_bytes()),
        Op::Patch(patch) => url.patch(&key.name, &params, &Patch::Merge(patch)),
        Op::PatchStatus(patch) => {
            url.patch_subresource("status", &key.name, &params, &Patch::Merge(patch))
        }
        Op::Evict(eviction) => {
            let (params, body) = (PostParams::default(), eviction.to_string().into_bytes());
            url.create_subresource("eviction", &key.name, &params, body)
        }
        Op::Delete { uid } => {
            let only = Preconditions { uid: Some(uid.clone()), resource_version: None };
            url.delete(&key.name, &DeleteParams::default().preconditions(only))
        }
    }
}

fn found(reply: Result<Raw, ApiError>) -> Result<Option<Raw>, ApiError> {
    match reply {
        Err(error) if error.code() == Some(404) => Ok(None),
        reply => reply.map(Some),
    }
}
