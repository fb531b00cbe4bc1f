//! Experiments on suspect lines: does a small change there mend the failing test, and harm no other?

use std::collections::HashMap;
use std::time::Duration;

use etio_core::Watcher;
use etio_locate::Locator;
use etio_record::{Recording, Rerun, Sign, TestCommand, Trial, Tried};
use etio_runs::{Effect, Experiment, Line, Outcome, Runs, TestRun};

use crate::Focus;
use crate::error::{Result, WhyError};
use crate::lab::{Lab, Prepared};
use crate::repeater::Repeater;
use crate::symptom::without_addresses;
use crate::testbed::Testbed;

const MOST_GROUPS: usize = 3;
/// So many of the changes that mend a test are tried on passing tests.
const MOST_MENDS: usize = 24;
/// A mend must work so many times more, or the test passes by chance.
const REPEATS: usize = 3;
const MOST_WITNESSES: usize = 6;
/// What the probes take at most for the trials of one test, with some to spare.
const TRIAL_TIME: Duration = Duration::from_secs(45);

#[derive(Clone, Copy)]
pub(crate) struct Tampering<'a> {
    pub(crate) focus: &'a Focus,
    /// For each group of failures.
    pub(crate) most_lines: usize,
    /// A shell command that prepares a checkout.
    pub(crate) setup: Option<&'a str>,
}

impl Tampering<'_> {
    /// Adds experiments to the runs, or a warning if they cannot be made.
    pub(crate) fn run(
        self,
        testbed: Testbed,
        command: &TestCommand,
        recording: &mut Recording,
        watcher: &dyn Watcher,
    ) -> Result<Testbed> {
        if self.most_lines == 0
            || !recording.allows_trials()
            || !recording.runs.failing().any(can_try)
        {
            return Ok(testbed);
        }
        let mut lab = Lab::new(testbed, Repeater::new(command, recording, watcher), self.setup);
        let experiments = self.conduct(&mut lab);
        let testbed = lab.testbed;
        watcher.check()?;
        match experiments {
            Ok(experiments) => recording.runs.experiments = experiments,
            Err(error @ WhyError::NoMatch { .. }) => return Err(error),
            Err(error @ WhyError::NoSandbox(_)) => recording.runs.warnings.push(error.to_string()),
            Err(error) => recording.runs.warnings.push(format!("no line was tried: {error}")),
        }
        Ok(testbed)
    }

    fn conduct(self, lab: &mut Lab) -> Result<Vec<Experiment>> {
        let runs = &lab.repeater.recording.runs;
        let mut failing = self.focus.failing(runs, &mut Vec::new())?;
        failing.retain(|test| can_try(test));
        let locator = Locator::new(runs, self.focus.ranking.clone());
        let mut lines = Vec::new();
        for group in locator.groups(&failing).iter().take(MOST_GROUPS) {
            let own = locator.lines_to_try(group).into_iter().take(self.most_lines);
            lines.extend(own.map(|line| (group[0], line, None)));
        }
        lab.repeater.watcher.stage("Trying small changes in the top suspects");
        if lines.is_empty() {
            return Ok(Vec::new());
        }
        let mut results = try_out(lab, &lines)?;
        // The sandbox may itself fail a test, which then tells nothing of the bug.
        results.retain(|result| {
            let failure = runs.test(&result.tried.test).and_then(|test| test.failure.as_ref());
            failure.zip(result.usual.as_ref()).is_some_and(|(own, it)| it.text.contains(&own.kind))
        });

        let mends = results.iter().filter(|it| it.tried.failure.is_none()).take(MOST_MENDS);
        let checks = mends.flat_map(|mend| {
            let again = runs.test(&mend.tried.test).into_iter().cycle().take(REPEATS);
            again
                .chain(witnesses(runs, mend.line))
                .map(|test| (test, mend.line, Some(mend.tried.change)))
        });
        lab.repeater.watcher.stage("Trying the mending changes on passing tests");
        let checks = try_out(lab, &Vec::from_iter(checks))?;
        let is_flaky = |test: &str| {
            let mut repeats = checks.iter().filter(|check| check.tried.test == test);
            repeats.any(|it| it.tried.failure.is_some() || it.usual.is_none())
        };
        results.retain(|result| !is_flaky(&result.tried.test));
        Ok(results.iter().filter_map(|result| result.experiment(runs, &checks)).collect())
    }
}

