//! Keeps the manual in step with the code, and its links whole.

#![cfg(test)]

mod commands;
mod fields;
mod links;
mod names;

use std::{
    env, fs,
    path::{Path, PathBuf},
};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// A file of the repository.
fn read(path: impl AsRef<Path>) -> String {
    let path = root().join(path);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Requires that a generated page has this text, or writes it if `FERRULE_WRITE_MANUAL` is set.
fn assert_current(page: &str, text: &str) {
    let wanted = format!("<!-- Written by `just generate`. Do not edit. -->\n\n{text}");
    if env::var_os("FERRULE_WRITE_MANUAL").is_some() {
        fs::write(root().join(page), &wanted).unwrap();
    }
    let stored = read(page);
    let difference = stored.lines().zip(wanted.lines()).find(|(stored, wanted)| stored != wanted);
    assert!(stored == wanted, "{page} is out of date: run `just generate`. {difference:#?}");
}
