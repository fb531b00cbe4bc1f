//! Rules for a variable, a call or a constant that was replaced.

use std::iter;

use etio_syntax::{Kind, Node, Role};
use rustc_hash::FxHashSet;

use super::replacement::{each_replacement, is_call_around};
use crate::edit_analysis::edited_pairs;
use crate::edit_analysis::nodes::{
    MAX_DEPTH, MAX_NODES, arguments, enclosing_expressions, has_same_child, is_call, uncast,
};
use crate::edit_analysis::terms::is_logic;
use crate::file_edits::Pair;
use crate::text::is_string;
use crate::{Action, FileDiff, Match};

fn is_variable(node: Node<'_>) -> bool {
    use Kind::*;
    matches!(node.kind(), VariableRead | VariableWrite | FieldRead | FieldWrite)
}

/// Whether a node is a literal other than `null`, or has a name like `MAX_SIZE` or `NaN`.
fn is_constant(node: Node<'_>) -> bool {
    match node.kind() {
        Kind::Literal => node.meaning() != "null",
        Kind::UnaryOperator => {
            node.label() == "-" && node.size() == 2 && node.children().all(is_constant)
        }
        _ => {
            is_variable(node)
                && node.role() != Role::Target
                && node.label().starts_with(char::is_uppercase)
                && !node.label().ends_with(char::is_lowercase)
        }
    }
}

/// Whether a node is `this` or a literal, and is not an operand. A changed operand counts as a
/// changed calculation instead.
fn is_fixed_value(node: Node<'_>) -> bool {
    let is_operation = |it: Node| matches!(it.kind(), Kind::BinaryOperator | Kind::UnaryOperator);
    matches!(node.kind(), Kind::Literal | Kind::ThisAccess)
        && !node.parent().is_some_and(is_operation)
}

/// Whether a node is like the `Math` of `Math.abs(x)`. Names are not resolved, so this goes by
/// spelling.
fn is_class_name(node: Node<'_>) -> bool {
    node.role() == Role::Target
        && is_variable(node)
        && node.label().starts_with(char::is_uppercase)
        && node.label().contains(char::is_lowercase)
}

/// Whether one of the two expressions is a part of the other.
fn is_nested(a: Node<'_>, b: Node<'_>) -> bool {
    let (small, large) = if a.size() < b.size() { (a, b) } else { (b, a) };
    large.subtree().take(MAX_NODES).any(|part| part.same_code(small))
}

/// Whether the code around the two nodes stayed the same. In rewritten code, it is a coincidence if
/// one name stands where another stood.
fn has_same_context(old: Node<'_>, new: Node<'_>) -> bool {
    old.parent().zip(new.parent()).is_some_and(|(before, after)| {
        let has_others = after.children().nth(1).is_some() && !is_call(after);
        let mut siblings = before.children().zip(after.children()).take(MAX_NODES);
        before.label() == after.label()
            && (!has_others || after.is_statement() || siblings.any(|(a, b)| a.same_code(b)))
    })
}

/// Returns the names of the variables and functions whose declarations were changed by `action`.
/// Their uses had to change with them, so those changes are not instances of a pattern.
fn redeclared<'t>(files: &[FileDiff<'t>], action: Action) -> FxHashSet<&'t str> {
    let operations =
        files.iter().flat_map(|file| file.operations()).filter(|it| it.action == action);
    let declarations = operations.map(|operation| operation.node).filter(|node| {
        use Kind::*;
        matches!(node.kind(), LocalVariable | Parameter | ForEach | For | Field | Method)
    });
    declarations.map(Node::label).collect()
}

/// Finds assignments that became a call with the same value, as in `this.size = n` to `setSize(n)`.
fn to_setters<'t>(files: &'t [FileDiff<'t>]) -> impl Iterator<Item = Match<'t>> {
    files.iter().flat_map(|file| {
        let replaced = |action, kind| {
            let operations = file.operations().iter().filter(move |it| it.action == action);
            operations.map(|it| it.node).filter(move |it| it.kind() == kind && it.is_statement())
        };
        let assigned = replaced(Action::Delete, Kind::Assignment).filter_map(|it| {
            Some((file.diff.partner(it.parent()?)?, it.child(Role::Assignment)?.fingerprint()))
        });
        let assigned: FxHashSet<_> = assigned.collect();
        let is_setter = move |call: &Node<'t>| {
            let values: Vec<_> = arguments(*call).map(Node::fingerprint).collect();
            matches!((call.parent(), &values[..]), (Some(block), &[value]) if assigned.contains(&(block, value)))
        };
        replaced(Action::Insert, Kind::Invocation).filter(is_setter).map(|call| Match::at(file, call))
    })
}

pub(super) fn wrapped<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    let mut found =
        each_replacement(files, |file, old, new| is_call_around(file, uncast(new), uncast(old)));
    found.extend(to_setters(files));
    found
}

