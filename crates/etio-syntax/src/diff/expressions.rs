//! Pairs the expressions of two paired statements.

use rustc_hash::FxHashSet;

use super::edit_distance;
use super::mapping::{Mapping, Pair};
use super::sequence::align;
use super::similarity::head;
use crate::{Kind, Node, Role};

/// Edit distance takes O(n⁴) time at worst. If the product of two forests' sizes exceeds this, they
/// are first split by the roles of their nodes.
const MAX_NODE_PAIRS: usize = 10_000;

/// Pairs the nodes below two paired statements, without entering nested statements. Returns the
/// pairs of nodes that have such nested statements as children.
pub(super) fn pair_heads<'t>(mapping: &mut Mapping<'t>, statements: Pair<'t>) -> Vec<Pair<'t>> {
    let (old, new) = statements;
    let branches = |statement| head(statement).skip(1).filter(|node| node.size() > 1);
    mapping.link_unique(branches(old), branches(new));

    link_conditional_values(mapping, statements);

    let mut pending = vec![statements];
    while let Some(parents) = pending.pop() {
        pair_children(mapping, parents, &mut pending);
    }

    let below = old.walk(|node| !node.is_statement()).filter(|node| !node.is_statement());
    let holders = below.chain([old]).filter(|node| node.children().any(Node::is_statement));
    holders.filter_map(|holder| Some((holder, mapping.partner(holder)?))).collect()
}

/// Pairs a value with the branch of a conditional expression that it moved into or out of. When `n`
/// becomes `n < 4 ? 4 : n`, the old `n` is the one in the branch, and the condition is new.
fn link_conditional_values<'t>(mapping: &mut Mapping<'t>, (old, new): Pair<'t>) {
    let values = |statement| -> Vec<_> {
        let is_value = |node: &Node| {
            node.role() != Role::Condition
                && node.parent().is_some_and(|it| it.kind() == Kind::Conditional)
        };
        head(statement).filter(is_value).collect()
    };
    let (old_nodes, new_nodes) = (values(old), values(new));
    match (old_nodes.is_empty(), new_nodes.is_empty()) {
        (true, false) => mapping.link_unique(head(old), new_nodes),
        (false, true) => mapping.link_unique(old_nodes, head(new)),
        _ => {}
    }
}

fn pair_children<'t>(mapping: &mut Mapping<'t>, parents: Pair<'t>, pending: &mut Vec<Pair<'t>>) {
    let parts = |parent: Node<'t>| parent.children().filter(|child| !child.is_statement());
    let unpaired_parts = |mapping: &Mapping<'t>| {
        (mapping.unpaired(parts(parents.0)), mapping.unpaired(parts(parents.1)))
    };

    let (old_nodes, new_nodes) = unpaired_parts(mapping);
    // Blocks are paired by role alone. Their contents are paired later, as statements.
    let key = |node: Node| (node.role() as u8, (!is_block(node)).then(|| node.fingerprint()));
    for (old, new) in align(&old_nodes, &new_nodes, key) {
        if is_block(old) {
            mapping.link(old, new);
        } else {
            mapping.link_subtrees(old, new);
        }
    }
    let (old_nodes, new_nodes) = unpaired_parts(mapping);
    mapping.link_unique(old_nodes, new_nodes);

    let (old_nodes, new_nodes) = unpaired_parts(mapping);
    let size = |nodes: &[Node]| nodes.iter().map(|node| node.size()).sum::<usize>();
    match size(&old_nodes).saturating_mul(size(&new_nodes)) {
        0 => {}
        1..=MAX_NODE_PAIRS => {
            link_plausible(mapping, edit_distance::pairs(mapping, &old_nodes, &new_nodes))
        }
        _ => {
            let alike = align(&old_nodes, &new_nodes, |node| {
                (node.role() as u8, node.kind().family() as u8)
            });
            pending.extend(alike.into_iter().filter(|&(old, new)| mapping.link(old, new)));
        }
    }
}

fn is_block(node: Node<'_>) -> bool {
    node.kind() == Kind::Block
}

/// Keeps the plausible pairs. Edit distance pairs whatever saves a step, such as two unrelated
/// zeros. So a pair is kept only if the two parents are paired, or two of its children match, or
/// the labels are equal and one of the parents has a partner.
fn link_plausible<'t>(mapping: &mut Mapping<'t>, mut pairs: Vec<Pair<'t>>) {
    let with_kept_child: FxHashSet<_> = pairs
        .iter()
        .filter(|(old, new)| old.label() == new.label())
        .filter_map(|(old, new)| old.parent().zip(new.parent()))
        .collect();
    pairs.sort_by_key(|(old, _)| old.index());
    for (old, new) in pairs {
        let has_paired_parent =
            |node: Node<'t>| node.parent().is_some_and(|it| !mapping.is_unpaired(it));
        if mapping.have_paired_parents(old, new)
            || with_kept_child.contains(&(old, new))
            || old.label() == new.label() && (has_paired_parent(old) || has_paired_parent(new))
        {
            mapping.link(old, new);
        }
    }
}
