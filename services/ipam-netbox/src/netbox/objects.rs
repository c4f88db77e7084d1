//! NetBox's objects, as far as they are read.

use std::fmt;

use ipnet::IpNet;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error as _},
};
use serde_json::{Map, Value};

use crate::span::Span;

/// A routing table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vrf {
    Global,
    Id(u64),
}

impl Vrf {
    pub fn id(self) -> Option<u64> {
        match self {
            Self::Global => None,
            Self::Id(id) => Some(id),
        }
    }
}

/// As a filter's value.
impl fmt::Display for Vrf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Global => f.write_str("null"),
            Self::Id(id) => id.fmt(f),
        }
    }
}

/// An IP address record, whoever made it.
#[derive(Clone, Debug)]
pub struct Record {
    pub id: u64,
    /// The address, and the length of its network.
    pub address: IpNet,
    pub vrf: Vrf,
    /// Empty for none.
    pub mark: String,
}

impl Record {
    pub fn is_in(&self, vrf: Vrf, networks: &[IpNet]) -> bool {
        self.vrf == vrf && networks.iter().any(|network| network.contains(&self.address.addr()))
    }
}

/// An IP range or a prefix whose addresses are taken, though they have no records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub span: Span,
    cause: &'static str,
}

impl Block {
    const RESERVED: &str = "reserved";

    fn new(span: Span, populated: bool, utilized: bool, status: &Choice) -> Option<Self> {
        let reserved = status.value == Self::RESERVED;
        let causes = [(populated, "populated"), (utilized, "utilized"), (reserved, Self::RESERVED)];
        causes.into_iter().find_map(|(applies, cause)| applies.then_some(Self { span, cause }))
    }

    /// Whether it takes addresses from a pool's range. A reservation of all of that is the pool's.
    pub fn takes_from(self, range: Span) -> bool {
        let is_for_pool = self.cause == Self::RESERVED && self.span.covers(range);
        self.span.within(range).is_some() && !is_for_pool
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NetBox has {} as {}", self.span, self.cause)
    }
}

#[derive(Deserialize)]
pub struct Page<T> {
    pub next: Option<String>,
    pub results: Vec<T>,
}

/// A kind of object that can be listed.
pub trait Listed: DeserializeOwned {
    const PATH: &str;
    /// The fields to ask for. NetBox is much quicker without the others.
    const FIELDS: &str;
    fn id(&self) -> u64;
}

macro_rules! listed {
    ($kind:ty, $path:literal, $fields:literal) => {
        impl Listed for $kind {
            const PATH: &str = $path;
            const FIELDS: &str = $fields;
            fn id(&self) -> u64 {
                self.id
            }
        }
    };
}

listed!(NamedVrf, "ipam/vrfs", "id,name");
listed!(Prefix, "ipam/prefixes", "id,prefix,vrf,status,mark_utilized");
listed!(
    Range,
    "ipam/ip-ranges",
    "id,start_address,end_address,vrf,status,mark_populated,mark_utilized"
);
listed!(Address, "ipam/ip-addresses", "id,address,vrf,custom_fields");

#[derive(Deserialize)]
pub struct NamedVrf {
    pub id: u64,
    pub name: String,
}

#[derive(Deserialize)]
#[allow(clippy::struct_field_names, reason = "NetBox's name")]
pub struct Prefix {
    id: u64,
    #[serde(deserialize_with = "cidr")]
    pub prefix: IpNet,
    #[serde(deserialize_with = "vrf")]
    pub vrf: Vrf,
    pub status: Choice,
    #[serde(default)]
    mark_utilized: bool,
}

impl Prefix {
    pub fn block(&self) -> Option<Block> {
        Block::new(self.prefix.into(), false, self.mark_utilized, &self.status)
    }
}

#[derive(Default, Deserialize)]
pub struct Choice {
    pub value: String,
}

#[derive(Deserialize)]
pub struct Range {
    id: u64,
    #[serde(deserialize_with = "cidr")]
    pub start_address: IpNet,
    #[serde(deserialize_with = "cidr")]
    end_address: IpNet,
    #[serde(deserialize_with = "vrf")]
    pub vrf: Vrf,
    #[serde(default)]
    status: Choice,
    #[serde(default)]
    mark_populated: bool,
    #[serde(default)]
    mark_utilized: bool,
}

impl Range {
    pub fn span(&self) -> Option<Span> {
        Span::new(self.start_address.addr(), self.end_address.addr())
    }

    pub fn block(&self) -> Option<Block> {
        Block::new(self.span()?, self.mark_populated, self.mark_utilized, &self.status)
    }
}

#[derive(Deserialize)]
#[allow(clippy::struct_field_names, reason = "NetBox's name")]
pub struct Address {
    id: u64,
    #[serde(deserialize_with = "cidr")]
    address: IpNet,
    #[serde(deserialize_with = "vrf")]
    vrf: Vrf,
    pub custom_fields: Map<String, Value>,
}

impl Address {
    pub fn into_record(self, field: &str) -> Record {
        let mark = self.custom_fields.get(field).and_then(Value::as_str).unwrap_or_default();
        Record { id: self.id, address: self.address, vrf: self.vrf, mark: mark.into() }
    }
}

fn cidr<'de, D: Deserializer<'de>>(deserializer: D) -> Result<IpNet, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
}

/// Null is the global table. A missing field is an error.
fn vrf<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vrf, D::Error> {
    #[derive(Deserialize)]
    struct Nested {
        id: u64,
    }
    Ok(Option::<Nested>::deserialize(deserializer)?.map_or(Vrf::Global, |vrf| Vrf::Id(vrf.id)))
}
