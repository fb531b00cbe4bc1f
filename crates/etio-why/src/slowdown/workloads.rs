//! Chooses what to time. Only tests that pass at both the good revision and the working tree
//! qualify.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use etio_git::Id;
use etio_runs::{Outcome, TestRun};
use etio_sandbox::Tier;

use super::doubts::{
    self, ChangedCode, OTHER_CODE, shared_cache, shared_source, stale_artifact, unapplied_lock_file,
};
use super::stopwatch::{Stopwatch, TimedRun, Workload};
use super::survey::Candidate;
use crate::answer::{FailureSummary, ResultSummary};
use crate::error::{Result, WhyError};
use crate::events::Stage;
use crate::executor::{Measurements, Suite};
use crate::history::Revisions;
use crate::options::Options;
use crate::side::Side;
use crate::state::TreeState;

const ALL_TESTS: &str = "(all tests together)";
const WHOLE_COMMAND: &str = "(the whole command)";
/// The smallest difference that counts, in seconds.
const FINE_RESOLUTION: f64 = 0.001;
/// The resolution of times that etio measures from outside, from the events of a test's start and
/// end.
const COARSE_RESOLUTION: f64 = 0.025;

pub(super) struct Workloads<'a> {
    pub(super) candidates: Vec<Candidate<'a>>,
    /// How many tests have a time of their own.
    pub(super) timed: usize,
    pub(super) left_out: Vec<String>,
    /// The tests that pass at the good revision, and hit a time limit in the working tree.
    pub(super) too_slow: Vec<String>,
    pub(super) resolution: f64,
    /// Why equal times would not show that nothing is slower.
    pub(super) doubts: Vec<String>,
    /// The instrumented runs of both sides, by tree.
    pub(super) counted: HashMap<Id, Option<Arc<Measurements>>>,
}

pub(super) fn choose<'a>(
    [good, working_tree]: [TreeState; 2],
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
            "in the working tree the command {how}; run without --slower to find out why"
        )));
    }
    if recording.may_be_compiled() && tests.len() > 1 {
        revisions.put_existing_test_first(&mut tests, good.commit)?;
    }

    let mut late = Vec::from_iter(chosen.iter().copied().filter(|it| ran_out_of_time(it, suite)));
    let mut counted = HashMap::new();
    let mut runs = Vec::new();
    let at_good = &*format!("at {}", good.commit.short());
    for (side, state, place) in
        [(Side::After, working_tree, "in the sandbox"), (Side::Before, good, at_good)]
    {
        let run = stopwatch.count(side, state, &tests, Stage::Time)?;
        if matches!(side, Side::After) {
            let results = tests.iter().zip(&run.report.results);
            late.extend(results.filter(|it| it.1.is_time_out()).map(|it| *it.0));
        }
        tests.retain(|test| run.passes(test));
        if tests.is_empty() {
            return Err(nothing_passes(&run, place));
        }
        counted.insert(state.tree, Some(run.measured()));
        runs.push(run);
    }
    if !late.is_empty() {
        let run = stopwatch.count_with_full_time(Side::Before, good, &late, Stage::Time)?;
        late.retain(|test| run.passes(test));
    }
    let changed = ChangedCode::between([good, working_tree], revisions)?;
    let sees_files = stopwatch.workspace().tier().is_none_or(Tier::sees_all_reads);
    let ran_other_code = suite.command.is_in_container()
        || sees_files && !changed.is_within_reach_of(&[&runs[0], &runs[1]], suite);
    let mut doubt = stale_artifact(&runs[1]).or(ran_other_code.then(|| OTHER_CODE.to_owned()));
    if !stopwatch.keeps_probe {
        let mut run = stopwatch.warm_up(Side::Before, good, &tests, Stage::Time)?;
        // Without the probe, an installed copy of the project may be imported in place of the
        // checkout.
        if doubt.is_none()
            && !recording.has_compiled_probe()
            && !changed.is_within_reach_of(&[&run], suite)
        {
            stopwatch.keeps_probe = true;
            run = stopwatch.warm_up(Side::Before, good, &tests, Stage::Time)?;
        }
        if !run.passes_all(&tests) {
            return Err(nothing_passes(&run, at_good));
        }
        doubt = doubt.or_else(|| stale_artifact(&run));
    }
    if doubt.is_none() {
        doubt = shared_cache(&runs[1], [good, working_tree], &tests, stopwatch)?;
    }
    let mut doubts = Vec::from_iter(doubt);
    doubts.extend(shared_source(&runs[1], good, revisions)?);
    doubts.extend(unapplied_lock_file(good, revisions)?);
    doubts.extend(late.first().map(|test| doubts::time_limit(&test.id)));
    let too_slow = late.iter().map(|test| test.id.clone()).collect();
    let kept = HashSet::<&String>::from_iter(tests.iter().chain(&late).map(|test| &test.id));
    let left_out =
        chosen.iter().filter(|it| !kept.contains(&it.id) && it.outcome != Outcome::Skipped);
    let left_out = left_out.map(|test| test.id.clone()).collect();

    let all = |is_command| Workload { tests: tests.clone(), is_command, run_with: None };
    let mut candidates = Vec::new();
    let mut resolution = FINE_RESOLUTION;
    if recording.can_time_tests() {
        let alone = |test| Workload { tests: vec![test], is_command: false, run_with: None };
        candidates.extend(tests.iter().map(|&test| Candidate::new(&test.id, alone(test), false)));
        if tests.len() > 1 {
            candidates.push(Candidate::new(ALL_TESTS, all(false), true));
        }
        // The whole command adds the time of imports. For compiled code it would add the build,
        // which is not the tests' time.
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
    Ok(Workloads { candidates, timed, left_out, too_slow, resolution, doubts, counted })
}

/// A time limit of the runner, or of the test itself, may show up as an ordinary failure.
fn ran_out_of_time(test: &TestRun, suite: &Suite) -> bool {
    let says_so = || {
        let headline = FailureSummary::of(test, &suite.recording.runs).headline().to_lowercase();
        headline.contains("timeout") || headline.contains("timed out")
    };
    test.outcome == Outcome::TimedOut || test.outcome.is_failure() && says_so()
}

fn nothing_passes(run: &TimedRun, place: &str) -> WhyError {
    let how = match run.report.results[0].summary() {
        ResultSummary::Fails(headline) => format!("fails ({headline})"),
        ResultSummary::CannotRun(reason) => format!("cannot run: {reason}"),
        ResultSummary::Passes => "passes".to_owned(),
    };
    WhyError::NothingToTime(format!("{place}, with the working tree's tests, the command {how}"))
}
