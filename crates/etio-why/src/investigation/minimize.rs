//! Narrows a break to the fewest edits whose revert fixes the test.

use std::collections::HashMap;
use std::rc::Rc;

use etio_runs::TestRun;

use super::reverts::{Reverts, Spent, Trial, others_pass};
use super::{Context, Reproducer, Seen, Trials};
use crate::Stage;
use crate::change::{Answer, EditSet, Edits, Graph, Level, Reduced, Rule, reduce};
use crate::error::{Result, WhyError};
use crate::executor::{Diagnostic, Request};
use crate::history::{Boundary, History, State};

const MAX_LIKELY_TRIALS: usize = 3;
/// A verdict needs no more than the hunks, and the finer a revert, the likelier it passes by accident.
const LEVELS: [Level; 2] = [Level::Declarations, Level::Hunks];

/// The part of a break that the test does not pass with.
#[derive(Clone)]
pub(crate) struct Narrowed {
    /// Its passing side differs from the break's failing side in just that part.
    pub(crate) change: Boundary,
    /// The hunks of the break that hold it.
    pub(crate) hunks: Vec<usize>,
    pub(crate) is_minimal: bool,
    /// Its edits, unless it took the hunks of the line diff.
    pub(crate) by_syntax: Option<Reduced>,
    pub(crate) spent: Spent,
}

/// `target` without all of a change. `None` if its own changes are in the way.
pub(crate) fn revert(
    change: Boundary,
    target: State,
    history: &dyn History,
) -> Result<Option<State>> {
    history.revert(change, &history.hunks(change)?.concat(), target)
}

/// For the reproducer's first test.
pub(super) fn minimize<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Rc<Narrowed>> {
    if let Some(known) = trials.minimized(boundary) {
        return Ok(known);
    }
    let narrowed = Rc::new(narrow(boundary, &[], Spent::default(), reproducer, context, trials)?);
    context.watcher.check()?;
    trials.keep_minimized(boundary, narrowed.clone());
    Ok(narrowed)
}

/// For a confirmed culprit and all the tests that it broke. An interruption only leaves more hunks.
pub(crate) fn minimize_for_all<'a>(
    boundary: Boundary,
    others: &[&'a TestRun],
    has_budget: bool,
    spent: Spent,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Narrowed> {
    // Under a budget, remembered results lead the way. The hunks that are shown are tried afresh.
    trials.accept_remembered(has_budget);
    let found = match trials.minimized(boundary) {
        Some(known) => Ok(Narrowed::clone(&known)),
        None => narrow(boundary, &[], spent, reproducer, context, trials),
    };
    trials.accept_remembered(false);
    let narrowed = found?;
    let state = narrowed.change.before;
    let fixes_all = trials.outcome(state, reproducer, Stage::Minimize).and_then(|seen| {
        Ok(seen == Seen::Passes && others_pass(state, others, reproducer, trials)?)
    });
    match fixes_all {
        Ok(true) => Ok(narrowed),
        Ok(false) | Err(WhyError::Interrupted(_)) => {
            narrow(boundary, others, spent, reproducer, context, trials)
        }
        Err(error) => Err(error),
    }
}

/// The run that the narrowing will begin with.
pub(super) fn first_guess<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &Trials<'_, 'a>,
) -> Result<Option<Request<'a>>> {
    if context.limits.max_hunk_trials == 0 {
        return Ok(None);
    }
    let reverts = Reverts::new(boundary, &[], reproducer, context, trials)?;
    let edits = match context.history.edits(boundary, &reverts.failing_run)? {
        Some(edits) => edits,
        None => Box::new(Hunks::of(boundary, context.history)?),
    };
    let states = Narrowing::new(&*edits, None, &LEVELS).likely_trials(&reverts, 1)?;
    let first = states.into_iter().find(|&state| reverts.is_new(state, trials));
    Ok(first.map(|state| reproducer.request(state, Stage::Minimize)))
}

/// Whether the test passes at `target` without the edits that break it at the boundary.
pub(super) fn revert_fixes<'a>(
    boundary: Boundary,
    target: State,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<bool> {
    let narrowed = minimize(boundary, reproducer, context, trials)?;
    let Some(reverted) = revert(narrowed.change, target, context.history)? else {
        return Ok(false);
    };
    let seen = if target.tree == context.history.today().tree {
        trials.outcome_of_patch(reverted, reproducer)?
    } else {
        trials.outcome(reverted, reproducer, Stage::CheckRevert)?
    };
    Ok(seen == Seen::Passes)
}

