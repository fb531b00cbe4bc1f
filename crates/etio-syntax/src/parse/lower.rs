//! One walk over the grammar's tree, doing to each node what the language's table says.

use std::ops::Range;

use smol_str::SmolStr;

use super::draft::{Draft, Drafts};
use super::normalize::normalize;
use super::revision::Revision;
use super::tokens::{CountedToken, Tokens};
use super::{literal, span_of, spelling};
use crate::language::{Action, Fate, Rule, Table};
use crate::tree::Entry;
use crate::{Kind, Role, Tree};

/// Past this length, further tokens become children: a label grows by being copied.
const MAX_JOINED_LABEL_LENGTH: usize = 200;

/// The nodes and the comments of a tree that has only its text so far.
pub(super) fn lower(
    tree: &Tree,
    concrete: &tree_sitter::Tree,
    revision: Option<&Revision>,
    quoted_spaces: &[usize],
) -> (Vec<Entry>, Vec<Range<usize>>) {
    let table = tree.language.table();
    let mut cursor = concrete.walk();
    let mut lowering = Lowering {
        source: &tree.source,
        table,
        revision,
        drafts: Drafts::default(),
        tokens: Tokens::new(&tree.source, table, cursor.node()),
        frames: vec![Frame::new(table.rule(&cursor.node()), None, false)],
        owner: Draft::new(Kind::File, 0..tree.source.len()),
        outer_owners: Vec::new(),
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
    let Lowering { mut drafts, mut owner, mut tokens, .. } = lowering;
    if !quoted_spaces.is_empty() {
        let spaces = quoted_spaces.iter().map(|&start| CountedToken { start, text: " ".into() });
        tokens.counted.extend(spaces);
        tokens.counted.sort_by_key(|token| token.start);
    }
    normalize(&mut owner, &mut drafts, table);
    (drafts.into_entries(owner, &tokens.counted), tokens.comments)
}

/// A node of the grammar whose children are being read.
struct Frame<'a> {
    rule: &'a Rule,
    /// The fate of a spliced node, which passes to its children.
    inherited: Option<Fate>,
    has_draft: bool,
    children_seen: usize,
}

impl<'a> Frame<'a> {
    fn new(rule: &'a Rule, inherited: Option<Fate>, has_draft: bool) -> Self {
        Self { rule, inherited, has_draft, children_seen: 0 }
    }
}

struct Lowering<'a> {
    source: &'a str,
    table: &'a Table,
    revision: Option<&'a Revision<'a>>,
    drafts: Drafts<'a>,
    tokens: Tokens<'a>,
    frames: Vec<Frame<'a>>,
    /// The innermost unfinished draft, which takes whatever is read next.
    owner: Draft<'a>,
    outer_owners: Vec<Draft<'a>>,
}

