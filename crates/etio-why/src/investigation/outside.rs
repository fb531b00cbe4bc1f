//! Signs that the cause lies outside the repository, which spare the search of the whole history.

use super::bisect::{self, Goal};
use super::evidence::{Finding, GoodFails};
use super::search::Next;
use super::{Context, Reproducer, Seen, Trials, no_pass, test_edits};
use crate::Stage;
use crate::error::Result;
use crate::history::{Overlay, State};

/// So many revisions are searched for a pass before the test's own commit is tried.
pub(super) const FIRST_TRIES: usize = 4;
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
    let today = context.history.today().commit;
    let line = context.history.branch(today, &[good], Overlay::TestsAndUntracked)?;
    let goal = Goal::on_main_line(&line, context);
    let since = bisect::bisect(&line, goal, &Default::default(), reproducer, context, trials)?;
    let has_no_pass = since.end == Next::NoPass && since.unknown_before(line.steps.len()) == 0;
    Ok(has_no_pass.then_some(Finding::GoodFails(GoodFails { good, doubt: None })))
}

/// For a search whose first tries found no pass: whether the test has long been committed, and fails
/// as it does today at the commit that wrote it.
pub(super) fn fails_at_own_commit<'a>(
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Finding>> {
    let history = context.history;
    let Some(written) = history.test_written_by()? else { return Ok(None) };
    let (age, line) = (history.age(written)?, history.main_line()?);
    if !(age.is_days_old && age.is_many_commits_back && (context.points_to_package)()?) {
        return Ok(None);
    }
    let goal = Goal::on_main_line(&line, context);
    let bisection = bisect::bisect(&line, goal, &Default::default(), reproducer, context, trials)?;
    let state = history.state(written, Overlay::OwnTests)?;
    // A test may be committed just before its fix. And the code may have been suited to today's
    // versions, and then broken again.
    let later = history.branch(history.today().commit, &[written], line.overlay)?.steps;
    let mut samples = Vec::from_iter(later.last().map(|step| step.commit));
    samples.extend(later.get(later.len() / 2).map(|step| step.commit));
    for edit in history.last_edits_of_failure()? {
        samples.extend(later.iter().find(|step| step.commit == edit).map(|step| step.parent));
    }
    let samples = samples.into_iter().map(|commit| history.state(commit, line.overlay));
    let samples: Vec<State> = samples.collect::<Result<_>>()?;
    trials.anticipate(&[&[state], &*samples].concat(), reproducer, Stage::CheckOwnTests);
    let own = test_edits::own_commit(state, reproducer, context, trials)?;
    if bisection.end != Next::NoPass || own.seen != Seen::Fails {
        return Ok(None);
    }
    for sample in samples {
        if !trials.outcome(sample, reproducer, Stage::Bisect)?.is_failure() {
            return Ok(None);
        }
    }
    let mut no_pass = no_pass::survey(&line, &bisection, reproducer, context, trials)?;
    no_pass.own_commit = Some(own);
    let is_beyond_doubt = no_pass.invalid.is_none() && no_pass.old_build.is_none();
    Ok(is_beyond_doubt.then(|| Finding::NoPass(Box::new(no_pass))))
}
