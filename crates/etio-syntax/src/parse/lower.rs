//! One walk over the grammar's tree, doing to each node what the language's table says.

use std::ops::Range;

use smol_str::{SmolStr, SmolStrBuilder};

use super::draft::{Draft, Drafts, is_word};
use super::literal;
use super::normalize::normalize;
use super::revision::Revision;
use crate::language::{Action, Fate, Rule, Table};
use crate::tree::Entry;
use crate::{Kind, Role, Tree};

/// Past this length, further tokens become children: a label grows by being copied.
const LONGEST_JOINED_LABEL: usize = 200;

/// The nodes and the comments of a tree that has only its text so far.
pub(super) fn lower(
    tree: &Tree,
    concrete: &tree_sitter::Tree,
    revision: Option<&Revision>,
) -> (Vec<Entry>, Vec<Range<usize>>) {
    let table = tree.language.table();
    let mut cursor = concrete.walk();
    let mut lowering = Lowering {
        source: &tree.source,
        table,
        revision,
        drafts: Drafts::default(),
        comments: Vec::new(),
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
            more = cursor.goto_parent();
            lowering.leave();
        }
    }
    let Lowering { mut drafts, mut owner, comments, .. } = lowering;
    normalize(&mut owner, &mut drafts, table);
    (drafts.into_entries(owner), comments)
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
    comments: Vec<Range<usize>>,
    frames: Vec<Frame<'a>>,
    /// The innermost unfinished draft, which takes whatever is read next.
    owner: Draft<'a>,
    outer_owners: Vec<Draft<'a>>,
}

impl<'a> Lowering<'a> {
    /// Takes in a node. True if its children must be read, and `leave` called after them.
    fn enter(&mut self, node: tree_sitter::Node, field: u16) -> bool {
        let (rule, span) = (self.table.rule(&node), self.span_of(&node));
        // The parser invents empty nodes to get past an error.
        if span.is_empty() || rule.action == Action::Skip {
            return false;
        }
        let fate = match rule.action {
            Action::Comment => Some(Fate::Comment),
            _ => self.fate_of(rule, field),
        };
        match (rule.action, fate) {
            (Action::Skip, _) | (_, Some(Fate::Skip)) => {}
            (Action::Comment, _) | (_, Some(Fate::Comment)) => self.comments.push(span),
            (Action::Token { silent }, _) => self.token(span, silent, fate),
            (Action::Leaf(kind), _) => match &self.holes(rule, node)[..] {
                [] => self.leaf(kind, span, fate),
                holes => {
                    self.open(rule, kind, span.clone(), fate);
                    self.owner.label = literal::label_around(self.source, span, holes, self.table);
                    return true;
                }
            },
            (Action::Node(kind @ (Kind::Other | Kind::Error)), _) if node.child_count() == 0 => {
                self.leaf(kind, span, fate);
            }
            (Action::Node(kind), _) => return self.open(rule, kind, span, fate),
            (Action::Splice | Action::Become(_), _) => {
                if let Action::Become(kind) = rule.action {
                    self.owner.kind = kind;
                }
                self.frames.push(Frame::new(rule, fate, false));
                return true;
            }
        }
        false
    }

    fn leave(&mut self) {
        if self.frames.pop().is_some_and(|frame| frame.has_draft)
            && let Some(outer) = self.outer_owners.pop()
        {
            let mut finished = std::mem::replace(&mut self.owner, outer);
            normalize(&mut finished, &mut self.drafts, self.table);
            self.owner.children.push(self.drafts.add(finished));
        }
    }

    fn span_of(&self, node: &tree_sitter::Node) -> Range<usize> {
        let boundary = |byte| self.source.floor_char_boundary(byte);
        boundary(node.start_byte())..boundary(node.end_byte())
    }

    /// The code that a string interpolates: the children of a leaf that its rule gives a fate.
    fn holes(&self, rule: &Rule, leaf: tree_sitter::Node) -> Vec<Range<usize>> {
        if !rule.gives_fates() || leaf.named_child_count() == 0 {
            return Vec::new();
        }
        let is_code =
            |child: &tree_sitter::Node| rule.fate_of(self.table.rule(child), 0, 0).is_some();
        leaf.named_children(&mut leaf.walk()).filter(is_code).map(|it| self.span_of(&it)).collect()
    }

    fn fate_of(&mut self, rule: &Rule, field: u16) -> Option<Fate> {
        let parent = self.frames.last_mut()?;
        let given = parent.rule.fate_of(rule, field, parent.children_seen);
        if matches!(parent.rule.action, Action::Leaf(_)) {
            return given.or(Some(Fate::Skip));
        }
        if rule.is_token() {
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
            self.comments.extend(comments);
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

    fn leaf(&mut self, kind: Kind, span: Range<usize>, fate: Option<Fate>) {
        let text = &self.source[span.clone()];
        let label = match kind {
            Kind::Literal => literal::label(text, self.table),
            _ => without_layout(text),
        };
        let kind = self.table.recast(kind, &label).unwrap_or(kind);
        if fate == Some(Fate::Label) && self.owner.label.len() < LONGEST_JOINED_LABEL {
            self.owner.extend_label(&label);
            self.owner.label_end = span.end;
        } else if !label.is_empty() {
            self.owner.children.push(self.drafts.add(fated(Draft::leaf(kind, span, label), fate)));
        }
    }

    /// An operator is its node's label. Where the label is a name, a token is a modifier.
    fn token(&mut self, span: Range<usize>, silent: bool, fate: Option<Fate>) {
        use Kind::*;
        let is_spliced = self.frames.last().is_some_and(|frame| !frame.has_draft);
        let usual = match self.owner.kind {
            BinaryOperator | UnaryOperator | Assignment if !is_spliced => {
                (!matches!(&self.source[span.clone()], "(" | ")" | ".")).then_some(Fate::Label)
            }
            Error => Some(Fate::Role(Role::Expression)),
            _ if silent => None,
            Other | If | While | Case | Try | Switch if !is_spliced => Some(Fate::Label),
            _ => Some(Fate::Role(Role::Modifier)),
        };
        if let Some(fate) = fate.or(usual) {
            self.leaf(Modifier, span, Some(fate));
        }
    }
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

/// The text with white space only where it keeps two words apart.
fn without_layout(text: &str) -> SmolStr {
    if !text.bytes().any(|byte| byte.is_ascii_whitespace()) {
        return text.into();
    }
    let mut label = SmolStrBuilder::new();
    let mut after_word = false;
    for piece in text.split_ascii_whitespace() {
        if after_word && piece.starts_with(is_word) {
            label.push(' ');
        }
        label.push_str(piece);
        after_word = piece.ends_with(is_word);
    }
    label.finish()
}
