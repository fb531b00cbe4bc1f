//! Converts the tree of tree-sitter to the shared tree in one walk, following the language's table.

use std::ops::Range;

use smol_str::SmolStr;

use super::builder::{NodeArena, NodeBuilder};
use super::incremental::Reuse;
use super::normalize::normalize;
use super::tokens::{CountedToken, Tokens, span_of};
use super::{literal, whitespace};
use crate::language::{Action, Placement, Rule, Table};
use crate::tree::Entry;
use crate::{Kind, Role, Tree};

/// Once a label is this long, further tokens become children instead of extending it. Each
/// extension copies the label, so an unlimited one would take quadratic time.
const MAX_JOINED_LABEL_LENGTH: usize = 200;

/// Returns the entries and the comments for `tree`, which so far has only its text.
pub(super) fn lower(
    tree: &Tree,
    concrete: &tree_sitter::Tree,
    reuse: Option<&Reuse>,
    quoted_spaces: &[usize],
) -> (Vec<Entry>, Vec<Range<usize>>) {
    let table = tree.language.table();
    let mut cursor = concrete.walk();
    let mut lowering = Lowering {
        source: &tree.source,
        table,
        reuse,
        arena: NodeArena::default(),
        tokens: Tokens::new(&tree.source, table, cursor.node()),
        frames: vec![Frame::new(table.rule(&cursor.node()), None, false)],
        current: NodeBuilder::new(Kind::File, 0..tree.source.len()),
        unfinished: Vec::new(),
    };
    let mut more = cursor.goto_first_child();
    while more {
        if lowering.enter(cursor.node(), cursor.field_id().map_or(0, u16::from)) {
            if cursor.goto_first_child() {
                continue;
            }
            lowering.leave();
        }
        while more && !cursor.goto_next_sibling() {
            more = cursor.goto_parent() && lowering.frames.len() > 1;
            if more {
                lowering.leave();
            }
        }
    }
    lowering.tokens.ascend();
    let Lowering { mut arena, mut current, mut tokens, .. } = lowering;
    if !quoted_spaces.is_empty() {
        let spaces = quoted_spaces.iter().map(|&start| CountedToken { start, text: " ".into() });
        tokens.counted.extend(spaces);
        tokens.counted.sort_by_key(|token| token.start);
    }
    normalize(&mut current, &mut arena, table);
    (arena.into_entries(current, &tokens.counted), tokens.comments)
}

/// A node of the grammar whose children are being read.
struct Frame<'a> {
    rule: &'a Rule,
    /// The placement of a spliced node, which its children inherit.
    inherited: Option<Placement>,
    has_builder: bool,
    children_seen: usize,
}

impl<'a> Frame<'a> {
    fn new(rule: &'a Rule, inherited: Option<Placement>, has_builder: bool) -> Self {
        Self { rule, inherited, has_builder, children_seen: 0 }
    }
}

struct Lowering<'a> {
    source: &'a str,
    table: &'a Table,
    reuse: Option<&'a Reuse<'a>>,
    arena: NodeArena<'a>,
    tokens: Tokens<'a>,
    frames: Vec<Frame<'a>>,
    /// The innermost unfinished node, which becomes the parent of whatever is read next.
    current: NodeBuilder<'a>,
    unfinished: Vec<NodeBuilder<'a>>,
}

