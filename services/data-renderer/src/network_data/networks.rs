//! Reads and writes networks and their routes.

use std::{borrow::Cow, collections::BTreeSet, net::IpAddr};

use ferrule_proto::renderer::v1::{self as proto, Finding, NetworkData, StaticNetwork};
use ipnet::IpNet;

use super::{
    dns::{self, Servers},
    links::Links,
};
use crate::{
    address::{Family, is_broadcast, is_unicast, with_prefix},
    finding::{Findings, Path, shown},
    lease::{self, Given},
    machine::Subject,
    pool::{Mention, Usage},
    yaml::Node,
};

const MIN_IPV6_MTU: i64 = 1280;

/// A network as it will be rendered.
pub(super) struct Network<'a> {
    kind: &'static str,
    pub(super) family: Family,
    id: &'a str,
    /// The id of its link, as rendered and as the template has it.
    pub(super) link: Cow<'a, str>,
    pub(super) given_link: &'a str,
    /// Where a static network's address comes from.
    pool: Option<Mention<'a>>,
    /// That address once it is filled in, as the lease spells it and with its prefix.
    pub(super) address: Option<(&'a str, IpNet)>,
    pub(super) routes: Vec<Route<'a>>,
    /// The DNS servers of its link, if they are not just the machine's.
    pub(super) dns: Vec<&'a str>,
}

#[derive(Clone)]
pub(super) struct Route<'a> {
    pub(super) at: Path,
    /// The destination's address, as it is spelled.
    pub(super) network: Cow<'a, str>,
    pub(super) destination: IpNet,
    /// Where the gateway comes from, unless the template gives it.
    pub(super) pool: Option<Mention<'a>>,
    /// As it is spelled, and parsed. One from a pool is there once it is filled in.
    pub(super) gateway: Option<(&'a str, IpAddr)>,
    pub(super) dns: Servers<'a>,
}

pub(super) fn read<'a>(
    at: &Path,
    template: &'a NetworkData,
    links: &Links<'a>,
    subject: Subject<'a>,
    found: &mut Findings,
) -> Vec<Network<'a>> {
    let mut networks = Vec::new();
    let mut add = |at: &Path, kind, family, (id, link, routes), pool, found: &mut Findings| {
        let (given_link, link) = (link, link_id(&at.field("link"), link, family, links, found));
        let mut network = Network {
            kind,
            family,
            id,
            link,
            given_link,
            pool,
            address: None,
            routes: vec![],
            dns: vec![],
        };
        let routes = at.each("routes", routes);
        network.routes =
            routes.filter_map(|(at, it)| Route::read(at, it, &network, subject, found)).collect();
        networks.push(network);
    };
    for (kind, family, entries) in
        [("ipv4", Family::V4, &template.ipv4), ("ipv6", Family::V6, &template.ipv6)]
    {
        for (at, it) in at.each(kind, entries) {
            let pool = found.check(address_pool(&at, it, subject));
            add(&at, kind, family, (&*it.id, &*it.link, &it.routes[..]), pool, found);
        }
    }
    for (list, kind, family, entries) in [
        ("ipv4DHCP", "ipv4_dhcp", Family::V4, &template.ipv4_dhcp),
        ("ipv6DHCP", "ipv6_dhcp", Family::V6, &template.ipv6_dhcp),
        ("ipv6SLAAC", "ipv6_slaac", Family::V6, &template.ipv6_slaac),
    ] {
        for (at, it) in at.each(list, entries) {
            add(&at, kind, family, (&*it.id, &*it.link, &it.routes[..]), None, found);
        }
    }
    networks
}

fn address_pool<'a>(
    at: &Path,
    entry: &'a StaticNetwork,
    subject: Subject<'a>,
) -> Result<Mention<'a>, Finding> {
    Mention::first_of(at, entry.address.as_ref(), "ipAddressFromIPPool", subject).unwrap_or_else(
        || Err(at.says("needs a pool: set fromPoolRef, fromPoolAnnotation or ipAddressFromIPPool")),
    )
}

