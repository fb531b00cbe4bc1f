//! Computes the diff of two trees.
//!
//! Nodes are paired from coarse to fine: declarations by name, then the statements of each changed
//! declaration by similarity and position, then the expressions of each changed statement by edit
//! distance. The edits follow from the pairs.

mod declarations;
mod edit_distance;
mod expressions;
mod gaps;
mod mapping;
mod scoring;
mod script;
mod sequence;
mod similarity;
mod statements;

use std::ops::Range;

use crate::parse::has_same_tokens;
use crate::{Node, Tree, Warning};
use mapping::Mapping;
pub use script::Edit;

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

    /// Returns the deletions in the old file's order, and then all other edits in the new file's
    /// order.
    pub fn edits(&self) -> &[Edit<'t>] {
        &self.edits
    }

    /// Returns the corresponding node of the other tree, or `None` if the node was inserted or
    /// deleted.
    pub fn partner(&self, node: Node<'t>) -> Option<Node<'t>> {
        self.mapping.partner(node)
    }

    /// Whether a node of either tree has a partner with the same code. It may have moved.
    pub fn is_intact(&self, node: Node<'t>) -> bool {
        self.partner(node).is_some_and(|partner| partner.same_code(node))
    }

    /// Returns the byte ranges, in the old and the new file, in which two paired nodes differ in
    /// their own tokens.
    pub fn changed_tokens(&self, old: Node<'t>, new: Node<'t>) -> Vec<[Range<usize>; 2]> {
        gaps::changed(&self.mapping, (old, new)).collect()
    }

    /// The places where a limit cut the pairing short. See also [`Tree::warning`] of each tree.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// Whether two C or C++ files have the same tokens, and differ only in how the parser recovered
/// from an error. Recovery depends on the layout, so the same code can get two different trees.
fn differ_only_in_recovery(old: &Tree, new: &Tree) -> bool {
    let has_error = |tree: &Tree| matches!(tree.warning(), Some(Warning::SyntaxError { .. }));
    new.language().table().is_preprocessed
        && (has_error(old) || has_error(new))
        && has_same_tokens(old.source(), new.source())
}
