//! The tree of a parsed file, and [`Node`], a handle on one of its nodes.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::OnceLock;
use std::{fmt, iter, ptr};

use smol_str::SmolStr;

use crate::{Kind, Language, Limits, Role, Warning};

/// How far [`Node::statement`] climbs before it uses the tree's index of statements. Climbing
/// further from each node of a deep expression would take quadratic time.
const MAX_CLIMB: usize = 32;

/// The data of one node. Entries are in preorder, so a subtree is `size` consecutive entries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub kind: Kind,
    pub role: Role,
    pub label: SmolStr,
    pub start: u32,
    pub end: u32,
    /// How many entries back the parent is. Unlike an index, this survives the copying of a
    /// subtree.
    pub to_parent: u32,
    pub size: u32,
    /// A hash of the parent's tokens between the previous sibling and this node.
    pub tokens_before: u32,
    /// A hash of the node's own tokens after its last child.
    pub closing_tokens: u32,
    pub hash: u64,
}

/// A file's text and its syntax tree. Comments, layout, parentheses and optional braces have no
/// nodes. Use [`Tree::parse`] to create one.
pub struct Tree {
    pub(crate) language: &'static Language,
    pub(crate) limits: Limits,
    pub(crate) source: String,
    pub(crate) line_starts: Vec<usize>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) comments: Vec<Range<usize>>,
    pub(crate) warning: Option<Warning>,
    /// tree-sitter's own tree, from which [`Tree::revise`] starts. It is kept only if it has no
    /// errors.
    pub(crate) concrete: Option<tree_sitter::Tree>,
    pub(crate) statements: OnceLock<Vec<u32>>,
}

impl Tree {
    /// A tree that has its text, but no nodes yet.
    pub(crate) fn unparsed(limits: Limits, language: &'static Language, source: String) -> Self {
        let after_newlines = source.match_indices('\n').map(|(at, _)| at + 1);
        Self {
            language,
            limits,
            line_starts: iter::once(0).chain(after_newlines).collect(),
            source,
            entries: Vec::new(),
            comments: Vec::new(),
            warning: None,
            concrete: None,
            statements: Default::default(),
        }
    }

    /// Frees the data that only speeds up [`Tree::revise`], which is most of the tree's memory.
    pub fn shrink(&mut self) {
        self.concrete = None;
    }

    pub fn language(&self) -> &'static Language {
        self.language
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn warning(&self) -> Option<Warning> {
        self.warning
    }

    pub fn root(&self) -> Node<'_> {
        self.node(0)
    }

    /// The node with this [`Node::index`].
    pub fn node(&self, index: usize) -> Node<'_> {
        Node { tree: self, index }
    }

    /// For each node, the index of its statement.
    fn statements(&self) -> &[u32] {
        self.statements.get_or_init(|| {
            let mut statements: Vec<u32> = Vec::with_capacity(self.entries.len());
            for node in self.root().subtree() {
                let parent = node.parent().filter(|_| !node.is_statement());
                statements.push(parent.map_or(node.index() as u32, |it| statements[it.index()]));
            }
            statements
        })
    }

    /// Returns the byte range of each comment and docstring, in order. Directives such as
    /// `//go:build` count as code, so they are not included.
    pub fn comments(&self) -> &[Range<usize>] {
        &self.comments
    }

    /// The line, counted from 1, that holds a byte.
    pub fn line_of(&self, byte: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= byte)
    }

    /// Returns the byte range of a line, including its line ending. Lines count from 1, and the
    /// range is empty if there is no such line.
    pub fn line_span(&self, line: usize) -> Range<usize> {
        let start = |index| self.line_starts.get(index).copied().unwrap_or(self.source.len());
        start(line.saturating_sub(1))..start(line)
    }

    /// Whether a line holds anything but comments and white space.
    pub fn has_code(&self, line: usize) -> bool {
        self.code_in(self.line_span(line)).any(|code| !code.trim().is_empty())
    }

    /// The parts of a range of bytes that lie outside comments.
    pub fn code_in(&self, span: Range<usize>) -> impl Iterator<Item = &str> {
        let Range { start: mut from, end } = span;
        let first = self.comments.partition_point(|comment| comment.end <= from);
        let comments = self.comments[first..].iter().take_while(move |comment| comment.start < end);
        comments.cloned().chain(iter::once(end..end)).map(move |comment| {
            let code = &self.source[from..comment.start.max(from)];
            from = comment.end.min(end);
            code
        })
    }

    /// Returns the innermost named function that contains a line. A lambda counts if it is assigned
    /// to a name.
    pub fn function_at(&self, line: usize) -> Option<Node<'_>> {
        let span = self.line_span(line);
        let overlaps = |node: &Node| node.span().start < span.end && span.start < node.span().end;
        let mut found = None;
        let mut pending = vec![self.root()];
        while let Some(node) = pending.pop() {
            if node.is_function() {
                found = Some(node);
                pending.clear();
            }
            pending.extend(node.children().filter(overlaps));
        }
        found
    }
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.root().outline())
    }
}

