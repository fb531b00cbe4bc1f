//! The history of a real repository.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use etio_core::Watcher;
use etio_git::{Change, Commit, Id, Lineage, ObjectStore, Repository, Scratch};
use etio_runs::TestRun;
use etio_syntax::Language;
use etio_text::LineDiff;

use super::diff::Diff;
use super::footprint::Effect;
use super::timeline::MAX_READ_COMMITS;
use super::{
    Age, Boundary, Footprint, Heat, History, HistorySource, Line, Overlay, ReadAhead, State, Step,
    TestEdit, Timeline, authors,
};
use crate::change::{self, Edits, FailingRun, RankedChange};
use crate::dependencies::{self, NewCode};
use crate::error::Result;
use crate::executor::Suite;
use crate::{CommitSummary, Hunk, Upgrade};

/// A test that has been committed for so long, or for so many commits, has been run by somebody.
const LONG_COMMITTED_SECONDS: i64 = 86_400;
const LONG_COMMITTED_COMMITS: usize = 5;
const DEFAULT_BRANCHES: [&str; 5] =
    ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
/// A branch with more commits of its own is a line of development like any other.
const MAX_UNMERGED: usize = 30;
/// The innermost of a failure's stack.
const MAX_FRAMES_TRACED: usize = 3;
const STATEMENT_LINES: u32 = 4;

/// The commits of the scratch repository, and the states that trials make of them.
pub(crate) struct Revisions<'a> {
    pub(crate) objects: ObjectStore,
    /// The working tree, as a commit on top of HEAD.
    pub(crate) today: Commit,
    pub(crate) untracked: BTreeSet<PathBuf>,
    read_ahead: ReadAhead,
    unmerged: OnceCell<Vec<Id>>,
    pub(crate) suite: &'a Suite<'a>,
}

impl<'a> Revisions<'a> {
    pub(crate) fn new(
        scratch: &Scratch,
        read_ahead: ReadAhead,
        suite: &'a Suite<'a>,
    ) -> Result<Self> {
        let objects = scratch.objects().reopen()?;
        Ok(Self {
            objects,
            today: scratch.working_tree().clone(),
            untracked: scratch.untracked().clone(),
            read_ahead,
            unmerged: OnceCell::new(),
            suite,
        })
    }

    pub(crate) fn commit(&self, id: Id) -> Result<Commit> {
        Ok(self.repository().commit(id)?)
    }

    pub(crate) fn summary(&self, id: Id) -> Result<CommitSummary> {
        Ok(CommitSummary::of(&self.commit(id)?, &self.today))
    }

    pub(crate) fn today_state(&self) -> State {
        State::of_working_tree(&self.today, self.suite)
    }

    /// Whether the working tree differs from HEAD in a file of the product that the test ran.
    pub(crate) fn has_uncommitted_edit_of(&self, test: &TestRun) -> Result<bool> {
        let runs = &self.suite.recording.runs;
        let ran =
            BTreeSet::from_iter(test.trace.lines.iter().map(|it| &runs.file_of(it.function).path));
        let Some(&head) = self.today.parents.first() else { return Ok(false) };
        let is_run = |path: &Path| ran.iter().any(|it| path == Path::new(it));
        let changes = self.changes(head, self.today.id)?;
        Ok(changes.iter().any(|it| is_run(it.path()) && !self.is_test_code(it.path())))
    }

    /// The first parents that the default branch lacks, if they are few and some are commits.
    fn unmerged(&self) -> &[Id] {
        let find = || {
            let (repository, today) = (self.repository(), self.today.id);
            let default = DEFAULT_BRANCHES.iter().find_map(|it| repository.resolve(it).ok())?;
            let count = repository.first_parents_since(today, &[default]).ok()?;
            let commits = repository.first_parents(today).take(count).map_while(|it| it.ok());
            (2..=MAX_UNMERGED).contains(&count).then(|| commits.map(|it| it.id).collect())
        };
        self.unmerged.get_or_init(|| find().unwrap_or_default())
    }

    fn is_test_code(&self, path: &Path) -> bool {
        self.suite.test_code.contains(&path.to_string_lossy())
    }

