//! The published variants of SZZ, as pyszz runs them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use etio_core::counted;
use etio_git::{Commit, Id, Moves, Rules, Spot, Touch};
use etio_text::Spacing;

use crate::outline::Outline;
use crate::patch::{FilePatch, Patch};
use crate::{Algorithm, Candidate, Method, Reason, Result, Tracer};

type Blamed = BTreeMap<Id, Share>;

/// One commit's share in the removed lines.
#[derive(Default)]
struct Share {
    files: BTreeSet<String>,
    /// For each file of the fix.
    lines: BTreeMap<usize, Vec<usize>>,
    /// The most versions of a file that lie between it and the fix. It orders commits of one second.
    age: usize,
}

/// The possible ones, the latest first. All are the answer, with equal confidence.
pub(crate) fn candidates(
    tracer: &Tracer,
    patch: &Patch,
    is_possible: impl Fn(&Commit) -> bool,
    method: &Method,
) -> Result<Vec<Candidate>> {
    let mut blamed = Blamed::new();
    for (number, file) in patch.files.iter().enumerate() {
        blame(tracer, number, file, method.base(), method, &mut blamed)?;
    }
    let commits = blamed.keys().map(|&id| tracer.repository().commit(id));
    let mut commits = commits.collect::<Result<Vec<_>>>()?;
    commits.retain(is_possible);
    commits.sort_by_key(|commit| (Reverse(commit.time), blamed[&commit.id].age));
    let describe = |commit: &Commit| {
        let Share { files, lines, .. } = &blamed[&commit.id];
        let reason = |(&file, lines): (&usize, &Vec<usize>)| {
            let text =
                format!("last changed {} that the fix removes", counted(lines.len(), "line"));
            Reason::new("removed", text).at(&patch.files[file], lines[0])
        };
        let (files, reasons) =
            (files.iter().cloned().collect(), lines.iter().map(reason).collect());
        Candidate { files, reasons, ..Candidate::new(commit, 1.0 / commits.len() as f64) }
    };
    Ok(commits.iter().map(describe).collect())
}

/// L and R keep one of their base's candidates.
pub(crate) fn choose(tracer: &Tracer, candidates: &mut Vec<Candidate>, algorithm: Algorithm) {
    if algorithm == Algorithm::L && candidates.len() > 1 {
        let size = |(added, removed)| added + removed;
        candidates.sort_by_cached_key(|it| Reverse(size(tracer.size(it.commit))));
    }
    if matches!(algorithm, Algorithm::L | Algorithm::R) {
        candidates.truncate(1);
        candidates.iter_mut().for_each(|chosen| chosen.confidence = 1.0);
    }
}

fn blame(
    tracer: &Tracer,
    number: usize,
    file: &FilePatch,
    algorithm: Algorithm,
    method: &Method,
    blamed: &mut Blamed,
) -> Result<()> {
    let hunks = etio_text::git_hunks(&file.old, &file.new, Spacing::Counts);
    let mut lines: Vec<_> = hunks.into_iter().flat_map(|hunk| hunk.old).collect();
    let is_plain = algorithm == Algorithm::B;
    if !is_plain {
        let outline = Outline::of(&file.older.path, &file.old, lines.iter().copied());
        lines.retain(|&line| outline.has_code(line));
    }
    let sees_through = |commit| {
        method.ignored.contains(&commit) || is_noise(tracer, commit, file, algorithm, method)
    };
    let rules = Rules {
        spacing: if is_plain { Spacing::Counts } else { Spacing::Ignored },
        moves: if algorithm == Algorithm::Ma { method.moves } else { Moves::Nowhere },
        ignores: Some(&sees_through),
        ..Rules::default()
    };
    for (line, trail) in lines.iter().zip(tracer.annals.blame(&file.older, &lines, rules)?) {
        let Some(Touch { at: Spot { version, .. }, age, .. }) = trail.last() else { continue };
        if !is_large(tracer, version.commit, algorithm, method) {
            let share = blamed.entry(version.commit).or_default();
            share.files.insert(version.path.to_string_lossy().into_owned());
            share.lines.entry(number).or_default().push(*line);
            share.age = share.age.max(*age);
        }
    }
    Ok(())
}

fn is_large(tracer: &Tracer, commit: Id, algorithm: Algorithm, method: &Method) -> bool {
    matches!(algorithm, Algorithm::Ag | Algorithm::Ma)
        && tracer.changes(commit).is_ok_and(|changes| changes.len() > method.most_files)
}

fn is_noise(
    tracer: &Tracer,
    id: Id,
    file: &FilePatch,
    algorithm: Algorithm,
    method: &Method,
) -> bool {
    let (Algorithm::Ag | Algorithm::Ma, Ok(commit)) = (algorithm, tracer.repository().commit(id))
    else {
        return false;
    };
    let is_about_the_file = || {
        let changes = tracer.changes(id).unwrap_or_default();
        let mut pairs =
            changes.iter().filter_map(|change| change.old.as_ref().zip(change.new.as_ref()));
        pairs.any(|(old, new)| {
            [old, new].iter().any(|side| *side.path == *file.older.path)
                && old.holding(new.content) != *new
        })
    };
    is_large(tracer, id, algorithm, method)
        || (method.skips_reverts && commit.message.starts_with("Revert"))
        || (algorithm == Algorithm::Ma && (commit.parents.len() > 1 || is_about_the_file()))
}
