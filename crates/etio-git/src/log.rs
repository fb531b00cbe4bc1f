//! Many commits in memory, for questions about a whole history.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{Commit, GitError, Id, Lineage, Repository};

pub struct Log {
    /// Each commit comes after its parents.
    commits: Vec<Commit>,
    positions: FxHashMap<Id, usize>,
    /// For each commit, the index of the first commit that makes the same change.
    originals: Vec<usize>,
    by_signature: FxHashMap<Signature, usize>,
}

/// What a rebase and a cherry-pick preserve: the author, the author time and the subject.
type Signature = (String, i64, String);

impl Log {
    /// The commits of a range, as `git log` takes it.
    pub fn read(repository: &Repository, range: &[String]) -> Result<Self, GitError> {
        Self::of(repository, &repository.commits(range, Lineage::All)?)
    }

    /// All commits that are reachable from HEAD, a branch or a tag.
    pub fn everything(repository: &Repository) -> Result<Self, GitError> {
        let args = [
            "rev-list",
            "--reverse",
            "--date-order",
            "--ignore-missing",
            "--branches",
            "--remotes",
            "--tags",
            "HEAD",
            "--",
        ];
        Self::of(repository, &Vec::from_iter(repository.git.run(&args)?.ids()))
    }

    fn of(repository: &Repository, ids: &[Id]) -> Result<Self, GitError> {
        let shared = &repository.shared;
        let chunk_size = ids.len().div_ceil(rayon::current_num_threads()).max(1);
        let read = |ids: &[Id]| {
            let mut repository = Repository::sharing(shared.clone())?;
            repository.objects.object_cache_size(None);
            ids.iter().map(|&id| repository.commit(id)).collect::<Result<Vec<_>, _>>()
        };
        let parts = ids.par_chunks(chunk_size).map(read).collect::<Result<Vec<_>, _>>()?;
        let commits: Vec<_> = parts.into_iter().flatten().collect();
        let positions: FxHashMap<_, _> =
            commits.iter().zip(0..).map(|(commit, n)| (commit.id, n)).collect();
        let mut by_signature = FxHashMap::default();
        let mut originals = Vec::new();
        for (position, commit) in commits.iter().enumerate() {
            let picked =
                commit.picked_from().and_then(|id| originals.get(*positions.get(&id)?)).copied();
            let first = *by_signature.entry(signature(commit)).or_insert(position);
            // A script may make several commits in one second with the same subject. A commit with
            // the signature of its parent is therefore not a cherry-pick.
            let follows = |parent| {
                positions.get(parent).is_some_and(|&p| signature(&commits[p]) == signature(commit))
            };
            let is_copy = first != position
                && commit.parents.len() == 1
                && !commit.parents.iter().any(follows);
            originals.push(picked.unwrap_or(if is_copy { first } else { position }));
        }
        Ok(Self { commits, positions, originals, by_signature })
    }

    pub fn commits(&self) -> &[Commit] {
        &self.commits
    }

    pub fn get(&self, id: Id) -> Option<&Commit> {
        Some(&self.commits[*self.positions.get(&id)?])
    }

    /// `newest`, its first parent, and so on, as far as the log has them.
    pub(crate) fn first_parents(&self, newest: Id) -> impl Iterator<Item = &Commit> {
        std::iter::successors(self.get(newest), |commit| self.get(*commit.parents.first()?))
    }

    /// The commit's index in the log, which is higher than the index of each of its ancestors.
    pub fn position(&self, id: Id) -> Option<usize> {
        self.positions.get(&id).copied()
    }

    /// The commit that this one is a cherry-pick of, or else the commit itself.
    pub fn original(&self, id: Id) -> Id {
        self.positions.get(&id).map_or(id, |&position| self.commits[self.originals[position]].id)
    }

    /// The first commit with this author, author time and subject. This finds a commit after a
    /// rebase.
    pub fn find_rebased(&self, author: &str, authored: i64, subject: &str) -> Option<Id> {
        Some(self.commits[*self.by_signature.get(&(author.into(), authored, subject.into()))?].id)
    }

    /// Whether `older` is an ancestor of `newer`.
    pub fn descends(&self, newer: Id, older: Id) -> bool {
        let (Some(newer), Some(older)) = (self.position(newer), self.position(older)) else {
            return false;
        };
        let parents = |position: usize| {
            self.commits[position].parents.iter().filter_map(|&id| self.position(id))
        };
        let mut pending = BTreeSet::from_iter(parents(newer));
        while let Some(position) = pending.pop_last() {
            if position <= older {
                return position == older;
            }
            pending.extend(parents(position));
        }
        false
    }

    /// Returns a function that tells whether a commit contains the change `id`: whether its history
    /// has that commit or a cherry-pick of it, and the change was not reverted since.
    pub fn contains_change(&self, id: Id) -> impl Fn(Id) -> bool {
        // The change has number 1, its revert 2, the revert of that revert 3, and so on. A commit
        // contains the change if an odd number of these steps have taken effect in its history.
        let mut steps = FxHashMap::from_iter([(self.original(id), 1u32)]);
        let mut steps_applied: Vec<u32> = Vec::with_capacity(self.commits.len());
        for (commit, &original) in self.commits.iter().zip(&self.originals) {
            let original = self.commits[original].id;
            if let Some(&step) = commit.reverted().and_then(|id| steps.get(&self.original(id))) {
                steps.entry(original).or_insert(step + 1);
            }
            let parents =
                commit.parents.iter().filter_map(|&id| steps_applied.get(self.position(id)?));
            let before = parents.copied().max().unwrap_or(0);
            let flips = steps.get(&original).is_some_and(|step| step % 2 != before % 2);
            steps_applied.push(before + u32::from(flips));
        }
        move |id| self.position(id).is_some_and(|position| steps_applied[position] % 2 == 1)
    }

    /// A log with the same commits and all their ancestors.
    pub fn with_ancestors(&self, repository: &Repository) -> Result<Self, GitError> {
        let parents: BTreeSet<_> = self.commits.iter().flat_map(|commit| &commit.parents).collect();
        let tips = self.commits.iter().filter(|commit| !parents.contains(&commit.id));
        let tips: Vec<_> = tips.map(|commit| commit.id.to_string()).collect();
        if tips.is_empty() { Self::of(repository, &[]) } else { Self::read(repository, &tips) }
    }
}

fn signature(commit: &Commit) -> Signature {
    (commit.recorded_author.clone(), commit.authored, commit.subject().to_owned())
}
