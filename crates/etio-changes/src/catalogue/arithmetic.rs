//! The rule for changed calculations.

use etio_syntax::{Kind, Node, Role};

use super::replacement::{each_replacement, is_call_around};
use crate::edit_analysis::nodes::{MAX_DEPTH, enclosing_expressions, uncast};
use crate::edit_analysis::terms::is_logic;
use crate::text::is_string;
use crate::{FileDiff, Match};

fn is_arithmetic(node: Node<'_>) -> bool {
    node.kind() == Kind::BinaryOperator
        && matches!(node.label(), "+" | "-" | "*" | "/" | "%" | "//" | "**" | "<<" | ">>" | ">>>")
        && !node.walk(|part| part.kind() == Kind::BinaryOperator).take(MAX_DEPTH).any(is_string)
}

pub(super) fn changed<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    let mut found = each_replacement(files, |file, old, new| {
        let before = uncast(old);
        let after = uncast(new);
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
        found.extend(changed.map(|(_, new)| Match::at(file, new)));
    }
    found
}
