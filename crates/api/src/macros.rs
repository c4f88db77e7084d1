//! Declares API types, so that all of them read, write and describe themselves by one set of rules.

use serde::{Deserialize, Deserializer};

/// Declares structs with camelCase keys. Every field is public, and takes its default when it is
/// missing or null. The word before its name says how it is written:
///
/// | Word | Written | In the schema |
/// |---|---|---|
/// | `required` | always | required |
/// | `always` | always | optional |
/// | `optional` | unless it is the default, so `Some(0)` and `Some(false)` are | optional |
/// | `nonempty` | an `Option` whose empty value (`""`, `{}`) reads and writes as `None` | optional |
/// | `named` | likewise, but [`Named`] says which one field makes the value empty | optional |
macro_rules! objects {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident { $($fields:tt)* })*) => {
        $($crate::macros::objects!(@ [$(#[$meta])* $vis struct $name] [] $($fields)*);)*
    };
    (@ [$($head:tt)*] [$($done:tt)*]) => {
        #[derive(
            Clone, Debug, Default, PartialEq,
            serde::Serialize, serde::Deserialize, schemars::JsonSchema,
        )]
        #[serde(rename_all = "camelCase")]
        $($head)* { $($done)* }
    };
    (@ $head:tt [$($done:tt)*] $(#[$meta:meta])* required $name:ident: $type:ty, $($rest:tt)*) => {
        $crate::macros::objects!(@ $head [
            $($done)* $(#[$meta])*
            #[serde(default, deserialize_with = "crate::macros::or_default")]
            #[schemars(!default)]
            pub $name: $type,
        ] $($rest)*);
    };
    (@ $head:tt [$($done:tt)*] $(#[$meta:meta])* always $name:ident: $type:ty, $($rest:tt)*) => {
        $crate::macros::objects!(@ $head [
            $($done)* $(#[$meta])*
            #[serde(default, deserialize_with = "crate::macros::or_default")]
            #[schemars(skip_serializing_if = "crate::macros::is_default")]
            pub $name: $type,
        ] $($rest)*);
    };
    (@ $head:tt [$($done:tt)*] $(#[$meta:meta])* optional $name:ident: $type:ty, $($rest:tt)*) => {
        $crate::macros::objects!(@ $head [
            $($done)* $(#[$meta])*
            #[serde(default, deserialize_with = "crate::macros::or_default")]
            #[serde(skip_serializing_if = "crate::macros::is_default")]
            pub $name: $type,
        ] $($rest)*);
    };
    (@ $head:tt [$($done:tt)*] $(#[$meta:meta])* nonempty $name:ident: $type:ty, $($rest:tt)*) => {
        $crate::macros::objects!(@ $head [
            $($done)* $(#[$meta])*
            #[serde(default, deserialize_with = "crate::macros::nonempty")]
            #[serde(skip_serializing_if = "crate::macros::is_empty")]
            pub $name: $type,
        ] $($rest)*);
    };
    (@ $head:tt [$($done:tt)*] $(#[$meta:meta])* named $name:ident: $type:ty, $($rest:tt)*) => {
        $crate::macros::objects!(@ $head [
            $($done)* $(#[$meta])*
            #[serde(default, deserialize_with = "crate::macros::named")]
            #[serde(skip_serializing_if = "Option::is_none")]
            pub $name: $type,
        ] $($rest)*);
    };
}

/// Declares a namespaced kind. `$group` and `$version` are constants.
macro_rules! kind {
    (
        $(#[$meta:meta])*
        $name:ident($group:expr, $version:expr, $plural:literal) {
            spec: $spec:ty $(, status: $status:ty)? $(,)?
        }
    ) => {
        #[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, schemars::JsonSchema)]
        $(#[$meta])*
        pub struct $name {
            /// Standard object metadata.
            #[serde(default, deserialize_with = "crate::macros::or_default")]
            #[schemars(skip)]
            pub metadata: kube::core::ObjectMeta,
            /// The desired state.
            #[serde(default, deserialize_with = "crate::macros::or_default")]
            #[serde(skip_serializing_if = "crate::macros::is_default")]
            pub spec: $spec,
            $(
                /// The observed state.
                #[serde(default, skip_serializing_if = "Option::is_none")]
                pub status: Option<$status>,
            )?
        }

        impl $name {
            /// An object with this name and spec, and no namespace.
            pub fn new(name: &str, spec: $spec) -> Self {
                let mut object = Self { spec, ..Self::default() };
                object.metadata.name = Some(name.to_owned());
                object
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeMap;

                let mut map = serializer.serialize_map(None)?;
                map.serialize_entry("apiVersion", &<Self as kube::Resource>::api_version(&()))?;
                map.serialize_entry("kind", stringify!($name))?;
                map.serialize_entry("metadata", &self.metadata)?;
                map.serialize_entry("spec", &self.spec)?;
                $(if let Some(status) = &self.status {
                    map.serialize_entry::<_, $status>("status", status)?;
                })?
                map.end()
            }
        }

        impl kube::Resource for $name {
            type DynamicType = ();
            type Scope = kube::core::NamespaceResourceScope;

            fn kind((): &()) -> std::borrow::Cow<'_, str> {
                stringify!($name).into()
            }
            fn group((): &()) -> std::borrow::Cow<'_, str> {
                $group.into()
            }
            fn version((): &()) -> std::borrow::Cow<'_, str> {
                $version.into()
            }
            fn plural((): &()) -> std::borrow::Cow<'_, str> {
                $plural.into()
            }
            fn meta(&self) -> &kube::core::ObjectMeta {
                &self.metadata
            }
            fn meta_mut(&mut self) -> &mut kube::core::ObjectMeta {
                &mut self.metadata
            }
        }
    };
}

/// Declares enums that are stored as text. The schema admits only the listed values, but any
/// other text reads as `Other`, and the default is `Other("")`.
macro_rules! text_enums {
    ($(
        $(#[$meta:meta])*
        pub enum $name:ident { $($variant:ident = $text:literal,)* }
    )*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(from = "String", into = "String")]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $variant,)*
            /// Any other text. Empty when the field is not set.
            Other(String),
        }

        impl $name {
            /// The text of every known value.
            pub const KNOWN: &[&str] = &[$($text),*];

            /// The text that is stored.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Other(text) => text,
                }
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::Other(String::new())
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                match text {
                    $($text => Self::$variant,)*
                    other => Self::Other(other.to_owned()),
                }
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                text.as_str().into()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.as_str().to_owned()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }
            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "enum": Self::KNOWN})
            }
        }
    )*};
}

pub(crate) use {kind, objects, text_enums};

pub(crate) fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

pub(crate) fn nonempty<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default + PartialEq,
{
    Ok(Option::deserialize(deserializer)?.filter(|value| !is_default(value)))
}

/// A value that means nothing without one of its fields. CAPM3's conversion and defaults store
/// such husks: an image with only a checksum, a pool reference with only a kind.
pub(crate) trait Named {
    fn name(&self) -> &str;
}

pub(crate) fn named<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Named,
{
    Ok(Option::<T>::deserialize(deserializer)?.filter(|value| !value.name().is_empty()))
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[expect(clippy::ref_option, reason = "serde passes a reference to the field")]
pub(crate) fn is_empty<T: Default + PartialEq>(value: &Option<T>) -> bool {
    value.as_ref().is_none_or(is_default)
}
