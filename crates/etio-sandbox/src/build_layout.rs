//! The names by which a build tool's own files are known.

use std::ffi::OsStr;

use wildmatch::WildMatch;

/// What a build tool keeps in its directory, at any depth. A name may have `*` in it, and that of a
/// directory stands for all within.
#[derive(Debug, PartialEq, Eq)]
pub struct BuildLayout {
    /// Its output and its records, besides what counts as build output or packages anywhere.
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
