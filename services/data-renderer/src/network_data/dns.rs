//! DNS servers, and getting them to the links.

use std::collections::{BTreeMap, BTreeSet};

use ferrule_proto::renderer::v1::Services;

use super::networks::Network;
use crate::{
    address::parse_ip,
    finding::{Findings, Path, listed},
    lease::Given,
    pool::{Mention, Usage},
    yaml::{MAX_DOCUMENT_BYTES, Node, TooLarge},
};

/// The servers of the machine, or of a route.
#[derive(Clone)]
pub(super) struct Servers<'a> {
    pub(super) at: Path,
    /// Those that are listed and, once filled, those of the pool.
    pub(super) addresses: Vec<&'a str>,
    pool: Option<Mention<'a>>,
}

impl<'a> Servers<'a> {
    pub(super) fn none(at: Path) -> Self {
        Self { at, addresses: Vec::new(), pool: None }
    }

    /// `network_pool` is where a route's network has its address from.
    pub(super) fn read(
        at: Path,
        services: Option<&'a Services>,
        network_pool: Option<&Mention<'a>>,
        found: &mut Findings,
    ) -> Self {
        let Some(Services { dns, dns_from_ip_pool: pool }) = services else {
            return Self::none(at);
        };
        for (at, server) in at.each("dns", dns) {
            found.check(parse_ip(server).map_err(|why| at.says(why)));
        }
        let pool =
            (!pool.is_empty()).then(|| Mention::ip_pool(at.field("dnsFromIPPool"), pool, ""));
        let pool = pool.and_then(|pool| found.check(pool)).map(|pool| pool.within(network_pool));
        Self { at, addresses: dns.iter().map(String::as_str).collect(), pool }
    }

    pub(super) fn mention(&self) -> Option<(&Mention<'a>, Usage)> {
        self.pool.as_ref().map(|pool| (pool, Usage::Settings))
    }

    pub(super) fn fill(&mut self, given: Given<'a, '_>, found: &mut Findings) {
        let Some(pool) = &self.pool else { return };
        let servers = given.read(pool, |lease| {
            let parse = |it: &'a String| parse_ip(it).map(|_| it.as_str());
            let servers = lease.dns_servers.iter().map(parse).collect::<Result<Vec<_>, _>>();
            servers.map_err(|why| format!("DNS server {why}"))
        });
        self.addresses.extend(found.check(servers).into_iter().flatten());
    }
}

pub(super) fn services<'a>(addresses: &[&'a str]) -> Node<'a> {
    let service = |address: &&'a str| {
        Node::fields([("type", Some(Node::text("dns"))), ("address", Some(Node::text(*address)))])
    };
    Node::List(addresses.iter().map(service).collect())
}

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
