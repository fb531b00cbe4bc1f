//! Runs recorded tests again, in a checkout.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use etio_core::Watcher;
use etio_record::{Checkout, RecordError, Recording, Rerun, TestCommand};
use etio_runs::{Outcome, Runs, TestCode, TestRun};
use etio_sandbox::Observed;

use crate::FailureSummary;
use crate::error::Result;
use crate::symptom::{Sighting, Symptom};

/// A search must not sit out the full limit at every revision that hangs. A test counts as hanging
/// once it takes some multiple of its longest finished run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Haste {
    Patient,
    Careful,
    Hasty,
}

impl Haste {
    fn limit(self, longest: Duration) -> Duration {
        match self {
            Self::Patient => Duration::MAX,
            Self::Careful => (longest * 20).max(Duration::from_secs(10)),
            Self::Hasty => (longest * 5).max(Duration::from_secs(2)),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Repeater<'a> {
    pub(crate) command: &'a TestCommand,
    pub(crate) recording: &'a Recording,
    pub(crate) test_code: TestCode,
    pub(crate) watcher: &'a dyn Watcher,
    /// Tests that run with any others, since a failure needs them.
    pub(crate) prelude: Vec<&'a TestRun>,
    /// The user chose the limit, or it covers a build too, so it holds for every run.
    is_limit_fixed: bool,
    /// For each test that ran again, the longest that any test of such a run took. The recording is
    /// no guide, since there another test may have paid for a shared fixture.
    longest: HashMap<String, Duration>,
    /// Tests whose parameters differ from run to run.
    random: HashSet<String>,
    /// Of the last run.
    pub(crate) last_runs: Runs,
    pub(crate) last_compiled: Vec<PathBuf>,
    pub(crate) last_observed: Observed,
    pub(crate) was_lenient: bool,
}

impl<'a> Repeater<'a> {
    pub(crate) fn new(
        command: &'a TestCommand,
        recording: &'a Recording,
        watcher: &'a dyn Watcher,
    ) -> Self {
        Self {
            command,
            recording,
            test_code: TestCode::of(&recording.runs),
            watcher,
            prelude: Vec::new(),
            is_limit_fixed: command.is_timeout_given || recording.has_no_runner(),
            longest: HashMap::new(),
            random: HashSet::new(),
            last_runs: Runs::default(),
            last_compiled: Vec::new(),
            last_observed: Observed::default(),
            was_lenient: false,
        }
    }

    pub(crate) fn symptom_today(&self, test: &TestRun) -> Symptom {
        Symptom::of(test, &self.recording.runs, &self.test_code)
    }

    pub(crate) fn limit(&self, tests: &[&TestRun], haste: Haste) -> Duration {
        let full = self.command.timeout;
        let enough = |test: &&TestRun| match self.longest.get(&test.id) {
            Some(&longest) => haste.limit(longest),
            None if test.outcome == Outcome::TimedOut => haste.limit(Duration::ZERO),
            None => full,
        };
        tests
            .iter()
            .map(enough)
            .max()
            .filter(|_| !self.is_limit_fixed)
            .map_or(full, |limit| limit.min(full))
    }

    /// A sighting for each test. Those that a crash kept from running get a run of their own, and so
    /// do those whose file imports something that an older revision lacks.
    pub(crate) fn run(
        &mut self,
        tests: &[&TestRun],
        checkout: &Checkout,
        is_today: bool,
        haste: Haste,
    ) -> Result<Vec<Sighting>> {
        let mut sightings: HashMap<&str, Sighting> = HashMap::new();
        let mut pending = tests.to_vec();
        self.was_lenient = false;
        self.last_observed = Observed::default();
        while !pending.is_empty() {
            let all = [&*pending, &self.prelude].concat();
            let (timeout, is_lenient) = (self.limit(&all, haste), self.was_lenient);
            let rerun = Rerun {
                earlier: self.recording,
                tests: &all,
                checkout,
                is_lenient,
                timeout,
                trials: &[],
            };
            let recording = match self.command.rerun(rerun, self.watcher) {
                Ok(recording) => recording,
                Err(error @ RecordError::Start { .. }) => {
                    return Ok(vec![Sighting::NotRun(error.to_string()); tests.len()]);
                }
                Err(error) => return Err(error.into()),
            };
            self.learn(&recording, is_today);
            let ran: HashMap<_, _> = recording.runs.tests.iter().map(|t| (&*t.id, t)).collect();
            let was_cut_short =
                !recording.is_whole && pending.iter().any(|t| ran.contains_key(&*t.id));
            pending.retain(|test| {
                let again = ran.get(&*test.id).copied();
                sightings.insert(&test.id, self.sight(again, &recording));
                again.is_none()
            });
            if !was_cut_short {
                // A file that does not load today must not be helped to.
                pending.retain(|test| test.definition.is_some());
                let may_help = !is_lenient && recording.lacks_imports();
                pending.retain(|_| may_help);
                self.was_lenient |= !pending.is_empty();
            }
            self.last_compiled = Vec::from_iter(recording.circumstances.compiled);
            self.last_observed.add(recording.circumstances.observed);
            self.last_runs = recording.runs;
        }
        Ok(tests.iter().map(|test| sightings[&*test.id].clone()).collect())
    }

    fn learn(&mut self, recording: &Recording, is_today: bool) {
        let finished = || recording.runs.tests.iter().filter(|it| it.outcome != Outcome::TimedOut);
        let slowest = finished().map(|test| Duration::from_millis(test.milliseconds)).max();
        for test in finished() {
            let longest = self.longest.entry(test.id.clone()).or_default();
            *longest = slowest.unwrap_or_default().max(*longest);
            if is_today && self.is_another_case(test, recording) {
                self.random.insert(test.id.clone());
            }
        }
    }

    fn is_another_case(&self, test: &TestRun, recording: &Recording) -> bool {
        let cases = recording.cases.get(&test.id).zip(self.recording.cases.get(&test.id));
        cases.is_some_and(|(there, today)| there != today) && !self.random.contains(&test.id)
    }

    fn sight(&self, test: Option<&TestRun>, recording: &Recording) -> Sighting {
        if let Some(stray) = recording.strays.first() {
            return Sighting::Spoilt(format!("it ran {stray}, not the checkout's code"));
        }
        let failure = |test| FailureSummary::of(test, &recording.runs).headline();
        let Some(test) = test else {
            return Sighting::NotRun(match recording.runs.failing().next() {
                Some(other) => failure(other),
                None => {
                    let is_build =
                        self.recording.may_be_compiled() && !recording.ended.status.success();
                    let reason = if is_build {
                        "it does not compile or start"
                    } else {
                        "the runner did not find it"
                    };
                    format!("{reason}{}", recording.ended.last_words())
                }
            });
        };
        if self.is_another_case(test, recording) {
            return Sighting::NotRun("its id stands for other parameters there".to_owned());
        }
        if Recording::used_absent_name(test) {
            return Sighting::NotRun(failure(test));
        }
        match test.outcome {
            Outcome::Passed => Sighting::Passed,
            Outcome::Skipped => Sighting::NotRun("it is skipped".to_owned()),
            Outcome::Failed | Outcome::TimedOut | Outcome::Crashed => {
                Sighting::Failed(Symptom::of(test, &recording.runs, &self.test_code))
            }
        }
    }
}
