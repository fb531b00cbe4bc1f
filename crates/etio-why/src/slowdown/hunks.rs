//! For a commit that is slower than its parent: its counts, its hunks, and their revert today.

use std::cmp::Reverse;
use std::collections::HashMap;

use etio_core::{Minimized, Watcher, minimize};
use etio_runs::Runs;

use super::counts::Counts;
use super::culprits::{Context, Found};
use super::line::Trials;
use super::sampling::{Comparison, compare};
use super::stopwatch::Side;
use crate::error::Result;
use crate::history::{Boundary, History, Sameness, State};
use crate::{Events, Hunk, KnownCulprit, Note, RevertPatch, Stage, Update, explain};

/// Each trial that passes takes some seven launches.
const MAX_TIMED_TRIALS: usize = 24;
/// The commit is confirmed by then, so its revert is held to less.
const RISK_FOR_THE_REVERT: f64 = 0.05;
/// More hunks are a rewrite, which is of no one kind.
const MAX_NAMED_HUNKS: usize = 8;

/// What the revert of the hunks does to today's time.
#[derive(Clone, Copy)]
pub(super) enum Today {
    /// In this state.
    Quicker(State),
    NoQuicker,
    Unknown,
}

/// Each part goes into `found` as it becomes known.
pub(super) fn explain<'a>(
    found: &mut Found,
    context: Context<'_, 'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<()> {
    let (boundary, history) = (found.boundary, trials.history);
    let before = trials.record(Side::Before, boundary.before, Stage::Minimize)?;
    let after = trials.record(Side::After, boundary.after, Stage::Minimize)?;
    let counts = [&before, &after].map(|it| trials.counts(it.as_ref()?));
    let add_growth_since = |earlier: Option<&Counts>, found: &mut Found| {
        let sides = counts[1].as_ref().zip(earlier);
        found.calls = sides.map(|(after, earlier)| after.growth_since(earlier));
        found.lines = sides.and_then(|(after, earlier)| after.line_growth_since(earlier));
    };
    add_growth_since(counts[0].as_ref(), found);

    let numbers = Vec::from_iter(0..found.culprit.all_hunks);
    let diff = history.diff(boundary)?;
    let mut hunks = diff.describe(history.repository(), &numbers, history.today().tree)?;
    let runs = after.as_ref().map(|after| &after.runs);
    for hunk in &mut hunks {
        let function = runs.and_then(|runs| runs.function_at(&hunk.file, hunk.line));
        hunk.function = function.map(|function| function.name.clone());
    }
    let weights = weights(&hunks, runs, &counts);
    let mut clusters = history.hunks(boundary)?;
    clusters.sort_by_key(|cluster| Reverse(cluster.iter().map(|&it| weights[it]).max()));

    let name = |mut needed: Minimized<usize>, found: &mut Found| -> Result<()> {
        needed.items.sort_by_key(|&number| (Reverse(weights[number]), number));
        let culprit = &mut found.culprit;
        culprit.hunks = needed.items.iter().map(|&number| hunks[number].clone()).collect();
        culprit.is_minimal = needed.is_minimal;
        culprit.changes = match history.revert(boundary, &needed.items, boundary.after)? {
            Some(reverted) if needed.items.len() <= MAX_NAMED_HUNKS => {
                explain::kinds(history.repository(), reverted.tree, boundary.after.tree)?
            }
            _ => Vec::new(),
        };
        found.needed = needed.items;
        Ok(())
    };
    name(narrow(found, clusters, &hunks, context, trials)?, found)?;

    let has_growth =
        found.calls.iter().flatten().count() + found.lines.iter().flatten().count() > 0;
    // Calls and lines that come from the other hunks explain nothing.
    if found.needed.len() < numbers.len()
        && has_growth
        && let Some(rest) = history.revert(boundary, &found.needed, boundary.after)?
    {
        let rest = trials.record(Side::Before, rest, Stage::Minimize)?;
        add_growth_since(rest.and_then(|it| trials.counts(&it)).as_ref(), found);
    }

    let Some(reverted) = history.revert(boundary, &found.needed, history.today())? else {
        found.notes.push(Note::RevertConflicts);
        return Ok(());
    };
    found.today = match compare_with_today(reverted, found, context, trials)? {
        Comparison::Slower(_) => Today::Quicker(reverted),
        Comparison::Same => Today::NoQuicker,
        Comparison::DoesNotPass => {
            found.culprit.mends_today = Some(false);
            Today::Unknown
        }
        Comparison::Unsure => Today::Unknown,
    };
    // The narrowing only guesses, and may have left out the hunk that matters.
    if matches!(found.today, Today::NoQuicker)
        && found.needed.len() < numbers.len()
        && let Some(reverted) = history.revert(boundary, &numbers, history.today())?
        && compare_with_today(reverted, found, context, trials)?.slowdown().is_some()
    {
        name(Minimized { items: numbers, is_minimal: false }, found)?;
        add_growth_since(counts[0].as_ref(), found);
        found.today = Today::Quicker(reverted);
    }
    if matches!(found.today, Today::Quicker(_)) {
        found.culprit.mends_today = Some(true);
    }
    Ok(())
}