/// A node of a [`Tree`]. Two handles are equal when they point to the same node of the same tree.
#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t Tree,
    index: usize,
}

impl<'t> Node<'t> {
    pub(crate) fn entry(self) -> &'t Entry {
        &self.tree.entries[self.index]
    }

    pub fn tree(self) -> &'t Tree {
        self.tree
    }

    /// The node's index in the tree's preorder. The root has index 0.
    pub fn index(self) -> usize {
        self.index
    }

    pub fn kind(self) -> Kind {
        self.entry().kind
    }

    pub fn role(self) -> Role {
        self.entry().role
    }

    /// The node's own name, operator or literal, as written. Many nodes have an empty label.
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

    /// The node's byte range in the source.
    pub fn span(self) -> Range<usize> {
        self.entry().start as usize..self.entry().end as usize
    }

    pub fn text(self) -> &'t str {
        &self.tree.source[self.span()]
    }

    /// The line on which the node starts, counted from 1.
    pub fn line(self) -> usize {
        self.tree.line_of(self.span().start)
    }

    pub fn last_line(self) -> usize {
        self.tree.line_of(self.span().end.saturating_sub(1)).max(self.line())
    }

    /// The number of nodes in the subtree, including this one.
    pub fn size(self) -> usize {
        self.entry().size as usize
    }

    /// A hash of the subtree. Code that differs only in comments and layout has the same one.
    pub fn fingerprint(self) -> u64 {
        self.entry().hash
    }

    /// Whether the two subtrees are the same code, regardless of their trees and roles.
    pub fn same_code(self, other: Node<'_>) -> bool {
        self.fingerprint() == other.fingerprint() && self.size() == other.size()
    }

    /// Whether it is a statement, a declaration, a case or a catch clause.
    pub fn is_statement(self) -> bool {
        matches!(self.role(), Role::Statement | Role::Member | Role::Case | Role::Catch)
    }

    /// The innermost statement or declaration that is or contains this node, or else the root.
    pub fn statement(self) -> Self {
        let mut near = self.upwards().take(MAX_CLIMB);
        near.find(|node| node.is_statement())
            .unwrap_or_else(|| self.tree.node(self.tree.statements()[self.index] as usize))
    }

    /// Whether it is a named function. A lambda counts if it is assigned to a name.
    pub fn is_function(self) -> bool {
        self.kind().is_function() || self.kind() == Kind::Lambda && self.name().is_some()
    }

    pub fn parent(self) -> Option<Self> {
        (self.index > 0).then(|| self.tree.node(self.index - self.entry().to_parent as usize))
    }

    /// Iterates over the node's ancestors, from its parent up to the root.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        iter::successors(self.parent(), |node| node.parent())
    }

    /// The node itself, and then its ancestors.
    pub fn upwards(self) -> impl Iterator<Item = Self> {
        iter::successors(Some(self), |node| node.parent())
    }

    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let end = self.index + self.size();
        let within = move |index| (index < end).then(|| self.tree.node(index));
        iter::successors(within(self.index + 1), move |child| within(child.index + child.size()))
    }

    /// Returns the first child that has this role.
    pub fn child(self, role: Role) -> Option<Self> {
        self.children().find(|child| child.role() == role)
    }

    /// The node itself and all its descendants, in preorder.
    pub fn subtree(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (self.index..self.index + self.size()).map(move |index| self.tree.node(index))
    }

    /// Iterates over the descendants in preorder. A node for which `enter` is false is returned,
    /// but its descendants are skipped.
    pub fn walk(self, enter: impl Fn(Self) -> bool) -> impl Iterator<Item = Self> {
        let mut next = self.index + 1;
        let end = self.index + self.size();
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

    /// Returns the name that the node declares. For a lambda, this is the name that it is bound to.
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

    /// Joins the names of the enclosing declarations and the node's own with dots, as in
    /// `Cart.total`.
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
