//! What `ferrule explain` is asked about: a machine, a host or an address.

use std::{collections::BTreeSet, net::IpAddr};

use ferrule_api::bmo::BareMetalHost;
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    address::{self, AddressUse},
    chain::{Chain, OpenShiftChain, Query},
    explain::Explanation,
    find::{FindError, Name},
    inventory::{self, HostEntry},
    objects::{Kind, Meta, Objects},
    warning::Warning,
};

/// What was typed.
#[derive(Clone, Debug)]
pub enum Subject {
    /// A machine or, if none has the name, a host.
    Named(Name),
    /// An address, in one namespace or in all.
    Address(IpAddr, Option<String>),
}

/// The answer.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Report {
    /// About a machine.
    Machine(Box<Explanation>),
    /// About a host or an address.
    Other(Box<Lookup>),
}

/// A host or an address, and the machine that it leads to.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Lookup {
    /// The address, if one was asked about.
    pub address: Option<IpAddr>,
    /// The objects that have it.
    pub uses: Vec<AddressUse>,
    /// The host. Null for an address that leads to none, or to several.
    pub host: Option<HostEntry>,
    /// That host's machine, or the one that the address is for.
    pub machine: Option<Explanation>,
    /// Reasons to doubt the rest.
    pub warnings: Vec<Warning>,
}

impl Subject {
    /// An address may have a prefix length, as the reports print it.
    pub fn parse(typed: &str, namespace: Option<&str>) -> Result<Self, FindError> {
        let prefixed = typed.split_once('/').filter(|(_, length)| length.parse::<u8>().is_ok());
        match ferrule_wire::ipam::address(prefixed.map_or(typed, |(address, _)| address)) {
            Some(ip) => Ok(Self::Address(ip, namespace.map(str::to_owned))),
            None => Name::parse(typed, namespace).map(Self::Named),
        }
    }

    /// The namespace that is searched, unless all are.
    pub fn namespace(&self) -> Option<&str> {
        match self {
            Self::Named(name) => name.namespace(),
            Self::Address(_, namespace) => namespace.as_deref(),
        }
    }

    /// What to read next. Ask again once that is among `objects`, until nothing new is wanted.
    pub fn queries(&self, objects: &Objects) -> Vec<Query> {
        let (mut queries, lead) = match self {
            Self::Named(name) => {
                let host = name.find(objects).err().and_then(|_| name.find_host(objects).ok());
                (name.queries(objects), Lead::from_host(objects, host))
            }
            Self::Address(ip, _) => {
                let lead = Lead::from_uses(objects, &address::uses(objects, *ip));
                (address::queries(objects, *ip, self.namespace()), lead)
            }
        };
        if let Some(host) = lead.host {
            let namespace = Some(host.namespace());
            queries.extend(match objects.consumer_of(host) {
                Some((theirs, name)) => {
                    Query::from(host.namespace(), objects.machine_kind(), theirs, name)
                }
                // One of them may name the host.
                None => Some(Query::all(objects.machine_kind(), namespace)),
            });
            queries
                .extend(OpenShiftChain::on(objects, host).iter().flat_map(OpenShiftChain::queries));
            if !ferrule_wire::selector::is_inspected(host) {
                queries.extend(Query::named(Kind::HardwareData, namespace, host.name()));
            }
        }
        queries.extend(lead.machine.iter().flat_map(Chain::queries));
        queries
    }

    /// Answers from `objects`.
    pub fn report(&self, objects: &Objects, now: Timestamp) -> Result<Report, FindError> {
        if let Self::Named(name) = self
            && let Some(chain) = name.find_openshift(objects)?
        {
            return Ok(Report::Machine(Explanation::of_openshift(chain, now).into()));
        }
        let (address, uses, lead) = match self {
            Self::Named(name) => match name.find(objects) {
                Ok(chain) => return Ok(Report::Machine(Explanation::of(&chain, now).into())),
                Err(FindError::Unknown { .. }) => {
                    (None, Vec::new(), Lead::from_host(objects, Some(name.find_host(objects)?)))
                }
                Err(error) => return Err(error),
            },
            Self::Address(ip, _) => {
                let uses = address::uses(objects, *ip);
                if uses.is_empty() {
                    let doubts = Warning::about(objects, now).into_iter().map(|it| it.message);
                    return Err(FindError::Unused { address: *ip, doubts: doubts.collect() });
                }
                let lead = Lead::from_uses(objects, &uses);
                (Some(*ip), uses, lead)
            }
        };
        let named = inventory::naming_machines(objects);
        Ok(Report::Other(Box::new(Lookup {
            address,
            uses,
            host: lead.host.map(|host| HostEntry::of(objects, host, &named, None)),
            machine: lead.machine.map(|chain| Explanation::of(&chain, now)).or_else(|| {
                Some(Explanation::of_openshift(OpenShiftChain::on(objects, lead.host?)?, now))
            }),
            warnings: Warning::about(objects, now),
        })))
    }
}

impl Report {
    /// Has the remedies' commands reach the cluster that was read, whichever is kubectl's own.
    pub fn add_kubectl_flags(&mut self, flags: &[String]) {
        match self {
            Self::Machine(machine) => machine.add_kubectl_flags(flags),
            Self::Other(lookup) => {
                lookup.machine.iter_mut().for_each(|it| it.add_kubectl_flags(flags))
            }
        }
    }
}

/// The host and the machine that the subject leads to.
struct Lead<'a> {
    host: Option<&'a BareMetalHost>,
    machine: Option<Chain<'a>>,
}

impl<'a> Lead<'a> {
    fn from_host(objects: &'a Objects, host: Option<&'a BareMetalHost>) -> Self {
        let machine = host.and_then(|it| objects.machine_on(it));
        Self { host, machine: machine.map(|it| Chain::of_metal3(objects, it)) }
    }

    /// The machine that the address is allocated to or, failing that, the host that has it.
    fn from_uses(objects: &'a Objects, uses: &[AddressUse]) -> Self {
        let only = |name: fn(&AddressUse) -> Option<&String>| {
            let all: BTreeSet<_> =
                uses.iter().filter_map(|it| Some((&it.namespace, name(it)?))).collect();
            all.first().copied().filter(|_| all.len() == 1)
        };
        if let Some(machine) =
            only(|it| it.machine.as_ref()).and_then(|(within, name)| objects.get(within, name))
        {
            let chain = Chain::of_metal3(objects, machine);
            return Self { host: chain.host(), machine: Some(chain) };
        }
        Self::from_host(
            objects,
            only(|it| it.host.as_ref()).and_then(|(within, name)| objects.get(within, name)),
        )
    }
}
