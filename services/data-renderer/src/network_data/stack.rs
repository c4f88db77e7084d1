//! Which links are built on which, and what the kernel asks of such a stack.

use std::{collections::BTreeMap, ops::RangeInclusive};

use super::links::{DEFAULT_MTU, Kind, Link};
use crate::finding::{Findings, shown};

/// The kernel's `MAX_NEST_DEV`.
const MAX_LEVELS: usize = 8;
const VLAN_IDS: RangeInclusive<i64> = 0..=4094;
const MTUS: RangeInclusive<i64> = 68..=65535;

/// The links, each after those that it is built on. Nothing if there is no such order.
pub(super) fn order(links: &[Link<'_>], found: &mut Findings) -> Option<Vec<usize>> {
    let (mut order, mut is_placed) = (Vec::new(), vec![false; links.len()]);
    for _ in 0..MAX_LEVELS {
        let is_next = |&index: &usize| {
            !is_placed[index] && links[index].lower.iter().all(|&(_, lower)| is_placed[lower])
        };
        let level: Vec<_> = (0..links.len()).filter(is_next).collect();
        for &index in &level {
            is_placed[index] = true;
        }
        order.extend(level);
    }
    for (index, link) in links.iter().enumerate() {
        let Some((at, lower)) = link.lower.iter().find(|&&(_, it)| !is_placed[it]) else {
            continue;
        };
        let id = shown(&link.id);
        if *lower == index {
            found.fault(at.says(format_args!("{id} cannot be built on itself")));
        } else {
            found.unworkable(at.says(format_args!(
                "{id} is on a link that is built on itself, or on more than {MAX_LEVELS} levels"
            )));
        }
    }
    // The first link past the limit rests only on links within it.
    let too_high = links.iter().zip(&is_placed).find(|(link, is_placed_itself)| {
        !**is_placed_itself && link.lower.iter().all(|&(_, it)| is_placed[it])
    });
    if let Some((link, _)) = too_high {
        found.unworkable(link.at.says(format_args!("Linux stacks at most {MAX_LEVELS} links")));
    }
    (order.len() == links.len()).then_some(order)
}

/// Checks that no two links are one device, and gives each member its bond.
pub(super) fn check(links: &mut [Link<'_>], found: &mut Findings) {
    let (mut nics, mut tags) = (BTreeMap::new(), BTreeMap::new());
    for (index, link) in links.iter().enumerate() {
        let other = |first: usize| (first != index).then(|| shown(&links[first].id));
        match (&link.kind, link.lower.first()) {
            (Kind::Ethernet(_), _) if !link.mac.is_empty() => {
                if let Some(other) = other(*nics.entry(link.mac.to_lowercase()).or_insert(index)) {
                    found.unworkable(link.at.field("macAddress").says(format_args!(
                        "ethernet {other} has {} too, and a NIC can be only one link; \
                         put the networks of both on {other}",
                        link.mac
                    )));
                }
            }
            (Kind::Vlan(vlan), Some(&(_, parent))) => {
                let (at, tag) = (link.at.field("vlanID"), vlan.vlan_id);
                if !VLAN_IDS.contains(&tag) {
                    found.unworkable(at.says(format_args!("{tag} is no VLAN id; use 1 to 4094")));
                } else if let Some(other) = other(*tags.entry((parent, tag)).or_insert(index)) {
                    found.unworkable(at.says(format_args!(
                        "{other} is VLAN {tag} on the same link; put the networks of both on {other}"
                    )));
                }
            }
            _ => {}
        }
    }
    for index in 0..links.len() {
        if matches!(links[index].kind, Kind::Bond(..)) {
            enlist(links, index, found);
        }
    }
}

fn enlist(links: &mut [Link<'_>], bond: usize, found: &mut Findings) {
    for (at, member) in links[bond].lower.clone() {
        let first = *links[member].bond.get_or_insert(bond);
        let id = shown(&links[member].id);
        if first != bond {
            let other = shown(&links[first].id);
            found.unworkable(at.says(format_args!(
                "{id} is a member of bond {other}, and can be in only one; take it out of either"
            )));
        }
        // cloud-init copies a bond's options to its members, and the later of the two wins.
        if let (Kind::Bond(_, outer), Kind::Bond(_, inner)) =
            (&links[bond].kind, &links[member].kind)
            && (member < bond || !inner.sets_all_of(outer))
        {
            found.unworkable(at.says(format_args!(
                "cloud-init would give bond {id} the options of this one; list {id} after it, \
                 and set on {id} each parameter that this one has"
            )));
        }
    }
}

/// The kernel gives a member its bond's MTU, and lets no VLAN have more than its parent. A member
/// that is then set lower again drops the bond's large packets, so it is rendered with the bond's.
pub(super) fn fit_mtus(links: &mut [Link<'_>], order: &[usize], found: &mut Findings) {
    for &index in order.iter().rev() {
        let (at, own) = (links[index].at.field("mtu"), links[index].mtu);
        if !MTUS.contains(&own) {
            found.unworkable(at.says(format_args!("{own} is no MTU; use 68 to 65535")));
        }
        let Some(bond) = links[index].bond.map(|bond| &links[bond]) else { continue };
        let (id, mtu) = (shown(&bond.id), bond.mtu);
        let differs = at.says(format_args!(
            "a member gets the MTU of its bond, and {id} has {mtu}, not {own}; give both the same"
        ));
        match own {
            // The API server fills in the default, so it says nothing of what the user wants.
            DEFAULT_MTU => links[index].mtu = own.max(mtu),
            _ if own < mtu => found.unworkable(differs),
            _ if own > mtu => found.warn(differs),
            _ => {}
        }
    }
    for link in links.iter().filter(|link| matches!(link.kind, Kind::Vlan(_))) {
        let Some(parent) = link.lower.first().map(|&(_, parent)| &links[parent]) else { continue };
        let most = parent.bond.map_or(parent.mtu, |bond| links[bond].mtu);
        if link.mtu > most {
            found.unworkable(link.at.field("mtu").says(format_args!(
                "{} is more than the {most} of its parent {}; raise that, or lower this",
                link.mtu,
                shown(&parent.id)
            )));
        }
    }
}
