//! Sandboxes as processes, and the processes in them.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use kube::config::Kubeconfig;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use tempfile::TempDir;

use super::program::{FERRULE, scratch};
use super::{HOST, Json, Kind, RUNTIME, Value, eventually};

/// The `ferrule` command. It dies with the tests, however they end.
pub fn ferrule() -> Command {
    let mut command = tethered(&FERRULE);
    // Trades memory for the time that the API server spends collecting garbage.
    command.env("GOGC", "400");
    command
}

/// A program that dies with the tests.
pub fn tethered(program: &Path) -> Command {
    let mut command = Command::new(&*FERRULE);
    command
        .args(["tether", &std::process::id().to_string(), "--"])
        .arg(program)
        .stdin(Stdio::null());
    command
}

/// A sandbox for one test alone.
pub fn own() -> Setup {
    Setup::default()
}

/// How to start a sandbox.
#[derive(Default)]
pub struct Setup {
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    without: Vec<Kind>,
    more_crds: Vec<Value>,
    is_sharing: bool,
    is_openshift: bool,
    is_tech_preview: bool,
    dir: Option<PathBuf>,
}

impl Setup {
    /// Without simulated neighbours.
    pub fn bare(mut self) -> Self {
        self.args.push("--bare".into());
        self
    }

    /// With instant neighbours, and workload clusters that have only their own Nodes.
    pub fn fleet(mut self) -> Self {
        self.args.push("--fleet".into());
        self
    }

    /// With another provider's CRDs in their stored versions, and nothing of Ferrule.
    pub fn without_ferrule(mut self, crds: Vec<Value>) -> Self {
        self.args.push("--without=ferrule".into());
        Self { more_crds: crds, ..self }
    }

    /// With `--shared-hosts`.
    pub fn sharing(mut self) -> Self {
        self.args.push("--shared-hosts".into());
        self.with_policies()
    }

    /// With `--front-end openshift`. The test then runs in OpenShift's namespace.
    pub fn openshift(mut self) -> Self {
        self.args.push("--front-end=openshift".into());
        self.is_openshift = true;
        self
    }

    /// Where the published CRDs are used, with those of OpenShift's that have `authoritativeAPI`.
    pub fn tech_preview(mut self) -> Self {
        self.is_tech_preview = true;
        self
    }

    /// With the CRD of HostDeployPolicy, and with the invariants checked across namespaces.
    pub fn with_policies(mut self) -> Self {
        self.is_sharing = true;
        self
    }

    /// With an argument for the reconciler.
    pub fn arg(mut self, arg: &str) -> Self {
        self.args.push(format!("--reconciler-arg={arg}").into());
        self
    }

    /// With an environment variable, which the servers inherit.
    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Without the CRD of one of Cluster API's or BMO's kinds. Applying [`Sandbox::crd`] installs it.
    pub fn without(mut self, kind: Kind) -> Self {
        self.without.push(kind);
        self
    }

    /// In this folder, not a new one.
    pub fn dir(mut self, dir: &Path) -> Self {
        self.dir = Some(dir.into());
        self
    }

