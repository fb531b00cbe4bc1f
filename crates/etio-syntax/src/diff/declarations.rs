//! Pairs the declarations of two trees. All finer matching stays inside one such pair.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::mapping::{Mapping, Pair};
use super::sequence::align;
use super::similarity::{WordBag, rank};
use super::statements;
use crate::{Kind, Node, Role, Warning};

/// Two declarations with different names count as a rename if their similarity is at least this.
const MIN_RENAME_SIMILARITY: f32 = 0.65;
/// Added to the similarity of two declarations that have the same name.
const SAME_NAME_BONUS: f32 = 0.6;
/// A statement needs this many nodes to be paired across functions. For a smaller one, a match is
/// more likely a coincidence than a move.
const MIN_SIZE_TO_CHANGE_FUNCTION: usize = 10;

/// Pairs as many nodes as possible. Returns a warning for each place where a limit was reached.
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

/// Pairs two declarations. If their code differs, the pair is added to `changed` for finer
/// matching.
fn link<'t>(mapping: &mut Mapping<'t>, (old, new): Pair<'t>, changed: &mut Vec<Pair<'t>>) {
    if old.same_code(new) {
        mapping.link_subtrees(old, new);
    } else if mapping.link(old, new) {
        changed.push((old, new));
    }
}

/// Pairs the declarations that are nested directly in two paired ones. Returns false if there were
/// too many candidates to look for renames.
fn pair_members<'t>(
    mapping: &mut Mapping<'t>,
    scope: Pair<'t>,
    changed: &mut Vec<Pair<'t>>,
) -> bool {
    let members = |scope: Node<'t>| {
        let is_member = |node: Node| node.kind().is_declaration();
        scope.walk(move |node| !is_member(node)).filter(move |&node| is_member(node))
    };
    let (mut old_nodes, mut new_nodes) =
        (mapping.unpaired(members(scope.0)), mapping.unpaired(members(scope.1)));
    for key in [Node::fingerprint, signature] {
        for pair in [
            mapping.unique_by(old_nodes.clone(), new_nodes.clone(), key),
            align(&old_nodes, &new_nodes, key),
        ]
        .into_iter()
        .flatten()
        {
            link(mapping, pair, changed);
        }
        old_nodes = mapping.unpaired(old_nodes);
        new_nodes = mapping.unpaired(new_nodes);
    }
    if old_nodes.len() * new_nodes.len() > mapping.new.limits.candidate_pairs {
        return false;
    }
    if old_nodes.is_empty() || new_nodes.is_empty() {
        return true;
    }

    let profiles = |nodes: Vec<Node<'t>>| -> Vec<_> {
        nodes.into_iter().map(|node| (node, WordBag::of(node.subtree()))).collect()
    };
    let likely =
        rank(&profiles(old_nodes), &profiles(new_nodes), |(old, new), old_words, new_words| {
            let same_name = old.label() == new.label() && old.kind() != Kind::Import;
            let score =
                old_words.similarity(new_words) + if same_name { SAME_NAME_BONUS } else { 0.0 };
            (score >= MIN_RENAME_SIMILARITY).then_some(score)
        });
    for pair in likely {
        link(mapping, pair, changed);
    }
    true
}

/// Hashes what distinguishes a declaration from its siblings and its overloads.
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
