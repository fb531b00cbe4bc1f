//! Failures that do not happen every time.
//!
//! One failure shows that a revision is bad, but only many passes that it is good. The search asks
//! for a streak that is seldom wrong, and the verdict does not rest on it: both sides of the culprit
//! then run in turns. If they were alike, each failure would be as likely on one as on the other,
//! so `n` failures in a row on the culprit's side have a chance of at most 2^-n, whatever the rate.

use etio_runs::TestRun;

use crate::error::Result;
use crate::inquiry::{Break, Inquiry};
use crate::lab::Lab;
use crate::symptom::{Sighting, Symptom};

/// The rate is measured until there are so many failures, or so many runs.
const ENOUGH_FAILURES: usize = 6;
const MOST_RUNS: usize = 60;
/// With fewer, the search would take thousands of runs.
const LEAST_FAILURES: usize = 3;
/// How often a bad revision may pass a whole streak.
const LUCKY_STREAKS: f64 = 0.1;
/// The culprit's side gets this many times the turns that it should need.
const SPARE_TURNS: f64 = 3.0;

/// Runs of one test on today's tree.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    pub(crate) runs: usize,
    pub(crate) failures: usize,
    /// What all of the failures have in common.
    pub(crate) symptom: Option<Symptom>,
}

impl Tally {
    pub(crate) fn add(&mut self, sighting: &Sighting) {
        self.runs += 1;
        if let Some(symptom) = sighting.symptom() {
            self.failures += 1;
            self.symptom =
                Some(self.symptom.take().unwrap_or(symptom.clone()).shared_with(symptom));
        }
    }

    pub(crate) fn rate(&self) -> f64 {
        self.failures as f64 / self.runs as f64
    }

    pub(crate) fn is_searchable(&self) -> bool {
        self.failures >= LEAST_FAILURES
    }

    /// A standard deviation less.
    fn cautious_rate(&self) -> f64 {
        (self.failures as f64 - (self.failures as f64).sqrt()) / self.runs as f64
    }

    fn streak(&self) -> usize {
        (LUCKY_STREAKS.ln() / (1.0 - self.cautious_rate()).ln()).ceil().max(2.0) as usize
    }
}

impl Inquiry<'_, '_> {
    /// Goes on with the first test alone, as one that fails by chance.
    pub(crate) fn measure_rate(&mut self, mut tally: Tally) -> Result<()> {
        (self.group, self.others) = (&self.group[..1], &[]);
        let watcher = self.lab.repeater.watcher;
        watcher.stage("Measuring how often it fails");
        let is_hopeless = |tally: &Tally| tally.failures == 0 && tally.runs >= MOST_RUNS / 2;
        while tally.failures < ENOUGH_FAILURES && tally.runs < MOST_RUNS && !is_hopeless(&tally) {
            watcher.progress(tally.failures as u64, Some(ENOUGH_FAILURES as u64));
            tally.add(&self.lab.run_afresh(self.lab.today(), self.group)?);
        }
        if tally.is_searchable() {
            self.lab.set_streak(tally.streak());
        }
        self.chance = Some(tally);
        Ok(())
    }

    /// How many failures on one side alone give the confidence that was asked for.
    pub(crate) fn telling_failures(&self) -> i32 {
        (-(1.0 - self.options.confidence).log2()).ceil().max(1.0) as i32
    }

    /// Runs both sides in turns, and tells of what speaks against the culprit. Each further attempt
    /// gives luck another chance, so each asks for one failure more: the chances then add up to less
    /// than that of [`Self::telling_failures`].
    pub(crate) fn take_turns(&mut self, found: &Break, tally: &Tally) -> Result<Option<String>> {
        let needed = self.telling_failures() as usize + self.attempt;
        let (turns, mut failures) =
            ((needed as f64 / tally.cautious_rate() * SPARE_TURNS) as usize, 0);
        for _ in 0..turns {
            self.lab.repeater.watcher.progress(failures as u64, Some(needed as u64));
            failures +=
                usize::from(self.lab.run_afresh(found.after, self.group)?.symptom().is_some());
            let before = self.lab.run_afresh(found.before, self.group)?;
            if !before.is_pass() {
                let (revision, result) = (found.before.head.short(), before.describe());
                return Ok(Some(format!(
                    "It seemed to pass at {revision}, but at times it {result} there too."
                )));
            }
            if failures == needed {
                return Ok(None);
            }
        }
        let revision = found.after.head.short();
        Ok(Some(format!(
            "At {revision} it fails too seldom to tell: in {failures} of {turns} runs."
        )))
    }
}

/// The tests that failed in every further run, and those that passed in one.
pub(crate) fn set_apart<'t>(
    mut steady: Vec<&'t TestRun>,
    reruns: usize,
    lab: &mut Lab,
) -> Result<(Vec<&'t TestRun>, Vec<&'t TestRun>)> {
    let watcher = lab.repeater.watcher;
    let mut flaky = Vec::new();
    watcher.stage("Running the failing tests again");
    for round in 0..reruns {
        watcher.progress(round as u64, Some(reruns as u64));
        // An error will be met again, and reported, by the first experiment on a revision.
        let Ok(sightings) = lab.run_each_afresh(lab.today(), &steady) else { break };
        let mut sightings = sightings.iter();
        flaky.extend(steady.extract_if(.., |_| sightings.next().is_some_and(Sighting::is_pass)));
        if steady.is_empty() {
            break;
        }
    }
    watcher.check()?;
    Ok((steady, flaky))
}
