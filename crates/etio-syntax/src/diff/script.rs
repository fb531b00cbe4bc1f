//! From paired nodes to the edits that they imply.

use super::mapping::Mapping;
use super::sequence::in_longest_rise;
use super::{Edit, gaps};
use crate::{Node, Tree};

pub(super) fn edits<'t>(mapping: &Mapping<'t>) -> Vec<Edit<'t>> {
    let mut edits = Vec::new();

    let keeps = keeps_something(mapping, mapping.old);
    for node in mapping.old.root().walk(|node| keeps[node.index()]) {
        if mapping.is_free(node) {
            edits.push(Edit::Delete { node, whole: !keeps[node.index()] });
        }
    }

    let keeps = keeps_something(mapping, mapping.new);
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

/// By node, whether it or anything below it has a partner.
fn keeps_something<'t>(mapping: &Mapping<'t>, tree: &'t Tree) -> Vec<bool> {
    let mut keeps = vec![false; tree.root().size()];
    for node in tree.root().subtree().rev() {
        keeps[node.index()] |= !mapping.is_free(node);
        if let Some(parent) = node.parent() {
            keeps[parent.index()] |= keeps[node.index()];
        }
    }
    keeps
}

/// By new node, whether it kept its parent, its role, and its order among the most siblings.
fn stayed_in_place<'t>(mapping: &Mapping<'t>) -> Vec<bool> {
    let mut stayed = vec![false; mapping.new.root().size()];
    let (mut children, mut old_places) = (Vec::new(), Vec::new());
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
            for (&child, in_order) in children.iter().zip(in_longest_rise(&old_places)) {
                stayed[child] = in_order;
            }
        }
    }
    stayed
}
