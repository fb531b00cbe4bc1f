//! The files of one revision, as trees and their differences.

use std::cell::OnceCell;

use etio_syntax::{Diff, Edit, Kind, Language, Node, Role, Tree};
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalogue::{Alignment, BranchChange, Extractions, branch_changes, replacements};

/// What happened to a node.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Insert,
    Delete,
    Update,
    Move,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Insert => "insert",
            Self::Delete => "delete",
            Self::Update => "update",
            Self::Move => "move",
        }
    }

    pub(crate) fn participle(self) -> &'static str {
        match self {
            Self::Insert => "inserted",
            Self::Delete => "deleted",
            Self::Update => "updated",
            Self::Move => "moved",
        }
    }
}

/// An action on a node of the new tree or, for a deletion, of the old.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation<'t> {
    pub action: Action,
    pub node: Node<'t>,
}

impl<'t> From<Edit<'t>> for Operation<'t> {
    fn from(edit: Edit<'t>) -> Self {
        let action = match edit {
            Edit::Insert { .. } => Action::Insert,
            Edit::Delete { .. } => Action::Delete,
            Edit::Update { .. } => Action::Update,
            Edit::Move { .. } => Action::Move,
        };
        Self { action, node: edit.node() }
    }
}

/// An old node and the new node that stands in its place.
pub(crate) type Pair<'t> = (Node<'t>, Node<'t>);

/// The difference of two versions of a file.
pub struct FileDiff<'t> {
    /// The new path, or the old one of a removed file.
    pub path: &'t str,
    pub diff: Diff<'t>,
    operations: Vec<Operation<'t>>,
    moved: FxHashSet<Node<'t>>,
    touched: OnceCell<[Vec<Node<'t>>; 2]>,
    replacements: OnceCell<Vec<Pair<'t>>>,
    alignment: OnceCell<Alignment<'t>>,
    extractions: OnceCell<Extractions<'t>>,
    branch_changes: OnceCell<Vec<(BranchChange, Operation<'t>)>>,
}

impl<'t> FileDiff<'t> {
    pub fn new(path: &'t str, old: &'t Tree, new: &'t Tree) -> Self {
        let diff = Diff::new(old, new);
        let (mut operations, mut moved) = (Vec::new(), FxHashSet::default());
        for &edit in diff.edits() {
            let Operation { action, node } = edit.into();
            let reach = match edit {
                Edit::Insert { whole: true, .. } | Edit::Delete { whole: true, .. } => node.size(),
                _ => 1,
            };
            let nodes = node.subtree().take(reach).filter(|&node| !is_mere_body(node));
            operations.extend(nodes.map(|node| Operation { action, node }));
            if let Edit::Move { old, new } = edit {
                moved.extend([old, new]);
            }
        }
        Self {
            path,
            diff,
            operations,
            moved,
            touched: OnceCell::new(),
            replacements: OnceCell::new(),
            alignment: OnceCell::new(),
            extractions: OnceCell::new(),
            branch_changes: OnceCell::new(),
        }
    }

    /// An operation for every inserted or deleted node, every update, and the root of every move.
    pub fn operations(&self) -> &[Operation<'t>] {
        &self.operations
    }

    /// The operations that are not merely part of another: what a reader would count as changes.
    pub fn root_operations(&self) -> impl Iterator<Item = Operation<'t>> {
        self.operations.iter().copied().filter(|operation| {
            let parent = operation.node.ancestors().find(|&node| !is_mere_body(node));
            parent.is_none_or(|parent| match operation.action {
                Action::Insert | Action::Delete => self.is_kept(parent),
                Action::Move => !self.is_moved(parent),
                Action::Update => true,
            })
        })
    }

    pub(crate) fn language(&self) -> &'static Language {
        self.diff.new_tree().language()
    }

    /// Whether a node of either tree came, went or moved, or has other code in or below it.
    pub(crate) fn has_changed(&self, node: Node<'t>) -> bool {
        !self.diff.is_intact(node) || self.is_moved(node)
    }

    /// What became of a node of either tree that changed. A change below it counts as its update.
    pub(crate) fn action_on(&self, node: Node<'t>) -> Action {
        match self.diff.partner(node) {
            None if self.is_old(node) => Action::Delete,
            None => Action::Insert,
            Some(partner) if partner.same_code(node) => Action::Move,
            Some(_) => Action::Update,
        }
    }

    /// Whether a node of either tree is in the other too, changed or not.
    pub(crate) fn is_kept(&self, node: Node<'t>) -> bool {
        self.diff.partner(node).is_some()
    }

    pub(crate) fn is_moved(&self, node: Node<'t>) -> bool {
        self.moved.contains(&node)
    }

    pub(crate) fn is_old(&self, node: Node<'t>) -> bool {
        self.diff.old_tree().root().contains(node)
    }

    /// A node of either tree as the new one has it or, if it was deleted, itself.
    pub(crate) fn newest(&self, node: Node<'t>) -> Node<'t> {
        self.diff.partner(node).filter(|_| self.is_old(node)).unwrap_or(node)
    }

    /// The nodes of the old tree and of the new that changed, moved, or hold one that did.
    pub(crate) fn touched(&self) -> &[Vec<Node<'t>>; 2] {
        self.touched.get_or_init(|| {
            [self.diff.old_tree().root(), self.diff.new_tree().root()].map(|root| {
                let below =
                    root.walk(|it| !self.diff.is_intact(it)).filter(|&it| self.has_changed(it));
                [root].into_iter().chain(below).collect()
            })
        })
    }

    pub(crate) fn replacements(&self) -> &[Pair<'t>] {
        self.replacements.get_or_init(|| replacements(self))
    }

    pub(crate) fn alignment(&self) -> &Alignment<'t> {
        self.alignment.get_or_init(|| Alignment::of(self))
    }

    pub(crate) fn extractions(&self) -> &Extractions<'t> {
        self.extractions.get_or_init(|| Extractions::of(self))
    }

    pub(crate) fn branch_changes(&self) -> &[(BranchChange, Operation<'t>)] {
        self.branch_changes.get_or_init(|| branch_changes(self))
    }

    /// The nodes that are in both trees, with different code in or below them.
    pub(crate) fn changed_pairs(&self) -> impl Iterator<Item = Pair<'t>> {
        let pairs =
            self.touched()[1].iter().filter_map(|&new| Some((self.diff.partner(new)?, new)));
        pairs.filter(|(old, new)| !old.same_code(*new))
    }
}

/// The body of a loop or a function comes and goes with its owner, and is no change of its own.
fn is_mere_body(node: Node<'_>) -> bool {
    node.kind() == Kind::Block && node.role() == Role::Body
}