    /// Starts it, and waits until it is ready.
    pub async fn start(self) -> Sandbox {
        let sandbox = self.spawn().await;
        // No deadline: the first start may download for long, and the sandbox gives up by itself.
        while !sandbox.output().lines().any(|line| line.starts_with("ready")) {
            assert!(
                sandbox.exit_status().is_none(),
                "the sandbox did not start:\n{}",
                sandbox.output()
            );
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        sandbox
    }

    /// Starts it without waiting.
    pub async fn spawn(self) -> Sandbox {
        let home = tempfile::Builder::new().prefix("e2e-").tempdir_in(scratch()).unwrap();
        let dir = self.dir.unwrap_or_else(|| home.path().into());
        let mut crds = published_crds();
        let is_edited = !self.without.is_empty() || !self.more_crds.is_empty();
        if is_edited || self.is_sharing || self.is_openshift {
            let mut all =
                if self.is_openshift { openshift_crds(self.is_tech_preview) } else { all_crds() };
            all.extend(self.more_crds);
            let chosen = crds.insert(home.path().join("crds"));
            fs::create_dir(&chosen).unwrap();
            for crd in all.iter().filter(|crd| !self.without.iter().any(|&kind| defines(crd, kind)))
            {
                fs::write(chosen.join(format!("{}.json", crd.name())), crd.to_string()).unwrap();
            }
        }
        let output = File::create(home.path().join("sandbox.log")).unwrap();
        let mut command = ferrule();
        command
            .arg("sandbox")
            .arg("--dir")
            .arg(&dir)
            .args(self.args)
            .envs(self.env)
            .current_dir(home.path());
        command.args(crds.iter().flat_map(|crds| [Path::new("--crds"), crds]));
        command.stdout(output.try_clone().unwrap()).stderr(output);
        // The tether holds on to a thread, and the shared sandbox outlasts the one that runs this test.
        let child = RUNTIME.spawn(async move { command.spawn() }).await.unwrap().unwrap();
        Sandbox {
            child: Mutex::new(child),
            dir,
            home,
            is_sharing: self.is_sharing,
            is_openshift: self.is_openshift,
            kept: AtomicBool::new(false),
        }
    }
}

/// A relative `FERRULE_E2E_CRDS` counts from the workspace's root.
fn published_crds() -> Option<PathBuf> {
    let dir = std::env::var_os("FERRULE_E2E_CRDS")?;
    Some(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(dir))
}

fn all_crds() -> Vec<Value> {
    let read = |dir: Option<&Path>| ferrule_sandbox::neighbour_crds(dir).unwrap();
    let policies = published_crds().map(|it| read(Some(&it.with_file_name("hostclaim"))));
    [read(published_crds().as_deref()), policies.unwrap_or_default()].concat()
}

/// Of two CRDs of one name, the later one counts.
fn openshift_crds(is_tech_preview: bool) -> Vec<Value> {
    let read = |dir: Option<&Path>| ferrule_sandbox::openshift_crds(dir).unwrap();
    let Some(foreign) = published_crds() else { return read(None) };
    let mut all = read(Some(&foreign));
    all.retain(|crd| crd["spec"]["group"] == HOST.group());
    let folders = ["openshift", "openshift-remediation"].into_iter();
    let folders = folders.chain(is_tech_preview.then_some("openshift-techpreview"));
    all.extend(folders.flat_map(|it| read(Some(&foreign.with_file_name(it)))));
    all
}

fn defines(crd: &Value, kind: Kind) -> bool {
    crd.name() == format!("{}.{}", kind.plural, kind.group())
}

/// A `ferrule sandbox` process. Dropping it stops it.
pub struct Sandbox {
    child: Mutex<Child>,
    dir: PathBuf,
    home: TempDir,
    pub(super) is_sharing: bool,
    pub is_openshift: bool,
    kept: AtomicBool,
}

impl Sandbox {
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.join("kubeconfig")
    }

    /// What it has printed, on both streams.
    pub fn output(&self) -> String {
        fs::read_to_string(self.home.path().join("sandbox.log")).unwrap()
    }

    /// The CRD of one of Cluster API's or BMO's kinds.
    pub fn crd(kind: Kind) -> Value {
        all_crds().into_iter().find(|crd| defines(crd, kind)).unwrap()
    }

    /// The CRD of one of the kinds of an OpenShift cluster.
    pub fn openshift_crd(kind: Kind) -> Value {
        openshift_crds(false).into_iter().find(|crd| defines(crd, kind)).unwrap()
    }

    pub async fn client(&self) -> kube::Client {
        Self::connect(Kubeconfig::read_from(self.kubeconfig()).unwrap()).await
    }

    /// A client with the reconciler's credentials.
    pub async fn reconciler_client(&self) -> kube::Client {
        let path = self.dir.join(".ferrule-state/ferrule-reconciler.kubeconfig");
        Self::connect(Kubeconfig::read_from(path).unwrap()).await
    }

