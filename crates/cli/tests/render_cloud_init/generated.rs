//! Templates made at random, of parts that are chosen to clash.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{
    arrival,
    site::{self, push},
};

/// Link ids: some plain, and some that are or look like the names of devices.
const IDS: [&str; 12] = [
    "up",
    "down",
    "left",
    "right",
    "lan",
    "a long link id",
    "eno1",
    "eno2",
    "bond0",
    "bond1",
    "eno1.7",
    "nic0",
];

#[test]
fn all_that_an_accepted_template_says_arrives_on_devices_that_can_exist() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let mut dice = Dice(Rng::with_seed(setting("FERRULE_SEED", 1)));
    let count = setting("FERRULE_TEMPLATES", 500);
    let templates = (0..count).map(|_| dice.template());
    let accepted: Vec<_> =
        templates.filter_map(|it| site::render(&it).ok().map(|ok| (it, ok))).collect();
    let failures = arrival::failures(&accepted);
    println!("{} of {count} accepted, {} failures", accepted.len(), failures.len());
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    // A renderer that refused everything would pass the rest.
    assert!(accepted.len() as u64 > count / 3);
}

struct Dice(Rng);

impl Dice {
    fn pick<T: Clone>(&mut self, from: &[T]) -> T {
        self.0.choice(from).unwrap().clone()
    }

    fn one_in(&mut self, odds: u8) -> bool {
        self.0.u8(..odds) == 0
    }

    /// An entry that is mostly taken out, so that it is used once.
    fn draw<T: Clone>(&mut self, from: &mut Vec<T>) -> T {
        let index = self.0.usize(..from.len());
        if from.len() == 1 || self.one_in(40) { from[index].clone() } else { from.remove(index) }
    }

    fn template(&mut self) -> Value {
        let (links, ids) = self.links();
        let mut networks = json!({});
        for id in 0..self.0.u8(1..4) {
            let lists = ["ipv4", "ipv4", "ipv6", "ipv6", "ipv4DHCP", "ipv6DHCP", "ipv6SLAAC"];
            let list = self.pick(&lists);
            let from = if self.one_in(30) { &IDS } else { &ids[..] };
            let link = self.pick(from);
            let network = self.network(list, json!({"id": id.to_string(), "link": link}));
            push(&mut networks[list], network);
        }
        let dns =
            self.pick(&[json!([]), json!(["192.0.2.53"]), json!(["2001:db8::53", "10.0.0.53"])]);
        json!({"links": links, "networks": networks, "services": {"dns": dns}})
    }

    /// The links, and the ids of those that are in no bond.
    fn links(&mut self) -> (Value, Vec<&'static str>) {
        let mut nics: Vec<_> = site::NICS.map(|nic| nic.split(',').next().unwrap()).into();
        let (mut links, mut unused, mut free) = (json!({}), IDS.to_vec(), Vec::<&str>::new());
        let mut lists = vec!["ethernets"; self.0.usize(1..5)];
        lists.extend((0..self.0.u8(..5)).map(|_| self.pick(&["bonds", "vlans", "vlans"])));
        for list in lists {
            let id = self.draw(&mut unused);
            let mut link = json!({"id": id, "macAddress": {"fromHostInterface": "eno1"}});
            if self.one_in(6) {
                link["name"] =
                    self.pick(&["lan0", "wan", "eno2", "bond1", "a-long-name-15c"]).into();
            }
            if self.one_in(if list == "vlans" { 12 } else { 4 }) {
                link["mtu"] = self.pick(&[1400, 9000, 9000, 9000]).into();
            }
            match list {
                "ethernets" => {
                    link["type"] = "phy".into();
                    link["macAddress"]["fromHostInterface"] = self.draw(&mut nics).into();
                }
                "vlans" => {
                    link["vlanLink"] = self.pick(&free).into();
                    link["vlanID"] =
                        self.pick(&[0, 7, 7, 20, 20, 100, 100, 300, 4094, 4095]).into();
                }
                _ => self.bond(&mut link, &mut free),
            }
            push(&mut links[list], link);
            free.push(id);
        }
        (links, free)
    }

