//! Rules for changed conditions and calculations.

use etio_syntax::{Kind, Node, Role};
use rustc_hash::FxHashSet;

use super::at;
use super::replacement::{each_replacement, is_call_around, uncast};
use crate::text::is_string;
use crate::{FileDiff, Match};

/// How far up a rule looks for the expression that a node is part of.
const MOST_DEPTH: usize = 50;

fn is_connective(node: Node<'_>) -> bool {
    node.kind() == Kind::BinaryOperator && matches!(node.meaning(), "&&" | "||")
}

fn is_logic(node: Node<'_>) -> bool {
    match node.kind() {
        Kind::BinaryOperator => matches!(
            node.meaning(),
            "&&" | "||"
                | "=="
                | "!="
                | "<"
                | "<="
                | ">"
                | ">="
                | "instanceof"
                | "is"
                | "is not"
                | "in"
                | "not in"
        ),
        Kind::UnaryOperator => node.meaning() == "!",
        _ => false,
    }
}

fn is_arithmetic(node: Node<'_>) -> bool {
    node.kind() == Kind::BinaryOperator
        && matches!(node.label(), "+" | "-" | "*" | "/" | "%" | "//" | "**" | "<<" | ">>" | ">>>")
        && !node.walk(|part| part.kind() == Kind::BinaryOperator).take(MOST_DEPTH).any(is_string)
}

/// A node and the expressions that it is part of.
fn enclosing_expressions(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.upwards().take_while(|it| !it.is_statement()).take(MOST_DEPTH)
}

/// How a whole condition changed, by the terms that its `&&` and `||` join.
struct Terms {
    kept: usize,
    added: usize,
    removed: usize,
}

impl Terms {
    fn of(old: Node<'_>, new: Node<'_>) -> Option<Self> {
        let is_part = |node: Node| {
            enclosing_expressions(node)
                .skip(1)
                .any(|it| is_logic(it) || it.role() == Role::Condition)
        };
        let is_condition = new.role() == Role::Condition || is_logic(old) || is_logic(new);
        if !is_condition || is_part(new) {
            return None;
        }
        let terms = |root: Node| -> FxHashSet<_> {
            let joins = |node: Node| {
                is_connective(node) || node.meaning() == "!" && node.children().any(is_connective)
            };
            match joins(root) {
                true => root.walk(joins).filter(|&it| !joins(it)).map(Node::fingerprint).collect(),
                false => FxHashSet::from_iter([root.fingerprint()]),
            }
        };
        let (olds, news) = (terms(old), terms(new));
        let kept = olds.intersection(&news).count();
        Some(Self { kept, added: news.len() - kept, removed: olds.len() - kept })
    }
}

pub(super) fn extended<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    each_replacement(files, |_, old, new| {
        Terms::of(old, new).is_some_and(|it| it.kept > 0 && it.added > it.removed)
    })
}

pub(super) fn reduced<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    each_replacement(files, |_, old, new| {
        Terms::of(old, new).is_some_and(|it| it.kept > 0 && it.removed > it.added)
    })
}

pub(super) fn logic_changed<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    each_replacement(files, |_, old, new| {
        let is_wrapping = [old, new].iter().any(|it| it.kind() == Kind::Conditional);
        !is_wrapping && Terms::of(old, new).is_some_and(|it| (it.added == 0) == (it.removed == 0))
    })
}

pub(super) fn arithmetic_changed<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    let mut found = each_replacement(files, |file, old, new| {
        let (before, after) = (uncast(old), uncast(new));
        let is_in_loop_head = |it: Node| matches!(it.role(), Role::ForInit | Role::ForUpdate);
        (is_arithmetic(before) || is_arithmetic(after))
            && !enclosing_expressions(new)
                .any(|it| it.role() == Role::Condition || is_logic(it) || is_in_loop_head(it))
            && !is_call_around(file, after, before)
            && !is_call_around(file, before, after)
            && after.kind() != Kind::Conditional
    });
    for file in files {
        let is_compound = |node: Node| node.kind() == Kind::OperatorAssignment;
        let operand = |node: Node| node.child(Role::Assignment).map(Node::fingerprint);
        let changed = file.changed_pairs().filter(|&(old, new)| {
            (is_compound(old) || is_compound(new))
                && (old.label() != new.label()
                    || operand(old) != operand(new) && !new.children().any(is_arithmetic))
        });
        found.extend(changed.map(|(_, new)| at(file, new)));
    }
    found
}
