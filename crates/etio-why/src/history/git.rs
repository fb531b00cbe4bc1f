//! Implements [`History`] for a real repository.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use etio_git::{Change, Id, Lineage, Repository};
use etio_runs::TestRun;
use etio_syntax::Language;
use etio_text::LineDiff;

use super::authors;
use super::chain::{ChainStep, CommitChain};
use super::diff::Diff;
use super::footprint::{ChangeEffect, Footprint};
use super::read_ahead::MAX_READ_COMMITS;
use super::revisions::Revisions;
use super::source::HistorySource;
use super::suspiciousness::Suspiciousness;
use super::timeline::Timeline;
use super::{Age, History, TestEdit};
use crate::answer::{Hunk, Upgrade};
use crate::change::{Edits, FailingRun, RankedChange, SyntaxChange};
use crate::dependencies::{self, LONG_FAILURE_SECONDS, NewCode};
use crate::error::Result;
use crate::state::{Boundary, Overlay, TreeState};

/// If a test has been committed for this long, or for this many commits, somebody has run it.
const LONG_COMMITTED_SECONDS: i64 = 86_400;
const LONG_COMMITTED_COMMITS: usize = 5;
/// How many of the innermost frames of a failure's stack are traced to their last edit.
const MAX_FRAMES_TRACED: usize = 3;
const STATEMENT_LINES: u32 = 4;

/// The history as seen by one group of failing tests.
pub(crate) struct GitHistory<'a> {
    pub(crate) revisions: &'a Revisions<'a>,
    pub(crate) timeline: &'a Timeline,
    pub(crate) suspiciousness: &'a Suspiciousness,
    /// The test that the search follows.
    test: &'a TestRun,
    /// Cached by the trees of the two sides.
    diffs: RefCell<HashMap<(Id, Id), Rc<Diff>>>,
    changes: RefCell<HashMap<(Id, Id), Rc<SyntaxChange>>>,
    /// The last commit that changed the test's definition: on any branch, and on the mainline.
    written_by: OnceCell<[Option<Id>; 2]>,
    /// Caches whether two contents differ in executed code, by their ids and a hash of the executed
    /// lines.
    comparisons: RefCell<HashMap<(Id, Id, u64), bool>>,
}

impl<'a> GitHistory<'a> {
    pub(crate) fn new(
        revisions: &'a Revisions<'a>,
        timeline: &'a Timeline,
        suspiciousness: &'a Suspiciousness,
        test: &'a TestRun,
    ) -> Self {
        let (diffs, changes, written_by, comparisons) = Default::default();
        Self { revisions, timeline, suspiciousness, test, diffs, changes, written_by, comparisons }
    }

