//! A BMC's URL, and whether two of them reach the same server.

use std::{
    collections::HashMap,
    net::{Ipv4Addr, Ipv6Addr},
};

use url::Url;

/// The ports of IPMI, HTTP and HTTPS. One BMC answers on all of them.
const USUAL_PORTS: [u16; 3] = [623, 80, 443];

/// What the names of the baremetal operator's drivers start with, in any of its releases.
const DRIVERS: [&str; 8] = ["ipmi", "redfish", "idrac", "ilo4", "ilo5", "irmc", "ibmc", "libvirt"];

/// A host, and its port if that is unusual.
type Endpoint = (String, Option<u16>);

pub struct Bmc {
    /// For the host's `spec.bmc.address`.
    pub address: String,
    endpoint: Endpoint,
    /// Which of the endpoint's systems. Empty for its only one.
    system: String,
}

impl Bmc {
    /// Without a scheme it is IPMI, as for the baremetal operator.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let address = match text.split_once("://") {
            Some((scheme, rest)) => format!("{}://{rest}", scheme.to_ascii_lowercase()),
            None if text.parse::<Ipv6Addr>().is_ok() => format!("ipmi://[{text}]"),
            None => format!("ipmi://{text}"),
        };
        let url =
            Url::parse(&address).ok().filter(|_| address.bytes().all(|it| it.is_ascii_graphic()));
        let Some((url, host)) = url.as_ref().and_then(|url| Some((url, url.host_str()?))) else {
            return Err("it is no URL, such as redfish://192.0.2.1/redfish/v1/Systems/1");
        };
        if !url.username().is_empty() || url.password().is_some() {
            return Err(
                "it has credentials in it, which would be stored in the open; use username and password",
            );
        }
        if !url.scheme().split(['-', '+']).next().is_some_and(|it| DRIVERS.contains(&it)) {
            return Err("its scheme must name a driver, such as redfish or ipmi");
        }
        let port = url.port().filter(|port| !USUAL_PORTS.contains(port));
        let is_numeric = host.bytes().all(|it| it.is_ascii_digit() || it == b'.');
        if is_numeric && host.parse::<Ipv4Addr>().is_err() {
            return Err("it is no IP address, such as 192.0.2.1, without leading zeros");
        }
        let path = url.path().trim_matches('/').to_lowercase();
        if url.scheme() == "ipmi" && !path.is_empty() {
            return Err("an IPMI address has no path and no prefix length");
        }
        let is_root = "redfish/v1/systems".starts_with(&path);
        let system = if is_root { String::new() } else { path };
        Ok(Self { address, endpoint: (host.to_lowercase(), port), system })
    }

    /// Whether the host boots from virtual media, and so needs no MAC address.
    pub fn has_virtual_media(&self) -> bool {
        self.address.split(':').next().is_some_and(|scheme| scheme.contains("virtualmedia"))
    }
}

/// The first row at each endpoint, and at each of its systems.
#[derive(Default)]
pub struct Seen<'a>(HashMap<&'a Endpoint, (usize, HashMap<&'a str, usize>)>);

impl<'a> Seen<'a> {
    /// The first row that has this server, which is `row` unless it is a repeat.
    pub fn first(&mut self, bmc: &'a Bmc, row: usize) -> usize {
        let (any, systems) = self.0.entry(&bmc.endpoint).or_insert_with(|| (row, HashMap::new()));
        let same = *systems.entry(&bmc.system).or_insert(row);
        if bmc.system.is_empty() {
            *any
        } else {
            systems.get("").map_or(same, |&whole| whole.min(same))
        }
    }
}
