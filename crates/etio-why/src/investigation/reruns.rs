//! Runs the failing tests again, to separate the flaky tests from those that always fail.

use etio_runs::{Outcome, TestRun};

use super::experiments::Experiments;
use super::run::Run;
use crate::executor::{Request, TestResult};
use crate::history::is_version_file;

/// Tests that together take no longer than this cost less than a launch of their own.
pub(crate) const EXTRA_TESTS_MILLISECONDS: u64 = 1000;

/// What the reruns of the failing tests showed.
pub(crate) struct Reruns<'a> {
    /// These tests failed every time.
    pub(crate) steady: Vec<&'a TestRun>,
    pub(crate) flaky: Vec<&'a TestRun>,
    /// The tests that always fail may be added to each other's runs as extra tests.
    pub(crate) may_share_runs: bool,
}

/// Makes up to `count` runs. `first` is the request for the first one, with all failing tests.
pub(crate) fn rerun<'a>(
    first: Request<'a>,
    count: usize,
    experiments: &mut Experiments<'_, 'a>,
) -> Reruns<'a> {
    let mut reruns =
        Reruns { steady: first.tests.clone(), flaky: Vec::new(), may_share_runs: false };
    for number in 0..count {
        let wants_steps = first.wants_steps && number == 0;
        let request = Request { tests: reruns.steady.clone(), wants_steps, ..first.clone() };
        // The first experiment will meet the same error, and report it.
        let Ok(run) = experiments.run(request) else { break };
        reruns.may_share_runs = may_be_shared(&run);
        let mut results = run.report.results.iter();
        let passed = |_: &mut &TestRun| results.next().is_some_and(TestResult::is_pass);
        reruns.flaky.extend(reruns.steady.extract_if(.., passed));
        if reruns.steady.is_empty() {
            break;
        }
    }
    reruns
}

/// Tests cannot share runs if one may keep another from compiling or from finishing soon, or if the
/// run has a problem that cannot be attributed to a single test.
fn may_be_shared(Run { request, report }: &Run) -> bool {
    let milliseconds: u64 = request.tests.iter().map(|test| test.milliseconds).sum();
    !request.state.backports_tests
        && milliseconds <= EXTRA_TESTS_MILLISECONDS
        && request.tests.iter().all(|test| test.outcome == Outcome::Failed)
        && report.refusals.is_empty()
        && report.ignored_files.iter().all(|path| is_version_file(path))
        && report.stale_artifacts.is_empty()
}
