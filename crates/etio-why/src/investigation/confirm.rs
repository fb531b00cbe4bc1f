//! Confirms a suspected commit with further runs, before it is named as the culprit.

use std::collections::BTreeSet;

use etio_record::Unrecorded;

use super::attribution::{self, check_cause};
use super::context::Context;
use super::evidence::{CauseCheck, CulpritEvidence, Finding, SideRuns};
use super::experiments::Experiments;
use super::flaky::{PairedRuns, run_pairs};
use super::group::FailureGroup;
use super::merges;
use super::minimize::{first_minimize_request, minimize};
use super::other_tests::failing_alike;
use super::reproducer::Reproducer;
use super::search_result::SuspectCommit;
use super::test_edits;
use super::weighted_bisection::BisectOutcome;
use crate::answer::Upgrade;
use crate::error::Result;
use crate::events::Stage;
use crate::executor::{Request, TimeLimit};
use crate::state::{Boundary, Overlay, TreeState};

/// How many more times each side of a culprit runs.
pub(super) const REPEATS: usize = 2;
/// The number of repeats if chance is a likelier explanation: the commit changes nothing that the
/// test ran or read, or the test once failed before the commit when other tests ran with it.
const REPEATS_IF_DOUBTFUL: usize = 7;
/// The two sides of a commit with more hunks differ in too many other ways to show a clear
/// divergence.
const MAX_STEPPED_HUNKS: usize = 8;

/// Repeats both sides of the suspect, and gathers the remaining evidence for the verdict.
pub(super) fn confirm<'a>(
    suspect: SuspectCommit,
    attempt: usize,
    group: &FailureGroup<'a>,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Finding> {
    let landed = *suspect.landed;
    if was_only_slow(landed.boundary, reproducer, experiments)? {
        return Ok(Finding::SlowNotHanging);
    }
    let mut culprit = CulpritEvidence {
        boundary: suspect.boundary(),
        sides: Vec::new(),
        cause_check: CauseCheck::Holds,
        unchecked: landed.unchecked,
        has_checked_its_edits: true,
        current_failure_since: landed.current_failure_since,
        exposed_by: None,
        collides_with: Vec::new(),
        is_merge: false,
        ignored_only_after: Vec::new(),
        passes_without: Vec::new(),
        later_upgrade: None,
        earlier_sibling_case: None,
    };
    if !suspect.inner.is_empty() {
        // The repeats at the culprit will show that the test is not flaky, so the merge needs none.
        culprit.sides.push(match reproducer.rate {
            None => summarize_sides(landed.boundary, 1, None, reproducer, context, experiments)?,
            Some(_) => {
                repeat_both_sides(landed.boundary, attempt, reproducer, context, experiments)?
            }
        });
    }
    if culprit.sides_agree(context.limits) {
        culprit.sides.push(repeat_both_sides(
            culprit.boundary,
            attempt,
            reproducer,
            context,
            experiments,
        )?);
    }
    if !culprit.sides_agree(context.limits) {
        return Ok(Finding::Culprit(Box::new(culprit)));
    }
    let working_tree = context.history.working_tree();
    let own_tests = test_edits::first_request(landed.boundary, reproducer, context, experiments)?;
    experiments.set_backlog(Vec::from_iter(own_tests));
    for later in landed.current_failure_since.map(|it| it.after).into_iter().chain([working_tree]) {
        culprit.cause_check =
            check_cause(culprit.boundary, later, reproducer, context, experiments)?;
        if let CauseCheck::OtherCause(other) = culprit.cause_check {
            culprit.sides =
                vec![repeat_both_sides(other, attempt, reproducer, context, experiments)?];
            culprit.boundary = other;
            culprit.cause_check = CauseCheck::Holds;
            culprit.current_failure_since = None;
            culprit.has_checked_its_edits = false;
        }
        if !matches!(culprit.cause_check, CauseCheck::Holds) || !culprit.sides_agree(context.limits)
        {
            return Ok(Finding::Culprit(Box::new(culprit)));
        }
    }
    let boundary = culprit.boundary;
    culprit.is_merge = context.history.parents(boundary.commit())?.len() > 1;
    if culprit.is_merge
        && !merges::has_failing_side(boundary, reproducer, context, experiments)?
        && minimize(boundary, reproducer, context, experiments)?.is_minimal
    {
        culprit.collides_with = attribution::authors(boundary, reproducer, context, experiments)?;
        culprit.collides_with.retain(|&commit| commit != boundary.commit());
    }
    culprit.exposed_by =
        test_edits::exposing_edit(landed.boundary, boundary, reproducer, context, experiments)?;
    culprit.later_upgrade = later_upgrade(boundary, reproducer, context, experiments)?;
    culprit.earlier_sibling_case =
        failing_alike(boundary.before, &group.sibling_cases, reproducer, experiments)?;
    Ok(Finding::Culprit(Box::new(culprit)))
}

