//! The `networkData` section of a Metal3DataTemplate. Only bond parameters differ in v1beta2.

use std::collections::BTreeMap;

use crate::{
    macros::objects,
    schema,
    v1beta2::{
        self, BondHashPolicy, BondMode, BondParameter, DEFAULT_MTU, EthernetLink, MacAddress,
        Networks, Services, VlanLink,
    },
};

objects! {
    /// A host's network configuration, rendered as OpenStack's `network_data.json`.
    pub struct NetworkData {
        /// The interfaces.
        optional links: Links,
        /// The addresses and routes on those interfaces.
        optional networks: Networks,
        /// Services for the whole host.
        optional services: Services,
    }

    /// A host's interfaces.
    pub struct Links {
        /// Physical or virtual NICs.
        optional ethernets: Vec<EthernetLink>,
        /// Bonds of other links.
        optional bonds: Vec<BondLink>,
        /// VLANs on other links.
        optional vlans: Vec<VlanLink>,
    }

    /// A bond.
    pub struct BondLink {
        /// What other links and networks call this link.
        required id: String,
        /// The name to ask for on the host.
        #[schemars(length(max = 15), pattern(schema::INTERFACE_NAME))]
        nonempty name: Option<String>,
        /// The largest packet, in bytes.
        #[schemars(range(max = 9000), extend("default" = DEFAULT_MTU))]
        optional mtu: Option<i32>,
        /// The bond's MAC address.
        required mac_address: MacAddress,
        /// How traffic is spread over the members.
        required bond_mode: BondMode,
        /// The headers that choose a member, in the modes that hash.
        #[schemars(transform = schema::or_blank)]
        nonempty bond_xmit_hash_policy: Option<BondHashPolicy>,
        /// The ids of the member links.
        optional bond_links: Vec<String>,
        /// Further bonding options of any JSON type, each rendered as `bond_<name>`.
        #[schemars(schema_with = "schema::any_map")]
        optional parameters: BTreeMap<String, serde_json::Value>,
    }
}

impl From<NetworkData> for v1beta2::NetworkData {
    fn from(NetworkData { links, networks, services }: NetworkData) -> Self {
        let bonds = links.bonds.into_iter().map(Into::into).collect();
        let links = v1beta2::Links { ethernets: links.ethernets, bonds, vlans: links.vlans };
        Self { links, networks, services }
    }
}

impl From<v1beta2::NetworkData> for NetworkData {
    fn from(v1beta2::NetworkData { links, networks, services }: v1beta2::NetworkData) -> Self {
        let bonds = links.bonds.into_iter().map(Into::into).collect();
        let links = Links { ethernets: links.ethernets, bonds, vlans: links.vlans };
        Self { links, networks, services }
    }
}

impl From<BondLink> for v1beta2::BondLink {
    fn from(bond: BondLink) -> Self {
        let parameters = bond.parameters.into_iter();
        Self {
            id: bond.id,
            name: bond.name,
            mtu: bond.mtu,
            mac_address: bond.mac_address,
            bond_mode: bond.bond_mode,
            bond_xmit_hash_policy: bond.bond_xmit_hash_policy,
            bond_links: bond.bond_links,
            parameters: parameters.map(|(name, value)| BondParameter { name, value }).collect(),
        }
    }
}

impl From<v1beta2::BondLink> for BondLink {
    fn from(bond: v1beta2::BondLink) -> Self {
        let parameters = bond.parameters.into_iter();
        Self {
            id: bond.id,
            name: bond.name,
            mtu: bond.mtu,
            mac_address: bond.mac_address,
            bond_mode: bond.bond_mode,
            bond_xmit_hash_policy: bond.bond_xmit_hash_policy,
            bond_links: bond.bond_links,
            parameters: parameters.map(|BondParameter { name, value }| (name, value)).collect(),
        }
    }
}
