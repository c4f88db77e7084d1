//! A healthy fleet, and the edits that the cases make to it.

use ferrule_api::{Time, names::finalizer};
use ferrule_check::Snapshot;
use kube::{Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub const INFRA: &str = "infrastructure.cluster.x-k8s.io/v1beta2";

pub fn parse<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn meta(name: &str, finalizers: &[&str]) -> Value {
    json!({"namespace": "ns", "name": name, "uid": format!("uid-{name}"), "finalizers": finalizers})
}

fn owned(name: &str, finalizers: &[&str], kind: &str, owner: &str) -> Value {
    let mut meta = meta(name, finalizers);
    meta["ownerReferences"] =
        json!([{"apiVersion": INFRA, "kind": kind, "name": owner, "uid": "x"}]);
    meta
}

/// Provisioned machines `m<i>` on hosts `h<i>`, each with data `t-<i>` and an IPClaim on pool `p`.
/// On the same pool, the Metal3Cluster has an IPAddressClaim `vip`.
pub fn fleet(machines: usize) -> Snapshot {
    let pool = json!({"apiGroup": "ipam.metal3.io", "kind": "IPPool", "name": "p"});
    let network = json!({"id": "n", "link": "l", "ipAddressFromIPPool": "p"});
    let mut fleet = Snapshot {
        clusters: vec![parse(json!({"metadata": meta("c", &[finalizer::CLUSTER])}))],
        pools: vec![parse(json!({"metadata": meta("p", &[finalizer::IP_POOL])}))],
        remediations: vec![parse(json!({"metadata": meta("r", &[])}))],
        data_templates: vec![parse(json!({
            "metadata": meta("t", &[]),
            "spec": {"networkData": {"networks": {"ipv6": [network]}}},
        }))],
        capi_claims: vec![parse(json!({
            "metadata": owned("vip", &[finalizer::CAPI_IP_ADDRESS_CLAIM], "Metal3Cluster", "c"),
            "spec": {"poolRef": pool},
            "status": {"addressRef": {"name": "p-vip"}},
        }))],
        capi_addresses: vec![parse(json!({
            "metadata": meta("p-vip", &[finalizer::CAPI_IP_ADDRESS]),
            "spec": {"address": "2001:db8::1", "poolRef": pool, "claimRef": {"name": "vip"}},
        }))],
        ..Snapshot::default()
    };
    for index in 0..machines {
        add_machine(&mut fleet, index);
    }
    fleet
}

fn add_machine(fleet: &mut Snapshot, index: usize) {
    let [host, machine, data, address] = ["h", "m", "t-", "p-"].map(|it| format!("{it}{index}"));
    let claim = format!("{data}-p");
    fleet.hosts.push(parse(json!({
        "metadata": meta(&host, &[]),
        "spec": {
            "consumerRef": {"apiVersion": INFRA, "kind": "Metal3Machine", "name": machine},
            "image": {"url": "http://images.example/os.img"},
            "networkData": {"name": "secret", "namespace": "ns"},
        },
        "status": {"provisioning": {"state": "provisioned"}},
    })));
    let mut metadata = meta(&machine, &[finalizer::MACHINE]);
    metadata["annotations"] = json!({"metal3.io/BareMetalHost": format!("ns/{host}")});
    fleet
        .machines
        .push(parse(json!({"metadata": metadata, "spec": {"dataTemplate": {"name": "t"}}})));
    fleet.data_claims.push(parse(json!({
        "metadata": owned(&machine, &[finalizer::DATA_CLAIM], "Metal3Machine", &machine),
        "spec": {"template": {"name": "t"}},
        "status": {"renderedData": {"name": data}},
    })));
    fleet.data.push(parse(json!({
        "metadata": meta(&data, &[finalizer::DATA]),
        "spec": {"index": index, "template": {"name": "t"}, "claim": {"name": machine}},
    })));
    fleet.ip_claims.push(parse(json!({
        "metadata": owned(&claim, &[finalizer::IP_CLAIM], "Metal3Data", &data),
        "spec": {"pool": {"name": "p", "namespace": "ns"}},
        "status": {"address": {"name": address}},
    })));
    fleet.ip_addresses.push(parse(json!({
        "metadata": meta(&address, &[finalizer::IP_ADDRESS]),
        "spec": {
            "address": format!("2001:db8::a:{index:x}"),
            "pool": {"name": "p"},
            "claim": {"name": claim},
        },
    })));
}

pub fn annotate(object: &mut impl Resource, key: &str, value: &str) {
    object.annotations_mut().insert(key.into(), value.into());
}

pub fn delete(object: &mut impl Resource) {
    object.meta_mut().deletion_timestamp = Some(parse::<Time>(json!("2030-01-01T00:00:00Z")));
}

pub fn unfinalize(object: &mut impl Resource) {
    object.meta_mut().finalizers = None;
}

/// Clears the first host's image and data, and puts it in `state`.
pub fn wipe(fleet: &mut Snapshot, state: &str) {
    let host = &mut fleet.hosts[0];
    (host.spec.image, host.spec.network_data) = (None, None);
    host.status = parse(json!({"provisioning": {"state": state}}));
}
