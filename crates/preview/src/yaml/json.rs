//! JSON, read by a JSON parser: YAML forbids characters that JSON allows.

use std::{cell::Cell, fmt, io};

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Deserializer;

use super::{Builder, Error, Measured, Node, VALUE_BYTES, Value, scalar};

/// Whether `text` is objects or lists of JSON, one after another.
pub(super) fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
        && Deserializer::from_str(text).into_iter::<IgnoredAny>().all(|value| value.is_ok())
}

pub(super) fn read(text: &str, builder: &mut Builder<'_>) -> Result<(), Error> {
    let line = Cell::new(1);
    let mut json = Deserializer::from_reader(Lines { rest: text.as_bytes(), next: 1, line: &line });
    while json.end().is_err() {
        let read = Reader { builder, line: &line }.deserialize(&mut json);
        read.map_err(|error| Error { line: line.get(), message: error.to_string() })?;
    }
    Ok(())
}

/// Gives out a byte at a time, and notes the line of the last: serde tells no positions.
struct Lines<'a> {
    rest: &'a [u8],
    next: usize,
    line: &'a Cell<usize>,
}

impl io::Read for Lines<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Some(slot), [byte, rest @ ..]) = (buffer.first_mut(), self.rest) else { return Ok(0) };
        (*slot, self.rest) = (*byte, rest);
        self.line.set(self.next);
        self.next += usize::from(*byte == b'\n');
        Ok(1)
    }
}

struct Reader<'a, 'b> {
    builder: &'a mut Builder<'b>,
    line: &'a Cell<usize>,
}

impl<'b> Reader<'_, 'b> {
    fn child(&mut self) -> Reader<'_, 'b> {
        Reader { builder: self.builder, line: self.line }
    }

    fn scalar<E: de::Error>(self, value: Value) -> Result<(), E> {
        let node = Node { line: self.line.get(), value };
        let scalar = Measured { node, bytes: VALUE_BYTES, depth: 0, is_merge_key: false };
        self.builder.add(scalar, 0).map_err(E::custom)
    }

    fn number<E: de::Error>(self, number: impl fmt::Display) -> Result<(), E> {
        self.scalar(scalar::resolve(&number.to_string()).unwrap_or(Value::Null))
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_, '_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.scalar(Value::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.scalar(Value::Bool(value))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<(), E> {
        self.number(number)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
        self.number(number)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<(), E> {
        self.number(number)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.scalar(Value::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        self.builder.start(false, self.line.get(), 0).map_err(de::Error::custom)?;
        while items.next_element_seed(self.child())?.is_some() {}
        self.builder.end().map_err(de::Error::custom)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        self.builder.start(true, self.line.get(), 0).map_err(de::Error::custom)?;
        while entries.next_key_seed(self.child())?.is_some() {
            entries.next_value_seed(self.child())?;
        }
        self.builder.end().map_err(de::Error::custom)
    }
}
