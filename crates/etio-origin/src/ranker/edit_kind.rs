//! What a commit did to a line: wrote it, changed it, or only changed its looks.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use etio_git::{Id, Spot, Touch};
use etio_text::Spacing;
use rustc_hash::FxHashMap;

use super::sites::Target;
use super::words::{self, Key, key, sorted, surplus};
use crate::Tracer;
use crate::outline::Outline;

/// An old line with less than this share of a new one's tokens is another line.
const MIN_KINSHIP: f32 = 0.45;
/// A statement that was wrapped anew lies within so many lines of its likeness.
const WRAPPING_REACH: usize = 3;

pub(super) enum EditKind {
    /// Layout, comments, a renaming or a move.
    Restyled,
    /// With the tokens and the separators that the line had before.
    Edited(Vec<Key>),
    Wrote,
}

struct Text {
    bytes: Arc<Vec<u8>>,
    /// Of each line, and then the end.
    starts: Vec<usize>,
}

impl Text {
    fn lines(&self, first: usize, last: usize) -> &[u8] {
        let start = |line: usize| self.starts[line.min(self.starts.len() - 1)];
        &self.bytes[start(first)..start(last + 1)]
    }

    fn outline(&self, spot: &Spot) -> Outline<'_> {
        Outline::of(&spot.version.path, &self.bytes, [spot.line])
    }

    fn declares(&self, path: &Path, name: &[u8]) -> bool {
        let has_name = |&line: &usize| words::tokens(self.lines(line, line)).any(|it| it == name);
        let outline = Outline::of(path, &self.bytes, (0..self.starts.len()).filter(has_name));
        outline.declares(&String::from_utf8_lossy(name))
    }
}

pub(super) struct Texts<'a> {
    tracer: &'a Tracer,
    known: FxHashMap<Id, Rc<Text>>,
}

impl<'a> Texts<'a> {
    pub(super) fn new(tracer: &'a Tracer) -> Self {
        Self { tracer, known: FxHashMap::default() }
    }

    fn of(&mut self, spot: &Spot) -> Rc<Text> {
        let read = |&content: &Id| {
            let bytes = self.tracer.annals.text(content).unwrap_or_default();
            let ends = etio_text::lines(&bytes)
                .scan(0, |end, line| Some(*end + line.len()).inspect(|&next| *end = next));
            let starts = std::iter::once(0).chain(ends).collect();
            Rc::new(Text { bytes, starts })
        };
        self.known.entry(spot.version.content).or_insert_with_key(read).clone()
    }

    /// Without a grammar, punctuation counts, and so does white space if the fix changes that.
    pub(super) fn edit_kind(&mut self, touch: &Touch, target: &Target) -> EditKind {
        let Touch { at, from: Some(from), is_move, .. } = touch else { return EditKind::Wrote };
        if *is_move {
            return EditKind::Restyled;
        }
        let (old, new) = (self.of(from), self.of(at));
        let (old_line, new_line) = (old.lines(from.line, from.line), new.lines(at.line, at.line));
        let (before, after) =
            (Vec::from_iter(words::tokens(old_line)), Vec::from_iter(words::tokens(new_line)));
        let is_same_code = || {
            let (old, new) = (old.outline(from), new.outline(at));
            let (old_code, new_code) = (old.code(from.line), new.code(at.line));
            words::tokens(old_code.as_bytes()).eq(words::tokens(new_code.as_bytes()))
        };
        let keeps_words = before == after
            || is_rewrapped(&before, &after, (&old, from.line), (&new, at.line))
            || (part_at_a_comment(&before, &after) && is_same_code());
        let is_restyled = if keeps_words {
            match self.tracer.edited_lines(&from.version, &at.version) {
                Some(edited) => {
                    !edited.has_any(&(from.line..from.line + 1), &(at.line..at.line + 1))
                }
                None => {
                    let [was, is] = [old_line, new_line].map(|line| Spacing::Ignored.key(line));
                    target.repunctuation.is_none() && (was == is || before != after)
                }
            }
        } else {
            // `long` to `short` looks like a renaming too. That is settled by the declarations, but
            // only where the fix takes out nothing but the new names, since it needs a parse.
            let declares = |name: &[u8]| old.declares(&from.version.path, name);
            let mut replaced = before.iter().zip(&after).filter(|(was, is)| was != is);
            is_renaming(&before, &after, &old, &new)
                && (!takes_out_only(target, &before, &after)
                    || replaced.all(|(was, is)| declares(was) && !declares(is)))
        };
        if is_restyled {
            return EditKind::Restyled;
        }
        let before = sorted(before.iter().map(key));
        let kept = after.iter().filter(|token| before.binary_search(&key(token)).is_ok()).count();
        if keeps_words || kept as f32 >= MIN_KINSHIP * after.len() as f32 && kept > 0 {
            EditKind::Edited(sorted(before.into_iter().chain(words::separators(old_line))))
        } else {
            EditKind::Wrote
        }
    }
}

/// Whether the fix takes something out of the line, and only what this change put in.
fn takes_out_only(target: &Target, before: &[&[u8]], after: &[&[u8]]) -> bool {
    let [before, after] = [before, after].map(|tokens| sorted(tokens.iter().map(key)));
    let added = surplus(&after, &before);
    !target.faulty.is_empty() && target.faulty.iter().all(|token| added.contains(token))
}

/// The lines begin alike, and one has what may open a comment by the place where they differ.
fn part_at_a_comment(before: &[&[u8]], after: &[&[u8]]) -> bool {
    let same = before.iter().zip(after).take_while(|(a, b)| a == b).count();
    let has_mark =
        |tokens: &[&[u8]]| tokens.iter().take(same + 1).any(|it| matches!(*it, b"#" | b"/"));
    same > 0 && (has_mark(before) || has_mark(after))
}

/// Each line's tokens follow one another on the other side too, whatever the line breaks.
fn is_rewrapped(
    before: &[&[u8]],
    after: &[&[u8]],
    old: (&Text, usize),
    new: (&Text, usize),
) -> bool {
    let holds = |(text, line): (&Text, usize), tokens: &[&[u8]]| {
        let around = text.lines(line.saturating_sub(WRAPPING_REACH), line + WRAPPING_REACH);
        !tokens.is_empty()
            && Vec::from_iter(words::tokens(around)).windows(tokens.len()).any(|run| run == tokens)
    };
    holds(old, after) && holds(new, before)
}

/// Only names differ, and each old one gave way to its new one throughout the file.
fn is_renaming(before: &[&[u8]], after: &[&[u8]], old: &Text, new: &Text) -> bool {
    let count = |text: &Text, name: &[u8]| {
        words::tokens(&text.bytes).filter(|&token| token == name).take(2).count()
    };
    let is_replaced = |(&was, &is): (&&[u8], &&[u8])| {
        was == is
            || (words::is_name(was)
                && words::is_name(is)
                && count(new, was) == 0
                && count(old, was) > 1)
    };
    before.len() == after.len() && before.iter().zip(after).all(is_replaced)
}
