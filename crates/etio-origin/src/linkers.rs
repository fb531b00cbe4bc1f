//! Which commits of a fixing set lead to the cause: the features of Petrulio and others' Table VI.

use std::collections::BTreeMap;

use etio_git::Id;

use crate::{Result, Tracer};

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

/// For each commit of a set, which must come oldest first.
pub(crate) fn linker_features(tracer: &Tracer, set: &[Id]) -> Result<Vec<Vec<f32>>> {
    let commits = set.iter().map(|&id| tracer.changes(id)).collect::<Result<Vec<_>>>()?;
    let mut touches = BTreeMap::new();
    for change in commits.iter().flat_map(|changes| changes.iter()) {
        *touches.entry(change.path()).or_insert(0) += 1;
    }
    let sizes: Vec<_> = set.iter().map(|&id| tracer.size(id)).collect();
    let (all_added, all_removed) =
        (sizes.iter().map(|s| s.0).sum(), sizes.iter().map(|s| s.1).sum());
    let share = |part: usize, whole: usize| part as f32 / whole.max(1) as f32;
    let rows =
        commits.iter().zip(&sizes).enumerate().map(|(place, (changes, &(added, removed)))| {
            vec![
                added as f32,
                removed as f32,
                changes.len() as f32,
                share(added, all_added),
                share(removed, all_removed),
                share(changes.len(), touches.len()),
                share(place, set.len() - 1),
                f32::from(changes.iter().any(|change| touches[change.path()] > 1)),
            ]
        });
    Ok(rows.collect())
}