    pub(crate) fn repository(&self) -> &'a Repository {
        self.revisions.repository()
    }

    pub(crate) fn diff(&self, Boundary { before, after, .. }: Boundary) -> Result<Rc<Diff>> {
        let trees = (before.tree, after.tree);
        if let Some(diff) = self.diffs.borrow().get(&trees) {
            return Ok(diff.clone());
        }
        let diff = Rc::new(Diff::read(self.repository(), before.tree, after.tree)?);
        self.diffs.borrow_mut().insert(trees, diff.clone());
        Ok(diff)
    }

    /// Like [`History::edits`], but returns the concrete type.
    pub(crate) fn change(&self, boundary: Boundary, run: &FailingRun) -> Result<RankedChange<'a>> {
        let diff = self.diff(boundary)?;
        let suspiciousness = self.suspiciousness.at(self.revisions, boundary.commit())?;
        let is_compiled = self.revisions.suite.recording.may_be_compiled();
        let mut changes = self.changes.borrow_mut();
        let change = changes.entry((boundary.before.tree, boundary.after.tree));
        let change = change
            .or_insert_with(|| Rc::new(SyntaxChange::new(diff, &suspiciousness, is_compiled)));
        Ok(RankedChange::new(
            change.clone(),
            suspiciousness,
            run.clone(),
            &self.revisions.objects,
            boundary.after,
        ))
    }

    /// Describes these hunks of the line diff, the most suspicious first, each with its position in
    /// the tree `working_tree`.
    pub(crate) fn describe(
        &self,
        boundary: Boundary,
        hunks: &[usize],
        working_tree: Id,
    ) -> Result<Vec<Hunk>> {
        let diff = self.diff(boundary)?;
        let suspiciousness = self.suspiciousness.at(self.revisions, boundary.commit())?;
        let described = diff.describe(self.repository(), hunks, working_tree)?;
        let mut by_suspiciousness = Vec::from_iter(
            hunks.iter().map(|&it| diff.suspiciousness_of(it, &suspiciousness)).zip(described),
        );
        by_suspiciousness.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(by_suspiciousness.into_iter().map(|(_, hunk)| hunk).collect())
    }

    /// The last commit that changed the definition of `test`, or its file if the definition is
    /// unknown.
    pub(crate) fn last_change_of(&self, test: &TestRun, lineage: Lineage) -> Result<Option<Id>> {
        let Some(file) = test.definition.map(|span| span.file).or(test.file) else {
            return Ok(None);
        };
        let path = self.revisions.suite.recording.runs.file(file).path.as_ref();
        let lines = test.definition.map(|span| span.first..=span.last);
        // Git fails on a file that it does not track, such as a generated one.
        let found =
            self.repository().last_to_change(self.revisions.working_tree.id, path, lines, lineage);
        // Git also fails after Ctrl-C, which must not be ignored.
        if found.is_err() {
            self.revisions.watcher().check()?;
        }
        Ok(found.unwrap_or_default())
    }

    /// The commit, followed by each merge on its way to the mainline.
    pub(crate) fn with_merges(&self, commit: Id) -> Result<Vec<Id>> {
        let mut commits = vec![commit];
        for pair in self.path_to(commit)?.unwrap_or_default().windows(2).rev() {
            if self.parents(pair[0])?[0] != pair[1] {
                commits.push(pair[0]);
            }
        }
        Ok(commits)
    }

    fn written_by(&self) -> Result<[Option<Id>; 2]> {
        if let Some(&known) = self.written_by.get() {
            return Ok(known);
        }
        let anywhere = self.last_change_of(self.test, Lineage::All)?;
        let landed = self.last_change_of(self.test, Lineage::FirstParents)?;
        Ok(*self.written_by.get_or_init(|| [anywhere, landed]))
    }

    /// Whether any of these changes to a tested tree could alter the test's result.
    fn any_affects(&self, footprint: &Footprint, changes: &[Change]) -> bool {
        let mut undecided = Vec::new();
        for change in changes {
            match footprint.effect(change) {
                ChangeEffect::None => {}
                ChangeEffect::Possible => return true,
                ChangeEffect::DependsOnCode => undecided.push(change),
            }
        }
        undecided.into_iter().any(|change| {
            let (Some(old), Some(new)) = (&change.old, &change.new) else { return true };
            let compare = || match self.repository().contents(change) {
                Ok((old, new)) => footprint.code_differs(change.path(), &old, &new),
                // A partial clone may lack the contents.
                Err(_) => true,
            };
            let lines = footprint.lines.get(change.path());
            let lines = BuildHasherDefault::<DefaultHasher>::default().hash_one(lines);
            let mut comparisons = self.comparisons.borrow_mut();
            *comparisons.entry((old.content, new.content, lines)).or_insert_with(compare)
        })
    }

    fn test_code_changes(&self, from: Id, to: Id) -> Result<Vec<Change>> {
        let mut changes = self.revisions.changes(from, to)?;
        changes.retain(|change| self.revisions.is_test_code(change.path()));
        Ok(changes)
    }
}

