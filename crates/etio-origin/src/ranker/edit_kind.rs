//! Classifies what a commit did to a line: wrote it, edited it, or only changed it cosmetically.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use etio_git::{Id, LineChange, LineLocation};
use etio_text::Whitespace;
use rustc_hash::FxHashMap;

use super::fixed_file::Target;
use super::words::{self, Key, key, sorted, surplus};
use crate::cached_repository::CachedRepository;
use crate::outline::Outline;

/// A new line that keeps less than this share of its tokens from the old line counts as newly
/// written.
const MIN_KEPT_TOKEN_SHARE: f32 = 0.45;
/// A statement whose line breaks changed is looked for within this many lines of the matched line.
const MAX_REWRAP_DISTANCE: usize = 3;

pub(super) enum EditKind {
    /// A change of formatting or comments, a renaming, or a move.
    Cosmetic,
    /// The commit edited the line. The value is the tokens and separators that the line had before.
    Edited(Vec<Key>),
    Wrote,
}

struct Text {
    bytes: Arc<Vec<u8>>,
    /// The offset of each line, followed by the length of the text.
    starts: Vec<usize>,
}

impl Text {
    fn lines(&self, first: usize, last: usize) -> &[u8] {
        let start = |line: usize| self.starts[line.min(self.starts.len() - 1)];
        &self.bytes[start(first)..start(last + 1)]
    }

    fn outline(&self, location: &LineLocation) -> Outline<'_> {
        Outline::of(&location.version.path, &self.bytes, [location.line])
    }

    fn declares(&self, path: &Path, name: &[u8]) -> bool {
        let has_name = |&line: &usize| words::tokens(self.lines(line, line)).any(|it| it == name);
        let outline = Outline::of(path, &self.bytes, (0..self.starts.len()).filter(has_name));
        outline.declares(&String::from_utf8_lossy(name))
    }
}

/// Classifies changes to lines, and caches the file versions that it reads for that.
pub(super) struct EditClassifier<'a> {
    cache: &'a CachedRepository,
    known: FxHashMap<Id, Rc<Text>>,
}

impl<'a> EditClassifier<'a> {
    pub(super) fn new(cache: &'a CachedRepository) -> Self {
        Self { cache, known: FxHashMap::default() }
    }

    fn of(&mut self, location: &LineLocation) -> Rc<Text> {
        let read = |&content: &Id| {
            let bytes = self.cache.history.text(content).unwrap_or_default();
            let ends = etio_text::lines(&bytes)
                .scan(0, |end, line| Some(*end + line.len()).inspect(|&next| *end = next));
            let starts = std::iter::once(0).chain(ends).collect();
            Rc::new(Text { bytes, starts })
        };
        self.known.entry(location.version.content).or_insert_with_key(read).clone()
    }

