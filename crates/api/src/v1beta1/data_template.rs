use std::collections::BTreeMap;

use super::{GROUP, MetaData, NetworkData, VERSION};
use crate::{
    Condition, Time,
    macros::{kind, objects},
    schema,
    v1beta2::{self, IndexEntry},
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
    #[schemars(transform = schema::v1beta1)]
    pub struct Metal3DataTemplateSpec {
        /// Deprecated and not used: any cluster in the namespace can use the template.
        nonempty cluster_name: Option<String>,
        /// Not used, and not stored.
        nonempty template_reference: Option<String>,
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
        /// Each claim's index. A view of the Metal3Data objects; it may be cut short.
        optional indexes: BTreeMap<String, i32>,
        /// When the indexes last changed.
        optional last_updated: Option<Time>,
    }
}

impl From<Metal3DataTemplate> for v1beta2::Metal3DataTemplate {
    fn from(Metal3DataTemplate { metadata, spec, status }: Metal3DataTemplate) -> Self {
        let spec = v1beta2::Metal3DataTemplateSpec {
            cluster_name: spec.cluster_name,
            meta_data: spec.meta_data.map(Into::into),
            network_data: spec.network_data.map(Into::into),
        };
        let status =
            status.map(|Metal3DataTemplateStatus { conditions, indexes, last_updated }| {
                let mut indexes: Vec<_> =
                    indexes.into_iter().map(|(name, index)| IndexEntry { name, index }).collect();
                indexes.sort_by_key(|entry| entry.index);
                v1beta2::Metal3DataTemplateStatus { conditions, indexes, last_updated }
            });
        Self { metadata, spec, status }
    }
}

impl From<v1beta2::Metal3DataTemplate> for Metal3DataTemplate {
    fn from(template: v1beta2::Metal3DataTemplate) -> Self {
        let spec = Metal3DataTemplateSpec {
            cluster_name: template.spec.cluster_name,
            template_reference: None,
            meta_data: template.spec.meta_data.map(Into::into),
            network_data: template.spec.network_data.map(Into::into),
        };
        let status = template.status.map(|status| Metal3DataTemplateStatus {
            conditions: status.conditions,
            indexes: status.indexes.into_iter().map(|entry| (entry.name, entry.index)).collect(),
            last_updated: status.last_updated,
        });
        Self { metadata: template.metadata, spec, status }
    }
}
