//! Whether what a template says has arrived. It knows the template and the readers' output, and
//! nothing of how the renderer gets from one to the other.

use std::{collections::BTreeSet, net::IpAddr, thread};

use ipnet::IpNet;
use serde_json::{Value, json};

use crate::{
    readers::{cloud_inits, convert, devices, items, kernel_takes, text},
    site::{NICS, Rendered, address_of, mac_of},
};

/// A bond option in the kernel's words and in netplan's, and the words for its numbers.
const OPTIONS: [(&str, &str, &[&str]); 12] = [
    ("ad_select", "ad-select", &["stable", "bandwidth", "count"]),
    ("all_slaves_active", "all-slaves-active", &["false", "true"]),
    ("arp_interval", "arp-interval", &[]),
    ("arp_validate", "arp-validate", &["none", "active", "backup", "all"]),
    ("downdelay", "down-delay", &[]),
    ("fail_over_mac", "fail-over-mac-policy", &["none", "active", "follow"]),
    ("lacp_rate", "lacp-rate", &["slow", "fast"]),
    ("miimon", "mii-monitor-interval", &[]),
    ("min_links", "min-links", &[]),
    ("num_grat_arp", "gratuitous-arp", &[]),
    ("primary_reselect", "primary-reselect-policy", &["always", "better", "failure"]),
    ("updelay", "up-delay", &[]),
];