    /// Classifies one change to a line. In a file without a grammar, a change of punctuation counts
    /// as an edit. So does a change of white space, if the fix changes the line's white space too.
    pub(super) fn edit_kind(&mut self, change: &LineChange, target: &Target) -> EditKind {
        let LineChange { at, from: Some(from), is_move, .. } = change else {
            return EditKind::Wrote;
        };
        if *is_move {
            return EditKind::Cosmetic;
        }
        let old = self.of(from);
        let new = self.of(at);
        let old_line = old.lines(from.line, from.line);
        let new_line = new.lines(at.line, at.line);
        let before = Vec::from_iter(words::tokens(old_line));
        let after = Vec::from_iter(words::tokens(new_line));
        let is_same_code = || {
            let old_code = old.outline(from).code(from.line);
            let new_code = new.outline(at).code(at.line);
            words::tokens(old_code.as_bytes()).eq(words::tokens(new_code.as_bytes()))
        };
        let keeps_words = before == after
            || is_rewrapped(&before, &after, (&old, from.line), (&new, at.line))
            || (differ_from_a_comment_on(&before, &after) && is_same_code());
        let is_cosmetic = if keeps_words {
            match self.cache.edited_lines(&from.version, &at.version) {
                Some(edited) => {
                    !edited.has_any(&(from.line..from.line + 1), &(at.line..at.line + 1))
                }
                None => {
                    let [old_value, new_value] =
                        [old_line, new_line].map(|line| Whitespace::Ignored.key(line));
                    target.separator_change.is_none() && (old_value == new_value || before != after)
                }
            }
        } else {
            // Changing `long` to `short` also looks like a renaming. The declarations tell the two
            // apart, but that needs a parse, so it is checked only if the fix removes nothing but
            // the new names.
            let declares = |name: &[u8]| old.declares(&from.version.path, name);
            let mut replaced =
                before.iter().zip(&after).filter(|(old_value, new_value)| old_value != new_value);
            is_renaming(&before, &after, &old, &new)
                && (!fix_removes_only_added_tokens(target, &before, &after)
                    || replaced
                        .all(|(old_value, new_value)| declares(old_value) && !declares(new_value)))
        };
        if is_cosmetic {
            return EditKind::Cosmetic;
        }
        let before = sorted(before.iter().map(key));
        let kept = after.iter().filter(|token| before.binary_search(&key(token)).is_ok()).count();
        if keeps_words || kept as f32 >= MIN_KEPT_TOKEN_SHARE * after.len() as f32 && kept > 0 {
            EditKind::Edited(sorted(before.into_iter().chain(words::separators(old_line))))
        } else {
            EditKind::Wrote
        }
    }
}

/// Whether the fix removes tokens from the line, and all of them were added by this change.
fn fix_removes_only_added_tokens(target: &Target, before: &[&[u8]], after: &[&[u8]]) -> bool {
    let [before, after] = [before, after].map(|tokens| sorted(tokens.iter().map(key)));
    let added = surplus(&after, &before);
    !target.removed_tokens.is_empty()
        && target.removed_tokens.iter().all(|token| added.contains(token))
}

/// Whether the lines begin alike, and one has a possible start of a comment at or before their
/// first difference.
fn differ_from_a_comment_on(before: &[&[u8]], after: &[&[u8]]) -> bool {
    let same = before.iter().zip(after).take_while(|(a, b)| a == b).count();
    let has_mark =
        |tokens: &[&[u8]]| tokens.iter().take(same + 1).any(|it| matches!(*it, b"#" | b"/"));
    same > 0 && (has_mark(before) || has_mark(after))
}

/// Whether only line breaks changed: the tokens of each line also appear in sequence in the other
/// version.
fn is_rewrapped(
    before: &[&[u8]],
    after: &[&[u8]],
    old: (&Text, usize),
    new: (&Text, usize),
) -> bool {
    let contains_tokens = |(text, line): (&Text, usize), tokens: &[&[u8]]| {
        let around =
            text.lines(line.saturating_sub(MAX_REWRAP_DISTANCE), line + MAX_REWRAP_DISTANCE);
        !tokens.is_empty()
            && Vec::from_iter(words::tokens(around)).windows(tokens.len()).any(|run| run == tokens)
    };
    contains_tokens(old, after) && contains_tokens(new, before)
}

/// Whether only names differ, and each old name was replaced throughout the file.
fn is_renaming(before: &[&[u8]], after: &[&[u8]], old: &Text, new: &Text) -> bool {
    let count = |text: &Text, name: &[u8]| {
        words::tokens(&text.bytes).filter(|&token| token == name).take(2).count()
    };
    let is_replaced = |(&old_value, &new_value): (&&[u8], &&[u8])| {
        old_value == new_value
            || (words::is_name(old_value)
                && words::is_name(new_value)
                && count(new, old_value) == 0
                && count(old, old_value) > 1)
    };
    before.len() == after.len() && before.iter().zip(after).all(is_replaced)
}
