//! What files are called today.

use std::collections::{BTreeMap, BTreeSet};

use etio_git::{Change, File, Log, Repository};

use crate::Result;

/// The last name of each of these paths that was renamed in the log, and is gone at its end.
pub(crate) fn last_names(
    paths: impl Iterator<Item = String>,
    log: &Log,
    repository: &Repository,
) -> Result<BTreeMap<String, String>> {
    let Some(newest) = log.commits().last() else { return Ok(BTreeMap::new()) };
    let name = |file: &File| file.path.to_string_lossy().into_owned();
    let present: BTreeSet<_> = repository.files(newest.tree)?.iter().map(name).collect();
    let gone = paths.filter(|path| !present.contains(path));
    // By the name so far, the paths that were asked for.
    let mut followed: BTreeMap<_, _> = gone.map(|path| (path.clone(), vec![path])).collect();
    for commit in log.commits() {
        if followed.keys().all(|path| present.contains(path)) {
            break;
        }
        let [parent] = commit.parents[..] else { continue };
        let removes_one = |change: &Change| {
            change.new.is_none() && followed.contains_key(&*change.path().to_string_lossy())
        };
        // Looking for renames reads every added and removed file, so it waits for a reason.
        let changes = repository.changes_in_place(repository.commit(parent)?.tree, commit.tree)?;
        if !changes.iter().any(removes_one) {
            continue;
        }
        for change in repository.changes_of(commit)? {
            if let (Some(old), Some(new)) = (&change.old, &change.new)
                && let Some(paths) = followed.remove(&name(old))
            {
                followed.entry(name(new)).or_default().extend(paths);
            }
        }
    }
    let pairs =
        |(last, paths): (String, Vec<String>)| paths.into_iter().map(move |it| (it, last.clone()));
    Ok(followed.into_iter().flat_map(pairs).collect())
}
