//! Which addresses a namespace may use.

use std::str::FromStr;

use crate::{parameters, span::Span};

/// Lets a namespace use a network in one VRF. Written `NAMESPACE=CIDR` or `NAMESPACE=CIDR@VRF`.
#[derive(Clone, Debug)]
pub struct Grant {
    /// `None` is every namespace.
    namespace: Option<String>,
    addresses: Span,
    /// `None` is the global table.
    vrf: Option<String>,
}

impl FromStr for Grant {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let form = "it must be NAMESPACE=CIDR or NAMESPACE=CIDR@VRF";
        let (namespace, rest) = text.trim().split_once('=').ok_or(form)?;
        let (network, vrf) = rest.split_once('@').map_or((rest, None), |(a, b)| (a, Some(b)));
        if namespace.is_empty() || vrf == Some("") {
            return Err(form);
        }
        let network = parameters::network(network).ok_or("the CIDR must be a network")?;
        Ok(Self {
            namespace: (namespace != "*").then(|| namespace.into()),
            addresses: network.into(),
            vrf: vrf.map(Into::into),
        })
    }
}

/// With no grants, everything is allowed. Otherwise one grant must cover all of `addresses`.
pub fn allows(grants: &[Grant], namespace: &str, vrf: Option<&str>, addresses: Span) -> bool {
    grants.is_empty()
        || grants.iter().any(|grant| {
            grant.namespace.as_ref().is_none_or(|granted| granted == namespace)
                && grant.vrf.as_deref() == vrf
                && grant.addresses.covers(addresses)
        })
}
