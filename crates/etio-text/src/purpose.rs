//! What a file is for, by its path.

use std::path::Path;

const PROSE_ENDINGS: [&str; 6] = ["md", "markdown", "rst", "adoc", "pod", "texi"];
const PROSE_DIRS: [&str; 8] =
    ["doc", "docs", "documentation", "man", "news", "releasenotes", "changelogs", ".github"];
/// With no ending, or one of [`LIST_ENDINGS`].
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
const LIST_ENDINGS: [&str; 4] = ["txt", "xml", "html", "in"];
const TEST_WORDS: [&str; 4] = ["test", "tests", "testsuite", "spec"];

/// The likeliest place for a bug comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Product,
    Test,
    /// Documents, lists of changes, and what else only people and forges read.
    Prose,
}

impl Purpose {
    pub fn of(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref().to_string_lossy();
        let (dirs, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let (stem, ending) =
            name.rsplit_once('.').filter(|it| !it.0.is_empty()).unwrap_or((name, ""));
        let top = dirs.split('/').next().unwrap_or_default();
        let is_in = |list: &[&str], word: &str| list.iter().any(|it| word.eq_ignore_ascii_case(it));
        let has_sign = |name: &str| {
            name.split(['_', '-', '.']).any(|word| is_in(&TEST_WORDS, word) || word == "specs")
        };
        if is_in(&PROSE_ENDINGS, ending)
            || is_in(&PROSE_DIRS, top)
            || dirs.ends_with("changelog.d")
            || (is_in(&PROSE_NAMES, stem) && (ending.is_empty() || is_in(&LIST_ENDINGS, ending)))
        {
            Self::Prose
        } else if dirs.split('/').any(has_sign)
            || (has_sign(stem) && stem != "spec")
            || ["Test", "Tests", "TestCase"].iter().any(|ending| stem.ends_with(ending))
            || stem.strip_prefix("Test").is_some_and(|rest| rest.starts_with(char::is_uppercase))
        {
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
    fn whole_words_and_endings_tell() {
        for (expected, paths) in [
            (
                Purpose::Product,
                "click/testing.py drivers/md/raid.c spec.go src/history.rs contest/latest.py Testament.java CMakeLists.txt",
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