    /// Whether every revision gets today's version of this file, so that its history is no matter.
    fn is_fixed(&self, path: &Path, overlay: Overlay) -> bool {
        overlay != Overlay::OwnTests && self.is_test_code(path)
    }

    /// Without a runner, any untracked file may be the test.
    fn takes_untracked(&self, path: &Path, overlay: Overlay) -> bool {
        match overlay {
            Overlay::TestsAndUntracked => true,
            Overlay::Tests => false,
            Overlay::OwnTests => !self.is_test_code(path) && !self.suite.recording.is_unfollowed(),
        }
    }

    pub(crate) fn state(&self, commit: Id, overlay: Overlay) -> Result<State> {
        if commit == self.today.id {
            return Ok(State { overlay, ..self.today_state() });
        }
        let tree = self.commit(commit)?.tree;
        let is_laid_over = |change: &Change| {
            let is_untracked = change.old.is_none() && self.untracked.contains(change.path());
            self.is_fixed(change.path(), overlay)
                || is_untracked && self.takes_untracked(change.path(), overlay)
        };
        let mut changes = self.repository().changes_without_renames(tree, self.today.tree)?;
        changes.retain(is_laid_over);
        let removed = Vec::from_iter(changes.iter().flat_map(|change| &change.old));
        let added = Vec::from_iter(changes.iter().flat_map(|change| &change.new));
        Ok(State {
            commit,
            tree: self.objects.edit(tree, &removed, &added)?,
            overlay,
            backports_tests: self.suite.recording.may_be_compiled() && overlay != Overlay::OwnTests,
        })
    }

    fn changes(&self, from: Id, to: Id) -> Result<Vec<Change>> {
        Ok(self
            .repository()
            .changes_without_renames(self.commit(from)?.tree, self.commit(to)?.tree)?)
    }
}

impl State {
    pub(crate) fn of_working_tree(today: &Commit, suite: &Suite) -> Self {
        Self {
            commit: today.id,
            tree: today.tree,
            overlay: Overlay::TestsAndUntracked,
            backports_tests: suite.recording.may_be_compiled(),
        }
    }
}

impl HistorySource for Revisions<'_> {
    fn repository(&self) -> &Repository {
        self.objects.repository()
    }

    fn watcher(&self) -> &dyn Watcher {
        self.suite.monitor
    }

    fn read_ahead(&self) -> Option<&ReadAhead> {
        Some(&self.read_ahead)
    }

    fn newest_tree(&self) -> Id {
        self.today.tree
    }

    fn matters(&self, path: &Path, commit: Id, overlay: Overlay) -> bool {
        let is_untracked = commit == self.today.id && self.untracked.contains(path);
        !(self.is_fixed(path, overlay) || is_untracked && self.takes_untracked(path, overlay))
    }
}

/// For one group of failing tests.
pub(crate) struct GitHistory<'a> {
    pub(crate) revisions: &'a Revisions<'a>,
    pub(crate) timeline: &'a Timeline,
    pub(crate) heat: &'a Heat,
    /// The test that the search follows.
    test: &'a TestRun,
    /// By their two trees.
    diffs: RefCell<HashMap<(Id, Id), Rc<Diff>>>,
    changes: RefCell<HashMap<(Id, Id), Rc<change::Change>>>,
    /// The last commit to change its definition: on any branch, and among the first parents.
    written_by: OnceCell<[Option<Id>; 2]>,
    /// Whether two contents differ in code that ran, by those contents and a hash of the lines.
    comparisons: RefCell<HashMap<(Id, Id, u64), bool>>,
}

impl<'a> GitHistory<'a> {
    pub(crate) fn new(
        revisions: &'a Revisions<'a>,
        timeline: &'a Timeline,
        heat: &'a Heat,
        test: &'a TestRun,
    ) -> Self {
        let (diffs, changes, written_by, comparisons) = Default::default();
        Self { revisions, timeline, heat, test, diffs, changes, written_by, comparisons }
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

    /// As [`History::edits`].
    pub(crate) fn change(&self, boundary: Boundary, run: &FailingRun) -> Result<RankedChange<'a>> {
        let (diff, heat) = (self.diff(boundary)?, self.heat.at(self.revisions, boundary.commit())?);
        let is_compiled = self.revisions.suite.recording.may_be_compiled();
        let mut changes = self.changes.borrow_mut();
        let change = changes.entry((boundary.before.tree, boundary.after.tree));
        let change =
            change.or_insert_with(|| Rc::new(change::Change::new(diff, &heat, is_compiled)));
        Ok(RankedChange::new(
            change.clone(),
            heat,
            run.clone(),
            &self.revisions.objects,
            boundary.after,
        ))
    }

