//! The pages of conditions, labels, annotations and finalizers against the constants of the API crate.

use ferrule_api::names::{condition_type, reason};

use crate::read;

const PAGE: &str = "docs/reference/labels-and-annotations.md";

/// The values of a file's string constants.
fn constants(code: &str) -> Vec<&str> {
    code.split(": &str =").skip(1).filter_map(|rest| rest.split('"').nth(1)).collect()
}

#[test]
fn every_label_annotation_and_finalizer_is_listed() {
    let page = read(PAGE);
    for (file, heading) in
        [("annotation", "Annotations"), ("label", "Labels"), ("finalizer", "Finalizers")]
    {
        // One key can be both a label and an annotation, so each kind has its own sections.
        let sections: String = page.split("\n## ").filter(|it| it.starts_with(heading)).collect();
        let code = read(format!("crates/api/src/names/{file}.rs"));
        let mut names = constants(&code);
        assert!(names.len() > 5, "{file}: {names:?}");
        // A prefix is followed by a placeholder.
        names.retain(|name| {
            !['`', '<'].iter().any(|end| sections.contains(&format!("`{name}{end}")))
        });
        assert!(names.is_empty(), "{PAGE} lacks {names:?} under {heading}");
    }
}

#[test]
fn every_condition_and_reason_is_in_a_table() {
    let page = read("docs/reference/conditions.md");
    let rows: String = page.lines().filter(|line| line.starts_with('|')).collect();
    let mut words = [condition_type::ALL, reason::ALL, reason::DEPRECATED].concat();
    words.retain(|word| !rows.contains(&format!("`{word}`")));
    assert_eq!(words, [""; 0]);
}
