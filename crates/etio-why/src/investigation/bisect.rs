//! Finds the newest revision in a chain at which the test passes.
//!
//! One run also decides the neighbouring revisions that differ in nothing that the test ran or
//! read. Once a pass and a failure are adjacent, every newer revision that is still undecided is
//! run, because the test may have been fixed and broken again.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::context::Context;
use super::experiments::Experiments;
use super::reproducer::Reproducer;
use super::weighted_bisection::{BisectOutcome, NextStep, WeightedBisection};
use crate::error::Result;
use crate::events::{Event, Stage};
use crate::executor::TestResult;
use crate::history::{ChainStep, CommitChain, Footprint};
use crate::state::TreeState;

/// A commit that cached results point to outweighs all others.
const HINT_WEIGHT: f64 = 1000.0;
/// The commits since the base get at least this many times the weight of all older ones.
const BASE_ODDS: f64 = 9.0;
/// One run decides at most this many revisions in each direction.
const MAX_INFERRED: usize = 2000;
/// If there are too many newer revisions to run them all, the first few checks go to those that are
/// likeliest to pass.
const LIKELIEST_CHECKS: usize = 4;
/// This many revisions are chosen together, far apart, so that they can run in parallel.
const CHECKS_AT_ONCE: usize = 2;

/// What a bisection looks for.
#[derive(Clone, Copy)]
pub(super) struct BisectGoal<'g> {
    pub(super) stage: Stage,
    /// Maps the outcome of a run to the outcome that the search should use.
    pub(super) judge: &'g dyn Fn(BisectOutcome, &TestResult) -> BisectOutcome,
    /// The oldest revision is expected to pass, so it is tried first.
    pub(super) starts_at_oldest: bool,
}

impl BisectGoal<'_> {
    pub(super) fn on_mainline(chain: &CommitChain, context: Context) -> Self {
        let starts_at_oldest = context.good == Some(chain.oldest);
        Self { stage: Stage::Bisect, judge: &|outcome, _| outcome, starts_at_oldest }
    }

    /// Treats any failure as bad. If the test code or the rest of the project differs from the
    /// working tree, the failure message may differ too.
    pub(super) fn any_failure(stage: Stage, starts_at_oldest: bool) -> Self {
        let judge = &|outcome: BisectOutcome, _: &TestResult| {
            if outcome.is_failure() { BisectOutcome::Fails } else { outcome }
        };
        Self { stage, judge, starts_at_oldest }
    }
}

/// The result of [`bisect`].
pub(super) struct Bisection {
    pub(super) end: NextStep,
    /// The outcome of each revision by its number, whether it was run or inferred.
    pub(super) outcomes: BTreeMap<usize, BisectOutcome>,
    /// The states of the revisions that were run.
    pub(super) states: BTreeMap<usize, TreeState>,
}

impl Bisection {
    /// How many revisions newer than this one have no outcome.
    pub(super) fn unknown_before(&self, revision: usize) -> usize {
        revision - self.outcomes.range(..revision).count()
    }
}

fn new_search(chain: &CommitChain, context: Context) -> WeightedBisection {
    let weight = |step: &ChainStep| {
        step.weight + if context.hints.contains(&step.commit) { HINT_WEIGHT } else { 0.0 }
    };
    let mut weights = Vec::from_iter(chain.steps.iter().map(weight));
    if let Some(since_base) = chain.steps.iter().position(|it| Some(it.commit) == context.base) {
        favour_newest(&mut weights, since_base);
    }
    WeightedBisection::new(weights, context.limits.max_revisions)
}

fn favour_newest(weights: &mut [f64], count: usize) {
    let (newer, older) = weights.split_at_mut(count);
    let lacking = BASE_ODDS * older.iter().sum::<f64>() - newer.iter().sum::<f64>();
    newer.iter_mut().for_each(|weight| *weight += lacking.max(0.0) / count as f64);
}

fn states_of(revisions: &[usize], chain: &CommitChain, context: Context) -> Result<Vec<TreeState>> {
    revisions.iter().map(|&it| context.history.state(chain.revision(it), chain.overlay)).collect()
}

/// Prefetches the first runs of a bisection, while its newest revision is still to be tested.
pub(super) fn prefetch_first_runs<'a>(
    chain: &CommitChain,
    goal: BisectGoal,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<()> {
    let revisions = [vec![0], new_search(chain, context).likely_tries()].concat();
    experiments.prefetch(&states_of(&revisions, chain, context)?, reproducer, goal.stage);
    Ok(())
}

