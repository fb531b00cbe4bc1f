//! The inputs that all stages of an investigation share.

use etio_core::Watcher;
use etio_git::Id;
use etio_record::Unrecorded;

use crate::error::Result;
use crate::history::History;

/// The read-only inputs of the stages.
#[derive(Clone, Copy)]
pub(crate) struct Context<'c> {
    pub(crate) history: &'c dyn History,
    pub(crate) limits: &'c Limits,
    /// A revision at which the user says that the test passed.
    pub(crate) good: Option<Id>,
    /// See [`Options::base`](crate::Options::base).
    pub(crate) base: Option<Id>,
    /// The saved runs of the good revision show that the test already failed there.
    pub(crate) failed_when_good: bool,
    /// A commit at which an earlier invocation saw the test pass, with other versions of packages.
    pub(crate) passed_at: Option<Id>,
    /// Whether the failure itself, or a record of versions, points to a package.
    pub(crate) points_to_package: &'c dyn Fn() -> Result<bool>,
    /// The newest mainline commit that was followed by weeks of further development.
    pub(crate) weeks_ago: &'c dyn Fn() -> Result<Option<Id>>,
    /// The commits that cached results point to.
    pub(crate) hints: &'c [Id],
    /// Tells whether the invocation has been stopped.
    pub(crate) watcher: &'c dyn Watcher,
    /// Called with each commit that the search comes to suspect.
    pub(crate) on_suspect: &'c dyn Fn(Id) -> Result<()>,
    /// The search only looks for a commit to show early, so it accepts the first regression that it
    /// finds.
    pub(crate) is_provisional: bool,
    /// How the first test can run without coverage, if coverage could affect its result.
    pub(crate) unrecorded: Option<Unrecorded>,
    /// The runs that confirm a small commit may also record the first test's steps, for the
    /// divergence.
    pub(crate) is_cheap_to_step: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) confidence: f64,
    /// Limits the search for a passing revision, and separately the checks of revisions after a
    /// culprit.
    pub(crate) max_revisions: usize,
    /// The search may end much sooner if the failure points to a package.
    pub(crate) may_end_early: bool,
    pub(crate) max_hunk_trials: usize,
    pub(crate) may_give_up_minimizing: bool,
}
