//! One host and some pools of one address each, on which to try a template's networkData.

use ferrule_preview::{Input, Options};
use serde_json::{Value, json};

pub const NICS: [&str; 5] = [
    "eno1,00:00:5e:00:53:01",
    "eno2,00:00:5e:00:53:02",
    "ens1f0,00:00:5e:00:53:03",
    "ens1f1,00:00:5e:00:53:04",
    "enp175s0f0np0,00:00:5e:00:53:05",
];

/// Each pool's name and address.
pub const POOLS: [(&str, &str); 6] = [
    ("a", "192.0.2.10/24"),
    ("b", "198.51.100.10/24"),
    ("single", "203.0.113.10/32"),
    ("a6", "2001:db8:a::10/64"),
    ("b6", "2001:db8:b::10/64"),
    ("single6", "2001:db8:c::10/128"),
];

pub fn mac_of(nic: &str) -> &'static str {
    NICS.iter().find_map(|it| it.strip_prefix(nic)?.strip_prefix(',')).unwrap()
}

pub fn address_of(pool: &str) -> &'static str {
    POOLS.iter().find(|(name, _)| *name == pool).unwrap().1
}

pub struct Rendered {
    pub yaml: String,
    pub warnings: Vec<String>,
}

/// What `ferrule render` makes of it, or its refusal.
pub fn render(network_data: &Value) -> Result<Rendered, String> {
    let object = |api_version: &str, kind: &str, name: &str, spec: Value| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec});
    let infra = |kind, spec| object("infrastructure.cluster.x-k8s.io/v1beta2", kind, "t", spec);
    let nics = NICS.map(|nic| nic.split_once(',').unwrap());
    let mut host = object("metal3.io/v1alpha1", "BareMetalHost", "h", json!({}));
    host["status"]["hardware"]["nics"] =
        json!(nics.map(|(name, mac)| json!({"name": name, "mac": mac})));
    let owner = json!({"infrastructureRef": {"kind": "Metal3Machine", "name": "t"}});
    let mut objects = vec![
        host,
        object("cluster.x-k8s.io/v1beta2", "Machine", "t", owner),
        infra("Metal3Machine", json!({"dataTemplate": {"name": "t"}})),
        infra("Metal3DataTemplate", json!({"networkData": network_data})),
    ];
    objects.extend(POOLS.map(|(name, address)| {
        let (address, prefix) = address.split_once('/').unwrap();
        let range = json!({"start": address, "end": address});
        let prefix: u8 = prefix.parse().unwrap();
        let spec = json!({"namePrefix": name, "prefix": prefix, "pools": [range]});
        object("ipam.metal3.io/v1alpha1", "IPPool", name, spec)
    }));
    let text = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    let mut outcome =
        ferrule_preview::preview(&[Input { name: "input".into(), text }], &Options::default())
            .map_err(|refusal| refusal.to_string())?;
    Ok(Rendered {
        yaml: outcome.previews.remove(0).network_data.unwrap().yaml,
        warnings: outcome.warnings.iter().map(ToString::to_string).collect(),
    })
}

/// Adds to a list that may not be there yet.
pub fn push(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(items) => items.push(item),
        None => *list = json!([item]),
    }
}
