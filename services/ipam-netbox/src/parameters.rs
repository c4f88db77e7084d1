//! A pool's provider parameters.

use std::{collections::BTreeMap, net::IpAddr};

use ferrule_proto::ipam::v1::InvalidPool;
use ipnet::IpNet;

use crate::span::Span;

#[derive(Clone, Debug, Default)]
pub struct Parameters {
    /// `None` leaves it to the pool's ranges.
    pub parent: Option<Parent>,
    /// `None` is the global table.
    pub vrf: Option<String>,
}

/// The object in NetBox that a pool draws on.
#[derive(Clone, Copy, Debug)]
pub enum Parent {
    Prefix(IpNet),
    Range(Span),
}

impl Parent {
    pub fn span(self) -> Span {
        match self {
            Self::Prefix(network) => network.into(),
            Self::Range(span) => span,
        }
    }

    /// The parameter that names it.
    pub fn parameter(self) -> &'static str {
        match self {
            Self::Prefix(_) => "prefix",
            Self::Range(_) => "range",
        }
    }
}

impl Parameters {
    /// A parameter that is not known is a fault: a mistyped `vrf` would lease from another table.
    pub fn parse(parameters: &BTreeMap<String, String>) -> Result<Self, InvalidPool> {
        let mut parsed = Self::default();
        for (name, text) in parameters {
            let parent = match name.as_str() {
                "prefix" => prefix(text).ok_or("must be a network, such as 192.0.2.0/24"),
                "range" => range(text).ok_or("must be a range, such as 192.0.2.10-192.0.2.99"),
                "vrf" if text.is_empty() => Err("must not be empty: omit it for the global table"),
                "vrf" => {
                    parsed.vrf = Some(text.clone());
                    continue;
                }
                _ => Err("is not known: the parameters are prefix, range and vrf"),
            };
            if parsed.parent.replace(parent.map_err(|e| invalid(name, e))?).is_some() {
                return Err(invalid(name, "cannot be combined with prefix"));
            }
        }
        Ok(parsed)
    }
}

/// Reads a network that has no host bits.
pub fn network(text: &str) -> Option<IpNet> {
    // `ipnet` alone reads 010.0.0.0 as ten, where other programs read eight.
    let written: IpAddr = text.split_once('/')?.0.parse().ok()?;
    text.parse::<IpNet>().ok().filter(|network| network.network() == written)
}

fn prefix(text: &str) -> Option<Parent> {
    network(text).map(Parent::Prefix)
}

fn range(text: &str) -> Option<Parent> {
    let (first, last) = text.split_once('-')?;
    Span::new(first.trim().parse().ok()?, last.trim().parse().ok()?).map(Parent::Range)
}

/// Blames a parameter.
pub fn invalid(parameter: &str, message: impl Into<String>) -> InvalidPool {
    InvalidPool { field: format!("provider_parameters[{parameter:?}]"), message: message.into() }
}