/// Whether the commit changes only comments and layout.
pub(super) fn changes_no_code(found: &Found, trials: &Trials) -> Result<bool> {
    let (Boundary { before, after, .. }, repository) =
        (found.boundary, trials.history.repository());
    for change in repository.changes_without_renames(before.tree, after.tree)? {
        let (old, new) = repository.contents(&change)?;
        let sameness = Sameness::of(&change.path().to_string_lossy(), &old, &new);
        let is_edit = change.old.is_some() && change.new.is_some() && old != new;
        if !is_edit || !sameness.is_some_and(|it| it.is_whole) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn compare_with_today(
    reverted: State,
    found: &Found,
    context: Context,
    trials: &mut Trials,
) -> Result<Comparison> {
    let (today, stage) = (trials.history.today(), Stage::CheckRevert);
    if !trials.passes(Side::Before, reverted, stage)? {
        return Ok(Comparison::DoesNotPass);
    }
    let question = context.question.for_revert_of(found.slower.times, context.whole.times.after);
    compare(question.with_risk(RISK_FOR_THE_REVERT), || trials.time([reverted, today], stage))
}

/// How likely each hunk is to matter: first by the calls and lines that its function has gained, if that ran,
/// and then by whether its file did.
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

/// The fewest hunks whose revert takes most of the slowdown away: by files, by clusters, and then one
/// by one. The likeliest clusters come first.
fn narrow(
    &Found { boundary, slower, .. }: &Found,
    clusters: Vec<Vec<usize>>,
    hunks: &[Hunk],
    Context { options, .. }: Context,
    trials: &mut Trials,
) -> Result<Minimized<usize>> {
    let (history, stage) = (trials.history, Stage::Minimize);
    let (mut answers, mut timed, mut is_minimal) = (HashMap::new(), 0, true);
    let mut suffices = |mut chosen: Vec<usize>| -> Result<bool> {
        chosen.sort_unstable();
        if let Some(&answer) = answers.get(&chosen) {
            return Ok(answer);
        }
        trials.monitor.check()?;
        if answers.len() == options.max_hunk_trials
            || options.may_give_up_minimizing && timed == MAX_TIMED_TRIALS
        {
            is_minimal = false;
            return Ok(false);
        }
        let mut answer = false;
        if let Some(state) = history.revert(boundary, &chosen, boundary.after)?
            && trials.passes(Side::After, state, stage)?
        {
            timed += 1;
            let time = || trials.time([boundary.before, state], stage);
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
    let (mut items, mut is_finished) = (clusters.concat(), true);
    for mut groups in [files, clusters, singles] {
        groups.retain(|group| items.contains(&group[0]));
        let fewest = minimize(groups, options.max_hunk_trials, |groups| suffices(groups.concat()))?;
        (items, is_finished) = (fewest.items.concat(), fewest.is_minimal);
    }
    Ok(Minimized { is_minimal: items.len() == 1 || is_minimal && is_finished, items })
}

/// It is offered only if the tests that pass today still do.
pub(super) fn add_patch<'a>(
    reverted: State,
    found: &mut Found,
    Context { suite, options, .. }: Context<'_, 'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<()> {
    let (history, stage) = (trials.history, Stage::CheckPatch);
    let Some(mut patch) = RevertPatch::between(history.repository(), history.today(), reverted)?
    else {
        return Ok(());
    };
    let passing = Vec::from_iter(suite.recording.runs.passing());
    if passing.len() > trials.workload.tests.len() {
        if !options.wants_patch && !RevertPatch::is_quick_to_check(&passing) {
            found.notes.push(Note::PatchOnRequest);
            return Ok(());
        }
        trials.enter(stage);
        let run = trials.stopwatch.count(Side::Before, reverted, &passing, stage)?;
        let broken = Vec::from_iter(passing.iter().filter(|test| !run.passes(test)));
        if let Some(first) = broken.first() {
            found.notes.push(Note::PatchBreaks { test: first.id.clone(), count: broken.len() });
            return Ok(());
        }
    }
    patch.still_pass = passing.len() - 1;
    found.culprit.patch = Some(patch);
    let known = KnownCulprit { test: trials.name.to_owned(), culprit: found.culprit.clone() };
    trials.monitor.emit(Update::Patch(known).into());
    Ok(())
}
