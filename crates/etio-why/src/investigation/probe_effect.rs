//! Detects tests that fail only under instrumentation, such as those that measure time or stack
//! depth.

use etio_record::Unrecorded;

use super::context::Context;
use super::experiments::Experiments;
use super::reproducer::Reproducer;
use super::weighted_bisection::BisectOutcome;
use crate::error::Result;
use crate::events::Stage;
use crate::executor::Request;

/// A flaky test that fails half of its runs gets through this many pairs once in a thousand times.
const PAIRS: usize = 5;

/// Whether the test, in the working tree, always fails with coverage and always passes without it.
pub(super) fn is_caused_by_recording<'a>(
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<bool> {
    let working_tree = context.history.working_tree();
    let recorded = reproducer.request(working_tree, Stage::Confirm);
    let unrecorded = match context.unrecorded {
        Some(Unrecorded::OnlyOutcomes) if !has_failed_unrecorded(reproducer, experiments) => {
            Request { wants_only_outcomes: true, ..recorded.clone() }
        }
        Some(Unrecorded::WithoutProbe) => Request {
            is_without_probe: true,
            ..reproducer.alone().request(working_tree, Stage::Confirm)
        },
        _ => return Ok(false),
    };
    for _ in 0..PAIRS {
        if experiments.run_again(unrecorded.clone(), reproducer)? != BisectOutcome::Passes
            || !experiments.run_again(recorded.clone(), reproducer)?.is_failure()
        {
            return Ok(false);
        }
    }
    Ok(true)
}

fn has_failed_unrecorded<'a>(
    reproducer: &Reproducer<'a>,
    experiments: &Experiments<'_, 'a>,
) -> bool {
    let mut runs = experiments
        .observations()
        .iter()
        .flat_map(|observation| experiments.runs_at(observation.state, reproducer));
    runs.any(|run| {
        run.request.wants_only_outcomes && reproducer.classify(run.result()).is_failure()
    })
}
