//! Failures that come by chance.
//!
//! The search takes a revision for good or bad by a sequential probability ratio test, between today's
//! rate and a quarter of it. The verdict does not rest on that. Both sides of the culprit then run in
//! turns, and if they were alike, a turn in which only one fails would be as likely to go either way.

use std::rc::Rc;

use super::trials::Run;
use super::{Context, Reproducer, Seen, Trials};
use crate::error::Result;
use crate::executor::Request;
use crate::history::Boundary;
use crate::{Event, Stage};

/// One round of measuring the rate lasts until there are so many failures, or so many runs.
const ENOUGH_FAILURES: usize = 10;
const MAX_RUNS: usize = 60;
/// With fewer, the search would take thousands of runs.
const MIN_FAILURES: usize = 3;
/// A good revision fails at most this share as often as today's tree.
const GOOD_RATE_SHARE: f64 = 0.25;
/// Above this, one lucky pass would make a revision good.
const MAX_RATE: f64 = 0.9;
/// The odds at which the search takes a revision for good or for bad.
const SEARCH_ODDS: f64 = 12.0;
/// The same for a result that no later turns would correct.
const FINAL_ODDS: f64 = 100.0;
/// Of the turns in which only one side fails, the share of a culprit that made a flaky test flakier.
const FLAKIER_SHARE: f64 = 0.85;
/// The turns end when the odds for the culprit have sunk to this.
const HOPELESS_ODDS: f64 = 0.1;
/// They also end after so many failures that today's rate would have given.
const MAX_EXPECTED_FAILURES: f64 = 45.0;

/// The runs of one test on the same files.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) passes: usize,
    pub(crate) failures: usize,
    pub(crate) cannot_run: usize,
}

impl Tally {
    pub(super) fn of<'r, 'a: 'r>(
        runs: impl IntoIterator<Item = &'r Rc<Run<'a>>>,
        reproducer: &Reproducer,
    ) -> Self {
        let mut tally = Self::default();
        for run in runs {
            match reproducer.classify(run.result()) {
                Seen::Passes => tally.passes += 1,
                Seen::Fails | Seen::FailsOtherwise => tally.failures += 1,
                Seen::CannotRun => tally.cannot_run += 1,
            }
        }
        tally
    }

    pub(crate) fn runs(self) -> usize {
        self.passes + self.failures
    }

    pub(crate) fn rate(self) -> f64 {
        self.failures as f64 / self.runs().max(1) as f64
    }

    pub(super) fn is_searchable(self) -> bool {
        self.failures >= MIN_FAILURES
    }

    /// Half a standard deviation less.
    fn cautious_rate(self) -> f64 {
        let deviation = (self.rate() * (1.0 - self.rate()) / self.runs().max(1) as f64).sqrt();
        (self.rate() - deviation / 2.0).min(MAX_RATE)
    }

    /// Whether another revision fails about as often as this one. `None` asks for more runs.
    pub(super) fn is_as_bad_as(self, other: Self, stage: Stage) -> Option<bool> {
        let needed = if stage == Stage::Bisect { SEARCH_ODDS } else { FINAL_ODDS };
        let bad = self.cautious_rate();
        let good = bad * GOOD_RATE_SHARE;
        let log_odds = other.failures as f64 * (bad / good).ln()
            + other.passes as f64 * ((1.0 - bad) / (1.0 - good)).ln();
        let has_had_enough = other.runs() as f64 * bad >= MAX_EXPECTED_FAILURES;
        (log_odds.abs() >= needed.ln() || has_had_enough).then_some(log_odds > 0.0)
    }
}

/// Goes on with the first test alone, as one that fails by chance. Earlier runs of today's tree count
/// towards the `rounds`.
pub(super) fn measure_rate<'a>(
    reproducer: &Reproducer<'a>,
    rounds: usize,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Reproducer<'a>> {
    let mut reproducer = reproducer.alone();
    let today = context.history.today();
    let enough = ENOUGH_FAILURES * rounds;
    for count in 1.. {
        let runs = trials.sample(today, count, &reproducer, Stage::MeasureRate)?;
        let tally = Tally::of(&runs, &reproducer);
        trials.emit(Event::Progress { done: tally.failures, total: enough });
        let is_hopeless = tally.failures == 0 && count >= MAX_RUNS / 2;
        if tally.failures >= enough || count >= MAX_RUNS * rounds || is_hopeless {
            let failures = runs.iter().filter_map(|run| run.result().failure());
            failures.for_each(|failure| reproducer.pattern.widen(failure));
            reproducer.rate = Some(tally);
            break;
        }
        let needed = enough - tally.failures;
        trials.anticipate_runs(vec![reproducer.request(today, Stage::MeasureRate); needed]);
    }
    Ok(reproducer)
}

/// The turns in which only one side of a culprit failed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turns {
    pub(super) only_after: usize,
    pub(super) only_before: usize,
    /// Of the search, from 1.
    pub(super) attempt: usize,
}

impl Turns {
    /// For the culprit against chance. Half of them assume a parent that never fails, and half one
    /// that fails less often.
    fn odds(self) -> f64 {
        let odds = |share: f64| {
            (2.0 * share).powi(self.only_after as i32)
                * (2.0 * (1.0 - share)).powi(self.only_before as i32)
        };
        (odds(1.0) + odds(FLAKIER_SHARE)) / 2.0
    }

    /// Two sides that are alike ever reach odds of `n` with a chance of at most `1 / n` (Ville's
    /// inequality). Each attempt gives luck another chance, so each gets half the doubt of the last.
    pub(super) fn are_conclusive(self, confidence: f64) -> bool {
        self.odds() * (1.0 - confidence) >= 2.0_f64.powi(self.attempt as i32)
    }
}

pub(super) fn take_turns<'a>(
    boundary: Boundary,
    attempt: usize,
    today: Tally,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Turns> {
    let mut turns = Turns { only_after: 0, only_before: 0, attempt };
    for _ in 0..(MAX_EXPECTED_FAILURES / today.cautious_rate()) as usize {
        let [after, before] = [boundary.after, boundary.before].map(|side| Request {
            needs_first_worker: true,
            ..reproducer.request(side, Stage::Confirm)
        });
        match (trials.run_again(after, reproducer)?, trials.run_again(before, reproducer)?) {
            (after, Seen::Passes) if after.is_failure() => turns.only_after += 1,
            (Seen::Passes, before) if before.is_failure() => turns.only_before += 1,
            _ => {}
        }
        if turns.are_conclusive(context.limits.confidence) || turns.odds() < HOPELESS_ODDS {
            break;
        }
    }
    Ok(turns)
}
