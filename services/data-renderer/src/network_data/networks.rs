//! Networks, their routes, and DNS services.

use ferrule_proto::renderer::v1::{Finding, NetworkData, Route, Services, StaticNetwork};
use ipnet::IpNet;

use super::Drafter;
use crate::{
    address::{Family, parse_ip, with_prefix},
    draft::{Draft, Fields, Part, dns_services, fields},
    finding::Path,
    pool::Mention,
};

/// What static and dynamic networks have in common.
struct Network<'a> {
    kind: &'static str,
    family: Family,
    id: &'a str,
    link: &'a str,
    routes: &'a [Route],
    /// Where a static network's address comes from.
    pool: Option<Mention<'a>>,
}

impl<'a> Drafter<'a, '_> {
    pub(super) fn networks(&mut self, at: &Path, template: &'a NetworkData) -> Draft<'a> {
        let mut networks = Vec::new();
        for (kind, family, entries) in
            [("ipv4", Family::V4, &template.ipv4), ("ipv6", Family::V6, &template.ipv6)]
        {
            for (at, entry @ StaticNetwork { id, link, routes, .. }) in at.each(kind, entries) {
                let pool = self.address_pool(&at, entry);
                let pool = self.found.check(pool);
                networks.push(self.network(&at, Network { kind, family, id, link, routes, pool }));
            }
        }
        for (list, kind, family, entries) in [
            ("ipv4DHCP", "ipv4_dhcp", Family::V4, &template.ipv4_dhcp),
            ("ipv6DHCP", "ipv6_dhcp", Family::V6, &template.ipv6_dhcp),
            ("ipv6SLAAC", "ipv6_slaac", Family::V6, &template.ipv6_slaac),
        ] {
            for (at, entry) in at.each(list, entries) {
                let (id, link, routes) = (&entry.id, &entry.link, &entry.routes);
                let network = Network { kind, family, id, link, routes, pool: None };
                networks.push(self.network(&at, network));
            }
        }
        Draft::List(networks.into_iter().map(Draft::Map).collect())
    }

    fn address_pool(&self, at: &Path, entry: &'a StaticNetwork) -> Result<Mention<'a>, Finding> {
        Mention::first_of(at, entry.address.as_ref(), "ipAddressFromIPPool", self.subject)
            .unwrap_or_else(|| {
                Err(at.says(
                    "needs a pool: set fromPoolRef, fromPoolAnnotation or ipAddressFromIPPool",
                ))
            })
    }

    fn network(&mut self, at: &Path, network: Network<'a>) -> Fields<'a> {
        if let Err(why) = self.link_ids.find(network.link) {
            let warning = format_args!("{why}; cloud-init ignores this network");
            self.found.warn(at.field("link").says(warning));
        }
        let routes = at.each("routes", network.routes);
        let routes = routes.map(|(at, route)| self.route(&at, route, &network)).collect();
        let address = Part::Address(Some(network.family));
        fields([
            ("type", Some(Draft::text(network.kind))),
            ("id", Some(Draft::text(network.id))),
            ("link", Some(Draft::text(network.link))),
            ("routes", Some(Draft::List(routes))),
            ("ip_address", network.pool.clone().map(|pool| Draft::Gap(pool, address))),
            ("netmask", network.pool.map(|pool| Draft::Gap(pool, Part::Netmask))),
        ])
    }

    fn route(&mut self, at: &Path, route: &'a Route, network: &Network<'a>) -> Draft<'a> {
        let destination = self.found.check(destination(at, route, network.family));
        if let Some(net) = destination.filter(|net| net.addr() != net.network()) {
            let warning =
                format_args!("{net} has bits beyond its prefix, and means {}", net.trunc());
            self.found.warn(at.field("prefix").says(warning));
        }
        let gateway = self.gateway(&at.field("gateway"), route, network);
        let gateway = self.found.check(gateway);
        let services =
            self.services(&at.field("services"), route.services.as_ref(), network.pool.as_ref());
        Draft::Map(fields([
            ("network", Some(Draft::text(&route.network))),
            ("netmask", destination.map(|net| Draft::text(net.netmask().to_string()))),
            ("gateway", gateway),
            ("services", services),
        ]))
    }

    fn gateway(
        &self,
        at: &Path,
        route: &'a Route,
        network: &Network<'a>,
    ) -> Result<Draft<'a>, Finding> {
        if !route.gateway.is_empty() {
            network.family.parse(&route.gateway).map_err(|why| at.field("string").says(why))?;
            return Ok(Draft::text(&route.gateway));
        }
        let source = route.gateway_from_pool.as_ref();
        let pool =
            Mention::first_of(at, source, "fromIPPool", self.subject).ok_or_else(|| {
                at.says(
                    "a route needs one: set string, fromPoolAnnotation, fromPoolRef or fromIPPool",
                )
            })??;
        Ok(Draft::Gap(pool.within(network.pool.as_ref()), Part::NextHop(network.family)))
    }

    /// The services of the machine, or of a route in the network addressed from `network_pool`.
    pub(super) fn services(
        &mut self,
        at: &Path,
        services: Option<&'a Services>,
        network_pool: Option<&Mention<'a>>,
    ) -> Option<Draft<'a>> {
        let Some(Services { dns, dns_from_ip_pool }) = services else {
            return Some(Draft::List(Vec::new()));
        };
        for (at, server) in at.each("dns", dns) {
            self.found.check(parse_ip(server).map_err(|why| at.says(why)));
        }
        if dns_from_ip_pool.is_empty() {
            return Some(Draft::Known(dns_services(dns)));
        }
        let pool = Mention::ip_pool(at.field("dnsFromIPPool"), dns_from_ip_pool, "");
        Some(Draft::Gap(self.found.check(pool)?.within(network_pool), Part::DnsServices(dns)))
    }
}

fn destination(at: &Path, route: &Route, family: Family) -> Result<IpNet, Finding> {
    let address = family.parse(&route.network).map_err(|why| at.field("network").says(why))?;
    with_prefix(address, route.prefix).map_err(|why| at.field("prefix").says(why))
}
