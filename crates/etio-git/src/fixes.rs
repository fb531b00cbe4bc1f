//! Which commits are fixes, by what their messages say.

use crate::Commit;

/// Whole words, so that "prefix" and "debug" say nothing.
const SIGNS: &str = "fix fixes fixed fixing bugfix bugfixes hotfix bug bugs defect regression crash \
    crashes npe segfault leak deadlock incorrect incorrectly wrong corrects corrected repair repairs \
    repaired resolve resolves resolved solve solves solved";

/// What is mended without being a bug.
const COSMETIC: &str = "typo typos spelling grammar javadoc javadocs doc docs docstring docstrings \
    documentation comment comments readme changelog whitespace indentation formatting lint linter \
    checkstyle clippy";

/// Kinds of Conventional Commits that are declared not to be fixes.
const OTHER_KINDS: &str = "feat docs style refactor perf test tests build ci chore revert";

impl Commit {
    /// Whether its message says that it mends a bug. A merge is no fix: what it merges may be.
    pub fn is_fix(&self) -> bool {
        self.parents.len() < 2 && is_fix(self.subject(), &self.message)
    }
}

fn is_fix(subject: &str, message: &str) -> bool {
    let is_in = |list: &str, word: &str| list.split(' ').any(|it| it.eq_ignore_ascii_case(word));
    let says = |list| subject.split(|c: char| !c.is_alphanumeric()).any(|word| is_in(list, word));
    let kind = subject.split_once(':').and_then(|(head, _)| head.split(['(', '!']).next());
    let has_trailer = message.lines().skip(1).any(|line| {
        let word = line.trim_start().split([' ', ':']).next().unwrap_or_default();
        is_in("fixes fixed", word)
    });
    match kind {
        Some(kind) if is_in(OTHER_KINDS, kind) => false,
        _ => (says(SIGNS) || has_trailer) && !says(COSMETIC),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fix_is_known_by_whole_words_and_trailers() {
        for (message, expected) in [
            ("Fix the overflow in gcd", true),
            ("fix(parser): keep the last line", true),
            ("net: check the length\n\nFixes: 0123456789ab (\"net: add frames\")", true),
            ("Add a prefix to debug output", false),
            ("Fix a typo", false),
            ("feat: report the bug count", false),
        ] {
            assert_eq!(is_fix(message.lines().next().unwrap(), message), expected, "{message}");
        }
    }
}