/// Bisects a chain. Of the revisions after the regression it runs a limited number, and all that
/// are `required`.
pub(super) fn bisect<'a>(
    chain: &CommitChain,
    goal: BisectGoal,
    required: &BTreeSet<usize>,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Bisection> {
    let search = new_search(chain, context);
    let mut bisector = Bisector {
        chain,
        goal,
        reproducer,
        context,
        search,
        states: BTreeMap::new(),
        infers: true,
        checks: 0,
    };
    let mut revisions = vec![0];
    revisions
        .extend((goal.starts_at_oldest && !chain.steps.is_empty()).then_some(chain.steps.len()));
    revisions.extend(bisector.inherited(experiments)?);
    let mut stage = goal.stage;
    loop {
        bisector.run(&revisions, stage, experiments)?;
        let end = bisector.search.next();
        (revisions, stage) = match &end {
            NextStep::Try(revision) => {
                let done = bisector.search.tries();
                experiments
                    .emit(Event::Progress { done, total: done + bisector.search.tries_left() });
                let likely = states_of(&bisector.search.likely_tries(), chain, context)?;
                experiments.prefetch(&likely, reproducer, goal.stage);
                (vec![*revision], goal.stage)
            }
            NextStep::NoPass => (Vec::from_iter(bisector.inferred_end_of_failures()), goal.stage),
            NextStep::Settled(step) => {
                bisector.after_settling(*step..step + 1, required, experiments)?
            }
            NextStep::OneOf(steps) => {
                bisector.after_settling(steps.clone(), required, experiments)?
            }
        };
        if !matches!(end, NextStep::Try(_)) {
            experiments.prefetch(&states_of(&revisions, chain, context)?, reproducer, stage);
        }
        if revisions.is_empty() {
            return Ok(Bisection {
                end,
                outcomes: bisector.search.outcomes().clone(),
                states: bisector.states,
            });
        }
    }
}

struct Bisector<'b, 'a> {
    chain: &'b CommitChain,
    goal: BisectGoal<'b>,
    reproducer: &'b Reproducer<'a>,
    context: Context<'b>,
    search: WeightedBisection,
    /// The states of the revisions that were run.
    states: BTreeMap<usize, TreeState>,
    /// Whether outcomes may be inferred. It becomes false once the footprints turn out to miss
    /// something that the test depends on.
    infers: bool,
    /// How many revisions after the regression were run.
    checks: usize,
}

