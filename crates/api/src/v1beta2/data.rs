use super::{GROUP, VERSION};
use crate::{
    Condition, ObjectRef,
    macros::{kind, objects},
    schema,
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
        #[schemars(range(min = 0))]
        optional index: Option<i32>,
        /// The Metal3DataTemplate that is rendered.
        nonempty template: Option<ObjectRef>,
        /// The Metal3DataClaim that this instance answers.
        nonempty claim: Option<ObjectRef>,
        /// The Secret that holds the rendered metaData.
        nonempty meta_data: Option<ObjectRef>,
        /// The Secret that holds the rendered networkData.
        nonempty network_data: Option<ObjectRef>,
    }

    /// The observed state of a Metal3Data.
    pub struct Metal3DataStatus {
        /// The current conditions.
        #[schemars(schema_with = "schema::conditions")]
        optional conditions: Vec<Condition>,
        /// True once the Secrets exist.
        optional ready: bool,
        /// Why rendering fails.
        nonempty error_message: Option<String>,
    }
}
