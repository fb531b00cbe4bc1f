//! Searches earlier changes for the fix's names and lines. This finds causes that blame cannot: a
//! deleted line, or a change in another file.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use etio_git::{Change, Commit, Id};
use etio_text::{Hunk, Whitespace};

use super::evidence::EvidenceByCommit;
use super::fix_scope::FixScope;
use super::fixed_file::{FixedFile, HunkLocation};
use super::search_terms::SearchTerms;
use crate::Result;
use crate::cached_repository::CachedRepository;

pub(super) const MAX_FILE_VERSIONS: usize = 40;
const MAX_AUXILIARY_FILE_VERSIONS: usize = 8;
const MAX_RECENT_COMMITS: usize = 20;
const MAX_FILES_OF_A_RECENT_COMMIT: usize = 8;
const MAX_OTHER_FILE_BYTES: u64 = 128 << 10;

/// Whether a file that the fix does not touch is worth reading.
pub(super) fn is_small(cache: &CachedRepository, change: &Change) -> bool {
    let size = change.new.as_ref().and_then(|file| cache.repository().size(file.content).ok());
    size.is_some_and(|size| size <= MAX_OTHER_FILE_BYTES)
}

/// The commits that made the last `versions` versions of a file. No file content is read.
pub(super) fn commits_of_file(
    cache: &CachedRepository,
    fixed_file: &FixedFile,
    versions: usize,
) -> Result<Vec<Id>> {
    let history = &cache.history;
    let mut pending = BTreeSet::from([(0, history.last_change(&fixed_file.file.older)?)]);
    let mut commits = Vec::new();
    while let Some((_, version)) = pending.pop_last().filter(|_| commits.len() < versions) {
        commits.push(version.commit);
        for older in history.before(&version)? {
            let changed = history.last_change(&older)?;
            pending.insert((history.time(changed.commit)?, changed));
        }
    }
    Ok(commits)
}

/// Maps the fix's locations to the old side of a change. A location that lies wholly inside
/// inserted lines is dropped.
fn locations_before(locations: &[HunkLocation], hunks: &[Hunk]) -> Vec<HunkLocation> {
    let line =
        |line: usize| match hunks[..hunks.partition_point(|hunk| hunk.new.start < line)].last() {
            None => line,
            Some(hunk) if line < hunk.new.end => {
                (hunk.old.start + line - hunk.new.start).min(hunk.old.end)
            }
            Some(hunk) => hunk.old.end + line - hunk.new.end,
        };
    let range = |lines: &Range<usize>| line(lines.start)..line(lines.end);
    let is_new = |it: &HunkLocation| {
        hunks.iter().any(|hunk| {
            hunk.old.is_empty() && hunk.new.start < it.lines.start && it.lines.end < hunk.new.end
        })
    };
    locations
        .iter()
        .filter(|it| !is_new(it))
        .map(|it| HunkLocation { lines: range(&it.lines), function: range(&it.function) })
        .collect()
}

/// Gathers evidence from the last changes to a fixed file, mapping the fix's locations back through
/// each change.
pub(super) fn read_file_history(
    cache: &CachedRepository,
    fixed_file: &FixedFile,
    search_terms: &SearchTerms,
    by_commit: &mut EvidenceByCommit,
) -> Result<()> {
    let history = &cache.history;
    let max_versions =
        if fixed_file.is_auxiliary { MAX_AUXILIARY_FILE_VERSIONS } else { MAX_FILE_VERSIONS };
    let mut pending = BTreeMap::from([(
        (0, history.last_change(&fixed_file.file.older)?),
        fixed_file.locations.clone(),
    )]);
    let fix_changes_separators =
        fixed_file.targets.values().any(|target| target.separator_change.is_some());
    let whitespace =
        if fix_changes_separators { Whitespace::Significant } else { Whitespace::Ignored };
    let mut age = 0;
    while let Some(((_, version), locations)) = pending.pop_last().filter(|_| age < max_versions) {
        let parent_versions = history.before(&version)?;
        // A commit that creates the file adds all of its lines.
        let mut hunks = Arc::from([Hunk { old: 0..0, new: 0..u32::MAX as usize }]);
        for older in &parent_versions {
            let changed = history.last_change(older)?;
            hunks = history.hunks(older.content, version.content, whitespace).unwrap_or_default();
            pending
                .entry((history.time(changed.commit)?, changed))
                .or_insert_with(|| locations_before(&locations, &hunks));
        }
        if parent_versions.len() < 2 {
            let evidence = by_commit.entry(version.commit).or_default();
            let old = parent_versions.first().map(|older| older.content);
            evidence.add_change(&cache.change_index(old, Some(version.content)), search_terms);
            // Comparing lines ignores their order and white space, so also check whether the fix
            // restores the whole file.
            let is_reverted =
                |old| history.text(old).is_ok_and(|text| *text == fixed_file.file.new);
            if !fixed_file.is_auxiliary && old.is_some_and(is_reverted) {
                evidence.restored_lines =
                    evidence.restored_lines.max(search_terms.added_lines.len()).max(1);
            }
            evidence.add_distances(&hunks, &locations);
            evidence.files.insert(version.path.to_string_lossy().into_owned());
            if !fixed_file.is_auxiliary {
                evidence.file_age = Some(evidence.file_age.map_or(age, |known| known.min(age)));
                evidence.creates_file |= old.is_none();
                evidence.versions.entry(version.clone()).or_default();
            }
            age += 1;
        }
    }
    Ok(())
}

