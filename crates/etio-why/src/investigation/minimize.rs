//! Minimizes a regression to the fewest edits whose revert fixes the test.

use std::collections::HashMap;
use std::rc::Rc;

use etio_runs::TestRun;

use super::context::Context;
use super::experiments::Experiments;
use super::minimal_change::MinimalChange;
use super::minimize_cost::MinimizeCost;
use super::reproducer::Reproducer;
use super::reverts::{RevertResult, RevertTester, others_pass};
use super::weighted_bisection::BisectOutcome;
use crate::change::{EditGraph, EditSet, Edits, Level, Reduced, RevertOutcome, RevertRule, reduce};
use crate::error::{Result, WhyError};
use crate::events::Stage;
use crate::executor::{Diagnostic, Request};
use crate::history::History;
use crate::state::{Boundary, TreeState};

const MAX_PREFETCHED: usize = 3;
/// A verdict only needs hunks, and a finer revert is more likely to pass by accident.
const LEVELS: [Level; 2] = [Level::Declarations, Level::Hunks];

/// `target` with a whole change reverted. `None` if the revert conflicts with it.
pub(crate) fn revert(
    change: Boundary,
    target: TreeState,
    history: &dyn History,
) -> Result<Option<TreeState>> {
    history.revert(change, &history.hunks(change)?.concat(), target)
}

/// Minimizes a boundary for the reproducer's first test. The result is cached.
pub(super) fn minimize<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Rc<MinimalChange>> {
    if let Some(known) = experiments.minimized(boundary) {
        return Ok(known);
    }
    let minimal = Rc::new(minimize_uncached(
        boundary,
        &[],
        MinimizeCost::default(),
        reproducer,
        context,
        experiments,
    )?);
    context.watcher.check()?;
    experiments.keep_minimized(boundary, minimal.clone());
    Ok(minimal)
}

/// Minimizes a confirmed culprit for all the tests that it broke. An interruption only leaves more
/// hunks in the result.
pub(crate) fn minimize_for_all<'a>(
    boundary: Boundary,
    others: &[&'a TestRun],
    has_budget: bool,
    cost: MinimizeCost,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<MinimalChange> {
    // With a time budget, cached results guide the search. The final hunks are checked by a fresh
    // run.
    experiments.accept_cached(has_budget);
    let found = match experiments.minimized(boundary) {
        Some(known) => Ok(MinimalChange::clone(&known)),
        None => minimize_uncached(boundary, &[], cost, reproducer, context, experiments),
    };
    experiments.accept_cached(false);
    let minimal = found?;
    let state = minimal.change.before;
    let fixes_all = experiments.outcome(state, reproducer, Stage::Minimize).and_then(|outcome| {
        Ok(outcome == BisectOutcome::Passes && others_pass(state, others, reproducer, experiments)?)
    });
    match fixes_all {
        Ok(true) => Ok(minimal),
        Ok(false) | Err(WhyError::Interrupted(_)) => {
            minimize_uncached(boundary, others, cost, reproducer, context, experiments)
        }
        Err(error) => Err(error),
    }
}

/// The run with which minimizing will begin, so that it can be prefetched.
pub(super) fn first_minimize_request<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &Experiments<'_, 'a>,
) -> Result<Option<Request<'a>>> {
    if context.limits.max_hunk_trials == 0 {
        return Ok(None);
    }
    let tester = RevertTester::new(boundary, &[], reproducer, context, experiments)?;
    let edits = match context.history.edits(boundary, &tester.failing_run)? {
        Some(edits) => edits,
        None => Box::new(HunkEdits::of(boundary, context.history)?),
    };
    let states = Minimizer::new(&*edits, None, &LEVELS).likely_states(&tester, 1)?;
    let first = states.into_iter().find(|&state| tester.is_new(state, experiments));
    Ok(first.map(|state| reproducer.request(state, Stage::Minimize)))
}

/// Whether the test passes at `target` once the edits that break it at the boundary are reverted.
pub(super) fn revert_fixes<'a>(
    boundary: Boundary,
    target: TreeState,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<bool> {
    let minimal = minimize(boundary, reproducer, context, experiments)?;
    let Some(reverted) = revert(minimal.change, target, context.history)? else {
        return Ok(false);
    };
    let outcome = if target.tree == context.history.working_tree().tree {
        experiments.outcome_of_patch(reverted, reproducer)?
    } else {
        experiments.outcome(reverted, reproducer, Stage::CheckRevert)?
    };
    Ok(outcome == BisectOutcome::Passes)
}

