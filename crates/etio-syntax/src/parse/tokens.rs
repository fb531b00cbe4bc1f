//! Collects the tokens that count when two files are compared. These are all tokens except those
//! that the table calls layout.
//!
//! Every byte of the file passes through here, whether or not it becomes a node. So two files have
//! the same tree only if they differ in nothing but white space, comments and such tokens.

use std::ops::Range;

use smol_str::SmolStr;

use super::comments::ActiveComments;
use super::line_breaks::{LineBreaks, NextNode};
use super::whitespace::is_word;
use super::{literal, preprocessor, whitespace};
use crate::Kind;
use crate::language::{Action, Effect, Rule, Table, TokenContext};

/// Stands for a token that the parser invented to recover from an error.
const MISSING: &str = "\0missing";

pub(super) fn span_of(source: &str, node: &tree_sitter::Node) -> Range<usize> {
    source.floor_char_boundary(node.start_byte())..source.floor_char_boundary(node.end_byte())
}

pub(super) struct CountedToken {
    pub start: usize,
    /// The canonical spelling. A text that starts with NUL counts in hashes, but not in labels.
    pub text: SmolStr,
}

/// A node of the grammar whose children are being read.
struct Parent<'a> {
    rule: &'a Rule,
    field: u16,
    span: Range<usize>,
    /// The node has an error that none of its children has accounted for so far.
    hides_error: bool,
    first_child_start: Option<usize>,
    previous: Option<&'a Rule>,
    /// A token whose effect may depend on what follows it.
    pending: Option<PendingToken<'a>>,
    last_decided: Option<&'a str>,
}

/// A token whose effect is decided once the next sibling is known.
struct PendingToken<'a> {
    rule: &'a Rule,
    previous: Option<&'a Rule>,
    index: usize,
    space_before: Range<usize>,
}

