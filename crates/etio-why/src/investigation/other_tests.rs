//! Which further failing tests share the verdict of the one that the search followed.

use etio_runs::TestRun;

use super::{Reproducer, Seen, Trials};
use crate::Stage;
use crate::error::Result;
use crate::executor::TestResult;
use crate::history::{Boundary, State};

const STAGE: Stage = Stage::CheckOtherTests;

/// Those of the candidates that pass before each of the commits, fail with it in a way that
/// `is_their_failure` accepts, and passed at no revision where the first test failed.
pub(crate) fn broken_by<'a>(
    boundaries: &[Boundary],
    mut candidates: Vec<&'a TestRun>,
    is_their_failure: impl Fn(&TestRun, &TestResult) -> bool,
    reproducer: &Reproducer<'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    let later = trials.visits().iter().filter(|it| {
        it.seen.is_failure() && matches!(it.stage, Stage::Bisect | Stage::CheckLaterRevisions)
    });
    for state in Vec::from_iter(later.map(|visit| visit.state)) {
        candidates
            .retain(|test| !trials.recall(state, test, reproducer).is_some_and(|it| it.is_pass()));
    }
    for boundary in boundaries {
        candidates =
            such_that(candidates, boundary.before, |_, it| it.is_pass(), reproducer, trials)?;
        candidates = such_that(candidates, boundary.after, &is_their_failure, reproducer, trials)?;
    }
    Ok(candidates)
}

/// Those of the candidates that pass in today's tree without the culprit's hunks, though not with them.
pub(crate) fn fixed_by<'a>(
    [today, reverted]: [State; 2],
    candidates: Vec<&'a TestRun>,
    reproducer: &Reproducer<'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    let failing = such_that(candidates, today, |_, it| !it.is_pass(), reproducer, trials)?;
    such_that(failing, reverted, |_, it| it.is_pass(), reproducer, trials)
}

/// The first of the candidates that fails at this state as the reproducer's own test does today.
pub(super) fn failing_alike<'a>(
    state: State,
    candidates: &[&'a TestRun],
    reproducer: &Reproducer<'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<String>> {
    let is_alike = |_: &TestRun, result: &TestResult| reproducer.classify(result) == Seen::Fails;
    let alike = such_that(candidates.to_vec(), state, is_alike, reproducer, trials)?;
    Ok(alike.first().map(|test| test.id.clone()))
}

/// Those that came along in every run, and fared as the first test did. A test that could not compile
/// beside it may yet run alone, which `follows_unrunnable` leaves to a search of its own.
pub(crate) fn never_passing<'a>(
    follows_unrunnable: bool,
    reproducer: &Reproducer<'a>,
    trials: &Trials<'_, 'a>,
) -> Vec<&'a TestRun> {
    let fares_alike = |test: &&TestRun| {
        trials.visits().iter().filter(|it| it.stage != Stage::CheckIgnoredFiles).all(|visit| {
            match trials.recall(visit.state, test, reproducer) {
                Some(TestResult::Passed) => visit.seen == Seen::Passes,
                Some(TestResult::NotRun(_)) => {
                    visit.seen == Seen::CannotRun
                        && !(follows_unrunnable && visit.state.backports_tests)
                }
                Some(_) => visit.seen != Seen::Passes,
                None => false,
            }
        })
    };
    reproducer.tests[1..].iter().copied().filter(fares_alike).collect()
}

fn such_that<'a>(
    tests: Vec<&'a TestRun>,
    state: State,
    holds: impl Fn(&TestRun, &TestResult) -> bool,
    reproducer: &Reproducer<'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    let results = trials.results(state, &tests, reproducer, STAGE)?;
    Ok(tests.into_iter().zip(results).filter(|(test, it)| holds(test, it)).map(|it| it.0).collect())
}