    /// These hunks of the line diff, the most suspect first, each with its place in another tree.
    pub(crate) fn describe(
        &self,
        boundary: Boundary,
        hunks: &[usize],
        today: Id,
    ) -> Result<Vec<Hunk>> {
        let (diff, heat) = (self.diff(boundary)?, self.heat.at(self.revisions, boundary.commit())?);
        let described = diff.describe(self.repository(), hunks, today)?;
        let mut by_heat =
            Vec::from_iter(hunks.iter().map(|&it| diff.heat_of(it, &heat)).zip(described));
        by_heat.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(by_heat.into_iter().map(|(_, hunk)| hunk).collect())
    }

    /// The last commit from `newest` back that changed the definition of `test`, or else its file.
    pub(crate) fn last_change_of(&self, test: &TestRun, lineage: Lineage) -> Result<Option<Id>> {
        let Some(file) = test.definition.map(|span| span.file).or(test.file) else {
            return Ok(None);
        };
        let path = self.revisions.suite.recording.runs.file(file).path.as_ref();
        let lines = test.definition.map(|span| span.first..=span.last);
        // Git refuses a file that it does not track, such as a generated one.
        let found = self.repository().last_to_change(self.revisions.today.id, path, lines, lineage);
        // It also fails after Ctrl-C.
        if found.is_err() {
            self.revisions.watcher().check()?;
        }
        Ok(found.unwrap_or_default())
    }

    /// The commit, and then each merge on its way to the main line.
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

