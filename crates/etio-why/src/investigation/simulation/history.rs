//! Implements [`History`] for a generated history. Each file is one hunk.

use std::cell::RefCell;
use std::collections::HashMap;

use etio_git::Id;
use fastrand::Rng;
use histories::{File, Tree};

use crate::answer::Upgrade;
use crate::change::{Edits, FailingRun};
use crate::error::Result;
use crate::history::{Age, ChainStep, CommitChain, Footprint, History, TestEdit};
use crate::state::{Boundary, Overlay, TreeState};

pub(super) struct ScriptedHistory<'h> {
    pub(super) generated: &'h histories::History,
    ids: Vec<Id>,
    indexes: HashMap<Id, usize>,
    /// The weight of each commit. Weights are random, so they often mislead the search.
    weights: Vec<f64>,
    tree_ids: RefCell<HashMap<Tree, Id>>,
    trees: RefCell<HashMap<Id, Tree>>,
}

fn id(number: usize) -> Id {
    Id::from_hex(format!("{number:040x}").as_bytes()).unwrap()
}

impl<'h> ScriptedHistory<'h> {
    pub(super) fn new(generated: &'h histories::History, random: &mut Rng) -> Self {
        let ids = Vec::from_iter((0..generated.commits.len()).map(id));
        let weight = |age: usize| (0.05 + random.f64().powi(4)) / (age + 2) as f64;
        Self {
            generated,
            indexes: ids.iter().copied().zip(0..).collect(),
            weights: (0..ids.len()).rev().map(weight).collect(),
            ids,
            tree_ids: RefCell::default(),
            trees: RefCell::default(),
        }
    }

    pub(super) fn index(&self, commit: Id) -> usize {
        self.indexes[&commit]
    }

    pub(super) fn weeks_ago(&self) -> Option<Id> {
        self.generated.weeks_ago.map(|index| self.ids[index])
    }

    pub(super) fn files(&self, tree: Id) -> Tree {
        self.trees.borrow()[&tree]
    }

    fn store(&self, tree: Tree) -> Id {
        let mut ids = self.tree_ids.borrow_mut();
        let count = ids.len();
        *ids.entry(tree).or_insert_with(|| {
            let id = id(count);
            self.trees.borrow_mut().insert(id, tree);
            id
        })
    }

    fn overlaid(&self, index: usize, overlay: Overlay) -> Tree {
        let mut tree = self.generated.commits[index].tree;
        if overlay != Overlay::OwnTests {
            let working_tree = self.generated.commits[self.generated.working_tree()].tree;
            [File::Test, File::Fixture]
                .into_iter()
                .for_each(|file| tree[file] = working_tree[file]);
        }
        tree
    }

    /// For each commit, whether it is one of these or an ancestor of one.
    fn ancestors(&self, commits: &[Id]) -> Vec<bool> {
        let mut is_ancestor = vec![false; self.ids.len()];
        commits.iter().for_each(|&commit| is_ancestor[self.index(commit)] = true);
        for (index, commit) in self.generated.commits.iter().enumerate().rev() {
            for &parent in &commit.parents {
                is_ancestor[parent] |= is_ancestor[index];
            }
        }
        is_ancestor
    }

    /// The first parents from `newest` back to the bounds, each paired with its own parent.
    fn first_parents(&self, newest: Id, bounds: &[Id]) -> Vec<(usize, usize)> {
        let is_bound = self.ancestors(bounds);
        let with_parent = |index: usize| {
            let parent = self.generated.commits[index].parents.first().filter(|_| !is_bound[index]);
            parent.map(|&parent| (index, parent))
        };
        std::iter::successors(with_parent(self.index(newest)), |it| with_parent(it.1)).collect()
    }

    fn changed_files(&self, boundary: Boundary) -> impl Iterator<Item = File> {
        self.files(boundary.before.tree).differences(self.files(boundary.after.tree))
    }

    /// Whether a commit gives the file a content that none of its parents has.
    fn changes(&self, index: usize, file: File) -> bool {
        let commits = &self.generated.commits;
        let own = &commits[index];
        !own.parents.is_empty()
            && own.parents.iter().all(|&it| commits[it].tree[file] != own.tree[file])
    }
}

