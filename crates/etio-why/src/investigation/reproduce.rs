//! Reproduces the current failure in the sandbox: alone, after other tests, or by repeated runs.

use std::rc::Rc;

use etio_runs::{Outcome, TestRun};

use super::context::Context;
use super::evidence::Finding;
use super::experiments::Experiments;
use super::flaky::measure_rate;
use super::group::{FailureGroup, common_failure_pattern};
use super::prerequisites;
use super::reproducer::Reproducer;
use super::run::Run;
use super::tally::Tally;
use crate::error::Result;
use crate::events::Stage;
use crate::signature::FailurePattern;

/// Further tests of the group join each run until their times add up to this.
const RUN_MILLISECONDS: u64 = 5000;
/// After this many runs alone without the failure, the test is tried with those that ran before it.
const PASSES_ALONE: usize = 6;
/// This many failures are enough to show which parts of the message vary.
const FAILURES_COMPARED: usize = 3;

pub(super) enum Reproduction<'a> {
    Reproduced(Box<Reproducer<'a>>),
    Failed(Finding),
}

/// The first test, and as many of the following tests as fit in the time for one run.
pub(crate) fn quick_tests<'a>(tests: &[&'a TestRun]) -> Vec<&'a TestRun> {
    let mut milliseconds = 0;
    let is_quick = |test: &&&TestRun| {
        milliseconds +=
            if test.outcome == Outcome::TimedOut { RUN_MILLISECONDS } else { test.milliseconds };
        milliseconds < RUN_MILLISECONDS
    };
    tests[..1].iter().chain(tests[1..].iter().take_while(is_quick)).copied().collect()
}

pub(super) fn reproduce<'a>(
    group: &FailureGroup<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Reproduction<'a>> {
    let reproduced = |reproducer| Ok(Reproduction::Reproduced(Box::new(reproducer)));
    let mut reproducer = Reproducer {
        tests: quick_tests(&group.tests),
        extra_tests: group.extra_tests.clone(),
        passing_tests: group.passing_tests.clone(),
        prerequisites: Vec::new(),
        hidden_files: Vec::new(),
        pattern: FailurePattern::new(group.signature.clone(), group.is_whole_command),
        rate: None,
    };
    let runs = run_until_reproduced(group, &reproducer, context, experiments)?;
    let first = &runs[0].report;
    let not_reproduced = Finding::NotReproduced(first.results[0].clone());
    if !first.results[0].has_run() {
        return Ok(Reproduction::Failed(not_reproduced));
    }
    let has_passed = runs.iter().any(|run| run.result().is_pass());
    let mut pattern =
        common_failure_pattern(&runs, group).filter(|it| it.matches(&group.signature));
    if pattern.is_none() {
        if let Some(with_others) =
            prerequisites::needed_to_fail(group, &reproducer, context, experiments)?
        {
            return reproduced(with_others);
        }
        // A value that is constant in the sandbox, such as a process id, may still differ outside
        // it.
        pattern = common_failure_pattern(&runs, group)
            .filter(|it| it.example.resembles(&group.signature));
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
    let reproducer = measure_rate(&reproducer, 1, context, experiments)?;
    match reproducer.rate.filter(|&rate| !Tally::is_searchable(rate)) {
        Some(rate) => Ok(Reproduction::Failed(Finding::TooRare { rate })),
        None => reproduced(reproducer),
    }
}

fn run_until_reproduced<'a>(
    group: &FailureGroup<'a>,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Vec<Rc<Run<'a>>>> {
    let working_tree = context.history.working_tree();
    let mut runs = experiments.sample(working_tree, 1, reproducer, Stage::Reproduce)?;
    loop {
        let failures = runs.iter().filter(|run| run.result().failure().is_some()).count();
        let is_reproduced =
            common_failure_pattern(&runs, group).is_some_and(|it| it.matches(&group.signature));
        if is_reproduced
            || !runs[0].result().has_run()
            || failures >= FAILURES_COMPARED
            || runs.len() >= PASSES_ALONE
        {
            return Ok(runs);
        }
        runs = experiments.sample(working_tree, runs.len() + 1, reproducer, Stage::Reproduce)?;
    }
}
