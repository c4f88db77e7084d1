//! Drafts the networkData document, in OpenStack's `network_data.json` layout.
//!
//! The template is read as it is written, and then fitted to what cloud-init, netplan and the
//! kernel make of that layout. What works as it is stays as it is.
//!
//! | Module | Needs leases | Job |
//! |---|---|---|
//! | `links`, `networks`, `dns` | | read and write the entries |
//! | `stack` | | which links are built on which, and their MTUs |
//! | `names` | | what each device is called, and references to it |
//! | `parameters`, `bond_options` | | the options of bonds |
//! | `routing` | yes | that each route gets to the server, and its gateway can be reached |

mod bond_options;
mod dns;
mod link_dns;
mod links;
mod names;
mod networks;
mod nic_match;
mod parameters;
mod routing;
mod stack;

use ferrule_proto::renderer::v1::NetworkData;

use self::{dns::Servers, links::Links, networks::Network};
use crate::{
    finding::{Findings, Path},
    lease::Given,
    machine::Subject,
    pool::{Mention, Usage},
    yaml::{Node, TooLarge},
};

/// The document, with gaps where leases go.
pub(crate) struct Draft<'a> {
    links: Node<'a>,
    networks: Vec<Network<'a>>,
    dns: Servers<'a>,
}

pub(crate) fn draft<'a>(
    at: &Path,
    template: &'a NetworkData,
    subject: Subject<'a>,
    found: &mut Findings,
) -> Draft<'a> {
    let mut links = Links::read(&at.field("links"), template, subject, found);
    if let Some(order) = stack::order(&links.all, found) {
        stack::check(&mut links.all, found);
        stack::fit_mtus(&mut links.all, &order, found);
        names::settle(&mut links.all, &order, subject, found);
    }
    let networks = networks::read(&at.field("networks"), template, &links, subject, found);
    let dns = Servers::read(at.field("services"), template.services.as_ref(), None, found);
    Draft { links: links.node(), networks, dns }
}

impl<'a> Draft<'a> {
    pub(crate) fn mentions(&self) -> impl Iterator<Item = (&Mention<'a>, Usage)> {
        self.networks.iter().flat_map(Network::mentions).chain(self.dns.mention())
    }

    /// Fills every gap. What cannot be filled is noted as a fault and left out.
    pub(crate) fn fill(
        self,
        given: Given<'a, '_>,
        found: &mut Findings,
    ) -> Result<Node<'a>, TooLarge> {
        let (mut networks, mut dns) = (self.networks, self.dns);
        let mut is_whole = true;
        for network in &mut networks {
            is_whole &= network.fill(given, found);
        }
        dns.fill(given, found);
        if is_whole {
            networks::keep_router_advertisements(&mut networks);
            routing::settle(&mut networks, found);
            link_dns::settle(&mut networks, &dns, found)?;
        }
        Ok(Node::fields([
            ("links", Some(self.links)),
            ("networks", Some(Node::List(networks.iter().map(Network::node).collect()))),
            ("services", Some(dns::services(&dns.addresses))),
        ]))
    }
}
