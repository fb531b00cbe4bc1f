//! Chooses what to time: only that which passes both at the good revision and today.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use etio_git::Id;
use etio_runs::{Outcome, TestRun};
use etio_sandbox::Tier;

use super::stopwatch::{Run, Side, Stopwatch, Workload};
use super::survey::Candidate;
use crate::error::{Result, WhyError};
use crate::executor::{Backporter, Measured, Suite};
use crate::history::{Footprint, Revisions, State};
use crate::{FailureSummary, Options, ResultSummary, Stage};

const ALL_TESTS: &str = "(all tests together)";
const WHOLE_COMMAND: &str = "(the whole command)";
/// The least difference that counts, in seconds.
const FINE_RESOLUTION: f64 = 0.001;
/// For times that etio takes from outside, by when it hears of a test's start and end.
const COARSE_RESOLUTION: f64 = 0.025;

pub(super) struct Workloads<'a> {
    pub(super) candidates: Vec<Candidate<'a>>,
    /// How many tests have a time of their own.
    pub(super) timed: usize,
    pub(super) left_out: Vec<String>,
    pub(super) resolution: f64,
    /// Why the good revision may have run today's code, so that equal times say nothing.
    pub(super) doubt: Option<String>,
    /// By tree, the runs of both sides under the probe.
    pub(super) counted: HashMap<Id, Option<Arc<Measured>>>,
}

pub(super) fn choose<'a>(
    [good, today]: [State; 2],
    suite: &'a Suite<'a>,
    revisions: &Revisions,
    options: &Options,
    stopwatch: &mut Stopwatch<'a>,
) -> Result<Workloads<'a>> {
    let recording = suite.recording;
    let chosen = match recording.has_no_runner() {
        true => Vec::from_iter(recording.runs.tests.first()),
        false => options.focus.chosen(&recording.runs)?,
    };
    let mut tests =
        Vec::from_iter(chosen.iter().copied().filter(|it| it.outcome == Outcome::Passed));
    if tests.is_empty() {
        let failure = chosen.iter().find(|test| test.outcome.is_failure());
        let how = failure.map(|test| FailureSummary::of(test, &recording.runs).headline());
        let how = how.map_or("is skipped".to_owned(), |how| format!("fails ({how})"));
        return Err(WhyError::NothingToTime(format!(
            "today the command {how}; without --slower, etio finds out why"
        )));
    }
    if recording.may_be_compiled() && tests.len() > 1 {
        lead_with_an_old_test(&mut tests, good, suite, revisions)?;
    }

    let (mut counted, mut last_run) = (HashMap::new(), None);
    let at_good = &*format!("at {}", good.commit.short());
    for (side, state, place) in
        [(Side::After, today, "in the sandbox"), (Side::Before, good, at_good)]
    {
        let run = stopwatch.count(side, state, &tests, Stage::Time)?;
        tests.retain(|test| run.passes(test));
        if tests.is_empty() {
            return Err(nothing_passes(&run, place));
        }
        counted.insert(state.tree, Some(run.measured()));
        last_run = Some(run);
    }
    let mut doubt = last_run.and_then(|run| why_in_doubt(&run, suite, stopwatch));
    if !stopwatch.keeps_probe {
        let mut run = stopwatch.warm_up(Side::Before, good, &tests, Stage::Time)?;
        // Without the probe, an installed copy of the project may be imported in place of the checkout.
        if doubt.is_none() && !recording.has_compiled_probe() && !uses_product(&run, suite) {
            stopwatch.keeps_probe = true;
            run = stopwatch.warm_up(Side::Before, good, &tests, Stage::Time)?;
        }
        if !run.passes_all(&tests) {
            return Err(nothing_passes(&run, at_good));
        }
        doubt = doubt.or_else(|| old_build(&run));
    }
    let kept = HashSet::<&String>::from_iter(tests.iter().map(|test| &test.id));
    let left_out =
        chosen.iter().filter(|it| !kept.contains(&it.id) && it.outcome != Outcome::Skipped);
    let left_out = left_out.map(|test| test.id.clone()).collect();

    let all = |is_command| Workload { tests: tests.clone(), is_command };
    let (mut candidates, mut resolution) = (Vec::new(), FINE_RESOLUTION);
    if recording.can_time_tests() {
        let alone = |test| Workload { tests: vec![test], is_command: false };
        candidates.extend(tests.iter().map(|&test| Candidate::new(&test.id, alone(test), false)));
        if tests.len() > 1 {
            candidates.push(Candidate::new(ALL_TESTS, all(false), true));
        }
        // It adds the time of imports. That of a build is not the tests' time.
        if !recording.may_be_compiled() && options.focus.patterns.is_empty() {
            candidates.push(Candidate::new(WHOLE_COMMAND, all(true), true));
        }
        if recording.may_be_compiled() {
            resolution = COARSE_RESOLUTION;
        }
    } else {
        let name = if recording.has_no_runner() { &tests[0].id } else { WHOLE_COMMAND };
        candidates.push(Candidate::new(name, all(true), false));
    }
    let timed = if recording.can_time_tests() { tests.len() } else { 0 };
    Ok(Workloads { candidates, timed, left_out, resolution, doubt, counted })
}

fn why_in_doubt(at_good: &Run, suite: &Suite, stopwatch: &Stopwatch) -> Option<String> {
    let sees_files = stopwatch.testbed().tier() != Some(Tier::Unconfined);
    let ran_other_code =
        suite.command.is_in_container() || sees_files && !uses_product(at_good, suite);
    let advice = "at the good revision the command was not seen to use the project's files; if it \
                  runs an installed copy or an image, have --setup build that";
    old_build(at_good).or(ran_other_code.then(|| advice.to_owned()))
}

fn old_build(at_good: &Run) -> Option<String> {
    at_good.report.old_builds.iter().find_map(|build| {
        Some(format!(
            "the good revision ran with today's {}, although {} has changed since; --setup can build \
             each revision",
            build.path.display(),
            build.changed_source.as_ref()?.display()
        ))
    })
}

fn uses_product(run: &Run, suite: &Suite) -> bool {
    let Footprint { files_read, lines, .. } = &run.report.footprint;
    let mut used = files_read.iter().chain(lines.keys());
    used.any(|path| !suite.test_code.contains(&path.to_string_lossy()))
}

fn nothing_passes(run: &Run, place: &str) -> WhyError {
    let how = match run.report.results[0].summary() {
        ResultSummary::Fails(headline) => format!("fails ({headline})"),
        ResultSummary::CannotRun(reason) => format!("cannot run: {reason}"),
        ResultSummary::Passes => "passes".to_owned(),
    };
    WhyError::NothingToTime(format!("{place}, with today's tests, the command {how}"))
}

/// A backport keeps the first test at any cost, and a new one may compile at no older revision.
fn lead_with_an_old_test(
    tests: &mut [&TestRun],
    good: State,
    suite: &Suite,
    revisions: &Revisions,
) -> Result<()> {
    let backporter = Backporter {
        objects: &revisions.objects,
        today: revisions.today.tree,
        untracked: &revisions.untracked,
        suite,
        needed: &[],
        companions: tests,
    };
    let old = backporter.companions_at(good.commit)?;
    if let Some(at) = old.first().and_then(|old| tests.iter().position(|it| it.id == old.id)) {
        tests[..=at].rotate_right(1);
    }
    Ok(())
}
