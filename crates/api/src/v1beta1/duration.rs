//! Durations in Go's notation, which v1beta1 stores.

use kube::core::Duration;

/// The whole seconds in `text`, held within the range of an `i32`.
pub(super) fn parse_seconds(text: &str) -> Option<i32> {
    // The library reads a missing number as zero and takes repeated signs. Go, and so CAPM3, cannot.
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    unsigned.strip_prefix(|first: char| first.is_ascii_digit() || first == '.')?;
    let duration: Duration = text.parse().ok()?;
    let seconds = i64::try_from(std::time::Duration::from(duration).as_secs()).unwrap_or(i64::MAX);
    let seconds = if duration.is_negative() { -seconds } else { seconds };
    seconds.clamp(i32::MIN.into(), i32::MAX.into()).try_into().ok()
}

/// `seconds` as Go prints it, such as `10m0s`.
pub(super) fn format_seconds(seconds: i32) -> String {
    let sign = if seconds < 0 { "-" } else { "" };
    let total = seconds.unsigned_abs();
    match (total / 3600, total / 60 % 60, total % 60) {
        (0, 0, s) => format!("{sign}{s}s"),
        (0, m, s) => format!("{sign}{m}m{s}s"),
        (h, m, s) => format!("{sign}{h}h{m}m{s}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_go_reads() {
        for (text, seconds) in [
            ("0", 0),
            ("300s", 300),
            ("+10m0s", 600),
            ("1.5h30m", 7200),
            ("30s5m", 330),
            (".5m", 30),
            ("2.m", 120),
            ("1999ms", 1),
            ("2000000\u{b5}s", 2),
            ("-90s", -90),
            ("1000000h", i32::MAX),
        ] {
            assert_eq!(parse_seconds(text), Some(seconds), "{text}");
        }
    }

    #[test]
    fn refuses_what_go_refuses() {
        let huge = format!("{}h", "9".repeat(38));
        for text in ["", "-", "300", "s", ".s", "1d", "1 m", "1m30", "1.2.3s", "--1s", &huge] {
            assert_eq!(parse_seconds(text), None, "{text}");
        }
    }

    #[test]
    fn prints_what_go_prints() {
        for (seconds, text) in [(0, "0s"), (600, "10m0s"), (3601, "1h0m1s"), (-61, "-1m1s")] {
            assert_eq!(format_seconds(seconds), text);
        }
    }
}
