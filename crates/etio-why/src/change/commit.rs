//! All edits between two trees, and how suspicious each is for one failing test.

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use etio_git::{Id, ObjectStore};
use etio_syntax::{Node, Tree};
use etio_text::Hunk as LineHunk;

use super::Edits;
use super::file::{ChangedFile, FileEdit};
use super::graph::{Edit, EditGraph, EditSet, RevertRule};
use super::needs::{Needs, needs};
use super::repair::repair_rules;
use super::revert::{Revert, RevertedEdit};
use super::splice::{self, Lines, Splice};
use crate::answer::{Hunk, Place};
use crate::error::Result;
use crate::executor::Diagnostic;
use crate::history::{Diff, Footprint, PatchPart, Reach, Suspiciousness};
use crate::state::TreeState;

/// In a larger change only this many files are parsed, the most suspicious first.
const MAX_PARSED_FILES: usize = 300;
/// Scales the score of an edit that the test did not run at the commit itself.
const NOT_RUN_FACTOR: f64 = 0.3;
/// Scales the score of an edit that is only reverted because other edits depend on it.
const DEPENDENCY_FACTOR: f64 = 0.6;
/// This share of an edit's score depends on how near its file is to the test's file.
const NEARNESS_SHARE: f64 = 0.5;

/// A diff, split into syntactic edits with their dependencies.
pub(crate) struct SyntaxChange {
    pub(super) diff: Rc<Diff>,
    pub(super) files: Vec<ChangedFile>,
    /// The indexes of the files that were selected for parsing, the most suspicious first.
    pub(super) parsed: Vec<usize>,
    pub(super) edits: Vec<FileEdit>,
    needs: Needs,
    is_compiled: bool,
}

/// What a run on the failing side of a change showed.
#[derive(Clone, Default)]
pub(crate) struct FailingRun {
    /// `None` if the footprint does not cover any of the change, and so cannot be trusted.
    pub(crate) footprint: Option<Footprint>,
    /// The project's stack frames at the failure, the outermost first.
    pub(crate) stack: Vec<Place>,
}

/// A change whose edits are ranked for one failing test.
pub(crate) struct RankedChange<'r> {
    pub(super) change: Rc<SyntaxChange>,
    graph: EditGraph,
    /// Mapped to the lines of the failing side.
    suspiciousness: Suspiciousness,
    /// For each file, how near it is to the test's file, from 0 to 1.
    nearness: Vec<f64>,
    /// The footprint of a run on the failing side.
    footprint: Footprint,
    stack: Vec<Place>,
    objects: &'r ObjectStore,
    after: TreeState,
}

impl SyntaxChange {
    pub(crate) fn new(diff: Rc<Diff>, suspiciousness: &Suspiciousness, is_compiled: bool) -> Self {
        let max_score = |index: usize| {
            let patch = &diff.patches()[index];
            patch
                .parts()
                .map(|it| suspiciousness.of_hunk(patch.path(), &patch.lines(it)))
                .fold(0.0, f64::max)
        };
        let mut by_suspiciousness =
            Vec::from_iter((0..diff.patches().len()).map(|it| (max_score(it), it)));
        by_suspiciousness.sort_by(|a, b| b.0.total_cmp(&a.0));
        let parsed = Vec::from_iter(by_suspiciousness.iter().take(MAX_PARSED_FILES).map(|it| it.1));

        let mut files = Vec::new();
        let mut edits = Vec::new();
        for (index, patch) in diff.patches().iter().enumerate() {
            let (file, own) = ChangedFile::read(patch, parsed.contains(&index));
            files.push(file);
            edits.extend(own.into_iter().map(|edit| FileEdit { file: index, ..edit }));
        }
        Self { needs: needs(&files, &edits, is_compiled), diff, files, parsed, edits, is_compiled }
    }
}

impl<'r> RankedChange<'r> {
    pub(crate) fn new(
        change: Rc<SyntaxChange>,
        suspiciousness: Suspiciousness,
        FailingRun { footprint, stack }: FailingRun,
        objects: &'r ObjectStore,
        after: TreeState,
    ) -> Self {
        let footprint = footprint.unwrap_or_default();
        let nearness =
            change.files.iter().map(|file| suspiciousness.nearness_to_tests(&file.path)).collect();
        let mut ranked = Self {
            change,
            graph: EditGraph::default(),
            suspiciousness,
            nearness,
            footprint,
            stack,
            objects,
            after,
        };
        let SyntaxChange { edits, needs, .. } = &*ranked.change;
        let mut graph: Vec<Edit> = Vec::new();
        for (number, edit) in edits.iter().enumerate() {
            let earlier = edits[..number].iter().zip(&graph).rev();
            let mut earlier = earlier.take_while(|(other, _)| other.file == edit.file);
            let (declaration, hunk) = match edit.function {
                Some(_) => match earlier.find(|(other, _)| other.function == edit.function) {
                    Some((other, it)) if other.lines.end >= edit.lines.start => {
                        (it.declaration, it.hunk)
                    }
                    Some((_, it)) => (it.declaration, number),
                    None => (number, number),
                },
                None => (number, number),
            };
            let (reach, suspicion) = ranked.rank(edit.file, &edit.splices, &edit.lines);
            graph.push(Edit {
                file: edit.file,
                declaration,
                hunk,
                suspicion,
                may_matter: reach != Reach::Unreached && !needs.supporting.contains(&number),
                needs: needs.edits[number].clone(),
            });
        }
        ranked.graph =
            EditGraph { edits: graph, is_exact: false, is_compiled: ranked.change.is_compiled };
        ranked
    }