/// The search uses a short time limit, so it may have mistaken a slow test for one that hangs.
fn was_only_slow<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<bool> {
    let runs = experiments.runs_at(boundary.after, reproducer);
    if !runs.iter().all(|run| run.result().is_time_out() && !run.report.had_full_time) {
        return Ok(false);
    }
    let request = reproducer.request(boundary.after, Stage::Confirm);
    let run = experiments.run(Request { time_limit: TimeLimit::Full, ..request })?;
    if run.result().is_pass() {
        experiments.discard_time_outs();
    }
    Ok(run.result().is_pass())
}

/// Lets idle workers start the runs that will be needed to confirm this commit.
pub(super) fn prefetch_confirmation<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<()> {
    let is_steady = reproducer.rate.is_none() && !reproducer.pattern.example.is_time_out();
    if is_steady && !experiments.has_used_cached() {
        let mut backlog = missing_repeats(boundary, reproducer, context, experiments)?;
        backlog.extend(first_minimize_request(boundary, reproducer, context, experiments)?);
        experiments.set_backlog(backlog);
    }
    Ok(())
}

/// The runs that the two sides still need, alternating between the sides.
fn missing_repeats<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Vec<Request<'a>>> {
    let Boundary { before, after, .. } = boundary;
    let history = context.history;
    let run = experiments.first_run(after, reproducer, Stage::Confirm)?;
    let is_explained = boundary.is_partial
        || before.overlay != after.overlay
        || history.may_affect(&run.report.footprint, after, before.commit)?;
    let [before_with_others, after_with_others] =
        [before, after].map(|side| experiments.outcomes_with_passing_tests(side, reproducer));
    let stepped = |side| {
        let runs = experiments.runs_with(side, reproducer.tests[0]).into_iter();
        Vec::from_iter(runs.filter(|run| run.request.wants_steps))
    };
    let [stepped_before, stepped_after] = [before, after].map(stepped);
    let is_doubtful = !is_explained
        || before_with_others.iter().any(|outcome| outcome.is_failure())
        || stepped_before.iter().any(|run| run.result().failure().is_some());
    let wanted = 1 + if is_doubtful {
        REPEATS_IF_DOUBTFUL
    } else {
        // A search that tried more than the two sides may have been led to them by a lucky run.
        REPEATS + usize::from(experiments.searched_trees(history.working_tree()).len() > 2)
    };
    let missing_before = wanted.saturating_sub(experiments.runs_at(before, reproducer).len());
    let after_runs = experiments.runs_at(after, reproducer);
    let made_after = after_runs.len() + users_own_runs(after, context);
    let missing_after = wanted.saturating_sub(made_after);

    let mut requests = Vec::new();
    for turn in 0..missing_before.max(missing_after) {
        let mut sides = [(before, missing_before), (after, missing_after)];
        // Reverse the order each time, because each switch of sides may cost a build.
        sides.rotate_left(turn % 2);
        for (side, _) in sides.into_iter().filter(|&(_, missing)| turn < missing) {
            // The first pair shares a checkout, so that a stale build in one checkout is not
            // mistaken for a difference between the sides.
            requests.push(Request {
                needs_first_worker: turn == 0,
                ..reproducer.request(side, Stage::Confirm)
            });
        }
    }
    let mut add_passing_tests = |side: TreeState| {
        if let Some(last) = requests.iter_mut().rfind(|it| it.state == side) {
            let needs_first_worker = last.needs_first_worker;
            *last = Request {
                needs_first_worker,
                ..reproducer.request_with_passing_tests(side, Stage::Confirm)
            };
        }
    };
    if after.tree != history.working_tree().tree {
        // The test may fail there only because it lacks something that other tests or their files
        // set up.
        if after_with_others.is_empty() && !after.backports_tests {
            add_passing_tests(after);
        }
    } else if before_with_others.is_empty() && history.hunks(boundary)?.concat().len() == 1 {
        // Reverting the only hunk of the newest change gives the passing side, so this run checks
        // the patch.
        add_passing_tests(before);
    }
    // This saves `probe_effect` a launch.
    if let Some(first) = requests.iter_mut().find(|it| it.state == after) {
        first.wants_only_outcomes = context.unrecorded == Some(Unrecorded::OnlyOutcomes)
            && after_runs.iter().all(|run| !run.request.wants_only_outcomes);
    }
    // This saves the divergence its launches. One side is traced twice, to reveal what varies by
    // chance.
    if context.is_cheap_to_step && history.hunks(boundary)?.concat().len() <= MAX_STEPPED_HUNKS {
        for (side, made, wanted) in [(before, stepped_before, 2), (after, stepped_after, 1)] {
            let free = requests.iter_mut().filter(|it| it.state == side && !it.wants_only_outcomes);
            let missing = usize::saturating_sub(wanted, made.len());
            free.rev().take(missing).for_each(|request| request.wants_steps = true);
        }
    }
    Ok(requests)
}

