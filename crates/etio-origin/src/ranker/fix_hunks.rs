//! The hunks of a fix in one file, and the lines where white space or punctuation is the fix.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::Range;

use etio_syntax::Language;
use etio_text::{Hunk, Spacing};

use super::words::{self, Key, sorted, surplus};
use crate::edited_lines::EditedLines;
use crate::outline::looks_like_a_comment;
use crate::patch::FilePatch;

/// In a larger hunk, lines are not compared one by one.
const MAX_LINE_PAIRS: usize = 10_000;

pub(super) struct FixHunks {
    pub(super) hunks: Vec<Hunk>,
    /// The old lines whose white space or punctuation changes the program.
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
        let mut respaced = etio_text::respaced_lines(&file.old, &file.new, &hunks);
        // An editor may change every line ending on the way, so those count only on their own.
        if !hunks.is_empty() {
            respaced.retain(|&[was, is]| without_ending(old[was]) != without_ending(new[is]));
        }
        let respaced = Vec::from_iter(
            respaced.into_iter().map(|[old, new]| Hunk { old: old..old + 1, new: new..new + 1 }),
        );

        let edited = LazyCell::new(|| EditedLines::between(&file.older.path, &file.old, &file.new));
        // Without a grammar, nothing is known to be layout.
        let has_code = |line: &&[u8]| !line.trim_ascii().is_empty() && !looks_like_a_comment(line);
        let matters = |hunk: &Hunk| match &*edited {
            Some(edited) => edited.has_any(&hunk.old, &hunk.new),
            None => old[hunk.old.clone()].iter().any(has_code),
        };
        let respaced = Vec::from_iter(respaced.into_iter().filter(matters));
        let parts = hunks.iter().flat_map(|hunk| parts_with_same_words(hunk, &old, &new));
        let mut repunctuated = BTreeMap::new();
        for part in parts.filter(matters).chain(respaced.iter().cloned()) {
            let after = separators(&new[part.new]);
            for line in part.old.filter(|&line| !old[line].trim_ascii().is_empty()) {
                let before = separators(&old[line..=line]);
                let change = Repunctuation {
                    removed: surplus(&before, &after),
                    added: surplus(&after, &before),
                };
                repunctuated.insert(line, change);
            }
        }
        let language = Language::of_path(&file.older.path.to_string_lossy());
        if language.is_none_or(Language::reads_indentation) {
            for (line, change) in hunks.iter().filter_map(|hunk| reindented(hunk, &old, &new)) {
                repunctuated.entry(line).or_insert(change);
            }
        }

        hunks = merged(hunks, respaced);
        if hunks.is_empty() {
            hunks = etio_text::git_hunks(&file.old, &file.new, Spacing::Counts);
        }
        Self { hunks, repunctuated }
    }
}

fn without_ending(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

fn separators(lines: &[&[u8]]) -> Vec<Key> {
    sorted(lines.iter().flat_map(|line| words::separators(line)))
}

/// The one line of code in a hunk, if the fix changes its indentation along with its words.
fn reindented(hunk: &Hunk, old: &[&[u8]], new: &[&[u8]]) -> Option<(usize, Repunctuation)> {
    let only_code = |lines: &Range<usize>, text: &[&[u8]]| {
        let has_code = |&line: &usize| {
            words::tokens(text[line]).next().is_some() && !looks_like_a_comment(text[line])
        };
        let mut code = lines.clone().filter(has_code);
        code.next().filter(|_| code.next().is_none())
    };
    let line = only_code(&hunk.old, old)?;
    let (before, after) = (old[line], new[only_code(&hunk.new, new)?]);
    let depth = |line: &[u8]| line.len() - line.trim_ascii_start().len();
    let first_separator = |line| Vec::from_iter(words::separators(line).next());
    (before[..depth(before)] != after[..depth(after)]).then(|| {
        (line, Repunctuation { removed: first_separator(before), added: first_separator(after) })
    })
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
