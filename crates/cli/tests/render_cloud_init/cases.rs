//! Templates that once gave a server a network that could not work, and some that always did work.

use serde_json::{Value, json};

use crate::{arrival, site};

enum Outcome {
    /// All of it arrives, and there is nothing to say.
    Works,
    /// It renders, and a warning says this.
    Warns(&'static str),
    Refused(&'static str),
}
use Outcome::{Refused, Warns, Works};

fn with(mut object: Value, more: &Value) -> Value {
    json_patch::merge(&mut object, more);
    object
}

fn nic(id: &str, name: &str) -> Value {
    json!({"id": id, "type": "phy", "macAddress": {"fromHostInterface": name}})
}

fn vlan(id: &str, tag: u16, parent: &str) -> Value {
    json!({"id": id, "vlanID": tag, "vlanLink": parent, "macAddress": {"fromHostInterface": "eno1"}})
}

fn bond(id: &str, members: &[&str]) -> Value {
    json!({"id": id, "bondMode": "active-backup", "bondLinks": members, "macAddress": {"fromHostInterface": "eno1"}})
}

fn named(link: Value, name: &str) -> Value {
    with(link, &json!({"name": name}))
}

fn mtu(link: Value, mtu: u16) -> Value {
    with(link, &json!({"mtu": mtu}))
}

/// `kind` is a pool, or the list of a dynamic network. Each route is `network/prefix gateway`, and
/// perhaps a DNS server.
fn network(kind: &str, link: &str, routes: &[&str]) -> Value {
    let route = |route: &&str| {
        let words: Vec<_> = route.split([' ', '/']).collect();
        let prefix: u8 = words[1].parse().unwrap();
        json!({"network": words[0], "prefix": prefix, "gateway": {"string": words[2]}, "services": {"dns": words[3..]}})
    };
    let routes: Vec<_> = routes.iter().map(route).collect();
    json!({"id": kind, "link": link, "routes": routes})
}

/// Sorts links and networks into their lists.
fn template(parts: &[Value]) -> Value {
    let mut template = json!({});
    for mut part in parts.iter().cloned() {
        let id = part["id"].as_str().unwrap_or_default().to_owned();
        let list = match () {
            () if part["dns"].is_array() => {
                template["services"] = part;
                continue;
            }
            () if part["type"].is_string() => &mut template["links"]["ethernets"],
            () if part["bondMode"].is_string() => &mut template["links"]["bonds"],
            () if part["vlanID"].is_number() => &mut template["links"]["vlans"],
            () if id.starts_with("ipv") => &mut template["networks"][&id],
            () => {
                part["fromPoolRef"]["name"] = id.clone().into();
                &mut template["networks"][if id.ends_with('6') { "ipv6" } else { "ipv4" }]
            }
        };
        site::push(list, part);
    }
    template
}

fn check(cases: Vec<(Vec<Value>, Outcome)>) {
    let (mut accepted, mut failures) = (Vec::new(), Vec::new());
    for (parts, outcome) in cases {
        let template = template(&parts);
        let result = site::render(&template);
        let said = result.as_ref().map(|it| it.warnings.join("\n")).map_err(String::clone);
        let agrees = match (&outcome, &said) {
            (Works, Ok(said)) => said.is_empty(),
            (Warns(text), Ok(said)) | (Refused(text), Err(said)) => said.contains(text),
            _ => false,
        };
        if !agrees {
            failures.push(format!("FAILS {said:?}\n{template}"));
        }
        accepted.extend(result.ok().map(|rendered| (template, rendered)));
    }
    failures.extend(arrival::failures(&accepted));
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn every_link_becomes_a_device_that_can_exist() {
    let (up, down, long) =
        (|| nic("up", "eno1"), || nic("down", "eno2"), || nic("x", "enp175s0f0np0"));
    let lag = || bond("lag", &["up", "down"]);
    let with_mac =
        |link, mac| with(link, &json!({"macAddress": {"string": mac, "fromHostInterface": null}}));
    let absent = "00:00:5e:00:53:99";
    check(vec![
        (vec![long(), vlan("v", 100, "x"), network("a", "v", &[])], Warns("enp175s0f0np0.100")),
        (vec![long(), vlan("v", 7, "x")], Works),
        (vec![named(long(), "enp175s0f0np0"), vlan("v", 100, "x")], Refused("ethernets[0].name")),
        (vec![up(), vlan("outer", 10, "up"), vlan("inner", 20, "outer")], Works),
        (vec![up(), vlan("c", 3, "b"), vlan("b", 2, "a"), vlan("a", 1, "up")], Works),
        (vec![up(), nic("eno1", "eno2"), vlan("a", 1, "up"), vlan("b", 2, "a")], Works),
        (vec![up(), down(), lag(), vlan("a", 1, "lag"), vlan("b", 2, "a")], Works),
        (
            vec![up(), down(), named(lag(), "trunk"), vlan("a", 1, "lag"), vlan("b", 2, "a")],
            Warns("bonds[0].name"),
        ),
        (
            vec![up(), down(), vlan("a", 5, "up"), vlan("b", 5, "down"), bond("c", &["a", "b"])],
            Works,
        ),
        (vec![up(), down(), lag(), vlan("a", 5, "up")], Works),
        (vec![up(), down(), bond("outer", &["lag"]), lag()], Works),
        (vec![up(), down(), lag(), bond("outer", &["lag"])], Refused("bonds[1].bondLinks[0]")),
        (vec![up(), named(vlan("v", 5, "up"), "storage")], Warns("vlans[0].name")),
        (
            vec![up(), nic("again", "eno1"), network("a", "up", &[]), network("b", "again", &[])],
            Refused("ethernets[1].macAddress"),
        ),
        (vec![named(with_mac(up(), absent), "lan0")], Refused("ethernets[0].macAddress")),
        (vec![with_mac(up(), absent)], Refused("ethernets[0].macAddress")),
        (vec![with(up(), &json!({"macAddress": {"string": absent}}))], Warns(absent)),
        (
            vec![up(), with_mac(vlan("v", 5, "up"), "01:00:5e:00:00:01")],
            Refused("vlans[0].macAddress"),
        ),
        (vec![up(), vlan("up", 5, "up")], Refused("vlans[0].id")),
        (vec![named(up(), "eno2"), down()], Refused("eno2")),
        (vec![named(up(), "eno2"), named(down(), "eno1")], Works),
        (vec![named(up(), "bond0"), down(), lag()], Refused("bond0")),
        (vec![named(up(), "lo")], Refused("ethernets[0].name")),
        (vec![up(), vlan("a", 5, "up"), vlan("b", 5, "up")], Refused("vlans[1].vlanID")),
        (vec![up(), vlan("a", 4095, "up")], Refused("vlans[0].vlanID")),
        (vec![vlan("a", 1, "b"), vlan("b", 2, "a")], Refused("built on itself")),
        (vec![up(), down(), lag(), bond("other", &["up"])], Refused("bonds[1].bondLinks[0]")),
        (vec![up(), mtu(vlan("v", 5, "up"), 9000)], Refused("vlans[0].mtu")),
        (vec![up(), down(), mtu(lag(), 9000), mtu(vlan("v", 5, "lag"), 9000)], Works),
        (vec![mtu(up(), 9000), down(), lag()], Warns("ethernets[0].mtu")),
        (vec![mtu(up(), 1400), down(), lag()], Refused("ethernets[0].mtu")),
    ]);
}

#[test]
fn every_bond_option_arrives_or_is_refused() {
    let bonded = |mode: &str, options: Value| {
        let options = options.as_object().unwrap().iter();
        let options: Vec<_> =
            options.map(|(name, value)| json!({"name": name, "value": value})).collect();
        let more = json!({"bondMode": mode, "parameters": options});
        vec![nic("up", "eno1"), nic("down", "eno2"), with(bond("lag", &["up", "down"]), &more)]
    };
    let (backup, lacp) = (|it| bonded("active-backup", it), |it| bonded("802.3ad", it));
    check(vec![
        (backup(json!({"primary": "down"})), Works),
        (backup(json!({"primary": "eno2"})), Works),
        (backup(json!({"primary": "ens1f0"})), Refused("up, down")),
        (lacp(json!({"primary": "eno2"})), Refused("802.3ad")),
        (lacp(json!({"lacp_rate": 1, "miimon": "100", "min-links": 1})), Works),
        (lacp(json!({"mii-monitor-interval": "100ms", "up-delay": 200})), Works),
        (lacp(json!({"lacp_rate": "quick"})), Refused("slow, fast")),
        (lacp(json!({"mimon": 100})), Refused("did you mean miimon")),
        (lacp(json!({"miimon": -1})), Refused("parameters[0].value")),
        (lacp(json!({"miimon": 50, "mii-monitor-interval": 100})), Refused("miimon")),
        (lacp(json!({"xmit-hash-policy": "layer2"})), Refused("bondXmitHashPolicy")),
        (lacp(json!({"use_carrier": 1})), Warns("netplan")),
        (lacp(json!({"all_slaves_active": 1})), Warns("netplan")),
        (backup(json!({"lacp_rate": "fast"})), Refused("active-backup")),
        (backup(json!({"updelay": 200})), Works),
        (backup(json!({"updelay": 200, "miimon": 0})), Refused("miimon")),
        (backup(json!({"arp_interval": 500, "miimon": 100})), Refused("miimon")),
        (backup(json!({"arp_interval": 500, "arp_ip_target": "192.0.2.1"})), Warns("rejects")),
    ]);
}

#[test]
fn every_address_route_and_dns_server_arrives_or_is_refused() {
    let on = |parts: &[Value]| [&[nic("up", "eno1"), nic("down", "eno2")], parts].concat();
    let one = |kind, routes: &[&str]| on(&[network(kind, "up", routes)]);
    let up = |kind| network(kind, "up", &[]);
    let dns = || json!({"dns": ["192.0.2.53"]});
    check(vec![
        (on(&[bond("lag", &["up", "down"]), up("a")]), Refused("ipv4[0].link")),
        (on(&[network("a", "upp", &[])]), Refused("ipv4[0].link")),
        (on(&[up("a6"), up("ipv6SLAAC")]), Works),
        (on(&[up("a6"), up("ipv6DHCP"), up("ipv6SLAAC")]), Works),
        (one("a", &["0.0.0.0/0 203.0.113.1"]), Refused("ipv4[0].routes[0].gateway")),
        (one("a", &["0.0.0.0/0 203.0.113.1", "203.0.113.1/32 0.0.0.0"]), Works),
        (one("a", &["0.0.0.0/0 169.254.0.1"]), Works),
        (one("a", &["0.0.0.0/0 192.0.2.255"]), Refused("ipv4[0].routes[0].gateway")),
        (one("single", &["0.0.0.0/0 192.0.2.1", "10.0.0.0/8 192.0.2.1"]), Works),
        (one("single6", &["::/0 2001:db8:f::1"]), Works),
        (one("a6", &["::/0 fe80::1"]), Works),
        (one("a6", &["::/0 2001:db8:a::10"]), Refused("ipv6[0].routes[0].gateway")),
        (on(&[network("a", "up", &["10.0.0.0/8 198.51.100.1"]), up("b")]), Works),
        (on(&[network("a", "up", &["10.0.0.0/8 198.51.100.1"]), network("b", "down", &[])]), Works),
        (on(&[network("a", "up", &["10.0.0.0/8 198.51.100.1"]), up("ipv4DHCP")]), Works),
        (one("a", &["10.0.0.0/0 192.0.2.1"]), Refused("routes[0].prefix")),
        (one("a", &["10.1.2.3/8 192.0.2.1"]), Works),
        (one("a", &["0.0.0.0/0 192.0.2.1", "0.0.0.0/0 192.0.2.2"]), Warns("sysconfig")),
        (one("ipv4DHCP", &["10.0.0.0/8 192.0.2.1"]), Warns("ipv4DHCP[0].routes[0]")),
        (on(&[up("a"), network("ipv4DHCP", "up", &["10.0.0.0/8 192.0.2.1 10.0.0.53"])]), Works),
        (on(&[up("a6"), network("ipv6SLAAC", "up", &["::/0 fe80::1"])]), Works),
        (on(&[network("a", "up", &["10.0.0.0/8 192.0.2.1 10.0.0.53"]), dns()]), Works),
        (on(&[up("ipv4DHCP"), dns()]), Warns("networkData.services")),
        (on(&[up("ipv4DHCP"), up("a6"), dns()]), Works),
    ]);
}
