//! Finds the commits that wrote or changed the lines of some hunks.
//!
//! Lines are followed by their text, through rewrites and renames. This may name one commit too
//! many, which only makes the answer more cautious.

use std::collections::HashSet;
use std::path::PathBuf;

use etio_git::{Id, Lineage, Repository};

use super::chain::ChainStep;
use super::diff::Diff;
use super::patch::{Patch, PatchPart};
use crate::error::Result;

#[derive(Clone, Default)]
struct TrackedLines {
    paths: HashSet<PathBuf>,
    /// For these files every change counts, because the hunk is about the file as a whole.
    whole_files: HashSet<PathBuf>,
    added: HashSet<Vec<u8>>,
    removed: HashSet<Vec<u8>>,
}

/// The commits after `since` and up to `until` that touched the hunks' lines, the newest first.
pub(super) fn authors(
    repository: &Repository,
    diff: &Diff,
    hunks: &[usize],
    since: Id,
    until: Id,
) -> Result<Vec<Id>> {
    let mut tracked = TrackedLines::of(diff, hunks);
    let mut authors = Vec::new();
    for id in repository.commits(&[format!("{since}..{until}")], Lineage::All)?.into_iter().rev() {
        let commit = repository.commit(id)?;
        // A merge only counts as an author of lines that none of its parents has.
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

/// The commits in `steps`, which are given newest first, that edit the hunks' lines.
pub(super) fn later_edits(
    repository: &Repository,
    diff: &Diff,
    hunks: &[usize],
    steps: &[ChainStep],
) -> Result<Vec<Id>> {
    let mut tracked = TrackedLines::of(diff, hunks);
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

impl TrackedLines {
    fn of(diff: &Diff, hunks: &[usize]) -> Self {
        let mut tracked = Self::default();
        for &number in hunks {
            let (patch, part) = diff.hunk(number);
            tracked.paths.extend(patch.paths());
            tracked.whole_files.extend(patch.paths().filter(|_| part == PatchPart::File));
            tracked.added.extend(patch.added_lines(part).map(<[u8]>::to_vec));
            tracked.removed.extend(patch.removed_lines(part).map(<[u8]>::to_vec));
        }
        tracked
    }

    /// Moves from a tree that has the added lines to an older or a newer tree, and returns whether
    /// a tracked line differs there. If so, the lines that replace it are tracked too.
    fn follow(&mut self, repository: &Repository, from: Id, to: Id) -> Result<bool> {
        let mut changes = repository.changes_without_renames(to, from)?;
        let is_tracked = |change: &&etio_git::Change| self.paths.contains(change.path());
        // Rename detection reads every added and removed file, so it runs only if a tracked file is
        // gone.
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
                    part == PatchPart::File && patch.paths().any(|it| !self.paths.contains(&it));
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
