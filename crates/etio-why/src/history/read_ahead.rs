//! Diffs recent commits in advance, while the user's own test run is still going.
//!
//! It is not yet known which files the tests run, so all source files are compared.

use std::collections::HashMap;

use etio_git::{Change, Id, Repository};
use etio_syntax::Language;

use super::edited_lines::{EditedLines, edited_lines};

/// Only this many commits are diffed. Older ones are still searched, but weighted by age alone.
pub(super) const MAX_READ_COMMITS: usize = 2000;

#[derive(Default)]
pub(crate) struct ReadAhead {
    /// Keyed by the older and the newer tree. A moved file appears as removed and added.
    pub(super) changes: HashMap<[Id; 2], Vec<Change>>,
    /// Keyed by the old and the new content.
    pub(super) edits: HashMap<[Id; 2], Vec<EditedLines>>,
}

impl ReadAhead {
    /// Reads from `newest` backwards until `should_stop` returns true. Errors only end the reading.
    pub(crate) fn read(
        repository: &Repository,
        newest: Id,
        should_stop: impl Fn() -> bool,
    ) -> Self {
        let mut read = Self::default();
        let commits = repository.first_parents(newest).map_while(Result::ok);
        let mut trees = commits.map(|commit| commit.tree).take(MAX_READ_COMMITS + 1).peekable();
        while let Some((newer, &older)) = trees.next().zip(trees.peek()).filter(|_| !should_stop())
        {
            let Ok(changes) = repository.changes_without_renames(older, newer) else { break };
            for change in changes.iter().take_while(|_| !should_stop()) {
                if let (Some(old), Some(new)) = (&change.old, &change.new)
                    && Language::of_path(&new.path.to_string_lossy()).is_some()
                    && let Ok((old_text, new_text)) = repository.contents(change)
                {
                    read.edits
                        .insert([old.content, new.content], edited_lines(&old_text, &new_text));
                }
            }
            read.changes.insert([older, newer], changes);
        }
        read
    }
}
