//! Conversion between the versions of the Metal3 kinds, on JSON.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{ConversionError, v1beta1, v1beta2};

/// Converts a Metal3 object to `api_version`, such as `infrastructure.cluster.x-k8s.io/v1beta2`.
///
/// An object that is in that version already comes back untouched. Otherwise unknown fields and
/// empty values are dropped. No schema default is applied.
pub fn convert(object: Value, api_version: &str) -> Result<Value, ConversionError> {
    let text = |key| object.get(key).and_then(Value::as_str).unwrap_or_default().to_owned();
    let (kind, from) = (text("kind"), text("apiVersion"));
    dispatch(object, kind, from, api_version)
}

/// Like [`convert`], from text to text, which takes a fraction of the time.
pub fn convert_text(object: &str, api_version: &str) -> Result<String, ConversionError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Type {
        kind: String,
        api_version: String,
    }
    match serde_json::from_str(object) {
        Ok(Type { kind, api_version: from }) => dispatch(object, kind, from, api_version),
        Err(_) => Ok(convert(parse(object)?, api_version)?.to_string()),
    }
}

fn dispatch<J: Json>(
    object: J,
    kind: String,
    from: String,
    to: &str,
) -> Result<J::Written, ConversionError> {
    if from == to {
        return Ok(object.into());
    }
    macro_rules! kinds {
        ($($name:ident),*) => {
            match (kind.as_str(), version_of(&from), version_of(to)) {
                $(
                    (stringify!($name), Some(v1beta1::VERSION), Some(v1beta2::VERSION)) => {
                        through::<J, v1beta1::$name, v1beta2::$name>(object)
                    }
                    (stringify!($name), Some(v1beta2::VERSION), Some(v1beta1::VERSION)) => {
                        through::<J, v1beta2::$name, v1beta1::$name>(object)
                    }
                )*
                _ => Err(ConversionError::Unsupported { kind, from, to: to.to_owned() }),
            }
        };
    }
    kinds!(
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

fn through<J: Json, A, B>(object: J) -> Result<J::Written, ConversionError>
where
    A: DeserializeOwned,
    B: TryFrom<A, Error: Into<ConversionError>> + Serialize,
{
    let converted = B::try_from(object.read()?).map_err(Into::into)?;
    J::write(&converted).map_err(ConversionError::Write)
}

/// An object as a tree or as text.
trait Json: Into<Self::Written> {
    type Written;

    fn read<K: DeserializeOwned>(self) -> Result<K, ConversionError>;
    fn write(object: &impl Serialize) -> serde_json::Result<Self::Written>;
}

impl Json for Value {
    type Written = Self;

    fn read<K: DeserializeOwned>(self) -> Result<K, ConversionError> {
        serde_path_to_error::deserialize(self).map_err(|error| ConversionError::Field {
            path: error.path().to_string(),
            problem: error.inner().to_string(),
        })
    }

    fn write(object: &impl Serialize) -> serde_json::Result<Self> {
        serde_json::to_value(object)
    }
}

impl Json for &str {
    type Written = String;

    fn read<K: DeserializeOwned>(self) -> Result<K, ConversionError> {
        // Only a failure pays for the path of the field at fault.
        serde_json::from_str(self).or_else(|_| parse(self)?.read())
    }

    fn write(object: &impl Serialize) -> serde_json::Result<String> {
        serde_json::to_string(object)
    }
}

fn parse(text: &str) -> Result<Value, ConversionError> {
    serde_json::from_str(text).map_err(ConversionError::Read)
}
