//! Rules on the shape of a whole patch.

use std::hash::{Hash, Hasher};

use etio_syntax::{Edit, Kind, Node, Role};
use rustc_hash::{FxHashMap, FxHasher};

use super::at;
use crate::{Action, FileDiff, Match, Operation};

/// From this size on, code of one shape is taken for a copy, whatever it calls.
const TELLING_SIZE: usize = 15;
/// Long code is judged by its start.
const MOST_NODES: usize = 200;

pub(super) fn moved<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    let mut found = Vec::new();
    for file in files {
        for &edit in file.diff.edits() {
            let Edit::Move { old, new } = edit else { continue };
            let stays = |node: Node<'t>| node.parent().is_some_and(|it| file.is_kept(it));
            let has_intact_body =
                new.children().any(|it| it.kind() == Kind::Block && file.diff.is_intact(it));
            if new.role() == Role::Statement
                && stays(old)
                && stays(new)
                && (old.same_code(new) || has_intact_body)
            {
                found.push(Match::of([(file, edit.into())]));
            }
        }
    }
    found
}

/// Statements that were changed alike, and are not just neighbours in a list of such statements.
pub(super) fn repeated<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    let mut groups: Vec<Vec<(&FileDiff, Operation)>> = Vec::new();
    let mut places = FxHashMap::default();
    for file in files {
        for (operation, signature) in signatures(file) {
            let place = *places.entry(signature).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push((file, operation));
        }
    }
    let is_list = |pair: &[(&FileDiff, Operation)]| {
        let [a, b] = [0, 1].map(|at| pair[at].1.node);
        a.is_statement()
            && a.parent() == b.parent()
            && a.index() + a.size() == b.index()
            && a.size() < TELLING_SIZE
    };
    groups.into_iter().filter(|group| !group.windows(2).all(is_list)).map(Match::of).collect()
}

/// For each changed statement, its first operation and a hash of all that happened to it.
fn signatures<'t>(file: &FileDiff<'t>) -> Vec<(Operation<'t>, u64)> {
    let mut changed: Vec<(Operation, FxHasher)> = Vec::new();
    let mut places = FxHashMap::default();
    for operation @ Operation { action, node } in file.root_operations() {
        let statement = node.statement();
        let is_carried =
            action == Action::Move && !node.parent().is_some_and(|it| file.is_kept(it));
        if statement.role() == Role::Member
            || is_carried
            || matches!(node.kind(), Kind::Modifier | Kind::TypeReference)
        {
            continue;
        }
        let place = *places.entry(file.newest(statement)).or_insert(changed.len());
        if place == changed.len() {
            let mut hasher = FxHasher::default();
            (statement.kind(), node.parent().filter(|_| node != statement).map(Node::kind))
                .hash(&mut hasher);
            changed.push((operation, hasher));
        }
        let hasher = &mut changed[place].1;
        action.hash(hasher);
        if action == Action::Update {
            (file.diff.partner(node).map(Node::label), node.label()).hash(hasher);
            continue;
        }
        let is_own = |part| action == Action::Move || !file.is_kept(part);
        for part in
            [node].into_iter().chain(node.walk(is_own).filter(|&it| is_own(it))).take(MOST_NODES)
        {
            let is_incidental = match part.kind() {
                Kind::BinaryOperator | Kind::UnaryOperator => false,
                Kind::VariableRead | Kind::VariableWrite | Kind::Literal => node.size() > 2,
                _ => node.size() >= TELLING_SIZE,
            };
            (part.kind(), if is_incidental { "" } else { part.label() }).hash(hasher);
        }
    }
    changed.into_iter().map(|(operation, hasher)| (operation, hasher.finish())).collect()
}

pub(super) fn single_line<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    let mut changed = files.iter().filter(|file| !file.operations().is_empty());
    let (Some(file), None) = (changed.next(), changed.next()) else { return Vec::new() };
    // The first changed statement of the old version and of the new. Others must share their lines.
    let mut firsts: [Option<Node>; 2] = [None; 2];
    for &Operation { action, node } in file.operations() {
        let is_long_move = action == Action::Move
            && node.is_statement()
            && (!file.diff.is_intact(node) || node.line() != node.last_line());
        let statement = node.statement();
        for version in [Some(statement), file.diff.partner(statement)].into_iter().flatten() {
            let first = firsts[usize::from(file.is_old(version))].get_or_insert(version);
            if is_long_move || first.line() != version.line() {
                return Vec::new();
            }
        }
    }
    firsts.into_iter().flatten().take(1).map(|node| at(file, node)).collect()
}
