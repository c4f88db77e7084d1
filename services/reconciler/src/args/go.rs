//! Flag values as Go programs read them, so that CAPM3's command line carries over.

use std::time::Duration;

/// An empty value is false, because a manifest may substitute a variable that is not set.
pub fn boolean(text: &str) -> Result<bool, &'static str> {
    match &*text.to_ascii_lowercase() {
        "1" | "t" | "true" => Ok(true),
        "" | "0" | "f" | "false" => Ok(false),
        _ => Err("it must be true or false"),
    }
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text
        .parse::<kube::core::Duration>()
        .ok()
        .filter(|it| !it.is_negative())
        .map(Duration::from);
    let sane = Duration::from_millis(1)..=Duration::from_hours(24);
    parsed
        .filter(|duration| sane.contains(duration))
        .ok_or("it must be from 1ms to 24h, written like 15s or 1m30s")
}
