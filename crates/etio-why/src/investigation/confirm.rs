//! The runs that a culprit must bear before it is named.

use std::collections::BTreeSet;
use std::path::PathBuf;

use etio_record::Unrecorded;

use super::attribution::{self, Tie};
use super::evidence::{Culprit, Finding, Sides};
use super::flaky::{Tally, Turns, take_turns};
use super::minimize::{first_guess, minimize};
use super::other_tests::failing_alike;
use super::{Context, Group, Reproducer, Seen, Suspect, Trials, merges, test_edits};
use crate::error::Result;
use crate::executor::{Request, TimeLimit};
use crate::history::{Boundary, Overlay, State, is_version_file};
use crate::{Stage, Upgrade};

/// How many more times each side of a culprit runs.
pub(super) const REPEATS: usize = 2;
/// The same where luck is likelier: the commit changes nothing that the test ran or read, or the test
/// has failed before it in the company of others.
const REPEATS_IF_DOUBTFUL: usize = 7;
/// The two sides of a larger commit differ in too much else to show a divergence well.
const MAX_STEPPED_HUNKS: usize = 8;

pub(super) fn confirm<'a>(
    suspect: Suspect,
    attempt: usize,
    group: &Group<'a>,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Finding> {
    let landed = *suspect.landed;
    if was_only_slow(landed.boundary, reproducer, trials)? {
        return Ok(Finding::OnlySlow);
    }
    let mut culprit = Culprit {
        boundary: suspect.boundary(),
        sides: Vec::new(),
        tie: Tie::Holds,
        unchecked: landed.unchecked,
        has_checked_its_edits: true,
        became_todays: landed.became_todays,
        exposed_by: None,
        collides_with: Vec::new(),
        is_merge: false,
        ignored_only_after: Vec::new(),
        later_upgrade: None,
        earlier_namesake: None,
    };
    if !suspect.inner.is_empty() {
        // The repeats at the culprit show that the test is steady, so the merge needs none.
        culprit.sides.push(match reproducer.rate {
            None => sides(landed.boundary, 1, None, reproducer, context, trials)?,
            Some(_) => repeat(landed.boundary, attempt, reproducer, context, trials)?,
        });
    }
    if culprit.sides_hold(context.limits) {
        culprit.sides.push(repeat(culprit.boundary, attempt, reproducer, context, trials)?);
    }
    if !culprit.sides_hold(context.limits) {
        return Ok(Finding::Culprit(Box::new(culprit)));
    }
    let today = context.history.today();
    let own_tests = test_edits::first_request(landed.boundary, reproducer, context, trials)?;
    trials.set_backlog(Vec::from_iter(own_tests));
    for later in landed.became_todays.map(|it| it.after).into_iter().chain([today]) {
        culprit.tie = attribution::tie(culprit.boundary, later, reproducer, context, trials)?;
        if let Tie::OtherCause(other) = culprit.tie {
            culprit.sides = vec![repeat(other, attempt, reproducer, context, trials)?];
            (culprit.boundary, culprit.tie) = (other, Tie::Holds);
            (culprit.became_todays, culprit.has_checked_its_edits) = (None, false);
        }
        if !matches!(culprit.tie, Tie::Holds) || !culprit.sides_hold(context.limits) {
            return Ok(Finding::Culprit(Box::new(culprit)));
        }
    }
    let boundary = culprit.boundary;
    culprit.is_merge = context.history.parents(boundary.commit())?.len() > 1;
    if culprit.is_merge
        && !merges::has_failing_side(boundary, reproducer, context, trials)?
        && minimize(boundary, reproducer, context, trials)?.is_minimal
    {
        culprit.collides_with = attribution::authors(boundary, reproducer, context, trials)?;
        culprit.collides_with.retain(|&commit| commit != boundary.commit());
    }
    culprit.exposed_by =
        test_edits::exposing_edit(landed.boundary, boundary, reproducer, context, trials)?;
    culprit.ignored_only_after = ignored_only_after(boundary, reproducer, trials);
    culprit.later_upgrade = later_upgrade(boundary, reproducer, context, trials)?;
    culprit.earlier_namesake =
        failing_alike(boundary.before, &group.namesakes, reproducer, trials)?;
    Ok(Finding::Culprit(Box::new(culprit)))
}

/// The search ends a test early, so it may have taken a slow one for one that hangs.
fn was_only_slow<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<bool> {
    let runs = trials.runs_at(boundary.after, reproducer);
    if !runs.iter().all(|run| run.result().is_time_out() && !run.report.had_full_time) {
        return Ok(false);
    }
    let request = reproducer.request(boundary.after, Stage::Confirm);
    let run = trials.run(Request { time_limit: TimeLimit::Full, ..request })?;
    if run.result().is_pass() {
        trials.discard_time_outs();
    }
    Ok(run.result().is_pass())
}

