//! What a commit did to a line: wrote it, changed it, or only changed its looks.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use etio_git::{Id, Spot, Touch};
use rustc_hash::FxHashMap;

use super::words::{self, Key, key, sorted};
use crate::Tracer;
use crate::outline::Outline;

/// An old line with less than this share of a new one's tokens is another line.
const LEAST_KINSHIP: f32 = 0.45;
/// A statement that was wrapped anew lies within so many lines of its likeness.
const WRAPPING_REACH: usize = 3;

pub(super) enum Deed {
    /// Layout, comments, a renaming or a move.
    Restyled,
    /// With the tokens that the line had before.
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

    fn code(&self, path: &Path, line: usize) -> String {
        Outline::of(path, &self.bytes, [line]).code(line).into_owned()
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

    pub(super) fn deed(&mut self, touch: &Touch) -> Deed {
        let Touch { at, from: Some(from), is_move, .. } = touch else { return Deed::Wrote };
        if *is_move {
            return Deed::Restyled;
        }
        let (old, new) = (self.of(from), self.of(at));
        let (old_line, new_line) = (old.lines(from.line, from.line), new.lines(at.line, at.line));
        let (before, after) =
            (Vec::from_iter(words::tokens(old_line)), Vec::from_iter(words::tokens(new_line)));
        let only_comments_differ = || {
            let same = before.iter().zip(&after).take_while(|(a, b)| a == b).count();
            let has_mark = |tokens: &[&[u8]]| {
                tokens.iter().take(same + 1).any(|it| matches!(*it, b"#" | b"/"))
            };
            same > 0 && (has_mark(&before) || has_mark(&after)) && {
                let (old, new) =
                    (old.code(&from.version.path, from.line), new.code(&at.version.path, at.line));
                words::tokens(old.as_bytes()).eq(words::tokens(new.as_bytes()))
            }
        };
        if before == after
            || is_rewrapped(&before, &after, (&old, from.line), (&new, at.line))
            || is_renaming(&before, &after, &old, &new)
            || only_comments_differ()
        {
            return Deed::Restyled;
        }
        let before = sorted(before.iter().map(key));
        let kept = after.iter().filter(|token| before.binary_search(&key(token)).is_ok()).count();
        if kept as f32 >= LEAST_KINSHIP * after.len() as f32 && kept > 0 {
            Deed::Edited(before)
        } else {
            Deed::Wrote
        }
    }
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
