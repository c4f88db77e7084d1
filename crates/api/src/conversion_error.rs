//! Why a conversion between API versions failed.

use crate::names::annotation;

/// Why an object cannot be converted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConversionError {
    /// The kind or one of the versions is not Ferrule's.
    #[error("cannot convert kind {kind:?} from {from:?} to {to:?}")]
    Unsupported {
        /// The object's kind.
        kind: String,
        /// The object's API version.
        from: String,
        /// The API version that was asked for.
        to: String,
    },
    /// A field holds a value that has no meaning.
    #[error("{path}: {problem}")]
    Field {
        /// The field, such as `spec.strategy.timeout`.
        path: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The annotation that carries v1beta2's own fields through v1beta1 is damaged.
    #[error("cannot read annotation {}", annotation::CONVERSION_DATA)]
    ConversionData(#[source] serde_json::Error),
    /// The text is not JSON, or nests too deeply.
    #[error("cannot read the object")]
    Read(#[source] serde_json::Error),
    /// The result cannot be written as JSON.
    #[error("cannot write the converted object")]
    Write(#[source] serde_json::Error),
}

impl From<std::convert::Infallible> for ConversionError {
    fn from(never: std::convert::Infallible) -> Self {
        match never {}
    }
}
