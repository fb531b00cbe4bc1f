//! Code that was removed, and that a commit put back.

use super::{Annals, Result, Version};

/// How many versions of its file are searched for the lines that a revert brings back.
const MAX_VERSIONS: usize = 10;
/// How many commits are searched for an earlier file at the path of a new one.
const MAX_COMMITS: usize = 20;
const MAX_COMMITS_FOR_A_REVERT: usize = 1000;

/// The earlier versions in which the new lines of this one may have stood, the newest first.
/// `older` is the file in the first parent that has it.
pub(super) fn sources(
    annals: &Annals,
    version: &Version,
    older: Option<&Version>,
) -> Result<Vec<Version>> {
    let is_revert = annals.repository().commit(version.commit)?.reverted().is_some();
    let Some(older) = older else {
        let reach = if is_revert { MAX_COMMITS_FOR_A_REVERT } else { MAX_COMMITS };
        return Ok(Vec::from_iter(before_removal(annals, version, reach)?));
    };
    let mut versions: Vec<Version> = Vec::new();
    while is_revert && versions.len() < MAX_VERSIONS {
        let changed = annals.last_change(versions.last().unwrap_or(older))?;
        let Some(earlier) = annals.before(&changed)?.into_iter().next() else { break };
        versions.push(earlier);
    }
    Ok(versions)
}

/// The last file at the path of a new one, along first parents.
fn before_removal(annals: &Annals, created: &Version, reach: usize) -> Result<Option<Version>> {
    let mut commit = created.commit;
    for _ in 0..=reach {
        let Some(&parent) = annals.parents(commit)?.first() else { break };
        if commit != created.commit && annals.changes_path(commit, &created.path)? {
            return annals.version(parent, &created.path);
        }
        commit = parent;
    }
    Ok(None)
}
