//! Finds the earlier tests that a test's result depends on.

use etio_core::minimize;
use etio_runs::TestRun;

use super::confirm::REPEATS;
use super::reproduce::pattern_of;
use super::{Context, Group, Reproducer, Seen, Trials};
use crate::Stage;
use crate::error::Result;
use crate::history::State;

/// So many of the likeliest are tried before the whole suite is.
const FIRST_GUESS: usize = 16;

/// For a test that does not fail alone as it did in the user's run.
pub(super) fn needed_to_fail<'a>(
    group: &Group<'a>,
    alone: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Reproducer<'a>>> {
    let today = context.history.today();
    let runs_alone = trials.runs_at(today, alone);
    let alone = alone.alone();
    // If it fails alone with other numbers, only today's very numbers show that the others matter.
    let is_exact = pattern_of(&runs_alone, group).is_some();
    let mut fails_as_today = |with: &Reproducer<'a>, count| -> Result<_> {
        let runs = trials.sample(today, count, with, Stage::FindPrerequisites)?;
        let is_todays = |failure| {
            alone.pattern.matches(failure) || !is_exact && group.signature.resembles(failure)
        };
        let all_fail = runs.iter().all(|run| run.result().failure().is_some_and(is_todays));
        Ok(pattern_of(&runs, group).filter(|_| all_fail))
    };
    let (all, likeliest) = (&*group.earlier_tests, likeliest(group));
    let guesses = if likeliest.len() < all.len() { vec![&*likeliest, all] } else { vec![all] };
    for candidates in guesses {
        let suffices = |with: &Reproducer<'a>| Ok(fails_as_today(with, 1)?.is_some());
        let Some(found) = fewest(candidates, &alone, context, suffices)? else { continue };
        // A test that fails by chance gets this far now and then.
        let pattern = fails_as_today(&found, 1 + REPEATS)?;
        return Ok(pattern.map(|mut pattern| {
            pattern.widen(&group.signature);
            Reproducer { pattern, ..found }
        }));
    }
    Ok(None)
}

/// For a test that fails alone at these states. It must go on failing today.
pub(super) fn needed_to_pass<'a>(
    states: &[State],
    group: &Group<'a>,
    alone: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Reproducer<'a>>> {
    if !alone.prerequisites.is_empty() || alone.rate.is_some() {
        return Ok(None);
    }
    let alone = alone.alone();
    let stage = Stage::FindPrerequisites;
    for &state in states {
        let passes =
            |with: &Reproducer<'a>| Ok(trials.first_run(state, with, stage)?.result().is_pass());
        if let Some(found) = fewest(&likeliest(group), &alone, context, passes)? {
            let fails_today =
                trials.outcome(context.history.today(), &found, stage)? == Seen::Fails;
            return Ok(fails_today.then_some(found));
        }
    }
    Ok(None)
}

/// The first few, and all from the test's own file.
fn likeliest<'a>(group: &Group<'a>) -> Vec<&'a TestRun> {
    let is_likely = |&(place, test): &(usize, &&TestRun)| {
        place < FIRST_GUESS || test.file.is_some() && test.file == group.tests[0].file
    };
    group.earlier_tests.iter().enumerate().filter(is_likely).map(|it| *it.1).collect()
}

/// `None` if all of the candidates together do not suffice.
fn fewest<'a>(
    candidates: &[&'a TestRun],
    alone: &Reproducer<'a>,
    context: Context,
    mut suffices: impl FnMut(&Reproducer<'a>) -> Result<bool>,
) -> Result<Option<Reproducer<'a>>> {
    let with = |places: &[usize]| Reproducer {
        prerequisites: places.iter().map(|&place| candidates[place]).collect(),
        ..alone.clone()
    };
    let all = Vec::from_iter(0..candidates.len());
    if all.is_empty() || !suffices(&with(&all))? {
        return Ok(None);
    }
    let fewest = minimize(all, context.limits.max_hunk_trials, |some| suffices(&with(some)))?;
    Ok(Some(with(&fewest.items)))
}
