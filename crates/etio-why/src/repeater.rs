//! Runs recorded tests again, in place or in a checkout.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use etio_core::Watcher;
use etio_record::{RecordError, Recording, Rerun, TestCommand};
use etio_runs::{Outcome, Runs, TestCode, TestRun};

use crate::FailureSummary;
use crate::error::Result;
use crate::symptom::{Sighting, Symptom};

/// A search must not sit out the full limit at every revision that hangs. A test counts as hanging
/// once it takes some multiple of its longest finished run.
#[derive(Clone, Copy)]
pub(crate) enum Haste {
    Careful,
    Hasty,
}

impl Haste {
    fn limit(self, longest: Duration) -> Duration {
        match self {
            Self::Careful => (longest * 20).max(Duration::from_secs(10)),
            Self::Hasty => (longest * 5).max(Duration::from_secs(2)),
        }
    }
}

pub(crate) struct Repeater<'a> {
    pub(crate) command: &'a TestCommand,
    pub(crate) recording: &'a Recording,
    pub(crate) test_code: TestCode,
    pub(crate) watcher: &'a dyn Watcher,
    /// The user chose the limit, so it holds for every run.
    is_limit_fixed: bool,
    longest: HashMap<String, Duration>,
    /// Of the last run.
    pub(crate) last_runs: Runs,
}

impl<'a> Repeater<'a> {
    pub(crate) fn new(
        command: &'a TestCommand,
        recording: &'a Recording,
        is_limit_fixed: bool,
        watcher: &'a dyn Watcher,
    ) -> Self {
        let mut repeater = Self {
            command,
            recording,
            test_code: TestCode::of(&recording.runs),
            watcher,
            is_limit_fixed,
            longest: HashMap::new(),
            last_runs: Runs::default(),
        };
        repeater.note_durations(recording.runs.failing());
        repeater
    }

    pub(crate) fn symptom_today(&self, test: &TestRun) -> Symptom {
        Symptom::of(test, &self.recording.runs, &self.test_code)
    }

    pub(crate) fn limit(&self, tests: &[&TestRun], haste: Haste) -> Duration {
        let longest = tests.iter().filter_map(|test| self.longest.get(&test.id)).max();
        let enough = haste.limit(longest.copied().unwrap_or_default());
        if self.is_limit_fixed { self.command.timeout } else { enough.min(self.command.timeout) }
    }

    /// A sighting for each test. Those that a crash kept from running get a run of their own.
    pub(crate) fn run(
        &mut self,
        tests: &[&TestRun],
        checkout: Option<&Path>,
        haste: Haste,
    ) -> Result<Vec<Sighting>> {
        let mut sightings: HashMap<&str, Sighting> = HashMap::new();
        let mut pending = tests.to_vec();
        while !pending.is_empty() {
            let timeout = self.limit(&pending, haste);
            let rerun = Rerun { earlier: self.recording, tests: &pending, checkout, timeout };
            let recording = match self.command.rerun(rerun, self.watcher) {
                Ok(recording) => recording,
                Err(error @ RecordError::Start { .. }) => {
                    return Ok(vec![Sighting::NotRun(error.to_string()); tests.len()]);
                }
                Err(error) => return Err(error.into()),
            };
            let ran: HashMap<_, _> = recording.runs.tests.iter().map(|t| (&*t.id, t)).collect();
            let goes_on = !recording.is_whole && pending.iter().any(|t| ran.contains_key(&*t.id));
            pending.retain(|test| {
                let again = ran.get(&*test.id).copied();
                sightings.insert(&test.id, self.sight(again, &recording, checkout));
                goes_on && again.is_none()
            });
            self.note_durations(recording.runs.tests.iter());
            self.last_runs = recording.runs;
        }
        Ok(tests.iter().map(|test| sightings[&*test.id].clone()).collect())
    }

    fn sight(
        &self,
        test: Option<&TestRun>,
        recording: &Recording,
        checkout: Option<&Path>,
    ) -> Sighting {
        if let Some(stray) = recording.strays.first() {
            return Sighting::Spoilt(format!("it ran {stray}, not the checkout's code"));
        }
        let Some(test) = test else {
            return Sighting::NotRun(match recording.runs.failing().next() {
                Some(other) => FailureSummary::of(other, &recording.runs).headline(),
                None => format!("the runner did not find it{}", recording.ended.last_words()),
            });
        };
        match test.outcome {
            Outcome::Passed => Sighting::Passed,
            Outcome::Skipped => Sighting::NotRun("it is skipped".to_owned()),
            Outcome::Failed | Outcome::TimedOut | Outcome::Crashed => {
                let mut test = test.clone();
                if let Some((failure, checkout)) = test.failure.as_mut().zip(checkout) {
                    let (copy, root) = (checkout.to_string_lossy(), self.command.root());
                    failure.message = failure.message.replace(&*copy, &root.to_string_lossy());
                }
                Sighting::Failed(Symptom::of(&test, &recording.runs, &self.test_code))
            }
        }
    }

    fn note_durations<'t>(&mut self, tests: impl Iterator<Item = &'t TestRun>) {
        for test in tests.filter(|test| test.outcome != Outcome::TimedOut) {
            let longest = self.longest.entry(test.id.clone()).or_default();
            *longest = Duration::from_millis(test.milliseconds).max(*longest);
        }
    }
}
