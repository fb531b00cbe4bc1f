//! Signs that the cause lies outside the repository, which spare the search of the whole history.
//!
//! A sample of revisions cannot show that, since it may miss a short pass. So each sign takes a result
//! for every revision since one at which the test must have passed.

use etio_git::Id;

use super::bisect::{self, Goal};
use super::evidence::{Finding, GoodFails, NoPass};
use super::search::Next;
use super::{Context, Limits, Reproducer, Seen, Trials, no_pass, test_edits};
use crate::Stage;
use crate::error::Result;
use crate::history::{Line, Overlay, State};

/// So many revisions are searched for a pass before the test's own commit is tried.
const FIRST_TRIES: usize = 4;
/// So many in all, if that commit tells nothing.
const FURTHER_TRIES: usize = 8;
/// If no more revisions than these are left, the search goes on to its end.
const FEW_REVISIONS: usize = 16;
/// So often the test fails at a commit where it once passed.
const FAILURES: usize = 3;

/// Whether the test fails as it does today at a commit where it has passed with other versions, and
/// passes at no revision since.
pub(super) fn fails_where_it_passed<'a>(
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Finding>> {
    let is_of_use = reproducer.rate.is_none() && context.good.is_none();
    let Some(good) = context.passed_at.filter(|_| is_of_use) else { return Ok(None) };
    if !(context.points_to_package)()? {
        return Ok(None);
    }
    let state = context.history.state(good, Overlay::OwnTests)?;
    if trials.outcome(state, reproducer, Stage::CheckOwnTests)? != Seen::Fails {
        return Ok(None);
    }
    let runs = trials.sample(state, FAILURES, reproducer, Stage::CheckOwnTests)?;
    let is_beyond_doubt = runs.iter().all(|run| {
        reproducer.classify(run.result()) == Seen::Fails
            && run.report.refusals.is_empty()
            && run.report.old_builds.iter().all(|build| build.changed_source.is_none())
    });
    if !is_beyond_doubt {
        return Ok(None);
    }
    // A later commit may have suited the code to today's versions, and another have broken it again.
    let line = line_since(good, Overlay::TestsAndUntracked, context)?;
    let has_no_pass = never_passes_on(&line, reproducer, context, trials)?;
    Ok(has_no_pass.then_some(Finding::GoodFails(GoodFails { good, doubt: None })))
}

/// For the search that comes before [`cut_short`].
pub(super) fn brief(limits: &Limits) -> Limits {
    Limits { max_revisions: limits.max_revisions.min(FIRST_TRIES), ..*limits }
}

/// For a search whose first tries found no pass: whether the test has long been committed, does not
/// pass at the commit that wrote it, and [has stayed red](red_since) for weeks. The verdict tells by
/// how it does at that commit whether this shows a cause outside, or only makes one likely.
pub(super) fn cut_short<'a>(
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<NoPass>> {
    let history = context.history;
    let Some(written) = history.test_written_by()? else { return Ok(None) };
    let (age, line) = (history.age(written)?, history.main_line()?);
    let is_long_committed = age.is_days_old && age.is_many_commits_back;
    if !is_long_committed || (context.weeks_ago)()?.is_none() || !(context.points_to_package)()? {
        return Ok(None);
    }
    let Some(mut no_pass) = sample(&line, FIRST_TRIES, reproducer, context, trials)? else {
        return Ok(None);
    };
    let state = history.state(written, Overlay::OwnTests)?;
    let own = test_edits::own_commit(state, reproducer, context, trials)?;
    // A test that did stay red for long is likeliest to pass just after it was written, or before the
    // last edit of the line that fails.
    let later = line_since(written, line.overlay, context)?.steps;
    let mut likeliest = Vec::new();
    match own.seen {
        Seen::Passes => return Ok(None),
        Seen::Fails => likeliest.extend(later.last().map(|step| step.commit)),
        Seen::FailsOtherwise | Seen::CannotRun => {
            match sample(&line, FURTHER_TRIES, reproducer, context, trials)? {
                Some(further) => no_pass = further,
                None => return Ok(None),
            }
        }
    }
    for edit in history.last_edits_of_failure()? {
        likeliest.extend(later.iter().find(|step| step.commit == edit).map(|step| step.parent));
    }
    let likeliest = likeliest.into_iter().map(|commit| history.state(commit, line.overlay));
    let likeliest: Vec<State> = likeliest.collect::<Result<_>>()?;
    trials.anticipate(&likeliest, reproducer, Stage::Bisect);
    for state in likeliest {
        if trials.outcome(state, reproducer, Stage::Bisect)? == Seen::Passes {
            return Ok(None);
        }
    }
    let Some(since) = red_since(reproducer, context, trials)? else { return Ok(None) };
    no_pass.red_since = Some(since);
    no_pass.own_commit = Some(own);
    no_pass.points_to_package = true;
    no_pass.is_cut_short = true;
    Ok(Some(no_pass))
}

/// What so many tries show, if they find no pass and leave many revisions with no result.
fn sample<'a>(
    line: &Line,
    tries: usize,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<NoPass>> {
    let goal = Goal::on_main_line(line, context);
    let brief = Context { limits: &Limits { max_revisions: tries, ..*context.limits }, ..context };
    let bisection = bisect::bisect(line, goal, &Default::default(), reproducer, brief, trials)?;
    if bisection.end != Next::NoPass {
        return Ok(None);
    }
    let no_pass = no_pass::survey(line, &bisection, reproducer, context, trials)?;
    Ok(Some(no_pass).filter(|it| it.unknown > FEW_REVISIONS && !has_doubts(it)))
}

/// The commit of some weeks ago, if the test fails there as it does today, and passes at no revision
/// since: neither with today's tests nor with its own. People do not go on committing for so long while
/// a test is red, so they have seen it pass at one of those.
pub(super) fn red_since<'a>(
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Id>> {
    let (history, today) = (context.history, context.history.today());
    let Some(start) = (context.weeks_ago)()? else { return Ok(None) };
    let state = history.state(start, Overlay::OwnTests)?;
    if test_edits::own_commit(state, reproducer, context, trials)?.seen != Seen::Fails {
        return Ok(None);
    }
    let footprint = &trials.first_run(today, reproducer, Stage::Bisect)?.report.footprint;
    let has_other_tests = history.last_test_edit(footprint, today.commit, start)?.is_some();
    let own_tests = has_other_tests.then_some(Overlay::OwnTests);
    for overlay in [Overlay::TestsAndUntracked].into_iter().chain(own_tests) {
        if !never_passes_on(&line_since(start, overlay, context)?, reproducer, context, trials)? {
            return Ok(None);
        }
    }
    Ok(Some(start))
}

pub(super) fn line_since(commit: Id, overlay: Overlay, context: Context) -> Result<Line> {
    context.history.branch(context.history.today().commit, &[commit], overlay)
}

/// Whether each revision was run or differs in nothing that matters from one that was, and none passes.
fn never_passes_on<'a>(
    line: &Line,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<bool> {
    let goal = Goal::on_main_line(line, context);
    let bisection = bisect::bisect(line, goal, &Default::default(), reproducer, context, trials)?;
    Ok(bisection.end == Next::NoPass
        && bisection.unknown_before(line.steps.len() + 1) == 0
        && !has_doubts(&no_pass::survey(line, &bisection, reproducer, context, trials)?))
}

fn has_doubts(no_pass: &NoPass) -> bool {
    no_pass.invalid.is_some() || no_pass.old_build.is_some()
}
