//! Summarizes a change to a file by the names, terms and lines that it adds and removes.

use std::ops::Range;
use std::sync::Arc;

use etio_git::{HistoryCache, Id};
use etio_text::Whitespace;
use rustc_hash::FxHashSet;

use super::terms::Terms;
use super::words::{self, Key, key, sorted, surplus};

const MAX_FILE_BYTES: usize = 2 << 20;

/// A summary of one change to one file, for fast lookup. All lists are sorted.
#[derive(Default)]
pub(crate) struct ChangeIndex {
    /// The names that the change uses more often than before, and those that it uses less often.
    pub(super) added_names: Box<[Key]>,
    pub(super) removed_names: Box<[Key]>,
    /// The terms of the added and removed names.
    pub(super) terms: Terms,
    /// The lines that the change removes or adds, not counting lines that it only moves.
    pub(super) lost_lines: Box<[Key]>,
    pub(super) new_lines: Box<[Key]>,
    /// The numbers of added and removed lines.
    pub(super) added: usize,
    pub(super) removed: usize,
    /// The numbers of added and removed words of code.
    pub(super) words: [usize; 2],
}

impl ChangeIndex {
    /// Returns `None` for a file that is missing from the repository, binary or very large.
    pub(crate) fn read(history: &HistoryCache, old: Option<Id>, new: Option<Id>) -> Option<Self> {
        let text = |id: Option<Id>| {
            let Some(id) = id else { return Some(Arc::default()) };
            history
                .text(id)
                .ok()
                .filter(|text| text.len() <= MAX_FILE_BYTES && !etio_text::is_binary(text))
        };
        let old_text = text(old)?;
        let new_text = text(new)?;
        let hunks = match old.zip(new) {
            Some((old, new)) => history.hunks(old, new, Whitespace::Ignored).ok()?,
            None => etio_text::git_hunks(&old_text, &new_text, Whitespace::Significant).into(),
        };
        let removed = lines_in_ranges(&old_text, hunks.iter().map(|hunk| hunk.old.clone()));
        let added = lines_in_ranges(&new_text, hunks.iter().map(|hunk| hunk.new.clone()));
        let names =
            |lines: &[&[u8]]| sorted(lines.iter().flat_map(|line| words::names(line)).map(key));
        let keys = |lines: &[&[u8]]| sorted(lines.iter().filter_map(|line| words::line_key(line)));
        let old_names = names(&removed);
        let new_names = names(&added);
        let old_keys = keys(&removed);
        let new_keys = keys(&added);
        let added_names = surplus(&new_names, &old_names);
        let removed_names = surplus(&old_names, &new_names);
        let mut unseen = FxHashSet::from_iter(added_names.iter().chain(&removed_names).copied());
        let all_names = added.iter().chain(&removed).flat_map(|line| words::names(line));
        Some(Self {
            terms: Terms::of_words(all_names.filter(|name| unseen.remove(&key(name)))),
            added_names: added_names.into(),
            removed_names: removed_names.into(),
            lost_lines: surplus(&old_keys, &new_keys).into(),
            new_lines: surplus(&new_keys, &old_keys).into(),
            words: [&added, &removed]
                .map(|lines| lines.iter().map(|line| words::in_code(line)).sum()),
            added: added.len(),
            removed: removed.len(),
        })
    }
}

/// Returns the lines of a text that are in these ranges, which must be sorted.
fn lines_in_ranges(text: &[u8], ranges: impl Iterator<Item = Range<usize>>) -> Vec<&[u8]> {
    let mut lines = etio_text::lines(text);
    let mut next = 0;
    let wanted = ranges.flatten().map(|line| line - std::mem::replace(&mut next, line + 1));
    wanted.filter_map(|gap| lines.nth(gap)).collect()
}
