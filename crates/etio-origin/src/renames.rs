//! Follows files through renames to their latest names.

use std::collections::BTreeSet;

use etio_git::{Change, File, Id, Log, Repository};

use crate::Result;

/// The renames of some files, in the order of a log.
#[derive(Default)]
pub(crate) struct Renames {
    renames: Vec<Rename>,
    /// The files at the end of the log.
    present: BTreeSet<String>,
}

struct Rename {
    position: usize,
    old: String,
    new: String,
}

impl Renames {
    pub(crate) fn of(
        mut paths: BTreeSet<String>,
        log: &Log,
        repository: &Repository,
    ) -> Result<Self> {
        let Some(newest) = log.commits().last().filter(|_| !paths.is_empty()) else {
            return Ok(Self::default());
        };
        let name = |file: &File| file.path.to_string_lossy().into_owned();
        let present = repository.files(newest.tree)?.iter().map(name).collect();
        let mut renames = Vec::new();
        for (position, commit) in log.commits().iter().enumerate() {
            let Some(&parent) = commit.parents.first() else { continue };
            let removes_one = |change: &Change| {
                change.new.is_none() && paths.contains(&*change.path().to_string_lossy())
            };
            // Rename detection reads every added and removed file, so it runs only for a commit
            // that removes one of the paths.
            let before = repository.commit(parent)?.tree;
            if !repository.changes_without_renames(before, commit.tree)?.iter().any(removes_one) {
                continue;
            }
            for change in repository.changes_of(commit)? {
                if let (Some(old), Some(new)) = (&change.old, &change.new)
                    && old.path != new.path
                    && paths.contains(&name(old))
                {
                    paths.insert(name(new));
                    renames.push(Rename { position, old: name(old), new: name(new) });
                }
            }
        }
        Ok(Self { renames, present })
    }

    /// The latest name of the file that `commit` has at `path`. Only later renames count, because
    /// another file may have had the same path before.
    pub(crate) fn last_name<'a>(&'a self, path: &'a str, commit: Id, log: &Log) -> &'a str {
        let from = |first: usize| {
            let later = self.renames.iter().filter(|rename| rename.position >= first);
            later.fold(path, |name, rename| if rename.old == name { &rename.new } else { name })
        };
        let name = from(log.position(commit).map_or(0, |position| position + 1));
        // A commit on a branch may use a name that the main line has changed already.
        if self.present.contains(name) { name } else { from(0) }
    }
}
