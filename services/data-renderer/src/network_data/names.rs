//! What each link's device is called on the server, and the references to it.
//!
//! cloud-init calls an ethernet by its `name` or else as the system does, a bond `bond<n>`, and a
//! VLAN `<parent>.<id>`. So each name is a base, which is an ethernet's or a bond's, and a suffix.
//! Releases after 25.1 call a bond by its `name` if it has one, and the result must suit both.

use std::collections::{BTreeMap, BTreeSet};

use super::links::{Kind, Link};
use crate::{
    finding::{Findings, listed, shown},
    machine::Subject,
};

/// The kernel's `IFNAMSIZ`, less the final zero.
const MAX_NAME: usize = 15;

pub(super) fn settle<'a>(
    links: &mut [Link<'a>],
    order: &[usize],
    subject: Subject<'a>,
    found: &mut Findings,
) {
    let mut names = Names::new(links, order, subject, found);
    names.fit_lengths();
    names.mend_stacked_vlans();
    for bond in 0..names.links.len() {
        names.mend_members_named_by(bond);
    }
    names.check_clashes();
    names.settle_given_names();
}

struct Names<'a, 'n> {
    links: &'n mut [Link<'a>],
    /// For each link, the ethernet or bond under it (or itself), and what it adds to that's name.
    parts: Vec<(usize, String)>,
    /// For each ethernet and bond, its name. An ethernet's is unknown without inspection.
    bases: Vec<Option<String>>,
    /// For each ethernet and bond, the link on it that has the longest suffix.
    longest: Vec<usize>,
    /// What a NIC cannot be renamed to.
    taken: BTreeSet<String>,
    /// The number to try next, for a name that has to be made up.
    next_number: usize,
    subject: Subject<'a>,
    found: &'n mut Findings,
}

