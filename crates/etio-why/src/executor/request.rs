//! A request to run some tests on one state of the project.

use std::path::PathBuf;

use etio_runs::TestRun;

use crate::events::Stage;
use crate::state::TreeState;

#[derive(Clone)]
pub(crate) struct Request<'a> {
    pub(crate) state: TreeState,
    /// The first test must run if it can. The others run with it where possible.
    pub(crate) tests: Vec<&'a TestRun>,
    /// This many tests at the end of `tests` are only included to save a later launch.
    pub(crate) extra_tests: usize,
    /// The run resembles the user's own: the passing tests are among the extra tests if they are
    /// quick, and the runner discovers tests as it normally does.
    pub(crate) includes_passing_tests: bool,
    /// Tests that also run, because the others depend on them. Their results are not reported.
    pub(crate) prerequisites: Vec<&'a TestRun>,
    /// Ignored files in the user's working tree that this run must not see.
    pub(crate) hidden_files: Vec<PathBuf>,
    pub(crate) time_limit: TimeLimit,
    /// The probe records no coverage and, if it can, leaves the code uninstrumented.
    pub(crate) wants_only_outcomes: bool,
    /// The probe also records the steps of the first test, if it can.
    pub(crate) wants_steps: bool,
    /// Runs without a probe, for runtimes whose probe always instruments the code. The request has
    /// one test, and only a pass is meaningful.
    pub(crate) is_without_probe: bool,
    /// The report includes [`Measurements`].
    pub(crate) is_measured: bool,
    /// The times are exact, and the report has no footprint.
    pub(crate) is_timed: bool,
    /// A cached result from an earlier invocation is not acceptable.
    pub(crate) must_be_fresh: bool,
    /// All requests with this flag run in the same checkout.
    pub(crate) needs_first_worker: bool,
    pub(crate) purpose: Stage,
}

impl<'a> Request<'a> {
    /// A plain request. Minimizing uses the short time limit, because a partial revert often loops
    /// forever, and a false time-out there only leaves one hunk too many.
    pub(crate) fn new(state: TreeState, tests: Vec<&'a TestRun>, stage: Stage) -> Self {
        let time_limit = if stage == Stage::Minimize { TimeLimit::Short } else { TimeLimit::Usual };
        Self {
            state,
            tests,
            extra_tests: 0,
            includes_passing_tests: false,
            needs_first_worker: false,
            prerequisites: Vec::new(),
            hidden_files: Vec::new(),
            time_limit,
            // Every other run needs a footprint, to tell which changes could affect it.
            wants_only_outcomes: stage == Stage::CheckPatch,
            wants_steps: false,
            is_without_probe: false,
            is_measured: false,
            is_timed: false,
            must_be_fresh: true,
            purpose: stage,
        }
    }

    pub(crate) fn is_stepped_repeat(&self) -> bool {
        self.wants_steps && self.purpose != Stage::Rerun
    }

    pub(crate) fn without_extra_tests(&self) -> &[&'a TestRun] {
        &self.tests[..self.tests.len() - self.extra_tests]
    }

    /// Whether one run could answer both requests.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.has_conditions_of(other)
            && self.state.tree == other.state.tree
            && self.time_limit == other.time_limit
            && self.wants_only_outcomes == other.wants_only_outcomes
            && self.wants_steps == other.wants_steps
            && self.includes_passing_tests == other.includes_passing_tests
            && self.needs_first_worker == other.needs_first_worker
            && are_same_tests(&self.tests, &other.tests)
    }

    /// Whether the tests of both requests run under the same conditions, apart from the tree.
    pub(crate) fn has_conditions_of(&self, other: &Self) -> bool {
        self.state.backports_tests == other.state.backports_tests
            && self.hidden_files == other.hidden_files
            && self.is_without_probe == other.is_without_probe
            && are_same_tests(&self.prerequisites, &other.prerequisites)
    }
}

pub(crate) fn are_same_tests(some: &[&TestRun], others: &[&TestRun]) -> bool {
    some.iter().map(|test| &test.id).eq(others.iter().map(|test| &test.id))
}

/// How long a test may take. A search cannot wait for the full limit at every revision that hangs,
/// so a test normally counts as hanging after some multiple of its longest finished run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TimeLimit {
    Short,
    Usual,
    /// The whole time that the user allows for a test.
    Full,
}
