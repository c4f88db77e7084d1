//! What kubectl makes of an unquoted scalar: YAML 1.1 without base 60 or dates, sent as JSON.

use serde_json::Number;

use super::Value;

/// The value of `text`, unless it is a string.
pub(super) fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Some(Value::Bool(true))
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(Value::Bool(false))
        }
        _ if text.starts_with("._") => None,
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            let digits = text.replace('_', "");
            integer(&digits).map(Number::from).or_else(|| float(&digits)).map(Value::Number)
        }
        _ => None,
    }
}

fn integer(text: &str) -> Option<i64> {
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    digits.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(())?;
    i64::from_str_radix(&format!("{sign}{digits}"), radix).ok()
}

/// JSON has one type of number, so a whole float reaches the cluster as an integer.
fn float(text: &str) -> Option<Number> {
    let value: f64 = text.parse().ok()?;
    value.to_string().parse::<i64>().ok().map(Number::from).or_else(|| Number::from_f64(value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::yaml::{Usage, parse};

    #[test]
    fn scalars_read_as_they_do_in_kubectl() {
        for (text, expected) in [
            ("[y, No, ON, tRUE, 'on', !!str off]", json!([true, false, true, "tRUE", "on", "off"])),
            ("[~, null, nULL, '', ._5]", json!([null, null, "nULL", "", "._5"])),
            ("[0012, 0o17, 0x1F, -0b11, 1_000, 08, +5, 0]", json!([10, 15, 31, -3, 1000, 8, 5, 0])),
            ("[1.30, 1e3, 100.0, .5, 1e30, !!int '7']", json!([1.3, 1000, 100, 0.5, 1e30, 7])),
            ("[52:54:00:12:34:56, 2031-04-05]", json!(["52:54:00:12:34:56", "2031-04-05"])),
            (
                "[10.0.0.1, 802.3ad, +inf, 0x, 0x-1]",
                json!(["10.0.0.1", "802.3ad", "+inf", "0x", "0x-1"]),
            ),
            ("{on: a, 010: b, '<<': c}", json!({"true": "a", "8": "b", "<<": "c"})),
            ("{a: 0, <<: [{a: 1, b: 1, c: 1}, {b: 2}], c: 3}", json!({"a": 1, "b": 1, "c": 3})),
            (r#"["\ud83d\ude00\/"]"#, json!(["😀/"])),
        ] {
            assert_eq!(
                parse(text, &mut Usage::default()).unwrap()[0].to_json(),
                expected,
                "{text}"
            );
        }
    }
}
