//! Finds the earlier tests that an order-dependent test needs in order to fail, or in order to
//! pass.

use etio_core::minimize;
use etio_runs::TestRun;

use super::confirm::REPEATS;
use super::context::Context;
use super::experiments::Experiments;
use super::group::{FailureGroup, common_failure_pattern};
use super::reproducer::Reproducer;
use super::weighted_bisection::BisectOutcome;
use crate::error::Result;
use crate::events::Stage;
use crate::state::TreeState;

/// This many of the likeliest candidates are tried before the whole suite.
const FIRST_CANDIDATES: usize = 16;

/// Finds the polluters of a test that does not fail alone as it did in the user's run.
pub(super) fn needed_to_fail<'a>(
    group: &FailureGroup<'a>,
    alone: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<Reproducer<'a>>> {
    let working_tree = context.history.working_tree();
    let runs_alone = experiments.runs_at(working_tree, alone);
    let alone = alone.alone();
    // If the test also fails alone, with other numbers in its message, only an exact match shows
    // that the other tests matter.
    let is_exact = common_failure_pattern(&runs_alone, group).is_some();
    let mut reproduces = |with: &Reproducer<'a>, count| -> Result<_> {
        let runs = experiments.sample(working_tree, count, with, Stage::FindPrerequisites)?;
        let is_current_failure = |failure| {
            alone.pattern.matches(failure) || !is_exact && group.signature.resembles(failure)
        };
        let all_fail =
            runs.iter().all(|run| run.result().failure().is_some_and(is_current_failure));
        Ok(common_failure_pattern(&runs, group).filter(|_| all_fail))
    };
    let all = &*group.earlier_tests;
    let likeliest = likeliest(group);
    let guesses = if likeliest.len() < all.len() { vec![&*likeliest, all] } else { vec![all] };
    for candidates in guesses {
        let suffices = |with: &Reproducer<'a>| Ok(reproduces(with, 1)?.is_some());
        let Some(found) = minimize_prerequisites(candidates, &alone, context, suffices)? else {
            continue;
        };
        // A flaky test sometimes gets this far by chance, so repeat the run.
        let pattern = reproduces(&found, 1 + REPEATS)?;
        return Ok(pattern.map(|mut pattern| {
            pattern.widen(&group.signature);
            Reproducer { pattern, ..found }
        }));
    }
    Ok(None)
}

/// Finds earlier tests with which the test passes at one of these states, where it fails alone. It
/// must still fail with them in the working tree.
pub(super) fn needed_to_pass<'a>(
    states: &[TreeState],
    group: &FailureGroup<'a>,
    alone: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<Reproducer<'a>>> {
    if !alone.prerequisites.is_empty() || alone.rate.is_some() {
        return Ok(None);
    }
    let alone = alone.alone();
    let stage = Stage::FindPrerequisites;
    for &state in states {
        let passes = |with: &Reproducer<'a>| {
            Ok(experiments.first_run(state, with, stage)?.result().is_pass())
        };
        if let Some(found) = minimize_prerequisites(&likeliest(group), &alone, context, passes)? {
            let still_fails = experiments.outcome(context.history.working_tree(), &found, stage)?
                == BisectOutcome::Fails;
            return Ok(still_fails.then_some(found));
        }
    }
    Ok(None)
}

/// The first few candidates, and all those from the test's own file.
fn likeliest<'a>(group: &FailureGroup<'a>) -> Vec<&'a TestRun> {
    let is_likely = |&(index, test): &(usize, &&TestRun)| {
        index < FIRST_CANDIDATES || test.file.is_some() && test.file == group.tests[0].file
    };
    group.earlier_tests.iter().enumerate().filter(is_likely).map(|it| *it.1).collect()
}

/// The fewest candidates that suffice, or `None` if all of them together do not.
fn minimize_prerequisites<'a>(
    candidates: &[&'a TestRun],
    alone: &Reproducer<'a>,
    context: Context,
    mut suffices: impl FnMut(&Reproducer<'a>) -> Result<bool>,
) -> Result<Option<Reproducer<'a>>> {
    let with = |indexes: &[usize]| Reproducer {
        prerequisites: indexes.iter().map(|&index| candidates[index]).collect(),
        ..alone.clone()
    };
    let all = Vec::from_iter(0..candidates.len());
    if all.is_empty() || !suffices(&with(&all))? {
        return Ok(None);
    }
    let fewest = minimize(all, context.limits.max_hunk_trials, |some| suffices(&with(some)))?;
    Ok(Some(with(&fewest.items)))
}
