//! What a fix changed.

use etio_git::{Change, Commit, File, Repository, Version};
use etio_text::is_binary;

use crate::{Method, Result};

/// A larger file is generated, and no place for a bug that somebody wrote.
const MAX_FILE_SIZE: u64 = 8 << 20;

pub(crate) struct Patch {
    /// Those that were there before.
    pub(crate) files: Vec<FilePatch>,
    pub(crate) changes: Vec<Change>,
    pub(crate) warnings: Vec<String>,
}

pub(crate) struct FilePatch {
    /// In the fix's parent.
    pub(crate) older: Version,
    pub(crate) old: Vec<u8>,
    /// Empty if the fix removes the file.
    pub(crate) new: Vec<u8>,
    pub(crate) is_removed: bool,
}

impl Patch {
    /// `fix` must have a parent.
    pub(crate) fn of(fix: &Commit, repository: &Repository, method: &Method) -> Result<Self> {
        let mut changes = repository.changes_of(fix)?;
        changes.retain(|change| method.takes(change.path()));
        let (mut files, mut warnings, mut unreadable) = (Vec::new(), Vec::new(), None);
        for change in &changes {
            let Some(old) = &change.old else { continue };
            let problem = match obstacle(old, repository) {
                Some(obstacle) => obstacle,
                None => match repository.contents(change) {
                    Ok((old, new)) if is_binary(&old) || is_binary(&new) => {
                        "it is binary".to_owned()
                    }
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
            warnings.push("none of its files has one of the endings asked for".to_owned());
        }
        unreadable.filter(|_| files.is_empty()).map_or(Ok(Self { files, changes, warnings }), Err)
    }
}

fn obstacle(file: &File, repository: &Repository) -> Option<String> {
    if file.is_submodule() {
        return Some("it is a submodule, where the cause may lie".to_owned());
    }
    let is_large = repository.size(file.content).is_ok_and(|size| size > MAX_FILE_SIZE);
    is_large.then(|| format!("it has over {} MiB", MAX_FILE_SIZE >> 20))
}
