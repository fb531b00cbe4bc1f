//! A test may fail only because it is recorded, as one that measures time or the depth of the stack.

use etio_record::Unrecorded;

use super::{Context, Reproducer, Seen, Trials};
use crate::Stage;
use crate::error::Result;
use crate::executor::Request;

/// A test that fails by chance in half of its runs gets through these once in a thousand times.
const TURNS: usize = 5;

/// Whether today's test fails each time that it is recorded, and passes each time that it is not.
pub(super) fn is_the_cause<'a>(
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<bool> {
    let today = context.history.today();
    let recorded = reproducer.request(today, Stage::Confirm);
    let unrecorded = match context.unrecorded {
        Some(Unrecorded::OnlyOutcomes) if !has_failed_unrecorded(reproducer, trials) => {
            Request { wants_only_outcomes: true, ..recorded.clone() }
        }
        Some(Unrecorded::WithoutProbe) => {
            Request { is_without_probe: true, ..reproducer.alone().request(today, Stage::Confirm) }
        }
        _ => return Ok(false),
    };
    for _ in 0..TURNS {
        if trials.run_again(unrecorded.clone(), reproducer)? != Seen::Passes
            || !trials.run_again(recorded.clone(), reproducer)?.is_failure()
        {
            return Ok(false);
        }
    }
    Ok(true)
}

fn has_failed_unrecorded<'a>(reproducer: &Reproducer<'a>, trials: &Trials<'_, 'a>) -> bool {
    let mut runs = trials.visits().iter().flat_map(|visit| trials.runs_at(visit.state, reproducer));
    runs.any(|run| {
        run.request.wants_only_outcomes && reproducer.classify(run.result()).is_failure()
    })
}
