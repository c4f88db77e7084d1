//! A mock of Hetzner: Robot, and servers whose rescue system is a real `sshd` with stub commands.
//!
//! It keeps Robot's shapes, limits and lock-out as its manual gives them. It shows the protocol, and not
//! that a server boots.

mod robot;
mod server;
mod sshd;

use std::{io, net::Ipv4Addr, sync::Arc, time::Duration};

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{net::TcpListener, task::JoinSet};

use self::sshd::Sshd;
pub use self::{
    robot::{IMAGE, PASSWORD, RESCUE_PASSWORD, Robot, USERNAME},
    server::{Network, Server},
};
use crate::Error;

/// Robot and its servers, until this is dropped.
pub struct Mock {
    /// Where Robot is. It also serves `/images/`.
    pub url: String,
    robot: Arc<Mutex<Robot>>,
    ssh_port: u16,
    ssh_user: String,
    private_key: String,
    _tasks: JoinSet<()>,
    _dir: TempDir,
}

impl Mock {
    /// Servers 101, 102 and so on, at 127.0.0.101 and so on. Each runs an old system.
    pub async fn start(count: u8) -> Result<Self, Error> {
        let dir = tempfile::Builder::new()
            .prefix("ferrule-hetzner-")
            .tempdir()
            .map_err(Error::Hetzner)?;
        let sshd = Sshd::prepare(dir.path())?;
        Self::serve(count, dir, sshd.into()).await.map_err(Error::Hetzner)
    }

    async fn serve(count: u8, dir: TempDir, sshd: Arc<Sshd>) -> io::Result<Self> {
        let (numbers, mut tasks) = ((1..=count).map(|it| it.saturating_add(100)), JoinSet::new());
        let servers = numbers.clone().map(|it| Server::new(it, dir.path(), sshd.clone()));
        let robot = Arc::new(Mutex::new(Robot::new(servers.collect::<Result<_, _>>()?)));
        let ssh_port = crate::process::free_port()?;
        for (at, number) in numbers.enumerate() {
            let (listener, robot) = (
                TcpListener::bind((Ipv4Addr::new(127, 0, 0, number), ssh_port)).await?,
                robot.clone(),
            );
            tasks.spawn(async move {
                while let Ok((stream, _)) = listener.accept().await {
                    let mut robot = robot.lock();
                    (robot.hook)("ssh");
                    if let Err(error) = robot.servers[at].accept(stream) {
                        tracing::error!(%error, "cannot start sshd");
                    }
                }
            });
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (url, routes) =
            (format!("http://{}", listener.local_addr()?), robot::routes(robot.clone()));
        tasks.spawn(async move { drop(axum::serve(listener, routes).await) });
        let (ssh_user, private_key) = (sshd.user.clone(), sshd::new_key()?.private);
        Ok(Self { url, robot, ssh_port, ssh_user, private_key, _tasks: tasks, _dir: dir })
    }

    /// The driver's flags for it.
    pub fn driver_flags(&self) -> Vec<String> {
        vec![
            format!("--robot-url={}", self.url),
            format!("--ssh-port={}", self.ssh_port),
            format!("--ssh-user={}", self.ssh_user),
            format!("--poll-interval={}ms", POLL.as_millis()),
        ]
    }

    /// The Secret `hetzner`, as the driver needs it.
    pub fn secret(&self) -> Value {
        let data =
            json!({"username": USERNAME, "password": PASSWORD, "ssh-privatekey": self.private_key});
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "hetzner"}, "stringData": data})
    }

    /// All of its state, for a test to read or to change.
    pub fn robot(&self) -> MutexGuard<'_, Robot> {
        let mut robot = self.robot.lock();
        robot.catch_up();
        robot
    }
}

const POLL: Duration = Duration::from_millis(200);
