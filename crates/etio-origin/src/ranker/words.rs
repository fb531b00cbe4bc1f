//! Text as tokens, the same in every language.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

/// What formatters add and take away. Only the syntax trees can tell where it matters.
const PUNCTUATION: &[u8] = b"(){},;\\\"'";
const MAX_STEM_BYTES: usize = 6;

/// A name, a number or a line, hashed.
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

/// As `parse_header` or `parseHeader`, which prose has only where it speaks of code.
pub(super) fn is_compound(name: &[u8]) -> bool {
    name.iter().skip(1).any(|byte| *byte == b'_' || byte.is_ascii_uppercase())
}

/// Words and single marks, without white space and punctuation.
pub(super) fn tokens(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let pieces = text.chunk_by(|a, b| is_in_word(a) && is_in_word(b));
    pieces.filter(|piece| !piece[0].is_ascii_whitespace() && !PUNCTUATION.contains(&piece[0]))
}

/// What stands before, between and after the words of a line, each with the word before it.
/// The lack of indentation is one too.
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

/// The names that are long enough to tell something.
pub(super) fn names(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !is_in_word(byte)).filter(|word| word.len() > 2 && is_name(word))
}

/// Names and numbers, less single characters.
pub(super) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !is_in_word(byte)).filter(|word| word.len() > 1)
}

/// Whether the text has it as a whole word.
pub(super) fn has_word(text: &[u8], word: &str) -> bool {
    memchr::memmem::find_iter(text, word).any(|start| {
        !text[..start].last().is_some_and(is_in_word)
            && !text.get(start + word.len()).is_some_and(is_in_word)
    })
}

/// How many words stand before the first mark of a comment or a directive, in a line that is no
/// import. It is a rough count, for which no file is parsed.
pub(super) fn in_code(line: &[u8]) -> usize {
    let mut own = tokens(line).take_while(|token| !matches!(*token, b"#" | b"/")).peekable();
    let is_aside = own
        .peek()
        .is_some_and(|first| matches!(*first, b"*" | b"import" | b"from" | b"use" | b"package"));
    if is_aside { 0 } else { own.filter(|token| is_in_word(&token[0])).count() }
}

/// The parts of names, so that `parseHeader`, `parse_header` and prose can meet.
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

/// `None` for a line so short that many are like it.
pub(super) fn line_key(line: &[u8]) -> Option<Key> {
    let is_telling = line.iter().filter(|byte| is_in_word(byte)).count() >= 8;
    is_telling.then(|| key(etio_text::Spacing::Ignored.key(line)))
}

/// Those of `own` that `other` has fewer of. Both must be sorted, and so is the result, each once.
pub(super) fn surplus<T: Ord + Copy>(own: &[T], other: &[T]) -> Vec<T> {
    let count =
        |item: T| other.partition_point(|&it| it <= item) - other.partition_point(|&it| it < item);
    own.chunk_by(|a, b| a == b).filter(|run| run.len() > count(run[0])).map(|run| run[0]).collect()
}

pub(super) fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items
}
