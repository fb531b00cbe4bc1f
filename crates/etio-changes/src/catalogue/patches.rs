//! Rules about a patch as a whole: moved code, repeated changes, and single-line fixes.

use std::hash::{Hash, Hasher};

use etio_syntax::{Edit, Kind, Node, Role};
use rustc_hash::{FxHashMap, FxHasher};

use crate::edit_analysis::nodes::{MAX_NODES, enclosing_declaration, is_short_jump};
use crate::{Action, FileDiff, Match, Operation};

/// From this size on, two subtrees of the same shape count as copies, whatever names they use.
const MIN_COPY_SIZE: usize = 15;
/// Repeated changes count only if at least `1 / MAX_CHANGES_PER_REPEAT` of a function's changed
/// statements are repeats.
const MAX_CHANGES_PER_REPEAT: usize = 2;

pub(super) fn moved<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    let mut found = Vec::new();
    for file in files {
        for &edit in file.diff.edits() {
            let Edit::Move { old, new } = edit else { continue };
            let stays = |node: Node<'t>| {
                let mut holders = node.parent().into_iter().flat_map(|it| [it, it.statement()]);
                holders.all(|it| !file.alignment().is_unpaired(file, it))
            };
            let has_intact_body =
                new.children().any(|it| it.kind() == Kind::Block && file.diff.is_intact(it));
            if new.role() == Role::Statement
                && !file.alignment().is_unpaired(file, new)
                && stays(old)
                && stays(new)
                && (old.same_code(new) || has_intact_body)
                && !is_short_jump(new)
                && !is_in_other_branch(file, old, new)
            {
                found.push(Match::of([(file, edit.into())]));
            }
        }
    }
    found
}

/// Whether a statement went from one branch of an `if` to the other, as when they are swapped.
fn is_in_other_branch<'t>(file: &FileDiff<'t>, old: Node<'t>, new: Node<'t>) -> bool {
    old.parent().zip(new.parent()).is_some_and(|(before, after)| {
        before.role() != after.role()
            && before.parent().and_then(|it| file.diff.partner(it)) == after.parent()
    })
}

/// Finds groups of statements that were changed in the same way. A run of small adjacent
/// statements, such as a list of assignments, does not count.
pub(super) fn repeated<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    let mut groups: Vec<Vec<(&FileDiff, Operation)>> = Vec::new();
    let mut places = FxHashMap::default();
    let mut changes_by_declaration: FxHashMap<_, usize> = FxHashMap::default();
    for file in files {
        for (operation, signature) in signatures(file) {
            *changes_by_declaration.entry(declaration_of(file, operation)).or_default() += 1;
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
            && a.size() < MIN_COPY_SIZE
    };
    groups.retain(|group| !group.windows(2).all(is_list));

    // In a rewritten function, some of the many changes are alike by coincidence.
    let mut repeats_by_declaration: FxHashMap<_, usize> = FxHashMap::default();
    for &(file, operation) in groups.iter().flatten() {
        *repeats_by_declaration.entry(declaration_of(file, operation)).or_default() += 1;
    }
    let stands_out = |&(file, operation): &(&FileDiff<'t>, Operation<'t>)| {
        let declaration = declaration_of(file, operation);
        MAX_CHANGES_PER_REPEAT * repeats_by_declaration[&declaration]
            >= changes_by_declaration[&declaration]
    };
    groups.into_iter().filter(|group| group.iter().any(stands_out)).map(Match::of).collect()
}

/// Returns the declaration around an operation, as a node of the new tree if it still exists. An
/// operation outside any declaration gets the new tree's root.
fn declaration_of<'t>(file: &FileDiff<'t>, operation: Operation<'t>) -> Node<'t> {
    enclosing_declaration(operation.node).map_or(file.diff.new_tree().root(), |it| file.newest(it))
}

/// Returns the first operation of each changed statement, with a hash of all its operations.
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
            context_of(node).hash(&mut hasher);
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
            [node].into_iter().chain(node.walk(is_own).filter(|&it| is_own(it))).take(MAX_NODES)
        {
            let is_incidental = match part.kind() {
                Kind::BinaryOperator | Kind::UnaryOperator => false,
                Kind::VariableRead | Kind::VariableWrite | Kind::Literal => node.size() > 2,
                _ => node.size() >= MIN_COPY_SIZE,
            };
            (part.kind(), if is_incidental { "" } else { part.label() }).hash(hasher);
        }
    }
    changed.into_iter().map(|(operation, hasher)| (operation, hasher.finish())).collect()
}

/// The kinds of a changed node's statement and of its parent. A declaration of a variable counts as
/// an assignment, since a value means the same in both.
fn context_of(node: Node<'_>) -> (Kind, Option<Kind>) {
    let statement = node.statement();
    if node == statement {
        return (node.kind(), None);
    }
    let kind = |it: Node| match it.kind() {
        Kind::LocalVariable => Kind::Assignment,
        other => other,
    };
    (kind(statement), node.parent().map(kind))
}

/// All operations, except the moves of statements that only got another case label above them.
fn own_operations<'t>(file: &FileDiff<'t>) -> impl Iterator<Item = Operation<'t>> {
    file.operations().iter().copied().filter(|&Operation { action, node }| {
        let is_in_case = |node: Node| node.parent().is_some_and(|it| it.kind() == Kind::Case);
        let is_relabelled = action == Action::Move
            && is_in_case(node)
            && file.diff.partner(node).is_some_and(is_in_case)
            && file.alignment().is_in_place(file, node);
        !is_relabelled
    })
}

pub(super) fn single_line<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    let mut changed = files.iter().filter(|file| own_operations(file).next().is_some());
    let (Some(file), None) = (changed.next(), changed.next()) else { return Vec::new() };
    // These are the first changed statements of the old and the new version. Every other changed
    // statement must start on the same line as the first of its version.
    let mut firsts: [Option<Node>; 2] = [None; 2];
    for Operation { action, node } in own_operations(file) {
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
    firsts.into_iter().flatten().take(1).map(|node| Match::at(file, node)).collect()
}
