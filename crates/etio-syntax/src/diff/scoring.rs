//! Scores how likely it is that a new statement is an edited form of an old one.

use rustc_hash::FxHashMap;

use super::mapping::{Mapping, Pair};
use super::similarity::{WordBag, head};
use crate::{Kind, Node, Role};

/// Two statements are paired only if their similarity and bonuses add up to at least this.
const MIN_SCORE: f32 = 0.69;
const SAME_PARENT_BONUS: f32 = 0.15;
/// Added for each side on which the two statements have the same neighbour.
const SAME_NEIGHBOUR_BONUS: f32 = 0.15;
/// Added if the two statements are all that changed between those neighbours.
const REPLACEMENT_BONUS: f32 = 0.25;
/// Added if both statements declare, assign or call the same name.
const SAME_SUBJECT_BONUS: f32 = 0.2;
/// Added for an unchanged condition. It must outweigh the bonuses for position, because a new `if`
/// around the statement takes over its position.
const SAME_CONDITION_BONUS: f32 = 0.5;
/// Added if the two bodies start with the same statement.
const SAME_START_BONUS: f32 = 0.3;
/// Subtracted for each level by which the nesting differs. It only breaks ties.
const OTHER_DEPTH_PENALTY: f32 = 0.001;
const MAX_DEPTH: usize = 50;

/// The content and the position of an unpaired statement.
pub(super) struct Profile<'t> {
    head: WordBag,
    /// The labels of the nested statements, if there are any.
    body: Option<WordBag>,
    /// The nearest paired sibling on each side.
    neighbours: [Option<Node<'t>>; 2],
    /// Whether the statement is the only unpaired one between those siblings.
    is_alone: bool,
    depth: usize,
}

/// Builds the profile of each of the `unpaired` statements. `statements` are all those of the
/// declaration, in order.
pub(super) fn profiles<'t>(
    mapping: &Mapping<'t>,
    statements: &[Node<'t>],
    unpaired: Vec<Node<'t>>,
) -> Vec<(Node<'t>, Profile<'t>)> {
    let before = paired_neighbours(mapping, statements.iter().copied());
    let after = paired_neighbours(mapping, statements.iter().rev().copied());
    let gap = |node: Node<'t>| (node.parent(), before.get(&node).copied());
    let mut unpaired_per_gap: FxHashMap<_, usize> = FxHashMap::default();
    for &node in statements.iter().filter(|&&node| mapping.is_unpaired(node)) {
        *unpaired_per_gap.entry(gap(node)).or_default() += 1;
    }
    let profile = |node: Node<'t>| Profile {
        head: WordBag::of(head(node)),
        body: is_compound(node).then(|| WordBag::of(own_body(node))),
        neighbours: [before.get(&node).copied(), after.get(&node).copied()],
        is_alone: unpaired_per_gap[&gap(node)] == 1,
        depth: node.ancestors().take(MAX_DEPTH).count(),
    };
    unpaired.into_iter().map(|node| (node, profile(node))).collect()
}

/// The nodes of the statements nested in a compound statement, without a following `else if`.
fn own_body(statement: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let is_chain = |block: &Node| block.children().map(Node::kind).eq([Kind::If]);
    let chain = statement.child(Role::Else).filter(is_chain);
    let below = statement.subtree().skip(1).take_while(move |&node| Some(node) != chain);
    below.skip_while(|node| !node.is_statement())
}

/// Finds the first statement in the first block of `statement`, and returns the statement that
/// contains its partner in the other tree.
fn owner_of_first_statement<'t>(mapping: &Mapping<'t>, statement: Node<'t>) -> Option<Node<'t>> {
    let block = statement.children().find(|child| child.kind() == Kind::Block)?;
    mapping.partner(block.children().next()?)?.parent()?.parent()
}

/// Maps each unpaired statement to the nearest earlier sibling, in the given order, that is paired
/// and stayed in the same block.
fn paired_neighbours<'t>(
    mapping: &Mapping<'t>,
    statements: impl Iterator<Item = Node<'t>>,
) -> FxHashMap<Node<'t>, Node<'t>> {
    let mut last_paired = FxHashMap::default();
    let mut neighbours = FxHashMap::default();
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

/// Returns `None` if the two statements are too different to be paired.
pub(super) fn score<'t>(
    mapping: &Mapping<'t>,
    (old, new): Pair<'t>,
    old_profile: &Profile<'t>,
    new_profile: &Profile<'t>,
) -> Option<f32> {
    let heads = old_profile.head.similarity(&new_profile.head);
    let mut score = match (&old_profile.body, &new_profile.body) {
        // Either an unchanged condition or an unchanged body shows that it is the same statement.
        (Some(old_body), Some(new_body)) => {
            let bodies = old_body.similarity(new_body);
            0.7 * heads.max(bodies) + 0.3 * heads.min(bodies)
        }
        _ => heads,
    };
    if old_profile.body.is_some() && heads == 1.0 && old.child(Role::Condition).is_some() {
        score += SAME_CONDITION_BONUS;
    }
    if owner_of_first_statement(mapping, old) == Some(new)
        && owner_of_first_statement(mapping, new) == Some(old)
    {
        score += SAME_START_BONUS;
    }
    if subject(old).is_some() && subject(old) == subject(new) {
        score += SAME_SUBJECT_BONUS;
    }
    if mapping.have_paired_parents(old, new) {
        let sides = old_profile.neighbours.iter().zip(new_profile.neighbours);
        let same = sides.filter(|&(old, new)| old.and_then(|it| mapping.partner(it)) == new);
        let same = same.count();
        score += SAME_PARENT_BONUS + SAME_NEIGHBOUR_BONUS * same as f32;
        if same == 2 && old_profile.is_alone && new_profile.is_alone {
            score += REPLACEMENT_BONUS;
        }
    }
    (score >= MIN_SCORE)
        .then(|| score - OTHER_DEPTH_PENALTY * old_profile.depth.abs_diff(new_profile.depth) as f32)
}

/// The name that a statement declares, assigns or calls.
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
