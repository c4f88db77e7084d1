use super::{
    GROUP, Metal3ClusterSpec, VERSION,
    shared::{save, take_saved},
};
use crate::{
    ConversionError,
    macros::{kind, objects},
    v1beta2,
};

kind! {
    /// A pattern for Metal3Clusters, used by a ClusterClass.
    Metal3ClusterTemplate(GROUP, VERSION, "metal3clustertemplates") {
        spec: Metal3ClusterTemplateSpec,
    }
}

objects! {
    /// The content of a Metal3ClusterTemplate.
    pub struct Metal3ClusterTemplateSpec {
        /// What each Metal3Cluster starts from.
        required template: Metal3ClusterTemplateResource,
    }

    /// What a Metal3Cluster starts from.
    pub struct Metal3ClusterTemplateResource {
        /// The Metal3Cluster's spec.
        required spec: Metal3ClusterSpec,
    }
}

impl TryFrom<Metal3ClusterTemplate> for v1beta2::Metal3ClusterTemplate {
    type Error = ConversionError;

    fn try_from(object: Metal3ClusterTemplate) -> Result<Self, Self::Error> {
        let Metal3ClusterTemplate { mut metadata, spec } = object;
        let template = v1beta2::Metal3ClusterTemplateResource {
            metadata: take_saved::<Self>(&mut metadata)?
                .and_then(|saved| saved.spec.template.metadata),
            spec: spec.template.spec.into(),
        };
        Ok(Self { metadata, spec: v1beta2::Metal3ClusterTemplateSpec { template } })
    }
}

impl From<v1beta2::Metal3ClusterTemplate> for Metal3ClusterTemplate {
    fn from(mut object: v1beta2::Metal3ClusterTemplate) -> Self {
        let metadata = save(&mut object);
        let template = Metal3ClusterTemplateResource { spec: object.spec.template.spec.into() };
        Self { metadata, spec: Metal3ClusterTemplateSpec { template } }
    }
}
