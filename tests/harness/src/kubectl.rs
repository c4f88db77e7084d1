//! The real `kubectl` and `ferrule`, as a user runs them.

use std::process::Stdio;

use futures::future::join_all;
use tokio::{io::AsyncWriteExt, process::Command};

use super::*;

/// How a command has ended.
#[derive(Debug)]
pub struct Exit {
    pub code: Option<i32>,
    pub output: String,
    pub errors: String,
}

impl Exit {
    pub async fn of(mut command: Command, input: &str) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
        let ended = child.wait_with_output().await.unwrap();
        let [output, errors] =
            [ended.stdout, ended.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { code: ended.status.code(), output, errors }
    }

    /// The output of a command that has to succeed.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.output
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.output).expect(&self.errors)
    }
}

impl T {
    /// A line for bash, in which `kubectl` reaches a cluster only by its `--kubeconfig`.
    pub async fn shell(&self, line: &str, input: &str) -> Exit {
        let kubectl = ferrule_sandbox::kubectl().await.unwrap();
        let path = format!("{}:{}", kubectl.parent().unwrap().display(), env!("PATH"));
        let mut command = Command::new("bash");
        command.args(["-c", line]).env("PATH", path).env("KUBECONFIG", "/dev/null");
        // kubectl's own default is a port on this machine.
        assert!(line.contains("--kubeconfig"), "{line}");
        command.env("KUBECACHEDIR", self.sandbox.dir().join(".ferrule-state/kubectl"));
        Exit::of(command, input).await
    }

    /// `kubectl` in the test's namespace.
    pub async fn kubectl(&self, arguments: &str, input: &str) -> Exit {
        let file = &self.kubeconfig;
        let line = format!("kubectl --kubeconfig '{}' -n {} {arguments}", file.display(), self.ns);
        self.shell(&line, input).await
    }

    /// Requires that kubectl, client-side and then server-side, finds nothing to change once it has
    /// applied the objects.
    pub async fn applies_once(&self, objects: &[Value]) {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
        self.kubectl("apply -f -", &list).await.success();
        self.settled().await;
        let generations = async || {
            let stored = join_all(objects.iter().map(|it| self.get(kind_of(it), it.name()))).await;
            stored.into_iter().map(|it| it.at("/metadata/generation").clone()).collect::<Vec<_>>()
        };
        let before = generations().await;
        // A list with defaults in it has to be taken from its first manager.
        let switch = "apply --server-side --force-conflicts";
        for command in ["diff", "apply", switch, "diff --server-side", "apply --server-side"] {
            self.kubectl(&format!("{command} -f -"), &list).await.success();
        }
        assert_eq!(generations().await, before);
    }

    /// `ferrule` in the test's namespace, unless the arguments name one, or have `-A` for all.
    pub async fn ferrule(&self, arguments: &str) -> Exit {
        let mut command = Command::from(ferrule());
        command.args(arguments.split(' ').filter(|it| *it != "-A"));
        command.arg("--kubeconfig").arg(&self.kubeconfig);
        if !arguments.contains(" -n ") && !arguments.contains(" -A") {
            command.args(["-n", &self.ns]);
        }
        Exit::of(command, "").await
    }
}