/// 1 if the state is the working tree, where the user's own run counts as one failure, and
/// otherwise 0.
fn users_own_runs(state: TreeState, context: Context) -> usize {
    let working_tree = context.history.working_tree();
    usize::from((state.commit, state.tree) == (working_tree.commit, working_tree.tree))
}

pub(super) fn repeat_both_sides<'a>(
    boundary: Boundary,
    attempt: usize,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<SideRuns> {
    let mut pairs = None;
    if let Some(rate) = reproducer.rate {
        pairs = Some(run_pairs(boundary, attempt, rate, reproducer, context, experiments)?);
    } else if !repeat_steady(boundary, reproducer, context, experiments)? {
        // A run with other tests or with tracing does not count if it ended differently. Replace
        // it.
        repeat_steady(boundary, reproducer, context, experiments)?;
    }
    summarize_sides(boundary, 1 + REPEATS, pairs, reproducer, context, experiments)
}

/// Repeats both sides, and stops at the first plain run that contradicts the culprit. Returns false
/// if a run with other tests or with tracing contradicted it.
fn repeat_steady<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<bool> {
    let requests = missing_repeats(boundary, reproducer, context, experiments)?;
    let guess = first_minimize_request(boundary, reproducer, context, experiments)?;
    experiments.set_backlog(requests.iter().cloned().chain(guess).collect());
    let mut others_agree = true;
    for request in requests {
        let is_before = request.state == boundary.before;
        let is_plain = !request.includes_passing_tests && !request.wants_steps;
        let outcome = experiments.run_again(request, reproducer)?;
        let is_as_expected =
            if is_before { outcome == BisectOutcome::Passes } else { outcome.is_failure() };
        others_agree &= is_as_expected || is_plain;
        if !is_as_expected && is_plain {
            break;
        }
    }
    experiments.set_backlog(Vec::new());
    Ok(others_agree)
}

/// For a test that once passed at this state together with the other tests: whether it always does.
pub(super) fn always_passes_with_other_tests<'a>(
    state: TreeState,
    reproducer: &Reproducer<'a>,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<bool> {
    for _ in 0..=REPEATS {
        let request = reproducer.request_with_passing_tests(state, Stage::Confirm);
        if experiments.run_again(request, reproducer)? != BisectOutcome::Passes {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Summarizes the fresh runs on both sides. Each side should have `needed` runs.
fn summarize_sides<'a>(
    boundary: Boundary,
    needed: usize,
    pairs: Option<PairedRuns>,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<SideRuns> {
    let Boundary { before, after, .. } = boundary;
    if !boundary.is_partial {
        experiments.outcome(before, reproducer, Stage::Confirm)?;
        experiments.outcome(after, reproducer, Stage::Confirm)?;
    }
    let [before, after] = [before, after].map(|state| {
        let mut runs = experiments.runs_at(state, reproducer);
        runs.retain(|run| run.report.is_fresh);
        runs
    });
    // When other tests run too, what the run attempted or read may be due to them.
    let [refused_before, refused_after] = [&before, &after].map(|runs| {
        let plain = runs.iter().filter(|run| !run.request.includes_passing_tests);
        BTreeSet::from_iter(plain.flat_map(|run| run.report.refusals.clone()))
    });
    let mut stale_artifacts =
        before.iter().chain(&after).flat_map(|run| &run.report.stale_artifacts);
    let mut failing_side = reproducer.tally(&after);
    failing_side.failures += users_own_runs(boundary.after, context);
    Ok(SideRuns {
        boundary,
        before: reproducer.tally(&before),
        after: failing_side,
        needed,
        passes_with_other_tests: experiments
            .outcomes_with_passing_tests(boundary.after, reproducer)
            .contains(&BisectOutcome::Passes),
        pairs,
        refused_only_after: &refused_after - &refused_before,
        stale_artifact: stale_artifacts.find(|build| build.changed_source.is_some()).cloned(),
    })
}

/// A package that the culprit's hunks use, and that was upgraded later. The hunks are only
/// minimized for this if the whole commit uses such a package.
fn later_upgrade<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<Upgrade>> {
    let history = context.history;
    if history.later_upgrade(boundary, &history.hunks(boundary)?.concat())?.is_none() {
        return Ok(None);
    }
    let minimal = minimize(boundary, reproducer, context, experiments)?;
    let Some(upgrade) = history.later_upgrade(boundary, &minimal.hunks)? else { return Ok(None) };
    // Without a known runner, only a run shows whether the failing check is as old as the commit.
    let own_tests = history.state(boundary.commit(), Overlay::OwnTests)?;
    let is_newer = reproducer.pattern.is_whole_command
        && upgrade.pinned.is_none()
        && experiments.outcome(own_tests, reproducer, Stage::CheckOwnTests)?
            == BisectOutcome::Passes;
    Ok((!is_newer).then_some(upgrade))
}
