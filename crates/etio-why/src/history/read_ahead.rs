//! The edits of recent commits, read while the user's own run goes on.
//!
//! Which files the tests run is not known by then, so all source files are compared.

use std::collections::HashMap;

use etio_git::{Change, Id, Repository};
use etio_syntax::Language;

use super::edits::{EditedLines, edited_lines};
use super::timeline::MAX_READ_COMMITS;

#[derive(Default)]
pub(crate) struct ReadAhead {
    /// By the older tree and the newer one. A moved file is removed and added.
    pub(super) changes: HashMap<[Id; 2], Vec<Change>>,
    /// By the old content and the new.
    pub(super) edits: HashMap<[Id; 2], Vec<EditedLines>>,
}

impl ReadAhead {
    /// From `newest` back, until `should_stop` says so. What cannot be read is left out.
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
