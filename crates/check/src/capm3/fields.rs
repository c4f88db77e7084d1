//! The fields that CAPM3's CRDs lack, and so drop. `tests/published.rs` holds this list to them.

use ferrule_api::{
    ipam::IPPool,
    v1beta2::{
        Metal3Cluster, Metal3ClusterTemplate, Metal3DataTemplate, Metal3Machine,
        Metal3MachineTemplate,
    },
};
use kube::api::ApiResource;
use serde_json::Value;

/// A path that holds in either version, and what its loss means. `*` stands for any one name, and
/// a list for each of its items.
type Field = (&'static str, &'static str);

const CLUSTER: &[Field] = &[
    (
        "controlPlaneEndpointFromPool",
        "CAPM3 would neither claim the endpoint's address nor release it",
    ),
    (
        "maxConcurrentDeprovisions",
        "CAPM3 would deprovision any number of hosts at once, also those that wait now",
    ),
];

const ATTEMPTS: &str = "provisioningAttempts";

const MACHINE: &[Field] = &[
    ("hostSelector.hardware", "CAPM3 would choose a host whatever its hardware"),
    ("hostSelector.inNamespace", "CAPM3 would look for the host in the machine's own namespace"),
    ("hostSelector.names", "CAPM3 would choose a host whatever its name"),
    ("placement", "CAPM3 would choose among the matching hosts at random"),
    ("keepDisks", "CAPM3 would wipe the disks in a rolling update"),
    (ATTEMPTS, "CAPM3 would keep a host however often it fails to provision"),
    ("raid", "CAPM3 would build no RAID volumes"),
    ("rootDeviceHints", "CAPM3 would write the image to the host's default disk"),
];

const SLOT: &str = "CAPM3 would give all slots of a pool the same address";

const DATA_TEMPLATE: &[Field] = &[
    ("metaData.*.slot", SLOT),
    ("metaData.fromControlPlaneEndpoint", "CAPM3 would not render these keys"),
    ("networkData.links.*.macAddress.fromNIC", "CAPM3 would find no MAC address for this link"),
    ("networkData.networks.*.*.slot", SLOT),
    ("networkData.networks.*.routes.gateway.*.slot", SLOT),
];

const REUSE_DELAY: &str = "reuseDelaySeconds";

const POOL: &[Field] = &[
    ("excluded", "CAPM3 would hand out these addresses"),
    ("provider", "CAPM3 would choose addresses from spec.pools alone, without asking the provider"),
    (REUSE_DELAY, "CAPM3 would hand out a released address at once"),
    (
        "separateNetwork",
        "CAPM3 treats every pool as separate, but you would have to set this again on a return to Ferrule",
    ),
    ("sharedFrom", "CAPM3 would neither take addresses from that pool nor give them back"),
    ("sharedWith", "CAPM3 would serve no other namespace"),
];

/// A kind that has such fields.
pub(super) struct Kind {
    pub resource: ApiResource,
    /// Where the fields' paths begin.
    root: &'static str,
    fields: &'static [Field],
}

pub(super) fn kinds() -> [Kind; 6] {
    const TEMPLATE: &str = "spec.template.spec";
    [
        (ApiResource::erase::<Metal3Cluster>(&()), "spec", CLUSTER),
        (ApiResource::erase::<Metal3ClusterTemplate>(&()), TEMPLATE, CLUSTER),
        (ApiResource::erase::<Metal3Machine>(&()), "spec", MACHINE),
        (ApiResource::erase::<Metal3MachineTemplate>(&()), TEMPLATE, MACHINE),
        (ApiResource::erase::<Metal3DataTemplate>(&()), "spec", DATA_TEMPLATE),
        (ApiResource::erase::<IPPool>(&()), "spec", POOL),
    ]
    .map(|(resource, root, fields)| Kind { resource, root, fields })
}

impl Kind {
    /// The full path of each such field that says something, and what its loss means.
    pub fn set_in(&self, object: &Value) -> impl Iterator<Item = (String, &'static str)> {
        self.fields.iter().flat_map(move |&(path, why)| {
            let mut found = vec![(String::new(), object)];
            for name in self.root.split('.').chain(path.split('.')) {
                found = found.iter().flat_map(|(at, value)| children(at, value, name)).collect();
            }
            // For these two, 0 is CAPM3's way too, whereas a limit of 0 stops all deprovisioning.
            let zero_is_unset = [REUSE_DELAY, ATTEMPTS].contains(&path);
            // `pxe: false` and an empty list of RAID volumes do say something.
            let any_entry_counts =
                path.ends_with("fromNIC") || ["raid", "rootDeviceHints"].contains(&path);
            found.retain(|(_, value)| match value {
                Value::Object(fields) if any_entry_counts => !fields.is_empty(),
                value => !(is_empty(value) || zero_is_unset && **value == 0),
            });
            found.into_iter().map(move |(at, _)| (at, why))
        })
    }
}

fn children<'a>(at: &str, value: &'a Value, name: &str) -> Vec<(String, &'a Value)> {
    let dot = if at.is_empty() { "" } else { "." };
    match value {
        Value::Array(items) => (items.iter().enumerate())
            .flat_map(|(index, item)| children(&format!("{at}[{index}]"), item, name))
            .collect(),
        Value::Object(fields) => (fields.iter())
            .filter(|(key, _)| name == "*" || name == *key)
            .map(|(key, child)| (format!("{at}{dot}{key}"), child))
            .collect(),
        _ => Vec::new(),
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_empty),
        Value::Bool(true) | Value::Number(_) => false,
    }
}
