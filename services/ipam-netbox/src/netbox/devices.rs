//! Reads servers from NetBox's devices, for `ferrule hosts import`.

use std::{collections::HashMap, net::IpAddr};

use ipnet::IpNet;
use serde::Deserialize;

use super::{Filters, filter, http::Http, objects::Listed};
use crate::Connection;

/// Which devices to read. Each list holds slugs, and is empty for any.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Any of these sites.
    pub sites: Vec<String>,
    /// Any of these roles.
    pub roles: Vec<String>,
    /// All of these tags.
    pub tags: Vec<String>,
}

/// A device.
#[derive(Clone, Debug, Default)]
pub struct Device {
    /// Its id in NetBox.
    pub id: u64,
    /// Its name, if it has one.
    pub name: Option<String>,
    /// Its status, such as `active`.
    pub status: String,
    /// Its rack's name.
    pub rack: Option<String>,
    /// Its out-of-band address.
    pub bmc: Option<IpAddr>,
    /// Its interfaces that have a MAC address, but for virtual and management ones.
    pub nics: Vec<Nic>,
}

/// A physical interface of a device.
#[derive(Clone, Debug)]
pub struct Nic {
    /// Its name.
    pub name: String,
    /// Its MAC address.
    pub mac: String,
    /// The slugs of its tags.
    pub tags: Vec<String>,
}

#[derive(Deserialize)]
struct ListedDevice {
    id: u64,
    name: Option<String>,
    status: Choice,
    rack: Option<Named>,
    oob_ip: Option<Address>,
}

#[derive(Deserialize)]
struct Interface {
    id: u64,
    name: String,
    device: Id,
    #[serde(rename = "type")]
    type_: Choice,
    mgmt_only: bool,
    mac_address: Option<String>,
    tags: Vec<Tag>,
}

#[derive(Deserialize)]
struct Id {
    id: u64,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Tag {
    slug: String,
}

#[derive(Deserialize)]
struct Choice {
    value: String,
}

#[derive(Deserialize)]
struct Address {
    address: String,
}

impl Listed for ListedDevice {
    const PATH: &str = "dcim/devices";
    const FIELDS: &str = "id,name,status,rack,oob_ip";
    fn id(&self) -> u64 {
        self.id
    }
}

impl Listed for Interface {
    const PATH: &str = "dcim/interfaces";
    const FIELDS: &str = "id,name,device,type,mgmt_only,mac_address,tags";
    fn id(&self) -> u64 {
        self.id
    }
}

/// The selected devices, in the order of their ids. NetBox refuses a slug that it does not know.
pub async fn read(
    connection: &Connection,
    selection: &Selection,
) -> Result<Vec<Device>, Box<dyn std::error::Error>> {
    let http = Http::new(connection).await?;
    let Selection { sites, roles, tags } = selection;
    let filters = [("site", sites), ("role", roles), ("tag", tags)].into_iter();
    let filters: Filters =
        filters.flat_map(|(name, all)| all.iter().map(move |it| filter(name, it))).collect();
    let listed = http.all::<ListedDevice>(&filters).await?;

    let servers: Vec<_> = listed.iter().filter(|it| it.oob_ip.is_some()).collect();
    let mut nics = HashMap::<_, Vec<_>>::new();
    // A few at a time, as web servers limit the length of a URL.
    for some in servers.chunks(100) {
        let filters = some.iter().map(|device| filter("device_id", device.id)).collect();
        for it in http.all::<Interface>(&filters).await? {
            let is_physical =
                !it.mgmt_only && !["virtual", "bridge", "lag"].contains(&&*it.type_.value);
            let is_asked_for = some.iter().any(|device| device.id == it.device.id);
            if let Some(mac) = it.mac_address.filter(|_| is_physical && is_asked_for) {
                let tags = it.tags.into_iter().map(|tag| tag.slug).collect();
                nics.entry(it.device.id).or_default().push(Nic { name: it.name, mac, tags });
            }
        }
    }
    let devices = listed.into_iter().map(|it| Device {
        id: it.id,
        name: it.name,
        status: it.status.value,
        rack: it.rack.map(|rack| rack.name),
        bmc: it.oob_ip.and_then(|ip| Some(ip.address.parse::<IpNet>().ok()?.addr())),
        nics: nics.remove(&it.id).unwrap_or_default(),
    });
    Ok(devices.collect())
}
