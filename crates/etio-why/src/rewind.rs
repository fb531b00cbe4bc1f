//! Goes back to the day before a fix, where the fix's tests fail, and asks why they do.

use std::collections::HashSet;

use etio_core::Watcher;
use etio_git::{Repository, WorkTree};
use etio_origin::Fix;
use etio_record::{Recording, Rerun, TestCommand};
use etio_runs::TestRun;
use etio_sandbox::Refusal;

use crate::error::{Result, WhyError};
use crate::executor::{Backport, Backporter, Prepared, Sandboxed, Suite};
use crate::history::{Overlay, Revisions, State};
use crate::pipeline::{self, Resources};
use crate::{Answer, Event, Events, FailureSummary, Options, ResultSummary, Stage};

/// Explains the tests that pass at the fix and fail at its parent.
pub fn why_before(
    fix: &Fix,
    command: &TestCommand,
    tree: &WorkTree,
    options: &Options,
    watcher: &dyn Watcher,
    events: &dyn Events,
) -> Result<Answer> {
    let mut command = command.clone();
    let repository = &Repository::discover(tree.root())?;
    let [parent, fix] =
        fix.ends(repository)?.ok_or_else(|| WhyError::NoProof("it has no parent".to_owned()))?;
    let changes = repository.changes_in_place(parent.tree, fix.tree)?;
    let changed = HashSet::<_>::from_iter(changes.iter().map(|change| change.path()));
    // The user's own tree shows how the command finds the project, and which tests it has.
    let (mut recording, testbed) =
        pipeline::record_first(&mut command, Ok(tree.clone()), options, watcher)?;
    let mut testbed = testbed?;
    testbed.sandbox().map_err(|error| WhyError::NoProof(error.to_string()))?;
    let is_changed = |test: &&TestRun| {
        test.file
            .is_some_and(|it| changed.contains(std::path::Path::new(&recording.runs.file(it).path)))
    };
    let mut tests = Vec::from_iter(recording.runs.tests.iter().filter(is_changed));
    if tests.is_empty() {
        tests.extend(&recording.runs.tests);
    }

    events.emit(Event::Stage(Stage::RecordFix));
    testbed.scratch.turn_to(fix.id, fix.tree)?;
    let suite = Suite::new(&command, &recording, options, watcher);
    let state = State::of_working_tree(testbed.scratch.today(), &suite);
    let mut worker = Sandboxed::new(&suite, testbed);
    let fixed = record(&suite, &mut worker, state, &tests, "the fix")?;
    let testbed = worker.testbed;
    let refused_at_fix = fixed.circumstances.observed.refusals;
    recording.runs = fixed.runs;

    events.emit(Event::Stage(Stage::RecordParent));
    let suite = Suite::new(&command, &recording, options, watcher);
    let revisions = Revisions::new(&testbed.scratch, &suite)?;
    let mut worker = Sandboxed::new(&suite, testbed);
    let tests = Vec::from_iter(recording.runs.passing());
    let state = revisions.state(parent.id, Overlay::Tests)?;
    if tests.is_empty() {
        let first = recording.runs.failing().next();
        let how = first.map(|test| FailureSummary::of(test, &recording.runs).headline());
        let how = how.map_or(String::new(), |how| format!(" ({how})"));
        let refused = Refusal::explain(&refused_at_fix).map(|words| format!(", and {words}"));
        let refused = refused.unwrap_or_default();
        return Err(WhyError::NoProof(format!(
            "none of the tests passes at the fix{how}{refused}"
        )));
    }
    let backporter = Backporter {
        objects: &revisions.objects,
        today: revisions.today.tree,
        suite: &suite,
        needed: &tests,
        companions: &[],
    };
    let tree = backporter.tree(state, Backport::Everything)?.unwrap_or(state.tree);
    let broken = record(&suite, &mut worker, State { tree, ..state }, &tests, "its parent")?;
    let refusals = broken.circumstances.observed.refusals.difference(&refused_at_fix);
    if let Some(refused) = Refusal::explain(refusals) {
        return Err(WhyError::NoProof(format!("at its parent, {refused}")));
    } else if broken.runs.failing().next().is_none() {
        return Err(WhyError::NoProof(
            "no test that passes at the fix fails at its parent".to_owned(),
        ));
    }
    let mut testbed = worker.testbed;
    testbed.scratch.turn_to(parent.id, tree)?;
    recording.runs = broken.runs;
    recording.ended = broken.ended;
    let suite = Suite::new(&command, &recording, options, watcher);
    pipeline::answer(&suite, Ok(testbed), Resources::default(), options, events)
}

fn record(
    suite: &Suite,
    worker: &mut Sandboxed,
    state: State,
    tests: &[&TestRun],
    place: &str,
) -> Result<Recording> {
    let unfit =
        |words: &str| WhyError::NoProof(format!("the tests cannot run at {place}: {words}"));
    if let Prepared::Failed(result) = worker.prepare(state)?.0
        && let ResultSummary::CannotRun(reason) = result.summary()
    {
        return Err(unfit(&reason));
    }
    let Suite { command, recording: earlier, watcher, .. } = *suite;
    let (checkout, timeout) = (worker.testbed.checkout()?, command.timeout);
    let rerun = Rerun { earlier, tests, checkout, is_lenient: false, timeout, trials: &[] };
    let mut recording: Recording = command.rerun(rerun, watcher)?;
    if let Some(stray) = recording.strays.first() {
        return Err(unfit(&format!("they ran {stray}")));
    } else if recording.runs.tests.is_empty() {
        return Err(unfit(&format!("none ran{}", recording.ended.last_words())));
    }
    recording.keep_texts(checkout);
    Ok(recording)
}
