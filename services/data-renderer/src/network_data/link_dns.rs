//! Gives each link the DNS servers that must reach it.

use std::collections::{BTreeMap, BTreeSet};

use super::{dns::Servers, networks::Network};
use crate::{
    finding::{Findings, listed},
    yaml::{MAX_DOCUMENT_BYTES, TooLarge},
};

/// netplan gets DNS servers only through static networks. cloud-init 22.4 ignores a route's, and
/// later releases let them displace the machine's. So a link that has any gets a list of both.
pub(super) fn settle<'a>(
    networks: &mut [Network<'a>],
    of_machine: &Servers<'a>,
    found: &mut Findings,
) -> Result<(), TooLarge> {
    let mut links = BTreeMap::<_, Vec<_>>::new();
    for network in networks {
        links.entry(network.link.clone()).or_default().push(network);
    }
    // Each server takes more than this many bytes to write.
    let mut room = MAX_DOCUMENT_BYTES / 8;
    let (mut without, mut has_static) = (Vec::new(), false);
    for mut networks in links.into_values() {
        let routes = networks.iter().flat_map(|network| &network.routes);
        let of_routes: Vec<_> =
            routes.map(|it| &it.dns).filter(|it| !it.addresses.is_empty()).collect();
        // Static networks come first.
        if networks[0].address.is_none() {
            without.push(networks[0].given_link);
            for servers in of_routes {
                found.warn(servers.at.says(
                    "on a link without a static address, these DNS servers get neither to netplan \
                     nor past cloud-init 22.4; a later one gives them to eni and NetworkManager",
                ));
            }
            continue;
        }
        has_static = true;
        if !of_routes.is_empty() {
            let mut seen = BTreeSet::new();
            let all = of_routes.into_iter().chain([of_machine]).flat_map(|it| &it.addresses);
            let all: Vec<_> = all.copied().filter(|address| seen.insert(*address)).collect();
            room = room.checked_sub(all.len()).ok_or(TooLarge)?;
            networks[0].dns = all;
        }
    }
    if !of_machine.addresses.is_empty() && (!has_static || !without.is_empty()) {
        let which = if has_static {
            format!("not to {}", listed(without))
        } else {
            "there is none".to_owned()
        };
        found.warn(of_machine.at.says(format_args!(
            "under netplan, these DNS servers go only to links with a static address, and {which}; \
             other renderers, such as sysconfig, give them to the whole machine"
        )));
    }
    Ok(())
}
