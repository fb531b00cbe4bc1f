//! The hunks of a fix in one file, and the lines where white space or punctuation is the fix.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::Range;

use etio_text::{Hunk, Spacing};

use super::words::{self, Key, sorted, surplus};
use crate::edited_lines::EditedLines;
use crate::patch::FilePatch;

/// In a larger hunk, lines are not compared one by one.
const MAX_LINE_PAIRS: usize = 10_000;

pub(super) struct FixHunks {
    pub(super) hunks: Vec<Hunk>,
    /// The old lines that keep their words, and still change the program.
    pub(super) repunctuated: BTreeMap<usize, Repunctuation>,
}

/// The [separators](words::separators) that the fix takes out of a line, and those that it puts in.
#[derive(Clone)]
pub(super) struct Repunctuation {
    pub(super) removed: Vec<Key>,
    pub(super) added: Vec<Key>,
}

impl FixHunks {
    pub(super) fn of(file: &FilePatch) -> Self {
        let old = Vec::from_iter(etio_text::lines(&file.old));
        let new = Vec::from_iter(etio_text::lines(&file.new));
        let mut hunks = etio_text::git_hunks(&file.old, &file.new, Spacing::Ignored);
        let respaced = etio_text::respaced_lines(&file.old, &file.new, &hunks);
        let respaced = Vec::from_iter(
            respaced.into_iter().map(|[old, new]| Hunk { old: old..old + 1, new: new..new + 1 }),
        );

        let edited = LazyCell::new(|| EditedLines::between(&file.older.path, &file.old, &file.new));
        // Without a grammar, such a change is taken to matter if the fix has nothing else.
        let has_nothing_else = hunks.iter().all(|hunk| has_same_words(hunk, &old, &new));
        let matters = |hunk: &Hunk| match &*edited {
            Some(edited) => edited.has_any(&hunk.old, &hunk.new),
            None => has_nothing_else,
        };
        let respaced = Vec::from_iter(respaced.into_iter().filter(matters));
        let parts = hunks.iter().flat_map(|hunk| parts_with_same_words(hunk, &old, &new));
        let mut repunctuated = BTreeMap::new();
        for part in parts.filter(matters).chain(respaced.iter().cloned()) {
            let after = separators(&new[part.new]);
            for line in part.old {
                let before = separators(&old[line..=line]);
                let change = Repunctuation {
                    removed: surplus(&before, &after),
                    added: surplus(&after, &before),
                };
                repunctuated.insert(line, change);
            }
        }

        hunks = merged(hunks, respaced);
        if hunks.is_empty() {
            hunks = etio_text::git_hunks(&file.old, &file.new, Spacing::Counts);
        }
        Self { hunks, repunctuated }
    }
}

fn separators(lines: &[&[u8]]) -> Vec<Key> {
    sorted(lines.iter().flat_map(|line| words::separators(line)))
}

fn has_same_words(hunk: &Hunk, old: &[&[u8]], new: &[&[u8]]) -> bool {
    let before = old[hunk.old.clone()].iter().flat_map(|line| words::tokens(line));
    before.eq(new[hunk.new.clone()].iter().flat_map(|line| words::tokens(line)))
}

/// The whole hunk, or else each old line that has words with a new line that has the same.
fn parts_with_same_words(hunk: &Hunk, old: &[&[u8]], new: &[&[u8]]) -> Vec<Hunk> {
    if hunk.old.is_empty() || hunk.old.len() * hunk.new.len() > MAX_LINE_PAIRS {
        return Vec::new();
    }
    if has_same_words(hunk, old, new) {
        return vec![hunk.clone()];
    }
    let one = |line: usize| -> Range<usize> { line..line + 1 };
    let with_its_like = |line: usize| {
        let mut pairs = hunk.new.clone().map(|other| Hunk { old: one(line), new: one(other) });
        pairs.find(|pair| has_same_words(pair, old, new))
    };
    let has_words = |&line: &usize| words::tokens(old[line]).next().is_some();
    hunk.old.clone().filter(has_words).filter_map(with_its_like).collect()
}

/// In order, and joined where they touch.
fn merged(mut hunks: Vec<Hunk>, more: Vec<Hunk>) -> Vec<Hunk> {
    hunks.extend(more);
    hunks.sort_by_key(|hunk| (hunk.old.start, hunk.new.start));
    hunks.dedup_by(|next, last| {
        let touches = (last.old.end, last.new.end) == (next.old.start, next.new.start);
        if touches {
            (last.old.end, last.new.end) = (next.old.end, next.new.end);
        }
        touches
    });
    hunks
}
