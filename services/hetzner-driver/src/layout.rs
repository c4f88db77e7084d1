//! The partitions of an install, in installimage's own lines.

const DEFAULT: &str = "PART /boot ext4 1024M\nPART / ext4 all";
const ESP: &str = "PART /boot/efi esp 256M";

/// Checks a user's layout, or takes the default. installimage would meet a wrong one with an editor, and
/// any other keyword could name another disk.
pub fn lines(given: Option<&str>, is_uefi: bool) -> Result<Vec<String>, String> {
    let mut lines = Vec::new();
    for (number, line) in (1..).zip(given.unwrap_or(DEFAULT).lines()) {
        let words: Vec<_> = line.split('#').next().unwrap_or_default().split_whitespace().collect();
        let Some((keyword, rest)) = words.split_first() else { continue };
        let keyword = keyword.to_uppercase();
        let is_plain = |word: &&str| {
            word.bytes().all(|it| it.is_ascii_alphanumeric() || b"/._-@".contains(&it))
        };
        if !matches!((&*keyword, rest.len()), ("PART" | "SUBVOL", 3) | ("LV", 5))
            || !rest.iter().all(is_plain)
        {
            return Err(format!(
                "line {number} is not PART MOUNT FS SIZE, LV VG NAME MOUNT FS SIZE or SUBVOL VOLUME NAME MOUNT"
            ));
        }
        let is_full = |it: &String| it.starts_with("PART ") && it.ends_with(" all");
        if keyword == "PART" && lines.iter().any(is_full) {
            return Err(format!("line {number} follows a partition that takes all the room"));
        }
        lines.push(format!("{keyword} {}", rest.join(" ")));
    }
    if !lines.iter().any(|line| line.split(' ').any(|word| word == "/")) {
        return Err("nothing is mounted at /".into());
    }
    // So that one layout suits servers of both kinds.
    let is_esp = |line: &String| line.starts_with("PART /boot/efi ");
    match lines.iter().filter(|it| is_esp(it)).count() {
        0 if is_uefi => lines.insert(0, ESP.into()),
        _ if !is_uefi => lines.retain(|it| !is_esp(it)),
        1 => {}
        _ => return Err("only one partition may be mounted at /boot/efi".into()),
    }
    Ok(lines)
}

#[test]
fn a_layout_is_read_as_typed_and_can_name_no_disk() {
    let typed = "# Ours\r\n\r\npart\t/boot  ext4 1G\r\nPART lvm vg0 all # the rest\r\nLV vg0 root / xfs 20G\r\n";
    let clean = ["PART /boot ext4 1G", "PART lvm vg0 all", "LV vg0 root / xfs 20G"];
    assert_eq!(lines(Some(typed), false).unwrap(), clean);
    assert_eq!(lines(Some(typed), true).unwrap(), [&[ESP][..], &clean].concat());
    assert_eq!(lines(Some(&format!("{ESP}\n{typed}")), false).unwrap(), clean);
    for (text, expected) in [
        ("PART / ext4 all\nDRIVE2 /dev/sdb", "line 2 is not"),
        ("PART / ext4 $(reboot)", "line 1 is not"),
        ("PART / ext4 all\nPART /var ext4 1G", "line 2 follows"),
        ("PART / ext4", "line 1 is not"),
        ("PART /var ext4 all", "nothing is mounted at /"),
    ] {
        assert!(lines(Some(text), true).unwrap_err().contains(expected), "{text}");
    }
}
