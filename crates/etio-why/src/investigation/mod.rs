//! The experiments for one group of failing tests.
//!
//! [`investigate`] gathers [`Evidence`] in stages, and [`verdict`] decides what may be claimed. The
//! stages know the project only as a [`History`] and an [`Executor`](crate::executor::Executor).

mod attribution;
mod bisect;
mod breaks;
mod confirm;
mod evidence;
mod flaky;
mod ignored_files;
mod merges;
mod minimize;
mod no_pass;
mod other_tests;
mod outside;
mod prerequisites;
mod probe_effect;
mod reproduce;
mod reverts;
mod search;
#[cfg(test)]
mod simulation;
mod test_edits;
mod trials;
mod verdict;

use std::rc::Rc;

use etio_core::Watcher;
use etio_git::Id;
use etio_record::Unrecorded;
use etio_runs::TestRun;

pub(crate) use self::attribution::with_only;
use self::breaks::{Break, Found, find_break};
pub(crate) use self::evidence::{
    Culprit as CulpritEvidence, Evidence, ExposingEdit, Finding, NoPass,
};
pub(crate) use self::minimize::{Narrowed, Narrowing, minimize_for_all, revert};
pub(crate) use self::other_tests::{broken_by, fixed_by, never_passing};
pub(crate) use self::reproduce::{BYSTANDER_MILLISECONDS, Reruns, rerun};
use self::reproduce::{Reproduction, reproduce};
pub(crate) use self::reverts::{Reverts, Spent, Trial};
pub(crate) use self::search::{Next, Search, Seen};
pub(crate) use self::trials::{Reproducer, Run, RunLog, Trials, Visit};
pub(crate) use self::verdict::{Conclusion, Setting, verdict};
use crate::Stage;
use crate::error::Result;
use crate::history::{Boundary, History, Overlay, State};
use crate::signature::Signature;

/// The search begins again when the runs that should confirm its answer speak against it.
const MAX_ATTEMPTS: usize = 6;

/// Failing tests that seem to have one cause.
pub(crate) struct Group<'a> {
    /// The search follows the first.
    pub(crate) tests: Vec<&'a TestRun>,
    /// How the first failed in the user's own run.
    pub(crate) signature: Signature,
    /// No runner was seen, so the whole command is the one test.
    pub(crate) is_whole_command: bool,
    pub(crate) passed_on_rerun: bool,
    /// The tests that could have had an effect on the first, the likeliest first.
    pub(crate) earlier_tests: Vec<&'a TestRun>,
    /// As in [`Reproducer::bystanders`].
    pub(crate) bystanders: Vec<&'a TestRun>,
    /// Passing tests whose ids differ from the first's only in numbers. A commit that adds or sorts
    /// the items that such tests are made from moves a failure from one of them to another.
    pub(crate) namesakes: Vec<&'a TestRun>,
    /// As in [`Reproducer::passing_tests`].
    pub(crate) passing_tests: Rc<[&'a TestRun]>,
}

/// What no stage changes.
#[derive(Clone, Copy)]
pub(crate) struct Context<'c> {
    pub(crate) history: &'c dyn History,
    pub(crate) limits: &'c Limits,
    /// A revision at which the user says that the test passed.
    pub(crate) good: Option<Id>,
    /// As [`Options::base`](crate::Options::base).
    pub(crate) base: Option<Id>,
    /// A saved record of the good revision shows that it failed there even then.
    pub(crate) failed_when_good: bool,
    /// A commit at which an earlier call saw the test pass, with other versions than today's.
    pub(crate) passed_at: Option<Id>,
    /// Whether the failure itself, or a record of versions, points to a package.
    pub(crate) points_to_package: &'c dyn Fn() -> Result<bool>,
    /// The newest first parent after which people went on committing for weeks.
    pub(crate) weeks_ago: &'c dyn Fn() -> Result<Option<Id>>,
    /// The commits that remembered results point to.
    pub(crate) hints: &'c [Id],
    /// It tells when the call has been stopped.
    pub(crate) watcher: &'c dyn Watcher,
    /// Hears of each commit that the search settles on.
    pub(crate) on_suspect: &'c dyn Fn(Id) -> Result<()>,
    /// The search only looks for a commit to show, so it takes the first break that it finds.
    pub(crate) is_provisional: bool,
    /// How the first test can run without its lines being recorded, if that could matter.
    pub(crate) unrecorded: Option<Unrecorded>,
    /// The repeats of a small commit may record the first test's steps, for the divergence.
    pub(crate) is_cheap_to_step: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) confidence: f64,
    /// For the search for a pass, and again for the revisions after a culprit.
    pub(crate) max_revisions: usize,
    /// The search may end much sooner, if the failure points to a package.
    pub(crate) may_end_early: bool,
    pub(crate) max_hunk_trials: usize,
    pub(crate) may_give_up_minimizing: bool,
}

