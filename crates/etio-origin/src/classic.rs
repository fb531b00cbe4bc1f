//! The published variants of SZZ, with the same results as pyszz.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use etio_core::counted;
use etio_git::{BlameOptions, Commit, Id, LineChange, LineLocation, Moves};
use etio_text::Whitespace;

use crate::cached_repository::CachedRepository;
use crate::outline::Outline;
use crate::patch::{FilePatch, Patch};
use crate::{Algorithm, Candidate, Method, Reason, Result};

type Blamed = BTreeMap<Id, BlamedLines>;

/// The lines that the fix removes and that blame attributes to one commit.
#[derive(Default)]
struct BlamedLines {
    files: BTreeSet<String>,
    /// The line numbers, by the index of the file in the patch.
    lines: BTreeMap<usize, Vec<usize>>,
    /// The largest number of file versions between the commit and the fix. This orders commits that
    /// have the same time.
    age: usize,
}

/// Returns the blamed commits that pass `is_possible`, newest first. All of them are part of the
/// answer, with equal confidence.
pub(crate) fn candidates(
    cache: &CachedRepository,
    patch: &Patch,
    is_possible: impl Fn(&Commit) -> bool,
    method: &Method,
) -> Result<Vec<Candidate>> {
    let mut blamed = Blamed::new();
    for (file_index, file) in patch.files.iter().enumerate() {
        blame(cache, file_index, file, method.base(), method, &mut blamed)?;
    }
    let commits = blamed.keys().map(|&id| cache.repository().commit(id));
    let mut commits = commits.collect::<Result<Vec<_>>>()?;
    commits.retain(is_possible);
    commits.sort_by_key(|commit| (Reverse(commit.time), blamed[&commit.id].age));
    let describe = |commit: &Commit| {
        let BlamedLines { files, lines, .. } = &blamed[&commit.id];
        let reason = |(&file, lines): (&usize, &Vec<usize>)| {
            let text =
                format!("last changed {} that the fix removes", counted(lines.len(), "line"));
            Reason::new("removed", text).at(&patch.files[file], lines[0])
        };
        let files = files.iter().cloned().collect();
        let reasons = lines.iter().map(reason).collect();
        Candidate { files, reasons, ..Candidate::new(commit, 1.0 / commits.len() as f64) }
    };
    Ok(commits.iter().map(describe).collect())
}

/// L-SZZ keeps only the largest candidate, and R-SZZ only the most recent one.
pub(crate) fn choose(
    cache: &CachedRepository,
    candidates: &mut Vec<Candidate>,
    algorithm: Algorithm,
) {
    if algorithm == Algorithm::L && candidates.len() > 1 {
        let size = |(added, removed)| added + removed;
        candidates.sort_by_cached_key(|it| Reverse(size(cache.size(it.commit))));
    }
    if matches!(algorithm, Algorithm::L | Algorithm::R) {
        candidates.truncate(1);
        candidates.iter_mut().for_each(|chosen| chosen.confidence = 1.0);
    }
}

fn blame(
    cache: &CachedRepository,
    file_index: usize,
    file: &FilePatch,
    algorithm: Algorithm,
    method: &Method,
    blamed: &mut Blamed,
) -> Result<()> {
    let hunks = etio_text::git_hunks(&file.old, &file.new, Whitespace::Significant);
    let mut lines: Vec<_> = hunks.into_iter().flat_map(|hunk| hunk.old).collect();
    let is_plain = algorithm == Algorithm::B;
    if !is_plain {
        let outline = Outline::of(&file.older.path, &file.old, lines.iter().copied());
        lines.retain(|&line| outline.has_code(line));
    }
    let is_skipped = |commit| {
        method.ignored.contains(&commit)
            || is_skipped_by_variant(cache, commit, file, algorithm, method)
    };
    let rules = BlameOptions {
        whitespace: if is_plain { Whitespace::Significant } else { Whitespace::Ignored },
        moves: if algorithm == Algorithm::Ma { method.moves } else { Moves::Nowhere },
        ignores: Some(&is_skipped),
        ..BlameOptions::default()
    };
    for (line, changes) in lines.iter().zip(cache.history.blame(&file.older, &lines, rules)?) {
        let Some(LineChange { at: LineLocation { version, .. }, age, .. }) = changes.last() else {
            continue;
        };
        if !is_large(cache, version.commit, algorithm, method) {
            let entry = blamed.entry(version.commit).or_default();
            entry.files.insert(version.path.to_string_lossy().into_owned());
            entry.lines.entry(file_index).or_default().push(*line);
            entry.age = entry.age.max(*age);
        }
    }
    Ok(())
}

fn is_large(cache: &CachedRepository, commit: Id, algorithm: Algorithm, method: &Method) -> bool {
    matches!(algorithm, Algorithm::Ag | Algorithm::Ma)
        && cache.changes(commit).is_ok_and(|changes| changes.len() > method.max_commit_files)
}

/// Whether AG-SZZ or MA-SZZ skips this commit during blame.
fn is_skipped_by_variant(
    cache: &CachedRepository,
    id: Id,
    file: &FilePatch,
    algorithm: Algorithm,
    method: &Method,
) -> bool {
    let (Algorithm::Ag | Algorithm::Ma, Ok(commit)) = (algorithm, cache.repository().commit(id))
    else {
        return false;
    };
    let renames_or_changes_mode = || {
        let changes = cache.changes(id).unwrap_or_default();
        let mut pairs =
            changes.iter().filter_map(|change| change.old.as_ref().zip(change.new.as_ref()));
        pairs.any(|(old, new)| {
            [old, new].iter().any(|side| *side.path == *file.older.path)
                && old.with_content(new.content) != *new
        })
    };
    is_large(cache, id, algorithm, method)
        || (method.skips_reverts && commit.message.starts_with("Revert"))
        || (algorithm == Algorithm::Ma && (commit.parents.len() > 1 || renames_or_changes_mode()))
}
