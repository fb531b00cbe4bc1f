//! Finds known secret values in a text, including those that a program has truncated.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::values::{has_letter_and_digit, is_common};

/// Values are indexed by substrings of this length, so a shorter part is never found.
const WINDOW: usize = 4;
/// Next to an ellipsis, a part of this length is masked even if it could be an ordinary word.
const MIN_TRUNCATED_WORD: usize = 6;
/// A prefix or suffix of this length is masked anywhere, if it has both letters and digits.
const MIN_PREFIX_OR_SUFFIX: usize = 8;
/// The same limit for a part from the middle of a value.
const MIN_MIDDLE: usize = 12;
/// A text of this length may have been cut off with no ellipsis.
const MIN_TRUNCATED_TEXT: usize = 256;

#[derive(Clone, Default)]
pub(crate) struct Matcher {
    values: Vec<Box<[u8]>>,
    known: FxHashSet<String>,
    /// Maps a substring to the index of each value that contains it, and its offset in that value.
    windows: FxHashMap<[u8; WINDOW], Vec<(usize, usize)>>,
}

/// A maximal substring that the text and a value have in common.
struct Overlap<'a> {
    before: &'a [u8],
    common: &'a [u8],
    after: &'a [u8],
    starts_value: bool,
    ends_value: bool,
}

impl Matcher {
    pub(crate) fn add(&mut self, value: String) {
        if self.known.contains(&value) {
            return;
        }
        for (offset, window) in value.as_bytes().array_windows().enumerate() {
            self.windows.entry(*window).or_default().push((self.values.len(), offset));
        }
        self.values.push(value.as_bytes().into());
        self.known.insert(value);
    }

    pub(crate) fn whole_values(&self, text: &str) -> Vec<Range<usize>> {
        self.find(text, |overlap| overlap.is_whole_value())
    }

    pub(crate) fn values_and_parts(&self, text: &str) -> Vec<Range<usize>> {
        self.find(text, |overlap| overlap.is_whole_value() || overlap.is_distinctive_part())
    }

    fn find(&self, text: &str, is_match: impl Fn(&Overlap) -> bool) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        if self.values.is_empty() {
            return found;
        }
        let bytes = text.as_bytes();
        for (start, window) in bytes.array_windows().enumerate() {
            for &(number, offset) in self.windows.get(window).into_iter().flatten() {
                let value = &self.values[number];
                // The same overlap was already found from an earlier byte.
                if start > 0 && offset > 0 && bytes[start - 1] == value[offset - 1] {
                    continue;
                }
                let pairs = bytes[start..].iter().zip(&value[offset..]);
                let length = pairs.take_while(|(one, other)| one == other).count();
                let end = start + length;
                let overlap = Overlap {
                    before: &bytes[..start],
                    common: &bytes[start..end],
                    after: &bytes[end..],
                    starts_value: offset == 0,
                    ends_value: offset + length == value.len(),
                };
                if is_match(&overlap) {
                    found.push(text.floor_char_boundary(start)..text.ceil_char_boundary(end));
                }
            }
        }
        found
    }
}

impl Overlap<'_> {
    /// A password that is a plain word or number is not matched inside a longer name or a path.
    fn is_whole_value(&self) -> bool {
        let is_plain = self.is_word() || self.common.iter().all(u8::is_ascii_digit);
        self.starts_value && self.ends_value && !(is_plain && self.is_inside_name())
    }

    /// Whether this is a part of a value that is too distinctive to appear by chance.
    fn is_distinctive_part(&self) -> bool {
        if self.starts_value && self.ends_value {
            return false;
        }
        let min_length =
            if self.starts_value || self.ends_value { MIN_PREFIX_OR_SUFFIX } else { MIN_MIDDLE };
        if self.common.len() >= min_length && has_letter_and_digit(self.common) {
            return true;
        }
        let is_ordinary = self.is_word()
            && (self.common.len() < MIN_TRUNCATED_WORD
                || is_common(&String::from_utf8_lossy(self.common)));
        (self.starts_value || self.follows_truncation())
            && (self.ends_value || self.precedes_truncation())
            && !is_ordinary
    }

    fn is_word(&self) -> bool {
        self.common[0].is_ascii_alphabetic() && self.common[1..].iter().all(u8::is_ascii_lowercase)
    }

    fn is_inside_name(&self) -> bool {
        let joins = |byte: &u8| byte.is_ascii_alphanumeric() || b"_/".contains(byte);
        let is_joined_before = match self.before {
            [.., b'\\', b'n' | b't'] => false,
            [.., last, b'.'] | [.., last] => joins(last),
            [] => false,
        };
        let is_joined_after = match self.after {
            [b'.', next, ..] | [next, ..] => joins(next),
            [] => false,
        };
        is_joined_before || is_joined_after
    }

    /// pytest leaves out the middle of a value as `abc...xyz`, and unittest as `abc[20 chars]xyz`.
    fn follows_truncation(&self) -> bool {
        ["...", "…", " chars]"].iter().any(|mark| self.before.ends_with(mark.as_bytes()))
    }

    fn precedes_truncation(&self) -> bool {
        match self.after {
            [] => self.before.len() >= MIN_TRUNCATED_TEXT,
            [b'[', digit, ..] => digit.is_ascii_digit(),
            after => ["...", "…"].iter().any(|mark| after.starts_with(mark.as_bytes())),
        }
    }
}
