//! Expressions that stand where others stood.

use etio_syntax::{Kind, Node, Role};

use super::at;
use super::syntax::{arguments, is_call, is_value};
use crate::changeset::Pair;
use crate::{FileDiff, Match};

/// Every expression of the old tree with the different one that took its place, outermost first.
/// The two need not be partners: a call may stand where a variable stood.
pub(crate) fn replacements<'t>(file: &FileDiff<'t>) -> Vec<Pair<'t>> {
    let mut found = Vec::new();
    for (old_parent, new_parent) in edited_pairs(file) {
        let parts = |parent: Node<'t>| -> Vec<_> {
            parent.children().filter(|&it| is_expression(it)).collect()
        };
        let (olds, news) = (parts(old_parent), parts(new_parent));
        let mut roles: Vec<_> = olds.iter().map(|node| node.role()).collect();
        roles.dedup();
        for role in roles {
            let in_role = |nodes: &[Node<'t>]| -> Vec<_> {
                nodes.iter().copied().filter(|it| it.role() == role).collect()
            };
            let (olds, news) = (in_role(&olds), in_role(&news));
            if olds.len() == news.len() {
                found.extend(olds.into_iter().zip(news));
            } else {
                let partner =
                    |old| file.diff.partner(old).filter(|new| new.parent() == Some(new_parent));
                found.extend(olds.into_iter().filter_map(|old| Some((old, partner(old)?))));
            }
        }
        found.extend(value_statements(file, (old_parent, new_parent)));
    }
    found.retain(|(old, new)| !old.same_code(*new));
    found.sort_by_key(|(_, new)| new.index());
    found
}

/// The values that stand as statements in two versions of a block: partners, and the two results.
fn value_statements<'t>(file: &FileDiff<'t>, (old_block, new_block): Pair<'t>) -> Vec<Pair<'t>> {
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

/// The changed pairs, but for those in statements that moved far or have a partner by chance.
pub(super) fn edited_pairs<'t>(file: &FileDiff<'t>) -> impl Iterator<Item = Pair<'t>> {
    let is_edited = |node: Node<'t>| file.alignment().is_near_its_partner(file, node.statement());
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

/// An instance at the new node of each replacement that passes a test.
pub(super) fn each_replacement<'t>(
    files: &'t [FileDiff<'t>],
    is_instance: impl Fn(&'t FileDiff<'t>, Node<'t>, Node<'t>) -> bool,
) -> Vec<Match<'t>> {
    let mut found = Vec::new();
    for file in files {
        let mut last: Option<Node> = None;
        for &(old, new) in file.replacements() {
            // One instance stands for all that lie in it.
            if !last.is_some_and(|last| last.contains(new)) && is_instance(file, old, new) {
                found.push(at(file, new));
                last = Some(new);
            }
        }
    }
    found
}

/// Whether `outer` is a call that takes `inner`, or what became of it.
pub(super) fn is_call_around<'t>(file: &FileDiff<'t>, outer: Node<'t>, inner: Node<'t>) -> bool {
    let is_inner = |part: Node<'t>| {
        part.same_code(inner) || part.size() > 1 && file.diff.partner(part) == Some(inner)
    };
    is_call(outer) && inner.meaning() != "null" && arguments(outer).any(is_inner)
}
