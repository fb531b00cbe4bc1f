//! Splits text into tokens, names and stems, in the same way for every language.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

/// The characters that formatters add and remove. Only a syntax tree can tell where they matter.
const PUNCTUATION: &[u8] = b"(){},;\\\"'";
const MAX_STEM_BYTES: usize = 6;

/// The hash of a name, a number or a line.
pub(super) type Key = u32;

pub(super) fn key(of: impl Hash) -> Key {
    (FxBuildHasher.hash_one(of) >> 16) as Key
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii()
}

pub(super) fn is_name(token: &[u8]) -> bool {
    token.first().is_some_and(|first| is_in_word(first) && !first.is_ascii_digit())
}

/// Whether a name has several parts, like `parse_header` or `parseHeader`. Prose has such names
/// only where it refers to code.
pub(super) fn is_compound(name: &[u8]) -> bool {
    name.iter().skip(1).any(|byte| *byte == b'_' || byte.is_ascii_uppercase())
}

/// The words and single operator characters of a text, without white space and punctuation.
pub(super) fn tokens(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let pieces = text.chunk_by(|a, b| is_in_word(a) && is_in_word(b));
    pieces.filter(|piece| !piece[0].is_ascii_whitespace() && !PUNCTUATION.contains(&piece[0]))
}

/// Returns the separators of a line, which are the pieces of text before, between and after its
/// words. Each is hashed together with the word before it. A line without indentation starts with
/// an empty separator.
pub(super) fn separators(line: &[u8]) -> impl Iterator<Item = Key> {
    let mut word: &[u8] = &[];
    let no_indentation = line.first().filter(|first| is_in_word(first)).map(|_| &line[..0]);
    let pieces = line.chunk_by(|a, b| is_in_word(a) == is_in_word(b));
    no_indentation.into_iter().chain(pieces).filter_map(move |piece| {
        if piece.first().is_some_and(is_in_word) {
            word = piece;
            return None;
        }
        Some(key((word, piece)))
    })
}

/// The names that are long enough to be distinctive.
pub(super) fn names(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !is_in_word(byte)).filter(|word| word.len() > 2 && is_name(word))
}

/// The names and numbers of at least two characters.
pub(super) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !is_in_word(byte)).filter(|word| word.len() > 1)
}

/// Whether the text contains `word` as a whole word.
pub(super) fn has_word(text: &[u8], word: &str) -> bool {
    memchr::memmem::find_iter(text, word).any(|start| {
        !text[..start].last().is_some_and(is_in_word)
            && !text.get(start + word.len()).is_some_and(is_in_word)
    })
}

/// A rough count of the words of code in a line, without parsing. Words after the start of a
/// comment or a directive do not count, and an import counts as 0.
pub(super) fn in_code(line: &[u8]) -> usize {
    let mut own = tokens(line).take_while(|token| !matches!(*token, b"#" | b"/")).peekable();
    let is_comment_or_import = own
        .peek()
        .is_some_and(|first| matches!(*first, b"*" | b"import" | b"from" | b"use" | b"package"));
    if is_comment_or_import { 0 } else { own.filter(|token| is_in_word(&token[0])).count() }
}

/// The lower-case stems of the parts of each name, so that `parseHeader`, `parse_header` and prose
/// match.
pub(super) fn stems(text: &[u8]) -> impl Iterator<Item = Key> {
    let words = text.split(|byte| !byte.is_ascii_alphabetic());
    let parts = words
        .flat_map(|word| word.chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase())));
    parts.filter(|part| part.len() > 2).map(|part| {
        let mut stem = [0; MAX_STEM_BYTES];
        let stem = &mut stem[..part.len().min(MAX_STEM_BYTES)];
        stem.copy_from_slice(&part[..stem.len()]);
        stem.make_ascii_lowercase();
        key(&*stem)
    })
}

/// The hash of a line, or `None` if the line is too short to be distinctive.
pub(super) fn line_key(line: &[u8]) -> Option<Key> {
    let is_distinctive = line.iter().filter(|byte| is_in_word(byte)).count() >= 8;
    is_distinctive.then(|| key(etio_text::Whitespace::Ignored.key(line)))
}

/// The distinct items that occur more often in `items` than in `other`. Both must be sorted, and so
/// is the result.
pub(super) fn surplus<T: Ord + Copy>(items: &[T], other: &[T]) -> Vec<T> {
    let count =
        |item: T| other.partition_point(|&it| it <= item) - other.partition_point(|&it| it < item);
    items
        .chunk_by(|a, b| a == b)
        .filter(|run| run.len() > count(run[0]))
        .map(|run| run[0])
        .collect()
}

pub(super) fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items
}
