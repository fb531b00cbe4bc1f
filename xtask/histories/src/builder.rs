//! Builds histories from commits and branches, and from filler that leaves the test's outcome as it
//! was.

use fastrand::Rng;

use crate::{Commit, File, Tree};

/// The deepest nesting of branches.
const MAX_DEPTH: usize = 2;

pub(crate) struct Builder {
    pub(crate) random: Rng,
    pub(crate) commits: Vec<Commit>,
    pub(crate) tip: usize,
    depth: usize,
}

impl Builder {
    pub(crate) fn new(random: Rng, root: Tree) -> Self {
        Self { random, commits: vec![Commit { parents: Vec::new(), tree: root }], tip: 0, depth: 0 }
    }

    pub(crate) fn tree(&self) -> Tree {
        self.commits[self.tip].tree
    }

    pub(crate) fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    pub(crate) fn commit(&mut self, edit: impl FnOnce(&mut Tree)) -> usize {
        let mut tree = self.tree();
        edit(&mut tree);
        self.add(vec![self.tip], tree)
    }

    pub(crate) fn set(&mut self, file: File, value: i32) -> usize {
        self.commit(|tree| tree[file] = value)
    }

    fn add(&mut self, parents: Vec<usize>, tree: Tree) -> usize {
        self.commits.push(Commit { parents, tree });
        self.tip = self.commits.len() - 1;
        self.tip
    }

    /// Up to `max_count` commits that make no difference to the test.
    pub(crate) fn noise(&mut self, max_count: usize) {
        for _ in 0..self.random.usize(..=max_count) {
            let file = if self.chance(25) { File::Harmless } else { File::Unread };
            self.set(file, self.commits.len() as i32);
        }
    }

    /// Commits on a new branch and on its base, merges the branch, and lets `resolve` edit the
    /// result. Returns the merge, and the branch's own result.
    pub(crate) fn merge<T>(
        &mut self,
        on_branch: impl FnOnce(&mut Self) -> T,
        meanwhile: impl FnOnce(&mut Self),
        resolve: impl FnOnce(&mut Tree),
    ) -> (usize, T) {
        let fork = self.tip;
        self.depth += 1;
        self.set(File::Unread, self.commits.len() as i32);
        let result = on_branch(self);
        self.depth -= 1;
        let branch = std::mem::replace(&mut self.tip, fork);
        meanwhile(self);
        let mut tree = self.tree();
        let theirs = self.commits[branch].tree;
        theirs.differences(self.commits[fork].tree).for_each(|file| tree[file] = theirs[file]);
        resolve(&mut tree);
        (self.add(vec![self.tip, branch], tree), result)
    }

    pub(crate) fn may_branch(&self) -> bool {
        self.depth < MAX_DEPTH
    }

    /// Two different terms.
    pub(crate) fn two_terms(&mut self) -> (File, File) {
        let first = self.random.usize(..3);
        (File::TERMS[first], File::TERMS[(first + self.random.usize(1..3)) % 3])
    }

    /// The error is small, so that different bugs often fail in the same way.
    pub(crate) fn slip(&mut self) -> i32 {
        self.random.i32(1..=2)
    }

    /// For some commits the project does not build, or fails in another way.
    pub(crate) fn obstructed<T>(&mut self, file: File, within: impl FnOnce(&mut Self) -> T) -> T {
        self.set(file, 1);
        self.noise(2);
        let result = within(self);
        self.noise(2);
        self.set(file, 0);
        result
    }

    /// Up to `max_count` stretches in which no revision changes the sum.
    pub(crate) fn idle(&mut self, max_count: usize) {
        for _ in 0..self.random.usize(..=max_count) {
            match self.random.u32(..8) {
                0 => self.obstructed(File::Syntax, |_| ()),
                1 if self.tree()[File::Error] == 0 => self.obstructed(File::Error, |_| ()),
                2 if self.may_branch() => self.merge(|it| it.idle(1), |it| it.noise(2), |_| ()).1,
                _ => self.noise(6),
            }
        }
    }

    /// Up to `max_count` stretches that begin and end with a passing test, and may break it in
    /// between.
    pub(crate) fn green(&mut self, max_count: usize) {
        for _ in 0..self.random.usize(..=max_count) {
            let (term, other) = self.two_terms();
            let slip = self.slip();
            match self.random.u32(..6) {
                kind @ (0..=2) => {
                    self.commit(|tree| tree[term] += slip);
                    self.noise(5);
                    // A revert, or a workaround in another file.
                    self.commit(|tree| tree[if kind < 2 { term } else { other }] -= slip);
                }
                3 if self.may_branch() => self.merge(|it| it.green(2), |it| it.noise(2), |_| ()).1,
                _ => self.idle(2),
            }
        }
    }
}
