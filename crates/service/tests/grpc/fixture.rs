//! Certificates, and a scripted service to put behind the server.

use std::{
    fs,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use ferrule_proto::selector::v1::{
    Host, MeasureRequest, MeasureResponse, SelectRequest, SelectResponse,
    host_selector_client::HostSelectorClient,
    host_selector_server::{HostSelector, HostSelectorServer},
};
use ferrule_service::{
    CancellationToken, Channel, Error, InvalidArgument, MAX_MESSAGE_BYTES, RECONCILER_NAME, Server,
    ServerArgs, TlsArgs, decide, describe,
};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;
use tokio::{sync::Notify, task::JoinHandle};
use tonic::{Request, Response, Status};

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    dir: TempDir,
    issued: AtomicUsize,
}

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "test authority");
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        Self { issuer, dir: TempDir::new().unwrap(), issued: AtomicUsize::new(0) }
    }

    pub fn issue(&self, name: &str) -> TlsArgs {
        self.sign(&CertificateParams::new([name.to_owned()]).unwrap())
    }

    pub fn sign(&self, params: &CertificateParams) -> TlsArgs {
        let key = KeyPair::generate().unwrap();
        let write = |pem: String| {
            let path = self.dir.path().join(self.issued.fetch_add(1, Ordering::SeqCst).to_string());
            fs::write(&path, pem).unwrap();
            Some(path)
        };
        TlsArgs {
            tls_cert: write(params.signed_by(&key, &self.issuer).unwrap().pem()),
            tls_key: write(key.serialize_pem()),
            tls_ca: write(self.issuer.pem()),
            plaintext: false,
        }
    }
}

/// Does what the first host's name says.
#[derive(Default)]
pub struct Script {
    calls: AtomicUsize,
    pub entered: Notify,
    pub resume: Notify,
}

#[tonic::async_trait]
impl HostSelector for Script {
    async fn measure(
        &self,
        _: Request<MeasureRequest>,
    ) -> Result<Response<MeasureResponse>, Status> {
        Err(Status::unimplemented("only Select is scripted"))
    }

    async fn select(
        &self,
        call: Request<SelectRequest>,
    ) -> Result<Response<SelectResponse>, Status> {
        let earlier_calls = self.calls.fetch_add(1, Ordering::SeqCst);
        match call.get_ref().hosts[0].name.as_str() {
            "wait" => {
                self.entered.notify_one();
                self.resume.notified().await;
            }
            "flaky" if earlier_calls >= 2 => {}
            "flaky" | "down" => return Err(Status::unavailable(format!("try {earlier_calls}"))),
            _ => {}
        }
        decide(call, |request| match request.hosts[0].name.as_str() {
            "panic" => panic!("scripted"),
            "malformed" => Err(InvalidArgument::new("hosts[0].name", "is malformed")),
            "wordy" => Err(InvalidArgument::new("hosts[0].name", "é".repeat(100_000))),
            _ => Ok(SelectResponse::default()),
        })
        .await
    }
}

pub struct Running {
    pub address: SocketAddr,
    pub script: Arc<Script>,
    pub shutdown: CancellationToken,
    pub task: JoinHandle<Result<(), Error>>,
}

impl Running {
    pub fn start(tls: TlsArgs) -> Self {
        Self::start_at(([127, 0, 0, 1], 0).into(), tls)
    }

    pub fn start_at(listen: SocketAddr, tls: TlsArgs) -> Self {
        let server = Server::bind(&ServerArgs::new(listen, tls)).unwrap();
        let (script, shutdown) = (Arc::new(Script::default()), CancellationToken::new());
        let service = HostSelectorServer::from_arc(script.clone())
            .max_decoding_message_size(MAX_MESSAGE_BYTES);
        let address = server.local_addr();
        let task = tokio::spawn(server.serve(service, shutdown.clone()));
        Self { address, script, shutdown, task }
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.address)
    }

    pub fn channel(&self, tls: &TlsArgs) -> Channel {
        Channel::new(&self.url(), tls).unwrap()
    }

    /// How many calls reached the service.
    pub fn calls(&self) -> usize {
        self.script.calls.load(Ordering::SeqCst)
    }
}

/// A server, and the reconciler's channel to it.
pub fn pair(authority: &Authority) -> (Running, Channel) {
    let server = Running::start(authority.issue("127.0.0.1"));
    let channel = server.channel(&authority.issue(RECONCILER_NAME));
    (server, channel)
}

pub fn request(order: &str) -> SelectRequest {
    let hosts = vec![Host { name: order.into(), ..Host::default() }];
    SelectRequest { hosts, ..SelectRequest::default() }
}

pub async fn call(channel: &Channel, order: &str) -> Result<(), Status> {
    HostSelectorClient::new(channel.clone()).select(request(order)).await.map(drop)
}

/// What a condition would say of the call, after "the test service".
pub async fn complaint(channel: &Channel, order: &str) -> String {
    let sentence = describe("the test service", &call(channel, order).await.unwrap_err());
    sentence.strip_prefix("the test service ").unwrap().to_owned()
}
