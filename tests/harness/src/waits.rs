//! Waiting, always with a deadline.

use std::fmt::Display;
use std::time::{Duration, Instant};

use super::*;

/// Long enough for a service's deadline and a retry, on a small machine that is busy.
const DEFAULT_TIMEOUT_SECONDS: u64 = 60;

/// Repeats `attempt` until it succeeds. At the deadline, fails the test with its last error.
pub async fn eventually<R, E: Display>(
    what: &str,
    mut attempt: impl AsyncFnMut() -> Result<R, E>,
) -> R {
    let seconds = std::env::var("FERRULE_E2E_TIMEOUT")
        .map_or(DEFAULT_TIMEOUT_SECONDS, |text| text.parse().unwrap());
    let started = Instant::now();
    loop {
        match attempt().await {
            Ok(result) => return result,
            Err(last) => assert!(
                started.elapsed().as_secs() < seconds,
                "waited {seconds} s for {what}; saw {last}"
            ),
        }
        let pause = started.elapsed() / 10;
        tokio::time::sleep(pause.clamp(Duration::from_millis(20), Duration::from_millis(250)))
            .await;
    }
}

impl T {
    /// Waits until the object exists and `holds`, and returns it.
    pub async fn wait(&self, kind: Kind, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
        self.wait_to(kind, name, "reach the expected state", holds).await
    }

    async fn wait_to(
        &self,
        kind: Kind,
        name: &str,
        what: &str,
        holds: impl Fn(&Value) -> bool,
    ) -> Value {
        eventually(&format!("{} {name} to {what}", kind.name), async || {
            match self.get(kind, name).await {
                Value::Null => Err(Value::Null),
                object if holds(&object) => Ok(object),
                object => Err(object.with(json!({"metadata": {"managedFields": null}}))),
            }
        })
        .await
    }

    pub async fn exists(&self, kind: Kind, name: &str) -> Value {
        self.wait_to(kind, name, "exist", |_| true).await
    }

    /// Waits until the object has `value` at the JSON pointer `path`. Null stands for an absent field.
    pub async fn wait_eq(
        &self,
        kind: Kind,
        name: &str,
        path: &str,
        value: impl Into<Value>,
    ) -> Value {
        let value = value.into();
        self.wait_to(kind, name, &format!("have {path} = {value}"), |object| {
            *object.at(path) == value
        })
        .await
    }

    /// Waits until the list of a kind `holds`, and returns it.
    pub async fn wait_all(&self, kind: Kind, holds: impl Fn(&[Value]) -> bool) -> Vec<Value> {
        eventually(&format!("the {} to reach the expected state", kind.plural), async || {
            let objects = self.list(kind).await;
            if holds(&objects) { Ok(objects) } else { Err(format!("{} of them", objects.len())) }
        })
        .await
    }

    /// Waits for a condition with this reason (any, if empty) and `mentions` in its message, and returns it.
    pub async fn condition(
        &self,
        kind: Kind,
        name: &str,
        condition: &str,
        reason: &str,
        mentions: &str,
    ) -> Value {
        let what = format!(
            "have the condition {condition} with the reason {reason:?}, mentioning {mentions:?}"
        );
        let object = self.wait_to(kind, name, &what, |object| {
            let found = object.condition(condition);
            let has_reason =
                if reason.is_empty() { found.is_object() } else { found["reason"] == reason };
            has_reason && found.text("/message").contains(mentions)
        });
        object.await.condition(condition).clone()
    }

    pub async fn gone(&self, kind: Kind, name: &str) {
        eventually(&format!("{} {name} to be gone", kind.name), async || {
            match self.get(kind, name).await {
                Value::Null => Ok(()),
                object => Err(format!("it there, with the finalizers {:?}", object.finalizers())),
            }
        })
        .await;
    }

    /// Waits for a host's provisioning state, and returns the host.
    pub async fn host_is(&self, name: &str, state: &str) -> Value {
        self.wait_eq(HOST, name, "/status/provisioning/state", state).await
    }

    /// Waits until a Metal3Machine names a host, and returns the host's name.
    pub async fn host_of(&self, machine: &str) -> String {
        const HOST_ANNOTATION: &str = "metal3.io/BareMetalHost";
        let machine = self.wait_to(METAL3_MACHINE, machine, "name a host", |m| {
            m.annotation(HOST_ANNOTATION).is_some()
        });
        machine.await.annotation(HOST_ANNOTATION).unwrap().rsplit('/').next().unwrap().to_owned()
    }

    /// Waits until a Machine has its Node and its Metal3Machine is ready, and returns the latter.
    pub async fn running(&self, machine: &str) -> Value {
        let machine = self.wait_eq(MACHINE, machine, "/status/phase", "Running").await;
        let name = machine.text("/spec/infrastructureRef/name");
        self.wait_to(METAL3_MACHINE, name, "be ready", |infra| {
            infra.condition("Ready")["status"] == "True"
        })
        .await
    }

    /// Waits until a Machine has its Node, and returns the Node.
    pub async fn node_of(&self, machine: &str) -> Value {
        let machine = self.wait_eq(MACHINE, machine, "/status/phase", "Running").await;
        self.exists(NODE, machine.text("/status/nodeRef/name")).await
    }

    /// Waits until no machine is left, nor anything made for one, and every host is free.
    pub async fn nothing_is_left(&self) {
        self.holds_nothing().await;
        self.wait_all(NODE, <[_]>::is_empty).await;
    }

    /// The same, but for Nodes, which only an administrator may list.
    pub async fn holds_nothing(&self) {
        for kind in [MACHINE, METAL3_MACHINE, DATA_CLAIM, DATA, IP_CLAIM, IP_ADDRESS] {
            self.wait_all(kind, <[_]>::is_empty).await;
        }
        self.wait_all(SECRET, |all| {
            all.iter().all(|secret| secret["type"] != "infrastructure.cluster.x-k8s.io/secret")
        })
        .await;
        let is_free = |host: &Value| {
            ["consumerRef", "image", "userData", "metaData", "networkData"]
                .iter()
                .all(|f| host["spec"][f].is_null())
                && host.text("/status/provisioning/state") == "available"
        };
        self.wait_all(HOST, |hosts| hosts.iter().all(is_free)).await;
    }
}
