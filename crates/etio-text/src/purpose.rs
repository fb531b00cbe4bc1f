//! Tells product code, tests and documentation apart by their paths alone.

use std::path::Path;

use crate::test_paths::is_test_path;

const PROSE_EXTENSIONS: [&str; 6] = ["md", "markdown", "rst", "adoc", "pod", "texi"];
const PROSE_DIRS: [&str; 8] =
    ["doc", "docs", "documentation", "man", "news", "releasenotes", "changelogs", ".github"];
/// These names count only without an extension, or with one of [`PROSE_NAME_EXTENSIONS`].
const PROSE_NAMES: [&str; 14] = [
    "changes",
    "changelog",
    "news",
    "history",
    "readme",
    "release-notes",
    "release_notes",
    "authors",
    "thanks",
    "todo",
    "license",
    "copying",
    ".gitignore",
    ".mailmap",
];
const PROSE_NAME_EXTENSIONS: [&str; 4] = ["txt", "xml", "html", "in"];

/// What a file is for. The variants are ordered by how likely such a file is to hold a bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Product,
    Test,
    /// Documentation, change logs, and other files that only people and code hosts read.
    Prose,
}

impl Purpose {
    pub fn of(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref().to_string_lossy();
        let (dirs, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let (stem, extension) =
            name.rsplit_once('.').filter(|it| !it.0.is_empty()).unwrap_or((name, ""));
        let top_dir = dirs.split('/').next().unwrap_or_default();
        let is_in = |list: &[&str], word: &str| list.iter().any(|it| word.eq_ignore_ascii_case(it));
        if is_in(&PROSE_EXTENSIONS, extension)
            || is_in(&PROSE_DIRS, top_dir)
            || dirs.ends_with("changelog.d")
            || (is_in(&PROSE_NAMES, stem)
                && (extension.is_empty() || is_in(&PROSE_NAME_EXTENSIONS, extension)))
        {
            Self::Prose
        } else if is_test_path(&path) {
            Self::Test
        } else {
            Self::Product
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_words_and_extensions_decide() {
        for (expected, paths) in [
            (
                Purpose::Product,
                "click/testing.py drivers/md/raid.c spec.go src/history.rs \
                 contest/latest.py Testament.java CMakeLists.txt",
            ),
            (
                Purpose::Test,
                "__tests__/a.js src/test/A.java a_test.go a.spec.ts ParserTest.java TestParser.cs",
            ),
            (Purpose::Prose, "CHANGES src/changes/changes.xml docs/conf.py a/README.md .gitignore"),
        ] {
            paths.split(' ').for_each(|path| assert_eq!(Purpose::of(path), expected, "{path}"));
        }
    }
}
