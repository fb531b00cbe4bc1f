//! Searches earlier changes for the fix's names and lines. This finds what blame cannot: a line
//! that was deleted, and a cause in another file.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use etio_git::{Change, Commit, Id};
use etio_text::{Hunk, Spacing};
use rustc_hash::FxHashSet;

use super::evidence::{Evidence, EvidenceByCommit};
use super::sites::{Clues, Place, Site, Sites};
use super::terms::Terms;
use super::words::{self, Key, key, sorted, surplus};
use crate::{Result, Tracer};

pub(super) const FILE_VERSIONS: usize = 40;
const SIDE_FILE_VERSIONS: usize = 8;
const RECENT_COMMITS: usize = 20;
const MAX_FILES_OF_A_RECENT_COMMIT: usize = 8;
const MAX_FILES_FOR_BALANCE: usize = 20;
const IMBALANCE: f32 = 0.02;
const MAX_OTHER_FILE_BYTES: u64 = 128 << 10;
const MAX_FILE_BYTES: usize = 2 << 20;

/// One change to one file. Its lists are sorted.
#[derive(Default)]
pub(crate) struct ChangeIndex {
    pub(super) added_names: Box<[Key]>,
    pub(super) removed_names: Box<[Key]>,
    /// Of those names.
    pub(super) terms: Terms,
    lost_lines: Box<[Key]>,
    new_lines: Box<[Key]>,
    added: usize,
    pub(super) removed: usize,
    /// The words of code that it adds, and those that it removes.
    words: [usize; 2],
}

/// Empty for a file that is missing, binary or very large.
pub(super) fn index_between(tracer: &Tracer, old: Option<Id>, new: Option<Id>) -> Arc<ChangeIndex> {
    if let Some(known) = tracer.change_indexes.get(&[old, new]) {
        return known.clone();
    }
    let index = Arc::new(read(tracer, old, new).unwrap_or_default());
    tracer.change_indexes.insert([old, new], index.clone());
    index
}

fn index_of(tracer: &Tracer, change: &Change) -> Arc<ChangeIndex> {
    let [old, new] = [&change.old, &change.new].map(|side| side.as_ref().map(|file| file.content));
    index_between(tracer, old, new)
}

fn read(tracer: &Tracer, old: Option<Id>, new: Option<Id>) -> Option<ChangeIndex> {
    let text = |id: Option<Id>| {
        let Some(id) = id else { return Some(Arc::default()) };
        tracer
            .annals
            .text(id)
            .ok()
            .filter(|text| text.len() <= MAX_FILE_BYTES && !etio_text::is_binary(text))
    };
    let (old_text, new_text) = (text(old)?, text(new)?);
    let hunks = match old.zip(new) {
        Some((old, new)) => tracer.annals.hunks(old, new, Spacing::Ignored).ok()?,
        None => etio_text::git_hunks(&old_text, &new_text, Spacing::Counts).into(),
    };
    let (removed, added) = (
        pick(&old_text, hunks.iter().map(|h| h.old.clone())),
        pick(&new_text, hunks.iter().map(|h| h.new.clone())),
    );
    let names = |lines: &[&[u8]]| sorted(lines.iter().flat_map(|line| words::names(line)).map(key));
    let keys = |lines: &[&[u8]]| sorted(lines.iter().filter_map(|line| words::line_key(line)));
    let (before, after) = (names(&removed), names(&added));
    let (old_keys, new_keys) = (keys(&removed), keys(&added));
    let (added_names, removed_names) = (surplus(&after, &before), surplus(&before, &after));
    let mut unseen = FxHashSet::from_iter(added_names.iter().chain(&removed_names).copied());
    let all_names = added.iter().chain(&removed).flat_map(|line| words::names(line));
    Some(ChangeIndex {
        terms: Terms::of_words(all_names.filter(|name| unseen.remove(&key(name)))),
        added_names: added_names.into(),
        removed_names: removed_names.into(),
        lost_lines: surplus(&old_keys, &new_keys).into(),
        new_lines: surplus(&new_keys, &old_keys).into(),
        words: [&added, &removed].map(|lines| lines.iter().map(|line| words::in_code(line)).sum()),
        added: added.len(),
        removed: removed.len(),
    })
}

/// Whether the whole commit puts in as much code as it takes out, as a move, a renaming or a
/// reformatting does. A copy does not.
pub(super) fn keeps_balance(tracer: &Tracer, commit: Id) -> bool {
    let changes = tracer.changes(commit).unwrap_or_default();
    let (mut added, mut removed) = (0, 0);
    for change in changes.iter().take(MAX_FILES_FOR_BALANCE) {
        let [more, fewer] = index_of(tracer, change).words;
        (added, removed) = (added + more, removed + fewer);
    }
    added.abs_diff(removed) as f32 <= IMBALANCE * removed as f32
}

