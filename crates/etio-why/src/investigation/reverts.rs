//! Trials of the failing side of a break with a part of its change reverted, and their budget.

use std::time::{Duration, Instant};

use etio_runs::TestRun;

use super::{Context, Reproducer, Run, Seen, Trials};
use crate::change::FailingRun;
use crate::error::{Result, WhyError};
use crate::executor::{Diagnostic, TestResult};
use crate::history::{Boundary, State};
use crate::{Event, Stage};

/// The narrowing gives up once it has had both these trials and this time.
const MIN_TRIALS: usize = 12;
const MIN_TIME: Duration = Duration::from_secs(45);
/// So that the default limit leaves some trials for the later stages.
const MAX_TRIALS: usize = 48;
/// It also does when the test could not run in so many more trials than it could.
const MAX_UNRUNNABLE_TRIALS: usize = 4;

/// What the narrowing of one break has taken so far.
#[derive(Clone, Copy, Default)]
pub(crate) struct Spent {
    trials: usize,
    /// Of the current stage.
    runnable: usize,
    unrunnable: usize,
    time: Duration,
    /// So many of the trials count for no reason to give up.
    forgiven: usize,
}

impl Spent {
    /// For a further stage, which gets half as many trials even if the last one gave up.
    pub(crate) fn renewed(self) -> Self {
        Self {
            forgiven: self.trials.saturating_sub(MIN_TRIALS / 2),
            runnable: 0,
            unrunnable: 0,
            ..self
        }
    }

    pub(crate) fn is_mostly_unrunnable(self) -> bool {
        self.unrunnable > self.runnable
    }

    /// The parts of a rewrite need each other, and ever more trials would only show that.
    fn is_hopeless(self) -> bool {
        let trials = self.trials - self.forgiven;
        trials >= MIN_TRIALS && self.time > MIN_TIME
            || trials >= MAX_TRIALS
            || self.unrunnable >= MAX_UNRUNNABLE_TRIALS + self.runnable
    }
}

pub(crate) enum Trial {
    Passes,
    /// With the errors that kept the test from its own failure, or the warnings that spoil its pass.
    Fails(Vec<Diagnostic>),
    /// The budget is spent, or the call was stopped.
    NotMade,
}

pub(crate) struct Reverts<'r, 'a> {
    boundary: Boundary,
    /// They must pass as well as the reproducer's first test.
    others: &'r [&'a TestRun],
    reproducer: &'r Reproducer<'a>,
    context: Context<'r>,
    pub(crate) failing_run: FailingRun,
    pub(crate) spent: Spent,
}

impl<'r, 'a> Reverts<'r, 'a> {
    pub(crate) fn new(
        boundary: Boundary,
        others: &'r [&'a TestRun],
        reproducer: &'r Reproducer<'a>,
        context: Context<'r>,
        trials: &Trials<'_, 'a>,
    ) -> Result<Self> {
        let mut failing_run = FailingRun::default();
        if let Some(run) = trials.runs_at(boundary.after, reproducer).first()
            && reproducer.rate.is_none()
        {
            let footprint = &run.report.footprint;
            let shows_change =
                context.history.may_differ(footprint, boundary.after, boundary.before)?;
            failing_run.footprint = shows_change.then(|| footprint.clone());
            failing_run.stack.extend(run.result().failure().iter().flat_map(|it| it.stack.clone()));
        }
        Ok(Self { boundary, others, reproducer, context, failing_run, spent: Spent::default() })
    }

    /// `None` if the revert could not be made, or changes only code that did not run.
    pub(crate) fn worth_trying(&self, state: Option<State>) -> Result<Option<State>> {
        let (Some(state), Some(footprint)) = (state, &self.failing_run.footprint) else {
            return Ok(state);
        };
        let may_differ = self.context.history.may_differ(footprint, self.boundary.after, state)?;
        Ok(may_differ.then_some(state))
    }

    pub(crate) fn is_new(&self, state: State, trials: &Trials<'_, 'a>) -> bool {
        !trials.has_run(&self.reproducer.request(state, Stage::Minimize))
    }

    /// Idle workers may start on the `next` states. A `last_resort` is tried even if others are hopeless.
    pub(crate) fn trial(
        &mut self,
        state: State,
        next: &[State],
        is_last_resort: bool,
        trials: &mut Trials<'_, 'a>,
    ) -> Result<Trial> {
        let (limits, is_new) = (self.context.limits, self.is_new(state, trials));
        let gives_up = limits.may_give_up_minimizing && self.spent.is_hopeless() && !is_last_resort;
        if is_new && (gives_up || self.spent.trials >= limits.max_hunk_trials) {
            return Ok(Trial::NotMade);
        }
        let began = Instant::now();
        if is_new {
            let done = self.spent.trials;
            trials.emit(Event::Progress { done, total: done + 2 + next.len() });
            trials.anticipate(&[&[state], next].concat(), self.reproducer, Stage::Minimize);
        }
        let (seen, trial) = match self.run(state, trials) {
            Err(WhyError::Interrupted(_)) => return Ok(Trial::NotMade),
            other => other?,
        };
        self.spent.trials += usize::from(is_new);
        self.spent.runnable += usize::from(is_new && seen != Seen::CannotRun);
        self.spent.unrunnable += usize::from(is_new && seen == Seen::CannotRun);
        self.spent.time += began.elapsed();
        Ok(trial)
    }

    fn run(&self, state: State, trials: &mut Trials<'_, 'a>) -> Result<(Seen, Trial)> {
        let seen = trials.outcome(state, self.reproducer, Stage::Minimize)?;
        let run = trials.first_run(state, self.reproducer, Stage::Minimize)?;
        let diagnostics = match seen {
            Seen::Passes => {
                let mut warnings = run.report.diagnostics.clone();
                let is_revision = state.tree == self.boundary.before.tree;
                warnings.retain(|it| it.is_warning && !is_revision && !trials.is_usual(it));
                if warnings.is_empty() && others_pass(state, self.others, self.reproducer, trials)?
                {
                    return Ok((seen, Trial::Passes));
                }
                warnings
            }
            Seen::Fails => Vec::new(),
            Seen::FailsOtherwise | Seen::CannotRun => errors(&run),
        };
        Ok((seen, Trial::Fails(diagnostics)))
    }
}

pub(super) fn others_pass<'a>(
    state: State,
    others: &[&'a TestRun],
    reproducer: &Reproducer<'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<bool> {
    Ok(trials.results(state, others, reproducer, Stage::Minimize)?.iter().all(TestResult::is_pass))
}

/// Those of the compiler. Where there is none, a name that is missing shows as the code loads or runs.
fn errors(run: &Run) -> Vec<Diagnostic> {
    let errors = Vec::from_iter(run.report.diagnostics.iter().filter(|it| !it.is_warning).cloned());
    let error = |place, message: &str| {
        let message = message.lines().next().unwrap_or_default().to_owned();
        vec![Diagnostic { is_warning: false, place, message }]
    };
    match run.result() {
        TestResult::NotRun(reason) if errors.is_empty() => error(None, reason),
        TestResult::NotRun(_) => errors,
        TestResult::Failed(failure) if failure.is_obstacle && !errors.is_empty() => errors,
        TestResult::Failed(failure) if failure.lacks_a_name() => {
            error(failure.summary.place.clone(), &failure.summary.message)
        }
        _ => Vec::new(),
    }
}
