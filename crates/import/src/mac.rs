//! The usual spellings of a MAC address.

/// In lower case, with colons.
pub fn parse(text: &str) -> Result<String, &'static str> {
    // An apostrophe is how one keeps digits text in a spreadsheet.
    let text = text.trim_start_matches('\'').to_ascii_lowercase();
    let groups: Vec<_> = text.split([':', '-', '.', ' ']).collect();
    let digits: String = match groups.len() {
        6 if groups.iter().all(|it| (1..=2).contains(&it.len())) => {
            groups.iter().flat_map(|it| [if it.len() == 1 { "0" } else { "" }, it]).collect()
        }
        count @ 1..=3 if groups.iter().all(|it| it.len() == 12 / count) => groups.concat(),
        _ => String::new(),
    };
    if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(if text.replace(',', ".").parse::<f64>().is_ok() {
            "a spreadsheet has made a number of it, and lost digits; format the column as text"
        } else {
            "it is no MAC address, such as 00:00:5e:00:53:01"
        });
    }
    let is_multicast = u8::from_str_radix(&digits[..2], 16).is_ok_and(|first| first & 1 == 1);
    if is_multicast || digits.bytes().all(|digit| digit == b'0') {
        return Err("it is all zeros or multicast, which no NIC can be");
    }
    Ok([0, 2, 4, 6, 8, 10].map(|at| &digits[at..at + 2]).join(":"))
}