pub(super) struct Tokens<'a> {
    source: &'a str,
    table: &'a Table,
    pub counted: Vec<CountedToken>,
    pub comments: Vec<Range<usize>>,
    active_comments: ActiveComments<'a>,
    parents: Vec<Parent<'a>>,
    /// Where the last token or comment ends.
    read_to: usize,
    /// Where the last token ends.
    code_end: usize,
    line_breaks: LineBreaks<'a>,
    /// The span of the node whose tokens are being joined into one label. No child nodes show how
    /// those tokens are grouped, so its inner brackets always count.
    flattened: Option<Range<usize>>,
    /// The end of the last string that the parser failed to read as a string.
    broken_string_end: usize,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(source: &'a str, table: &'a Table, root: tree_sitter::Node) -> Self {
        let mut tokens = Self {
            source,
            table,
            counted: Vec::new(),
            comments: Vec::new(),
            active_comments: ActiveComments::new(source, table),
            parents: Vec::new(),
            read_to: 0,
            code_end: 0,
            line_breaks: LineBreaks::new(source, table.break_style),
            flattened: None,
            broken_string_end: 0,
        };
        tokens.descend(root, 0);
        tokens.parents[0].span = 0..source.len();
        tokens
    }

    pub(super) fn read_to(&self) -> usize {
        self.read_to
    }

    /// Must be called first for every node except a comment. Returns false if the node has no text.
    pub(super) fn begin_node(&mut self, node: tree_sitter::Node) -> bool {
        let rule = self.table.rule(&node);
        let span = span_of(self.source, &node);
        if node.has_error() {
            self.parent().hides_error = false;
        }
        if span.is_empty() && node.has_error() {
            self.push(span.start, MISSING.into());
        }
        let is_text = rule.action == Action::Leaf(Kind::Literal);
        if span.is_empty() || !is_text && whitespace::is_blank(&self.source[span.clone()]) {
            return false;
        }
        self.decide_pending(Some(rule));
        self.record_text_up_to(span.start);
        let first = *self.parent().first_child_start.get_or_insert(span.start);
        let next = NextNode {
            rule,
            start: span.start,
            parent: self.parent().rule,
            first_sibling_start: (self.parents.len() > 1).then_some(first),
        };
        if let Some(token) = self.line_breaks.token_before(&next) {
            self.push(self.code_end, token.into());
        }
        if self.parent().rule.is_error() && node.child_count() == 0 {
            self.keep_broken_string(span.clone());
        }
        let index = self.counted.len();
        let space_before = self.read_to.min(span.start)..span.start;
        let parent = self.parent();
        let previous = parent.previous.replace(rule);
        if node.child_count() == 0 && parent.rule.has_clause_for(rule) {
            parent.pending = Some(PendingToken { rule, previous, index, space_before });
        }
        true
    }

    /// Starts on the children of a node. `ascend` must be called after the last of them.
    pub(super) fn descend(&mut self, node: tree_sitter::Node, field: u16) {
        self.parents.push(Parent {
            rule: self.table.rule(&node),
            field,
            span: span_of(self.source, &node),
            hides_error: node.has_error(),
            first_child_start: None,
            previous: None,
            pending: None,
            last_decided: None,
        });
    }

    pub(super) fn ascend(&mut self) {
        self.decide_pending(None);
        let end = self.parent().span.end;
        self.record_text_up_to(end);
        // A block may end in a comment. The tokens after it must get the same positions as when the
        // block is copied from an earlier tree.
        if self.parent().rule.action == Action::Node(Kind::Block) {
            self.code_end = end;
        }
        if self.parents.pop().is_some_and(|parent| parent.hides_error) {
            self.push(end, MISSING.into());
        }
    }

    /// Records a comment. If the comment counts as code, returns its text.
    pub(super) fn comment(&mut self, span: Range<usize>) -> Option<SmolStr> {
        self.record_text_up_to(span.start);
        self.read_to = span.end;
        if !self.active_comments.acts(span.clone()) {
            self.comments.push(span);
            return None;
        }
        let text = whitespace::without_indentation(&self.source[span.clone()]);
        self.push(span.start, text.clone());
        // A carriage return after `#!` counts, because the kernel treats it as part of the
        // interpreter's name.
        if text.starts_with("#!")
            && self.source.split('\n').next().is_some_and(|it| it.ends_with('\r'))
        {
            self.push(span.start, "\0\r".into());
        }
        Some(text)
    }

    /// Records a range of bytes as one token.
    pub(super) fn take(&mut self, span: Range<usize>, text: SmolStr) {
        self.push(span.start, text);
        self.skip_to(span.end);
    }

    /// Skips to a byte, past code whose tokens are recorded elsewhere.
    pub(super) fn skip_to(&mut self, end: usize) {
        self.read_to = end;
        self.code_end = end;
        self.line_breaks.skip_to(end);
    }

    pub(super) fn push(&mut self, start: usize, text: SmolStr) {
        self.counted.push(CountedToken { start, text });
    }

    /// Records all tokens of a node for which `begin_node` was called, and returns them as one
    /// label.
    pub(super) fn take_whole(&mut self, node: tree_sitter::Node, field: u16) -> SmolStr {
        if let Some(text) = self.take_single(node) {
            return text;
        }
        let first = self.counted.len();
        self.flattened = Some(span_of(self.source, &node));
        self.descend(node, field);
        let mut cursor = node.walk();
        let mut more = cursor.goto_first_child();
        while more {
            let child = cursor.node();
            if self.table.rule(&child).action == Action::Comment {
                self.comment(span_of(self.source, &child));
            } else if self.begin_node(child) && self.take_single(child).is_none() {
                self.descend(child, cursor.field_id().map_or(0, u16::from));
                cursor.goto_first_child();
                continue;
            }
            while more && !cursor.goto_next_sibling() {
                more = cursor.goto_parent() && cursor.node() != node;
                self.ascend();
            }
        }
        self.flattened = None;
        let mut label = String::new();
        for CountedToken { start, text } in &self.counted[first..] {
            let follows_space =
                text.starts_with(is_word) && !self.source[..*start].ends_with(is_word);
            if follows_space && label.ends_with(is_word) {
                label.push(' ');
            }
            if !text.starts_with('\0') {
                label += text;
            }
        }
        label.into()
    }

    /// Records a node if it is a single token, and returns its text.
    fn take_single(&mut self, node: tree_sitter::Node) -> Option<SmolStr> {
        let rule = self.table.rule(&node);
        let span = span_of(self.source, &node);
        let written = &self.source[span.clone()];
        let text = match rule.action {
            _ if rule.is_unparsed => preprocessor::of_macro_body(written),
            Action::Leaf(Kind::Literal) => literal::value(written, self.table),
            _ if node.child_count() > 0 && !rule.is_token() => return None,
            Action::Token { silent: true } if written.eq_ignore_ascii_case(&rule.name) => {
                self.line_breaks.note_token(written);
                rule.name.as_str().into()
            }
            _ => whitespace::without_spaces(written),
        };
        self.take(span, text.clone());
        Some(text)
    }

    /// Records the exact text after a quote. Near an error, the parser may read the content of a
    /// string as code, white space and comments, and a change in it would be missed.
    fn keep_broken_string(&mut self, token: Range<usize>) {
        let written = &self.source[token.clone()];
        let quote = &written[written.trim_end_matches(['"', '\'', '`']).len()..];
        if !quote.is_empty() && token.start >= self.broken_string_end {
            let start = token.end - quote.len();
            self.broken_string_end =
                start + whitespace::quoted_length(&self.source[start..], quote);
            let string = self.source[start..self.broken_string_end].replace('\r', "");
            self.push(token.start, format!("\0{string}").into());
        }
    }

    fn parent(&mut self) -> &mut Parent<'a> {
        self.parents.last_mut().expect("the root is left last")
    }

    /// Records the text between the last token and the byte `to`. A grammar gives no node to some
    /// tokens, and they can only be found this way.
    fn record_text_up_to(&mut self, to: usize) {
        let Some(between) = self.source.get(self.read_to..to) else { return };
        // In an interpolated string, the text around the code is already part of the string's
        // token.
        if self.parent().rule.action == Action::Leaf(Kind::Literal) {
            self.skip_to(to);
        } else if !whitespace::is_blank(between) {
            let start = to - between.trim_ascii_start().len();
            self.take(
                start..start + between.trim_ascii().len(),
                whitespace::without_spaces(between),
            );
        }
    }

    fn decide_pending(&mut self, next: Option<&'a Rule>) {
        let Some(pending) = self.parent().pending.take() else { return };
        let token = pending.rule.name.as_str();
        let is_repeated = self.parent().last_decided.replace(token) == Some(token);
        let [outer @ .., parent] = &self.parents[..] else { return };
        let starts_with_parent = |it: &&Parent| {
            it.span.start == parent.span.start
                && !matches!(it.rule.action, Action::Node(Kind::Block | Kind::File))
        };
        let opened = outer.iter().rev().take_while(starts_with_parent).last();
        let context = TokenContext {
            opened: opened.map(|it| it.rule.name.as_str()),
            previous: pending.previous.map(|it| it.name.as_str()),
            follows_token: pending
                .previous
                .is_none_or(|it| matches!(&*it.name, "," | "(" | "[" | "{")),
            next: next.map(|it| it.name.as_str()),
            is_repeated,
            parent_text: &self.source[parent.span.clone()],
            text_before_parent: &self.source[..parent.span.start],
            text_after_parent: &self.source[parent.span.end..],
            is_operand: outer.last().is_some_and(|it| it.rule.takes_operands()),
            parent_field: self.table.field_name(parent.field),
            grandparent: outer.last().map(|it| it.rule.name.as_str()),
        };
        let groups = matches!(token, "(" | ")" | "[" | "]" | "{" | "}")
            && self.flattened.as_ref().is_some_and(|whole| *whole != parent.span);
        let more = match parent.rule.effect_of(pending.rule, &context) {
            Effect::Layout if !groups => {
                self.counted.remove(pending.index);
                return;
            }
            Effect::Layout | Effect::Counts => return,
            Effect::Exact => context.parent_text,
            Effect::Spaced => &self.source[pending.space_before],
            Effect::Unbroken if self.source[pending.space_before].contains('\n') => "\n",
            Effect::Unbroken => return,
            Effect::Printed => {
                let CountedToken { start, text } = &self.counted[pending.index];
                match &self.source[start + text.len()..] {
                    "" | "\n" | "\r\n" => {
                        self.counted.remove(pending.index);
                        return;
                    }
                    rest => &rest[..rest.len() - rest.trim_ascii_start().len()],
                }
            }
        };
        let start = self.counted[pending.index].start;
        let text = format!("\0{}", more.replace('\r', "")).into();
        self.counted.insert(pending.index, CountedToken { start, text });
    }
}
