//! The old and new content of the files that a fix changed.

use etio_git::{Change, Commit, File, Repository, Version};
use etio_text::{NOT_TEXT, is_binary};

use crate::{Method, Result};

/// A larger file is almost certainly generated, so the bug was not written there.
const MAX_FILE_SIZE: u64 = 8 << 20;

pub(crate) struct Patch {
    /// The changed files that existed before the fix and can be analysed.
    pub(crate) files: Vec<FilePatch>,
    pub(crate) changes: Vec<Change>,
    pub(crate) warnings: Vec<String>,
}

pub(crate) struct FilePatch {
    /// The file in the fix's parent.
    pub(crate) older: Version,
    pub(crate) old: Vec<u8>,
    /// The content after the fix. It is empty if the fix removes the file.
    pub(crate) new: Vec<u8>,
    pub(crate) is_removed: bool,
}

impl Patch {
    /// Reads the files that `fix` changes. The commit must have a parent.
    pub(crate) fn of(fix: &Commit, repository: &Repository, method: &Method) -> Result<Self> {
        let mut changes = repository.changes_of(fix)?;
        changes.retain(|change| method.takes(change.path()));
        let mut files = Vec::new();
        let mut warnings = Vec::new();
        let mut unreadable = None;
        for change in &changes {
            let Some(old) = &change.old else { continue };
            let problem = match reason_to_skip(old, repository) {
                Some(reason_to_skip) => reason_to_skip,
                None => match repository.contents(change) {
                    Ok((old, new)) if is_binary(&old) || is_binary(&new) => NOT_TEXT.to_owned(),
                    Ok((text, new)) => {
                        let older = Version {
                            commit: fix.parents[0],
                            path: old.path.as_path().into(),
                            content: old.content,
                        };
                        files.push(FilePatch {
                            older,
                            old: text,
                            new,
                            is_removed: change.new.is_none(),
                        });
                        continue;
                    }
                    Err(error) => unreadable.insert(error).to_string(),
                },
            };
            warnings.push(format!("{} is left out: {problem}", old.path.display()));
        }
        if changes.is_empty() && !method.extensions.is_empty() {
            warnings.push("the fix changes no file with one of the given extensions".to_owned());
        }
        match unreadable {
            Some(error) if files.is_empty() => Err(error),
            _ => Ok(Self { files, changes, warnings }),
        }
    }
}

fn reason_to_skip(file: &File, repository: &Repository) -> Option<String> {
    if file.is_submodule() {
        return Some("it is a submodule, and the cause may be inside it".to_owned());
    }
    let is_large = repository.size(file.content).is_ok_and(|size| size > MAX_FILE_SIZE);
    is_large.then(|| format!("the file is larger than {} MiB", MAX_FILE_SIZE >> 20))
}
