//! The `metaData` section of a Metal3DataTemplate.

use super::{SourceObject, shared::pool_defaults};
use crate::{
    macros::{objects, text_enums},
    schema,
};

objects! {
    /// The sources of a flat map of strings.
    pub struct MetaData {
        /// Fixed text.
        #[schemars(transform = schema::keyed("key"))]
        optional strings: Vec<MetaDataString>,
        /// The name of the Machine, Metal3Machine or host.
        #[schemars(transform = schema::keyed("key"))]
        optional object_names: Vec<MetaDataObjectName>,
        /// Numbers that are computed from the machine's index.
        #[schemars(transform = schema::keyed("key"))]
        optional indexes: Vec<MetaDataIndex>,
        /// The machine's namespace.
        #[schemars(transform = schema::keyed("key"))]
        optional namespaces: Vec<MetaDataNamespace>,
        /// The machine's address in a pool.
        #[schemars(transform = schema::keyed("key"))]
        optional ip_addresses_from_pool: Vec<MetaDataFromPool>,
        /// The prefix length of the machine's address in a pool.
        #[schemars(transform = schema::keyed("key"))]
        optional prefixes_from_pool: Vec<MetaDataFromPool>,
        /// The gateway of the machine's address in a pool.
        #[schemars(transform = schema::keyed("key"))]
        optional gateways_from_pool: Vec<MetaDataFromPool>,
        /// The DNS servers of the machine's address in a pool, separated by commas.
        #[schemars(transform = schema::keyed("key"))]
        optional dns_servers_from_pool: Vec<MetaDataFromPool>,
        /// MAC addresses of the host.
        #[schemars(transform = schema::keyed("key"))]
        optional from_host_interfaces: Vec<MetaDataHostInterface>,
        /// Values of labels; empty where the label is absent.
        #[schemars(transform = schema::keyed("key"))]
        optional from_labels: Vec<MetaDataFromLabel>,
        /// Values of annotations; empty where the annotation is absent.
        #[schemars(transform = schema::keyed("key"))]
        optional from_annotations: Vec<MetaDataFromAnnotation>,
        /// The host or port of the cluster's control-plane endpoint.
        #[schemars(transform = schema::keyed("key"))]
        optional from_control_plane_endpoint: Vec<MetaDataFromEndpoint>,
    }

    /// A key with fixed text.
    pub struct MetaDataString {
        /// The key to set.
        #[schemars(length(min = 1))]
        required key: String,
        /// The text.
        required value: String,
    }

    /// A key with an object's name.
    pub struct MetaDataObjectName {
        /// The key to set.
        #[schemars(length(min = 1))]
        required key: String,
        /// The object whose name is taken.
        required object: SourceObject,
    }

    /// A key with `offset + index * step`, between a prefix and a suffix.
    pub struct MetaDataIndex {
        /// The key to set.
        #[schemars(length(min = 1))]
        required key: String,
        /// The number for index 0.
        #[schemars(range(min = 0))]
        optional offset: i32,
        /// The distance between the numbers of neighbouring indexes.
        #[schemars(range(min = 1), extend("default" = 1))]
        nonempty step: Option<i32>,
        /// Text before the number.
        optional prefix: String,
        /// Text after the number.
        optional suffix: String,
    }

    /// A key with the namespace.
    pub struct MetaDataNamespace {
        /// The key to set.
        #[schemars(length(min = 1))]
        required key: String,
    }

    /// A key with a fact about the machine's address in a pool.
    pub struct MetaDataFromPool {
        /// The key to set.
        #[schemars(length(min = 1))]
        required key: String,
        /// The pool's name.
        #[schemars(length(min = 1))]
        required name: String,
        /// The pool's API group.
        #[schemars(extend("default" = "ipam.metal3.io"))]
        nonempty api_group: Option<String>,
        /// The pool's kind.
        #[schemars(extend("default" = "IPPool"))]
        nonempty kind: Option<String>,
        /// Names a further address in the pool. References with the same slot share an address.
        #[schemars(length(max = 63), pattern(schema::DNS_LABEL))]
        nonempty slot: Option<String>,
    }

    /// A key with a MAC address of the host. Set `interface` or `fromBootMAC`.
    pub struct MetaDataHostInterface {
        /// The key to set.
        #[schemars(length(min = 1))]
        required key: String,
        /// The NIC's name, as inspection found it.
        nonempty interface: Option<String>,
        /// Takes the host's `spec.bootMACAddress`.
        #[serde(rename = "fromBootMAC")]
        optional from_boot_mac: bool,
    }

    /// A key with the value of a label.
    pub struct MetaDataFromLabel {
        /// The key to set.
        #[schemars(length(min = 1))]
        required key: String,
        /// The object that has the label.
        required object: SourceObject,
        /// The label's key.
        #[schemars(length(min = 1))]
        required label: String,
    }

    /// A key with the value of an annotation.
    pub struct MetaDataFromAnnotation {
        /// The key to set.
        #[schemars(length(min = 1))]
        required key: String,
        /// The object that has the annotation.
        required object: SourceObject,
        /// The annotation's key.
        #[schemars(length(min = 1))]
        required annotation: String,
    }

    /// A key with a part of the control-plane endpoint.
    pub struct MetaDataFromEndpoint {
        /// The key to set.
        #[schemars(length(min = 1))]
        required key: String,
        /// The part to take.
        #[schemars(extend("default" = "host"))]
        nonempty part: Option<EndpointPart>,
    }
}

text_enums! {
    /// A part of an endpoint.
    pub enum EndpointPart {
        Host = "host",
        Port = "port",
    }
}

pool_defaults!(MetaDataFromPool);

impl MetaDataIndex {
    /// The step, 1 unless set.
    pub fn step(&self) -> i32 {
        self.step.unwrap_or(1)
    }
}

impl MetaDataFromEndpoint {
    /// The part, the host unless set.
    pub fn part(&self) -> &EndpointPart {
        self.part.as_ref().unwrap_or(&EndpointPart::Host)
    }
}