impl History for GitHistory<'_> {
    fn working_tree(&self) -> TreeState {
        self.revisions.working_tree_state()
    }

    fn state(&self, commit: Id, overlay: Overlay) -> Result<TreeState> {
        self.revisions.state(commit, overlay)
    }

    fn parents(&self, commit: Id) -> Result<Vec<Id>> {
        Ok(self.revisions.commit(commit)?.parents)
    }

    fn mainline(&self) -> Result<CommitChain> {
        let mut chain = self.timeline.chain(self.suspiciousness, self.repository());
        let working_tree = self.revisions.working_tree.id;
        let uncommitted = chain.steps.iter().take_while(|step| step.commit == working_tree).count();
        let unmerged = self.revisions.unmerged();
        let own = chain.steps.iter().take_while(|step| unmerged.contains(&step.commit)).count();
        for count in [own, uncommitted] {
            chain.favour_newest(count);
        }
        Ok(chain)
    }

    fn branch(&self, tip: Id, bounds: &[Id], overlay: Overlay) -> Result<CommitChain> {
        let suspiciousness = self.suspiciousness.at(self.revisions, tip)?;
        let timeline =
            Timeline::read(self.revisions, tip, bounds, overlay, suspiciousness.watched())?;
        Ok(timeline.chain(&suspiciousness, self.repository()))
    }

    fn path_to(&self, ancestor: Id) -> Result<Option<Vec<Id>>> {
        Ok(self.repository().ancestry_path(self.revisions.working_tree.id, ancestor)?)
    }

    fn may_affect(&self, footprint: &Footprint, tested: TreeState, other: Id) -> Result<bool> {
        self.revisions.watcher().check()?;
        // A partial clone may lack the trees.
        let Ok(mut changes) = self.revisions.changes(tested.commit, other) else { return Ok(true) };
        let matters = |path: &Path, commit| self.revisions.matters(path, commit, tested.overlay);
        changes.retain(|it| matters(it.path(), tested.commit) && matters(it.path(), other));
        Ok(self.any_affects(footprint, &changes))
    }

    fn may_differ(
        &self,
        footprint: &Footprint,
        tested: TreeState,
        other: TreeState,
    ) -> Result<bool> {
        let changes = self.repository().changes_without_renames(tested.tree, other.tree)?;
        Ok(self.any_affects(footprint, &changes))
    }

    fn uses_any_difference(
        &self,
        footprint: &Footprint,
        one: TreeState,
        other: TreeState,
    ) -> Result<bool> {
        let changes = self.repository().changes_without_renames(one.tree, other.tree)?;
        Ok(!footprint.is_complete || changes.iter().any(|change| footprint.uses(change.path())))
    }

    fn test_written_by(&self) -> Result<Option<Id>> {
        Ok(self.written_by()?[0])
    }

    fn last_edits_of_failure(&self) -> Result<Vec<Id>> {
        let runs = &self.revisions.suite.recording.runs;
        let working_tree = self.revisions.working_tree.id;
        let mut edits = Vec::new();
        for frame in self.test.stack().iter().rev().take(MAX_FRAMES_TRACED) {
            let path = runs.file_of(frame.function).path.as_ref();
            let function = runs.function(frame.function);
            // A statement may continue for several lines.
            let lines =
                frame.line..=function.span.last.clamp(frame.line, frame.line + STATEMENT_LINES);
            // Git fails on a file that it does not track.
            let edit = self.repository().last_to_change(
                working_tree,
                path,
                Some(lines),
                Lineage::FirstParents,
            );
            edits.extend(edit.unwrap_or_default().filter(|_| !self.revisions.is_test_code(path)));
        }
        self.revisions.watcher().check()?;
        Ok(edits)
    }

    fn last_test_edit(&self, footprint: &Footprint, tested: Id, bound: Id) -> Result<Option<Id>> {
        // A test may be defined in a file of product code, whose edits do not count as test code.
        let [_, written] = self.written_by()?;
        let count = self.repository().first_parents_since(tested, &[bound])?;
        for commit in self.repository().first_parents(tested).take(count.min(MAX_READ_COMMITS)) {
            let commit = commit?;
            let Some(&parent) = commit.parents.first() else { break };
            if written == Some(commit.id)
                || !self.test_code_changes(commit.id, parent)?.is_empty()
                    && self.any_affects(footprint, &self.test_code_changes(tested, parent)?)
            {
                return Ok(Some(commit.id));
            }
        }
        Ok(None)
    }

    fn test_edit(&self, before: Id, after: Id) -> Result<Option<TestEdit>> {
        let changes_definition = self.written_by()?.contains(&Some(after));
        let changes = self.test_code_changes(before, after)?;
        let mut only_adds = !changes.is_empty();
        for change in &changes {
            let (old, new) = self.repository().contents(change)?;
            only_adds &= LineDiff::new(&old, &new).hunks().iter().all(|hunk| hunk.old.is_empty());
        }
        // Without a known runner, the test cannot be told apart from its helpers.
        let is_fixture = |change: &Change| {
            self.test.definition.is_some()
                && Language::of_path(&change.path().to_string_lossy()).is_some()
        };
        let adds_examples = only_adds && !changes.iter().any(is_fixture);
        let edit =
            TestEdit { changes_the_test_itself: changes_definition || adds_examples, only_adds };
        Ok((changes_definition || !changes.is_empty()).then_some(edit))
    }

    fn settings_changed_by(&self, commit: Id, footprint: &Footprint) -> Result<Option<PathBuf>> {
        // For compiled code, backporting already copies the lines of build files that the test
        // needs.
        let is_compiled = self.revisions.suite.recording.may_be_compiled();
        let Some(parent) = self.parents(commit)?.first().copied().filter(|_| !is_compiled) else {
            return Ok(None);
        };
        let holds_settings = |path: &&Path| {
            footprint.files_read.contains(*path)
                && !self.revisions.is_test_code(path)
                && Language::of_path(&path.to_string_lossy()).is_none()
        };
        let changes = self.revisions.changes(parent, commit)?;
        Ok(changes.iter().map(Change::path).find(holds_settings).map(Path::to_owned))
    }

    fn has_suspect_code(&self, commit: Id) -> Result<bool> {
        let max_score = |suspiciousness: &Suspiciousness| {
            suspiciousness.max_score(|path| !self.revisions.is_test_code(path))
        };
        let at_commit = max_score(&self.suspiciousness.at(self.revisions, commit)?);
        Ok(at_commit > 0.0 && at_commit >= max_score(self.suspiciousness))
    }

    fn age(&self, commit: Id) -> Result<Age> {
        let working_tree = &self.revisions.working_tree;
        let later = self.repository().first_parents_since(working_tree.parents[0], &[commit])?;
        let time = self.revisions.commit(commit)?.time;
        let head = self.revisions.commit(working_tree.parents[0])?;
        Ok(Age {
            is_days_old: working_tree.time - time > LONG_COMMITTED_SECONDS,
            is_weeks_before_head: head.time - time > LONG_FAILURE_SECONDS,
            is_many_commits_back: later >= LONG_COMMITTED_COMMITS,
        })
    }

    fn hunks(&self, boundary: Boundary) -> Result<Vec<Vec<usize>>> {
        Ok(self
            .diff(boundary)?
            .clusters(&self.suspiciousness.at(self.revisions, boundary.commit())?))
    }

    fn edits(&self, boundary: Boundary, run: &FailingRun) -> Result<Option<Box<dyn Edits + '_>>> {
        Ok(Some(Box::new(self.change(boundary, run)?)))
    }

    fn revert(
        &self,
        boundary: Boundary,
        hunks: &[usize],
        target: TreeState,
    ) -> Result<Option<TreeState>> {
        let tree = self.diff(boundary)?.revert(&self.revisions.objects, hunks, target.tree)?;
        Ok(tree.map(|tree| TreeState { tree, ..target }))
    }

    fn hunks_from(&self, whole: Boundary, part: Boundary) -> Result<Vec<usize>> {
        Ok(self.diff(whole)?.hunks_from(&*self.diff(part)?))
    }

    fn test_code_hunks(&self, boundary: Boundary) -> Result<Vec<usize>> {
        let diff = self.diff(boundary)?;
        let is_test_code =
            |&number: &usize| self.revisions.is_test_code(diff.hunk(number).0.path());
        Ok((0..diff.hunk_count()).filter(is_test_code).collect())
    }

    fn later_upgrade(&self, boundary: Boundary, hunks: &[usize]) -> Result<Option<Upgrade>> {
        let commit = boundary.commit();
        let diff = self.diff(boundary)?;
        let age = || {
            let later = |written| self.repository().first_parents_since(written, &[commit]);
            let is_as_old = self.test_written_by()?.map(later).transpose()?.map(|count| count == 0);
            Ok((is_as_old, self.age(commit)?))
        };
        let added_lines = &diff.new_code(hunks, false);
        let files = &diff.new_code(hunks, true);
        let code = NewCode { commit, added_lines, files, age: &age };
        dependencies::later_upgrade(&code, self.test, self.revisions, self.revisions.suite)
    }

    fn later_edits(
        &self,
        boundary: Boundary,
        hunks: &[usize],
        steps: &[ChainStep],
    ) -> Result<Vec<Id>> {
        authors::later_edits(self.repository(), &*self.diff(boundary)?, hunks, steps)
    }

    fn authors(
        &self,
        boundary: Boundary,
        hunks: &[usize],
        since: Id,
        until: Id,
    ) -> Result<Vec<Id>> {
        authors::authors(self.repository(), &*self.diff(boundary)?, hunks, since, until)
    }
}
