//! The Kubernetes types that Ferrule serves and reads.
//!
//! ```text
//! capi::Cluster -> Metal3Cluster
//! capi::Machine -> Metal3Machine <-> bmo::BareMetalHost
//!                   `-> Metal3DataClaim -> Metal3Data -> IPClaim -> IPAddress
//!                       (on a Metal3DataTemplate)       (on an IPPool)
//! ```
//!
//! [`v1beta2`] and [`ipam`] hold Ferrule's own kinds in full. [`bmo`], [`capi`] and [`openshift`]
//! hold partial views of other projects' kinds: patch those objects and never replace them, or the fields
//! that a view leaves out are lost. [`v1beta1`] is the older shape of the Metal3 kinds; [`convert`]
//! goes between the two.
//!
//! Reading is lenient, so that one odd object cannot stop a watch: a missing or null field takes
//! its default, and an enum keeps text that it does not know. Writing omits what is empty.

pub mod bmo;
pub mod capi;
mod common;
mod conversion_error;
mod convert;
mod crd;
pub mod ipam;
pub mod kubeconfig;
pub mod lease;
mod macros;
pub mod names;
pub mod openshift;
pub mod pages;
pub mod progress;
mod schema;
mod spelling;
pub mod v1beta1;
pub mod v1beta2;

pub use common::{Condition, DeprecatedCondition, Endpoint, ObjectRef, ObjectReference, Time};
pub use conversion_error::ConversionError;
pub use convert::{convert, convert_text};
pub use crd::{crds, json_schema, view_schema};
pub use spelling::convert_as_written;
