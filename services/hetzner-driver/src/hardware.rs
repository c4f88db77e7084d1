//! What the rescue system's tools say of a server, in the form of a host's `status.hardware`.

use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const DISKS: &str = "lsblk --json --bytes --paths --output NAME,TYPE,SIZE,VENDOR,MODEL,SERIAL,WWN,HCTL,ROTA,FSTYPE,UUID,PARTTYPE";
pub const NICS: &str = "ip -json address";
pub const SYSTEM: &str = "export LC_ALL=C; lscpu && lsmem --bytes --summary=only";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Hardware {
    hostname: String,
    cpu: Cpu,
    ram_mebibytes: u64,
    nics: Vec<Nic>,
    pub storage: Vec<Disk>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Cpu {
    arch: String,
    model: String,
    count: u64,
    flags: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Nic {
    name: String,
    mac: String,
    ip: String,
    pxe: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Disk {
    /// As it was then. The next boot may give it another.
    pub name: String,
    #[serde(rename = "type")]
    kind: String,
    pub size_bytes: u64,
    pub rotational: bool,
    pub vendor: String,
    pub model: String,
    pub serial_number: String,
    pub wwn: String,
    pub hctl: String,
}

/// A block device as `lsblk` lists it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Device {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    size: u64,
    rota: bool,
    vendor: Option<String>,
    model: Option<String>,
    serial: Option<String>,
    hctl: Option<String>,
    pub wwn: Option<String>,
    pub fstype: Option<String>,
    pub uuid: Option<String>,
    pub parttype: Option<String>,
    pub children: Vec<Device>,
}

/// The disks in the output of [`DISKS`].
pub fn devices(text: &str) -> Result<Vec<Device>, String> {
    #[derive(Deserialize)]
    struct Listing {
        blockdevices: Vec<Device>,
    }
    let listing: Listing =
        serde_json::from_str(text).map_err(|it| format!("cannot read what lsblk says: {it}"))?;
    let is_disk = |it: &Device| it.kind == "disk" && it.size > 0 && !it.name.contains("ram");
    Ok(listing.blockdevices.into_iter().filter(is_disk).collect())
}

impl Device {
    pub fn disk(&self) -> Disk {
        let text = |it: &Option<String>| it.as_deref().unwrap_or_default().trim().to_owned();
        let kind = match self.rota {
            true => "HDD",
            false if self.name.contains("nvme") => "NVME",
            false => "SSD",
        };
        Disk {
            name: self.name.clone(),
            kind: kind.into(),
            size_bytes: self.size,
            rotational: self.rota,
            vendor: text(&self.vendor),
            model: text(&self.model),
            serial_number: text(&self.serial),
            wwn: text(&self.wwn),
            hctl: text(&self.hctl),
        }
    }
}

impl Hardware {
    /// From the output of [`SYSTEM`], [`NICS`] and [`DISKS`]. `address` is the server's main one.
    pub fn parse(
        hostname: &str,
        address: Ipv4Addr,
        [system, nics, disks]: [&str; 3],
    ) -> Result<Self, String> {
        let field = |name: &str| {
            let found =
                system.lines().find_map(|it| it.trim_start().strip_prefix(name)?.strip_prefix(':'));
            found.unwrap_or_default().trim()
        };
        let number = |name| {
            field(name).parse::<u64>().map_err(|_| format!("lscpu and lsmem do not give {name:?}"))
        };
        let links: Vec<Value> =
            serde_json::from_str(nics).map_err(|it| format!("cannot read what ip says: {it}"))?;
        let nics = links.iter().filter(|it| it["link_type"] == "ether").filter_map(|link| {
            let mut all = link["addr_info"].as_array().into_iter().flatten();
            let own = all.find(|it| it["family"] == "inet").and_then(|it| it["local"].as_str());
            Some(Nic {
                name: link["ifname"].as_str()?.into(),
                mac: link["address"].as_str()?.into(),
                ip: own.unwrap_or_default().into(),
                pxe: own.is_some_and(|it| it.parse() == Ok(address)),
            })
        });
        Ok(Self {
            hostname: hostname.into(),
            cpu: Cpu {
                arch: field("Architecture").into(),
                model: field("Model name").into(),
                count: number("CPU(s)")?,
                flags: field("Flags").split_whitespace().map(Into::into).collect(),
            },
            ram_mebibytes: number("Total online memory")? >> 20,
            nics: nics.collect(),
            storage: devices(disks)?.iter().map(Device::disk).collect(),
        })
    }
}