/// What is amiss with each of these accepted templates, under each cloud-init.
pub fn failures(accepted: &[(Value, Rendered)]) -> Vec<String> {
    let documents: Vec<_> = accepted.iter().map(|(_, rendered)| &*rendered.yaml).collect();
    let under = |cloud_init: std::path::PathBuf| {
        let cases = accepted.iter().zip(convert(&cloud_init, &documents, &NICS));
        let failures = cases.filter_map(|((template, Rendered { warnings, .. }), read)| {
            let why = Arrival { template, warnings, read: &read }.check().err()?;
            let (version, netplan) = (cloud_init.display(), &read["netplan"]);
            Some(format!("FAILS {why}\n{version}\n{template}\n{netplan}\n{warnings:?}"))
        });
        failures.collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let spawn = |cloud_init| scope.spawn(|| under(cloud_init));
        let threads: Vec<_> = cloud_inits().into_iter().map(spawn).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

macro_rules! ensure {
    ($holds:expr, $($why:tt)+) => {
        if !$holds {
            return Err(format!($($why)+));
        }
    };
}

struct Arrival<'a> {
    template: &'a Value,
    warnings: &'a [String],
    read: &'a Value,
}

/// A device of the netplan, and its name.
type Device<'a> = (&'a String, &'a Value);

fn has(list: &Value, item: impl Into<Value>) -> bool {
    items(list).contains(&item.into())
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl<'a> Arrival<'a> {
    fn check(&self) -> Result<(), String> {
        for (reader, error) in self.read["errors"].as_object().unwrap() {
            let is_told = match reader.as_str() {
                "libnetplan" => text(error).contains("arp-ip-target") && self.is_told("rejects"),
                "sysconfig" => text(error).contains("default route") && self.is_told("sysconfig"),
                _ => false,
            };
            ensure!(is_told, "{reader}: {error}");
        }
        let mut names = BTreeSet::new();
        for (list, index, link) in self.each("links") {
            let device = self.device(link, 0)?;
            ensure!(names.insert(device.0), "two links are the device {}", device.0);
            self.link(&format!("{list}[{index}]"), link, device)?;
        }
        ensure!(names.len() == self.devices().count(), "there is a device too many");
        for (list, index, network) in self.each("networks") {
            self.network(list, &format!("{list}[{index}]"), network)?;
        }
        for server in items(&self.template["services"]["dns"]) {
            let lacks = |(_, it): Device| !has(&it["nameservers"]["addresses"], server.clone());
            let is_used = |(_, it): &Device| {
                ["addresses", "dhcp4", "dhcp6"].iter().any(|key| !it[key].is_null())
            };
            let has_arrived =
                !self.devices().all(lacks) && !self.devices().filter(is_used).any(lacks);
            let is_kept = self.is_told("networkData.services") && self.another_has(text(server));
            ensure!(has_arrived || is_kept, "DNS server {server} is lost");
        }
        kernel_takes(&self.read["netplan"])
    }

    fn each(&self, section: &str) -> Vec<(&'a str, usize, &'a Value)> {
        let lists = self.template[section].as_object().into_iter().flatten();
        let entries = |(list, entries): (&'a String, &'a Value)| {
            items(entries).iter().enumerate().map(|(index, entry)| (list.as_str(), index, entry))
        };
        lists.flat_map(entries).collect()
    }

    fn devices(&self) -> impl Iterator<Item = Device<'a>> + use<'a> {
        devices(&self.read["netplan"])
    }

    fn is_told(&self, about: &str) -> bool {
        self.warnings.iter().any(|warning| warning.contains(about))
    }

    /// Whether a renderer other than netplan has written it.
    fn another_has(&self, part: &str) -> bool {
        let has_it = |it| text(&self.read[it]).replace('-', "_").contains(&part.replace('-', "_"));
        ["eni", "sysconfig", "network-manager"].into_iter().any(has_it)
    }

    /// The device that a link has become, known by what it is built on.
    fn device(&self, link: &Value, depth: usize) -> Result<Device<'a>, String> {
        ensure!(depth < 9, "{link} is built on itself");
        let name_of = |id| self.device_by_id(id, depth + 1).map(|(name, _)| name.as_str());
        let found = if let Some(members) = link["bondLinks"].as_array() {
            let members: BTreeSet<_> = members.iter().map(name_of).collect::<Result<_, _>>()?;
            self.devices()
                .find(|(_, it)| items(&it["interfaces"]).iter().map(text).eq(members.clone()))
        } else if link["vlanID"].is_number() {
            let parent = name_of(&link["vlanLink"])?;
            self.devices().find(|(_, it)| it["link"] == parent && it["id"] == link["vlanID"])
        } else {
            let source = &link["macAddress"];
            let mac = source["fromHostInterface"]
                .as_str()
                .map_or(text(&source["string"]), |it| mac_of(it));
            ensure!(NICS.iter().any(|nic| nic.ends_with(mac)), "the host has no {mac}");
            self.devices().find(|(_, it)| it["match"]["macaddress"] == mac)
        };
        found.ok_or_else(|| format!("no device is link {}", link["id"]))
    }

    fn device_by_id(&self, id: &Value, depth: usize) -> Result<Device<'a>, String> {
        let mut links = self.each("links");
        links.retain(|(_, _, link)| link["id"] == *id);
        ensure!(links.len() == 1, "{} links have the id {id}", links.len());
        self.device(links[0].2, depth)
    }

    fn bond_over(&self, name: &str) -> Option<&'a Value> {
        self.devices().map(|(_, it)| it).find(|it| has(&it["interfaces"], name))
    }

    fn link(&self, at: &str, link: &Value, (name, device): Device) -> Result<(), String> {
        let is_named = link["name"].is_null() || link["name"] == *name;
        ensure!(is_named || self.is_told(&format!("{at}.name")), "{at} is called {name}");
        // The kernel gives each member its bond's MTU.
        let mtu = self.bond_over(name).unwrap_or(device)["mtu"].as_u64().unwrap();
        ensure!(device["mtu"].as_u64() >= Some(mtu), "{name} is too small for its bond");
        let wanted = link["mtu"].as_u64().unwrap_or(1500);
        let is_default = wanted == 1500 && self.bond_over(name).is_some();
        ensure!(mtu == wanted || is_default || self.is_told(&format!("{at}.mtu")), "{at}.mtu");
        if let Some((_, parent)) = self.devices().find(|(name, _)| device["link"] == **name) {
            ensure!(device["mtu"].as_u64() <= parent["mtu"].as_u64(), "{name} exceeds its parent");
        }
        let options = &device["parameters"];
        ensure!(options["mode"] == link["bondMode"], "{at}.bondMode");
        let policy = text(&options["transmit-hash-policy"]);
        ensure!(policy == text(&link["bondXmitHashPolicy"]), "{at}.bondXmitHashPolicy");
        for (index, parameter) in items(&link["parameters"]).iter().enumerate() {
            let at = format!("{at}.parameters[{index}]");
            let (name, value) = (text(&parameter["name"]), &parameter["value"]);
            let is_it = |(kernel, netplan, _): &&(&str, &str, _)| {
                *netplan == name || *kernel == name.replace('-', "_")
            };
            let has_arrived = if name == "primary" {
                let by_id = self.device_by_id(value, 0).map(|(name, _)| name);
                let primary = &options["primary"];
                has(&device["interfaces"], primary.clone())
                    && (primary == value || by_id.is_ok_and(|name| primary == name))
            } else {
                OPTIONS.iter().find(is_it).is_some_and(|(_, key, words)| {
                    let word = plain(value).parse().ok().and_then(|it: usize| words.get(it));
                    plain(&options[key]) == word.map_or(plain(value), ToString::to_string)
                })
            };
            let is_kept = self.is_told(&at) && self.another_has(name);
            ensure!(has_arrived || is_kept, "{at} is lost");
        }
        Ok(())
    }

    fn network(&self, list: &str, at: &str, network: &Value) -> Result<(), String> {
        let (name, device) = self.device_by_id(&network["link"], 0)?;
        ensure!(self.bond_over(name).is_none(), "{at} is on a member of a bond");
        let has_arrived = match list {
            "ipv4DHCP" => device["dhcp4"] == true,
            "ipv6DHCP" | "ipv6SLAAC" => device["dhcp6"] == true && device["accept-ra"] != false,
            _ => has(&device["addresses"], address_of(text(&network["fromPoolRef"]["name"]))),
        };
        ensure!(has_arrived, "{at} is lost");
        for (index, route) in items(&network["routes"]).iter().enumerate() {
            let at = format!("{at}.routes[{index}]");
            let (network, prefix) = (text(&route["network"]), &route["prefix"]);
            let to: IpNet = format!("{network}/{prefix}").parse().unwrap();
            ensure!(prefix != 0 || to == to.trunc(), "{at} has become a default route");
            let via: IpAddr = text(&route["gateway"]["string"]).parse().unwrap();
            let reaches = |it: &Value| {
                let mut addresses = items(&it["addresses"]).iter();
                addresses.any(|it| text(it).parse::<IpNet>().unwrap().contains(&via))
            };
            let wanted = json!({"to": to.trunc().to_string(), "via": via.to_string()});
            let has_arrived = self.devices().any(|(other, it)| {
                has(&it["routes"], wanted.clone()) && (other == name || reaches(it))
            });
            // Only what a link without a static address cannot have may stay behind.
            let is_told = self.is_told(&at) && !matches!(list, "ipv4" | "ipv6");
            ensure!(has_arrived || is_told && self.another_has(&via.to_string()), "{at} is lost");
            for server in items(&route["services"]["dns"]) {
                let has_it = |(_, it): Device| has(&it["nameservers"]["addresses"], server.clone());
                let is_told =
                    device["addresses"].is_null() && self.is_told(&format!("{at}.services"));
                ensure!(self.devices().any(has_it) || is_told, "{at}.services is lost");
            }
        }
        Ok(())
    }
}
