//! Splits source text into words and tokens, and measures how similar two lines are.

use std::collections::BTreeSet;

pub(crate) fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it| !is_word_character(it)).filter(|word| !word.is_empty())
}

/// A line without a word, such as a closing brace, could belong anywhere.
pub(crate) fn has_word(line: &str) -> bool {
    line.contains(is_word_character)
}

/// The different words of a line, sorted. Unlike [`words`], it treats `$` as a separator.
pub(crate) fn distinct_words(line: &str) -> Vec<&str> {
    let parts = line.split(|character| !is_word_character(character) || character == '$');
    Vec::from_iter(BTreeSet::from_iter(parts.filter(|word| !word.is_empty())))
}

/// Splits text into words and single other characters.
pub(crate) fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let word = text.find(|it| !is_word_character(it)).unwrap_or(text.len());
        let (token, rest) = text.split_at(word.max(first.len_utf8()));
        tokens.push(token);
        text = rest;
    }
    tokens
}

pub(crate) fn sorted_tokens(line: &str) -> Vec<&str> {
    let mut tokens = tokens(line);
    tokens.retain(|token| !token.trim().is_empty());
    tokens.sort_unstable();
    tokens
}

/// The Dice coefficient of two sorted lists: 0 if they share nothing, and 1 if they are equal.
pub(crate) fn dice_similarity(one: &[&str], other: &[&str]) -> f64 {
    let mut shared = 0;
    let mut others = other.iter().peekable();
    for token in one {
        while others.next_if(|it| *it < token).is_some() {}
        shared += usize::from(others.next_if_eq(&token).is_some());
    }
    2.0 * shared as f64 / (one.len() + other.len()).max(1) as f64
}
