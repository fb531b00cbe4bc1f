//! The change of one file in a commit, split into parts that can be reverted one by one.

use std::ops::Range;
use std::path::{Path, PathBuf};

use etio_git::{Change, File, Id, ObjectStore, Repository};
use etio_text::{LineDiff, decode, is_binary, lines};

use crate::answer::{Hunk, Place};
use crate::error::Result;
use crate::line_map::LineMap;
use crate::side::Both;

const CONTEXT_LINES: usize = 2;
/// With this many unchanged lines between them, `git diff` still shows two hunks as one.
const NEAR_LINES: usize = 6;

pub(crate) struct Patch {
    change: Change,
    old: Vec<u8>,
    new: Vec<u8>,
    /// Empty unless both sides are text.
    hunks: Vec<etio_text::Hunk>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum PatchPart {
    /// Everything that is not in a hunk: the file's existence, name, mode or binary content.
    File,
    Hunk(usize),
}

/// The patched file as it is in a later revision.
pub(crate) struct LaterFile {
    pub(super) file: Option<File>,
    content: Vec<u8>,
}

pub(super) enum Reverted {
    /// The reverted file, or `None` if the revert deletes it.
    To(Option<File>),
    /// The revert conflicts with later changes.
    Conflict,
}

impl Patch {
    pub(super) fn read(repository: &Repository, change: Change) -> Result<Self> {
        let (old, new) = repository.contents(&change)?;
        let is_text = |file: &Option<File>, content| {
            file.as_ref().is_some_and(File::is_regular) && !is_binary(content)
        };
        let is_edit = is_text(&change.old, &old) && is_text(&change.new, &new);
        let hunks = if is_edit { LineDiff::new(&old, &new).hunks().to_vec() } else { Vec::new() };
        Ok(Self { change, old, new, hunks })
    }

    pub(crate) fn path(&self) -> &Path {
        self.change.path()
    }

    /// If the patch updates a submodule: the submodule's old commit, and its new tree entry.
    pub(super) fn submodule_move(&self) -> Option<(Id, File)> {
        let (old, new) = self.change.old.as_ref().zip(self.change.new.as_ref())?;
        (old.is_submodule() && new.is_submodule()).then(|| (old.content, new.clone()))
    }

    pub(crate) fn new_content(&self) -> &[u8] {
        &self.new
    }

    pub(crate) fn old_content(&self) -> &[u8] {
        &self.old
    }

    /// The file before and after.
    pub(crate) fn files(&self) -> [Option<&File>; 2] {
        [self.change.old.as_ref(), self.change.new.as_ref()]
    }

    /// A patch that leads to the same new text from a different old text.
    pub(crate) fn with_old(&self, old: Vec<u8>, hunks: Vec<etio_text::Hunk>) -> Self {
        Self { change: self.change.clone(), old, new: self.new.clone(), hunks }
    }

    /// The file's paths before and after the change.
    pub(super) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.change.old.iter().chain(&self.change.new).map(|file| file.path.clone())
    }

    pub(super) fn is_of_the_same_file(&self, other: &Self) -> bool {
        self.paths().any(|path| other.paths().any(|others| others == path))
    }

    pub(super) fn added_lines(&self, part: PatchPart) -> impl Iterator<Item = &[u8]> {
        trimmed_lines(&self.new, self.lines(part).new)
    }