/// The reproducer is how the first test was run, if its failure could be reproduced.
pub(crate) fn investigate<'a>(
    group: &Group<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<(Evidence, Option<Reproducer<'a>>)> {
    let mut reproducer = None;
    let finding = match gather(group, context, trials, &mut reproducer) {
        // Ctrl-C also reaches git, so the error may be any.
        Err(_) if context.watcher.check().is_err() => evidence::stopped(context, trials)?,
        finding => finding?,
    };
    trials.set_backlog(Vec::new());
    Ok((Evidence::new(finding, group, reproducer.as_ref(), context, trials), reproducer))
}

/// `latest` keeps the reproducer, so that it outlasts an interruption.
fn gather<'a>(
    group: &Group<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
    latest: &mut Option<Reproducer<'a>>,
) -> Result<Finding> {
    // Remembered results only guide the search. If any were used, it is made again with fresh ones.
    trials.accept_remembered(true);
    let mut located = reproduce_and_locate(group, context, trials, latest)?;
    let hints = located.commits();
    let context = Context { hints: &hints, ..context };
    trials.accept_remembered(false);
    if trials.has_used_remembered() {
        trials.start_again();
        located = reproduce_and_locate(group, context, trials, latest)?;
    }
    let Some(reproducer) = latest else { return Ok(located.into_finding()) };

    let mut attempt = 0;
    loop {
        attempt += 1;
        let finding = match located {
            Located::Culprit(culprit) => {
                (context.on_suspect)(culprit.boundary().commit())?;
                confirm::confirm(culprit, attempt, group, reproducer, context, trials)?
            }
            Located::Other(Finding::Among(mut among)) => {
                let sides = confirm::repeat(among.ends, attempt, reproducer, context, trials)?;
                among.sides = Some(sides);
                Finding::Among(among)
            }
            Located::Other(finding) => finding,
        };
        trials.set_backlog(Vec::new());
        if reproducer.rate.is_none() && probe_effect::is_the_cause(reproducer, context, trials)? {
            return Ok(Finding::OnlyWhenRecorded);
        }
        let mut has_turned_flaky =
            reproducer.rate.is_none() && trials.has_seen_both_results(reproducer);
        let mut with_prerequisites = None;
        if let Some(state) = finding.passing_in_company().filter(|_| !has_turned_flaky) {
            has_turned_flaky = !confirm::always_passes_in_company(state, reproducer, trials)?;
            if !has_turned_flaky {
                with_prerequisites =
                    prerequisites::needed_to_pass(&[state], group, reproducer, context, trials)?;
            }
        }
        if let Some(with_prerequisites) = with_prerequisites {
            *reproducer = with_prerequisites;
        } else if has_turned_flaky {
            *reproducer = flaky::measure_rate(reproducer, 1, context, trials)?;
            if let Some(today) = reproducer.rate.filter(|today| !today.is_searchable()) {
                return Ok(Finding::TooRare { today });
            }
        } else if !finding.is_refuted(context.limits) || attempt >= MAX_ATTEMPTS {
            return ignored_files::check(finding, reproducer, context, trials);
        } else if reproducer.rate.is_some() {
            // A rate that luck made too high has bad revisions pass for good ones, attempt after attempt.
            *reproducer = flaky::measure_rate(reproducer, 1 + 2 * attempt, context, trials)?;
        }
        located = locate(group, reproducer, context, trials)?;
    }
}

enum Located {
    /// It is yet to be confirmed.
    Culprit(Suspect),
    Other(Finding),
}

/// A commit that the search settled on.
struct Suspect {
    landed: Box<Break>,
    /// Within a merge: the break in its branch, and so on inwards.
    inner: Vec<Boundary>,
}

impl Suspect {
    fn boundary(&self) -> Boundary {
        self.inner.last().copied().unwrap_or(self.landed.boundary)
    }
}

impl Located {
    fn commits(&self) -> Vec<Id> {
        let Self::Culprit(suspect) = self else { return Vec::new() };
        suspect.inner.iter().chain([&suspect.landed.boundary]).map(|it| it.commit()).collect()
    }

    fn into_finding(self) -> Finding {
        match self {
            Self::Other(finding) => finding,
            Self::Culprit(_) => unreachable!("a search needs a reproducer"),
        }
    }
}