/// Minimizes by syntactic edits. It falls back to the hunks of the line diff if the cause is
/// something that those edits leave out, such as a docstring or the order of functions.
fn minimize_uncached<'a>(
    boundary: Boundary,
    others: &[&'a TestRun],
    cost: MinimizeCost,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<MinimalChange> {
    let mut tester = RevertTester::new(boundary, others, reproducer, context, experiments)?;
    tester.cost = cost;
    let minimal = |edits: &dyn Edits, reduced: &Reduced, cost| {
        let before = edits.revert(&reduced.edits)?.unwrap_or(boundary.before);
        Ok::<_, WhyError>(MinimalChange {
            change: Boundary { before, ..boundary },
            hunks: edits.hunks(&reduced.edits),
            is_minimal: reduced.is_minimal,
            by_syntax: None,
            cost,
        })
    };
    if let Some(edits) = context.history.edits(boundary, &tester.failing_run)?
        && let Some(reduced) =
            Minimizer::new(&*edits, None, &LEVELS).run(&mut tester, experiments)?
    {
        let minimal = minimal(&*edits, &reduced, tester.cost)?;
        return Ok(MinimalChange { by_syntax: Some(reduced), ..minimal });
    }
    let hunks = HunkEdits::of(boundary, context.history)?;
    let reduced = Minimizer::new(&hunks, None, &LEVELS).run(&mut tester, experiments)?;
    minimal(&hunks, &reduced.expect("the revert of all hunks passes"), tester.cost)
}

/// Drives [`reduce`] with real test runs.
pub(crate) struct Minimizer<'s> {
    edits: &'s dyn Edits,
    start: Option<Reduced>,
    levels: &'s [Level],
    answers: HashMap<EditSet, RevertOutcome>,
    /// The state for each set of edits, or `None` if the set is not worth a run.
    states: HashMap<EditSet, Option<TreeState>>,
}

impl<'s> Minimizer<'s> {
    pub(crate) fn new(edits: &'s dyn Edits, start: Option<Reduced>, levels: &'s [Level]) -> Self {
        Self { edits, start, levels, answers: HashMap::new(), states: HashMap::new() }
    }

    pub(crate) fn run<'a>(
        mut self,
        tester: &mut RevertTester<'_, 'a>,
        experiments: &mut Experiments<'_, 'a>,
    ) -> Result<Option<Reduced>> {
        let edits = self.edits;
        let levels = self.levels;
        let mut has_failed = false;
        let reduced = reduce(edits.graph(), self.start.clone(), levels, |set, is_last_resort| {
            let Some(state) = self.state(set, tester)? else {
                return Ok(RevertOutcome::Fails(Vec::new()));
            };
            // The first guess is usually right, so nothing is prefetched until one has failed. Nor
            // is it if most reverts do not compile, since their errors determine the next sets.
            let mut next = Vec::new();
            if has_failed
                && !tester.cost.is_mostly_unrunnable()
                && tester.is_new(state, experiments)
            {
                next = self.likely_states(tester, MAX_PREFETCHED)?;
                next.retain(|&other| other != state);
            }
            let answer = match tester.try_revert(state, &next, is_last_resort, experiments)? {
                RevertResult::Passes => RevertOutcome::Passes,
                RevertResult::Fails(diagnostics) => {
                    RevertOutcome::Fails(edits.repairs(set, &diagnostics))
                }
                RevertResult::NotMade => RevertOutcome::Stop,
            };
            has_failed |= !matches!(answer, RevertOutcome::Passes);
            self.answers.insert(set.clone(), answer.clone());
            Ok(answer)
        });
        experiments.prefetch_runs(Vec::new());
        reduced
    }

    fn state(&mut self, set: &EditSet, tester: &RevertTester) -> Result<Option<TreeState>> {
        if let Some(&known) = self.states.get(set) {
            return Ok(known);
        }
        let state = tester.worth_trying(self.edits.revert(set)?)?;
        self.states.insert(set.clone(), state);
        Ok(state)
    }

    /// The states that will be tried next if none of them fixes the test.
    fn likely_states(&mut self, tester: &RevertTester, count: usize) -> Result<Vec<TreeState>> {
        let edits = self.edits;
        let levels = self.levels;
        let mut states = Vec::new();
        reduce(edits.graph(), self.start.clone(), levels, |set, _| {
            if let Some(known) = self.answers.get(set) {
                return Ok(known.clone());
            }
            if states.len() == count {
                return Ok(RevertOutcome::Stop);
            }
            states.extend(self.state(set, tester)?.filter(|state| !states.contains(state)));
            Ok(RevertOutcome::Fails(Vec::new()))
        })?;
        Ok(states)
    }
}

/// The hunks of the line diff, as edits.
struct HunkEdits<'h> {
    boundary: Boundary,
    history: &'h dyn History,
    /// For each edit, the number of its hunk.
    numbers: Vec<usize>,
    graph: EditGraph,
}

impl<'h> HunkEdits<'h> {
    fn of(boundary: Boundary, history: &'h dyn History) -> Result<Self> {
        let clusters = history.hunks(boundary)?;
        Ok(Self {
            boundary,
            history,
            numbers: clusters.concat(),
            graph: EditGraph::of_clusters(&clusters),
        })
    }
}

impl Edits for HunkEdits<'_> {
    fn graph(&self) -> &EditGraph {
        &self.graph
    }

    fn revert(&self, edits: &EditSet) -> Result<Option<TreeState>> {
        self.history.revert(self.boundary, &self.hunks(edits), self.boundary.after)
    }

    fn hunks(&self, edits: &EditSet) -> Vec<usize> {
        Vec::from_iter(EditSet::from_iter(edits.iter().map(|&edit| self.numbers[edit])))
    }

    fn repairs(&self, _: &EditSet, _: &[Diagnostic]) -> Vec<RevertRule> {
        Vec::new()
    }
}
