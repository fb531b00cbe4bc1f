//! Helpers for the rules that look at replaced expressions.

use etio_syntax::Node;

use crate::edit_analysis::nodes::{arguments, is_call};
use crate::{FileDiff, Match};

/// Returns an instance at the new node of each replacement for which `is_instance` holds.
pub(super) fn each_replacement<'t>(
    files: &'t [FileDiff<'t>],
    is_instance: impl Fn(&'t FileDiff<'t>, Node<'t>, Node<'t>) -> bool,
) -> Vec<Match<'t>> {
    let mut found = Vec::new();
    for file in files {
        let mut last: Option<Node> = None;
        for &(old, new) in file.replacements() {
            // A replacement inside one that is already an instance is not reported again.
            if !last.is_some_and(|last| last.contains(new)) && is_instance(file, old, new) {
                found.push(Match::at(file, new));
                last = Some(new);
            }
        }
    }
    found
}

/// Whether `outer` is a call that has `inner`, or the partner of `inner`, as an argument.
pub(super) fn is_call_around<'t>(file: &FileDiff<'t>, outer: Node<'t>, inner: Node<'t>) -> bool {
    let is_inner = |part: Node<'t>| {
        part.same_code(inner) || part.size() > 1 && file.diff.partner(part) == Some(inner)
    };
    is_call(outer) && inner.meaning() != "null" && arguments(outer).any(is_inner)
}
