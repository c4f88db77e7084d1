//! Kubernetes quantities, as numbers of bytes.

use std::fmt;

/// A size, which prints as the user wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Quantity<'a> {
    text: &'a str,
    pub bytes: u64,
}

impl<'a> Quantity<'a> {
    /// Rounds up to a whole byte. `128m` is refused: it is less than one, and surely a slip.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let bytes = bytes(text.strip_prefix('+').unwrap_or(text));
        bytes.map(|bytes| Self { text, bytes }).ok_or_else(|| {
            format!("{text:?} is not a quantity of bytes, such as 128Gi, 1.5Ti or 900G")
        })
    }
}

impl fmt::Display for Quantity<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text)
    }
}

fn bytes(text: &str) -> Option<u64> {
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (number, suffix) = text.split_at(end);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let divisor = 10_u128.checked_pow(fraction.len().try_into().ok()?)?;
    digits.checked_mul(unit(suffix)?)?.div_ceil(divisor).try_into().ok()
}

fn unit(suffix: &str) -> Option<u128> {
    let power = |all: [&str; 7]| (0..).zip(all).find(|(_, it)| *it == suffix).map(|(n, _)| n);
    if let Some(power) = power(["", "k", "M", "G", "T", "P", "E"]) {
        Some(1000_u128.pow(power))
    } else if let Some(power) = power(["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        Some(1024_u128.pow(power))
    } else {
        10_u128.checked_pow(suffix.strip_prefix(['e', 'E'])?.parse().ok()?)
    }
}
