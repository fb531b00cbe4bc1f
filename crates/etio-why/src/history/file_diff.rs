//! What a commit did to each file, with the changed lines for the files that the tests ran.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use etio_git::{Change, File, GitError, Id, Repository};
use etio_text::Purpose;

use super::edited_lines::{EditedLines, edited_lines};
use super::source::HistorySource;
use super::unchanged_code::UnchangedCode;

pub(crate) struct FileDiff {
    pub(crate) old: Option<PathBuf>,
    pub(crate) new: Option<PathBuf>,
    /// Empty for a file that is not watched, or cannot be read.
    pub(crate) hunks: Vec<EditedLines>,
    /// The ids of the old and the new content, if there are hunks between them.
    contents: Option<[Id; 2]>,
    unchanged_code: OnceCell<Option<UnchangedCode>>,
}

/// The files to follow back through history, by their paths in the revision that has been reached.
#[derive(Clone)]
pub(crate) struct WatchedFiles(pub(crate) HashSet<PathBuf>);

impl WatchedFiles {
    /// Returns the diffs from the older tree to the newer one, and starts to watch the older paths
    /// of renamed files.
    pub(crate) fn step_back(
        &mut self,
        source: &dyn HistorySource,
        newer: Id,
        older: Id,
    ) -> Result<Vec<FileDiff>, GitError> {
        let is_watched =
            |change: &Change| change.new.as_ref().is_some_and(|new| self.0.contains(&new.path));
        let repository = source.repository();
        let read_ahead = source.read_ahead();
        let mut changes = match read_ahead.and_then(|it| it.changes.get(&[older, newer])) {
            Some(changes) => changes.clone(),
            None => repository.changes_without_renames(older, newer)?,
        };
        if may_hide_a_move(&changes, is_watched) {
            changes = repository.changes(older, newer).unwrap_or(changes);
        }
        let mut older_names = Vec::new();
        let mut edits = Vec::with_capacity(changes.len());
        for change in changes {
            let both = change.old.as_ref().zip(change.new.as_ref());
            let contents = both.map(|(old, new)| [old.content, new.content]);
            let mut hunks = Vec::new();
            if is_watched(&change) {
                let known = read_ahead.zip(contents).and_then(|(it, ids)| it.edits.get(&ids));
                hunks = known.cloned().unwrap_or_else(|| {
                    let texts = repository.contents(&change);
                    texts.map(|(old, new)| edited_lines(&old, &new)).unwrap_or_default()
                });
                older_names.extend(change.old.as_ref().map(|old| old.path.clone()));
            }
            let contents = contents.filter(|_| !hunks.is_empty());
            let path = |file: Option<File>| file.map(|file| file.path);
            let old = path(change.old);
            let new = path(change.new);
            edits.push(FileDiff { old, new, hunks, contents, unchanged_code: OnceCell::new() });
        }
        self.0.extend(older_names);
        Ok(edits)
    }
}

/// Whether a watched file that seems to be added may really be a moved file. Rename detection reads
/// every added and removed file, so callers run it only in this case.
pub(super) fn may_hide_a_move(changes: &[Change], is_watched: impl Fn(&Change) -> bool) -> bool {
    changes.iter().any(|change| change.old.is_none() && is_watched(change))
        && changes.iter().any(|change| change.new.is_none())
}

impl FileDiff {
    /// The diff between two texts of one file.
    pub(crate) fn between(path: &Path, old: &[u8], new: &[u8]) -> Self {
        let path = Some(path.to_owned());
        let hunks = edited_lines(old, new);
        Self {
            old: path.clone(),
            new: path,
            hunks,
            contents: None,
            unchanged_code: OnceCell::new(),
        }
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.old.iter().chain(&self.new).map(PathBuf::as_path)
    }

    pub(crate) fn changes_no_code(&self) -> bool {
        (self.old == self.new && self.unchanged_code().is_some_and(|it| it.is_whole))
            || self.paths().all(|path| Purpose::of(path) == Purpose::Prose)
    }

    /// Returns `None` until [`Self::compare_syntax`] has been called.
    pub(crate) fn unchanged_code(&self) -> Option<&UnchangedCode> {
        self.unchanged_code.get()?.as_ref()
    }

    pub(crate) fn compare_syntax(&self, repository: &Repository) {
        self.unchanged_code.get_or_init(|| {
            let [old, new] = self.contents?.map(|it| repository.content(it).ok());
            UnchangedCode::of(&self.new.as_ref()?.to_string_lossy(), &old?, &new?)
        });
    }
}
