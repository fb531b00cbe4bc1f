//! Pairing the statements of one changed declaration, surest evidence first.

use super::expressions;
use super::likeness::{head_hash, rank};
use super::mapping::{Mapping, Pair};
use super::scoring::{is_compound, profiles, score};
use super::sequence::align;
use crate::{Kind, Node};

/// A smaller expression in another statement is more likely a coincidence than a move.
const MIN_SIZE_TO_CHANGE_STATEMENT: usize = 4;

/// Pairs what lies in two paired declarations, outside the declarations nested in them.
/// False if there were too many candidates to weigh each.
pub(super) fn pair_within<'t>(mapping: &mut Mapping<'t>, scope: Pair<'t>) -> bool {
    let statements = |scope| own_nodes(scope).filter(|node| node.is_statement());
    let (olds, news): (Vec<_>, Vec<_>) =
        (statements(scope.0).collect(), statements(scope.1).collect());

    mapping.link_unique(olds.iter().copied(), news.iter().copied());
    descend(mapping, scope);

    let mut searched_all = true;
    // A compound statement goes first: once paired, it tells which of the simple ones are which.
    for compound in [true, false] {
        let candidates = |mapping: &Mapping<'t>, nodes: &[Node<'t>]| {
            mapping.free(nodes.iter().copied().filter(|&node| !compound || is_compound(node)))
        };
        let (free_olds, free_news) = (candidates(mapping, &olds), candidates(mapping, &news));
        let pairs = match free_olds.len() * free_news.len() {
            0 => continue,
            count if count > mapping.new.limits.candidate_pairs => {
                searched_all = false;
                let same = align(&free_olds, &free_news, head_hash);
                [same, align(&free_olds, &free_news, |node| node.kind() as u8)].concat()
            }
            _ => {
                let olds = profiles(mapping, &olds, free_olds);
                let news = profiles(mapping, &news, free_news);
                rank(&olds, &news, |pair, old, new| score(mapping, pair, old, new))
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

/// From two paired statements downwards, pairs their expressions, and the statements below them
/// that are in the same order with the same code or the same head.
fn descend<'t>(mapping: &mut Mapping<'t>, start: Pair<'t>) {
    let mut pending = vec![start];
    while let Some(pair) = pending.pop() {
        for (old, new) in expressions::pair_heads(mapping, pair) {
            let statements = |holder: Node<'t>| -> Vec<_> {
                let is_own = |node: &Node| node.is_statement() && !node.kind().is_declaration();
                holder.children().filter(is_own).collect()
            };
            let (olds, news) = (statements(old), statements(new));
            for (old, new) in align(&olds, &news, Node::fingerprint) {
                mapping.link_subtrees(old, new);
            }
            let (olds, news) = (mapping.free(olds), mapping.free(news));
            let same_heads = align(&olds, &news, head_hash);
            pending.extend(same_heads.into_iter().filter(|&(old, new)| mapping.link(old, new)));
        }
    }
}
