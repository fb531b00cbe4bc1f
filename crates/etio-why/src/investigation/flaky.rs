//! Measures how often a flaky test fails, and confirms the commit that made it flaky.
//!
//! The verdict does not rest on the search, which can be misled by chance. Instead both sides of
//! the culprit run in pairs. If the sides were alike, a pair in which only one fails would be
//! equally likely to go either way.

use super::context::Context;
use super::experiments::Experiments;
use super::reproducer::Reproducer;
use super::tally::{MAX_EXPECTED_FAILURES, Tally};
use super::weighted_bisection::BisectOutcome;
use crate::error::Result;
use crate::events::{Event, Stage};
use crate::executor::Request;
use crate::state::Boundary;

/// One round of measuring the rate lasts until it has this many failures, or this many runs.
const ENOUGH_FAILURES: usize = 10;
const MAX_RUNS: usize = 60;
/// If a culprit made an already flaky test flakier, it is assumed to be the failing side in this
/// share of the pairs in which only one side fails.
const FLAKIER_SHARE: f64 = 0.85;
/// The paired runs end when the odds for the culprit have fallen to this.
const MIN_ODDS: f64 = 0.1;

/// Measures the failure rate in the working tree, and returns a reproducer for the first test alone
/// that has this rate. Earlier runs of the working tree count towards the `rounds`.
pub(super) fn measure_rate<'a>(
    reproducer: &Reproducer<'a>,
    rounds: usize,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Reproducer<'a>> {
    let mut reproducer = reproducer.alone();
    let working_tree = context.history.working_tree();
    let enough = ENOUGH_FAILURES * rounds;
    for count in 1.. {
        let runs = experiments.sample(working_tree, count, &reproducer, Stage::MeasureRate)?;
        let tally = reproducer.tally(&runs);
        experiments.emit(Event::Progress { done: tally.failures, total: enough });
        let is_hopeless = tally.failures == 0 && count >= MAX_RUNS / 2;
        if tally.failures >= enough || count >= MAX_RUNS * rounds || is_hopeless {
            let failures = runs.iter().filter_map(|run| run.result().failure());
            failures.for_each(|failure| reproducer.pattern.widen(failure));
            reproducer.rate = Some(tally);
            break;
        }
        let needed = enough - tally.failures;
        experiments
            .prefetch_runs(vec![reproducer.request(working_tree, Stage::MeasureRate); needed]);
    }
    Ok(reproducer)
}

/// Counts the pairs of runs in which only one side of a culprit failed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PairedRuns {
    pub(super) only_after: usize,
    pub(super) only_before: usize,
    /// The number of the search attempt, from 1.
    pub(super) attempt: usize,
}

impl PairedRuns {
    /// The likelihood ratio of the culprit against chance. It averages two alternatives: a parent
    /// that never fails, and a parent that fails less often.
    fn odds(self) -> f64 {
        let odds = |share: f64| {
            (2.0 * share).powi(self.only_after as i32)
                * (2.0 * (1.0 - share)).powi(self.only_before as i32)
        };
        (odds(1.0) + odds(FLAKIER_SHARE)) / 2.0
    }

    /// If the two sides are alike, the odds ever reach `n` with a probability of at most `1 / n`
    /// (Ville's inequality). Each new attempt gives luck another chance, so each is allowed half
    /// the error probability of the one before.
    pub(super) fn are_conclusive(self, confidence: f64) -> bool {
        self.odds() * (1.0 - confidence) >= 2.0_f64.powi(self.attempt as i32)
    }
}

/// Runs both sides in pairs until the odds are conclusive or hopeless.
pub(super) fn run_pairs<'a>(
    boundary: Boundary,
    attempt: usize,
    rate: Tally,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<PairedRuns> {
    let mut pairs = PairedRuns { only_after: 0, only_before: 0, attempt };
    for _ in 0..(MAX_EXPECTED_FAILURES / rate.cautious_rate()) as usize {
        let [after, before] = [boundary.after, boundary.before].map(|side| Request {
            needs_first_worker: true,
            ..reproducer.request(side, Stage::Confirm)
        });
        match (
            experiments.run_again(after, reproducer)?,
            experiments.run_again(before, reproducer)?,
        ) {
            (after, BisectOutcome::Passes) if after.is_failure() => pairs.only_after += 1,
            (BisectOutcome::Passes, before) if before.is_failure() => pairs.only_before += 1,
            _ => {}
        }
        if pairs.are_conclusive(context.limits.confidence) || pairs.odds() < MIN_ODDS {
            break;
        }
    }
    Ok(pairs)
}
