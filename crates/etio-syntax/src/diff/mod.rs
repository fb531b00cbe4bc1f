//! The difference of two trees.
//!
//! Nodes are paired from the coarse to the fine: declarations by name, then the statements of each
//! changed declaration by likeness and place, then the expressions of each changed statement by
//! edit distance. The edits follow from the pairs.

mod declarations;
mod edit_distance;
mod expressions;
mod gaps;
mod likeness;
mod mapping;
mod scoring;
mod script;
mod sequence;
mod statements;

use std::ops::Range;

use crate::parse::has_same_tokens;
use crate::{Node, Tree, Warning};
use mapping::Mapping;

/// One step from the old tree to the new. A node can be both updated and moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit<'t> {
    /// If `whole`, everything below the node is new too, and has no edit of its own.
    Insert { node: Node<'t>, whole: bool },
    /// If `whole`, everything below the node is gone too, and has no edit of its own.
    Delete { node: Node<'t>, whole: bool },
    /// The node's own label changed, or its kind to a close one, as from `=` to `+=`, or its own
    /// tokens, as from `i++` to `++i`.
    Update { old: Node<'t>, new: Node<'t> },
    /// The node has another parent, role or place among its siblings. Its subtree goes with it.
    Move { old: Node<'t>, new: Node<'t> },
}

impl<'t> Edit<'t> {
    /// The node in the new tree or, for a deletion, in the old.
    pub fn node(self) -> Node<'t> {
        match self {
            Self::Insert { node, .. } | Self::Delete { node, .. } => node,
            Self::Update { new, .. } | Self::Move { new, .. } => new,
        }
    }
}

/// Two trees, the nodes that they have in common, and the edits between them.
pub struct Diff<'t> {
    mapping: Mapping<'t>,
    edits: Vec<Edit<'t>>,
    warnings: Vec<Warning>,
}

impl<'t> Diff<'t> {
    pub fn new(old: &'t Tree, new: &'t Tree) -> Self {
        let mut mapping = Mapping::new(old, new);
        let warnings = declarations::pair_all(&mut mapping);
        let mut edits = script::edits(&mapping);
        if !edits.is_empty() && differ_only_in_recovery(old, new) {
            edits.clear();
        }
        Self { edits, mapping, warnings }
    }

    pub fn old_tree(&self) -> &'t Tree {
        self.mapping.old
    }

    pub fn new_tree(&self) -> &'t Tree {
        self.mapping.new
    }

    /// Deletions in the old file's order, then all other edits in the new file's.
    pub fn edits(&self) -> &[Edit<'t>] {
        &self.edits
    }

    /// The same node in the other tree. `None` if it was inserted or deleted.
    pub fn partner(&self, node: Node<'t>) -> Option<Node<'t>> {
        self.mapping.partner(node)
    }

    /// Whether a node of either tree has a partner with the same code, moved or not.
    pub fn is_intact(&self, node: Node<'t>) -> bool {
        self.partner(node).is_some_and(|partner| partner.same_code(node))
    }

    /// Where two paired nodes differ in their own tokens: the bytes in the old file and in the new.
    pub fn changed_tokens(&self, old: Node<'t>, new: Node<'t>) -> Vec<[Range<usize>; 2]> {
        gaps::changed(&self.mapping, (old, new)).collect()
    }

    /// Where pairing was cut short. Each tree has its own [`Tree::warning`] besides.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// How a parser recovers from an error depends on the layout, so the same code can get two trees.
fn differ_only_in_recovery(old: &Tree, new: &Tree) -> bool {
    let has_error = |tree: &Tree| matches!(tree.warning(), Some(Warning::SyntaxError { .. }));
    new.language().table().is_preprocessed
        && (has_error(old) || has_error(new))
        && has_same_tokens(old.source(), new.source())
}
