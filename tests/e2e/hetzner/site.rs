//! A mock account and a driver, for the test's namespace.

use std::{
    cell::RefCell,
    fs,
    path::PathBuf,
    process::{Child, Command},
    time::Duration,
};

use ferrule_harness::*;
use ferrule_sandbox::hetzner::{IMAGE, Mock, PASSWORD, RESCUE_PASSWORD, USERNAME};

pub const ENROLL: &str = "ferrule.io/hetzner-enroll";
pub const REBOOT: &str = "reboot.metal3.io";
/// The first server's host.
pub const FIRST: &str = "hetzner-101";

pub struct Site<'a> {
    pub t: &'a T,
    pub mock: Mock,
    pub driver: RefCell<Option<Child>>,
    flags: Vec<String>,
    pub environment: RefCell<Vec<(&'static str, String)>>,
}

pub fn spec(spec: Value) -> Value {
    Value::from_iter([("spec", spec)])
}

impl<'a> Site<'a> {
    /// The account's servers are imported, and none is enrolled.
    pub async fn start(t: &'a T, servers: u8, flags: &[&str]) -> Self {
        let mock = Mock::start(servers).await.unwrap();
        for object in
            ferrule_sandbox::parse_manifest("RBAC", ferrule_sandbox::HETZNER_RBAC).unwrap()
        {
            ferrule_sandbox::apply(&t.client, "", &object).await.unwrap();
        }
        let mut config: Value =
            serde_saphyr::from_slice(&fs::read(t.sandbox.kubeconfig()).unwrap()).unwrap();
        config["users"][0]["user"]["as"] =
            json!("system:serviceaccount:ferrule-system:ferrule-hetzner-driver");
        let kubeconfig = t.sandbox.dir().join(format!("{}.kubeconfig", t.ns));
        fs::write(&kubeconfig, config.to_string()).unwrap();
        let own =
            [format!("--kubeconfig={}", kubeconfig.display()), format!("--namespace={}", t.ns)];
        let usual = ["--leader-elect=false", "--health-addr=127.0.0.1:0"]
            .iter()
            .chain(flags)
            .map(ToString::to_string);
        let flags = mock.driver_flags().into_iter().chain(own).chain(usual).collect();
        let site = Self { t, mock, driver: None.into(), flags, environment: <_>::default() };

        t.apply(site.mock.secret()).await;
        t.kubectl("apply -f -", &site.import(PASSWORD).await.success()).await.success();
        site.restart();
        site
    }

    pub async fn import(&self, password: &str) -> Exit {
        let mut command = ferrule();
        command.args(["hosts", "import", "--hetzner", "--password-file=-", "--username", USERNAME]);
        command.args(["--robot-url", &self.mock.url]);
        Exit::of(command.into(), &format!("{password}\n")).await
    }

    fn log_file(&self) -> PathBuf {
        self.t.sandbox.dir().join(format!("{}-driver.log", self.t.ns))
    }

    pub fn stop(&self) {
        if let Some(mut driver) = self.driver.take() {
            drop((driver.kill(), driver.wait()));
        }
    }

    pub fn restart(&self) {
        self.stop();
        let log = fs::File::options().create(true).append(true).open(self.log_file()).unwrap();
        let mut command: Command = ferrule();
        command
            .args(["serve", "hetzner-driver"])
            .args(&self.flags)
            .env("RUST_LOG", "info,ferrule=trace");
        self.driver.replace(Some(
            command.envs(self.environment.borrow().clone()).stderr(log).spawn().unwrap(),
        ));
    }

    pub async fn enroll(&self, host: &str) -> Value {
        self.t.annotate(HOST, host, ENROLL, "true").await;
        self.t.host_is(host, "available").await
    }

    /// The requests to Robot that begin so.
    pub fn requests(&self, start: &str) -> Vec<String> {
        self.mock.robot().requests.iter().filter(|it| it.starts_with(start)).cloned().collect()
    }

    pub fn resets(&self) -> Vec<String> {
        self.requests("POST /reset/")
            .iter()
            .map(|it| it["POST /reset/".len()..].to_owned())
            .collect()
    }

    /// Waits until the host's error has these words.
    pub async fn reports(&self, host: &str, words: &str) -> Value {
        self.t.wait(HOST, host, |it| it.text("/status/errorMessage").contains(words)).await
    }

    /// Long enough for several polls.
    pub async fn linger(&self) {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }

    pub fn image(&self) -> Value {
        let at = |file| format!("{}/images/{file}", self.mock.url);
        json!({"url": at(IMAGE), "checksum": at("SHA256SUMS")})
    }

    /// A patch with a hint at one disk of the first server.
    pub fn on_disk(&self, at: usize) -> Value {
        spec(json!({"rootDeviceHints": {"wwn": self.mock.robot().servers[0].wwn(at)}}))
    }

    /// Gives the first host an image for its first disk, as the reconciler would.
    pub async fn deploy(&self, patch: Value) {
        self.t
            .patch(
                HOST,
                FIRST,
                self.on_disk(0).with(spec(json!({"image": self.image()}))).with(patch),
            )
            .await;
    }

    pub async fn release(&self) {
        self.t.patch(HOST, FIRST, spec(json!({"image": null}))).await;
        self.t.host_is(FIRST, "available").await;
    }

    /// What is on each disk of the first server.
    pub fn disks(&self) -> [&'static str; 2] {
        [0, 1].map(|at| self.mock.robot().servers[0].disk(at)).map(|disk| {
            ["old", "config"].into_iter().find(|it| disk.join(it).exists()).unwrap_or("nothing")
        })
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.mock.robot().servers[0].file(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.file(name)).unwrap_or_default()
    }

    pub fn installs(&self) -> usize {
        self.read("installs").len()
    }
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        self.stop();
        let log = fs::read_to_string(self.log_file()).unwrap_or_default();
        if std::thread::panicking() {
            return eprintln!("{log}\n{:#?}\n{}", self.requests(""), self.read("sshd.log"));
        }
        for secret in [PASSWORD, RESCUE_PASSWORD, "PRIVATE KEY", "panicked"] {
            assert!(!log.contains(secret), "{log}");
        }
        assert!(!self.resets().iter().any(|it| it.contains("man")));
    }
}
