//! Failure signatures: what a failure looks like, and whether two failures are the same.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use etio_runs::{Failure, Outcome, Runs, TestCode, TestRun};
use etio_secrets::Secrets;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::answer::{FailureSummary, Place};

/// Only the first lines of a message are compared. The rest, such as a long diff, changes for many
/// reasons that are unrelated to the bug.
const MAX_COMPARED_LINES: usize = 6;

/// Matches the parts of a message that differ between runs or revisions: addresses, UUIDs, times,
/// durations, line numbers and temporary paths.
static VARYING_PARTS: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"(0x|@)[[:xdigit:]]{4,}",
        r"\b[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}\b",
        r"\d+:\d\d:\d\d([.,]\d+)?",
        r"\b\d+(\.\d+)? ?([mµn]?s|sec|seconds)\b",
        r"(\.\w+|Makefile):\d+(:\d+)?|\bline \d+",
        r"(/private)?/(tmp|var/folders)/\S+",
    ];
    Regex::new(&patterns.join("|")).expect("the patterns are valid")
});

/// The signature of one failure of one test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Signature {
    /// Secrets in the summary are masked.
    pub(crate) summary: FailureSummary,
    /// The project's stack frames, the outermost first.
    #[serde(default)]
    pub(crate) stack: Vec<Place>,
    /// How far the test code got: the name of a function, and a line counted from that function's
    /// start.
    pub(crate) progress: Option<(String, u32)>,
    /// The innermost frame of the project is test code, as with an assertion.
    pub(crate) is_raised_by_test_code: bool,
    /// The failure is a build error, or a missing module, tool or name.
    #[serde(rename = "is_obstacle")]
    pub(crate) is_build_or_import_error: bool,
    /// The words of the message, without the parts that vary.
    pub(crate) words: BTreeSet<String>,
}

impl Signature {
    pub(crate) fn of(test: &TestRun, runs: &Runs, test_code: &TestCode, secrets: &Secrets) -> Self {
        let mut summary = FailureSummary::of(test, runs);
        summary.message = secrets.mask(&summary.message).into_owned();
        let is_own = |frame: &&etio_runs::Line| test_code.holds(runs, frame.function);
        let progress = test.stack().iter().rfind(is_own).map(|frame| {
            let function = runs.function(frame.function);
            (function.name.clone(), frame.line.saturating_sub(function.span.first))
        });
        let is_raised_by_test_code = test.stack().last().filter(is_own).is_some();
        let is_build_or_import_error = test.outcome == Outcome::Failed
            && (test.failure.as_ref()).is_some_and(|failure| {
                etio_record::is_setup_failure(failure, is_raised_by_test_code)
            });
        // The message of a time-out contains the limit, and that of a crash contains whatever was
        // printed last. Neither identifies the failure.
        let words = if test.outcome == Outcome::Failed {
            message_words(&summary.message)
        } else {
            BTreeSet::new()
        };
        let place = |it: &etio_runs::Line| Place {
            file: runs.file_of(it.function).path.clone(),
            line: it.line,
        };
        let stack = test.stack().iter().map(place).collect();
        Self { summary, stack, progress, is_raised_by_test_code, is_build_or_import_error, words }
    }

    /// Whether the failure is a missing name, either in the product code or in the test code.
    pub(crate) fn is_missing_name(&self) -> bool {
        let FailureSummary { kind, message, .. } = self.summary.clone();
        etio_record::is_setup_failure(&Failure { kind, message, stack: Vec::new() }, true)
    }

    pub(crate) fn is_time_out(&self) -> bool {
        self.summary.outcome == Outcome::TimedOut
    }

    /// Whether the two failures differ at most in numbers, such as a port or a process id.
    pub(crate) fn resembles(&self, other: &Self) -> bool {
        self.summary.kind == other.summary.kind
            && (self.progress == other.progress || self.summary.outcome != Outcome::Failed)
            && self.words_without_digits().eq(other.words_without_digits())
    }

    fn words_without_digits(&self) -> impl Iterator<Item = &String> {
        self.words.iter().filter(|word| !has_digit(word))
    }

    /// Whether the test reached the point of the other failure. If it did not, this failure may
    /// hide that the test would pass there.
    pub(crate) fn gets_as_far_as(&self, other: &Self) -> bool {
        match (&self.progress, &other.progress) {
            (Some(own), Some(others)) if own.0 == others.0 => own.1 >= others.1,
            _ => self.resembles(other) || self.is_wrong_result() && !other.is_wrong_result(),
        }
    }

    /// Whether the other failure is worse than this one: it occurs on an earlier line, or it is a
    /// hang, a crash or an error where this one is only a wrong result.
    pub(crate) fn is_milder_than(&self, other: &Self) -> bool {
        let is_worse = match (&self.progress, &other.progress) {
            _ if self.is_wrong_result() && !other.is_wrong_result() => true,
            (Some(own), Some(others)) if own.0 == others.0 => {
                own.1 > others.1
                    || self.is_raised_by_test_code && self.summary.kind != other.summary.kind
            }
            _ => false,
        };
        is_worse
            && self.summary.outcome == Outcome::Failed
            && !self.is_build_or_import_error
            && self.gets_as_far_as(other)
    }

    /// Whether the test failed one of its own checks, as opposed to an error, a crash or a hang.
    pub(crate) fn is_wrong_result(&self) -> bool {
        self.summary.outcome == Outcome::Failed
            && (self.is_raised_by_test_code || self.summary.place.is_none())
    }
}

