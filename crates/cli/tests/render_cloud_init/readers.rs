//! The real programs that read what is rendered: PyYAML, cloud-init, libnetplan and the kernel.

use std::{
    env,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

/// The folder of each cloud-init to try.
pub fn cloud_inits() -> Vec<PathBuf> {
    let folders = env::var_os("FERRULE_CLOUD_INIT")
        .expect("set FERRULE_CLOUD_INIT to the folder that .ci/cloud-init prints");
    env::split_paths(&folders).collect()
}

/// Runs a script that turns `in.json` into `out.json`.
fn python(cloud_init: &Path, script: &str, input: &Value) -> Value {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.json"), input.to_string()).unwrap();
    let mut command = Command::new("python3");
    command.args(["-X", "utf8", "-c", script]).env("PYTHONPATH", cloud_init).current_dir(&folder);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&fs::read(folder.path().join("out.json")).unwrap()).unwrap()
}

pub fn read_as_yaml_1_1(text: &str) -> Value {
    let script = "import json, yaml\n\
                  text = json.load(open('in.json')).encode()\n\
                  open('out.json', 'w').write(json.dumps(yaml.safe_load(text)))";
    python(&cloud_inits()[0], script, &json!(text))
}

/// For each networkData: the output of each renderer by its name, and `errors` by reader. The
/// host's NICs are given as `name,MAC`.
pub fn convert(cloud_init: &Path, documents: &[&str], nics: &[&str]) -> Vec<Value> {
    env::var_os("FERRULE_NETPLAN")
        .expect("set FERRULE_NETPLAN to the path that .ci/netplan prints");
    let cases = documents.iter().map(|yaml| json!({"yaml": yaml, "nics": nics})).collect();
    serde_json::from_value(python(cloud_init, include_str!("read.py"), &cases)).unwrap()
}

/// Each device of a netplan, by name.
pub fn devices(netplan: &Value) -> impl Iterator<Item = (&String, &Value)> {
    ["ethernets", "bonds", "vlans"].into_iter().filter_map(|it| netplan[it].as_object()).flatten()
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Has the kernel take a netplan's names, MACs, MTUs, addresses and routes, in a network namespace
/// of its own. Every device is a veth there, since a kernel need not have bonds or VLANs.
pub fn kernel_takes(netplan: &Value) -> Result<(), String> {
    let mut batch = String::from("link set lo up\n");
    let mut run = |line: String| writeln!(batch, "{line}").unwrap();
    for (number, (name, device)) in devices(netplan).enumerate() {
        let mac = device["macaddress"].as_str().unwrap_or(text(&device["match"]["macaddress"]));
        let (mtu, peer) = (&device["mtu"], format!("peer{number}"));
        run(format!("link add name {name} address {mac} mtu {mtu} type veth peer name {peer}"));
        run(format!("link set dev {peer} up\nlink set dev {name} up"));
        for address in items(&device["addresses"]).iter().map(text) {
            let flag = if address.contains(':') { "nodad" } else { "" };
            run(format!("address replace {address} dev {name} {flag}"));
        }
        let mut routes: Vec<_> = items(&device["routes"]).iter().collect();
        // systemd-networkd holds back a route until its gateway can be reached.
        routes.sort_by_key(|route| !["0.0.0.0", "::"].contains(&text(&route["via"])));
        for route in routes {
            let (to, via) = (text(&route["to"]), text(&route["via"]));
            let is_dynamic = device[if via.contains(':') { "dhcp6" } else { "dhcp4" }] == true;
            run(match via {
                "0.0.0.0" | "::" => format!("route replace {to} dev {name}"),
                // The address that DHCP would bring is taken to reach the gateway.
                _ if is_dynamic => format!("route replace {to} via {via} dev {name} onlink"),
                _ => format!("route replace {to} via {via} dev {name}"),
            });
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, &batch).unwrap();
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "ip", "-batch"]).arg(file.path());
    let output = command.output().expect("install util-linux and iproute2");
    let said = String::from_utf8_lossy(&output.stderr);
    output.status.success().then_some(()).ok_or_else(|| format!("the kernel: {said}{batch}"))
}
