//! Finds the line breaks that matter to a compiler, but that a grammar skips as white space.

use std::ops::Range;

use super::whitespace::is_word;
use crate::Kind;
use crate::language::{Action, BreakStyle, Rule};

/// Synthetic tokens, which make such a break, or its absence, part of a node's hash.
const BREAK: &str = "\0break";
const NO_BREAK: &str = "\0no break";

/// A node that is about to be read, with what is known of its parent.
pub(super) struct NextNode<'a> {
    pub rule: &'a Rule,
    pub start: usize,
    pub parent: &'a Rule,
    /// Where the parent's first child starts. `None` for the root.
    pub first_sibling_start: Option<usize>,
}

pub(super) struct LineBreaks<'a> {
    source: &'a str,
    style: BreakStyle,
    /// The byte up to which white space has been examined.
    read_to: usize,
    last_start: Option<usize>,
    open_brackets: usize,
    is_in_directive: bool,
}

impl<'a> LineBreaks<'a> {
    pub(super) fn new(source: &'a str, style: BreakStyle) -> Self {
        Self {
            source,
            style,
            read_to: 0,
            last_start: None,
            open_brackets: 0,
            is_in_directive: false,
        }
    }

    /// Skips to the end of some code.
    pub(super) fn skip_to(&mut self, end: usize) {
        self.read_to = end;
    }

    pub(super) fn note_token(&mut self, token: &str) {
        match token {
            "(" | "[" | "{" => self.open_brackets += 1,
            ")" | "]" | "}" => self.open_brackets = self.open_brackets.saturating_sub(1),
            _ => {}
        }
    }

    /// Returns a token if the line break before a node, or the lack of one, changes the meaning. Of
    /// several nodes that start at the same byte, only the outermost is considered.
    pub(super) fn token_before(&mut self, next: &NextNode) -> Option<&'static str> {
        let NextNode { rule, start, parent, first_sibling_start } = *next;
        if start < self.read_to || self.last_start.replace(start) == Some(start) {
            return None;
        }
        let space = self.read_to..start;
        self.read_to = start;
        let counts = match self.style {
            BreakStyle::Free => parent.is_one_line && rule.name != ";" && self.has_break(space),
            BreakStyle::AfterOperand => {
                let ends_operand = |it| is_word(it) || ")]}\"'`".contains(it);
                !parent.holds_lines
                    && self.source[..space.start].ends_with(ends_operand)
                    && self.has_break(space)
            }
            BreakStyle::OutsideBrackets => {
                let is_aligned = || {
                    let expected = first_sibling_start.map_or("", |it| self.indentation(it));
                    parent.holds_lines && self.indentation(start) == expected
                };
                self.open_brackets == 0
                    && rule.action != Action::Node(Kind::Block)
                    && self.has_break(space)
                    && !is_aligned()
            }
            BreakStyle::Directives => {
                let starts_directive = self.source[start..].starts_with('#');
                if !starts_directive && !self.is_in_directive {
                    return None;
                }
                if !self.has_break(space) {
                    return starts_directive.then_some(NO_BREAK);
                }
                std::mem::replace(&mut self.is_in_directive, starts_directive)
            }
        };
        counts.then_some(BREAK)
    }

    /// Whether the white space has a line break that no backslash continues. The start of the file
    /// counts as a break.
    fn has_break(&self, space: Range<usize>) -> bool {
        let is_ended = |line: &str| line.ends_with('\n') && !line.trim_end().ends_with('\\');
        space.start == 0 || self.source[space].split_inclusive('\n').any(is_ended)
    }

    /// The white space that starts the line of a byte.
    fn indentation(&self, byte: usize) -> &str {
        let start = self.source[..byte].rfind(['\n', '\x0c']).map_or(0, |at| at + 1);
        let line = &self.source[start..byte];
        &line[..line.len() - line.trim_start().len()]
    }
}
