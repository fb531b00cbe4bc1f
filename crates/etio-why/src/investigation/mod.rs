//! The experiments for one group of failing tests.
//!
//! [`investigate`] gathers [`Evidence`] in stages, and [`verdict`] decides what may be claimed. The
//! stages see the project only through the traits `History` and `Executor`.

mod attribution;
mod bisect;
mod confirm;
mod context;
mod evidence;
mod experiments;
mod external_cause;
mod flaky;
mod group;
mod ignored_files;
mod locate;
mod merges;
mod minimal_change;
mod minimize;
mod minimize_cost;
mod newer_tests;
mod no_pass;
mod no_pass_summary;
mod other_tests;
mod prerequisites;
mod probe_effect;
mod regression;
mod reproduce;
mod reproducer;
mod reruns;
mod reverts;
mod run;
mod search_result;
#[cfg(test)]
mod simulation;
mod tally;
mod test_edits;
mod verdict;
mod weighted_bisection;

pub(crate) use self::attribution::with_only_hunks;
use self::confirm::{always_passes_with_other_tests, repeat_both_sides};
pub(crate) use self::context::{Context, Limits};
use self::evidence::finding_after_stop;
pub(crate) use self::evidence::{CulpritEvidence, Evidence, ExposingEditEvidence, Finding, NoPass};
pub(crate) use self::experiments::{Experiments, Observation, RunLog};
pub(crate) use self::group::FailureGroup;
use self::ignored_files::check_ignored_files;
use self::locate::{locate, reproduce_and_locate};
pub(crate) use self::minimal_change::MinimalChange;
pub(crate) use self::minimize::{Minimizer, minimize_for_all, revert};
pub(crate) use self::minimize_cost::MinimizeCost;
pub(crate) use self::newer_tests::failing_ever_since;
pub(crate) use self::other_tests::{broken_by, fixed_by, never_passing};
use self::probe_effect::is_caused_by_recording;
pub(crate) use self::reproducer::Reproducer;
pub(crate) use self::reruns::{EXTRA_TESTS_MILLISECONDS, Reruns, rerun};
pub(crate) use self::reverts::{RevertResult, RevertTester};
pub(crate) use self::run::Run;
use self::search_result::SearchResult;
pub(crate) use self::verdict::{CommandFacts, Conclusion, verdict};
pub(crate) use self::weighted_bisection::{BisectOutcome, NextStep, WeightedBisection};
use crate::error::Result;

/// The search starts again if the runs that should confirm its result contradict it.
const MAX_ATTEMPTS: usize = 6;

/// Runs all stages for one group. It also returns the reproducer, if the failure could be
/// reproduced.
pub(crate) fn investigate<'a>(
    group: &FailureGroup<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<(Evidence, Option<Reproducer<'a>>)> {
    let mut reproducer = None;
    let finding = match run_stages(group, context, experiments, &mut reproducer) {
        // Ctrl-C also reaches git, so an interruption can cause any kind of error.
        Err(_) if context.watcher.check().is_err() => finding_after_stop(context, experiments)?,
        finding => finding?,
    };
    experiments.set_backlog(Vec::new());
    Ok((Evidence::new(finding, group, reproducer.as_ref(), context, experiments), reproducer))
}

/// Reproduces, bisects and confirms, and starts again if confirmation fails. The reproducer is kept
/// in `latest`, so that it survives an interruption.
fn run_stages<'a>(
    group: &FailureGroup<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
    latest: &mut Option<Reproducer<'a>>,
) -> Result<Finding> {
    // Cached results only guide the search. If any were used, the search is repeated with fresh
    // runs.
    experiments.accept_cached(true);
    let mut located = reproduce_and_locate(group, context, experiments, latest)?;
    let hints = located.commits();
    let context = Context { hints: &hints, ..context };
    experiments.accept_cached(false);
    if experiments.has_used_cached() {
        experiments.start_again();
        located = reproduce_and_locate(group, context, experiments, latest)?;
    }
    let Some(reproducer) = latest else { return Ok(located.into_finding()) };

    let mut attempt = 0;
    loop {
        attempt += 1;
        let finding = match located {
            SearchResult::Culprit(culprit) => {
                (context.on_suspect)(culprit.boundary().commit())?;
                confirm::confirm(culprit, attempt, group, reproducer, context, experiments)?
            }
            SearchResult::Other(Finding::OneOf(mut range)) => {
                let sides =
                    repeat_both_sides(range.ends, attempt, reproducer, context, experiments)?;
                range.sides = Some(sides);
                Finding::OneOf(range)
            }
            SearchResult::Other(finding) => finding,
        };
        experiments.set_backlog(Vec::new());
        if reproducer.rate.is_none() && is_caused_by_recording(reproducer, context, experiments)? {
            return Ok(Finding::OnlyWhenRecorded);
        }
        let mut has_turned_flaky =
            reproducer.rate.is_none() && experiments.has_both_passed_and_failed(reproducer);
        let mut with_prerequisites = None;
        if let Some(state) = finding.state_passing_with_other_tests().filter(|_| !has_turned_flaky)
        {
            has_turned_flaky = !always_passes_with_other_tests(state, reproducer, experiments)?;
            if !has_turned_flaky {
                with_prerequisites = prerequisites::needed_to_pass(
                    &[state],
                    group,
                    reproducer,
                    context,
                    experiments,
                )?;
            }
        }
        if let Some(with_prerequisites) = with_prerequisites {
            *reproducer = with_prerequisites;
        } else if has_turned_flaky {
            *reproducer = flaky::measure_rate(reproducer, 1, context, experiments)?;
            if let Some(rate) = reproducer.rate.filter(|rate| !rate.is_searchable()) {
                return Ok(Finding::TooRare { rate });
            }
        } else if !finding.is_refuted(context.limits) || attempt >= MAX_ATTEMPTS {
            return check_ignored_files(finding, reproducer, context, experiments);
        } else if reproducer.rate.is_some() {
            // If the measured rate is too high by chance, bad revisions look good in every attempt.
            // So measure it again with more runs.
            *reproducer = flaky::measure_rate(reproducer, 1 + 2 * attempt, context, experiments)?;
        }
        located = locate(group, reproducer, context, experiments)?;
    }
}
