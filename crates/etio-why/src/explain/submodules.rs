//! For a culprit that only updates a submodule: finds the submodule's commit that breaks the test.

use etio_git::{File, Id};

use crate::answer::{Hunk, SubmoduleCommit};
use crate::error::Result;
use crate::events::Stage;
use crate::history::{GitHistory, History};
use crate::investigation::{
    BisectOutcome, Context, Experiments, MinimizeCost, NextStep, Reproducer, WeightedBisection,
    minimize_for_all, with_only_hunks,
};
use crate::state::{Boundary, TreeState};

/// How often the test runs on each side of that commit.
const RUNS: usize = 3;

pub(super) struct SubmoduleSearch<'d, 't, 'a> {
    pub(super) reproducer: &'d Reproducer<'a>,
    pub(super) history: &'d GitHistory<'d>,
    pub(super) context: Context<'d>,
    pub(super) experiments: &'d mut Experiments<'t, 'a>,
}

/// The update of a submodule, inside a state that fails.
struct SubmoduleMove {
    around: TreeState,
    link: File,
    good: Id,
}

struct SubmoduleRegression {
    commit: Id,
    boundary: Boundary,
    hunks: Vec<usize>,
}

impl SubmoduleSearch<'_, '_, '_> {
    /// `hunks` are the hunks that break the test at the boundary. The outermost submodule comes
    /// first.
    pub(super) fn commits(
        &mut self,
        mut boundary: Boundary,
        hunks: &[usize],
    ) -> Result<Vec<SubmoduleCommit>> {
        let mut hunks = hunks.to_vec();
        let mut found = Vec::new();
        while let [hunk] = hunks[..]
            && let Some((good, link)) = self.history.diff(boundary)?.submodule_moved_by(hunk)
        {
            let path = link.path.to_string_lossy().into_owned();
            let moved = SubmoduleMove { around: boundary.after, link, good };
            let Some(inner) = self.culprit(moved)? else { break };
            boundary = inner.boundary;
            hunks = inner.hunks;
            let summary = self.history.revisions.summary(inner.commit)?;
            found.push(SubmoduleCommit { path, summary, hunks: self.describe(boundary, &hunks)? });
        }
        Ok(found)
    }

    /// The test may have been fixed and broken again inside the submodule. So a commit only counts
    /// if reverting its hunks fixes the newest commit. If those hunks were rewritten, their new
    /// form must fail by itself, and no later commit may pass.
    fn culprit(&mut self, mut moved: SubmoduleMove) -> Result<Option<SubmoduleRegression>> {
        let Self { history, reproducer, context, .. } = *self;
        while let Some([parent, commit]) = self.bisect(&moved)? {
            let before = self.filled(&moved, parent)?;
            let after = self.filled(&moved, commit)?;
            let boundary = Boundary { before, after, is_partial: true };
            if !self.sides_agree(boundary)? {
                break;
            }
            let hunks = minimize_for_all(
                boundary,
                &[],
                false,
                MinimizeCost::default(),
                reproducer,
                context,
                self.experiments,
            )?
            .hunks;
            let newest = self.filled(&moved, moved.link.content)?;
            let reverted = history.revert(boundary, &hunks, newest)?;
            let found = SubmoduleRegression { commit, boundary, hunks };
            if reverted.map(|it| self.outcome(it)).transpose()? == Some(BisectOutcome::Passes) {
                return Ok(Some(found));
            }
            let count = history.repository().first_parents_since(moved.link.content, &[commit])?;
            let limit = context.limits.max_revisions;
            match self.newest_pass(&moved, count.min(limit))? {
                Some(good) => moved.good = good,
                None if reverted.is_some() || count > limit => break,
                None => {
                    let whole = Boundary { after: newest, ..boundary };
                    let remains = history.hunks_from(whole, boundary)?;
                    let alone =
                        with_only_hunks(whole, &remains, context)?.filter(|_| !remains.is_empty());
                    let outcome = alone.map(|state| self.outcome(state)).transpose()?;
                    return Ok((outcome == Some(BisectOutcome::Fails)).then_some(found));
                }
            }
        }
        Ok(None)
    }

    /// The newest passing commit among the submodule's newest `count` commits.
    fn newest_pass(&mut self, moved: &SubmoduleMove, count: usize) -> Result<Option<Id>> {
        for commit in
            self.history.repository().first_parents(moved.link.content).take(count).skip(1)
        {
            let commit = commit?.id;
            if self.outcome(self.filled(moved, commit)?)? == BisectOutcome::Passes {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }

    fn describe(&self, boundary: Boundary, hunks: &[usize]) -> Result<Vec<Hunk>> {
        let mut hunks = self.history.describe(boundary, hunks, boundary.after.tree)?;
        let runs = self.experiments.runs_at(boundary.after, self.reproducer);
        for hunk in &mut hunks {
            let mut functions = runs.iter().map(|run| &run.report.functions);
            let function = functions.find_map(|it| it.function_at(&hunk.file, hunk.line));
            hunk.function = function.map(|it| it.name.clone());
            hunk.working_tree = None;
        }
        Ok(hunks)
    }

    /// The failing state, with the submodule's link replaced by its files at `commit`.
    fn filled(&self, moved: &SubmoduleMove, commit: Id) -> Result<TreeState> {
        let objects = &self.history.revisions.objects;
        let tree = objects.fill_submodule(moved.around.tree, &moved.link.with_content(commit))?;
        Ok(TreeState { tree, ..moved.around })
    }

    fn outcome(&mut self, state: TreeState) -> Result<BisectOutcome> {
        self.experiments.outcome(state, self.reproducer, Stage::BisectSubmodule)
    }

    /// The last good and the first bad commit. It continues into a merged branch if that fails by
    /// itself.
    fn bisect(&mut self, moved: &SubmoduleMove) -> Result<Option<[Id; 2]>> {
        let repository = self.history.repository();
        let mut tip = moved.link.content;
        let mut bounds = vec![moved.good];
        let mut found = None;
        // A shallow clone of the submodule may lack these commits.
        while let Ok(count @ 1..) = repository.first_parents_since(tip, &bounds) {
            let chain = repository.first_parents(tip).take(count + 1).map_while(|it| it.ok());
            let chain = Vec::from_iter(chain.map(|commit| commit.id));
            if chain.len() <= count
                || self.outcome(self.filled(moved, chain[count])?)? != BisectOutcome::Passes
            {
                break;
            }
            let mut search = WeightedBisection::new(vec![1.0; count], usize::MAX);
            search.note(count, BisectOutcome::Passes);
            while let NextStep::Try(index) = search.next() {
                search.note(index, self.outcome(self.filled(moved, chain[index])?)?);
            }
            let NextStep::Settled(index) = search.next() else { break };
            found = Some([chain[index + 1], chain[index]]);
            let [main, branch] = repository.commit(chain[index])?.parents[..] else { break };
            if !self.outcome(self.filled(moved, branch)?)?.is_failure() {
                break;
            }
            bounds.push(main);
            tip = branch;
        }
        Ok(found)
    }

    fn sides_agree(&mut self, Boundary { before, after, .. }: Boundary) -> Result<bool> {
        let reproducer = self.reproducer;
        let before = self.experiments.sample(before, RUNS, reproducer, Stage::Confirm)?;
        let after = self.experiments.sample(after, RUNS, reproducer, Stage::Confirm)?;
        Ok(before.iter().all(|run| run.result().is_pass())
            && after.iter().all(|run| reproducer.classify(run.result()).is_failure()))
    }
}
