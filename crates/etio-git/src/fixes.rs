//! Reads from a commit message whether it fixes a bug, and which commit it blames for that bug.

use std::collections::HashSet;
use std::sync::OnceLock;

use regex::Regex;

use crate::Commit;

/// Words in a subject that suggest a fix. Only whole words match, so "prefix" and "debug" do not.
static FIX_WORDS: LazyRegex = LazyRegex::new(
    r"(?ix-u) \b(
    (bug|hot)-?fix\w* | fix(es|ed|ing|up)? | bugs? | buggy | defects? | regressions? | crash\w* | npe
  | nullpointer\w* | segfault\w* | leak(s|ed|ing)? | deadlocks? | race | incorrect(ly)? | wrong(ly)?
  | correct(s|ed|ion|ly)? | repair(s|ed)? | (re)?solve[sd]? | broken? | fail(s|ed|ing|ures?)
  | work-?arounds? | properly | prevents? | mistakes? | problems?
)\b",
);

/// A body also mentions things that were fixed in passing, so only stronger words count there.
static FIX_WORDS_IN_BODY: LazyRegex = LazyRegex::new(
    r"(?imx-u) ^\s*fixe[sd]\b | \b(
    bug-?fix\w* | (a|the|this)\ bug | regression | crash(es|ed)? | segfault\w* | npe | deadlock
  | race\ condition | incorrect(ly)?
)\b",
);

/// Things that get fixed without being bugs, and the types of Conventional Commits other than
/// `fix`.
static COSMETIC: LazyRegex = LazyRegex::new(
    r"(?ix-u) ^(feat|docs?|style|refactor|perf|tests?|build|ci|chore)(\([[:print:]]*\))?!?: | \b(
    typos? | spelling | grammar | javadocs? | docs? | docstrings? | documentation | comments? | readme
  | change-?log | white-?space | indent\w* | formatting | lint\w* | \w*style | pep-?8 | clippy
  | warnings? | wording | copyright | licen[sc]e
)\b",
);

/// In this pattern and the next, the captured group is a commit id, which may be part of a link.
static TRAILER: LazyRegex = LazyRegex::new(
    r"(?imx-u) ^[\ \t]*(?:fixes|broken-by|caused-by|regressed-by|introduced-(?:by|in)):[\ \t]*
    (?:commit\ )?(?:https?://[[:graph:]]*/commit/)?([0-9a-f]{7,64})\b",
);
static PROSE: LazyRegex = LazyRegex::new(
    r"(?ix-u) \b(?:
      (?:introduced|broken?|regress(?:ed|ion)|caused) \s+ (?:by|in|from|since|with|after)
    | (?:bug|mistake|fallout|oversight|missed|forgotten|overlooked) \s+ (?:from|in|of)
    | fix(?:es|[\ -]?up)? (?:\s+for)?
    ) :?\s+ (?:(?:the\s+)?(?:commit|change|revision)\s+)?[`(]?(?:https?://[[:graph:]]*/commit/)?([0-9a-f]{7,64})\b
  | \b ([0-9a-f]{7,64}) `?\s+ (?:\([[:ascii:]--)]*\)\s+)? (?:
      broke | regressed | forgot | missed | accidentally | inadvertently | mistakenly | incorrectly
    | (?:introduced|caused) \s+ (?:an?\s+) (?:\w+\s+)? (?:bug|regression|race|leak|crash|error|issue|problem)
    ) \b",
);
static PULL_REQUEST: LazyRegex = LazyRegex::new(
    r"(?ix-u) \b(?:introduced|broken?|regress(?:ed|ion)) \s+ (?:by|in|from)
    \s+ (?:(?:PR|pull\ request)\s+)? (?:\#|https?://[[:graph:]]*/pull/) (\d+)\b",
);
static REVERT: LazyRegex = LazyRegex::new(r"(?m-u)^This reverts commit ([0-9a-f]{7,64})\b");

/// A pattern that is compiled on first use.
struct LazyRegex(&'static str, OnceLock<Regex>);

impl LazyRegex {
    const fn new(pattern: &'static str) -> Self {
        Self(pattern, OnceLock::new())
    }

    fn regex(&self) -> &Regex {
        self.1.get_or_init(|| Regex::new(self.0).expect("the pattern is valid"))
    }
}

/// How a message blames another commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlameKind {
    /// A trailer such as `Fixes: 0123abc`.
    Trailer,
    /// A phrase such as "a regression from 0123abc".
    Prose,
    Revert,
}

impl BlameKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Trailer => "fixes-trailer",
            Self::Prose => "prose",
            Self::Revert => "revert",
        }
    }
}

/// The hexadecimal words that the message blames. The caller must check that they name commits.
pub fn blamed_in(message: &str) -> impl Iterator<Item = (BlameKind, &str)> {
    let options =
        [(BlameKind::Trailer, &TRAILER), (BlameKind::Prose, &PROSE), (BlameKind::Revert, &REVERT)];
    let found = options.into_iter().flat_map(move |(kind, rule)| {
        rule.regex().captures_iter(message).map(move |it| (kind, it.extract::<1>().1[0]))
    });
    let mut seen = HashSet::new();
    let found = found.filter(move |&(_, word)| seen.insert(word));
    // A short word of only decimal digits is far more often a ticket number or a date.
    found.filter(|(_, word)| word.len() > 9 || !word.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The numbers of the pull requests that the message blames in words.
pub fn pull_requests_blamed_in(message: &str) -> impl Iterator<Item = &str> {
    PULL_REQUEST.regex().captures_iter(message).map(|it| it.extract::<1>().1[0])
}

/// The name of the rule by which the message counts as a bug fix, if it does.
pub fn fix_rule(message: &str) -> Option<&'static str> {
    let (subject, body) = message.trim().split_once('\n').unwrap_or((message.trim(), ""));
    if let Some((kind, _)) = blamed_in(message).next() {
        Some(kind.name())
    } else if COSMETIC.regex().is_match(subject) || subject.starts_with("Merge ") {
        None
    } else if FIX_WORDS.regex().is_match(subject) {
        Some("subject")
    } else {
        FIX_WORDS_IN_BODY.regex().is_match(body).then_some("body")
    }
}

impl Commit {
    /// Whether the message says that the commit fixes a bug. A merge never counts, although the
    /// commits that it merges may.
    pub fn is_fix(&self) -> bool {
        self.parents.len() < 2 && fix_rule(&self.message).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fix_is_known_by_whole_words_and_trailers() {
        for (message, expected) in [
            ("Fix the overflow in gcd", Some("subject")),
            ("fix(parser): keep the last line", Some("subject")),
            ("Keep the last line\n\nFixes #12", Some("body")),
            (
                "net: check the length\n\nFixes: 0123456789ab (\"net: add frames\")",
                Some("fixes-trailer"),
            ),
            ("Keep the last line\n\nIt was broken by\ncommit 0123abc.", Some("prose")),
            ("Revert \"Cache\"\n\nThis reverts commit 0123456789ab.", Some("revert")),
            ("Add a prefix to debug output", None),
            ("Add the flag that was introduced in 20240301", None),
            ("Fix a typo", None),
            ("feat(cli): report the bug count", None),
        ] {
            assert_eq!(fix_rule(message), expected, "{message}");
        }
    }

    #[test]
    fn every_blamed_commit_is_read() {
        let message = "Fix\n\nFixes: 0123abc (\"a\")\n\
            fixes: https://example.org/a/b/commit/4567DEF\nSee 89abcde";
        assert_eq!(Vec::from_iter(blamed_in(message).map(|it| it.1)), ["0123abc", "4567DEF"]);
    }
}
