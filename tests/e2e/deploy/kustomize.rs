//! A copy of `deploy/` with certificates, and what kubectl renders from it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::TempDir;

use crate::harness::*;

const OWN: &str = "deploy/overlays/own-certificates";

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

pub struct Checkout {
    dir: TempDir,
    kubectl: PathBuf,
}

impl Checkout {
    pub async fn new() -> Self {
        let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        copy(&root().join("deploy"), &dir.path().join("deploy"));
        output(Command::new("bash").arg(dir.path().join(OWN).join("issue")));
        Self { dir, kubectl: ferrule_sandbox::kubectl().await.unwrap() }
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    pub async fn kubectl(&self, kubeconfig: &Path, args: &[&str]) -> String {
        let mut command = Command::new(&self.kubectl);
        command.arg("--kubeconfig").arg(kubeconfig).arg("--cache-dir=cache").args(args);
        command.current_dir(self.path());
        tokio::task::spawn_blocking(move || output(&mut command)).await.unwrap()
    }

    pub async fn render(&self, folder: &str) -> Rendered {
        let text = self.kubectl(Path::new("/dev/null"), &["kustomize", folder]).await;
        let objects = ferrule_sandbox::parse_manifest(folder, &text).unwrap();
        Rendered { folder: folder.into(), objects }
    }

    /// The default, every overlay, and the manual's own kustomization.
    pub async fn render_all(&self) -> Vec<Rendered> {
        let site = blocks("docs/install.md", "text\n# site/kustomization.yaml").remove(0);
        fs::create_dir(self.path().join("site")).unwrap();
        fs::write(self.path().join("site/kustomization.yaml"), site).unwrap();

        let mut rendered = vec![self.render("deploy").await, self.render("site").await];
        for entry in fs::read_dir(self.path().join("deploy/overlays")).unwrap() {
            let folder = format!("deploy/overlays/{}", entry.unwrap().file_name().display());
            rendered.push(self.render(&folder).await);
        }
        rendered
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
