//! Which commits had a hand in some hunks.
//!
//! Lines are followed by their text, through rewrites and renames. That may name a commit too many,
//! which only makes the answer claim less.

use std::collections::HashSet;
use std::path::PathBuf;

use etio_git::{Id, Lineage, Repository};

use super::Step;
use super::diff::Diff;
use super::patch::{Part, Patch};
use crate::error::Result;

#[derive(Clone, Default)]
struct Tracked {
    paths: HashSet<PathBuf>,
    /// Of these files every change counts, since the hunk is the file itself.
    whole_files: HashSet<PathBuf>,
    added: HashSet<Vec<u8>>,
    removed: HashSet<Vec<u8>>,
}

/// Of the commits after `since` and up to `until`, the newest first.
pub(super) fn authors(
    repository: &Repository,
    diff: &Diff,
    hunks: &[usize],
    since: Id,
    until: Id,
) -> Result<Vec<Id>> {
    let mut tracked = Tracked::of(diff, hunks);
    let mut authors = Vec::new();
    for id in repository.commits(&[format!("{since}..{until}")], Lineage::All)?.into_iter().rev() {
        let commit = repository.commit(id)?;
        // A merge is an author only of what none of its parents has.
        let mut earlier = tracked.clone();
        let mut is_author = !commit.parents.is_empty();
        for &parent in &commit.parents {
            let parent = repository.commit(parent)?.tree;
            is_author = is_author && earlier.follow(repository, commit.tree, parent)?;
        }
        if is_author {
            authors.push(id);
            tracked = earlier;
        }
    }
    Ok(authors)
}

/// The steps come the newest first.
pub(super) fn later_edits(
    repository: &Repository,
    diff: &Diff,
    hunks: &[usize],
    steps: &[Step],
) -> Result<Vec<Id>> {
    let mut tracked = Tracked::of(diff, hunks);
    let mut edits = Vec::new();
    for step in steps.iter().rev() {
        let [from, to] =
            [repository.commit(step.parent)?.tree, repository.commit(step.commit)?.tree];
        if tracked.follow(repository, from, to)? {
            edits.push(step.commit);
        }
    }
    Ok(edits)
}

impl Tracked {
    fn of(diff: &Diff, hunks: &[usize]) -> Self {
        let mut tracked = Self::default();
        for &number in hunks {
            let (patch, part) = diff.hunk(number);
            tracked.paths.extend(patch.paths());
            tracked.whole_files.extend(patch.paths().filter(|_| part == Part::File));
            tracked.added.extend(patch.added_lines(part).map(<[u8]>::to_vec));
            tracked.removed.extend(patch.removed_lines(part).map(<[u8]>::to_vec));
        }
        tracked
    }

    /// Goes from a tree that has the added lines to an older or a newer one, and tells whether that
    /// touches a tracked line. If so, the lines in its place are tracked too.
    fn follow(&mut self, repository: &Repository, from: Id, to: Id) -> Result<bool> {
        let mut changes = repository.changes_without_renames(to, from)?;
        let is_tracked = |change: &&etio_git::Change| self.paths.contains(change.path());
        // Looking for renames reads every added and removed file, so it waits for a reason.
        if changes.iter().filter(is_tracked).any(|change| change.old.is_none()) {
            changes = repository.changes(to, from)?;
        }
        changes
            .retain(|it| it.old.iter().chain(&it.new).any(|file| self.paths.contains(&file.path)));
        let mut is_touched = false;
        for change in changes {
            let patch = Patch::read(repository, change)?;
            is_touched |= patch.paths().any(|path| self.whole_files.contains(&path));
            for part in patch.parts() {
                let is_rename =
                    part == Part::File && patch.paths().any(|it| !self.paths.contains(&it));
                let adds_tracked = patch.added_lines(part).any(|line| self.added.contains(line));
                is_touched |= is_rename
                    || adds_tracked
                    || patch.removed_lines(part).any(|line| self.removed.contains(line));
                if adds_tracked {
                    self.added.extend(patch.removed_lines(part).map(<[u8]>::to_vec));
                }
            }
            self.paths.extend(patch.paths());
        }
        Ok(is_touched)
    }
}
