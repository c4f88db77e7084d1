//! Reads YAML and JSON as kubectl does, keeping the line of every value.

mod json;
mod node;
mod scalar;

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use serde_saphyr::granit_parser::{Event, Options, Parser, ScalarStyle};

pub(crate) use self::node::{Entry, Node, Value};

const MAX_DEPTH: usize = 100;
const MAX_VALUES: usize = 4_000_000;
const MAX_ALIAS_MIB: usize = 16;
/// What a value counts for in an alias, besides its text.
const VALUE_BYTES: usize = 32;

/// Why a text cannot be read.
#[derive(Debug)]
pub(crate) struct Error {
    pub(crate) line: usize,
    pub(crate) message: String,
}

/// What has been used of the limits, which hold for all inputs together.
#[derive(Default)]
pub(crate) struct Usage {
    values: usize,
    alias_bytes: usize,
}

/// The documents of a YAML stream, or of JSON values that follow one another.
pub(crate) fn parse(text: &str, usage: &mut Usage) -> Result<Vec<Node>, Error> {
    // Files that were joined have a byte-order mark where each of them began.
    let text = &text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n");
    if let Some((before, _)) = text.split_once('\0') {
        let message = "this is not UTF-8 text: it holds a NUL byte".to_owned();
        return Err(Error { line: before.split('\n').count(), message });
    }
    let mut builder = Builder { usage, open: vec![], anchors: HashMap::new(), documents: vec![] };
    if json::is_json(text) {
        json::read(text, &mut builder)?;
        return Ok(builder.documents);
    }
    let mut options = Options::default();
    options.emit_comments = false;
    options.block_scalar_eof_without_line_feed = true;
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| {
            let (line, cause) = (error.marker().line(), error.info());
            Error { line, message: format!("not valid YAML or JSON: {cause}{}", hint(text, line)) }
        })?;
        let line = span.start.line();
        builder.take(event, line).map_err(|message| Error { line, message })?;
    }
    Ok(builder.documents)
}

/// Names what a copy from a web page may have left on `line`, or on the one before.
fn hint(text: &str, line: usize) -> &'static str {
    let near = || text.lines().take(line).skip(line.saturating_sub(2));
    if near().any(|line| line.contains('\u{a0}')) {
        "; there is a no-break space (U+00A0) here or on the line above"
    } else if near().any(|line| line.starts_with("```")) {
        "; remove the Markdown fence"
    } else {
        ""
    }
}

/// A node, with what it would cost to write out its aliases. They share it until then.
#[derive(Clone)]
struct Measured {
    node: Node,
    bytes: usize,
    depth: usize,
    is_merge_key: bool,
}

/// A list or mapping whose end has not been seen.
struct Open {
    is_map: bool,
    line: usize,
    anchor: usize,
    children: Vec<(Node, bool)>,
    bytes: usize,
    depth: usize,
}

struct Builder<'a> {
    usage: &'a mut Usage,
    open: Vec<Open>,
    anchors: HashMap<usize, Measured>,
    documents: Vec<Node>,
}

impl Builder<'_> {
    fn take(&mut self, event: Event<'_>, line: usize) -> Result<(), String> {
        match event {
            Event::Scalar { value: text, style, anchor_id, tag, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                let is_typed = tag.map_or(is_plain, |tag| {
                    matches!(tag.core_suffix(), Some("bool" | "float" | "int" | "null"))
                });
                let value = if is_typed { scalar::resolve(&text) } else { None };
                let node =
                    Node { line, value: value.unwrap_or_else(|| Value::Text((*text).into())) };
                let (bytes, is_merge_key) = (VALUE_BYTES + text.len(), is_typed && text == "<<");
                self.add(Measured { node, bytes, depth: 0, is_merge_key }, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => self.start(false, line, anchor_id),
            Event::MappingStart { anchor_id, .. } => self.start(true, line, anchor_id),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(),
            Event::Alias { anchor_id, .. } => {
                let target =
                    self.anchors.get(&anchor_id).ok_or("an alias is inside its own anchor")?;
                self.usage.alias_bytes += target.bytes;
                if self.usage.alias_bytes > MAX_ALIAS_MIB << 20 {
                    return Err(format!(
                        "aliases expand past the alias limit of {MAX_ALIAS_MIB} MiB"
                    ));
                }
                self.add(target.clone(), 0)
            }
            _ => Ok(()),
        }
    }

    fn start(&mut self, is_map: bool, line: usize, anchor: usize) -> Result<(), String> {
        self.open.push(Open {
            is_map,
            line,
            anchor,
            children: vec![],
            bytes: VALUE_BYTES,
            depth: 1,
        });
        self.check_depth(0)
    }

    fn end(&mut self) -> Result<(), String> {
        let Some(Open { is_map, line, anchor, children, bytes, depth }) = self.open.pop() else {
            return Ok(());
        };
        let value = if is_map {
            mapping(&children)?
        } else {
            Value::List(children.into_iter().map(|(node, _)| node).collect())
        };
        self.add(Measured { node: Node { line, value }, bytes, depth, is_merge_key: false }, anchor)
    }

    fn add(&mut self, child: Measured, anchor: usize) -> Result<(), String> {
        self.check_depth(child.depth)?;
        self.usage.values += 1;
        if self.usage.values > MAX_VALUES {
            return Err(format!(
                "the input is past the size limit of {MAX_VALUES} keys and values"
            ));
        }
        if anchor != 0 {
            self.anchors.insert(anchor, child.clone());
        }
        if let Some(parent) = self.open.last_mut() {
            parent.bytes += child.bytes;
            parent.depth = parent.depth.max(child.depth + 1);
            parent.children.push((child.node, child.is_merge_key));
        } else {
            self.documents.push(child.node);
            self.anchors.clear();
        }
        Ok(())
    }

    fn check_depth(&self, below: usize) -> Result<(), String> {
        if self.open.len() + below > MAX_DEPTH {
            return Err(format!("values are nested past the depth limit of {MAX_DEPTH}"));
        }
        Ok(())
    }
}

/// Pairs up keys and values. In kubectl, `<<` overrides the keys above it, and so it does here.
fn mapping(children: &[(Node, bool)]) -> Result<Value, String> {
    let mut entries = BTreeMap::new();
    let mut written = HashMap::new();
    for [(key, is_merge_key), (node, _)] in children.as_chunks().0 {
        if *is_merge_key {
            for source in node.items().unwrap_or(std::slice::from_ref(node)).iter().rev() {
                let merged = source.entries().ok_or("<< needs a mapping, or a list of them")?;
                entries.extend(merged.iter().map(|entry| (entry.key.clone(), entry.clone())));
            }
            continue;
        }
        let name: Rc<str> = match &key.value {
            Value::Text(text) => text.clone(),
            // Such as a template's `{{ name }}`. No kind that is read has a field by this name.
            Value::List(_) | Value::Map(_) => "{...}".into(),
            Value::Null | Value::Bool(_) | Value::Number(_) => key.to_json().to_string().into(),
        };
        let repeats = written.insert(name.clone(), key.line);
        entries
            .insert(name.clone(), Entry { key: name, line: key.line, repeats, node: node.clone() });
    }
    Ok(Value::Map(entries.into_values().collect()))
}