/// The id under which the link is rendered, which is checked to be able to carry the network.
fn link_id<'a>(
    at: &Path,
    id: &'a str,
    family: Family,
    links: &Links<'a>,
    found: &mut Findings,
) -> Cow<'a, str> {
    let link = match links.find(id) {
        Ok(index) => &links.all[index],
        Err(why) => {
            found.unworkable(at.says(why));
            return id.into();
        }
    };
    if let Some(bond) = link.bond {
        let (id, bond) = (shown(id), shown(&links.all[bond].given.id));
        found.unworkable(at.says(format_args!(
            "{id} is a member of bond {bond}, which takes its traffic; put the network on {bond}"
        )));
    } else if family == Family::V6 && link.mtu < MIN_IPV6_MTU {
        let why = format_args!("IPv6 needs an MTU of {MIN_IPV6_MTU}; raise that of {}", shown(id));
        found.unworkable(at.says(why));
    }
    link.id.clone()
}

/// For a network of type `ipv6`, cloud-init turns router advertisements off on the whole link,
/// unless it has DHCPv6. Its other word for a static address leaves them on.
pub(super) fn keep_router_advertisements(networks: &mut [Network<'_>]) {
    let links_with = |kind| -> BTreeSet<_> {
        networks.iter().filter(|it| it.kind == kind).map(|it| it.link.clone()).collect()
    };
    let links = &links_with("ipv6_slaac") - &links_with("ipv6_dhcp");
    for network in networks.iter_mut().filter(|it| it.kind == "ipv6" && links.contains(&it.link)) {
        network.kind = "static";
    }
}

impl<'a> Network<'a> {
    pub(super) fn mentions(&self) -> impl Iterator<Item = (&Mention<'a>, Usage)> {
        let of_routes = self.routes.iter().flat_map(|route| {
            route.pool.iter().map(|pool| (pool, Usage::Settings)).chain(route.dns.mention())
        });
        self.pool.iter().map(|pool| (pool, Usage::Address)).chain(of_routes)
    }

    /// Fills in what comes from leases, and says whether the address and the gateways are there.
    pub(super) fn fill(&mut self, given: Given<'a, '_>, found: &mut Findings) -> bool {
        let family = self.family;
        if let Some(pool) = &self.pool {
            self.address = found.check(given.read(pool, |lease| {
                family.parse(&lease.address)?;
                Ok((&*lease.address, lease::subnet(lease)?))
            }));
            if let Some(why) = self.address.and_then(|(_, subnet)| unusable(subnet)) {
                found.unworkable(pool.says(&why));
            }
        }
        self.routes.iter_mut().for_each(|route| route.fill(family, given, found));
        self.pool.is_some() == self.address.is_some()
            && self.routes.iter().all(|route| route.gateway.is_some())
    }

    pub(super) fn node(&self) -> Node<'a> {
        let of_routes = self.routes.iter().flat_map(|route| route.dns.addresses.iter().copied());
        let of_routes: BTreeSet<_> = of_routes.collect();
        // A cloud-init that reads a route's servers puts those, with `services`, in place of
        // `dns_nameservers`.
        let is_displaced =
            !of_routes.is_empty() && self.dns.iter().any(|it| !of_routes.contains(it));
        let dns = self.dns.iter().copied().map(Node::text).collect();
        Node::fields([
            ("type", Some(Node::text(self.kind))),
            ("id", Some(Node::text(self.id))),
            ("link", Some(Node::Text(self.link.clone()))),
            ("routes", Some(Node::List(self.routes.iter().map(Route::node).collect()))),
            ("ip_address", self.address.map(|(text, _)| Node::text(text))),
            ("netmask", self.address.map(|(_, subnet)| Node::text(subnet.netmask().to_string()))),
            ("dns_nameservers", (!self.dns.is_empty()).then_some(Node::List(dns))),
            ("services", is_displaced.then(|| dns::services(&self.dns))),
        ])
    }
}