/// What all failures of a test in the working tree have in common.
#[derive(Clone, Debug)]
pub(crate) struct FailurePattern {
    pub(crate) example: Signature,
    pub(crate) is_whole_command: bool,
    checks_progress: bool,
    words: BTreeSet<String>,
    allows_more_words: bool,
}

impl FailurePattern {
    /// If the test is a whole command, its output may also contain other failures and build
    /// messages, so further words are allowed.
    pub(crate) fn new(example: Signature, is_whole_command: bool) -> Self {
        Self {
            checks_progress: example.summary.outcome == Outcome::Failed,
            allows_more_words: is_whole_command && !example.words.is_empty(),
            words: example.words.clone(),
            is_whole_command,
            example,
        }
    }

    /// Loosens the pattern to match another failure of the same code. If one number differs, all
    /// numbers are ignored from then on.
    pub(crate) fn widen(&mut self, again: &Signature) {
        if self.matches(again) || self.example.summary.kind != again.summary.kind {
            return;
        }
        self.checks_progress &= self.example.progress == again.progress;
        if self.words != again.words {
            let numbers_vary = self.words.difference(&again.words).any(|word| has_digit(word));
            self.words
                .retain(|word| again.words.contains(word) && !(numbers_vary && has_digit(word)));
            self.allows_more_words = true;
        }
    }

    pub(crate) fn matches(&self, failure: &Signature) -> bool {
        self.example.summary.kind == failure.summary.kind
            && self.example.is_build_or_import_error == failure.is_build_or_import_error
            && (!self.checks_progress || self.example.progress == failure.progress)
            && self.words.is_subset(&failure.words)
            && (self.allows_more_words || self.words.len() == failure.words.len())
    }
}

pub(crate) fn without_varying_parts(text: &str) -> std::borrow::Cow<'_, str> {
    VARYING_PARTS.replace_all(text, " ")
}

/// The words of a message, as a set. Order is ignored, because a printed set or map may list its
/// items in any order.
fn message_words(message: &str) -> BTreeSet<String> {
    let lines = message.lines().filter(|line| !line.trim().is_empty()).take(MAX_COMPARED_LINES);
    let mut words = BTreeSet::new();
    for line in lines {
        let line = without_varying_parts(line);
        let parts = line.split(|it: char| !it.is_alphanumeric() && it != '-');
        words.extend(parts.filter(|it| it.contains(char::is_alphanumeric)).map(str::to_owned));
    }
    words
}

fn has_digit(word: &str) -> bool {
    word.contains(|it: char| it.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(kind: &str, message: &str, line: u32) -> Signature {
        let kind = kind.to_owned();
        let outcome = Outcome::Failed;
        Signature {
            summary: FailureSummary { outcome, kind, message: message.to_owned(), place: None },
            stack: Vec::new(),
            progress: Some(("test_sum".to_owned(), line)),
            is_raised_by_test_code: true,
            is_build_or_import_error: false,
            words: message_words(message),
        }
    }

    fn assertion(message: &str) -> Signature {
        failure("AssertionError", message, 2)
    }

    #[test]
    fn what_varies_from_run_to_run_is_masked() {
        for (current, other, is_same) in [
            ("<Cart at 0x7f3a10> != 6", "<Cart at 0x55e2f0> != 6", true),
            ("at 10:01:02, after 0.3 s: 5 != 6", "at 10:01:59, after 12 ms: 5 != 6", true),
            ("sum.c:12: no /tmp/a1/out", "sum.c:15: no /tmp/b2/out", true),
            ("{'a', 'b'} is not empty", "{'b', 'a'} is not empty", true),
            ("5 != 6", "4 != 6", false),
            ("5 != 6", "-5 != 6", false),
            ("", "5 != 6", false),
        ] {
            let pattern = FailurePattern::new(assertion(current), false);
            assert_eq!(pattern.matches(&assertion(other)), is_same, "{current} and {other}");
        }
    }

    #[test]
    fn failures_of_another_kind_or_line_do_not_match() {
        let pattern = FailurePattern::new(assertion("5 != 6"), false);
        assert!(!pattern.matches(&failure("AssertionError", "5 != 6", 3)));
        assert!(!pattern.matches(&failure("ValueError", "5 != 6", 2)));
    }

    #[test]
    fn two_runs_show_what_else_varies() {
        let mut pattern = FailurePattern::new(assertion("port 4001 of 10 refused"), false);
        pattern.widen(&assertion("port 5230 of 10 refused"));
        assert!(pattern.matches(&assertion("port 6000 of 11 refused")));
        assert!(!pattern.matches(&assertion("port 6000 of 10 taken")));
    }

    #[test]
    fn a_whole_command_may_print_more_but_not_less() {
        let pattern = FailurePattern::new(assertion("FAIL sum\nmake: Error 1"), true);
        assert!(pattern.matches(&assertion("FAIL tax\nFAIL sum\nmake: Error 1")));
        assert!(!pattern.matches(&assertion("FAIL tax\nmake: Error 1")));
    }

    #[test]
    fn only_a_failure_that_gets_as_far_is_milder() {
        let mut hang = failure("Timeout", "", 2);
        hang.summary.outcome = Outcome::TimedOut;
        assert!(assertion("5 != 6").is_milder_than(&hang));
        assert!(!failure("AssertionError", "1 != 2", 1).is_milder_than(&hang));
        assert!(!hang.is_milder_than(&assertion("5 != 6")));
        assert!(!assertion("4 != 6").is_milder_than(&assertion("5 != 6")));
    }
}
