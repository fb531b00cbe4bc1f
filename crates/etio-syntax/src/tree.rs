//! A parsed file.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use smol_str::SmolStr;

use crate::{Kind, Language, Limits, Node, Role, Warning, parse};

/// One node. They are stored in preorder, so a subtree is the `size` entries from its root on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub kind: Kind,
    pub role: Role,
    pub label: SmolStr,
    pub start: u32,
    pub end: u32,
    /// How many entries back the parent is. A distance stays true when a subtree is copied.
    pub to_parent: u32,
    pub size: u32,
    /// A hash of its parent's tokens between the child before it and itself.
    pub tokens_before: u32,
    /// A hash of its tokens after its last child.
    pub closing_tokens: u32,
    pub hash: u64,
}

/// A file's text and its syntax. Comments, layout, parentheses and optional braces leave no node.
pub struct Tree {
    pub(crate) language: &'static Language,
    pub(crate) limits: Limits,
    pub(crate) source: String,
    pub(crate) line_starts: Vec<usize>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) comments: Vec<Range<usize>>,
    pub(crate) warning: Option<Warning>,
    /// The grammar's own tree, from which [`Tree::revise`] starts. Only a faultless one is kept.
    pub(crate) concrete: Option<tree_sitter::Tree>,
    pub(crate) statements: OnceLock<Vec<u32>>,
}

impl Tree {
    /// Parses within the default [`Limits`].
    pub fn parse(language: &'static Language, source: impl Into<String>) -> Self {
        Self::parse_within(Limits::default(), language, source)
    }

    /// The limits also hold for this tree's revisions, and for diffs that lead to it.
    pub fn parse_within(
        limits: Limits,
        language: &'static Language,
        source: impl Into<String>,
    ) -> Self {
        parse::parse(limits, language, source.into(), None)
    }

    /// The tree of another version of this file, older or newer, at a fraction of a parse's cost.
    pub fn revise(&self, source: impl Into<String>) -> Self {
        parse::parse(self.limits, self.language, source.into(), Some(self))
    }

    /// This text as a list of lines, if the other version had to be one and this is not. Only trees
    /// of one form can be compared.
    pub fn in_the_form_of(&self, other: &Self) -> Option<Self> {
        let fallback = |tree: &Self| {
            tree.warning
                .filter(|it| matches!(it, Warning::TooLarge { .. } | Warning::TooHardToParse))
        };
        let warning = fallback(other).filter(|_| fallback(self).is_none())?;
        Some(parse::as_lines(
            parse::unparsed(self.limits, self.language, self.source.clone()),
            warning,
        ))
    }

    /// Frees most of its memory: that which only makes [`Tree::revise`] fast.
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
        Node::new(self, index)
    }

    /// By node, the index of its statement.
    pub(crate) fn statements(&self) -> &[u32] {
        self.statements.get_or_init(|| {
            let mut statements: Vec<u32> = Vec::with_capacity(self.entries.len());
            for node in self.root().subtree() {
                let parent = node.parent().filter(|_| !node.is_statement());
                statements.push(parent.map_or(node.index() as u32, |it| statements[it.index()]));
            }
            statements
        })
    }

    /// The bytes of each comment and docstring, in order. A comment that acts is code.
    pub fn comments(&self) -> &[Range<usize>] {
        &self.comments
    }

    /// The line, counted from 1, that holds a byte.
    pub fn line_of(&self, byte: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= byte)
    }

    /// The bytes of a line, counted from 1, with its ending. Empty if there is no such line.
    pub fn line_span(&self, line: usize) -> Range<usize> {
        let start = |index| self.line_starts.get(index).copied().unwrap_or(self.source.len());
        start(line.saturating_sub(1))..start(line)
    }

    /// Whether a line holds anything but comments and white space.
    pub fn has_code(&self, line: usize) -> bool {
        self.code_in(self.line_span(line)).any(|code| !code.trim().is_empty())
    }

    /// The stretches of these bytes that lie outside comments.
    pub fn code_in(&self, span: Range<usize>) -> impl Iterator<Item = &str> {
        let Range { start: mut from, end } = span;
        let first = self.comments.partition_point(|comment| comment.end <= from);
        let comments = self.comments[first..].iter().take_while(move |comment| comment.start < end);
        comments.cloned().chain(std::iter::once(end..end)).map(move |comment| {
            let code = &self.source[from..comment.start.max(from)];
            from = comment.end.min(end);
            code
        })
    }

    /// The innermost named function that holds a line. A lambda counts if a variable names it.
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