/// Lets idle workers make the runs that the confirmation of this commit will need.
pub(super) fn prepare<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<()> {
    let is_steady = reproducer.rate.is_none() && !reproducer.pattern.example.is_time_out();
    if is_steady && !trials.has_used_remembered() {
        let mut backlog = missing_repeats(boundary, reproducer, context, trials)?;
        backlog.extend(first_guess(boundary, reproducer, context, trials)?);
        trials.set_backlog(backlog);
    }
    Ok(())
}

/// The runs that the two sides still lack, in turns.
fn missing_repeats<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Vec<Request<'a>>> {
    let Boundary { before, after, .. } = boundary;
    let history = context.history;
    let run = trials.first_run(after, reproducer, Stage::Confirm)?;
    let is_explained = boundary.is_partial
        || before.overlay != after.overlay
        || history.may_affect(&run.report.footprint, after, before.commit)?;
    let [before_in_company, after_in_company] =
        [before, after].map(|side| trials.seen_in_company(side, reproducer));
    let stepped = |side| {
        let runs = trials.runs_with(side, reproducer.tests[0]).into_iter();
        Vec::from_iter(runs.filter(|run| run.request.wants_steps))
    };
    let [stepped_before, stepped_after] = [before, after].map(stepped);
    let is_doubtful = !is_explained
        || before_in_company.iter().any(|seen| seen.is_failure())
        || stepped_before.iter().any(|run| run.result().failure().is_some());
    let wanted = 1 + if is_doubtful {
        REPEATS_IF_DOUBTFUL
    } else {
        // A search that went beyond the two sides may have been drawn to them by a lucky run.
        REPEATS + usize::from(trials.searched_trees(history.today()).len() > 2)
    };
    let missing_before = wanted.saturating_sub(trials.runs_at(before, reproducer).len());
    let after_runs = trials.runs_at(after, reproducer);
    let made_after = after_runs.len() + users_own_runs(after, context);
    let missing_after = wanted.saturating_sub(made_after);

    let mut requests = Vec::new();
    for turn in 0..missing_before.max(missing_after) {
        let mut sides = [(before, missing_before), (after, missing_after)];
        // Each change of sides may cost a build.
        sides.rotate_left(turn % 2);
        for (side, _) in sides.into_iter().filter(|&(_, missing)| turn < missing) {
            // A build that is stale in one checkout must not pass for a difference between the sides.
            requests.push(Request {
                needs_first_worker: turn == 0,
                ..reproducer.request(side, Stage::Confirm)
            });
        }
    }
    let mut add_company = |side: State| {
        if let Some(last) = requests.iter_mut().rfind(|it| it.state == side) {
            let needs_first_worker = last.needs_first_worker;
            *last = Request {
                needs_first_worker,
                ..reproducer.request_in_company(side, Stage::Confirm)
            };
        }
    };
    if after.tree != history.today().tree {
        // The test may fail there only for lack of what other tests, or their files, set up.
        if after_in_company.is_empty() && !after.backports_tests {
            add_company(after);
        }
    } else if before_in_company.is_empty() && history.hunks(boundary)?.concat().len() == 1 {
        // The patch for the newest change's only hunk leads to the passing side.
        add_company(before);
    }
    // This spares `probe_effect` a launch.
    if let Some(first) = requests.iter_mut().find(|it| it.state == after) {
        first.wants_only_outcomes = context.unrecorded == Some(Unrecorded::OnlyOutcomes)
            && after_runs.iter().all(|run| !run.request.wants_only_outcomes);
    }
    // This spares the divergence its launches. One side runs twice, for what differs by chance.
    if context.is_cheap_to_step && history.hunks(boundary)?.concat().len() <= MAX_STEPPED_HUNKS {
        for (side, made, wanted) in [(before, stepped_before, 2), (after, stepped_after, 1)] {
            let free = requests.iter_mut().filter(|it| it.state == side && !it.wants_only_outcomes);
            let missing = usize::saturating_sub(wanted, made.len());
            free.rev().take(missing).for_each(|request| request.wants_steps = true);
        }
    }
    Ok(requests)
}

/// The user's own run was one of the uncommitted changes, and it failed.
fn users_own_runs(state: State, context: Context) -> usize {
    let today = context.history.today();
    usize::from((state.commit, state.tree) == (today.commit, today.tree))
}

