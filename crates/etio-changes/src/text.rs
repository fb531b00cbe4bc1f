//! Turns the code of a node into text, for comparison and for display.

use std::borrow::Cow;
use std::iter;
use std::ops::Range;

use etio_syntax::{Kind, Node};

/// How many characters of a node's code a message or a result quotes.
const MAX_EXCERPT_LENGTH: usize = 100;

/// A node's code on one line, without comments or a closing semicolon.
pub(crate) fn one_line(node: Node<'_>) -> String {
    let words = node.tree().code_in(node.span()).flat_map(str::split_whitespace);
    words.collect::<Vec<_>>().join(" ").trim_end_matches(';').to_owned()
}

/// The start of a node's code, on one line.
pub(crate) fn excerpt(node: Node<'_>) -> String {
    // A node may span megabytes, so only its start is read.
    let source = node.tree().source();
    let span = node.span();
    let end = source.floor_char_boundary(span.end.min(span.start + 20 * MAX_EXCERPT_LENGTH));
    let words = node.tree().code_in(span.start..end).flat_map(str::split_whitespace);
    let mut characters = words.flat_map(|word| iter::once(' ').chain(word.chars())).skip(1);
    let mut text: String = characters.by_ref().take(MAX_EXCERPT_LENGTH).collect();
    if characters.next().is_some() || end < span.end {
        text.push('…');
    }
    text
}

/// Truncates a long text and ends it with an ellipsis.
pub(crate) fn clipped(text: &str) -> String {
    match text.char_indices().nth(10 * MAX_EXCERPT_LENGTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The bytes of a node that are in none of its children.
pub(crate) fn own_spans(node: Node<'_>) -> impl Iterator<Item = Range<usize>> {
    let Range { start: mut from, end } = node.span();
    node.children().map(Node::span).chain(iter::once(end..end)).filter_map(move |child| {
        let own = from..child.start;
        from = from.max(child.end);
        (!own.is_empty()).then_some(own)
    })
}

/// Finds a word or an operator in the part of a node's text that is outside its children.
pub(crate) fn find_word(node: Node<'_>, word: &str) -> Option<Range<usize>> {
    let source = node.tree().source();
    let stands_apart = |found: &Range<usize>| {
        !word.starts_with(is_word)
            || !source[..found.start].ends_with(is_word)
                && !source[found.end..].starts_with(is_word)
    };
    own_spans(node).filter(|_| !word.is_empty()).find_map(|own| {
        let starts = source[own.clone()].match_indices(word).map(|(at, _)| own.start + at);
        starts.map(|start| start..start + word.len()).find(stands_apart)
    })
}

/// Whether a node's code is this text, except for comments, layout and a closing semicolon.
/// The text may use the shared spelling of a word, as `null` for `None`.
pub(crate) fn reads_as(node: Node<'_>, text: &str) -> bool {
    let language = node.tree().language();
    let is_significant = |token: &&str| *token != ";";
    let found = node.tree().code_in(node.span()).flat_map(tokens).filter(is_significant);
    let wanted = tokens(text).filter(is_significant);
    found.map(|word| language.meaning(word)).eq(wanted.map(|word| language.meaning(word)))
}

/// Whether a node is a string literal. A literal with children is always one, because it either
/// interpolates code or joins several strings.
pub(crate) fn is_string(node: Node<'_>) -> bool {
    node.kind() == Kind::Literal && (node.size() > 1 || node.label().ends_with(['"', '\'', '`']))
}

pub(crate) fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Splits a text into words and single punctuation characters, and drops the white space.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    iter::from_fn(move || {
        text = text.trim_start();
        let first = text.chars().next()?;
        let word = text.find(|character| !is_word(character)).unwrap_or(text.len());
        let token;
        (token, text) = text.split_at(word.max(first.len_utf8()));
        Some(token)
    })
}

/// Replaces typographic quotation marks with those of ASCII.
pub(crate) fn with_plain_quotes(text: &str) -> Cow<'_, str> {
    match text.is_ascii() {
        true => text.into(),
        false => text.replace(['“', '”', '„', '″', '«', '»'], "\"").replace(['‘', '’'], "'").into(),
    }
}
