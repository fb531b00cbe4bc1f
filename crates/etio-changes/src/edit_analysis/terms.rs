//! Splits a condition into the terms that its logical operators join.

use etio_syntax::{Kind, Node};
use rustc_hash::FxHashSet;

use crate::file_edits::Pair;

fn is_connective(node: Node<'_>) -> bool {
    node.kind() == Kind::BinaryOperator && matches!(node.meaning(), "&&" | "||")
}

fn is_negation(node: Node<'_>) -> bool {
    node.kind() == Kind::UnaryOperator && node.meaning() == "!"
}

/// Whether a node is a logical operator or a comparison.
pub(crate) fn is_logic(node: Node<'_>) -> bool {
    const COMPARISONS: [&str; 11] =
        ["==", "!=", "<", "<=", ">", ">=", "instanceof", "is", "is not", "in", "not in"];
    is_connective(node)
        || is_negation(node)
        || node.kind() == Kind::BinaryOperator && COMPARISONS.contains(&node.meaning())
}

/// One of the operands that a condition's `&&`, `||` and `!` join.
#[derive(Clone, Copy)]
pub(crate) struct Term<'t> {
    pub node: Node<'t>,
    pub is_negated: bool,
}

impl<'t> Term<'t> {
    pub(crate) fn whole(node: Node<'t>) -> Self {
        Self { node, is_negated: false }
    }

    /// Splits the term at `&&`, `||` and `!`, and returns the operands from left to right.
    pub(crate) fn split(self) -> Vec<Self> {
        let mut terms = Vec::new();
        let mut pending = vec![self];
        while let Some(term) = pending.pop() {
            if is_connective(term.node) || is_negation(term.node) {
                let is_negated = term.is_negated != is_negation(term.node);
                pending.extend(term.node.children().map(|node| Self { node, is_negated }));
            } else {
                terms.push(term);
            }
        }
        terms.reverse();
        terms
    }

    pub(crate) fn key(&self) -> (u64, bool) {
        (self.node.fingerprint(), self.is_negated)
    }
}

/// Whether two conditions have a term in common, negated or not.
pub(super) fn share_a_term((a, b): Pair<'_>) -> bool {
    let terms = |node| Term::whole(node).split().into_iter().map(|it| it.node.fingerprint());
    let first: FxHashSet<_> = terms(a).collect();
    terms(b).any(|term| first.contains(&term))
}
