//! The `metaData` section of a Metal3DataTemplate. The pool lists have other keys in v1beta2.

use crate::{macros::objects, v1beta2};

objects! {
    /// The sources of a flat map of strings.
    pub struct MetaData {
        /// Fixed text.
        optional strings: Vec<v1beta2::MetaDataString>,
        /// The name of the Machine, Metal3Machine or host.
        optional object_names: Vec<v1beta2::MetaDataObjectName>,
        /// Numbers that are computed from the machine's index.
        optional indexes: Vec<v1beta2::MetaDataIndex>,
        /// The machine's namespace.
        optional namespaces: Vec<v1beta2::MetaDataNamespace>,
        /// The machine's address in a pool.
        #[serde(rename = "ipAddressesFromIPPool")]
        optional ip_addresses_from_pool: Vec<v1beta2::MetaDataFromPool>,
        /// The prefix length of the machine's address in a pool.
        #[serde(rename = "prefixesFromIPPool")]
        optional prefixes_from_pool: Vec<v1beta2::MetaDataFromPool>,
        /// The gateway of the machine's address in a pool.
        #[serde(rename = "gatewaysFromIPPool")]
        optional gateways_from_pool: Vec<v1beta2::MetaDataFromPool>,
        /// The DNS servers of the machine's address in a pool, separated by commas.
        #[serde(rename = "dnsServersFromIPPool")]
        optional dns_servers_from_pool: Vec<v1beta2::MetaDataFromPool>,
        /// MAC addresses of the host.
        optional from_host_interfaces: Vec<v1beta2::MetaDataHostInterface>,
        /// Values of labels; empty where the label is absent.
        optional from_labels: Vec<v1beta2::MetaDataFromLabel>,
        /// Values of annotations; empty where the annotation is absent.
        optional from_annotations: Vec<v1beta2::MetaDataFromAnnotation>,
        /// The host or port of the cluster's control-plane endpoint.
        optional from_control_plane_endpoint: Vec<v1beta2::MetaDataFromEndpoint>,
    }
}

macro_rules! same_fields {
    ($from:ty => $to:ty) => {
        impl From<$from> for $to {
            fn from(data: $from) -> Self {
                Self {
                    strings: data.strings,
                    object_names: data.object_names,
                    indexes: data.indexes,
                    namespaces: data.namespaces,
                    ip_addresses_from_pool: data.ip_addresses_from_pool,
                    prefixes_from_pool: data.prefixes_from_pool,
                    gateways_from_pool: data.gateways_from_pool,
                    dns_servers_from_pool: data.dns_servers_from_pool,
                    from_host_interfaces: data.from_host_interfaces,
                    from_labels: data.from_labels,
                    from_annotations: data.from_annotations,
                    from_control_plane_endpoint: data.from_control_plane_endpoint,
                }
            }
        }
    };
}

same_fields!(MetaData => v1beta2::MetaData);
same_fields!(v1beta2::MetaData => MetaData);
