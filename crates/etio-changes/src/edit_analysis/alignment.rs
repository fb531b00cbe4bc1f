//! Decides which paired statements a reader of the patch would take for the same statement.
//!
//! The tree diff pairs as much as it can, since that shortens the edit script. It pairs a
//! `return null` with one far below it, or two unrelated `if`s in the same position. But repair
//! patterns are defined on the patch as people read it, where only the lines that keep their order
//! are context.

use std::collections::BTreeMap;

use etio_syntax::{Kind, Node, Role};
use rustc_hash::FxHashSet;

use super::nodes::{
    Exit, MIN_SIMILARITY, has_same_child, has_same_head, is_short_jump, similarity,
};
use super::terms::share_a_term;
use crate::file_edits::{FileEdits, Pair};

/// The pairs of a tree diff, as a reader of the patch sees them. Each set has nodes of both trees.
#[derive(Default)]
pub(crate) struct Alignment<'t> {
    /// The statements whose order changed relative to the others in their declaration.
    reordered: FxHashSet<Node<'t>>,
    /// Nodes that the tree diff paired by coincidence: `if`s that share neither condition nor
    /// branch with their partner, and `switch` labels that now lead to other statements.
    unrelated: FxHashSet<Node<'t>>,
    /// The statements in and around changed code that a line diff would show as context. There is
    /// one list for the old tree and one for the new, each in preorder.
    context: [Vec<Node<'t>>; 2],
}

impl<'t> Alignment<'t> {
    pub(crate) fn of(file: &FileEdits<'t>) -> Self {
        let mut alignment = Self::default();
        for (_, new) in file.changed_pairs() {
            if new.kind().is_declaration() || new.role() == Role::Root {
                let reordered = reordered_statements(file, new);
                alignment.reordered.extend(reordered.into_iter().flat_map(<[Node; 2]>::from));
            }
        }
        let is_label =
            |it: &&Node| it.kind() == Kind::Case && !it.children().any(Node::is_statement);
        alignment.unrelated.extend(alignment.reordered.iter().filter(is_label));
        let is_context = |&node: &Node<'t>| {
            node.role() == Role::Statement
                && !alignment.reordered.contains(&node)
                && file.diff.partner(node).is_some_and(|partner| has_same_head(node, partner))
        };
        alignment.context = [file.diff.old_tree(), file.diff.new_tree()].map(|tree| {
            tree.root().walk(|it| should_descend(file, it)).filter(is_context).collect()
        });
        for (old, new) in file.changed_pairs() {
            if new.kind() == Kind::If && !alignment.is_same_if(file, (old, new)) {
                alignment.unrelated.extend([old, new]);
            }
        }
        alignment
    }

    /// Whether a node is in one version only, or its partner is a coincidence.
    pub(crate) fn is_unpaired(&self, file: &FileEdits<'t>, node: Node<'t>) -> bool {
        !file.is_kept(node) || self.unrelated.contains(&node)
    }

    /// Whether a statement is in both versions and in the same order, changed or not.
    pub(crate) fn is_in_place(&self, file: &FileEdits<'t>, statement: Node<'t>) -> bool {
        !self.is_unpaired(file, statement) && !self.reordered.contains(&statement)
    }

    /// Whether a statement is in both versions, and in the same order or at least the same block.
    pub(super) fn is_near_its_partner(&self, file: &FileEdits<'t>, statement: Node<'t>) -> bool {
        let old_block = file.diff.partner(statement).and_then(Node::parent);
        let has_same_block = old_block.and_then(|it| file.diff.partner(it)) == statement.parent();
        self.is_in_place(file, statement) || has_same_block && !self.is_unpaired(file, statement)
    }

    /// Returns the context statements inside a changed node or one of its blocks.
    pub(super) fn context_in(&self, file: &FileEdits<'t>, node: Node<'t>) -> &[Node<'t>] {
        let context = &self.context[usize::from(!file.is_old(node))];
        let start = context.partition_point(|it| it.index() <= node.index());
        let end = context.partition_point(|it| it.index() < node.index() + node.size());
        &context[start..end]
    }

    fn is_same_if(&self, file: &FileEdits<'t>, (old, new): Pair<'t>) -> bool {
        let both = |role| old.child(role).zip(new.child(role));
        let (Some(conditions), Some(branches)) = (both(Role::Condition), both(Role::Then)) else {
            return true;
        };
        if share_a_term(conditions) {
            return true;
        }
        let has_similar_condition = similarity(conditions) >= MIN_SIMILARITY;
        if self.reordered.contains(&new) {
            return has_similar_condition && branches.0.same_code(branches.1);
        }
        let tests_same_value = conditions.0.child(Role::LeftOperand).is_some()
            && has_same_child(conditions.0, conditions.1, Role::LeftOperand);
        let was_inside =
            |&node: &Node<'t>| file.diff.partner(node).is_some_and(|it| old.contains(it));
        let has_same_parent = old.parent().and_then(|it| file.diff.partner(it)) == new.parent();
        let is_comparable = has_same_parent || has_similar_condition;
        tests_same_value
            || branches.0.same_code(branches.1)
            || self.context_in(file, branches.1).iter().any(was_inside)
            || is_comparable && Exit::of(branches.0) == Exit::of(branches.1)
    }
}

