//! Finds the newest revision of a line at which the test passes.
//!
//! A run also settles the neighbouring revisions that differ in nothing that it ran or read. Once a
//! pass and a failure lie side by side, every newer revision that is not settled in this way is run,
//! since the test may have been fixed and broken again.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::search::{Next, Search};
use super::{Context, Reproducer, Seen, Trials};
use crate::error::Result;
use crate::executor::TestResult;
use crate::history::{Footprint, Line, State, Step};
use crate::{Event, Stage};

/// A commit that remembered results point to outweighs all others.
const HINT_WEIGHT: f64 = 1000.0;
/// The commits since a base weigh at least so many times as much as all older ones.
const BASE_ODDS: f64 = 9.0;
/// One run settles at most so many revisions in each direction.
const MAX_INFERRED: usize = 2000;
/// If the newer revisions may be too many to run, the first few are those likeliest to pass.
const LIKELIEST_CHECKS: usize = 4;
/// So many are chosen together, far apart, so that they can run side by side.
const CHECKS_AT_ONCE: usize = 2;

/// What a bisection looks for.
#[derive(Clone, Copy)]
pub(super) struct Goal<'g> {
    pub(super) stage: Stage,
    /// Turns a result into what the search should take it for.
    pub(super) judge: &'g dyn Fn(Seen, &TestResult) -> Seen,
    /// The oldest revision is expected to pass, so it is tried first.
    pub(super) starts_at_oldest: bool,
}

impl Goal<'_> {
    pub(super) fn on_main_line(line: &Line, context: Context) -> Self {
        let starts_at_oldest = context.good == Some(line.oldest);
        Self { stage: Stage::Bisect, judge: &|seen, _| seen, starts_at_oldest }
    }

    /// Where the test code or the rest of the project is not today's, neither is the message.
    pub(super) fn any_failure(stage: Stage, starts_at_oldest: bool) -> Self {
        let judge =
            &|seen: Seen, _: &TestResult| if seen.is_failure() { Seen::Fails } else { seen };
        Self { stage, judge, starts_at_oldest }
    }
}

pub(super) struct Bisection {
    pub(super) end: Next,
    /// By the number of the revision, whether it was run or inferred.
    pub(super) seen: BTreeMap<usize, Seen>,
    /// Those that were run.
    pub(super) states: BTreeMap<usize, State>,
}

impl Bisection {
    /// How many of the revisions that are newer than this one have no result.
    pub(super) fn unknown_before(&self, revision: usize) -> usize {
        revision - self.seen.range(..revision).count()
    }
}

fn new_search(line: &Line, context: Context) -> Search {
    let weight = |step: &Step| {
        step.weight + if context.hints.contains(&step.commit) { HINT_WEIGHT } else { 0.0 }
    };
    let mut weights = Vec::from_iter(line.steps.iter().map(weight));
    if let Some(since_base) = line.steps.iter().position(|it| Some(it.commit) == context.base) {
        favour_newest(&mut weights, since_base);
    }
    Search::new(weights, context.limits.max_revisions)
}

fn favour_newest(weights: &mut [f64], count: usize) {
    let (newer, older) = weights.split_at_mut(count);
    let lacking = BASE_ODDS * older.iter().sum::<f64>() - newer.iter().sum::<f64>();
    newer.iter_mut().for_each(|weight| *weight += lacking.max(0.0) / count as f64);
}

fn states_of(revisions: &[usize], line: &Line, context: Context) -> Result<Vec<State>> {
    revisions.iter().map(|&it| context.history.state(line.revision(it), line.overlay)).collect()
}

/// For a line whose newest revision has yet to show that it fails.
pub(super) fn anticipate_start<'a>(
    line: &Line,
    goal: Goal,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<()> {
    let revisions = [vec![0], new_search(line, context).likely_tries()].concat();
    trials.anticipate(&states_of(&revisions, line, context)?, reproducer, goal.stage);
    Ok(())
}

/// Of the revisions after the break it runs a limited number, and the `required` ones.
pub(super) fn bisect<'a>(
    line: &Line,
    goal: Goal,
    required: &BTreeSet<usize>,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Bisection> {
    let search = new_search(line, context);
    let mut bisector = Bisector {
        line,
        goal,
        reproducer,
        context,
        search,
        states: BTreeMap::new(),
        infers: true,
        checks: 0,
    };
    let mut revisions = vec![0];
    revisions.extend((goal.starts_at_oldest && !line.steps.is_empty()).then_some(line.steps.len()));
    revisions.extend(bisector.inherited(trials)?);
    let mut stage = goal.stage;
    loop {
        bisector.run(&revisions, stage, trials)?;
        let end = bisector.search.next();
        (revisions, stage) = match &end {
            Next::Try(revision) => {
                let done = bisector.search.tries();
                trials.emit(Event::Progress { done, total: done + bisector.search.tries_left() });
                let likely = states_of(&bisector.search.likely_tries(), line, context)?;
                trials.anticipate(&likely, reproducer, goal.stage);
                (vec![*revision], goal.stage)
            }
            Next::NoPass => (Vec::from_iter(bisector.inferred_end_of_failures()), goal.stage),
            Next::Settled(step) => bisector.after_settling(*step..step + 1, required, trials)?,
            Next::Among(steps) => bisector.after_settling(steps.clone(), required, trials)?,
        };
        if !matches!(end, Next::Try(_)) {
            trials.anticipate(&states_of(&revisions, line, context)?, reproducer, stage);
        }
        if revisions.is_empty() {
            return Ok(Bisection {
                end,
                seen: bisector.search.seen().clone(),
                states: bisector.states,
            });
        }
    }
}

