use super::{
    GROUP, VERSION,
    shared::{reference_down, reference_up},
};
use crate::{
    ObjectRef, ObjectReference,
    macros::{kind, objects},
    v1beta2::{self, Metal3DataStatus},
};

kind! {
    /// One machine's instance of a Metal3DataTemplate. It owns the IP claims and the Secrets.
    Metal3Data(GROUP, VERSION, "metal3datas") {
        spec: Metal3DataSpec,
        status: Metal3DataStatus,
    }
}

objects! {
    /// The desired state of a Metal3Data.
    pub struct Metal3DataSpec {
        /// The instance's number, unique within the template. Unset means 0.
        optional index: i32,
        /// The Metal3DataTemplate that is rendered.
        nonempty template: Option<ObjectReference>,
        /// Not used, and not stored.
        nonempty template_reference: Option<String>,
        /// The Metal3DataClaim that this instance answers.
        nonempty claim: Option<ObjectReference>,
        /// The Secret that holds the rendered metaData.
        nonempty meta_data: Option<ObjectRef>,
        /// The Secret that holds the rendered networkData.
        nonempty network_data: Option<ObjectRef>,
    }
}

impl From<Metal3Data> for v1beta2::Metal3Data {
    fn from(Metal3Data { metadata, spec, status }: Metal3Data) -> Self {
        let spec = v1beta2::Metal3DataSpec {
            index: Some(spec.index),
            template: reference_up(spec.template),
            claim: reference_up(spec.claim),
            meta_data: spec.meta_data,
            network_data: spec.network_data,
        };
        Self { metadata, spec, status }
    }
}

impl From<v1beta2::Metal3Data> for Metal3Data {
    fn from(v1beta2::Metal3Data { metadata, spec, status }: v1beta2::Metal3Data) -> Self {
        let spec = Metal3DataSpec {
            index: spec.index.unwrap_or_default(),
            template: reference_down(spec.template),
            template_reference: None,
            claim: reference_down(spec.claim),
            meta_data: spec.meta_data,
            network_data: spec.network_data,
        };
        Self { metadata, spec, status }
    }
}
