//! Explains a commit that is slower than its parent: its counts, its hunks, and the effect of
//! reverting them in the working tree.

use std::cmp::Reverse;
use std::collections::HashMap;

use etio_core::{Minimized, Watcher, minimize};
use etio_runs::Runs;

use super::counts::Counts;
use super::experiments::TimingExperiments;
use super::sampling::{Comparison, compare};
use super::slow_commit::{RevertEffect, SlowCommit, SlowdownContext};
use crate::answer::{Hunk, Note, RevertPatch};
use crate::error::Result;
use crate::events::{Events, KnownCulprit, Stage, Update};
use crate::explain::change_kinds;
use crate::history::{History, UnchangedCode};
use crate::side::Side;
use crate::state::{Boundary, TreeState};

/// Each revert that passes takes about seven launches to time.
const MAX_TIMED_REVERTS: usize = 24;
/// The commit is already confirmed, so its revert is tested with a higher risk of error.
const RISK_FOR_THE_REVERT: f64 = 0.05;

/// Each detail is stored in `slow_commit` as soon as it is known.
pub(super) fn explain<'a>(
    slow_commit: &mut SlowCommit,
    context: SlowdownContext<'_, 'a>,
    experiments: &mut TimingExperiments<'_, 'a>,
) -> Result<()> {
    let boundary = slow_commit.boundary;
    let history = experiments.history;
    let before = experiments.record(Side::Before, boundary.before, Stage::Minimize)?;
    let after = experiments.record(Side::After, boundary.after, Stage::Minimize)?;
    let counts = [&before, &after].map(|it| experiments.counts(it.as_ref()?));
    let add_growth_since = |earlier: Option<&Counts>, slow_commit: &mut SlowCommit| {
        let sides = counts[1].as_ref().zip(earlier);
        slow_commit.calls = sides.map(|(after, earlier)| after.growth_since(earlier));
        slow_commit.lines = sides.and_then(|(after, earlier)| after.line_growth_since(earlier));
    };
    add_growth_since(counts[0].as_ref(), slow_commit);

    let numbers = Vec::from_iter(0..slow_commit.culprit.all_hunks);
    let diff = history.diff(boundary)?;
    let mut hunks = diff.describe(history.repository(), &numbers, history.working_tree().tree)?;
    let runs = after.as_ref().map(|after| &after.runs);
    for hunk in &mut hunks {
        let function = runs.and_then(|runs| runs.function_at(&hunk.file, hunk.line));
        hunk.function = function.map(|function| function.name.clone());
    }
    let weights = weights(&hunks, runs, &counts);
    let mut clusters = history.hunks(boundary)?;
    clusters.sort_by_key(|cluster| Reverse(cluster.iter().map(|&it| weights[it]).max()));

    let name = |mut needed: Minimized<usize>, slow_commit: &mut SlowCommit| -> Result<()> {
        needed.items.sort_by_key(|&number| (Reverse(weights[number]), number));
        let culprit = &mut slow_commit.culprit;
        culprit.hunks = needed.items.iter().map(|&number| hunks[number].clone()).collect();
        culprit.is_minimal = needed.is_minimal;
        culprit.changes = match history.revert(boundary, &needed.items, boundary.after)? {
            Some(reverted) => {
                let repository = history.repository();
                change_kinds(repository, &culprit.hunks, reverted.tree, boundary.after.tree)?
            }
            None => Vec::new(),
        };
        slow_commit.needed = needed.items;
        Ok(())
    };
    name(narrow(slow_commit, clusters, &hunks, context, experiments)?, slow_commit)?;

    let has_growth =
        slow_commit.calls.iter().flatten().count() + slow_commit.lines.iter().flatten().count() > 0;
    // Count again without the needed hunks, because growth from the other hunks explains nothing.
    if slow_commit.needed.len() < numbers.len()
        && has_growth
        && let Some(rest) = history.revert(boundary, &slow_commit.needed, boundary.after)?
    {
        let rest = experiments.record(Side::Before, rest, Stage::Minimize)?;
        add_growth_since(rest.and_then(|it| experiments.counts(&it)).as_ref(), slow_commit);
    }

    let Some(reverted) = history.revert(boundary, &slow_commit.needed, history.working_tree())?
    else {
        slow_commit.notes.push(Note::RevertConflicts);
        return Ok(());
    };
    slow_commit.revert_effect =
        match compare_with_working_tree(reverted, slow_commit, context, experiments)? {
            Comparison::Slower(_) => RevertEffect::Faster(reverted),
            Comparison::Same => RevertEffect::NoFaster,
            Comparison::DoesNotPass => {
                slow_commit.culprit.fixes_working_tree = Some(false);
                RevertEffect::Unknown
            }
            Comparison::Unsure => RevertEffect::Unknown,
        };
    // Minimizing only guesses, and may have dropped the hunk that matters.
    if matches!(slow_commit.revert_effect, RevertEffect::NoFaster)
        && slow_commit.needed.len() < numbers.len()
        && let Some(reverted) = history.revert(boundary, &numbers, history.working_tree())?
        && compare_with_working_tree(reverted, slow_commit, context, experiments)?
            .slowdown()
            .is_some()
    {
        name(Minimized { items: numbers, is_minimal: false }, slow_commit)?;
        add_growth_since(counts[0].as_ref(), slow_commit);
        slow_commit.revert_effect = RevertEffect::Faster(reverted);
    }
    if matches!(slow_commit.revert_effect, RevertEffect::Faster(_)) {
        slow_commit.culprit.fixes_working_tree = Some(true);
    }
    Ok(())
}

