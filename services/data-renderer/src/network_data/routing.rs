//! Sees that each route gets to the server, and that the kernel can reach its gateway there.

use std::{
    collections::{BTreeMap, BTreeSet},
    iter, mem,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use ipnet::IpNet;

use super::{
    dns::Servers,
    networks::{Network, Route},
};
use crate::{
    address::{Family, is_broadcast},
    finding::{Findings, shown},
};

/// The networks have been filled, and the static ones come first.
pub(super) fn settle(networks: &mut [Network<'_>], found: &mut Findings) {
    let mut reach = Reach::of(networks);
    let routes: Vec<_> = networks.iter_mut().map(|it| mem::take(&mut it.routes)).collect();
    for (own, routes) in routes.into_iter().enumerate() {
        for route in routes {
            let index = reach.network_for(&route, own, networks).unwrap_or_else(|why| {
                found.unworkable(route.at.field("gateway").says(why));
                own
            });
            networks[index].routes.push(route);
        }
    }
    pass_to_netplan(networks, found);
}

/// What each link can send to without a gateway.
struct Reach<'a> {
    on_link: BTreeSet<(&'a str, IpNet)>,
    /// Links whose subnets are not known until the server boots.
    dynamic: BTreeSet<(&'a str, Family)>,
    /// The first network in each subnet.
    subnets: BTreeMap<IpNet, usize>,
    addresses: BTreeSet<IpAddr>,
}

impl<'a> Reach<'a> {
    fn of(networks: &[Network<'a>]) -> Self {
        let mut reach = Self {
            on_link: BTreeSet::new(),
            dynamic: BTreeSet::new(),
            subnets: BTreeMap::new(),
            addresses: BTreeSet::new(),
        };
        for (index, network) in networks.iter().enumerate() {
            let link = network.given_link;
            let Some((_, address)) = network.address else {
                reach.dynamic.insert((link, network.family));
                continue;
            };
            let direct = network.routes.iter().filter(|it| gateway(it).is_none());
            let direct = direct.map(|route| route.destination).chain([address.trunc()]);
            reach.on_link.extend(direct.map(|subnet| (link, subnet)));
            reach.subnets.entry(address.trunc()).or_insert(index);
            reach.addresses.insert(address.addr());
        }
        reach
    }

    /// The network in which the route works: its own, if need be after a route to its gateway, or
    /// else the one whose subnet the gateway is in.
    fn network_for(
        &mut self,
        route: &Route<'a>,
        own: usize,
        networks: &mut [Network<'a>],
    ) -> Result<usize, String> {
        let Some(gateway) = gateway(route) else { return Ok(own) };
        let network = &mut networks[own];
        let link = network.given_link;
        let mut around = iter::successors(Some(IpNet::from(gateway)), IpNet::supernet);
        let home = around.clone().find_map(|subnet| Some((subnet, *self.subnets.get(&subnet)?)));
        if let Some((subnet, _)) = home.filter(|&(subnet, _)| is_broadcast(gateway, subnet)) {
            return Err(format!("{gateway} is the broadcast address of {subnet}; give a router's"));
        }
        if gateway.is_ipv6() && self.addresses.contains(&gateway) {
            return Err(format!("{gateway} is the server's own address; give a router's"));
        }
        let Some((_, address)) = network.address else { return Ok(own) };
        let (is_link_local, none) = match gateway {
            IpAddr::V4(it) => (it.is_link_local(), ("0.0.0.0", Ipv4Addr::UNSPECIFIED.into())),
            IpAddr::V6(it) => (it.is_unicast_link_local(), ("::", Ipv6Addr::UNSPECIFIED.into())),
        };
        if is_link_local && gateway.is_ipv6()
            || self.dynamic.contains(&(link, network.family))
            || around.any(|subnet| self.on_link.contains(&(link, subnet)))
        {
            return Ok(own);
        }
        // An address that is alone in its subnet can only have a gateway outside it.
        if is_link_local || address.prefix_len() == address.max_prefix_len() {
            self.on_link.insert((link, gateway.into()));
            network.routes.push(Route {
                at: route.at.clone(),
                network: gateway.to_string().into(),
                destination: gateway.into(),
                pool: None,
                gateway: Some(none),
                dns: Servers::none(route.at.clone()),
            });
            return Ok(own);
        }
        home.map(|(_, index)| index).ok_or_else(|| {
            format!(
                "{gateway} is outside {} and every other subnet of the server; correct it, or if it \
                 is on link {} all the same, add a route to {} with the gateway {}",
                address.trunc(),
                shown(link),
                IpNet::from(gateway),
                none.0
            )
        })
    }
}

/// Nothing for a route that puts its destination on the link.
fn gateway(route: &Route<'_>) -> Option<IpAddr> {
    route.gateway.map(|(_, address)| address).filter(|address| !address.is_unspecified())
}

/// cloud-init gives netplan only the routes of static networks. So those of a dynamic network are
/// repeated in a static one of its link and IP version, which other renderers take too.
fn pass_to_netplan(networks: &mut [Network<'_>], found: &mut Findings) {
    let (mut carriers, mut defaults, mut passed) =
        (BTreeMap::new(), BTreeSet::new(), BTreeSet::new());
    for index in 0..networks.len() {
        let network = &networks[index];
        let (place, is_static) = ((network.given_link, network.family), network.address.is_some());
        if is_static {
            carriers.entry(place).or_insert(index);
        }
        for route in network.routes.clone() {
            let key = (place, route.destination, gateway(&route));
            if !is_static && passed.contains(&key) {
                continue;
            }
            let is_second_default = route.destination.prefix_len() == 0 && !defaults.insert(place);
            match carriers.get(&place) {
                _ if is_static && is_second_default => found.warn(route.at.says(
                    "this is the link's second default route, on which cloud-init fails under sysconfig",
                )),
                _ if is_static => {}
                Some(&carrier) if !is_second_default => networks[carrier].routes.push(route),
                _ => {
                    found.warn(route.at.says(
                        "cloud-init does not pass this route of a DHCP or SLAAC network on to netplan, \
                         only to eni, sysconfig, networkd and NetworkManager",
                    ));
                    continue;
                }
            }
            passed.insert(key);
        }
    }
}