/// By syntax, or by the hunks of the line diff if the cause lies in what that leaves out, such as a
/// docstring or the order of functions.
fn narrow<'a>(
    boundary: Boundary,
    others: &[&'a TestRun],
    spent: Spent,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Narrowed> {
    let mut reverts = Reverts::new(boundary, others, reproducer, context, trials)?;
    reverts.spent = spent;
    let narrowed = |edits: &dyn Edits, reduced: &Reduced, spent| {
        let before = edits.revert(&reduced.edits)?.unwrap_or(boundary.before);
        Ok::<_, WhyError>(Narrowed {
            change: Boundary { before, ..boundary },
            hunks: edits.hunks(&reduced.edits),
            is_minimal: reduced.is_minimal,
            by_syntax: None,
            spent,
        })
    };
    if let Some(edits) = context.history.edits(boundary, &reverts.failing_run)?
        && let Some(reduced) = Narrowing::new(&*edits, None, &LEVELS).run(&mut reverts, trials)?
    {
        let narrowed = narrowed(&*edits, &reduced, reverts.spent)?;
        return Ok(Narrowed { by_syntax: Some(reduced), ..narrowed });
    }
    let hunks = Hunks::of(boundary, context.history)?;
    let reduced = Narrowing::new(&hunks, None, &LEVELS).run(&mut reverts, trials)?;
    narrowed(&hunks, &reduced.expect("the revert of all hunks passes"), reverts.spent)
}

/// A reduction that is carried out by trials.
pub(crate) struct Narrowing<'s> {
    edits: &'s dyn Edits,
    start: Option<Reduced>,
    levels: &'s [Level],
    answers: HashMap<EditSet, Answer>,
    /// `None` for the sets that are not worth a trial.
    states: HashMap<EditSet, Option<State>>,
}

impl<'s> Narrowing<'s> {
    pub(crate) fn new(edits: &'s dyn Edits, start: Option<Reduced>, levels: &'s [Level]) -> Self {
        Self { edits, start, levels, answers: HashMap::new(), states: HashMap::new() }
    }

    pub(crate) fn run<'a>(
        mut self,
        reverts: &mut Reverts<'_, 'a>,
        trials: &mut Trials<'_, 'a>,
    ) -> Result<Option<Reduced>> {
        let (edits, levels) = (self.edits, self.levels);
        let mut has_failed = false;
        let reduced = reduce(edits.graph(), self.start.clone(), levels, |set, is_last_resort| {
            let Some(state) = self.state(set, reverts)? else {
                return Ok(Answer::Fails(Vec::new()));
            };
            // The first guess is mostly right, and then nothing else is needed. Where trials do not
            // compile, their errors decide on the next ones.
            let mut next = Vec::new();
            if has_failed && !reverts.spent.is_mostly_unrunnable() && reverts.is_new(state, trials)
            {
                next = self.likely_trials(reverts, MAX_LIKELY_TRIALS)?;
                next.retain(|&other| other != state);
            }
            let answer = match reverts.trial(state, &next, is_last_resort, trials)? {
                Trial::Passes => Answer::Passes,
                Trial::Fails(diagnostics) => Answer::Fails(edits.repairs(set, &diagnostics)),
                Trial::NotMade => Answer::Stop,
            };
            has_failed |= !matches!(answer, Answer::Passes);
            self.answers.insert(set.clone(), answer.clone());
            Ok(answer)
        });
        trials.anticipate_runs(Vec::new());
        reduced
    }

    fn state(&mut self, set: &EditSet, reverts: &Reverts) -> Result<Option<State>> {
        if let Some(&known) = self.states.get(set) {
            return Ok(known);
        }
        let state = reverts.worth_trying(self.edits.revert(set)?)?;
        self.states.insert(set.clone(), state);
        Ok(state)
    }

    /// The states that come next after the answers so far, if none of them fixes the test.
    fn likely_trials(&mut self, reverts: &Reverts, count: usize) -> Result<Vec<State>> {
        let (edits, levels, mut states) = (self.edits, self.levels, Vec::new());
        reduce(edits.graph(), self.start.clone(), levels, |set, _| {
            if let Some(known) = self.answers.get(set) {
                return Ok(known.clone());
            }
            if states.len() == count {
                return Ok(Answer::Stop);
            }
            states.extend(self.state(set, reverts)?.filter(|state| !states.contains(state)));
            Ok(Answer::Fails(Vec::new()))
        })?;
        Ok(states)
    }
}

/// The hunks of the line diff, as edits.
struct Hunks<'h> {
    boundary: Boundary,
    history: &'h dyn History,
    /// For each edit, the number of its hunk.
    numbers: Vec<usize>,
    graph: Graph,
}

impl<'h> Hunks<'h> {
    fn of(boundary: Boundary, history: &'h dyn History) -> Result<Self> {
        let clusters = history.hunks(boundary)?;
        Ok(Self {
            boundary,
            history,
            numbers: clusters.concat(),
            graph: Graph::of_clusters(&clusters),
        })
    }
}

impl Edits for Hunks<'_> {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn revert(&self, edits: &EditSet) -> Result<Option<State>> {
        self.history.revert(self.boundary, &self.hunks(edits), self.boundary.after)
    }

    fn hunks(&self, edits: &EditSet) -> Vec<usize> {
        Vec::from_iter(EditSet::from_iter(edits.iter().map(|&edit| self.numbers[edit])))
    }

    fn repairs(&self, _: &EditSet, _: &[Diagnostic]) -> Vec<Rule> {
        Vec::new()
    }
}
