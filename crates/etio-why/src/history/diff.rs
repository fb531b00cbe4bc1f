//! The hunks between two trees, each of which can be reverted by itself.

use std::collections::HashSet;

use etio_git::{File, Id, ObjectStore, Repository};

use super::patch::{Patch, PatchPart, Reverted};
use super::suspiciousness::Suspiciousness;
use crate::answer::Hunk;
use crate::error::Result;

pub(crate) struct Diff {
    after: Id,
    patches: Vec<Patch>,
    /// For each hunk number: the index of its patch, and the part of that patch.
    hunks: Vec<(usize, PatchPart)>,
}

impl Diff {
    pub(super) fn read(repository: &Repository, before: Id, after: Id) -> Result<Self> {
        let changes = repository.changes(before, after)?.into_iter();
        let patches =
            changes.map(|change| Patch::read(repository, change)).collect::<Result<Vec<_>>>()?;
        let hunks = (patches.iter().enumerate())
            .flat_map(|(index, patch)| patch.parts().map(move |part| (index, part)))
            .collect();
        Ok(Self { after, patches, hunks })
    }

    pub(crate) fn hunk_count(&self) -> usize {
        self.hunks.len()
    }

    /// The number of removed and added lines.
    pub(crate) fn line_count(&self) -> usize {
        self.line_count_of(0..self.hunk_count())
    }

    pub(crate) fn line_count_of(&self, numbers: impl Iterator<Item = usize>) -> usize {
        let hunks = numbers.map(|it| self.hunk(it)).map(|(patch, part)| patch.lines(part));
        hunks.map(|lines| lines.old.len() + lines.new.len()).sum()
    }

    pub(crate) fn patches(&self) -> &[Patch] {
        &self.patches
    }

    pub(crate) fn hunk(&self, number: usize) -> (&Patch, PatchPart) {
        let (index, part) = self.hunks[number];
        (&self.patches[index], part)
    }

    /// If the hunk updates a submodule: the submodule's old commit, and its new tree entry.
    pub(crate) fn submodule_moved_by(&self, number: usize) -> Option<(Id, File)> {
        self.hunk(number).0.submodule_move()
    }

    pub(crate) fn suspiciousness_of(&self, number: usize, suspiciousness: &Suspiciousness) -> f64 {
        let (patch, part) = self.hunk(number);
        suspiciousness.of_hunk(patch.path(), &patch.lines(part))
    }

    /// Groups nearby hunks, and puts the most suspicious group first.
    pub(super) fn clusters(&self, suspiciousness: &Suspiciousness) -> Vec<Vec<usize>> {
        let numbers = Vec::from_iter(0..self.hunks.len());
        let are_near = |&first: &usize, &second: &usize| {
            let (index, first) = self.hunks[first];
            let (other_index, second) = self.hunks[second];
            index == other_index && self.patches[index].are_near(first, second)
        };
        let max_score = |cluster: &[usize]| {
            cluster
                .iter()
                .map(|&number| self.suspiciousness_of(number, suspiciousness))
                .fold(0.0, f64::max)
        };
        let mut clusters = Vec::from_iter(numbers.chunk_by(are_near).map(|it| (max_score(it), it)));
        clusters.sort_by(|a, b| b.0.total_cmp(&a.0));
        clusters.into_iter().map(|(_, cluster)| cluster.to_vec()).collect()
    }

    fn by_patch(&self, numbers: &[usize]) -> Vec<(&Patch, Vec<PatchPart>)> {
        let mut hunks = Vec::from_iter(numbers.iter().map(|&number| self.hunks[number]));
        hunks.sort_unstable();
        let of_one_patch = hunks.chunk_by(|a, b| a.0 == b.0);
        of_one_patch
            .map(|it| (&self.patches[it[0].0], it.iter().map(|it| it.1).collect()))
            .collect()
    }

    /// The lines that these hunks add or, with `is_whole`, the whole new text of their files.
    pub(super) fn new_code(&self, numbers: &[usize], is_whole: bool) -> String {
        let mut code = Vec::new();
        for (patch, parts) in self.by_patch(numbers) {
            if is_whole || parts.contains(&PatchPart::File) {
                code.push(patch.new_content());
            } else {
                code.extend(parts.into_iter().flat_map(|part| patch.added_lines(part)));
            }
        }
        String::from_utf8_lossy(&code.join(&b'\n')).into_owned()
    }

    /// Whether every line that these hunks remove appears unchanged in the old version of its file.
    pub(crate) fn had_lines_of(&self, hunks: &[Hunk]) -> bool {
        hunks.iter().all(|hunk| {
            let patch = self.patches.iter().find(|patch| *patch.path() == *hunk.file);
            let old = etio_text::decode(patch.map_or(&[], Patch::old_content));
            let lines = HashSet::<&str>::from_iter(old.lines().map(str::trim));
            hunk.removed.iter().all(|line| lines.contains(line.trim()))
        })
    }

    /// The `target` tree with these hunks reverted. `None` if the revert conflicts with it.
    pub(super) fn revert(
        &self,
        objects: &ObjectStore,
        numbers: &[usize],
        target: Id,
    ) -> Result<Option<Id>> {
        let since = objects.repository().changes(self.after, target)?;
        let mut removed = Vec::new();
        let mut added = Vec::new();
        for (patch, parts) in self.by_patch(numbers) {
            let later = patch.later(objects.repository(), &since)?;
            match patch.revert_later(objects, &parts, &later)? {
                Reverted::To(file) => added.extend(file),
                Reverted::Conflict => return Ok(None),
            }
            removed.extend(later.file);
        }
        Ok(Some(objects.edit(target, &Vec::from_iter(&removed), &Vec::from_iter(&added))?))
    }

    /// Describes the hunks in the order of their numbers, each with its position in the working
    /// tree.
    pub(crate) fn describe(
        &self,
        repository: &Repository,
        numbers: &[usize],
        working_tree: Id,
    ) -> Result<Vec<Hunk>> {
        let since = repository.changes(self.after, working_tree)?;
        let mut hunks = Vec::new();
        for (patch, parts) in self.by_patch(numbers) {
            let later = patch.later(repository, &since)?;
            hunks.extend(parts.iter().map(|&part| patch.describe(part, &later)));
        }
        Ok(hunks)
    }

    /// The hunks that replace a line which the other diff also replaces, or add a line which it
    /// also adds. Both diffs must start from the same tree.
    pub(super) fn hunks_from(&self, other: &Self) -> Vec<usize> {
        let mut found = Vec::new();
        let numbers = Vec::from_iter(0..self.hunks.len());
        for numbers in numbers.chunk_by(|&a, &b| self.hunks[a].0 == self.hunks[b].0) {
            let patch = self.hunk(numbers[0]).0;
            let counterparts = other.patches.iter().filter(|it| it.is_of_the_same_file(patch));
            let parts =
                Vec::from_iter(counterparts.flat_map(|it| it.parts().map(move |part| (it, part))));
            let replaced: HashSet<_> =
                parts.iter().flat_map(|(it, part)| it.lines(*part).old).collect();
            let added: HashSet<_> =
                parts.iter().flat_map(|(it, part)| it.added_lines(*part)).collect();
            found.extend(numbers.iter().filter(|&&number| {
                let part = self.hunk(number).1;
                part == PatchPart::File && !parts.is_empty()
                    || patch.lines(part).old.any(|line| replaced.contains(&line))
                    || patch.added_lines(part).any(|line| added.contains(line))
            }));
        }
        found
    }
}
