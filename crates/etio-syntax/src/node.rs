//! A handle on one node of a tree.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::{fmt, iter, ptr};

use crate::tree::Entry;
use crate::{Kind, Role, Tree};

/// Climbing further for each node of a deep expression would take quadratic time.
const USUAL_DEPTH: usize = 32;

/// A node of a [`Tree`]. Two handles are equal when they point to the same node of the same tree.
#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t Tree,
    index: usize,
}

impl<'t> Node<'t> {
    pub(crate) fn new(tree: &'t Tree, index: usize) -> Self {
        Self { tree, index }
    }

    pub(crate) fn entry(self) -> &'t Entry {
        &self.tree.entries[self.index]
    }

    pub fn tree(self) -> &'t Tree {
        self.tree
    }

    /// Its place in the tree's preorder. The root's is 0.
    pub fn index(self) -> usize {
        self.index
    }

    pub fn kind(self) -> Kind {
        self.entry().kind
    }

    pub fn role(self) -> Role {
        self.entry().role
    }

    /// Its own name, operator or literal, as written. Often empty.
    pub fn label(self) -> &'t str {
        &self.entry().label
    }

    /// The label in the spelling that languages share: `null` for `None`, `&&` for `and`.
    pub fn meaning(self) -> &'t str {
        match self.kind() {
            Kind::Literal | Kind::BinaryOperator | Kind::UnaryOperator | Kind::VariableRead => {
                self.tree.language.meaning(self.label())
            }
            _ => self.label(),
        }
    }

    /// Its bytes in the source.
    pub fn span(self) -> Range<usize> {
        self.entry().start as usize..self.entry().end as usize
    }

    pub fn text(self) -> &'t str {
        &self.tree.source[self.span()]
    }

    /// Its first line, counted from 1.
    pub fn line(self) -> usize {
        self.tree.line_of(self.span().start)
    }

    pub fn last_line(self) -> usize {
        self.tree.line_of(self.span().end.saturating_sub(1)).max(self.line())
    }

    /// How many nodes its subtree has, itself included.
    pub fn size(self) -> usize {
        self.entry().size as usize
    }

    /// A hash of the subtree. Code that differs only in comments and layout has the same one.
    pub fn fingerprint(self) -> u64 {
        self.entry().hash
    }

    /// Whether the two subtrees are the same code, in whichever tree and role.
    pub fn same_code(self, other: Node<'_>) -> bool {
        self.fingerprint() == other.fingerprint() && self.size() == other.size()
    }

    /// Whether it stands on its own: a statement, a declaration, a case or a catch clause.
    pub fn is_statement(self) -> bool {
        matches!(self.role(), Role::Statement | Role::Member | Role::Case | Role::Catch)
    }

    /// The statement or declaration that it is, or is part of. Failing that, the root.
    pub fn statement(self) -> Self {
        let mut near = self.upwards().take(USUAL_DEPTH);
        near.find(|node| node.is_statement())
            .unwrap_or_else(|| self.tree.node(self.tree.statements()[self.index] as usize))
    }

    /// Whether it is a named function. A lambda is one if a variable names it.
    pub fn is_function(self) -> bool {
        self.kind().is_function() || self.kind() == Kind::Lambda && self.name().is_some()
    }

    pub fn parent(self) -> Option<Self> {
        (self.index > 0).then(|| self.tree.node(self.index - self.entry().to_parent as usize))
    }

    /// From its parent up to the root.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        iter::successors(self.parent(), |node| node.parent())
    }

    /// Itself, and then its ancestors.
    pub fn upwards(self) -> impl Iterator<Item = Self> {
        iter::successors(Some(self), |node| node.parent())
    }

    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let end = self.index + self.size();
        let within = move |index| (index < end).then(|| self.tree.node(index));
        iter::successors(within(self.index + 1), move |child| within(child.index + child.size()))
    }

    /// Its first child in a role.
    pub fn child(self, role: Role) -> Option<Self> {
        self.children().find(|child| child.role() == role)
    }

    /// Itself and all below it, in preorder.
    pub fn subtree(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (self.index..self.index + self.size()).map(move |index| self.tree.node(index))
    }

    /// The nodes below it in preorder, without going into those that `enter` refuses.
    pub fn walk(self, enter: impl Fn(Self) -> bool) -> impl Iterator<Item = Self> {
        let (mut next, end) = (self.index + 1, self.index + self.size());
        iter::from_fn(move || {
            let node = (next < end).then(|| self.tree.node(next))?;
            next += if enter(node) { 1 } else { node.size() };
            Some(node)
        })
    }

    /// Whether the other node is this one or lies below it.
    pub fn contains(self, other: Node<'_>) -> bool {
        ptr::eq(self.tree, other.tree)
            && (self.index..self.index + self.size()).contains(&other.index)
    }

    /// The name that it declares or, for a lambda, the one that it is bound to.
    pub fn name(self) -> Option<&'t str> {
        let named = match (self.kind(), self.role()) {
            (Kind::Lambda, Role::DefaultExpression) => self.parent()?,
            (Kind::Lambda, Role::Assignment) => self.parent()?.child(Role::Assigned)?,
            (Kind::Lambda, _) => {
                self.parent().filter(|it| it.kind() == Kind::Pair)?.child(Role::Key)?
            }
            (kind, _) if kind.is_declaration() => self,
            _ => return None,
        };
        Some(named.label()).filter(|name| !name.is_empty())
    }

    /// The names of the declarations around it and its own, joined by dots: `Cart.total`.
    pub fn qualified_name(self) -> String {
        let scopes = self.ancestors().filter(|node| node.kind() != Kind::Field);
        let mut names: Vec<_> = iter::once(self).chain(scopes).filter_map(Self::name).collect();
        names.reverse();
        names.join(".")
    }

    /// The subtree on one line, as in `If(Condition: VariableRead ok, Then: Block)`.
    pub fn outline(self) -> String {
        let mut text = String::new();
        let mut open: Vec<Self> = Vec::new();
        for node in self.subtree() {
            while open.pop_if(|parent| !parent.contains(node)).is_some() {
                text.push(')');
            }
            if let Some(parent) = open.last() {
                text += if parent.index + 1 == node.index { "(" } else { ", " };
                if !node.is_statement() && node.role().name() != node.kind().name() {
                    text.extend([node.role().name(), ": "]);
                }
            }
            text += node.kind().name();
            if !node.label().is_empty() {
                text.extend([" ", node.label()]);
            }
            open.extend((node.size() > 1).then_some(node));
        }
        text + &")".repeat(open.len())
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && ptr::eq(self.tree, other.tree)
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.index.hash(state);
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?} at line {}", self.kind(), self.label(), self.line())
    }
}