/// Why a server cannot have this address.
fn unusable(subnet: IpNet) -> Option<String> {
    if subnet.prefix_len() == 0 {
        Some(
            "the prefix length is 0, so no traffic would go to a gateway; set the pool's prefix"
                .into(),
        )
    } else if !is_unicast(subnet.addr()) || is_broadcast(subnet.addr(), subnet) {
        Some(format!("{subnet} cannot be a server's address; take it out of the pool"))
    } else {
        None
    }
}

impl<'a> Route<'a> {
    fn read(
        at: Path,
        route: &'a proto::Route,
        network: &Network<'a>,
        subject: Subject<'a>,
        found: &mut Findings,
    ) -> Option<Self> {
        let (family, own_pool) = (network.family, network.pool.as_ref());
        let destination = found.check(destination(&at, route, family));
        let (mut gateway, mut pool) = (None, None);
        if route.gateway.is_empty() {
            let at = at.field("gateway");
            let source = route.gateway_from_pool.as_ref();
            let mention = Mention::first_of(&at, source, "fromIPPool", subject).unwrap_or_else(|| {
                Err(at.says("a route needs one: set string, fromPoolAnnotation, fromPoolRef or fromIPPool"))
            });
            pool = found.check(mention).map(|pool| pool.within(own_pool));
        } else {
            let at = at.field("gateway.string");
            let address = found.check(family.parse(&route.gateway).map_err(|why| at.says(why)));
            if let Some(why) = address.and_then(no_gateway) {
                found.unworkable(at.says(why));
            }
            gateway = address.map(|address| (&*route.gateway, address));
        }
        let dns = Servers::read(at.field("services"), route.services.as_ref(), own_pool, found);

        let (destination, mut network) = (destination?, Cow::from(&route.network));
        if destination != destination.trunc() && destination.prefix_len() == 0 {
            found.unworkable(at.field("prefix").says(format_args!(
                "{destination} would be a default route; set the prefix, or the network {}",
                destination.network()
            )));
        } else if destination != destination.trunc() {
            // The kernel refuses an IPv4 route with bits beyond its prefix.
            network = destination.network().to_string().into();
        }
        Some(Self { at, network, destination: destination.trunc(), pool, gateway, dns })
    }

    fn fill(&mut self, family: Family, given: Given<'a, '_>, found: &mut Findings) {
        if let Some(pool) = &self.pool {
            self.gateway = found.check(given.read(pool, |lease| match &*lease.gateway {
                "" => {
                    Err(format!("no gateway is set for {}, and a route needs one", lease.address))
                }
                text => Ok((text, family.parse(text).map_err(|why| format!("gateway {why}"))?)),
            }));
            if let Some(why) = self.gateway.and_then(|(_, address)| no_gateway(address)) {
                found.unworkable(pool.says(&why));
            }
        }
        self.dns.fill(given, found);
    }

    fn node(&self) -> Node<'a> {
        Node::fields([
            ("network", Some(Node::Text(self.network.clone()))),
            ("netmask", Some(Node::text(self.destination.netmask().to_string()))),
            ("gateway", self.gateway.map(|(text, _)| Node::text(text))),
            ("services", Some(dns::services(&self.dns.addresses))),
        ])
    }
}

/// Why this cannot be a route's gateway. All zeros can: it puts the destination on the link.
fn no_gateway(address: IpAddr) -> Option<String> {
    (!is_unicast(address) && !address.is_unspecified())
        .then(|| format!("{address} cannot be a gateway; give a router's address"))
}

fn destination(at: &Path, route: &proto::Route, family: Family) -> Result<IpNet, Finding> {
    let address = family.parse(&route.network).map_err(|why| at.field("network").says(why))?;
    with_prefix(address, route.prefix).map_err(|why| at.field("prefix").says(why))
}
