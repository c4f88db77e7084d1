//! The objects of a run: the harness's, in numbers that its own names and ranges have no room for.

use std::net::Ipv4Addr;

use crate::rig::NAMESPACE_NAME;
use ferrule_harness::*;

pub const BOOTSTRAP: &str = "bootstrap";

/// Cluster `c`, template `t`, pool `p` with this many addresses, and the machines' bootstrap data.
pub fn cluster_with(addresses: usize) -> [Value; 5] {
    let bootstrap = secret(BOOTSTRAP, "value", "#cloud-config\n");
    // CAPM3 requires the cluster's name.
    let template = template("t").with(json!({"spec": {"clusterName": "c"}}));
    [metal3_cluster("c"), cluster("c"), template, pool_of(addresses), bootstrap]
}

/// Pool `p`, in the range that RFC 2544 sets aside for benchmarks.
pub fn pool_of(addresses: usize) -> Value {
    let start = Ipv4Addr::new(198, 18, 0, 2);
    let end = Ipv4Addr::from_bits(start.to_bits() + u32::try_from(addresses).unwrap() - 1);
    let ranges = json!([{"start": start, "end": end}]);
    pool("p").with(json!({"spec": {"prefix": 15, "gateway": "198.18.0.1", "pools": ranges}}))
}

/// A host, and a BMC Secret of its own.
pub fn server(number: usize) -> [Value; 2] {
    server_in(NAMESPACE_NAME, number)
}

pub fn server_in(namespace: &str, number: usize) -> [Value; 2] {
    let name = format!("host-{number:05}");
    let mac = format!("02:00:5e:00:{:02x}:{:02x}", number >> 8, number & 0xff);
    let bmc = secret(&format!("{name}-bmc"), "password", "example");
    // As after a move, which is the quickest way to be inspected and available.
    let ip = Ipv4Addr::from_bits(
        Ipv4Addr::new(198, 19, 0, 1).to_bits() + u32::try_from(number).unwrap(),
    );
    // On OpenShift a Node is found by the address that inspection saw.
    let ip = (namespace != NAMESPACE_NAME).then_some(ip);
    let first = json!({"name": "eno1", "mac": mac, "pxe": true}).with(json!({"ip": ip}));
    let nics = json!([first, {"name": "eno2", "mac": mac.replacen("02", "06", 1)}]);
    let cpu = json!({"arch": "x86_64", "count": 16});
    let hardware = json!({"hostname": format!("{name}.{namespace}"), "cpu": cpu, "ramMebibytes": 65536, "nics": nics});
    let status = json!({"provisioning": {"state": "available"}, "hardware": hardware});
    let inspected = annotated("baremetalhost.metal3.io/status", &status.to_string());
    [bmc, host(&name).with(inspected).with(json!({"spec": {"bootMACAddress": mac}}))]
}

pub fn machine_name(number: usize) -> String {
    format!("machine-{number:05}")
}

/// A Metal3Machine, and a Machine that has its bootstrap data.
pub fn machine_pair(number: usize) -> [Value; 2] {
    let name = machine_name(number);
    let bootstrap = json!({"configRef": null, "dataSecretName": BOOTSTRAP});
    [metal3_machine(&name), machine(&name).with(json!({"spec": {"bootstrap": bootstrap}}))]
}

/// A patch that puts an object in this namespace.
pub fn within(namespace: &str) -> Value {
    json!({"metadata": {"namespace": namespace}})
}

pub fn is_available(host: &Value) -> bool {
    host.text("/status/provisioning/state") == "available"
}
