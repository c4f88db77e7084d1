//! Columns of text.

use anstyle::Style;

use super::{DIM, Look, PLAIN, columns, tame};

/// What a table has in one place.
#[derive(Clone, Debug, Default)]
pub struct Cell(Vec<(Style, String)>);

/// A table. A column in which no row has anything is left out.
#[derive(Clone, Debug)]
pub struct Table<const N: usize> {
    /// The titles. One that starts with `>` has its column aligned to the right.
    pub head: [String; N],
    /// The rows.
    pub rows: Vec<[Cell; N]>,
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::new(PLAIN, text)
    }
}

impl Cell {
    pub(super) fn new(style: Style, text: impl AsRef<str>) -> Self {
        Self::default().and("", style, text)
    }

    /// Adds text, with `separator` before it unless it comes first.
    pub(super) fn and(mut self, separator: &str, style: Style, text: impl AsRef<str>) -> Self {
        let text = tame(text.as_ref());
        if !text.is_empty() {
            let separator = if self.0.is_empty() { "" } else { separator };
            self.0.extend([(PLAIN, separator.to_owned()), (style, text)]);
        }
        self
    }

    fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| columns(text)).sum()
    }
}

impl<const N: usize> Table<N> {
    /// A table without rows.
    pub fn new(head: [&str; N]) -> Self {
        Self { head: head.map(str::to_owned), rows: Vec::new() }
    }

    /// The head and the rows, or nothing if there are no rows.
    pub fn lines(&self, look: Look) -> Vec<String> {
        if self.rows.is_empty() {
            return Vec::new();
        }
        let head = self.head.each_ref().map(|it| Cell::new(DIM, it.trim_start_matches('>')));
        let widths: Vec<_> = (0..N)
            .filter_map(|column| {
                let widest = self.rows.iter().map(|row| row[column].width()).max()?;
                (widest > 0).then(|| (column, widest.max(head[column].width())))
            })
            .collect();
        let line = |row: &[Cell; N]| {
            let (mut pieces, mut gap) = (Vec::new(), 0);
            for &(column, width) in &widths {
                let (cell, is_right) = (&row[column], self.head[column].starts_with('>'));
                let padding = width - cell.width();
                let (before, after) = if is_right { (padding, 0) } else { (0, padding) };
                gap += before;
                if !cell.0.is_empty() {
                    pieces.push((PLAIN, " ".repeat(std::mem::take(&mut gap))));
                    pieces.extend(cell.0.iter().cloned());
                }
                gap += after + 2;
            }
            fit(&pieces, look)
        };
        [&head].into_iter().chain(&self.rows).map(line).collect()
    }
}

/// Paints a line, and cuts it at the edge of the terminal.
fn fit(pieces: &[(Style, String)], look: Look) -> String {
    let length: usize = pieces.iter().map(|(_, text)| columns(text)).sum();
    let Some(width) = look.width.filter(|width| length > *width) else {
        return pieces.iter().map(|(style, text)| look.paint(*style, text)).collect();
    };
    let (mut line, mut room) = (String::new(), width.saturating_sub(1));
    for (style, text) in pieces {
        let ends = text.char_indices().map(|(start, it)| start + it.len_utf8());
        let shown =
            &text[..ends.take_while(|&end| columns(&text[..end]) <= room).last().unwrap_or(0)];
        room = if shown == text { room - columns(shown) } else { 0 };
        line += &look.paint(*style, shown);
    }
    line + "…"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_character_takes_two_columns() {
        let mut table = Table::new(["A", "B"]);
        table.rows = vec![["東京".into(), "x".into()], ["abc".into(), "大阪府".into()]];
        assert_eq!(table.lines(Look::default())[1..], ["東京  x", "abc   大阪府"]);
        assert_eq!(table.lines(Look { width: Some(10), ..Look::default() })[2], "abc   大…");
    }
}