/// The lines in these sorted ranges.
fn pick(text: &[u8], ranges: impl Iterator<Item = Range<usize>>) -> Vec<&[u8]> {
    let (mut lines, mut next) = (etio_text::lines(text), 0);
    let wanted = ranges.flatten().map(|line| line - std::mem::replace(&mut next, line + 1));
    wanted.filter_map(|gap| lines.nth(gap)).collect()
}

impl Evidence {
    fn take(&mut self, index: &ChangeIndex, clues: &Clues) {
        let is_clue = |name: &&Key| clues.names.contains_key(name);
        self.added_names.extend(index.added_names.iter().filter(is_clue));
        self.removed_names.extend(index.removed_names.iter().filter(is_clue));
        let in_fix =
            |lines: &[Key]| lines.iter().filter(|line| clues.added_lines.contains(line)).count();
        self.restored_lines += in_fix(&index.lost_lines);
        self.repeated_lines += in_fix(&index.new_lines);
        self.added_lines += index.added;
        self.removed_lines += index.removed;
    }

    /// `places` are in the new side of `hunks`.
    fn measure(&mut self, hunks: &[Hunk], places: &[Place]) {
        let is_in = |hunk: &Hunk, place: &Place| {
            hunk.new.start < place.function.end && place.function.start < hunk.new.end
        };
        for place in places {
            let Some(least) = hunks.iter().map(|hunk| gap(hunk, &place.lines)).min() else {
                return;
            };
            self.gap = Some(self.gap.map_or(least, |known| known.min(least)));
            self.nearness += 1.0 / (1.0 + least as f32 / 4.0);
            self.functions += usize::from(hunks.iter().any(|hunk| is_in(hunk, place)));
        }
        for hunk in hunks.iter().filter(|hunk| places.iter().any(|place| is_in(hunk, place))) {
            self.function_lines =
                [self.function_lines[0] + hunk.new.len(), self.function_lines[1] + hunk.old.len()];
        }
    }
}

/// How many lines lie between the new side of a hunk and these lines.
fn gap(hunk: &Hunk, lines: &Range<usize>) -> usize {
    hunk.new.start.saturating_sub(lines.end).max(lines.start.saturating_sub(hunk.new.end))
}

/// Whether a file that the fix does not touch is worth reading.
pub(super) fn is_small(tracer: &Tracer, change: &Change) -> bool {
    let size = change.new.as_ref().and_then(|file| tracer.repository().size(file.content).ok());
    size.is_some_and(|size| size <= MAX_OTHER_FILE_BYTES)
}

/// The commits behind the last so many versions of a file, without reading those.
pub(super) fn commits_of_file(tracer: &Tracer, site: &Site, versions: usize) -> Result<Vec<Id>> {
    let annals = &tracer.annals;
    let mut pending = BTreeSet::from([(0, annals.last_change(&site.file.older)?)]);
    let mut commits = Vec::new();
    while let Some((_, version)) = pending.pop_last().filter(|_| commits.len() < versions) {
        commits.push(version.commit);
        for older in annals.before(&version)? {
            let changed = annals.last_change(&older)?;
            pending.insert((annals.time(changed.commit)?, changed));
        }
    }
    Ok(commits)
}

/// Where the places were before a change. One that lies wholly in new lines was nowhere.
fn places_before(places: &[Place], hunks: &[Hunk]) -> Vec<Place> {
    let line =
        |line: usize| match hunks[..hunks.partition_point(|hunk| hunk.new.start < line)].last() {
            None => line,
            Some(hunk) if line < hunk.new.end => {
                (hunk.old.start + line - hunk.new.start).min(hunk.old.end)
            }
            Some(hunk) => hunk.old.end + line - hunk.new.end,
        };
    let range = |lines: &Range<usize>| line(lines.start)..line(lines.end);
    let is_new = |it: &Place| {
        hunks.iter().any(|hunk| {
            hunk.old.is_empty() && hunk.new.start < it.lines.start && it.lines.end < hunk.new.end
        })
    };
    places
        .iter()
        .filter(|it| !is_new(it))
        .map(|it| Place { lines: range(&it.lines), function: range(&it.function) })
        .collect()
}

