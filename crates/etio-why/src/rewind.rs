//! Goes back to the day before a fix, where the fix's tests fail, and asks why they do.

use std::collections::HashSet;

use etio_core::Watcher;
use etio_git::{Repository, WorkTree};
use etio_origin::Fix;
use etio_record::{Recording, Rerun, TestCommand};
use etio_runs::TestRun;
use etio_sandbox::Refusal;

use crate::error::{Result, WhyError};
use crate::fitting::{Fit, Fitter};
use crate::lab::{Lab, Overlay, Prepared, State};
use crate::memory::Memory;
use crate::repeater::Repeater;
use crate::{Answer, FailureSummary, Options, case};

/// Explains the tests that pass at the fix and fail at its parent.
pub fn why_before(
    fix: &Fix,
    command: &TestCommand,
    tree: &WorkTree,
    options: &Options,
    watcher: &dyn Watcher,
) -> Result<Answer> {
    let mut command = command.clone();
    let repository = &Repository::discover(tree.root())?;
    let [parent, fix] =
        fix.ends(repository)?.ok_or_else(|| WhyError::NoProof("it has no parent".to_owned()))?;
    let changes = repository.changes_in_place(parent.tree, fix.tree)?;
    let changed = HashSet::<_>::from_iter(changes.iter().map(|change| change.path()));
    // The user's own tree shows how the command finds the project, and which tests it has.
    let (mut recording, testbed) =
        case::record_for_inquiry(&mut command, Ok(tree.clone()), options, watcher)?;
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

    watcher.stage("Running the tests at the fix");
    testbed.scratch.turn_to(fix.id, fix.tree)?;
    let setup = options.setup.as_deref();
    let mut lab = Lab::new(testbed, Repeater::new(&command, &recording, watcher), setup);
    let fixed = lab.record(lab.today(), &tests, "the fix")?;
    let testbed = lab.testbed;
    let refused_at_fix = fixed.circumstances.observed.refusals;
    recording.runs = fixed.runs;

    watcher.stage("Running them at its parent");
    let mut lab = Lab::new(testbed, Repeater::new(&command, &recording, watcher), setup);
    let (tests, state) =
        (Vec::from_iter(recording.runs.passing()), lab.state(parent.id, Overlay::Tests)?);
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
    let fitter = Fitter {
        scratch: &lab.testbed.scratch,
        runs: &recording.runs,
        test_code: &lab.repeater.test_code,
        needed: &tests,
        companions: &[],
    };
    let tree = fitter.tree(state, Fit::Everything)?.unwrap_or(state.tree);
    let broken = lab.record(State { tree, ..state }, &tests, "its parent")?;
    let refusals = broken.circumstances.observed.refusals.difference(&refused_at_fix);
    if let Some(refused) = Refusal::explain(refusals) {
        return Err(WhyError::NoProof(format!("at its parent, {refused}")));
    } else if broken.runs.failing().next().is_none() {
        return Err(WhyError::NoProof(
            "no test that passes at the fix fails at its parent".to_owned(),
        ));
    }
    let mut testbed = lab.testbed;
    testbed.scratch.turn_to(parent.id, tree)?;
    recording.runs = broken.runs;
    recording.ended = broken.ended;
    case::explain(&command, &recording, Ok(testbed), Memory::default(), None, options, watcher)
}

impl Lab<'_> {
    fn record(&mut self, state: State, tests: &[&TestRun], place: &str) -> Result<Recording> {
        let unfit =
            |words: &str| WhyError::NoProof(format!("the tests cannot run at {place}: {words}"));
        if let Prepared::Unfit(sighting) = self.prepare(state)? {
            return Err(unfit(&sighting.describe()));
        }
        let Repeater { command, recording: earlier, watcher, .. } = self.repeater;
        let (checkout, timeout) = (self.testbed.checkout()?, command.timeout);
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
}
