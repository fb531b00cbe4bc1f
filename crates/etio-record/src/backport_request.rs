//! What a runtime is given when it backports tests to an older revision.

use std::collections::BTreeMap;

/// The contents of files, by their paths from the project's root.
pub type FileTexts = BTreeMap<String, String>;

/// The test files of one directory, in a language that compiles them together so that they share
/// helpers.
pub struct DirBackport<'a> {
    pub dir: &'a str,
    /// The ids of the tests that must run.
    pub tests: Vec<&'a str>,
    pub working_tree: FileTexts,
    pub older: FileTexts,
}

/// Two versions of a file that may register tests with the build, such as a makefile. All paths are
/// relative to the project's root.
#[derive(Clone, Copy)]
pub struct Registration<'a> {
    pub path: &'a str,
    pub working_tree: &'a str,
    pub older: &'a str,
    /// The ids of the tests that must run.
    pub tests: &'a [&'a str],
    /// The test files that those tests need. They have already been copied into the older tree.
    pub test_files: &'a [&'a str],
    pub is_test_code: &'a dyn Fn(&str) -> bool,
}
