//! Errors and warnings, each with its place in the input.

use std::{collections::HashMap, fmt};

/// An error or a warning. It prints as `file:line: message`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Note {
    file: Option<String>,
    line: Option<usize>,
    message: String,
}

impl Note {
    pub(crate) fn general(message: impl fmt::Display) -> Self {
        Self { file: None, line: None, message: message.to_string() }
    }

    pub(crate) fn in_file(file: &str, message: impl fmt::Display) -> Self {
        Self { file: Some(file.to_owned()), ..Self::general(message) }
    }

    pub(crate) fn and(self, more: &str) -> Self {
        Self { message: self.message + more, ..self }
    }

    /// What it says, without its place.
    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn at(file: &str, line: usize, message: impl fmt::Display) -> Self {
        Self { line: Some(line), ..Self::in_file(file, message) }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, _) => {}
        }
        // Messages quote the input, which must not break the line or drive the terminal.
        self.message.chars().try_for_each(|c| {
            if c.is_control() { write!(f, "{}", c.escape_debug()) } else { write!(f, "{c}") }
        })
    }
}

/// Why there is no preview.
#[derive(Debug, thiserror::Error)]
#[error("{}", errors.iter().map(Note::to_string).collect::<Vec<_>>().join("\n"))]
pub struct Refusal {
    /// At least one.
    pub errors: Vec<Note>,
    /// What else was noticed on the way.
    pub warnings: Vec<Note>,
}

impl From<Note> for Refusal {
    fn from(error: Note) -> Self {
        Report::default().refuse(error)
    }
}

/// Gathers notes, so that a user sees all of them at once.
#[derive(Default)]
pub(crate) struct Report {
    pub(crate) errors: Notes,
    pub(crate) warnings: Notes,
}

impl Report {
    /// Gives the value, or notes the error.
    pub(crate) fn check<T>(&mut self, result: Result<T, Note>) -> Option<T> {
        result.map_err(|error| self.errors.add(error)).ok()
    }

    pub(crate) fn or_refuse(self) -> Result<Self, Refusal> {
        if self.errors.notes.is_empty() { Ok(self) } else { Err(self.finish()) }
    }

    pub(crate) fn refuse(mut self, error: Note) -> Refusal {
        self.errors.add(error);
        self.finish()
    }

    pub(crate) fn finish(self) -> Refusal {
        Refusal { errors: self.errors.finish(), warnings: self.warnings.finish() }
    }
}

/// Notes in the order of their making. One that holds for many machines is given once.
#[derive(Default)]
pub(crate) struct Notes {
    /// Each with the first machine that it concerns, if any, and a count of further ones.
    notes: Vec<(Note, Option<String>, usize)>,
    positions: HashMap<Note, usize>,
}

impl Notes {
    pub(crate) fn add(&mut self, note: Note) {
        self.insert(note, None);
    }

    pub(crate) fn add_for(&mut self, machine: &str, note: Note) {
        self.insert(note, Some(machine));
    }

    fn insert(&mut self, note: Note, machine: Option<&str>) {
        let position = *self.positions.entry(note.clone()).or_insert(self.notes.len());
        match self.notes.get_mut(position) {
            Some((_, _, more)) => *more += 1,
            None => self.notes.push((note, machine.map(str::to_owned), 0)),
        }
    }

    fn finish(self) -> Vec<Note> {
        let finish = |(note, machine, more): (Note, Option<String>, usize)| {
            let message = match (machine, more) {
                (None, _) => note.message,
                (Some(name), 0) => format!("{} (machine {name})", note.message),
                (Some(name), _) => format!("{} (machine {name} and {more} more)", note.message),
            };
            Note { message, ..note }
        };
        self.notes.into_iter().map(finish).collect()
    }
}
