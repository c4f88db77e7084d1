use super::{GROUP, Metal3ClusterSpec, TemplateMetadata, VERSION};
use crate::macros::{kind, objects};

kind! {
    /// A pattern for Metal3Clusters, used by a ClusterClass.
    #[schemars(extend("required" = ["spec"]))]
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
        /// The Metal3Cluster's labels and annotations.
        nonempty metadata: Option<TemplateMetadata>,
        /// The Metal3Cluster's spec.
        required spec: Metal3ClusterSpec,
    }
}