    /// Whether any of the changes from a tested tree could have made its run end otherwise.
    fn any_affects(&self, footprint: &Footprint, changes: &[Change]) -> bool {
        let mut undecided = Vec::new();
        for change in changes {
            match footprint.effect(change) {
                Effect::None => {}
                Effect::Possible => return true,
                Effect::DependsOnCode => undecided.push(change),
            }
        }
        undecided.into_iter().any(|change| {
            let (Some(old), Some(new)) = (&change.old, &change.new) else { return true };
            let compare = || match self.repository().contents(change) {
                Ok((old, new)) => footprint.code_differs(change.path(), &old, &new),
                // A partial clone may lack them.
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
    fn today(&self) -> State {
        self.revisions.today_state()
    }

    fn state(&self, commit: Id, overlay: Overlay) -> Result<State> {
        self.revisions.state(commit, overlay)
    }

    fn parents(&self, commit: Id) -> Result<Vec<Id>> {
        Ok(self.revisions.commit(commit)?.parents)
    }

    fn main_line(&self) -> Result<Line> {
        let mut line = self.timeline.line(self.heat, self.repository());
        let today = self.revisions.today.id;
        let uncommitted = line.steps.iter().take_while(|step| step.commit == today).count();
        let unmerged = self.revisions.unmerged();
        let own = line.steps.iter().take_while(|step| unmerged.contains(&step.commit)).count();
        for count in [own, uncommitted] {
            line.favour_newest(count);
        }
        Ok(line)
    }

    fn branch(&self, tip: Id, bounds: &[Id], overlay: Overlay) -> Result<Line> {
        let heat = self.heat.at(self.revisions, tip)?;
        let timeline = Timeline::read(self.revisions, tip, bounds, overlay, heat.watched())?;
        Ok(timeline.line(&heat, self.repository()))
    }

    fn path_to(&self, ancestor: Id) -> Result<Option<Vec<Id>>> {
        Ok(self.repository().ancestry_path(self.revisions.today.id, ancestor)?)
    }

    fn may_affect(&self, footprint: &Footprint, tested: State, other: Id) -> Result<bool> {
        self.revisions.watcher().check()?;
        // A partial clone may lack the trees.
        let Ok(mut changes) = self.revisions.changes(tested.commit, other) else { return Ok(true) };
        let matters = |path: &Path, commit| self.revisions.matters(path, commit, tested.overlay);
        changes.retain(|it| matters(it.path(), tested.commit) && matters(it.path(), other));
        Ok(self.any_affects(footprint, &changes))
    }

    fn may_differ(&self, footprint: &Footprint, tested: State, other: State) -> Result<bool> {
        let changes = self.repository().changes_without_renames(tested.tree, other.tree)?;
        Ok(self.any_affects(footprint, &changes))
    }

    fn uses_any_difference(&self, footprint: &Footprint, one: State, other: State) -> Result<bool> {
        let changes = self.repository().changes_without_renames(one.tree, other.tree)?;
        Ok(!footprint.is_complete || changes.iter().any(|change| footprint.uses(change.path())))
    }

    fn test_written_by(&self) -> Result<Option<Id>> {
        Ok(self.written_by()?[0])
    }

    fn last_edits_of_failure(&self) -> Result<Vec<Id>> {
        let (runs, today) = (&self.revisions.suite.recording.runs, self.revisions.today.id);
        let mut edits = Vec::new();
        for frame in self.test.stack().iter().rev().take(MAX_FRAMES_TRACED) {
            let (path, function) =
                (runs.file_of(frame.function).path.as_ref(), runs.function(frame.function));
            // A statement may go on for some lines.
            let lines =
                frame.line..=function.span.last.clamp(frame.line, frame.line + STATEMENT_LINES);
            // Git refuses a file that it does not track.
            let edit =
                self.repository().last_to_change(today, path, Some(lines), Lineage::FirstParents);
            edits.extend(edit.unwrap_or_default().filter(|_| !self.revisions.is_test_code(path)));
        }
        self.revisions.watcher().check()?;
        Ok(edits)
    }

    fn last_test_edit(&self, footprint: &Footprint, tested: Id, bound: Id) -> Result<Option<Id>> {
        // A test may live in a file of the product, which is no test code.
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
        // Without a runner, nothing tells the test from its helpers.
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
        // A backport brings the lines of a build that a test needs.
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
        let hottest = |heat: &Heat| heat.hottest(|path| !self.revisions.is_test_code(path));
        let then = hottest(&self.heat.at(self.revisions, commit)?);
        Ok(then > 0.0 && then >= hottest(self.heat))
    }

    fn age(&self, commit: Id) -> Result<Age> {
        let today = &self.revisions.today;
        let later = self.repository().first_parents_since(today.parents[0], &[commit])?;
        let (time, head) =
            (self.revisions.commit(commit)?.time, self.revisions.commit(today.parents[0])?);
        Ok(Age {
            is_days_old: today.time - time > LONG_COMMITTED_SECONDS,
            is_weeks_before_head: head.time - time > dependencies::LONG_SECONDS,
            is_many_commits_back: later >= LONG_COMMITTED_COMMITS,
        })
    }

    fn hunks(&self, boundary: Boundary) -> Result<Vec<Vec<usize>>> {
        Ok(self.diff(boundary)?.clusters(&self.heat.at(self.revisions, boundary.commit())?))
    }

    fn edits(&self, boundary: Boundary, run: &FailingRun) -> Result<Option<Box<dyn Edits + '_>>> {
        Ok(Some(Box::new(self.change(boundary, run)?)))
    }

    fn revert(&self, boundary: Boundary, hunks: &[usize], target: State) -> Result<Option<State>> {
        let tree = self.diff(boundary)?.revert(&self.revisions.objects, hunks, target.tree)?;
        Ok(tree.map(|tree| State { tree, ..target }))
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
        let (commit, diff) = (boundary.commit(), self.diff(boundary)?);
        let age = || {
            let later = |written| self.repository().first_parents_since(written, &[commit]);
            let is_as_old = self.test_written_by()?.map(later).transpose()?.map(|count| count == 0);
            Ok((is_as_old, self.age(commit)?))
        };
        let (added_lines, files) = (&diff.new_code(hunks, false), &diff.new_code(hunks, true));
        let code = NewCode { commit, added_lines, files, age: &age };
        dependencies::later_upgrade(&code, self.test, self.revisions, self.revisions.suite)
    }

    fn later_edits(&self, boundary: Boundary, hunks: &[usize], steps: &[Step]) -> Result<Vec<Id>> {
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
