//! Free-form options of a bond.

use std::borrow::Cow;

use ferrule_proto::renderer::v1::{BondParameter, Finding, Value, value::Kind};

use crate::{
    draft::Draft,
    finding::{Path, shown},
    yaml::Node,
};

/// Names that would overwrite a field of the bond itself, and that field.
const TAKEN: [(&str, &str); 3] =
    [("mode", "bondMode"), ("links", "bondLinks"), ("xmit_hash_policy", "bondXmitHashPolicy")];

pub(super) fn field<'a>(
    at: &Path,
    bond_id: &str,
    BondParameter { name, value }: &'a BondParameter,
) -> Result<(Cow<'a, str>, Draft<'a>), Finding> {
    if let Some((_, field)) = TAKEN.iter().find(|(taken, _)| taken == name) {
        return Err(at.says(format_args!(
            "illegal params \"{name}\" into bond params blob into link id={}; use {field}",
            shown(bond_id)
        )));
    }
    let value = value.as_ref().map_or(Some(Node::Null), node).ok_or_else(|| {
        at.field("value").says("is nested too deeply, or holds a number that is not finite")
    })?;
    Ok((format!("bond_{name}").into(), Draft::Known(value)))
}

fn node(value: &Value) -> Option<Node<'_>> {
    Some(match value.kind.as_ref()? {
        Kind::Null(_) => Node::Null,
        Kind::Boolean(value) => Node::Bool(*value),
        Kind::Integer(value) => Node::Integer(*value),
        Kind::Real(value) => value.is_finite().then_some(Node::Real(*value))?,
        Kind::Text(text) => Node::text(text),
        Kind::List(list) => Node::List(list.values.iter().map(node).collect::<Option<_>>()?),
        Kind::Map(map) => {
            let entries = map.entries.iter().map(|(key, value)| Some((key.into(), node(value)?)));
            Node::Map(entries.collect::<Option<_>>()?)
        }
    })
}