    pub(super) fn removed_lines(&self, part: PatchPart) -> impl Iterator<Item = &[u8]> {
        trimmed_lines(&self.old, self.lines(part).old)
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = PatchPart> {
        let file = self.file_change().map(|_| PatchPart::File);
        file.into_iter().chain((0..self.hunks.len()).map(PatchPart::Hunk))
    }

    pub(super) fn are_near(&self, first: PatchPart, second: PatchPart) -> bool {
        let (PatchPart::Hunk(first), PatchPart::Hunk(second)) = (first, second) else {
            return false;
        };
        self.hunks[second].new.start - self.hunks[first].new.end <= NEAR_LINES
    }

    pub(crate) fn lines(&self, part: PatchPart) -> etio_text::Hunk {
        let all = |content: &[u8]| {
            let is_shown = self.change.old.is_none() || self.change.new.is_none();
            0..if is_shown && !is_binary(content) { lines(content).count() } else { 0 }
        };
        match part {
            PatchPart::Hunk(number) => self.hunks[number].clone(),
            PatchPart::File => etio_text::Hunk { old: all(&self.old), new: all(&self.new) },
        }
    }

    fn file_change(&self) -> Option<String> {
        Some(match (&self.change.old, &self.change.new) {
            (None, _) => "added".to_owned(),
            (_, None) => "removed".to_owned(),
            (Some(old), Some(new)) if old.path != new.path => {
                format!("moved from {}", old.path.display())
            }
            (Some(old), Some(new)) if old.with_content(new.content) != *new => {
                "mode changed".to_owned()
            }
            _ if self.hunks.is_empty() => "replaced".to_owned(),
            _ => return None,
        })
    }

    /// The file with some parts reverted, or `None` if the revert deletes it.
    fn revert(&self, objects: &ObjectStore, parts: &[PatchPart]) -> Result<Option<File>> {
        let file =
            if parts.contains(&PatchPart::File) { &self.change.old } else { &self.change.new };
        if self.hunks.is_empty() {
            return Ok(file.clone());
        }
        let diff = LineDiff::new(&self.old, &self.new);
        let content = diff.revert(|number| parts.binary_search(&PatchPart::Hunk(number)).is_ok());
        let content = objects.store(&content)?;
        Ok(file.as_ref().map(|file| file.with_content(content)))
    }

    /// The file in a later revision. `since` has the changes from the patched revision to that one.
    pub(crate) fn later(&self, repository: &Repository, since: &[Change]) -> Result<LaterFile> {
        let is_of_this_file = |change: &&Change| {
            change.old.as_ref().map_or(change.path(), |old| &old.path) == self.path()
        };
        Ok(match since.iter().find(is_of_this_file) {
            Some(change) => {
                LaterFile { file: change.new.clone(), content: repository.contents(change)?.1 }
            }
            None => LaterFile { file: self.change.new.clone(), content: self.new.clone() },
        })
    }

    /// Like [`Self::revert`], but applied to a later version of the file.
    pub(super) fn revert_later(
        &self,
        objects: &ObjectStore,
        parts: &[PatchPart],
        later: &LaterFile,
    ) -> Result<Reverted> {
        if later.file == self.change.new {
            return self.revert(objects, parts).map(Reverted::To);
        }
        let Some(file) = later.file.as_ref().filter(|_| !parts.contains(&PatchPart::File)) else {
            return Ok(Reverted::Conflict);
        };
        let since = LineDiff::new(&self.new, &later.content);
        let old = Vec::from_iter(lines(&self.old));
        let mut kept = since.new_lines().to_vec();
        for hunk in parts.iter().rev().map(|&part| self.lines(part)) {
            let Some(moved) = follow(&since, hunk.new) else { return Ok(Reverted::Conflict) };
            kept.splice(moved, old[hunk.old].iter().copied());
        }
        Ok(Reverted::To(Some(file.with_content(objects.store(&kept.concat())?))))
    }

    pub(crate) fn describe(&self, part: PatchPart, later: &LaterFile) -> Hunk {
        let etio_text::Hunk { old, new } = self.lines(part);
        let show = |content: &[u8], range: Range<usize>| {
            let shown = lines(content).skip(range.start).take(range.len());
            shown.map(|line| decode(line).trim_end_matches(['\r', '\n']).to_owned()).collect()
        };
        let context = if part == PatchPart::File { 0 } else { CONTEXT_LINES };
        let since = LineDiff::new(&self.new, &later.content);
        // Lines removed from the end of a file leave no line after them.
        let first = new.start.min(since.old_lines().len().saturating_sub(1));
        let moved = since.follow(first).unwrap_or_else(|rewrite| {
            // The line was edited again. It is now the most similar line, or else the rewrite's first.
            let map =
                LineMap::new(Both { before: &decode(&self.new), after: &decode(&later.content) });
            map.counterparts.before.get(first).copied().flatten().unwrap_or(rewrite.new.start)
        });
        Hunk {
            file: self.path().to_string_lossy().into_owned(),
            line: first as u32 + 1,
            function: None,
            working_tree: (later.file.as_ref()).map(|file| Place {
                file: file.path.to_string_lossy().into_owned(),
                line: moved as u32 + 1,
            }),
            file_change: self.file_change().filter(|_| part == PatchPart::File),
            before: show(&self.new, new.start.saturating_sub(context)..new.start),
            after: show(&self.new, new.end..new.end + context),
            removed: show(&self.old, old),
            added: show(&self.new, new),
        }
    }
}

/// The trimmed lines in a range, without the blank ones.
fn trimmed_lines(content: &[u8], range: Range<usize>) -> impl Iterator<Item = &[u8]> {
    let chosen = lines(content).skip(range.start).take(range.len());
    chosen.map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
}

/// The position of some lines in the later text, if none of them changed. An empty range follows
/// its neighbouring lines.
fn follow(since: &LineDiff, range: Range<usize>) -> Option<Range<usize>> {
    if since.hunks().iter().any(|hunk| {
        let inserts_here = range.is_empty() && hunk.old.is_empty() && hunk.old.start == range.start;
        inserts_here || (hunk.old.start < range.end && range.start < hunk.old.end)
    }) {
        return None;
    }
    let start = since.follow(range.start).unwrap_or_else(|rewrite| rewrite.new.start);
    Some(start..start + range.len())
}