/// One that hangs or crashes would do so for nearly every change.
fn can_try(test: &TestRun) -> bool {
    test.outcome == Outcome::Failed && test.definition.is_some()
}

/// Passing tests that run the line, from all over the suite.
fn witnesses(runs: &Runs, line: Line) -> impl Iterator<Item = &TestRun> {
    let runs_it = |test: &&TestRun| test.trace.lines.binary_search(&line).is_ok();
    let all = Vec::from_iter(runs.passing().filter(runs_it));
    let step = all.len().div_ceil(MOST_WITNESSES).max(1);
    all.into_iter().step_by(step)
}

struct TrialResult {
    line: Line,
    tried: Tried,
    /// How the test fails there with no change.
    usual: Option<Sign>,
}

fn try_out(lab: &mut Lab, lines: &[(&TestRun, Line, Option<u32>)]) -> Result<Vec<TrialResult>> {
    if lines.is_empty() {
        return Ok(Vec::new());
    }
    if let Prepared::Unfit(sighting) = lab.prepare(lab.today())? {
        return Err(WhyError::Unprepared(sighting.describe()));
    }
    let Repeater { command, recording: earlier, watcher, .. } = lab.repeater;
    let file = |line: Line| &*earlier.runs.file_of(line.function).path;
    let trials: Vec<_> = (lines.iter())
        .map(|&(test, line, change)| Trial {
            test: &test.id,
            file: file(line),
            line: line.line,
            change,
        })
        .collect();
    let mut tests = Vec::from_iter(lines.iter().map(|it| it.0));
    tests.sort_by_key(|test| &test.id);
    tests.dedup_by_key(|test| &test.id);
    let rerun = Rerun {
        earlier,
        tests: &tests,
        checkout: lab.testbed.checkout()?,
        is_lenient: false,
        timeout: command.timeout + TRIAL_TIME,
        trials: &trials,
    };
    let tried = command.rerun(rerun, watcher)?.tried;
    let (unchanged, changed): (Vec<_>, _) = tried.into_iter().partition(|it| it.file.is_empty());
    let usual: HashMap<_, _> = unchanged.into_iter().map(|it| (it.test, it.failure)).collect();
    let places: HashMap<_, _> = lines.iter().map(|it| ((file(it.1), it.1.line), it.1)).collect();
    let result = |tried: Tried| {
        let line = *places.get(&(&*tried.file, tried.line))?;
        Some(TrialResult { line, usual: usual.get(&tried.test)?.clone(), tried })
    };
    Ok(changed.into_iter().filter_map(result).collect())
}

impl TrialResult {
    /// `None` for a mend that was not checked.
    fn experiment(&self, runs: &Runs, checks: &[Self]) -> Option<Experiment> {
        let effect = match (&self.tried.failure, self.usual.as_ref()?) {
            (Some(sign), usual) if sign.line != usual.line => Effect::FailsElsewhere,
            (Some(sign), usual) if is_same_text(&sign.text, &usual.text) => Effect::FailsAlike,
            (Some(_), _) => Effect::FailsOtherwise,
            (None, _) => {
                let is_own =
                    |it: &&Self| (it.line, it.tried.change) == (self.line, self.tried.change);
                let own = checks.iter().filter(is_own).filter(|check| check.usual.is_none());
                let tried = own.clone().count() as u32;
                let is_repeated = checks.iter().filter(is_own).any(|it| it.usual.is_some());
                if !is_repeated || tried == 0 && witnesses(runs, self.line).next().is_some() {
                    return None;
                }
                let broken = own.filter(|check| check.tried.failure.is_some()).count() as u32;
                Effect::Passes { tried, broken }
            }
        };
        let Tried { test, description, .. } = self.tried.clone();
        Some(Experiment { test, line: self.line, change: description, effect })
    }
}

fn is_same_text(one: &str, other: &str) -> bool {
    without_addresses(one) == without_addresses(other)
}
