//! Rearrangements that give a construct one shape in every language.

use std::mem;

use super::draft::{Draft, DraftId, Drafts};
use crate::language::Table;
use crate::{Kind, Role};

/// Finishes a draft whose children are all finished.
pub(super) fn normalize(node: &mut Draft, drafts: &mut Drafts, table: &Table) {
    match node.kind {
        Kind::Invocation | Kind::ConstructorCall => name_call(node, drafts),
        Kind::Assignment => classify_assignment(node, drafts),
        Kind::If => {
            nest_else_ifs(node, drafts);
            brace(node, Role::Then, drafts);
            brace(node, Role::Else, drafts);
        }
        kind if kind.is_loop() || kind.is_function() || kind == Kind::Try => {
            brace(node, Role::Body, drafts);
        }
        kind if kind.is_type() || matches!(kind, Kind::Namespace | Kind::Switch | Kind::Case) => {
            unbrace(node, drafts);
        }
        _ => {}
    }
    recast(node, drafts, table);
    if node.kind.is_type() || matches!(node.kind, Kind::File | Kind::Namespace | Kind::Block) {
        attach_annotations(node, drafts);
    }
    for &child in &node.children {
        settle_role(&mut drafts[child], node.kind);
    }
}

/// `a.f(x)` is one node labelled `f`, with `a` as its target, not a call of the field `a.f`.
fn name_call(call: &mut Draft, drafts: &mut Drafts) {
    let Some(at) = call.children.iter().position(|&child| drafts[child].is_callee) else { return };
    let callee = &mut drafts[call.children[at]];
    if matches!(callee.kind, Kind::VariableRead | Kind::FieldRead | Kind::SuperAccess) {
        call.label = mem::take(&mut callee.label);
        call.children.splice(at..=at, mem::take(&mut callee.children));
    }
}

fn classify_assignment(assignment: &mut Draft, drafts: &mut Drafts) {
    if !matches!(assignment.label.as_str(), "" | "=" | ":=" | ":") {
        assignment.kind = Kind::OperatorAssignment;
    } else {
        assignment.label = "=".into();
    }
    for &child in &assignment.children {
        let child = &mut drafts[child];
        child.kind = match (child.role, child.kind) {
            (Some(Role::Assigned), Kind::VariableRead) => Kind::VariableWrite,
            (Some(Role::Assigned), Kind::FieldRead) => Kind::FieldWrite,
            (Some(Role::Assigned), Kind::ArrayRead) => Kind::ArrayWrite,
            (_, kind) => kind,
        };
    }
}

/// Some grammars list `elif` clauses side by side. Each belongs in the `else` of the one before.
fn nest_else_ifs(node: &mut Draft, drafts: &mut Drafts) {
    while let [.., before, last] = node.children[..]
        && drafts[before].kind == Kind::If
        && [before, last].iter().all(|&clause| drafts[clause].role == Some(Role::Else))
    {
        node.children.pop();
        drafts[before].span.end = drafts[last].span.end;
        let block = block_of(vec![last], Role::Else, drafts);
        drafts[before].children.push(block);
    }
}

/// A branch or a body is always a block, so adding braces changes nothing.
fn brace(node: &mut Draft, role: Role, drafts: &mut Drafts) {
    let has_role = |child: &DraftId| drafts[*child].role == Some(role);
    let Some(at) = node.children.iter().position(has_role) else { return };
    let statements = node.children.extract_if(at.., |child| has_role(child)).collect();
    node.children.insert(at, block_of(statements, role, drafts));
}

fn block_of(statements: Vec<DraftId>, role: Role, drafts: &mut Drafts) -> DraftId {
    let (first, last) = (statements[0], statements[statements.len() - 1]);
    if first == last && drafts[first].kind == Kind::Block {
        return first;
    }
    for &statement in &statements {
        drafts[statement].role = None;
        settle_role(&mut drafts[statement], Kind::Block);
    }
    let mut block = Draft::new(Kind::Block, drafts[first].span.start..drafts[last].span.end);
    (block.role, block.children) = (Some(role), statements);
    drafts.add(block)
}

/// Types, switches and cases hold their members directly.
fn unbrace(node: &mut Draft, drafts: &mut Drafts) {
    for id in mem::take(&mut node.children) {
        let child = &mut drafts[id];
        let is_body = child.role.take_if(|role| *role == Role::Body).is_some();
        if is_body && child.kind == Kind::Block {
            node.children.append(&mut child.children);
        } else {
            node.children.push(id);
        }
    }
}

fn recast(node: &mut Draft, drafts: &mut Drafts, table: &Table) {
    let Some(kind) = table.recast(node.kind, &node.label) else { return };
    if node.children.iter().any(|&child| drafts[child].role == Some(Role::Target)) {
        return;
    }
    node.kind = kind;
    for &child in &node.children {
        drafts[child].role.take_if(|role| *role == Role::Argument);
    }
}

/// A decorator or an attribute that the grammar puts beside a declaration belongs inside it.
fn attach_annotations(node: &mut Draft, drafts: &mut Drafts) {
    let is_loose = |child: &Draft| child.kind == Kind::Annotation && child.role.is_none();
    if !node.children.iter().any(|&child| is_loose(&drafts[child])) {
        return;
    }
    let mut waiting: Vec<DraftId> = Vec::new();
    for child in mem::take(&mut node.children) {
        // An annotation before a type's name is the type's own.
        if is_loose(&drafts[child]) && drafts[child].span.start >= node.label_end {
            drafts[child].role = Some(Role::Annotation);
            waiting.push(child);
            continue;
        }
        if let Some(&first) = waiting.first()
            && drafts[child].kind.is_declaration()
        {
            drafts[child].span.start = drafts[first].span.start;
            drafts[child].children.splice(..0, waiting.drain(..));
        }
        node.children.append(&mut waiting);
        node.children.push(child);
    }
    node.children.append(&mut waiting);
}

/// Fills in a role that the table left open, and the kinds that only a role reveals.
fn settle_role(child: &mut Draft, parent: Kind) {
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
