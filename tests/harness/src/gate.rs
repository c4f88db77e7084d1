//! A workload cluster's endpoint that a test can make hang or refuse: a TCP proxy to the sandbox's API server.

use std::net::{Ipv4Addr, SocketAddr};

use tokio::io::copy_bidirectional;
use tokio::net::{TcpSocket, TcpStream};
use tokio::task::JoinSet;

use super::*;

/// Starts out passing. Each change of mode cuts the open connections.
pub struct Gate {
    /// Where it listens, which is what a condition about it names.
    pub address: SocketAddr,
    /// The API server.
    pub upstream: SocketAddr,
    kubeconfig: String,
    /// Bound but not listening: it keeps the port, and refuses whenever no listener shares it.
    _port: TcpSocket,
    listener: JoinSet<()>,
}

impl T {
    /// The kubeconfig that the simulated Cluster API gives every workload cluster.
    pub fn workload_kubeconfig(&self) -> String {
        std::fs::read_to_string(self.sandbox.dir().join(".ferrule-state/workload.kubeconfig"))
            .unwrap()
    }

    /// Makes a gate, and points `cluster`'s kubeconfig Secret at it. The Cluster need not exist yet.
    pub async fn gate(&self, cluster: &str) -> Gate {
        let direct = self.workload_kubeconfig();
        let server = direct.lines().find_map(|line| line.split_once("https://")).unwrap().1;
        let port = bind((Ipv4Addr::LOCALHOST, 0).into());
        let address = port.local_addr().unwrap();
        let kubeconfig = direct.replace(server, &address.to_string());
        let mut gate = Gate {
            address,
            upstream: server.parse().unwrap(),
            kubeconfig,
            _port: port,
            listener: JoinSet::new(),
        };
        gate.pass().await;
        self.apply(kubeconfig_secret(cluster, &gate.kubeconfig)).await;
        gate
    }
}

impl Gate {
    pub async fn pass(&mut self) {
        self.listen(Some(self.upstream)).await;
    }

    /// Accepts connections and never answers.
    pub async fn hang(&mut self) {
        self.listen(None).await;
    }

    pub async fn refuse(&mut self) {
        self.listener.shutdown().await;
    }

    async fn listen(&mut self, upstream: Option<SocketAddr>) {
        self.refuse().await;
        let listener = bind(self.address).listen(128).unwrap();
        self.listener.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((mut client, _)) = listener.accept().await {
                connections.spawn(async move {
                    let Some(upstream) = upstream else { return std::future::pending().await };
                    let mut server = TcpStream::connect(upstream).await?;
                    client.set_nodelay(true).and(server.set_nodelay(true))?;
                    copy_bidirectional(&mut client, &mut server).await
                });
            }
        });
    }
}

fn bind(address: SocketAddr) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseport(true).unwrap();
    socket.bind(address).unwrap();
    socket
}
