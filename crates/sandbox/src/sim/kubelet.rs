//! The kubelets: a provisioned host that has power registers a Node, as cloud-init would set it up.
//!
//! All workload clusters share the sandbox's API server, so their Nodes' names can clash. A Node whose
//! name is taken gets its host's namespace appended.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{
    Simulator,
    labels::{CLUSTER_LABEL, HOST_ANNOTATION, NAMESPACE_LABEL, UUID_LABEL},
    object::{Object, Write, create},
    world::{Query, View},
};
use crate::kind::{self, Kind};

/// On a host: `off`, or `no-uuid-label`.
const MODE: &str = "ferrule.io/sim-kubelet";

pub const USER: &str = "simulated-kubelet";

pub struct Kubelets<const OPENSHIFT: bool>;

impl<const OPENSHIFT: bool> Kubelets<OPENSHIFT> {
    const MACHINE: Kind = if OPENSHIFT { kind::OPENSHIFT_MACHINE } else { kind::MACHINE };
}

impl<const OPENSHIFT: bool> Simulator for Kubelets<OPENSHIFT> {
    const USER: &'static str = USER;
    const SUBJECTS: &'static [Kind] = &[kind::HOST];
    const READS: &'static [Kind] = &[kind::NODE, kind::SECRET, Self::MACHINE, kind::NAMESPACE];

    fn decide(&self, host: &Value, view: &View) -> Option<Write> {
        let node = view
            .find(Query::NodesOfHost {
                namespace: host.namespace().into(),
                host: host.name().into(),
            })
            .next();
        match (host.text("/status/provisioning/state"), node) {
            ("provisioned", None) if host.flag("/status/poweredOn") => {
                register(host, view, OPENSHIFT)
            }
            // Cluster API deletes a Node that it knows. Any other would pass for the host's next one.
            ("deprovisioning" | "available" | "provisioning", Some(node)) => {
                let mut machines = view.find(Query::WithProviderId(
                    Self::MACHINE,
                    node.text("/spec/providerID").into(),
                ));
                node.delete().filter(|_| machines.next().is_none())
            }
            _ => None,
        }
    }
}

/// With `has_dhcp`, the Node gets the addresses that the host had when it was inspected.
fn register(host: &Value, view: &View, has_dhcp: bool) -> Option<Write> {
    let setting = host.annotation(MODE);
    if setting == Some("off") || view.find(Query::NodesWithUuid(host.uid().into())).next().is_some()
    {
        return None;
    }
    let meta_data = document(host, "metaData", view);
    let hostnames =
        [meta_data.text("/local-hostname"), host.text("/status/hardware/hostname"), host.name()];
    let hostname = hostnames.into_iter().find(|name| !name.is_empty())?.to_lowercase();
    let choices = [hostname.clone(), format!("{hostname}.{}", host.namespace())];
    let name = choices.into_iter().find(|name| view.get(kind::NODE, "", name).is_none())?;

    let mut labels = json!({"kubernetes.io/hostname": hostname, NAMESPACE_LABEL: host.namespace()});
    if setting != Some("no-uuid-label") {
        labels[UUID_LABEL] = host.uid().into();
    }
    if let Some(cluster) = host["metadata"]["labels"].get(super::capi::CLUSTER_LABEL) {
        labels[CLUSTER_LABEL] = cluster.clone();
    }
    let network_data = document(host, "networkData", view);
    let ips =
        network_data.list("/networks").iter().filter_map(|network| network["ip_address"].as_str());
    let leased = host.list("/status/hardware/nics").iter().filter(|_| has_dhcp);
    let ips = ips.chain(leased.filter_map(|nic| nic["ip"].as_str()));
    let addresses = ips.map(|ip| ("InternalIP", ip)).chain([("Hostname", hostname.as_str())]);
    let addresses: Vec<_> =
        addresses.map(|(kind, address)| json!({"type": kind, "address": address})).collect();
    let namespace = view.get(kind::NAMESPACE, "", host.namespace())?;
    let metadata = json!({
        "name": name,
        "labels": labels,
        "annotations": {HOST_ANNOTATION: host.name()},
        "ownerReferences": [namespace.as_owner(false)],
    });
    // Cluster API counts a Machine as available only once its Node reports all four.
    let conditions = [
        ("Ready", "True"),
        ("MemoryPressure", "False"),
        ("DiskPressure", "False"),
        ("PIDPressure", "False"),
    ]
    .map(|(kind, status)| json!({"type": kind, "status": status, "reason": "Simulated"}));
    Some(create(
        kind::NODE,
        json!({"metadata": metadata, "status": {"addresses": addresses, "conditions": conditions}}),
    ))
}

