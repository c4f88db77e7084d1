//! A JSON value that knows its line.

use std::rc::Rc;

use serde_json::{Number, Value as Json};

/// Cheap to clone.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) line: usize,
    pub(crate) value: Value,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Number(Number),
    Text(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[Entry]>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) key: Rc<str>,
    pub(crate) line: usize,
    /// The line on which the same mapping had this key before.
    pub(crate) repeats: Option<usize>,
    pub(crate) node: Node,
}

impl Node {
    pub(crate) fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    pub(crate) fn items(&self) -> Option<&[Self]> {
        if let Value::List(items) = &self.value { Some(items) } else { None }
    }

    pub(crate) fn entries(&self) -> Option<&[Entry]> {
        if let Value::Map(entries) = &self.value { Some(entries) } else { None }
    }

    pub(crate) fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries()?.iter().find(|entry| &*entry.key == key)
    }

    /// The field `key`. As in Kubernetes, null counts as absent.
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).map(|entry| &entry.node).filter(|node| !matches!(node.value, Value::Null))
    }

    pub(crate) fn to_json(&self) -> Json {
        match &self.value {
            Value::Null => Json::Null,
            Value::Bool(value) => Json::Bool(*value),
            Value::Number(number) => Json::Number(number.clone()),
            Value::Text(text) => Json::from(&**text),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(entries) => entries.iter().map(|e| (&*e.key, e.node.to_json())).collect(),
        }
    }

    /// The line of a path such as `spec.pools[1].end`, or of as much of it as exists.
    pub(crate) fn line_of(&self, path: &str) -> usize {
        let (mut node, mut line, mut rest) = (self, self.line, path);
        while let Some(next) = node.step(rest.trim_start_matches(['.', '[', ']', '"'])) {
            (node, line, rest) = next;
        }
        line
    }

    /// The child that `path` starts with, its line, and the rest of the path.
    fn step<'p>(&self, path: &'p str) -> Option<(&Self, usize, &'p str)> {
        if let Some(items) = self.items() {
            let (index, rest) = path.split_once(']')?;
            let item = items.get(index.parse::<usize>().ok()?)?;
            return Some((item, item.line, rest));
        }
        // Keys may hold dots, so the longest that fits is the one.
        let fits = self.entries()?.iter().filter_map(|entry| {
            let rest = path.strip_prefix(&*entry.key)?;
            let ends = rest.is_empty() || rest.starts_with(['.', '[', ']', '"']);
            ends.then_some((&entry.node, entry.line, rest))
        });
        fits.min_by_key(|(_, _, rest)| rest.len())
    }
}
