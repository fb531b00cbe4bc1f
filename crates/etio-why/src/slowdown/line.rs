//! A line of real commits, as the search times it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use etio_git::Id;

use super::counts::Counts;
use super::search::{Measure, Range, Timeline};
use super::statistics::Pair;
use super::stopwatch::{Side, Stopwatch, Workload};
use crate::error::Result;
use crate::executor::Measured;
use crate::history::{Boundary, GitHistory, History, Line, Overlay, State};
use crate::monitor::Monitor;
use crate::{Event, Events, ResultSummary, Stage, Update};

/// All that the search for one slowdown works with.
pub(super) struct Trials<'t, 'a> {
    pub(super) name: &'t str,
    pub(super) workload: &'t Workload<'a>,
    pub(super) history: &'t GitHistory<'t>,
    pub(super) stopwatch: &'t mut Stopwatch<'a>,
    pub(super) monitor: &'t Monitor<'t>,
    /// By tree: the run under the probe, if it passed.
    pub(super) counted: HashMap<Id, Option<Arc<Measured>>>,
    pub(super) tried: BTreeSet<Id>,
    /// Why the last revision that did not pass was skipped.
    pub(super) obstacle: Option<ResultSummary>,
    /// The commit that is being confirmed.
    pub(super) suspect: Option<Id>,
    pub(super) stage: Option<Stage>,
}

impl Trials<'_, '_> {
    pub(super) fn state(&self, commit: Id) -> Result<State> {
        self.history.state(commit, Overlay::TestsAndUntracked)
    }

    pub(super) fn enter(&mut self, stage: Stage) {
        if self.stage.replace(stage) != Some(stage) {
            self.monitor.emit(Event::Stage(stage));
        }
    }

    pub(super) fn passes(&mut self, side: Side, state: State, stage: Stage) -> Result<bool> {
        self.enter(stage);
        let run = self.stopwatch.warm_up(side, state, &self.workload.tests, stage)?;
        let failure = run.report.results.iter().find(|result| !result.is_pass());
        self.obstacle = failure.map(|it| it.summary()).or(self.obstacle.take());
        Ok(failure.is_none())
    }

    pub(super) fn time(&mut self, states: [State; 2], stage: Stage) -> Result<Option<Pair>> {
        self.enter(stage);
        self.stopwatch.time(states, self.workload, stage)
    }

    /// A run under the probe. `None` if it does not pass.
    pub(super) fn record(
        &mut self,
        side: Side,
        state: State,
        stage: Stage,
    ) -> Result<Option<Arc<Measured>>> {
        if !self.counted.contains_key(&state.tree) {
            self.enter(stage);
            let tests = &self.workload.tests;
            let run = self.stopwatch.count(side, state, tests, stage)?;
            let failure = run.report.results.iter().find(|result| !result.is_pass());
            self.obstacle = failure.map(|it| it.summary()).or(self.obstacle.take());
            self.counted.insert(state.tree, run.passes_all(tests).then(|| run.measured()));
        }
        Ok(self.counted[&state.tree].clone())
    }

    pub(super) fn counts(&self, measured: &Measured) -> Option<Counts> {
        Counts::of(measured, &self.workload.tests, self.workload.is_command)
    }
}

/// From old to new. Commits that change only tests are left out, since all get today's.
pub(super) struct Commits(pub(super) Vec<Id>);

impl Commits {
    pub(super) fn of(line: &Line) -> Self {
        let newer = line.steps.iter().rev().map(|step| step.commit);
        Self([line.oldest].into_iter().chain(newer).collect())
    }

    pub(super) fn whole(&self) -> Range {
        Range { old: 0, new: self.0.len() - 1 }
    }

    pub(super) fn boundary(&self, range: Range, trials: &Trials) -> Result<Boundary> {
        Ok(Boundary::new(trials.state(self.0[range.old])?, trials.state(self.0[range.new])?))
    }
}

pub(super) struct TimedLine<'l, 't, 'a> {
    pub(super) commits: &'l Commits,
    pub(super) trials: &'l mut Trials<'t, 'a>,
    pub(super) stage: Stage,
}

impl TimedLine<'_, '_, '_> {
    fn visit(&mut self, place: usize) -> Result<State> {
        self.trials.tried.insert(self.commits.0[place]);
        self.trials.state(self.commits.0[place])
    }
}

impl Timeline for TimedLine<'_, '_, '_> {
    fn passes(&mut self, place: usize) -> Result<bool> {
        let state = self.visit(place)?;
        self.trials.passes(Side::After, state, self.stage)
    }

    fn count(&mut self, place: usize, measure: Measure) -> Result<Option<u64>> {
        let state = self.visit(place)?;
        let measured = self.trials.record(Side::After, state, self.stage)?;
        Ok(measured.and_then(|it| self.trials.counts(&it)).map(|counts| counts.total(measure)))
    }

    fn time(&mut self, range: Range, stage: Stage) -> Result<Option<Pair>> {
        let states = [self.visit(range.old)?, self.visit(range.new)?];
        self.trials.time(states, stage)
    }

    fn suspect(&mut self, range: Range) -> Result<()> {
        let (commit, history) = (self.commits.0[range.new], self.trials.history);
        self.trials.stopwatch.swap();
        self.trials.suspect = (range.new - range.old == 1).then_some(commit);
        if self.trials.suspect.is_some() {
            let landed = history.with_merges(commit)?.last().copied().unwrap_or(commit);
            let update = Update::Culprit {
                test: self.trials.name.to_owned(),
                summary: history.revisions.summary(commit)?,
                landed_as: history.revisions.summary(landed)?.commit,
            };
            self.trials.monitor.emit(update.into());
        }
        Ok(())
    }
}