    /// Whether the test reached some splices, and their score. Without splices, `lines` are scored
    /// instead.
    pub(super) fn rank(
        &self,
        file: usize,
        splices: &[Splice],
        lines: &Range<usize>,
    ) -> (Reach, f64) {
        let ChangedFile { path, new, tree, .. } = &self.change.files[file];
        let rank = |bytes: Range<usize>, lines: Range<usize>| {
            let reach = self.footprint.reach(path, tree.as_ref(), &bytes, &lines);
            let depth = self.depth_on_stack(path, &lines);
            let score = self.suspiciousness.of_hunk(path, &LineHunk { old: 0..0, new: lines });
            let score = score * (1.0 - NEARNESS_SHARE + NEARNESS_SHARE * self.nearness[file]);
            // Scores are at most 1, so the line that raised the failure comes before any other.
            let score = score + depth.map_or(0.0, |depth| 1.0 / (1.0 + depth as f64));
            (reach, if reach == Reach::Ran { score } else { score * NOT_RUN_FACTOR })
        };
        let lines_of = |splice: &Splice| match tree {
            Some(tree) => {
                let first = tree.line_of(splice.new.start) - 1;
                let ends_line = splice.new.end == 0 || new[splice.new.end - 1] == b'\n';
                let is_between_lines =
                    ends_line && splice.text.last().is_none_or(|it| *it == b'\n');
                first..tree.line_of(splice.new.end) - usize::from(is_between_lines)
            }
            None => lines.clone(),
        };
        let ranks = splices.iter().map(|splice| rank(splice.new.clone(), lines_of(splice)));
        let best = ranks.reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)));
        best.unwrap_or_else(|| rank(0..new.len(), lines.clone()))
    }

    pub(super) fn reach(&self, file: usize, splices: &[Splice]) -> Reach {
        self.rank(file, splices, &(0..0)).0
    }

    /// How far the first frame on these lines is from the innermost frame. Lines count from 0.
    fn depth_on_stack(&self, path: &Path, lines: &Range<usize>) -> Option<usize> {
        self.stack.iter().rev().position(|Place { file, line }| {
            *path == **file && (lines.start + 1..=lines.end).contains(&(*line as usize))
        })
    }

    /// For each stack frame in this file, the innermost statement and the statement around it.
    pub(super) fn statements_on_stack<'t>(
        &self,
        file: usize,
        tree: &'t Tree,
    ) -> impl Iterator<Item = Node<'t>> {
        let frames = self.stack.iter().filter(move |it| *self.change.files[file].path == *it.file);
        frames.flat_map(move |frame| {
            let holds =
                |node: Node| (node.line()..=node.last_line()).contains(&(frame.line as usize));
            let statements = tree.root().walk(holds).filter(|&it| it.is_statement() && holds(it));
            Vec::from_iter(statements).into_iter().rev().take(2)
        })
    }

    pub(super) fn is_on_stack(&self, file: usize, Splice { new, .. }: &Splice) -> bool {
        let ChangedFile { path, tree, .. } = &self.change.files[file];
        tree.as_ref().filter(|_| !new.is_empty()).is_some_and(|tree| {
            let lines = tree.line_of(new.start) - 1..tree.line_of(new.end - 1);
            self.depth_on_stack(path, &lines).is_some()
        })
    }

    pub(crate) fn revert_of(&self, edits: &EditSet) -> Revert {
        let mut edits = Vec::from_iter(edits.iter().copied());
        let importance = |edit: usize| {
            let Edit { may_matter, suspicion, .. } = self.graph.edits[edit];
            if may_matter { suspicion } else { suspicion * DEPENDENCY_FACTOR }
        };
        edits.sort_by(|&a, &b| importance(b).total_cmp(&importance(a)));
        let reverted = |number: usize| {
            let FileEdit { file, splices, .. } = &self.change.edits[number];
            RevertedEdit { file: *file, splices: splices.clone() }
        };
        Revert { edits: edits.into_iter().map(reverted).collect() }
    }

    /// The failing side with this revert applied. `None` if the result would not be valid code.
    pub(crate) fn state(&self, revert: &Revert) -> Result<Option<TreeState>> {
        let mut removed = Vec::new();
        let mut added = Vec::new();
        for (index, reverted) in revert.by_file() {
            let file = &self.change.files[index];
            let patch = &self.change.diff.patches()[index];
            let [old, new] = patch.files();
            removed.extend(new);
            let Some(kept) = (if reverted.is_whole { old } else { new }) else { continue };
            // If a file was both moved and edited, reverting the move must keep the edits.
            if reverted.splices.is_empty() && patch.parts().all(|part| part == PatchPart::File) {
                added.push(kept.clone());
                continue;
            }
            match splice::apply(&file.new, 0..file.new.len(), &reverted.splices) {
                Some(text) if file.accepts(&text) => {
                    added.push(kept.with_content(self.objects.store(&text)?));
                }
                _ => return Ok(None),
            }
        }
        let tree = self.objects.edit(self.after.tree, &removed, &Vec::from_iter(&added))?;
        Ok(Some(TreeState { tree, ..self.after }))
    }

    /// How many lines the revert removes and adds.
    pub(crate) fn size(&self, revert: &Revert) -> usize {
        let mut hunks = Vec::new();
        for (index, reverted) in revert.by_file() {
            let patch = &self.change.diff.patches()[index];
            hunks.extend(reverted.is_whole.then(|| patch.lines(PatchPart::File)));
            hunks.extend(splice::hunks(patch.new_content(), &reverted.splices));
        }
        hunks.iter().map(|hunk| (hunk.old.len() + hunk.new.len()).max(1)).sum()
    }

    /// The hunks of a revert, the most important first, each with its position in the working tree.
    pub(crate) fn describe(&self, revert: &Revert, working_tree: Id) -> Result<Vec<Hunk>> {
        let repository = self.objects.repository();
        let since = repository.changes(self.after.tree, working_tree)?;
        let mut hunks = Vec::new();
        for (index, reverted) in revert.by_file() {
            let patch = &self.change.diff.patches()[index];
            let new = patch.new_content();
            let later = patch.later(repository, &since)?;
            let own = || revert.edits.iter().enumerate().filter(|(_, it)| it.file == index);
            if let Some((importance, _)) = own().find(|(_, edit)| edit.splices.is_empty()) {
                hunks.push((importance, 0.0, patch.describe(PatchPart::File, &later)));
            }
            let text = splice::apply(new, 0..new.len(), &reverted.splices).unwrap_or_default();
            let partial = patch.with_old(text, splice::hunks(new, &reverted.splices));
            let lines = Lines::of(new);
            for part in partial.parts().filter(|&part| part != PatchPart::File) {
                let hunk = partial.lines(part);
                let is_in_hunk = |splice| ranges_meet(&lines.changed_by(splice), &hunk.new);
                let edit = own().find(|(_, edit)| edit.splices.iter().any(is_in_hunk));
                let importance = edit.map_or(usize::MAX, |(importance, _)| importance);
                let score = self.suspiciousness.of_hunk(patch.path(), &hunk);
                hunks.push((importance, score, partial.describe(part, &later)));
            }
        }
        hunks.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        Ok(hunks.into_iter().map(|(_, _, hunk)| hunk).collect())
    }
}

