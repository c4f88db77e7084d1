//! Reads the facts about a machine on a template's behalf.

use std::collections::BTreeSet;

use ferrule_proto::renderer::v1::{Facts, Finding, Lookup, Object, ObjectKind};

use crate::finding::{Path, listed, shown};

/// Facts whose required parts are known to be there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subject<'a> {
    pub(crate) facts: &'a Facts,
    pub(crate) machine: &'a Object,
    pub(crate) metal3_machine: &'a Object,
    pub(crate) host: &'a Object,
}

impl<'a> Subject<'a> {
    /// The object that the field `object` under `at` names, and the template's word for it.
    pub(crate) fn object(
        self,
        at: &Path,
        kind: ObjectKind,
    ) -> Result<(&'a Object, &'static str), Finding> {
        match kind {
            ObjectKind::Machine => Ok((self.machine, "machine")),
            ObjectKind::Metal3Machine => Ok((self.metal3_machine, "metal3machine")),
            ObjectKind::Host => Ok((self.host, "baremetalhost")),
            ObjectKind::Unspecified => {
                Err(at.field("object").says("must be machine, metal3machine or baremetalhost"))
            }
        }
    }

    /// An annotation that the template cannot do without.
    pub(crate) fn annotation(self, at: &Path, lookup: &Lookup) -> Result<&'a str, Finding> {
        let value = |object: &'a Object| {
            object.annotations.get(&lookup.name).filter(|value| !value.is_empty())
        };
        let (object, word) = self.object(at, lookup.object())?;
        value(object).map(String::as_str).ok_or_else(|| {
            let elsewhere = [ObjectKind::Machine, ObjectKind::Metal3Machine, ObjectKind::Host]
                .into_iter()
                .filter_map(|kind| self.object(at, kind).ok())
                .find(|(other, _)| value(other).is_some())
                .map(|(other, word)| format!("; it is on {word} {}", other.name));
            at.says(format_args!(
                "annotation {} not found or empty on {word} {}{}",
                shown(&lookup.name),
                object.name,
                elsewhere.unwrap_or_default()
            ))
        })
    }

    pub(crate) fn nic_mac(self, at: &Path, name: &str) -> Result<&'a str, Finding> {
        let (nics, host) = (&self.facts.nics, &self.host.name);
        if nics.is_empty() {
            return Err(at.says(format_args!(
                "NICs list not populated: host {host} has no inspection data to find {} in",
                shown(name)
            )));
        }
        let nic = nics.iter().find(|nic| nic.name == name);
        nic.map(|nic| nic.mac_address.as_str()).ok_or_else(|| {
            // Inspection lists a dual-stack NIC once per address.
            let names: BTreeSet<_> = nics.iter().map(|nic| nic.name.as_str()).collect();
            let (name, names) = (shown(name), listed(names));
            at.says(format_args!("NIC name not found {name}; host {host} has {names}"))
        })
    }

    pub(crate) fn boot_mac(self, at: &Path) -> Result<&'a str, Finding> {
        match self.facts.boot_mac_address.as_str() {
            "" => {
                Err(at.says(format_args!("host {} spec.bootMACAddress is empty", self.host.name)))
            }
            mac => Ok(mac),
        }
    }

    /// The name at inspection of the NIC with this address. Inspection also lists the VLANs on a
    /// NIC, with the same address and longer names.
    pub(crate) fn nic_name(self, mac: &str) -> Option<&'a str> {
        let nics = self.facts.nics.iter().filter(|nic| is_same_mac(&nic.mac_address, mac));
        nics.map(|nic| nic.name.as_str()).filter(|name| !name.is_empty()).min_by_key(|it| it.len())
    }

    /// Whether inspection found NICs, and the host neither has nor boots from this address.
    pub(crate) fn lacks_mac(self, mac: &str) -> bool {
        let Facts { nics, boot_mac_address, .. } = self.facts;
        let mut known = nics.iter().map(|nic| &nic.mac_address).chain([boot_mac_address]);
        !nics.is_empty() && !known.any(|known| is_same_mac(known, mac))
    }
}

fn is_same_mac(known: &str, mac: &str) -> bool {
    known.replace('-', ":").eq_ignore_ascii_case(mac)
}
