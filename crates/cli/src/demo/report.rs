//! What the demo says about the objects that it sees.

use ferrule_explain::{Cell, Look, Table};
use ferrule_sandbox::kind::{
    CLUSTER, DATA, DATA_CLAIM, HOST, IP_ADDRESS, IP_CLAIM, IP_POOL, Kind, MACHINE, METAL3_CLUSTER,
    METAL3_MACHINE, NODE, SECRET,
};
use serde_json::Value;

pub const KINDS: [Kind; 12] = [
    CLUSTER,
    METAL3_CLUSTER,
    MACHINE,
    METAL3_MACHINE,
    HOST,
    DATA_CLAIM,
    DATA,
    IP_POOL,
    IP_CLAIM,
    IP_ADDRESS,
    SECRET,
    NODE,
];

/// The demo's objects at one moment.
pub struct Objects(pub Vec<(Kind, Value)>);

/// A machine's facts, each empty until it is known.
struct Row<'a> {
    machine: &'a str,
    host: &'a str,
    address: &'a str,
    provider_id: &'a str,
    node: &'a str,
}

impl Objects {
    pub fn all(&self, wanted: Kind) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, object)| object)
    }

    fn get(&self, kind: Kind, wanted: &str) -> &Value {
        self.all(kind).find(|object| name(object) == wanted).unwrap_or(&Value::Null)
    }

    fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.all(MACHINE).map(|machine| {
            let infra = text(machine, "/spec/infrastructureRef/name");
            let host = self.all(HOST).find(|host| text(host, "/spec/consumerRef/name") == infra);
            let address =
                items(machine, "/status/addresses").find(|address| address["type"] == "InternalIP");
            Row {
                machine: name(machine),
                host: host.map_or("", name),
                address: address.map_or("", |address| text(address, "/address")),
                provider_id: text(machine, "/spec/providerID"),
                node: text(machine, "/status/nodeRef/name"),
            }
        })
    }

    /// The steps of provisioning that each machine has passed.
    pub fn provisioned(&self) -> Vec<String> {
        let steps = self.rows().flat_map(|Row { machine, host, node, .. }| {
            let host_is = |state| text(self.get(HOST, host), "/status/provisioning/state") == state;
            let steps = [
                (!host.is_empty(), format!("{machine}: claimed {host}")),
                (
                    host_is("provisioned"),
                    format!("{machine}: {host} has its image and network settings"),
                ),
                (!node.is_empty(), format!("{machine}: running")),
            ];
            steps.into_iter().filter_map(|(passed, line)| passed.then_some(line))
        });
        steps.collect()
    }

    /// The machines that have yet to run.
    pub fn unfinished(&self) -> Vec<String> {
        let unfinished = self
            .rows()
            .filter(|row| [row.host, row.address, row.provider_id, row.node].contains(&""));
        unfinished.map(|row| format!("Machine {} is not running", row.machine)).collect()
    }

    /// The machines of `before` that are gone.
    pub fn released(&self, before: &Self) -> Vec<String> {
        let gone = before.rows().filter(|row| self.get(MACHINE, row.machine).is_null());
        gone.map(|row| {
            format!("{}: deleted, giving back {} and {}", row.machine, row.host, row.address)
        })
        .collect()
    }

    /// Whatever shows that there was a cluster.
    pub fn leftovers(&self) -> Vec<String> {
        let is_left = |kind, object: &Value| match kind {
            HOST => {
                let fields = ["consumerRef", "image", "userData", "metaData", "networkData"];
                text(object, "/status/provisioning/state") != "available"
                    || fields.iter().any(|field| !object["spec"][field].is_null())
            }
            SECRET => {
                let fields = [
                    "/spec/bmc/credentialsName",
                    "/metadata/annotations/ferrule.io~1hetzner-secret",
                ];
                !self.all(HOST).any(|host| fields.iter().any(|it| text(host, it) == name(object)))
            }
            kind => kind != IP_POOL,
        };
        let left = self.0.iter().filter(|(kind, object)| is_left(*kind, object));
        left.map(|(kind, object)| format!("{} {} is not released", kind.name, name(object)))
            .collect()
    }

    /// Every error, and every condition that is not met.
    pub fn blockers(&self) -> Vec<String> {
        let lines = self.0.iter().flat_map(|(kind, object)| {
            let unmet = items(object, "/status/conditions")
                .filter(|c| c["status"] != "True" && c["type"] != "Paused");
            let unmet = unmet.map(|c| {
                format!("{} ({}) {}", text(c, "/type"), text(c, "/reason"), text(c, "/message"))
            });
            let error = Some(text(object, "/status/errorMessage").to_owned())
                .filter(|error| !error.is_empty());
            unmet.chain(error).map(move |cause| format!("{} {}: {cause}", kind.name, name(object)))
        });
        lines.collect()
    }

    pub fn table(&self) -> String {
        let rows = self.rows().map(|row| [row.machine, row.host, row.address, row.provider_id]);
        let rows = rows.map(|row| row.map(Cell::from)).collect();
        let table = Table { rows, ..Table::new(["MACHINE", "HOST", "ADDRESS", "PROVIDERID"]) };
        table.lines(Look::default()).join("\n") + "\n"
    }
}

pub fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

fn items<'a>(object: &'a Value, pointer: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    object.pointer(pointer).and_then(Value::as_array).into_iter().flatten()
}

fn name(object: &Value) -> &str {
    text(object, "/metadata/name")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(kind: Kind, name: &str, mut object: Value) -> (Kind, Value) {
        object["metadata"]["name"] = name.into();
        (kind, object)
    }

    #[test]
    fn a_stuck_machine_is_explained_by_its_unmet_conditions() {
        let conditions = json!([
            {"type": "Paused", "status": "False", "reason": "NotPaused"},
            {"type": "Metal3DataReady", "status": "True", "reason": "Fine"},
            {"type": "Ready", "status": "False", "reason": "NotReady", "message": "no free host"},
        ]);
        let objects = Objects(vec![
            object(MACHINE, "m", json!({})),
            object(METAL3_MACHINE, "m", json!({"status": {"conditions": conditions}})),
            object(HOST, "h", json!({"status": {"errorMessage": "no BMC"}})),
        ]);
        assert_eq!(objects.unfinished(), ["Machine m is not running"]);
        assert_eq!(
            objects.blockers(),
            ["Metal3Machine m: Ready (NotReady) no free host", "BareMetalHost h: no BMC"]
        );
    }

    #[test]
    fn only_free_hosts_their_credentials_and_the_pool_may_stay() {
        let host = |spec| json!({"spec": spec, "status": {"provisioning": {"state": "available"}}});
        let objects = Objects(vec![
            object(HOST, "free", host(json!({"bmc": {"credentialsName": "bmc"}}))),
            object(SECRET, "bmc", json!({})),
            object(IP_POOL, "pool", json!({})),
            object(HOST, "held", host(json!({"networkData": {"name": "data"}}))),
            object(SECRET, "data", json!({})),
            object(NODE, "n", json!({})),
        ]);
        let left = ["BareMetalHost held", "Secret data", "Node n"]
            .map(|object| format!("{object} is not released"));
        assert_eq!(objects.leftovers(), left);
    }
}
