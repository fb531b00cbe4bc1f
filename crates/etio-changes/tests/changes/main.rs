//! Tests patterns through the crate's public API.

mod catalogue;
mod code;
mod xml;

use etio_changes::{FileDiff, Pattern, Search};
use etio_syntax::{Language, Tree};

/// A file's path, its old text and its new text.
type File<'a> = (&'a str, &'a str, &'a str);

fn with_diffs<T>(
    files: &[File],
    patterns: &[Pattern],
    read: impl for<'t> FnOnce(&'t [FileDiff<'t>], &'t [Pattern]) -> T,
) -> T {
    let parse = |path, text| Tree::parse(Language::of_path(path).unwrap(), text);
    let trees: Vec<_> =
        files.iter().map(|&(path, old, new)| (path, parse(path, old), parse(path, new))).collect();
    let diffs: Vec<_> =
        trees.iter().map(|(path, old, new)| FileDiff::new(path, old, new)).collect();
    read(&diffs, patterns)
}

#[track_caller]
fn count_in(pattern: &str, files: &[File]) -> usize {
    let patterns = Pattern::parse("test", pattern).unwrap();
    with_diffs(files, &patterns, |diffs, patterns| {
        patterns[0].find(diffs, &mut Search::default()).len()
    })
}

/// Counts the instances of a pattern between two versions of some Java statements.
#[track_caller]
fn count(pattern: &str, old: &str, new: &str) -> usize {
    count_in(pattern, &[("A.java", &method(old), &method(new))])
}

fn method(body: &str) -> String {
    format!("class A {{ void m() {{\n{body}\n}} }}")
}

#[track_caller]
fn why_not(pattern: &str, old: &str, new: &str) -> String {
    let patterns = Pattern::parse("test", pattern).unwrap();
    with_diffs(&[("A.java", &method(old), &method(new))], &patterns, |diffs, patterns| {
        let mut search = Search::new(Search::DEFAULT_STEPS, true);
        assert!(patterns[0].find(diffs, &mut search).is_empty());
        search.nearest_miss.unwrap().reason
    })
}

#[track_caller]
fn parse_error(pattern: &str) -> String {
    Pattern::parse("p", pattern).err().unwrap().to_string()
}