impl<'a> Lowering<'a> {
    /// Processes a node. Returns true if the caller must visit its children and then call `leave`.
    fn enter(&mut self, node: tree_sitter::Node, field: u16) -> bool {
        let rule = self.table.rule(&node);
        let span = span_of(self.source, &node);
        let parent = self.frames.last().map_or(rule, |frame| frame.rule);
        if parent.holds_markup {
            if rule.action == Action::Markup
                || whitespace::is_explicit_space(&self.source[span.clone()])
            {
                return false;
            }
            self.markup(span.start);
        }
        // Apart from interpolated code, the content of a string is part of the string's own token.
        if matches!(parent.action, Action::Leaf(_)) && parent.placement_of(rule, field, 0).is_none()
        {
            return false;
        }
        if rule.action == Action::Comment {
            if let Some(text) = self.tokens.comment(span.clone()) {
                self.leaf(Kind::Annotation, span, text, None);
            }
            return false;
        }
        if !self.tokens.begin_node(node) {
            return false;
        }
        let placement = match rule.action {
            Action::Skip => Some(Placement::Skip),
            _ => self
                .placement_of(rule, field)
                .filter(|&it| it != Placement::Comment || !self.interpolates(node)),
        };
        let action = match rule.action {
            Action::Node(Kind::Block)
                if parent.has_optional_block && self.is_one_expression(node) =>
            {
                Action::Splice
            }
            _ if rule.may_be_grouping && has_one_item_and_no_comma(node) => Action::Splice,
            Action::Node(kind @ (Kind::Other | Kind::Error)) if node.child_count() == 0 => {
                Action::Leaf(kind)
            }
            Action::Markup => Action::Leaf(Kind::Other),
            action => action,
        };
        let has_children = match (action, placement) {
            (Action::Skip | Action::Comment | Action::Markup, _) | (_, Some(Placement::Skip)) => {
                self.tokens.take_whole(node, field);
                false
            }
            (_, Some(Placement::Comment)) => {
                self.tokens.skip_to(span.end);
                self.tokens.comments.push(span);
                false
            }
            (Action::Token { silent }, _) => {
                let text = self.tokens.take_whole(node, field);
                self.token(span, text, silent, placement);
                false
            }
            (Action::Leaf(Kind::Literal), _) => self.literal(node, field, placement),
            (Action::Leaf(kind), _) => {
                let label = self.tokens.take_whole(node, field);
                self.leaf(kind, span, label, placement);
                false
            }
            (Action::Node(kind), _) => self.open(rule, kind, span, placement),
            (Action::Splice | Action::Become(_), _) => {
                if let Action::Become(kind) = action {
                    self.current.kind = kind;
                }
                self.frames.push(Frame::new(rule, placement, false));
                true
            }
        };
        if has_children {
            self.tokens.descend(node, field);
        }
        has_children
    }

    fn leave(&mut self) {
        self.tokens.ascend();
        if self.frames.pop().is_some_and(|frame| frame.has_builder)
            && let Some(outer) = self.unfinished.pop()
        {
            let mut finished = std::mem::replace(&mut self.current, outer);
            normalize(&mut finished, &mut self.arena, self.table);
            self.current.children.push(self.arena.add(finished));
        }
    }

    /// Adds the JSX text between the last tag or expression and the one that starts at `end`.
    fn markup(&mut self, end: usize) {
        if self.frames.last().is_none_or(|frame| frame.children_seen == 0) {
            return;
        }
        let span = self.tokens.read_to().min(end)..end;
        let text = whitespace::of_markup(&self.source[span.clone()]);
        if !text.is_empty() {
            self.tokens.take(span.clone(), text.clone());
            self.leaf(Kind::Other, span, text, None);
        }
    }

    /// Adds a literal. Returns true if it interpolates code, which must then be visited.
    fn literal(
        &mut self,
        node: tree_sitter::Node,
        field: u16,
        placement: Option<Placement>,
    ) -> bool {
        let rule = self.table.rule(&node);
        let span = span_of(self.source, &node);
        let written = &self.source[span.clone()];
        let holes = self.holes(node);
        if !holes.is_empty() {
            let value = literal::value_around(self.source, span.clone(), &holes, self.table);
            self.tokens.push(span.start, value.clone());
            self.open(rule, Kind::Literal, span, placement);
            self.current.label = literal::label(written, value);
            return true;
        }
        let is_key = self.table.has_equal_keys && placement == Some(Placement::Role(Role::Key));
        if is_key && let Some(name) = literal::as_name(written) {
            self.tokens.take(span.clone(), name.into());
            self.leaf(Kind::VariableRead, span, name.into(), placement);
        } else {
            let value = self.tokens.take_whole(node, field);
            self.leaf(Kind::Literal, span, literal::label(written, value), placement);
        }
        false
    }

    /// Whether a string, or one of several that are joined, has code in it.
    fn interpolates(&self, node: tree_sitter::Node) -> bool {
        let has_holes = |string| !self.holes(string).is_empty();
        has_holes(node) || node.named_children(&mut node.walk()).any(has_holes)
    }

    fn is_one_expression(&self, block: tree_sitter::Node) -> bool {
        let mut cursor = block.walk();
        let mut code = block.named_children(&mut cursor).filter(|it| !it.is_extra());
        let is_statement = |it| self.source[span_of(self.source, &it)].ends_with(';');
        code.next().is_some_and(|only| !is_statement(only)) && code.next().is_none()
    }