struct Bisector<'b, 'a> {
    line: &'b Line,
    goal: Goal<'b>,
    reproducer: &'b Reproducer<'a>,
    context: Context<'b>,
    search: Search,
    /// Of the revisions that were run.
    states: BTreeMap<usize, State>,
    /// False once the footprints are seen to miss something that the test depends on.
    infers: bool,
    /// How many revisions after the break were run.
    checks: usize,
}

impl<'a> Bisector<'_, 'a> {
    /// The revisions at which the test ran as a bystander of an earlier investigation.
    fn inherited(&self, trials: &Trials<'_, 'a>) -> Result<Vec<usize>> {
        let mut revisions = Vec::from_iter(1..=self.line.steps.len());
        revisions.retain(|&it| trials.is_inherited(self.line.revision(it)));
        let mut states = states_of(&revisions, self.line, self.context)?.into_iter();
        let has_run = |state| !trials.runs_at(state, self.reproducer).is_empty();
        revisions.retain(|_| states.next().is_some_and(has_run));
        Ok(revisions)
    }

    fn run(
        &mut self,
        revisions: &[usize],
        stage: Stage,
        trials: &mut Trials<'_, 'a>,
    ) -> Result<()> {
        let Self { line, reproducer, context, .. } = *self;
        for (&revision, state) in revisions.iter().zip(states_of(revisions, line, context)?) {
            if stage == Stage::CheckLaterRevisions {
                // An earlier one of these may have settled it, or found a newer pass.
                if self
                    .search
                    .seen()
                    .range(..=revision)
                    .any(|(&other, &seen)| other == revision || seen == Seen::Passes)
                {
                    continue;
                }
                self.checks += 1;
            }
            let seen = trials.outcome(state, reproducer, stage)?;
            let runs = trials.sample(state, 1, reproducer, stage)?;
            let run = runs
                .iter()
                .find(|run| reproducer.classify(run.result()) == seen)
                .unwrap_or(&runs[0]);
            let seen =
                if revision == 0 { Seen::Fails } else { (self.goal.judge)(seen, run.result()) };
            if let Some(&inferred) = self.search.seen().get(&revision).filter(|&&it| it != seen) {
                // Code that no test runs can still keep a revision from compiling. But if a pass and a
                // failure differ in nothing that ran or was read, the footprints miss something.
                self.infers &= ![inferred, seen].contains(&Seen::Passes) || seen == Seen::CannotRun;
                self.search.forget_inferred();
            }
            self.search.note(revision, seen);
            self.states.insert(revision, state);
            if self.infers && run.result().invalid_reason().is_none() {
                self.infer_neighbours(revision, seen, &run.report.footprint)?;
            }
        }
        Ok(())
    }

    fn infer_neighbours(
        &mut self,
        revision: usize,
        seen: Seen,
        footprint: &Footprint,
    ) -> Result<()> {
        // What keeps a test from running may lie in code that it would never enter.
        let by_files = (seen == Seen::CannotRun).then(|| footprint.without_lines());
        let footprint = by_files.as_ref().unwrap_or(footprint);
        // Nothing that is older than a pass is of interest.
        let oldest = if seen == Seen::Passes { revision } else { self.line.steps.len() };
        let directions: [&mut dyn Iterator<Item = usize>; 2] =
            [&mut (0..revision).rev(), &mut (revision + 1..=oldest)];
        for neighbours in directions {
            for neighbour in neighbours.take(MAX_INFERRED) {
                let (tested, other) = (self.states[&revision], self.line.revision(neighbour));
                if self.search.seen().contains_key(&neighbour)
                    || self.context.history.may_affect(footprint, tested, other)?
                {
                    break;
                }
                self.search.infer(neighbour, seen);
            }
        }
        Ok(())
    }

    /// Code that runs as the project is built is in no footprint. So before the search gives up, it
    /// runs the oldest revision of each stretch of failures, if that one was only inferred.
    fn inferred_end_of_failures(&self) -> Option<usize> {
        let fails = |revision| self.search.seen().get(&revision).is_some_and(|it| it.is_failure());
        let is_end = |&it: &usize| fails(it) && !fails(it + 1) && !self.states.contains_key(&it);
        let has_tries_left = self.search.tries() < self.context.limits.max_revisions;
        self.search.seen().keys().copied().rfind(is_end).filter(|_| has_tries_left)
    }

    /// What is left to run once these steps lie between a failure and the newest pass.
    fn after_settling(
        &mut self,
        steps: Range<usize>,
        required: &BTreeSet<usize>,
        trials: &mut Trials<'_, 'a>,
    ) -> Result<(Vec<usize>, Stage)> {
        let mut sides = vec![steps.start, steps.end];
        sides.retain(|side| !self.states.contains_key(side));
        if !sides.is_empty() || self.context.is_provisional {
            return Ok((sides, self.goal.stage));
        }
        // If the footprint does not show what the break changed, it may not show a fix either.
        let (after, before) = (self.states[&steps.start], self.line.revision(steps.end));
        let run = trials.first_run(after, self.reproducer, self.goal.stage)?;
        if self.infers && !self.context.history.may_affect(&run.report.footprint, after, before)? {
            self.infers = false;
            self.search.forget_inferred();
        }
        let unknown =
            Vec::from_iter((1..steps.start).filter(|it| !self.search.seen().contains_key(it)));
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
            // Going back, code mostly disappears, so a run settles more older revisions than newer ones.
            let spacing = unknown.len().div_ceil(CHECKS_AT_ONCE).max(1);
            let left = limits.max_revisions - self.checks;
            unknown.iter().copied().step_by(spacing).take(left).collect()
        };
        trials.emit(Event::Progress { done: self.checks, total: self.checks + unknown.len() });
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
