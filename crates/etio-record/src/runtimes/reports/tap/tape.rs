//! Finds the tests in TAP that has a line for each assertion, as that of tape does.
//!
//! An assertion has no identity across revisions: it may be named after its error, or be one of a
//! loop. So the tests are the comments that stand above the assertions.

use etio_runs::{Failure, Outcome, TestRun};

use crate::runtimes::reports::listing::ReportedTest;

#[derive(Default)]
pub(super) struct TapeTests<'t> {
    /// Each test's name, and the index of its first assertion.
    starts: Vec<(&'t str, usize)>,
}

impl<'t> TapeTests<'t> {
    /// A comment that directly follows a test's name is the test's own output.
    pub(super) fn take_comment(&mut self, comment: &'t str, assertions: usize) {
        let follows_a_name = self.starts.last().is_some_and(|&(_, start)| start == assertions);
        if !follows_a_name && !comment.starts_with("SKIP ") {
            self.starts.push((comment, assertions));
        }
    }

    /// Makes one entry for each test. If the stream `is_cut_off`, its last test did not end.
    pub(super) fn merge(
        self,
        assertions: Vec<ReportedTest>,
        is_cut_off: bool,
    ) -> Vec<ReportedTest> {
        let ends = self.starts.iter().skip(1).map(|&(_, start)| start).chain([assertions.len()]);
        let test =
            |(&(name, start), end)| test_of(name, assertions.get(start..end).unwrap_or_default());
        let mut tests = Vec::from_iter(self.starts.iter().zip(ends).map(test));
        if let Some(last) = tests.last_mut().filter(|it| is_cut_off && it.run.failure.is_none()) {
            let message = "the command ended during this test".to_owned();
            last.run.outcome = Outcome::Failed;
            last.run.failure =
                Some(Failure { kind: "Incomplete".to_owned(), message, stack: Vec::new() });
        }
        tests
    }
}

/// A test fails with its first failing assertion.
fn test_of(name: &str, assertions: &[ReportedTest]) -> ReportedTest {
    let has_pass = assertions.iter().any(|it| it.run.outcome == Outcome::Passed);
    let outcome = if has_pass { Outcome::Passed } else { Outcome::Skipped };
    let mut test = ReportedTest::new(TestRun::new(name, outcome), name.to_owned());
    if let Some((assertion, failure)) =
        assertions.iter().find_map(|it| Some((it, it.run.failure.as_ref()?)))
    {
        let message = format!("{}\n{}", assertion.name, failure.message).trim().to_owned();
        test.run.outcome = Outcome::Failed;
        test.run.failure = Some(Failure { message, ..failure.clone() });
        test.details.clone_from(&assertion.details);
    }
    test
}
