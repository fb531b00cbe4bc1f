//! Derives the edit script from the paired nodes.

use super::gaps;
use super::mapping::Mapping;
use super::sequence::in_longest_increasing_subsequence;
use crate::{Node, Tree};

/// One step from the old tree to the new. A node can be both updated and moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit<'t> {
    /// A node was inserted. If `whole` is set, its descendants are new too and have no edits of
    /// their own.
    Insert { node: Node<'t>, whole: bool },
    /// A node was deleted. If `whole` is set, its descendants are gone too and have no edits of
    /// their own.
    Delete { node: Node<'t>, whole: bool },
    /// A node changed its label, its own tokens (`i++` to `++i`), or its kind to a related one (`=`
    /// to `+=`).
    Update { old: Node<'t>, new: Node<'t> },
    /// The node has another parent, role or place among its siblings. Its subtree goes with it.
    Move { old: Node<'t>, new: Node<'t> },
}

impl<'t> Edit<'t> {
    /// Returns the edited node. It is in the old tree for a deletion, and otherwise in the new
    /// tree.
    pub fn node(self) -> Node<'t> {
        match self {
            Self::Insert { node, .. } | Self::Delete { node, .. } => node,
            Self::Update { new, .. } | Self::Move { new, .. } => new,
        }
    }
}

pub(super) fn edits<'t>(mapping: &Mapping<'t>) -> Vec<Edit<'t>> {
    let mut edits = Vec::new();

    let keeps = has_paired_descendant(mapping, mapping.old);
    for node in mapping.old.root().walk(|node| keeps[node.index()]) {
        if mapping.is_unpaired(node) {
            edits.push(Edit::Delete { node, whole: !keeps[node.index()] });
        }
    }

    let keeps = has_paired_descendant(mapping, mapping.new);
    let stayed = stayed_in_place(mapping);
    let (old, new) = (mapping.old.root(), mapping.new.root());
    if is_updated(mapping, old, new) {
        edits.push(Edit::Update { old, new });
    }
    for new in mapping.new.root().walk(|node| keeps[node.index()]) {
        let Some(old) = mapping.partner(new) else {
            edits.push(Edit::Insert { node: new, whole: !keeps[new.index()] });
            continue;
        };
        if is_updated(mapping, old, new) {
            edits.push(Edit::Update { old, new });
        }
        if !stayed[new.index()] {
            edits.push(Edit::Move { old, new });
        }
    }
    edits
}

fn is_updated<'t>(mapping: &Mapping<'t>, old: Node<'t>, new: Node<'t>) -> bool {
    !old.same_code(new)
        && ((old.kind(), old.label()) != (new.kind(), new.label())
            || gaps::changed(mapping, (old, new)).next().is_some())
}

/// For each node, whether it or one of its descendants has a partner.
fn has_paired_descendant<'t>(mapping: &Mapping<'t>, tree: &'t Tree) -> Vec<bool> {
    let mut keeps = vec![false; tree.root().size()];
    for node in tree.root().subtree().rev() {
        keeps[node.index()] |= !mapping.is_unpaired(node);
        if let Some(parent) = node.parent() {
            keeps[parent.index()] |= keeps[node.index()];
        }
    }
    keeps
}

/// For each new node, whether it kept its parent and its role, and is in the longest run of
/// siblings that kept their order.
fn stayed_in_place<'t>(mapping: &Mapping<'t>) -> Vec<bool> {
    let mut stayed = vec![false; mapping.new.root().size()];
    let mut children = Vec::new();
    let mut old_places = Vec::new();
    for parent in mapping.new.root().subtree() {
        let Some(old_parent) = mapping.partner(parent) else { continue };
        children.clear();
        old_places.clear();
        for child in parent.children() {
            let is_here =
                |old: &Node| old.parent() == Some(old_parent) && old.role() == child.role();
            if let Some(old) = mapping.partner(child).filter(is_here) {
                children.push(child.index());
                old_places.push(old.index());
                stayed[child.index()] = true;
            }
        }
        if !old_places.is_sorted() {
            for (&child, in_order) in
                children.iter().zip(in_longest_increasing_subsequence(&old_places))
            {
                stayed[child] = in_order;
            }
        }
    }
    stayed
}
