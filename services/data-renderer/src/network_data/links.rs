//! Bonds, ethernets and VLANs.

use std::collections::BTreeSet;

use ferrule_proto::renderer::v1::{Bond, Ethernet, Finding, Link, MacAddress, NetworkData, Vlan};

use super::{Drafter, parameters};
use crate::{
    address::parse_mac,
    draft::{Draft, Fields, fields},
    finding::{Findings, Path, listed, shown},
    yaml::Node,
};

const DEFAULT_MTU: i64 = 1500;

/// The ids of all of a template's links.
pub(super) struct Ids<'a>(BTreeSet<&'a str>);

impl<'a> Ids<'a> {
    pub(super) fn of(at: &Path, template: &'a NetworkData, found: &mut Findings) -> Self {
        let links = (at.each("bonds", &template.bonds).map(|(at, bond)| (at, &bond.link)))
            .chain(at.each("ethernets", &template.ethernets).map(|(at, eth)| (at, &eth.link)))
            .chain(at.each("vlans", &template.vlans).map(|(at, vlan)| (at, &vlan.link)));
        let mut ids = BTreeSet::new();
        for (at, link) in links {
            match link.as_ref().map_or("", |link| link.id.as_str()) {
                "" => found.fault(at.field("id").says("must not be empty")),
                id if ids.insert(id) => {}
                id => found.warn(at.field("id").says(format_args!(
                    "another link has the id {}; cloud-init gives both the same networks",
                    shown(id)
                ))),
            }
        }
        Self(ids)
    }

    pub(super) fn find(&self, id: &str) -> Result<(), String> {
        if self.0.contains(id) {
            return Ok(());
        }
        let known = listed(self.0.iter().copied());
        Err(format!("no link has the id \"{}\"; the links are {known}", shown(id)))
    }
}

impl<'a> Drafter<'a, '_> {
    pub(super) fn links(&mut self, at: &Path, template: &'a NetworkData) -> Draft<'a> {
        let mut links = Vec::new();
        links.extend(at.each("bonds", &template.bonds).filter_map(|(at, b)| self.bond(&at, b)));
        links.extend(
            at.each("ethernets", &template.ethernets).filter_map(|(at, e)| self.ethernet(&at, e)),
        );
        links.extend(at.each("vlans", &template.vlans).filter_map(|(at, v)| self.vlan(&at, v)));
        Draft::List(links)
    }

    fn bond(&mut self, at: &Path, bond: &'a Bond) -> Option<Draft<'a>> {
        let link = bond.link.as_ref()?;
        let mac = self.mac(at, link);
        if bond.links.is_empty() {
            self.found.fault(at.field("bondLinks").says("a bond needs at least one link"));
        }
        for (at, member) in at.each("bondLinks", &bond.links) {
            self.check_lower_link(&at, link, member);
        }
        let mut map = common("bond", link);
        map.extend(fields([
            ("ethernet_mac_address", mac.map(Draft::text)),
            ("bond_mode", Some(Draft::text(&bond.mode))),
            ("bond_xmit_hash_policy", Some(Draft::text(&bond.xmit_hash_policy))),
            ("bond_links", Some(Draft::List(bond.links.iter().map(Draft::text).collect()))),
        ]));
        for (at, parameter) in at.each("parameters", &bond.parameters) {
            map.extend(self.found.check(parameters::field(&at, &link.id, parameter)));
        }
        Some(Draft::Map(map))
    }

    fn ethernet(&mut self, at: &Path, ethernet: &'a Ethernet) -> Option<Draft<'a>> {
        let link = ethernet.link.as_ref()?;
        let mac = self.mac(at, link);
        // Only a warning: the installed system may see a NIC that inspection did not.
        if let Some(mac) = &mac
            && link.name.is_empty()
            && self.subject.lacks_mac(mac)
        {
            self.found.warn(at.field("macAddress").says(format_args!(
                "no inspected NIC of host {} has {mac}; cloud-init fails unless it finds one",
                self.subject.host.name
            )));
        }
        let mut map = common(&ethernet.r#type, link);
        map.extend(fields([("ethernet_mac_address", mac.map(Draft::text))]));
        Some(Draft::Map(map))
    }

    fn vlan(&mut self, at: &Path, vlan: &'a Vlan) -> Option<Draft<'a>> {
        let link = vlan.link.as_ref()?;
        let mac = self.mac(at, link);
        self.check_lower_link(&at.field("vlanLink"), link, &vlan.vlan_link);
        let mut map = common("vlan", link);
        map.extend(fields([
            ("vlan_mac_address", mac.map(Draft::text)),
            ("vlan_id", Some(Draft::Known(Node::Integer(vlan.vlan_id)))),
            ("vlan_link", Some(Draft::text(&vlan.vlan_link))),
        ]));
        Some(Draft::Map(map))
    }

    /// Checks the id of a link that `upper` is built on.
    fn check_lower_link(&mut self, at: &Path, upper: &Link, id: &str) {
        if let Err(why) = self.link_ids.find(id) {
            self.found.fault(at.says(why));
        } else if id == upper.id {
            self.found.fault(at.says(format_args!("{} cannot be built on itself", shown(id))));
        }
    }

    fn mac(&mut self, at: &Path, link: &'a Link) -> Option<String> {
        let text = self.mac_text(&at.field("macAddress"), link.mac_address.as_ref());
        self.found.check(text.and_then(|(at, text)| parse_mac(text).map_err(|why| at.says(why))))
    }

    /// The text of the first source that is set, and that source's path.
    fn mac_text(
        &self,
        at: &Path,
        source: Option<&'a MacAddress>,
    ) -> Result<(Path, &'a str), Finding> {
        match source {
            Some(MacAddress { literal, .. }) if !literal.is_empty() => {
                Ok((at.field("string"), literal))
            }
            Some(MacAddress { from_host_interface: nic, .. }) if !nic.is_empty() => {
                let at = at.field("fromHostInterface");
                self.subject.nic_mac(&at, nic).map(|mac| (at, mac))
            }
            Some(MacAddress { from_annotation: Some(lookup), .. }) if !lookup.name.is_empty() => {
                let at = at.field("fromAnnotation");
                self.subject.annotation(&at, lookup).map(|mac| (at, mac))
            }
            _ => Err(at.says(
                "bad MAC address: none is given; set string, fromHostInterface or fromAnnotation",
            )),
        }
    }
}

fn common<'a>(kind: &'a str, link: &'a Link) -> Fields<'a> {
    let mtu = if link.mtu == 0 { DEFAULT_MTU } else { link.mtu };
    fields([
        ("type", Some(Draft::text(kind))),
        ("id", Some(Draft::text(&link.id))),
        ("mtu", Some(Draft::Known(Node::Integer(mtu)))),
        ("name", (!link.name.is_empty()).then(|| Draft::text(&link.name))),
    ])
}
