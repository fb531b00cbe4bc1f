//! Summarizes a bisection that found no passing revision.

use super::bisect::Bisection;
use super::context::Context;
use super::evidence::NoPass;
use super::experiments::Experiments;
use super::reproducer::Reproducer;
use super::weighted_bisection::BisectOutcome;
use crate::error::Result;
use crate::events::Stage;
use crate::executor::TestResult;
use crate::history::CommitChain;

/// Collects what the runs of a bisection without a pass showed.
pub(super) fn summarize_no_pass<'a>(
    chain: &CommitChain,
    bisection: &Bisection,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<NoPass> {
    let oldest_runnable =
        bisection.outcomes.iter().rfind(|it| it.1.is_failure()).map_or(0, |it| *it.0);
    let unrunnable_from = bisection.outcomes.range(oldest_runnable + 1..).next().map(|it| *it.0);
    let mut no_pass = NoPass {
        revisions: chain.steps.len(),
        unknown: bisection.unknown_before(unrunnable_from.unwrap_or(chain.steps.len() + 1)),
        runs_since: unrunnable_from.map(|_| chain.revision(oldest_runnable)),
        has_run_elsewhere: oldest_runnable > 0,
        has_older_suspects: unrunnable_from
            .map_or(Ok(false), |it| context.history.has_suspect_code(chain.revision(it)))?,
        is_shallow: chain.is_shallow,
        good: context.good,
        ..NoPass::default()
    };
    for (&revision, &state) in &bisection.states {
        let run = experiments.first_run(state, reproducer, Stage::Bisect)?;
        let commit = state.commit;
        no_pass.stale_artifact =
            no_pass.stale_artifact.or(run.report.stale_artifacts.first().cloned());
        no_pass.had_full_time |= revision == 0 && run.report.had_full_time;
        match (run.result(), bisection.outcomes[&revision]) {
            (result @ (TestResult::Invalid(_) | TestResult::RanOtherCode(_)), _) => {
                no_pass.invalid.get_or_insert((commit, result.clone()));
            }
            (result, BisectOutcome::CannotRun) => no_pass.unrunnable.push((commit, result.clone())),
            (TestResult::Failed(failure), BisectOutcome::FailsOtherwise)
                if !failure.gets_as_far_as(&reproducer.pattern.example) =>
            {
                no_pass.fails_earlier.get_or_insert((commit, failure.summary.headline()));
            }
            _ => {}
        }
    }
    if let Some(good) = context.good {
        let state = context.history.state(good, chain.overlay)?;
        let passes =
            experiments.outcome(state, reproducer, Stage::Bisect)? == BisectOutcome::Passes;
        no_pass.good_branch_fork = passes.then_some(chain.oldest);
    }
    Ok(no_pass)
}
