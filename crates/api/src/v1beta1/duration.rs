//! Durations in Go's notation, which v1beta1 stores. It admits what time libraries refuse:
//! units in any order, repeated, and each with a fraction.

const SECOND: i128 = 1_000_000_000;

/// The whole seconds in `text`, held within the range of an `i32`.
pub(super) fn parse_seconds(text: &str) -> Option<i32> {
    let (sign, mut rest) = match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    };
    if rest == "0" {
        return Some(0);
    }
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total: i128 = 0;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !numeric(c))?);
        let (unit, tail) = tail.split_at(tail.find(numeric).unwrap_or(tail.len()));
        total = total.checked_add(nanoseconds(number, unit)?)?;
        if tail.is_empty() {
            let seconds = (sign * total / SECOND).clamp(i32::MIN.into(), i32::MAX.into());
            return seconds.try_into().ok();
        }
        rest = tail;
    }
}

fn nanoseconds(number: &str, unit: &str) -> Option<i128> {
    let unit = match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => 60 * SECOND,
        "h" => 3600 * SECOND,
        _ => return None,
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') {
        return None;
    }
    // Digits past these are worth less than a nanosecond.
    let fraction = fraction.get(..15).unwrap_or(fraction);
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    Some(digits.checked_mul(unit)? / 10_i128.pow(fraction.len().try_into().ok()?))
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
            ("1.99999999999999999999999999999999999999999s", 1),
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
