//! Follows each target line back through history, and credits each commit for what it did to the
//! line.

use std::collections::{BTreeMap, BTreeSet};

use etio_git::{BlameOptions, Id, LineChange, Moves};
use etio_text::Whitespace;

use super::edit_kind::{EditClassifier, EditKind};
use super::evidence::EvidenceByCommit;
use super::fix_scope::FixScope;
use super::fixed_file::{FixedFile, Role, Target};
use crate::cached_repository::CachedRepository;
use crate::{Method, Reason, Result};

const MARGIN_OF_MOVES: usize = 2;
const MAX_VERSIONS: usize = 1000;
const MAX_FILES_FOR_MOVES: usize = 60;
const MAX_FILES_FOR_BALANCE: usize = 20;
const MAX_IMBALANCE: f32 = 0.02;

/// How far a line is followed. Reading old history is slow, so less important lines get lower
/// limits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct BlameLimits {
    moves: Moves,
    depth: usize,
    max_versions: [usize; 2],
    reports_whitespace_changes: bool,
}

impl BlameLimits {
    fn for_target(target: &Target, fixed_file: &FixedFile) -> Self {
        let only_adds = || fixed_file.locations.iter().all(|location| location.lines.is_empty());
        let (moves, depth, max_versions) = match target.role {
            Role::Removed => (Moves::InCommit, 3, [MAX_VERSIONS, 150]),
            Role::Context | Role::Displaced if target.hunk.is_some() && only_adds() => {
                (Moves::InCommit, 2, [500, 150])
            }
            Role::Displaced | Role::Context | Role::Enclosing => (Moves::InCommit, 2, [150, 80]),
            Role::TopLevelContext => (Moves::InCommit, 1, [80, 40]),
            Role::Related => (Moves::InFile, 1, [120, 40]),
            Role::Mention | Role::Function => (Moves::InFile, 1, [80, 40]),
            Role::Auxiliary => (Moves::InFile, 1, [12, 12]),
        };
        Self {
            moves,
            depth,
            max_versions,
            reports_whitespace_changes: target.role == Role::Removed,
        }
    }
}

/// A line of the fix's parent, and what each commit did to it, newest first.
struct LineHistory<'a> {
    fixed_file: &'a FixedFile<'a>,
    line: usize,
    target: &'a Target,
    steps: Vec<(LineChange, EditKind)>,
}

/// Adds the evidence from all target lines. Returns the commits that only reformatted, moved or
/// restored code, which get no credit.
pub(super) fn credit_line_histories(
    cache: &CachedRepository,
    scope: &FixScope,
    method: &Method,
    by_commit: &mut EvidenceByCommit,
    warnings: &mut Vec<String>,
) -> Result<BTreeSet<Id>> {
    let mut histories = Vec::new();
    for fixed_file in &scope.files {
        let file_histories = histories_of(cache, fixed_file, method)?;
        if let Some(lost) =
            file_histories.iter().find(|it| it.target.role == Role::Removed && it.steps.is_empty())
        {
            warnings.push(format!(
                "{}:{}: the line is older than the last {MAX_VERSIONS} versions of its file, and \
                 etio searches no further back",
                fixed_file.file.older.path.display(),
                lost.line + 1
            ));
        }
        histories.extend(file_histories);
    }
    let mut cosmetic_commits = BTreeSet::new();
    let mut substantive_commits = BTreeSet::new();
    for LineHistory { steps, target, .. } in &histories {
        for (change, edit) in steps {
            // A move is normally cosmetic. But if the fix moves the line, an earlier move of it may
            // be the bug.
            let matters =
                !matches!(edit, EditKind::Cosmetic) || (change.is_move && target.is_moved);
            let commits = if matters { &mut substantive_commits } else { &mut cosmetic_commits };
            commits.insert(change.at.version.commit);
        }
    }
    // A commit that only restored code gets no credit, unless the fix only removes code. In that
    // case, restoring the code may have been the bug.
    let changes = histories.iter().flat_map(|history| &history.steps).map(|(change, _)| change);
    let restorations = changes.filter(|change| change.is_restoration && scope.added_lines > 0);
    let restorers = BTreeSet::from_iter(restorations.map(|change| change.at.version.commit));
    cosmetic_commits.retain(|commit| {
        !substantive_commits.contains(commit)
            && (restorers.contains(commit) || adds_as_much_as_it_removes(cache, *commit))
    });
    for mut history in histories {
        history.steps.retain(|(change, _)| !cosmetic_commits.contains(&change.at.version.commit));
        credit(history, by_commit);
    }
    Ok(cosmetic_commits)
}

