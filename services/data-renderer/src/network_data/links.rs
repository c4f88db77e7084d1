//! Reads and writes bonds, ethernets and VLANs.

use std::{borrow::Cow, collections::BTreeMap};

use ferrule_proto::renderer::v1::{self as proto, Bond, Finding, MacAddress, NetworkData, Vlan};

use super::{nic_match, parameters::Parameters};
use crate::{
    address::{is_unicast_mac, parse_mac},
    finding::{Findings, Path, listed, shown},
    machine::Subject,
    yaml::Node,
};

pub(super) const DEFAULT_MTU: i64 = 1500;

/// A link as it will be rendered. Links refer to each other by their place in [`Links::all`].
pub(super) struct Link<'a> {
    pub(super) at: Path,
    /// As the template has it.
    pub(super) given: &'a proto::Link,
    pub(super) kind: Kind<'a>,
    pub(super) id: Cow<'a, str>,
    pub(super) name: Option<Cow<'a, str>>,
    pub(super) mtu: i64,
    /// Empty after a fault.
    pub(super) mac: String,
    /// A bond's members or a VLAN's parent, each with the field that names it.
    pub(super) lower: Vec<(Path, usize)>,
    /// The bond that it is a member of.
    pub(super) bond: Option<usize>,
}

pub(super) enum Kind<'a> {
    Bond(&'a Bond, Parameters<'a>),
    /// With OpenStack's word for its type.
    Ethernet(&'a str),
    Vlan(&'a Vlan),
}

/// All of a template's links, in the order in which they are rendered.
pub(super) struct Links<'a> {
    pub(super) all: Vec<Link<'a>>,
    by_id: BTreeMap<&'a str, usize>,
}

