//! The hunks between two trees, each of which can be reverted by itself.

use std::collections::HashSet;

use etio_git::{File, Id, ObjectStore, Repository};

use super::Heat;
use super::patch::{Part, Patch, Reverted};
use crate::Hunk;
use crate::error::Result;

pub(crate) struct Diff {
    after: Id,
    patches: Vec<Patch>,
    /// By number: the place of its patch, and its part of that.
    hunks: Vec<(usize, Part)>,
}

impl Diff {
    pub(super) fn read(repository: &Repository, before: Id, after: Id) -> Result<Self> {
        let changes = repository.changes(before, after)?.into_iter();
        let patches =
            changes.map(|change| Patch::read(repository, change)).collect::<Result<Vec<_>>>()?;
        let hunks = (patches.iter().enumerate())
            .flat_map(|(place, patch)| patch.parts().map(move |part| (place, part)))
            .collect();
        Ok(Self { after, patches, hunks })
    }

    pub(crate) fn hunk_count(&self) -> usize {
        self.hunks.len()
    }

    /// Those removed and those added.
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

    pub(crate) fn hunk(&self, number: usize) -> (&Patch, Part) {
        let (place, part) = self.hunks[number];
        (&self.patches[place], part)
    }

    /// The submodule's commit before this hunk, and the link to it afterwards.
    pub(crate) fn submodule_moved_by(&self, number: usize) -> Option<(Id, File)> {
        self.hunk(number).0.submodule_move()
    }

    pub(crate) fn heat_of(&self, number: usize, heat: &Heat) -> f64 {
        let (patch, part) = self.hunk(number);
        heat.of_hunk(patch.path(), &patch.lines(part))
    }

    /// Neighbouring hunks together, and the hottest first.
    pub(super) fn clusters(&self, heat: &Heat) -> Vec<Vec<usize>> {
        let numbers = Vec::from_iter(0..self.hunks.len());
        let are_near = |&first: &usize, &second: &usize| {
            let ((place, first), (other_place, second)) = (self.hunks[first], self.hunks[second]);
            place == other_place && self.patches[place].are_near(first, second)
        };
        let hottest = |cluster: &[usize]| {
            cluster.iter().map(|&number| self.heat_of(number, heat)).fold(0.0, f64::max)
        };
        let mut clusters = Vec::from_iter(numbers.chunk_by(are_near).map(|it| (hottest(it), it)));
        clusters.sort_by(|a, b| b.0.total_cmp(&a.0));
        clusters.into_iter().map(|(_, cluster)| cluster.to_vec()).collect()
    }

    fn by_patch(&self, numbers: &[usize]) -> Vec<(&Patch, Vec<Part>)> {
        let mut hunks = Vec::from_iter(numbers.iter().map(|&number| self.hunks[number]));
        hunks.sort_unstable();
        let of_one_patch = hunks.chunk_by(|a, b| a.0 == b.0);
        of_one_patch
            .map(|it| (&self.patches[it[0].0], it.iter().map(|it| it.1).collect()))
            .collect()
    }

    /// The lines that these hunks add, or the whole of their files afterwards.
    pub(super) fn new_code(&self, numbers: &[usize], is_whole: bool) -> String {
        let mut code = Vec::new();
        for (patch, parts) in self.by_patch(numbers) {
            if is_whole || parts.contains(&Part::File) {
                code.push(patch.new_content());
            } else {
                code.extend(parts.into_iter().flat_map(|part| patch.added_lines(part)));
            }
        }
        String::from_utf8_lossy(&code.join(&b'\n')).into_owned()
    }

    /// Whether each line that these hunks remove stands so in the old version of its file.
    pub(crate) fn had_lines_of(&self, hunks: &[Hunk]) -> bool {
        hunks.iter().all(|hunk| {
            let patch = self.patches.iter().find(|patch| *patch.path() == *hunk.file);
            let old = etio_text::decode(patch.map_or(&[], Patch::old_content));
            let lines = HashSet::<&str>::from_iter(old.lines().map(str::trim));
            hunk.removed.iter().all(|line| lines.contains(line.trim()))
        })
    }

    /// The `target` tree without these hunks. `None` if its own changes are in the way.
    pub(super) fn revert(
        &self,
        objects: &ObjectStore,
        numbers: &[usize],
        target: Id,
    ) -> Result<Option<Id>> {
        let since = objects.repository().changes(self.after, target)?;
        let (mut removed, mut added) = (Vec::new(), Vec::new());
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

    /// In the order of their numbers, each with its place in today's tree.
    pub(crate) fn describe(
        &self,
        repository: &Repository,
        numbers: &[usize],
        today: Id,
    ) -> Result<Vec<Hunk>> {
        let since = repository.changes(self.after, today)?;
        let mut hunks = Vec::new();
        for (patch, parts) in self.by_patch(numbers) {
            let later = patch.later(repository, &since)?;
            hunks.extend(parts.iter().map(|&part| patch.describe(part, &later)));
        }
        Ok(hunks)
    }

    /// The hunks that replace a line which the other diff replaces, or add one which it adds. Both
    /// diffs begin at the same tree.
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
                part == Part::File && !parts.is_empty()
                    || patch.lines(part).old.any(|line| replaced.contains(&line))
                    || patch.added_lines(part).any(|line| added.contains(line))
            }));
        }
        found
    }
}
