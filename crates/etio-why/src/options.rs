//! What the user may choose.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use etio_runs::Runs;
use etio_sandbox::Policy;
use etio_secrets::Secrets;

use crate::Focus;

#[derive(Clone, Debug)]
pub struct Options {
    pub focus: Focus,
    /// A revision where the tests passed. Nothing older is tried.
    pub good: Option<String>,
    /// What was recorded at that revision when they did.
    pub good_runs: Option<Runs>,
    /// The commits since this one are searched first. The tests may fail there too.
    pub base: Option<etio_git::Id>,
    /// A shell command to run in each checkout before the tests.
    pub setup: Option<String>,
    pub sandbox: Policy,
    /// Whether to go on from the ranking of commits to experiments.
    pub confirms: bool,
    /// How many more times failing tests run, to tell the flaky ones.
    pub reruns: usize,
    /// What the culprit of a flaky failure must reach, above 0 and below 1.
    pub confidence: f64,
    /// After this time all work stops, and the answer has what is known.
    pub budget: Option<Duration>,
    /// Where results at revisions are kept from one call to the next.
    pub cache: Option<PathBuf>,
    /// Where the versions of passing runs are kept.
    pub passes: Option<PathBuf>,
    /// Whether other versions of packages may be downloaded and tried.
    pub tries_dependencies: bool,
    /// These are masked in the cache, as they are in the ids of `good_runs`.
    pub secrets: Secrets,
    /// Whether the passing tests run with the revert patch even if they are slow.
    pub wants_patch: bool,
    /// Absolute paths of reports and results, which may lie in the tree and are no part of it.
    pub own_files: Vec<PathBuf>,
    /// The narrowing of a culprit ends before `max_hunk_trials` where it is slow, or nothing compiles.
    pub may_give_up_minimizing: bool,
    /// How many runs may be under way at once. With `None`, that depends on the sandbox.
    pub parallel: Option<NonZeroUsize>,
    /// How many cores the call may use.
    pub cores: usize,
    /// Further groups of failures are ranked, but get no experiments.
    pub max_causes: usize,
    /// The search for a pass gives up after so many revisions, and so many after a culprit are run
    /// before other evidence may stand in. With `None`, that depends on the failure.
    pub max_revisions: Option<usize>,
    /// Runs for narrowing one culprit, and for narrowing the tests that a failure needs.
    pub max_hunk_trials: usize,
    /// Suspect lines at which small changes are tried, for each group of failures.
    pub max_lines: usize,
    pub isolating: Isolating,
    /// With one, the call graph shows which untested Java methods lead to a culprit's change.
    pub jdk: Option<PathBuf>,
}

/// Whether a native test's failure is followed to an instruction, under Valgrind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolating {
    Never,
    /// A note tells of it, where a test crashes.
    Offered,
    Always,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            focus: Focus::default(),
            good: None,
            good_runs: None,
            base: None,
            setup: None,
            sandbox: Policy::default(),
            confirms: true,
            reruns: 1,
            confidence: 0.99,
            budget: None,
            cache: None,
            passes: None,
            tries_dependencies: false,
            secrets: Secrets::default(),
            wants_patch: false,
            own_files: Vec::new(),
            may_give_up_minimizing: true,
            parallel: None,
            cores: 1,
            max_causes: 10,
            max_revisions: None,
            max_hunk_trials: 64,
            max_lines: 120,
            isolating: Isolating::Never,
            jdk: None,
        }
    }
}
