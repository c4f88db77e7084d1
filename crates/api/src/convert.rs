//! Conversion between the versions of the Metal3 kinds, on JSON.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{names::annotation, v1beta1, v1beta2};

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
    /// The result cannot be written as JSON.
    #[error("cannot write the converted object")]
    Write(#[source] serde_json::Error),
}

impl From<std::convert::Infallible> for ConversionError {
    fn from(never: std::convert::Infallible) -> Self {
        match never {}
    }
}

/// Converts a Metal3 object to `api_version`, such as `infrastructure.cluster.x-k8s.io/v1beta2`.
///
/// An object that is in that version already comes back untouched. Otherwise unknown fields and
/// empty values are dropped. No schema default is applied.
pub fn convert(object: Value, api_version: &str) -> Result<Value, ConversionError> {
    let text = |key| object.get(key).and_then(Value::as_str).unwrap_or_default().to_owned();
    let (kind, from) = (text("kind"), text("apiVersion"));
    if from == api_version {
        return Ok(object);
    }
    macro_rules! dispatch {
        ($($name:ident),*) => {
            match (kind.as_str(), version_of(&from), version_of(api_version)) {
                $(
                    (stringify!($name), Some(v1beta1::VERSION), Some(v1beta2::VERSION)) => {
                        through::<v1beta1::$name, v1beta2::$name>(object)
                    }
                    (stringify!($name), Some(v1beta2::VERSION), Some(v1beta1::VERSION)) => {
                        through::<v1beta2::$name, v1beta1::$name>(object)
                    }
                )*
                _ => Err(ConversionError::Unsupported { kind, from, to: api_version.to_owned() }),
            }
        };
    }
    dispatch!(
        Metal3Cluster,
        Metal3ClusterTemplate,
        Metal3Data,
        Metal3DataClaim,
        Metal3DataTemplate,
        Metal3Machine,
        Metal3MachineTemplate,
        Metal3Remediation,
        Metal3RemediationTemplate
    )
}

fn version_of(api_version: &str) -> Option<&str> {
    api_version.strip_prefix(v1beta2::GROUP)?.strip_prefix('/')
}

fn through<A, B>(object: Value) -> Result<Value, ConversionError>
where
    A: DeserializeOwned,
    B: TryFrom<A, Error: Into<ConversionError>> + Serialize,
{
    let source: A =
        serde_path_to_error::deserialize(object).map_err(|error| ConversionError::Field {
            path: error.path().to_string(),
            problem: error.inner().to_string(),
        })?;
    serde_json::to_value(B::try_from(source).map_err(Into::into)?).map_err(ConversionError::Write)
}
