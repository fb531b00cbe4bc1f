//! The hunks of a fix in one file, and the lines where the fix changes only white space or
//! punctuation.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::Range;

use etio_syntax::Language;
use etio_text::{Hunk, Whitespace};

use super::words::{self, Key, sorted, surplus};
use crate::edited_lines::EditedLines;
use crate::outline::looks_like_a_comment;
use crate::patch::FilePatch;

/// The lines of a hunk are compared one by one only if it has at most this many pairs of an old and
/// a new line.
const MAX_LINE_PAIRS: usize = 10_000;

pub(super) struct FixHunks {
    pub(super) hunks: Vec<Hunk>,
    /// The old lines where a change of white space or punctuation changes the program.
    pub(super) separator_changes: BTreeMap<usize, SeparatorChange>,
}

/// The [separators](words::separators) that the fix removes from a line, and those that it adds.
#[derive(Clone)]
pub(super) struct SeparatorChange {
    pub(super) removed: Vec<Key>,
    pub(super) added: Vec<Key>,
}

impl FixHunks {
    pub(super) fn of(file: &FilePatch) -> Self {
        let old = Vec::from_iter(etio_text::lines(&file.old));
        let new = Vec::from_iter(etio_text::lines(&file.new));
        let mut hunks = etio_text::git_hunks(&file.old, &file.new, Whitespace::Ignored);
        let mut whitespace_only = etio_text::whitespace_only_changes(&file.old, &file.new, &hunks);
        // An editor may change all line endings as a side effect, so they count only if the fix
        // changes nothing else.
        if !hunks.is_empty() {
            whitespace_only.retain(|&[old_line, new_line]| {
                without_line_ending(old[old_line]) != without_line_ending(new[new_line])
            });
        }
        let whitespace_only = Vec::from_iter(
            whitespace_only
                .into_iter()
                .map(|[old, new]| Hunk { old: old..old + 1, new: new..new + 1 }),
        );

        let edited = LazyCell::new(|| EditedLines::between(&file.older.path, &file.old, &file.new));
        // Without a grammar, no change to a line of code can be dismissed as formatting.
        let has_code = |line: &&[u8]| !line.trim_ascii().is_empty() && !looks_like_a_comment(line);
        let matters = |hunk: &Hunk| match &*edited {
            Some(edited) => edited.has_any(&hunk.old, &hunk.new),
            None => old[hunk.old.clone()].iter().any(has_code),
        };
        let whitespace_only = Vec::from_iter(whitespace_only.into_iter().filter(matters));
        let parts = hunks.iter().flat_map(|hunk| parts_with_same_words(hunk, &old, &new));
        let mut separator_changes = BTreeMap::new();
        for part in parts.filter(matters).chain(whitespace_only.iter().cloned()) {
            let after = separators(&new[part.new]);
            for line in part.old.filter(|&line| !old[line].trim_ascii().is_empty()) {
                let before = separators(&old[line..=line]);
                let change = SeparatorChange {
                    removed: surplus(&before, &after),
                    added: surplus(&after, &before),
                };
                separator_changes.insert(line, change);
            }
        }
        let language = Language::of_path(&file.older.path.to_string_lossy());
        if language.is_none_or(Language::reads_indentation) {
            for (line, change) in hunks.iter().filter_map(|hunk| reindented(hunk, &old, &new)) {
                separator_changes.entry(line).or_insert(change);
            }
        }

        hunks = merged(hunks, whitespace_only);
        if hunks.is_empty() {
            hunks = etio_text::git_hunks(&file.old, &file.new, Whitespace::Significant);
        }
        Self { hunks, separator_changes }
    }
}

fn without_line_ending(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

fn separators(lines: &[&[u8]]) -> Vec<Key> {
    sorted(lines.iter().flat_map(|line| words::separators(line)))
}

/// If a hunk has a single line of code, and the fix changes its indentation as well as its words,
/// returns that line and the change of indentation.
fn reindented(hunk: &Hunk, old: &[&[u8]], new: &[&[u8]]) -> Option<(usize, SeparatorChange)> {
    let only_code = |lines: &Range<usize>, text: &[&[u8]]| {
        let has_code = |&line: &usize| {
            words::tokens(text[line]).next().is_some() && !looks_like_a_comment(text[line])
        };
        let mut code = lines.clone().filter(has_code);
        code.next().filter(|_| code.next().is_none())
    };
    let line = only_code(&hunk.old, old)?;
    let before = old[line];
    let after = new[only_code(&hunk.new, new)?];
    let indentation = |line: &[u8]| line.len() - line.trim_ascii_start().len();
    let first_separator = |line| Vec::from_iter(words::separators(line).next());
    (before[..indentation(before)] != after[..indentation(after)]).then(|| {
        (line, SeparatorChange { removed: first_separator(before), added: first_separator(after) })
    })
}

fn has_same_words(hunk: &Hunk, old: &[&[u8]], new: &[&[u8]]) -> bool {
    let before = old[hunk.old.clone()].iter().flat_map(|line| words::tokens(line));
    before.eq(new[hunk.new.clone()].iter().flat_map(|line| words::tokens(line)))
}

/// Finds the parts of a hunk whose words are unchanged. That is either the whole hunk, or each pair
/// of an old and a new line that have the same words.
fn parts_with_same_words(hunk: &Hunk, old: &[&[u8]], new: &[&[u8]]) -> Vec<Hunk> {
    if hunk.old.is_empty() || hunk.old.len() * hunk.new.len() > MAX_LINE_PAIRS {
        return Vec::new();
    }
    if has_same_words(hunk, old, new) {
        return vec![hunk.clone()];
    }
    let one = |line: usize| -> Range<usize> { line..line + 1 };
    let with_matching_line = |line: usize| {
        let mut pairs = hunk.new.clone().map(|other| Hunk { old: one(line), new: one(other) });
        pairs.find(|pair| has_same_words(pair, old, new))
    };
    let has_words = |&line: &usize| words::tokens(old[line]).next().is_some();
    hunk.old.clone().filter(has_words).filter_map(with_matching_line).collect()
}

/// Sorts two lists of hunks into one, and joins hunks that touch.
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
