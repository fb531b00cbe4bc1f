//! Rearranges nodes so that a construct has the same shape in every language.

use std::mem;

use super::builder::{BuilderId, NodeArena, NodeBuilder};
use crate::language::Table;
use crate::{Kind, Role};

/// Finishes a node whose children are all finished.
pub(super) fn normalize(node: &mut NodeBuilder, arena: &mut NodeArena, table: &Table) {
    match node.kind {
        Kind::Invocation | Kind::ConstructorCall => name_call(node, arena),
        Kind::Assignment => classify_assignment(node, arena),
        Kind::If => {
            nest_else_ifs(node, arena);
            wrap_in_block(node, Role::Then, arena);
            wrap_in_block(node, Role::Else, arena);
        }
        kind if kind.is_loop() || kind.is_function() || kind == Kind::Try => {
            wrap_in_block(node, Role::Body, arena);
        }
        kind if kind.is_type() || matches!(kind, Kind::Namespace | Kind::Switch | Kind::Case) => {
            unwrap_block(node, arena);
        }
        _ => {}
    }
    recast(node, arena, table);
    if node.kind.is_type() || matches!(node.kind, Kind::File | Kind::Namespace | Kind::Block) {
        attach_annotations(node, arena);
    }
    for &child in &node.children {
        assign_role(&mut arena[child], node.kind);
    }
}

/// Labels a call with the name of its callee. `a.f(x)` becomes one node labelled `f` with `a` as
/// its target, rather than a call of the field `a.f`.
fn name_call(call: &mut NodeBuilder, arena: &mut NodeArena) {
    let Some(at) = call.children.iter().position(|&child| arena[child].is_callee) else { return };
    let callee = &mut arena[call.children[at]];
    if matches!(callee.kind, Kind::VariableRead | Kind::FieldRead | Kind::SuperAccess) {
        call.label = mem::take(&mut callee.label);
        call.children.splice(at..=at, mem::take(&mut callee.children));
    }
}

fn classify_assignment(assignment: &mut NodeBuilder, arena: &mut NodeArena) {
    if !matches!(assignment.label.as_str(), "" | "=" | ":=" | ":") {
        assignment.kind = Kind::OperatorAssignment;
    } else {
        assignment.label = "=".into();
    }
    for &child in &assignment.children {
        let child = &mut arena[child];
        child.kind = match (child.role, child.kind) {
            (Some(Role::Assigned), Kind::VariableRead) => Kind::VariableWrite,
            (Some(Role::Assigned), Kind::FieldRead) => Kind::FieldWrite,
            (Some(Role::Assigned), Kind::ArrayRead) => Kind::ArrayWrite,
            (_, kind) => kind,
        };
    }
}

/// Nests each `elif` clause in the `else` of the one before it. Some grammars list these clauses
/// side by side.
fn nest_else_ifs(node: &mut NodeBuilder, arena: &mut NodeArena) {
    while let [.., before, last] = node.children[..]
        && arena[before].kind == Kind::If
        && [before, last].iter().all(|&clause| arena[clause].role == Some(Role::Else))
    {
        node.children.pop();
        arena[before].span.end = arena[last].span.end;
        let block = block_of(vec![last], Role::Else, arena);
        arena[before].children.push(block);
    }
}

/// Wraps a branch or a body in a block unless it is one already, so that adding braces does not
/// count as a change.
fn wrap_in_block(node: &mut NodeBuilder, role: Role, arena: &mut NodeArena) {
    let has_role = |child: &BuilderId| arena[*child].role == Some(role);
    let Some(at) = node.children.iter().position(has_role) else { return };
    let statements = node.children.extract_if(at.., |child| has_role(child)).collect();
    node.children.insert(at, block_of(statements, role, arena));
}

fn block_of(statements: Vec<BuilderId>, role: Role, arena: &mut NodeArena) -> BuilderId {
    let first = statements[0];
    let last = statements[statements.len() - 1];
    if first == last && arena[first].kind == Kind::Block {
        return first;
    }
    for &statement in &statements {
        arena[statement].role = None;
        assign_role(&mut arena[statement], Kind::Block);
    }
    let mut block = NodeBuilder::new(Kind::Block, arena[first].span.start..arena[last].span.end);
    block.role = Some(role);
    block.children = statements;
    arena.add(block)
}

/// Removes the block from the body of a type, a switch or a case, which hold their members
/// directly.
fn unwrap_block(node: &mut NodeBuilder, arena: &mut NodeArena) {
    for id in mem::take(&mut node.children) {
        let child = &mut arena[id];
        let is_body = child.role.take_if(|role| *role == Role::Body).is_some();
        if is_body && child.kind == Kind::Block {
            node.children.append(&mut child.children);
        } else {
            node.children.push(id);
        }
    }
}

/// Applies the table's `@recast` rules, unless the node is a call on a target such as `a.raise()`.
fn recast(node: &mut NodeBuilder, arena: &mut NodeArena, table: &Table) {
    let Some(kind) = table.recast(node.kind, &node.label) else { return };
    if node.children.iter().any(|&child| arena[child].role == Some(Role::Target)) {
        return;
    }
    node.kind = kind;
    for &child in &node.children {
        arena[child].role.take_if(|role| *role == Role::Argument);
    }
}

/// Moves a decorator or an attribute into its declaration, if the grammar puts it beside it.
fn attach_annotations(node: &mut NodeBuilder, arena: &mut NodeArena) {
    let is_loose = |child: &NodeBuilder| child.kind == Kind::Annotation && child.role.is_none();
    if !node.children.iter().any(|&child| is_loose(&arena[child])) {
        return;
    }
    let mut pending: Vec<BuilderId> = Vec::new();
    for child in mem::take(&mut node.children) {
        // An annotation before a type's name belongs to the type itself, not to its first member.
        if is_loose(&arena[child]) && arena[child].span.start >= node.label_end {
            arena[child].role = Some(Role::Annotation);
            pending.push(child);
            continue;
        }
        if let Some(&first) = pending.first()
            && arena[child].kind.is_declaration()
        {
            arena[child].span.start = arena[first].span.start;
            arena[child].children.splice(..0, pending.drain(..));
        }
        node.children.append(&mut pending);
        node.children.push(child);
    }
    node.children.append(&mut pending);
}

/// Assigns a default role if the table gave none, and corrects the kinds that depend on the role.
fn assign_role(child: &mut NodeBuilder, parent: Kind) {
    use Kind::*;
    if (parent, child.kind, child.role) == (Enum, VariableRead, None) {
        child.kind = EnumValue;
    }
    let holds_statements = parent.is_type() || matches!(parent, File | Namespace | Block | Case);
    let role = match (child.role, child.kind) {
        (_, kind) if kind.is_declaration() => Role::Member,
        (None | Some(Role::Statement), Case) => Role::Case,
        (Some(role), _) => role,
        (None, Catch) => Role::Catch,
        (None, Parameter) => Role::Parameter,
        (None, Modifier) => Role::Modifier,
        (None, Annotation) => Role::Annotation,
        (None, TypeReference) => Role::Type,
        (None, _) if holds_statements => Role::Statement,
        (None, _) => Role::Expression,
    };
    child.role = Some(role);
    match (role, child.kind) {
        (Role::Parameter, VariableRead) => child.kind = Parameter,
        (Role::Type | Role::SuperType | Role::TypeArgument, VariableRead) => {
            child.kind = TypeReference;
        }
        _ => {}
    }
}