impl Edits for RankedChange<'_> {
    fn graph(&self) -> &EditGraph {
        &self.graph
    }

    fn revert(&self, edits: &EditSet) -> Result<Option<TreeState>> {
        self.state(&self.revert_of(edits))
    }

    fn hunks(&self, edits: &EditSet) -> Vec<usize> {
        let SyntaxChange { diff, edits: all, .. } = &*self.change;
        let holds_one = |&number: &usize| {
            let (patch, part) = diff.hunk(number);
            let hunk = patch.lines(part);
            edits.iter().map(|&edit| &all[edit]).any(|edit| {
                let overlaps = |own: &LineHunk| {
                    ranges_meet(&own.new, &hunk.new) || ranges_meet(&own.old, &hunk.old)
                };
                std::ptr::eq(patch, &diff.patches()[edit.file])
                    && (part == PatchPart::File) == edit.splices.is_empty()
                    && edit.hunks.iter().any(overlaps)
            })
        };
        (0..diff.hunk_count()).filter(holds_one).collect()
    }

    fn repairs(&self, edits: &EditSet, diagnostics: &[Diagnostic]) -> Vec<RevertRule> {
        repair_rules(&self.change.files, &self.change.edits, edits, diagnostics)
    }
}

/// Whether two ranges overlap. An empty range also meets the ranges that it touches.
fn ranges_meet(one: &Range<usize>, other: &Range<usize>) -> bool {
    let (start, end) = (one.start.max(other.start), one.end.min(other.end));
    start < end || start == end && (one.is_empty() || other.is_empty())
}
