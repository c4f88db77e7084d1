//! Tests on what inspection found.

use std::fmt;

use ferrule_proto::selector::v1::{
    Disk, DiskSelector, Hardware, HardwareSelector, InvalidSelector, Nic, NicSelector,
};

use super::quantity::Quantity;

/// Every subset of a list's entries is tested, so the list has to be short.
const MAX_ENTRIES: usize = 8;

/// It prints as what a host must have, such as "at least 32 CPUs".
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Requirement<'a> {
    Architecture(&'a str),
    Cpus(u32),
    Memory(Quantity<'a>),
    CpuFlag(&'a String),
    Vendor(&'a str),
    Disks(Vec<Disks<'a>>),
    Nics(Vec<Nics<'a>>),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Disks<'a> {
    count: u32,
    min_size: Option<Quantity<'a>>,
    kind: &'a str,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Nics<'a> {
    count: u32,
    min_speed_gbps: u32,
    switch_name: &'a str,
}

pub fn parse(selector: &HardwareSelector) -> Result<Vec<Requirement<'_>>, InvalidSelector> {
    let HardwareSelector { architecture, min_cpus, min_memory, cpu_flags, vendor, disks, nics } =
        selector;
    for (field, length) in [("disks", disks.len()), ("nics", nics.len())] {
        if length > MAX_ENTRIES {
            return Err(invalid(field, format!("may have at most {MAX_ENTRIES} entries")));
        }
    }
    let disks: Vec<_> = disks.iter().enumerate().map(Disks::parse).collect::<Result<_, _>>()?;
    let nics: Vec<_> = nics.iter().map(Nics::new).collect();
    let mut all = Vec::new();
    all.extend((!architecture.is_empty()).then_some(Requirement::Architecture(architecture)));
    all.extend((*min_cpus > 0).then_some(Requirement::Cpus(*min_cpus)));
    all.extend(quantity("min_memory", min_memory)?.map(Requirement::Memory));
    all.extend(cpu_flags.iter().map(Requirement::CpuFlag));
    all.extend((!vendor.is_empty()).then_some(Requirement::Vendor(vendor)));
    all.extend((!disks.is_empty()).then_some(Requirement::Disks(disks)));
    all.extend((!nics.is_empty()).then_some(Requirement::Nics(nics)));
    Ok(all)
}

fn quantity<'a>(field: &str, text: &'a str) -> Result<Option<Quantity<'a>>, InvalidSelector> {
    let quantity = (!text.is_empty()).then(|| Quantity::parse(text));
    quantity.transpose().map_err(|message| invalid(field, message))
}

fn invalid(field: &str, message: String) -> InvalidSelector {
    InvalidSelector { field: format!("hardware.{field}"), message }
}

/// An architecture as Kubernetes names it. Inspection uses the kernel's names.
pub fn architecture(name: &str) -> &str {
    match name {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    }
}

impl Requirement<'_> {
    /// `None` if the hardware lacks the facts to tell.
    pub fn holds(&self, hardware: &Hardware) -> Option<bool> {
        let Hardware { architecture: own, cpus, memory_bytes, vendor, .. } = hardware;
        match self {
            Self::Architecture(wanted) => {
                (!own.is_empty()).then(|| architecture(own) == architecture(wanted))
            }
            Self::Cpus(least) => (*cpus > 0).then_some(cpus >= least),
            Self::Memory(least) => (*memory_bytes > 0).then_some(*memory_bytes >= least.bytes),
            Self::CpuFlag(flag) => {
                let has_it = hardware.cpu_flags.contains(flag);
                (has_it || hardware.cpu_flags_known).then_some(has_it)
            }
            Self::Vendor(part) => (!vendor.is_empty()).then(|| {
                let mut parts = vendor.as_bytes().windows(part.len());
                parts.any(|it| it.eq_ignore_ascii_case(part.as_bytes()))
            }),
            Self::Disks(entries) => suffice(&hardware.disks, entries),
            Self::Nics(entries) => suffice(&hardware.nics, entries),
        }
    }
}

/// Asks for a number of like devices.
trait Entry {
    type Device;

    fn count(&self) -> u32;

    /// A test on a fact that the device lacks comes out as `unknown`.
    fn accepts(&self, device: &Self::Device, unknown: bool) -> bool;
}

/// Whether each entry can have devices of its own. By Hall's theorem it can, if every set of
/// entries accepts as many devices as it asks for.
fn suffice<E: Entry>(devices: &[E::Device], entries: &[E]) -> Option<bool> {
    let enough = |unknown| {
        (1..1_u32 << entries.len()).all(|set| {
            let members = || (0..).zip(entries).filter(|(bit, _)| set >> bit & 1 == 1);
            let accepted = |it: &&E::Device| members().any(|(_, entry)| entry.accepts(it, unknown));
            let wanted: u64 = members().map(|(_, entry)| u64::from(entry.count())).sum();
            devices.iter().filter(accepted).count() as u64 >= wanted
        })
    };
    if enough(false) { Some(true) } else { (!devices.is_empty() && !enough(true)).then_some(false) }
}

impl<'a> Disks<'a> {
    fn parse((index, entry): (usize, &'a DiskSelector)) -> Result<Self, InvalidSelector> {
        let kind = entry.r#type.as_str();
        if !matches!(kind, "" | "HDD" | "SSD" | "NVME") {
            let message = format!("{kind:?} is not one of HDD, SSD, NVME");
            return Err(invalid(&format!("disks[{index}].type"), message));
        }
        let min_size = quantity(&format!("disks[{index}].min_size"), &entry.min_size)?;
        Ok(Self { count: entry.count.max(1), min_size, kind })
    }
}

impl Entry for Disks<'_> {
    type Device = Disk;

    fn count(&self) -> u32 {
        self.count
    }

    fn accepts(&self, disk: &Disk, unknown: bool) -> bool {
        is_at_least(disk.size_bytes, self.min_size.map_or(0, |size| size.bytes), unknown)
            && is_named(&disk.r#type, self.kind, unknown)
    }
}

impl<'a> Nics<'a> {
    fn new(entry: &'a NicSelector) -> Self {
        let NicSelector { count, min_speed_gbps, switch_name } = entry;
        Self { count: (*count).max(1), min_speed_gbps: *min_speed_gbps, switch_name }
    }
}

impl Entry for Nics<'_> {
    type Device = Nic;

    fn count(&self) -> u32 {
        self.count
    }

    fn accepts(&self, nic: &Nic, unknown: bool) -> bool {
        is_at_least(nic.speed_gbps.into(), self.min_speed_gbps.into(), unknown)
            && is_named(&nic.switch_name, self.switch_name, unknown)
    }
}

fn is_at_least(fact: u64, least: u64, unknown: bool) -> bool {
    fact >= least || fact == 0 && unknown
}

fn is_named(fact: &str, wanted: &str, unknown: bool) -> bool {
    wanted.is_empty() || fact == wanted || fact.is_empty() && unknown
}

impl fmt::Display for Requirement<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn list(entries: &[impl ToString]) -> String {
            entries.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ")
        }
        match self {
            Self::Architecture(name) => write!(f, "the architecture {name}"),
            Self::Cpus(least) => write!(f, "at least {least} CPU{}", plural(*least)),
            Self::Memory(least) => write!(f, "at least {least} of memory"),
            Self::CpuFlag(flag) => write!(f, "the CPU flag {flag}"),
            Self::Vendor(part) => write!(f, "the vendor {part}"),
            Self::Disks(entries) => f.write_str(&list(entries)),
            Self::Nics(entries) => f.write_str(&list(entries)),
        }
    }
}

impl fmt::Display for Disks<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { count, min_size, kind } = self;
        let space = if kind.is_empty() { "" } else { " " };
        write!(f, "{count} {kind}{space}disk{}", plural(*count))?;
        min_size.map_or(Ok(()), |size| write!(f, " of at least {size}"))
    }
}

impl fmt::Display for Nics<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} NIC{}", self.count, plural(self.count))?;
        if self.min_speed_gbps > 0 {
            write!(f, " of at least {} Gbps", self.min_speed_gbps)?;
        }
        if !self.switch_name.is_empty() {
            write!(f, " on switch {}", self.switch_name)?;
        }
        Ok(())
    }
}

fn plural(count: u32) -> &'static str {
    if count == 1 { "" } else { "s" }
}