/// Whether the commit changes only comments and layout.
pub(super) fn changes_no_code(
    slow_commit: &SlowCommit,
    experiments: &TimingExperiments,
) -> Result<bool> {
    let Boundary { before, after, .. } = slow_commit.boundary;
    let repository = experiments.history.repository();
    for change in repository.changes_without_renames(before.tree, after.tree)? {
        let (old, new) = repository.contents(&change)?;
        let unchanged_code = UnchangedCode::of(&change.path().to_string_lossy(), &old, &new);
        let is_edit = change.old.is_some() && change.new.is_some() && old != new;
        if !is_edit || !unchanged_code.is_some_and(|it| it.is_whole) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn compare_with_working_tree(
    reverted: TreeState,
    slow_commit: &SlowCommit,
    context: SlowdownContext,
    experiments: &mut TimingExperiments,
) -> Result<Comparison> {
    let working_tree = experiments.history.working_tree();
    let stage = Stage::CheckRevert;
    if !experiments.passes(Side::Before, reverted, stage)? {
        return Ok(Comparison::DoesNotPass);
    }
    let sign_test =
        context.sign_test.for_revert_of(slow_commit.slower.times, context.whole.times.after);
    compare(sign_test.with_risk(RISK_FOR_THE_REVERT), || {
        experiments.time([reverted, working_tree], stage)
    })
}

/// How likely each hunk is to matter: first by how many calls and lines its function gained, if
/// that ran, and then by whether its file ran.
fn weights(
    hunks: &[Hunk],
    runs: Option<&Runs>,
    counts: &[Option<Counts>; 2],
) -> Vec<(Option<u64>, bool)> {
    let [before, after] =
        counts.each_ref().map(|it| it.as_ref().map(Counts::by_function).unwrap_or_default());
    let weight = |hunk: &Hunk| {
        let gain = hunk.function.as_ref().and_then(|name| {
            let function = &(hunk.file.clone(), name.clone());
            Some(after.get(function)?.saturating_sub(before.get(function).copied().unwrap_or(0)))
        });
        (gain, runs.is_some_and(|runs| runs.files.iter().any(|file| file.path == hunk.file)))
    };
    hunks.iter().map(weight).collect()
}

/// The fewest hunks whose revert removes most of the slowdown. It minimizes by files, by clusters,
/// and then by single hunks. `clusters` must be sorted with the likeliest first.
fn narrow(
    &SlowCommit { boundary, slower, .. }: &SlowCommit,
    clusters: Vec<Vec<usize>>,
    hunks: &[Hunk],
    SlowdownContext { options, .. }: SlowdownContext,
    experiments: &mut TimingExperiments,
) -> Result<Minimized<usize>> {
    let history = experiments.history;
    let stage = Stage::Minimize;
    let mut answers = HashMap::new();
    let mut timed = 0;
    let mut is_minimal = true;
    let mut suffices = |mut chosen: Vec<usize>| -> Result<bool> {
        chosen.sort_unstable();
        if let Some(&answer) = answers.get(&chosen) {
            return Ok(answer);
        }
        experiments.monitor.check()?;
        if answers.len() == options.max_hunk_trials
            || options.may_give_up_minimizing && timed == MAX_TIMED_REVERTS
        {
            is_minimal = false;
            return Ok(false);
        }
        let mut answer = false;
        if let Some(state) = history.revert(boundary, &chosen, boundary.after)?
            && experiments.passes(Side::After, state, stage)?
        {
            timed += 1;
            let time = || experiments.time([boundary.before, state], stage);
            answer = slower.with_more_care().shows_in(time)? == Some(false);
        }
        answers.insert(chosen, answer);
        Ok(answer)
    };

    let mut files: Vec<Vec<usize>> = Vec::new();
    for cluster in &clusters {
        match files.iter_mut().find(|file| hunks[file[0]].file == hunks[cluster[0]].file) {
            Some(file) => file.extend(cluster),
            None => files.push(cluster.clone()),
        }
    }
    let singles = clusters.iter().flatten().map(|&number| vec![number]).collect();
    let mut items = clusters.concat();
    let mut is_finished = true;
    for mut groups in [files, clusters, singles] {
        groups.retain(|group| items.contains(&group[0]));
        let fewest = minimize(groups, options.max_hunk_trials, |groups| suffices(groups.concat()))?;
        items = fewest.items.concat();
        is_finished = fewest.is_minimal;
    }
    Ok(Minimized { is_minimal: items.len() == 1 || is_minimal && is_finished, items })
}

/// Adds the revert patch, if the tests that pass in the working tree also pass with it.
pub(super) fn add_patch<'a>(
    reverted: TreeState,
    slow_commit: &mut SlowCommit,
    SlowdownContext { suite, options, .. }: SlowdownContext<'_, 'a>,
    experiments: &mut TimingExperiments<'_, 'a>,
) -> Result<()> {
    let history = experiments.history;
    let stage = Stage::CheckPatch;
    let Some(mut patch) =
        RevertPatch::between(history.repository(), history.working_tree().tree, reverted.tree)?
    else {
        return Ok(());
    };
    let passing = Vec::from_iter(suite.recording.runs.passing());
    if passing.len() > experiments.workload.tests.len() {
        if !options.wants_patch && !RevertPatch::is_quick_to_check(&passing) {
            slow_commit.notes.push(Note::PatchOnRequest);
            return Ok(());
        }
        experiments.enter(stage);
        let run = experiments.stopwatch.count(Side::Before, reverted, &passing, stage)?;
        let broken = Vec::from_iter(passing.iter().filter(|test| !run.passes(test)));
        if let Some(first) = broken.first() {
            slow_commit
                .notes
                .push(Note::PatchBreaks { test: first.id.clone(), count: broken.len() });
            return Ok(());
        }
    }
    patch.still_pass = passing.len() - 1;
    slow_commit.culprit.patch = Some(patch);
    let known =
        KnownCulprit { test: experiments.name.to_owned(), culprit: slow_commit.culprit.clone() };
    experiments.monitor.emit(Update::Patch(known).into());
    Ok(())
}
