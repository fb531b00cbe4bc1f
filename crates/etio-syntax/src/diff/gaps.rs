//! Detects changes to the tokens that have no node, such as brackets and keywords.
//!
//! Those tokens lie in the gaps between a node's children. A gap is compared only if it has the
//! same two neighbours in both trees. As a result, the comma that comes with a new argument is not
//! a separate edit. Where there is no other edit, every gap is compared.

use std::iter;
use std::ops::Range;

use super::mapping::{Mapping, Pair};
use crate::Node;

/// Finds the gaps in which two paired nodes have different tokens, and returns the byte range of
/// each in the old and the new file.
pub(super) fn changed<'t>(
    mapping: &Mapping<'t>,
    (old, new): Pair<'t>,
) -> impl Iterator<Item = [Range<usize>; 2]> {
    // `None` stands for the start or the end of the parent.
    let counterpart = move |neighbour: Option<Node<'t>>| match neighbour {
        None => Some(None),
        Some(child) => {
            let is_in_place = |it: &Node| it.parent() == Some(old) && it.role() == child.role();
            mapping.partner(child).filter(is_in_place).map(Some)
        }
    };
    let children = new.children().map(Some);
    let gaps = iter::once(None).chain(children.clone()).zip(children.chain([None]));
    gaps.filter_map(move |(left, right)| {
        let old_gap = Gap { parent: old, left: counterpart(left)?, right: counterpart(right)? };
        let new_gap = Gap { parent: new, left, right };
        (old_gap.has_no_child() && old_gap.tokens() != new_gap.tokens())
            .then(|| [old_gap.span(), new_gap.span()])
    })
}

/// The text between two adjacent children of a node. `None` is the start or the end of the parent.
struct Gap<'t> {
    parent: Node<'t>,
    left: Option<Node<'t>>,
    right: Option<Node<'t>>,
}

impl Gap<'_> {
    fn has_no_child(&self) -> bool {
        let after = |node: Node| node.index() + node.size();
        self.left.map_or(self.parent.index() + 1, after)
            == self.right.map_or(after(self.parent), Node::index)
    }

    fn tokens(&self) -> u32 {
        self.right.map_or(self.parent.entry().closing_tokens, |it| it.entry().tokens_before)
    }

    fn span(&self) -> Range<usize> {
        let start = self.left.map_or(self.parent.span().start, |it| it.span().end);
        let end = self.right.map_or(self.parent.span().end, |it| it.span().start);
        start..end.max(start)
    }
}