    pub async fn connect(file: Kubeconfig) -> kube::Client {
        let mut config = ferrule_api::kubeconfig::load(file).await.unwrap();
        // It also runs on an idle connection, so it has to outlast the 90 s that the pool keeps one.
        config.read_timeout = Some(Duration::from_mins(2));
        config.try_into().unwrap()
    }

    pub fn process(&self, name: &str) -> Process {
        Process(self.dir.join(format!("{name}.pid")))
    }

    pub fn signal(&self, signal: Signal) {
        let mut child = self.child.lock().unwrap();
        if child.try_wait().unwrap().is_none() {
            kill_process(Pid::from_child(&child), signal).unwrap();
        }
    }

    fn exit_status(&self) -> Option<ExitStatus> {
        self.child.lock().unwrap().try_wait().unwrap()
    }

    pub async fn exited(&self) -> ExitStatus {
        eventually("the sandbox to exit", async || self.exit_status().ok_or_else(|| self.output()))
            .await
    }

    /// Keeps its logs when it is dropped.
    pub fn keep(&self) -> &Path {
        self.kept.store(true, Ordering::Relaxed);
        &self.dir
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.home.disable_cleanup(*self.kept.get_mut());
        self.signal(Signal::TERM);
        let deadline = Instant::now() + Duration::from_secs(20);
        while self.exit_status().is_none() {
            if Instant::now() > deadline {
                self.signal(Signal::KILL);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

/// A process in a sandbox, known by its pid file.
pub struct Process(PathBuf);

impl Process {
    pub fn try_pid(&self) -> Option<Pid> {
        Pid::from_raw(fs::read_to_string(&self.0).ok()?.trim().parse().ok()?)
    }

    pub fn pid(&self) -> Pid {
        self.try_pid().unwrap_or_else(|| panic!("{} holds no pid", self.0.display()))
    }

    /// Its command line, after the program.
    pub fn args(&self) -> Vec<String> {
        let line = fs::read_to_string(format!("/proc/{}/cmdline", self.pid().as_raw_nonzero()));
        line.unwrap().split_terminator('\0').skip(1).map(str::to_owned).collect()
    }

    /// The value that it was given as `<name>=<value>`.
    pub fn flag(&self, name: &str) -> String {
        let prefix = format!("{name}=");
        self.args().iter().find_map(|arg| arg.strip_prefix(&prefix)).unwrap().to_owned()
    }

    /// Freezes it: connections open, and nothing answers.
    pub fn stop(&self) {
        kill_process(self.pid(), Signal::STOP).unwrap();
    }

    /// Ends [`Process::stop`].
    pub fn resume(&self) {
        kill_process(self.pid(), Signal::CONT).unwrap();
    }

    /// Kills it, and waits until the sandbox has started its successor.
    pub async fn kill(&self) {
        let old = self.pid();
        kill_process(old, Signal::KILL).unwrap();
        eventually("a restart", async || (self.pid() != old).then_some(()).ok_or("the same pid"))
            .await;
    }

    /// Keeps it down while `work` runs, by killing each successor as it starts.
    pub async fn down_during<R>(&self, work: impl Future<Output = R>) -> R {
        let mut killed = self.pid();
        kill_process(killed, Signal::KILL).unwrap();
        let process = Self(self.0.clone());
        let mut guard = tokio::task::JoinSet::new();
        guard.spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_millis(1)).await;
                if let Some(successor) = process.try_pid().filter(|&pid| pid != killed) {
                    killed = successor;
                    // An error means that it has ended by itself.
                    let _ = kill_process(successor, Signal::KILL);
                }
            }
        });
        work.await
    }
}

/// Whether a process runs. One that has ended but that nobody has waited for does not.
pub fn is_alive(pid: Pid) -> bool {
    let stat =
        fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_nonzero())).unwrap_or_default();
    test_kill_process(pid).is_ok() && !stat.contains(") Z ")
}
