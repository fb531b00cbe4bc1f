//! Shrinks a revert by keeping only a part of one of its edits.

use std::ops::Range;

use etio_syntax::Tree;

use super::commit::RankedChange;
use super::removable::{deletion_of, is_removable, statements_in};
use super::revert::Revert;
use super::splice::Splice;
use crate::history::Reach;

/// Variants of a revert in which one edit is reduced to some of its expressions, or to one of the
/// statements that it added.
pub(crate) fn reverts_of_parts(ranked: &RankedChange, revert: &Revert) -> Vec<Revert> {
    let mut candidates = Vec::new();
    for (index, edit) in revert.edits.iter().enumerate() {
        let Some(tree) = &ranked.change.files[edit.file].tree else { continue };
        let mut parts = match &*edit.splices {
            [one] => inner_statements(tree, &one.new).map(|it| vec![it]).collect(),
            many => Vec::from_iter(many.iter().map(|one| vec![one.clone()])),
        };
        parts.retain(|part| ranked.reach(edit.file, part) != Reach::Unreached);
        let suspicion = |part: &[Splice]| ranked.rank(edit.file, part, &(0..0)).1;
        parts.sort_by(|a, b| suspicion(b).total_cmp(&suspicion(a)));
        if edit.splices.len() > 2 {
            let all_but = |it| [&edit.splices[..it], &edit.splices[it + 1..]].concat();
            parts.extend((0..edit.splices.len()).rev().map(all_but));
        }
        candidates.extend(parts.into_iter().map(|part| revert.replacing(index, part)));
    }
    candidates
}

/// A deletion for each outermost removable statement inside some added bytes.
fn inner_statements(tree: &Tree, bytes: &Range<usize>) -> impl Iterator<Item = Splice> {
    let mut end = 0;
    let statements = statements_in(tree, bytes).filter(|&it| is_removable(it));
    let inner = statements.filter_map(deletion_of).filter(|it| it.new != *bytes);
    inner.filter(move |splice| {
        let is_outermost = splice.new.start >= end;
        end = end.max(splice.new.end);
        is_outermost
    })
}
