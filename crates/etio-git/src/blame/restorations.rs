//! Finds the source of code that was removed and that a later commit put back.

use super::history_cache::HistoryCache;
use super::location::Version;
use crate::error::Result;

/// How many versions of its file are searched for the lines that a revert brings back.
const MAX_VERSIONS: usize = 10;
/// How many commits are searched for an earlier file at the path of a new one.
const MAX_COMMITS: usize = 20;
const MAX_COMMITS_FOR_A_REVERT: usize = 1000;

/// The earlier versions that may already have had the new lines of `version`, newest first. `older`
/// is the file in the first parent that has it.
pub(super) fn sources(
    cache: &HistoryCache,
    version: &Version,
    older: Option<&Version>,
) -> Result<Vec<Version>> {
    let is_revert = cache.repository().commit(version.commit)?.reverted().is_some();
    let Some(older) = older else {
        let max_commits = if is_revert { MAX_COMMITS_FOR_A_REVERT } else { MAX_COMMITS };
        return Ok(Vec::from_iter(before_removal(cache, version, max_commits)?));
    };
    let mut versions: Vec<Version> = Vec::new();
    while is_revert && versions.len() < MAX_VERSIONS {
        let changed = cache.last_change(versions.last().unwrap_or(older))?;
        let Some(earlier) = cache.before(&changed)?.into_iter().next() else { break };
        versions.push(earlier);
    }
    Ok(versions)
}

/// The last file that had the path of a newly created one, searching along first parents.
fn before_removal(
    cache: &HistoryCache,
    created: &Version,
    max_commits: usize,
) -> Result<Option<Version>> {
    let mut commit = created.commit;
    for _ in 0..=max_commits {
        let Some(&parent) = cache.parents(commit)?.first() else { break };
        if commit != created.commit && cache.changes_path(commit, &created.path)? {
            return cache.version(parent, &created.path);
        }
        commit = parent;
    }
    Ok(None)
}
