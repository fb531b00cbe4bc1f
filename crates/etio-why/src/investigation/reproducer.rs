//! The tests and conditions that reproduce a failure.

use std::path::PathBuf;
use std::rc::Rc;

use etio_runs::TestRun;

use super::run::Run;
use super::tally::Tally;
use super::weighted_bisection::BisectOutcome;
use crate::events::Stage;
use crate::executor::{Request, TestResult};
use crate::signature::FailurePattern;
use crate::state::TreeState;

/// How to provoke a failure, and how to recognize it.
#[derive(Clone)]
pub(crate) struct Reproducer<'a> {
    /// The first test decides the outcome of a run. The others run with it.
    pub(crate) tests: Vec<&'a TestRun>,
    /// Failing tests of other groups, included to save launches. They run after `tests`, so they
    /// cannot affect them.
    pub(crate) extra_tests: Vec<&'a TestRun>,
    /// The tests that a patch must not break, if they are quick enough to run as extra tests.
    pub(crate) passing_tests: Rc<[&'a TestRun]>,
    pub(crate) prerequisites: Vec<&'a TestRun>,
    pub(crate) hidden_files: Vec<PathBuf>,
    pub(crate) pattern: FailurePattern,
    /// For a flaky test: its runs in the working tree.
    pub(crate) rate: Option<Tally>,
}

impl<'a> Reproducer<'a> {
    /// A failure that matches the current failure counts as that, even if it is a build error.
    pub(crate) fn classify(&self, result: &TestResult) -> BisectOutcome {
        match result {
            TestResult::Passed => BisectOutcome::Passes,
            TestResult::Failed(signature) if self.pattern.matches(signature) => {
                BisectOutcome::Fails
            }
            TestResult::Failed(signature) if !signature.is_build_or_import_error => {
                BisectOutcome::FailsOtherwise
            }
            _ => BisectOutcome::CannotRun,
        }
    }

    /// Counts the results of the first test in these runs.
    pub(super) fn tally(&self, runs: &[Rc<Run>]) -> Tally {
        let mut tally = Tally::default();
        for run in runs {
            match self.classify(run.result()) {
                BisectOutcome::Passes => tally.passes += 1,
                BisectOutcome::Fails | BisectOutcome::FailsOtherwise => tally.failures += 1,
                BisectOutcome::CannotRun => tally.cannot_run += 1,
            }
        }
        tally
    }

    pub(crate) fn request(&self, state: TreeState, stage: Stage) -> Request<'a> {
        Request {
            extra_tests: self.extra_tests.len(),
            ..self.request_for([&*self.tests, &self.extra_tests].concat(), state, stage)
        }
    }

    /// A request for other tests, under this reproducer's conditions.
    pub(crate) fn request_for(
        &self,
        tests: Vec<&'a TestRun>,
        state: TreeState,
        stage: Stage,
    ) -> Request<'a> {
        Request {
            prerequisites: self.prerequisites.clone(),
            hidden_files: self.hidden_files.clone(),
            ..Request::new(state, tests, stage)
        }
    }

    /// A copy with only the first test.
    pub(crate) fn alone(&self) -> Self {
        Self { tests: self.tests[..1].to_vec(), extra_tests: Vec::new(), ..self.clone() }
    }

    /// A request that includes the passing tests, which also shows whether they affect the result.
    pub(super) fn request_with_passing_tests(&self, state: TreeState, stage: Stage) -> Request<'a> {
        let mut request = self.request(state, stage);
        if self.rate.is_none() && self.prerequisites.is_empty() {
            request.tests.extend(self.passing_tests.iter());
            request.extra_tests += self.passing_tests.len();
            request.includes_passing_tests = true;
        }
        request
    }
}