fn reproduce_and_locate<'a>(
    group: &Group<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
    latest: &mut Option<Reproducer<'a>>,
) -> Result<Located> {
    *latest = None;
    match reproduce(group, context, trials)? {
        Reproduction::Reproduced(reproducer) => {
            locate(group, latest.insert(*reproducer), context, trials)
        }
        Reproduction::Failed(finding) => Ok(Located::Other(finding)),
    }
}

/// An old revision may fail only because the test needs an earlier one. If so, the reproducer takes
/// that test along, and the search is made again.
fn locate<'a>(
    group: &Group<'a>,
    reproducer: &mut Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Located> {
    // Checking the later revisions takes more runs than finding the break, and seldom changes it.
    let provisional = Context { is_provisional: true, ..context };
    let may_end_early =
        context.limits.may_end_early && context.good.is_none() && reproducer.rate.is_none();
    let brief = Context { limits: &outside::brief(context.limits), ..provisional };
    let (mut first, _) =
        search_history(reproducer, if may_end_early { brief } else { provisional }, trials)?;
    if may_end_early && matches!(first, Located::Other(Finding::NoPass(_))) {
        if let Some(no_pass) = outside::cut_short(reproducer, provisional, trials)? {
            let doubtful = Vec::from_iter(no_pass.own_commit.map(|own| own.state));
            match prerequisites::needed_to_pass(&doubtful, group, reproducer, context, trials)? {
                Some(with_prerequisites) => *reproducer = with_prerequisites,
                None => return Ok(Located::Other(Finding::NoPass(Box::new(no_pass)))),
            }
        }
        (first, _) = search_history(reproducer, provisional, trials)?;
    }
    if let Located::Culprit(suspect) = first {
        (context.on_suspect)(suspect.boundary().commit())?;
        confirm::prepare(suspect.boundary(), reproducer, context, trials)?;
    }
    let (located, doubtful) = search_history(reproducer, context, trials)?;
    match prerequisites::needed_to_pass(&doubtful, group, reproducer, context, trials)? {
        Some(with_prerequisites) => {
            *reproducer = with_prerequisites;
            trials.set_backlog(Vec::new());
            Ok(search_history(reproducer, context, trials)?.0)
        }
        None => Ok(located),
    }
}

/// It also gives the failing states where a pass would change the answer.
fn search_history<'a>(
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<(Located, Vec<State>)> {
    if let Some(boundary) = untracked_files(reproducer, context, trials)? {
        let suspect = Suspect { landed: Box::new(Break::at(boundary)), inner: Vec::new() };
        return Ok((Located::Culprit(suspect), Vec::new()));
    }
    if let Some(finding) = no_pass::check_good(true, reproducer, context, trials)? {
        return Ok((Located::Other(finding), Vec::new()));
    }
    if let Some(finding) = outside::fails_where_it_passed(reproducer, context, trials)? {
        return Ok((Located::Other(finding), Vec::new()));
    }
    let line = context.history.main_line()?;
    match find_break(
        &line,
        bisect::Goal::on_main_line(&line, context),
        reproducer,
        context,
        trials,
    )? {
        Found::Break(landed) => {
            // The search inside a merge may take longer than all that led to it.
            if context.is_provisional {
                (context.on_suspect)(landed.boundary.commit())?;
            }
            let inner = merges::descend(landed.boundary, reproducer, context, trials)?;
            let doubtful = Vec::from_iter(landed.became_todays.map(|it| it.before));
            Ok((Located::Culprit(Suspect { landed, inner }), doubtful))
        }
        Found::Among(among) => Ok((Located::Other(Finding::Among(among)), Vec::new())),
        Found::NoPass(_) if context.is_provisional => {
            Ok((Located::Other(Finding::NoPass(Box::default())), Vec::new()))
        }
        Found::NoPass(bisection) => {
            no_pass::explain(&line, &bisection, reproducer, context, trials)
        }
    }
}

/// Untracked files go into every revision, which would hide one that is itself the cause.
fn untracked_files<'a>(
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Boundary>> {
    let (history, today) = (context.history, context.history.today());
    let head = history.parents(today.commit)?[0];
    let without = history.state(head, Overlay::Tests)?;
    let with = history.state(head, Overlay::TestsAndUntracked)?;
    if without.tree == with.tree {
        return Ok(None);
    }
    // A file that today's run did not open can only matter by being there, which is rare.
    let footprint = &trials.first_run(today, reproducer, Stage::Reproduce)?.report.footprint;
    if context.is_provisional && !history.uses_any_difference(footprint, with, without)? {
        return Ok(None);
    }
    let passes = trials.outcome(without, reproducer, Stage::Bisect)? == Seen::Passes;
    Ok(passes.then_some(Boundary::new(without, today)))
}
