//! Checks tests that are too new to run before a culprit.

use etio_git::Id;
use etio_runs::TestRun;

use super::context::Context;
use super::experiments::{Experiments, Observation};
use super::external_cause::{chain_since, never_passes_on};
use super::reproducer::Reproducer;
use crate::error::Result;
use crate::state::Overlay;

/// The reproducer's tests that pass at no revision since the culprit. A test that did pass there
/// was broken by a later commit, even if reverting the culprit fixes it too.
pub(crate) fn failing_ever_since<'a>(
    culprit: Id,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    let chain = chain_since(culprit, Overlay::TestsAndUntracked, context)?;
    let earlier = experiments.observations().len();
    let never_passes = never_passes_on(&chain, reproducer, context, experiments);
    // These outcomes are not about the test that the investigation follows.
    let observed = experiments.take_observations_from(earlier);
    if !never_passes? {
        return Ok(Vec::new());
    }
    let has_passed = |test: &TestRun| {
        let result = |it: &Observation| experiments.recall(it.state, test, reproducer);
        observed.iter().filter_map(result).any(|result| result.is_pass())
    };
    Ok(reproducer.tests.iter().copied().filter(|test| !has_passed(test)).collect())
}
