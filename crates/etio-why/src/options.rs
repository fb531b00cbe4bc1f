//! The options of an invocation.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use etio_runs::Runs;
use etio_sandbox::Policy;
use etio_secrets::Secrets;

use crate::focus::Focus;

#[derive(Clone, Debug)]
pub struct Options {
    pub focus: Focus,
    /// A revision where the tests passed. Nothing older is tried.
    pub good: Option<String>,
    /// The runs that were recorded at the good revision, when the tests passed there.
    pub good_runs: Option<Runs>,
    /// The commits since this one are searched first. Unlike at `good`, the tests may fail here
    /// too.
    pub base: Option<etio_git::Id>,
    /// A shell command to run in each checkout before the tests.
    pub setup: Option<String>,
    pub sandbox: Policy,
    /// Whether to run experiments. Otherwise commits are only ranked.
    pub confirms: bool,
    /// How many more times the failing tests run, in order to detect flaky ones.
    pub reruns: usize,
    /// The confidence needed to confirm the culprit of a flaky test, between 0 and 1 exclusive.
    pub confidence: f64,
    /// After this time all work stops, and the answer contains what is known so far.
    pub budget: Option<Duration>,
    /// The directory in which test results are kept from one invocation to the next.
    pub cache: Option<PathBuf>,
    /// The directory that records the package versions with which tests have passed.
    pub passes: Option<PathBuf>,
    /// Whether other versions of packages may be downloaded and tried.
    pub tries_dependencies: bool,
    /// These are masked in the cache. They are also masked in the test ids of `good_runs`.
    pub secrets: Secrets,
    /// Whether to check the revert patch against the passing tests even if they are slow.
    pub wants_patch: bool,
    /// The absolute paths of etio's own output files. They may be inside the working tree, but do
    /// not count as a part of it.
    pub own_files: Vec<PathBuf>,
    /// Whether minimizing may end before `max_hunk_trials` if it is slow or nothing compiles.
    pub may_give_up_minimizing: bool,
    /// How many tests may run at once. With `None`, the number depends on the sandbox.
    pub parallel: Option<NonZeroUsize>,
    /// How many cores etio may use.
    pub cores: usize,
    /// Groups of failures beyond this number are ranked, but get no experiments.
    pub max_causes: usize,
    /// The search for a passing revision gives up after this many revisions. The same limit applies
    /// to checking the revisions after a culprit. With `None`, the limit depends on the failure.
    pub max_revisions: Option<usize>,
    /// The limit on runs for minimizing one culprit, and for minimizing the polluters of one test.
    pub max_hunk_trials: usize,
    /// How many suspicious lines are mutated for each group of failures.
    pub max_lines: usize,
    pub isolating: Isolating,
    /// If a JDK is given, a call graph shows which untested Java methods can reach the changed
    /// code.
    pub jdk: Option<PathBuf>,
}

/// Whether a native test's failure is traced to a machine instruction under Valgrind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolating {
    Never,
    /// If a test crashes, a note tells the user about this option.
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
