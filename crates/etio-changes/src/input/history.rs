//! Reads revisions from the commits of a git repository.

use std::sync::{Mutex, PoisonError};

use etio_git::{Change, Commit, File, GitError, Id, Lineage, Repository};
use etio_text::LineDiff;

use super::{FilePair, Header, Input, InputError, lossy};

/// An input in which each commit is a revision. A renamed file is compared with its version under
/// the old name.
pub struct History {
    /// The repository handles that no thread is using. The first one never leaves this pool,
    /// because it is used to open more.
    idle: Mutex<Vec<Repository>>,
    steps: Vec<Step>,
    lineage: Lineage,
}

struct Step {
    commit: Id,
    /// The commit to compare with. `None` means the commit's parent.
    base: Option<Id>,
}

impl History {
    /// With [`Lineage::All`], the commits of a merged branch have their own changes, so a merge has
    /// only the changes that are in none of its parents. Otherwise a merge is compared with its
    /// first parent.
    pub fn new(repository: Repository, commits: Vec<Id>, lineage: Lineage) -> Self {
        let steps = commits.into_iter().map(|commit| Step { commit, base: None }).collect();
        Self { idle: Mutex::new(vec![repository]), steps, lineage }
    }

    /// Makes a single revision that holds the difference between any two commits.
    pub fn between(repository: Repository, old: Id, new: Id) -> Self {
        let steps = vec![Step { commit: new, base: Some(old) }];
        Self { steps, ..Self::new(repository, Vec::new(), Lineage::FirstParents) }
    }

    fn read<T>(
        &self,
        read: impl FnOnce(&Repository) -> Result<T, InputError>,
    ) -> Result<T, InputError> {
        let lock = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut idle = lock();
        let spare = (idle.len() > 1).then(|| idle.pop()).flatten();
        let repository = spare.map_or_else(|| idle[0].reopen(), Ok)?;
        drop(idle);
        let result = read(&repository);
        lock().push(repository);
        result
    }
}

impl Input for History {
    fn count(&self) -> usize {
        self.steps.len()
    }

    fn header(&self, index: usize) -> Result<Header, InputError> {
        let commit = self.read(|repository| Ok(repository.commit(self.steps[index].commit)?))?;
        let time = Some((commit.time, commit.day()));
        let is_fix = commit.is_fix();
        let Commit { id, message, author, .. } = commit;
        Ok(Header { name: id.to_string(), message, author, time, is_fix })
    }

    fn files(
        &self,
        index: usize,
        wanted: &dyn Fn(&FilePair) -> bool,
    ) -> Result<Vec<FilePair>, InputError> {
        let Step { commit, base } = self.steps[index];
        self.read(|repository| {
            let commit = repository.commit(commit)?;
            let changes = match base {
                Some(base) => repository.changes(repository.commit(base)?.tree, commit.tree)?,
                None if commit.is_boundary => {
                    let problem =
                        "this shallow clone lacks its parent; fetch it with `git fetch --unshallow`";
                    return Err(InputError::Other(problem.to_owned()));
                }
                None => repository.changes_of(&commit)?,
            };
            let merged = match self.lineage {
                Lineage::All => against_merged_parents(repository, &commit)?,
                Lineage::FirstParents => Vec::new(),
            };
            let mut pairs = Vec::new();
            for change in &changes {
                // A file that equals its version in a merged parent was changed there, not by the
                // merge.
                let at = |others: &[Change]| {
                    others.binary_search_by(|it| it.path().cmp(change.path())).ok()
                };
                let others: Option<Vec<_>> = merged.iter().map(|it| Some(&it[at(it)?])).collect();
                let (Some(others), Some(mut pair)) = (others, unread(change)) else { continue };
                if wanted(&pair)
                    && [&change.old, &change.new].into_iter().flatten().all(File::is_regular)
                {
                    let (mut old, new) = repository.contents(change)?;
                    for other in others {
                        old = without_changes_of(&repository.contents(other)?.0, &old, &new);
                    }
                    pair.fill([&old, &new]);
                }
                pairs.push(pair);
            }
            Ok(pairs)
        })
    }
}

fn unread(change: &Change) -> Option<FilePair> {
    let path = |file: &Option<File>| file.as_ref().map(|file| lossy(&file.path));
    FilePair::unread(path(&change.old), path(&change.new))
}

fn against_merged_parents(
    repository: &Repository,
    commit: &Commit,
) -> Result<Vec<Vec<Change>>, GitError> {
    let against = |&parent| repository.changes(repository.commit(parent)?.tree, commit.tree);
    commit.parents.iter().skip(1).map(against).collect()
}

/// Builds an old version that differs from `merged` only where `merged` differs from both parents.
fn without_changes_of(other: &[u8], first: &[u8], merged: &[u8]) -> Vec<u8> {
    let ours = LineDiff::new(first, merged);
    let theirs = LineDiff::new(other, merged);
    ours.revert(|index| {
        let lines = &ours.hunks()[index].new;
        let mut near = theirs.hunks()
            [theirs.hunks().partition_point(|it| it.new.end < lines.start)..]
            .iter()
            .take(2);
        near.any(|it| it.new == *lines || it.new.start.max(lines.start) < it.new.end.min(lines.end))
    })
}