    fn bond(&mut self, link: &mut Value, free: &mut Vec<&'static str>) {
        let mut members = vec![self.pick(free), self.pick(free)];
        members.dedup();
        if !self.one_in(20) {
            free.retain(|id| !members.contains(id));
        }
        let mode = self.pick(&["802.3ad", "active-backup", "active-backup", "balance-rr"]);
        let mut choices = vec![
            ("miimon", json!(100)),
            ("mii-monitor-interval", json!("100")),
            ("updelay", json!(200)),
            ("down-delay", json!(200)),
            ("min-links", json!(1)),
            ("use_carrier", json!(1)),
            ("resend_igmp", json!(3)),
            ("all_slaves_active", json!(1)),
            ("num_grat_arp", json!(5)),
        ];
        choices.extend(match mode {
            "802.3ad" => vec![("lacp_rate", json!(1)), ("ad_select", json!("count"))],
            "balance-rr" => vec![("packets_per_slave", json!(2)), ("mimon", json!(100))],
            _ => vec![
                ("primary", json!(members[0])),
                ("primary", json!(members.last())),
                ("primary", json!(self.pick(&["eno1", "lan0"]))),
                ("primary_reselect", json!(2)),
                ("fail_over_mac", json!("active")),
                ("arp_interval", json!(500)),
                ("arp_validate", json!(3)),
                ("arp_ip_target", json!("192.0.2.1")),
            ],
        });
        self.0.shuffle(&mut choices);
        choices.truncate(self.0.usize(..3));
        choices.dedup_by_key(|(name, _)| *name);
        link["parameters"] =
            choices.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
        (link["bondMode"], link["bondLinks"]) = (mode.into(), members.into());
        if self.0.bool() {
            link["bondXmitHashPolicy"] = "layer3+4".into();
        }
    }

    fn network(&mut self, list: &str, mut network: Value) -> Value {
        let is_v6 = list.starts_with("ipv6");
        let (pools, gateways, odd_gateways, destinations, odd_destinations) = if is_v6 {
            (
                ["a6", "b6", "single6"],
                ["2001:db8:a::1", "2001:db8:b::1", "2001:db8:f::1"],
                ["fe80::1", "fe80::1", "::", "ff02::2", "2001:db8:a::10"],
                [("::", 0), ("2001:db8:100::", 48)],
                [("2001:db8:100::1", 48), ("2001:db8:100::", 0)],
            )
        } else {
            (
                ["a", "b", "single"],
                ["192.0.2.1", "198.51.100.1", "203.0.113.1"],
                ["169.254.0.1", "0.0.0.0", "192.0.2.255", "224.0.0.2", "192.0.2.10"],
                [("0.0.0.0", 0), ("10.0.0.0", 8)],
                [("10.1.2.3", 8), ("10.0.0.0", 0)],
            )
        };
        let pool = self.0.usize(..3);
        if matches!(list, "ipv4" | "ipv6") {
            network["fromPoolRef"]["name"] = pools[pool].into();
        }
        for _ in 0..self.0.u8(..3) {
            let gateway = match self.0.u8(..10) {
                0 => self.pick(&odd_gateways),
                1 => self.pick(&gateways),
                _ => gateways[pool],
            };
            let from = if self.one_in(12) { odd_destinations } else { destinations };
            let (to, prefix) = self.pick(&from);
            let mut route =
                json!({"network": to, "prefix": prefix, "gateway": {"string": gateway}});
            if self.one_in(5) {
                route["services"]["dns"] = json!([self.pick(&["10.1.0.53", "2001:db8:1::53"])]);
            }
            push(&mut network["routes"], route);
        }
        network
    }
}
