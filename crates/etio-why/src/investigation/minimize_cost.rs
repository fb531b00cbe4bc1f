//! Tracks what minimizing a change has cost, and decides when to give up.

use std::time::Duration;

/// Minimizing gives up once it has used both this many runs and this much time.
const MIN_RUNS: usize = 12;
const MIN_TIME: Duration = Duration::from_secs(45);
/// It also gives up after this many runs, so that the default limit leaves some for later stages.
const MAX_RUNS: usize = 48;
/// It also gives up if the test could not run this many more times than it could.
const MAX_UNRUNNABLE_RUNS: usize = 4;

/// What minimizing one regression has cost so far.
#[derive(Clone, Copy, Default)]
pub(crate) struct MinimizeCost {
    pub(super) runs: usize,
    /// These two count only the runs of the current stage.
    pub(super) runnable: usize,
    pub(super) unrunnable: usize,
    pub(super) time: Duration,
    /// This many runs do not count towards giving up.
    forgiven: usize,
}

impl MinimizeCost {
    /// The cost at the start of a further stage, which gets at least half of `MIN_RUNS` even if the
    /// last stage gave up.
    pub(crate) fn renewed(self) -> Self {
        Self {
            forgiven: self.runs.saturating_sub(MIN_RUNS / 2),
            runnable: 0,
            unrunnable: 0,
            ..self
        }
    }

    pub(crate) fn is_mostly_unrunnable(self) -> bool {
        self.unrunnable > self.runnable
    }

    /// In a rewrite all edits depend on each other, and further runs would only confirm that.
    pub(super) fn is_hopeless(self) -> bool {
        let runs = self.runs - self.forgiven;
        runs >= MIN_RUNS && self.time > MIN_TIME
            || runs >= MAX_RUNS
            || self.unrunnable >= MAX_UNRUNNABLE_RUNS + self.runnable
    }
}
