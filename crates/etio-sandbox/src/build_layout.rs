//! The name patterns that identify a build tool's own files.

use std::ffi::OsStr;

use wildmatch::WildMatch;

/// The files that a build tool keeps in its directory, at any depth. A pattern may contain `*`. A
/// pattern that matches a directory covers everything inside it.
#[derive(Debug, PartialEq, Eq)]
pub struct BuildLayout {
    /// The tool's output and records, in addition to files that the [`crate::Classifier`]
    /// recognises as build output or packages.
    pub output: &'static [&'static str],
    /// Logs, reports and temporary files, on which no later build depends.
    pub disposable: &'static [&'static str],
}

impl BuildLayout {
    pub fn is_output(&self, name: &OsStr) -> bool {
        matches_any(name, self.output)
    }

    pub(crate) fn is_disposable(&self, name: &OsStr) -> bool {
        matches_any(name, self.disposable)
    }
}

fn matches_any(name: &OsStr, patterns: &[&str]) -> bool {
    let name = name.to_string_lossy();
    patterns.iter().any(|pattern| WildMatch::new(pattern).matches(&name))
}
