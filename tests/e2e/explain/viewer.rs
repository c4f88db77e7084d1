//! Someone who has only the rights that docs/how-to/troubleshoot.md asks for.

use std::path::PathBuf;

use kube::{api::ListParams, config::Kubeconfig};
use tokio::process::Command;

use ferrule_harness::*;

pub const MANUAL: &str = include_str!("../../../docs/how-to/troubleshoot.md");

pub struct Viewer<'a> {
    pub t: &'a T,
    pub kubeconfig: PathBuf,
    is_confined: bool,
}

impl<'a> Viewer<'a> {
    pub async fn in_namespace(t: &'a T) -> Self {
        Self::new(t, ROLE_BINDING).await
    }

    pub async fn everywhere(t: &'a T) -> Self {
        Self::new(t, CLUSTER_ROLE_BINDING).await
    }

    async fn new(t: &'a T, binding: Kind) -> Self {
        let yaml = MANUAL.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
        t.apply_yaml(yaml).await;
        let user = format!("viewer-{}-{}", binding.plural, t.ns);
        t.apply(object(binding, &user).with(json!({
            "roleRef": reference(CLUSTER_ROLE, "ferrule-viewer"),
            "subjects": [{"kind": "User", "name": user}],
        })))
        .await;

        let admin = std::fs::read_to_string(t.sandbox.kubeconfig()).unwrap();
        let mut config: Value = serde_saphyr::from_str(&admin).unwrap();
        config["users"][0]["user"]["as"] = json!(user);
        let kubeconfig = t.sandbox.dir().join(".ferrule-state").join(user);
        std::fs::write(&kubeconfig, config.to_string()).unwrap();

        let client = Sandbox::connect(Kubeconfig::read_from(&kubeconfig).unwrap()).await;
        let list = async |kind: Kind| kind.api(&client, &t.ns).list(&ListParams::default()).await;
        eventually("the binding to take effect", async || list(METAL3_MACHINE).await).await;
        assert!(matches!(list(SECRET).await, Err(kube::Error::Api(it)) if it.code == 403));
        Self { t, kubeconfig, is_confined: binding == ROLE_BINDING }
    }

    /// `ferrule` with these arguments, and none of the variables that bear on colour.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::from(ferrule());
        command.args(args).arg("--kubeconfig").arg(&self.kubeconfig).kill_on_drop(true);
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        if self.is_confined {
            command.args(["-n", &self.t.ns]);
        }
        command
    }

    /// What it prints when it succeeds, which is with nothing on standard error.
    pub async fn text(&self, args: &[&str]) -> String {
        let output = self.command(args).output().await.unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && errors.is_empty(), "{args:?}: {errors}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub async fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.text(&[args, &["-o", "json"]].concat()).await).unwrap()
    }
}

/// What it says when it fails, which is with nothing on standard output.
pub async fn refusal(mut command: Command) -> String {
    let output = command.output().await.unwrap();
    assert!(!output.status.success() && output.stdout.is_empty(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}
