//! Times and counts real commits for the search.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use etio_git::Id;

use super::counts::Counts;
use super::search::{Measure, RevisionRange, TimedHistory};
use super::statistics::TimePair;
use super::stopwatch::{Stopwatch, Workload};
use crate::answer::ResultSummary;
use crate::error::Result;
use crate::events::{Event, Events, Stage, Update};
use crate::executor::Measurements;
use crate::history::{CommitChain, GitHistory, History};
use crate::monitor::Monitor;
use crate::side::Side;
use crate::state::{Boundary, Overlay, TreeState};

/// Runs one workload at any revision, and remembers what the runs showed.
pub(super) struct TimingExperiments<'t, 'a> {
    pub(super) name: &'t str,
    pub(super) workload: &'t Workload<'a>,
    pub(super) history: &'t GitHistory<'t>,
    pub(super) stopwatch: &'t mut Stopwatch<'a>,
    pub(super) monitor: &'t Monitor<'t>,
    /// The instrumented run of each tree, or `None` if it did not pass.
    pub(super) counted: HashMap<Id, Option<Arc<Measurements>>>,
    pub(super) tried: BTreeSet<Id>,
    /// Why the last revision that did not pass was skipped.
    pub(super) obstacle: Option<ResultSummary>,
    /// The commit that is being confirmed.
    pub(super) suspect: Option<Id>,
    pub(super) stage: Option<Stage>,
}

impl TimingExperiments<'_, '_> {
    pub(super) fn state(&self, commit: Id) -> Result<TreeState> {
        self.history.state(commit, Overlay::TestsAndUntracked)
    }

    pub(super) fn enter(&mut self, stage: Stage) {
        if self.stage.replace(stage) != Some(stage) {
            self.monitor.emit(Event::Stage(stage));
        }
    }

    pub(super) fn passes(&mut self, side: Side, state: TreeState, stage: Stage) -> Result<bool> {
        self.enter(stage);
        let run = self.stopwatch.warm_up(side, state, &self.workload.tests, stage)?;
        let failure = run.report.results.iter().find(|result| !result.is_pass());
        self.obstacle = failure.map(|it| it.summary()).or(self.obstacle.take());
        Ok(failure.is_none())
    }

    pub(super) fn time(
        &mut self,
        states: [TreeState; 2],
        stage: Stage,
    ) -> Result<Option<TimePair>> {
        self.enter(stage);
        self.stopwatch.time(states, self.workload, stage)
    }

    /// An instrumented run, which counts calls and lines. `None` if it does not pass.
    pub(super) fn record(
        &mut self,
        side: Side,
        state: TreeState,
        stage: Stage,
    ) -> Result<Option<Arc<Measurements>>> {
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

    pub(super) fn counts(&self, measured: &Measurements) -> Option<Counts> {
        Counts::of(measured, &self.workload.tests, self.workload.is_command)
    }
}

/// Commits from old to new. Those that change only tests are omitted, since all get the current
/// tests.
pub(super) struct Commits(pub(super) Vec<Id>);

impl Commits {
    pub(super) fn of(chain: &CommitChain) -> Self {
        let newer = chain.steps.iter().rev().map(|step| step.commit);
        Self([chain.oldest].into_iter().chain(newer).collect())
    }

    pub(super) fn whole(&self) -> RevisionRange {
        RevisionRange { old: 0, new: self.0.len() - 1 }
    }

    pub(super) fn boundary(
        &self,
        range: RevisionRange,
        experiments: &TimingExperiments,
    ) -> Result<Boundary> {
        Ok(Boundary::new(
            experiments.state(self.0[range.old])?,
            experiments.state(self.0[range.new])?,
        ))
    }
}

pub(super) struct TimedCommits<'l, 't, 'a> {
    pub(super) commits: &'l Commits,
    pub(super) experiments: &'l mut TimingExperiments<'t, 'a>,
    pub(super) stage: Stage,
}

impl TimedCommits<'_, '_, '_> {
    fn visit(&mut self, index: usize) -> Result<TreeState> {
        self.experiments.tried.insert(self.commits.0[index]);
        self.experiments.state(self.commits.0[index])
    }
}

impl TimedHistory for TimedCommits<'_, '_, '_> {
    fn passes(&mut self, index: usize) -> Result<bool> {
        let state = self.visit(index)?;
        self.experiments.passes(Side::After, state, self.stage)
    }

    fn count(&mut self, index: usize, measure: Measure) -> Result<Option<u64>> {
        let state = self.visit(index)?;
        let measured = self.experiments.record(Side::After, state, self.stage)?;
        Ok(measured.and_then(|it| self.experiments.counts(&it)).map(|counts| counts.total(measure)))
    }

    fn time(&mut self, range: RevisionRange, stage: Stage) -> Result<Option<TimePair>> {
        let states = [self.visit(range.old)?, self.visit(range.new)?];
        self.experiments.time(states, stage)
    }

    fn suspect(&mut self, range: RevisionRange) -> Result<()> {
        let commit = self.commits.0[range.new];
        let history = self.experiments.history;
        self.experiments.stopwatch.swap();
        self.experiments.suspect = (range.new - range.old == 1).then_some(commit);
        if self.experiments.suspect.is_some() {
            let landed = history.with_merges(commit)?.last().copied().unwrap_or(commit);
            let update = Update::Culprit {
                test: self.experiments.name.to_owned(),
                summary: history.revisions.summary(commit)?,
                landed_as: history.revisions.summary(landed)?.commit,
            };
            self.experiments.monitor.emit(update.into());
        }
        Ok(())
    }
}
