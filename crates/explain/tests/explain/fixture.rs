//! Objects in namespace `ns`, made an hour before [`now`].

use ferrule_explain::{Explanation, Kind, Name, Objects};
use jiff::Timestamp;
use serde_json::{Value, json};

pub const UID: &str = "0f0c3b1e-8a52-4c7d-9e61-0b7d2a4c9f13";
const INFRA: &str = "infrastructure.cluster.x-k8s.io";
pub const HOST: &str = "AssociateBareMetalHost";
pub const DATA: &str = "Metal3DataReady";
pub const BOOT: &str = "AssociateMetal3MachineMetaData";

pub fn now() -> Timestamp {
    "2031-04-05T12:00:00Z".parse().unwrap()
}

pub fn ago(minutes: i64) -> String {
    (now() - jiff::SignedDuration::from_mins(minutes)).to_string()
}

pub fn condition(type_: &str, status: &str, reason: &str, message: &str, minutes: i64) -> Value {
    json!({"type": type_, "status": status, "reason": reason, "message": message,
        "lastTransitionTime": ago(minutes), "observedGeneration": 1})
}

/// The status of a Metal3Machine that has waited for so many minutes.
pub fn waits(type_: &str, reason: &str, message: &str, minutes: i64, fault: bool) -> Value {
    let severity = if fault { "Warning" } else { "Info" };
    json!({"status": {
        "conditions": [
            condition(type_, "False", reason, message, minutes),
            condition("Ready", "False", "NotReady", message, 60),
        ],
        "deprecated": {"v1beta1": {"conditions": [{"type": "Ready", "severity": severity}]}},
    }})
}

pub fn ready() -> Value {
    json!({"status": {"conditions": [condition("Ready", "True", "Ready", "", 30)]}})
}

pub fn host_in(state: &str) -> Value {
    json!({"status": {"poweredOn": true, "provisioning": {"state": state}}})
}

pub fn held_by(machine: &str) -> Value {
    let api_version = format!("{INFRA}/v1beta2");
    json!({"spec": {"consumerRef": {"apiVersion": api_version, "kind": "Metal3Machine", "name": machine}}})
}

#[derive(Clone, Default)]
pub struct Site(Vec<(Kind, Value)>);

impl Site {
    /// With the provisioned cluster `c`.
    pub fn new() -> Self {
        let reference = json!({"apiGroup": INFRA, "kind": "Metal3Cluster", "name": "c"});
        let status = json!({"initialization": {"infrastructureProvisioned": true}});
        Self::default()
            .add(
                Kind::Cluster,
                "c",
                json!({"spec": {"infrastructureRef": reference}, "status": status}),
            )
            .add(Kind::Metal3Cluster, "c", json!({}))
    }

    pub fn add(mut self, kind: Kind, name: &str, patch: Value) -> Self {
        let metadata = json!({"namespace": "ns", "name": name, "uid": UID, "generation": 1, "creationTimestamp": ago(60)});
        self.0.push((kind, json!({"metadata": metadata})));
        self.and(patch)
    }

    /// Patches the object that was added last.
    #[expect(clippy::needless_pass_by_value, reason = "a patch is written in place")]
    pub fn and(mut self, patch: Value) -> Self {
        json_patch::merge(&mut self.0.last_mut().unwrap().1, &patch);
        self
    }

    /// Makes the first object of a kind the one that [`Site::and`] patches.
    pub fn edit(mut self, kind: Kind, patch: Value) -> Self {
        let object = self.0.remove(self.0.iter().position(|it| it.0 == kind).unwrap());
        self.0.push(object);
        self.and(patch)
    }

    /// A Machine and its Metal3Machine, both of this name.
    pub fn machine(self, name: &str, patch: Value) -> Self {
        self.pair(name, name).and(patch)
    }

    pub fn pair(self, machine: &str, metal3: &str) -> Self {
        let spec = json!({
            "clusterName": "c",
            "bootstrap": {"dataSecretName": machine, "configRef": {"kind": "KubeadmConfig", "name": machine}},
            "infrastructureRef": {"apiGroup": INFRA, "kind": "Metal3Machine", "name": metal3},
        });
        let owner = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine", "name": machine, "uid": UID});
        let metadata =
            json!({"ownerReferences": [owner], "finalizers": [format!("metal3machine.{INFRA}")]});
        self.add(Kind::Machine, machine, json!({"spec": spec})).add(
            Kind::Metal3Machine,
            metal3,
            json!({"metadata": metadata}),
        )
    }

    pub fn objects(&self) -> Objects {
        let mut objects = Objects::default();
        for (kind, object) in &self.0 {
            objects.put(*kind, object.clone());
        }
        objects
    }

    pub fn explain(&self, name: &str) -> Explanation {
        explain(&self.objects(), name)
    }
}

pub fn explain(objects: &Objects, name: &str) -> Explanation {
    Explanation::of(&Name::parse(name, None).unwrap().find(objects).unwrap(), now())
}

/// Requires that the manual shows this very text.
pub fn is_in_manual(text: &str) {
    let manual = include_str!("../../../../docs/how-to/troubleshoot.md");
    assert!(manual.contains(&format!("```text\n{text}\n```")), "the manual lacks:\n{text}");
}
