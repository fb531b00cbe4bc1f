//! For a culprit that only moves a submodule: the commit of that submodule which breaks the test.

use etio_git::{File, Id};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::history::{Boundary, GitHistory, History, State};
use crate::investigation::{
    Context, Next, Reproducer, Search, Seen, Spent, Trials, minimize_for_all, with_only,
};
use crate::{CommitSummary, Hunk, Stage};

/// So often the test runs on each side of such a commit.
const RUNS: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SubmoduleCommit {
    /// Of the submodule, from the project's root, as are the files of the hunks.
    pub path: String,
    #[serde(flatten)]
    pub summary: CommitSummary,
    pub hunks: Vec<Hunk>,
}

pub(super) struct Descent<'d, 't, 'a> {
    pub(super) reproducer: &'d Reproducer<'a>,
    pub(super) history: &'d GitHistory<'d>,
    pub(super) context: Context<'d>,
    pub(super) trials: &'d mut Trials<'t, 'a>,
}

/// A submodule within a state that fails.
struct Move {
    around: State,
    link: File,
    good: Id,
}

struct Break {
    commit: Id,
    boundary: Boundary,
    hunks: Vec<usize>,
}

impl Descent<'_, '_, '_> {
    /// `hunks` are those that break the test at the boundary. The outermost submodule comes first.
    pub(super) fn commits(
        &mut self,
        mut boundary: Boundary,
        hunks: &[usize],
    ) -> Result<Vec<SubmoduleCommit>> {
        let (mut hunks, mut found) = (hunks.to_vec(), Vec::new());
        while let [hunk] = hunks[..]
            && let Some((good, link)) = self.history.diff(boundary)?.submodule_moved_by(hunk)
        {
            let path = link.path.to_string_lossy().into_owned();
            let moved = Move { around: boundary.after, link, good };
            let Some(inner) = self.culprit(moved)? else { break };
            (boundary, hunks) = (inner.boundary, inner.hunks);
            let summary = self.history.revisions.summary(inner.commit)?;
            found.push(SubmoduleCommit { path, summary, hunks: self.describe(boundary, &hunks)? });
        }
        Ok(found)
    }

    /// A later commit may have fixed a break, and another have made the next. So a commit counts if
    /// reverting its hunks fixes the newest one. If those were rewritten, what has become of them must
    /// fail by itself, and no later commit pass.
    fn culprit(&mut self, mut moved: Move) -> Result<Option<Break>> {
        let Self { history, reproducer, context, .. } = *self;
        while let Some([parent, commit]) = self.bisect(&moved)? {
            let (before, after) = (self.filled(&moved, parent)?, self.filled(&moved, commit)?);
            let boundary = Boundary { before, after, is_partial: true };
            if !self.sides_hold(boundary)? {
                break;
            }
            let hunks = minimize_for_all(
                boundary,
                &[],
                false,
                Spent::default(),
                reproducer,
                context,
                self.trials,
            )?
            .hunks;
            let newest = self.filled(&moved, moved.link.content)?;
            let reverted = history.revert(boundary, &hunks, newest)?;
            let found = Break { commit, boundary, hunks };
            if reverted.map(|it| self.outcome(it)).transpose()? == Some(Seen::Passes) {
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
                        with_only(whole, &remains, context)?.filter(|_| !remains.is_empty());
                    let seen = alone.map(|state| self.outcome(state)).transpose()?;
                    return Ok((seen == Some(Seen::Fails)).then_some(found));
                }
            }
        }
        Ok(None)
    }

    /// Among so many of the submodule's newest commits.
    fn newest_pass(&mut self, moved: &Move, count: usize) -> Result<Option<Id>> {
        for commit in
            self.history.repository().first_parents(moved.link.content).take(count).skip(1)
        {
            let commit = commit?.id;
            if self.outcome(self.filled(moved, commit)?)? == Seen::Passes {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }

    fn describe(&self, boundary: Boundary, hunks: &[usize]) -> Result<Vec<Hunk>> {
        let mut hunks = self.history.describe(boundary, hunks, boundary.after.tree)?;
        let runs = self.trials.runs_at(boundary.after, self.reproducer);
        for hunk in &mut hunks {
            let mut functions = runs.iter().map(|run| &run.report.functions);
            let function = functions.find_map(|it| it.function_at(&hunk.file, hunk.line));
            hunk.function = function.map(|it| it.name.clone());
            hunk.today = None;
        }
        Ok(hunks)
    }

    /// With the submodule's files at that commit in place of the link to it.
    fn filled(&self, moved: &Move, commit: Id) -> Result<State> {
        let objects = &self.history.revisions.objects;
        let tree = objects.fill_submodule(moved.around.tree, &moved.link.with_content(commit))?;
        Ok(State { tree, ..moved.around })
    }

    fn outcome(&mut self, state: State) -> Result<Seen> {
        self.trials.outcome(state, self.reproducer, Stage::BisectSubmodule)
    }

    /// The two sides of the break, within a merged branch if that fails by itself.
    fn bisect(&mut self, moved: &Move) -> Result<Option<[Id; 2]>> {
        let repository = self.history.repository();
        let (mut tip, mut bounds, mut found) = (moved.link.content, vec![moved.good], None);
        // A shallow clone of the submodule may lack these commits.
        while let Ok(count @ 1..) = repository.first_parents_since(tip, &bounds) {
            let line = repository.first_parents(tip).take(count + 1).map_while(|it| it.ok());
            let line = Vec::from_iter(line.map(|commit| commit.id));
            if line.len() <= count
                || self.outcome(self.filled(moved, line[count])?)? != Seen::Passes
            {
                break;
            }
            let mut search = Search::new(vec![1.0; count], usize::MAX);
            search.note(count, Seen::Passes);
            while let Next::Try(place) = search.next() {
                search.note(place, self.outcome(self.filled(moved, line[place])?)?);
            }
            let Next::Settled(place) = search.next() else { break };
            found = Some([line[place + 1], line[place]]);
            let [main, branch] = repository.commit(line[place])?.parents[..] else { break };
            if !self.outcome(self.filled(moved, branch)?)?.is_failure() {
                break;
            }
            bounds.push(main);
            tip = branch;
        }
        Ok(found)
    }

    fn sides_hold(&mut self, Boundary { before, after, .. }: Boundary) -> Result<bool> {
        let reproducer = self.reproducer;
        let before = self.trials.sample(before, RUNS, reproducer, Stage::Confirm)?;
        let after = self.trials.sample(after, RUNS, reproducer, Stage::Confirm)?;
        Ok(before.iter().all(|run| run.result().is_pass())
            && after.iter().all(|run| reproducer.classify(run.result()).is_failure()))
    }
}
