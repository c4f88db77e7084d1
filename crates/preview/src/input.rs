//! Reads files, folders and standard input as text.

use std::{
    char::REPLACEMENT_CHARACTER,
    collections::HashSet,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use encoding_rs::UTF_8;

use crate::{Note, Refusal};

const MAX_INPUT_MIB: u64 = 64;
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

/// The text of one file.
#[derive(Clone, Debug)]
pub struct Input {
    /// What to call it in messages.
    pub name: String,
    /// YAML or JSON.
    pub text: String,
}

/// Reads each path: `-` for standard input, a file, or the YAML and JSON files under a folder.
/// A file is read once, however often it is named. All together may have 64 MiB.
pub fn read(paths: &[PathBuf]) -> Result<Vec<Input>, Refusal> {
    let mut reader = Reader { inputs: Vec::new(), seen: HashSet::new(), room: MAX_INPUT_MIB << 20 };
    for path in paths {
        if path == Path::new("-") {
            reader.stream("<stdin>", io::stdin().lock())?;
        } else {
            reader.path(path)?;
        }
    }
    Ok(reader.inputs)
}

struct Reader {
    inputs: Vec<Input>,
    seen: HashSet<PathBuf>,
    /// How many more bytes may be read.
    room: u64,
}

impl Reader {
    fn path(&mut self, path: &Path) -> Result<(), Note> {
        let name = path.display().to_string();
        let unreadable = |error| unreadable(&name, &error);
        // This also ends a loop of links. A pipe has no real path, and is taken as named.
        if !self.seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())) {
            return Ok(());
        }
        if !path.is_dir() {
            return self.stream(&name, File::open(path).map_err(unreadable)?);
        }
        let entries = fs::read_dir(path).map_err(unreadable)?.map(|entry| Ok(entry?.path()));
        let mut entries = entries.collect::<io::Result<Vec<_>>>().map_err(unreadable)?;
        entries.sort();
        entries.iter().filter(|entry| is_wanted(entry)).try_for_each(|entry| self.path(entry))
    }

    fn stream(&mut self, name: &str, stream: impl Read) -> Result<(), Note> {
        let mut bytes = Vec::new();
        let read = stream.take(self.room + 1).read_to_end(&mut bytes);
        let read = read.map_err(|error| unreadable(name, &error))?;
        self.room = self.room.checked_sub(read as u64).ok_or_else(|| {
            Note::in_file(
                name,
                format_args!("the input is past the size limit of {MAX_INPUT_MIB} MiB"),
            )
        })?;
        self.inputs.push(Input { name: name.to_owned(), text: decode(name, &bytes)? });
        Ok(())
    }
}

fn unreadable(name: &str, error: &io::Error) -> Note {
    Note::in_file(name, format_args!("cannot read it: {error}"))
}

fn is_wanted(entry: &Path) -> bool {
    let is_hidden = entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_manifest = entry.extension().is_some_and(|extension| {
        EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
    });
    !is_hidden && (entry.is_dir() || is_manifest && entry.is_file())
}

/// UTF-8, or UTF-16 with a byte-order mark, which is what PowerShell's `>` writes.
fn decode(name: &str, bytes: &[u8]) -> Result<String, Note> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    if is_malformed {
        let line = text
            .chars()
            .take_while(|&it| it != REPLACEMENT_CHARACTER)
            .filter(|&it| it == '\n')
            .count()
            + 1;
        let message = format!("this is not {} text; save the file as UTF-8", encoding.name());
        return Err(Note::at(name, line, message));
    }
    Ok(text.into_owned())
}
