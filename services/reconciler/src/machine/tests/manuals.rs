//! The manuals' tables against the code.

use std::{fs, path::Path};

/// Words in the form of a reason that are neither a reason nor a condition.
const OTHER_WORDS: [&str; 10] = [
    "True",
    "Info",
    "Warning",
    "Error",
    "NoExecute",
    "Machine",
    "MachineSet",
    "MachineDeployment",
    "Cluster",
    "Metal3Machine",
];

/// The string literals of one CamelCase word in a controller's files.
fn words(controller: &str) -> Vec<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(controller);
    let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let files = files.filter(|path| path.file_stem().unwrap() != "tests");
    let code: String = files
        .chain([folder.with_extension("rs")])
        .map(|path| fs::read_to_string(path).unwrap())
        .collect();
    let is_word = |text: &&str| {
        text.starts_with(|first: char| first.is_ascii_uppercase())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    code.split('"')
        .filter(is_word)
        .filter(|word| !OTHER_WORDS.contains(word))
        .map(str::to_owned)
        .collect()
}

#[test]
fn every_condition_and_reason_is_in_its_manuals_table() {
    for (controller, manual) in [
        ("machine", include_str!("../../../../../docs/machines.md")),
        ("cluster", include_str!("../../../../../docs/clusters.md")),
        ("remediation", include_str!("../../../../../docs/remediation.md")),
    ] {
        let (_, section) = manual.split_once("\n## Conditions\n").unwrap();
        let rows: String = section.lines().filter(|line| line.starts_with('|')).collect();
        let mut words = words(controller);
        assert!(words.len() > 5, "{controller}: {words:?}");
        words.retain(|word| !rows.contains(&format!("`{word}`")));
        assert!(words.is_empty(), "the manual of the {controller} controller lacks {words:?}");
    }
}