impl History for ScriptedHistory<'_> {
    fn working_tree(&self) -> TreeState {
        self.state(self.ids[self.generated.working_tree()], Overlay::TestsAndUntracked).unwrap()
    }

    fn state(&self, commit: Id, overlay: Overlay) -> Result<TreeState> {
        let tree = self.store(self.overlaid(self.index(commit), overlay));
        Ok(TreeState { commit, tree, overlay, backports_tests: false })
    }

    fn parents(&self, commit: Id) -> Result<Vec<Id>> {
        Ok(self.generated.commits[self.index(commit)]
            .parents
            .iter()
            .map(|&it| self.ids[it])
            .collect())
    }

    fn mainline(&self) -> Result<CommitChain> {
        self.branch(self.working_tree().commit, &[], Overlay::TestsAndUntracked)
    }

    fn branch(&self, tip: Id, bounds: &[Id], overlay: Overlay) -> Result<CommitChain> {
        let mut pairs = self.first_parents(tip, bounds);
        let oldest = pairs.last().map_or(tip, |it| self.ids[it.1]);
        pairs.retain(|it| self.overlaid(it.0, overlay) != self.overlaid(it.1, overlay));
        let step = |(index, parent): (usize, usize)| ChainStep {
            commit: self.ids[index],
            parent: self.ids[parent],
            weight: self.weights[index],
        };
        Ok(CommitChain {
            overlay,
            steps: pairs.into_iter().map(step).collect(),
            oldest,
            is_shallow: false,
        })
    }

    fn path_to(&self, ancestor: Id) -> Result<Option<Vec<Id>>> {
        let next = |&commit: &Id| {
            let leads_there = |&parent: &Id| self.ancestors(&[parent])[self.index(ancestor)];
            self.parents(commit).unwrap().into_iter().find(leads_there)
        };
        Ok(Some(std::iter::successors(Some(self.working_tree().commit), next).collect()))
    }

    fn may_affect(&self, footprint: &Footprint, tested: TreeState, other: Id) -> Result<bool> {
        let [tested, other] =
            [tested.commit, other].map(|it| self.overlaid(self.index(it), tested.overlay));
        Ok(tested.differences(other).any(|file| file != File::Unread || !footprint.is_complete))
    }

    fn may_differ(
        &self,
        footprint: &Footprint,
        tested: TreeState,
        other: TreeState,
    ) -> Result<bool> {
        let mut files = self.files(tested.tree).differences(self.files(other.tree));
        Ok(files.any(|file| file != File::Unread || !footprint.is_complete))
    }

    fn uses_any_difference(
        &self,
        footprint: &Footprint,
        one: TreeState,
        other: TreeState,
    ) -> Result<bool> {
        self.may_differ(footprint, one, other)
    }

    fn test_written_by(&self) -> Result<Option<Id>> {
        Ok((0..self.ids.len())
            .rfind(|&index| self.changes(index, File::Test))
            .map(|it| self.ids[it]))
    }

    fn last_edits_of_failure(&self) -> Result<Vec<Id>> {
        Ok(Vec::new())
    }

    fn last_test_edit(&self, _: &Footprint, tested: Id, bound: Id) -> Result<Option<Id>> {
        let mut pairs = self
            .first_parents(tested, &[bound])
            .into_iter()
            .map(|it| (self.ids[it.0], self.ids[it.1]));
        Ok(pairs.find(|it| self.test_edit(it.1, it.0).unwrap().is_some()).map(|it| it.0))
    }

    fn test_edit(&self, before: Id, after: Id) -> Result<Option<TestEdit>> {
        let [before, after] = [before, after].map(|it| self.generated.commits[self.index(it)].tree);
        let edit = TestEdit {
            changes_the_test_itself: before[File::Test] != after[File::Test],
            only_adds: before[File::Test] == 0,
        };
        Ok(before.differences(after).any(File::is_test_code).then_some(edit))
    }

    fn has_suspect_code(&self, _: Id) -> Result<bool> {
        Ok(false)
    }

    fn age(&self, commit: Id) -> Result<Age> {
        let working_tree = self.working_tree().commit;
        Ok(Age {
            is_days_old: commit != working_tree && self.generated.is_old,
            is_weeks_before_head: false,
            is_many_commits_back: self.first_parents(working_tree, &[commit]).len() > 5,
        })
    }

    fn test_code_hunks(&self, boundary: Boundary) -> Result<Vec<usize>> {
        Ok(self
            .changed_files(boundary)
            .filter(|it| it.is_test_code())
            .map(|it| it as usize)
            .collect())
    }

    fn later_edits(&self, _: Boundary, hunks: &[usize], steps: &[ChainStep]) -> Result<Vec<Id>> {
        let edits = |step: &&ChainStep| {
            let [before, after] =
                [step.parent, step.commit].map(|it| self.generated.commits[self.index(it)].tree);
            before.differences(after).any(|file| hunks.contains(&(file as usize)))
        };
        Ok(steps.iter().filter(edits).map(|step| step.commit).collect())
    }

    fn hunks(&self, boundary: Boundary) -> Result<Vec<Vec<usize>>> {
        Ok(self.changed_files(boundary).map(|file| vec![file as usize]).collect())
    }

    fn edits(&self, _: Boundary, _: &FailingRun) -> Result<Option<Box<dyn Edits + '_>>> {
        Ok(None)
    }

    fn revert(
        &self,
        boundary: Boundary,
        hunks: &[usize],
        target: TreeState,
    ) -> Result<Option<TreeState>> {
        let [before, after, mut tree] =
            [boundary.before, boundary.after, target].map(|it| self.files(it.tree));
        for file in hunks.iter().map(|&hunk| File::ALL[hunk]) {
            if tree[file] != after[file] {
                return Ok(None);
            }
            tree[file] = before[file];
        }
        Ok(Some(TreeState { tree: self.store(tree), ..target }))
    }

    fn hunks_from(&self, whole: Boundary, part: Boundary) -> Result<Vec<usize>> {
        let shared =
            self.changed_files(whole).filter(|&file| self.changed_files(part).any(|it| it == file));
        Ok(shared.map(|file| file as usize).collect())
    }

    fn settings_changed_by(&self, _: Id, _: &Footprint) -> Result<Option<std::path::PathBuf>> {
        Ok(None)
    }

    fn later_upgrade(&self, _: Boundary, _: &[usize]) -> Result<Option<Upgrade>> {
        Ok(None)
    }

    fn authors(&self, _: Boundary, hunks: &[usize], since: Id, until: Id) -> Result<Vec<Id>> {
        let is_older = self.ancestors(&[since]);
        let is_included = self.ancestors(&[until]);
        let indexes = (0..self.ids.len()).rev().filter(|&it| is_included[it] && !is_older[it]);
        let authors =
            indexes.filter(|&it| hunks.iter().any(|&hunk| self.changes(it, File::ALL[hunk])));
        Ok(authors.map(|index| self.ids[index]).collect())
    }
}
