//! Child processes: started on a free port, restarted when they die, and never outliving the sandbox.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use tokio::process::Child;
use tokio::sync::{Mutex, oneshot};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::folder::{Layout, write_private};
use crate::{Error, probe};

const PORT_ATTEMPTS: usize = 5;
const GRACE: Duration = Duration::from_secs(3);
const RESTART_DELAY_MIN: Duration = Duration::from_millis(100);
const RESTART_DELAY_MAX: Duration = Duration::from_secs(2);

/// Becomes `program`, having asked Linux to kill it when the process `parent` dies. Returns only on failure.
///
/// This is the step between fork and exec, as a program of its own because a hook there needs unsafe code.
/// Linux watches the parent's *thread*, so start it from one that lasts, such as a Tokio worker.
pub fn tether(parent: i32, program: &OsStr, args: &[OsString]) -> io::Error {
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::process::set_parent_process_death_signal(Some(Signal::KILL)) {
        return error.into();
    }
    if Pid::as_raw(rustix::process::getppid()) != parent {
        return io::Error::other("its parent has ended");
    }
    std::process::Command::new(program).args(args).exec()
}

/// A command line.
pub struct Command(Vec<OsString>);

impl Command {
    pub fn new(program: &Path) -> Self {
        Self(vec![program.into()])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.0.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn flag(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut flag = OsString::from(format!("--{name}="));
        flag.push(value);
        self.args([flag])
    }
}

#[derive(Clone, Copy)]
pub enum Stop {
    AtOnce,
    /// SIGTERM first.
    Gracefully,
}

/// A group of processes that stop together.
pub struct Supervisor {
    ferrule: PathBuf,
    layout: Layout,
    stop: Stop,
    stopping: CancellationToken,
    keepers: Mutex<JoinSet<()>>,
}

impl Supervisor {
    pub fn new(ferrule: &Path, layout: &Layout, stop: Stop) -> Self {
        let (stopping, keepers) = Default::default();
        Self { ferrule: ferrule.to_owned(), layout: layout.clone(), stop, stopping, keepers }
    }

    /// The `ferrule` program.
    pub fn ferrule(&self) -> &Path {
        &self.ferrule
    }

    /// Starts a process on a free port, and returns the port once `ready` holds for it.
    pub async fn listen<F: Future<Output = bool>>(
        &self,
        name: &'static str,
        command: impl Fn(u16) -> Command,
        ready: impl Fn(u16) -> F,
    ) -> Result<u16, Error> {
        let mut attempts = 0;
        loop {
            let port = free_port().map_err(Error::NoPort)?;
            attempts += 1;
            match self.start(name, command(port), || ready(port)).await {
                Err(Error::Exited { log, .. })
                    if attempts < PORT_ATTEMPTS && log.contains("already in use") => {}
                started => return started.map(|()| port),
            }
        }
    }

    /// Starts a process and waits until `ready` holds. From then on it is restarted whenever it dies.
    pub async fn start<F: Future<Output = bool>>(
        &self,
        name: &'static str,
        command: Command,
        ready: impl Fn() -> F,
    ) -> Result<(), Error> {
        let log = self.layout.log(name);
        File::create(&log).map_err(Error::file("create", &log))?;
        let process =
            Process { name, command, ferrule: self.ferrule.clone(), layout: self.layout.clone() };
        let child = process.spawn()?;
        let (report, exited) = oneshot::channel();
        self.keepers.lock().await.spawn(process.keep(
            child,
            report,
            self.stop,
            self.stopping.clone(),
        ));
        tokio::select! {
            biased;
            Ok(status) = exited => Err(Error::Exited { name, status, log: tail(&log) }),
            ready = probe::until(ready) => {
                if ready { Ok(()) } else { Err(Error::NotReady { name, waited: probe::PATIENCE, log: tail(&log) }) }
            }
        }
    }

