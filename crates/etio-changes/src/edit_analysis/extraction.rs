//! Detects expressions that were extracted into a variable, or inlined from one.
//!
//! For example, rewriting `if (a.b() > 0)` as `int n = a.b(); if (n > 0)` changes neither the
//! condition nor the call.

use std::iter;

use etio_syntax::{Kind, Node, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use super::nodes::{MAX_NODES, Scope, scope_of};
use crate::file_edits::{FileEdits, Pair};

#[derive(Default)]
pub(crate) struct Extractions<'t> {
    /// The values that inserted and deleted statements give to variables. The key is the scope,
    /// whether the statement was deleted, and the variable's name.
    values: FxHashMap<(Scope<'t>, bool, &'t str), Node<'t>>,
    /// Each variable that an inserted statement sets, with the fingerprint of each part of its value.
    inserted: FxHashSet<(Scope<'t>, &'t str, u64)>,
}

impl<'t> Extractions<'t> {
    pub(crate) fn of(file: &FileEdits<'t>) -> Self {
        let mut extractions = Self::default();
        let unpaired = file.touched().iter().flatten().filter(|&&node| !file.is_kept(node));
        for &statement in unpaired.filter(|node| node.role() == Role::Statement) {
            let scope = scope_of(file, statement);
            if scope.is_some_and(|it| !file.is_kept(it)) {
                continue;
            }
            let is_old = file.is_old(statement);
            if let Some((name, value)) = definition(statement) {
                extractions.values.entry((scope, is_old, name)).or_insert(value);
            }
            if is_old {
                continue;
            }
            let parts = statement.walk(|it| !it.is_statement()).filter(|it| !it.is_statement());
            for (name, value) in
                iter::once(statement).chain(parts).take(MAX_NODES).filter_map(definition)
            {
                let compound = value.subtree().take(MAX_NODES).filter(|it| it.size() > 1);
                extractions.inserted.extend(compound.map(|it| (scope, name, it.fingerprint())));
            }
        }
        extractions
    }

    /// Returns the value of a variable, if the statement that sets it is only in this version.
    pub(crate) fn value_of(&self, file: &FileEdits<'t>, variable: Node<'t>) -> Option<Node<'t>> {
        if self.values.is_empty() || variable.kind() != Kind::VariableRead {
            return None;
        }
        let key = (scope_of(file, variable), file.is_old(variable), variable.label());
        self.values.get(&key).copied().filter(|value| value.index() < variable.index())
    }

    /// Whether an old expression went into the value of a variable that its replacement reads
    /// or is assigned to.
    pub(crate) fn is_extracted(&self, file: &FileEdits<'t>, (old, new): Pair<'t>) -> bool {
        let scope = scope_of(file, old);
        let reads = new.subtree().take(MAX_NODES).filter(|it| it.kind() == Kind::VariableRead);
        let assigned = new.parent().and_then(definition).map(|(name, _)| name);
        let mut names = reads.map(Node::label).chain(assigned);
        names.any(|name| self.inserted.contains(&(scope, name, old.fingerprint())))
    }

    /// Whether two expressions are the same once extracted variables are replaced by their values.
    pub(crate) fn is_same_inlined(&self, file: &FileEdits<'t>, a: Node<'t>, b: Node<'t>) -> bool {
        let inlined = |root: Node<'t>| {
            let parts = root.subtree().flat_map(move |node| {
                let value = self.value_of(file, node);
                value.unwrap_or(node).subtree().take(value.map_or(1, Node::size))
            });
            parts.map(|part| (part.kind(), part.label()))
        };
        !self.values.is_empty() && a.size().max(b.size()) <= MAX_NODES && inlined(a).eq(inlined(b))
    }
}

/// The variable that a statement declares or assigns, with its value.
fn definition(statement: Node<'_>) -> Option<(&str, Node<'_>)> {
    match statement.kind() {
        Kind::LocalVariable => Some((statement.label(), statement.child(Role::DefaultExpression)?)),
        Kind::Assignment => {
            let variable = statement.child(Role::Assigned)?;
            let value = statement.child(Role::Assignment)?;
            (variable.kind() == Kind::VariableWrite).then(|| (variable.label(), value))
        }
        _ => None,
    }
}
