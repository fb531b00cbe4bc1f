//! Runs the test on the failing side of a regression with a part of the change reverted.

use std::time::Instant;

use etio_runs::TestRun;

use super::context::Context;
use super::experiments::Experiments;
use super::minimize_cost::MinimizeCost;
use super::reproducer::Reproducer;
use super::run::Run;
use super::weighted_bisection::BisectOutcome;
use crate::change::FailingRun;
use crate::error::{Result, WhyError};
use crate::events::{Event, Stage};
use crate::executor::{Diagnostic, TestResult};
use crate::state::{Boundary, TreeState};

pub(crate) enum RevertResult {
    Passes,
    /// Holds the errors that kept the test from reaching its own failure, or the new warnings that
    /// make its pass unacceptable.
    Fails(Vec<Diagnostic>),
    /// The budget is spent, or the invocation was stopped.
    NotMade,
}

/// Tests reverts of one regression, within a budget.
pub(crate) struct RevertTester<'r, 'a> {
    boundary: Boundary,
    /// These tests must pass as well as the reproducer's first test.
    others: &'r [&'a TestRun],
    reproducer: &'r Reproducer<'a>,
    context: Context<'r>,
    pub(crate) failing_run: FailingRun,
    pub(crate) cost: MinimizeCost,
}

impl<'r, 'a> RevertTester<'r, 'a> {
    pub(crate) fn new(
        boundary: Boundary,
        others: &'r [&'a TestRun],
        reproducer: &'r Reproducer<'a>,
        context: Context<'r>,
        experiments: &Experiments<'_, 'a>,
    ) -> Result<Self> {
        let mut failing_run = FailingRun::default();
        if let Some(run) = experiments.runs_at(boundary.after, reproducer).first()
            && reproducer.rate.is_none()
        {
            let footprint = &run.report.footprint;
            let shows_change =
                context.history.may_differ(footprint, boundary.after, boundary.before)?;
            failing_run.footprint = shows_change.then(|| footprint.clone());
            failing_run.stack.extend(run.result().failure().iter().flat_map(|it| it.stack.clone()));
        }
        Ok(Self {
            boundary,
            others,
            reproducer,
            context,
            failing_run,
            cost: MinimizeCost::default(),
        })
    }

    /// `None` if the revert could not be made, or changes only code that did not run.
    pub(crate) fn worth_trying(&self, state: Option<TreeState>) -> Result<Option<TreeState>> {
        let (Some(state), Some(footprint)) = (state, &self.failing_run.footprint) else {
            return Ok(state);
        };
        let may_differ = self.context.history.may_differ(footprint, self.boundary.after, state)?;
        Ok(may_differ.then_some(state))
    }

    pub(crate) fn is_new(&self, state: TreeState, experiments: &Experiments<'_, 'a>) -> bool {
        !experiments.has_run(&self.reproducer.request(state, Stage::Minimize))
    }

    /// Runs the test at `state`, and lets idle workers start on the `next` states. A last resort is
    /// tried even after minimizing has given up.
    pub(crate) fn try_revert(
        &mut self,
        state: TreeState,
        next: &[TreeState],
        is_last_resort: bool,
        experiments: &mut Experiments<'_, 'a>,
    ) -> Result<RevertResult> {
        let limits = self.context.limits;
        let is_new = self.is_new(state, experiments);
        let gives_up = limits.may_give_up_minimizing && self.cost.is_hopeless() && !is_last_resort;
        if is_new && (gives_up || self.cost.runs >= limits.max_hunk_trials) {
            return Ok(RevertResult::NotMade);
        }
        let began = Instant::now();
        if is_new {
            let done = self.cost.runs;
            experiments.emit(Event::Progress { done, total: done + 2 + next.len() });
            experiments.prefetch(&[&[state], next].concat(), self.reproducer, Stage::Minimize);
        }
        let (outcome, result) = match self.run(state, experiments) {
            Err(WhyError::Interrupted(_)) => return Ok(RevertResult::NotMade),
            other => other?,
        };
        self.cost.runs += usize::from(is_new);
        self.cost.runnable += usize::from(is_new && outcome != BisectOutcome::CannotRun);
        self.cost.unrunnable += usize::from(is_new && outcome == BisectOutcome::CannotRun);
        self.cost.time += began.elapsed();
        Ok(result)
    }

    fn run(
        &self,
        state: TreeState,
        experiments: &mut Experiments<'_, 'a>,
    ) -> Result<(BisectOutcome, RevertResult)> {
        let outcome = experiments.outcome(state, self.reproducer, Stage::Minimize)?;
        let run = experiments.first_run(state, self.reproducer, Stage::Minimize)?;
        let diagnostics = match outcome {
            BisectOutcome::Passes => {
                let mut warnings = run.report.diagnostics.clone();
                let is_revision = state.tree == self.boundary.before.tree;
                warnings.retain(|it| it.is_warning && !is_revision && !experiments.is_usual(it));
                if warnings.is_empty()
                    && others_pass(state, self.others, self.reproducer, experiments)?
                {
                    return Ok((outcome, RevertResult::Passes));
                }
                warnings
            }
            BisectOutcome::Fails => Vec::new(),
            BisectOutcome::FailsOtherwise | BisectOutcome::CannotRun => errors(&run),
        };
        Ok((outcome, RevertResult::Fails(diagnostics)))
    }
}

pub(super) fn others_pass<'a>(
    state: TreeState,
    others: &[&'a TestRun],
    reproducer: &Reproducer<'a>,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<bool> {
    Ok(experiments
        .results(state, others, reproducer, Stage::Minimize)?
        .iter()
        .all(TestResult::is_pass))
}

/// The compiler's errors. Without a compiler, a missing name shows up when the code is loaded or
/// run.
fn errors(run: &Run) -> Vec<Diagnostic> {
    let errors = Vec::from_iter(run.report.diagnostics.iter().filter(|it| !it.is_warning).cloned());
    let error = |place, message: &str| {
        let message = message.lines().next().unwrap_or_default().to_owned();
        vec![Diagnostic { is_warning: false, place, message }]
    };
    match run.result() {
        TestResult::NotRun(reason) if errors.is_empty() => error(None, reason),
        TestResult::NotRun(_) => errors,
        TestResult::Failed(failure) if failure.is_build_or_import_error && !errors.is_empty() => {
            errors
        }
        TestResult::Failed(failure) if failure.is_missing_name() => {
            error(failure.summary.place.clone(), &failure.summary.message)
        }
        _ => Vec::new(),
    }
}
