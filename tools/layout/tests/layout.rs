//! The rules of the architecture page that the compiler cannot keep.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::path::{Path, PathBuf};

use layout::Uses;

/// A subject may use only those before it.
const SUBJECTS: [&str; 11] = [
    "platform",
    "identity",
    "offers",
    "orders",
    "files",
    "events",
    "automations",
    "discovery",
    "reporting",
    "customers",
    "upkeep",
];
const NONE: [&str; 0] = [];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn uses_in(folder: &str) -> Uses {
    Uses::read(&root().join(folder).join("src")).unwrap()
}

/// The source files of the product that have any of the texts outside their tests.
fn files_with(texts: &[&str]) -> Vec<String> {
    let (mut found, mut paths) = (Vec::new(), vec![root().join("crates"), root().join("services")]);
    while let Some(path) = paths.pop() {
        if path.is_dir() && !["tests", "examples", "cache-core"].iter().any(|name| path.ends_with(name)) {
            paths.extend(std::fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|it| it == "rs" || it == "html")
            && !path.to_string_lossy().ends_with("_tests.rs")
        {
            let source = std::fs::read_to_string(&path).unwrap();
            if texts.iter().any(|text| source.split("#[cfg(test)]\nmod tests {").next().unwrap().contains(text)) {
                found.push(path.strip_prefix(root()).unwrap().display().to_string());
            }
        }
    }
    found
}

#[test]
fn no_subject_uses_one_that_comes_after_it() {
    for folder in ["crates/store", "crates/domain"] {
        assert_eq!(uses_in(folder).running_back_up(&SUBJECTS), NONE, "{folder}");
    }
}

#[test]
fn no_file_is_in_a_circle() {
    let folders =
        ["crates/db", "crates/store", "crates/domain", "crates/jobs", "services/admin", "services/distribution"];

    assert_eq!(Vec::from_iter(folders.iter().flat_map(|folder| uses_in(folder).in_circles())), NONE);
}

#[test]
fn the_consoles_frame_uses_no_feature() {
    let is_console = |module: &str| module.starts_with("console");

    assert_eq!(uses_in("services/admin").listed(|user, used| is_console(user) && !is_console(used)), NONE);
}

#[test]
fn only_the_clock_reads_the_time_of_day() {
    assert_eq!(files_with(&["Utc::now", "SystemTime::now", "now_v7", "Timestamp::now"]), ["crates/db/src/clock.rs"]);
}

#[test]
fn a_use_is_found_through_imports_and_passing_an_item_on_is_none() {
    let source = tempfile::tempdir().unwrap();
    std::fs::create_dir(source.path().join("high")).unwrap();
    for (file, text) in [
        ("lib.rs", "mod high; mod low; mod lone; pub use low::Low;"),
        ("low.rs", "use crate::high; pub struct Low; fn up() { high::passed_on(); }"),
        ("lone.rs", "fn lone(_: crate::Low) {}"),
        ("high/mod.rs", "mod inner; pub use inner::defined as passed_on;"),
        ("high/inner.rs", "use crate::{Low}; pub fn defined() -> Low { Low }"),
    ] {
        std::fs::write(source.path().join(file), text).unwrap();
    }

    let uses = Uses::read(source.path()).unwrap();

    assert_eq!(uses.in_circles(), ["high::inner uses low", "low uses high::inner"]);
    assert_eq!(uses.running_back_up(&["low", "high"]), ["lone uses low", "low uses high::inner"]);
}
