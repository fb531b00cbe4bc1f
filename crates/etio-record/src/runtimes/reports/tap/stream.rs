//! The TAP of one test program: its plan, its tests and their subtests.

use std::sync::LazyLock;

use etio_core::counted;
use etio_runs::{Failure, Outcome, TestRun};
use regex::Regex;

use super::diagnostics::{NamedComments, message_of, message_of_block, milliseconds_of_block};
use super::line::TestPoint;
use super::tape::TapeTests;
use crate::runtimes::reports::listing::ReportedTest;

/// Matches the duration that Bats appends to each name when it is asked for times.
static TIME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r" in (\d{1,9})ms$").expect("the pattern is valid"));

#[derive(Default)]
pub(super) struct Stream<'t> {
    /// The test file, if a harness named it.
    pub(super) file: Option<&'t str>,
    pub(super) has_version: bool,
    /// The tests of a stream in the style of tape, which has no other tests.
    pub(super) tape: Option<TapeTests<'t>>,
    pub(super) plan: Option<usize>,
    pub(super) bail_out: Option<&'t str>,
    pub(super) has_bad_exit: bool,
    /// Subtests come before their parent.
    tests: Vec<TapTest<'t>>,
    /// The parents whose subtests follow them in braces.
    open: Vec<TapTest<'t>>,
    /// The number of top-level tests.
    count: usize,
    last_number: Option<usize>,
}

pub(super) struct TapTest<'t> {
    point: TestPoint,
    /// The indentation of the outermost parent that is known so far.
    indent: usize,
    /// The position among the test's siblings, counted from 1.
    position: usize,
    /// The names of the parents, innermost first.
    parents: Vec<String>,
    is_summary: bool,
    pub(super) comments: Vec<&'t str>,
    pub(super) block: Vec<&'t str>,
}

impl<'t> Stream<'t> {
    pub(super) fn is_empty(&self) -> bool {
        self.tests.is_empty() && self.plan.is_none()
    }

    /// Whether a version, a plan or a harness declares this to be TAP. Any program may print a line
    /// that begins with `ok`.
    pub(super) fn is_declared(&self) -> bool {
        self.count > 0 && (self.has_version || self.plan.is_some() || self.file.is_some())
    }

    pub(super) fn has_numbers(&self) -> bool {
        self.last_number.is_some()
    }

    /// Whether this top-level test must belong to another program's stream.
    pub(super) fn is_over_at(&self, point: &TestPoint) -> bool {
        match point.number {
            _ if self.bail_out.is_some() => true,
            // Tests that run in parallel may report in any order.
            Some(number) => {
                number == 1 && self.count > 0 && self.plan.is_none_or(|it| it <= self.count)
            }
            None => self.plan == Some(self.count),
        }
    }

    pub(super) fn is_noise(&self, point: &TestPoint) -> bool {
        point.number.is_none() && self.has_numbers()
    }

    pub(super) fn add(&mut self, mut point: TestPoint, indent: usize, has_braces: bool) {
        if has_braces {
            point.name = point.name.trim_end_matches('{').trim_end().to_owned();
        }
        let test = TapTest {
            position: point.number.unwrap_or(self.count + 1),
            point,
            indent,
            parents: Vec::new(),
            is_summary: false,
            comments: Vec::new(),
            block: Vec::new(),
        };
        if has_braces { self.open.push(test) } else { self.end_test(test) }
    }

    /// Takes a comment that is not indented, and tells whether it is in the style of tape.
    pub(super) fn take_heading(&mut self, comment: &'t str) -> bool {
        self.tape.take_if(|_| comment.starts_with("Subtest"));
        if let Some(tape) = self.tape.as_mut().filter(|_| self.plan.is_none()) {
            tape.take_comment(comment, self.tests.len());
        }
        self.tape.is_some()
    }

    pub(super) fn close_brace(&mut self, indent: usize) {
        if let Some(parent) = self.open.pop_if(|parent| parent.indent == indent) {
            self.end_test(parent);
        }
    }

