//! The tokens of a file that count: all of them, but for those that the table calls layout.
//!
//! Every byte of the file passes through here, whether or not it becomes a node. So two files have
//! the same tree only if they differ in nothing but white space, comments and such tokens.

use std::ops::Range;

use smol_str::SmolStr;

use super::comments::ActiveComments;
use super::line_breaks::{Arrival, LineBreaks};
use super::spelling::is_word;
use super::{literal, preprocessor, span_of, spelling};
use crate::Kind;
use crate::language::{Action, Effect, Place, Rule, Table};

/// What stands for a token that the parser had to invent.
const MISSING: &str = "\0missing";

pub(super) struct CountedToken {
    pub start: usize,
    /// In one spelling for all that mean the same. It starts with a NUL if it is for no label.
    pub text: SmolStr,
}

/// A node of the grammar whose children are being read.
struct Parent<'a> {
    rule: &'a Rule,
    field: u16,
    span: Range<usize>,
    /// It has an error that none of its children has shown so far.
    hides_error: bool,
    first_child_start: Option<usize>,
    previous: Option<&'a Rule>,
    /// A token whose effect may depend on what follows it.
    waiting: Option<Waiting<'a>>,
    last_decided: Option<&'a str>,
}

struct Waiting<'a> {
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
    /// The node whose tokens are going into one label, where no nodes show how they are grouped.
    flattened: Option<Range<usize>>,
    /// Where the last string ends that the parser could not read as one.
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

    /// Comes first for every node but a comment. False if the node has no text to read.
    pub(super) fn arrive(&mut self, node: tree_sitter::Node) -> bool {
        let rule = self.table.rule(&node);
        let span = span_of(self.source, &node);
        if node.has_error() {
            self.parent().hides_error = false;
        }
        if span.is_empty() && node.has_error() {
            self.push(span.start, MISSING.into());
        }
        let is_text = rule.action == Action::Leaf(Kind::Literal);
        if span.is_empty() || !is_text && spelling::is_blank(&self.source[span.clone()]) {
            return false;
        }
        self.decide_waiting(Some(rule));
        self.catch_up(span.start);
        let first = *self.parent().first_child_start.get_or_insert(span.start);
        let arrival = Arrival {
            rule,
            start: span.start,
            parent: self.parent().rule,
            first_sibling_start: (self.parents.len() > 1).then_some(first),
        };
        if let Some(token) = self.line_breaks.token_before(&arrival) {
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
            parent.waiting = Some(Waiting { rule, previous, index, space_before });
        }
        true
    }

    /// The node's children come next, and then `ascend`.
    pub(super) fn descend(&mut self, node: tree_sitter::Node, field: u16) {
        self.parents.push(Parent {
            rule: self.table.rule(&node),
            field,
            span: span_of(self.source, &node),
            hides_error: node.has_error(),
            first_child_start: None,
            previous: None,
            waiting: None,
            last_decided: None,
        });
    }

    pub(super) fn ascend(&mut self) {
        self.decide_waiting(None);
        let end = self.parent().span.end;
        self.catch_up(end);
        // A block may end in a comment. What follows must be the same if the block was copied.
        if self.parent().rule.action == Action::Node(Kind::Block) {
            self.code_end = end;
        }
        if self.parents.pop().is_some_and(|parent| parent.hides_error) {
            self.push(end, MISSING.into());
        }
    }

    /// Takes in a comment. If it acts it is code, and this is its text.
    pub(super) fn comment(&mut self, span: Range<usize>) -> Option<SmolStr> {
        self.catch_up(span.start);
        self.read_to = span.end;
        if !self.active_comments.acts(span.clone()) {
            self.comments.push(span);
            return None;
        }
        let text = spelling::without_indentation(&self.source[span.clone()]);
        self.push(span.start, text.clone());
        // The kernel takes a carriage return for part of the interpreter's name.
        if text.starts_with("#!")
            && self.source.split('\n').next().is_some_and(|it| it.ends_with('\r'))
        {
            self.push(span.start, "\0\r".into());
        }
        Some(text)
    }

    /// Takes in some bytes as one token.
    pub(super) fn take(&mut self, span: Range<usize>, text: SmolStr) {
        self.push(span.start, text);
        self.pass(span.end);
    }

    /// Goes on to a byte, past code whose tokens are accounted for elsewhere.
    pub(super) fn pass(&mut self, end: usize) {
        self.read_to = end;
        self.code_end = end;
        self.line_breaks.pass(end);
    }

    pub(super) fn push(&mut self, start: usize, text: SmolStr) {
        self.counted.push(CountedToken { start, text });
    }

    /// Takes in all of a node that has arrived, and gives its tokens as one label.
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
            } else if self.arrive(child) && self.take_single(child).is_none() {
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
            let is_apart = text.starts_with(is_word) && !self.source[..*start].ends_with(is_word);
            if is_apart && label.ends_with(is_word) {
                label.push(' ');
            }
            if !text.starts_with('\0') {
                label += text;
            }
        }
        label.into()
    }

    /// Takes in a node if it is one token.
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
            _ => spelling::without_spaces(written),
        };
        self.take(span, text.clone());
        Some(text)
    }

    /// Near an error, the parser may read what follows a quote as code, spaces and comments.
    fn keep_broken_string(&mut self, token: Range<usize>) {
        let written = &self.source[token.clone()];
        let quote = &written[written.trim_end_matches(['"', '\'', '`']).len()..];
        if !quote.is_empty() && token.start >= self.broken_string_end {
            let start = token.end - quote.len();
            self.broken_string_end = start + spelling::quoted_length(&self.source[start..], quote);
            let string = self.source[start..self.broken_string_end].replace('\r', "");
            self.push(token.start, format!("\0{string}").into());
        }
    }

    fn parent(&mut self) -> &mut Parent<'a> {
        self.parents.last_mut().expect("the root is left last")
    }

    /// A grammar gives no node to some tokens. They are the text between the others.
    fn catch_up(&mut self, to: usize) {
        let Some(between) = self.source.get(self.read_to..to) else { return };
        // The text around the code in a string is in the string's own token.
        if self.parent().rule.action == Action::Leaf(Kind::Literal) {
            self.pass(to);
        } else if !spelling::is_blank(between) {
            let start = to - between.trim_ascii_start().len();
            self.take(start..start + between.trim_ascii().len(), spelling::without_spaces(between));
        }
    }

    fn decide_waiting(&mut self, next: Option<&'a Rule>) {
        let Some(waiting) = self.parent().waiting.take() else { return };
        let token = waiting.rule.name.as_str();
        let is_repeated = self.parent().last_decided.replace(token) == Some(token);
        let [outer @ .., parent] = &self.parents[..] else { return };
        let starts_with_parent = |it: &&Parent| {
            it.span.start == parent.span.start
                && !matches!(it.rule.action, Action::Node(Kind::Block | Kind::File))
        };
        let opened = outer.iter().rev().take_while(starts_with_parent).last();
        let place = Place {
            opened: opened.map(|it| it.rule.name.as_str()),
            previous: waiting.previous.map(|it| it.name.as_str()),
            follows_token: waiting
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
        let more = match parent.rule.effect_of(waiting.rule, &place) {
            Effect::Layout if !groups => {
                self.counted.remove(waiting.index);
                return;
            }
            Effect::Layout | Effect::Counts => return,
            Effect::Exact => place.parent_text,
            Effect::Spaced => &self.source[waiting.space_before],
            Effect::Unbroken if self.source[waiting.space_before].contains('\n') => "\n",
            Effect::Unbroken => return,
            Effect::Printed => {
                let CountedToken { start, text } = &self.counted[waiting.index];
                match &self.source[start + text.len()..] {
                    "" | "\n" | "\r\n" => {
                        self.counted.remove(waiting.index);
                        return;
                    }
                    rest => &rest[..rest.len() - rest.trim_ascii_start().len()],
                }
            }
        };
        let start = self.counted[waiting.index].start;
        let text = format!("\0{}", more.replace('\r', "")).into();
        self.counted.insert(waiting.index, CountedToken { start, text });
    }
}
