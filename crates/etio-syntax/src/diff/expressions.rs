//! Pairing the expressions of two paired statements.

use rustc_hash::FxHashSet;

use super::edit_distance;
use super::likeness::head;
use super::mapping::{Mapping, Pair};
use super::sequence::align;
use crate::{Kind, Node, Role};

/// Edit distance is of the fourth degree at worst, so larger forests are first cut down by role.
const MAX_NODE_PAIRS: usize = 10_000;

/// Pairs what lies below two paired statements, down to the statements nested in them.
/// Returns the pairs that hold such statements.
pub(super) fn pair_heads<'t>(mapping: &mut Mapping<'t>, statements: Pair<'t>) -> Vec<Pair<'t>> {
    let (old, new) = statements;
    let branches = |statement| head(statement).skip(1).filter(|node| node.size() > 1);
    mapping.link_unique(branches(old), branches(new));

    link_chosen_values(mapping, statements);

    let mut pending = vec![statements];
    while let Some(parents) = pending.pop() {
        pair_children(mapping, parents, &mut pending);
    }

    let below = old.walk(|node| !node.is_statement()).filter(|node| !node.is_statement());
    let holders = below.chain([old]).filter(|node| node.children().any(Node::is_statement));
    holders.filter_map(|holder| Some((holder, mapping.partner(holder)?))).collect()
}

/// In `n` to `n < 4 ? 4 : n`, the old value lives on in the branch, and the condition is new.
fn link_chosen_values<'t>(mapping: &mut Mapping<'t>, (old, new): Pair<'t>) {
    let values = |statement| -> Vec<_> {
        let is_value = |node: &Node| {
            node.role() != Role::Condition
                && node.parent().is_some_and(|it| it.kind() == Kind::Conditional)
        };
        head(statement).filter(is_value).collect()
    };
    let (olds, news) = (values(old), values(new));
    match (olds.is_empty(), news.is_empty()) {
        (true, false) => mapping.link_unique(head(old), news),
        (false, true) => mapping.link_unique(olds, head(new)),
        _ => {}
    }
}

fn pair_children<'t>(mapping: &mut Mapping<'t>, parents: Pair<'t>, pending: &mut Vec<Pair<'t>>) {
    let parts = |parent: Node<'t>| parent.children().filter(|child| !child.is_statement());
    let free_parts =
        |mapping: &Mapping<'t>| (mapping.free(parts(parents.0)), mapping.free(parts(parents.1)));

    let (olds, news) = free_parts(mapping);
    // A block is known by its role alone. What is in it is for the statements to settle.
    let key = |node: Node| (node.role() as u8, (!is_block(node)).then(|| node.fingerprint()));
    for (old, new) in align(&olds, &news, key) {
        if is_block(old) {
            mapping.link(old, new);
        } else {
            mapping.link_subtrees(old, new);
        }
    }
    let (olds, news) = free_parts(mapping);
    mapping.link_unique(olds, news);

    let (olds, news) = free_parts(mapping);
    let size = |nodes: &[Node]| nodes.iter().map(|node| node.size()).sum::<usize>();
    match size(&olds).saturating_mul(size(&news)) {
        0 => {}
        1..=MAX_NODE_PAIRS => link_credible(mapping, edit_distance::pairs(mapping, &olds, &news)),
        _ => {
            let alike = align(&olds, &news, |node| (node.role() as u8, node.kind().family() as u8));
            pending.extend(alike.into_iter().filter(|&(old, new)| mapping.link(old, new)));
        }
    }
}

fn is_block(node: Node<'_>) -> bool {
    node.kind() == Kind::Block
}

/// Edit distance pairs whatever saves a step, such as two unrelated zeros. A pair is believed only
/// if its parents, one of its children, or its label and one parent speak for it.
fn link_credible<'t>(mapping: &mut Mapping<'t>, mut pairs: Vec<Pair<'t>>) {
    let with_kept_child: FxHashSet<_> = pairs
        .iter()
        .filter(|(old, new)| old.label() == new.label())
        .filter_map(|(old, new)| old.parent().zip(new.parent()))
        .collect();
    pairs.sort_by_key(|(old, _)| old.index());
    for (old, new) in pairs {
        let has_paired_parent =
            |node: Node<'t>| node.parent().is_some_and(|it| !mapping.is_free(it));
        if mapping.have_paired_parents(old, new)
            || with_kept_child.contains(&(old, new))
            || old.label() == new.label() && (has_paired_parent(old) || has_paired_parent(new))
        {
            mapping.link(old, new);
        }
    }
}
