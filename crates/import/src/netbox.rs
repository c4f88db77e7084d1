//! Makes rows of NetBox's devices.

use std::net::IpAddr;

use ferrule_ipam_netbox::devices::{Device, Nic};

use crate::{Import, row::Row};

/// On the interface that a device boots from.
const PXE_TAG: &str = "pxe";
/// The statuses of a device that is racked and meant to work.
const IN_SERVICE: [&str; 2] = ["active", "staged"];

impl Import {
    /// Adds the devices that are in service and have an out-of-band address. In `bmc`, `{ip}` stands
    /// for that address.
    pub fn add_devices(&mut self, devices: &[Device], bmc: &str) {
        for device in devices {
            let place = format!("device {}", device.id);
            let name = device.name.clone().unwrap_or_default();
            let mut skip =
                |why: &str| self.warnings.push(format!("{place} ({name}) is left out: {why}"));
            let ip = match device.bmc {
                None => {
                    skip("it has no out-of-band IP address");
                    continue;
                }
                Some(_) if !IN_SERVICE.contains(&&*device.status) => {
                    skip(&format!("its status is {}", device.status));
                    continue;
                }
                Some(IpAddr::V4(ip)) => ip.to_string(),
                Some(IpAddr::V6(ip)) => format!("[{ip}]"),
            };
            match boot_nic(&device.nics) {
                Ok(nic) => self.rows.push(Row {
                    place,
                    name,
                    bmc: bmc.replace("{ip}", &ip),
                    mac: nic.map(|nic| nic.mac.clone()).unwrap_or_default(),
                    rack: device.rack.clone().unwrap_or_default(),
                    ..Row::default()
                }),
                Err(several) => self.errors.push(format!(
                    "{place} ({name}) could boot from {several}; give exactly one of them the tag {PXE_TAG}"
                )),
            }
        }
    }
}

/// The NIC with the tag, or else the only one. The error lists the candidates.
fn boot_nic(nics: &[Nic]) -> Result<Option<&Nic>, String> {
    let is_tagged = |nic: &Nic| nic.tags.iter().any(|tag| tag == PXE_TAG);
    let has_tagged = nics.iter().any(is_tagged);
    match nics.iter().filter(|nic| !has_tagged || is_tagged(nic)).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        ref several => Err(several.iter().map(|nic| &*nic.name).collect::<Vec<_>>().join(", ")),
    }
}
