//! How surely an old statement and a new one are the same one, changed: by their words and places.

use rustc_hash::FxHashMap;

use super::likeness::{Bag, head};
use super::mapping::{Mapping, Pair};
use crate::{Kind, Node, Role};

/// Likeness and the bonuses below must add up to this for two statements to be one, changed.
const MIN_SCORE: f32 = 0.69;
const SAME_PARENT_BONUS: f32 = 0.15;
/// For each side on which the two have the same neighbour.
const SAME_NEIGHBOUR_BONUS: f32 = 0.15;
/// For being all that changed between those neighbours.
const REPLACEMENT_BONUS: f32 = 0.25;
/// For declaring, assigning or calling the same name.
const SAME_SUBJECT_BONUS: f32 = 0.2;
/// An unchanged condition outweighs the place, which a new wrapper takes over.
const SAME_CONDITION_BONUS: f32 = 0.5;
/// For having bodies that start with the same statement.
const SAME_START_BONUS: f32 = 0.3;
/// For each level of nesting between the two. It only breaks ties.
const OTHER_DEPTH_PENALTY: f32 = 0.001;
const MAX_DEPTH: usize = 50;

/// What a free statement says, and where it stands.
pub(super) struct Profile<'t> {
    head: Bag,
    /// The words of the statements nested in it, if there are any.
    body: Option<Bag>,
    /// The nearest paired sibling on each side.
    neighbours: [Option<Node<'t>>; 2],
    /// Whether no other free statement stands between those.
    is_alone: bool,
    depth: usize,
}

/// `free` are those of a declaration's `statements` that want a partner.
pub(super) fn profiles<'t>(
    mapping: &Mapping<'t>,
    statements: &[Node<'t>],
    free: Vec<Node<'t>>,
) -> Vec<(Node<'t>, Profile<'t>)> {
    let before = paired_neighbours(mapping, statements.iter().copied());
    let after = paired_neighbours(mapping, statements.iter().rev().copied());
    let gap = |node: Node<'t>| (node.parent(), before.get(&node).copied());
    let mut crowds: FxHashMap<_, usize> = FxHashMap::default();
    for &node in statements.iter().filter(|&&node| mapping.is_free(node)) {
        *crowds.entry(gap(node)).or_default() += 1;
    }
    let profile = |node: Node<'t>| Profile {
        head: Bag::of(head(node)),
        body: is_compound(node).then(|| Bag::of(own_body(node))),
        neighbours: [before.get(&node).copied(), after.get(&node).copied()],
        is_alone: crowds[&gap(node)] == 1,
        depth: node.ancestors().take(MAX_DEPTH).count(),
    };
    free.into_iter().map(|node| (node, profile(node))).collect()
}

/// The nodes of the statements in a compound one. A chain of `else if` is not the first one's body.
fn own_body(statement: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let is_chain = |block: &Node| block.children().map(Node::kind).eq([Kind::If]);
    let chain = statement.child(Role::Else).filter(is_chain);
    let below = statement.subtree().skip(1).take_while(move |&node| Some(node) != chain);
    below.skip_while(|node| !node.is_statement())
}

/// The statement around the partner of the first statement in this one's first block.
fn heir<'t>(mapping: &Mapping<'t>, statement: Node<'t>) -> Option<Node<'t>> {
    let block = statement.children().find(|child| child.kind() == Kind::Block)?;
    mapping.partner(block.children().next()?)?.parent()?.parent()
}

/// For each free statement, the last sibling before it in this order that stayed in their block.
fn paired_neighbours<'t>(
    mapping: &Mapping<'t>,
    statements: impl Iterator<Item = Node<'t>>,
) -> FxHashMap<Node<'t>, Node<'t>> {
    let (mut last_paired, mut neighbours) = (FxHashMap::default(), FxHashMap::default());
    for node in statements {
        match mapping.partner(node) {
            Some(partner) if mapping.have_paired_parents(node, partner) => {
                last_paired.insert(node.parent(), node);
            }
            Some(_) => {}
            None => neighbours.extend(last_paired.get(&node.parent()).map(|&last| (node, last))),
        }
    }
    neighbours
}

/// `None` if the two are too unlike to be one statement.
pub(super) fn score<'t>(
    mapping: &Mapping<'t>,
    (old, new): Pair<'t>,
    was: &Profile<'t>,
    is: &Profile<'t>,
) -> Option<f32> {
    let heads = was.head.likeness(&is.head);
    let mut score = match (&was.body, &is.body) {
        // Either a kept condition or a kept body shows that it is the same statement.
        (Some(old_body), Some(new_body)) => {
            let bodies = old_body.likeness(new_body);
            0.7 * heads.max(bodies) + 0.3 * heads.min(bodies)
        }
        _ => heads,
    };
    if was.body.is_some() && heads == 1.0 && old.child(Role::Condition).is_some() {
        score += SAME_CONDITION_BONUS;
    }
    if heir(mapping, old) == Some(new) && heir(mapping, new) == Some(old) {
        score += SAME_START_BONUS;
    }
    if subject(old).is_some() && subject(old) == subject(new) {
        score += SAME_SUBJECT_BONUS;
    }
    if mapping.have_paired_parents(old, new) {
        let sides = was.neighbours.iter().zip(is.neighbours);
        let same = sides.filter(|&(old, new)| old.and_then(|it| mapping.partner(it)) == new);
        let same = same.count();
        score += SAME_PARENT_BONUS + SAME_NEIGHBOUR_BONUS * same as f32;
        if same == 2 && was.is_alone && is.is_alone {
            score += REPLACEMENT_BONUS;
        }
    }
    (score >= MIN_SCORE).then(|| score - OTHER_DEPTH_PENALTY * was.depth.abs_diff(is.depth) as f32)
}

fn subject(statement: Node<'_>) -> Option<&str> {
    match statement.kind().family() {
        Kind::LocalVariable | Kind::Invocation => Some(statement.label()),
        Kind::Assignment => statement.child(Role::Assigned).map(Node::label),
        _ => None,
    }
}

pub(super) fn is_compound(statement: Node<'_>) -> bool {
    statement.subtree().skip(1).any(|node| node.is_statement())
}