    /// The spans of the code that a string interpolates. These are the children to which its rule
    /// gives a placement.
    fn holes(&self, leaf: tree_sitter::Node) -> Vec<Range<usize>> {
        let rule = self.table.rule(&leaf);
        if !rule.places_children() || leaf.named_child_count() == 0 {
            return Vec::new();
        }
        let is_code =
            |child: &tree_sitter::Node| rule.placement_of(self.table.rule(child), 0, 0).is_some();
        leaf.named_children(&mut leaf.walk())
            .filter(is_code)
            .map(|it| span_of(self.source, &it))
            .collect()
    }

    fn placement_of(&mut self, rule: &Rule, field: u16) -> Option<Placement> {
        let parent = self.frames.last_mut()?;
        let given = parent.rule.placement_of(rule, field, parent.children_seen);
        if rule.is_token() || matches!(parent.rule.action, Action::Leaf(_)) {
            return given;
        }
        parent.children_seen += 1;
        match rule.action {
            Action::Leaf(Kind::Modifier | Kind::Annotation) | Action::Node(Kind::Annotation) => {
                (parent.rule.action != Action::Splice).then_some(given).flatten()
            }
            _ => given.or(parent.inherited).or_else(|| self.table.placement_of_field(field)),
        }
    }

    /// Starts a node with children. Returns false if it is a function body that was copied from the
    /// earlier tree instead, so that its children need no visit.
    fn open(
        &mut self,
        rule: &'a Rule,
        kind: Kind,
        span: Range<usize>,
        placement: Option<Placement>,
    ) -> bool {
        let mut builder = with_placement(NodeBuilder::new(kind, span.clone()), placement);
        if kind == Kind::Block
            && self.current.kind.is_function()
            && let Some((entries, comments)) = self.reuse.and_then(|it| it.untouched_body(span))
        {
            builder.copy_of = entries;
            self.tokens.comments.extend(comments);
            self.tokens.skip_to(builder.span.end);
            self.current.children.push(self.arena.add(builder));
            return false;
        }
        if kind == Kind::Other {
            builder.label = rule.name.as_str().into();
        }
        self.unfinished.push(std::mem::replace(&mut self.current, builder));
        self.frames.push(Frame::new(rule, None, true));
        true
    }

    fn leaf(
        &mut self,
        kind: Kind,
        span: Range<usize>,
        label: SmolStr,
        placement: Option<Placement>,
    ) {
        let kind = self.table.recast(kind, &label).unwrap_or(kind);
        if placement == Some(Placement::Label) && self.current.label.len() < MAX_JOINED_LABEL_LENGTH
        {
            self.current.extend_label(&label);
            self.current.label_end = span.end;
        } else if !label.is_empty() {
            self.current.children.push(
                self.arena.add(with_placement(NodeBuilder::leaf(kind, span, label), placement)),
            );
        }
    }

    /// Adds a keyword or a symbol. An operator becomes the label of its node. In a node whose label
    /// is a name, the token becomes a modifier.
    fn token(
        &mut self,
        span: Range<usize>,
        text: SmolStr,
        silent: bool,
        placement: Option<Placement>,
    ) {
        use Kind::*;
        let is_spliced = self.frames.last().is_some_and(|frame| !frame.has_builder);
        let usual = match self.current.kind {
            BinaryOperator | UnaryOperator | Assignment if !is_spliced => {
                (!matches!(text.as_str(), "(" | ")" | ".")).then_some(Placement::Label)
            }
            Error => Some(Placement::Role(Role::Expression)),
            _ if silent => None,
            Other | If | While | Case | Try | Switch if !is_spliced => Some(Placement::Label),
            _ => Some(Placement::Role(Role::Modifier)),
        };
        if let Some(placement) = placement.or(usual) {
            self.leaf(Modifier, span, text, Some(placement));
        }
    }
}

fn has_one_item_and_no_comma(list: tree_sitter::Node) -> bool {
    let brackets = 2;
    list.children(&mut list.walk()).filter(|child| !child.is_extra()).count() == brackets + 1
}

fn with_placement(mut builder: NodeBuilder<'_>, placement: Option<Placement>) -> NodeBuilder<'_> {
    builder.is_callee = placement == Some(Placement::Callee);
    builder.role = match placement {
        Some(Placement::Role(role)) => Some(role),
        Some(Placement::Callee) => Some(Role::Target),
        // A destructuring pattern stands where a name would, as in `let (a, b) = pair`.
        Some(Placement::Label) => Some(Role::Assigned),
        _ => None,
    };
    builder
}