/// Looks for lines that a merge lost and the fix restores. A wrongly resolved conflict drops lines
/// of one side, and the file's history does not show that.
fn read_merge(
    cache: &CachedRepository,
    merge: &Commit,
    age: usize,
    scope: &FixScope,
    by_commit: &mut EvidenceByCommit,
) -> Result<()> {
    if by_commit.values().any(|evidence| evidence.restored_lines > 0) {
        return Ok(());
    }
    let history = &cache.history;
    for fixed_file in scope.files.iter().filter(|fixed_file| !fixed_file.is_auxiliary) {
        let Some(merged) = history.version(merge.id, &fixed_file.file.older.path)? else {
            continue;
        };
        for &parent in &merge.parents {
            let older = history.version(parent, &merged.path)?;
            let Some(older) = older.filter(|it| it.content != merged.content) else { continue };
            let index = cache.change_index(Some(older.content), Some(merged.content));
            if !index.lost_lines.iter().any(|line| scope.search_terms.added_lines.contains(line)) {
                continue;
            }
            let evidence = by_commit.entry(merge.id).or_default();
            evidence.add_change(&index, &scope.search_terms);
            evidence.files.insert(merged.path.to_string_lossy().into_owned());
            evidence.versions.insert(merged.clone(), Some(older.content));
            evidence.age = Some(age);
            if merged.content == fixed_file.file.older.content {
                let hunks = history.hunks(older.content, merged.content, Whitespace::Ignored)?;
                evidence.add_distances(&hunks, &fixed_file.locations);
                evidence.file_age = Some(0);
            }
        }
    }
    Ok(())
}

/// Gathers evidence from the last commits before the fix, in the files that the fix does not touch.
pub(super) fn read_recent_commits(
    cache: &CachedRepository,
    fix: &Commit,
    scope: &FixScope,
    by_commit: &mut EvidenceByCommit,
) -> Result<()> {
    let parent = cache.repository().commit(fix.parents[0])?;
    let mut pending = BTreeMap::from([((parent.time, parent.id), parent)]);
    let mut age = 0;
    while let Some((_, commit)) = pending.pop_last().filter(|_| age < MAX_RECENT_COMMITS) {
        for &parent in &commit.parents {
            let parent = cache.repository().commit(parent)?;
            pending.insert((parent.time, parent.id), parent);
        }
        if commit.parents.len() > 1 {
            read_merge(cache, &commit, age, scope, by_commit)?;
        }
        if commit.parents.len() > 1
            || by_commit.get(&commit.id).is_some_and(|known| known.age.is_some())
        {
            continue;
        }
        let evidence = by_commit.entry(commit.id).or_default();
        evidence.age = Some(age);
        age += 1;
        let changes = cache.changes(commit.id).unwrap_or_default();
        let others = changes.iter().filter(|change| {
            !scope.files.iter().any(|fixed_file| *fixed_file.file.older.path == *change.path())
        });
        for change in others.filter(|it| is_small(cache, it)).take(MAX_FILES_OF_A_RECENT_COMMIT) {
            let known = evidence.added_names.len() + evidence.removed_names.len();
            evidence.add_change(&cache.index_of(change), &scope.search_terms);
            if evidence.added_names.len() + evidence.removed_names.len() > known {
                evidence.files.insert(change.path().to_string_lossy().into_owned());
            }
        }
    }
    Ok(())
}
