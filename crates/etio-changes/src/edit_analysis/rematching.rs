//! Finds the choices (`if`, `switch` and conditional expressions) that are in both versions,
//! although the tree diff deletes one and inserts the other.
//!
//! The diff finds an expression through its parent. If the parent changes, as from
//! `x = match c { ... }` to `let x = match c { ... }`, an edited choice loses its partner.

use etio_syntax::{Kind, Node, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use super::nodes::{MAX_NODES, scope_of};
use crate::file_edits::{FileEdits, Pair};

/// Returns these choices and the branches that they keep, as nodes of both trees.
pub(super) fn rematched_choices<'t>(file: &FileEdits<'t>) -> FxHashSet<Node<'t>> {
    let [deleted, inserted] = file
        .touched()
        .each_ref()
        .map(|nodes| nodes.iter().copied().filter(|&it| is_choice(it) && !file.is_kept(it)));
    let key = |choice| (scope_of(file, choice), head(choice));
    let mut candidates: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for old in deleted {
        candidates.entry(key(old)).or_default().push(old);
    }
    let mut rematched = FxHashSet::default();
    for new in inserted {
        if rematched.contains(&new) {
            continue;
        }
        let olds = candidates.get(&key(new)).into_iter().flatten().copied().take(MAX_NODES);
        let mut free = olds.filter(|old| !rematched.contains(old));
        if let Some(old) = free.find(|&old| is_same_choice(file, (old, new))) {
            rematch(file, (old, new), &mut rematched);
        }
    }
    rematched
}

fn is_choice(node: Node<'_>) -> bool {
    matches!(node.kind(), Kind::If | Kind::Switch | Kind::Conditional)
}

fn is_branch(node: Node<'_>) -> bool {
    node.is_statement()
        || node.kind() == Kind::Block
        || matches!(node.role(), Role::Then | Role::Else)
}

/// Identifies a node without its branches: a choice by what it tests, and a case by its labels.
fn head(node: Node<'_>) -> (Kind, Vec<u64>) {
    (node.kind(), node.children().filter(|&it| !is_branch(it)).map(Node::fingerprint).collect())
}

/// Whether two choices with equal heads are expressions in the same place and share a branch.
fn is_same_choice<'t>(file: &FileEdits<'t>, (old, new): Pair<'t>) -> bool {
    let partner = |node| file.diff.partner(node);
    let was_in = old.statement();
    let is_in = new.statement();
    let is_in_same_place =
        partner(was_in) == Some(is_in) || was_in.parent().and_then(partner) == is_in.parent();
    let branches = |choice: Node<'t>| choice.children().filter(|&it| is_branch(it)).take(MAX_NODES);
    let stays = |branch: Node<'t>| {
        branches(new).any(|it| it.same_code(branch) || partner(branch) == Some(it))
    };
    !(old.is_statement() && new.is_statement()) && is_in_same_place && branches(old).any(stays)
}

/// Adds a pair to `rematched`, and then the unpaired branches and choices below it whose heads are
/// equal in both versions.
fn rematch<'t>(file: &FileEdits<'t>, pair: Pair<'t>, rematched: &mut FxHashSet<Node<'t>>) {
    let parts = |node: Node<'t>| {
        let is_part = |it: Node| is_choice(it) || matches!(it.kind(), Kind::Block | Kind::Case);
        node.children().filter(move |&it| is_part(it) && !file.is_kept(it))
    };
    let mut pending = vec![pair];
    while let Some((old, new)) = pending.pop() {
        rematched.extend([old, new]);
        let mut olds: FxHashMap<_, _> = parts(old).map(|it| ((it.role(), head(it)), it)).collect();
        pending
            .extend(parts(new).filter_map(|it| Some((olds.remove(&(it.role(), head(it)))?, it))));
    }
}