impl<'a, 'n> Names<'a, 'n> {
    fn new(
        links: &'n mut [Link<'a>],
        order: &[usize],
        subject: Subject<'a>,
        found: &'n mut Findings,
    ) -> Self {
        let mut parts: Vec<_> = (0..links.len()).map(|it| (it, String::new())).collect();
        let mut longest: Vec<_> = (0..links.len()).collect();
        for &index in order {
            if let (Kind::Vlan(vlan), [(_, parent)]) = (&links[index].kind, &links[index].lower[..])
            {
                let (base, suffix) = &parts[*parent];
                let (base, suffix) = (*base, format!("{suffix}.{}", vlan.vlan_id));
                if suffix.len() > parts[longest[base]].1.len() {
                    longest[base] = index;
                }
                parts[index] = (base, suffix);
            }
        }
        // Bonds come first, so a bond's place is its number.
        let base = |(index, link): (usize, &Link<'_>)| match link.kind {
            Kind::Bond(..) => Some(format!("bond{index}")),
            Kind::Ethernet(_) => {
                link.name.as_deref().or_else(|| subject.nic_name(&link.mac)).map(str::to_owned)
            }
            Kind::Vlan(_) => None,
        };
        let bases: Vec<_> = links.iter().enumerate().map(base).collect();
        let taken = (bases.iter().flatten().cloned())
            .chain(links.iter().map(|link| link.given.name.clone()))
            .chain(subject.facts.nics.iter().map(|nic| nic.name.clone()))
            .collect();
        Self { links, parts, bases, longest, taken, next_number: 0, subject, found }
    }

    fn device(&self, link: usize) -> Option<String> {
        let (base, suffix) = &self.parts[link];
        Some(format!("{}{suffix}", self.bases[*base].as_ref()?))
    }

    /// The device's name for a cloud-init that calls a bond by its `name`.
    fn device_if_named(&self, link: usize) -> Option<String> {
        let (base, suffix) = &self.parts[link];
        let name = self.links[*base].name.as_ref();
        name.map(|name| format!("{name}{suffix}")).or_else(|| self.device(link))
    }

    /// Whether every cloud-init calls the device this.
    fn is_called(&self, link: usize, name: &str) -> bool {
        [self.device(link), self.device_if_named(link)].iter().all(|it| it.as_deref() == Some(name))
    }

    /// Renames a NIC to its link's id if that will do, and else to `nic<n>`.
    fn rename(&mut self, base: usize) -> String {
        let room = MAX_NAME.saturating_sub(self.parts[self.longest[base]].1.len());
        let mut name = self.links[base].given.id.clone();
        if name.len() > room || name.contains('.') || !is_device_name(&name) {
            name.clear();
        }
        while name.is_empty() || !self.taken.insert(name.clone()) {
            name = format!("nic{}", self.next_number);
            self.next_number += 1;
        }
        self.bases[base] = Some(name.clone());
        self.links[base].name = Some(name.clone().into());
        name
    }

    /// Makes the device's name the same under every cloud-init and system, and gives it.
    fn pin(&mut self, link: usize) -> String {
        let base = self.parts[link].0;
        match (&self.links[base].kind, self.bases[base].clone()) {
            (Kind::Ethernet(_), None) => {
                let name = self.rename(base);
                if name != self.links[base].given.id {
                    self.found.warn(self.links[base].at.says(format_args!(
                        "the NIC is renamed {name}, so that other links can refer to it; \
                         set name to choose another"
                    )));
                }
            }
            (Kind::Ethernet(_), Some(name)) => self.links[base].name = Some(name.into()),
            (_, name) => {
                self.links[base].name.take_if(|given| Some(&**given) != name.as_deref());
            }
        }
        self.device(link).unwrap_or_default()
    }

    /// Shortens the name of each NIC that leaves no room for its VLANs, unless the user chose it.
    fn fit_lengths(&mut self) {
        for base in 0..self.links.len() {
            let too_long = self.device(self.longest[base]).filter(|name| name.len() > MAX_NAME);
            let link = &self.links[base];
            if let (Kind::Ethernet(_), None, Some(too_long)) = (&link.kind, &link.name, too_long) {
                let name = self.rename(base);
                self.found.warn(self.links[base].at.says(format_args!(
                    "the NIC is renamed {name}, since {} would be longer than the {MAX_NAME} \
                     characters that Linux allows; set name to choose another",
                    shown(&too_long)
                )));
            }
        }
    }

    /// Where another link is built on a VLAN, cloud-init refers to that VLAN by its parent's id,
    /// not its parent's name. So the two are made the same.
    fn mend_stacked_vlans(&mut self) {
        let lower = self.links.iter().flat_map(|link| &link.lower).map(|&(_, it)| &self.links[it]);
        let vlans = lower.filter(|link| matches!(link.kind, Kind::Vlan(_)));
        let parents: BTreeSet<_> = vlans.flat_map(|vlan| &vlan.lower).map(|&(_, it)| it).collect();
        for &parent in &parents {
            if !self.is_called(parent, &self.links[parent].id) {
                self.links[parent].id = self.pin(parent).into();
            }
        }
        let names: BTreeSet<_> = parents.iter().map(|&it| self.links[it].id.clone()).collect();
        let mut ids: BTreeSet<_> = self.links.iter().map(|link| link.id.clone()).collect();
        for (index, link) in self.links.iter_mut().enumerate() {
            if names.contains(&link.id) && !parents.contains(&index) {
                let mut spares = (index..).map(|number| format!("{}-{number}", link.id));
                link.id =
                    spares.find(|id| ids.insert(id.clone().into())).unwrap_or_default().into();
            }
        }
    }

    /// A parameter such as `primary` goes to the kernel as it is, so it has to name a device.
    fn mend_members_named_by(&mut self, bond: usize) {
        let Kind::Bond(_, parameters) = &self.links[bond].kind else { return };
        let members: Vec<_> = self.links[bond].lower.iter().map(|&(_, it)| it).collect();
        for (option, at, wanted) in parameters.naming_members() {
            let wanted = wanted.as_str();
            if members.iter().any(|&member| self.is_called(member, wanted)) {
                continue;
            }
            let by_id = members.iter().find(|&&it| self.links[it].given.id == wanted);
            let by_name = members.iter().find(|&&it| {
                let link = &self.links[it];
                let is_nic = matches!(link.kind, Kind::Ethernet(_));
                link.given.name == wanted
                    || self.device(it).as_deref() == Some(wanted)
                    || is_nic && self.subject.nic_name(&link.mac) == Some(wanted)
            });
            if let Some(&member) = by_id.or(by_name) {
                let device = self.pin(member);
                if let Kind::Bond(_, parameters) = &mut self.links[bond].kind {
                    parameters.replace(option, device);
                }
                continue;
            }
            let ids = listed(members.iter().map(|&it| self.links[it].given.id.as_str()));
            let says = |verb| {
                at.says(format_args!(
                    "{} {verb} member of the bond; use one of {ids}",
                    shown(wanted)
                ))
            };
            if members.iter().all(|&member| self.device(member).is_some()) {
                self.found.unworkable(says("is no"));
            } else {
                self.found.warn(says("works only if the system has that name for a"));
            }
        }
    }

    fn check_clashes(&mut self) {
        let mut devices = BTreeMap::new();
        for (index, link) in self.links.iter().enumerate() {
            let Some(name) = self.device(index) else { continue };
            let base = &self.links[self.parts[index].0];
            let at = base.at.field("name");
            let first = &self.links[*devices.entry(name.clone()).or_insert(index)];
            let is_nic = |link: &Link<'_>| matches!(link.kind, Kind::Ethernet(_));
            if name.len() > MAX_NAME {
                let (at, remedy) = if is_nic(base) {
                    (&at, "set a shorter name")
                } else {
                    (&link.at, "stack fewer VLANs")
                };
                self.found.unworkable(at.says(format_args!(
                    "link {} would be the device {}, and Linux allows {MAX_NAME} characters; {remedy}",
                    shown(&link.given.id),
                    shown(&name)
                )));
            } else if is_nic(link) && link.name.is_some() && !is_device_name(&name) {
                let why =
                    format_args!("a NIC cannot be called \"{}\"; set another name", shown(&name));
                self.found.unworkable(at.says(why));
            }
            // One NIC or one VLAN that is listed twice has been reported as that.
            let is_repeat = is_nic(link) == is_nic(first)
                && (!is_nic(link) || link.mac.eq_ignore_ascii_case(&first.mac));
            if first.given.id != link.given.id && !is_repeat {
                self.found.unworkable(link.at.says(format_args!(
                    "link {} would be the device {} too; set another name on the ethernet",
                    shown(&first.given.id),
                    shown(&name)
                )));
            }
        }
    }

    /// Says where a bond's or a VLAN's `name` is not honoured, and drops those of bonds if they
    /// would do harm where they are.
    fn settle_given_names(&mut self) {
        let mut devices = BTreeSet::new();
        let mut named = (0..self.links.len()).filter_map(|link| self.device_if_named(link));
        let are_sound = named.all(|name| is_device_name(&name) && devices.insert(name));
        for index in 0..self.links.len() {
            let (device, given) = (self.device(index), &self.links[index].given.name);
            if given.is_empty() || device.as_ref() == Some(given) {
                continue;
            }
            let (link, device) = (&mut self.links[index], device.as_deref().map(shown));
            let device = device.unwrap_or_else(|| "after its parent and its id".to_owned());
            let who = match link.kind {
                Kind::Ethernet(_) => continue,
                Kind::Vlan(_) => "cloud-init takes no name for a VLAN, and calls it",
                Kind::Bond(..) if are_sound && link.name.is_some() => {
                    "cloud-init up to 25.1 takes no name for a bond, and calls it"
                }
                Kind::Bond(..) => {
                    link.name = None;
                    "not every cloud-init could build the links with this name, so the bond is called"
                }
            };
            self.found.warn(link.at.field("name").says(format_args!("{who} {device}")));
        }
    }
}

/// Whether the kernel, systemd and netplan all take this for the name of a new device.
fn is_device_name(name: &str) -> bool {
    name.len() <= MAX_NAME
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        && !["lo", "all", "default"].contains(&name)
}
