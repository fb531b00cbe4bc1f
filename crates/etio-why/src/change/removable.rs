//! Decides which statements can be deleted without breaking the code around them.

use std::ops::Range;

use etio_syntax::{Kind, Node, Tree};

use super::children::declaration;
use super::cut::own_lines;
use super::splice::Splice;

pub(super) fn statements_in<'t>(
    tree: &'t Tree,
    bytes: &Range<usize>,
) -> impl Iterator<Item = Node<'t>> {
    let Range { start, end } = *bytes;
    let overlaps = move |node: Node| node.span().start < end && start < node.span().end;
    let is_inside = move |node: &Node| start <= node.span().start && node.span().end <= end;
    tree.root().walk(overlaps).filter(move |node| node.is_statement() && is_inside(node))
}

/// Whether the statement's block stays valid without it, and it neither returns the function's
/// result, rethrows an error, nor defines a name.
pub(super) fn is_removable(statement: Node) -> bool {
    let Some(block) = statement.parent() else { return false };
    let function = statement.ancestors().find(|it| it.is_function());
    let is_result = function.is_some()
        && block.parent() == function
        && block.children().last() == Some(statement);
    let defines = |node: Node| match node.kind() {
        Kind::LocalVariable => node == statement,
        Kind::VariableWrite if node.statement() == statement => function.is_none_or(|function| {
            let mut same_name = function.subtree().filter(|it| it.label() == node.label());
            same_name.next() == Some(node)
        }),
        _ => false,
    };
    // If the parent has only this branch, the parent is deleted as a whole instead.
    let mut branches = block.parent().into_iter().flat_map(Node::children);
    let may_be_empty = block.kind() == Kind::Block
        && block.text().starts_with('{')
        && branches.any(|it| it != block && matches!(it.kind(), Kind::Block | Kind::If));
    (may_be_empty || block.children().filter(|it| it.is_statement()).nth(1).is_some())
        && declaration(statement).is_none()
        && !(is_result && statement.kind() == Kind::Return)
        && !(statement.kind() == Kind::Throw
            && block.upwards().take(2).any(|it| it.kind() == Kind::Catch))
        && !statement.subtree().any(defines)
}

pub(super) fn deletion_of(statement: Node) -> Option<Splice> {
    Some(Splice { new: own_lines(statement)?, old: 0..0, text: Vec::new() })
}
