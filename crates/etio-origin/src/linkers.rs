//! The features that predict which commits of a fixing set are "good linkers", meaning that SZZ
//! leads from them to the cause. They are those of Table VI of Petrulio and others.

use std::collections::BTreeMap;

use etio_git::Id;

use crate::Result;
use crate::cached_repository::CachedRepository;

/// The names of the features. The prefix `cs-` marks a value that is relative to the whole
/// commit-set.
pub const LINKER_FEATURES: [&str; 8] = [
    "addition",
    "deletion",
    "files",
    "cs-addition",
    "cs-deletion",
    "cs-files",
    "order",
    "cs-shared-files",
];

/// The features of each commit of a set. The commits must be ordered oldest first.
pub(crate) fn linker_features(cache: &CachedRepository, set: &[Id]) -> Result<Vec<Vec<f32>>> {
    let commits = set.iter().map(|&id| cache.changes(id)).collect::<Result<Vec<_>>>()?;
    let mut commits_by_path = BTreeMap::new();
    for change in commits.iter().flat_map(|changes| changes.iter()) {
        *commits_by_path.entry(change.path()).or_insert(0) += 1;
    }
    let sizes: Vec<_> = set.iter().map(|&id| cache.size(id)).collect();
    let all_added = sizes.iter().map(|(added, _)| added).sum();
    let all_removed = sizes.iter().map(|(_, removed)| removed).sum();
    let share = |part: usize, whole: usize| part as f32 / whole.max(1) as f32;
    let rows =
        commits.iter().zip(&sizes).enumerate().map(|(position, (changes, &(added, removed)))| {
            vec![
                added as f32,
                removed as f32,
                changes.len() as f32,
                share(added, all_added),
                share(removed, all_removed),
                share(changes.len(), commits_by_path.len()),
                share(position, set.len() - 1),
                f32::from(changes.iter().any(|change| commits_by_path[change.path()] > 1)),
            ]
        });
    Ok(rows.collect())
}
