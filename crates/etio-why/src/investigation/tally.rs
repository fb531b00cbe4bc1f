//! Counts the results of a flaky test, and compares failure rates.
//!
//! The search classifies a revision as good or bad with a sequential probability ratio test, which
//! decides between the failure rate in the working tree and a quarter of that rate.

use crate::events::Stage;

/// A good revision fails at most this fraction as often as the working tree.
const GOOD_RATE_SHARE: f64 = 0.25;
/// The rate is capped, because above this one lucky pass would make a revision good.
const MAX_RATE: f64 = 0.9;
/// The odds at which the search classifies a revision as good or bad.
const SEARCH_ODDS: f64 = 12.0;
/// The odds for a result that no later runs will correct.
const FINAL_ODDS: f64 = 100.0;

/// Sampling also ends after as many runs as would give this many failures at the working tree's
/// rate.
pub(super) const MAX_EXPECTED_FAILURES: f64 = 45.0;

/// With fewer failures than this, the search would take thousands of runs.
const MIN_FAILURES: usize = 3;

/// The results of one test in repeated runs on the same files.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) passes: usize,
    pub(crate) failures: usize,
    pub(crate) cannot_run: usize,
}

impl Tally {
    pub(crate) fn runs(self) -> usize {
        self.passes + self.failures
    }

    pub(crate) fn rate(self) -> f64 {
        self.failures as f64 / self.runs().max(1) as f64
    }

    pub(super) fn is_searchable(self) -> bool {
        self.failures >= MIN_FAILURES
    }

    /// The failure rate minus half a standard deviation.
    pub(super) fn cautious_rate(self) -> f64 {
        let deviation = (self.rate() * (1.0 - self.rate()) / self.runs().max(1) as f64).sqrt();
        (self.rate() - deviation / 2.0).min(MAX_RATE)
    }

    /// Whether another revision fails about as often as this one. `None` means that more runs are
    /// needed.
    pub(super) fn is_as_bad_as(self, other: Self, stage: Stage) -> Option<bool> {
        let needed = if stage == Stage::Bisect { SEARCH_ODDS } else { FINAL_ODDS };
        let bad = self.cautious_rate();
        let good = bad * GOOD_RATE_SHARE;
        let log_odds = other.failures as f64 * (bad / good).ln()
            + other.passes as f64 * ((1.0 - bad) / (1.0 - good)).ln();
        let has_enough_runs = other.runs() as f64 * bad >= MAX_EXPECTED_FAILURES;
        (log_odds.abs() >= needed.ln() || has_enough_runs).then_some(log_odds > 0.0)
    }
}
