//! A YAML writer whose output means the same to YAML 1.1 and 1.2 readers.
//!
//! General emitters quote a string only where their own dialect would misread it, and may change
//! their layout between releases. Here every string is quoted and the bytes are fixed.

use std::{borrow::Cow, collections::BTreeMap, fmt::Write};

/// The most that a Kubernetes Secret can hold.
pub(crate) const MAX_DOCUMENT_BYTES: usize = 1 << 20;

/// Readers look only so far ahead (1024 characters) for the colon after an implicit key.
const MAX_IMPLICIT_KEY_BYTES: usize = 128;

/// A document, or part of one.
#[derive(Clone, Debug)]
pub(crate) enum Node<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    /// Must be finite.
    Real(f64),
    Text(Cow<'a, str>),
    List(Vec<Node<'a>>),
    Map(BTreeMap<Cow<'a, str>, Node<'a>>),
}

impl<'a> Node<'a> {
    pub(crate) fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    /// A map of the fields whose values are there.
    pub(crate) fn fields(fields: impl IntoIterator<Item = (&'static str, Option<Self>)>) -> Self {
        Self::Map(
            fields.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect(),
        )
    }
}

/// The document would be longer than [`MAX_DOCUMENT_BYTES`].
#[derive(Debug)]
pub(crate) struct TooLarge;

pub(crate) fn emit(document: &Node<'_>) -> Result<String, TooLarge> {
    let mut out = String::new();
    write_node(&mut out, document, 0)?;
    Ok(out)
}

/// Writes `node` and a line break. The cursor is already where its first line starts.
fn write_node(out: &mut String, node: &Node<'_>, indent: usize) -> Result<(), TooLarge> {
    match node {
        Node::List(items) if !items.is_empty() => {
            for (i, item) in items.iter().enumerate() {
                pad(out, if i == 0 { 0 } else { indent });
                out.push_str("- ");
                write_node(out, item, indent + 2)?;
            }
            return Ok(());
        }
        Node::Map(entries) if !entries.is_empty() => {
            for (i, (key, value)) in entries.iter().enumerate() {
                pad(out, if i == 0 { 0 } else { indent });
                write_entry(out, key, value, indent)?;
            }
            return Ok(());
        }
        Node::List(_) => out.push_str("[]"),
        Node::Map(_) => out.push_str("{}"),
        Node::Null => out.push_str("null"),
        Node::Bool(value) => out.push_str(&value.to_string()),
        Node::Integer(value) => out.push_str(&value.to_string()),
        Node::Real(value) => out.push_str(&real(*value)),
        Node::Text(text) => out.push_str(&quoted(text)),
    }
    out.push('\n');
    if out.len() > MAX_DOCUMENT_BYTES { Err(TooLarge) } else { Ok(()) }
}

fn write_entry(
    out: &mut String,
    key: &str,
    value: &Node<'_>,
    indent: usize,
) -> Result<(), TooLarge> {
    let key = quoted(key);
    if key.len() > MAX_IMPLICIT_KEY_BYTES {
        out.push_str("? ");
        out.push_str(&key);
        out.push('\n');
        pad(out, indent);
    } else {
        out.push_str(&key);
    }
    let block_indent = match value {
        Node::List(items) if !items.is_empty() => Some(indent),
        Node::Map(entries) if !entries.is_empty() => Some(indent + 2),
        _ => None,
    };
    out.push_str(if block_indent.is_some() { ":\n" } else { ": " });
    let indent = block_indent.unwrap_or(0);
    pad(out, indent);
    write_node(out, value, indent)
}

fn pad(out: &mut String, width: usize) {
    out.extend(std::iter::repeat_n(' ', width));
}

/// YAML 1.1 takes a number for a float only if it has a dot, and a sign on any exponent.
fn real(value: f64) -> String {
    let shortest = format!("{value:?}");
    let Some((mantissa, exponent)) = shortest.split_once('e') else { return shortest };
    let dot = if mantissa.contains('.') { "" } else { ".0" };
    let sign = if exponent.starts_with('-') { "" } else { "+" };
    format!("{mantissa}{dot}e{sign}{exponent}")
}

fn quoted(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    for c in text.chars() {
        // Writing to a String cannot fail.
        let _ = match c {
            '"' | '\\' => write!(out, "\\{c}"),
            '\n' => out.write_str("\\n"),
            '\t' => out.write_str("\\t"),
            // All but controls, and the separators that YAML 1.1 folds like line breaks.
            ' '..='~' | '\u{a1}'..='\u{2027}' | '\u{202a}'..='\u{d7ff}' => out.write_char(c),
            '\0'..='\u{ffff}' => write!(out, "\\u{:04X}", u32::from(c)),
            _ => write!(out, "\\U{:08X}", u32::from(c)),
        };
    }
    out.push('"');
    out
}
