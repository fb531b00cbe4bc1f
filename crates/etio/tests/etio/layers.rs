//! The crates keep to the layers that ARCHITECTURE.md gives them, and runtimes to their directories.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::project::*;

#[test]
fn a_crate_uses_only_lower_layers() {
    let page = fs::read_to_string(format!("{WORKSPACE}/ARCHITECTURE.md")).unwrap();
    let row = |line| {
        let mut cells = str::split(line, '|').skip(1).map(|cell| cell.trim_matches([' ', '`']));
        let layer: u32 = cells.next()?.parse().ok()?;
        Some((cells.next()?, layer))
    };
    let layers = BTreeMap::from_iter(page.lines().filter_map(row));
    let metadata = workspace_metadata();

    let mut seen = Vec::new();
    for package in metadata["packages"].as_array().unwrap() {
        let name = package["name"].as_str().unwrap();
        // The probes and the benchmarks stand beside the layers.
        if !package["manifest_path"]
            .as_str()
            .unwrap()
            .ends_with(&format!("crates/{name}/Cargo.toml"))
        {
            continue;
        }
        seen.push(name);
        let layer = layers.get(name).unwrap_or_else(|| panic!("{name} has no layer"));
        for used in package["dependencies"].as_array().unwrap() {
            let used = used["name"].as_str().unwrap();
            assert!(layers.get(used).is_none_or(|lower| lower < layer), "{name} uses {used}");
        }
    }
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(layers.into_keys()));
}

/// Words that only a runtime's own directory may use. JUnit XML is a format that all share.
const RUNTIME_WORDS: &str = "cargo cmake ctest golang googletest gradle gtest java javascript jest jvm \
    maven meson mocha mvn nextest npm pnpm pytest python rustc typescript unittest venv vitest yarn";

/// The names in a line of code, cut at signs and where a capital follows a small letter.
fn words_in(line: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, letter) in std::iter::once(' ').chain(line.chars()).zip(line.chars()) {
        spaced.extend((before.is_lowercase() && letter.is_uppercase()).then_some(' '));
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

fn sources_under(dir: &Path, files: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(dir).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() && !path.ends_with("runtimes") {
            sources_under(&path, files);
        } else if path.extension() == Some("rs".as_ref()) {
            files.push(path);
        }
    }
}

#[test]
fn a_runtime_is_named_only_in_its_own_directory() {
    let runtimes = fs::read_dir(format!("{WORKSPACE}/crates/etio-record/src/runtimes")).unwrap();
    let paths = Vec::from_iter(
        runtimes.map(|it| format!("runtimes::{}::", it.unwrap().file_name().display())),
    );
    let mut files = Vec::new();
    for name in ["git", "process", "record", "sandbox", "why"] {
        sources_under(format!("{WORKSPACE}/crates/etio-{name}/src").as_ref(), &mut files);
    }
    files.retain(|file| !file.ends_with("tests.rs"));
    assert!(files.len() > 100);

    let mut found = Vec::new();
    for file in files {
        let text = fs::read_to_string(&file).unwrap();
        // Comments and tests may give examples, and etio itself is written in Rust.
        let code = text.lines().zip(1..).take_while(|(line, _)| *line != "mod tests {");
        for (line, number) in code.filter(|(line, _)| !line.trim_start().starts_with("//")) {
            let words = words_in(&line.replace("env!(\"CARGO_", "").replace("rustc_hash", ""));
            if RUNTIME_WORDS.split(' ').any(|name| words.iter().any(|word| word == name))
                || paths.iter().any(|path| line.contains(path))
            {
                found.push(format!("{}:{number}: {line}", file.display()));
            }
        }
    }
    assert_eq!(found, [""; 0]);
}
