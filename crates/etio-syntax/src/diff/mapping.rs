//! The one-to-one mapping between the nodes of the old tree and those of the new tree.

use std::num::NonZeroU32;
use std::ptr;

use rustc_hash::FxHashMap;

use crate::{Node, Tree};

/// An old node and a new one.
pub(super) type Pair<'t> = (Node<'t>, Node<'t>);

pub(super) struct Mapping<'t> {
    pub old: &'t Tree,
    pub new: &'t Tree,
    /// For each old node, its partner's index plus one. `backward` is the same for the new nodes.
    forward: Vec<Option<NonZeroU32>>,
    backward: Vec<Option<NonZeroU32>>,
}

impl<'t> Mapping<'t> {
    pub(super) fn new(old: &'t Tree, new: &'t Tree) -> Self {
        let empty = |tree: &Tree| vec![None; tree.root().size()];
        Self { old, new, forward: empty(old), backward: empty(new) }
    }

    pub(super) fn partner(&self, node: Node<'t>) -> Option<Node<'t>> {
        let is_old = ptr::eq(node.tree(), self.old);
        let (partners, other) =
            if is_old { (&self.forward, self.new) } else { (&self.backward, self.old) };
        partners[node.index()].map(|stored| other.node(stored.get() as usize - 1))
    }

    pub(super) fn is_unpaired(&self, node: Node<'t>) -> bool {
        self.partner(node).is_none()
    }

    pub(super) fn have_paired_parents(&self, old: Node<'t>, new: Node<'t>) -> bool {
        old.parent().and_then(|parent| self.partner(parent)) == new.parent()
    }

    /// Pairs two nodes, unless either has a partner already. Returns whether they were paired.
    pub(super) fn link(&mut self, old: Node<'t>, new: Node<'t>) -> bool {
        let from = old.index();
        let to = new.index();
        let both_unpaired = self.forward[from].is_none() && self.backward[to].is_none();
        if both_unpaired {
            self.forward[from] = NonZeroU32::new(to as u32 + 1);
            self.backward[to] = NonZeroU32::new(from as u32 + 1);
        }
        both_unpaired
    }

    /// Pairs two subtrees of the same code, node by node.
    pub(super) fn link_subtrees(&mut self, old: Node<'t>, new: Node<'t>) {
        if self.link(old, new) {
            for (old, new) in old.subtree().zip(new.subtree()).skip(1) {
                self.link(old, new);
            }
        }
    }

    /// Pairs the subtrees whose code occurs exactly once on each side. Repeated code is paired
    /// later by its position, which keeps the work linear.
    pub(super) fn link_unique(
        &mut self,
        old_nodes: impl IntoIterator<Item = Node<'t>>,
        new_nodes: impl IntoIterator<Item = Node<'t>>,
    ) {
        for (old, new) in self.unique_by(old_nodes, new_nodes, |node| node.fingerprint()) {
            self.link_subtrees(old, new);
        }
    }

    /// Returns the pairs of unpaired nodes whose key is unique on each side, in the old tree's
    /// order.
    pub(super) fn unique_by(
        &self,
        old_nodes: impl IntoIterator<Item = Node<'t>>,
        new_nodes: impl IntoIterator<Item = Node<'t>>,
        key: impl Fn(Node<'t>) -> u64,
    ) -> Vec<Pair<'t>> {
        let lone = |nodes: &mut dyn Iterator<Item = Node<'t>>| {
            let mut by_key = FxHashMap::default();
            for node in nodes.filter(|&node| self.is_unpaired(node)) {
                by_key.entry(key(node)).and_modify(|lone| *lone = None).or_insert(Some(node));
            }
            by_key
        };
        let (old_nodes, new_nodes) =
            (lone(&mut old_nodes.into_iter()), lone(&mut new_nodes.into_iter()));
        let mut pairs: Vec<_> =
            old_nodes.iter().filter_map(|(key, &old)| old.zip(*new_nodes.get(key)?)).collect();
        pairs.sort_by_key(|(old, _)| old.index());
        pairs
    }

    pub(super) fn unpaired(&self, nodes: impl IntoIterator<Item = Node<'t>>) -> Vec<Node<'t>> {
        nodes.into_iter().filter(|&node| self.is_unpaired(node)).collect()
    }
}