/// The last changes to a file of the fix, with the fix's places carried back through them.
pub(super) fn read_file_history(
    tracer: &Tracer,
    site: &Site,
    clues: &Clues,
    by_commit: &mut EvidenceByCommit,
) -> Result<()> {
    let (annals, most) =
        (&tracer.annals, if site.is_side { SIDE_FILE_VERSIONS } else { FILE_VERSIONS });
    let mut pending =
        BTreeMap::from([((0, annals.last_change(&site.file.older)?), site.places.clone())]);
    let is_about_spacing = site.targets.values().any(|target| target.repunctuation.is_some());
    let spacing = if is_about_spacing { Spacing::Counts } else { Spacing::Ignored };
    let mut age = 0;
    while let Some(((_, version), places)) = pending.pop_last().filter(|_| age < most) {
        let (olders, mut hunks) =
            (annals.before(&version)?, Arc::from([Hunk { old: 0..0, new: 0..u32::MAX as usize }]));
        for older in &olders {
            let changed = annals.last_change(older)?;
            hunks = annals.hunks(older.content, version.content, spacing).unwrap_or_default();
            pending
                .entry((annals.time(changed.commit)?, changed))
                .or_insert_with(|| places_before(&places, &hunks));
        }
        if olders.len() < 2 {
            let evidence = by_commit.entry(version.commit).or_default();
            let old = olders.first().map(|older| older.content);
            evidence.take(&index_between(tracer, old, Some(version.content)), clues);
            // Lines are compared without their order and their white space, but whole files are not.
            let is_undone = |old| annals.text(old).is_ok_and(|text| *text == site.file.new);
            if !site.is_side && old.is_some_and(is_undone) {
                evidence.restored_lines =
                    evidence.restored_lines.max(clues.added_lines.len()).max(1);
            }
            evidence.measure(&hunks, &places);
            evidence.files.insert(version.path.to_string_lossy().into_owned());
            if !site.is_side {
                evidence.file_age = Some(evidence.file_age.map_or(age, |known| known.min(age)));
                evidence.creates_file |= old.is_none();
                evidence.versions.entry(version.clone()).or_default();
            }
            age += 1;
        }
    }
    Ok(())
}

/// A conflict that is resolved wrongly loses lines of one side, and no history of the file shows it.
fn read_merge(
    tracer: &Tracer,
    merge: &Commit,
    age: usize,
    sites: &Sites,
    by_commit: &mut EvidenceByCommit,
) -> Result<()> {
    if by_commit.values().any(|evidence| evidence.restored_lines > 0) {
        return Ok(());
    }
    let annals = &tracer.annals;
    for site in sites.files.iter().filter(|site| !site.is_side) {
        let Some(merged) = annals.version(merge.id, &site.file.older.path)? else { continue };
        for &parent in &merge.parents {
            let older = annals.version(parent, &merged.path)?;
            let Some(older) = older.filter(|it| it.content != merged.content) else { continue };
            let index = index_between(tracer, Some(older.content), Some(merged.content));
            if !index.lost_lines.iter().any(|line| sites.clues.added_lines.contains(line)) {
                continue;
            }
            let evidence = by_commit.entry(merge.id).or_default();
            evidence.take(&index, &sites.clues);
            evidence.files.insert(merged.path.to_string_lossy().into_owned());
            evidence.versions.insert(merged.clone(), Some(older.content));
            evidence.age = Some(age);
            if merged.content == site.file.older.content {
                let hunks = annals.hunks(older.content, merged.content, Spacing::Ignored)?;
                evidence.measure(&hunks, &site.places);
                evidence.file_age = Some(0);
            }
        }
    }
    Ok(())
}

/// The last commits before the fix, in the files that it does not touch.
pub(super) fn read_recent_commits(
    tracer: &Tracer,
    fix: &Commit,
    sites: &Sites,
    by_commit: &mut EvidenceByCommit,
) -> Result<()> {
    let parent = tracer.repository().commit(fix.parents[0])?;
    let mut pending = BTreeMap::from([((parent.time, parent.id), parent)]);
    let mut age = 0;
    while let Some((_, commit)) = pending.pop_last().filter(|_| age < RECENT_COMMITS) {
        for &parent in &commit.parents {
            let parent = tracer.repository().commit(parent)?;
            pending.insert((parent.time, parent.id), parent);
        }
        if commit.parents.len() > 1 {
            read_merge(tracer, &commit, age, sites, by_commit)?;
        }
        if commit.parents.len() > 1
            || by_commit.get(&commit.id).is_some_and(|known| known.age.is_some())
        {
            continue;
        }
        let evidence = by_commit.entry(commit.id).or_default();
        evidence.age = Some(age);
        age += 1;
        let changes = tracer.changes(commit.id).unwrap_or_default();
        let others = changes.iter().filter(|change| {
            !sites.files.iter().any(|site| *site.file.older.path == *change.path())
        });
        for change in others.filter(|it| is_small(tracer, it)).take(MAX_FILES_OF_A_RECENT_COMMIT) {
            let known = evidence.added_names.len() + evidence.removed_names.len();
            evidence.take(&index_of(tracer, change), &sites.clues);
            if evidence.added_names.len() + evidence.removed_names.len() > known {
                evidence.files.insert(change.path().to_string_lossy().into_owned());
            }
        }
    }
    Ok(())
}
