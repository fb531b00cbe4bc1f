//! The failing tests that one investigation is about.

use std::rc::Rc;

use etio_runs::TestRun;

use super::run::Run;
use crate::signature::{FailurePattern, Signature};

/// Failing tests that seem to have one cause.
pub(crate) struct FailureGroup<'a> {
    /// The search follows the first test.
    pub(crate) tests: Vec<&'a TestRun>,
    /// How the first test failed in the user's own run.
    pub(crate) signature: Signature,
    /// No test runner was detected, so the whole command counts as one test.
    pub(crate) is_whole_command: bool,
    pub(crate) passed_on_rerun: bool,
    /// The candidate polluters of the first test, the likeliest first.
    pub(crate) earlier_tests: Vec<&'a TestRun>,
    /// See `Reproducer::extra_tests`.
    pub(crate) extra_tests: Vec<&'a TestRun>,
    /// Passing cases of the same parameterized test. A commit that adds or reorders the parameters
    /// can move an existing failure from one case to another.
    pub(crate) sibling_cases: Vec<&'a TestRun>,
    /// See `Reproducer::passing_tests`.
    pub(crate) passing_tests: Rc<[&'a TestRun]>,
}

/// What the failures in these runs have in common, among those of the same kind as the current
/// failure.
pub(super) fn common_failure_pattern(
    runs: &[Rc<Run>],
    group: &FailureGroup,
) -> Option<FailurePattern> {
    let failures = runs.iter().filter_map(|run| run.result().failure());
    let mut failures = failures.filter(|it| it.summary.kind == group.signature.summary.kind);
    let mut pattern = FailurePattern::new(failures.next()?.clone(), group.is_whole_command);
    failures.for_each(|failure| pattern.widen(failure));
    Some(pattern)
}
