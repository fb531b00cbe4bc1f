//! Pairs the statements of one changed declaration, starting with the most certain matches.

use super::expressions;
use super::mapping::{Mapping, Pair};
use super::scoring::{is_compound, profiles, score};
use super::sequence::align;
use super::similarity::{head_hash, rank};
use crate::{Kind, Node};

/// An expression needs this many nodes to be paired across statements. For a smaller one, a match
/// is more likely a coincidence than a move.
const MIN_SIZE_TO_CHANGE_STATEMENT: usize = 4;

/// Pairs the contents of two paired declarations, but not those of nested declarations. Returns
/// false if there were too many candidates to score them all.
pub(super) fn pair_within<'t>(mapping: &mut Mapping<'t>, scope: Pair<'t>) -> bool {
    let statements = |scope| own_nodes(scope).filter(|node| node.is_statement());
    let old_nodes: Vec<_> = statements(scope.0).collect();
    let new_nodes: Vec<_> = statements(scope.1).collect();

    mapping.link_unique(old_nodes.iter().copied(), new_nodes.iter().copied());
    descend(mapping, scope);

    let mut searched_all = true;
    // Compound statements go first, because their pairs help to place the simple ones in them.
    for compound in [true, false] {
        let candidates = |mapping: &Mapping<'t>, nodes: &[Node<'t>]| {
            mapping.unpaired(nodes.iter().copied().filter(|&node| !compound || is_compound(node)))
        };
        let (unpaired_old, unpaired_new) =
            (candidates(mapping, &old_nodes), candidates(mapping, &new_nodes));
        let pairs = match unpaired_old.len() * unpaired_new.len() {
            0 => continue,
            count if count > mapping.new.limits.candidate_pairs => {
                searched_all = false;
                let same = align(&unpaired_old, &unpaired_new, head_hash);
                [same, align(&unpaired_old, &unpaired_new, |node| node.kind() as u8)].concat()
            }
            _ => {
                let old_nodes = profiles(mapping, &old_nodes, unpaired_old);
                let new_nodes = profiles(mapping, &new_nodes, unpaired_new);
                rank(&old_nodes, &new_nodes, |pair, old, new| score(mapping, pair, old, new))
            }
        };
        for (old, new) in pairs {
            if mapping.link(old, new) {
                descend(mapping, (old, new));
            }
        }
    }

    let movable =
        |node: &Node| node.kind() != Kind::Block && node.size() >= MIN_SIZE_TO_CHANGE_STATEMENT;
    mapping.link_unique(own_nodes(scope.0).filter(movable), own_nodes(scope.1).filter(movable));
    searched_all
}

fn own_nodes(scope: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let is_own = |node: Node| !node.kind().is_declaration();
    scope.walk(is_own).filter(move |&node| is_own(node))
}

/// Pairs the expressions of two paired statements. Then does the same for the nested statements
/// that are in the same order and have the same code or the same head.
fn descend<'t>(mapping: &mut Mapping<'t>, start: Pair<'t>) {
    let mut pending = vec![start];
    while let Some(pair) = pending.pop() {
        for (old, new) in expressions::pair_heads(mapping, pair) {
            let statements = |holder: Node<'t>| -> Vec<_> {
                let is_own = |node: &Node| node.is_statement() && !node.kind().is_declaration();
                holder.children().filter(is_own).collect()
            };
            let (old_nodes, new_nodes) = (statements(old), statements(new));
            for (old, new) in align(&old_nodes, &new_nodes, Node::fingerprint) {
                mapping.link_subtrees(old, new);
            }
            let (old_nodes, new_nodes) = (mapping.unpaired(old_nodes), mapping.unpaired(new_nodes));
            let same_heads = align(&old_nodes, &new_nodes, head_hash);
            pending.extend(same_heads.into_iter().filter(|&(old, new)| mapping.link(old, new)));
        }
    }
}
