//! Finds the other failing tests that share the verdict of the test that the search followed.

use etio_runs::TestRun;

use super::experiments::Experiments;
use super::reproducer::Reproducer;
use super::weighted_bisection::BisectOutcome;
use crate::error::Result;
use crate::events::Stage;
use crate::executor::TestResult;
use crate::state::{Boundary, TreeState};

const STAGE: Stage = Stage::CheckOtherTests;

/// The candidates that pass before each boundary, fail after it in a way that `is_their_failure`
/// accepts, and passed at no revision where the first test failed.
pub(crate) fn broken_by<'a>(
    boundaries: &[Boundary],
    mut candidates: Vec<&'a TestRun>,
    is_their_failure: impl Fn(&TestRun, &TestResult) -> bool,
    reproducer: &Reproducer<'a>,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    let later = experiments.observations().iter().filter(|it| {
        it.outcome.is_failure() && matches!(it.stage, Stage::Bisect | Stage::CheckLaterRevisions)
    });
    for state in Vec::from_iter(later.map(|observation| observation.state)) {
        candidates.retain(|test| {
            !experiments.recall(state, test, reproducer).is_some_and(|it| it.is_pass())
        });
    }
    for boundary in boundaries {
        candidates = filter_by_result(
            candidates,
            boundary.before,
            |_, it| it.is_pass(),
            reproducer,
            experiments,
        )?;
        candidates = filter_by_result(
            candidates,
            boundary.after,
            &is_their_failure,
            reproducer,
            experiments,
        )?;
    }
    Ok(candidates)
}

/// The candidates that fail in the working tree, and pass once the culprit's hunks are reverted.
pub(crate) fn fixed_by<'a>(
    [working_tree, reverted]: [TreeState; 2],
    candidates: Vec<&'a TestRun>,
    reproducer: &Reproducer<'a>,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    let failing =
        filter_by_result(candidates, working_tree, |_, it| !it.is_pass(), reproducer, experiments)?;
    filter_by_result(failing, reverted, |_, it| it.is_pass(), reproducer, experiments)
}

/// The first candidate that shows the reproducer's failure at this state.
pub(super) fn failing_alike<'a>(
    state: TreeState,
    candidates: &[&'a TestRun],
    reproducer: &Reproducer<'a>,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<String>> {
    let is_alike =
        |_: &TestRun, result: &TestResult| reproducer.classify(result) == BisectOutcome::Fails;
    let alike = filter_by_result(candidates.to_vec(), state, is_alike, reproducer, experiments)?;
    Ok(alike.first().map(|test| test.id.clone()))
}

/// The tests that were part of every run, and always had the same outcome as the first test. A test
/// that did not compile together with the first may still run alone. With `separates_unrunnable`,
/// such a test is left for a search of its own.
pub(crate) fn never_passing<'a>(
    separates_unrunnable: bool,
    reproducer: &Reproducer<'a>,
    experiments: &Experiments<'_, 'a>,
) -> Vec<&'a TestRun> {
    let has_same_outcomes = |test: &&TestRun| {
        experiments.observations().iter().filter(|it| it.stage != Stage::CheckIgnoredFiles).all(
            |observation| match experiments.recall(observation.state, test, reproducer) {
                Some(TestResult::Passed) => observation.outcome == BisectOutcome::Passes,
                Some(TestResult::NotRun(_)) => {
                    observation.outcome == BisectOutcome::CannotRun
                        && !(separates_unrunnable && observation.state.backports_tests)
                }
                Some(_) => observation.outcome != BisectOutcome::Passes,
                None => false,
            },
        )
    };
    reproducer.tests[1..].iter().copied().filter(has_same_outcomes).collect()
}

fn filter_by_result<'a>(
    tests: Vec<&'a TestRun>,
    state: TreeState,
    holds: impl Fn(&TestRun, &TestResult) -> bool,
    reproducer: &Reproducer<'a>,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    let results = experiments.results(state, &tests, reproducer, STAGE)?;
    Ok(tests.into_iter().zip(results).filter(|(test, it)| holds(test, it)).map(|it| it.0).collect())
}
