//! Many commits in memory, for questions about a whole history.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{Commit, GitError, Id, Lineage, Repository};

pub struct Log {
    /// Each after its parents.
    commits: Vec<Commit>,
    places: FxHashMap<Id, usize>,
    /// For each commit, the place of the first one that makes the same change.
    originals: Vec<usize>,
    by_signature: FxHashMap<Signature, usize>,
}

/// What a rebase and a cherry-pick leave as it was: the author, their date, and the subject.
type Signature = (String, i64, String);

impl Log {
    /// The commits of a range, as `git log` takes it.
    pub fn read(repository: &Repository, range: &[String]) -> Result<Self, GitError> {
        Self::of(repository, &repository.commits(range, Lineage::All)?)
    }

    /// All that HEAD, a branch or a tag reaches.
    pub fn everything(repository: &Repository) -> Result<Self, GitError> {
        let words = [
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
        Self::of(repository, &Vec::from_iter(repository.git.run(&words)?.ids()))
    }

    fn of(repository: &Repository, ids: &[Id]) -> Result<Self, GitError> {
        let shared = &repository.shared;
        let share = ids.len().div_ceil(rayon::current_num_threads()).max(1);
        let read = |ids: &[Id]| {
            let mut own = Repository::sharing(shared.clone())?;
            own.objects.object_cache_size(None);
            ids.iter().map(|&id| own.commit(id)).collect::<Result<Vec<_>, _>>()
        };
        let parts = ids.par_chunks(share).map(read).collect::<Result<Vec<_>, _>>()?;
        let commits: Vec<_> = parts.into_iter().flatten().collect();
        let places: FxHashMap<_, _> =
            commits.iter().zip(0..).map(|(commit, n)| (commit.id, n)).collect();
        let (mut by_signature, mut originals) = (FxHashMap::default(), Vec::new());
        for (place, commit) in commits.iter().enumerate() {
            let picked =
                commit.picked_from().and_then(|id| originals.get(*places.get(&id)?)).copied();
            let first = *by_signature.entry(commit.signature()).or_insert(place);
            // A script may make one commit after another in a second, all with one subject.
            let follows = |parent| {
                places.get(parent).is_some_and(|&p| commits[p].signature() == commit.signature())
            };
            let is_twin =
                first != place && commit.parents.len() == 1 && !commit.parents.iter().any(follows);
            originals.push(picked.unwrap_or(if is_twin { first } else { place }));
        }
        Ok(Self { commits, places, originals, by_signature })
    }

    pub fn commits(&self) -> &[Commit] {
        &self.commits
    }

    pub fn get(&self, id: Id) -> Option<&Commit> {
        Some(&self.commits[*self.places.get(&id)?])
    }

    /// `newest`, its first parent, and so on, as far as they are here.
    pub(crate) fn first_parents(&self, newest: Id) -> impl Iterator<Item = &Commit> {
        std::iter::successors(self.get(newest), |commit| self.get(*commit.parents.first()?))
    }

    /// Higher than that of each of its ancestors.
    pub fn place(&self, id: Id) -> Option<usize> {
        self.places.get(&id).copied()
    }

    /// The commit that this one is a cherry-pick of, or else itself.
    pub fn original(&self, id: Id) -> Id {
        self.places.get(&id).map_or(id, |&place| self.commits[self.originals[place]].id)
    }

    /// The commit here that was rebased or picked from one with this author, date and subject.
    pub fn twin(&self, author: &str, authored: i64, subject: &str) -> Option<Id> {
        Some(self.commits[*self.by_signature.get(&(author.into(), authored, subject.into()))?].id)
    }

    /// Whether `older` is an ancestor of `newer`.
    pub fn descends(&self, newer: Id, older: Id) -> bool {
        let (Some(newer), Some(older)) = (self.place(newer), self.place(older)) else {
            return false;
        };
        let parents =
            |place: usize| self.commits[place].parents.iter().filter_map(|&id| self.place(id));
        let mut pending = BTreeSet::from_iter(parents(newer));
        while let Some(place) = pending.pop_last() {
            if place <= older {
                return place == older;
            }
            pending.extend(parents(place));
        }
        false
    }

    /// Tells of any commit whether it holds this one or a cherry-pick of it, and no revert of that.
    pub fn holders(&self, id: Id) -> impl Fn(Id) -> bool {
        // The change is turn 1, its revert turn 2, the revert of that turn 3.
        let mut turns = FxHashMap::from_iter([(self.original(id), 1u32)]);
        let mut reached: Vec<u32> = Vec::with_capacity(self.commits.len());
        for (commit, &original) in self.commits.iter().zip(&self.originals) {
            let original = self.commits[original].id;
            if let Some(&turn) = commit.reverted().and_then(|id| turns.get(&self.original(id))) {
                turns.entry(original).or_insert(turn + 1);
            }
            let parents = commit.parents.iter().filter_map(|&id| reached.get(self.place(id)?));
            let before = parents.copied().max().unwrap_or(0);
            let flips = turns.get(&original).is_some_and(|turn| turn % 2 != before % 2);
            reached.push(before + u32::from(flips));
        }
        move |id| self.place(id).is_some_and(|place| reached[place] % 2 == 1)
    }

    /// The same commits, and all that came before them.
    pub fn with_ancestors(&self, repository: &Repository) -> Result<Self, GitError> {
        let parents: BTreeSet<_> = self.commits.iter().flat_map(|commit| &commit.parents).collect();
        let tips = self.commits.iter().filter(|commit| !parents.contains(&commit.id));
        let tips: Vec<_> = tips.map(|commit| commit.id.to_string()).collect();
        if tips.is_empty() { Self::of(repository, &[]) } else { Self::read(repository, &tips) }
    }
}

impl Commit {
    fn signature(&self) -> Signature {
        (self.recorded_author.clone(), self.authored, self.subject().to_owned())
    }
}
