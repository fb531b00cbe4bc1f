//! The edits between two versions of a file, as operations on single nodes.

use std::cell::OnceCell;

use etio_syntax::{Diff, Edit, Kind, Language, Node, Role, Tree};
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

/// An action on a node. The node is in the old tree for a deletion, and otherwise in the new tree.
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

/// The tree diff of two versions of a file, and the operations that follow from it.
pub struct FileEdits<'t> {
    /// The new path, or the old one of a removed file.
    pub path: &'t str,
    pub diff: Diff<'t>,
    operations: Vec<Operation<'t>>,
    moved: FxHashSet<Node<'t>>,
    touched: OnceCell<[Vec<Node<'t>>; 2]>,
}

impl<'t> FileEdits<'t> {
    pub(crate) fn new(path: &'t str, old: &'t Tree, new: &'t Tree) -> Self {
        let diff = Diff::new(old, new);
        let mut operations = Vec::new();
        let mut moved = FxHashSet::default();
        for &edit in diff.edits() {
            let Operation { action, node } = edit.into();
            let reach = match edit {
                Edit::Insert { whole: true, .. } | Edit::Delete { whole: true, .. } => node.size(),
                _ => 1,
            };
            let nodes = node.subtree().take(reach).filter(|&node| !is_implicit_body(node));
            operations.extend(nodes.map(|node| Operation { action, node }));
            if let Edit::Move { old, new } = edit {
                moved.extend([old, new]);
            }
        }
        Self { path, diff, operations, moved, touched: OnceCell::new() }
    }

    /// Returns an operation for each inserted, deleted or updated node, and for the root of each
    /// moved subtree.
    pub fn operations(&self) -> &[Operation<'t>] {
        &self.operations
    }

    /// Returns the operations that are not part of a larger one. These are what a reader would
    /// count as changes.
    pub fn root_operations(&self) -> impl Iterator<Item = Operation<'t>> {
        self.operations.iter().copied().filter(|operation| {
            let parent = operation.node.ancestors().find(|&node| !is_implicit_body(node));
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

    /// Whether a node of either tree was inserted, deleted or moved, or its subtree changed.
    pub(crate) fn has_changed(&self, node: Node<'t>) -> bool {
        !self.diff.is_intact(node) || self.is_moved(node)
    }

    /// The action on a changed node of either tree. A change in its subtree counts as an update.
    pub(crate) fn action_on(&self, node: Node<'t>) -> Action {
        match self.diff.partner(node) {
            None if self.is_old(node) => Action::Delete,
            None => Action::Insert,
            Some(partner) if partner.same_code(node) => Action::Move,
            Some(_) => Action::Update,
        }
    }

    /// Whether a node of either tree has a partner in the other tree, changed or not.
    pub(crate) fn is_kept(&self, node: Node<'t>) -> bool {
        self.diff.partner(node).is_some()
    }

    pub(crate) fn is_moved(&self, node: Node<'t>) -> bool {
        self.moved.contains(&node)
    }

    pub(crate) fn is_old(&self, node: Node<'t>) -> bool {
        self.diff.old_tree().root().contains(node)
    }

    /// The new tree's version of a node of either tree. A deleted node is returned as it is.
    pub(crate) fn newest(&self, node: Node<'t>) -> Node<'t> {
        self.diff.partner(node).filter(|_| self.is_old(node)).unwrap_or(node)
    }

    /// The nodes of the old tree and of the new that changed or moved, or have a descendant that
    /// did.
    pub(crate) fn touched(&self) -> &[Vec<Node<'t>>; 2] {
        self.touched.get_or_init(|| {
            [self.diff.old_tree().root(), self.diff.new_tree().root()].map(|root| {
                let below =
                    root.walk(|it| !self.diff.is_intact(it)).filter(|&it| self.has_changed(it));
                [root].into_iter().chain(below).collect()
            })
        })
    }

    /// Returns the paired nodes whose subtrees differ between the two versions.
    pub(crate) fn changed_pairs(&self) -> impl Iterator<Item = Pair<'t>> {
        let pairs =
            self.touched()[1].iter().filter_map(|&new| Some((self.diff.partner(new)?, new)));
        pairs.filter(|(old, new)| !old.same_code(*new))
    }
}

/// The body of a loop or a function is inserted or deleted with its parent, so it does not count as
/// a separate change.
fn is_implicit_body(node: Node<'_>) -> bool {
    node.kind() == Kind::Block && node.role() == Role::Body
}