pub(super) fn repeat<'a>(
    boundary: Boundary,
    attempt: usize,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Sides> {
    let mut turns = None;
    if let Some(today) = reproducer.rate {
        turns = Some(take_turns(boundary, attempt, today, reproducer, context, trials)?);
    } else if !repeat_steady(boundary, reproducer, context, trials)? {
        // A run in company or with steps does not count if it ended otherwise. A plain one makes up.
        repeat_steady(boundary, reproducer, context, trials)?;
    }
    sides(boundary, 1 + REPEATS, turns, reproducer, context, trials)
}

/// It ends at the first plain run that goes against the culprit. False if another kind did.
fn repeat_steady<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<bool> {
    let requests = missing_repeats(boundary, reproducer, context, trials)?;
    let guess = first_guess(boundary, reproducer, context, trials)?;
    trials.set_backlog(requests.iter().cloned().chain(guess).collect());
    let mut others_agree = true;
    for request in requests {
        let is_before = request.state == boundary.before;
        let is_plain = !request.is_in_company && !request.wants_steps;
        let seen = trials.run_again(request, reproducer)?;
        let is_as_expected = if is_before { seen == Seen::Passes } else { seen.is_failure() };
        others_agree &= is_as_expected || is_plain;
        if !is_as_expected && is_plain {
            break;
        }
    }
    trials.set_backlog(Vec::new());
    Ok(others_agree)
}

/// For a test that has passed in company at this state: whether it does so every time.
pub(super) fn always_passes_in_company<'a>(
    state: State,
    reproducer: &Reproducer<'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<bool> {
    for _ in 0..=REPEATS {
        let request = reproducer.request_in_company(state, Stage::Confirm);
        if trials.run_again(request, reproducer)? != Seen::Passes {
            return Ok(false);
        }
    }
    Ok(true)
}

/// What the fresh runs so far show. Each side should have the `needed` number.
fn sides<'a>(
    boundary: Boundary,
    needed: usize,
    turns: Option<Turns>,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Sides> {
    let Boundary { before, after, .. } = boundary;
    if !boundary.is_partial {
        trials.outcome(before, reproducer, Stage::Confirm)?;
        trials.outcome(after, reproducer, Stage::Confirm)?;
    }
    let [before, after] = [before, after].map(|state| {
        let mut runs = trials.runs_at(state, reproducer);
        runs.retain(|run| run.report.is_fresh);
        runs
    });
    // What a run in company tried or read may be another test's doing.
    let [refused_before, refused_after] = [&before, &after].map(|runs| {
        let plain = runs.iter().filter(|run| !run.request.is_in_company);
        BTreeSet::from_iter(plain.flat_map(|run| run.report.refusals.clone()))
    });
    let mut old_builds = before.iter().chain(&after).flat_map(|run| &run.report.old_builds);
    let mut failing_side = Tally::of(&after, reproducer);
    failing_side.failures += users_own_runs(boundary.after, context);
    Ok(Sides {
        boundary,
        before: Tally::of(&before, reproducer),
        after: failing_side,
        needed,
        passes_in_company: trials
            .seen_in_company(boundary.after, reproducer)
            .contains(&Seen::Passes),
        turns,
        refused_only_after: &refused_after - &refused_before,
        stale_build: old_builds.find(|build| build.changed_source.is_some()).cloned(),
    })
}

/// The hunks are narrowed for this only if some of the commit's use such a package.
fn later_upgrade<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Upgrade>> {
    let history = context.history;
    if history.later_upgrade(boundary, &history.hunks(boundary)?.concat())?.is_none() {
        return Ok(None);
    }
    let narrowed = minimize(boundary, reproducer, context, trials)?;
    let Some(upgrade) = history.later_upgrade(boundary, &narrowed.hunks)? else { return Ok(None) };
    // With no runner, only a run tells whether the failing check is as old as the commit.
    let own_tests = history.state(boundary.commit(), Overlay::OwnTests)?;
    let is_newer = reproducer.pattern.is_whole_command
        && upgrade.pinned.is_none()
        && trials.outcome(own_tests, reproducer, Stage::CheckOwnTests)? == Seen::Passes;
    Ok((!is_newer).then_some(upgrade))
}

/// The ignored files that the test begins to read with this commit.
fn ignored_only_after<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    trials: &Trials<'_, 'a>,
) -> Vec<PathBuf> {
    let [before, after] = [boundary.before, boundary.after].map(|state| {
        let runs = trials.runs_at(state, reproducer);
        let plain = runs.iter().filter(|run| !run.request.is_in_company);
        BTreeSet::from_iter(plain.flat_map(|run| run.report.ignored_files.clone()))
    });
    after.difference(&before).filter(|path| !is_version_file(path)).cloned().collect()
}
