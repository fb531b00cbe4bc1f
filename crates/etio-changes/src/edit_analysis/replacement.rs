//! Finds the expressions that replace other expressions.

use etio_syntax::{Kind, Node, Role};

use super::alignment::Alignment;
use super::nodes::{is_call, is_value};
use crate::file_edits::{FileEdits, Pair};

/// Pairs each replaced expression of the old tree with the one that took its place, outermost
/// first. The tree diff need not have paired the two: a call may stand where a variable stood.
pub(crate) fn replacements<'t>(file: &FileEdits<'t>, alignment: &Alignment<'t>) -> Vec<Pair<'t>> {
    let mut found = Vec::new();
    for (old_parent, new_parent) in edited_pairs(file, alignment) {
        let parts = |parent: Node<'t>| -> Vec<_> {
            parent.children().filter(|&it| is_expression(it)).collect()
        };
        let (old_nodes, new_nodes) = (parts(old_parent), parts(new_parent));
        let mut roles: Vec<_> = old_nodes.iter().map(|node| node.role()).collect();
        roles.dedup();
        for role in roles {
            let in_role = |nodes: &[Node<'t>]| -> Vec<_> {
                nodes.iter().copied().filter(|it| it.role() == role).collect()
            };
            let (old_nodes, new_nodes) = (in_role(&old_nodes), in_role(&new_nodes));
            if old_nodes.len() == new_nodes.len() {
                found.extend(old_nodes.into_iter().zip(new_nodes));
            } else {
                let partner =
                    |old| file.diff.partner(old).filter(|new| new.parent() == Some(new_parent));
                found.extend(old_nodes.into_iter().filter_map(|old| Some((old, partner(old)?))));
            }
        }
        found.extend(value_statements(file, (old_parent, new_parent)));
    }
    found.retain(|(old, new)| !old.same_code(*new));
    found.sort_by_key(|(_, new)| new.index());
    found
}

/// Pairs the expression statements of two versions of a block. The two last statements, which are
/// the blocks' results, are paired with each other, and the rest with their partners.
fn value_statements<'t>(file: &FileEdits<'t>, (old_block, new_block): Pair<'t>) -> Vec<Pair<'t>> {
    let statements = |block: Node<'t>| block.children().filter(|it| it.role() == Role::Statement);
    let is_own = |node: Node<'t>, other: Node<'t>| {
        (is_value(node) || is_call(node))
            && file.diff.partner(node).is_none_or(|it| other.contains(it))
    };
    let results = statements(old_block).last().zip(statements(new_block).last());
    let results = results.filter(|&(old, new)| is_own(old, new) && is_own(new, old));
    let others = statements(old_block).filter(|&it| results.is_none_or(|(old, _)| it != old));
    let partners = others.filter_map(|old| Some((old, file.diff.partner(old)?)));
    let partners = partners.filter(|&(_, new)| {
        new.parent() == Some(new_block) && results.is_none_or(|(_, result)| new != result)
    });
    partners.chain(results).filter(|&(old, new)| is_value(old) || is_value(new)).collect()
}

/// The changed pairs, except those in statements that moved far or were paired by coincidence.
pub(crate) fn edited_pairs<'t>(
    file: &FileEdits<'t>,
    alignment: &Alignment<'t>,
) -> impl Iterator<Item = Pair<'t>> {
    let is_edited = |node: Node<'t>| alignment.is_near_its_partner(file, node.statement());
    file.changed_pairs().filter(move |&(old, new)| is_edited(old) && is_edited(new))
}

fn is_expression(node: Node<'_>) -> bool {
    use Kind::*;
    !node.is_statement()
        && !matches!(
            node.kind(),
            Block | TypeReference | TypeParameter | Modifier | Annotation | Parameter
        )
}
