//! What a commit did, line by line for the files that the tests ran.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use etio_git::{Change, File, GitError, Id, Repository};
use etio_text::{Hunk, LineDiff, Purpose};

use super::HistorySource;
use super::syntax::Sameness;

pub(crate) struct Edit {
    pub(crate) old: Option<PathBuf>,
    pub(crate) new: Option<PathBuf>,
    /// Empty for a file that is not watched, or cannot be read.
    pub(crate) hunks: Vec<EditedLines>,
    /// Of the old and the new file, if there are hunks between them.
    contents: Option<[Id; 2]>,
    sameness: OnceCell<Option<Sameness>>,
}

#[derive(Clone)]
pub(crate) struct EditedLines {
    pub(crate) hunk: Hunk,
    /// By the look of it, only layout and comments differ.
    pub(crate) is_cosmetic: bool,
}

/// Files to follow back through history, by their names in the revision reached.
#[derive(Clone)]
pub(crate) struct Watched(pub(crate) HashSet<PathBuf>);

impl Watched {
    /// The edits from the older tree to the newer one.
    pub(crate) fn step_back(
        &mut self,
        source: &dyn HistorySource,
        newer: Id,
        older: Id,
    ) -> Result<Vec<Edit>, GitError> {
        let is_watched =
            |change: &Change| change.new.as_ref().is_some_and(|new| self.0.contains(&new.path));
        let (repository, read_ahead) = (source.repository(), source.read_ahead());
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
            let (old, new) = (path(change.old), path(change.new));
            edits.push(Edit { old, new, hunks, contents, sameness: OnceCell::new() });
        }
        self.0.extend(older_names);
        Ok(edits)
    }
}

/// Whether a watched file that seems new may be one that seems removed. Looking for moves reads every
/// added and removed file, so it waits for this reason.
pub(super) fn may_hide_a_move(changes: &[Change], is_watched: impl Fn(&Change) -> bool) -> bool {
    changes.iter().any(|change| change.old.is_none() && is_watched(change))
        && changes.iter().any(|change| change.new.is_none())
}

impl Edit {
    /// Between two texts of one file.
    pub(crate) fn between(path: &Path, old: &[u8], new: &[u8]) -> Self {
        let (path, hunks) = (Some(path.to_owned()), edited_lines(old, new));
        Self { old: path.clone(), new: path, hunks, contents: None, sameness: OnceCell::new() }
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.old.iter().chain(&self.new).map(PathBuf::as_path)
    }

    pub(crate) fn changes_no_code(&self) -> bool {
        (self.old == self.new && self.sameness().is_some_and(|it| it.is_whole))
            || self.paths().all(|path| Purpose::of(path) == Purpose::Prose)
    }

    /// Known once the syntax is compared.
    pub(crate) fn sameness(&self) -> Option<&Sameness> {
        self.sameness.get()?.as_ref()
    }

    pub(crate) fn compare_syntax(&self, repository: &Repository) {
        self.sameness.get_or_init(|| {
            let [old, new] = self.contents?.map(|it| repository.content(it).ok());
            Sameness::of(&self.new.as_ref()?.to_string_lossy(), &old?, &new?)
        });
    }
}

pub(super) fn edited_lines(old: &[u8], new: &[u8]) -> Vec<EditedLines> {
    let diff = LineDiff::new(old, new);
    let edited = |hunk: &Hunk| {
        let (old, new) = (&diff.old_lines()[hunk.old.clone()], &diff.new_lines()[hunk.new.clone()]);
        let is_cosmetic = substance(old).eq(substance(new));
        EditedLines { hunk: hunk.clone(), is_cosmetic }
    };
    diff.hunks().iter().map(edited).collect()
}

/// The text less what formatters and comments change. It only lowers a weight, so rough will do.
fn substance<'a>(lines: &'a [&'a [u8]]) -> impl Iterator<Item = &'a u8> {
    let is_comment = |line: &[u8]| [&b"#"[..], b"//"].iter().any(|mark| line.starts_with(mark));
    let code = lines.iter().map(|line| line.trim_ascii()).filter(move |line| !is_comment(line));
    code.flatten().filter(|byte| !byte.is_ascii_whitespace() && !b"\"',()".contains(byte))
}
