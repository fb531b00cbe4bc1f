//! What it takes to make today's failure show in the sandbox: nothing, other tests, or luck.

use std::rc::Rc;

use etio_runs::{Outcome, TestRun};

use super::evidence::Finding;
use super::flaky::{Tally, measure_rate};
use super::trials::Run;
use super::{Context, Group, Reproducer, Trials, prerequisites};
use crate::Stage;
use crate::error::Result;
use crate::executor::{Request, TestResult};
use crate::history::is_version_file;
use crate::signature::FailurePattern;

/// Tests join the first one in each trial until they add up to this.
const TRIAL_MILLISECONDS: u64 = 5000;
/// Tests that take no longer together cost less than a launch of their own.
pub(crate) const BYSTANDER_MILLISECONDS: u64 = 1000;
/// A test that passes alone so often is tried with those that ran before it.
const PASSES_ALONE: usize = 6;
/// So many failures show which parts of their message vary.
const FAILURES_COMPARED: usize = 3;

pub(super) enum Reproduction<'a> {
    Reproduced(Box<Reproducer<'a>>),
    Failed(Finding),
}

/// The first test, and as many of the next as are quick.
pub(crate) fn quick_tests<'a>(tests: &[&'a TestRun]) -> Vec<&'a TestRun> {
    let mut spent = 0;
    let is_quick = |test: &&&TestRun| {
        spent +=
            if test.outcome == Outcome::TimedOut { TRIAL_MILLISECONDS } else { test.milliseconds };
        spent < TRIAL_MILLISECONDS
    };
    tests[..1].iter().chain(tests[1..].iter().take_while(is_quick)).copied().collect()
}

/// What running the failing tests again has shown.
pub(crate) struct Reruns<'a> {
    /// They failed each time.
    pub(crate) steady: Vec<&'a TestRun>,
    pub(crate) flaky: Vec<&'a TestRun>,
    /// The steady tests may be bystanders in each other's trials.
    pub(crate) may_share_runs: bool,
}

/// `first` is the first of so many runs, with all the failing tests.
pub(crate) fn rerun<'a>(
    first: Request<'a>,
    count: usize,
    trials: &mut Trials<'_, 'a>,
) -> Reruns<'a> {
    let mut reruns =
        Reruns { steady: first.tests.clone(), flaky: Vec::new(), may_share_runs: false };
    for number in 0..count {
        let wants_steps = first.wants_steps && number == 0;
        let request = Request { tests: reruns.steady.clone(), wants_steps, ..first.clone() };
        // An error will be met again, and reported, by the first experiment.
        let Ok(run) = trials.run(request) else { break };
        reruns.may_share_runs = may_be_shared(&run);
        let mut results = run.report.results.iter();
        let passed = |_: &mut &TestRun| results.next().is_some_and(TestResult::is_pass);
        reruns.flaky.extend(reruns.steady.extract_if(.., passed));
        if reruns.steady.is_empty() {
            break;
        }
    }
    reruns
}

/// One test must not keep another from compiling or from ending soon, and what casts doubt on a run
/// cannot be told apart by test.
fn may_be_shared(Run { request, report }: &Run) -> bool {
    let milliseconds: u64 = request.tests.iter().map(|test| test.milliseconds).sum();
    !request.state.backports_tests
        && milliseconds <= BYSTANDER_MILLISECONDS
        && request.tests.iter().all(|test| test.outcome == Outcome::Failed)
        && report.refusals.is_empty()
        && report.ignored_files.iter().all(|path| is_version_file(path))
        && report.old_builds.is_empty()
}

pub(super) fn reproduce<'a>(
    group: &Group<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Reproduction<'a>> {
    let reproduced = |reproducer| Ok(Reproduction::Reproduced(Box::new(reproducer)));
    let mut reproducer = Reproducer {
        tests: quick_tests(&group.tests),
        bystanders: group.bystanders.clone(),
        passing_tests: group.passing_tests.clone(),
        prerequisites: Vec::new(),
        hidden_files: Vec::new(),
        pattern: FailurePattern::new(group.signature.clone(), group.is_whole_command),
        rate: None,
    };
    let runs = run_until_it_fails_as_today(group, &reproducer, context, trials)?;
    let first = &runs[0].report;
    let not_reproduced = Finding::NotReproduced(first.results[0].clone());
    if !first.results[0].has_run() {
        return Ok(Reproduction::Failed(not_reproduced));
    }
    let has_passed = runs.iter().any(|run| run.result().is_pass());
    let mut pattern = pattern_of(&runs, group).filter(|it| it.matches(&group.signature));
    if pattern.is_none() {
        if let Some(with_others) =
            prerequisites::needed_to_fail(group, &reproducer, context, trials)?
        {
            return reproduced(with_others);
        }
        // What stays the same in the sandbox, such as a process id, may still differ outside it.
        pattern = pattern_of(&runs, group).filter(|it| it.example.resembles(&group.signature));
    }
    let is_flaky = group.passed_on_rerun || has_passed && pattern.is_some();
    match pattern {
        Some(mut pattern) => {
            pattern.widen(&group.signature);
            reproducer.pattern = pattern;
        }
        None if is_flaky && has_passed && first.refusals.is_empty() => {}
        None => return Ok(Reproduction::Failed(not_reproduced)),
    }
    if !is_flaky {
        return reproduced(reproducer);
    }
    let reproducer = measure_rate(&reproducer, 1, context, trials)?;
    match reproducer.rate.filter(|&today| !Tally::is_searchable(today)) {
        Some(today) => Ok(Reproduction::Failed(Finding::TooRare { today })),
        None => reproduced(reproducer),
    }
}

fn run_until_it_fails_as_today<'a>(
    group: &Group<'a>,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Vec<Rc<Run<'a>>>> {
    let today = context.history.today();
    let mut runs = trials.sample(today, 1, reproducer, Stage::Reproduce)?;
    loop {
        let failures = runs.iter().filter(|run| run.result().failure().is_some()).count();
        let is_reproduced = pattern_of(&runs, group).is_some_and(|it| it.matches(&group.signature));
        if is_reproduced
            || !runs[0].result().has_run()
            || failures >= FAILURES_COMPARED
            || runs.len() >= PASSES_ALONE
        {
            return Ok(runs);
        }
        runs = trials.sample(today, runs.len() + 1, reproducer, Stage::Reproduce)?;
    }
}

/// What those of the runs have in common that failed with the kind of today's failure.
pub(super) fn pattern_of(runs: &[Rc<Run>], group: &Group) -> Option<FailurePattern> {
    let failures = runs.iter().filter_map(|run| run.result().failure());
    let mut failures = failures.filter(|it| it.summary.kind == group.signature.summary.kind);
    let mut pattern = FailurePattern::new(failures.next()?.clone(), group.is_whole_command);
    failures.for_each(|failure| pattern.widen(failure));
    Some(pattern)
}