    /// Ends every process, and waits until they are gone.
    pub async fn stop(self) {
        self.stopping.cancel();
        self.keepers.into_inner().join_all().await;
    }
}

struct Process {
    name: &'static str,
    command: Command,
    ferrule: PathBuf,
    layout: Layout,
}

impl Process {
    fn spawn(&self) -> Result<Child, Error> {
        let path = self.layout.log(self.name);
        let log = || {
            File::options()
                .create(true)
                .append(true)
                .open(&path)
                .map_err(Error::file("open", &path))
        };
        let mut command = tokio::process::Command::new(&self.ferrule);
        command.args(["tether", &std::process::id().to_string(), "--"]).args(&self.command.0);
        command.stdin(Stdio::null()).stdout(log()?).stderr(log()?).env("NO_COLOR", "1");
        // Everything here is on loopback, and etcd refuses to start if a variable repeats one of its flags.
        for (variable, _) in std::env::vars_os() {
            let name = variable.to_string_lossy().to_uppercase();
            if name.ends_with("_PROXY") || name.starts_with("ETCD_") {
                command.env_remove(variable);
            }
        }
        // In a group of its own, it does not see the terminal's Ctrl-C, and so stops in its turn.
        command.process_group(0).kill_on_drop(true);
        let child = command.spawn().map_err(|source| Error::Spawn { name: self.name, source })?;
        write_private(
            &self.layout.pid(self.name),
            &format!("{}\n", child.id().unwrap_or_default()),
        )?;
        Ok(child)
    }

    /// Keeps the process running until `stopping`. An exit while someone awaits `report` is theirs to handle.
    async fn keep(
        self,
        mut child: Child,
        report: oneshot::Sender<ExitStatus>,
        stop: Stop,
        stopping: CancellationToken,
    ) {
        let restart = async {
            let mut status = child.wait().await.unwrap_or_default();
            if report.send(status).is_ok() {
                return;
            }
            let mut delay = RESTART_DELAY_MIN;
            loop {
                tracing::warn!("{} ended ({status}); restarting it", self.name);
                sleep(delay).await;
                let started = Instant::now();
                match self.spawn() {
                    Ok(next) => child = next,
                    Err(error) => {
                        tracing::error!(error = &error as &dyn std::error::Error, "restart failed");
                    }
                }
                status = child.wait().await.unwrap_or_default();
                let crashing = started.elapsed() < RESTART_DELAY_MAX;
                delay = if crashing { RESTART_DELAY_MAX.min(delay * 2) } else { RESTART_DELAY_MIN };
            }
        };
        stopping.run_until_cancelled(restart).await;
        end(child, stop).await;
    }
}

async fn end(mut child: Child, stop: Stop) {
    // Errors mean that it has ended already.
    if let (Stop::Gracefully, Some(pid)) =
        (stop, child.id().and_then(|id| Pid::from_raw(id.cast_signed())))
    {
        // A frozen process has to be woken to act on the signal.
        for signal in [Signal::TERM, Signal::CONT] {
            let _ = rustix::process::kill_process(pid, signal);
        }
        let _ = timeout(GRACE, child.wait()).await;
    }
    let _ = child.kill().await;
}

/// A port below the range that systems use for outgoing connections, one of which could otherwise
/// take it while its server restarts.
pub fn free_port() -> io::Result<u16> {
    let random = RandomState::new();
    let mut outcome = Err(io::ErrorKind::AddrInUse.into());
    for attempt in 0..100 {
        let port = 12_000 + u16::try_from(random.hash_one(attempt) % 18_000).unwrap_or_default();
        outcome = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map(|_| port);
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

fn tail(log: &Path) -> String {
    let content = fs::read(log).unwrap_or_default();
    let text = String::from_utf8_lossy(&content);
    let lines: Vec<_> = text.lines().map(|line| format!("  {line}")).collect();
    lines[lines.len().saturating_sub(15)..].join("\n")
}