/// Whether to look at the statements below a node one by one. An unchanged statement is one unit.
fn should_descend<'t>(file: &FileEdits<'t>, node: Node<'t>) -> bool {
    node.kind() == Kind::Block || !file.diff.is_intact(node)
}

/// The paired statements of a new declaration that are not in the heaviest common subsequence.
fn reordered_statements<'t>(file: &FileEdits<'t>, declaration: Node<'t>) -> Vec<Pair<'t>> {
    let is_own = |node: Node| !node.kind().is_declaration();
    let below = declaration.walk(|it| is_own(it) && should_descend(file, it));
    let statements = below.filter(|&it| it.is_statement() && is_own(it));
    let pairs: Vec<_> = statements.filter_map(|new| Some((file.diff.partner(new)?, new))).collect();
    if pairs.is_sorted_by_key(|(old, _)| old.index()) {
        return Vec::new();
    }
    let items: Vec<_> = pairs.iter().map(|&pair| (pair.0.index(), weight(pair))).collect();
    let in_order = heaviest_increasing_subsequence(&items);
    pairs.into_iter().zip(in_order).filter(|(_, is_in)| !is_in).map(|(pair, _)| pair).collect()
}

/// The weight of keeping a pair of statements in order. An unchanged statement counts 4.
fn weight((old, new): Pair<'_>) -> usize {
    if is_short_jump(new) {
        2
    } else if old.same_code(new) {
        4 * new.subtree().filter(|it| it.is_statement()).count()
    } else if has_same_head(old, new) {
        4
    } else if new.children().any(|it| it.kind() == Kind::Block) {
        3
    } else {
        1
    }
}

/// Each item is a distinct key and a weight. Returns for each item whether it is in the subsequence
/// with increasing keys that has the greatest total weight.
fn heaviest_increasing_subsequence(items: &[(usize, usize)]) -> Vec<bool> {
    // Maps the last key of a subsequence to its weight and its last item. Weights rise with the
    // keys.
    let mut best: BTreeMap<usize, (usize, usize)> = BTreeMap::new();
    let mut previous = Vec::with_capacity(items.len());
    for (item, &(key, weight)) in items.iter().enumerate() {
        let before = best.range(..key).next_back().map(|(_, &entry)| entry);
        let total = weight + before.map_or(0, |(total, _)| total);
        previous.push(before.map(|(_, last)| last));
        while let Some((&later, _)) = best.range(key..).next().filter(|(_, it)| it.0 <= total) {
            best.remove(&later);
        }
        best.insert(key, (total, item));
    }
    let mut is_in = vec![false; items.len()];
    let last = best.last_key_value().map(|(_, &(_, last))| last);
    for item in std::iter::successors(last, |&item| previous[item]) {
        is_in[item] = true;
    }
    is_in
}
