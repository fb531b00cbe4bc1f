//! Proposes small reverts inside code that a commit added as a whole.

use std::collections::BTreeMap;
use std::ops::Range;

use etio_syntax::Tree;

use super::commit::RankedChange;
use super::moved_lines::MovedLines;
use super::removable::{deletion_of, is_removable, statements_in};
use super::revert::CandidateEdit;
use super::splice::Splice;
use crate::history::Reach;
use crate::tokens::has_word;

/// Scales the score of deleting a new statement, compared with restoring an older version of a
/// line.
const DELETION_FACTOR: f64 = 0.5;
/// Scales it again if the change also removes the same line, and so may only have moved it.
const MOVED_FACTOR: f64 = 0.5;

/// Scales the score of restored code by how many of its two old neighbours surround it again.
const OLDER_CODE_FACTORS: [f64; 3] = [0.8, 1.0, 3.0];

/// Each candidate restores the older version of a line, restores a lost line, or deletes a
/// statement.
pub(super) fn reverts_in_new_code(ranked: &RankedChange) -> Vec<CandidateEdit> {
    let change = &*ranked.change;
    let source = change.parsed.iter().filter(|&&file| change.files[file].tree.is_some());
    let moved = MovedLines::of(source.map(|&file| (file, &change.diff.patches()[file])));
    let mut new_code: BTreeMap<usize, Vec<Range<usize>>> = BTreeMap::new();
    for edit in &change.edits {
        let whole = 0..change.files[edit.file].new.len();
        let added = new_code.entry(edit.file).or_default();
        added.extend(edit.splices.iter().map(|splice| splice.new.clone()));
        added.extend((edit.splices.is_empty() && edit.is_one_sided).then_some(whole));
    }
    let has_run = |file: usize, bytes: Range<usize>| {
        let whole = [Splice { new: bytes, old: 0..0, text: Vec::new() }];
        ranked.reach(file, &whole) != Reach::Unreached
    };
    let is_new_code = |file: usize, line: &Range<usize>| {
        let overlaps = |bytes: &Range<usize>| bytes.start < line.end && line.start < bytes.end;
        let has_code = |tree: &Tree| tree.has_code(tree.line_of(line.start));
        new_code.get(&file).is_some_and(|added| added.iter().any(overlaps))
            && change.files[file].tree.as_ref().is_some_and(has_code)
            && has_run(file, line.clone())
    };
    let candidate = |file, splice, weight| CandidateEdit {
        file,
        splices: vec![splice],
        weight,
        is_edit: false,
    };
    let older = moved.older_versions(is_new_code).into_iter().chain(moved.lost_lines());
    let mut candidates = Vec::from_iter(
        older.map(|it| candidate(it.file, it.splice, OLDER_CODE_FACTORS[it.same_neighbours])),
    );
    for (&file, added) in &new_code {
        let Some(tree) = &change.files[file].tree else { continue };
        let statements = added.iter().flat_map(|bytes| statements_in(tree, bytes));
        // The tree diff may mistake a new statement for an edit of a similar one.
        let on_stack = ranked.statements_on_stack(file, tree);
        let statements =
            statements.chain(on_stack.filter(|it| moved.adds(file, it.span(), it.text())));
        let is_old = |line: &str| has_word(line) && moved.is_moved(line);
        candidates.extend(statements.filter(|&it| is_removable(it)).filter_map(|it| {
            let weight = if it.text().lines().any(is_old) {
                DELETION_FACTOR * MOVED_FACTOR
            } else {
                DELETION_FACTOR
            };
            Some(candidate(file, deletion_of(it)?, weight))
        }));
    }
    candidates
}
