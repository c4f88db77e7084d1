//! Label selectors: from the user's text to a test on a host's labels.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use ferrule_proto::selector::v1::{self as proto, InvalidSelector};

use super::nearest;
use crate::fleet::{HostId, Labels};

/// A condition on one label. It prints as `kubectl --selector` would take it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Requirement<'a> {
    key: &'a str,
    test: Test<'a>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum Test<'a> {
    In(&'a [String]),
    NotIn(&'a [String]),
    Exists,
    Absent,
    Above(i64),
    Below(i64),
}

/// The field of a requirement that is at fault, and why.
type Fault = (&'static str, String);

pub fn parse(selector: &proto::Selector) -> Result<Vec<Requirement<'_>>, InvalidSelector> {
    let labels = selector.match_labels.iter().map(|(key, value)| {
        Requirement::parse(key, "=", std::slice::from_ref(value))
            .map_err(|(_, message)| InvalidSelector { field: "match_labels".into(), message })
    });
    let expressions = selector.match_expressions.iter().enumerate().map(|(index, e)| {
        Requirement::parse(&e.key, &e.operator, &e.values).map_err(|(field, message)| {
            InvalidSelector { field: format!("match_expressions[{index}].{field}"), message }
        })
    });
    labels.chain(expressions).collect()
}

impl<'a> Requirement<'a> {
    fn parse(key: &'a str, operator: &str, values: &'a [String]) -> Result<Self, Fault> {
        // No host has a label that Kubernetes forbids, so `!=` on one would match them all.
        if !is_label_key(key) {
            return Err(("key", format!("{key:?} is not a valid label key")));
        }
        let takes = |what| ("values", format!("the operator {operator:?} takes {what}"));
        let integer = || match values {
            [value] => value.parse().map_err(|_| takes("one integer")),
            _ => Err(takes("one integer")),
        };
        let test = match (operator.to_ascii_lowercase().as_str(), values.len()) {
            ("=" | "==", 1) | ("in", 1..) => Test::In(label_values(values)?),
            ("!=", 1) | ("notin", 1..) => Test::NotIn(label_values(values)?),
            ("exists", 0) => Test::Exists,
            ("!", 0) => Test::Absent,
            ("gt", _) => Test::Above(integer()?),
            ("lt", _) => Test::Below(integer()?),
            ("=" | "==" | "!=", _) => return Err(takes("one value")),
            ("in" | "notin", _) => return Err(takes("one or more values")),
            ("exists" | "!", _) => return Err(takes("no values")),
            _ => {
                let known = "=, ==, !=, in, notin, exists, ! (does not exist), gt, lt";
                return Err(("operator", format!("{operator:?} is not one of {known}")));
            }
        };
        Ok(Self { key, test })
    }

    pub fn holds(&self, labels: &BTreeMap<String, String>) -> bool {
        let value = labels.get(self.key);
        let number = || value.and_then(|value| value.parse::<i64>().ok());
        match self.test {
            Test::In(values) => value.is_some_and(|value| values.contains(value)),
            Test::NotIn(values) => value.is_none_or(|value| !values.contains(value)),
            Test::Exists => value.is_some(),
            Test::Absent => value.is_none(),
            Test::Above(bound) => number().is_some_and(|number| number > bound),
            Test::Below(bound) => number().is_some_and(|number| number < bound),
        }
    }

    /// The hosts that meet it, in groups, if it lists the values that do.
    pub fn look_up<'f>(&self, labels: &'f Labels<'_>) -> Option<Vec<&'f [HostId]>> {
        let Test::In(values) = self.test else { return None };
        let (known, values) = (labels.get(self.key), BTreeSet::from_iter(values));
        Some(values.into_iter().filter_map(|it| Some(&**known?.get(it.as_str())?)).collect())
    }

    /// If it asks for a label that no host has, the nearest that one has.
    pub fn nearest(&self, labels: &Labels<'_>) -> Option<String> {
        let name = |key: &'_ str| key.rsplit('/').next().unwrap_or_default().to_lowercase();
        let is_like = |key: &&str| strsim::osa_distance(&name(key), &name(self.key)) <= 2;
        let key = nearest(self.key, labels.keys().copied().filter(is_like))?;
        match self.test {
            Test::In(values) if self.look_up(labels)?.is_empty() => {
                let value = nearest(values.first()?, labels.get(key)?.keys().copied())?;
                Some(format!("{key}={value}"))
            }
            Test::Exists if key != self.key => Some(key.to_owned()),
            _ => None,
        }
    }
}

impl fmt::Display for Requirement<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.key;
        match self.test {
            Test::In([value]) => write!(f, "{key}={value}"),
            Test::NotIn([value]) => write!(f, "{key}!={value}"),
            Test::In(values) => write!(f, "{key} in ({})", values.join(",")),
            Test::NotIn(values) => write!(f, "{key} notin ({})", values.join(",")),
            Test::Exists => write!(f, "{key}"),
            Test::Absent => write!(f, "!{key}"),
            Test::Above(bound) => write!(f, "{key}>{bound}"),
            Test::Below(bound) => write!(f, "{key}<{bound}"),
        }
    }
}

fn label_values(values: &[String]) -> Result<&[String], Fault> {
    match values.iter().find(|value| !value.is_empty() && !is_label_name(value)) {
        Some(value) => Err(("values", format!("{value:?} is not a valid label value"))),
        None => Ok(values),
    }
}

pub fn is_label_key(key: &str) -> bool {
    let Some((domain, name)) = key.split_once('/') else { return is_label_name(key) };
    let is_dns_label = |part| is_word(part, "-") && !part.contains(char::is_uppercase);
    domain.len() <= 253 && domain.split('.').all(is_dns_label) && is_label_name(name)
}

fn is_label_name(name: &str) -> bool {
    name.len() <= 63 && is_word(name, "-_.")
}

/// Letters and digits, with `punctuation` allowed between them.
fn is_word(text: &str, punctuation: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(alphanumeric)
        && text.ends_with(alphanumeric)
        && text.chars().all(|c| alphanumeric(c) || punctuation.contains(c))
}
