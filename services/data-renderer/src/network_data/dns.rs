//! The DNS servers of a machine or a route.

use ferrule_proto::renderer::v1::Services;

use crate::{
    address::parse_ip,
    finding::{Findings, Path},
    lease::Given,
    pool::{Mention, Usage},
    yaml::Node,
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
