//! The `networkData` section of a Metal3DataTemplate.

use super::{SourceObject, shared::pool_defaults};
use crate::{
    macros::{Named, objects, text_enums},
    schema,
};

/// The MTU of a link that sets none.
pub const DEFAULT_MTU: i32 = 1500;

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
        #[schemars(transform = schema::keyed("id"))]
        optional ethernets: Vec<EthernetLink>,
        /// Bonds of other links.
        #[schemars(transform = schema::keyed("id"))]
        optional bonds: Vec<BondLink>,
        /// VLANs on other links.
        optional vlans: Vec<VlanLink>,
    }

    /// A NIC.
    pub struct EthernetLink {
        /// What other links and networks call this link.
        #[schemars(length(min = 1))]
        required id: String,
        /// The sort of NIC; `phy` for a physical one.
        #[serde(rename = "type")]
        required type_: EthernetType,
        /// The name that the interface gets on the host.
        #[schemars(length(max = 15), pattern(schema::INTERFACE_NAME))]
        nonempty name: Option<String>,
        /// The largest packet, in bytes.
        #[schemars(range(min = 1280, max = 9000), extend("default" = DEFAULT_MTU))]
        optional mtu: Option<i32>,
        /// The MAC address that identifies the NIC.
        required mac_address: MacAddress,
    }

    /// A bond.
    pub struct BondLink {
        /// What other links and networks call this link.
        #[schemars(length(min = 1))]
        required id: String,
        /// The name to ask for on the host.
        #[schemars(length(max = 15), pattern(schema::INTERFACE_NAME))]
        nonempty name: Option<String>,
        /// The largest packet, in bytes.
        #[schemars(range(min = 1280, max = 9000), extend("default" = DEFAULT_MTU))]
        optional mtu: Option<i32>,
        /// The bond's MAC address.
        required mac_address: MacAddress,
        /// How traffic is spread over the members.
        required bond_mode: BondMode,
        /// The headers that choose a member, in the modes that hash.
        nonempty bond_xmit_hash_policy: Option<BondHashPolicy>,
        /// The ids of the member links.
        #[schemars(transform = schema::set)]
        optional bond_links: Vec<String>,
        /// Further bonding options, each rendered as `bond_<name>`.
        #[schemars(transform = schema::keyed("name"))]
        optional parameters: Vec<BondParameter>,
    }

    /// A bonding option.
    pub struct BondParameter {
        /// The option's name, such as `miimon`.
        #[schemars(length(min = 1))]
        required name: String,
        /// The option's value, of any JSON type.
        #[schemars(schema_with = "schema::any")]
        optional value: serde_json::Value,
    }

    /// A VLAN.
    pub struct VlanLink {
        /// What other links and networks call this link.
        #[schemars(length(min = 1))]
        required id: String,
        /// The name to ask for on the host.
        #[schemars(length(max = 15), pattern(schema::INTERFACE_NAME))]
        nonempty name: Option<String>,
        /// The largest packet, in bytes.
        #[schemars(range(min = 1280, max = 9000), extend("default" = DEFAULT_MTU))]
        optional mtu: Option<i32>,
        /// The VLAN interface's MAC address.
        required mac_address: MacAddress,
        /// The VLAN tag.
        #[serde(rename = "vlanID")]
        #[schemars(range(min = 0, max = 4096))]
        required vlan_id: i32,
        /// The id of the parent link.
        #[schemars(length(min = 1))]
        required vlan_link: String,
    }

    /// Where a MAC address comes from: the first that is set of `string`, `fromHostInterface`,
    /// `fromAnnotation` and `fromNIC`.
    pub struct MacAddress {
        /// The address itself.
        nonempty string: Option<String>,
        /// The name of one of the host's NICs, as inspection found it.
        nonempty from_host_interface: Option<String>,
        /// An annotation that holds the address.
        nonempty from_annotation: Option<AnnotationRef>,
        /// One of the host's NICs, by what inspection found out about it.
        #[serde(rename = "fromNIC")]
        nonempty from_nic: Option<NicMatch>,
    }

    /// Describes a NIC. It must meet every term, and be the only one that does unless `index` is set.
    pub struct NicMatch {
        /// Whether the host boots from it over the network.
        optional pxe: Option<bool>,
        /// Text that its model must contain, in any case. Inspection gives the vendor's and the
        /// product's id, such as `0x8086 0x1572`.
        nonempty model: Option<String>,
        /// Its least speed, in gigabits per second.
        #[schemars(range(min = 1))]
        optional min_speed_gbps: Option<i32>,
        /// The system name that the switch at the other end announces over LLDP.
        nonempty switch_name: Option<String>,
        /// The port id that the switch announces.
        nonempty switch_port: Option<String>,
        /// Which of several matching NICs, counted from 0 in the order of their MAC addresses.
        #[schemars(range(min = 0))]
        optional index: Option<i32>,
    }

    /// Names an annotation.
    pub struct AnnotationRef {
        /// The object that has the annotation.
        required object: SourceObject,
        /// The annotation's key.
        #[schemars(length(min = 1))]
        required annotation: String,
    }

    /// A host's networks, by how each gets its address.
    pub struct Networks {
        /// Networks with an IPv4 address from a pool.
        #[schemars(transform = schema::keyed("id"), transform = schema::ipv4_only)]
        optional ipv4: Vec<StaticNetwork>,
        /// Networks with an IPv6 address from a pool.
        #[schemars(transform = schema::keyed("id"), transform = schema::ipv6_only)]
        optional ipv6: Vec<StaticNetwork>,
        /// Networks that use DHCP.
        #[serde(rename = "ipv4DHCP")]
        #[schemars(transform = schema::keyed("id"), transform = schema::ipv4_only)]
        optional ipv4_dhcp: Vec<DynamicNetwork>,
        /// Networks that use DHCPv6.
        #[serde(rename = "ipv6DHCP")]
        #[schemars(transform = schema::keyed("id"), transform = schema::ipv6_only)]
        optional ipv6_dhcp: Vec<DynamicNetwork>,
        /// Networks that use IPv6 stateless autoconfiguration.
        #[serde(rename = "ipv6SLAAC")]
        #[schemars(transform = schema::keyed("id"), transform = schema::ipv6_only)]
        optional ipv6_slaac: Vec<DynamicNetwork>,
    }

    /// A network with an address from a pool: that of `fromPoolAnnotation`, else `fromPoolRef`,
    /// else `ipAddressFromIPPool`.
    pub struct StaticNetwork {
        /// The network's name.
        #[schemars(length(min = 1))]
        required id: String,
        /// The id of the link that gets the address.
        #[schemars(length(min = 1))]
        required link: String,
        /// The name of an IPPool.
        #[serde(rename = "ipAddressFromIPPool")]
        nonempty ip_address_from_ip_pool: Option<String>,
        /// A pool of any IPAM provider.
        named from_pool_ref: Option<PoolRef>,
        /// An annotation that holds the name of an IPPool.
        nonempty from_pool_annotation: Option<PoolAnnotation>,
        /// The routes. No default route is implied.
        optional routes: Vec<Route>,
    }

    /// A network that gets its address when the host boots.
    pub struct DynamicNetwork {
        /// The network's name.
        #[schemars(length(min = 1))]
        required id: String,
        /// The id of the link that gets the address.
        #[schemars(length(min = 1))]
        required link: String,
        /// Routes to add.
        optional routes: Vec<Route>,
    }

    /// Names a pool in the template's namespace.
    pub struct PoolRef {
        /// The pool's name.
        #[schemars(length(max = 253), pattern(schema::DNS_SUBDOMAIN))]
        required name: String,
        /// The pool's API group.
        #[schemars(pattern(schema::DNS_SUBDOMAIN), extend("default" = "ipam.metal3.io"))]
        nonempty api_group: Option<String>,
        /// The pool's kind.
        #[schemars(pattern(schema::KIND), extend("default" = "IPPool"))]
        nonempty kind: Option<String>,
        /// Names a further address in the pool. References with the same slot share an address.
        #[schemars(length(max = 63), pattern(schema::DNS_LABEL))]
        nonempty slot: Option<String>,
    }

    /// Names an annotation whose value is the name of an IPPool.
    pub struct PoolAnnotation {
        /// The object that has the annotation.
        required object: SourceObject,
        /// The annotation's key.
        #[schemars(length(min = 1))]
        required annotation: String,
        /// Names a further address in the pool. References with the same slot share an address.
        #[schemars(length(max = 63), pattern(schema::DNS_LABEL))]
        nonempty slot: Option<String>,
    }

    /// A route.
    pub struct Route {
        /// The destination's network address.
        #[schemars(transform = schema::ip)]
        required network: String,
        /// The destination's prefix length. Unset means 0, a default route.
        #[schemars(range(min = 0, max = 128))]
        optional prefix: i32,
        /// The next hop.
        required gateway: Gateway,
        /// Services that are reached over this route.
        optional services: Services,
    }

    /// Where a gateway comes from: `string`, else `fromPoolAnnotation`, else `fromPoolRef`, else
    /// `fromIPPool`.
    pub struct Gateway {
        /// The address itself.
        #[schemars(transform = schema::ip)]
        nonempty string: Option<String>,
        /// The name of an IPPool whose gateway is taken.
        #[serde(rename = "fromIPPool")]
        nonempty from_ip_pool: Option<String>,
        /// A pool of any IPAM provider whose gateway is taken.
        named from_pool_ref: Option<PoolRef>,
        /// An annotation that names an IPPool whose gateway is taken.
        nonempty from_pool_annotation: Option<PoolAnnotation>,
    }

    /// Network services.
    pub struct Services {
        /// The addresses of DNS servers.
        #[schemars(transform = schema::ip, transform = schema::set)]
        optional dns: Vec<String>,
        /// The name of an IPPool whose DNS servers are added after those.
        #[serde(rename = "dnsFromIPPool")]
        nonempty dns_from_ip_pool: Option<String>,
    }
}

text_enums! {
    /// The sort of a NIC, in OpenStack's terms.
    pub enum EthernetType {
        Bridge = "bridge",
        Dvs = "dvs",
        HwVeb = "hw_veb",
        Hyperv = "hyperv",
        Ovs = "ovs",
        Tap = "tap",
        Vhostuser = "vhostuser",
        Vif = "vif",
        Phy = "phy",
    }

    /// A Linux bonding mode.
    pub enum BondMode {
        BalanceRr = "balance-rr",
        ActiveBackup = "active-backup",
        BalanceXor = "balance-xor",
        Broadcast = "broadcast",
        BalanceTlb = "balance-tlb",
        BalanceAlb = "balance-alb",
        Lacp = "802.3ad",
    }

    /// A Linux bonding transmit hash policy.
    pub enum BondHashPolicy {
        Layer2 = "layer2",
        Layer3And4 = "layer3+4",
        Layer2And3 = "layer2+3",
    }
}

pool_defaults!(PoolRef);

impl Named for PoolRef {
    fn name(&self) -> &str {
        &self.name
    }
}