/// Whether the whole commit adds about as much code as it removes, as a move, a renaming or a
/// reformatting does. A copy does not.
fn adds_as_much_as_it_removes(cache: &CachedRepository, commit: Id) -> bool {
    let changes = cache.changes(commit).unwrap_or_default();
    let mut added = 0;
    let mut removed = 0;
    for change in changes.iter().take(MAX_FILES_FOR_BALANCE) {
        let [added_words, removed_words] = cache.index_of(change).words;
        added += added_words;
        removed += removed_words;
    }
    added.abs_diff(removed) as f32 <= MAX_IMBALANCE * removed as f32
}

fn histories_of<'a>(
    cache: &CachedRepository,
    fixed_file: &'a FixedFile,
    method: &Method,
) -> Result<Vec<LineHistory<'a>>> {
    let ignores = |commit| method.ignored.contains(&commit);
    let mut classifier = EditClassifier::new(cache);
    let mut histories = Vec::new();
    let mut by_limits: BTreeMap<BlameLimits, Vec<_>> = BTreeMap::new();
    for (&line, target) in &fixed_file.targets {
        by_limits
            .entry(BlameLimits::for_target(target, fixed_file))
            .or_default()
            .push((line, target));
    }
    for (BlameLimits { moves, depth, max_versions, reports_whitespace_changes }, targets) in
        by_limits
    {
        let options = BlameOptions {
            whitespace: Whitespace::Ignored,
            reports_whitespace_changes,
            moves,
            follows_restorations: moves == Moves::InCommit,
            margin: if moves == Moves::InCommit { MARGIN_OF_MOVES } else { 0 },
            max_searched_files: Some(MAX_FILES_FOR_MOVES),
            ignores: Some(&ignores),
            depth,
            max_versions: Some(max_versions),
        };
        let lines: Vec<_> = targets.iter().map(|&(line, _)| line).collect();
        for ((line, target), changes) in
            targets.into_iter().zip(cache.history.blame(&fixed_file.file.older, &lines, options)?)
        {
            let mut steps: Vec<(LineChange, EditKind)> = Vec::new();
            for change in changes {
                if !matches!(steps.last(), Some((_, EditKind::Wrote))) {
                    let edit = classifier.edit_kind(&change, target);
                    let is_formatting =
                        change.is_whitespace_only && matches!(edit, EditKind::Cosmetic);
                    if !is_formatting || target.separator_change.is_some() {
                        steps.push((change, edit));
                    }
                }
            }
            histories.push(LineHistory { fixed_file, line, target, steps });
        }
    }
    Ok(histories)
}

fn credit(
    LineHistory { fixed_file, line, target, steps }: LineHistory,
    by_commit: &mut EvidenceByCommit,
) {
    // Going back in time, only the first commit that really edited the line is its last editor, and
    // only the first that added a token which the fix removes is the source of the fault.
    let mut has_last_edit = false;
    let mut has_fault_source = false;
    for (step, (change, edit)) in steps.into_iter().enumerate() {
        let evidence = by_commit.entry(change.at.version.commit).or_default();
        let is_substantive = !matches!(edit, EditKind::Cosmetic);
        let (is_last_edit, is_fault_source) = match &edit {
            EditKind::Cosmetic => (false, false),
            EditKind::Edited(before) => {
                let is_new = |token| before.binary_search(token).is_err();
                (!has_last_edit, !has_fault_source && target.removed_tokens.iter().any(is_new))
            }
            EditKind::Wrote => (!has_last_edit, !has_fault_source),
        };
        has_last_edit |= is_last_edit;
        has_fault_source |= is_fault_source;
        // The search for restored lines ignores white space, so lines whose white space the fix
        // restores are counted here.
        if let (EditKind::Edited(before), Some(fix)) = (&edit, &target.separator_change)
            && change.is_whitespace_only
            && is_fault_source
            && fix.added.iter().all(|separator| before.binary_search(separator).is_ok())
        {
            evidence.restored_lines += 1;
        }
        if !fixed_file.is_auxiliary {
            evidence.file_age =
                Some(evidence.file_age.map_or(change.age, |known| known.min(change.age)));
            evidence.versions.entry(change.at.version.clone()).or_default();
        }
        for (votes, weight) in evidence.votes.iter_mut().zip(target.weights) {
            let vote = |is_due: bool| if is_due { weight } else { 0.0 };
            votes.touched += weight;
            votes.last += vote(step == 0);
            votes.cosmetic += vote(!is_substantive);
            votes.changed += vote(is_last_edit);
            votes.added_fault += vote(is_fault_source);
            votes.wrote += vote(matches!(edit, EditKind::Wrote));
        }
        evidence.files.insert(change.at.version.path.to_string_lossy().into_owned());
        evidence.hunks.extend(target.hunk.filter(|_| is_last_edit));
        evidence
            .removing_hunks
            .extend(target.hunk.filter(|_| is_last_edit && target.role == Role::Removed));
        let location = || (0, Reason::new("", String::new()).at(fixed_file.file, line));
        evidence.locations.entry(target.role).or_insert_with(location).0 += 1;
    }
}
