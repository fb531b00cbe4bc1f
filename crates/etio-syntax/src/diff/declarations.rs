//! Pairing declarations. They anchor the diff: all finer work stays inside one pair of them.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::likeness::{Bag, rank};
use super::mapping::{Mapping, Pair};
use super::sequence::align;
use super::statements;
use crate::{Kind, Node, Role, Warning};

/// How alike a declaration must be to one of another name to be taken for it, renamed.
const RENAMED_LIKENESS: f32 = 0.65;
/// What a shared name adds to that likeness.
const SAME_NAME_BONUS: f32 = 0.6;
/// A smaller statement in another function is more likely a coincidence than a move.
const MIN_SIZE_TO_CHANGE_FUNCTION: usize = 10;

/// Pairs all that can be paired, and tells where a limit cut the search short.
pub(super) fn pair_all(mapping: &mut Mapping) -> Vec<Warning> {
    let roots = (mapping.old.root(), mapping.new.root());
    let mut warnings = Vec::new();
    let mut changed = Vec::new();
    link(mapping, roots, &mut changed);
    while let Some(scope) = changed.pop() {
        let searched_statements = statements::pair_within(mapping, scope);
        let searched_members = pair_members(mapping, scope, &mut changed);
        if !(searched_statements && searched_members) {
            warnings.push(Warning::TooManyCandidates { line: scope.1.line() });
        }
    }
    let large = |node: &Node| node.is_statement() && node.size() >= MIN_SIZE_TO_CHANGE_FUNCTION;
    mapping.link_unique(roots.0.subtree().filter(large), roots.1.subtree().filter(large));
    warnings
}

fn link<'t>(mapping: &mut Mapping<'t>, (old, new): Pair<'t>, changed: &mut Vec<Pair<'t>>) {
    if old.same_code(new) {
        mapping.link_subtrees(old, new);
    } else if mapping.link(old, new) {
        changed.push((old, new));
    }
}

/// False if there were too many candidates to look for renames.
fn pair_members<'t>(
    mapping: &mut Mapping<'t>,
    scope: Pair<'t>,
    changed: &mut Vec<Pair<'t>>,
) -> bool {
    let members = |scope: Node<'t>| {
        let is_member = |node: Node| node.kind().is_declaration();
        scope.walk(move |node| !is_member(node)).filter(move |&node| is_member(node))
    };
    let (mut olds, mut news) = (mapping.free(members(scope.0)), mapping.free(members(scope.1)));
    for key in [Node::fingerprint, signature] {
        for pair in [mapping.unique_by(olds.clone(), news.clone(), key), align(&olds, &news, key)]
            .into_iter()
            .flatten()
        {
            link(mapping, pair, changed);
        }
        (olds, news) = (mapping.free(olds), mapping.free(news));
    }
    if olds.len() * news.len() > mapping.new.limits.candidate_pairs {
        return false;
    }
    if olds.is_empty() || news.is_empty() {
        return true;
    }

    let profiles = |nodes: Vec<Node<'t>>| -> Vec<_> {
        nodes.into_iter().map(|node| (node, Bag::of(node.subtree()))).collect()
    };
    let likely = rank(&profiles(olds), &profiles(news), |(old, new), old_words, new_words| {
        let same_name = old.label() == new.label() && old.kind() != Kind::Import;
        let score = old_words.likeness(new_words) + if same_name { SAME_NAME_BONUS } else { 0.0 };
        (score >= RENAMED_LIKENESS).then_some(score)
    });
    for pair in likely {
        link(mapping, pair, changed);
    }
    true
}

/// What tells a declaration from its siblings and its overloads.
fn signature(declaration: Node<'_>) -> u64 {
    let mut hasher = FxHasher::default();
    (declaration.kind().family(), declaration.label()).hash(&mut hasher);
    for part in declaration.children() {
        if matches!(part.role(), Role::Parameter | Role::Target | Role::SuperType) {
            part.child(Role::Type).unwrap_or(part).label().hash(&mut hasher);
        }
    }
    hasher.finish()
}