impl<'a> Links<'a> {
    pub(super) fn read(
        at: &Path,
        template: &'a NetworkData,
        subject: Subject<'a>,
        found: &mut Findings,
    ) -> Self {
        let mut links = Self { all: Vec::new(), by_id: BTreeMap::new() };
        for (at, bond) in at.each("bonds", &template.bonds) {
            let kind = Kind::Bond(bond, Parameters::read(&at, bond, found));
            links.add(at, bond.link.as_ref(), kind, subject, found);
        }
        for (at, it) in at.each("ethernets", &template.ethernets) {
            links.add(at, it.link.as_ref(), Kind::Ethernet(&it.r#type), subject, found);
        }
        for (at, vlan) in at.each("vlans", &template.vlans) {
            links.add(at, vlan.link.as_ref(), Kind::Vlan(vlan), subject, found);
        }
        for index in 0..links.all.len() {
            links.all[index].lower = links.lower(&links.all[index], found);
        }
        links
    }

    fn add(
        &mut self,
        at: Path,
        given: Option<&'a proto::Link>,
        kind: Kind<'a>,
        subject: Subject<'a>,
        found: &mut Findings,
    ) {
        let Some(given) = given.filter(|link| !link.id.is_empty()) else {
            return found.fault(at.field("id").says("must not be empty"));
        };
        let first = *self.by_id.entry(&given.id).or_insert(self.all.len());
        if let Some(first) = self.all.get(first) {
            found.unworkable(at.field("id").says(format_args!(
                "{} has the id {} too, and both would get its networks; give each its own",
                first.at,
                shown(&given.id)
            )));
        }
        let is_nic = matches!(kind, Kind::Ethernet(_));
        let source = given.mac_address.as_ref();
        let mac = mac(&at.field("macAddress"), source, is_nic, subject, found).unwrap_or_default();
        self.all.push(Link {
            at,
            given,
            kind,
            id: Cow::Borrowed(&given.id),
            name: (!given.name.is_empty()).then_some(Cow::Borrowed(&given.name)),
            mtu: if given.mtu == 0 { DEFAULT_MTU } else { given.mtu },
            mac,
            lower: Vec::new(),
            bond: None,
        });
    }

    fn lower(&self, upper: &Link<'a>, found: &mut Findings) -> Vec<(Path, usize)> {
        let ids = match upper.kind {
            Kind::Bond(bond, _) => {
                if bond.links.is_empty() {
                    found.fault(upper.at.field("bondLinks").says("a bond needs at least one link"));
                }
                upper.at.each("bondLinks", &bond.links).collect()
            }
            Kind::Ethernet(_) => Vec::new(),
            Kind::Vlan(vlan) => vec![(upper.at.field("vlanLink"), &vlan.vlan_link)],
        };
        let resolved = ids.into_iter().filter_map(|(at, id)| {
            let lower = found.check(self.find(id).map_err(|why| at.says(why)))?;
            Some((at, lower))
        });
        resolved.collect()
    }

    pub(super) fn find(&self, id: &str) -> Result<usize, String> {
        self.by_id.get(id).copied().ok_or_else(|| {
            let known = listed(self.by_id.keys().copied());
            format!("no link has the id \"{}\"; the links are {known}", shown(id))
        })
    }

    pub(super) fn node(&self) -> Node<'a> {
        Node::List(self.all.iter().map(|link| self.link_node(link)).collect())
    }

    fn link_node(&self, link: &Link<'a>) -> Node<'a> {
        let mut lower = link.lower.iter().map(|&(_, it)| Node::Text(self.all[it].id.clone()));
        let mac = Some(Node::text(link.mac.clone()));
        let (kind, own) = match &link.kind {
            Kind::Bond(bond, _) => {
                let own = vec![
                    ("ethernet_mac_address", mac),
                    ("bond_mode", Some(Node::text(&bond.mode))),
                    ("bond_xmit_hash_policy", Some(Node::text(&bond.xmit_hash_policy))),
                    ("bond_links", Some(Node::List(lower.collect()))),
                ];
                ("bond", own)
            }
            Kind::Ethernet(kind) => (*kind, vec![("ethernet_mac_address", mac)]),
            Kind::Vlan(vlan) => {
                let tag = Some(Node::Integer(vlan.vlan_id));
                (
                    "vlan",
                    vec![("vlan_mac_address", mac), ("vlan_id", tag), ("vlan_link", lower.next())],
                )
            }
        };
        let common = [
            ("type", Some(Node::text(kind))),
            ("id", Some(Node::Text(link.id.clone()))),
            ("mtu", Some(Node::Integer(link.mtu))),
            ("name", link.name.clone().map(Node::Text)),
        ];
        let mut node = Node::fields(common.into_iter().chain(own));
        if let (Node::Map(fields), Kind::Bond(_, parameters)) = (&mut node, &link.kind) {
            fields.extend(parameters.fields());
        }
        node
    }
}

/// The link's address. That of a NIC has to be the host's, or cloud-init configures nothing at all.
fn mac(
    at: &Path,
    source: Option<&MacAddress>,
    is_nic: bool,
    subject: Subject<'_>,
    found: &mut Findings,
) -> Option<String> {
    let parse = |(at, text): (Path, &str)| parse_mac(text).map_err(|why| at.says(why));
    let mac = found.check(mac_text(at, source, subject).and_then(parse))?;
    if is_nic && subject.lacks_mac(&mac) {
        let lacking = format!("no inspected NIC of host {} has {mac}", subject.host.name);
        let nic = source.map_or("", |source| &source.from_host_interface);
        let of_nic = subject.nic_mac(at, nic).ok().and_then(|text| parse_mac(text).ok());
        if let Some(of_nic) = of_nic.filter(|_| !nic.is_empty()) {
            found.warn(at.says(format_args!("{lacking}, so that of {} is used", shown(nic))));
            return Some(of_nic);
        }
        let remedy = "name one of its NICs in fromHostInterface, or have it inspected again";
        found.unworkable(at.says(format_args!("{lacking}; {remedy}")));
    } else if !is_unicast_mac(&mac) {
        let why = "is all zeros or multicast, which no device can have; use a NIC's";
        found.unworkable(at.says(format_args!("{mac} {why}")));
    }
    Some(mac)
}

/// The text of the first source that is set, and that source's path.
fn mac_text<'a>(
    at: &Path,
    source: Option<&'a MacAddress>,
    subject: Subject<'a>,
) -> Result<(Path, &'a str), Finding> {
    match source {
        Some(MacAddress { literal, .. }) if !literal.is_empty() => {
            Ok((at.field("string"), literal))
        }
        Some(MacAddress { from_host_interface: nic, .. }) if !nic.is_empty() => {
            let at = at.field("fromHostInterface");
            subject.nic_mac(&at, nic).map(|mac| (at, mac))
        }
        Some(MacAddress { from_annotation: Some(lookup), .. }) if !lookup.name.is_empty() => {
            let at = at.field("fromAnnotation");
            subject.annotation(&at, lookup).map(|mac| (at, mac))
        }
        Some(MacAddress { from_nic: Some(wanted), .. }) => {
            let at = at.field("fromNIC");
            nic_match::mac(&at, wanted, subject).map(|mac| (at, mac))
        }
        _ => Err(at.says(
            "bad MAC address: none is given; set string, fromHostInterface, fromAnnotation or fromNIC",
        )),
    }
}
