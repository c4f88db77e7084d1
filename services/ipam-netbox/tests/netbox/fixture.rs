//! A NetBox with a VRF, a proxy before it, and the adapter as a process.

use std::{fs, path::PathBuf, process::Stdio, time::Duration};

use ferrule_netbox_testkit::{NetBox, Proxy, Vrf, unique};
use ferrule_proto::ipam::v1::{
    AllocateRequest, AllocateResponse, Lease, LeaseRelease, LeaseRequest, ListRequest, Pool,
    PoolRange, ReleaseRequest, UsageRequest, allocate_result::Outcome, ipam_client::IpamClient,
};
use ferrule_service::{Channel, TlsArgs};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tonic::{Code, Response, Status};

pub const PREFIX: &str = "192.0.2.0/24";

pub struct Site {
    pub netbox: NetBox,
    pub proxy: Proxy,
    /// It has [`PREFIX`].
    pub vrf: Vrf,
    /// Keeps this test's marks from those of others.
    pub namespace: String,
}

impl Site {
    pub async fn new() -> Self {
        Self::with_vrf(true).await
    }

    pub async fn with_vrf(enforce_unique: bool) -> Self {
        let netbox = NetBox::start().await;
        let (proxy, vrf) =
            (Proxy::start(&netbox).await, netbox.vrf(enforce_unique, &[PREFIX]).await);
        Self { netbox, proxy, vrf, namespace: unique("ns-") }
    }

    pub async fn adapter(&self, args: &[&str]) -> Adapter {
        Adapter::start(&self.proxy.url, &self.netbox.token, args).await
    }

    /// The pool `p` on [`PREFIX`].
    pub fn pool(&self) -> Pool {
        self.pool_with(&[("prefix", PREFIX)])
    }

    /// The pool `p` in the VRF, unless the parameters name another.
    pub fn pool_with(&self, parameters: &[(&str, &str)]) -> Pool {
        let all = [("vrf", self.vrf.name.as_str())].into_iter().chain(parameters.iter().copied());
        Pool {
            namespace: self.namespace.clone(),
            name: "p".into(),
            provider_parameters: all.map(|(name, value)| (name.into(), value.into())).collect(),
            ..Pool::default()
        }
    }

    pub async fn addresses(&self) -> Vec<String> {
        self.netbox.addresses(&self.vrf).await
    }
}

pub fn range(start: &str, end: &str) -> PoolRange {
    PoolRange { start: start.into(), end: end.into(), ..PoolRange::default() }
}

/// A claim that is written `key`, or `key=requested address`.
fn claim(text: &str) -> LeaseRequest {
    let (key, address) = text.split_once('=').unwrap_or((text, ""));
    LeaseRequest {
        lease_key: key.into(),
        claim_name: format!("claim-{key}"),
        machine_name: "m".into(),
        host_name: "h".into(),
        requested_address: address.into(),
    }
}

pub struct Adapter {
    pub channel: Channel,
    pub token_file: PathBuf,
    dir: TempDir,
    _process: Child,
}

pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferrule-ipam-netbox"));
    command.args(["--listen=127.0.0.1:0", "--plaintext"]).env_clear().kill_on_drop(true);
    command
}