pub(super) fn unwrapped<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    each_replacement(files, |file, old, new| {
        is_call_around(file, uncast(old), uncast(new))
            && !file.extractions().is_extracted(file, (old, new))
    })
}

/// Whether a new variable is set to the old expression, or to a conditional or logical expression
/// that has the old one as an operand.
fn is_extracted_into<'t>(file: &FileDiff<'t>, variable: Node<'t>, old: Node<'t>) -> bool {
    file.extractions().value_of(file, variable).is_some_and(|value| {
        let is_choice = value.kind() == Kind::Conditional || is_logic(value);
        value.same_code(old) || is_choice && value.children().any(|it| it.same_code(old))
    })
}

pub(super) fn variable_replaced<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    let renamed = redeclared(files, Action::Update);
    let mut found = each_replacement(files, |file, old, new| {
        let before = uncast(old);
        let after = uncast(new);
        is_variable(before)
            && (before.label() != after.label() || before.size() != after.size())
            && (is_variable(after) && !renamed.contains(after.label())
                || is_call(after) && !is_nested(before, after)
                || is_fixed_value(after))
            && !is_extracted_into(file, after, before)
            && !(is_constant(before) && is_constant(after))
            && !is_class_name(before)
            && has_same_context(old, new)
    });
    found.extend(to_setters(files));
    found
}

/// Whether a paired expression has the same path up to its statement in both versions.
fn is_in_same_place<'t>(file: &FileDiff<'t>, node: Node<'t>) -> bool {
    enclosing_expressions(node).all(|it| file.is_kept(it) && !file.is_moved(it))
}

/// Whether two calls share their name, their target or an argument. If not, the code was rewritten.
fn have_a_part_in_common(old: Node<'_>, new: Node<'_>) -> bool {
    let olds: FxHashSet<_> = old.children().map(Node::fingerprint).collect();
    let receivers = iter::successors(new.child(Role::Target), |it| it.child(Role::Target));
    old.label() == new.label()
        || has_same_child(old, new, Role::Target)
        || arguments(new)
            .chain(receivers.take(MAX_DEPTH))
            .any(|it| olds.contains(&it.fingerprint()))
}

/// Whether the number of arguments changed. That does not count if both calls have a format string
/// or end in a string, because they probably go to the same variadic function.
fn is_other_overload(old: Node<'_>, new: Node<'_>) -> bool {
    let is_variadic = |call: Node| {
        let is_format = |it: Node| is_string(it) && it.label().contains(['%', '{']);
        arguments(call).any(is_format) || arguments(call).last().is_some_and(is_string)
    };
    arguments(old).count() != arguments(new).count() && !(is_variadic(old) && is_variadic(new))
}

pub(super) fn call_replaced<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    let declared = redeclared(files, Action::Insert);
    let mut found = each_replacement(files, |file, old, new| {
        let before = uncast(old);
        let after = uncast(new);
        before.kind() == Kind::Invocation
            && !file.extractions().is_extracted(file, (before, after))
            && (is_variable(after) && !declared.contains(after.label())
                || after.kind() == Kind::ArrayRead)
            && !is_nested(before, after)
            && has_same_context(old, new)
    });

    let parameters =
        |function: Node| function.children().filter(|it| it.role() == Role::Parameter).count();
    let has_new_signature = |&(old, new): &Pair| {
        new.kind().is_function()
            && (old.label() != new.label() || parameters(old) != parameters(new))
    };
    let functions = files.iter().flat_map(|file| file.changed_pairs()).filter(has_new_signature);
    let followed: FxHashSet<_> = functions.map(|(old, new)| (old.label(), new.label())).collect();
    let is_other = |&(old, new): &Pair<'t>| {
        let name = |call: Node<'t>| call.label().split('<').next();
        let class = |call: Node<'t>| {
            call.child(Role::Target).filter(|&it| is_class_name(it)).map(Node::label)
        };
        let has_other_class =
            class(old).zip(class(new)).is_some_and(|(before, after)| before != after);
        is_call(new)
            && (name(old) != name(new) || has_other_class || is_other_overload(old, new))
            && have_a_part_in_common(old, new)
            && !followed.contains(&(old.label(), new.label()))
    };
    for file in files {
        let is_replacement = |&(old, new): &Pair<'t>| {
            is_in_same_place(file, new) && !file.extractions().is_extracted(file, (old, new))
        };
        let calls = edited_pairs(file, file.alignment()).filter(is_other).filter(is_replacement);
        found.extend(calls.map(|(_, new)| Match::at(file, new)));
    }
    found
}

pub(super) fn constant_changed<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    each_replacement(files, |_, old, new| {
        let differs_only_in_code = old.kind() == Kind::Literal && old.label() == new.label();
        is_constant(old) && is_constant(new) && !differs_only_in_code && has_same_context(old, new)
    })
}
