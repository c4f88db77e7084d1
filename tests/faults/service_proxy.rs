//! Stands between a reconciler and the three services, and hangs or lies as it is told to.

use std::net::Ipv4Addr;

use ferrule_proto::ipam::v1::{self as ipam, ipam_client::IpamClient, ipam_server};
use ferrule_proto::renderer::v1::{
    self as renderer, data_renderer_client::DataRendererClient, data_renderer_server,
};
use ferrule_proto::selector::v1::{
    self as selector, host_selector_client::HostSelectorClient, host_selector_server,
};
use ferrule_service::{CancellationToken, Channel, Server, ServerArgs, TlsArgs};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tonic::{Request, Response, Status};

use ferrule_harness::*;

pub const SERVICES: [&str; 3] = ["host-selector", "ipam", "data-renderer"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mood {
    Honest,
    /// An answer is kept until the mood passes, by when it is out of date.
    Hung,
    Lying,
}

pub struct ServiceProxies {
    /// In the order of [`SERVICES`].
    pub moods: [watch::Sender<Mood>; 3],
    /// The reconciler's flags for them.
    pub flags: Vec<String>,
}

struct Proxy {
    upstream: Channel,
    mood: watch::Receiver<Mood>,
}

impl ServiceProxies {
    pub fn start(t: &T, tasks: &mut JoinSet<()>) -> Self {
        let tls = |name: &str| {
            let file =
                |end| Some(t.sandbox.dir().join(format!(".ferrule-state/ferrule-{name}.{end}")));
            TlsArgs {
                tls_cert: file("crt"),
                tls_key: file("key"),
                tls_ca: file("ca.crt"),
                plaintext: false,
            }
        };
        let (moods, mut flags) = (SERVICES.map(|_| watch::Sender::new(Mood::Honest)), Vec::new());
        let running = if t.sandbox.is_openshift { &SERVICES[..1] } else { &SERVICES };
        for (&name, mood) in running.iter().zip(&moods) {
            let url = t.sandbox.process("ferrule-reconciler").flag(&format!("--{name}"));
            let proxy = Proxy {
                upstream: Channel::new(&url, &tls("reconciler")).unwrap(),
                mood: mood.subscribe(),
            };
            let server =
                Server::bind(&ServerArgs::new((Ipv4Addr::LOCALHOST, 0).into(), tls(name))).unwrap();
            flags.push(format!("--{name}=https://{}", server.local_addr()));
            let never = CancellationToken::new();
            tasks.spawn(async move {
                let served = match name {
                    "host-selector" => {
                        server
                            .serve(host_selector_server::HostSelectorServer::new(proxy), never)
                            .await
                    }
                    "ipam" => server.serve(ipam_server::IpamServer::new(proxy), never).await,
                    _ => {
                        server
                            .serve(data_renderer_server::DataRendererServer::new(proxy), never)
                            .await
                    }
                };
                served.unwrap();
            });
        }
        Self { moods, flags }
    }
}

/// Implements a service by relaying each call, and passing the answer through `$lie` when lying.
macro_rules! relay {
    ($service:path, $client:ident: $($call:ident($request:ty) -> $response:ty => $lie:expr;)*) => {
        #[tonic::async_trait]
        impl $service for Proxy {
            $(async fn $call(&self, request: Request<$request>) -> Result<Response<$response>, Status> {
                let request = request.into_inner();
                let mut answer = $client::new(self.upstream.clone()).$call(request.clone()).await?.into_inner();
                let mood = self.mood.clone().wait_for(|mood| *mood != Mood::Hung).await.map(|mood| *mood);
                if mood.is_ok_and(|mood| mood == Mood::Lying) {
                    let lie: fn(&$request, &mut $response) = $lie;
                    lie(&request, &mut answer);
                }
                Ok(Response::new(answer))
            })*
        }
    };
}

relay! { host_selector_server::HostSelector, HostSelectorClient:
    select(selector::SelectRequest) -> selector::SelectResponse => offer_a_claimed_host;
    measure(selector::MeasureRequest) -> selector::MeasureResponse => |_, answer| answer.results.clear();
}

relay! { ipam_server::Ipam, IpamClient:
    allocate(ipam::AllocateRequest) -> ipam::AllocateResponse => offer_a_used_address;
    release(ipam::ReleaseRequest) -> ipam::ReleaseResponse => |_, answer| answer.results.clear();
    list(ipam::ListRequest) -> ipam::ListResponse => |_, _| {};
    usage(ipam::UsageRequest) -> ipam::UsageResponse => |_, answer| answer.free = "plenty".into();
}

relay! { data_renderer_server::DataRenderer, DataRendererClient:
    requirements(renderer::RequirementsRequest) -> renderer::RequirementsResponse => |_, answer| answer.results.clear();
    render(renderer::RenderRequest) -> renderer::RenderResponse => |_, answer| answer.results[0].outcome = None;
}

/// The same one to every machine, and a free one only if none is claimed.
fn offer_a_claimed_host(request: &selector::SelectRequest, answer: &mut selector::SelectResponse) {
    let host = request.hosts.iter().max_by_key(|host| host.consumer.is_some());
    let placement = selector::Placement {
        host_name: host.map(|it| it.name.clone()).unwrap_or_default(),
        ..Default::default()
    };
    for result in &mut answer.results {
        result.outcome = Some(selector::select_result::Outcome::Placement(placement.clone()));
    }
}

/// The pool's first, which goes to the first claim.
fn offer_a_used_address(_: &ipam::AllocateRequest, answer: &mut ipam::AllocateResponse) {
    for result in &mut answer.results {
        if let Some(ipam::allocate_result::Outcome::Lease(lease)) = &mut result.outcome {
            lease.address = "192.0.2.10".into();
        }
    }
}