impl Adapter {
    pub async fn start(url: &str, token: &str, args: &[&str]) -> Self {
        let dir = TempDir::new().unwrap();
        let (token_file, log) = (dir.path().join("token"), dir.path().join("log"));
        fs::write(&token_file, format!("{token}\n")).unwrap();
        let mut process = command()
            .args(["--log-format=json", "--netbox-url", url, "--netbox-token-file"])
            .arg(&token_file)
            .args(args)
            .env("RUST_LOG", "trace,h2=off")
            .stderr(Stdio::from(fs::File::create(&log).unwrap()))
            .spawn()
            .unwrap();
        let address = loop {
            let text = fs::read_to_string(&log).unwrap();
            let mut lines = text.lines().flat_map(serde_json::from_str::<serde_json::Value>);
            if let Some(line) = lines.find(|line| line["message"] == "serving") {
                break line["address"].as_str().unwrap().to_owned();
            }
            assert!(process.try_wait().unwrap().is_none(), "{text}");
            tokio::time::sleep(Duration::from_millis(10)).await;
        };
        let tls = TlsArgs { plaintext: true, ..TlsArgs::default() };
        let channel = Channel::new(&format!("http://{address}"), &tls).unwrap();
        Self { channel, token_file, dir, _process: process }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.dir.path().join("log")).unwrap()
    }

    pub fn client(&self) -> IpamClient<Channel> {
        IpamClient::new(self.channel.clone())
    }

    pub fn request(pool: &Pool, claims: &[&str]) -> AllocateRequest {
        let requests = claims.iter().copied().map(claim).collect();
        AllocateRequest { pool: Some(pool.clone()), in_use: Vec::new(), requests }
    }

    pub async fn call(&self, pool: &Pool, claims: &[&str]) -> Result<AllocateResponse, Status> {
        let mut repeats = 0..3;
        loop {
            match self.client().allocate(Self::request(pool, claims)).await {
                // A real NetBox on a busy machine can miss the deadline. The reconciler repeats too.
                Err(status)
                    if matches!(status.code(), Code::DeadlineExceeded | Code::Cancelled)
                        && repeats.next().is_some() => {}
                outcome => return outcome.map(Response::into_inner),
            }
        }
    }

    /// For each claim `address/length`, or the failure's message.
    pub async fn allocate(&self, pool: &Pool, claims: &[&str]) -> Vec<String> {
        let results = self.call(pool, claims).await.unwrap().results.into_iter();
        let words = results.map(|result| match result.outcome.unwrap() {
            Outcome::Lease(lease) => format!("{}/{}", lease.address, lease.prefix),
            Outcome::Failure(failure) => failure.message,
        });
        words.collect()
    }

    pub async fn lease(&self, pool: &Pool, claim: &str) -> Lease {
        match self.call(pool, &[claim]).await.unwrap().results.remove(0).outcome.unwrap() {
            Outcome::Lease(lease) => lease,
            Outcome::Failure(failure) => panic!("{failure:?}"),
        }
    }

    /// `field: message`.
    pub async fn fault(&self, pool: &Pool) -> String {
        let fault = self.call(pool, &["a"]).await.unwrap().invalid_pool.unwrap();
        format!("{}: {}", fault.field, fault.message)
    }

    /// The failure's message, if there is one.
    pub async fn release(&self, pool: &Pool, key: &str) -> Result<Option<String>, Status> {
        self.end(pool, LeaseRelease { lease_key: key.into(), ..LeaseRelease::default() }).await
    }

    /// Like [`Self::release`], with all that the reconciler says.
    pub async fn end(&self, pool: &Pool, lease: LeaseRelease) -> Result<Option<String>, Status> {
        let request = ReleaseRequest { pool: Some(pool.clone()), releases: vec![lease] };
        let result = self.client().release(request).await?.into_inner().results.remove(0);
        Ok(result.failure.map(|failure| failure.message))
    }

    /// The keys on all pages.
    pub async fn list(&self, pool: &Pool) -> Vec<String> {
        let mut request = ListRequest { pool: Some(pool.clone()), page_token: String::new() };
        let mut keys = Vec::new();
        loop {
            let page = self.client().list(request.clone()).await.unwrap().into_inner();
            keys.extend(page.leases.into_iter().map(|lease| lease.lease_key));
            if page.next_page_token.is_empty() {
                return keys;
            }
            request.page_token = page.next_page_token;
        }
    }

    /// Used and free.
    pub async fn usage(&self, pool: &Pool) -> [String; 2] {
        let request = UsageRequest { pool: Some(pool.clone()), in_use: Vec::new() };
        let usage = self.client().usage(request).await.unwrap().into_inner();
        [usage.used, usage.free]
    }
}