impl<'a> Lowering<'a> {
    /// Takes in a node. True if its children must be read, and `leave` called after them.
    fn enter(&mut self, node: tree_sitter::Node, field: u16) -> bool {
        let (rule, span) = (self.table.rule(&node), span_of(self.source, &node));
        let parent = self.frames.last().map_or(rule, |frame| frame.rule);
        if parent.holds_markup {
            if rule.action == Action::Markup
                || spelling::is_explicit_space(&self.source[span.clone()])
            {
                return false;
            }
            self.markup(span.start);
        }
        // Whatever is not code in a string is in the string's own token.
        if matches!(parent.action, Action::Leaf(_)) && parent.fate_of(rule, field, 0).is_none() {
            return false;
        }
        if rule.action == Action::Comment {
            if let Some(text) = self.tokens.comment(span.clone()) {
                self.leaf(Kind::Annotation, span, text, None);
            }
            return false;
        }
        if !self.tokens.arrive(node) {
            return false;
        }
        let fate = match rule.action {
            Action::Skip => Some(Fate::Skip),
            _ => self
                .fate_of(rule, field)
                .filter(|&it| it != Fate::Comment || !self.interpolates(node)),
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
        let has_children = match (action, fate) {
            (Action::Skip | Action::Comment | Action::Markup, _) | (_, Some(Fate::Skip)) => {
                self.tokens.take_whole(node, field);
                false
            }
            (_, Some(Fate::Comment)) => {
                self.tokens.pass(span.end);
                self.tokens.comments.push(span);
                false
            }
            (Action::Token { silent }, _) => {
                let text = self.tokens.take_whole(node, field);
                self.token(span, text, silent, fate);
                false
            }
            (Action::Leaf(Kind::Literal), _) => self.literal(node, field, fate),
            (Action::Leaf(kind), _) => {
                let label = self.tokens.take_whole(node, field);
                self.leaf(kind, span, label, fate);
                false
            }
            (Action::Node(kind), _) => self.open(rule, kind, span, fate),
            (Action::Splice | Action::Become(_), _) => {
                if let Action::Become(kind) = action {
                    self.owner.kind = kind;
                }
                self.frames.push(Frame::new(rule, fate, false));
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
        if self.frames.pop().is_some_and(|frame| frame.has_draft)
            && let Some(outer) = self.outer_owners.pop()
        {
            let mut finished = std::mem::replace(&mut self.owner, outer);
            normalize(&mut finished, &mut self.drafts, self.table);
            self.owner.children.push(self.drafts.add(finished));
        }
    }

    /// Takes in the text between the last tag or expression and the one that starts at `end`.
    fn markup(&mut self, end: usize) {
        if self.frames.last().is_none_or(|frame| frame.children_seen == 0) {
            return;
        }
        let span = self.tokens.read_to().min(end)..end;
        let text = spelling::of_markup(&self.source[span.clone()]);
        if !text.is_empty() {
            self.tokens.take(span.clone(), text.clone());
            self.leaf(Kind::Other, span, text, None);
        }
    }

    /// True if it interpolates code, which must be read.
    fn literal(&mut self, node: tree_sitter::Node, field: u16, fate: Option<Fate>) -> bool {
        let (rule, span) = (self.table.rule(&node), span_of(self.source, &node));
        let written = &self.source[span.clone()];
        let holes = self.holes(node);
        if !holes.is_empty() {
            let value = literal::value_around(self.source, span.clone(), &holes, self.table);
            self.tokens.push(span.start, value.clone());
            self.open(rule, Kind::Literal, span, fate);
            self.owner.label = literal::label(written, value);
            return true;
        }
        let is_key = self.table.has_equal_keys && fate == Some(Fate::Role(Role::Key));
        if is_key && let Some(name) = literal::as_name(written) {
            self.tokens.take(span.clone(), name.into());
            self.leaf(Kind::VariableRead, span, name.into(), fate);
        } else {
            let value = self.tokens.take_whole(node, field);
            self.leaf(Kind::Literal, span, literal::label(written, value), fate);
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

    /// The code that a string interpolates: the children of a leaf that its rule gives a fate.
    fn holes(&self, leaf: tree_sitter::Node) -> Vec<Range<usize>> {
        let rule = self.table.rule(&leaf);
        if !rule.gives_fates() || leaf.named_child_count() == 0 {
            return Vec::new();
        }
        let is_code =
            |child: &tree_sitter::Node| rule.fate_of(self.table.rule(child), 0, 0).is_some();
        leaf.named_children(&mut leaf.walk())
            .filter(is_code)
            .map(|it| span_of(self.source, &it))
            .collect()
    }

    fn fate_of(&mut self, rule: &Rule, field: u16) -> Option<Fate> {
        let parent = self.frames.last_mut()?;
        let given = parent.rule.fate_of(rule, field, parent.children_seen);
        if rule.is_token() || matches!(parent.rule.action, Action::Leaf(_)) {
            return given;
        }
        parent.children_seen += 1;
        match rule.action {
            Action::Leaf(Kind::Modifier | Kind::Annotation) | Action::Node(Kind::Annotation) => {
                (parent.rule.action != Action::Splice).then_some(given).flatten()
            }
            _ => given.or(parent.inherited).or_else(|| self.table.fate_of_field(field)),
        }
    }

    fn open(&mut self, rule: &'a Rule, kind: Kind, span: Range<usize>, fate: Option<Fate>) -> bool {
        let mut draft = fated(Draft::new(kind, span.clone()), fate);
        if kind == Kind::Block
            && self.owner.kind.is_function()
            && let Some((entries, comments)) = self.revision.and_then(|it| it.untouched_body(span))
        {
            draft.copy_of = entries;
            self.tokens.comments.extend(comments);
            self.tokens.pass(draft.span.end);
            self.owner.children.push(self.drafts.add(draft));
            return false;
        }
        if kind == Kind::Other {
            draft.label = rule.name.as_str().into();
        }
        self.outer_owners.push(std::mem::replace(&mut self.owner, draft));
        self.frames.push(Frame::new(rule, None, true));
        true
    }

    fn leaf(&mut self, kind: Kind, span: Range<usize>, label: SmolStr, fate: Option<Fate>) {
        let kind = self.table.recast(kind, &label).unwrap_or(kind);
        if fate == Some(Fate::Label) && self.owner.label.len() < MAX_JOINED_LABEL_LENGTH {
            self.owner.extend_label(&label);
            self.owner.label_end = span.end;
        } else if !label.is_empty() {
            self.owner.children.push(self.drafts.add(fated(Draft::leaf(kind, span, label), fate)));
        }
    }

    /// An operator is its node's label. Where the label is a name, a token is a modifier.
    fn token(&mut self, span: Range<usize>, text: SmolStr, silent: bool, fate: Option<Fate>) {
        use Kind::*;
        let is_spliced = self.frames.last().is_some_and(|frame| !frame.has_draft);
        let usual = match self.owner.kind {
            BinaryOperator | UnaryOperator | Assignment if !is_spliced => {
                (!matches!(text.as_str(), "(" | ")" | ".")).then_some(Fate::Label)
            }
            Error => Some(Fate::Role(Role::Expression)),
            _ if silent => None,
            Other | If | While | Case | Try | Switch if !is_spliced => Some(Fate::Label),
            _ => Some(Fate::Role(Role::Modifier)),
        };
        if let Some(fate) = fate.or(usual) {
            self.leaf(Modifier, span, text, Some(fate));
        }
    }
}

fn has_one_item_and_no_comma(list: tree_sitter::Node) -> bool {
    let brackets = 2;
    list.children(&mut list.walk()).filter(|child| !child.is_extra()).count() == brackets + 1
}

fn fated(mut draft: Draft<'_>, fate: Option<Fate>) -> Draft<'_> {
    draft.is_callee = fate == Some(Fate::Callee);
    draft.role = match fate {
        Some(Fate::Role(role)) => Some(role),
        Some(Fate::Callee) => Some(Role::Target),
        // Something with parts stands where a name would: `let (a, b) = pair`.
        Some(Fate::Label) => Some(Role::Assigned),
        _ => None,
    };
    draft
}