/// The YAML in the Secret that the host's `spec.<field>` names, or null.
fn document(host: &Value, field: &str, view: &View) -> Value {
    let parse = || {
        let data =
            &view.get(kind::SECRET, host.namespace(), host["spec"][field].text("/name"))?["data"];
        let encoded = data[field].as_str().or(data["value"].as_str())?;
        serde_saphyr::from_slice(&BASE64_STANDARD.decode(encoded).ok()?).ok()
    };
    parse().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kind::{HOST, MACHINE, NAMESPACE, NODE, SECRET};
    use crate::sim::world::World;

    fn provisioned() -> World {
        let mut world = World::default();
        world.put(NAMESPACE, "ns", &json!({}));
        let status = json!({"poweredOn": true, "provisioning": {"state": "provisioned"}, "hardware": {"hostname": "seen"}});
        world.put(HOST, "h", &json!({"status": status}));
        world
    }

    fn nodes(world: &mut World) -> Vec<String> {
        world.settle(&Kubelets::<false>);
        let mut names: Vec<_> = world.keys(NODE).map(|key| key.name.clone()).collect();
        names.sort();
        names
    }

    #[test]
    fn a_node_takes_its_name_and_addresses_from_the_rendered_data() {
        let mut world = provisioned();
        for (field, yaml) in [
            ("metaData", "local-hostname: Web"),
            ("networkData", "networks: [{ip_address: 192.0.2.9}, {}]"),
        ] {
            world.put(SECRET, field, &json!({"data": {field: BASE64_STANDARD.encode(yaml)}}));
            world.put(HOST, "h", &json!({"spec": {field: {"name": field}}}));
        }
        assert_eq!(nodes(&mut world), ["web"]);
        let node = world.read(NODE, "web");
        let addresses = json!([{"type": "InternalIP", "address": "192.0.2.9"}, {"type": "Hostname", "address": "web"}]);
        assert_eq!(node["status"]["addresses"], addresses);
        assert_eq!(node["metadata"]["labels"][UUID_LABEL], "uid-h");
        assert!(node["spec"].is_null());
    }

    #[test]
    fn a_name_that_another_cluster_took_gets_the_namespace() {
        let mut world = provisioned();
        world.put(NODE, "seen", &json!({}));
        assert_eq!(nodes(&mut world), ["seen", "seen.ns"]);
        assert_eq!(
            world.read(NODE, "seen.ns")["metadata"]["labels"]["kubernetes.io/hostname"],
            "seen"
        );
    }

    #[test]
    fn the_kubelet_or_its_label_can_be_turned_off() {
        let mut world = provisioned();
        world.annotate(HOST, "h", MODE, Some("off"));
        assert!(nodes(&mut world).is_empty());
        world.annotate(HOST, "h", MODE, Some("no-uuid-label"));
        assert_eq!(nodes(&mut world), ["seen"]);
        assert!(world.read(NODE, "seen")["metadata"]["labels"][UUID_LABEL].is_null());
    }

    #[test]
    fn a_deleted_node_returns_only_with_the_power() {
        let mut world = provisioned();
        world.put(HOST, "h", &json!({"status": {"poweredOn": false}}));
        assert!(nodes(&mut world).is_empty());
        world.put(HOST, "h", &json!({"status": {"poweredOn": true}}));
        assert_eq!(nodes(&mut world), ["seen"]);
    }

    #[test]
    fn a_deprovisioned_hosts_node_goes_unless_a_machine_has_it() {
        let mut world = provisioned();
        world.settle(&Kubelets::<false>);
        for (kind, name) in [(NODE, "seen"), (MACHINE, "m")] {
            world.put(kind, name, &json!({"spec": {"providerID": "id"}}));
        }
        world.put(HOST, "h", &json!({"status": {"provisioning": {"state": "available"}}}));
        assert_eq!(nodes(&mut world), ["seen"]);
        world.delete(MACHINE, "m");
        assert!(nodes(&mut world).is_empty());
    }
}
