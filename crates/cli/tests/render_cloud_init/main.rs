//! Gives rendered documents to their real readers: PyYAML, cloud-init's offline converter,
//! libnetplan and the kernel.
#![cfg(test)]

mod arrival;
mod cases;
mod generated;
mod readers;
mod site;

use ferrule_preview::{Input, Options, Preview};
use serde_json::{Value, json};

use crate::readers::{cloud_inits, convert, read_as_yaml_1_1};

const BONDED: &str = include_str!("../../../../examples/bonded.yaml");
const MULTIPATH: &str = include_str!("../../../../examples/multipath.yaml");

fn first_preview(manifests: &str) -> Preview {
    let input = Input { name: "input".into(), text: manifests.into() };
    let options = Options { enable_bmh_name_based_preallocation: true, ..Options::default() };
    ferrule_preview::preview(&[input], &options).unwrap().previews.remove(0)
}

/// The netplan for the first machine, whose NICs are given as `name,MAC`.
fn netplan(manifests: &str, nics: &[&str]) -> Value {
    let yaml = first_preview(manifests).network_data.unwrap().yaml;
    let mut read = convert(&cloud_inits()[0], &[&yaml], nics).remove(0);
    assert_eq!(read["errors"], json!({}));
    read["netplan"].take()
}

const BONDED_NICS: [&str; 2] = ["ens1f0,00:00:5e:00:53:a0", "ens1f1,00:00:5e:00:53:a1"];

#[test]
fn cloud_init_builds_the_bond_its_vlans_and_their_routes() {
    let netplan = netplan(BONDED, &BONDED_NICS);
    let bond = &netplan["bonds"]["bond0"];
    assert_eq!(bond["interfaces"], json!(["ens1f0", "ens1f1"]));
    assert_eq!(bond["mtu"], 9000);
    assert_eq!(
        bond["parameters"],
        json!({"mode": "802.3ad", "transmit-hash-policy": "layer3+4", "mii-monitor-interval": 100})
    );
    for (id, address, to, via) in [
        (10, "192.0.2.21/24", "0.0.0.0/0", "192.0.2.1"),
        (20, "2001:db8:20::2/64", "2001:db8:f00::/48", "2001:db8:20::1"),
    ] {
        let vlan = &netplan["vlans"][format!("bond0.{id}")];
        assert_eq!((&vlan["id"], &vlan["link"]), (&json!(id), &json!("bond0")));
        assert_eq!(vlan["addresses"], json!([address]));
        assert_eq!(vlan["routes"], json!([{"to": to, "via": via}]));
        assert_eq!(vlan["nameservers"]["addresses"], json!(["192.0.2.53"]));
    }
}

#[test]
fn cloud_init_gives_each_path_its_address_and_the_lan_dhcp() {
    let nics = ["eno1,00:00:5e:00:53:c0", "ens2f0,00:00:5e:00:53:c1", "ens2f1,00:00:5e:00:53:c2"];
    let ethernets = &netplan(MULTIPATH, &nics)["ethernets"];
    assert_eq!(ethernets["eno1"]["dhcp4"], true);
    assert_eq!(ethernets["ens2f0"]["addresses"], json!(["203.0.113.10/24"]));
    assert_eq!(ethernets["ens2f1"]["addresses"], json!(["203.0.113.11/24"]));
}

#[test]
fn cloud_init_finds_a_nic_whose_mac_was_written_with_dashes() {
    let dashed = BONDED.replace("{fromHostInterface: ens1f1}", "{string: 00-00-5E-00-53-A1}");
    // Every host has to have that NIC.
    let dashed = dashed.replace("53:b1", "53:a1");
    let nic = &netplan(&dashed, &BONDED_NICS)["ethernets"]["ens1f1"];
    assert_eq!(nic["match"]["macaddress"], "00:00:5e:00:53:a1");
}

#[test]
fn every_string_and_number_survives_a_yaml_1_1_reader() {
    let lookalikes = "on No y null ~ 0012 0x1F 0b1 1_000 1.30 1e3 .inf 52:54:00:12:34:56 2031-04-05 \
                      << = *a &a !a #a - ? --- 'a' \"a\" \\ {a} [a]";
    let mut texts: Vec<_> = lookalikes.split(' ').map(str::to_owned).collect();
    texts.push(" a: b #c \n\n d\t\r\n".into());
    texts.push(('\0'..='\u{17f}').collect());
    texts.push("\u{2028} \u{2029} \u{feff}\u{fffe}\u{ffff}\u{d7ff}\u{e000}😀\u{10ffff}".into());
    texts.push("long key ".repeat(500));
    let strings: Vec<_> = texts.iter().map(|text| json!({"key": text, "value": text})).collect();
    let table: serde_json::Map<_, _> =
        texts.iter().map(|text| (text.clone(), json!(text))).collect();
    let value =
        json!([1, "1", 0.5, 1e30, -2.5e-9, true, null, [], {}, [[1, 2]], {"on": {"k": [{}]}}]);

    let template = json!({
        "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta2", "kind": "Metal3DataTemplate",
        "metadata": {"name": "bonded"},
        "spec": {
            "metaData": {"strings": strings},
            "networkData": {"links": {
                "ethernets": [{"id": "on", "type": "phy", "macAddress": {"fromHostInterface": "ens1f0"}}],
                "bonds": [{
                    "id": "010", "bondMode": "broadcast", "bondLinks": ["on"],
                    "macAddress": {"string": "52:54:00:12:34:56"},
                    "parameters": [{"name": "queue_id", "value": value}],
                }],
            }},
        },
    });
    // JSON leaves bare some characters that YAML does not admit.
    let escape = |c: char| match c {
        '\u{7f}'..='\u{ffff}' => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    let template: String = template.to_string().chars().map(escape).collect();
    let others = BONDED.split("---\n").filter(|part| !part.contains("kind: Metal3DataTemplate"));
    let preview = first_preview(&others.chain([&*template]).collect::<Vec<_>>().join("---\n"));

    let mut meta_data = read_as_yaml_1_1(&preview.meta_data.unwrap().yaml);
    meta_data.as_object_mut().unwrap().remove("providerid");
    assert_eq!(meta_data, Value::Object(table));
    let network_data = preview.network_data.unwrap();
    let read = read_as_yaml_1_1(&network_data.yaml);
    assert_eq!(read["links"][0]["bond_queue_id"], value);
    assert_eq!(read["links"][0]["id"], "010");
    assert_eq!(read, network_data.value);
}