    pub(super) fn last(&mut self) -> Option<&mut TapTest<'t>> {
        self.tests.last_mut()
    }

    /// A parent decides whether the failures of its subtests count, and is a test itself only if it
    /// fails without them.
    fn end_test(&mut self, mut test: TapTest<'t>) {
        let before = self.tests.iter().rposition(|other| other.indent <= test.indent);
        let subtests = &mut self.tests[before.map_or(0, |at| at + 1)..];
        let has_failed = test.point.outcome.is_failure();
        let is_explained = subtests.iter().any(|it| it.point.outcome.is_failure());
        test.is_summary = !subtests.is_empty() && (is_explained || !has_failed);
        for subtest in subtests {
            subtest.indent = test.indent;
            subtest.parents.push(test.label());
            if !has_failed && subtest.point.outcome.is_failure() {
                subtest.point.outcome = Outcome::Skipped;
            }
        }
        if test.indent == 0 {
            self.count += 1;
            self.last_number = test.point.number.or(self.last_number);
        }
        self.tests.push(test);
    }

    /// A phrase that says why the stream may lack tests, if it may.
    pub(super) fn read_problem(&self) -> Option<String> {
        let ran = counted(self.count, "test");
        match (self.bail_out, self.plan) {
            (Some(""), _) => Some(format!("bailed out after {ran}")),
            (Some(reason), _) => Some(format!("bailed out after {ran} ({reason})")),
            (None, Some(plan)) if plan == self.count => None,
            (None, Some(plan)) => Some(format!("has {ran} of {plan} planned")),
            (None, None) => Some(format!("ends after {ran}, with no plan")),
        }
    }

    /// Subtests whose parent never appeared are left out, since their ids are unknown.
    pub(super) fn into_entries(mut self, comments: &mut NamedComments) -> Vec<ReportedTest> {
        let whole_file = self.file.map(|file| self.entry_of_file(file));
        self.tests.retain(|test| test.indent == 0);
        let has_times = self.tests.iter().all(|test| TIME.is_match(&test.point.name));
        let entry = |test: TapTest| test.into_entry(self.file, has_times, comments);
        let mut entries = Vec::from_iter(self.tests.into_iter().map(entry));
        if let Some(tape) = self.tape {
            entries = tape.merge(entries, self.plan.is_none());
        }
        entries.into_iter().chain(whole_file).collect()
    }

    /// A file whose program died counts as a failing test, like a file that does not load.
    fn entry_of_file(&self, file: &str) -> ReportedTest {
        let has_failure = self.tests.iter().any(|test| test.point.outcome.is_failure());
        let bad_exit = (self.has_bad_exit && !has_failure).then(|| "ends with an error".to_owned());
        let mut run = TestRun::new(file, Outcome::Passed);
        if let Some(problem) = self.read_problem().or(bad_exit) {
            run.outcome = Outcome::Failed;
            run.failure = Some(failure("Incomplete", format!("its TAP {problem}")));
        }
        let is_summary = !run.outcome.is_failure();
        ReportedTest {
            file: Some(file.to_owned()),
            is_summary,
            ..ReportedTest::new(run, String::new())
        }
    }
}

impl TapTest<'_> {
    fn label(&self) -> String {
        match &*self.point.name {
            "" => format!("test {}", self.position),
            name => name.to_owned(),
        }
    }

    fn into_entry(
        mut self,
        file: Option<&str>,
        has_time: bool,
        comments: &mut NamedComments,
    ) -> ReportedTest {
        let mut milliseconds = milliseconds_of_block(&self.block);
        if let Some(time) = TIME.captures(&self.point.name).filter(|_| has_time) {
            milliseconds = time[1].parse().ok();
            self.point.name = TIME.replace(&self.point.name, "").into_owned();
        }
        self.parents.reverse();
        let mut prefix = file.map(|file| format!("{file}: ")).unwrap_or_default();
        prefix.extend(self.parents.iter().flat_map(|parent| [parent, " > "]));
        let mut run = TestRun::new(&format!("{prefix}{}", self.label()), self.point.outcome);
        run.milliseconds = milliseconds.unwrap_or_default();
        let mut details = String::new();
        if run.outcome.is_failure() {
            let message;
            (message, details) =
                comments.next_of(&self.point.name).unwrap_or_else(|| self.diagnostic_text());
            run.failure = Some(failure("Failure", message));
        }
        ReportedTest {
            key: format!("{prefix}{}", self.point.name),
            class: self.parents.join(" "),
            file: file.map(str::to_owned),
            details,
            is_summary: self.is_summary,
            ..ReportedTest::new(run, self.point.name)
        }
    }

    /// The test's message, and all the text that follows its line.
    fn diagnostic_text(&self) -> (String, String) {
        match &*self.block {
            [] => (message_of(&self.comments), self.comments.join("\n")),
            block => (message_of_block(block), block.join("\n")),
        }
    }
}

fn failure(kind: &str, message: String) -> Failure {
    Failure { kind: kind.to_owned(), message, stack: Vec::new() }
}
