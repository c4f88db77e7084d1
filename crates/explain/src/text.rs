//! Reports for people. Colour only repeats what the words and marks say.

mod explanation;
mod hosts;
mod status;
mod table;

use anstyle::{AnsiColor, Style};
use jiff::Timestamp;
use unicode_width::UnicodeWidthStr;

use crate::warning::Warning;

pub use self::table::{Cell, Table};
const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GOOD: Style = AnsiColor::Green.on_default();
const SLOW: Style = AnsiColor::Yellow.on_default();
const BAD: Style = AnsiColor::Red.on_default();

/// Where a report goes. The default suits a pipe: no colour, and nothing is wrapped or cut.
#[derive(Clone, Copy, Debug, Default)]
pub struct Look {
    /// Whether to use colour.
    pub color: bool,
    /// How many columns a line may fill.
    pub width: Option<usize>,
    /// How many lines a status may fill.
    pub height: Option<usize>,
}

impl Look {
    fn paint(self, style: Style, text: &str) -> String {
        if self.color && !text.is_empty() { format!("{style}{text}{style:#}") } else { text.into() }
    }

    /// Breaks text between words, for a place that is `indent` columns from the left.
    fn wrap(self, text: &str, indent: usize) -> Vec<String> {
        let room = self.width.map_or(usize::MAX, |width| width.saturating_sub(indent).max(20));
        let mut lines: Vec<String> = Vec::new();
        for word in tame(text).split(' ') {
            match lines.last_mut() {
                Some(line) if columns(line) + 1 + columns(word) <= room => {
                    line.extend([" ", word]);
                }
                _ => lines.push(word.to_owned()),
            }
        }
        lines
    }

    fn warnings(self, warnings: &[Warning]) -> Vec<String> {
        let lines =
            warnings.iter().flat_map(|it| self.wrap(&it.message, 2).into_iter().enumerate());
        let mark = |index| if index == 0 { '!' } else { ' ' };
        lines.map(|(index, line)| self.paint(SLOW, &format!("{} {line}", mark(index)))).collect()
    }
}

/// Text from a cluster, on one line and with nothing that a terminal would obey.
fn tame(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").replace(char::is_control, "\u{fffd}")
}

fn columns(text: &str) -> usize {
    text.width()
}

/// Blocks of lines, with an empty line between each two.
fn paragraphs(blocks: impl IntoIterator<Item = Vec<String>>) -> String {
    let blocks = blocks.into_iter().filter(|lines| !lines.is_empty());
    blocks.map(|lines| lines.join("\n")).collect::<Vec<_>>().join("\n\n")
}

/// Such as `45s`, `12m` or `3h20m`. A time that is yet to come, by another clock, is `0s`.
fn age(since: Timestamp, now: Timestamp) -> String {
    let seconds = now.duration_since(since).as_secs().max(0);
    let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86_400);
    match seconds {
        ..120 => format!("{seconds}s"),
        _ if hours == 0 => format!("{minutes}m"),
        _ if hours < 10 && minutes % 60 > 0 => format!("{hours}h{}m", minutes % 60),
        _ if days < 2 => format!("{hours}h"),
        _ => format!("{days}d"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_is_short_and_never_negative() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let ages = [-5, 119, 120, 3599, 3600, 12_000, 36_060, 172_800].map(|it| age(at(0), at(it)));
        assert_eq!(ages, ["0s", "119s", "2m", "59m", "1h", "3h20m", "10h", "2d"]);
    }
}
