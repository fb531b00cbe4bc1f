//! Which node of the old tree is which node of the new.

use std::num::NonZeroU32;
use std::ptr;

use rustc_hash::FxHashMap;

use crate::{Node, Tree};

/// An old node and a new one.
pub(super) type Pair<'t> = (Node<'t>, Node<'t>);

pub(super) struct Mapping<'t> {
    pub old: &'t Tree,
    pub new: &'t Tree,
    /// By node, its partner's index plus one.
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

    pub(super) fn is_free(&self, node: Node<'t>) -> bool {
        self.partner(node).is_none()
    }

    pub(super) fn have_paired_parents(&self, old: Node<'t>, new: Node<'t>) -> bool {
        old.parent().and_then(|parent| self.partner(parent)) == new.parent()
    }

    /// Pairs two nodes, unless either is taken. True if it did.
    pub(super) fn link(&mut self, old: Node<'t>, new: Node<'t>) -> bool {
        let (from, to) = (old.index(), new.index());
        let both_free = self.forward[from].is_none() && self.backward[to].is_none();
        if both_free {
            self.forward[from] = NonZeroU32::new(to as u32 + 1);
            self.backward[to] = NonZeroU32::new(from as u32 + 1);
        }
        both_free
    }

    /// Pairs two subtrees of the same code, node by node.
    pub(super) fn link_subtrees(&mut self, old: Node<'t>, new: Node<'t>) {
        if self.link(old, new) {
            for (old, new) in old.subtree().zip(new.subtree()).skip(1) {
                self.link(old, new);
            }
        }
    }

    /// Pairs the subtrees whose code occurs once on each side. Repeated code is left for its place
    /// to decide, which is what keeps the work linear.
    pub(super) fn link_unique(
        &mut self,
        olds: impl IntoIterator<Item = Node<'t>>,
        news: impl IntoIterator<Item = Node<'t>>,
    ) {
        for (old, new) in self.unique_by(olds, news, |node| node.fingerprint()) {
            self.link_subtrees(old, new);
        }
    }

    /// The free nodes that are alone on each side with their key, in the order of the old ones.
    pub(super) fn unique_by(
        &self,
        olds: impl IntoIterator<Item = Node<'t>>,
        news: impl IntoIterator<Item = Node<'t>>,
        key: impl Fn(Node<'t>) -> u64,
    ) -> Vec<Pair<'t>> {
        let lone = |nodes: &mut dyn Iterator<Item = Node<'t>>| {
            let mut by_key = FxHashMap::default();
            for node in nodes.filter(|&node| self.is_free(node)) {
                by_key.entry(key(node)).and_modify(|lone| *lone = None).or_insert(Some(node));
            }
            by_key
        };
        let (olds, news) = (lone(&mut olds.into_iter()), lone(&mut news.into_iter()));
        let mut pairs: Vec<_> =
            olds.iter().filter_map(|(key, &old)| old.zip(*news.get(key)?)).collect();
        pairs.sort_by_key(|(old, _)| old.index());
        pairs
    }

    pub(super) fn free(&self, nodes: impl IntoIterator<Item = Node<'t>>) -> Vec<Node<'t>> {
        nodes.into_iter().filter(|&node| self.is_free(node)).collect()
    }
}
