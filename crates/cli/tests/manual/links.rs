//! Relative links and anchors, in every Markdown file of the repository.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{read, root};

/// The Markdown files below a folder, except in hidden folders and build output.
fn pages(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, name) = (entry.path(), entry.file_name());
        let is_skipped = name == "target" || name.to_string_lossy().starts_with('.');
        if entry.file_type().unwrap().is_dir() && !is_skipped {
            found.extend(pages(&path));
        } else if path.extension() == Some("md".as_ref()) {
            found.push(path);
        }
    }
    found
}

/// The lines outside code blocks.
fn prose(markdown: &str) -> impl Iterator<Item = &str> {
    let mut is_code = false;
    markdown.lines().filter(move |line| {
        is_code ^= line.trim_start().starts_with("```");
        !is_code
    })
}

/// The targets of the links and images that stay in the repository.
fn links(markdown: &str) -> impl Iterator<Item = &str> {
    let rests = prose(markdown).flat_map(|line| line.split("](").skip(1));
    rests.filter_map(|rest| Some(rest.split_once(')')?.0)).filter(|link| !link.contains("://"))
}

/// The anchor that GitHub gives a line, if it is a heading.
fn anchor(line: &str) -> Option<String> {
    let title = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase();
    let kept = title.chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
    Some(kept.collect::<String>().replace(' ', "-"))
}

/// The file or folder that a link leads to, if that and the anchor exist.
fn resolve(page: &Path, link: &str) -> Option<PathBuf> {
    let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
    let path = if file.is_empty() { page.to_owned() } else { page.parent()?.join(file) };
    let path = path.canonicalize().ok()?;
    let has_anchor = || prose(&read(&path)).filter_map(anchor).any(|it| it == wanted);
    (wanted.is_empty() || has_anchor()).then_some(path)
}

#[test]
fn every_link_and_anchor_resolves() {
    let mut broken = Vec::new();
    for page in pages(&root()) {
        let text = read(&page);
        let lost = links(&text).filter(|link| resolve(&page, link).is_none());
        broken.extend(lost.map(|link| format!("{}: {link}", page.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn a_missing_file_or_anchor_does_not_resolve() {
    let index = root().join("docs/README.md");
    let markdown = "[a](#tutorials) [b](#nowhere) [c](nowhere.md) [d](https://example.com)";
    let resolved: Vec<_> = links(markdown).map(|link| resolve(&index, link).is_some()).collect();
    assert_eq!(resolved, [true, false, false]);
}

#[test]
fn the_index_links_to_every_page() {
    let index = root().join("docs/README.md");
    let linked: Vec<_> = links(&read(&index)).filter_map(|link| resolve(&index, link)).collect();
    let mut missing = pages(&root().join("docs"));
    missing.retain(|page| *page != index && !linked.contains(page));
    assert!(missing.is_empty(), "docs/README.md lacks {missing:#?}");
}
