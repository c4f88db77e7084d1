//! What a whole call to host-selector carries, and what it leaves out.
#![cfg(test)]

use ferrule_api::{bmo::BareMetalHost, capi::Machine, v1beta2::Metal3DataTemplateSpec};
use ferrule_proto::selector::v1::{Disk, Hardware, Host, HostRequest, Nic};
use ferrule_wire::selector::{self as wire, Candidate, Member, Subject};
use serde_json::{Value, from_value, json};

fn request(
    spec: &Value,
    machine: &Machine,
    template: Option<&Metal3DataTemplateSpec>,
) -> HostRequest {
    wire::request(Subject {
        metal3_machine: &from_value(json!({"spec": spec})).unwrap(),
        machine,
        reuse_group: String::new(),
        data_template: template,
    })
}

fn candidate(host: &BareMetalHost) -> Candidate<'_> {
    Candidate { view: wire::host(host), host, hardware_data: None }
}

fn inspection() -> Value {
    let port = |name, ip| json!({"name": name, "mac": "m1", "ip": ip, "speedGbps": 25});
    json!({
        "cpu": {"arch": "x86_64", "count": 8, "flags": ["sse", "avx", "avx2"]},
        "ramMebibytes": 1024,
        "systemVendor": {"manufacturer": "Dell Inc."},
        "storage": [{"sizeBytes": 3, "rotational": true}, {"sizeBytes": 4, "type": "NVME"}, {}],
        "nics": [
            port("eno1", "192.0.2.1"), port("eno1", "2001:db8::1"), port("eno1.7", ""),
            {"name": "eno2", "mac": "m2", "lldp": {"switchSystemName": "tor"}},
        ],
    })
}

fn sent(request: HostRequest, host: Value, data: Value) -> Host {
    let (host, data) = (from_value(host).unwrap(), from_value(data).unwrap());
    let candidate = Candidate { hardware_data: Some(&data), ..candidate(&host) };
    wire::select(vec![request], [candidate], [], |_| None).hosts.remove(0)
}

#[test]
fn a_host_carries_its_size_and_only_what_some_request_asks_about() {
    let labels = json!({"rack": "a", "tier": "gold", "owner": "x"});
    let host = json!({"metadata": {"labels": labels}, "status": {"hardware": inspection()}});
    let size = Hardware { memory_bytes: 1 << 30, cpus: 8, storage_bytes: 7, ..Hardware::default() };
    let plain = sent(HostRequest::default(), host.clone(), json!({}));
    assert_eq!((plain.labels.len(), plain.hardware), (0, Some(size.clone())));

    let hardware = json!({
        "architecture": "amd64", "cpuFlags": ["avx2", "amx"], "vendor": "x", "disks": [{}], "nics": [{}],
    });
    let spec = json!({
        "hostSelector": {"matchLabels": {"tier": "tin"}, "hardware": hardware},
        "placement": {"spread": {"hostLabel": "rack"}},
    });
    let interface_names = vec!["eno2".into(), "eno9".into()];
    let full = HostRequest { interface_names, ..request(&spec, &Machine::default(), None) };
    let full = sent(full, host, json!({}));
    let disk = |size_bytes, kind: &str| Disk { size_bytes, r#type: kind.into() };
    let nic = |speed_gbps, switch: &str| Nic { speed_gbps, switch_name: switch.into() };
    let expected = Hardware {
        architecture: "x86_64".into(),
        cpu_flags: vec!["avx2".into()],
        cpu_flags_known: true,
        vendor: "Dell Inc.".into(),
        disks: vec![disk(3, "HDD"), disk(4, "NVME"), disk(0, "")],
        nics: vec![nic(25, ""), nic(0, "tor")],
        interface_names: vec!["eno2".into()],
        ..size
    };
    assert_eq!(full.labels.keys().collect::<Vec<_>>(), ["rack", "tier"]);
    assert_eq!(full.hardware, Some(expected));
}

#[test]
fn hardware_data_stands_in_for_a_status_without_hardware() {
    let data = json!({"spec": {"hardware": {"cpu": {"count": 64}}}});
    for (status, cpus) in [(inspection(), 8), (json!({}), 64), (Value::Null, 64)] {
        let host =
            sent(HostRequest::default(), json!({"status": {"hardware": status}}), data.clone());
        assert_eq!(host.hardware.unwrap().cpus, cpus);
    }
}

#[test]
fn a_request_names_the_nics_that_rendering_will_look_up() {
    let link = |address| json!([{"macAddress": address}]);
    let template = json!({
        "metaData": {"fromHostInterfaces": [{"interface": "eno3"}, {"fromBootMAC": true}]},
        "networkData": {"links": {
            "ethernets": link(json!({"fromHostInterface": "eno1"})),
            "bonds": link(json!({"fromHostInterface": "eno1"})),
            "vlans": link(json!({"fromHostInterface": "unread", "string": "02:00:00:00:00:01"})),
        }},
    });
    let request = request(&json!({}), &Machine::default(), Some(&from_value(template).unwrap()));
    assert_eq!(request.interface_names, ["eno1", "eno3"]);
}

#[test]
fn a_group_has_its_own_machines_oldest_first_and_no_leeway_while_one_is_leaving() {
    let machine = |name: &str, deployment: &str, year: u32| -> Machine {
        let labels = json!({"cluster.x-k8s.io/deployment-name": deployment});
        let created = format!("{year}-01-01T00:00:00Z");
        from_value(
            json!({"metadata": {"name": name, "labels": labels, "creationTimestamp": created}}),
        )
        .unwrap()
    };
    let machines =
        [machine("new", "a", 2031), machine("old", "a", 2030), machine("other", "b", 2030)];
    let hosts = ["new", "old", "other"].map(|name| -> BareMetalHost {
        let version = "infrastructure.cluster.x-k8s.io/v1beta2";
        let consumer = json!({"apiVersion": version, "kind": "Metal3Machine", "name": name});
        let metadata = json!({"name": format!("of-{name}")});
        from_value(json!({"metadata": metadata, "spec": {"consumerRef": consumer}})).unwrap()
    });
    let spec = json!({"placement": {"spread": {"hostLabel": "rack"}}});
    for (leaving, names, size) in [("other", &["of-old", "of-new"][..], 2), ("old", &["of-new"], 0)]
    {
        let members = machines.iter().map(|machine| {
            let name = machine.metadata.name.as_deref().unwrap();
            Member { tenant: None, name, machine, is_deleting: name == leaving }
        });
        let requests = vec![request(&spec, &machines[0], None)];
        let call = wire::select(requests, hosts.iter().map(candidate), members, |_| Some(2));
        let [group] = &call.groups[..] else { panic!("{:?}", call.groups) };
        assert_eq!(group.host_names, names);
        assert_eq!(group.desired_size, size);
    }
}