impl<'a> Bisector<'_, 'a> {
    /// The revisions at which the test already ran as an extra test in an earlier investigation.
    fn inherited(&self, experiments: &Experiments<'_, 'a>) -> Result<Vec<usize>> {
        let mut revisions = Vec::from_iter(1..=self.chain.steps.len());
        revisions.retain(|&it| experiments.is_inherited(self.chain.revision(it)));
        let mut states = states_of(&revisions, self.chain, self.context)?.into_iter();
        let has_run = |state| !experiments.runs_at(state, self.reproducer).is_empty();
        revisions.retain(|_| states.next().is_some_and(has_run));
        Ok(revisions)
    }

    fn run(
        &mut self,
        revisions: &[usize],
        stage: Stage,
        experiments: &mut Experiments<'_, 'a>,
    ) -> Result<()> {
        let Self { chain, reproducer, context, .. } = *self;
        for (&revision, state) in revisions.iter().zip(states_of(revisions, chain, context)?) {
            if stage == Stage::CheckLaterRevisions {
                // An earlier check in this batch may have decided the revision, or found a newer
                // pass.
                let mut newer = self.search.outcomes().range(..=revision);
                if newer
                    .any(|(&other, &outcome)| other == revision || outcome == BisectOutcome::Passes)
                {
                    continue;
                }
                self.checks += 1;
            }
            let outcome = experiments.outcome(state, reproducer, stage)?;
            let runs = experiments.sample(state, 1, reproducer, stage)?;
            let run = runs
                .iter()
                .find(|run| reproducer.classify(run.result()) == outcome)
                .unwrap_or(&runs[0]);
            let outcome = if revision == 0 {
                BisectOutcome::Fails
            } else {
                (self.goal.judge)(outcome, run.result())
            };
            if let Some(&inferred) =
                self.search.outcomes().get(&revision).filter(|&&it| it != outcome)
            {
                // The inference was wrong. That is expected if code which no test runs keeps a
                // revision from compiling. But if a pass and a failure differ in nothing that ran
                // or was read, the footprints are incomplete.
                self.infers &= ![inferred, outcome].contains(&BisectOutcome::Passes)
                    || outcome == BisectOutcome::CannotRun;
                self.search.forget_inferred();
            }
            self.search.note(revision, outcome);
            self.states.insert(revision, state);
            if self.infers && run.result().invalid_reason().is_none() {
                self.infer_neighbours(revision, outcome, &run.report.footprint)?;
            }
        }
        Ok(())
    }

    fn infer_neighbours(
        &mut self,
        revision: usize,
        outcome: BisectOutcome,
        footprint: &Footprint,
    ) -> Result<()> {
        // If the test could not run, the reason may be in code that it would never enter.
        let by_files = (outcome == BisectOutcome::CannotRun).then(|| footprint.without_lines());
        let footprint = by_files.as_ref().unwrap_or(footprint);
        // Revisions older than a pass do not matter.
        let oldest =
            if outcome == BisectOutcome::Passes { revision } else { self.chain.steps.len() };
        let directions: [&mut dyn Iterator<Item = usize>; 2] =
            [&mut (0..revision).rev(), &mut (revision + 1..=oldest)];
        for neighbours in directions {
            for neighbour in neighbours.take(MAX_INFERRED) {
                let tested = self.states[&revision];
                let other = self.chain.revision(neighbour);
                if self.search.outcomes().contains_key(&neighbour)
                    || self.context.history.may_affect(footprint, tested, other)?
                {
                    break;
                }
                self.search.infer(neighbour, outcome);
            }
        }
        Ok(())
    }

    /// Code that runs during the build is in no footprint. So before the search gives up, it runs
    /// the oldest revision of each sequence of failures, if that outcome was only inferred.
    fn inferred_end_of_failures(&self) -> Option<usize> {
        let fails =
            |revision| self.search.outcomes().get(&revision).is_some_and(|it| it.is_failure());
        let is_end = |&it: &usize| fails(it) && !fails(it + 1) && !self.states.contains_key(&it);
        let has_tries_left = self.search.tries() < self.context.limits.max_revisions;
        self.search.outcomes().keys().copied().rfind(is_end).filter(|_| has_tries_left)
    }

    /// The revisions that must still run once only these steps lie between a failure and the newest
    /// pass.
    fn after_settling(
        &mut self,
        steps: Range<usize>,
        required: &BTreeSet<usize>,
        experiments: &mut Experiments<'_, 'a>,
    ) -> Result<(Vec<usize>, Stage)> {
        let mut sides = vec![steps.start, steps.end];
        sides.retain(|side| !self.states.contains_key(side));
        if !sides.is_empty() || self.context.is_provisional {
            return Ok((sides, self.goal.stage));
        }
        // If the footprint does not cover the change that broke the test, it may miss a later fix
        // too.
        let after = self.states[&steps.start];
        let before = self.chain.revision(steps.end);
        let run = experiments.first_run(after, self.reproducer, self.goal.stage)?;
        if self.infers && !self.context.history.may_affect(&run.report.footprint, after, before)? {
            self.infers = false;
            self.search.forget_inferred();
        }
        let unknown =
            Vec::from_iter((1..steps.start).filter(|it| !self.search.outcomes().contains_key(it)));
        let limits = self.context.limits;
        let likeliest = || self.search.likeliest_later_pass(steps.start);
        let revisions = if self.checks >= limits.max_revisions {
            Vec::from_iter(unknown.iter().copied().find(|it| required.contains(it)))
        } else if self.checks < LIKELIEST_CHECKS
            && unknown.len() > limits.max_revisions
            && let Some(revision) = likeliest()
        {
            vec![revision]
        } else {
            // Older revisions mostly have less code, so a run decides more older revisions than
            // newer ones.
            let spacing = unknown.len().div_ceil(CHECKS_AT_ONCE).max(1);
            let left = limits.max_revisions - self.checks;
            unknown.iter().copied().step_by(spacing).take(left).collect()
        };
        experiments.emit(Event::Progress { done: self.checks, total: self.checks + unknown.len() });
        Ok((revisions, Stage::CheckLaterRevisions))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_commits_since_a_base_get_most_of_the_weight_and_older_ones_keep_some() {
        for (mut weights, count, wanted) in [
            ([0.0, 1.0, 1.0], 2, [4.0, 5.0, 1.0]),
            ([20.0, 1.0, 1.0], 1, [20.0, 1.0, 1.0]),
            ([1.0, 1.0, 1.0], 0, [1.0, 1.0, 1.0]),
        ] {
            favour_newest(&mut weights, count);
            assert_eq!(weights, wanted);
        }
    }
}
