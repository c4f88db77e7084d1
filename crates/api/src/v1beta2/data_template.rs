use super::{GROUP, MetaData, NetworkData, VERSION};
use crate::{
    Condition, Time,
    macros::{kind, objects, text_enums},
    schema,
};

kind! {
    /// Describes the metaData and networkData that cloud-init gets on each machine.
    Metal3DataTemplate(GROUP, VERSION, "metal3datatemplates") {
        spec: Metal3DataTemplateSpec,
        status: Metal3DataTemplateStatus,
    }
}

objects! {
    /// The content of a Metal3DataTemplate.
    pub struct Metal3DataTemplateSpec {
        /// Deprecated and not used: any cluster in the namespace can use the template.
        nonempty cluster_name: Option<String>,
        /// The keys of the metaData Secret. Unset means that none is rendered.
        optional meta_data: Option<MetaData>,
        /// The content of the networkData Secret. Unset means that none is rendered.
        optional network_data: Option<NetworkData>,
    }

    /// The observed state of a Metal3DataTemplate.
    pub struct Metal3DataTemplateStatus {
        /// The current conditions.
        #[schemars(schema_with = "schema::conditions")]
        optional conditions: Vec<Condition>,
        /// The indexes in use, lowest first. A view of the Metal3Data objects; it may be cut short.
        optional indexes: Vec<IndexEntry>,
        /// When the indexes last changed.
        optional last_updated: Option<Time>,
    }

    /// An index and its holder.
    pub struct IndexEntry {
        /// The Metal3DataClaim that holds the index.
        required name: String,
        /// The index.
        #[schemars(range(min = 0))]
        required index: i32,
    }
}

text_enums! {
    /// The object that a template reads a name, label or annotation from.
    pub enum SourceObject {
        Machine = "machine",
        Metal3Machine = "metal3machine",
        BareMetalHost = "baremetalhost",
    }
}
