//! A copy of `deploy/` with certificates, and what kubectl renders from it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::TempDir;

use ferrule_harness::*;

pub const OWN: &str = "deploy/overlays/own-certificates";
pub const CRDS: &str = "deploy/crds";
pub const OWN_CRDS: &str = "deploy/crds-own-certificates";

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The standard output of a command that has to succeed.
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The content of each block of `language` in a page of the manual.
pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(root().join(page)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| Some(block.strip_prefix(language)?.to_owned())).collect()
}

/// The arguments of each kubectl command in a section of docs/how-to/install.md.
pub fn commands(heading: &str) -> Vec<Vec<String>> {
    let page = fs::read_to_string(root().join("docs/how-to/install.md")).unwrap();
    let section =
        page.split("\n#").find(|it| it.trim_start_matches(['#', ' ']).starts_with(heading));
    let lines = section.unwrap().lines().filter_map(|line| line.strip_prefix("kubectl "));
    let commands: Vec<_> = lines.map(|line| line.split(' ').map(Into::into).collect()).collect();
    assert!(!commands.is_empty(), "{heading} has no command");
    commands
}

pub struct Checkout {
    dir: TempDir,
    kubectl: PathBuf,
}

impl Checkout {
    pub async fn new() -> Self {
        let dir = tempfile::tempdir_in(scratch()).unwrap();
        copy(&root().join("deploy"), &dir.path().join("deploy"));
        output(Command::new("bash").arg(dir.path().join(OWN).join("issue")));
        Self { dir, kubectl: ferrule_sandbox::kubectl().await.unwrap() }
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    pub async fn kubectl(&self, kubeconfig: &Path, args: &[&str]) -> String {
        let mut command = self.command(kubeconfig, args);
        tokio::task::spawn_blocking(move || output(&mut command)).await.unwrap()
    }

    /// The standard error of a kubectl that has to fail.
    pub async fn complaint(&self, kubeconfig: &Path, args: &[&str]) -> String {
        let mut command = tokio::process::Command::from(self.command(kubeconfig, args));
        let output = command.output().await.unwrap();
        assert!(!output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        String::from_utf8(output.stderr).unwrap()
    }

    fn command(&self, kubeconfig: &Path, args: &[&str]) -> Command {
        let mut command = Command::new(&self.kubectl);
        command.arg("--kubeconfig").arg(kubeconfig).arg("--cache-dir=cache").args(args);
        command.current_dir(self.path());
        command
    }

    pub fn add_kustomization(&self, folder: &str, text: &str) {
        fs::create_dir_all(self.path().join(folder)).unwrap();
        fs::write(self.path().join(folder).join("kustomization.yaml"), text).unwrap();
    }

    pub async fn render(&self, folder: &str) -> Rendered {
        let text = self.kubectl(Path::new("/dev/null"), &["kustomize", folder]).await;
        let objects = ferrule_sandbox::parse_manifest(folder, &text).unwrap();
        Rendered { folder: folder.into(), objects }
    }

    /// The folders of the default, every overlay, and the manual's own kustomization.
    pub fn installations(&self) -> Vec<String> {
        let site = blocks("docs/how-to/install.md", "text\n# site/kustomization.yaml").remove(0);
        self.add_kustomization("site", &site);
        let overlays = fs::read_dir(self.path().join("deploy/overlays")).unwrap();
        let overlays =
            overlays.map(|it| format!("deploy/overlays/{}", it.unwrap().file_name().display()));
        ["deploy".into(), "site".into()].into_iter().chain(overlays).collect()
    }

    /// Each installation, after the CRDs that go with it.
    pub async fn render_all(&self) -> Vec<Rendered> {
        let mut all = Vec::new();
        for folder in self.installations() {
            let mut objects =
                self.render(if folder == OWN { OWN_CRDS } else { CRDS }).await.objects;
            objects.extend(self.render(&folder).await.objects);
            all.push(Rendered { folder, objects });
        }
        all
    }

    /// Replaces the certificate in `folder` with one for 127.0.0.1, from the same CA.
    pub fn reissue_for_loopback(&self, folder: &Path) {
        let certs = self.path().join(OWN).join("certs");
        let mut command = Command::new("openssl");
        command.args(["req", "-config", "/dev/null", "-x509", "-subj", "/CN=server"]);
        command.args(["-key", "tls.key", "-out", "tls.crt"]);
        command.args(["-addext", "subjectAltName=IP:127.0.0.1"]);
        command.arg("-CA").arg(certs.join("ca.crt")).arg("-CAkey").arg(certs.join("ca.key"));
        output(command.current_dir(folder));
    }
}

/// Leaves out a user's own certificates.
fn copy(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let to = to.join(entry.file_name());
        if entry.path().is_file() {
            fs::copy(entry.path(), to).unwrap();
        } else if entry.file_name() != "certs" {
            copy(&entry.path(), &to);
        }
    }
}

pub struct Rendered {
    pub folder: String,
    pub objects: Vec<Value>,
}

impl Rendered {
    pub fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.objects.iter().filter(move |object| object["kind"] == kind)
    }

    pub fn find<'a>(&'a self, kind: &'a str, name: &str) -> Option<&'a Value> {
        self.all(kind).find(|object| object.name() == name)
    }

    fn pod(&self, server: &str) -> &Value {
        self.find("Deployment", server).unwrap().at("/spec/template/spec")
    }

    pub fn args(&self, server: &str) -> Vec<&str> {
        self.pod(server).items("/containers/0/args").iter().map(|arg| arg.text("")).collect()
    }

    /// Writes a server's Secrets below `root`, where its kubelet would.
    pub fn mount_secrets(&self, server: &str, root: &Path) {
        let pod = self.pod(server);
        for mount in pod.items("/containers/0/volumeMounts") {
            let volume = pod.items("/volumes").iter().find(|it| it["name"] == mount["name"]);
            let secret = self.find("Secret", volume.unwrap().text("/secret/secretName")).unwrap();
            let folder = root.join(mount.text("/mountPath").trim_start_matches('/'));
            fs::create_dir_all(&folder).unwrap();
            for (file, encoded) in secret["data"].as_object().unwrap() {
                let content = BASE64_STANDARD.decode(encoded.text("").replace('\n', ""));
                fs::write(folder.join(file), content.unwrap()).unwrap();
            }
        }
    }
}
