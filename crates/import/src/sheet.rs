//! Reads CSV as spreadsheets save it, and as people type it.

use csv::{ReaderBuilder, StringRecord};

use crate::{Import, MAX_HOSTS, is_label_key, row::Row};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many rows of titles and notes may stand above the header.
const MAX_TITLE_ROWS: usize = 50;
/// Appended to the text. If it is no row of its own, a quote has swallowed the rest of the file.
const END: &str = "\u{4}";

type Field = fn(&mut Row) -> &mut String;

const COLUMNS: [(&str, Field); 8] = [
    ("name", |row| &mut row.name),
    ("bmc", |row| &mut row.bmc),
    ("mac", |row| &mut row.mac),
    ("username", |row| &mut row.username),
    ("password", |row| &mut row.password),
    ("secret", |row| &mut row.secret),
    ("rack", |row| &mut row.rack),
    ("disk", |row| &mut row.disk),
];

#[derive(PartialEq)]
enum Column {
    /// By its position in [`COLUMNS`].
    Known(usize),
    Label(String),
    Ignored,
    Untitled,
}

impl Import {
    /// Adds the rows of a CSV file.
    pub fn add_sheet(&mut self, file: &str, text: &str) {
        let text = format!("{}\n{END}", text.replace("\r\n", "\n").replace('\r', "\n"));
        let Some((header, records)) = SEPARATORS.into_iter().find_map(|separator| {
            let mut records = records(&text, separator);
            let header = records.by_ref().take(MAX_TITLE_ROWS).find(|(_, it)| is_header(it))?.1;
            Some((header, records))
        }) else {
            let known = COLUMNS.map(|(title, _)| title).join(", ");
            self.errors.push(format!(
                "{file}: no row has the titles name and bmc; the columns are {known} and label:KEY"
            ));
            return;
        };
        let mut columns = self.columns(file, &header);
        // In `a, b, c` the spaces are not part of the cells.
        let is_padded =
            header.iter().any(|title| title.trim() != title && !title.trim().is_empty());
        let mut last = (0, false);
        for (line, record) in records {
            last = (line, &record[0] == END);
            let is_blank = record.iter().all(|cell| cell.trim().is_empty());
            if self.rows.len() > MAX_HOSTS {
                return;
            } else if record[0].starts_with('#') {
                if record.iter().filter(|cell| !cell.trim().is_empty()).count() > 2 {
                    self.warnings.push(format!("{file} row {line} starts with #, and is left out"));
                }
            } else if is_header(&record) {
                // A table that was pasted below another can have its columns in another order.
                columns = self.columns(file, &record);
            } else if !(last.1 || is_blank) {
                let place = format!("{file} row {line}");
                match row(&columns, &record, is_padded) {
                    Ok(row) => self.rows.push(Row { place, ..row }),
                    Err(fault) => self.errors.push(format!("{place}: {fault}")),
                }
            }
        }
        if let (line, false) = last {
            self.errors.push(format!("{file} row {line}: a quote is opened and never closed"));
        }
    }

    fn columns(&mut self, file: &str, header: &StringRecord) -> Vec<Column> {
        let mut columns = Vec::new();
        for title in header.iter().map(clean) {
            let column = column(title).unwrap_or_else(|fault| {
                self.errors.push(format!("{file}: the column {title:?} {fault}"));
                Column::Untitled
            });
            match column {
                Column::Ignored => {
                    self.warnings.push(format!("{file}: the column {title:?} is ignored"))
                }
                Column::Known(_) | Column::Label(_) if columns.contains(&column) => {
                    self.errors.push(format!("{file}: there are two columns {title:?}"));
                }
                _ => {}
            }
            columns.push(column);
        }
        columns
    }
}

/// Each record with the line on which it starts. The reader's own count is from before the empty
/// lines that it skips.
fn records(text: &str, separator: u8) -> impl Iterator<Item = (u64, StringRecord)> {
    let mut builder = ReaderBuilder::new();
    let reader =
        builder.has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    // Text that is UTF-8 already, and has rows of any length, cannot fail to parse.
    reader.into_records().flatten().filter_map(|record| {
        let position = record.position()?;
        let rest = text.get(usize::try_from(position.byte()).ok()?..)?;
        let skipped = rest.bytes().take_while(|byte| *byte == b'\n').count();
        Some((position.line() + skipped as u64, record))
    })
}

fn is_header(record: &StringRecord) -> bool {
    ["name", "bmc"]
        .iter()
        .all(|title| record.iter().any(|it| clean(it).eq_ignore_ascii_case(title)))
}

/// Without the spaces around it, a byte-order mark, or the `="…"` with which Excel keeps it text.
fn clean(cell: &str) -> &str {
    let cell = cell.trim_start_matches('\u{feff}').trim();
    cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

fn column(title: &str) -> Result<Column, String> {
    if let Some((word, key)) =
        title.split_once(':').filter(|(word, _)| word.trim().eq_ignore_ascii_case("label"))
    {
        // A key's case counts, unless the whole title has been given capitals.
        let key =
            if word.trim() == "label" { key.trim().to_owned() } else { key.trim().to_lowercase() };
        return if is_label_key(&key) {
            Ok(Column::Label(key))
        } else {
            Err("has no valid label key".into())
        };
    }
    let word = title.to_lowercase().replace([' ', '_', '-'], "");
    let is_near = |known: &str| strsim::osa_distance(&word, known) == 1;
    if let Some(position) = COLUMNS.iter().position(|(known, _)| *known == word) {
        Ok(Column::Known(position))
    } else if let Some((known, _)) = COLUMNS.iter().find(|(known, _)| is_near(known)) {
        Err(format!("is not known; did you mean {known}?"))
    } else {
        Ok(if word.is_empty() { Column::Untitled } else { Column::Ignored })
    }
}

fn row(columns: &[Column], record: &StringRecord, is_padded: bool) -> Result<Row, &'static str> {
    const STRAY: &str = "it has a cell under no title; quote any cell that contains the separator";
    // A separator in a password moves its rest into the next column, such as a label's.
    let is_password = |it: &Column| matches!(it, Column::Known(at) if COLUMNS[*at].0 == "password");
    let next = columns.iter().position(is_password).and_then(|at| record.get(at + 1));
    if record.len() > columns.len() && next.is_some_and(|cell| !cell.trim().is_empty()) {
        return Err(
            "it has more cells than the header; quote any cell that contains the separator",
        );
    }
    let mut row = Row::default();
    for (position, cell) in record.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty()) {
        match columns.get(position).ok_or(STRAY)? {
            Column::Known(known) => match COLUMNS[*known] {
                ("password", _) if cell.trim() != cell && !is_padded => {
                    return Err(
                        "password: it starts or ends with a space; if that is meant, name a Secret under secret",
                    );
                }
                (_, field) => clean(cell).clone_into(field(&mut row)),
            },
            Column::Label(key) => row.labels.push((key.clone(), clean(cell).to_owned())),
            // A spreadsheet's row numbers have no title.
            Column::Untitled if columns[position..].iter().all(|it| *it == Column::Untitled) => {
                return Err(STRAY);
            }
            Column::Ignored | Column::Untitled => {}
        }
    }
    Ok(row)
}
